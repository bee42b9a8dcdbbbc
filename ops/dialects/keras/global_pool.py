"""GlobalMaxPooling and GlobalAveragePooling."""

from functools import partial

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.plan import Plan, permuted
from stridelens.ops.geometry.reduction import Reduction
from stridelens.ops.operators import planning, tensors
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, Param

from .checks import DATA_FORMAT, channel_order
from .framework import RANKS, layer

_PARAMS = (
    DATA_FORMAT,
    Param("keepdims", Kind.FLAG, False, "Keep the spatial axes, with one cell each."),
)


def _lower(request: Request, reduction: Reduction) -> Plan:
    order = channel_order(request)
    shape = permuted(request.shape, order)
    tensors.need_cells(request, shape[1:])
    if request.dtype not in FLOATS:
        raise Error(f"{request.name} on {request.dtype} is not covered. Use a float dtype.")
    sized = [size_rules.adaptive(length, 1) for length in shape[2:]]
    return planning.plan_of(
        request, sized, reduction, order=order, squeezed=not request["keepdims"]
    )


OPERATORS = tuple(
    layer(f"{family}{{}}D", family, _PARAMS, partial(_lower, reduction=reduction), rank, alias)
    for rank in RANKS
    for family, alias, reduction in (
        ("GlobalMaxPooling", "GlobalMaxPool{}D", Max()),
        ("GlobalAveragePooling", "GlobalAvgPool{}D", Average("input")),
    )
)
