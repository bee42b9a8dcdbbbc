"""A request that its framework accepts, with the plan that it lowers to."""

from dataclasses import dataclass, replace

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.request import Request

from . import repairs


@dataclass(frozen=True)
class Layer:
    request: Request
    plan: Plan

    @classmethod
    def of(cls, request: Request) -> "Layer":
        try:
            plan = request.operator.lower(request)
        except InvalidCall as invalid:
            raise repairs.with_fixes(invalid) from None
        return cls(request, replace(plan, notes=request.notes + plan.notes))


def accepted(request: Request) -> Plan | None:
    """The plan, or None. Unlike `Layer.of`, this spends no time on fixes."""
    try:
        return request.operator.lower(request)
    except Error:
        return None


def drawable(request: Request) -> Plan:
    """The plan, even of an invalid call if its windows can be placed."""
    try:
        return request.operator.lower(request)
    except InvalidCall as invalid:
        if invalid.plan is None:
            raise repairs.with_fixes(invalid) from None
        return invalid.plan
