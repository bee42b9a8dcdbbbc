"""nn.Conv1d to nn.Conv3d, the primitives that they wrap, and ops.conv1d to ops.conv3d."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, tensors, weights
from stridelens.ops.operators.invalid_calls import InvalidCall, invalid_call, quoted
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind, Param, is_integers
from stridelens.ops.symbolic import sizes as symbolic

from . import framework
from .framework import RANKS, is_cell, operator, raising

GROUP = replace(params.GROUPS, name="group")
MODE = Param("mode", Kind.OTHER, 1, "Must be 1.")
HAS_BIAS = replace(params.BIAS_FLAG, name="has_bias", default=False)
INITS = params.ignored("weight_init", "bias_init")
APPLIED_WEIGHT = replace(params.WEIGHT, default=True, applied=True)


def need_mode(request: Request) -> None:
    if "mode" in request.call.args and arguments.integer(request, "mode") != 1:
        raise invalid_call(request, f"{quoted(request, 'mode')} is not 1", request.changed(mode=1))


def window_setting(request: Request, role: str) -> Shape:
    """A 2-D cell has a check of its own for a tuple's length."""
    given = request[framework.name_of(request, role)]
    if request.rank == 2 and is_integers(given) and len(given) != 2 and is_cell(request):
        with raising("TypeError"):
            return framework.per_axis(request, role)
    if request.name.endswith("Conv2D") and role != "kernel":
        framework.need_no_four(request, role)
    if request.rank == 1 and request.operator.functional:
        with raising("ValueError"):
            return framework.per_axis(framework.with_tuples(request, role), role, lone=True)
    return framework.per_axis(request, role)


