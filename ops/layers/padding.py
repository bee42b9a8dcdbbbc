"""A request's padding as amounts, whether it is written as numbers or by a name such as "same"."""

from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import REQUIRED, Kind, Pairs, Param, both_sides, is_integers

from .layer import accepted


def name_param(request: Request) -> Param | None:
    """The parameter that takes a padding by name."""
    return request.operator.with_role("pad_mode") or request.operator.with_role("padding")


def pairs_param(request: Request) -> Param | None:
    """The parameter of a pad that takes a pair for every dimension, as NumPy's does."""
    free = (p for p in request.operator.params if p.kind is Kind.OTHER and p.default is REQUIRED)
    return next(free, None)


def listed_pairs(request: Request) -> Pairs | None:
    """Those of the spatial axes, if the call does have a pair for every dimension."""
    listing = request[every.name] if (every := pairs_param(request)) else None
    if not isinstance(listing, tuple):
        return None
    if [is_integers(pair) and len(pair) for pair in listing] != [2] * len(request.shape):
        return None
    return [listing[dim] for dim in layout.dims_of(request).spatial]


def is_named(request: Request) -> bool:
    param = name_param(request)
    return bool(
        param and request[param.name] in param.choices and request[param.name] != param.explicit
    )


def amounts(request: Request) -> Pairs | None:
    """What is added before and after each axis, or what a transposed layer crops there."""
    plan = accepted(request)
    if plan and (pairs := listed_pairs(request)) is not None:
        return pairs
    if plan and not plan.transposed:
        return [(axis.low, axis.high) for axis in plan.axes]
    if plan and is_named(request):
        stated = (axis.as_stated() for axis in plan.axes)
        return [(max(0, axis.low), max(0, axis.high)) for axis in stated]
    if (param := request.operator.with_role("padding")) is None:
        return None
    if changes.is_two_sided(request, param):
        return changes.sides(request, param)
    return both_sides(changes.per_axis(request, param))


def as_numbers(request: Request) -> Request:
    """The amounts in place of their name, if the operator takes amounts.

    Where one number serves both sides, it is the start's, so that no window moves.
    """
    param = request.operator.with_role("padding")
    if not (param and is_named(request) and (pairs := amounts(request))):
        return request
    if param.kind is Kind.SIDES:
        return changes.with_sides(request, param, pairs)
    return changes.with_arg(request, param, tuple(low for low, _ in pairs))
