"""The two grids: the one that windows slide over, and the one with a cell for each window."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.wording import AxisWords, capital, number
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis, Cell, flat_index
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.scene.cards import KIND_NAMES
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track, bounds

from . import cells, rulers
from .cells import Grid, Scale
from .rulers import Ruler

# A 1-D picture is a 2-D one with this single row.
LONE_ROW = Track(Axis(1, count=1), AxisWords("", "", "", "", "", ""), range(1), range(1), 0)
_LARGEST_SIDE_CELL = 52
_INDEX_ROW = 20
_LONGEST_SPELLED_RANGE = 100_000  # longer numbers would widen the picture; the indices have them
_SMALLEST_TICKED_CELL = 20


@dataclass(frozen=True)
class Board:
    grid: Grid
    rulers: tuple[Ruler | None, Ruler]
    bottom: float


def plane_tracks(scene: Scene) -> tuple[Track, Track]:
    *_, down, across = LONE_ROW, *scene.tracks
    return down, across


def as_plane(array: Array) -> Array:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def gutters(subject: Subject) -> tuple[float, float]:
    """The room that rulers and indices take, left of the grid and above it."""
    *outer, across = subject.axes
    sides = subject.plan.reduction.side_names
    above = _INDEX_ROW + (42 if sides else rulers.thickness(across, upright=False))
    if not outer:
        return 0, above
    beside = cells.index_width(bounds(outer[-1])) + 12
    if sides:
        label = f"{sides[-2][0]} = {max(abs(outer[-1].low), abs(outer[-1].high))}−"
        return beside + 14 + max(44, text_width(label, 12, bold=True)), above
    return beside + rulers.thickness(outer[-1], upright=True), above


def range_text(words: AxisWords, shown: range) -> str:
    if len(shown) == 1:
        return f"{words.cell} {number(shown[0])}"
    return f"{words.cells} {number(shown.start)} to {number(shown.stop - 1)}"


def _channel_remark(count: int, channel: int) -> list[str]:
    return [f"channel {channel} of {count}"] if count > 1 else []


def _remarks(scene: Scene) -> tuple[str, str]:
    subject, plan, plane = scene.subject, scene.subject.plan, scene.tracks[-2:]
    inputs = _channel_remark(plan.in_channels, subject.in_channel)
    outputs = _channel_remark(len(subject.channels), subject.channel)
    if subject.in_columns:
        inputs = outputs[:]
    main, side = (outputs, inputs) if subject.stamps else (inputs, outputs)
    if scene.depth and scene.slice is not None:
        kind = int(scene.depth.axis.locate(np.array([scene.slice]))[1][0])
        kind = Cell.CROPPED if subject.stamps and kind != Cell.INPUT else kind
        what = "" if kind == Cell.INPUT else f" ({KIND_NAMES[kind]})"
        main.append(f"slice {number(scene.slice)}{what}")
        dropped = scene.depth.is_dropped(scene.depth.selected)
        side.append(f"slice {scene.depth.selected}{' (dropped)' if dropped else ''}")
    if max(track.cells.stop for track in plane) < _LONGEST_SPELLED_RANGE:
        main += [range_text(t.words, t.cells) for t in plane if not t.is_whole]
        if not subject.in_columns:
            side += [range_text(t.words, t.kept) for t in plane if 0 < len(t.kept) < t.axis.count]
    if subject.view.shade:
        main.append(
            "numbers count the " + ("stamps" if subject.stamps else "windows") + " on each cell"
        )
    return capital(", ".join(main)), capital(", ".join(side))


def _index_anchor(track: Track) -> int:
    """A detail of the far edge must label the input's last cell."""
    last = track.axis.extent - 1
    return last if not track.is_whole and last in track.cells else 0


