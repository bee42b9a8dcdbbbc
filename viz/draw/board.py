"""The grid that the windows slide over, with its rulers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stridelens.ops.base.wording import AxisWords
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis, Cell
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track, bounds

from . import cells, images, rulers
from .cells import Grid, Scale
from .rulers import Ruler

# A 1-D picture is a 2-D one with this single row.
LONE_ROW = Track(Axis(1, count=1), AxisWords("", "", "", "", "", ""), range(1), range(1), 0)
INDEX_ROW = 20
_THINNEST_TO_SCALE = 72
_BLOCK_STYLES: dict[int, str] = {
    Cell.PADDING: "padding",
    Cell.CROPPED: "blank",
    Cell.OVERHANG: "overhang",
}


@dataclass(frozen=True)
class Board:
    scene: Scene
    grid: Grid
    rulers: tuple[Ruler | None, Ruler]


def plane_tracks(scene: Scene) -> tuple[Track, Track]:
    *_, down, across = LONE_ROW, *scene.tracks
    return down, across


def as_plane(array: Array) -> Array:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def gutters(subject: Subject) -> tuple[float, float]:
    """The room that rulers and indices take, left of the grid and above it."""
    *outer, across = subject.axes
    sides = subject.plan.reduction.side_names
    above = INDEX_ROW + (42 if sides else rulers.thickness(across, upright=False))
    if not outer:
        return 0, above
    beside = cells.index_width(bounds(outer[-1])) + 12
    if sides:
        label = f"{sides[-2][0]} = {max(abs(outer[-1].low), abs(outer[-1].high))}−"
        return beside + 14 + max(44, text_width(label, 12, bold=True)), above
    return beside + rulers.thickness(outer[-1], upright=True), above


def _index_anchor(track: Track) -> int:
    """A detail of the far edge must label the input's last cell."""
    last = track.axis.extent - 1
    return last if not track.is_whole and last in track.cells and not track.step else 0


def grid_at(scene: Scene, left: float, top: float, cell: float) -> Grid:
    down, across = plane_tracks(scene)
    tall = max(cell, _THINNEST_TO_SCALE / len(down.cells)) if scene.to_scale else cell
    return Grid(Scale(left, cell, across.cells), Scale(top, tall, down.cells))


def _draw_to_scale(canvas: Canvas, scene: Scene, grid: Grid, values: Array | None) -> None:
    down, across = plane_tracks(scene)
    for box, kind in cells.blocks(grid, down.axis, across.axis):
        if kind != Cell.INPUT:
            canvas.rect(_BLOCK_STYLES[Cell.CROPPED if scene.subject.scatters else kind], box)
            continue
        inside = [(t.positions >= 0) & (t.positions < t.axis.extent) for t in (down, across)]
        shown = None if values is None else values[np.ix_(*inside)]
        if shown is None or not shown.size or down is LONE_ROW:
            canvas.rect("value0", box)
        if shown is not None and shown.size and down is LONE_ROW:
            images.draw_wave(canvas, shown[0], box)
        elif shown is not None and shown.size:
            canvas.image(box, images.shading(shown, box, canvas.value_range))
    if scene.subject.scatters and canvas.uses("blank"):
        canvas.listed.add("cross")
    canvas.reach(grid.x.end, grid.y.end)


def _shows_unread(subject: Subject, look: Look) -> bool:
    plan = subject.plan
    has_other_use = plan.transposed or subject.backward or subject.view.shade
    return plan.reduction.slides and not (has_other_use or plan.refused or look.concealed)


def _covered(scene: Scene, look: Look) -> Array:
    """The cells under the hatching for “never read”, which need no shade."""
    down, across = plane_tracks(scene)
    covered = np.zeros((len(down.cells), len(across.cells)), bool)
    if _shows_unread(scene.subject, look):
        for lines, track in ((covered, down), (covered.T, across)):
            for first, last in _unread_runs(track):
                lines[first - track.cells.start : last + 1 - track.cells.start] = True
    return covered


def _draw_values(canvas: Canvas, scene: Scene, look: Look, grid: Grid) -> None:
    subject = scene.subject
    kinds, values, ramp = as_plane(scene.grid.kinds), scene.grid.values, "value"
    if subject.view.shade:
        values, ramp = subject.readers(scene.positions).astype(float), "count"
    plane = None if values is None else as_plane(values)
    if scene.to_scale:
        _draw_to_scale(canvas, scene, grid, plane)
        return
    shows_input = not (subject.scatters or subject.view.shade)
    if shows_input and subject.is_colour_picture and not subject.backward:
        colours = [subject.inputs(scene.positions, channel).values for channel in range(3)]
        planes = [each for each in colours if each is not None]
        canvas.image(grid.box, images.tint(planes, kinds == Cell.INPUT))
        cells.draw_lattice(canvas, grid, "lattice")
        ramp = ""
    if grid.x.cell < canvas.smallest_text + 6:
        kinds = np.where(_covered(scene, look) & (kinds == Cell.INPUT), cells.NOT_DRAWN, kinds)
    starved = as_plane(scene.starved) if shows_input and scene.starved is not None else None
    cells.draw_cells(canvas, grid, plane, kinds, look.numbers, ramp, starved)


