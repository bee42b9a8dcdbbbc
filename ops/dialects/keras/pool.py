"""MaxPooling and AveragePooling."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.compute.formats import FLOATS, INTEGERS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry.plan import Plan, permuted
from stridelens.ops.operators import arguments, params, planning, tensors
from stridelens.ops.operators.invalid_calls import invalid_call
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import (
    REQUIRED,
    Param,
)

from .checks import DATA_FORMAT, PADDING, STRIDES, channel_order, window_sizes, with_backend_note
from .framework import RANKS, layer


def _lower_pool(request: Request, reduction: Max | Average) -> Plan:
    kernel = arguments.per_axis(request, "pool_size")
    stride = arguments.per_axis(request, "strides", default=kernel)
    padding, order = (
        arguments.choice(request, "padding", "InvalidArgumentError", True),
        channel_order(request),
    )
    integers = (*INTEGERS, "uint16") if isinstance(reduction, Max) and request.rank < 3 else ()
    tensors.need_dtype(request, (*FLOATS, *integers), "InvalidArgumentError")
    if request.rank == 3 and (own := request["dtype"]) in ("float64", "float16"):
        invalid = own == "float64" and isinstance(reduction, Max)
        raise invalid_call(
            request,
            f"TensorFlow has no 3-D pool for {own} on a CPU",
            request.changed(dtype=None),
            raises="InvalidArgumentError" if invalid else "NotFoundError",
        )
    shape = permuted(request.shape, order)
    tensors.need_cells(request, shape[1:])
    axes = axes_of(shape[2:], kernel, stride, (1,) * request.rank)
    plan = planning.plan_of(request, window_sizes(axes, padding), reduction, order=order)
    plan = with_backend_note(plan, padding)
    # oneDNN's max pool raises where TensorFlow's own kernels return an empty tensor.
    fewest = int(isinstance(reduction, Max) and request.dtype in FLOATS)
    return planning.fitting(request, plan, fewest, "InvalidArgumentError")


def _layers(rank: int) -> Iterator[Operator]:
    def pool(default: Any) -> tuple[Param, ...]:
        size = replace(params.KERNEL, name="pool_size", default=default)
        return (size, replace(STRIDES, default=None), PADDING, DATA_FORMAT)

    maximum = partial(_lower_pool, reduction=Max())
    average = partial(_lower_pool, reduction=Average("input"))
    yield layer("MaxPooling{}D", "MaxPooling", pool(2), maximum, rank, "MaxPool{}D")
    yield layer("AveragePooling{}D", "AveragePooling", pool(REQUIRED), average, rank, "AvgPool{}D")


OPERATORS = tuple(operator for rank in RANKS for operator in _layers(rank))
