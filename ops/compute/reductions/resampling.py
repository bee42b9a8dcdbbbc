"""Resizing: each output is a weighted sum of the input cells around its sampling point."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stridelens.ops.base.wording import by, number
from stridelens.ops.compute import formats, weighted
from stridelens.ops.geometry.axis import Array, Axis
from stridelens.ops.geometry.placed_axes import Method, ResizeAxis
from stridelens.ops.geometry.reduction import Operands, Reduction, Result, Taps, Windows

from .spelling import as_products


def _tap_weights(taps: Taps) -> Array:
    """(windows, taps): the product of each axis's weights."""
    found: Array = np.ones((1, 1))
    for axis, windows in zip(taps.axes, taps.windows, strict=True):
        weights = axis.weights(windows)
        assert weights is not None
        found = np.kron(found, weights)
    return found


def _resizing(axes: Sequence[Axis]) -> list[ResizeAxis]:
    return [axis for axis in axes if isinstance(axis, ResizeAxis)]


def _method(axes: Sequence[Axis]) -> Method:
    return max(_resizing(axes), key=lambda axis: axis.kernel).method


@dataclass(frozen=True)
class Resample(Reduction):
    """The axes hold the weights. `placing` is a clause on where the sampling points lie."""

    placing: str = field(default="", compare=False)

    def run(self, operands: Operands) -> Result:
        x, axes = operands.x, operands.axes
        if any(axis.kernel > 1 for axis in axes):
            sums = weighted.sums(x.astype(formats.accumulator(operands.dtype), copy=False), axes)
            return formats.cast(sums, operands.dtype)
        # Whole rows are quick to copy, so the last axis is done while there are fewest of them.
        grows = math.prod(axis.count for axis in axes) > math.prod(x.shape[2:])
        for dim, axis in list(enumerate(axes, start=2))[:: -1 if grows else 1]:
            x = x.take(axis.positions(np.arange(axis.count))[:, 0], dim, mode="wrap")
        return x

    def backward(self, operands: Operands, gradient: Array) -> Array:
        return weighted.scatter(gradient, operands.axes)

    def reduce(self, taps: Taps) -> Windows:
        sums = np.sum(taps.values[0] * _tap_weights(taps), axis=1)
        return Windows(taps, formats.cast(sums, taps.dtype).astype(np.float64))

    def slopes(self, result: Windows) -> Array:
        return _tap_weights(result.taps)[None]

    def meaning(self, axes: Sequence[Axis]) -> str:
        if (method := _method(axes)) == "nearest":
            return "nearest resize: each output cell copies one input cell"
        name = ("", "bi", "tri")[min(len(axes), 3) - 1] + method
        return f"{name} resize: each output cell blends the input cells around its sampling point"

    def factors(self, result: Windows, channel: int) -> tuple[Array, Array] | None:
        taps = result.taps
        # In a narrower format the products would not add up to the rounded result.
        if _method(taps.axes) == "nearest" or taps.dtype not in ("float32", "float64"):
            return None
        return taps.values[0], _tap_weights(taps)

    def gradient_rule(self) -> str:
        return "each output passes its gradient to the cells that it came from, by their weights"

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        taps, cards = result.taps, []
        chosen = list(zip(_resizing(taps.axes), taps.windows, strict=True))
        places = itertools.product(*(axis.places(part).tolist() for axis, part in chosen))
        for place, weights, read, value in zip(
            places,
            _tap_weights(taps).tolist(),
            taps.values[0].tolist(),
            result.values.tolist(),
            strict=True,
        ):
            cells = [x for w, x in zip(weights, read, strict=True) if w]
            shares = list(filter(None, weights))
            products = "copy of that cell" if len(cells) == 1 else as_products(shares, cells)
            at = ", ".join(number(round(each, 3), 15) for each in place)
            at = at if len(place) == 1 else f"({at})"
            cards.append([f"{products} = {number(value)}", f"Its sampling point is {at}."])
        return cards

    def size_reason(self, axes: Sequence[Axis]) -> str:
        near = by(axis.kernel for axis in axes)
        how = {
            "nearest": "copies one input cell",
            "linear": f"blends the {near} input cells around it",
            "cubic": f"blends the {near} input cells around it, some with negative weights",
        }[_method(axes)]
        lengths, counts = by(axis.length for axis in axes), by(axis.count for axis in axes)
        return f"{lengths} is resized to {counts}, where each output {how}; {self.placing}"
