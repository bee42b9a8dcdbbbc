"""The grid with a cell for each window, or a column for each."""

import functools
import itertools
import math

import numpy as np

from stridelens.ops.geometry.axis import Array, Cell, flat_index
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.scene import point
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track

from . import cells
from .board import INDEX_ROW, LONE_ROW, as_plane, plane_tracks
from .cells import Grid, Scale

_LARGEST_CELL = 52
_SMALLEST_CELL = 4


def gutter(scene: Scene) -> float:
    """The room that row indices take."""
    down = plane_tracks(scene)[0]
    if scene.subject.in_columns:
        return cells.index_width(range(len(scene.subject.column_channels))) + 6
    return 0 if down is LONE_ROW else cells.index_width(down.windows) + 6


def shape(scene: Scene) -> tuple[int, int]:
    if scene.subject.in_columns:
        return len(scene.subject.column_channels), len(scene.windows)
    down, across = plane_tracks(scene)
    return len(down.windows), len(across.windows)


def indices_below(scene: Scene) -> bool:
    """Whether the arrow meets the opening window's cell from above, where they would be."""
    if scene.subject.scatters or not scene.windows:
        return False
    opening = point.telling_window(scene.subject, scene.tracks, scene.point)
    down = plane_tracks(scene)[0]
    return down is LONE_ROW or (opening[-2] == down.windows.start and not scene.subject.in_columns)


def _index_row(scene: Scene, grid: Grid) -> float:
    return grid.y.end + 10 if indices_below(scene) else grid.y.origin - 9


def _faded(scene: Scene) -> tuple[str, Array] | None:
    if scene.subject.scatters and scene.starved is not None:
        return "no-gradient", as_plane(scene.starved)
    return None


def draw_side(canvas: Canvas, scene: Scene, look: Look, room: Box, largest: float) -> Grid:
    left, top = (
        room.left + gutter(scene),
        room.top + INDEX_ROW * (len(scene.tracks) > 1 or scene.subject.scatters),
    )
    rows, columns = shape(scene)
    fitting = (room.right - left) / max(1, columns)
    if not look.cell:
        fitting = min(fitting, (room.bottom - top) / max(1, rows), _LARGEST_CELL)
    cell = max(_SMALLEST_CELL, int(min(fitting, look.cell or largest)))
    down, across = plane_tracks(scene)
    grid = Grid(Scale(left, cell, across.windows), Scale(top, cell, down.windows))
    if not scene.windows:
        canvas.text(left, top, "It is empty.", 13, "muted", "start")
    elif scene.subject.in_columns:
        grid = Grid(Scale(left, cell, range(columns)), Scale(top, cell, range(rows)))
        _draw_columns(canvas, scene, look, grid)
    else:
        _draw_cells(canvas, scene, look, grid)
    return grid


def _padded_cells(scene: Scene) -> Array:
    """The kinds of a pad's outputs, so that the input can be seen inside them."""
    parts = zip(scene.subject.axes, scene.window_indices, strict=True)
    return functools.reduce(np.maximum.outer, (a.locate(part - a.low)[1] for a, part in parts))


def _outline_copies(canvas: Canvas, scene: Scene, grid: Grid) -> None:
    """The blocks of a nearest resize that copy one cell."""
    blocks = [
        [[*run] for _, run in itertools.groupby(track.windows, track.axis.start)]
        for track in plane_tracks(scene)
    ]
    if any(len(run) > 1 for runs in blocks for run in runs):
        for rows, columns in itertools.product(*blocks):
            down, across = grid.y.span(rows[0], rows[-1]), grid.x.span(columns[0], columns[-1])
            canvas.rect("window", cells.box_of(across, down))


def _draw_cells(canvas: Canvas, scene: Scene, look: Look, grid: Grid) -> None:
    down, across = plane_tracks(scene)
    ghosts = np.array([window.dropped for window in scene.windows]).reshape(shape(scene))
    ordinary = Cell.PADDING if scene.subject.plan.refused else Cell.INPUT
    values = None if scene.side is None else as_plane(scene.side)
    kinds = np.where(ghosts, cells.NOT_DRAWN, ordinary)
    if scene.subject.pads:
        kinds = np.maximum(kinds, as_plane(_padded_cells(scene)))
    cells.draw_cells(canvas, grid, values, kinds, look.numbers, faded=_faded(scene), added="ink")
    if scene.subject.resizes and not scene.subject.blends:
        _outline_copies(canvas, scene, grid)
    if scene.point and (other := scene.point.neighbour):
        row, column = (0, *other)[-2:]
        if other[:-2] == scene.selected[:-2] and row in down.windows and column in across.windows:
            canvas.rect("neighbour", grid.cell(row, column).inset(2))
    for row, column in np.argwhere(ghosts).tolist():
        ghost = grid.cell(down.windows[row], across.windows[column])
        canvas.ghost(ghost.inset(min(2, grid.x.cell / 8)))
    top, left = _index_row(scene, grid), grid.x.origin
    cells.draw_column_indices(canvas, grid.x, top, _last_if_dropped(across), across.axis.count)
    if down is not LONE_ROW:
        cells.draw_row_indices(canvas, grid.y, left - 5, _last_if_dropped(down), down.axis.count)


def _draw_columns(canvas: Canvas, scene: Scene, look: Look, grid: Grid) -> None:
    """One column for each window on the page, in order, and one row for each kernel element."""
    subject = scene.subject
    kinds = np.full(shape(scene), Cell.PADDING if subject.plan.refused else Cell.INPUT)
    cells.draw_cells(canvas, grid, scene.side, kinds, look.numbers, faded=_faded(scene))
    cells.draw_row_indices(canvas, grid.y, grid.x.origin - 5)
    totals = [axis.total for axis in subject.axes]
    labels = [str(flat_index(window.key, totals)) for window in scene.windows]
    step = math.ceil((text_width(labels[-1], cells.INDEX_SIZE) + 5) / grid.x.cell)
    for index in range(0, len(labels), step):
        x = grid.x.edge(index + 0.5)
        canvas.text(x, _index_row(scene, grid), labels[index], cells.INDEX_SIZE, "muted")


def _last_if_dropped(track: Track) -> int:
    return track.axis.count if track.axis.dropped else 0