def draw_board(
    canvas: Canvas, scene: Scene, look: Look, left: float, top: float, cell: int
) -> Board:
    subject, (down, across) = scene.subject, plane_tracks(scene)
    beside, above = gutters(subject)
    title = subject.titles[0]
    if look.concealed or text_width(title, 15, bold=True) > look.width / 2:
        title = subject.short_title
    top += canvas.heading(left + beside, top, title, _remarks(scene)[0]) + above
    grid = Grid(Scale(left + beside, cell, across.cells), Scale(top, cell, down.cells))
    kinds, values, ramp = as_plane(scene.grid.kinds), scene.grid.values, "value"
    if subject.view.shade:
        values, ramp = subject.readers(scene.positions).astype(float), "count"
    starved = (
        None
        if subject.stamps or subject.view.shade or scene.starved is None
        else as_plane(scene.starved)
    )
    plane = None if values is None else as_plane(values)
    cells.draw_cells(canvas, grid, plane, kinds, look.numbers, ramp, starved)
    cells.draw_column_indices(canvas, grid.x, top - 9, _index_anchor(across))
    top_ruler, left_ruler = Ruler(across, grid.x, top - _INDEX_ROW), None
    if down is not LONE_ROW:
        cells.draw_row_indices(canvas, grid.y, grid.x.origin - 5, _index_anchor(down))
        base = grid.x.origin - cells.index_width(bounds(down.axis)) - 11
        left_ruler = Ruler(down, grid.y, base, upright=True)
    board = Board(grid, (left_ruler, top_ruler), grid.y.end + 4)
    if sides := subject.plan.reduction.side_names:
        for ruler, names in zip(board.rulers[::-1], sides[::-1], strict=False):
            if ruler:
                ruler.draw_sides(canvas, names)
        extent = cells.box_of(
            *(s.span(0, t.axis.length - 1) for s, t in ((grid.x, across), (grid.y, down)))
        )
        canvas.rect("edge", extent)
        return board
    _draw_windows(canvas, scene, look, board)
    if not (
        subject.plan.transposed
        or subject.backward
        or subject.view.shade
        or subject.plan.refused
        or look.concealed
    ):
        _veil_unread(canvas, grid, (down, across))
    if subject.stamps:
        _draw_given_back(canvas, scene, grid)
    if look.concealed or subject.plan.refused:
        return board
    return Board(grid, board.rulers, board.bottom + _draw_input_ends(canvas, board))


def _draw_windows(canvas: Canvas, scene: Scene, look: Look, board: Board) -> None:
    down, across = plane_tracks(scene)
    shown = (
        (down.windows[:1], across.windows[:1]) if look.concealed else (down.windows, across.windows)
    )
    for ruler, windows in zip(board.rulers, shown, strict=True):
        if ruler:
            ruler.draw(canvas, windows)
    if scene.subject.resizes:
        rulers.draw_places(canvas, board.grid, (down, across))
        return
    all_dropped = bool(scene.depth and scene.depth.is_dropped(scene.depth.selected))
    rulers.draw_outlines(canvas, board.grid, (down, across), shown, all_dropped)


def _veil_unread(canvas: Canvas, grid: Grid, tracks: tuple[Track, Track]) -> None:
    """Fade the rows and columns of the input that no window reads."""
    inside = [range(max(0, t.cells.start), min(t.axis.length, t.cells.stop)) for t in tracks]
    if not all(inside):
        return
    for dim, track in enumerate(tracks):
        if track.axis.pad_mode != "constant" or not coverage.unread_cells(track.axis):
            continue
        positions = np.array(inside[dim])
        for position in positions[coverage.readers(track.axis, positions) == 0].tolist():
            rows, columns = (inside[0], [position]) if dim else ([position], inside[1])
            across, down = grid.x.span(columns[0], columns[-1]), grid.y.span(rows[0], rows[-1])
            canvas.rect("veil", cells.box_of(across, down))
            if grid.x.cell >= _SMALLEST_TICKED_CELL:
                for row, column in itertools.product(rows, columns):
                    canvas.tick(grid.cell(row, column).inset(1))


def _draw_given_back(canvas: Canvas, scene: Scene, grid: Grid) -> None:
    given_back = [axis.given_back for axis in scene.subject.plan.axes]
    *_, rows, columns = 0, 0, *given_back
    height, width = (track.axis.length for track in plane_tracks(scene))
    if scene.depth and scene.slice is not None:
        depth = scene.depth.axis.length
        rows = height if depth - given_back[-3] <= scene.slice < depth else rows
    for first_row, first_column, amount in (
        (0, width - columns, columns),
        (height - rows, 0, rows),
    ):
        if amount:
            across, down = grid.x.span(first_column, width - 1), grid.y.span(first_row, height - 1)
            canvas.rect("returned", cells.box_of(across, down))


