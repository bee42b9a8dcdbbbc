"""GlobalAveragePool, GlobalMaxPool, GlobalLpPool, and LpPool."""

from functools import partial

from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.reductions.norm import Norm
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Reduction
from stridelens.ops.operators import arguments, planning
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, Param

from .checks import INPUT, fitted, need_spatial_axes
from .framework import node
from .pool import pool_params, pool_plan

_POWER = Param("p", Kind.INTEGER, 2, "The power of the norm.", "power", 1)


def _whole(request: Request, reduction: Reduction) -> Plan:
    need_spatial_axes(request)
    sized = [size_rules.adaptive(n, 1) for n in request.shape[2:]]
    return fitted(request, planning.plan_of(request, sized, reduction))


def _norm(request: Request) -> Norm:
    return Norm(arguments.integer(request, "p"))


OPERATORS = (
    node("GlobalAveragePool", (INPUT,), partial(_whole, reduction=Average("input"))),
    node("GlobalMaxPool", (INPUT,), partial(_whole, reduction=Max())),
    node("GlobalLpPool", (INPUT, _POWER), lambda request: _whole(request, _norm(request)), 2),
    node(
        "LpPool",
        (*pool_params(18, 18), _POWER),
        lambda request: pool_plan(request, _norm(request)),
        2,
    ),
)
