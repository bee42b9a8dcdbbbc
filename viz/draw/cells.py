"""Grids of square cells, their numbers and their indices."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stridelens.ops.base.wording import FLT_MAX, number
from stridelens.ops.geometry.axis import Array, Axis, Cell
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Span
from stridelens.viz.canvas.styles import LEVELS

INDEX_SIZE = 11
NOT_DRAWN = -1  # a kind for cells that the caller draws itself
_THINNEST = 2
_SMALLEST_SEPARATE_CELL = 16


@dataclass(frozen=True)
class Scale:
    """Maps the positions of one axis to pixels."""

    origin: float
    cell: float
    cells: range

    @property
    def end(self) -> float:
        return self.origin + self.cell * len(self.cells)

    def edge(self, position: float) -> float:
        return self.origin + (position - self.cells.start) * self.cell

    def span(self, first: int, last: int, inset: float = 0) -> Span:
        """From one cell to another, cut to what is drawn; empty if none of it is."""
        low, high = self.edge(first) + inset, self.edge(last + 1) - inset
        if self.cell < _THINNEST and last >= first:
            high = max(high, low + _THINNEST)
        return max(self.origin, low), min(self.end, high)


@dataclass(frozen=True)
class Grid:
    x: Scale
    y: Scale

    @property
    def box(self) -> Box:
        return Box(self.x.origin, self.y.origin, self.x.end, self.y.end)

    def cell(self, row: int, column: int) -> Box:
        return Box.at(self.x.edge(column), self.y.edge(row), self.x.cell, self.y.cell)


def box_of(across: Span, down: Span) -> Box:
    return Box(across[0], down[0], across[1], down[1])


@lru_cache(maxsize=256)
def _stretches(axis: Axis, cells: range) -> list[tuple[int, int, int]]:
    """The first cell, the last and the kind of each run of one kind, inserted zeros aside."""
    edges = {0, -axis.low, axis.extent, axis.extent + axis.high}
    cuts = sorted({cells.start, cells.stop, *(edge for edge in edges if edge in cells)})
    kinds = axis.locate(np.array(cuts[:-1]))[1].tolist()
    return [
        (first, stop - 1, Cell.INPUT if kind == Cell.INSERTED else kind)
        for (first, stop), kind in zip(itertools.pairwise(cuts), kinds, strict=True)
    ]


def blocks(grid: Grid, down: Axis, across: Axis) -> Iterator[tuple[Box, int]]:
    """A grid as a few rectangles, each of one kind."""
    for (top, bottom, row_kind), (left, right, column_kind) in itertools.product(
        _stretches(down, grid.y.cells), _stretches(across, grid.x.cells)
    ):
        yield box_of(grid.x.span(left, right), grid.y.span(top, bottom)), max(row_kind, column_kind)


def shares(values: Array, among: Array, limits: tuple[float, float] | None = None) -> Array:
    """Where each value lies, from 0 to 1, in `limits` or among the finite ones that are marked."""
    if not limits:
        finite = values[among & (np.abs(values) < FLT_MAX)]
        limits = (finite.min(), finite.max()) if finite.size else (0, 0)
    low, high = limits
    if low == high:
        return np.full(values.shape, 0.3)
    share: Array = np.clip((values / 2 - low / 2) / (high / 2 - low / 2), 0, 1)  # no overflow
    return np.where(np.isnan(share), 0, share)


def fitted_numbers(values: list[float], cell: float, smallest: float) -> tuple[list[str], float]:
    """Texts for the values and a font size at which they fit, or no texts."""
    for digits in (4, 3, 2):
        texts = [number(value, digits) for value in values]
        # One −FLT_MAX must not shrink every other number: it gets two lines.
        ordinary = {
            text for text, value in zip(texts, values, strict=True) if abs(value) != FLT_MAX
        }
        widest = max((text_width(text, 1) for text in ordinary), default=1)
        size = min(14, max(cell * 0.44, smallest), min(cell - 3, cell * 0.82) / widest)
        if size >= max(smallest, 0 if digits == 2 else min(10.5, cell * 0.33)):
            return texts, math.floor(size * 2) / 2
    return [], 0


def draw_cells(
    canvas: Canvas,
    grid: Grid,
    values: Array | None,
    kinds: Array,
    numbers: bool = True,
    ramp: str = "value",
    faded: tuple[str, Array] | None = None,
    lifts: Sequence[float] = (),
    bare: Array | None = None,
    added: str = "muted",
) -> bool:
    """Input cells are flat where their numbers show, and else shaded by `ramp`, or left clear.

    `faded` is a style and the input cells that have it. `lifts` moves each row's numbers, and
    `bare` cells have none. `added` is the colour of the padding's numbers.

    Returns whether the input stands out with no border.
    """
    pale = np.zeros(kinds.shape, bool) if faded is None else faded[1] & (kinds == Cell.INPUT)
    colours = np.where(pale, "faded", np.where(kinds == Cell.INPUT, "ink", added))
    colours[(kinds < Cell.INPUT) | (kinds > Cell.PADDING) | (False if bare is None else bare)] = ""
    labelled = (
        numbers and values is not None and _draw_numbers(canvas, grid, values, colours, lifts)
    )
    flat = values is None or (labelled and ramp == "value" and not canvas.value_range)
    levels = np.zeros(kinds.shape, int)
    if values is not None and not flat:
        limits = canvas.value_range if ramp == "value" else None
        levels = np.rint(shares(values, kinds == Cell.INPUT, limits) * (LEVELS - 1)).astype(int)
    fills = ["cell" if flat and ramp else ramp and f"{ramp}{level}" for level in range(LEVELS)]
    styles = [*fills, faded[0] if faded else "", "inserted", "", "", ""]
    codes = np.where(kinds == Cell.INPUT, np.where(pale, LEVELS, levels), LEVELS + kinds)
    codes[kinds == NOT_DRAWN] = len(styles) - 1
    if grid.x.cell < _SMALLEST_SEPARATE_CELL:
        _fill_runs(canvas, grid, codes, [*styles[: LEVELS + 1], "", "", "", ""])
        _outline_padding(canvas, grid, kinds)
    else:
        _fill_cells(canvas, grid, codes, styles)
        _draw_edges(
            canvas, grid, (kinds == Cell.PADDING) | (kinds == Cell.CROPPED), kinds == Cell.INPUT
        )
    for i, j in np.argwhere(kinds == Cell.CROPPED).tolist():
        box = grid.cell(grid.y.cells[i], grid.x.cells[j])
        canvas.cross("cropped", *box.centre, min(6, box.width / 3))
    canvas.reach(grid.x.end, grid.y.end)
    return bool(flat and ramp and grid.x.cell >= _SMALLEST_SEPARATE_CELL)


@lru_cache(maxsize=512)
def _printed_steps(first: float, step: float, count: int) -> list[str]:
    return [f"{first + index * step:.5g}" for index in range(count)]


def _edges(scale: Scale, offset: float, more: int = 0) -> list[str]:
    return _printed_steps(scale.origin + offset, scale.cell, len(scale.cells) + more)


def _fill_cells(canvas: Canvas, grid: Grid, codes: Array, styles: Sequence[str]) -> None:
    """Each cell on its own, with a gap around it."""
    for code in np.unique(codes).tolist():
        if not (style := styles[code]):
            continue
        (left, right), (top, bottom) = (
            (_edges(scale, 1), _edges(scale, scale.cell - 1)) for scale in (grid.x, grid.y)
        )
        boxes = (
            f"M{left[j]},{top[i]}H{right[j]}V{bottom[i]}H{left[j]}Z"
            for i, j in np.argwhere(codes == code).tolist()
        )
        canvas.path(style, "".join(boxes))


def _draw_edges(canvas: Canvas, grid: Grid, empty: Array, filled: Array) -> None:
    """Dashes around the empty cells. An edge that was drawn twice would look solid."""
    x, y = _edges(grid.x, 0, more=1), _edges(grid.y, 0, more=1)
    for upright in (False, True):
        own, other = (np.pad(each.T if upright else each, 1) for each in (empty, filled))
        lines = (own[:-1] | own[1:]) & ~(other[:-1] | other[1:])
        for (at, first), (_, stop) in np.argwhere(np.diff(lines)).reshape(-1, 2, 2).tolist():
            edge = f"M{x[at]},{y[first]}V{y[stop]}" if upright else f"M{x[first]},{y[at]}H{x[stop]}"
            canvas.path("padding", edge)


def _fill_runs(canvas: Canvas, grid: Grid, codes: Array, styles: Sequence[str]) -> None:
    """Small cells are many: alike neighbours share a rectangle."""
    x, y = _edges(grid.x, 0, more=1), _edges(grid.y, 0, more=1)
    rows, firsts = np.nonzero(np.diff(codes, axis=1, prepend=-1))
    stops = np.roll(firsts, -1)
    stops[stops == 0] = codes.shape[1]
    runs = (part.tolist() for part in (rows, firsts, stops, codes[rows, firsts]))
    for row, first, stop, code in zip(*runs, strict=True):
        if styles[code]:
            canvas.path(styles[code], f"M{x[first]},{y[row]}H{x[stop]}V{y[row + 1]}H{x[first]}Z")


def _outline_padding(canvas: Canvas, grid: Grid, kinds: Array) -> None:
    """Small cells have one lattice, and one dashed line around the padding."""
    rows, columns = (np.flatnonzero((kinds <= Cell.CROPPED).any(axis)) for axis in (1, 0))
    if not rows.size:
        return
    x, y = (
        Scale(scale.edge(scale.cells[kept[0]]), scale.cell, scale.cells[kept[0] : kept[-1] + 1])
        for scale, kept in ((grid.x, columns), (grid.y, rows))
    )
    draw_lattice(canvas, Grid(x, y), "lattice")
    if (kinds == Cell.PADDING).any():
        canvas.rect("padding", Grid(x, y).box)


def draw_lattice(canvas: Canvas, grid: Grid, style: str = "fine-lattice") -> None:
    x, y = _edges(grid.x, 0, more=1), _edges(grid.y, 0, more=1)
    canvas.path(style, "".join(f"M{at},{y[0]}V{y[-1]}" for at in x))
    canvas.path(style, "".join(f"M{x[0]},{at}H{x[-1]}" for at in y))


def _draw_numbers(
    canvas: Canvas, grid: Grid, values: Array, colours: Array, lifts: Sequence[float]
) -> bool:
    """In the cells that have a colour. Returns whether they fit."""
    if grid.x.cell < canvas.smallest_text + 6:
        return False
    shown = colours != ""
    numbers = values[shown].tolist()
    texts, size = fitted_numbers(numbers, grid.x.cell, canvas.smallest_text)
    if not texts:
        return False
    for (row, column), value, text, colour in zip(
        np.argwhere(shown).tolist(), numbers, texts, colours[shown].tolist(), strict=True
    ):
        x = grid.x.origin + (column + 0.5) * grid.x.cell
        y = grid.y.origin + (row + 0.5) * grid.y.cell + (lifts[row] if lifts else 0)
        own = max(size - 1, canvas.smallest_text) if colour == "muted" else size
        if abs(value) != FLT_MAX:
            canvas.text(x, y, text, own, colour)
        elif (own := min(11, grid.x.cell // 3)) >= canvas.smallest_text:
            canvas.text(x, y - own * 0.6, "FLT" if value > 0 else "−FLT", own, colour)
            canvas.text(x, y + own * 0.6, "MAX", own, colour)
    return True


def index_width(cells: range) -> float:
    ends = (cells.start, cells.stop - 1)
    return max(text_width(number(position), INDEX_SIZE) for position in ends)


def _labelled(scale: Scale, needed: float, anchor: int) -> Sequence[int]:
    least = needed / scale.cell
    power = 10 ** max(0, math.floor(math.log10(least)))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first = scale.cells.start + (anchor - scale.cells.start) % step
    return range(first, scale.cells.stop, step)


def draw_column_indices(
    canvas: Canvas, scale: Scale, y: float, anchor: int = 0, alert_from: float = math.inf
) -> None:
    width = index_width(scale.cells)
    for position in _labelled(scale, width + (7 if scale.cell > 1 else 30), anchor):
        colour = "dropped" if position >= alert_from else "muted"
        x = scale.edge(position + 0.5)
        inside = scale.origin - 4 <= x - width / 2 and x + width / 2 <= scale.end + 6
        if inside or (position == anchor and x > width / 2):
            canvas.text(x, y, number(position), INDEX_SIZE, colour)
            canvas.reach(x + width / 2)


def draw_row_indices(
    canvas: Canvas, scale: Scale, x: float, anchor: int = 0, alert_from: float = math.inf
) -> None:
    for position in _labelled(scale, INDEX_SIZE + (2 if scale.cell > 4 else 20), anchor):
        colour = "dropped" if position >= alert_from else "muted"
        canvas.text(x, scale.edge(position + 0.5), number(position), INDEX_SIZE, colour, "end")
