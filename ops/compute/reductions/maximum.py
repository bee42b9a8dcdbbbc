"""The largest tap of each window."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import coordinates, number
from stridelens.ops.compute import formats, pool, weighted
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis, Cell, Shape, flat_index
from stridelens.ops.geometry.reduction import Operands, Reduction, Result, Taps, Windows

from .spelling import in_a_list


@dataclass(frozen=True)
class Max(Reduction):
    """`plane` indices count within one channel; the others across the whole tensor."""

    indices: pool.Indexing | None = None
    empty: float = -math.inf
    # False where a NaN wins or loses by its place in the window, which is not modelled.
    passes_nan: bool = field(default=True, compare=False)

    pools = True
    singled_out = "the maximum"

    @property
    def is_linear(self) -> bool:
        return False

    @property
    def has_argmax(self) -> bool:
        return True

    def _need_no_nan(self, values: Array) -> None:
        if not self.passes_nan and np.isnan(values).any():
            raise Error(
                "The input has NaN, and what this max pool makes of that is not covered: "
                "it depends on the NaN's place in the window. Replace it with a number."
            )

    def run(self, operands: Operands) -> Result:
        self._need_no_nan(operands.x)
        if self.indices is None:
            return pool.max_pool(operands.x, operands.axes, self.empty)
        return pool.max_pool_with_indices(operands.x, operands.axes, self.empty, self.indices)

    def reduce(self, taps: Taps) -> Windows:
        read, real = taps.values[0], taps.kinds == Cell.INPUT
        self._need_no_nan(read)
        values = read.max(axis=1)
        first = ((read == values[:, None]) & real).argmax(axis=1)
        last_nan = read.shape[1] - 1 - np.isnan(read)[:, ::-1].argmax(axis=1)
        argmax = np.where(real.any(axis=1), np.where(np.isnan(values), last_nan, first), -1)
        empty = max(self.empty, formats.lowest(formats.storage(taps.dtype)))
        chosen = read[np.arange(len(read)), argmax]
        return Windows(taps, np.where(argmax < 0, empty, chosen), argmax=argmax)

    def backward(self, operands: Operands, gradient: Array) -> Array:
        x, axes = operands.x, operands.axes
        indices = pool.max_pool_with_indices(x, axes, self.empty, "plane")[1]
        if any(map(coverage.empty_windows, axes)):
            gradient = np.where(pool.max_pool(np.ones_like(x), axes, -math.inf) > 0, gradient, 0)
            indices = indices.clip(0, math.prod(x.shape[2:]) - 1)
        return weighted.scatter_to(indices, gradient, x.shape[2:], add=True)

    def slopes(self, result: Windows) -> Array:
        assert result.argmax is not None
        return np.asarray(
            np.arange(result.taps.kinds.shape[1]) == result.argmax[None, :, None], float
        )

    def meaning(self, axes: Sequence[Axis]) -> str:
        return "max pooling: each output cell is the maximum of one window"

    def gradient_rule(self) -> str:
        return "each output passes its whole gradient to the maximum of its window"

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        return [self._lines(result, index, key) for index, key in enumerate(result.taps.keys)]

    def _lines(self, result: Windows, index: int, key: Shape) -> list[str]:
        assert result.argmax is not None
        taps = result.taps
        value, tap = number(float(result.values[index])), int(result.argmax[index])
        if tap < 0:
            return [f"max of nothing = {value}", "The window reads no input cell."]
        terms = taps.values[0, index][taps.kinds[index] < Cell.OVERHANG]
        maximum = f"max({in_a_list(terms.tolist())})"
        located = zip(taps.axes, key, taps.tap(tap), strict=True)
        place = [axis.start(window) + at * axis.dilation for axis, window, at in located]
        where = f"The maximum is at position {coordinates(place)}"
        if self.indices == "plane":
            where += f", index {flat_index(place, [axis.length for axis in taps.axes])}"
        tied = np.sum(
            taps.values[0, index][taps.kinds[index] == Cell.INPUT] == result.values[index]
        )
        return [f"{maximum} = {value}", f"{where}{', the first of a tie' if tied > 1 else ''}."]

    def fill(self, dtype: str) -> float:
        return -math.inf

    def empty_result(self, dtype: str) -> str:
        return "" if formats.is_integer(dtype) else f"the max there is {number(self.empty)}"
