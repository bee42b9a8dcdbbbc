"""PyTorch and MindSpore give many layers one name and other defaults. This says where it shows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import listed
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Param, literal

from .equivalence import difference

_PREFIX = "mindspore."


def _namesake(operator: Operator) -> Operator | None:
    name = operator.name.removeprefix(_PREFIX)
    other = f"{_PREFIX}{name}" if name == operator.name else name
    return OPERATORS.get(other) if name.startswith("nn.") else None


def _given(request: Request) -> list[Param]:
    return [p for p in request.operator.params if repr(request[p.name]) != repr(p.default)]


def _other_defaults(request: Request, other: Operator, roles: Sequence[str]) -> Iterator[str]:
    given = _given(request)
    left_out = {p.role: p for p in request.operator.params if p not in given}
    for role in roles:
        ours, theirs = left_out.get(role), other.with_role(role)
        if role == "pad_mode" and request.role_value(role) == "same":
            yield "padding=0"
        elif role == "pad_mode" and theirs and theirs.default == "same":
            yield 'pad_mode="same"'
        elif ours and theirs and ours.default != theirs.default:
            yield f"{theirs.name}={literal(theirs.default)}"


def _outcome(request: Request, plan: Plan, other: Operator) -> str:
    for param in _given(request):
        if param.name not in {each.name for each in other.params}:
            if renamed := other.with_role(param.role) if param.role else None:
                return f"raises TypeError, because {param.name} is called {renamed.name} there."
            return f"raises TypeError, because it has no {param.name} there."
    call = other(**{param.name: request[param.name] for param in _given(request)})
    try:
        theirs = other.lower(replace(request, call=call, weight=None, bias=None))
    except InvalidCall as invalid:
        return (
            f"raises {invalid.raises}. {invalid.cause}."
            if invalid.certain and invalid.raises
            else ""
        )
    except Error:
        return ""
    roles = ["pad_mode", "stride", "bias"] if difference(plan, theirs) else ["bias"]
    if not (defaults := list(_other_defaults(request, other, roles))):
        return ""
    result = "other values" if theirs.counts == plan.counts else theirs.output_shape
    return f"gives {result}, because it defaults to {listed(defaults)} there."


def note(request: Request, plan: Plan) -> str:
    """What the call does if it is copied into the other framework, unless that is the same."""
    other = None if plan.refused else _namesake(request.operator)
    if not other or not (outcome := _outcome(request, plan, other)):
        return ""
    words = str(request.call).removeprefix(_PREFIX)
    return f"Copied into {other.framework.name} as it is, {words} {outcome}"
