"""What `print(model)` gave. It lists layers as they were registered, and hides `forward`."""

import ast
import math
import re
from dataclasses import dataclass, field
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.graph.tensors import Tensor
from stridelens.ops.interpreter import objects, statements
from stridelens.ops.interpreter.expressions import value
from stridelens.ops.interpreter.source import Source
from stridelens.ops.interpreter.values import Class, Object, Unknown
from stridelens.ops.libraries.declare import OPERATIONS
from stridelens.ops.libraries.tracer import Tracer

from . import choosing, pasted_text

_NAMED = re.compile(r"^[ \t>]*+\([\w.-]++\): (\d++ x )?\w++\(", re.MULTILINE)
_ENTRY = re.compile(r"\s*+(?:\(([\w.-]++)\): (?:(\d{1,9}) x )?)?([A-Za-z_]\w*+)\((.*)")
_AVERAGE = re.compile(
    r"(?<![.\w])AvgPool\dd\(kernel_size=[^=]{1,40}, stride=[^=]{1,40}, padding=[^=]{1,40}\)"
)
_OF_CELLS = re.compile(r"\b(SequentialCell\(|CellList\(|(input_channels|pad_mode|moving_mean)=)")
_LONE_CELL = re.compile(
    r"\s*+\w++[(<](input_channels=\d|kernel_size=.{1,80}, pad_mode=(VALID|SAME|PAD)[)>])"
)
_TENSOR = re.compile(r"\w++ ?= ?(torch|np)\.")
_GATE = re.compile(r"SqueezeExcit\w*|SE(Module|Layer|Block)?")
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


def refuse_cells(text: str) -> None:
    """MindSpore prints PyTorch's names with other settings, and leaves out some that matter."""
    if _LONE_CELL.match(text) or (is_printout(text) and _OF_CELLS.search(text)):
        raise Error("What MindSpore prints for a cell cannot be read. Paste its source.")


def note_hidden_flags(tracer: Tracer) -> None:
    if "AvgPool" in tracer.source.text and _AVERAGE.search(tracer.source.text):
        tracer.assume(_HIDDEN_FLAGS)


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


def _built(tracer: Tracer, entry: _Entry) -> Any:
    """The entry's layer. Parametrizations change its class's name, and not its shapes."""
    title = entry.title.removeprefix("Parametrized")
    code = title + pasted_text.first_bracket(entry.arguments or "()")
    if entry.parsed is None:
        line = tracer.source.parsed[entry.line - 1]
        column = len(line[: max(line.find(code), 0)].encode())
        entry.parsed = pasted_text.parse(pasted_text.in_column(code, column), entry.line)
        if isinstance(entry.parsed, pasted_text.Unread):
            entry.parsed = pasted_text.parse(f"{title}(**unread)", entry.line)
    parsed = entry.parsed
    if not isinstance(parsed, list) or not isinstance(statement := parsed[0], ast.Expr):
        return Unknown()
    tracer.statement = statement
    layer = value(tracer, statement.value)
    return layer if isinstance(layer, Object) else Unknown(site=tracer.site())


def _function(tracer: Tracer, path: str, name: str, call: str, *args: Any) -> Any:
    """A call that the hidden forward is taken to make."""
    operation, label = OPERATIONS[path], tracer.label(name.lstrip("."), call)
    return tracer.add(operation, label, list(args), lambda: operation.bind(path, list(args), {}))


def _flattened(tracer: Tracer, layer: Any, x: Tensor, name: str) -> Any:
    """Under a hidden forward, a Linear that fits the flattened tensor is taken to get that."""
    features = layer.attributes.get("in_features") if isinstance(layer, Object) else None
    shape = x.shape or ()
    if len(shape) < 3 or features == shape[-1] or features != math.prod(shape[1:]):
        return x
    tracer.assume(f"A flatten is assumed before {name}, whose size fits one.")
    own = f"{name.rpartition('.')[0]}.flatten"
    return _function(tracer, "torch.flatten", own, "torch.flatten(x, 1)", x, 1)


