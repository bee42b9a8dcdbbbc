"""Ascend CANN's aclnn convolutions. These follow the documentation; no hardware was run."""

from dataclasses import replace
from typing import Any

from stridelens.ops.base.wording import counted, listed
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, changes, params, planning, tensors, weights
from stridelens.ops.operators.invalid_calls import invalid_call, on_axis
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import REQUIRED, Kind, Pairs, Param, SideOrder, both_sides

_NOT_RUN = "This dialect follows Ascend's documentation and was not run on Ascend hardware."
_WIDE_FLOATS = ("float32", "float16", "bfloat16")
_MOST_ATLAS_SIZE = 1_000_000
_MOST_SIDE = 255
_MOST_CONV3D_KERNEL = 511
_MOST_QUANT_STRIDE = 63

_STRIDE = replace(params.STRIDE, default=None)
_PADDING = replace(
    params.PADDING, default=None, help="One number for each axis, or two in 1-D and 2-D."
)
_DILATION = replace(params.DILATION, default=None)
_WINDOW = (_STRIDE, _PADDING, _DILATION)
_TRANSPOSITION = (
    Param("transposed", Kind.FLAG, False, "Run a transposed convolution.", "transposed"),
    replace(params.OUTPUT_PADDING, name="outputPadding", default=None),
    params.GROUPS,
)
_OUTPUT = Param("output", Kind.TENSOR, None, aliases=("out",))
_SOC = params.choice(
    "soc", ("950", "A2", "A3"), "The Ascend chip. This keyword is stridelens's own."
)
_MATH = params.choice(
    "cubeMathType", (0, 1, 2, 3), "0 keeps the dtype, 1 and 3 use HF32, 2 uses float16."
)


def _is_atlas(request: Request) -> bool:
    soc = str(request["soc"]).upper()
    return (soc if soc in _SOC.choices else arguments.choice(request, "soc")) != "950"


def _need_at_most(request: Request, role: str, values: Shape, most: int, last: int) -> None:
    """Bound a value on the last axes."""
    first = max(0, len(values) - last)
    for index in range(first, len(values)):
        if values[index] > most:
            cause = (
                f"The {role} is {values[index]} {on_axis(request, index)}, "
                f"above the limit of {most} on soc={request['soc']}"
            )
            bounded = (*values[:first], *(min(value, most) for value in values[first:]))
            if role == "pad":
                raise invalid_call(request, cause, request.changed(pad=most))
            raise invalid_call(request, cause, changes.with_role(request, role, bounded))


def _need_atlas_sizes(request: Request, weight: Shape, most: int = _MOST_ATLAS_SIZE) -> None:
    if _is_atlas(request) and (size := max(*request.shape, *weight)) > most:
        cause = f"A tensor has a size of {size:,}, above the limit of {most:,} on A2 and A3"
        raise invalid_call(request, cause, advice="Split the tensor.")


def _promoted(request: Request, transposed: bool) -> str:
    narrow = ("hifloat8", "float8_e4m3fn") if transposed else ("hifloat8",)
    allowed = _WIDE_FLOATS + (() if _is_atlas(request) else narrow)
    pair = request.dtype_of(0), request.dtype_of(1)
    for dtype in pair:
        if dtype not in allowed:
            kind = "transposed" if transposed else "forward"
            cause = f"A {kind} convolution on soc={request['soc']} does not take {dtype}"
            raise invalid_call(
                request,
                cause,
                tensors.with_dtype(request, "float16"),
                advice=f"It takes {listed(allowed, 'or')}.",
            )
    if pair[0] == pair[1]:
        return pair[0]
    if set(pair) <= set(_WIDE_FLOATS):
        return "float32"
    raise invalid_call(
        request,
        f"{pair[0]} does not pair with {pair[1]}",
        *(tensors.with_dtype(request, dtype) for dtype in pair),
    )


