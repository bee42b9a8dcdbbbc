"""ONNX as a framework, and how one of its operators is declared."""

from collections.abc import Callable, Mapping
from typing import Any

from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import params
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import (
    Kind,
    Param,
)

from .opsets import check_opset

ONNX = Framework(
    "ONNX",
    type_error="ValidationError",
    keyword_error="ValidationError",
    value_error="InferenceError",
    shape_error="InferenceError",
    sequence=list,
    broadcasts=False,
    positional=False,
    permute="a Transpose with the perm {order}",
)
_ENDING = (
    Param("opset", Kind.INTEGER, None, "The operator set; None means the newest.", minimum=1),
    *params.ignored("name"),
)
FLOAT_OPSETS = {"float32": 1, "float64": 1, "float16": 1, "bfloat16": 22}


def node(
    name: str,
    signature: tuple[Param, ...],
    lower: Callable[[Request], Plan],
    first_opset: int = 1,
    dtypes: Mapping[str, int] = FLOAT_OPSETS,
    **traits: Any,
) -> Operator:
    """`dtypes` maps each dtype to its first opset. Inputs are declared in the node's order."""

    def checked(request: Request) -> Plan:
        check_opset(request, first_opset, dtypes)
        return lower(request)

    signature = (*signature, *_ENDING)
    return Operator(f"onnx.{name}", ONNX, name, signature, checked, functional=True, **traits)
