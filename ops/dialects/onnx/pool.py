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
    need_spatial_axes,
    switch,
    window_axes,
    window_sizes,
)
from .framework import FLOAT_OPSETS, node
from .opsets import since

_FIRST_OPSET_THAT_INFERS_THE_DROP = 22


def pool_plan(request: Request, reduction: Reduction) -> Plan:
    opset = request["opset"]
    kernel = request["kernel_shape"]
    if is_integers(kernel) and kernel:
        tensors.need_dimensions(request, len(kernel) + 2)
    need_spatial_axes(request)
    axes, ceil_mode = (
        window_axes(request, arguments.per_axis(request, "kernel_shape")),
        switch(request, "ceil_mode"),
    )
    plan = planning.fitting(
        request, planning.plan_of(request, window_sizes(request, axes, ceil_mode), reduction)
    )
    notes = []
    if opset and opset < _FIRST_OPSET_THAT_INFERS_THE_DROP and any(a.dropped for a in plan.axes):
        declared = (*plan.leading, *(axis.total for axis in plan.axes))
        notes.append(
            f"At opset {opset}, shape inference declares {declared}: it keeps the dropped window. "
            f"Use opset {_FIRST_OPSET_THAT_INFERS_THE_DROP}, or explicit pads with ceil_mode=0."
        )
    if ceil_mode and request["auto_pad"] == "VALID":
        notes.append("The specification rounds VALID down even with ceil_mode=1; runtimes may not.")
    if any(max(axis.low, axis.high) >= axis.kernel for axis in plan.axes):
        notes.append("ONNX Runtime refuses pads that are not smaller than kernel_shape.")
    return replace(plan, notes=tuple(notes))


def _lower_max(request: Request) -> Plan:
    order: Literal["tensor", "tensor-column-major"]
    order = "tensor-column-major" if switch(request, "storage_order") else "tensor"
    return pool_plan(request, Max(order if switch(request, "return_indices") else None))


def _lower_average(request: Request) -> Plan:
    # ONNX's conformance cases and reference evaluator count the cells past the edge too.
    counts_all = switch(request, "count_include_pad")
    plan = pool_plan(request, Average("kernel" if counts_all else "input"))
    if not counts_all or not any(axis.overhang for axis in plan.axes):
        return plan
    note = (
        "The specification divides by the whole kernel; "
        "ONNX Runtime leaves out cells past the edge."
    )
    return replace(plan, notes=(*plan.notes, note))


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
