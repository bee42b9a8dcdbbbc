"""Receptive fields along one axis: the first and last input cell that each cell depends on.

Padding counts as input, as it does in published receptive fields. After upsampling, neighbours have
different spans, so a reach is a table: of one period where it repeats, or else of every cell.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis
from stridelens.ops.geometry.placed_axes import AdaptiveAxis, PlacedAxis, ResizeAxis

_MOST_TAPS = 2**21
_LONGEST_PERIOD = 2**14
_EXACT = 2**52


class TooLarge(Exception):
    """The table would take too long, or its numbers would not be exact."""


@dataclass(frozen=True, eq=False)
class Reach:
    """A cell that reads nothing has an infinite `first`. A `fixed` reach is alike for all cells."""

    first: Array
    last: Array
    jump: Fraction
    repeats: bool = True
    fixed: bool = False

    @cached_property
    def span(self) -> int:
        return int(max(0, (self.last - self.first).max() + 1))

    @cached_property
    def ahead(self) -> int:
        """The lookahead: how far cell i depends on input after position i × jump."""
        places = np.floor(np.arange(len(self.last)) * float(self.jump) + 1e-9)
        return int(max(0, (self.last - places).max()))

    def at(self, cells: Array) -> tuple[Array, Array]:
        size, jump = len(self.first), 0 if self.fixed else self.jump
        if self.repeats:
            periods, entries = np.divmod(cells, size)
            shift = periods * float(jump * size)
        else:
            entries = np.clip(cells, 0, size - 1)
            shift = np.trunc((cells - entries) * float(jump))
        return self.first[entries] + shift, self.last[entries] + shift


START = Reach(np.zeros(1), np.zeros(1), Fraction(1))


def _cells(count: int, taps: int = 1) -> Array:
    if count * taps > _MOST_TAPS:
        raise TooLarge
    return np.arange(count)


def scale_of(axis: Axis) -> Fraction:
    """Input cells for each output cell."""
    if isinstance(axis, ResizeAxis) and axis.step:
        return Fraction(axis.step).limit_denominator(max(axis.count, 64))
    if isinstance(axis, PlacedAxis):
        return Fraction(axis.length, axis.count)
    return Fraction(axis.stride, axis.input_dilation)


def _placed(axis: PlacedAxis, windows: Array, repeats: bool) -> Array:
    """The first and the last cell of each window; for a period, as they are away from the edges."""
    if not repeats or isinstance(axis, AdaptiveAxis):
        return np.stack(axis.bounds(windows), axis=1)
    scale, endless = scale_of(axis), replace(axis, length=_EXACT)
    bounds = endless.bounds(windows + 4 * scale.denominator)
    return np.asarray(np.stack(bounds, axis=1) - 4 * scale.numerator)


@lru_cache(maxsize=1)  # the width often repeats the height
def through(reach: Reach, axis: Axis) -> Reach:
    """The reach of the axis's windows."""
    scale, size = scale_of(axis), len(reach.first)
    if (jump := reach.jump * scale) > _EXACT or reach.span > _EXACT:
        raise TooLarge
    if reach.fixed:
        return replace(reach, jump=jump)
    if reach.repeats and axis.regular and axis.kernel == scale == 1 and not axis.low:
        return reach  # a pointwise convolution
    period = scale.denominator * size // math.gcd(size, scale.numerator)
    longest = _LONGEST_PERIOD if axis.regular else max(axis.count, 64)
    repeats = reach.repeats and period <= longest
    windows = _cells(period if repeats else axis.count, axis.kernel if axis.regular else 2)
    if isinstance(axis, PlacedAxis):
        first, last = reach.at(_placed(axis, windows, repeats))
    else:
        cells, between = np.divmod(axis.positions(windows), axis.input_dilation)
        first, last = reach.at(cells)
        first, last = np.where(between, np.inf, first), np.where(between, -np.inf, last)
    return Reach(first.min(axis=1), last.max(axis=1), jump, repeats)


def of_all(reach: Reach, count: int, length: int) -> Reach:
    """The joint receptive field of all `count` cells, within an input of `length`."""
    ends = np.arange(min(count, len(reach.first)))
    first, last = reach.at(np.concatenate([ends, count - 1 - ends]))
    hull = np.maximum(first.min(keepdims=True), 0), np.minimum(last.max(keepdims=True), length - 1)
    return Reach(*hull, reach.jump, fixed=True)


def of_earlier(reach: Reach, count: int) -> Reach:
    first, last = reach.at(_cells(count))
    seen = np.minimum.accumulate(first), np.maximum.accumulate(last)
    return reach if reach.fixed else Reach(*seen, reach.jump, repeats=False)


@lru_cache(maxsize=1)
def joined(a: Reach, b: Reach, count: int, length: int) -> Reach:
    """The receptive field through both of two branches."""
    if a is b:
        return a
    # A resize to another branch's size has only about that branch's jump.
    jump = min((a, b), key=lambda each: (each.fixed, each.jump.denominator)).jump
    for wide, other in ((a, b), (b, a)):
        if wide.fixed:
            hull = of_all(other, count, length)
            if other.fixed or (wide.first <= hull.first and hull.last <= wide.last):
                ends = np.minimum(wide.first, hull.first), np.maximum(wide.last, hull.last)
                return Reach(*ends, jump, fixed=True)
    period = math.lcm(len(a.first), len(b.first))
    alike = a.repeats and b.repeats and a.jump == b.jump and a.fixed == b.fixed
    repeats = alike and period <= _LONGEST_PERIOD
    cells = _cells(period if repeats else count)
    (first, last), (other_first, other_last) = a.at(cells), b.at(cells)
    return Reach(np.minimum(first, other_first), np.maximum(last, other_last), jump, repeats)
