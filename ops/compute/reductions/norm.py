"""The Lp norm of each window."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stridelens.ops.base.wording import counted, factor, number
from stridelens.ops.compute import formats
from stridelens.ops.geometry.axis import Array, Axis, Cell
from stridelens.ops.geometry.reduction import Operands, Reduction, Result, Taps, Windows

from .average import Average
from .maximum import Max
from .spelling import spelled


@dataclass(frozen=True)
class Norm(Reduction):
    """ONNX raises `magnitudes` to the power, and PyTorch the values themselves.

    With `rescales`, a sum makes up for its cells beyond the padding. An infinite power picks one
    cell.
    """

    power: float = 2
    magnitudes: bool = True
    rescales: bool = False

    pools = True

    @property
    def is_linear(self) -> bool:
        return self.power == 1 and not self.magnitudes

    @property
    def has_argmax(self) -> bool:
        return math.isinf(self.power)

    def _raised(self, x: Array) -> Array:
        return np.asarray((np.abs(x) if self.magnitudes else x) ** self.power)

    def _slope(self, x: Array) -> Array:
        """Of a raised value, over the power."""
        if self.magnitudes:
            return np.asarray(np.sign(x) * np.abs(x) ** (self.power - 1))
        return np.asarray(x ** (self.power - 1))

    @property
    def _sign(self) -> float:
        return math.copysign(1, self.power)

    def _mean(self) -> Average:
        return Average("padded" if self.rescales else "kernel")

    def _totals(self, x: Array, operands: Operands) -> Array:
        means = self._mean().run(replace(operands, x=self._raised(x)))
        return np.asarray(np.multiply(means, math.prod(axis.kernel for axis in operands.axes)))

    def run(self, operands: Operands) -> Result:
        x = operands.x.astype(formats.accumulator(operands.dtype), copy=False)
        if math.isinf(self.power):
            norms = self._sign * np.asarray(Max().run(replace(operands, x=self._sign * np.abs(x))))
        else:
            norms = self._totals(x, operands) ** (1 / self.power)
        return formats.cast(norms, operands.dtype)

    def backward(self, operands: Operands, gradient: Array) -> Array:
        x = operands.x.astype(gradient.dtype, copy=False)
        if math.isinf(self.power):
            picked = Max().backward(replace(operands, x=self._sign * np.abs(x)), gradient)
            return np.asarray(picked * np.sign(x))
        totals, taps = self._totals(x, operands), math.prod(axis.kernel for axis in operands.axes)
        shares = np.where(totals == 0, 0, gradient * taps * totals ** (1 / self.power - 1))
        return np.asarray(self._mean().backward(operands, shares) * self._slope(x))

    def _factors(self, taps: Taps) -> Array:
        present = np.sum(taps.kinds < Cell.OVERHANG, axis=1)
        return np.asarray(taps.kinds.shape[1] / present if self.rescales else np.ones(len(present)))

    def _sums(self, taps: Taps) -> Array:
        raised = np.where(taps.kinds == Cell.INPUT, self._raised(taps.values[0]), 0)
        return np.asarray(raised.sum(axis=1) * self._factors(taps))

    def reduce(self, taps: Taps) -> Windows:
        if math.isinf(self.power):
            sizes = np.where(taps.kinds == Cell.INPUT, self._sign * np.abs(taps.values), -math.inf)
            found = Max().reduce(replace(taps, values=sizes))
            return Windows(taps, self._sign * found.values, argmax=found.argmax)
        norms = formats.cast(self._sums(taps) ** (1 / self.power), taps.dtype)
        return Windows(taps, norms.astype(np.float64))

    def slopes(self, result: Windows) -> Array:
        taps = result.taps
        if math.isinf(self.power):
            return np.asarray(Max().slopes(result) * np.sign(taps.values))
        sums = self._sums(taps)
        outer = np.where(sums == 0, 0, self._factors(taps) * sums ** (1 / self.power - 1))
        return np.where(taps.kinds == Cell.INPUT, self._slope(taps.values) * outer[:, None], 0)

    def meaning(self, axes: Sequence[Axis]) -> str:
        name = f"Lp pooling with p = {number(self.power)}"
        if math.isinf(self.power):
            which = "largest" if self.power > 0 else "smallest"
            return f"{name}: each output cell is the {which} magnitude in one window"
        # Without magnitudes, or scaled up at an edge, that is no norm.
        scaled = (
            ", scaled up at the edge" if self.rescales and any(a.overhang for a in axes) else ""
        )
        return f"{name}: each output cell is the p-th root of a window's sum of p-th powers{scaled}"

    def gradient_rule(self) -> str:
        return "each output passes its gradient to its window's cells, times its slope at each"

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        taps = result.taps
        rows = zip(taps.values[0], taps.kinds, result.values.tolist(), strict=True)
        return [
            self._lines(read[kinds == Cell.INPUT].tolist(), kinds, y) for read, kinds, y in rows
        ]

    def _lines(self, terms: list[float], kinds: Array, value: float) -> list[str]:
        power = number(self.power)
        if math.isinf(self.power):
            which = "largest" if self.power > 0 else "smallest"
            return [f"the {which} of {counted(len(terms), 'magnitude')} = {number(value)}"]
        raised = "²" if self.power == 2 else f"^{power}"

        def written(term: float) -> str:
            return (f"|{number(term)}|" if self.magnitudes else factor(term)) + raised

        inner = spelled(terms, written, " + ") or "0"
        present, notes = int(np.sum(kinds < Cell.OVERHANG)), []
        if self.rescales and present < len(kinds):
            inner = f"({inner})·{len(kinds)}/{present}"
            notes = ["The sum is scaled up to make up for the cells beyond the padding."]
        root = f"√({inner})" if self.power == 2 else f"({inner})^(1/{power})"
        return [f"{root} = {number(value)}", *notes]

    def remarks(self, axes: Sequence[Axis]) -> Iterator[str]:
        if not self.magnitudes and math.isfinite(self.power) and self.power % 2 and self.power != 1:
            yield "It raises values, not their magnitudes, so negative ones can give NaN."
