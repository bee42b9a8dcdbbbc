"""Checks on a convolution's weight, channels and groups."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from stridelens.ops.base.wording import counted
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.geometry.axis import Axis, Shape, ceil_div
from stridelens.ops.geometry.plan import permuted

from . import arguments, changes, layout, tensors
from .fixes import Fix
from .invalid_calls import InvalidCall, invalid_call, on_axis, quoted
from .request import Request
from .signature import is_integers


def _suitable_weight(request: Request) -> Request:
    rank, named = layout.rank_of(request), request.role_value("kernel")
    given = request.weight or ()
    kernel = (
        named if is_integers(named) and len(named) == rank else given[-1:] * rank or (3,) * rank
    )
    if len(given) == rank + 2:
        return replace(request, weight=tuple(max(1, size) for size in given))
    return changes.with_weight(
        request, layout.channels_of(request), tuple(max(1, k) for k in kernel)
    )


def weight_shape(request: Request, may_be_empty: int | None = None) -> Shape:
    """The weight of a call that does not itself say what shape that has."""
    weight, rank = request.weight, request.rank
    if weight is None:
        cause = f"{request.name} needs the weight's shape"
        raise InvalidCall(
            request, cause, None, (Fix(_suitable_weight(request)),), "Give yours if it differs."
        )
    if len(weight) != rank + 2 or any(n == 0 and i != may_be_empty for i, n in enumerate(weight)):
        raise invalid_call(
            request,
            f"The weight {weight} is not {rank + 2} sizes of at least 1",
            _suitable_weight(request),
            raises=request.framework.shape_error,
            advice="A weight has two channel sizes, and a kernel size for each axis.",
        )
    return weight


def need_weight(request: Request, expected: Shape, raises: str = "") -> None:
    if request.weight not in (None, expected):
        cause = f"The weight is {request.weight}, but this layer's is {expected}"
        raises = raises or request.framework.shape_error
        raise invalid_call(request, cause, replace(request, weight=expected), raises=raises)


def need_kernel_of_weight(request: Request, name: str, weight: Shape) -> None:
    if arguments.per_axis(request, name, weight[2:]) != weight[2:]:
        cause = f"{quoted(request, name)} disagrees with the weight {weight}"
        raise invalid_call(request, cause, *arguments.with_values(request, name, weight[2:]))


def _with_filters(request: Request, filters: int) -> Request:
    param = request.operator.with_role("out_channels")
    return (
        changes.with_arg(request, param, filters)
        if param
        else changes.with_weight(request, filters)
    )


def need_divisible(
    request: Request, what: str, channels: int, groups: int, raises: str = ""
) -> None:
    if not channels % groups:
        return
    filters = request.role_value("out_channels") or layout.filters_of(request)
    inputs = request.role_value("in_channels") or layout.channels_of(request)
    candidates = []
    if param := request.operator.with_role("groups"):
        common = math.gcd(inputs, filters)
        nearest = max(n for n in range(1, min(groups, 4096) + 1) if not common % n)
        candidates.append(changes.with_arg(request, param, nearest))
    if not inputs % groups:
        candidates.append(_with_filters(request, ceil_div(filters, groups) * groups))
    cause = f"{groups} groups do not divide {what}={channels}"
    raise invalid_call(request, cause, *candidates, raises=raises)


def _channel_fixes(request: Request, channels: int, expected: int) -> Iterator[Fix]:
    dim = layout.dims_of(request).channels
    assert dim is not None
    moved = tensors.in_other_layout(request)
    yield from (fix for fix in moved if layout.channels_of(fix.request) == expected)
    yield Fix(changes.with_size(request, dim, channels))
    yield Fix(replace(request, shape=changes.replaced(request.shape, dim, expected)))


def convolution(
    request: Request, weight: Shape, channels: int, groups: int, transposed: bool, **options: Any
) -> Conv:
    """Check a weight against the input's channels and the bias."""
    raises = request.framework.shape_error
    first, second = permuted(weight, options.get("weight_order"))[:2]
    need_divisible(request, "in_channels" if transposed else "out_channels", first, groups, raises)
    expected, filters = (first, second * groups) if transposed else (second * groups, first)
    if channels != expected:
        cause = (
            f"The weight {weight} with {counted(groups, 'group')} expects "
            f"{counted(expected, 'input channel')}, and the input has {channels}"
        )
        raise invalid_call(
            request, cause, *_channel_fixes(request, channels, expected), raises=raises
        )
    if request.bias not in (None, (filters,)):
        cause = f"The bias is {request.bias} for {counted(filters, 'output channel')}"
        raise invalid_call(request, cause, replace(request, bias=(filters,)), raises=raises)
    return Conv(channels, filters, weight, groups, **options)


def need_output_padding_below(
    request: Request, name: str, axes: Sequence[Axis], values: Shape
) -> None:
    bounds = [max(axis.stride, axis.dilation) for axis in axes]
    for index, (axis, value) in enumerate(zip(axes, values, strict=True)):
        if value >= bounds[index]:
            cause = (
                f"{name}={value} {on_axis(request, index)} is below neither "
                f"the stride ({axis.stride}) nor the dilation ({axis.dilation})"
            )
            raise invalid_call(
                request, cause, with_output_padding_below(request, name, values, bounds)
            )


def with_output_padding_below(
    request: Request, name: str, values: Shape, bounds: Sequence[int]
) -> Request:
    lowered = tuple(min(value, bound - 1) for value, bound in zip(values, bounds, strict=True))
    return request.changed(**{name: lowered})
