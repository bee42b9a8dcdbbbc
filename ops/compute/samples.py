"""Demonstration tensors. Each is a function of position, so any part costs only its own size."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan, inverse, permuted, reordered

from . import formats

# Takes one index array for each dimension, shaped to broadcast like those of np.ix_.
Source = Callable[[Sequence[Array]], Array]

INPUTS = {
    "random": "Random integers",
    "ramp": "Counting ramp",
    "pattern": "Rings and ripples",
    "ones": "All ones",
    "fractions": "Random fractions",
    "special": "Ties, NaN and −∞",
}
WEIGHTS = {"edge": "Edge detector", "blur": "Blur", "ones": "Ones", "random": "Random"}
_MOST_RANDOM_CELLS = 2048
_MULTIPLIERS = [np.uint64(0x9E3779B97F4A7C15 * (2 * i + 1) % 2**64) for i in range(10)]


def _noise(index: Sequence[Array], seed: int) -> Array:
    """Uniform in [0, 1): a hash of position, with SplitMix64's mixing constants."""
    terms = (
        part.astype(np.uint64) * factor for part, factor in zip(index, _MULTIPLIERS, strict=False)
    )
    mixed = functools.reduce(np.add, terms) + np.uint64((seed + 1) * 0xD1342543DE82EF95 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((mixed >> np.uint64(40)) / 2**24)


def _ramp(index: Sequence[Array], shape: Shape) -> Array:
    steps = (float(math.prod(shape[dim + 1 :])) for dim in range(len(shape)))
    return functools.reduce(np.add, (part * step for part, step in zip(index, steps, strict=True)))


def _rings(index: Sequence[Array], shape: Shape) -> Array:
    """In [0, 1]: rings across the whole tensor, and ripples that show in a detail."""
    scale = max(sorted(shape[2:])[-2:][0], max(shape[2:]) / 8, 1)
    spatial = list(zip(index[2:], shape[2:], strict=True))
    radius = np.sqrt(sum(((part - size / 2) / scale) ** 2 for part, size in spatial))
    ripple = sum(np.sin(part * (0.9 - 0.25 * (dim % 3))) for dim, (part, _) in enumerate(spatial))
    rings = np.cos(18 * radius + index[0] + 0.7 * index[1])
    return np.asarray(0.5 + 0.38 * rings + 0.12 * ripple / len(spatial))


def _between(low: int, high: int, shares: Array) -> Array:
    return np.asarray(np.floor(low + (high - low) * shares))


def _input_values(plan: Plan, name: str, seed: int, index: Sequence[Array]) -> Array:
    shape = (plan.batch, plan.in_channels, *plan.lengths)
    # Small numbers keep a convolution's sums easy to follow.
    low, high = (-3, 7) if plan.filters else (-15, 40)
    if name == "ramp":
        return _ramp(index, shape)
    if name == "pattern":
        return _between(low if plan.filters else 1, high, _rings(index, shape))
    noise = _noise(index, seed)
    if name == "ones":
        return np.ones(noise.shape)
    if name == "fractions":
        return np.asarray(4 * noise - 2)
    if name == "special" and not formats.is_integer(plan.dtype):
        return np.select([noise < 0.06, noise < 0.2], [np.nan, -np.inf], np.floor(noise * 4))
    return _between(low, high, noise)


def _weight_values(plan: Plan, name: str, seed: int, index: Sequence[Array]) -> Array:
    noise = _noise(index, seed + 1)
    if name == "fractions":
        return noise - 0.5
    if name == "random":
        return np.asarray(np.take([-1.0, 1, 2, 3], (noise * 4).astype(int)))
    values = np.ones(noise.shape)
    for dim, (taps, size) in enumerate(zip(index[2:], plan.kernel, strict=True)):
        tent = 1 + np.minimum(taps, size - 1 - taps)
        if name == "edge":
            slope = dim == plan.rank - 1 and size > 1
            values = values * (np.sign(2 * taps - size + 1) if slope else tent)
        elif name == "blur":
            total = 1 if formats.is_integer(plan.dtype) else (size + 1) ** 2 // 4
            values = values * tent / total
    return values


def _as_dtype(values: Array, dtype: str) -> Array:
    if formats.is_integer(dtype) and values.dtype.kind == "f":
        values = np.fmod(np.nan_to_num(values), 2.0**62).astype(np.int64)
        values = np.abs(values) if dtype.startswith("u") else values
    return formats.cast(values, dtype)


def default_input(plan: Plan) -> str:
    return "random" if math.prod(plan.lengths) <= _MOST_RANDOM_CELLS else "pattern"


def default_weights(plan: Plan) -> str:
    return "random" if plan.transposed else "edge"


class Given(NamedTuple):
    """Whole tensors in the caller's layout, in the order in which kernels take them."""

    x: Array
    weight: Array | None
    bias: Array | None
    indices: Array | None


@dataclass(frozen=True, eq=False)
class Tensors:
    """A plan's operands: the user's own arrays where given, else samples chosen by name."""

    plan: Plan
    values: str = ""
    weights: str = ""
    seed: int = 0
    own_input: Array | None = None
    own_weight: Array | None = None
    own_bias: Array | None = None

    def input(self, index: Sequence[Array]) -> Array:
        """Part of the input, indexed as planes."""
        plan = self.plan
        if self.own_input is not None:
            return formats.cast(plan.to_planes(self.own_input)[tuple(index)], plan.dtype)
        name = self.values or default_input(plan)
        return _as_dtype(_input_values(plan, name, self.seed, index), plan.dtype)

    def weight(self, index: Sequence[Array]) -> Array:
        """Part of the weight, indexed channels first."""
        plan, conv = self.plan, self.plan.filters
        assert conv
        dtype = conv.weight_dtype or plan.dtype
        if self.own_weight is not None:
            return formats.cast(reordered(self.own_weight, conv.weight_order)[tuple(index)], dtype)
        values = _weight_values(plan, self.weights or default_weights(plan), self.seed, index)
        return _as_dtype(values, dtype)

    def bias(self, channels: Array) -> Array | None:
        conv = self.plan.filters
        if not conv or not conv.bias:
            return None
        dtype = conv.bias_dtype or self.plan.dtype
        if self.own_bias is not None:
            return formats.cast(self.own_bias[channels], dtype)
        # A sample bias would spoil the result that someone expects of their own weight.
        return _as_dtype((1.0 + channels % 3) * (self.own_weight is None), dtype)

    def indices(self, index: Sequence[Array]) -> Array:
        """Part of what a max pool might have given with the input: a cell of each window."""
        flat = np.zeros((), np.int64)
        for salt, (axis, cells) in enumerate(zip(self.plan.axes, index[2:], strict=True), start=2):
            first = np.clip(axis.forward().positions(cells.ravel())[:, 0], None, axis.count - 1)
            last = np.minimum(first + axis.kernel, axis.count).reshape(cells.shape)
            first = np.maximum(first, 0).reshape(cells.shape)
            chosen = first + (np.maximum(last - first, 0) * _noise(index, self.seed + salt)).astype(
                np.int64
            )
            flat = flat * axis.count + chosen
        return flat

    def gradient(self, index: Sequence[Array]) -> Array:
        """Part of a gradient for the output: never 0, so that every path shows."""
        return _between(1, 10, _noise(index, self.seed + 9))

    def _like_input(self, source: Source) -> Array:
        plan = self.plan
        return plan.input_from_planes(_whole(source, (plan.batch, plan.in_channels, *plan.lengths)))

    def whole_input(self) -> Array:
        return self._like_input(self.input)

    def whole_gradient(self) -> Array:
        plan = self.plan
        planes = _whole(self.gradient, (plan.batch, plan.out_channels, *plan.counts))
        return plan.from_planes(formats.cast(planes, plan.output_dtype))

    def whole_weight(self) -> Array | None:
        if not (conv := self.plan.filters):
            return None
        weight = _whole(self.weight, permuted(conv.weight_shape, conv.weight_order))
        return reordered(weight, inverse(conv.weight_order))

    def whole(self) -> Given:
        channels = np.arange(self.plan.out_channels if self.plan.filters else 0)
        indices = self._like_input(self.indices) if self.plan.reduction.takes_indices else None
        return Given(self.whole_input(), self.whole_weight(), self.bias(channels), indices)


def _whole(source: Source, shape: Shape) -> Array:
    return source(np.ix_(*map(np.arange, shape)))
