"""Which opset brought each operator, attribute and dtype."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from stridelens.ops.operators import arguments, tensors
from stridelens.ops.operators.refusals import quoted, refusal
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import (
    Param,
)

NEWEST = 29


@dataclass(frozen=True)
class Versioned(Param):
    """A parameter with its history. `later_values` pairs a value with the opset that brought it.

    From the opset `input_since` it is an input of the node, and not an attribute. That input has
    `input_dtype`, or the data's if that is empty.
    """

    since: int = 1
    later_values: tuple[tuple[Any, int], ...] = ()
    input_since: int | None = None
    input_dtype: str = ""


def _versioned(param: Param) -> Versioned:
    return Versioned(**{field.name: getattr(param, field.name) for field in fields(param)})


def since(param: Param, opset: int = 1, **later_values: int) -> Param:
    return replace(_versioned(param), since=opset, later_values=tuple(later_values.items()))


def as_input(param: Param, dtype: str = "", opset: int = 1) -> Param:
    return replace(_versioned(param), input_since=opset, input_dtype=dtype)


def check_opset(request: Request, first: int, dtypes: Mapping[str, int]) -> None:
    """`first` is the operator's first opset, and `dtypes` has each dtype's."""
    tensors.need_dtype(request, tuple(dtypes), "InferenceError")
    if request["opset"] is None:
        return
    opset = arguments.integer(request, "opset")
    if opset > NEWEST:
        cause = f"opset={opset} does not exist: the newest is {NEWEST}"
        raise refusal(request, cause, request.changed(opset=None), raises="ValidationError")
    needs = [(request.name, first, "ValidationError")]
    for param in request.operator.params:
        value = request[param.name]
        if isinstance(param, Versioned) and value != param.default:
            later = (brought for each, brought in param.later_values if each == value)
            needs.append((quoted(request, param.name), next(later, param.since), "ValidationError"))
    needs.append((f"{request.name} for {request.dtype}", dtypes[request.dtype], "InferenceError"))
    for what, brought, raises in needs:
        if opset < brought:
            cause = f"{what} does not exist at opset {opset}"
            raise refusal(request, cause, request.changed(opset=brought), raises=raises)
