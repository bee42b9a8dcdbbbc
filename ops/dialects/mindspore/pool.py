"""Max and average pools. Each cell or function picks a primitive, whose limits then apply."""

import math
from collections.abc import Iterator
from dataclasses import replace

from stridelens.ops.base.wording import FLT_MAX
from stridelens.ops.compute.formats import INTEGERS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, changes, params, planning, tensors
from stridelens.ops.operators.invalid_calls import invalid_call, on_axis
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind, Param, is_integer, is_integers

from . import framework
from .framework import FLOATS, RANKS, operator

_MAX, _AVERAGE = "Max pool", "Average pool"
_KERNEL = replace(params.KERNEL, default=1)
_STRIDES = replace(params.STRIDE, name="strides")
_STRIDE_OR_KERNEL = replace(
    params.STRIDE, default=None, help=f"{params.STRIDE.help} None means the kernel size."
)
_DIVISOR = Param(
    "divisor_override", Kind.INTEGER, None, "Divide every sum by this number.", minimum=1
)
_DIVISOR_OR_0 = replace(_DIVISOR, default=0, minimum=0, help=f"{_DIVISOR.help} 0 means none.")
_ONLY_WITH_PAD = ("padding", "dilation", "return_indices", "ceil_mode")


def _mode(request: Request) -> str:
    has_modes = "pad_mode" in request.call.args
    return arguments.choice(request, "pad_mode") if has_modes else "pad"


def _window(request: Request, lone: bool) -> tuple[Shape, Shape]:
    """The kernel and the stride. In 1-D, a longer tuple than (3,) is of the wrong type."""
    given = [request.role_value(role) for role in ("kernel", "stride")]
    if request.rank == 1 and any(is_integers(each) and len(each) > 1 for each in given):
        lone = False
    kernel = framework.per_axis(request, "kernel", lone)
    if given[1] is None and _STRIDE_OR_KERNEL in request.operator.params:
        return kernel, kernel
    return kernel, framework.per_axis(request, "stride", lone)


def _axes(request: Request, lone: bool = False) -> list[Axis]:
    """A cell takes an input with no batch axis, and its padding may be a list."""
    rank, is_cell = request.rank, framework.is_cell(request)
    kernel, stride = _window(request, lone)
    listed = ["padding"] if is_cell else ["pad"] if "pad" in request.call.args else []
    given = framework.with_tuples(request, *listed)
    pads = framework.pads(given, lone=is_cell or rank == 1)
    dilation = (1,) * rank
    if "dilation" in request.call.args:
        dilation = framework.per_axis(request, "dilation", lone=is_cell and rank < 3)
    framework.need_channels_first(request)
    tensors.need_dimensions(request, *[rank + 1] * is_cell, rank + 2)
    framework.need_cells(request)
    return planning.axes_of(request.shape[-rank:], kernel, stride, dilation, pads)