def cell_weight(request: Request) -> Shape:
    inputs, outputs = (arguments.integer(request, f"{end}_channels") for end in ("in", "out"))
    groups = arguments.integer(request, "group")
    weights.need_divisible(request, "in_channels", inputs, groups)
    weights.need_divisible(request, "out_channels", outputs, groups)
    pair = (
        (inputs, outputs // groups) if request.operator.transposed else (outputs, inputs // groups)
    )
    return (*pair, *window_setting(request, "kernel"))


def need_cell_weight(request: Request, weight: Shape) -> None:
    """A 1-D cell is given a 3-D weight and keeps it as a 4-D one, so both are its own."""
    if request.rank > 1 or request.weight != (*weight[:2], 1, weight[2]):
        weights.need_weight(request, weight)


def kept_weight_notes(request: Request, weight: Shape) -> Iterator[str]:
    if request.rank == 1 and is_cell(request):
        kept = (*weight[:2], 1, weight[2])
        yield f"The cell takes weight_init as {weight}, and keeps and saves it as {kept}."


def need_tensors(request: Request) -> None:
    tensors.need_dimensions(request, request.rank + 2)
    framework.need_cells(request)
    tensors.need_equal_dtypes(request)
    framework.need_dtype(request, ("float32", "float16"))


def _weight(request: Request) -> Shape:
    if is_cell(request):
        return cell_weight(request)
    if request.operator.functional:
        return weights.weight_shape(request)
    outputs, groups = (arguments.integer(request, name) for name in ("out_channel", "group"))
    kernel = window_setting(request, "kernel")
    tensors.need_dimensions(request, request.rank + 2)
    given = request.weight[1:2] if request.weight else ()
    return (outputs, *(given or (max(1, request.shape[1] // groups),)), *kernel)


def _convolution(request: Request, weight: Shape, has_bias: bool) -> Conv:
    groups = arguments.integer(request, framework.name_of(request, "groups"))
    need_tensors(request)
    if request.operator.functional:
        weights.need_divisible(request, "the input's channels", request.shape[1], groups)
    with raising("RuntimeError") if request.rank < 3 else nullcontext():
        if not request.operator.functional:
            need_cell_weight(request, weight)
        return weights.convolution(request, weight, request.shape[1], groups, False, bias=has_bias)


def _sized(axis: Axis, mode: str, rank: int) -> size_rules.Sized:
    if mode == "same":
        return size_rules.same(axis)
    return size_rules.pooled_as_in_c(axis) if (rank, mode) == (3, "pad") else size_rules.floor(axis)


@symbolic.muted
def _too_small(invalid: InvalidCall, plan: Plan, mode: str) -> InvalidCall:
    """Which of MindSpore's checks a window that does not fit runs into, if any."""
    # Shape inference lets sizes of −1 and −2 through, as they stand for unknown ones.
    if min(plan.counts) < -2 or (plan.rank < 3 and any(a.padded < a.kernel for a in plan.axes)):
        return invalid
    # oneDNN divides toward zero, and must agree that there is no window.
    agrees = (plan.rank, mode) == (3, "pad") or all(
        axis.padded >= axis.span or axis.padded == axis.span - axis.stride for axis in plan.axes
    )
    if agrees and min(plan.counts) == 0:
        return replace(invalid, certain=False, advice="MindSpore returns an empty tensor.")
    return replace(invalid, raises="RuntimeError")


def _lower(request: Request) -> Plan:
    weight = _weight(request)
    has_bias = arguments.flag(request, "has_bias") if is_cell(request) else request.get("bias")
    stride, dilation = (window_setting(request, role) for role in ("stride", "dilation"))
    # The 3-D primitive ignores letter case, and the 2-D one does not.
    mode = arguments.choice(request, "pad_mode", any_case=request.rank == 3)
    is_function = request.operator.functional
    given = framework.with_tuples(request, "padding") if is_function else request
    pads = framework.pads(given, lone=is_function and request.rank == 1)
    need_mode(request)
    framework.need_channels_first(request)
    conv = _convolution(request, weight, bool(has_bias))
    axes = planning.axes_of(request.shape[2:], weight[2:], stride, dilation, pads)
    sized = [_sized(axis, mode, request.rank) for axis in axes]
    plan = planning.plan_of(request, sized, conv, notes=tuple(kept_weight_notes(request, weight)))
    try:
        return planning.fitting(request, plan)
    except InvalidCall as invalid:
        raise _too_small(invalid, plan, mode) from None


def cell_window(rank: int, verb: str) -> tuple[Param, ...]:
    """From in_channels to padding."""
    padding = replace(params.PADDING, help=f"{verb} on both sides.")
    return (
        params.IN_CHANNELS,
        params.OUT_CHANNELS,
        params.KERNEL,
        params.STRIDE,
        framework.pad_mode("same", "valid", "pad"),
        framework.sides("padding", rank, verb) if rank > 1 else padding,
    )


def _operators(rank: int) -> Iterator[Operator]:
    layout = [framework.data_format(rank)] if rank > 1 else []
    cell = (*cell_window(rank, "Added"), params.DILATION, GROUP, HAS_BIAS, *INITS, *layout)
    cell = (*(cell if rank > 1 else framework.strict(*cell)), *params.ignored("dtype"))
    yield operator(f"nn.Conv{rank}d", "Convolution", cell, _lower, rank)
    mode = framework.pad_mode("valid", "same", "pad")
    window = (params.STRIDE, mode, params.PADDING, params.DILATION, params.GROUPS)
    function = (params.WEIGHT, params.BIAS, *window)
    yield operator(f"ops.conv{rank}d", "Convolution", function, _lower, rank)
    if rank > 1:
        outputs, pad = (
            replace(params.OUT_CHANNELS, name="out_channel"),
            framework.sides("pad", rank),
        )
        primitive = (outputs, params.KERNEL, MODE, mode, pad, params.STRIDE, params.DILATION, GROUP)
        signature = (*primitive, *layout, APPLIED_WEIGHT)
        yield operator(f"ops.Conv{rank}D", "Convolution", signature, _lower, rank)


OPERATORS = tuple(each for rank in RANKS for each in _operators(rank))
