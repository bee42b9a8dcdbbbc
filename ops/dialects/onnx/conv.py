"""Conv and ConvTranspose."""

from dataclasses import replace

from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, tensors, weights
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import (
    Kind,
    Param,
)

from .checks import (
    AUTO_PAD,
    DILATIONS,
    INPUT,
    KERNEL,
    PADS,
    STRIDES,
    fitted,
    left_to_the_runtime,
    need_spatial_axes,
    window_axes,
    window_sizes,
)
from .framework import node


def _convolution(request: Request, transposed: bool) -> tuple[Conv, list[Axis]]:
    need_spatial_axes(request)
    tensors.need_equal_dtypes(request, "InferenceError")
    weight = weights.weight_shape(request)
    arguments.per_axis(request, "kernel_shape", weight[2:])
    axes = window_axes(request, weight[2:])
    groups, bias = arguments.integer(request, "group"), bool(request["bias"])
    with left_to_the_runtime("Fail"):
        weights.need_kernel_of_weight(request, "kernel_shape", weight)
    if transposed:
        weights.need_divisible(request, "in_channels", request.shape[1], groups)
    with left_to_the_runtime("InvalidArgument" if transposed else "Fail"):
        conv = weights.convolution(request, weight, request.shape[1], groups, transposed, bias=bias)
    return conv, axes


def _lower_conv(request: Request) -> Plan:
    conv, axes = _convolution(request, transposed=False)
    return fitted(request, planning.plan_of(request, window_sizes(request, axes), conv))


def _lower_conv_transpose(request: Request) -> Plan:
    conv, axes = _convolution(request, transposed=True)
    output_padding = arguments.per_axis(request, "output_padding", (0,) * request.rank)
    auto_pad = request["auto_pad"]
    sizes = None
    if request["output_shape"] is not None:
        sizes = arguments.integers(request, "output_shape", (request.rank,), scalar=False)
    elif auto_pad.startswith("SAME"):
        sizes = tuple(axis.length * axis.stride for axis in axes)
    with left_to_the_runtime("InvalidArgument"):
        weights.need_output_padding_below(request, "output_padding", axes, output_padding)
    if sizes is None:
        sized = list(map(size_rules.transposed, axes, output_padding))
    else:
        odd_at_start = [auto_pad != "SAME_UPPER"] * request.rank
        sized = list(map(size_rules.transposed_to, axes, sizes, odd_at_start, output_padding))
    return fitted(request, planning.plan_of(request, sized, conv))


_OPERANDS = (INPUT, replace(params.WEIGHT, default=True), replace(params.BIAS, aliases=("b",)))
_GROUP = replace(params.GROUPS, name="group")
_CONV = (*_OPERANDS, replace(KERNEL, default=None), STRIDES, PADS, DILATIONS, AUTO_PAD, _GROUP)
_TRANSPOSED_ONLY = (
    replace(params.OUTPUT_PADDING, default=None),
    Param("output_shape", Kind.OTHER, None, "The size wanted; it sets pads."),
)
OPERATORS = (
    node("Conv", _CONV, _lower_conv),
    node("ConvTranspose", (*_CONV, *_TRANSPOSED_ONLY), _lower_conv_transpose, transposed=True),
)
