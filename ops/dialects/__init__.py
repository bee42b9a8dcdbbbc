"""Every operator, and finding one by the name that someone typed."""

import re

from stridelens.ops.base.errors import Error, closest
from stridelens.ops.operators.signature import Operator

from . import ascend, keras, mindspore, onnx, torch

OPERATORS: dict[str, Operator] = {
    operator.name: operator
    for dialect in (torch, mindspore, ascend, onnx, keras)
    for operator in dialect.OPERATORS
}

# A typed prefix, and how the names of the operators that it can mean begin.
_NAMESPACES = {
    r"(torch\.)?(nn\.)?(f|functional)|torch": ("F.",),
    r"(torch\.)?nn(\.modules(\.\w+)?)?": ("nn.",),
    r"((mindspore|ms)\.)?(ops(\.operations)?|p)": ("mindspore.",),
    r"onnx": ("onnx.",),
    r"((tf|tensorflow)\.)?(keras(\.layers|\.ops)?|layers)": ("keras.",),
    r"": ("",),
}
_UNCOVERED = re.compile("adaptive|fractional|unpool|lp_?pool|global|separable|lazy", re.IGNORECASE)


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
    # With no prefix PyTorch comes first; within a framework, the exact letter case.
    return sorted(
        found, key=lambda op: (op.framework is not torch.TORCH, name not in spellings(op))
    )


def unknown_operator(typed_names: list[str]) -> Error:
    """The error for text that calls only things that are not operators here."""
    for typed in filter(_UNCOVERED.search, typed_names):
        return Error(
            f"{typed[:60]} is not covered. Give a plain pooling, padding or convolution call."
        )
    for typed in typed_names:
        prefix, _, name = typed.rpartition(".")
        near = [op for op in OPERATORS.values() if op.name.startswith(_beginnings(prefix) or "")]
        for pool in (near, list(OPERATORS.values())):
            full_names = {spellings(op)[0]: op.name for op in reversed(pool)}
            if close := closest(name, full_names):
                return Error(
                    f"{typed[:60]} is not an operator here. Did you mean {full_names[close]}?"
                )
    named = (
        f"{typed_names[0][:60]} is not an operator here" if typed_names else "No layer was found"
    )
    return Error(
        f"{named}. Give a pooling, padding or convolution call, such as nn.MaxPool2d(3, stride=2)."
    )
