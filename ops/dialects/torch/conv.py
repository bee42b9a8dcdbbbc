"""nn.Conv, nn.ConvTranspose and their functional forms."""

from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.compute.formats import FLOATS, INTEGERS
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, tensors, weights
from stridelens.ops.operators.invalid_calls import invalid_call, on_axis, quoted
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind, Param, SideOrder, both_sides, is_integers

from . import window_padding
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
    return not request.operator.functional


def _in_channels(request: Request) -> int:
    """A lazy module takes them from its first input."""
    if request.operator.with_role("in_channels"):
        return arguments.integer(request, "in_channels")
    tensors.need_dimensions(request, request.rank + 1, request.rank + 2)
    return request.shape[-request.rank - 1]


def _module_weight(request: Request, transposed: bool) -> Shape:
    groups = arguments.integer(request, "groups", "ValueError")
    inputs, outputs = _in_channels(request), arguments.integer(request, "out_channels")
    weights.need_divisible(request, "in_channels", inputs, groups, "ValueError")
    weights.need_divisible(request, "out_channels", outputs, groups, "ValueError")
    channels = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    weight = (*channels, *arguments.per_axis(request, "kernel_size"))
    weights.need_weight(request, weight)
    return weight


def _convolution(request: Request, transposed: bool) -> tuple[Conv, list[Axis]]:
    """The checked channels, and the axes without their padding."""
    rank = request.rank
    weight = _module_weight(request, transposed) if _is_module(request) else None
    stride = arguments.per_axis(request, "stride", lone=True)
    dilation = arguments.per_axis(request, "dilation", lone=True)
    tensors.need_dimensions(request, rank + 1, rank + 2)
    weight = weight or weights.weight_shape(request)
    channels, groups = request.shape[-rank - 1], arguments.integer(request, "groups")
    conv = weights.convolution(
        request, weight, channels, groups, transposed, bias=bool(request["bias"])
    )
    if request.shape[: -rank - 1] != (0,):
        tensors.need_cells(request, request.shape[-rank:])
    tensors.need_equal_dtypes(request, "RuntimeError")
    narrow_integers = INTEGERS[1:] if not transposed and set(dilation) == {1} else ()
    tensors.need_dtype(request, (*FLOATS, "int64", *narrow_integers), "NotImplementedError")
    return conv, axes_of(request.shape[-rank:], weight[2:], stride, dilation)


def _padded(axes: list[Axis], padding: Shape) -> list[Axis]:
    pairs = zip(axes, both_sides(padding), strict=True)
    return [replace(axis, low=low, high=high) for axis, (low, high) in pairs]


def _unpadded(request: Request) -> list[Axis]:
    return _convolution(request, transposed=False)[1]


def _named_padding(request: Request) -> str | None:
    if not isinstance(request["padding"], str):
        return None
    raises = "ValueError" if _is_module(request) else "RuntimeError"
    strides = (
        arguments.per_axis(request, "stride", lone=True) if request["padding"] == "same" else ()
    )
    with window_padding.keeping_the_amounts(request, partial(_unpadded, request)):
        name: str = arguments.choice(request, "padding", raises)
        for index, stride in enumerate(strides):
            if stride != 1:
                cause = (
                    f'padding="same" needs stride=1, and it is {stride} {on_axis(request, index)}'
                )
                raise invalid_call(request, cause, request.changed(stride=1), raises=raises)
    return name


def _lower_forward(request: Request) -> Plan:
    named = _named_padding(request)
    mode: Any = (
        arguments.choice(request, "padding_mode", "ValueError") if _is_module(request) else "zeros"
    )
    conv, axes = _convolution(request, transposed=False)
    with window_padding.keeping_the_amounts(request, partial(_unpadded, request)):
        if named is None and mode == "zeros":
            axes = _padded(axes, arguments.per_axis(request, "padding", lone=True))
        elif named is None:
            # Other modes go through F.pad, which lets a negative pad crop.
            axes = _padded(axes, arguments.integers(request, "padding", (request.rank,)))
    if mode != "zeros":
        axes = [with_mode(axis, mode) for axis in axes]
    sized = [size_rules.same(axis) if named == "same" else size_rules.floor(axis) for axis in axes]
    check_reach(request, [each.axis for each in sized])
    notes: tuple[str, ...] = ()
    if named == "same":
        pads = SideOrder.LAST_AXIS_FIRST.written([(s.axis.low, s.axis.high) for s in sized])
        how = "" if mode == "zeros" else f', mode="{mode}"'
        notes = (f'For padding="same", PyTorch builds F.pad(x, {pads}{how}), last axis first.',)
    return planning.fitting(request, planning.plan_of(request, sized, conv, notes=notes))


def _output_padding_for_size(request: Request, axes: list[Axis]) -> Shape:
    wanted = request["output_size"]
    smallest = tuple(size_rules.transposed(axis).axis.count for axis in axes)
    if not is_integers(wanted):
        raise arguments.wrong_type(request, "output_size", "a tuple of integers", smallest)
    if len(wanted) not in (request.rank, len(request.shape)):
        cause = f"{quoted(request, 'output_size')} is neither the spatial nor the whole shape"
        raise invalid_call(
            request, cause, request.changed(output_size=smallest), raises="ValueError"
        )
    sizes = wanted[-request.rank :]
    for index, (axis, least, size) in enumerate(zip(axes, smallest, sizes, strict=True)):
        if not least <= size < least + axis.stride:
            cause = f"output_size={size} {on_axis(request, index)} cannot be reached"
            nearest = (
                min(max(n, low), low + a.stride - 1)
                for a, low, n in zip(axes, smallest, sizes, strict=True)
            )
            raise invalid_call(
                request,
                cause,
                request.changed(output_size=tuple(nearest)),
                raises="ValueError",
                advice=f"Sizes from {least} to {least + axis.stride - 1} can.",
            )
    return tuple(size - least for size, least in zip(sizes, smallest, strict=True))


def _lower_transposed(request: Request) -> Plan:
    if _is_module(request):
        arguments.choice(request, "padding_mode", "ValueError")
    conv, axes = _convolution(request, transposed=True)
    axes = _padded(axes, arguments.per_axis(request, "padding", lone=True))
    if request.get("output_size") is None:
        output_padding = arguments.per_axis(request, "output_padding", lone=True)
    else:
        output_padding = _output_padding_for_size(request, axes)
    weights.need_output_padding_below(request, "output_padding", axes, output_padding)
    sized = list(map(size_rules.transposed, axes, output_padding))
    return planning.fitting(request, planning.plan_of(request, sized, conv))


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
    transposed = partial(
        convolution, family="Transposed convolution", lower=_lower_transposed, transposed=True
    )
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


def _lazy(module: Operator) -> Operator:
    name, family = module.name.replace("nn.", "nn.Lazy"), f"Lazy {module.family.lower()}"
    return replace(module, name=name, family=family, params=module.params[1:])


_EAGER = tuple(operator for rank in RANKS for operator in _operators(rank))
OPERATORS = (*_EAGER, *(_lazy(operator) for operator in _EAGER if not operator.functional))
