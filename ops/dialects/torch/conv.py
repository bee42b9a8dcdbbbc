"""nn.Conv, nn.ConvTranspose and their functional forms."""

from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.compute.formats import FLOATS, INTEGERS
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Conv, Plan
from stridelens.ops.operators import params
from stridelens.ops.operators.request import Request, axes_of, both_sides
from stridelens.ops.operators.signature import Kind, Operator, Param, SideOrder, is_integers

from .framework import RANKS, TORCH
from .pad import check_reach, with_mode

_PADDING = replace(params.PADDING, choices=("valid", "same"))
_CROP = replace(params.PADDING, help="Cells cropped from both sides of the output.")
_PADDING_MODE = params.choice(
    "padding_mode", ("zeros", "reflect", "replicate", "circular"), "What the padding holds."
)
_OUTPUT_SIZE = Param(
    "output_size", Kind.OTHER, None, "The size wanted; it sets output_padding.", applied=True
)


def _is_module(request: Request) -> bool:
    return not request.call.operator.functional


def _module_weight(request: Request, transposed: bool) -> Shape:
    groups = request.integer("groups", "ValueError")
    inputs, outputs = request.integer("in_channels"), request.integer("out_channels")
    request.need_divisible("in_channels", inputs, groups, "ValueError")
    request.need_divisible("out_channels", outputs, groups, "ValueError")
    channels = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    weight = (*channels, *request.per_axis("kernel_size"))
    request.need_weight(weight)
    return weight


def _convolution(request: Request, transposed: bool) -> tuple[Conv, list[Axis]]:
    """The checked channels, and the axes without their padding."""
    rank = request.rank
    weight = _module_weight(request, transposed) if _is_module(request) else None
    stride = request.per_axis("stride", lone=True)
    dilation = request.per_axis("dilation", lone=True)
    request.need_dimensions(rank + 1, rank + 2)
    weight = weight or request.weight_shape()
    channels, groups = request.shape[-rank - 1], request.integer("groups")
    conv = request.convolution(weight, channels, groups, transposed, bias=bool(request["bias"]))
    if request.shape[: -rank - 1] != (0,):
        request.need_cells(request.shape[-rank:])
    request.need_equal_dtypes("RuntimeError")
    narrow_integers = INTEGERS[1:] if not transposed and set(dilation) == {1} else ()
    request.need_dtype((*FLOATS, "int64", *narrow_integers), "NotImplementedError")
    return conv, axes_of(request.shape[-rank:], weight[2:], stride, dilation)


def _padded(axes: list[Axis], padding: Shape) -> list[Axis]:
    pairs = zip(axes, both_sides(padding), strict=True)
    return [replace(axis, low=low, high=high) for axis, (low, high) in pairs]


def _named_padding(request: Request) -> str | None:
    if not isinstance(request["padding"], str):
        return None
    raises = "ValueError" if _is_module(request) else "RuntimeError"
    name: str = request.choice("padding", raises)
    for index, stride in enumerate(request.per_axis("stride", lone=True)):
        if name == "same" and stride != 1:
            raise request.refusal(
                f'padding="same" needs stride=1, and it is {stride} {request.on_axis(index)}',
                "Use stride=1, or pad first with F.pad and use padding=0.",
                raises,
            )
    return name


def _lower_forward(request: Request) -> Plan:
    named = _named_padding(request)
    mode: Any = request.choice("padding_mode", "ValueError") if _is_module(request) else "zeros"
    conv, axes = _convolution(request, transposed=False)
    if named is None and mode == "zeros":
        axes = _padded(axes, request.per_axis("padding", lone=True))
    elif named is None:
        # Other modes go through F.pad, which lets a negative pad crop.
        axes = _padded(axes, request.integers("padding", (request.rank,)))
    if mode != "zeros":
        axes = [with_mode(axis, mode) for axis in axes]
    sized = [size_rules.same(axis) if named == "same" else size_rules.floor(axis) for axis in axes]
    check_reach(request, [each.axis for each in sized])
    notes: tuple[str, ...] = ()
    if named == "same":
        pads = SideOrder.LAST_AXIS_FIRST.written([(s.axis.low, s.axis.high) for s in sized])
        notes = (f'For padding="same", PyTorch builds F.pad(x, {pads}), last axis first.',)
    return request.fitting(request.plan(sized, conv, notes=notes))


def _output_padding_for_size(request: Request, axes: list[Axis]) -> Shape:
    wanted = request["output_size"]
    smallest = tuple(size_rules.transposed(axis).axis.count for axis in axes)
    if not is_integers(wanted):
        raise request.wrong_type("output_size", "a tuple of integers", smallest)
    if len(wanted) not in (request.rank, len(request.shape)):
        cause = f"{request.quoted('output_size')} is neither the spatial nor the whole shape"
        raise request.refusal(cause, f"Use output_size={smallest}.", "ValueError")
    sizes = wanted[-request.rank :]
    for index, (axis, least, size) in enumerate(zip(axes, smallest, sizes, strict=True)):
        if not least <= size < least + axis.stride:
            cause = f"output_size={size} {request.on_axis(index)} cannot be reached"
            fix = f"Use a size from {least} to {least + axis.stride - 1}."
            raise request.refusal(cause, fix, "ValueError")
    return tuple(size - least for size, least in zip(sizes, smallest, strict=True))


def _lower_transposed(request: Request) -> Plan:
    if _is_module(request):
        request.choice("padding_mode", "ValueError")
    conv, axes = _convolution(request, transposed=True)
    axes = _padded(axes, request.per_axis("padding", lone=True))
    if request.get("output_size") is None:
        given_back = request.per_axis("output_padding", lone=True)
    else:
        given_back = _output_padding_for_size(request, axes)
    request.need_output_padding_below("output_padding", axes, given_back)
    sized = list(map(size_rules.transposed, axes, given_back))
    return request.fitting(request.plan(sized, replace(conv, given_back=given_back)))


def _operators(rank: int) -> tuple[Operator, ...]:
    module = (params.IN_CHANNELS, params.OUT_CHANNELS, params.KERNEL, params.STRIDE)
    function = (params.INPUT, params.WEIGHT, params.BIAS, params.STRIDE)
    placement = (*params.ignored("device", "dtype"), params.APPLIED_INPUT)
    forward = (_PADDING, params.DILATION, params.GROUPS)
    backward = (_CROP, params.OUTPUT_PADDING, params.GROUPS)
    zeros_only = replace(_PADDING_MODE, choices=("zeros",))
    convolution = partial(
        Operator, framework=TORCH, family="Convolution", lower=_lower_forward, rank=rank
    )
    transposed = partial(convolution, family="Transposed convolution", lower=_lower_transposed)
    backward_module = (*backward, params.BIAS_FLAG, params.DILATION, zeros_only)
    return (
        convolution(
            f"nn.Conv{rank}d",
            params=(*module, *forward, params.BIAS_FLAG, _PADDING_MODE, *placement),
        ),
        convolution(f"F.conv{rank}d", params=(*function, *forward), functional=True),
        transposed(
            f"nn.ConvTranspose{rank}d", params=(*module, *backward_module, *placement, _OUTPUT_SIZE)
        ),
        transposed(
            f"F.conv_transpose{rank}d",
            params=(*function, *backward, params.DILATION),
            functional=True,
        ),
    )


OPERATORS = tuple(operator for rank in RANKS for operator in _operators(rank))