def _need_narrow_pads(request: Request, plan: Plan) -> None:
    for index, axis in enumerate(plan.axes):
        if axis.low + axis.high > axis.kernel:
            cause = (
                f"The pads {on_axis(request, index)} add up to {axis.low + axis.high}, "
                f"more than kernel_size={axis.kernel}"
            )
            less = tuple(min(a.low, a.high, a.kernel // 2) for a in plan.axes)
            narrower = changes.with_role(request, "padding", less)
            raise invalid_call(request, cause, narrower, plan=plan)


def _ceil_mode(request: Request) -> bool:
    param = request.operator.with_role("ceil_mode")
    is_left_out = not param or request["ceil_mode"] is param.default
    return not is_left_out and arguments.flag(request, "ceil_mode")


def _need_pad_mode_for_options(request: Request) -> None:
    """A cell asks whether a flag is true, and whether a number is the very default."""
    for param in request.operator.params:
        value, is_flag = request[param.name], param.kind is Kind.FLAG and framework.is_cell(request)
        is_set = bool(value) if is_flag else value != param.default
        is_checked_later = param.name == "padding" and request.rank == 3
        if param.name in _ONLY_WITH_PAD and is_set and not is_checked_later:
            framework.need_pad_mode(request, param.name)


def _max_axis(axis: Axis, mode: str, ceil_mode: bool) -> size_rules.Sized:
    if mode == "same":
        return size_rules.same(axis)
    # Its ⌈(n − k + 1) / s⌉ is 1 for a quotient between −1 and 0.
    if mode == "valid" and axis.kernel - axis.stride <= axis.length < axis.kernel - 1:
        text = "the window is larger than the input, and C's division gives 1"
        step = size_rules.WorkedStep("Round away from zero", text, alert=True)
        return size_rules.Sized(replace(axis, count=1), (step,), "floor")
    return size_rules.pooled(axis, ceil_mode)


def _lower_max(request: Request) -> Plan:
    mode, rank, is_cell = _mode(request), request.rank, framework.is_cell(request)
    _window(request, is_cell and rank == 2)  # its errors come first
    _need_pad_mode_for_options(request)
    has_indices = bool(request.get("return_indices"))
    with_argmax = request.operator.functional or (
        mode == "pad" and (rank < 3 or has_indices or request.get("dilation", 1) != 1)
    )
    is_unpadded = is_cell and rank < 3 and mode != "pad"
    axes = _axes(request.changed(padding=0) if is_unpadded else request, is_cell and rank == 2)
    ceil_mode = bool(request["ceil_mode"]) if is_cell and not with_argmax else _ceil_mode(request)
    sized = [_max_axis(axis, mode, ceil_mode) for axis in axes]
    # Only the 3-D primitive with indices has PyTorch's arithmetic.
    is_pytorchs = with_argmax and request.name != "mindspore.ops.max_pool2d"
    rule = Max(
        "plane" if has_indices else None, -math.inf if is_pytorchs else -FLT_MAX, is_pytorchs
    )
    plan = planning.plan_of(request, sized, rule)
    if mode == "pad":
        _need_narrow_pads(request, plan)
    planning.fitting(request, plan)
    # With signed integers, the primitives that have indices give 0 for a negative maximum.
    signed = INTEGERS[:-1] if with_argmax else ()
    framework.need_dtype(request, (*FLOATS, "uint8") if with_argmax else FLOATS, signed)
    return plan


def _divisor(request: Request) -> int | None:
    name = "divisor_override"
    return None if request.get(name) is None else arguments.integer(request, name) or None


def _is_3d_average(request: Request) -> bool:
    """Whether it is the 3-D primitive, which counts the padding of "same" as the 2-D never does."""
    if not framework.is_cell(request) or request.rank == 3:
        return request.name != "mindspore.ops.AvgPool"
    options = (request["padding"] != 0, request["ceil_mode"], not request["count_include_pad"])
    return request["pad_mode"] == "pad" or any(options) or _divisor(request) is not None


def _average_axis(axis: Axis, mode: str, ceil_mode: bool) -> size_rules.Sized:
    if mode == "same":
        return size_rules.same(axis)
    return size_rules.pooled_as_in_c(axis, True) if ceil_mode else size_rules.floor(axis)


def _need_what_the_kernel_checks(request: Request) -> None:
    """ops.AvgPool leaves these checks to C++."""
    with framework.raising("RuntimeError"):
        _mode(request)
        for name in ("kernel_size", "strides"):
            if is_integer(given := request[name]) or (is_integers(given) and len(given) == 2):
                arguments.need_minimum(request, name, arguments.numbers_meant(given))


def _lower_average(request: Request) -> Plan:
    is_3d, is_cell = _is_3d_average(request), framework.is_cell(request)
    if request.rank == 2 and not is_3d:
        framework.need_no_four(request, "kernel")
        framework.need_no_four(request, "stride")
    if not is_3d and not is_cell:
        _need_what_the_kernel_checks(request)
    mode, divisor, notes = _mode(request), _divisor(request), list[str]()
    axes = _axes(request, lone=is_cell)
    ceil_mode = is_3d and _ceil_mode(request)
    counts_pads = is_3d and arguments.flag(request, "count_include_pad")
    is_sliced = request.rank == 1 and not is_3d and axes[0].length < axes[0].kernel + axes[0].stride
    if is_sliced and mode == "same":
        mode = "valid"
        notes.append('On an input this short, AvgPool1d takes one window and ignores "same".')
    rule = Average(divisor or ("padded" if counts_pads else "input"))
    sized = [_average_axis(axis, mode, ceil_mode) for axis in axes]
    plan = planning.plan_of(request, sized, rule, notes=tuple(notes))
    framework.need_dtype(request, FLOATS, INTEGERS if is_sliced else ())
    if mode == "pad":
        _need_narrow_pads(request, plan)
    return planning.fitting(request, plan, raises="ValueError" if is_sliced else "RuntimeError")


def _cells(rank: int) -> Iterator[Operator]:
    window = (_KERNEL, params.STRIDE, framework.pad_mode("valid", "same", "pad", any_case=True))
    layout = [framework.data_format(2)] if rank == 2 else []
    largest = (params.PADDING, params.DILATION, params.RETURN_INDICES, params.CEIL_MODE, *layout)
    signature = (*(window if rank > 1 else framework.strict(*window)), *framework.strict(*largest))
    yield operator(f"nn.MaxPool{rank}d", _MAX, signature, _lower_max, rank)
    counting = (params.CEIL_MODE, params.COUNT_INCLUDE_PAD, *([_DIVISOR] if rank > 1 else []))
    signature = (*window, *framework.strict(params.PADDING), *counting, *layout)
    yield operator(f"nn.AvgPool{rank}d", _AVERAGE, signature, _lower_average, rank)


def _functions(rank: int) -> Iterator[Operator]:
    if rank > 1:
        # The two ranks take these flags in opposite orders.
        flags = (params.RETURN_INDICES, params.CEIL_MODE)[:: 1 if rank == 2 else -1]
        window = (params.KERNEL, _STRIDE_OR_KERNEL, params.PADDING, params.DILATION, *flags)
        yield operator(f"ops.max_pool{rank}d", _MAX, window, _lower_max, rank)
    padding = framework.sides("padding", rank) if rank > 1 else params.PADDING
    window = (_KERNEL, params.STRIDE) if rank > 1 else framework.strict(_KERNEL, params.STRIDE)
    counting = (params.CEIL_MODE, params.COUNT_INCLUDE_PAD, *([_DIVISOR_OR_0] if rank > 1 else []))
    yield operator(
        f"ops.avg_pool{rank}d", _AVERAGE, (*window, padding, *counting), _lower_average, rank
    )


def _primitives() -> Iterator[Operator]:
    window = (_KERNEL, _STRIDES, framework.pad_mode("valid", "same", any_case=True))
    yield operator("ops.MaxPool", _MAX, (*window, framework.data_format(2)), _lower_max, 2)
    yield operator("ops.AvgPool", _AVERAGE, (*window, framework.data_format(2)), _lower_average, 2)
    window = (_KERNEL, _STRIDES, framework.pad_mode("valid", "same", "pad", any_case=True))
    largest = (framework.sides("pad_list", 3), replace(params.CEIL_MODE, default=None))
    yield operator(
        "ops.MaxPool3D", _MAX, (*window, *largest, framework.data_format(3)), _lower_max, 3
    )
    counting = (params.CEIL_MODE, params.COUNT_INCLUDE_PAD, _DIVISOR_OR_0, framework.data_format(3))
    signature = (*window, framework.sides("pad", 3), *counting)
    yield operator("ops.AvgPool3D", _AVERAGE, signature, _lower_average, 3)


OPERATORS = (
    *(each for form in (_cells, _functions) for rank in RANKS for each in form(rank)),
    *_primitives(),
)
