"""Mistakes with a number in them that is read off the result: a divisor, a factor or a bias."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.geometry.axis import Array
from stridelens.ops.porting.operations import Operation, operation_of

from .arithmetic import dividing
from .attempt import Attempt
from .closeness import Screen, sample_of, thinned

# One fitted number explains any one value, so it takes several to confirm it.
_FEWEST_VALUES = 3


def _varies(values: Array) -> bool:
    """Values that differ only in float32's last digits count as one."""
    ordered = np.unique(sample_of(values))
    return bool((np.diff(ordered) > 1e-4 * np.abs(ordered[1:])).sum() + 1 >= _FEWEST_VALUES)


def _ratio(actual: Array, expected: Array) -> float:
    """The least-squares factor, or 0 where there is none to speak of."""
    a, e = thinned(actual), thinned(expected)
    finite = np.isfinite(a) & np.isfinite(e)
    ratio = float(a[finite] @ e[finite] / (e[finite] @ e[finite]))
    return ratio if math.isfinite(ratio) else 0


def _divisor(base: Attempt, actual: Array) -> Iterator[Attempt]:
    sums = replace(base, plan=replace(base.plan, reduction=Average(1))).widened().run()
    # A whole number is confirmed by fewer values than a free factor is.
    if np.count_nonzero(sums) > 1 and 2.0**-31 < (ratio := _ratio(actual, sums)) < 2:
        yield dividing(base, round(1 / ratio))


def _factor(base: Attempt, expected: Array, actual: Array, screen: Screen) -> Iterator[Attempt]:
    ratio = _ratio(actual, expected)
    if not (ratio and screen.passes(expected * ratio, actual) and _varies(expected)):
        return
    for digits in (3, 5, 8):
        if (gain := float(f"{ratio:.{digits}g}")) != 1:
            clause = f"every value is {number(gain, digits)} times what it should be"
            yield base.blaming(clause, gain=gain)


def _bias(base: Attempt, expected: Array, actual: Array) -> Iterator[Attempt]:
    conv = base.plan.reduction
    if not isinstance(conv, Conv) or not conv.is_linear:
        return
    ours, theirs = (np.moveaxis(a, 1, 0).reshape(a.shape[1], -1) for a in (expected, actual))
    if not any(map(_varies, ours)):
        return
    gaps = theirs.astype(float) - ours
    finite = np.isfinite(gaps)
    offsets = gaps.sum(axis=1, where=finite) / np.maximum(1, finite.sum(axis=1))
    clause = "each channel is off by a constant, as if you add a bias that was not given here"
    if base.bias is not None:
        offsets += base.bias.astype(float)
        clause = "each channel is off by a constant, as if your bias is not the one given here"
    bias = offsets.astype(formats.accumulator(base.plan.output_dtype))
    yield base.blaming(
        clause,
        plan=replace(base.plan, reduction=replace(conv, bias=True)),
        bias=bias,
        bias_text=f"x.new_tensor([{', '.join(map(str, bias))}])",
    )


def mistakes(base: Attempt, expected: Array, actual: Array, screen: Screen) -> Iterator[Attempt]:
    if expected.shape != actual.shape or formats.is_integer(base.plan.dtype):
        return
    if operation_of(base.plan) is Operation.AVERAGE:
        yield from _divisor(base, actual)
    yield from _factor(base, expected, actual, screen)
    yield from _bias(base, expected, actual)
