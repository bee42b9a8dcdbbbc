"""Which dimensions of a request's tensors mean what. These work on invalid requests too."""

from dataclasses import dataclass

from stridelens.ops.geometry.axis import Shape

from .request import Operator, Request
from .signature import SideOrder, is_integer, is_integers


@dataclass(frozen=True)
class Dims:
    """Which dimensions of the input and the weight mean what."""

    spatial: Shape
    channels: int | None
    batch: int | None
    weight_order: Shape


def lists_every_dimension(operator: Operator) -> bool:
    return operator.with_role("axes") is not None


def rank_of(request: Request) -> int:
    operator = request.operator
    if operator.rank:
        return operator.rank
    sides = operator.with_role("padding")
    if sides and sides.order is SideOrder.LAST_AXIS_FIRST and is_integers(request[sides.name]):
        return min(max(len(request[sides.name]) // 2, 1), 3)
    return min(max(len(request.shape) - 2, 1), 3)


def dims_of(request: Request) -> Dims:
    operator, rank, ndim = request.operator, rank_of(request), len(request.shape)
    if operator.follow:
        # Each column is a window, so the arguments alone set the last size.
        return Dims((), None, None, ())
    if operator.time_first and ndim == 3:
        return Dims((0,), 2, 1, (2, 1, 0))
    layout = operator.with_role("layout")
    last = operator.framework.channels_last and not (
        layout and request[layout.name] in ("channels_first", "NCHW")
    )
    kernel_first = (rank + 1, rank, *range(rank))
    if last and ndim == rank + 2:
        return Dims(tuple(range(1, ndim - 1)), ndim - 1, 0, kernel_first)
    channels, batch = (dim if dim >= 0 else None for dim in (ndim - rank - 1, ndim - rank - 2))
    order = kernel_first if operator.framework.channels_last else tuple(range(rank + 2))
    return Dims(tuple(range(max(0, ndim - rank), ndim)), channels, batch, order)


def weight_sizes(request: Request) -> Shape | None:
    """A free weight's shape, channels first."""
    order = dims_of(request).weight_order
    if (
        not request.operator.has_free_weight
        or not request.weight
        or len(request.weight) != len(order)
    ):
        return None
    return tuple(request.weight[dim] for dim in order)


def is_transposed(request: Request) -> bool:
    return request.operator.transposed or request.role_value("transposed") is True


def groups_of(request: Request) -> int:
    """A value that the framework would reject counts as 1."""
    if request.operator.depthwise:
        return channels_of(request)
    groups = request.role_value("groups", 1)
    return groups if is_integer(groups) and groups > 0 else 1


def channels_of(request: Request) -> int:
    dim = dims_of(request).channels
    return 1 if dim is None else max(1, request.shape[dim])


def filters_of(request: Request) -> int:
    sizes = weight_sizes(request) or (1, 1)
    return sizes[1] * groups_of(request) if is_transposed(request) else sizes[0]
