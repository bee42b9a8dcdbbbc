"""Steps that are operators of the dialects: from tensors to a request, and back."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.dialects.mindspore import MINDSPORE, is_nn_or_ops
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.interpreter.values import Fault, Unsupported
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.layout import dims_of
from stridelens.ops.operators.request import Call, Operator, Request
from stridelens.ops.operators.signature import is_integer
from stridelens.ops.symbolic import sizes as symbolic

from . import layout, torch_messages
from .costs import CostItem
from .faults import NotInteger, TooSmall, UnsuitedSize, WrongSize
from .graph import Graph
from .steps import Kind, Label, Step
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


def _strides(call: Call, plan: Plan, x: Tensor, weight: Tensor | None) -> Any:
    """Only a contiguous input, or a batch of images, has one layout on every device."""
    usual, is_plain = layout.packed(plan.output_shape), x.strides == layout.packed(x.sizes)
    if weight and weight.shape and weight.strides != layout.packed(weight.shape):
        return None
    if is_plain or call.operator.framework is not TORCH:
        return usual
    found = layout.carried_over(plan.output_shape, (x.sizes, x.strides))
    kind = kind_of(call.operator)
    if kind == "conv" and plan.rank == 1:
        return usual if x.strides and 1 not in symbolic.plain(x.sizes[-2:]) else None
    is_images = plan.rank == 2 and x.rank == 4 and "LP" not in call.operator.family
    return found if is_images and (kind in ("conv", "pool") or found == usual) else None


def _typed(request: Request, plan: Plan | None) -> Fault | None:
    dims = dims_of(request)
    if plan and len(dims.spatial) == plan.rank:
        short = {d: a.span for d, a in zip(dims.spatial, plan.axes, strict=True) if a.count < 1}
        return TooSmall(tuple(short), tuple(short.values())) if short else None
    if empty := tuple(dim for dim in dims.spatial if request.shape[dim] == 0):
        return TooSmall(empty, (1,) * len(empty))
    param = request.operator.with_role("in_channels")
    leading = (2,) if is_nn_or_ops(request.operator) else (1, 2)  # those need a batch axis
    if param and dims.channels is not None and len(request.shape) - request.rank in leading:
        expected, given = request[param.name], request.shape[dims.channels]
        if is_integer(expected) and expected != given:
            return WrongSize(param.name, dims.channels, expected, given)
    return None


def fault_of(error: Error) -> Exception:
    if not error.raises:
        return Unsupported(str(error).removesuffix("."))
    if not isinstance(error, InvalidCall):
        return Fault("", str(error).removesuffix("."), error.raises)
    request = error.request
    has_float = any(isinstance(n, float) for v in request.call.args.values() for n in _each(v))
    usual = UnsuitedSize if kind_of(request.operator) in ("pad", "resize") else Fault
    fault = _typed(request, error.plan) or (
        NotInteger() if has_float and error.raises == "TypeError" else usual()
    )
    fault.message = torch_messages.of(error) if request.framework is TORCH else ""
    fault.cause, fault.raises = error.cause, error.raises
    return fault


def _each(value: Any) -> Any:
    return value if isinstance(value, tuple | list) else [value]


def add(
    graph: Graph,
    label: Label,
    call: Call,
    tensors: Mapping[str, Tensor],
    is_inferred: bool = False,
    **fields: Any,
) -> Any:
    """The result is a tensor, or that and its indices. `tensors` are by role.

    Where its shape `is_inferred`, as in Keras's Sequential, an empty output is an error.
    """
    x, (weight, bias, indices) = tensors["input"], map(tensors.get, ("weight", "bias", "indices"))
    has_indices = call.args.get("return_indices") and call.operator.framework in (TORCH, MINDSPORE)

    is_counted = call.operator.framework.name in ("PyTorch", "Keras") or (
        weight and weight.library == "mindspore"
    )

    def compute(step: Step) -> Any:
        free = weight.shape if weight and call.operator.with_role("weight") else None
        request = Request(call, x.sizes, free, dtypes_of(x, weight), bias.shape if bias else None)
        step.request, key = request, (label.call, x.shape, free, request.bias, request.dtypes)
        if symbolic.RECORDING.get():
            key = symbolic.terms((key, tuple(call.args.values())))
        try:
            plan = step.plan = graph.plans.get(key) or call.operator.lower(request)
        except Error as error:
            step.error = error.with_traceback(None)
            fault = Unsupported(str(error)) if 0 in symbolic.plain(x.sizes[:2]) else fault_of(error)
            if is_inferred and isinstance(fault, TooSmall):
                fault.raises = "ValueError"
            raise fault from None
        graph.plans[key] = plan
        is_filled = not is_inferred or all(symbolic.must_reach(n, 1) for n in plan.counts)
        if not is_filled and (empty := _typed(request, plan)):
            empty.cause, empty.raises = "Its output would be empty", "ValueError"
            step.plan = None
            raise empty
        if call.operator.framework is TORCH and bias and len({bias.dtype, x.dtype} - {""}) > 1:
            raise Unsupported("its bias has another dtype than its input")
        if indices and indices.shape != x.shape:
            raise Fault("", f"Its indices are {indices.shape}, and its input {x.shape}")
        y = x.like(plan.output_shape, strides=_strides(call, plan, x, weight))
        y.dtype = x.dtype if plan.output_dtype == (x.dtype or "float32") else plan.output_dtype
        y.dtype = y.dtype or (weight.dtype if weight and call.operator.framework is TORCH else "")
        y.reads, y.multiply_adds = {id(indices): None}, plan.multiply_adds
        if plan.filters and call.operator.functional and not (weight and weight.shape):
            step.costs += (CostItem(None, None),)
        elif plan.filters and not is_counted:
            step.costs += (CostItem(None),)  # nothing tells its parameters from other tensors
        return (y, Tensor(y.shape, "int64", y.strides, reads=y.reads)) if has_indices else y

    label, inputs = label._replace(call=str(call)), [x, *([indices] if indices else [])]
    args = {"input": x, "weight": weight, "bias": bias}
    fields["costs"] = fields.get("costs", ()) + sum((t.costs for t in (weight, bias) if t), ())
    return graph.add(
        label, kind_of(call.operator), inputs, compute, window=call, args=args, **fields
    )


def reject(graph: Graph, label: Label, operator: Operator, x: Tensor, error: Error) -> Tensor:
    """A window step whose arguments make no call."""
    count, fault = len(graph.steps), fault_of(error)
    if isinstance(fault, Fault):
        result = graph.fail(label, [x], fault, keep=True)
    else:
        result = graph.unknown(label, [x], str(fault), keep=True)
    for step in graph.steps[count:]:
        step.kind, step.error = kind_of(operator), error.with_traceback(None)
    return result