def _bias_dtype(request: Request, promoted: str, transposed: bool) -> str:
    narrow = promoted not in _WIDE_FLOATS
    dtype = request.dtypes[2] if len(request.dtypes) > 2 else "float32" if narrow else promoted
    if not request["bias"]:
        return dtype
    if narrow and transposed:
        raise invalid_call(
            request,
            f"A transposed {promoted} convolution takes no bias",
            request.changed(bias=None),
        )
    allowed = (promoted,) if _is_atlas(request) and not narrow else _WIDE_FLOATS
    if dtype not in allowed:
        cause = f"The bias is {dtype} on soc={request['soc']}"
        raise invalid_call(
            request,
            cause,
            tensors.with_dtype(request, request.dtype_of(0), request.dtype_of(1), allowed[0]),
        )
    return dtype


def _number_formats(request: Request, transposed: bool = False) -> dict[str, Any]:
    promoted, math_type = _promoted(request, transposed), arguments.choice(request, "cubeMathType")
    if math_type == 2 and "bfloat16" in (promoted, request.dtype):
        raise invalid_call(
            request, "cubeMathType=2 does not take bfloat16", request.changed(cubeMathType=0)
        )
    operand_format = None
    if promoted == "float32":
        if math_type == 0 and _is_atlas(request):
            cause = "cubeMathType=0 does not take float32 on A2 and A3"
            raise invalid_call(
                request,
                cause,
                request.changed(cubeMathType=1),
                tensors.with_dtype(request, "float16"),
            )
        hf32 = "hf32-11" if _is_atlas(request) else "hf32-10"
        operand_format = (None, hf32, "float16", hf32)[math_type]
    return {
        "bias": bool(request["bias"]),
        "weight_dtype": request.dtype_of(1),
        "bias_dtype": _bias_dtype(request, promoted, transposed),
        "output_dtype": promoted,
        "operand_format": operand_format,
    }


def _pads(request: Request, two_sided: bool) -> Pairs:
    rank = request.rank
    if request["padding"] is None:
        return both_sides((0,) * rank)
    flat = arguments.integers(
        request, "padding", (2 * rank, rank) if two_sided else (rank,), scalar=False
    )
    pairs = both_sides(flat) if len(flat) == rank else SideOrder.PAIRS.pairs(flat)
    arguments.need_minimum(request, "padding", list(map(min, pairs)))
    return pairs


def _axes(request: Request, weight: Shape, two_sided: bool) -> list[Axis]:
    ones = (1,) * request.rank
    stride, dilation = (
        arguments.per_axis(request, "stride", ones),
        arguments.per_axis(request, "dilation", ones),
    )
    return axes_of(request.shape[2:], weight[2:], stride, dilation, _pads(request, two_sided))


def _forward_plan(request: Request, axes: list[Axis], conv: Conv, **options: Any) -> Plan:
    options.setdefault("notes", (_NOT_RUN,))
    plan = planning.plan_of(request, [size_rules.floor(axis) for axis in axes], conv, **options)
    empty = 0 in plan.lengths or not conv.in_channels
    planning.fitting(request, plan, fewest=0 if empty else 1)
    if empty and not _is_atlas(request):
        spatial = all(axis.length or not axis.count for axis in plan.axes)
        if not spatial or 0 not in plan.output_shape:
            cause = (
                f"The input {request.shape} is empty where the output {plan.output_shape} is not"
            )
            raise invalid_call(request, cause, tensors.with_cells(request))
    return plan


def _transposed_plan(request: Request, axes: list[Axis], conv: Conv) -> Plan:
    output_padding = arguments.per_axis(request, "outputPadding", (0,) * request.rank)
    weights.need_output_padding_below(request, "outputPadding", axes, output_padding)
    if _is_atlas(request):
        _need_at_most(request, "kernel", conv.weight_shape[2:], _MOST_SIDE, last=2)
    else:
        tensors.need_cells(request, request.shape[1:])
    for index, axis in enumerate(axes):
        reach = axis.span - 1
        if request.rank == 3 and index > 0 and not 0 <= reach - axis.low <= _MOST_SIDE:
            cause = (
                f"dilation·(kernel − 1) − padding is {reach - axis.low} "
                f"{on_axis(request, index)}, outside 0 to {_MOST_SIDE}"
            )
            pads = [each.low for each in axes]
            pads[index] = min(max(axis.low, reach - _MOST_SIDE), reach)
            raise invalid_call(request, cause, request.changed(padding=pads))
    sized = list(map(size_rules.transposed, axes, output_padding))
    plan = planning.plan_of(request, sized, conv, notes=(_NOT_RUN,))
    return planning.fitting(request, plan, fewest=0)


