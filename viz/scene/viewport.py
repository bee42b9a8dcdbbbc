"""Choosing the part of each axis that is on screen."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from stridelens.ops.base.wording import AxisWords
from stridelens.ops.geometry.axis import Array, Axis, ceil_div
from stridelens.ops.geometry.placed_axes import ResizeAxis

MOST_LANES = 16
MOST_WINDOWS = 48
_LARGEST_CELL = 42
_READABLE_CELL = 30
_SMALLEST_WHOLE_CELL = 13
SMALLEST_CELL = 6  # below this a grid is drawn to scale, with no cells
_USUAL_DETAIL = 10
_HOPS_IN_A_LINE = 4


@dataclass(frozen=True)
class Track:
    """The cells and windows of one axis that are drawn. Dropped windows follow the kept ones.

    A track that is drawn to scale has a `step`, and values for only one cell in each. `dim` counts
    from the last axis, which is −1.
    """

    axis: Axis
    words: AxisWords
    cells: range
    windows: range
    selected: int
    step: int | None = None
    dim: int = -1

    @cached_property
    def lanes(self) -> int:
        return max(1, min(len(self.windows), lanes_needed(self.axis)))

    @cached_property
    def is_whole(self) -> bool:
        return self.cells == bounds(self.axis)

    @property
    def centre(self) -> int:
        return self.cells.start + len(self.cells) // 2

    @property
    def kept(self) -> range:
        return range(self.windows.start, min(self.windows.stop, self.axis.count))

    @cached_property
    def positions(self) -> Array:
        return np.arange(self.cells.start, self.cells.stop, self.step)

    @cached_property
    def window_indices(self) -> Array:
        return np.arange(self.windows.start, self.windows.stop)

    @property
    def is_thinned(self) -> bool:
        """Whether windows that reach the drawn cells are left out."""
        return len(self.windows) < len(self.axis.touching(self.cells.start, self.cells.stop - 1))

    def is_dropped(self, window: int) -> bool:
        return window >= self.axis.count

    def visible_taps(self, window: int) -> range:
        """The taps of a window that fall on drawn cells."""
        start, step = self.axis.start(window), self.axis.dilation
        first, stop = (ceil_div(edge - start, step) for edge in (self.cells.start, self.cells.stop))
        return range(max(0, first), min(len(self.axis.cells_of(window)), stop))


@lru_cache(maxsize=256)
def lanes_needed(axis: Axis) -> int:
    """A resize shows where its outputs lie, and those never overlap."""
    return 1 if isinstance(axis, ResizeAxis) else min(MOST_LANES, axis.overlap, max(1, axis.total))


def bounds(axis: Axis) -> range:
    """Every position that the input, its padding or a window touches."""
    last = axis.total - 1
    stop = max(axis.extent + max(axis.high, 0), axis.end(last) + 1 if last >= 0 else 0)
    start = min(0, -axis.low)
    return range(start, max(stop, start + 1))


def _cells_needed(axis: Axis, neighbours: int = 1) -> int:
    """Enough for the last kept window, some before it and the edge."""
    to_the_end = bounds(axis).stop - axis.start(max(0, axis.count - 1 - neighbours)) + 1
    return min(len(bounds(axis)), to_the_end, axis.span + axis.stride + min(axis.stride, 4) + 1)


def _cells_to_scale(axis: Axis, hops: int) -> int:
    return min(len(bounds(axis)), axis.span + max(hops * axis.stride, axis.span // 3))


class Fit(NamedTuple):
    """A cell's size in pixels, and how many columns and rows are shown."""

    cell: float
    columns: int
    rows: int


def fit(across: Axis, down: Axis, width: float, height: float, may_scale: bool, zoom: float) -> Fit:
    """Everything, if that is legible. Else a detail, which is drawn to scale if it must be.

    `zoom` allows larger cells than usual.
    """
    columns, rows = len(bounds(across)), len(bounds(down))
    cell = int(min(width / columns, height / rows, _LARGEST_CELL * zoom))
    if cell >= _SMALLEST_WHOLE_CELL and max(across.count, down.count) <= MOST_WINDOWS:
        return Fit(cell, columns, rows)
    needed = _cells_needed(across)
    if rows == 1 and may_scale:
        needed = max(needed, _cells_to_scale(across, _HOPS_IN_A_LINE))
    wanted = min(width / needed, height / _cells_needed(down, neighbours=0))
    if wanted < SMALLEST_CELL and may_scale:
        needed = max(needed, _cells_to_scale(across, 2))
        size = min(wanted, width / needed, height / _cells_to_scale(down, 2))
        return Fit(size, round(width / size), round(height / size))
    # A window too large to show whole at any size might as well be cut at a legible one.
    cell = int(min(wanted, _READABLE_CELL)) if wanted >= SMALLEST_CELL else _SMALLEST_WHOLE_CELL
    # More small windows than this add clutter and drawing time, and no insight.
    usual = max(_USUAL_DETAIL, 2 * across.stride + across.span + 2) if rows > 1 else MOST_WINDOWS
    return Fit(cell, int(min(width // cell, max(usual, needed))), int(height // cell))


def clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def run_around(centre: int, size: int, within: range) -> range:
    start = clamp(centre - size // 2, within.start, within.stop - size)
    return range(start, min(start + size, within.stop))


def _visible_cells(axis: Axis, capacity: int, window: int | None, focus: int | None) -> range:
    whole = bounds(axis)
    if focus is not None:
        return run_around(focus, capacity, whole)
    # The far edge holds the surprises. The input's end stays in sight, however long the tail.
    stop = min(whole.stop, max(whole.start + capacity, axis.extent + capacity * 2 // 3))
    edge = range(max(whole.start, stop - capacity), stop)
    if window is None or axis.start(window) in edge:
        return edge
    return run_around(axis.start(window) + min(axis.span, capacity - 1) // 2, capacity, whole)


def track(
    axis: Axis,
    words: AxisWords,
    capacity: int,
    window: int | None = None,
    focus: int | None = None,
    most_windows: int = MOST_WINDOWS,
) -> Track:
    total = axis.total
    window = None if window is None else clamp(window, 0, total - 1)
    cells = _visible_cells(axis, max(1, capacity), window, focus)
    if total <= 0:
        return Track(axis, words, cells, range(0), 0)
    touching = axis.touching(cells.start, cells.stop - 1)
    first, last = (clamp(each, 0, total - 1) for each in (touching.start, touching.stop - 1))
    if window is None and focus is None:
        window = clamp(axis.count - 1, 0, total - 1)
    elif window is None or not first - 1 <= window <= last + 1:
        middle = cells.start + len(cells) // 2 - axis.span // 2
        window = clamp(axis.touching(middle, middle).stop - 1, min(first, last), max(first, last))
    if axis.extent - 1 in cells and last == axis.count - 1:
        last = total - 1
    if lanes_needed(axis) == MOST_LANES and axis.overlap > MOST_LANES:
        most_windows = min(most_windows, MOST_LANES)
    reachable = range(min(first, window), max(last, window) + 1)
    return Track(axis, words, cells, run_around(window, most_windows, reachable), window)
