"""Axes whose windows are placed to give a wanted size: adaptive pooling and resizing."""

import bisect
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from stridelens.ops.symbolic import sizes as symbolic

from .axis import Array, Axis, ceil_div

Method = Literal["nearest", "linear", "cubic"]
Rounding = Literal["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
_TAPS: dict[Method, int] = {"nearest": 1, "linear": 2, "cubic": 4}
_CUBIC_SLOPE, _KEYS_SLOPE = -0.75, -0.5
_TABLE_STEPS = 1024


@dataclass(frozen=True)
class PlacedAxis(Axis):
    """Windows lie inside the input, and neither their starts nor their ends ever go back.

    Each kind has its own `bounds`. `kernel` is the most taps that a window has.
    `stride` is only the usual step, for layouts.
    """

    regular = False

    def start(self, window: int) -> int:
        return _bounds_of(self, window)[0]

    def end(self, window: int) -> int:
        return _bounds_of(self, window)[1]

    def touching(self, first: int, last: int) -> range:
        every = range(self.count)
        return range(
            bisect.bisect_left(every, first, key=self.end),
            bisect.bisect_right(every, last, key=self.start),
        )

    def taps_within(self, windows: Array, begin: int, end: int) -> Array:
        starts, ends = self.bounds(windows)
        return np.asarray(np.minimum(ends + 1, end) - np.maximum(starts, begin))

    def readers(self, positions: Array) -> Array:
        """How many windows read each position."""
        return np.asarray(
            self._windows_before(0, positions + 1) - self._windows_before(1, positions)
        )

    def _windows_before(self, side: int, positions: Array) -> Array:
        """How many windows start (side 0) or end (side 1) before each position, by bisection."""
        low, high = np.zeros(positions.shape, np.int64), np.full(positions.shape, self.count)
        for _ in range(self.count.bit_length()):
            middle = np.minimum((low + high) // 2, self.count - 1)
            before = self.bounds(middle)[side] < positions
            low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
        return low


@lru_cache(maxsize=8192)
def _bounds_of(axis: PlacedAxis, window: int) -> tuple[int, int]:
    starts, ends = axis.bounds(np.array([window]))
    return int(starts[0]), int(ends[0])


@dataclass(frozen=True)
class AdaptiveAxis(PlacedAxis):
    """Window i covers every cell that the i-th of `count` equal parts of the input touches."""

    @classmethod
    def of(cls, length: int, count: int) -> "AdaptiveAxis":
        parts = max(1, count)
        widest = ceil_div(length + parts - math.gcd(length, parts), parts)
        return cls(length, max(1, widest), max(1, length // parts), count=count)

    def bounds(self, windows: Array) -> tuple[Array, Array]:
        parts = max(1, self.count)
        return windows * self.length // parts, ((windows + 1) * self.length - 1) // parts

    def positions(self, windows: Array) -> Array:
        """A tap that a window lacks repeats its last cell."""
        starts, ends = self.bounds(windows)
        return np.asarray(np.minimum(starts[:, None] + np.arange(self.kernel), ends[:, None]))

    def mask(self, windows: Array) -> Array:
        starts, ends = self.bounds(windows)
        return np.asarray(np.arange(self.kernel) <= (ends - starts)[:, None])

    @property
    def narrowest(self) -> int:
        return ceil_div(self.length, max(1, self.count))

    @property
    def overlap(self) -> int:
        if self.count and not self.length % self.count:
            return 1
        return ceil_div(self.count, self.length) + bool(self.count % self.length)

    def as_regular(self) -> Axis | None:
        """The kernel and stride that give the same windows, if any do."""
        if not 0 < self.count <= self.length or self.length % self.count > 1:
            return None
        return Axis(self.length, self.kernel, self.stride, count=self.count)


def _cubic_weights(beyond: Array, slope: float) -> Array:
    distance = np.abs(np.arange(-1, 3) - beyond)
    near = ((slope + 2) * distance - (slope + 3)) * distance**2 + 1
    far = slope * (((distance - 5) * distance + 8) * distance - 4)
    return np.asarray(np.where(distance <= 1, near, far))


@dataclass(frozen=True)
class ResizeAxis(PlacedAxis):
    """A resized axis. Output i has the sampling point (i + centre)·step − centre + origin.

    Sampling points are counted in input cell centres. With `single`, the product is rounded to
    float32 as in PyTorch, which can move a nearest cell.
    """

    method: Method = "nearest"
    step: float = 1
    centre: float = 0
    origin: float = 0
    rounding: Rounding = "floor"
    single: bool = False

    @classmethod
    def of(
        cls, length: int, count: int, method: Method, step: float, **placing: Any
    ) -> "ResizeAxis":
        step = symbolic.plain(step)
        stride = max(1, round(min(step, symbolic.plain(length))))
        return cls(length, _TAPS[method], stride, count=count, method=method, step=step, **placing)

    def places(self, windows: Array) -> Array:
        shifted = windows + self.centre
        if self.single:
            scaled = (shifted.astype(np.float32) * np.float32(self.step)).astype(np.float64)
        else:
            scaled = np.round(shifted * self.step, 9)  # an exact tie must stay one
        return np.asarray(scaled + (self.origin - self.centre))

    def _anchors(self, windows: Array) -> tuple[Array, Array]:
        """The cell at or before each output, or the nearest, and how far beyond it that falls."""
        places = self.places(windows)
        if self.method == "linear":
            places = np.clip(places, 0, self.length - 1)
        if self.method != "nearest" or self.rounding == "floor":
            cells = np.floor(places)
        elif self.rounding == "round_prefer_ceil":
            cells = np.floor(places + 0.5)
        else:
            cells = np.ceil(places if self.rounding == "ceil" else places - 0.5)
        return cells.astype(np.int64), places - cells

    def _inside(self, cells: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(cells, 0), self.length - 1))

    def bounds(self, windows: Array) -> tuple[Array, Array]:
        cells, beyond = self._anchors(windows)
        if self.method == "linear":
            return cells, cells + (beyond > 0)
        if self.method == "nearest" or not (self.places(np.arange(2)) % 1).any():
            return self._inside(cells), self._inside(cells)
        return self._inside(cells - 1), self._inside(cells + 2)

    def positions(self, windows: Array) -> Array:
        """A tap outside the input reads the edge."""
        first = self._anchors(windows)[0] - (self.method == "cubic")
        return self._inside(first[:, None] + np.arange(self.kernel))

    def weights(self, windows: Array) -> Array:
        beyond = self._anchors(windows)[1][:, None]
        if self.method == "nearest":
            return np.ones_like(beyond)
        if self.method == "linear":
            return np.hstack([1 - beyond, beyond])
        return _cubic_weights(beyond, _CUBIC_SLOPE)

    @property
    def overlap(self) -> int:
        """Outputs that fall outside the input crowd its edge cells."""
        at_edges = (
            len(self.touching(cell, cell)) for cell in (0, 1, self.length - 2, self.length - 1)
        )
        return max(math.ceil(self.kernel / self.step) if self.step else 1, *at_edges)


@dataclass(frozen=True)
class TabledCubicAxis(ResizeAxis):
    """MindSpore's bicubic, which looks its weights up in a table.

    With half-pixel centres it has Keys's slope, and leaves out the taps that lie outside the input.
    """

    def weights(self, windows: Array) -> Array:
        cells, beyond = self._anchors(windows)
        rounded = np.rint(beyond[:, None] * _TABLE_STEPS) / _TABLE_STEPS
        if not self.centre:
            return _cubic_weights(rounded, _CUBIC_SLOPE)
        taps = cells[:, None] + np.arange(-1, 3)
        weights = _cubic_weights(rounded, _KEYS_SLOPE) * (taps == self._inside(taps))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))
