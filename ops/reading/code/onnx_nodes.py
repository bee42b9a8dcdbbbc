"""`onnx.helper.make_node(...)` as a call of the operator that it names."""

from typing import Any

from .script import Script
from .values import Unknown, Use

_PAD_INPUTS = ("input", "pads", "constant_value", "axes")
_NOT_ATTRIBUTES = ("op_type", "inputs", "outputs", "domain", "doc_string")


def _names(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def as_operator_use(use: Use, script: Script) -> Use:
    """A node names its inputs; variables of those names, anywhere in the script, hold them."""
    if not use.name.endswith("make_node"):
        return use
    given = dict(zip(_NOT_ATTRIBUTES, use.args, strict=False)) | use.keywords
    attributes = {key: value for key, value in use.keywords.items() if key not in _NOT_ATTRIBUTES}
    op_type, inputs, outputs = (given.get(key) for key in _NOT_ATTRIBUTES[:3])
    roles = _PAD_INPUTS if op_type == "Pad" else ("input", "weight", "bias")
    for role, name in zip(roles, _names(inputs), strict=False):
        if name and isinstance(name, str):
            held = script.variables.get(name, script.variables.get(name.lower(), Unknown(name)))
            attributes.setdefault(role, held)
    if op_type == "MaxPool" and len(_names(outputs)) == 2:
        attributes["return_indices"] = 1
    if script.opset is not None:
        attributes.setdefault("opset", script.opset)
    return Use(f"onnx.{op_type if isinstance(op_type, str) else 'make_node'}", [], attributes)
