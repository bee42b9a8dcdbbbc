"""Pictures that set results side by side: values, rulers, and a map of disagreement."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import AxisWords, axis_words, capital, counted, number
from stridelens.ops.geometry.axis import Array, Axis, Cell, Shape
from stridelens.ops.porting.comparison import Group, MapCell
from stridelens.ops.porting.systems import System
from stridelens.viz.canvas.canvas import Canvas, text_width, wrap
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene import viewport
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look

from . import cells, legend, notes, rulers
from .cells import Grid, Scale
from .headings import range_text
from .rulers import Ruler

_GAP = 34
_NUMBER_CELL = 48
_MOST_ROWS = 7
_MOST_STACKED_ROWS = 4
_NAMES_WIDTH = 270


def tile(counts: Sequence[int], look: Look, around: Shape | None = None) -> list[range]:
    """What fits three abreast, or alone on a phone: around a cell, or else the last cells."""
    abreast, rows = (1, _MOST_STACKED_ROWS) if look.narrow else (3, _MOST_ROWS)
    columns = max(2, int((look.width / abreast - _GAP - 16) // (look.cell or _NUMBER_CELL)))
    sizes = (*(1,) * len(counts), rows, columns)[-len(counts) :]
    starts = (
        max(0, min(count - size, centre - size // 2))
        for count, size, centre in zip(counts, sizes, around or counts, strict=True)
    )
    return [range(at, min(n, at + size)) for at, n, size in zip(starts, counts, sizes, strict=True)]


@dataclass(frozen=True, eq=False)
class Result:
    """Values on a tile of cells. Cells beyond `counts` do not exist in this result."""

    title: str
    values: Array
    counts: Shape

    def exists(self, shown: Sequence[range]) -> Array:
        inside = (np.array(part) < count for part, count in zip(shown, self.counts, strict=True))
        return functools.reduce(np.logical_and.outer, inside).ravel()


def _gap(one: Array, other: Array) -> Array:
    with np.errstate(invalid="ignore"):
        alike = (one == other) | (np.isnan(one) & np.isnan(other))
        return np.where(alike, 0, np.abs(one - other))


def _difference_text(gap: Array, unmatched: int, shown: Sequence[range]) -> str:
    where = ", ".join(
        range_text(words, part) for words, part in zip(axis_words(len(shown)), shown, strict=True)
    )
    differing = np.count_nonzero(gap)
    found = (
        f"{differing} of {gap.size} cells differ, by up to {number(gap.max())}"
        if differing
        else "the cells that both have are equal"
    )
    rest = f" Only one has the other {unmatched}." if unmatched else ""
    return f"In {where}, {found}.{rest}"


def draw_results(
    canvas: Canvas,
    top: float,
    results: tuple[Result, Result],
    gap_title: str,
    shown: Sequence[range],
    look: Look,
    differing: Array | None = None,
) -> str:
    """Two results on the same cells, and how far apart they are. Returns that in words.

    Where `differing` is given, the gap in any other cell is only rounding, and is shown as 0.
    """
    (one, other), right, cell = results, -float(_GAP), look.cell or _NUMBER_CELL
    *_, rows, columns = range(1), *shown
    shape = (len(rows), len(columns))
    gap = _gap(one.values.ravel(), other.values.ravel())
    gap = gap if differing is None else np.where(differing.ravel(), gap, 0)
    in_one, in_other = one.exists(shown), other.exists(shown)
    both = in_one & in_other
    outlined = (
        both & (gap != 0) if 2 * np.count_nonzero(gap[both]) <= both.sum() else np.zeros_like(both)
    )
    for title, values, exists, ramp in (
        (one.title, one.values, in_one, "value"),
        (other.title, other.values, in_other, "value"),
        (gap_title, gap, both, "count"),
    ):
        left = right + _GAP + cells.index_width(rows) + 6
        below = top + canvas.heading(left, top, title, width=look.width - 8 - left) + 20
        grid = Grid(Scale(left, cell, columns), Scale(below, cell, rows))
        if look.narrow:
            top = grid.y.end + 14
        else:
            right = max(grid.x.end, left + text_width(title, 15, bold=True))
        kinds = np.where(exists, Cell.INPUT, cells.NOT_DRAWN).reshape(shape)
        cells.draw_cells(canvas, grid, values.reshape(shape), kinds, look.numbers, ramp)
        cells.draw_column_indices(canvas, grid.x, below - 9)
        if len(shown) > 1:
            cells.draw_row_indices(canvas, grid.y, left - 5)
        for index, (row, column) in enumerate(itertools.product(rows, columns)):
            if not exists[index]:
                canvas.ghost(grid.cell(row, column).inset(2))
            elif outlined[index]:
                canvas.rect("outline", grid.cell(row, column).inset(2))
    return _difference_text(gap[both], int(np.sum(in_one ^ in_other)), shown)


def titled(look: Look) -> Canvas:
    canvas = notes.blank(look)
    notes.draw_title(canvas, look.title, look.width)
    canvas.reach(0, notes.title_height(look.title, look.width))
    return canvas


def difference_chart(
    one: Result, other: Result, gap_title: str, shown: Sequence[range], look: Look | None = None
) -> Chart:
    canvas = titled(look := look or Look())
    alt = draw_results(canvas, canvas.height, (one, other), gap_title, shown, look)
    notes.draw_remark(canvas, alt, look.width, 13, "ink")
    return Chart(canvas.drawing(margin=4), Hover(), alt)


def values_chart(subject: Subject, group: Group, name: str, look: Look) -> Chart:
    """The tile ends just past the smaller output, so that it holds cells of both."""
    plan = subject.tensors.plan
    pairs = zip(plan.counts, group.plan.counts, strict=True)
    ends = [
        min(max(pair), min(pair) + 2) if index >= plan.rank - 2 else min(pair)
        for index, pair in enumerate(pairs)
    ]
    shown = tile(ends, look)
    windows = [np.arange(part.start, part.stop) for part in shown]
    results = []
    for title, each in ((name, plan), (group.systems[0].name, group.plan)):
        tensors = replace(subject.tensors, plan=each)
        if not (found := Subject(tensors, subject.view).outputs(windows)):
            raise Error("There are no values to show for these sizes. Use a larger input.")
        results.append(Result(title, found.values, each.counts))
    return difference_chart(results[0], results[1], "Difference", shown, look)


def _draw_ruler_row(
    canvas: Canvas, axis: Axis, words: AxisWords, scale: Scale, top: float, transposed: bool
) -> float:
    track = viewport.track(
        axis, words, len(scale.cells), focus=scale.cells.start + len(scale.cells) // 2
    )
    track = replace(track, cells=scale.cells)
    ruler = Ruler(track, scale, top + rulers.thickness(axis, upright=False))
    ruler.draw(canvas, track.windows)
    for window in track.kept:
        if axis.start(window) >= axis.length and not transposed:
            canvas.rect("selected-bar", ruler.bar(window))
    kinds = axis.locate(track.positions)[1][None]
    kinds = np.where(kinds == Cell.PADDING, Cell.CROPPED, kinds) if transposed else kinds
    strip = Grid(scale, Scale(ruler.base + 3, scale.cell, range(1)))
    cells.draw_cells(canvas, strip, None, kinds)
    return strip.y.end


def _draw_axis(canvas: Canvas, groups: Sequence[Group], index: int, look: Look) -> str:
    """One axis as each group of systems sees it. Returns that in words."""
    plan, above = groups[0].plan, canvas.height
    words = axis_words(plan.rank)[index]
    axes = [g.plan.axes[index].forward() if plan.transposed else g.plan.axes[index] for g in groups]
    start, stop = (
        min(viewport.bounds(a).start for a in axes),
        max(viewport.bounds(a).stop for a in axes),
    )
    names = 8 if look.narrow else _NAMES_WIDTH  # on a phone they stand over their ruler
    room = look.width - names - 30
    wanted = min(stop - start, max(24, 2 * (axes[0].stride + axes[0].span)))
    cell = int(look.cell or max(7, min(26, room / wanted)))
    capacity = int(room // cell)
    stop = min(stop, max(start + capacity, axes[0].length + capacity * 2 // 3))
    scale = Scale(names, cell, range(max(start, stop - capacity), stop))
    top = above + canvas.heading(0, above, capital(f"{words.name} axis"))
    anchor = axes[0].length - 1 if scale.cells.start > start else 0
    if not look.narrow:
        cells.draw_column_indices(canvas, scale, top - 10, anchor)
    told = []
    for group, axis in zip(groups, axes, strict=True):
        size = counted(group.plan.counts[index], "output cell" if plan.transposed else "window")
        told.append(f"{group.names}: {size}")
        canvas.text(0, top + 10, size, 14, anchor="start", bold=True)
        lines = wrap(capital(group.names), look.width - 8 if look.narrow else names - 12, 12)
        for row, line in enumerate(lines):
            canvas.text(0, top + 28 + 15 * row, line, 12, "muted", "start")
        below = top + 22 + 15 * len(lines)
        beside = below + 4 if look.narrow else top
        bottom = _draw_ruler_row(canvas, axis, words, scale, beside, plan.transposed)
        if look.narrow:
            cells.draw_column_indices(canvas, scale, bottom + 9, anchor)
            bottom += 18
        top = max(bottom, below) + 14
        canvas.line("blank", 0, top - 7, scale.end, top - 7)
    canvas.reach(0, top)
    return f"The {words.name} axis. {'; '.join(told)}."


def _differing_axes(groups: Sequence[Group]) -> list[int]:
    rank = groups[0].plan.rank
    placements = [{(g.plan.axes[i].count, g.plan.axes[i].low) for g in groups} for i in range(rank)]
    return [index for index in range(rank)[::-1] if len(placements[index]) > 1] or [rank - 1]


def rulers_chart(groups: Sequence[Group], look: Look) -> Chart:
    """Each axis on which the groups differ, or else the last."""
    canvas, plan = titled(look), groups[0].plan
    told = [_draw_axis(canvas, groups, index, look) for index in _differing_axes(groups)]
    first = {"cell": "output" if plan.transposed else "input"}
    if canvas.uses("selected-bar"):
        first["selected-bar"] = "kept, though it starts after the input"
    room = Box(0, canvas.height + 2, look.width - 8, 0)
    if look.legend:
        legend.draw(canvas, room, first, {})
    return Chart(canvas.drawing(margin=4), Hover(), " ".join(told))


def _outcome(cell: MapCell, pair: Sequence[System]) -> list[str]:
    if cell.unmodelled:
        return ["This case is not modelled."]
    results = (
        f"{system.name}: {'no result' if n is None else n}"
        for system, n in zip(pair, cell.counts, strict=True)
    )
    return [capital(str(cell.difference or "they agree")) + ".", *results]


def map_chart(
    found: Sequence[MapCell], pair: Sequence[System], own: tuple[int, int], look: Look
) -> Chart:
    canvas, hover, width = titled(look), Hover(), look.width
    top = canvas.height
    sizes, strides = (
        range(found[0].size, found[-1].size + 1),
        range(found[0].stride, found[-1].stride + 1),
    )
    left = cells.index_width(strides) + (8 if look.narrow else 54)
    cell = int(min(look.cell or 30, (width - left - (16 if look.narrow else 290)) / len(sizes)))
    grid = Grid(Scale(left, cell, sizes), Scale(top + 40, cell, strides))
    canvas.text(grid.box.centre[0], top + 8, "input size", 13, bold=True)
    canvas.text(
        0, top + 8 if look.narrow else grid.box.centre[1], "stride", 13, anchor="start", bold=True
    )
    cells.draw_column_indices(canvas, grid.x, top + 30)
    cells.draw_row_indices(canvas, grid.y, left - 5)
    for each in found:
        box = grid.cell(each.stride, each.size).inset(1.5)
        if each.unmodelled:
            canvas.rect("blank", box)
            canvas.text(*box.centre, "?", 13)
        elif each.counts[0] != each.counts[1]:
            canvas.ghost(box)
        elif each.difference:
            canvas.rect("count4", box)
            canvas.text(*box.centre, "≠", 13)
        else:
            canvas.rect("blank" if each.counts[0] is None else "value0", box)
        if (each.size, each.stride) == own:
            canvas.rect("ring", box.inset(2))
        hover.target(
            box,
            card=[f"Input size {each.size}, stride {each.stride}", *_outcome(each, pair)],
            marks=[hover.mark("outline", box)],
            move={"size": each.size, "stride": each.stride},
        )
    hover.card = Box.at(grid.x.end + 20, top + 40, 260, 140)
    if look.narrow:
        hover.card = Box.at(0, grid.y.end + 10, width - 8, 110)
    hover.hint = ["Point at a cell", "A click opens that case."]
    if not look.still:
        canvas.reach(hover.card.right, hover.card.bottom)
    first = {"value0": "they agree", "count4": "values differ", "ring": "this case"}
    if look.legend:
        room = Box(left, canvas.height + 12, width - 8, 0)
        legend.draw(canvas, room, first, {"dropped": "output sizes differ"})
    differing = [f"size {each.size} with stride {each.stride}" for each in found if each.difference]
    examples = f", such as {'; '.join(differing[:5])}" if differing else ""
    alt = (
        f"{pair[0].name} and {pair[1].name} disagree in {len(differing)} "
        f"of {len(found)} cases{examples}."
    )
    if unknown := sum(each.unmodelled for each in found):
        alt += f" Cases that are not modelled, marked with a question mark: {unknown}."
    return Chart(canvas.drawing(margin=4), hover, alt)
