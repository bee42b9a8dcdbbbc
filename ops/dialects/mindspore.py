"""mindspore.ops.Conv3DTranspose, as version 2.10 behaves on a CPU."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import params
from stridelens.ops.operators.request import Request, axes_of
from stridelens.ops.operators.signature import Framework, Kind, Operator, Param

if TYPE_CHECKING:
    from stridelens.ops.layers.layer import Layer

_MOST_TAPS = 343
_MOST_DEPTH_STRIDE = 256
_UNDOCUMENTED = "Its page does not mention this."
_PARAMS = (
    replace(params.IN_CHANNELS, name="in_channel"),
    replace(params.OUT_CHANNELS, name="out_channel"),
    params.KERNEL,
    Param("mode", Kind.OTHER, 1, "Must be 1."),
    params.choice("pad_mode", ("valid", "same", "pad"), "How the output is cropped.", "pad_mode"),
    Param("pad", Kind.SIDES, 0, "Cropped: head, tail, top, bottom, left, right.", "padding", 0),
    params.STRIDE,
    params.DILATION,
    replace(params.GROUPS, name="group"),
    params.OUTPUT_PADDING,
    params.choice("data_format", ("NCDHW",), "The only layout."),
    replace(params.APPLIED_INPUT, aliases=("x", "dout")),
    replace(params.WEIGHT, default=True, applied=True),
    replace(params.BIAS, help="Must be None.", role="", applied=True),
)


def _axes(request: Request, pad_mode: str) -> tuple[list[Axis], Shape]:
    kernel, stride = request.per_axis("kernel_size"), request.per_axis("stride")
    dilation, crops = request.per_axis("dilation"), request.sides("pad")
    if dilation[0] != 1:
        fix = f"Use dilation={(1, *dilation[1:])}. {_UNDOCUMENTED}"
        raise request.refusal(f"dilation={dilation[0]} on the depth axis is not 1", fix)
    given_back = request.per_axis("output_padding")
    for name, used in (("pad", any(map(any, crops))), ("output_padding", any(given_back))):
        if used and pad_mode != "pad":
            cause = f'{request.quoted(name)} is not zero while pad_mode is "{pad_mode}"'
            raise request.refusal(cause, f'Use pad_mode="pad", or {name}=0.')
    if math.prod(kernel) > _MOST_TAPS:
        cause = f"The kernel has {math.prod(kernel)} taps, more than {_MOST_TAPS}"
        raise request.refusal(cause, f"Use a kernel such as 7×7×7 or smaller. {_UNDOCUMENTED}")
    if stride[0] > _MOST_DEPTH_STRIDE:
        cause = f"stride={stride[0]} on the depth axis is above {_MOST_DEPTH_STRIDE}"
        raise request.refusal(cause, f"Use stride={_MOST_DEPTH_STRIDE}. {_UNDOCUMENTED}")
    request.need_dimensions(5)
    axes = axes_of(request.shape[2:], kernel, stride, dilation, crops)
    request.need_output_padding_below("output_padding", axes, given_back)
    return axes, given_back


def _sized(axis: Axis, pad_mode: str, given_back: int) -> size_rules.Sized:
    if pad_mode == "same":
        return size_rules.transposed_to(axis, axis.length * axis.stride)
    if pad_mode == "valid":
        given_back = max(0, axis.stride - axis.span)
    return size_rules.transposed(axis, given_back)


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


def _lower(request: Request) -> Plan:
    inputs, outputs = request.integer("in_channel"), request.integer("out_channel")
    groups, pad_mode = request.integer("group"), request.choice("pad_mode", any_case=True)
    if request.integer("mode") != 1:
        raise request.refusal(f"{request.quoted('mode')} is not 1", "Use mode=1.")
    request.choice("data_format")
    axes, given_back = _axes(request, pad_mode)
    if request["bias"]:
        fix = "Add it to the result. The page says ValueError."
        raise request.refusal("A bias is not supported", fix, "TypeError")
    request.need_dtype(("float32", "float16"))
    request.need_equal_dtypes()
    request.need_divisible("out_channel", outputs, groups)
    request.need_divisible("in_channel", inputs, groups, "RuntimeError")
    weight = (inputs, outputs // groups, *(axis.kernel for axis in axes))
    request.need_weight(weight, "ValueError")
    conv = request.convolution(weight, request.shape[1], groups, True, given_back=given_back)
    for index, (axis, extra) in enumerate(zip(axes, given_back, strict=True)):
        if extra >= axis.stride:
            cause = f"output_padding={extra} {request.on_axis(index)} is not below the stride"
            fix = f"On a CPU, use output_padding={axis.stride - 1}. {_UNDOCUMENTED}"
            raise request.refusal(cause, fix, "RuntimeError")
    sized = [_sized(axis, pad_mode, extra) for axis, extra in zip(axes, given_back, strict=True)]
    differences = _differences_from_page(request, axes, pad_mode)
    notes = tuple(f"Unlike what MindSpore's page says, {text}." for text in differences)
    return request.fitting(request.plan(sized, conv, notes=notes), 0, "RuntimeError")


def _snippet(layer: Layer) -> str:
    plan = layer.plan
    assert plan.conv
    return (
        "import mindspore\n\n"
        f"x = mindspore.ops.ones({plan.input_shape}, mindspore.{plan.dtype})\n"
        f"w = mindspore.ops.ones({plan.conv.weight_shape}, mindspore.{plan.dtype})\n"
        f"y = {layer.request.call}(x, w)\n"
        f"print(y.shape)  # {plan.output_shape}"
    )


MINDSPORE = Framework("MindSpore", _snippet, tuples_only=True)
OPERATORS = (
    Operator("mindspore.ops.Conv3DTranspose", MINDSPORE, "Conv3DTranspose", _PARAMS, _lower, 3),
)
