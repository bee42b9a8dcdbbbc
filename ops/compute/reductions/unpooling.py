"""Each value goes back to the cell that its index names, and every other cell is 0."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words, by, coordinates, counted, listed, number
from stridelens.ops.compute import weighted
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis, Cell, flat_index, unflat_index
from stridelens.ops.geometry.reduction import Operands, Reduction, Result, Taps, Windows


@dataclass(frozen=True)
class Unpool(Reduction):
    """Each value has the window that it came from. `sizes` are those that pool to the input."""

    sizes: tuple[range, ...] = field(default=(), compare=False)

    takes_indices = True
    singled_out = "where the value goes"

    def _indices(self, operands: Operands) -> Array:
        assert operands.indices is not None
        indices, cells = operands.indices, math.prod(axis.count for axis in operands.axes)
        # As unsigned numbers, negative ones are large.
        if indices.size and indices.view(np.uint64).max() >= cells:
            wrong = indices[(indices < 0) | (indices >= cells)][0]
            raise Error(
                f"The index {wrong} lies outside an output plane of {counted(cells, 'cell')}, so "
                "PyTorch raises RuntimeError. Give the size of the pool's input as output_size.",
                "RuntimeError",
            )
        return indices

    def run(self, operands: Operands) -> Result:
        counts = tuple(axis.count for axis in operands.axes)
        return weighted.scatter_to(self._indices(operands), operands.x, counts, add=False)

    def backward(self, operands: Operands, gradient: Array) -> Array:
        indices = self._indices(operands)
        offsets = np.arange(math.prod(indices.shape[:2])) * math.prod(gradient.shape[2:])
        return np.asarray(
            gradient.take(
                indices + offsets.reshape(*indices.shape[:2], *(1,) * len(operands.axes)),
                mode="wrap",
            )
        )

    def _hits(self, taps: Taps) -> Array:
        assert taps.indices is not None
        counts = [axis.count for axis in taps.axes]
        inside = [all(0 <= i < n for i, n in zip(key, counts, strict=True)) for key in taps.keys]
        own = np.where(inside, np.array([flat_index(key, counts) for key in taps.keys], float), -1)
        return np.asarray((taps.indices == own[:, None]) & (taps.kinds == Cell.INPUT))

    def reduce(self, taps: Taps) -> Windows:
        hits = self._hits(taps)
        last = hits.shape[1] - 1 - hits[:, ::-1].argmax(axis=1)
        values = taps.values[0, np.arange(len(hits)), last]
        return Windows(taps, np.where(hits.any(axis=1), values, 0))

    def slopes(self, result: Windows) -> Array:
        return self._hits(result.taps)[None].astype(float)

    def meaning(self, axes: Sequence[Axis]) -> str:
        return "max unpooling: each value goes back to where its maximum was, and the rest is 0"

    def gradient_rule(self) -> str:
        return "each input takes the gradient of the cell that its index names"

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        hits = self._hits(result.taps).sum(axis=1).tolist()
        sources = [
            "no index names it",
            "the value whose index names it",
            "the last of those that name it",
        ]
        return [
            [f"{sources[min(count, 2)]} = {number(value)}"]
            for count, value in zip(hits, result.values.tolist(), strict=True)
        ]

    def scattered(
        self, axes: Sequence[Axis], values: list[float], weights: list[float], index: int
    ) -> str:
        place = coordinates(unflat_index(index, [axis.count for axis in axes]))
        return f"{number(values[0])} goes to index {index}, at {place}"

    def size_reason(self, axes: Sequence[Axis]) -> str:
        return (
            f"each value goes back to one cell of its {by(axis.kernel for axis in axes)} window "
            f"in an output of {by(axis.count for axis in axes)}, and every other cell is 0"
        )

    def remarks(self, axes: Sequence[Axis]) -> Iterator[str]:
        if any(len(sizes) > 1 for sizes in self.sizes):
            named = zip(self.sizes, axis_words(len(axes)), strict=True)
            ranges = listed(f"{words.name} {sizes[0]} to {sizes[-1]}" for sizes, words in named)
            yield (
                f"A pool maps every {ranges} to this input. output_size says which it was, "
                "and the indices mean other cells if that is wrong."
            )

    def without_samples(self, axes: Sequence[Axis]) -> str:
        if any(coverage.unread_cells(axis) for axis in axes):
            return "No pool of this output gives this input, so there are no sample indices."
        return ""
