"""The operations whose rules are known across frameworks. Everything else is "not covered"."""

from dataclasses import replace
from enum import Enum

from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.factored import Factored
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.reductions.padding import Pad
from stridelens.ops.compute.reductions.zero_extended import ZeroExtended
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Reduction


class Operation(Enum):
    MAX = "max pool"
    AVERAGE = "average pool"
    CONVOLUTION = "convolution"
    TRANSPOSED = "transposed convolution"
    PAD = "pad"


# Exact types: a subclass has rules of its own.
_OPERATIONS: dict[type[Reduction], Operation] = {
    Max: Operation.MAX,
    Average: Operation.AVERAGE,
    Conv: Operation.CONVOLUTION,
    Factored: Operation.CONVOLUTION,
    Pad: Operation.PAD,
}


def appends_zeros(plan: Plan) -> bool:
    return isinstance(plan.reduction, ZeroExtended)


def as_usual(plan: Plan) -> Plan:
    """With the output_padding of every framework but MindSpore, whose cells are computed."""
    return replace(plan, reduction=Conv(**vars(plan.reduction))) if appends_zeros(plan) else plan


def operation_of(plan: Plan) -> Operation | None:
    if any(type(axis) is not Axis for axis in plan.axes):
        return None
    found = _OPERATIONS.get(type(plan.reduction))
    if plan.transposed:
        return Operation.TRANSPOSED if found is Operation.CONVOLUTION else None
    return found
