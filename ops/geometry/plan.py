"""What every call lowers to: axes, a reduction and a memory layout."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .axis import Array, Axis, Shape
from .size_rules import Rule, Step


@dataclass(frozen=True)
class Max:
    """`plane` indices count within one channel; the others across the whole tensor."""

    indices: Literal["plane", "tensor", "tensor-column-major"] | None = None
    empty: float = -math.inf


@dataclass(frozen=True)
class Average:
    """Divide by the taps in the input, in the padded input or in the kernel, or by a number.

    Some runtimes subtract a window's bounds without clamping, which `signed` reproduces.
    """

    divisor: Literal["input", "padded", "kernel"] | int = "padded"
    signed: bool = False


@dataclass(frozen=True)
class Pad:
    """`sides` names the argument behind each axis's low and high pad."""

    value: float = 0
    sides: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Conv:
    """`weight_order` permutes a weight to (out, in/groups, …), or transposed (in, out/groups, …).

    `operand_format` is a narrower format that both operands are rounded to before multiplying.
    """

    in_channels: int
    out_channels: int
    weight_shape: Shape
    groups: int = 1
    bias: bool = False
    transposed: bool = False
    given_back: Shape = ()
    weight_order: Shape | None = None
    weight_dtype: str | None = None
    bias_dtype: str | None = None
    output_dtype: str | None = None
    operand_format: str | None = None
    scale: tuple[float, ...] = ()
    activation: str | None = None

    @property
    def parameters(self) -> int:
        return math.prod(self.weight_shape) + self.bias * self.out_channels

    def group_inputs(self, out_channel: int) -> range:
        """The input channels that feed one output channel."""
        width = self.in_channels // self.groups
        group = out_channel // (self.out_channels // self.groups)
        return range(group * width, (group + 1) * width)


Reduction = Max | Average | Pad | Conv


def permuted(shape: Shape, order: Shape | None) -> Shape:
    return shape if order is None else tuple(shape[i] for i in order)


def reordered(array: Array, order: Shape | None) -> Array:
    """Unlike `transpose`, None keeps the order."""
    return array if order is None else array.transpose(order)


def inverse(order: Shape | None) -> Shape | None:
    return None if order is None else tuple(order.index(i) for i in range(len(order)))


@dataclass(frozen=True)
class Plan:
    """`order` permutes the caller's tensors so that the spatial axes come last.

    Kernels and pictures work on *planes*: arrays shaped (batch, channels, *spatial).
    A `refused` plan exists only to be drawn beside an error.
    """

    input_shape: Shape
    axes: tuple[Axis, ...]
    reduction: Reduction
    dtype: str = "float32"
    order: Shape | None = None
    steps: tuple[tuple[Step, ...], ...] = ()
    rule: Rule = "other"
    notes: tuple[str, ...] = ()
    refused: bool = False

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def conv(self) -> Conv | None:
        return self.reduction if isinstance(self.reduction, Conv) else None

    @property
    def weight_shape(self) -> Shape | None:
        return self.conv.weight_shape if self.conv else None

    @property
    def transposed(self) -> bool:
        return self.conv is not None and self.conv.transposed

    @property
    def pools(self) -> bool:
        return isinstance(self.reduction, Max | Average)

    @property
    def leading(self) -> Shape:
        return permuted(self.input_shape, self.order)[: -self.rank]

    @property
    def batch(self) -> int:
        return math.prod(self.leading[:-1])

    @property
    def in_channels(self) -> int:
        return self.leading[-1] if self.leading else 1

    @property
    def out_channels(self) -> int:
        return self.conv.out_channels if self.conv else self.in_channels

    @property
    def lengths(self) -> Shape:
        return tuple(axis.length for axis in self.axes)

    @property
    def counts(self) -> Shape:
        return tuple(axis.count for axis in self.axes)

    @property
    def kernel(self) -> Shape:
        return tuple(axis.kernel for axis in self.axes)

    @property
    def output_shape(self) -> Shape:
        leading = (*self.leading[:-1], self.out_channels) if self.leading else ()
        return permuted((*leading, *self.counts), inverse(self.order))

    @property
    def output_dtype(self) -> str:
        return (self.conv and self.conv.output_dtype) or self.dtype

    @property
    def taps_per_output(self) -> int:
        channels = self.conv.in_channels // self.conv.groups if self.conv else 1
        return channels * math.prod(self.kernel)

    @property
    def work(self) -> int:
        """Taps read in all: a convolution's multiply-adds. Inserted zeros are not multiplied."""
        sites = math.prod(self.lengths if self.transposed else self.counts)
        return self.batch * self.out_channels * sites * self.taps_per_output

    def to_planes(self, x: Array) -> Array:
        return reordered(x, self.order).reshape(self.batch, self.in_channels, *self.lengths)

    def output_planes(self, y: Array) -> Array:
        return reordered(y, self.order).reshape(self.batch, self.out_channels, *self.counts)

    def from_planes(self, y: Array) -> Array:
        ordered = y.reshape(permuted(self.output_shape, self.order))
        return np.ascontiguousarray(reordered(ordered, inverse(self.order)))
