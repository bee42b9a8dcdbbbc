"""Steps that are operators of the dialects: from tensors to a request, and back."""

from functools import cache
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.refusals import Refusal
from stridelens.ops.operators.request import Call, Operator, Request

from . import torch_words
from .steps import Fault, Kind
from .tensors import DEFAULT_FLOAT, Tensor

# The first of these that an operator's name holds decides its kind.
_KINDS: dict[str, Kind] = {
    "conv": "conv",
    "unpool": "resize",
    "pool": "pool",
    "pad": "pad",
    "crop": "pad",
    "fold": "reshape",
}


@cache
def kind_of(operator: Operator) -> Kind:
    name = operator.name.lower()
    return next((kind for part, kind in _KINDS.items() if part in name), "resize")


def dtypes_of(x: Tensor, weight: Tensor | None) -> tuple[str, ...]:
    """A dtype that is not known is taken to suit the other."""
    known = [dtype for dtype in (x.dtype, weight.dtype if weight else "") if dtype]
    if all(dtype is DEFAULT_FLOAT for dtype in known):
        return ()
    return tuple(map(str, known if len(set(known)) > 1 else known[:1]))


def request_of(call: Call, x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Request:
    free = weight.shape if weight and call.operator.functional else None
    return Request(call, x.sizes, free, dtypes_of(x, weight), bias.shape if bias else None)


def results(call: Call, plan: Plan | None, x: Tensor) -> Any:
    y = Tensor()
    if plan:
        changes_dtype = plan.output_dtype != (x.dtype or "float32")
        y = x.like(plan.output_shape, plan.output_dtype if changes_dtype else None)
    if call.args.get("return_indices") and call.operator.framework is TORCH:
        return y, Tensor(y.shape, "int64", y.strides)
    return y


def fault_of(error: Error) -> Fault:
    assert error.raises
    if not isinstance(error, Refusal):
        return Fault("", str(error).removesuffix("."), error.raises)
    words = torch_words.of(error) if error.request.framework is TORCH else ""
    return Fault(words, error.cause, error.raises)
