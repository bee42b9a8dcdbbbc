"""A convolution's kernel, each tap in the shade that it has in the pinned window."""

from collections.abc import Sequence

import numpy as np

from stridelens.ops.base.wording import coordinates, extent, number
from stridelens.ops.geometry.axis import Array
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Mark
from stridelens.viz.canvas.styles import tap_colour
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track

from . import channels, images
from .board import Board, plane_tracks
from .cells import Scale

_MOST_TAPS_SHOWN = (5, 16, 32)
_TALLEST = 119
_LARGEST_CELL = 30
_LEGIBLE_CELL = 17
_SLICE_GAP = 7
_GAP = 18


def _touched(hover: Hover, track: Track, scale: Scale, tap: int) -> int:
    cells = (track.axis.start(window) + tap * track.axis.dilation for window in track.kept)
    return hover.spans(scale.span(cell, cell, min(2, scale.cell / 8)) for cell in cells)


def _tap_marks(hover: Hover, boards: Sequence[Board], tap: tuple[int, ...]) -> list[Mark]:
    marks = []
    for board in boards:
        (down, across), depth = plane_tracks(board.scene), board.scene.depth
        if not depth or any(
            depth.axis.start(window) + tap[0] * depth.axis.dilation == board.scene.slice
            for window in depth.kept
        ):
            columns = _touched(hover, across, board.grid.x, tap[2])
            marks.append(Mark("lit", columns, _touched(hover, down, board.grid.y, tap[1])))
    return marks


def _draw_taps(
    canvas: Canvas, hover: Hover, boards: Sequence[Board], look: Look, whole: Array, room: Box
) -> Box:
    weights = whole[tuple(map(slice, _MOST_TAPS_SHOWN))]
    slices, rows, columns = weights.shape
    width = room.width - _SLICE_GAP * (slices - 1)
    largest = look.cell or min(_LARGEST_CELL if slices == 1 else 26, _TALLEST / rows)
    cell = max(1, int(min(largest, width / (slices * columns))))
    texts = {weight: number(weight, 2) for weight in set(weights.ravel().tolist())}
    size = min(13, cell * 0.66, (cell - 2) / max(text_width(text, 1) for text in texts.values()))
    pitch, rank = columns * cell + _SLICE_GAP, boards[0].scene.subject.plan.rank
    for tap, weight in zip(np.ndindex(weights.shape), weights.ravel().tolist(), strict=True):
        box = Box.at(
            room.left + tap[0] * pitch + tap[2] * cell, room.top + tap[1] * cell, cell, cell
        )
        colour = tap_colour(int(np.ravel_multi_index(tap, whole.shape)), whole.size)
        canvas.swatch(box.inset(min(1, cell / 16)), colour)
        if look.numbers and size >= canvas.smallest_text:
            canvas.text(*box.centre, texts.get(weight, "NaN"), round(size, 1), "on-amber")
        name = f"Weight {coordinates(tap[-rank:])}"
        card = [f"{name} = {number(weight)}" if look.numbers else name, "It touches the lit cells."]
        marks = [hover.mark("outline", box), *_tap_marks(hover, boards, tap)]
        hover.target(box, card=card, marks=marks)
    for index in range(slices):
        canvas.rect(
            "rule", Box.at(room.left + index * pitch, room.top, columns * cell, rows * cell)
        )
    return Box.at(room.left, room.top, slices * pitch - _SLICE_GAP, rows * cell)


def _title(scene: Scene) -> str:
    plan = scene.subject.plan
    flipped = ", flipped" if plan.transposed and not scene.subject.scatters else ""
    return f"Kernel {extent(plan.kernel)}{flipped}"


def _draw_weights(
    canvas: Canvas, hover: Hover, boards: Sequence[Board], look: Look, whole: Array, room: Box
) -> Box:
    scene = boards[0].scene
    subject, title = scene.subject, _title(scene)
    mixes = max(subject.plan.in_channels, subject.plan.out_channels) > 1
    remark = f"In {subject.in_channel} → out {subject.channel}" if mixes else ""
    cut = any(map(int.__gt__, whole.shape, _MOST_TAPS_SHOWN))
    if cut and scene.depth:
        remark = f"{remark}, first taps" if remark else "First taps"
    top = room.top + canvas.heading(room.left, room.top, title, remark, room.width)
    if not cut or scene.depth:
        drawn = _draw_taps(canvas, hover, boards, look, whole, room._replace(top=top))
    elif whole.shape[1] == 1:
        drawn = Box.at(room.left, top, min(240, room.width), 48)
        images.draw_wave(canvas, whole.ravel(), drawn)
        canvas.rect("rule", drawn)
    else:
        scale = min(room.width / whole.shape[2], _TALLEST / whole.shape[1])
        drawn = Box.at(
            room.left, top, max(8, scale * whole.shape[2]), max(8, scale * whole.shape[1])
        )
        canvas.image(drawn, images.shading(whole[0], drawn))
        canvas.rect("rule", drawn)
    words = max(text_width(title, 15, bold=True), text_width(remark, 12))
    return drawn._replace(right=max(drawn.right, room.left + min(words, room.width)))


def draw_kernel(
    canvas: Canvas, hover: Hover, boards: Sequence[Board], look: Look, room: Box
) -> Box:
    """Returns the box taken by the kernel and the wiring of its channels."""
    scene = boards[0].scene
    subject, plan = scene.subject, scene.subject.plan
    kernel = subject.kernel()
    if kernel is None or not plan.filters or plan.rank > 3:
        return Box.at(room.left, room.top, 0, 0)
    whole = kernel.reshape((1, 1, *kernel.shape)[-3:])
    if max(plan.in_channels, plan.out_channels) == 1 or not plan.out_channels:
        taken = _draw_weights(canvas, hover, boards, look, whole, room)
        return Box(room.left, room.top, taken.right, taken.bottom + 14)
    wiring = channels.Wiring.of(subject, plan.filters)
    taps = whole.shape[0] * (min(whole.shape[2], 7) * _LEGIBLE_CELL + _SLICE_GAP) - _SLICE_GAP
    spare = room.width - wiring.width - _GAP
    beside = spare >= max(taps, text_width(_title(scene), 15, bold=True))
    own = room._replace(right=room.left + spare) if beside else room
    taken = _draw_weights(canvas, hover, boards, look, whole, own)
    left, top = (taken.right + _GAP, room.top) if beside else (room.left, taken.bottom + 10)
    bottom = channels.draw_channels(canvas, hover, subject, wiring, Box(left, top, room.right, 0))
    right = max(taken.right, min(room.right, left + max(wiring.width, 180)))
    return Box(room.left, room.top, right, max(taken.bottom, bottom) + 14)
