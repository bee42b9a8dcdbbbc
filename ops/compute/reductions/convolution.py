"""The sum of each window's taps times a filter, then a scale, a bias and an activation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stridelens.ops.base.wording import added, number
from stridelens.ops.compute import conv, formats, weighted
from stridelens.ops.geometry.axis import Array, Axis, Cell
from stridelens.ops.geometry.reduction import Filters, Operands, Result, Taps, Windows

from .spelling import MOST_TERMS, as_products, in_a_list, needed

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda y: np.maximum(y, 0),
    "relu6": lambda y: np.clip(y, 0, 6),
    "leaky_relu": lambda y: np.where(y > 0, y, 0.2 * y),
    "elu": lambda y: np.where(y > 0, y, np.expm1(y)),
    "sigmoid": lambda y: 1 / (1 + np.exp(-y)),
    "silu": lambda y: y / (1 + np.exp(-y)),
    "swish": lambda y: y / (1 + np.exp(-y)),
    "softplus": lambda y: np.logaddexp(y, 0),
    "tanh": np.tanh,
}


# The slope of each at z, where it gives y.
_ACTIVATION_SLOPES: dict[str, Callable[[Array, Array], Array]] = {
    "relu": lambda z, _: z > 0,
    "relu6": lambda z, _: (z > 0) & (z < 6),
    "leaky_relu": lambda z, _: np.where(z > 0, 1, 0.2),
    "elu": lambda z, y: np.where(z > 0, 1, y + 1),
    "sigmoid": lambda _, y: y * (1 - y),
    "silu": lambda z, y: y + (1 - y) / (1 + np.exp(-z)),
    "swish": lambda z, y: y + (1 - y) / (1 + np.exp(-z)),
    "softplus": lambda z, _: 1 / (1 + np.exp(-z)),
    "tanh": lambda _, y: 1 - y * y,
}


@dataclass(frozen=True)
class Conv(Filters):
    """`operand_format` is a narrower format that both operands are rounded to first."""

    output_dtype: str | None = None
    operand_format: str | None = None
    scale: tuple[float, ...] = ()
    activation: str | None = None

    def run(self, operands: Operands) -> Result:
        assert operands.weight is not None
        axes, dtype = operands.axes, operands.dtype
        kernel = conv.convolve_transposed if axes[0].transposed else conv.convolve
        x, weight = self.operand(operands.x, dtype), self.operand(operands.weight, dtype)
        per_channel = (-1, *(1,) * len(axes))
        scale = np.reshape(self.scale, per_channel) if self.scale else None
        bias = None if operands.bias is None else operands.bias.reshape(per_channel)
        return self._finish(kernel(x, weight, axes, self.groups), dtype, scale, bias)

    def reduce(self, taps: Taps) -> Windows:
        assert taps.weights is not None
        sums = np.einsum("cwt,ct->w", taps.values, taps.weights)
        scale = np.array([self._scale_of(taps.channel)]) if self.scale else None
        values = self._finish(
            sums.astype(formats.accumulator(taps.dtype)), taps.dtype, scale, taps.bias
        )
        return Windows(taps, values.astype(np.float64))

    @property
    def is_linear(self) -> bool:
        return self.activation not in ACTIVATIONS

    def _activation_slope(self, before: Array) -> Array:
        assert self.activation
        after = ACTIVATIONS[self.activation](before)
        return _ACTIVATION_SLOPES[self.activation](before, after).astype(before.dtype)

    def backward(self, operands: Operands, gradient: Array) -> Array:
        assert operands.weight is not None
        axes, weight = operands.axes, self.operand(operands.weight, operands.dtype)
        if not self.is_linear:
            before = replace(self, activation=None).run(operands)
            gradient = gradient * self._activation_slope(np.asarray(before, gradient.dtype))
        if axes[0].transposed:
            return conv.convolve(gradient, weight, [axis.forward() for axis in axes], self.groups)
        if all(axis.pad_mode == "constant" for axis in axes):
            return conv.convolve_back(gradient, weight, axes, self.groups)
        padded = [replace(a, length=a.padded, low=0, high=0, pad_mode="constant") for a in axes]
        pads = [replace(a, kernel=1, stride=1, dilation=1, count=a.padded) for a in axes]
        return weighted.scatter(conv.convolve_back(gradient, weight, padded, self.groups), pads)

    def slopes(self, result: Windows) -> Array:
        taps = result.taps
        assert taps.weights is not None
        slopes = np.broadcast_to(taps.weights[:, None], taps.values.shape)
        if self.is_linear:
            return slopes
        before = replace(self, activation=None).reduce(taps).values
        return np.asarray(slopes * self._activation_slope(before)[:, None])

    def meaning(self, axes: Sequence[Axis]) -> str:
        if axes[0].transposed:
            adding = "each input cell × kernel is added to one output window"
            return f"transposed convolution: {adding}{self.last_steps}"
        read = self.in_channels // self.groups
        channels = f" over {read} channels" if read > 1 else ""
        summing = f"each output cell is the sum of window × kernel{channels}"
        return f"convolution: {summing}{self.last_steps}"

    @property
    def last_steps(self) -> str:
        steps = (
            (self.scale, "times a scale"),
            (self.bias, "plus a bias"),
            (not self.is_linear, f"then {self.activation}"),
        )
        return "".join(f", {words}" for applies, words in steps if applies)

    def gradient_rule(self) -> str:
        factors = (
            "each weight" if self.is_linear else f"the slope of {self.activation} and each weight"
        )
        return f"each output passes its gradient, times {factors}, to the cell under that weight"

    def factors(self, result: Windows, channel: int) -> tuple[Array, Array] | None:
        taps = result.taps
        if taps.weights is None or not len(taps.weights):
            return None
        values = taps.values[channel]
        return values, np.broadcast_to(taps.weights[channel], values.shape)

    def _scale_of(self, channel: int) -> float:
        return self.scale[channel % len(self.scale)]

    def _finish(self, sums: Array, dtype: str, scale: Array | None, bias: Array | None) -> Array:
        """Scale, add the bias, activate and round. `sums` is overwritten."""
        if scale is not None:
            sums = sums.astype(np.float32) * scale.astype(np.float32)
        if bias is not None:
            sums += bias.astype(sums.dtype)
        if self.operand_format == "float16":
            sums = formats.cast(sums, "float16")
        if self.activation in ACTIVATIONS:
            sums = ACTIVATIONS[self.activation](sums)
        return formats.cast(sums, self.result_dtype(dtype))

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        taps, values = result.taps, result.values.tolist()
        assert taps.weights is not None
        if not len(taps.weights):
            return [[f"no channels = {number(value)}"] for value in values]
        with np.errstate(all="ignore"):
            by_channel = np.einsum("cwt,ct->cw", taps.values, taps.weights)
            others = np.delete(by_channel, channel, axis=0).sum(axis=0).tolist()
        used = (
            taps.kinds == Cell.INPUT if taps.axes[0].transposed else np.ones(taps.kinds.shape, bool)
        )
        cards = []
        for index, own in enumerate(by_channel[channel].tolist()):
            weights = taps.weights[channel][used[index]].tolist()
            read = taps.values[channel, index][used[index]].tolist()
            products = as_products(read, weights) or "no products"
            total = self._total(taps, own, others[index] if len(by_channel) > 1 else None)
            rest = [f"{total} = {number(values[index])}"] if total else []
            cards.append([f"{products} = {number(own)}", *rest])
        return cards

    def scattered(
        self, axes: Sequence[Axis], values: list[float], weights: list[float], index: int
    ) -> str:
        adds, products = f"{number(values[0])} × kernel", [values[0] * w for w in needed(weights)]
        if not products:
            return adds
        if len(products) > MOST_TERMS or len(axes) == 1:
            return f"{adds} = {in_a_list(products)}"
        width = axes[-1].kernel
        rows = (products[first : first + width] for first in range(0, len(products), width))
        return f"{adds} = {', '.join(f'({in_a_list(row)})' for row in rows)}"

    def _total(self, taps: Taps, own: float, others: float | None) -> str:
        """From one channel's sum to the output, or nothing where that sum is the output."""
        steps = [number(own)]
        if others is not None:
            steps.append(f"{added([own, others])} (other channels)")
        if self.scale:
            steps.append(f"[{steps[-1]}] × {number(self._scale_of(taps.channel))} (scale)")
        if taps.bias is not None:
            steps.append(f"{steps[-1]} + {number(float(taps.bias[0]))} (bias)")
        if self.activation in ACTIVATIONS:
            steps.append(f"{self.activation}({steps[-1]})")
        elif (dtype := self.result_dtype(taps.dtype)) not in ("float32", "float64"):
            steps.append(f"{dtype}({steps[-1]})")
        return steps[-1] if len(steps) > 1 else ""

    def operand(self, values: Array, dtype: str) -> Array:
        if self.operand_format:
            values = formats.cast(values, self.operand_format)
        return values.astype(formats.accumulator(dtype), copy=False)

    def result_dtype(self, dtype: str) -> str:
        return self.output_dtype or dtype
