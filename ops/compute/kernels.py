"""Running a plan on whole tensors."""

import math

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan, reordered
from stridelens.ops.geometry.reduction import Operands, Result


def run(plan: Plan, x: Array, weight: Array | None = None, bias: Array | None = None) -> Result:
    """Tensors are in the caller's layout and already have the plan's shapes and dtypes."""
    limits.RUN_CELLS.check(math.prod(plan.output_shape))
    if plan.filters and weight is not None:
        weight = reordered(weight, plan.filters.weight_order)
    # NaN and infinity are results here, as they are in every framework.
    with np.errstate(all="ignore"):
        result = plan.reduction.run(
            Operands(plan.axes, plan.dtype, plan.to_planes(x), weight, bias)
        )
    if isinstance(result, tuple):
        return plan.from_planes(result[0]), plan.from_planes(result[1])
    return plan.from_planes(result)


def values_of(result: Result) -> Array:
    return result[0] if isinstance(result, tuple) else result


def named(result: Result) -> dict[str, Array]:
    if isinstance(result, tuple):
        return {"values": result[0], "indices": result[1]}
    return {"values": result}
