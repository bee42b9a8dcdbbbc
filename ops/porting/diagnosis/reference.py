"""Whether an attempt, rounded in a given way, gives every cell of someone's result."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.columns import Fold
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.norm import Norm
from stridelens.ops.compute.reductions.resampling import Resample
from stridelens.ops.geometry.axis import Array

from . import printing
from .attempt import Attempt
from .closeness import common_cells, typical_size
from .printing import Printed
from .rounding import UNIT_ROUNDOFF, WIDE_RTOL, Fit, Rounding

_Cells = tuple[slice, ...]
# Data with fewer decimals than these was more likely typed than printed.
_FEWEST_PRINTED = 3
_MANY = 0.15
_STANDING_OUT = 3
_UNROUNDED = Rounding("float64")


def _does_arithmetic(attempt: Attempt) -> bool:
    plan, rule = attempt.plan, attempt.plan.reduction
    if isinstance(rule, Resample):
        return math.prod(plan.kernel) > 1
    return isinstance(rule, Average | Conv | Fold | Norm) and not rule.has_argmax


def _term_sizes(attempt: Attempt) -> Array:
    """About the 2-norm of the terms of each output. A sum's error follows that, not the sum."""
    plan, rule = attempt.plan, attempt.plan.reduction
    moves = tuple(stage for stage in attempt.after if not stage.cellwise)
    plain = replace(attempt, after=moves, gain=1)
    if isinstance(rule, Conv):
        scale = tuple(each**2 for each in rule.scale)
        linear = replace(rule, activation=None, operand_format=None, scale=scale)
        squared = plain.with_operands(np.square)
        sizes = np.sqrt(replace(squared, plan=replace(plan, reduction=linear)).run())
    elif isinstance(rule, Resample):
        # The weights are rounded too, so even a cell with a weight near 0 brings error.
        sizes = np.abs(plan.to_planes(attempt.x))
        for dim, axis in enumerate(plan.axes, start=2):
            read = axis.positions(np.arange(axis.count))
            sizes = sizes.take(read, dim, mode="clip").max(axis=dim + 1)
    else:
        sizes = np.abs(plain.with_operands(np.abs).run()) / math.sqrt(plan.taps_per_output or 1)
    return np.asarray(np.where(np.isfinite(sizes), sizes, 0) * abs(attempt.gain))


