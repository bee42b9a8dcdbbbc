"""nn.Unfold, nn.Fold and their functional forms."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.base.wording import by, counted
from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.columns import Fold, Unfold
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, tensors
from stridelens.ops.operators.invalid_calls import InvalidCall, invalid_call, quoted
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import both_sides

from .framework import TORCH

_WINDOW = (params.KERNEL, params.DILATION, params.PADDING, params.STRIDE)
_SIZE = params.size_wanted(
    "output_size", "The size of the image that the columns came from.", minimum=1
)


def _sized(request: Request, lengths: Shape) -> list[size_rules.Sized]:
    kernel, dilation, padding, stride = (
        arguments.per_axis(request, param.name, lone=True) for param in _WINDOW
    )
    return list(
        map(size_rules.floor, axes_of(lengths, kernel, stride, dilation, both_sides(padding)))
    )


def _lower_unfold(request: Request) -> Plan:
    tensors.need_dimensions(request, 3, 4)
    sized = _sized(request, request.shape[-2:])
    tensors.need_cells(request, request.shape[-3:])
    plan = planning.fitting(request, planning.plan_of(request, sized, Unfold()))
    tensors.need_dtype(request, (*FLOATS, "bool"), "NotImplementedError")
    return plan


def _windows(request: Request) -> list[size_rules.Sized]:
    return _sized(request, arguments.per_axis(request, "output_size", lone=True))


def _with_columns(request: Request, channels: int) -> Request:
    """The input that the arguments ask for."""
    axes = [each.axis for each in _windows(request)]
    rows, columns = (
        channels * math.prod(a.kernel for a in axes),
        math.prod(max(1, a.count) for a in axes),
    )
    return replace(request, shape=(*request.shape[:-2], rows, columns))


def _follow(old: Request, new: Request) -> Request:
    try:
        return _with_columns(new, max(1, old.shape[-2] // _with_columns(old, 1).shape[-2]))
    except (InvalidCall, IndexError):
        return new


def _sizes_for_columns(request: Request, axes: Sequence[Axis]) -> list[Request]:
    """A square of windows is the likeliest origin of a square number of columns."""
    side = math.isqrt(request.shape[-1])
    sizes = tuple((side - 1) * a.stride + a.span - 2 * a.low for a in axes)
    return [request.changed(output_size=sizes)] if side * side == request.shape[-1] else []


def _lower_fold(request: Request) -> Plan:
    tensors.need_dimensions(request, 2, 3)
    sized = _windows(request)
    axes = [each.axis for each in sized]
    tensors.need_cells(request, request.shape[-2:])
    taps, (rows, columns) = math.prod(axis.kernel for axis in axes), request.shape[-2:]
    if min(axis.count for axis in axes) < 1:
        large_enough = request.changed(
            output_size=tuple(max(a.length, a.span - 2 * a.low) for a in axes)
        )
        raise invalid_call(
            request,
            f"No window of {by(a.span for a in axes)} fits in {quoted(request, 'output_size')}",
            large_enough,
        )
    fitting = _with_columns(request, max(1, rows // taps))
    if rows % taps:
        raise invalid_call(
            request,
            f"A column has {rows} rows, which is no multiple of a window's {taps} cells",
            fitting,
        )
    if columns != fitting.shape[-1]:
        cause = (
            f"{quoted(request, 'output_size')} holds {by(axis.count for axis in axes)} = "
            f"{fitting.shape[-1]} windows, and the input has {counted(columns, 'column')}"
        )
        raise invalid_call(request, cause, *_sizes_for_columns(request, axes), fitting)
    tensors.need_dtype(request, (*FLOATS, "bool"), "NotImplementedError")
    return planning.plan_of(request, list(map(size_rules.reversed_from, sized)), Fold())


def _unfold_example(_: int) -> tuple[dict[str, Any], Shape]:
    return {"kernel_size": 2, "stride": (2, 1)}, (1, 1, 4, 4)


def _fold_example(rank: int) -> tuple[dict[str, Any], Shape]:
    return _unfold_example(rank)[0] | {"output_size": 4}, (1, 4, 6)


_unfold = partial(
    Operator, framework=TORCH, family="Unfold", lower=_lower_unfold, rank=2, example=_unfold_example
)
_fold = partial(
    _unfold,
    family="Fold",
    lower=_lower_fold,
    example=_fold_example,
    transposed=True,
    takes_columns=True,
    follow=_follow,
)
OPERATORS = (
    _unfold("nn.Unfold", params=(*_WINDOW, params.APPLIED_INPUT)),
    _unfold("F.unfold", params=(params.INPUT, *_WINDOW), functional=True),
    _fold("nn.Fold", params=(_SIZE, *_WINDOW, params.APPLIED_INPUT)),
    _fold("F.fold", params=(params.INPUT, _SIZE, *_WINDOW), functional=True),
)
