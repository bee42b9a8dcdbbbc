"""What `print(model)` gave. It lists layers as they were registered, and hides `forward`."""

import ast
import math
import re
from dataclasses import dataclass, field
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.graph.places import Source
from stridelens.ops.graph.rules import FUNCTIONS
from stridelens.ops.graph.steps import Label
from stridelens.ops.graph.tensors import Tensor, Unknown

from . import choosing, modules, pasted_text
from .statements import Statements
from .values import ANY_DTYPE, Instance

_NAMED = re.compile(r"^[ \t>]*+\([\w.-]++\): (\d++ x )?\w++\(", re.MULTILINE)
_ENTRY = re.compile(r"\s*+(?:\(([\w.-]++)\): (?:(\d{1,9}) x )?)?([A-Za-z_]\w*+)\((.*)")
_AVERAGE = re.compile(
    r"(?<![.\w])AvgPool\dd\(kernel_size=[^=]{1,40}, stride=[^=]{1,40}, padding=[^=]{1,40}\)"
)
_TENSOR = re.compile(r"\w++ ?= ?(torch|np)\.")
_SHORTCUTS = ("downsample", "shortcut")
_HIDDEN_FLAGS = (
    "print() leaves out an average pool's ceil_mode, count_include_pad and divisor_override. "
    "Their defaults are assumed: add any that your layer sets."
)
_HIDDEN_FORWARD = (
    "A printout cannot show forward(): its order, its skips, a layer used twice, or calls such as "
    "F.max_pool2d. The layers are taken once each, as printed; paste the source to be sure."
)
_DOUBT = "the printout hides what forward() does before it"


@dataclass
class _Entry:
    """`arguments` is the text of those, and `line` where it stands, counted from 1."""

    name: str
    title: str
    line: int
    arguments: str = ""
    repeats: int = 1
    children: list["_Entry"] = field(default_factory=list)
    parsed: list[ast.stmt] | pasted_text.Unread | None = None


def is_printout(text: str) -> bool:
    """A script may quote a printout, or be followed by one."""
    return bool(_NAMED.search(text)) and not re.search(
        r"^\W{0,8}(class|def) |nn\.\w+\(", text, re.M
    )


def note_hidden_flags(run: Statements) -> None:
    if _AVERAGE.search(run.source.text):
        run.graph.note(_HIDDEN_FLAGS)


def _tree(lines: list[str]) -> _Entry:
    top = _Entry("", "Sequential", 1)
    open_entries, previous = [top], ""
    for number, line in enumerate(lines, 1):
        line = line.partition("#")[0]
        line = (
            line.strip() if not (joined := previous and pasted_text.opened(previous) > 0) else line
        )
        found = _ENTRY.match(line)
        if joined:  # the terminal wrapped a long line
            open_entries[-1].children[-1].arguments = previous = previous + line.strip()
        elif found:
            name, repeats, title, rest = found.groups()
            entry = _Entry(name or "", title, number, f"({rest}", int(repeats or 1))
            open_entries[-1].children.append(entry)
            previous = entry.arguments if rest else ""
            if not rest:
                entry.arguments = ""
                open_entries.append(entry)
                limits.NESTING.check(len(open_entries))
        elif line.startswith(")") and len(open_entries) > 1:
            open_entries.pop()
        elif line and len(open_entries) > 1 and not open_entries[-1].children:
            open_entries[-1].arguments = f"({open_entries[-1].arguments[1:-1]}{line})"
        if len(previous) > 1000:
            previous = ""
    return top


def _built(run: Statements, entry: _Entry) -> Any:
    """The entry's layer. Parametrizations change its class's name, and not its shapes."""
    title = entry.title.removeprefix("Parametrized")
    code = title + pasted_text.first_bracket(entry.arguments or "()")
    if entry.parsed is None:
        line = run.source.parsed[entry.line - 1]
        column = len(line[: max(line.find(code), 0)].encode())
        entry.parsed = pasted_text.parse(pasted_text.in_column(code, column), entry.line)
        if isinstance(entry.parsed, pasted_text.Unread):
            entry.parsed = pasted_text.parse(f"{title}(**unread)", entry.line)
    parsed = entry.parsed
    if not isinstance(parsed, list) or not isinstance(statement := parsed[0], ast.Expr):
        return Unknown()
    run.statement = statement
    layer = run.value(statement.value)
    if not isinstance(layer, Instance):
        return Unknown(site=run.site())
    layer.dtype = ANY_DTYPE
    return layer


def _flattened(run: Statements, layer: Any, x: Tensor, name: str) -> Any:
    """Under a hidden forward, a Linear that fits the flattened tensor is taken to get that."""
    features = layer.settings.get("in_features") if isinstance(layer, Instance) else None
    shape = x.shape or ()
    if len(shape) < 3 or features == shape[-1] or features != math.prod(shape[1:]):
        return x
    run.graph.note(f"A flatten is assumed before {name}, whose size fits one.")
    label = Label(".".join([*name.split(".")[:-1], "flatten"]))
    return run.graph.apply(label, FUNCTIONS["flatten"], [x, 1], {}, "torch.flatten(x, 1)")


def _leaf(run: Statements, entry: _Entry, name: str, x: Any) -> Any:
    layer = _built(run, entry)
    layer.name = name or entry.title.lower()
    if run.graph.doubt:
        x = _flattened(run, layer, x, name)
    run.node = None
    result = run.call(layer, [x], {})
    if isinstance(result, tuple):  # a pool's indices, or a recurrent layer's state
        result = result[0]
    return result if isinstance(result, Tensor) else Tensor(source=x.source)


def _applied(run: Statements, entry: _Entry, name: str, x: Tensor) -> Tensor:
    title = entry.title.removeprefix("Parametrized")
    is_container = title in ("Sequential", "ModuleList", "ModuleDict")
    is_layer = modules.is_library_class(run, title) and not title.startswith("TransformerEncoder")
    if not is_container and (not entry.children or (is_layer and entry.arguments)):
        result: Tensor = _leaf(run, entry, name, x)
        return result
    if title != "Sequential":
        run.graph.doubt = _DOUBT
        run.graph.note(_HIDDEN_FORWARD)
    given = x
    for child in entry.children:
        first = child.name.partition("-")[0]
        for repeat in range(child.repeats):
            run.spend(4)
            own = (
                str(int(first) + repeat) if child.repeats > 1 and first.isdecimal() else child.name
            )
            path = ".".join(filter(None, [name, own]))
            if not is_container and child.name in _SHORTCUTS and child is not entry.children[0]:
                run.graph.note(f"A block's {child.name} is taken to be added to its output.")
                skip = _applied(run, child, path, given)
                x = run.graph.apply(Label(f"{name}.add"), FUNCTIONS["add"], [x, skip], {}, "x + y")
            else:
                x = _applied(run, child, path, x)
    return x


def source_of(text: str) -> Source:
    return Source(text, pasted_text.cleaned(text))


def follow(run: Statements) -> Tensor:
    top = _tree(list(run.source.parsed))
    # Lines before the model, such as the `print(model)` that gave it, are no part of it.
    starts = (i for i, each in enumerate(top.children) if each.name or each.children)
    top.children = top.children[next(starts, 0) :]
    for number, line in enumerate(run.source.parsed, 1):
        if _TENSOR.match(line) and isinstance(made := pasted_text.parse(line, number), list):
            run.block(made)
    x = choosing.new_input(run, None)
    if sum(each.repeats for each in top.children) > 1:
        run.graph.doubt = _DOUBT
        run.graph.note(_HIDDEN_FORWARD)
    run.applying, run.graph.running = 1, True
    return _applied(run, top, "", x)
