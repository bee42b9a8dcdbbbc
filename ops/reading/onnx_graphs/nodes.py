"""One node as a step. Our rules say what it means, and ONNX's own inference has the last word."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt
from stridelens.ops.graph.graph import Graph
from stridelens.ops.graph.shown import shown_call
from stridelens.ops.graph.steps import Fault, Label, Unclear
from stridelens.ops.graph.tensors import Tensor, tensors_in

from . import meanings, values
from .meanings import Attributes, Node
from .values import Value

_PLAIN = ("INT", "INTS", "FLOAT", "FLOATS", "STRING")
_INVALID = onnx.checker.ValidationError, onnx.defs.SchemaError, RuntimeError, TypeError, ValueError
_TAG = re.compile(r"\[\w+Error\] ")


def _attributes(node: Any) -> Attributes:
    found = {}
    for each in node.attribute:
        if onnx.AttributeProto.AttributeType.Name(each.type) in _PLAIN and not each.ref_attr_name:
            value = onnx.helper.get_attribute_value(each)
            found[str(each.name)] = (
                value.decode(errors="replace") if type(value) is bytes else value
            )
    return found


def _constant(node: Any, given: Node) -> Value | None:
    """The output of a node that needs no arithmetic: a constant, or a measure of a shape."""
    if node.op_type == "Constant" and node.attribute:
        if node.attribute[0].name == "value":
            return values.stored(node.attribute[0].t)
        numbers = np.asarray(next(iter(given.attributes.values()), ""))
        dtype = {"i": np.int64, "f": np.float32}.get(numbers.dtype.kind)
        return values.of_array(numbers.astype(dtype)) if dtype else None
    if node.op_type == "Shape" and given.tensors and (shape := given.tensors[0].shape) is not None:
        start, end = given.attributes.get("start", 0), given.attributes.get("end", len(shape))
        if isinstance(start, int) and isinstance(end, int):
            return values.of_array(np.array(shape[start:end], np.int64))
    return None


def _judged(node: Any, given: Node) -> tuple[list[Value], Fault | None, str]:
    """What ONNX infers, its refusal, and why any shape is missing."""
    unknown = [Value(Tensor()) for _ in node.output]
    if node.domain not in ("", "ai.onnx"):
        return unknown, None, f"{node.op_type} of {node.domain} is no standard operator"
    if any(each.HasField("g") or each.graphs for each in node.attribute):
        return unknown, None, f"what {node.op_type} runs depends on values"
    if any(each.shape is None for each in given.tensors):
        return unknown, None, "the shape of one of its inputs is not known"
    try:
        outputs = values.inferred(node, given.inputs, given.opset)
    except onnx.shape_inference.InferenceError as error:
        return unknown, Fault(_TAG.sub("", str(error))[:300], raises="InferenceError"), ""
    except _INVALID as error:
        return unknown, None, f"ONNX does not accept the node ({excerpt(str(error), 200)})"
    outputs = values.computed(node, given.inputs, outputs, given.opset)
    return outputs, None, f"the shape of {node.op_type}'s output depends on values"


def _window(graph: Graph, label: Label, node: Any, given: Node) -> list[Value] | None:
    """None, and no step, unless it is one of our operators in a form that is covered."""
    operator, count = meanings.operator_of(node.op_type), len(graph.steps)
    if operator is None or node.domain not in ("", "ai.onnx") or not given.inputs[:1]:
        return None
    try:
        call, tensors = meanings.window_call(operator, given, len(list(filter(None, node.output))))
    except (Error, Unclear):
        return None
    if given.inputs[0] is None or tensors["input"].source is None:
        return None
    y = graph.window(label, call, tensors["input"], tensors.get("weight"), tensors.get("bias"))
    if y.shape is None and tensors["input"].shape is not None and not graph.failure:
        graph.truncate(count)
        return None
    return [Value(y, given.inputs[0].element), Value(replace(y), onnx.TensorProto.INT64)]


def _by_rule(
    graph: Graph, label: Label, call: str, use: meanings.Use, judged: Value, fault: Fault | None
) -> Tensor | None:
    """None, and no step, where the rule and ONNX disagree."""
    count, (rule, args, keywords) = len(graph.steps), use
    result: Tensor = next(tensors_in(graph.apply(label, rule, args, keywords, call)))
    if (step := graph.failure) and step.fault:
        # ONNX's inference takes a Reshape's shape and a norm's channels on trust.
        if fault or rule.id in ("reshape", "batch_norm", "linear"):
            words, raises = (fault.words, fault.raises) if fault else ("", "RuntimeError")
            step.fault = Fault(words, step.fault.cause, raises)
            return result
    elif not fault and result.shape == judged.shape is not None:
        return result
    graph.truncate(count)
    return None


def add(graph: Graph, node: Any, inputs: Sequence[Value | None], opset: int) -> list[Value]:
    given = Node(inputs, _attributes(node), opset)
    if constant := _constant(node, given):
        return [constant]
    name = str(node.name or next(iter(node.output), "") or node.op_type)
    label = Label(name.strip("/").replace("/", ".")[-200:])
    if windowed := _window(graph, label, node, given):
        return windowed
    outputs, fault, reason = _judged(node, given)
    flowing = [each for each in given.tensors if each.source is not None]
    if not outputs or not (flowing or fault):
        return outputs
    call = shown_call(f"onnx.{str(node.op_type)[:60]}", (), given.attributes)
    is_known = not graph.failure and all(each.shape is not None for each in given.tensors)
    use = meanings.rule_use(node.op_type, given, outputs[0]) if is_known and flowing else None
    y = use and _by_rule(graph, label, call, use, outputs[0], fault)
    if y is None and fault:
        graph.fail(label, call, flowing, fault)
        return outputs
    if y is None:
        y = graph.opaque(label, call, flowing, reason, outputs[0].shape)
        graph.steps[-1].kind = meanings.KINDS.get(node.op_type, "other")
    rest = [Value(Tensor(each.shape, source=y.source), each.element) for each in outputs[1:]]
    return [Value(y, outputs[0].element or onnx.TensorProto.FLOAT), *rest]
