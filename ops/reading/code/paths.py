"""What a dotted name from outside the text stands for."""

import ast
import math
import re
from functools import lru_cache
from typing import Any, Literal

from stridelens.ops import dialects
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.graph.rules import EINOPS, FUNCTIONS, KERAS_LAYERS, LAYERS, TRANSFORMS, Rule
from stridelens.ops.graph.tensors import Unknown
from stridelens.ops.operators.request import Operator

Library = Literal["torch", "keras", "numpy", "einops", "transforms", "python", "bare", "other"]

_LIBRARIES: dict[Library, str] = {
    "bare": "",
    "torch": r"(torch|nn|F|functional|torchvision\.ops|timm(\.models)?\.layers)(\..*)?",
    "keras": r"(tensorflow|tf|keras|layers|models|K)(\..*)?",
    "numpy": r"(np|numpy)(\..*)?",
    "einops": r"einops(\..*)?",
    "transforms": r"(torchvision\.)?transforms(\.v2)?(\.functional)?|TF",
    "python": r"math|copy|functools|itertools|collections|operator|typing|types|argparse"
    r"|dataclasses",
}
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None, "nullptr": None}
_NUMBERS = {"inf": math.inf, "nan": math.nan, "math.pi": math.pi, "math.e": math.e}
TYPE_NAMES = ("int", "float", "bool", "str", "list", "tuple", "dict", "set", "range", "slice")


@lru_cache(maxsize=1024)
def split(path: str) -> tuple[Library, str]:
    """The library, and the last name."""
    prefix, _, name = path.rpartition(".")
    found = (each for each, pattern in _LIBRARIES.items() if re.fullmatch(pattern, prefix))
    return next(found, "other"), name


@lru_cache(maxsize=1024)
def operators(path: str) -> tuple[Operator, ...]:
    return tuple(dialects.candidates(path))


def dotted(node: ast.expr) -> str:
    """The name as it is written, or nothing."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)])[-200:] if isinstance(node, ast.Name) else ""


def add_on_rule(path: str) -> Rule | None:
    """From the libraries that models use beside their framework."""
    library, name = split(path)
    return {"einops": EINOPS, "bare": EINOPS, "transforms": TRANSFORMS}.get(library, {}).get(name)


def outside(path: str, root: str = "") -> Any:
    """The value of a name that the script never assigned."""
    path = path[-200:]
    lower, last = path.lower(), path.rpartition(".")[2].lower()
    if lower in _CONSTANTS or last == "newaxis":
        return _CONSTANTS.get(lower)
    return _NUMBERS.get(last) or _NUMBERS.get(lower) or Unknown(path, path, root)


def is_definite(value: Unknown) -> bool:
    """Whether this is surely a class or a function, and so neither None nor false."""
    library, name = split(value.path)
    if library == "bare":
        return name in (*TYPE_NAMES, "type") or name in LAYERS or name in KERAS_LAYERS
    if library not in ("torch", "keras"):
        return value.path == "functools.partial"
    return name[:1].isupper() or name in FUNCTIONS or bool(operators(value.path))


def is_class(value: Unknown) -> bool:
    return is_definite(value) and split(value.path)[1][:1].isupper()


def dtype_among(*values: Any) -> str:
    """The dtype that one of these names, or nothing."""
    names = (value.path if isinstance(value, Unknown) else value for value in values)
    texts = (name.removesuffix("Tensor") for name in names if isinstance(name, str))
    return next(filter(None, map(known_dtype, texts)), "")
