"""A convolution's kernel, and the cells that each of its weights touches."""

from collections.abc import Sequence

import numpy as np

from stridelens.ops.base.wording import by, coordinates, number
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Mark
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track

from . import images
from .board import Board, plane_tracks
from .cells import Scale

_MOST_TAPS_SHOWN = (5, 16, 32)
_TALLEST = 119
_LARGEST_CELL = 30
_SLICE_GAP = 7


def _touched(hover: Hover, track: Track, scale: Scale, tap: int) -> int:
    cells = (track.axis.start(window) + tap * track.axis.dilation for window in track.kept)
    return hover.spans(scale.span(cell, cell, min(2, scale.cell / 8)) for cell in cells)


def _tap_marks(hover: Hover, boards: Sequence[Board], tap: Shape) -> list[Mark]:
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


def _explain(
    hover: Hover, boards: Sequence[Board], box: Box, tap: Shape, weight: float | None
) -> None:
    name = f"Weight {coordinates(tap[-boards[0].scene.subject.plan.rank :])}"
    card = [name if weight is None else f"{name} = {number(weight)}", "It touches the lit cells."]
    hover.target(
        box, card=card, marks=[hover.mark("outline", box), *_tap_marks(hover, boards, tap)]
    )


def explain_grid(hover: Hover, boards: Sequence[Board], box: Box) -> None:
    """Let the pointer find the weights of a kernel that is drawn elsewhere."""
    if (kernel := boards[0].scene.subject.kernel()) is None:
        return
    cell = box.width / kernel.shape[-1]
    for (row, column), weight in np.ndenumerate(np.atleast_2d(kernel)):
        own = Box.at(box.left + column * cell, box.top + row * cell, cell, cell)
        _explain(hover, boards, own, (0, row, column), float(weight))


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
    pitch = columns * cell + _SLICE_GAP
    for tap, weight in zip(np.ndindex(weights.shape), weights.ravel().tolist(), strict=True):
        box = Box.at(
            room.left + tap[0] * pitch + tap[2] * cell, room.top + tap[1] * cell, cell, cell
        )
        canvas.rect("neutral", box.inset(min(1, cell / 16)))
        if look.numbers and size >= canvas.smallest_text:
            canvas.text(*box.centre, texts.get(weight, "NaN"), round(size, 1))
        _explain(hover, boards, box, tap, weight if look.numbers else None)
    return Box.at(room.left, room.top, slices * pitch - _SLICE_GAP, rows * cell)


def _title(scene: Scene) -> str:
    plan = scene.subject.plan
    flipped = ", flipped" if plan.transposed and not scene.subject.scatters else ""
    return f"Kernel {'size ' * (plan.rank == 1)}{by(plan.kernel)}{flipped}"


def _draw_weights(
    canvas: Canvas, hover: Hover, boards: Sequence[Board], look: Look, whole: Array, room: Box
) -> Box:
    scene = boards[0].scene
    subject, title = scene.subject, _title(scene)
    mixes = max(subject.plan.in_channels, subject.plan.out_channels) > 1
    remark = f"In {subject.in_channel} → out {subject.channel}" if mixes else ""
    cut = any(map(int.__gt__, whole.shape, _MOST_TAPS_SHOWN))
    if cut and scene.depth:
        remark = f"{remark}, first weights" if remark else "First weights"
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
    """Returns the box taken."""
    subject = boards[0].scene.subject
    if (kernel := subject.kernel()) is None or subject.plan.rank > 3:
        return Box.at(room.left, room.top, 0, 0)
    whole = kernel.reshape((1, 1, *kernel.shape)[-3:])
    taken = _draw_weights(canvas, hover, boards, look, whole, room)
    return Box(room.left, room.top, taken.right, taken.bottom + 14)
