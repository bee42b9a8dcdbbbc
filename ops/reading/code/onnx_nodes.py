"""`onnx.helper.make_node(...)` as a call of the operator that it names."""

from collections import ChainMap
from typing import Any

from stridelens.ops.graph.tensors import Unknown

from .run import Run

_INPUTS = {
    "Pad": ("input", "pads", "constant_value", "axes"),
    "Resize": ("input", "roi", "scales", "sizes"),
}
_NOT_ATTRIBUTES = ("op_type", "inputs", "outputs", "domain", "doc_string")


def _names(value: Any) -> list[str]:
    listed = value if isinstance(value, list | tuple) else ()
    return [name if isinstance(name, str) else "" for name in listed[:8]]


def apply_all(run: Run) -> None:
    """A node names its inputs; variables of those names, anywhere in the script, hold them."""
    results: dict[str, Any] = {}
    for site, scope, args, keywords in run.onnx_nodes:
        variables = ChainMap(results, scope.names, run.globals.names)
        run.graph.framework = "ONNX"
        if site:
            run.node, run.statement = site.node, site.statement
        given = dict(zip(_NOT_ATTRIBUTES, args, strict=False)) | keywords
        attributes = {key: value for key, value in keywords.items() if key not in _NOT_ATTRIBUTES}
        op_type = given["op_type"] if isinstance(given.get("op_type"), str) else "make_node"
        inputs, outputs = _names(given.get("inputs")), _names(given.get("outputs"))
        roles = _INPUTS.get(op_type, ("input", "weight", "bias"))
        for role, name in zip(roles, inputs, strict=False):
            if name:
                held = variables.get(name, variables.get(name.lower(), Unknown(name)))
                attributes.setdefault(role, held)
        if op_type == "MaxPool" and len(outputs) == 2:
            attributes["return_indices"] = 1
        if run.opset is not None:
            attributes.setdefault("opset", run.opset)
        result = run.call(Unknown(path=f"onnx.{op_type[:60]}"), [], attributes)
        results.update(dict.fromkeys(outputs[:1], result))
