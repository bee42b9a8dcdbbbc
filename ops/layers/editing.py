"""Changing one thing about a request. These work on refused requests too."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.operators.request import Request, both_sides
from stridelens.ops.operators.signature import (
    REQUIRED,
    Kind,
    Operator,
    Pairs,
    Param,
    SideOrder,
    is_integer,
    is_integers,
)

from .layer import Layer

_STARTER_SIZES = {1: (12,), 2: (6, 8), 3: (4, 5, 6)}
_SMALL_STARTER_SIZES = {1: (6,), 2: (3, 4), 3: (2, 3, 3)}
_STARTER_VALUES = {"kernel": 3, "in_channels": 1, "out_channels": 1, "padding": 1}
_CARRIED_ROLES = ("kernel", "stride", "padding", "dilation")


@dataclass(frozen=True)
class Dims:
    """Which dimensions of the input and the weight mean what."""

    spatial: Shape
    channels: int | None
    batch: int | None
    weight_order: Shape


def _lists_every_dimension(operator: Operator) -> bool:
    return operator.with_role("axes") is not None


def rank_of(request: Request) -> int:
    operator = request.call.operator
    if operator.rank:
        return operator.rank
    sides = operator.with_role("padding")
    if sides and sides.order is SideOrder.LAST_AXIS_FIRST and is_integers(request[sides.name]):
        return min(max(len(request[sides.name]) // 2, 1), 3)
    return min(max(len(request.shape) - 2, 1), 3)


def dims_of(request: Request) -> Dims:
    operator, rank, ndim = request.call.operator, rank_of(request), len(request.shape)
    if operator.time_first and ndim == 3:
        return Dims((0,), 2, 1, (2, 1, 0))
    layout = operator.with_role("layout")
    last = operator.framework.channels_last and not (
        layout and request[layout.name] == "channels_first"
    )
    if last and ndim == rank + 2:
        return Dims(tuple(range(1, ndim - 1)), ndim - 1, 0, (rank + 1, rank, *range(rank)))
    channels, batch = (dim if dim >= 0 else None for dim in (ndim - rank - 1, ndim - rank - 2))
    return Dims(tuple(range(max(0, ndim - rank), ndim)), channels, batch, tuple(range(rank + 2)))


def _replaced(values: Shape, index: int, value: int) -> Shape:
    return (*values[:index], value, *values[index + 1 :])


def has_free_weight(request: Request) -> bool:
    """Whether the weight's shape is given beside the call, not by it."""
    operator = request.call.operator
    return operator.functional and operator.with_role("weight") is not None


def weight_sizes(request: Request) -> Shape | None:
    """A free weight's shape, channels first."""
    order = dims_of(request).weight_order
    if not has_free_weight(request) or not request.weight or len(request.weight) != len(order):
        return None
    return tuple(request.weight[dim] for dim in order)


def is_transposed(request: Request) -> bool:
    return "transpose" in request.name.lower() or request.role_value("transposed") is True


def groups_of(request: Request) -> int:
    return request.group_count(channels_of(request))


def channels_of(request: Request) -> int:
    dim = dims_of(request).channels
    return 1 if dim is None else max(1, request.shape[dim])


def filters_of(request: Request) -> int:
    sizes = weight_sizes(request) or (1, 1)
    return sizes[1] * groups_of(request) if is_transposed(request) else sizes[0]