def _draw_input_ends(canvas: Canvas, board: Board) -> float:
    """The line that no window may start past, on each axis that drops one."""
    box, drawn = board.grid.box, False
    for ruler in board.rulers:
        if (
            not ruler
            or not ruler.track.axis.dropped
            or ruler.track.axis.length not in ruler.scale.cells
        ):
            continue
        at, drawn = ruler.scale.edge(ruler.track.axis.length), True
        if ruler.upright:
            canvas.line("edge", box.left - 3, at, box.right + 8, at)
        else:
            canvas.line("edge", at, box.top - 3, at, box.bottom + 8)
    if not drawn:
        return 0
    text = "input ends: no window may start past this line"
    top_ruler = board.rulers[1]
    half = text_width(text, 12) / 2
    x = (
        top_ruler.scale.edge(top_ruler.track.axis.length)
        if top_ruler.track.axis.dropped
        else box.left
    )
    x = max(box.left + half, min(x, box.right - half))
    canvas.text(x - half, box.bottom + 18, text, 12, anchor="start")
    return 22


def draw_side(canvas: Canvas, scene: Scene, look: Look, room: Box, largest: float) -> Grid:
    if scene.subject.in_columns and scene.windows:
        return _draw_columns(canvas, scene, look, room, largest)
    down, across = plane_tracks(scene)
    beside = 0 if down is LONE_ROW else cells.index_width(down.windows) + 6
    left = room.left + beside
    top = (
        room.top
        + canvas.heading(left, room.top, scene.subject.titles[1], _remarks(scene)[1])
        + _INDEX_ROW
    )
    rows, columns = len(down.windows), len(across.windows)
    fitting = min((room.right - left) / max(1, columns), (room.bottom - top) / max(1, rows))
    cell = max(4, int(min(fitting, largest, _LARGEST_SIDE_CELL)))
    grid = Grid(Scale(left, cell, across.windows), Scale(top, cell, down.windows))
    if not scene.windows:
        canvas.text(left, top, "It is empty.", 13, "muted", "start")
        return grid
    ghosts = np.array([window.dropped for window in scene.windows]).reshape(rows, columns)
    ordinary = Cell.OVERHANG if scene.subject.plan.refused else Cell.INPUT
    values = None if scene.side is None else as_plane(scene.side)
    starved = (
        as_plane(scene.starved) if scene.subject.stamps and scene.starved is not None else None
    )
    kinds = np.where(ghosts, cells.NOT_DRAWN, ordinary)
    cells.draw_cells(canvas, grid, values, kinds, look.numbers, starved=starved)
    for row, column in np.argwhere(ghosts).tolist():
        canvas.ghost(grid.cell(down.windows[row], across.windows[column]).inset(min(2.5, cell / 8)))
    cells.draw_column_indices(canvas, grid.x, top - 9, _last_if_dropped(across), across.axis.count)
    if down is not LONE_ROW:
        cells.draw_row_indices(canvas, grid.y, left - 5, _last_if_dropped(down), down.axis.count)
    return grid


def _draw_columns(canvas: Canvas, scene: Scene, look: Look, room: Box, largest: float) -> Grid:
    """One column for each window on the page, in order, and one row for each tap."""
    subject, count = scene.subject, len(scene.windows)
    rows = range(len(subject.column_channels))
    remark = _remarks(scene)[1]
    if len(rows) < math.prod(subject.plan.kernel):
        remark = f"{remark}, first {len(rows)} rows" if remark else f"First {len(rows)} rows"
    left = room.left + cells.index_width(rows) + 6
    top = room.top + canvas.heading(left, room.top, subject.titles[1], remark) + _INDEX_ROW
    cell = max(4, int(min((room.right - left) / count, (room.bottom - top) / len(rows), largest)))
    grid = Grid(Scale(left, cell, range(count)), Scale(top, cell, rows))
    kinds = np.full((len(rows), count), Cell.OVERHANG if subject.plan.refused else Cell.INPUT)
    cells.draw_cells(
        canvas,
        grid,
        scene.side,
        kinds,
        look.numbers,
        starved=scene.starved if subject.stamps else None,
    )
    cells.draw_row_indices(canvas, grid.y, left - 5)
    totals = [axis.total for axis in subject.axes]
    labels = [str(flat_index(window.key, totals)) for window in scene.windows]
    step = math.ceil((text_width(labels[-1], cells.INDEX_SIZE) + 5) / cell)
    for index in range(0, count, step):
        canvas.text(grid.x.edge(index + 0.5), top - 9, labels[index], cells.INDEX_SIZE, "muted")
    return grid


def _last_if_dropped(track: Track) -> int:
    return track.axis.count if track.axis.dropped else 0