def _lower_convolution(request: Request) -> Plan:
    tensors.need_dimensions(request, 3, 4, 5)
    transposed, rank = arguments.flag(request, "transposed"), request.rank
    no_channels = request.shape[1] == 0 and not transposed and not _is_atlas(request)
    weight = weights.weight_shape(request, may_be_empty=1 if no_channels else None)
    _need_atlas_sizes(request, weight)
    axes = _axes(request, weight, two_sided=rank == 2 or (rank == 1 and not transposed))
    numbers = _number_formats(request, transposed)
    groups = arguments.integer(request, "groups")
    conv = weights.convolution(request, weight, request.shape[1], groups, transposed, **numbers)
    if transposed:
        return _transposed_plan(request, axes, conv)
    if rank == 3 and _is_atlas(request):
        _need_at_most(request, "kernel", weight[2:], _MOST_CONV3D_KERNEL, last=2)
    return _forward_plan(request, axes, conv)


def _lower_depthwise(request: Request) -> Plan:
    tensors.need_dimensions(request, 4)
    tensors.need_cells(request, request.shape[1:2])
    weight, channels = weights.weight_shape(request), request.shape[1]
    if weight[1] != 1 or weight[0] % channels:
        cause = f"The weight {weight} is not (a multiple of {channels}, 1, height, width)"
        raise invalid_call(request, cause, changes.with_weight(request, channels))
    weights.need_kernel_of_weight(request, "kernelSize", weight)
    if request.dtype != "hifloat8":
        tensors.need_equal_dtypes(request)
    _need_atlas_sizes(request, weight)
    conv = weights.convolution(
        request, weight, channels, channels, False, **_number_formats(request)
    )
    return _forward_plan(request, _axes(request, weight, two_sided=False), conv)


def _lower_tbc(request: Request) -> Plan:
    tensors.need_dimensions(request, 3)
    weight, pad = weights.weight_shape(request), arguments.integer(request, "pad")
    if not request["bias"]:
        raise invalid_call(request, "aclnnConvTbc has no bias", request.changed(bias=True))
    _need_at_most(request, "pad", (pad,), _MOST_SIDE, last=1)
    _need_atlas_sizes(request, weight)
    numbers = _number_formats(request)
    conv = weights.convolution(
        request, weight, request.shape[2], 1, False, weight_order=(2, 1, 0), **numbers
    )
    axis = Axis(request.shape[0], weight[0], low=pad, high=pad)
    return _forward_plan(request, [axis], conv, order=(1, 2, 0))


def _scales(request: Request, filters: int) -> tuple[float, ...]:
    given = request["scale"]
    scales = given if isinstance(given, list) else [1.0 if given is None else given]
    if not all(isinstance(scale, int | float) for scale in scales):
        raise arguments.wrong_type(request, "scale", "a number or a list of numbers")
    if isinstance(given, list) and len(scales) != filters:
        cause = f"scale has {counted(len(scales), 'number')} for {filters} output channels"
        raise invalid_call(request, cause, advice="Give one for each channel, or a single number.")
    return tuple(scales)