def _leaf(tracer: Tracer, entry: _Entry, name: str, x: Any) -> Any:
    layer = _built(tracer, entry)
    tracer.names[id(layer)], tracer.node = name or entry.title.lower(), None
    tracer.unknown_layers.append(layer)  # this keeps its id in use
    result = objects.call(
        tracer, layer, [_flattened(tracer, layer, x, name) if tracer.order_doubt else x]
    )
    if isinstance(result, tuple):  # a pool's indices, or a recurrent layer's state
        result = result[0]
    return result if isinstance(result, Tensor) else Tensor(source=x.source)


def _assume_order(tracer: Tracer) -> None:
    tracer.order_doubt, tracer.graph.assumed = _DOUBT, "forward() runs the layers as printed"
    tracer.assume(_HIDDEN_FORWARD)


def _is_gate(entry: _Entry) -> bool:
    """A squeeze-and-excitation block: it works out a weight for each channel of its input."""
    titles = " ".join(each.title for child in entry.children for each in (child, *child.children))
    return bool(_GATE.fullmatch(entry.title)) and "igmoid" in titles


def _applied(tracer: Tracer, entry: _Entry, name: str, x: Tensor) -> Any:
    title = entry.title.removeprefix("Parametrized")
    is_container = title in ("Sequential", "ModuleList", "ModuleDict")
    is_layer = (
        isinstance(tracer.outside(f"torch.nn.{title}"), Class) and "TransformerEncoder" not in title
    )
    if not is_container and (not entry.children or (is_layer and entry.arguments)):
        return _leaf(tracer, entry, name, x)
    if title != "Sequential":
        _assume_order(tracer)
    given, is_gate = x, _is_gate(entry)
    if is_gate and "AvgPool" not in entry.children[0].title and x.shape:
        x = _function(
            tracer, "torch.mean", f"{name}.mean", "x.mean(…)", x, tuple(range(2, x.rank)), True
        )
    for child in entry.children:
        first = child.name.partition("-")[0]
        for repeat in range(child.repeats):
            tracer.spend(4)
            own = (
                str(int(first) + repeat) if child.repeats > 1 and first.isdecimal() else child.name
            )
            path = ".".join(filter(None, [name, own]))
            if not is_container and child.name in _SHORTCUTS and child is not entry.children[0]:
                tracer.assume(f"A block's {child.name} is assumed to be added to its output.")
                skip = _applied(tracer, child, path, given)
                x = _function(tracer, "torch.add", f"{name}.add", "x + y", x, skip)
            else:
                x = _applied(tracer, child, path, x)
    if is_gate:
        tracer.assume(f"A {entry.title} is assumed to multiply its input by its gate.")
        if x.shape and given.shape and x.rank < given.rank:
            shape = (*x.shape, *[1] * (given.rank - x.rank))
            x = _function(tracer, "torch.reshape", f"{name}.reshape", "x.reshape(…)", x, shape)
        return _function(tracer, "torch.mul", f"{name}.mul", "x * y", given, x)
    return x


def source_of(text: str) -> Source:
    return Source(text, pasted_text.cleaned(text))


def follow(tracer: Tracer) -> tuple[Tensor, str]:
    """The model's output, and the name of its class."""
    top = _tree(list(tracer.source.parsed))
    # Lines before the model, such as the `print(model)` that gave it, are no part of it.
    starts = (i for i, each in enumerate(top.children) if each.name or each.children)
    top.children = top.children[next(starts, 0) :]
    for number, line in enumerate(tracer.source.parsed, 1):
        if _TENSOR.match(line) and isinstance(made := pasted_text.parse(line, number), list):
            statements.block(tracer, made)
    x, tracer.checks_dtypes = choosing.new_input(tracer, None), False
    if sum(each.repeats for each in top.children) > 1:
        _assume_order(tracer)
    return _applied(tracer, top, "", x), top.children[0].title if len(top.children) == 1 else ""
