"""The sum of each window over a divisor."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Literal

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.compute import formats, pool, weighted
from stridelens.ops.geometry.axis import Array, Axis, Cell
from stridelens.ops.geometry.reduction import Operands, Reduction, Result, Taps, Windows

from .spelling import as_a_sum

_REASONS = {
    "input": "only input cells count",
    "padded": "padding counts too (count_include_pad)",
    "kernel": "the whole kernel counts",
}


@dataclass(frozen=True)
class Average(Reduction):
    """Divide by the taps in the input, in the padded input or in the kernel, or by a number.

    Some runtimes subtract a window's bounds without clamping, which `signed` reproduces.
    """

    divisor: Literal["input", "padded", "kernel"] | int = "padded"
    signed: bool = False
    least_divisor: int = 0  # 1 where an average of nothing is 0, not 0 / 0

    pools = True

    @property
    def ignores_padding(self) -> bool:
        return self.divisor == "input"

    def run(self, operands: Operands) -> Result:
        axes, dtype = operands.axes, operands.dtype
        if not axes[0].regular:
            sums = weighted.sums(operands.x.astype(formats.accumulator(dtype), copy=False), axes)
            sums /= _every_divisor(self, axes, sums.dtype)
            return formats.cast(sums, dtype)
        # A window may reach past a crop at the end, and reads nothing there.
        x = operands.x[(slice(None), slice(None), *(slice(axis.stop) for axis in axes))]
        cropped = [replace(axis, length=axis.stop) for axis in axes]
        return pool.average_pool(x, cropped, partial(self.divisors, axes))

    def axis_divisors(self, axis: Axis, windows: Array) -> Array:
        """One axis's factor of the divisor of each window."""
        if self.divisor == "input":
            taps = axis.taps_within(windows, 0, axis.stop)
        elif self.divisor == "padded":
            taps = axis.taps_within(windows, -axis.low, axis.length + axis.high)
        else:
            taps = np.full(len(windows), axis.kernel)
        return taps if self.signed else np.maximum(taps, self.least_divisor)

    def divisors(self, axes: Sequence[Axis], windows: Sequence[Array]) -> Array:
        if isinstance(self.divisor, int):
            return np.full([len(part) for part in windows], self.divisor)
        return functools.reduce(np.multiply.outer, map(self.axis_divisors, axes, windows))

    def reduce(self, taps: Taps) -> Windows:
        sums = taps.values[0].sum(axis=1, where=taps.kinds != Cell.CROPPED)
        divisors = self._counted_divisors(taps)
        quotients = sums.astype(formats.accumulator(taps.dtype)) / divisors
        values = np.trunc(quotients) if formats.is_integer(taps.dtype) else quotients
        return Windows(taps, formats.cast(values, taps.dtype).astype(np.float64), divisors)

    def backward(self, operands: Operands, gradient: Array) -> Array:
        shares = gradient / _every_divisor(self, operands.axes, gradient.dtype)
        return weighted.scatter(shares, operands.axes)

    def slopes(self, result: Windows) -> Array:
        assert result.divisors is not None
        return np.where(result.taps.kinds == Cell.INPUT, 1 / result.divisors[:, None], 0)[None]

    def meaning(self, axes: Sequence[Axis]) -> str:
        if isinstance(self.divisor, int):
            return (
                f"average pooling: each output cell is one window's sum, divided by {self.divisor}"
            )
        return "average pooling: each output cell is the average of one window"

    def gradient_rule(self) -> str:
        return "each output passes its gradient, over its divisor, to every cell of its window"

    def _counted_divisors(self, taps: Taps) -> Array:
        if isinstance(self.divisor, int):
            return np.full(len(taps.kinds), self.divisor)
        if self.signed and self.divisor != "kernel":
            spans = map(self._unclamped_spans, taps.axes, taps.windows)
            return functools.reduce(np.multiply.outer, spans).ravel()
        last_counted = {"input": Cell.INPUT, "padded": Cell.PADDING, "kernel": Cell.OVERHANG}
        counted = np.sum(taps.kinds <= last_counted[self.divisor], axis=1)
        return np.asarray(np.maximum(counted, self.least_divisor))

    def _unclamped_spans(self, axis: Axis, windows: Array) -> Array:
        low, high = (axis.low, axis.high) if self.divisor == "padded" else (0, 0)
        starts = axis.positions(windows)[:, 0]
        ends = np.minimum(starts + axis.kernel, axis.length + high)
        return np.asarray(ends - np.maximum(starts, -low))

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        return [self._lines(result, index) for index in range(len(result.values))]

    def _lines(self, result: Windows, index: int) -> list[str]:
        assert result.divisors is not None
        kinds, divisor = result.taps.kinds[index], number(int(result.divisors[index]))
        last_added = Cell.INPUT if self.ignores_padding else Cell.PADDING
        terms = result.taps.values[0, index][kinds <= last_added].tolist()
        quotient = f"{number(sum(terms))} / {divisor} = {number(float(result.values[index]))}"
        if len(terms) > 1:
            quotient = f"({as_a_sum(terms)}) / {divisor} = {quotient}"
        why = self._reason(kinds)
        cut = " The result is cut toward zero." if formats.is_integer(result.taps.dtype) else ""
        inside, every = np.sum(kinds == Cell.INPUT), np.sum(kinds < Cell.MASKED)
        if inside == every == result.divisors[index] and not cut:
            return [quotient]
        return [quotient, f"The divisor is {divisor}: {why}.{cut}"]

    def _reason(self, kinds: Array) -> str:
        """A clause on what sets the divisor."""
        if isinstance(self.divisor, int):
            return "divisor_override sets it"
        if Cell.CROPPED in kinds:
            return "cells that a negative pad crops do not count"
        if self.divisor == "padded" and Cell.PADDING not in kinds:
            return "cells beyond the input do not count"
        if self.divisor == "padded" and Cell.OVERHANG in kinds:
            return "padding counts too (count_include_pad), but nothing beyond it"
        return _REASONS[self.divisor]

    def empty_result(self, dtype: str) -> str:
        return "the average there is 0 / 0" if self.divisor == "input" else ""


@lru_cache(maxsize=2)
def _every_divisor(rule: Average, axes: tuple[Axis, ...], dtype: np.dtype[Any]) -> Array:
    """With 1 for a window that counts nothing, since it has no cell to share with."""
    divisors = rule.divisors(axes, [np.arange(axis.count) for axis in axes])
    return np.where(divisors == 0, 1, divisors).astype(dtype)
