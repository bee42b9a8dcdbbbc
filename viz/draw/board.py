"""The grid that the windows slide over, with its rulers."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.wording import AxisWords
from stridelens.ops.geometry.axis import Array, Axis, Cell
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.scene import point
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track, bounds

from . import cells, images, overlaps, rulers
from .cells import Grid, Scale
from .rulers import Ruler

# A 1-D picture is a 2-D one with this single row.
LONE_ROW = Track(Axis(1, count=1), AxisWords("", "", "", "", "", ""), range(1), range(1), 0, dim=-2)
INDEX_ROW = 20
SLICE_NAME = 20
_MOST_FILLED_LANES = 7
_PRODUCTS = "each input × kernel"
_THINNEST_TO_SCALE = 72
_BLOCK_STYLES: dict[int, str] = {Cell.PADDING: "padding", Cell.CROPPED: "blank"}


@dataclass(frozen=True)
class Board:
    scene: Scene
    grid: Grid
    rulers: tuple[Ruler | None, Ruler]
    has_points: bool  # whether a resize's sampling points are drawn, in place of bars
    terms: overlaps.Terms


def plane_tracks(scene: Scene) -> tuple[Track, Track]:
    *_, down, across = LONE_ROW, *scene.tracks
    return down, across


def as_plane(array: Array) -> Array:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _has_upright_ruler(subject: Subject) -> bool:
    """In a transposed layer the arrow comes from the left, and would cut through it."""
    return subject.plan.reduction.slides and not subject.scatters


def gutters(subject: Subject) -> tuple[float, float]:
    """The room that rulers and indices take, left of the grid and above it."""
    *outer, across = subject.axes
    slides = subject.plan.reduction.slides
    above = INDEX_ROW + slides * rulers.thickness(across, upright=False)
    if not outer:
        return 0, above
    beside = cells.index_width(bounds(outer[-1])) + 12
    return beside + _has_upright_ruler(subject) * rulers.thickness(outer[-1], upright=True), above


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
            if style := _BLOCK_STYLES.get(Cell.CROPPED if scene.subject.scatters else kind):
                canvas.rect(style, box)
            continue
        inside = [(t.positions >= 0) & (t.positions < t.axis.extent) for t in (down, across)]
        shown = None if values is None else values[np.ix_(*inside)]
        if shown is None or not shown.size or down is LONE_ROW:
            canvas.rect("value0", box)
        if shown is not None and shown.size and down is LONE_ROW:
            images.draw_wave(canvas, shown[0], box)
        elif shown is not None and shown.size:
            canvas.image(box, images.shading(shown, box, canvas.value_range))
    canvas.reach(grid.x.end, grid.y.end)


def _unread(scene: Scene) -> Array:
    """Which of the cells on screen lie on a row, a column or a slice that no window reads."""

    def along(track: Track, positions: Array) -> Array:
        runs = point.unread_runs(track)
        return np.array([any(at in run for run in runs) for at in positions.tolist()], bool)

    lines = map(along, scene.tracks, scene.positions)
    return as_plane(functools.reduce(np.logical_or.outer, lines))


def _draw_values(canvas: Canvas, scene: Scene, look: Look, grid: Grid, lifts: list[float]) -> bool:
    """Returns whether the input stands out with no border."""
    subject = scene.subject
    kinds, values, ramp = as_plane(scene.grid.kinds), scene.grid.values, "value"
    if subject.view.shade:
        values, ramp = subject.readers(scene.positions).astype(float), "count"
    plane = None if values is None else as_plane(values)
    shows_unread = subject.shows_unread and not look.concealed
    if scene.to_scale:
        _draw_to_scale(canvas, scene, grid, plane)
        if shows_unread:
            _cover_unread(canvas, scene, grid)
        return False
    shows_input = not (subject.scatters or subject.view.shade)
    if shows_input and subject.is_colour_picture and not subject.backward:
        colours = [subject.inputs(scene.positions, channel).values for channel in range(3)]
        planes = [each for each in colours if each is not None]
        canvas.image(grid.box, images.tint(planes, kinds == Cell.INPUT))
        cells.draw_lattice(canvas, grid, "lattice")
        ramp = ""
    faded = ("unread", _unread(scene)) if shows_unread else None
    if scene.grid.empty is not None and not subject.view.shade:
        faded = "unread", as_plane(scene.grid.empty)
    # What a pad copies is shown on its output.
    bare = (kinds != Cell.INPUT) & subject.pads & (subject.axes[0].pad_mode != "constant")
    # Zeros would look as if they counted. A question must not give that away.
    bare |= (kinds == Cell.PADDING) & (
        subject.plan.reduction.ignores_padding and not look.concealed
    )
    for row, column in [] if look.concealed else rulers.crossed_cells(plane_tracks(scene)):
        bare[row - grid.y.cells.start, column - grid.x.cells.start] = True
    if shows_input and scene.starved is not None:
        faded, bare = ("no-gradient", as_plane(scene.starved)), kinds != Cell.INPUT
    return cells.draw_cells(canvas, grid, plane, kinds, look.numbers, ramp, faded, lifts, bare)


def draw_board(canvas: Canvas, scene: Scene, look: Look, grid: Grid, leftmost: bool) -> Board:
    """Slices that stand side by side share the ruler of the leftmost."""
    subject, (down, across) = scene.subject, plane_tracks(scene)
    lifts = rulers.number_lifts(grid, (down, across)) if subject.blends else []
    stands_out = _draw_values(canvas, scene, look, grid, lifts)
    cells.draw_column_indices(canvas, grid.x, grid.y.origin - 9, _index_anchor(across))
    noun = rulers.noun(subject)
    top_ruler, left_ruler = Ruler(across, grid.x, grid.y.origin - INDEX_ROW, noun=noun), None
    if down is not LONE_ROW and leftmost:
        cells.draw_row_indices(canvas, grid.y, grid.x.origin - 5, _index_anchor(down))
        base = grid.x.origin - cells.index_width(bounds(down.axis)) - 11
        left_ruler = (
            Ruler(down, grid.y, base, upright=True) if _has_upright_ruler(subject) else None
        )
    has_sums = (
        subject.adds_up and down is not LONE_ROW and not (subject.view.shade or look.concealed)
    )
    terms = overlaps.draw(canvas, scene, grid) if has_sums else {}
    board = Board(scene, grid, (left_ruler, top_ruler), bool(lifts), terms)
    if not stands_out and scene.slice_kind <= Cell.INSERTED:
        rows, columns = ((0, track.axis.extent - 1) for track in (down, across))
        rulers.draw_outline(canvas, "border", grid, rows, columns)
    if board.has_points:
        rulers.draw_places(canvas, grid, (down, across))
    elif not subject.pads:
        _draw_windows(canvas, scene, look, board)
    if subject.scatters:
        _draw_output_padding(canvas, scene, grid)
    return board


def _products_on_bars(scene: Scene, grid: Grid) -> dict[int, list[float]]:
    """In a 1-D transposed convolution each bar holds its products, so that the columns add up."""
    if scene.factors is None or len(scene.tracks) > 1 or not scene.subject.adds_up:
        return {}
    (track,) = scene.tracks
    if (
        grid.x.cell < overlaps.SMALLEST_CELL
        or track.lanes > _MOST_FILLED_LANES
        or scene.subject.view.shade
    ):
        return {}
    with np.errstate(all="ignore"):
        return dict(zip(track.windows, np.multiply(*scene.factors).tolist(), strict=True))


def _draw_windows(canvas: Canvas, scene: Scene, look: Look, board: Board) -> None:
    down, across = plane_tracks(scene)
    shown = (
        (down.windows[:1], across.windows[:1]) if look.concealed else (down.windows, across.windows)
    )
    if products := {} if look.concealed else _products_on_bars(scene, board.grid):
        bar = board.rulers[1].bar(across.windows[0])
        if bar.left > text_width(_PRODUCTS, 12) + 8:
            canvas.text(board.grid.x.origin - 8, bar.centre[1], _PRODUCTS, 12, anchor="end")
        canvas.labelled |= {"bar", "bar-tap"}
    for ruler, windows in zip(board.rulers, shown, strict=True):
        if ruler:
            ruler.draw(canvas, windows, products)
    if scene.subject.resizes:
        return
    all_dropped = bool(scene.depth and scene.depth.is_dropped(scene.depth.selected))
    rulers.draw_outlines(canvas, board.grid, (down, across), shown, all_dropped)
    for row, column in [] if look.concealed else rulers.crossed_cells((down, across)):
        centre = board.grid.x.edge(column + 0.5), board.grid.y.edge(row + 0.5)
        canvas.cross("dropped-cross", *centre, min(9, max(5, board.grid.x.cell / 4)))


def _cover_unread(canvas: Canvas, scene: Scene, grid: Grid) -> None:
    """On a grid that is drawn to scale, and so has no cells to fade."""
    down, across = plane_tracks(scene)
    height, width = grid.y.span(0, down.axis.length - 1), grid.x.span(0, across.axis.length - 1)
    boxes = [cells.box_of(width, grid.y.span(run[0], run[-1])) for run in point.unread_runs(down)]
    boxes += [cells.box_of(grid.x.span(r[0], r[-1]), height) for r in point.unread_runs(across)]
    if (depth := scene.depth) and scene.slice is not None:
        if not 0 <= scene.slice < depth.axis.length:
            return
        if any(scene.slice in run for run in point.unread_runs(depth)):
            boxes = [cells.box_of(width, height)]
    for box in boxes:
        canvas.rect("unread", box)


def _draw_output_padding(canvas: Canvas, scene: Scene, grid: Grid) -> None:
    if "output_padding" not in scene.subject.plan.arguments:
        return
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
            canvas.rect("output-padding", cells.box_of(across, down))