class Reference:
    """An attempt's result before any rounding, and how far each rounding may take it from there."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt.widened()
        self._results: dict[tuple[str | None, bool], Array] = {}

    def values(self, rounding: Rounding) -> Array:
        # Mixed precision adds the bias in the accumulator's format.
        name, with_bias = key = rounding.operands, rounding.operands in (None, rounding.result)
        if key not in self._results:
            attempt = self.attempt
            if name:
                rounded = attempt.with_operands(lambda a: formats.cast(a, name).astype(a.dtype))
                attempt = rounded if with_bias else replace(rounded, bias=attempt.bias)
            self._results[key] = attempt.run()
        return self._results[key]

    @cached_property
    def _sizes(self) -> Array:
        return _term_sizes(self.attempt)

    @cached_property
    def _typical(self) -> float:
        return typical_size(self.values(_UNROUNDED))

    @cached_property
    def _input_prints(self) -> list[Printed]:
        return [way for way in printing.ways_of(self.attempt.x) if way.digits >= _FEWEST_PRINTED]

    def _print_spread(self, printed: Printed) -> Array:
        """How far each output may move if the operands lost up to half of their last digit."""
        attempt = self.attempt

        def lost(a: Array) -> Array:
            return np.broadcast_to(printed.unit(a) / 2, a.shape).astype(a.dtype)

        bias = None if attempt.bias is None else lost(attempt.bias)
        spread = _term_sizes(replace(attempt, x=lost(attempt.x), bias=bias))
        if attempt.weight is not None and printed in printing.ways_of(attempt.weight):
            spread += _term_sizes(replace(attempt, weight=lost(attempt.weight), bias=None))
        return 3 * spread

    def _growth(self, fit: Fit) -> float:
        """The error of all roundings but the last, in units of one. It is a random walk."""
        plan = self.attempt.plan
        if fit is Fit.UNSURE:
            return 2.5 + 2.5 * math.sqrt(plan.taps_per_output)
        if plan.transposed:
            # PyTorch adds overlapping windows in the output's own format.
            overlaps = (min(a.kernel, math.ceil(a.span / a.input_dilation)) for a in plan.axes)
            return 1.5 + 2 * math.sqrt(math.prod(overlaps))
        # A sum is rounded before it is divided or gets its bias. Powers and weights add more.
        return 1.5 if isinstance(plan.reduction, Average | Conv) else 2.5

    def hidden_error(self, rounding: Rounding) -> float:
        """The relative error that rounding at each step leaves room for."""
        return UNIT_ROUNDOFF[rounding.result] * (1 + self._growth(rounding.fit))

    def _slack(self, rounding: Rounding, cells: _Cells) -> Array | float:
        """How far each cell may be off before it is rounded for the last time."""
        plan, is_copied = self.attempt.plan, not _does_arithmetic(self.attempt)
        if is_copied and self.attempt.gain == 1:
            return 0
        exact = np.abs(self.values(rounding)[cells])
        exact[~np.isfinite(exact)] = 0
        wide = "float32" if rounding.is_narrow else rounding.result
        if is_copied:
            return np.asarray(4 * UNIT_ROUNDOFF[wide] * exact)
        size = np.maximum(exact, terms := self._sizes[cells])
        # A sampling point is rounded too, and by more the further along the axis it lies.
        placing = 4 * max(plan.lengths) if isinstance(plan.reduction, Resample) else 0
        slack = UNIT_ROUNDOFF[wide] * (self._growth(Fit.UNSURE) + placing) * size
        if rounding.fit < Fit.STEPS:
            return np.asarray(slack)
        if rounding.is_narrow:
            slack += UNIT_ROUNDOFF[rounding.result] * self._growth(rounding.fit) * size
        else:
            # Some algorithms spread error from the neighbours, even to a cell with no terms.
            floor = np.clip(terms, self._typical / 100, self._typical)
            slack += WIDE_RTOL[wide] * (exact + floor)
        if rounding.printed and rounding.printed in self._input_prints:
            slack += self._print_spread(rounding.printed)[cells]
        return np.asarray(slack)

    def misses(self, rounding: Rounding, actual: Array, cells: _Cells | None = None) -> Array:
        """The cells, among those that both have, that this rounding cannot give."""
        cells = cells or common_cells(self.values(rounding), actual)
        exact, actual = self.values(rounding)[cells], actual[cells]
        if formats.is_integer(rounding.result):
            return np.asarray(exact != actual)

        def rounded(values: Array) -> Array:
            narrow = formats.cast(values, rounding.result)
            return narrow.astype(formats.accumulator(rounding.result), copy=False)

        # Rounding keeps order, so this holds for overflow and for subnormal numbers too.
        slack = self._slack(rounding, cells)
        low, high = rounded(exact - slack), rounded(exact + slack)
        if rounding.printed:
            room = rounding.printed.unit(actual) / 2
            room = room + np.nan_to_num(np.abs(np.spacing(actual)), posinf=0)
            low, high = low - room, high + room
        else:
            actual = rounded(actual)
        return np.asarray(
            ~((low <= actual) & (actual <= high) | np.isnan(exact) & np.isnan(actual))
        )

    def _looks_like_noise(self, rounding: Rounding, actual: Array) -> bool:
        """A narrow format leaves much room, so the errors must also behave as rounding's do."""
        exact, unit = self.values(rounding), UNIT_ROUNDOFF[rounding.result]
        kept = np.isfinite(exact) & np.isfinite(actual)
        needs_rounding = kept & (formats.cast(exact, rounding.result) != exact)
        if not rounding.declared and not needs_rounding.any():
            return False
        strays = self.misses(replace(rounding, fit=Fit.ONCE), actual)[kept]
        exact, actual, terms = (a[kept].astype(float) for a in (exact, actual, self._sizes))
        gaps, size = actual - exact, np.maximum(np.abs(exact), terms)
        in_print = rounding.printed.unit(actual) if rounding.printed else 0
        # Rounding on the way touches many cells. A few large errors among exact cells are not that.
        is_rare = np.count_nonzero(strays) < _MANY * np.count_nonzero(needs_rounding)
        if is_rare and (np.abs(gaps) > 3 * unit * size + in_print)[strays].any():
            return False
        # Errors that all lean one way are a wrong factor, unless one rounded constant covers them.
        chance = np.linalg.norm(exact * (self._growth(rounding.fit) * unit * size + in_print))
        return bool(abs(gaps @ exact) <= unit * (exact @ exact) + chance)

    def is_far_from(self, actual: Array) -> bool:
        """Whether no rounding need be tried. An infinity may be an overflow."""
        exact = self.values(_UNROUNDED)
        if exact.shape != actual.shape or formats.is_integer(exact.dtype.name):
            return True
        terms = self._sizes if _does_arithmetic(self.attempt) else 0
        room = (np.maximum(np.abs(exact), terms) + self._typical) / 2
        return bool(((np.abs(actual - exact) > room) & np.isfinite(actual)).any())

    def stands_out(self, right: "Reference", rounding: Rounding) -> bool:
        """Whether this mistake changes some cell by far more than the rounding may hide."""
        ours, theirs = self.values(rounding), right.values(rounding)
        if ours.shape != theirs.shape or formats.is_integer(rounding.result):
            return True
        near = np.abs(ours - theirs) <= _STANDING_OUT * self._slack(rounding, np.s_[:, :])
        return not (near | (ours == theirs) | np.isnan(ours) & np.isnan(theirs)).all()

    def gives(self, rounding: Rounding, actual: Array) -> bool:
        if self.values(rounding).shape != actual.shape:
            return False
        # One plane rules out most wrong guesses.
        if any(self.misses(rounding, actual, part).any() for part in (np.s_[:1, :1], np.s_[:, :])):
            return False
        is_loose = rounding.fit >= Fit.STEPS and rounding.is_narrow
        if is_loose and _does_arithmetic(self.attempt):
            return self._looks_like_noise(rounding, actual)
        return True

    def first_to_give(self, actual: Array, roundings: Iterable[Rounding]) -> Rounding | None:
        return next((each for each in roundings if self.gives(each, actual)), None)
