"""A first case of an operator, and a shape that suits a call."""

from dataclasses import replace
from typing import Any

from stridelens.ops.operators import changes, params
from stridelens.ops.operators.layout import (
    channels_of,
    dims_of,
    is_transposed,
    lists_every_dimension,
    rank_of,
)
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import REQUIRED, Kind, both_sides, is_integer

_STARTER_SIZES = {1: (12,), 2: (6, 8), 3: (4, 5, 6)}
_STARTER_VALUES = {"kernel": 3, "in_channels": 1, "out_channels": 1, "padding": 1, "power": 2}


def starter(operator: Operator, rank: int) -> Request:
    """A small valid case of an operator."""
    rank = operator.rank or rank
    if operator.example:
        given, shape = operator.example(rank)
        return changes.with_weight(Request(operator(**given), shape), 1)
    args: dict[str, Any] = {}
    for param in operator.params:
        if param.default is REQUIRED and param.kind is not Kind.TENSOR:
            value = _STARTER_VALUES.get(param.role, 0)
            is_one = param.kind in (Kind.INTEGER, Kind.NUMBER) or param.keeps_tuple
            args[param.name] = value if is_one else (value,) * rank
            if param.kind is Kind.SIDES:
                pairs = both_sides((0, 0)) * lists_every_dimension(operator) + [(1, 2)] * rank
                args[param.name] = param.order.written(pairs)
            elif param.kind is Kind.OTHER:
                unpadded = Request(operator(), (1,) * (rank + 2))
                args[param.name] = tuple(changes.on_every_dimension(unpadded, [(1, 2)] * rank))
    request = Request(operator(**args), (1,) * (rank + 2))
    sizes = (params.SMALL_INPUTS if is_transposed(request) else _STARTER_SIZES)[rank]
    for dim, size in zip(dims_of(request).spatial, sizes, strict=True):
        request = changes.with_size(request, dim, size)
    request = changes.with_weight(request, 1)
    strided = is_transposed(request) or not operator.has_weight
    return changes.with_role(request, "stride", (2,) * rank) if strided else request


def _with_trailing_sizes(request: Request, like: Request) -> Request:
    for source, target in zip(
        dims_of(like).spatial[::-1], dims_of(request).spatial[::-1], strict=False
    ):
        request = replace(
            request, shape=changes.replaced(request.shape, target, like.shape[source])
        )
    return request


def with_shape_like(request: Request, like: Request) -> Request:
    """Another request's spatial sizes, in the rank, layout and channels that this call needs."""
    shape = starter(request.operator, rank_of(like)).shape
    request = _with_trailing_sizes(replace(request, shape=shape), like)
    channels, dim = request.role_value("in_channels", channels_of(like)), dims_of(request).channels
    if dim is None or not is_integer(channels):
        return request
    return replace(request, shape=changes.replaced(request.shape, dim, channels))
