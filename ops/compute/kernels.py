"""Running a plan on whole tensors."""

import math

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan, reordered
from stridelens.ops.geometry.reduction import Operands, Result

from . import formats


def _operands(
    plan: Plan, x: Array, weight: Array | None, bias: Array | None, indices: Array | None
) -> Operands:
    cell_bytes = formats.storage(plan.output_dtype).itemsize
    limits.RUN_BYTES.check(math.prod(plan.output_shape) * cell_bytes - x.nbytes)
    if plan.filters and weight is not None:
        weight = reordered(weight, plan.filters.weight_order)
    indices = None if indices is None else plan.to_planes(indices)
    return Operands(plan.axes, plan.dtype, plan.to_planes(x), weight, bias, indices)


def run(
    plan: Plan,
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    indices: Array | None = None,
) -> Result:
    """Tensors are in the caller's layout and already have the plan's shapes and dtypes."""
    # NaN and infinity are results here, as they are in every framework.
    with np.errstate(all="ignore"):
        result = plan.reduction.run(_operands(plan, x, weight, bias, indices))
    if isinstance(result, tuple):
        return plan.from_planes(result[0]), plan.from_planes(result[1])
    return plan.from_planes(result)


def need_gradient(plan: Plan) -> None:
    if formats.is_integer(plan.dtype):
        raise Error(f"An input of {plan.dtype} has no gradient. Use a float dtype.")


def backward(
    plan: Plan,
    gradient: Array,
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    indices: Array | None = None,
) -> Array:
    """The input's gradient, given the output's."""
    need_gradient(plan)
    if not gradient.size or not x.size:
        return np.zeros_like(x)
    planes = plan.output_planes(gradient).astype(formats.accumulator(plan.dtype), copy=False)
    with np.errstate(all="ignore"):
        result = plan.reduction.backward(_operands(plan, x, weight, bias, indices), planes)
    return plan.input_from_planes(formats.cast(result, plan.dtype))


def values_of(result: Result) -> Array:
    return result[0] if isinstance(result, tuple) else result


def named(result: Result) -> dict[str, Array]:
    if isinstance(result, tuple):
        return {"values": result[0], "indices": result[1]}
    return {"values": result}
