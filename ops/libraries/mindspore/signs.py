"""Telling MindSpore's code from PyTorch's, which also writes `nn.Conv2d`."""

import ast
import re
from collections.abc import Sequence

USUAL_IMPORTS = {
    "nn": "mindspore.nn", "ops": "mindspore.ops", "P": "mindspore.ops", "mint": "mindspore.mint",
    "ms": "mindspore", "mindspore": "mindspore", "mstype": "mindspore.dtype",
}  # fmt: skip
# Where the bare name of a class, such as `Dense` or `Parameter`, is looked up.
HOMES = ("mindspore.nn", "mindspore", "mindspore.common.initializer", "mindspore.ops")
_OWN = {
    *("mindspore", "mint", "ms.nn", "ms.ops", "ms.Tensor", "def construct"),
    *("Cell", "SequentialCell", "CellList", "nn.Cell", "nn.SequentialCell", "nn.CellList"),
    *("nn.Dense", "nn.Pad", "nn.Conv1dTranspose", "nn.Conv2dTranspose", "nn.Conv3dTranspose"),
    *("nn.HSwish", "nn.HSigmoid", "pad_mode=", "has_bias=", "weight_init=", "bias_init="),
}
_OF_OTHERS = {
    *("torch", "keras", "tf", "paddle", "flax", "jax", "def forward"),
    *("nn.Module", "nn.Sequential", "nn.Linear", "nn.Layer", "nn.compact", "nn.Conv"),
}


def _word(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name):
            return [name]
        case ast.Attribute(ast.Name(owner), name):
            return [f"{owner}.{name}"]
        case ast.FunctionDef(name):
            return [f"def {name}"]
        case ast.Call(ast.Attribute(ast.Name("nn")), keywords=keywords):
            return [f"{each.arg}=" for each in keywords]
        case ast.Call(ast.Name(name), keywords=keywords) if re.fullmatch(r"\w+\dd", name):
            return [f"{each.arg}=" for each in keywords]
        case ast.Import(names):
            return [f"import {each.name.partition('.')[0]}" for each in names]
        case ast.ImportFrom(str(module)):
            return [f"import {module.partition('.')[0]}"]
    return []


def is_mindspore(nodes: Sequence[ast.AST]) -> bool:
    """Whether the code imports it, or else has names of its own and none of another framework."""
    words = {word for node in nodes for word in _word(node)}
    if imported := {
        word for word in words if word[:7] == "import " and word[7:] in {"mindspore", *_OF_OTHERS}
    }:
        return imported == {"import mindspore"}
    return "nn.Cell" in words or bool(words & _OWN and not words & _OF_OTHERS)
