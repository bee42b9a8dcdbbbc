"""Every operator, and finding one by the name that someone typed."""

import re
from functools import cache

from stridelens.ops.base.errors import Error, closest
from stridelens.ops.operators.request import Operator

from . import ascend, keras, mindspore, onnx, torch

OPERATORS: dict[str, Operator] = {
    operator.name: operator
    for dialect in (torch, mindspore, ascend, onnx, keras)
    for operator in dialect.OPERATORS
}

# The first word of a typed name, and the framework that it belongs to.
_ROOTS = {
    **dict.fromkeys(("torch", "nn", "f", "functional"), torch.TORCH),
    **dict.fromkeys(("mindspore", "ms", "ops", "p", "mint"), mindspore.MINDSPORE),
    **dict.fromkeys(("keras", "layers", "tf", "tensorflow"), keras.KERAS),
    "onnx": onnx.ONNX,
}
_TYPO_LIKENESS = 0.85
# A typed prefix, and how the names of the operators that it can mean begin.
_NAMESPACES = {
    r"(torch\.)?(nn\.)?(f|functional)|torch": ("F.",),
    r"(torch\.)?nn(\.modules(\.\w+)?)?": ("nn.",),
    r"(mindspore|ms)\.nn(\.layer(\.\w+)?)?": ("mindspore.nn.",),
    r"((mindspore|ms)\.)?(ops(\.operations|\.functional)?|p)": ("mindspore.ops.",),
    r"((mindspore|ms)\.)?mint\.nn": ("mindspore.mint.nn.",),
    r"((mindspore|ms)\.)?mint\.nn\.functional": ("mindspore.mint.nn.functional.",),
    r"onnx": ("onnx.",),
    r"((tf|tensorflow)\.)?(keras(\.layers|\.ops)?|layers)": ("keras.",),
    r"(tf|tensorflow)(\.compat\.v1)?\.nn": ("tf.nn.",),
    r"": ("",),
}
_ONLY_IN_FULL = {op.name for op in mindspore.OPERATORS} - {"mindspore.ops.Conv3DTranspose"}
_UNCOVERED = re.compile("fractional", re.IGNORECASE)


@cache
def relatives(operator: Operator) -> tuple[Operator, ...]:
    """The operator's family: itself at each rank, as a module and as a function."""
    family = (operator.framework, operator.family)
    return tuple(each for each in OPERATORS.values() if (each.framework, each.family) == family)


def spellings(operator: Operator) -> tuple[str, ...]:
    return (operator.name.rpartition(".")[2], *operator.aliases)


_BY_SPELLING: dict[str, list[Operator]] = {}
for _operator in OPERATORS.values():
    for _spelling in spellings(_operator):
        _BY_SPELLING.setdefault(_spelling.lower(), []).append(_operator)


def _beginnings(prefix: str) -> tuple[str, ...]:
    matches = (ours for typed, ours in _NAMESPACES.items() if re.fullmatch(typed, prefix.lower()))
    return next(matches, ())


def candidates(typed: str) -> list[Operator]:
    """The operators that a dotted name can mean, the likeliest first."""
    prefix, _, name = typed.removesuffix("GetWorkspaceSize").rpartition(".")
    found = [
        op for op in _BY_SPELLING.get(name.lower(), ()) if op.name.startswith(_beginnings(prefix))
    ]
    if prefix:
        # Letter case tells ops.pad from ops.Pad.
        found = [op for op in found if name in spellings(op)] or found
    else:
        # MindSpore shares most names with a framework that people more often mean.
        found = [op for op in found if op.name not in _ONLY_IN_FULL] or found
    # With no prefix PyTorch comes first; within a framework, the exact letter case.
    return sorted(
        found, key=lambda op: (op.framework is not torch.TORCH, name not in spellings(op))
    )


def _misspelt(typed: str) -> str | None:
    """The operator that a typo hides. Never another framework's: its defaults would differ."""
    prefix, _, name = typed.rpartition(".")
    framework = _ROOTS.get(prefix.partition(".")[0].lower())
    own = [op for op in OPERATORS.values() if op.framework is framework or not prefix]
    near = [op for op in own if op.name.startswith(_beginnings(prefix))]
    # Of two names that are equally near, the one with the same number of axes.
    digits = re.findall(r"\d", name)
    ranked = [op for op in near if digits and re.findall(r"\d", op.name) == digits]
    for pool in (ranked, near, own):
        full_names = {spellings(op)[0]: op.name for op in reversed(pool)}
        if close := closest(name, full_names, _TYPO_LIKENESS):
            return full_names[close]
    return None


def unknown_operator(typed_names: list[str]) -> Error:
    """The error for text that calls only things that are not operators here."""
    for typed in filter(_UNCOVERED.search, typed_names):
        return Error(
            f"{typed[:60]} is not covered. Give a plain pooling, padding or convolution call."
        )
    for typed in typed_names:
        if meant := _misspelt(typed):
            return Error(f"{typed[:60]} is not an operator here. Did you mean {meant}?")
    named = (
        f"{typed_names[0][:60]} is not an operator here" if typed_names else "No layer was found"
    )
    return Error(
        f"{named}. Give a pooling, padding or convolution call, such as nn.MaxPool2d(3, stride=2)."
    )
