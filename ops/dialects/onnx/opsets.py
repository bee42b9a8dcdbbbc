"""Which opset brought each operator, attribute and dtype."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from stridelens.ops.operators import arguments, tensors
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.invalid_calls import InvalidCall, quoted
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
    opset = NEWEST if request["opset"] is None else arguments.integer(request, "opset")
    if opset > NEWEST:
        cause = f"opset={opset} does not exist: the newest is {NEWEST}"
        newest = (Fix(request.changed(opset=None)),)
        raise InvalidCall(
            request, cause, "Fail", newest, "ONNX Runtime raises Fail.", certain=False
        )

    def need(what: str, brought: int, raises: str | None) -> None:
        if opset < brought:
            cause = f"{what} does not exist at opset {opset}"
            raise InvalidCall(request, cause, raises, (Fix(request.changed(opset=brought)),))

    need(request.name, first, "ValidationError")
    dated = [param for param in request.operator.params if isinstance(param, Versioned)]
    for param in dated:
        if request[param.name] != param.default:
            need(quoted(request, param.name), param.since, "ValidationError")
    tensors.need_dtype(request, tuple(dtypes), "InferenceError")
    need(f"{request.name} for {request.dtype}", dtypes[request.dtype], "InferenceError")
    for param in dated:
        for value, brought in param.later_values:
            if request[param.name] == value:
                need(quoted(request, param.name), brought, None)  # no tool looks at this
