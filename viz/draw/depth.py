"""A 3-D tensor's depth: a ruler over a row of small slices, and the row of output slices."""

from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.wording import capital, number
from stridelens.ops.geometry.axis import Axis
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track, bounds, clamp

from . import cells, rulers
from .board import range_text
from .cells import Grid, Scale
from .rulers import Ruler

_WIDEST_PITCH = 64
_NARROWEST_PITCH = 40
_MOST_THUMBNAIL_CELLS = 12
_GAP = 4


def capacity(width: float) -> int:
    return int(width // _NARROWEST_PITCH)


def _pitch(slices: int, width: float) -> float:
    return min(_WIDEST_PITCH, width // slices)


def height(axis: Axis, width: float) -> float:
    slices = min(len(bounds(axis)), capacity(width))
    return 26 + rulers.thickness(axis, upright=False) + 18 + _pitch(slices, width) + 14


@dataclass(frozen=True)
class Strip:
    """Each thumbnail's grid, in the positions of the main grid, by depth position."""

    thumbnails: dict[int, Grid]
    bottom: float


def _reader_of(depth: Track, position: int) -> int:
    """The window to select with a slice: the present one if it reads the slice."""
    axis = depth.axis
    readers = [
        w for w in depth.windows if position in range(axis.start(w), axis.end(w) + 1, axis.dilation)
    ]
    return depth.selected if depth.selected in readers or not readers else readers[-1]


def draw_slices(canvas: Canvas, hover: Hover, scene: Scene, look: Look, room: Box) -> Strip:
    depth, down, across = scene.tracks
    reduction = scene.subject.plan.reduction
    title = "Depth" if depth.is_whole else f"Depth, {range_text(depth.words, depth.cells)}"
    pitch = _pitch(len(depth.cells), room.width)
    scale = Scale(room.left, pitch, depth.cells)
    top = room.top + canvas.heading(room.left, room.top, title)
    if reduction.side_names:
        ruler = Ruler(depth, scale, top + 38)
        ruler.draw_sides(canvas, reduction.side_names[-3])
    else:
        ruler = Ruler(depth, scale, top + rulers.thickness(depth.axis, upright=False))
        ruler.draw(canvas, depth.windows[:1] if look.concealed else depth.windows)
        if not look.concealed:
            canvas.rect("selected-bar", ruler.bar(depth.selected))
            for window in depth.windows:
                hover.target(ruler.bar(window), depth=window)
    cells.draw_column_indices(canvas, scale, ruler.base + 9)

    longest = max(len(down.cells), len(across.cells))
    step = -(-longest // _MOST_THUMBNAIL_CELLS)
    rows, columns = down.positions[::step], across.positions[::step]
    patch = scene.subject.patch([depth.positions, rows, columns])
    cell = (pitch - 2 * _GAP) / max(len(rows), len(columns))
    top, thumbnails = ruler.base + 21, {}
    for index, position in enumerate(depth.cells):
        left = scale.edge(position + 0.5) - cell * len(columns) / 2
        grid = Grid(Scale(left, cell, range(len(columns))), Scale(top, cell, range(len(rows))))
        values = None if patch.values is None else patch.values[index]
        cells.draw_cells(canvas, grid, values, patch.kinds[index], numbers=False)
        thumbnails[position] = Grid(
            Scale(left, cell / step, across.cells), Scale(top, cell / step, down.cells)
        )
        if (
            depth.axis.dropped
            and position >= depth.axis.start(depth.axis.count)
            and not look.concealed
        ):
            canvas.ghost(grid.box)
        if position == scene.slice:
            canvas.rect("edge", grid.box.inset(-2.5))
            x, y = grid.box.centre[0], grid.box.bottom + 4
            canvas.path("speck", f"M{x - 5:g},{y:g}H{x + 5:g}L{x:g},{y + 6:g}Z")
        hover.target(
            grid.box,
            slice=position,
            depth=_reader_of(depth, position),
            card=[f"Slice {number(position)}", "Click to show it."],
        )
    return Strip(thumbnails, top + cell * len(rows) + 16)


def draw_output_slices(canvas: Canvas, hover: Hover, scene: Scene, room: Box) -> float:
    depth = scene.tracks[0]
    name = "input" if scene.subject.stamps else "output"
    top = room.top + canvas.heading(room.left, room.top, capital(f"{name} slices"))
    pitch = max(32, text_width(str(depth.windows.stop), 12) + 12)
    fits = int(room.width // pitch)
    first = clamp(depth.selected - fits // 2, depth.windows.start, depth.windows.stop - fits)
    for index, window in enumerate(
        np.arange(first, min(depth.windows.stop, first + fits)).tolist()
    ):
        box, dropped = (
            Box.at(room.left + index * pitch, top, pitch - 5, 27),
            depth.is_dropped(window),
        )
        if dropped:
            canvas.ghost(box)
        else:
            canvas.rect("value1", box)
        canvas.text(*box.centre, str(window), 12, "dropped" if dropped else "ink", bold=dropped)
        if window == depth.selected:
            canvas.rect("outline", box)
        hover.target(
            box, depth=window, card=[capital(f"{name} slice {window}"), "Click to show it."]
        )
    return top + 42