def draw_board(canvas: Canvas, scene: Scene, look: Look, grid: Grid, leftmost: bool) -> Board:
    """Slices that stand side by side share the ruler of the leftmost."""
    subject, (down, across) = scene.subject, plane_tracks(scene)
    _draw_values(canvas, scene, look, grid)
    cells.draw_column_indices(canvas, grid.x, grid.y.origin - 9, _index_anchor(across))
    top_ruler, left_ruler = Ruler(across, grid.x, grid.y.origin - INDEX_ROW), None
    if down is not LONE_ROW and leftmost:
        cells.draw_row_indices(canvas, grid.y, grid.x.origin - 5, _index_anchor(down))
        base = grid.x.origin - cells.index_width(bounds(down.axis)) - 11
        left_ruler = Ruler(down, grid.y, base, upright=True)
    board = Board(scene, grid, (left_ruler, top_ruler))
    if not scene.depth or 0 <= (scene.slice or 0) < scene.depth.axis.extent:
        rows, columns = ((0, track.axis.extent - 1) for track in (down, across))
        rulers.draw_outline(canvas, "border", grid, rows, columns)
    if sides := subject.plan.reduction.side_names:
        for ruler, names in zip(board.rulers[::-1], sides[::-1], strict=False):
            if ruler:
                ruler.draw_sides(canvas, names)
        return board
    _draw_windows(canvas, scene, look, board)
    if _shows_unread(subject, look):
        _draw_unread(canvas, scene, grid)
    if subject.scatters:
        _draw_output_padding(canvas, scene, grid)
    return board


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


@lru_cache(maxsize=16)
def _unread_runs(track: Track) -> list[tuple[int, int]]:
    """The first and the last of each run of input cells that no window reads."""
    axis, step = track.axis, track.step or 1
    if axis.pad_mode != "constant" or not coverage.unread_cells(axis):
        return []
    if track.step and (axis.dilation > 1 or axis.stride < 2 * step):
        return []  # finer than the samples
    positions = track.positions[(track.positions >= 0) & (track.positions < axis.length)]
    unread = np.concatenate([[0], coverage.readers(axis, positions) == 0, [0]])
    firsts, stops = np.flatnonzero(np.diff(unread)).reshape(-1, 2).T
    lasts = np.minimum(positions[stops - 1] + step, axis.length) - 1
    return list(zip(positions[firsts].tolist(), lasts.tolist(), strict=True))


def _draw_unread(canvas: Canvas, scene: Scene, grid: Grid) -> None:
    down, across = plane_tracks(scene)
    height, width = grid.y.span(0, down.axis.length - 1), grid.x.span(0, across.axis.length - 1)
    boxes = [cells.box_of(width, grid.y.span(*run)) for run in _unread_runs(down)]
    boxes += [cells.box_of(grid.x.span(*run), height) for run in _unread_runs(across)]
    if (depth := scene.depth) and scene.slice is not None:
        if not 0 <= scene.slice < depth.axis.length:
            return
        if any(first <= scene.slice <= last for first, last in _unread_runs(depth)):
            boxes = [cells.box_of(width, height)]
    for box in boxes:
        if box.width > 0 and box.height > 0:
            canvas.unread(box)


def _draw_output_padding(canvas: Canvas, scene: Scene, grid: Grid) -> None:
    output_padding = [axis.output_padding for axis in scene.subject.plan.axes]
    *_, rows, columns = 0, 0, *output_padding
    height, width = (track.axis.length for track in plane_tracks(scene))
    if scene.depth and scene.slice is not None:
        depth = scene.depth.axis.length
        rows = height if depth - output_padding[-3] <= scene.slice < depth else rows
    for first_row, first_column, amount in (
        (0, width - columns, columns),
        (height - rows, 0, rows),
    ):
        if amount:
            across, down = grid.x.span(first_column, width - 1), grid.y.span(first_row, height - 1)
            canvas.rect("returned", cells.box_of(across, down))


def draw_input_ends(canvas: Canvas, boards: Sequence[Board], look: Look, room: Box) -> float:
    """The line that no window may start past, on each axis that drops one. Returns the bottom."""
    box, x = boards[0].grid.box, None
    if look.concealed or boards[0].scene.subject.plan.refused:
        return box.bottom + 4
    for ruler in (ruler for board in boards for ruler in board.rulers):
        if ruler and ruler.track.axis.dropped and ruler.track.axis.length in ruler.scale.cells:
            at = ruler.scale.edge(ruler.track.axis.length)
            if ruler.upright:
                canvas.line("edge", box.left - 3, at, boards[-1].grid.box.right + 6, at)
            else:
                canvas.line("edge", at, box.top - 3, at, box.bottom + 8)
            x = box.left if ruler.upright else at
    if x is None:
        return box.bottom + 4
    text = "input ends: no window may start past this line"
    width = text_width(text, 12)
    left = max(room.left, min(x - width / 2, boards[-1].grid.box.right - width))
    canvas.text(left, box.bottom + 18, text, 12, anchor="start")
    return box.bottom + 26