def _lower_quantised(request: Request) -> Plan:
    tensors.need_dimensions(request, 5)
    weight = weights.weight_shape(request)
    if {request.dtype_of(0, "int8"), request.dtype_of(1, "int8")} != {"int8"}:
        raise invalid_call(
            request, "The input and weight are not both int8", tensors.with_dtype(request, "int8")
        )
    for name in ("offset", "transposed", "groups", "offsetx", "roundMode"):
        if request[name] != (fixed := request.operator.param(name).default):
            raise invalid_call(
                request, f"{name} is not supported here", request.changed(**{name: fixed})
            )
    axes = _axes(request, weight, two_sided=False)
    for what, values, most in (
        ("stride", [axis.stride for axis in axes], _MOST_QUANT_STRIDE),
        ("padding", [axis.low for axis in axes], _MOST_SIDE),
        ("dilation", [axis.dilation for axis in axes], _MOST_SIDE),
    ):
        _need_at_most(request, what, tuple(values), most, last=2)
        _need_at_most(request, what, tuple(values), _MOST_ATLAS_SIZE, last=3)
    _need_atlas_sizes(request, weight, _MOST_ATLAS_SIZE - 1)
    bias_dtype = request.dtypes[2] if len(request.dtypes) > 2 else "float32"
    if bias_dtype not in _WIDE_FLOATS:
        raise invalid_call(
            request,
            f"The bias is {bias_dtype}",
            tensors.with_dtype(request, "int8", "int8", "float32"),
        )
    conv = replace(
        weights.convolution(
            request, weight, request.shape[1], 1, False, bias=bool(request["bias"])
        ),
        bias_dtype=bias_dtype,
        output_dtype=arguments.choice(request, "outputDtype"),
        scale=_scales(request, weight[0]),
    )
    notes = [_NOT_RUN]
    if request["scale"] is None:
        notes.append("The values use scale=1. Give the numbers, such as scale=[0.5, 0.25].")
    if request["bias"] and not _is_atlas(request):
        notes.append(
            "The bias is added after the scale, as on A2 and A3. For the 950 the sources disagree."
        )
    return _forward_plan(request, axes, conv, dtype="int8", notes=tuple(notes))


_INVALID = "ACLNN_ERR_PARAM_INVALID"
ASCEND = Framework(
    "Ascend CANN",
    _INVALID,
    _INVALID,
    _INVALID,
    _INVALID,
    list,
    broadcasts=False,
    error_verb="returns",
)
_OPERANDS = (params.INPUT, params.WEIGHT)
_ENDING = (_OUTPUT, _MATH, _SOC)
_QUANTISED = (
    Param("scale", Kind.OTHER, None, "A number, or one for each output channel.", "scale"),
    Param("offset", Kind.TENSOR, None, "Must be None."),
    *_WINDOW,
    *(replace(param, kind=Kind.OTHER, role="", help="Not supported.") for param in _TRANSPOSITION),
    Param("offsetx", Kind.OTHER, 0, "Must be 0."),
    Param("roundMode", Kind.OTHER, None, "Must be None."),
    _OUTPUT,
    params.choice("outputDtype", ("float16", "bfloat16"), "Stands for the output tensor's dtype."),
    _SOC,
)
_KERNEL_SIZE = replace(params.KERNEL, name="kernelSize", default=None)
_TBC = (replace(params.BIAS, default=REQUIRED), Param("pad", Kind.INTEGER, 0, "0 to 255.", "", 0))
OPERATORS = tuple(
    Operator(
        f"aclnn{name}",
        ASCEND,
        name,
        (*_OPERANDS, *signature),
        lower,
        rank,
        functional=True,
        time_first=lower is _lower_tbc,
        depthwise=lower is _lower_depthwise,
    )
    for name, signature, lower, rank in (
        (
            "Convolution",
            (params.BIAS, *_WINDOW, *_TRANSPOSITION, *_ENDING),
            _lower_convolution,
            None,
        ),
        ("ConvDepthwise2d", (_KERNEL_SIZE, params.BIAS, *_WINDOW, *_ENDING), _lower_depthwise, 2),
        ("ConvTbc", (*_TBC, *_ENDING), _lower_tbc, 1),
        ("QuantConvolution", (params.BIAS, *_QUANTISED), _lower_quantised, 3),
    )
)
