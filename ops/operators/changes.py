"""Changing one thing about a request. These work on invalid requests too."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from stridelens.ops.geometry.axis import Axis, Shape

from .layout import (
    channels_of,
    dims_of,
    filters_of,
    groups_of,
    is_transposed,
    lists_every_dimension,
    rank_of,
    weight_sizes,
)
from .request import Request
from .signature import Kind, Pairs, Param, SideOrder, both_sides, is_integer, is_integers


def replaced(values: Shape, index: int, value: int) -> Shape:
    return (*values[:index], value, *values[index + 1 :])


def with_weight(request: Request, filters: int, kernel: Shape | None = None) -> Request:
    """A free weight that agrees with the channels and groups. Any other follows the call."""
    if not request.operator.has_free_weight:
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
    named = request.operator.with_role("kernel")
    call = (
        request.call.changed(**{named.name: kernel})
        if named and request[named.name]
        else request.call
    )
    return replace(
        request, call=call, weight=tuple(sizes[dim] for dim in range(len(order))), bias=None
    )


def with_size(request: Request, dim: int, size: int) -> Request:
    resized = replace(request, shape=replaced(request.shape, dim, size))
    if dim != dims_of(request).channels:
        return resized
    if param := request.operator.with_role("in_channels"):
        resized = replace(resized, call=request.call.changed(**{param.name: size}))
    return with_weight(resized, size if request.operator.depthwise else filters_of(request))


def with_arg(request: Request, param: Param, value: Any) -> Request:
    if param.keeps_tuple and is_integers(value) and len(set(value)) == 1:
        value = value[0]
    changed = request.changed(**{param.name: value})
    if value is not None:
        changed = changed.changed(**dict.fromkeys(param.excludes))
    if request.operator.follow:
        return request.operator.follow(request, changed)
    if param.role == "pad_mode" and (pads := request.operator.with_role("padding")):
        changed = changed.changed(**{pads.name: pads.default})
    if param.role == "padding" and (mode := request.operator.with_role("pad_mode")):
        changed = changed.changed(**{mode.name: mode.explicit})
    if param.role == "groups" or param.role == "transposed" or not request.operator.has_free_weight:
        return with_weight(changed, filters_of(request))
    return changed


def per_axis(request: Request, param: Param) -> Shape:
    """The value on each axis, with defaults filled in."""
    rank, value = rank_of(request), request[param.name]
    if is_integer(value):
        return (value,) * rank
    if is_integers(value) and len(value) in (1, rank):
        return tuple(value) * (rank // len(value))
    if is_integers(value) and len(value) == len(request.shape) == rank + 2:
        return tuple(value[dim] for dim in dims_of(request).spatial)  # TensorFlow's way
    kernel = request.operator.with_role("kernel")
    if param.role == "stride" and kernel and request.framework.broadcasts and value is None:
        return per_axis(request, kernel)
    return (param.minimum or 0,) * rank


def with_per_axis(request: Request, param: Param, index: int, value: int) -> Request:
    return with_arg(
        _with_stride_fixed(request), param, replaced(per_axis(request, param), index, value)
    )


def _with_stride_fixed(request: Request) -> Request:
    """A pool's stride follows its kernel until it is written out; one control moves one thing."""
    stride = request.operator.with_role("stride")
    if not stride or request[stride.name] is not None or not request.framework.broadcasts:
        return request
    return request.changed(**{stride.name: per_axis(request, stride)})


def is_two_sided(request: Request, param: Param) -> bool:
    value = request[param.name]
    doubled = is_integers(value) and len(value) == 2 * rank_of(request)
    return param.kind is Kind.SIDES or (
        param.role == "padding" and doubled and not request.framework.broadcasts
    )


def _all_sides(request: Request, param: Param) -> Pairs:
    value, operator = request[param.name], request.operator
    count = len(request.shape) if lists_every_dimension(operator) else rank_of(request)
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


def on_every_dimension(request: Request, pairs: Sequence[tuple[int, int]]) -> Pairs:
    """Pads for the last spatial axes, among zeros for the other dimensions."""
    by_dim = dict(zip(dims_of(request).spatial[::-1], pairs[::-1], strict=False))
    return [by_dim.get(dim, (0, 0)) for dim in range(len(request.shape))]


def with_sides(request: Request, param: Param, pairs: Pairs) -> Request:
    operator = request.operator
    changes: dict[str, Any] = {
        param.name: param.order.written(_all_sides(request, param)[: -len(pairs)] + pairs)
    }
    if axes := operator.with_role("axes"):
        changes[axes.name] = None
    if mode := operator.with_role("pad_mode"):
        changes[mode.name] = mode.explicit
    return request.changed(**changes)


def with_role(request: Request, role: str, values: tuple[Any, ...]) -> Request:
    """Set a per-axis role under whatever name the operator has for it, if it has one."""
    param = request.operator.with_role(role)
    if role == "kernel" and request.operator.has_free_weight:
        return with_weight(request, filters_of(request), values)
    if param is None:
        return request
    if param.kind is Kind.SIDES:
        return with_sides(request, param, both_sides(values))
    if role in ("size", "scale_factor") and lists_every_dimension(request.operator):
        others = request.shape[: -len(values)]
        whole = (*(others if role == "size" else (1,) * len(others)), *values)
        return with_arg(request.changed(axes=None), param, whole)
    if param.kind is Kind.NUMBER and len(set(values)) == 1:
        return with_arg(request, param, values[0])
    return with_arg(request, param, values)


def role_values(request: Request, role: str) -> Shape | None:
    param = request.operator.with_role(role)
    if role == "kernel" and (sizes := weight_sizes(request)):
        return sizes[2:]
    if param is None:
        return None
    if is_two_sided(request, param):
        return tuple(low for low, _ in sides(request, param))
    return per_axis(request, param)


def crop_leaving_a_cell(axis: Axis) -> tuple[int, int]:
    """The axis's pads, with no more cropped than it can spare."""
    spare = max(0, axis.length - 1)
    low = max(axis.low, -spare)
    return low, max(axis.high, -spare - min(low, 0))
