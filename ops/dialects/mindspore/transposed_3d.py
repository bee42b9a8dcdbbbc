"""ops.Conv3DTranspose, and the cell that wraps it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, tensors, weights
from stridelens.ops.operators.invalid_calls import invalid_call, on_axis
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.request import Operator, Request

from . import conv, framework, transposed
from .framework import MINDSPORE

_MOST_TAPS = 343
_MOST_DEPTH_STRIDE = 256
_UNDOCUMENTED = "Its documentation does not mention this."
_PARAMS = (
    replace(params.IN_CHANNELS, name="in_channel"),
    replace(params.OUT_CHANNELS, name="out_channel"),
    params.KERNEL,
    conv.MODE,
    params.choice(
        "pad_mode", ("valid", "same", "pad"), "How the output is cropped.", "pad_mode", "pad"
    ),
    framework.sides("pad", 3, "Cropped"),
    params.STRIDE,
    params.DILATION,
    conv.GROUP,
    params.OUTPUT_PADDING,
    framework.data_format(3),
    replace(params.APPLIED_INPUT, aliases=("x", "dout")),
    conv.APPLIED_WEIGHT,
    replace(params.BIAS, help="Must be None.", role="", applied=True),
)


def _axes(request: Request, kernel: Shape) -> tuple[list[Axis], Shape]:
    stride, dilation = (framework.per_axis(request, role) for role in ("stride", "dilation"))
    if dilation[0] != 1:
        cause = f"dilation={dilation[0]} on the depth axis is not 1"
        raise invalid_call(
            request, cause, request.changed(dilation=(1, *dilation[1:])), advice=_UNDOCUMENTED
        )
    crops, output_padding = framework.pads(request), framework.per_axis(request, "output_padding")
    if any(output_padding):
        framework.need_pad_mode(request, "output_padding")
    if math.prod(kernel) > _MOST_TAPS:
        cause = f"The kernel has {math.prod(kernel)} elements, more than {_MOST_TAPS}"
        raise invalid_call(
            request,
            cause,
            request.changed(kernel_size=tuple(min(7, size) for size in kernel)),
            advice=_UNDOCUMENTED,
        )
    if stride[0] > _MOST_DEPTH_STRIDE:
        cause = f"stride={stride[0]} on the depth axis is above {_MOST_DEPTH_STRIDE}"
        raise invalid_call(
            request,
            cause,
            request.changed(stride=(_MOST_DEPTH_STRIDE, *stride[1:])),
            advice=_UNDOCUMENTED,
        )
    tensors.need_dimensions(request, 5)
    axes = axes_of(request.shape[2:], kernel, stride, dilation, crops)
    weights.need_output_padding_below(request, "output_padding", axes, output_padding)
    return axes, output_padding


def _differences_from_page(request: Request, axes: Sequence[Axis], pad_mode: str) -> Iterator[str]:
    if pad_mode == "same" and max(0, axes[0].span - axes[0].stride) % 2:
        yield "the odd cell of the depth crop is at the tail, not the front"
    if pad_mode != "pad" and any(axis.stride > axis.span for axis in axes):
        yield "cells of zeros are appended, because a stride is larger than the kernel"
    if any(
        axis.low + axis.high != 2 * pad for axis, pad in zip(axes, _first_pads(axes), strict=True)
    ):
        yield "each axis loses its own two numbers of pad, not 2 × pad[i]"
    if request["group"] > 1:
        yield "the output has out_channel channels, not out_channel // group"
    if request["pad_mode"] != pad_mode:
        yield "pad_mode ignores letter case"
    if request.call.typed_by_position > 4:
        yield "the order after kernel_size is mode, pad_mode, pad, stride"


def _first_pads(axes: Sequence[Axis]) -> Shape:
    """pad[0], pad[1] and pad[2], which the page's formula takes for depth, height and width."""
    return axes[0].low, axes[0].high, axes[1].low


def _primitive_weight(request: Request) -> Shape:
    inputs, outputs, groups = (
        arguments.integer(request, name) for name in ("in_channel", "out_channel", "group")
    )
    weights.need_divisible(request, "out_channel", outputs, groups)
    weights.need_divisible(request, "in_channel", inputs, groups, "RuntimeError")
    return (inputs, outputs // groups, *framework.per_axis(request, "kernel"))


def _lower(request: Request) -> Plan:
    is_cell = framework.is_cell(request)
    weight = conv.cell_weight(request) if is_cell else _primitive_weight(request)
    has_bias = is_cell and arguments.flag(request, "has_bias")
    groups, pad_mode = request["group"], arguments.choice(request, "pad_mode", any_case=True)
    conv.need_mode(request)
    framework.need_channels_first(request)
    axes, output_padding = _axes(request, weight[2:])
    if request.get("bias"):
        advice = "Add it to the result. The documentation says ValueError."
        raise invalid_call(
            request,
            "A bias is not supported",
            request.changed(bias=None),
            raises="TypeError",
            advice=advice,
        )
    tensors.need_dtype(request, ("float32", "float16"))
    tensors.need_equal_dtypes(request)
    weights.need_weight(request, weight, "ValueError")
    filters = weights.convolution(request, weight, request.shape[1], groups, True, bias=has_bias)
    for index, (axis, extra) in enumerate(zip(axes, output_padding, strict=True)):
        if extra >= axis.stride:
            cause = f"output_padding={extra} {on_axis(request, index)} is not below the stride"
            strides = [each.stride for each in axes]
            less = weights.with_output_padding_below(
                request, "output_padding", output_padding, strides
            )
            raise invalid_call(
                request,
                cause,
                less,
                raises="RuntimeError",
                advice=f"That holds on a CPU. {_UNDOCUMENTED}",
            )
    sized = [
        transposed.sized(axis, pad_mode, extra)
        for axis, extra in zip(axes, output_padding, strict=True)
    ]
    differences = () if is_cell else _differences_from_page(request, axes, pad_mode)
    notes = tuple(f"Unlike what MindSpore's documentation says, {text}." for text in differences)
    if groups > 1:
        notes += ("This is the result on a CPU. On Ascend, the documentation allows one group.",)
    if any(output_padding):
        notes += ("The documentation says that Atlas A2 does not support output_padding.",)
    return planning.fitting(
        request, planning.plan_of(request, sized, filters, notes=notes), 0, "RuntimeError"
    )


_CELL = (
    *conv.cell_window(3, "Cropped"),
    params.DILATION,
    conv.GROUP,
    params.OUTPUT_PADDING,
    conv.HAS_BIAS,
    *conv.INITS,
    framework.data_format(3),
    *params.ignored("dtype"),
)
OPERATORS = (
    framework.operator("nn.Conv3dTranspose", transposed.FAMILY, _CELL, _lower, 3, transposed=True),
    Operator(
        "mindspore.ops.Conv3DTranspose",
        MINDSPORE,
        "Conv3DTranspose",
        _PARAMS,
        _lower,
        3,
        transposed=True,
    ),
)
