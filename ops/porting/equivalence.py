"""Whether two plans give the same values, decided from their geometry and not from samples."""

import math
from collections.abc import Sequence
from enum import Enum

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis, Shape
from stridelens.ops.geometry.plan import Plan

from .operations import appends_zeros


class Difference(Enum):
    """How one result differs from another. A value is only the words for it."""

    SHAPE = "another shape"
    SHIFT = "the windows are shifted"
    CUT = "the last window is cut short"
    DIVISORS = "other divisors"
    PADDING = "other values in the padding"
    ZEROS = "MindSpore's output_padding appends zeros"
    EMPTY_MAX = "−∞ against −FLT_MAX where a window reads no input"
    ONLY_OTHER_RUNS = "a result where the caller's framework has none"
    ONLY_ONE_RUNS = "only one has a result"

    def __str__(self) -> str:
        return self.value


def _edge_windows(axis: Axis) -> Array:
    """Every window that can differ from those in the interior, and one that cannot."""
    reach = (axis.span + max(axis.low, axis.high, 0)) // axis.stride + 2
    reach = min(reach, axis.count, 2 * limits.KERNEL.most)
    return np.unique(np.r_[:reach, axis.count - reach : axis.count])


def _factors(axes: Sequence[Axis], windows: Sequence[Array], rule: Average) -> list[Array]:
    factors = []
    for axis, part in zip(axes, windows, strict=True):
        factor = rule.axis_divisors(axis, part)
        # With nothing to sum, all that matters is whether the division is by zero.
        factors.append(np.where(axis.taps_within(part, 0, axis.length) > 0, factor, factor != 0))
    return factors


def _constant(rule: Average, factors: Sequence[Array]) -> int | None:
    if isinstance(rule.divisor, int):
        return rule.divisor
    uniform = all(len(set(factor.tolist())) == 1 for factor in factors)
    return math.prod(int(factor[0]) for factor in factors) if uniform else None


def _same_divisors(plan: Plan, other: Plan, offsets: Shape) -> bool:
    assert isinstance(plan.reduction, Average) and isinstance(other.reduction, Average)
    windows = [_edge_windows(axis) for axis in plan.axes]
    ours = _factors(plan.axes, windows, plan.reduction)
    theirs = _factors(other.axes, list(map(np.add, windows, offsets)), other.reduction)
    if isinstance(plan.reduction.divisor, int) or isinstance(other.reduction.divisor, int):
        return _constant(plan.reduction, ours) == _constant(other.reduction, theirs)
    return all(map(np.array_equal, ours, theirs))


def _has_padding(axis: Axis) -> bool:
    return axis.low > 0 or axis.end(axis.count - 1) >= axis.extent


def offsets_within(plan: Plan, other: Plan) -> Shape | None:
    """Where `plan`'s output begins inside `other`'s, if it is there whole."""
    offsets = []
    for ours, theirs in zip(plan.axes, other.axes, strict=True):
        offset, misaligned = divmod(theirs.low - ours.low, ours.stride)
        alike = (ours.span, ours.stride, ours.extent) == (theirs.span, theirs.stride, theirs.extent)
        filled_alike = ours.pad_mode == theirs.pad_mode or not _has_padding(ours)
        if (
            misaligned
            or not (alike and filled_alike)
            or not 0 <= offset <= theirs.count - ours.count
        ):
            return None
        offsets.append(offset)
    if isinstance(plan.reduction, Average) and not _same_divisors(plan, other, tuple(offsets)):
        return None
    return tuple(offsets)


def has_empty_windows(plan: Plan) -> bool:
    return any(map(coverage.empty_windows, plan.axes))


def difference(plan: Plan, other: Plan) -> Difference | None:
    """How `other`'s result differs from `plan`'s."""
    if plan.counts != other.counts:
        return Difference.SHAPE
    if 0 in plan.counts:
        return None
    if any(ours.low != theirs.low for ours, theirs in zip(plan.axes, other.axes, strict=True)):
        return Difference.SHIFT
    if list(map(coverage.is_cut_short, plan.axes)) != list(map(coverage.is_cut_short, other.axes)):
        return Difference.CUT
    if offsets_within(plan, other) is None:
        return Difference.DIVISORS if isinstance(plan.reduction, Average) else Difference.PADDING
    if appends_zeros(plan) != appends_zeros(other):
        return Difference.ZEROS
    match plan.reduction, other.reduction:
        case Max(empty=one), Max(empty=another) if one != another and has_empty_windows(plan):
            return Difference.EMPTY_MAX
    return None
