"""Running a plan on whole tensors."""

import math

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Average, Conv, Max, Pad, Plan, reordered

from . import numerics, pad
from .conv import convolve, convolve_transposed
from .pool import average_pool, max_pool, max_pool_with_indices

Result = Array | tuple[Array, Array]


def run(plan: Plan, x: Array, weight: Array | None = None, bias: Array | None = None) -> Result:
    """Tensors are in the caller's layout and already have the plan's shapes and dtypes."""
    limits.RUN_CELLS.check(math.prod(plan.output_shape))
    planes = plan.to_planes(x)
    # NaN and infinity are results here, as they are in every framework.
    with np.errstate(all="ignore"):
        match plan.reduction:
            case Max(indices=None) as rule:
                out = max_pool(planes, plan.axes, rule)
            case Max() as rule:
                out, indices = max_pool_with_indices(planes, plan.axes, rule)
                return plan.from_planes(out), plan.from_planes(indices)
            case Average() as rule:
                out = average_pool(planes, plan.axes, rule)
            case Pad(value=value):
                out = pad.pad(planes, plan.axes, value)
            case Conv() as conv:
                assert weight is not None
                out = _run_conv(plan, conv, planes, weight, bias)
    return plan.from_planes(out)


def values_of(result: Result) -> Array:
    return result[0] if isinstance(result, tuple) else result


def _run_conv(plan: Plan, conv: Conv, x: Array, weight: Array, bias: Array | None) -> Array:
    weight = reordered(weight, conv.weight_order)
    kernel = convolve_transposed if conv.transposed else convolve
    x, weight = numerics.operand(plan, conv, x), numerics.operand(plan, conv, weight)
    sums = kernel(x, weight, plan.axes, conv.groups)
    per_channel = (-1, *(1,) * plan.rank)
    scale = np.reshape(conv.scale, per_channel) if conv.scale else None
    shift = None if bias is None else bias.reshape(per_channel)
    return numerics.finish(plan, conv, sums, scale, shift)
