"""What happens to a convolution's numbers before and after the sums."""

from collections.abc import Callable

import numpy as np

from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Conv, Plan

from . import formats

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


def operand(plan: Plan, conv: Conv, values: Array) -> Array:
    """An input or weight as the multiplier sees it, in the type that holds the sums."""
    if conv.operand_format:
        values = formats.cast(values, conv.operand_format)
    return values.astype(formats.accumulator(plan.dtype), copy=False)


def finish(plan: Plan, conv: Conv, sums: Array, scale: Array | None, bias: Array | None) -> Array:
    """Scale, add the bias, activate and round. `sums` is overwritten."""
    if scale is not None:
        sums = sums.astype(np.float32) * scale.astype(np.float32)
    if bias is not None:
        sums += bias.astype(sums.dtype)
    if conv.operand_format == "float16":
        sums = formats.cast(sums, "float16")
    if conv.activation in ACTIVATIONS:
        sums = ACTIVATIONS[conv.activation](sums)
    return formats.cast(sums, plan.output_dtype)
