"""`onnx.helper.make_node(...)` as a call of the operator that it names."""

from collections import ChainMap
from typing import Any

from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.graph.tensors import Tensor
from stridelens.ops.interpreter import objects
from stridelens.ops.interpreter.values import Unknown, provide
from stridelens.ops.operators.signature import is_integers

from .tracer import Tracer

_INPUTS = {
    "Pad": ("input", "pads", "constant_value", "axes"),
    "Resize": ("input", "roi", "scales", "sizes"),
}


@provide("onnx.helper", "make_node")
def _make_node(
    tracer: Tracer,
    op_type: Any,
    inputs: Any = (),
    outputs: Any = (),
    name: Any = None,
    domain: Any = None,
    doc_string: Any = None,
    **attributes: Any,
) -> Any:
    node = (tracer.site(), tracer.frame.names, op_type, _names(inputs), _names(outputs), attributes)
    tracer.state.setdefault("nodes", []).append(node)
    return Unknown()


@provide("onnx.helper", "make_opsetid")
def _make_opset(tracer: Tracer, domain: Any, version: Any) -> Any:
    if domain in ("", "ai.onnx"):
        tracer.state["opset"] = version
    return Unknown()


@provide("onnx.helper", "make_tensor_value_info")
def _declare_tensor(tracer: Tracer, name: str, elem_type: Any, shape: Any) -> Tensor:
    sizes = tuple(shape) if is_integers(shape) and min(shape, default=0) >= 0 else None
    dtype = known_dtype(getattr(elem_type, "path", "")) or ""
    tracer.globals[name] = made = Tensor(sizes, dtype, library="numpy")
    return made


def _names(value: Any) -> list[str]:
    listed = value if isinstance(value, list | tuple) else ()
    return [name if isinstance(name, str) else "" for name in listed[:8]]


def apply_all(tracer: Tracer) -> None:
    """A node names its inputs; variables of those names, anywhere in the script, hold them."""
    results: dict[str, Any] = {}
    for site, names, op_type, inputs, outputs, attributes in tracer.state.pop("nodes", ()):
        variables = ChainMap(results, names, tracer.globals)
        if site:
            tracer.node, tracer.statement = site.node, site.statement
        op_type = op_type[:60] if isinstance(op_type, str) else "make_node"
        for role, name in zip(
            _INPUTS.get(op_type, ("input", "weight", "bias")), inputs, strict=False
        ):
            if name:
                attributes.setdefault(
                    role, variables.get(name, variables.get(name.lower(), Unknown(name)))
                )
        if op_type == "MaxPool" and len(outputs) == 2:
            attributes["return_indices"] = 1
        if "opset" in tracer.state:
            attributes.setdefault("opset", tracer.state["opset"])
        result = objects.call(tracer, tracer.outside(f"onnx.{op_type}"), [], attributes)
        results.update(dict.fromkeys(outputs[:1], result))
