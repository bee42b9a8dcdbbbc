"""MaxPool and AveragePool."""

from dataclasses import replace
from typing import Literal

from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Reduction
from stridelens.ops.operators import arguments, params, planning, tensors
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import (
    Kind,
    Param,
    is_integers,
)

from .checks import (
    AUTO_PAD,
    CEIL_MODE,
    DILATIONS,
    INPUT,
    KERNEL,
    PADS,
    STRIDES,
    fitted,
    need_spatial_axes,
    switch,
    window_axes,
    window_sizes,
)
from .framework import FLOAT_OPSETS, node
from .opsets import since


def pool_plan(request: Request, reduction: Reduction) -> Plan:
    kernel = request["kernel_shape"]
    if is_integers(kernel) and kernel:
        tensors.need_dimensions(request, len(kernel) + 2)
    need_spatial_axes(request)
    axes, ceil_mode = (
        window_axes(request, arguments.per_axis(request, "kernel_shape")),
        switch(request, "ceil_mode"),
    )
    sized = window_sizes(request, axes, ceil_mode)
    return fitted(request, planning.plan_of(request, sized, reduction))


def _lower_max(request: Request) -> Plan:
    order: Literal["tensor", "tensor-column-major"]
    order = "tensor-column-major" if switch(request, "storage_order") else "tensor"
    return pool_plan(request, Max(order if switch(request, "return_indices") else None))


def _lower_average(request: Request) -> Plan:
    # ONNX's conformance cases and reference evaluator count the cells beyond the padding too.
    counts_all = switch(request, "count_include_pad")
    return pool_plan(request, Average("kernel" if counts_all else "input"))


def pool_params(dilations_since: int, ceil_mode_since: int = 10) -> tuple[Param, ...]:
    dilations, ceil_mode = since(DILATIONS, dilations_since), since(CEIL_MODE, ceil_mode_since)
    return (INPUT, KERNEL, STRIDES, PADS, dilations, AUTO_PAD, ceil_mode)


_MAX = (
    *pool_params(dilations_since=10),
    since(Param("storage_order", Kind.FLAG, 0, "Count indices in column-major order."), 8),
    since(
        replace(params.RETURN_INDICES, default=0, help="Stands for the node's second output."), 8
    ),
)
_AVERAGE = (
    *pool_params(dilations_since=19),
    since(replace(params.COUNT_INCLUDE_PAD, default=0), 7),
)
OPERATORS = (
    node("MaxPool", _MAX, _lower_max, dtypes={**FLOAT_OPSETS, "int8": 12, "uint8": 12}),
    node("AveragePool", _AVERAGE, _lower_average),
)