def with_weight(request: Request, filters: int, kernel: Shape | None = None) -> Request:
    """A free weight that agrees with the channels and groups. Any other follows the call."""
    if not has_free_weight(request):
        return replace(request, weight=None)
    rank, channels, groups = rank_of(request), channels_of(request), groups_of(request)
    kernel = kernel or (weight_sizes(request) or (3,) * (rank + 2))[2:]
    pair = (
        (channels, max(1, filters // groups))
        if is_transposed(request)
        else (filters, max(1, channels // groups))
    )
    order = dims_of(request).weight_order
    sizes = dict(zip(order, (*pair, *kernel), strict=True))
    named = request.call.operator.with_role("kernel")
    call = (
        request.call.changed(**{named.name: kernel})
        if named and request[named.name]
        else request.call
    )
    return replace(
        request, call=call, weight=tuple(sizes[dim] for dim in range(len(order))), bias=None
    )


def with_size(request: Request, dim: int, size: int) -> Request:
    resized = replace(request, shape=_replaced(request.shape, dim, size))
    if dim != dims_of(request).channels:
        return resized
    if param := request.call.operator.with_role("in_channels"):
        resized = replace(resized, call=request.call.changed(**{param.name: size}))
    return with_weight(resized, size if "Depthwise" in request.name else filters_of(request))


def with_arg(request: Request, param: Param, value: Any) -> Request:
    changed = replace(request, call=request.call.changed(**{param.name: value}))
    if param.role == "pad_mode" and (pads := request.call.operator.with_role("padding")):
        changed = replace(changed, call=changed.call.changed(**{pads.name: pads.default}))
    if param.role == "groups" or param.role == "transposed" or not has_free_weight(request):
        return with_weight(changed, filters_of(request))
    return changed


def per_axis(request: Request, param: Param) -> Shape:
    """The value on each axis, with defaults filled in."""
    rank, value = rank_of(request), request[param.name]
    if is_integer(value):
        return (value,) * rank
    if is_integers(value) and len(value) in (1, rank):
        return tuple(value) * (rank // len(value))
    kernel = request.call.operator.with_role("kernel")
    if param.role == "stride" and kernel and request.framework.broadcasts and value is None:
        return per_axis(request, kernel)
    return (param.minimum or 0,) * rank


def with_per_axis(request: Request, param: Param, index: int, value: int) -> Request:
    return with_arg(
        _with_stride_fixed(request), param, _replaced(per_axis(request, param), index, value)
    )


def _with_stride_fixed(request: Request) -> Request:
    """A pool's stride follows its kernel until it is written out; one control moves one thing."""
    stride = request.call.operator.with_role("stride")
    if not stride or request[stride.name] is not None or not request.framework.broadcasts:
        return request
    return replace(request, call=request.call.changed(**{stride.name: per_axis(request, stride)}))


def is_two_sided(request: Request, param: Param) -> bool:
    value = request[param.name]
    doubled = is_integers(value) and len(value) == 2 * rank_of(request)
    return param.kind is Kind.SIDES or (
        param.role == "padding" and doubled and not request.framework.broadcasts
    )


def _all_sides(request: Request, param: Param) -> Pairs:
    value, operator = request[param.name], request.call.operator
    count = len(request.shape) if _lists_every_dimension(operator) else rank_of(request)
    if is_integer(value):
        return both_sides((value,) * count)
    if param.order is SideOrder.NESTED and isinstance(value, tuple) and len(value) == count:
        value = [side for item in value for side in (item if is_integers(item) else (item, item))]
    pairs: Pairs = []
    if is_integers(value) and len(value) % 2 == 0:
        pairs = param.order.pairs(value)
    axes = request.role_value("axes")
    if is_integers(axes) and len(axes) == len(pairs):
        by_dim = {axis % count: pair for axis, pair in zip(axes, pairs, strict=True)}
        return [by_dim.get(dim, (0, 0)) for dim in range(count)]
    return [(0, 0)] * (count - len(pairs)) + pairs


def sides(request: Request, param: Param) -> Pairs:
    return _all_sides(request, param)[-rank_of(request) :]


def with_sides(request: Request, param: Param, pairs: Pairs) -> Request:
    operator = request.call.operator
    changes: dict[str, Any] = {
        param.name: param.order.written(_all_sides(request, param)[: -len(pairs)] + pairs)
    }
    if axes := operator.with_role("axes"):
        changes[axes.name] = None
    if mode := operator.with_role("pad_mode"):
        # Numbers apply only in a dialect's explicit mode.
        changes[mode.name] = next(choice for choice in mode.choices if choice in ("pad", "NOTSET"))
    return replace(request, call=request.call.changed(**changes))


def with_role(request: Request, role: str, values: Shape) -> Request:
    """Set a per-axis role under whatever name the operator has for it, if it has one."""
    param = request.call.operator.with_role(role)
    if role == "kernel" and has_free_weight(request):
        return with_weight(request, filters_of(request), values)
    if param is None:
        return request
    if param.kind is Kind.SIDES:
        return with_sides(request, param, both_sides(values))
    return with_arg(request, param, values)


def role_values(request: Request, role: str) -> Shape | None:
    param = request.call.operator.with_role(role)
    if role == "kernel" and (sizes := weight_sizes(request)):
        return sizes[2:]
    if param is None:
        return None
    if is_two_sided(request, param):
        return tuple(low for low, _ in sides(request, param))
    return per_axis(request, param)


def starter(operator: Operator, rank: int) -> Request:
    """A small valid case of an operator."""
    rank = operator.rank or rank
    args: dict[str, Any] = {}
    for param in operator.params:
        if param.default is REQUIRED and param.kind is not Kind.TENSOR:
            value = _STARTER_VALUES.get(param.role, 0)
            args[param.name] = (
                value if param.kind in (Kind.INTEGER, Kind.NUMBER) else (value,) * rank
            )
            if param.kind is Kind.SIDES:
                pairs = both_sides((0, 0)) * _lists_every_dimension(operator) + [(1, 2)] * rank
                args[param.name] = param.order.written(pairs)
            elif param.kind is Kind.OTHER:
                args[param.name] = ((0, 0), *[(1, 2)] * rank, (0, 0))
    request = Request(operator(**args), (1,) * (rank + 2))
    sizes = (_SMALL_STARTER_SIZES if is_transposed(request) else _STARTER_SIZES)[rank]
    for dim, size in zip(dims_of(request).spatial, sizes, strict=True):
        request = with_size(request, dim, size)
    request = with_weight(request, 1)
    strided = is_transposed(request) or "pool" in operator.name.lower()
    return with_role(request, "stride", (2,) * rank) if strided else request


def is_accepted(request: Request) -> bool:
    with contextlib.suppress(Error):
        return bool(Layer.of(request))
    return False


def _with_trailing_sizes(request: Request, like: Request) -> Request:
    for source, target in zip(
        dims_of(like).spatial[::-1], dims_of(request).spatial[::-1], strict=False
    ):
        request = replace(request, shape=_replaced(request.shape, target, like.shape[source]))
    return request


def with_shape_like(request: Request, like: Request) -> Request:
    """Another request's spatial sizes, in the rank, layout and channels that this call needs."""
    shape = starter(request.call.operator, rank_of(like)).shape
    request = _with_trailing_sizes(replace(request, shape=shape), like)
    channels, dim = request.role_value("in_channels", channels_of(like)), dims_of(request).channels
    if dim is None or not is_integer(channels):
        return request
    return replace(request, shape=_replaced(request.shape, dim, channels))


def switched(request: Request, operator: Operator, rank: int) -> Request:
    """Another operator or rank, keeping each setting that it accepts."""
    fresh = starter(operator, rank)
    rank = rank_of(fresh)

    def resized(values: Shape, fallback: Shape) -> Shape:
        return (*fallback[: max(0, rank - len(values))], *values[-rank:])

    def attempt(changed: Request) -> Request:
        return changed if is_accepted(changed) else fresh

    old, new = dims_of(request), dims_of(fresh)
    if is_transposed(fresh) == is_transposed(request):
        fresh = attempt(_with_trailing_sizes(fresh, request))
    for source_dim, target_dim in ((old.channels, new.channels), (old.batch, new.batch)):
        if source_dim is not None and target_dim is not None:
            fresh = attempt(with_size(fresh, target_dim, request.shape[source_dim]))
    if role_values(request, "kernel") and role_values(fresh, "kernel"):
        for role in _CARRIED_ROLES:
            values = role_values(request, role)
            if values and role_values(fresh, role) not in (
                None,
                wanted := resized(values, values[:1] * rank),
            ):
                fresh = attempt(with_role(fresh, role, wanted))
    for param in operator.params:
        scalar = param.kind in (Kind.FLAG, Kind.CHOICE, Kind.NUMBER) or param.role == "out_channels"
        if scalar and param.name in request.call.args and param.role != "layout":
            value = request[param.name]
            if value != request.call.operator.param(param.name).default:
                value = (
                    type(param.default)(value)
                    if param.kind is Kind.FLAG and value in (0, 1)
                    else value
                )
                fresh = attempt(with_arg(fresh, param, value))
    return fresh
