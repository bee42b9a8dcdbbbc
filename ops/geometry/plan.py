"""What every call lowers to: axes, a reduction and a memory layout."""

import math
from dataclasses import dataclass, field

import numpy as np

from .axis import Array, Axis, Shape
from .reduction import Filters, Reduction
from .size_rules import Rule, Step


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
    A `refused` plan exists only to be drawn beside an error. Words are no part of equality.
    """

    input_shape: Shape
    axes: tuple[Axis, ...]
    reduction: Reduction
    dtype: str = "float32"
    order: Shape | None = None
    steps: tuple[tuple[Step, ...], ...] = field(default=(), compare=False)
    rule: Rule = "other"
    notes: tuple[str, ...] = field(default=(), compare=False)
    refused: bool = False

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def filters(self) -> Filters | None:
        return self.reduction if isinstance(self.reduction, Filters) else None

    @property
    def weight_shape(self) -> Shape | None:
        return self.filters.weight_shape if self.filters else None

    @property
    def transposed(self) -> bool:
        return self.axes[0].transposed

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
        return self.filters.out_channels if self.filters else self.in_channels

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
        return self.reduction.result_dtype(self.dtype)

    @property
    def taps_per_output(self) -> int:
        channels = self.filters.in_channels // self.filters.groups if self.filters else 1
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
