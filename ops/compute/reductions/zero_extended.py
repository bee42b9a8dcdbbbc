"""A transposed convolution whose output_padding appends zeros, as MindSpore's does in 2-D."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis
from stridelens.ops.geometry.reduction import Operands, Result, Taps, Windows

from .convolution import Conv


def computed(axes: Sequence[Axis], windows: Sequence[Array] = ()) -> Array:
    """Which of these outputs, or of all, are not appended. A picture also asks for cropped ones."""
    chosen = zip(axes, windows or [np.arange(axis.count) for axis in axes], strict=True)
    inside = ((part < a.count - a.output_padding) | (part >= a.count) for a, part in chosen)
    return functools.reduce(np.logical_and.outer, inside)


@dataclass(frozen=True)
class ZeroExtended(Conv):
    """The zeros come after the bias, and cover any cells that the crop removed."""

    def run(self, operands: Operands) -> Result:
        return np.where(computed(operands.axes), super().run(operands), 0)

    def reduce(self, taps: Taps) -> Windows:
        found = super().reduce(taps)
        inside = computed(taps.axes, taps.windows).ravel()
        return replace(found, values=np.where(inside, found.values, 0))

    def backward(self, operands: Operands, gradient: Array) -> Array:
        return super().backward(operands, np.where(computed(operands.axes), gradient, 0))

    def slopes(self, result: Windows) -> Array:
        inside = computed(result.taps.axes, result.taps.windows).reshape(-1, 1)
        return np.where(inside, super().slopes(result), 0)

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        inside = computed(result.taps.axes, result.taps.windows).ravel()
        cards = zip(super().arithmetic(result, channel), inside, strict=True)
        return [
            card if is_inside else ["appended by output_padding = 0"] for card, is_inside in cards
        ]

    def remarks(self, axes: Sequence[Axis]) -> Iterator[str]:
        yield "output_padding appends zeros here, where PyTorch's cells hold computed values."
