"""A convolution's kernel, one colour for each tap, and which channels feed which."""

import itertools

import numpy as np

from stridelens.ops.base.wording import coordinates, counted, extent, number
from stridelens.ops.geometry.reduction import Filters
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Mark
from stridelens.viz.canvas.styles import tap_colour
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track

from .board import plane_tracks
from .cells import Grid, Scale
from .depth import Strip

_MOST_TAPS_SHOWN = (5, 16, 32)
_TALLEST = 112
_CHANNELS_WIDTH = 104
_MOST_CHANNELS = 8


def _touched(hover: Hover, track: Track, scale: Scale, tap: int) -> int:
    cells = (track.axis.start(window) + tap * track.axis.dilation for window in track.kept)
    return hover.spans(scale.span(cell, cell, 2) for cell in cells)


def _tap_marks(
    hover: Hover, scene: Scene, grid: Grid, strip: Strip | None, tap: tuple[int, ...]
) -> list[Mark]:
    down, across = plane_tracks(scene)
    on_grid = Mark(
        "lit", _touched(hover, across, grid.x, tap[2]), _touched(hover, down, grid.y, tap[1])
    )
    if not scene.depth or not strip:
        return [on_grid]
    axis = scene.depth.axis
    slices = {axis.start(window) + tap[0] * axis.dilation for window in scene.depth.kept}
    marks = [hover.mark("lit", thumb.box) for at, thumb in strip.thumbnails.items() if at in slices]
    return [*marks, on_grid] if scene.slice in slices else marks


def draw_kernel(
    canvas: Canvas,
    hover: Hover,
    scene: Scene,
    look: Look,
    room: Box,
    grid: Grid,
    strip: Strip | None,
) -> Box:
    """Returns the box taken by the kernel and the channel diagram."""
    subject, plan = scene.subject, scene.subject.plan
    kernel = subject.kernel()
    if kernel is None or not plan.filters or plan.rank > 3:
        return Box.at(room.left, room.top, 0, 0)
    whole = kernel.reshape((1, 1, *kernel.shape)[-3:])
    weights = whole[tuple(map(slice, _MOST_TAPS_SHOWN))]
    slices, rows, columns = weights.shape
    mixes = max(plan.in_channels, plan.out_channels) > 1
    flipped = ", flipped" if plan.transposed and not subject.stamps else ""
    remark = f"In {subject.in_channel} → out {subject.channel}" if mixes else ""
    if weights.shape != whole.shape:
        remark = f"{remark}, first taps" if remark else "First taps"
    title = f"Kernel {extent(plan.kernel)}{flipped}"
    top = room.top + canvas.heading(room.left, room.top, title, remark)
    width = room.width - mixes * (_CHANNELS_WIDTH + 12) - 6 * (slices - 1)
    cell = max(3, int(min(30, width / (slices * columns), _TALLEST / rows)))
    texts = {weight: number(weight, 2) for weight in set(weights.ravel().tolist())}
    size = min(13, cell * 0.6, (cell - 2) / max(text_width(text, 1) for text in texts.values()))
    for tap, weight in zip(np.ndindex(weights.shape), weights.ravel().tolist(), strict=True):
        box = Box.at(
            room.left + tap[0] * (columns * cell + 6) + tap[2] * cell,
            top + tap[1] * cell,
            cell,
            cell,
        )
        canvas.swatch(
            box.inset(min(1, cell / 16)), tap_colour(int(np.ravel_multi_index(tap, whole.shape)))
        )
        if look.numbers and size >= 8:
            canvas.text(*box.centre, texts.get(weight, "NaN"), round(size, 1))
        card = [
            f"Weight {coordinates(tap[-plan.rank :])} = {number(weight)}",
            "It touches the lit cells.",
        ]
        marks = [hover.mark("outline", box), *_tap_marks(hover, scene, grid, strip, tap)]
        hover.target(box, card=card, marks=marks)
    right = room.left + max(slices * (columns * cell + 6), text_width(title, 15, bold=True))
    bottom = top + rows * cell
    if mixes:
        area = Box.at(right + 16, room.top, _CHANNELS_WIDTH, max(104, bottom - room.top))
        _draw_channels(canvas, subject, plan.filters, area)
        right, bottom = area.right, area.bottom
    canvas.reach(right, bottom)
    return Box(room.left, room.top, right, bottom + 16)


def _channel_nodes(channels: int, groups: int, shown_groups: list[int], chosen: int) -> list[int]:
    """A few channels of each shown group, the chosen one among them."""
    size, each = channels // groups, max(1, _MOST_CHANNELS // len(shown_groups))
    nodes = []
    for group in shown_groups:
        members = list(range(group * size, group * size + min(size, each)))
        nodes += (
            [*members[:-1], chosen]
            if chosen // size == group and chosen not in members
            else members
        )
    return nodes


def _draw_channels(canvas: Canvas, subject: Subject, conv: Filters, area: Box) -> None:
    top = area.top + canvas.heading(area.left, area.top, "Channels", counted(conv.groups, "group"))
    own_group = subject.channel // (conv.out_channels // conv.groups)
    groups = sorted({*range(min(conv.groups, 4) - (own_group >= 4)), own_group})
    columns = []
    for x, channels, chosen, name in (
        (area.left + 8, conv.in_channels, subject.in_channel, "in"),
        (area.right - 22, conv.out_channels, subject.channel, "out"),
    ):
        nodes = _channel_nodes(channels, conv.groups, groups, chosen)
        pitch = (area.bottom - 14 - top) / len(nodes)
        columns.append({node: (x, top + (i + 0.5) * pitch) for i, node in enumerate(nodes)})
        for node, (_, y) in columns[-1].items():
            dot = Box(x, y, x, y).inset(-min(4, pitch / 2.4))
            canvas.rect("bar-tap", dot)
            if node == chosen:
                canvas.rect("selected-bar", dot.inset(-2))
        canvas.text(x + 4, area.bottom - 5, f"{channels} {name}", 11, "muted")
    for (source, start), (target, end) in itertools.product(
        *(column.items() for column in columns)
    ):
        if source in conv.group_inputs(target):
            canvas.line("thin-window" if target == subject.channel else "blank", *start, *end)
