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
from .rounding import UNIT_ROUNDOFF, WIDE_RTOL, Fit, Rounding, is_stored_in

_Cells = tuple[slice, ...]
# Data with fewer decimals than these was more likely typed than printed.
_FEWEST_PRINTED = 3


def _does_arithmetic(attempt: Attempt) -> bool:
    plan, rule = attempt.plan, attempt.plan.reduction
    if attempt.gain != 1:
        return True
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
    else:
        sizes = np.abs(plain.with_operands(np.abs).run()) / math.sqrt(plan.taps_per_output or 1)
    return np.asarray(np.where(np.isfinite(sizes), sizes, 0) * abs(attempt.gain))


class Reference:
    """An attempt's result before any rounding, and how far each rounding may take it from there."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt.widened()
        self._results: dict[tuple[str | None, bool], Array] = {}

    def values(self, rounding: Rounding) -> Array:
        # Mixed precision adds the bias in the accumulator's format.
        name, with_bias = key = rounding.operands, rounding.operands in (None, rounding.result)
        if key not in self._results:
            attempt = self._attempt
            if name:
                rounded = attempt.with_operands(lambda a: formats.cast(a, name).astype(a.dtype))
                attempt = rounded if with_bias else replace(rounded, bias=attempt.bias)
            self._results[key] = attempt.run()
        return self._results[key]

    @cached_property
    def _sizes(self) -> Array:
        return _term_sizes(self._attempt)

    @cached_property
    def _typical(self) -> float:
        return typical_size(self.values(Rounding("float64")))

    @cached_property
    def _input_print(self) -> Printed | None:
        return printing.way_of(self._attempt.x)

    @cached_property
    def _print_spread(self) -> Array:
        """How far each output may move if the operands lost up to half of their last digit."""
        attempt, printed = self._attempt, self._input_print
        assert printed

        def lost(a: Array) -> Array:
            return np.broadcast_to(printed.unit(a) / 2, a.shape).astype(a.dtype)

        bias = None if attempt.bias is None else lost(attempt.bias)
        spread = _term_sizes(replace(attempt, x=lost(attempt.x), bias=bias))
        if attempt.weight is not None and printing.way_of(attempt.weight) == printed:
            spread += _term_sizes(replace(attempt, weight=lost(attempt.weight), bias=None))
        return 3 * spread

    def _growth(self, fit: Fit) -> float:
        """The error of the roundings before the last, in units of one. It grows as a random walk."""
        plan, rule = self._attempt.plan, self._attempt.plan.reduction
        if fit is Fit.UNSURE:
            return 2 + 2 * math.sqrt(plan.taps_per_output)
        if isinstance(rule, Average | Conv) and not plan.transposed:
            return 1.5  # the sum, before it is divided or gets its bias
        # PyTorch's transposed convolution, Fold and resizing add in the output's own format.
        overlaps = math.prod(math.ceil(a.span / a.input_dilation) for a in plan.axes)
        return 2 + math.sqrt(min(overlaps, math.prod(plan.kernel)))

    def _slack(self, rounding: Rounding, cells: _Cells) -> Array | float:
        """How far each cell may be off before it is rounded for the last time."""
        if not _does_arithmetic(self._attempt):
            return 0
        exact, terms = np.abs(self.values(rounding)[cells]), self._sizes[cells]
        exact = np.where(np.isfinite(exact), exact, 0)
        size, wide = np.maximum(exact, terms), "float32" if rounding.is_narrow else rounding.result
        slack = UNIT_ROUNDOFF[wide] * self._growth(Fit.UNSURE) * size
        if rounding.fit < Fit.STEPS:
            return np.asarray(slack)
        if rounding.is_narrow:
            slack += UNIT_ROUNDOFF[rounding.result] * self._growth(rounding.fit) * size
        else:
            # Some algorithms spread error from the neighbours, even to a cell with no terms.
            floor = np.clip(terms, self._typical / 100, self._typical)
            slack += WIDE_RTOL[wide] * (exact + floor)
        printed = rounding.printed
        if printed and printed.digits >= _FEWEST_PRINTED and printed == self._input_print:
            slack += self._print_spread[cells]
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
        return np.asarray(~((low <= actual) & (actual <= high) | np.isnan(exact) & np.isnan(actual)))

    def _looks_like_noise(self, rounding: Rounding, actual: Array) -> bool:
        """A narrow format leaves much room, so its errors must also behave as rounding does."""
        exact = self.values(rounding)
        finite = np.isfinite(exact) & np.isfinite(actual)
        exact, actual, terms = (a[finite].astype(float) for a in (exact, actual, self._sizes))
        if not rounding.declared and is_stored_in(rounding.result, exact):
            return False  # there was nothing to round
        unit = UNIT_ROUNDOFF[rounding.result]
        chance = self._growth(rounding.fit) * np.linalg.norm(exact * np.maximum(abs(exact), terms))
        if rounding.printed:
            chance += np.linalg.norm(exact * rounding.printed.unit(actual)) / unit
        # Errors that all lean one way are a wrong factor, unless one rounded constant covers them.
        return bool(abs((actual - exact) @ exact) <= unit * (exact @ exact + chance))

    def gives(self, rounding: Rounding, actual: Array) -> bool:
        if self.values(rounding).shape != actual.shape:
            return False
        # One plane rules out most wrong guesses.
        if any(self.misses(rounding, actual, part).any() for part in (np.s_[:1, :1], np.s_[:, :])):
            return False
        is_loose = rounding.fit >= Fit.STEPS and rounding.is_narrow
        if is_loose and _does_arithmetic(self._attempt):
            return self._looks_like_noise(rounding, actual)
        return True

    def first_to_give(self, actual: Array, roundings: Iterable[Rounding]) -> Rounding | None:
        return next((each for each in roundings if self.gives(each, actual)), None)
