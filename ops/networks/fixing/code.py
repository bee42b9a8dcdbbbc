"""Finding things in the user's text, and making edits that keep its style."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from stridelens.ops.graph.steps import Step
from stridelens.ops.interpreter.source import LINE_BREAK, Site, Source, Span
from stridelens.ops.libraries.mindspore.signs import USUAL_IMPORTS
from stridelens.ops.networks.edits import Edit

_PRINTED_LAYER = re.compile(r"\s*\([\w.-]+\): ")
_KERAS_LAYERS = re.compile(r"((tf|tensorflow)\.)?(keras\.)?layers")
_SIMPLE_STATEMENTS = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return, ast.Expr)
_SCOPES = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.GeneratorExp, ast.DictComp)


def last_name(node: ast.expr) -> str:
    """`Conv2d` of `nn.Conv2d`."""
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def is_plain(node: ast.expr) -> bool:
    """Whether it can be written a second time without doing anything twice."""
    return not any(isinstance(each, ast.Call | ast.NamedExpr) for each in ast.walk(node))


def call_of(step: Step) -> ast.Call | None:
    """The call that holds a step's settings."""
    site = step.place.constructor or step.place.call
    return site.node if site and isinstance(site.node, ast.Call) else None


def sizes_call_of(step: Step) -> ast.Call | None:
    """The call that holds a reshape's sizes. MindSpore's `Reshape()` gets them with its input."""
    call, site = call_of(step), step.place.call
    is_bare = call and not call.args and not call.keywords
    return site.node if is_bare and site and isinstance(site.node, ast.Call) else call


def argument(step: Step, name: str) -> ast.expr | None:
    if not (call := call_of(step)):
        return None
    for each, node in zip(step.place.names, call.args, strict=False):
        if isinstance(node, ast.Starred):
            break
        if each == name:
            return node
    return next((each.value for each in call.keywords if each.arg == name), None)


def operands(step: Step) -> Sequence[ast.expr]:
    """The expression of each input, where each is written out."""
    found: Sequence[ast.expr] = ()
    match step.place.call.node if step.place.call else None:
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            found = (left, right)
        case ast.Call(args=[ast.List(items) | ast.Tuple(items), *_]):
            found = items
        case ast.Call(args=[first, second, *_]) if not getattr(step.fault, "is_join", False):
            found = (first, second)
        case ast.Call(func=ast.Attribute(first), args=[second]):
            found = (first, second)
    spread = any(isinstance(each, ast.Starred) for each in found)
    return found if len(found) == len(step.inputs) and not spread else ()


class Code:
    """Of a project, new code is written with the names that the file of `step` imports."""

    def __init__(self, source: Source, step: Step | None = None, framework: str = "") -> None:
        self.is_mindspore = framework == "MindSpore"
        self.source, site = source, step and (step.place.call or step.place.constructor)
        self._lines = source.file_of(site.line if site else 0).lines

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        nodes = (node for statement in self.source.statements for node in ast.walk(statement))
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [*self.source.statements, *self.parents]

    @cached_property
    def _own_nodes(self) -> list[ast.AST]:
        return [node for node in self.nodes if getattr(node, "lineno", 0) in self._lines]

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """What holds a node, from the inside out."""
        while node in self.parents:
            yield (node := self.parents[node])

    def function_of(self, node: ast.AST) -> ast.FunctionDef | None:
        return next((each for each in self.around(node) if isinstance(each, ast.FunctionDef)), None)

    def class_of(self, node: ast.AST) -> ast.ClassDef | None:
        return next((each for each in self.around(node) if isinstance(each, ast.ClassDef)), None)

    def text(self, node: ast.expr) -> str:
        span = self.source.span(node)
        return self.source.text[span.start : span.end] if span else ast.unparse(node)

    def operand(self, node: ast.expr) -> str:
        """Its text, ready for a dot or an index after it."""
        tight = isinstance(node, ast.Name | ast.Call | ast.Attribute | ast.Subscript)
        return self.text(node) if tight else f"({self.text(node)})"

    @cached_property
    def _imported(self) -> dict[str, str]:
        """The name under which the text knows each module. With no import, its use tells."""
        usual = {"F": "torch.nn.functional", "nn": "torch.nn", "torch": "torch"}
        usual = (
            {name: USUAL_IMPORTS[name] for name in ("nn", "ops")} if self.is_mindspore else usual
        )
        found = {}
        for node in self._own_nodes:
            if isinstance(node, ast.Name) and node.id in usual:
                found[usual[node.id]] = node.id
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                path = ".".join(filter(None, [getattr(node, "module", ""), alias.name]))
                found[path] = alias.asname or alias.name
        return found

    @property
    def has_imports(self) -> bool:
        return any(isinstance(each, ast.Import | ast.ImportFrom) for each in self.nodes)

    def _of_mindspore(self, name: str) -> str:
        """Its `nn` or its `ops`. The bare name may be taken, as by `mint.nn`."""
        if own := self._imported.get(f"mindspore.{name}"):
            return own
        if name in self._imported.values() or "mindspore" in self._imported:
            return f"{self._imported.get('mindspore', 'mindspore')}.{name}"
        return name

    @property
    def nn(self) -> str:
        if self.is_mindspore:
            return self._of_mindspore("nn")
        return self._imported.get("torch.nn") or f"{self._imported.get('torch', 'torch')}.nn"

    @property
    def functional(self) -> str:
        if self.is_mindspore:
            return self._of_mindspore("ops")
        return self._imported.get("torch.nn.functional") or f"{self.nn}.functional"

    def batch_size(self, x: ast.expr) -> str:
        return self.operand(x) + (".shape[0]" if self.is_mindspore else ".size(0)")

    def imports_for(self, edits: Sequence[Edit]) -> list[Edit]:
        """Any import that a file needs after these edits. A lone text with no import gets none."""
        lines = {name: f"import {name}" for name in ("torch", "keras", "mindspore")}
        if self.is_mindspore:
            lines |= {name: f"from mindspore import {name}" for name in ("nn", "ops")}
        if "tensorflow" in self.source.text:
            lines["keras"] = "from tensorflow import keras"
        for path, name in self._imported.items() if self.source.files else ():
            if path.partition(".")[0] in ("torch", "mindspore") and name.isidentifier():
                lines.setdefault(name, f"import {path} as {name}")
        found = []
        for edit in edits:
            line = len(LINE_BREAK.findall(self.source.text, 0, edit.span.start)) + 1
            own = [s for s in self.source.statements if s.lineno in self.source.file_of(line).lines]
            imports = [each for each in own if isinstance(each, ast.Import | ast.ImportFrom)]
            bound = {(n.asname or n.name).partition(".")[0] for s in imports for n in s.names}
            usual = [each for each in imports if getattr(each, "module", "") != "__future__"]
            for first in usual[:1] or own[: bool(self.source.files)]:
                needed = (
                    n for n in lines.keys() - bound if re.search(rf"(?<![\w.]){n}\.", edit.text)
                )
                found += [self.before(first, lines[name]) for name in needed]
        return list(filter(None, found))

    def fresh_name(self, wanted: str) -> str:
        taken = set(re.findall(rf"\b{wanted}\d*\b", self.source.text))
        names = (wanted, *(f"{wanted}{number}" for number in range(2, len(taken) + 3)))
        return next(name for name in names if name not in taken)

    def is_printed(self, step: Step) -> bool:
        line = step.place.line
        return bool(line and _PRINTED_LAYER.match("".join(self.source.lines[line - 1 : line])))

    def replace(self, node: ast.expr | None, text: str) -> Edit | None:
        span = node and self.source.span(node)
        return Edit(span, text) if span else None

    def set_argument(self, step: Step, name: str, text: str) -> Edit | None:
        if node := argument(step, name):
            return self.replace(node, text)
        call = call_of(step)
        if not call or not (whole := self.source.span(call)):
            return None
        given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        if any(isinstance(each, ast.Starred) or getattr(each, "arg", 1) is None for each in given):
            return None
        if not given:
            return Edit(Span(whole.end - 1, whole.end - 1), f"{name}={text}")
        last = self.source.span(max(given, key=lambda each: (each.lineno, each.col_offset)))
        if not last:
            return None
        # The span of an argument leaves out any brackets around it.
        closing = re.match(r"(\s*\))*", self.source.text[last.end : whole.end - 1])
        end = last.end + (closing.end() if closing else 0)
        return Edit(Span(end, end), f", {name}={text}")

    def _new_line(self, beside: ast.expr | ast.stmt) -> str | None:
        """A line break and the indent of a node that starts its line."""
        if not (span := self.source.span(beside)):
            return None
        text = self.source.text
        indent = text[text.rfind("\n", 0, span.start) + 1 : span.start]
        line_break = LINE_BREAK.search(text)
        return None if indent.strip() else (line_break[0] if line_break else "\n") + indent

    def before(self, statement: ast.stmt, text: str) -> Edit | None:
        span, new_line = self.source.span(statement), self._new_line(statement)
        return Edit(Span(span.start, span.start), text + new_line) if span and new_line else None

    def hoist(self, site: Site, node: ast.expr, name: str) -> list[Edit | None]:
        """Give part of a statement a name, on the line before."""
        movable = isinstance(site.statement, _SIMPLE_STATEMENTS)
        if not movable or any(isinstance(each, _SCOPES) for each in self.around(node)):
            return [None]
        return [
            self.before(site.statement, f"{name} = {self.text(node)}"),
            self.replace(node, name),
        ]

    def input_of(self, step: Step) -> ast.expr | None:
        """The expression that a step is applied to, unless a Sequential hands that over."""
        node = step.place.call.node if step.place.call else None
        if not isinstance(node, ast.Call) or self._is_listed(step):
            return None
        if step.place.constructor or not isinstance(node.func, ast.Attribute):
            return node.args[0] if node.args else None
        owner = ast.unparse(node.func.value)
        is_function = owner in (*self._imported.values(), self.functional)
        return node.args[0] if is_function and node.args else node.func.value

    def _is_listed(self, step: Step) -> bool:
        holder = self.parents.get(step.place.constructor.node) if step.place.constructor else None
        if isinstance(holder, ast.Call):
            return last_name(holder.func) in ("Sequential", "SequentialCell")
        return isinstance(holder, ast.List)

    def in_front(self, step: Step, template: str, layer: str = "") -> Edit | None:
        """Pass a step's input, written {}, through `template`, or else through `layer`."""
        if node := self.input_of(step):
            return self.wrapped(node, template)
        return self._listed_beside(step, f"{self.nn}.{layer}") if layer else None

    def wrapped(self, node: ast.expr, template: str) -> Edit | None:
        plain = self.operand(node) if template.startswith("{}") else self.text(node)
        return self.replace(node, template.replace("{}", plain))

    def _listed_beside(self, step: Step, layer: str, after: bool = False) -> Edit | None:
        call = call_of(step)
        if not (call and self._is_listed(step)) or self.is_printed(step):
            return None
        if not (span := self.source.span(call)):
            return None
        gap = self._new_line(call) or " "
        if after:
            return Edit(Span(span.end, span.end), f",{gap}{layer}")
        return Edit(Span(span.start, span.start), f"{layer},{gap}")

    def keras_name(self, name: str) -> str:
        """A layer's name, under the prefix with which the text builds its other layers."""
        owners = (self.text(n.value) for n in self._own_nodes if isinstance(n, ast.Attribute))
        return f"{next(filter(_KERAS_LAYERS.fullmatch, owners), 'keras.layers')}.{name}"

    def keras_layer_beside(self, step: Step, layer: str, after: bool = False) -> Edit | None:
        """One more layer in a list, among calls of `add`, or in a functional model."""
        layer, built = self.keras_name(layer), step.place.constructor
        holder = self.parents.get(built.node) if built else None
        if not built or self._is_listed(step):
            return self._listed_beside(step, layer, after)
        if isinstance(holder, ast.Call) and last_name(holder.func) == "add":
            line = f"{self.text(holder.func)}({layer})"
            span, new_line = self.source.span(built.statement), self._new_line(built.statement)
            if after and span and new_line:
                return Edit(Span(span.end, span.end), new_line + line)
            return None if after else self.before(built.statement, line)
        if isinstance(holder, ast.Call) and holder.func is built.node and holder.args:
            return self.wrapped(holder if after else holder.args[0], f"{layer}({{}})")
        return None

    def outermost_forward(self, step: Step) -> ast.FunctionDef | None:
        sites = filter(None, (*step.place.callers, step.place.call))
        function = next(
            filter(
                None, (self.function_of(site.node) for site in sites if self.class_of(site.node))
            ),
            None,
        )
        return function if function and function.name in ("forward", "construct") else None

    def at_exit(self, last: Step, template: str, layer: str = "") -> Edit | None:
        """Pass the model's first output through `template`, or else through one more `layer`."""
        if not (function := self.outermost_forward(last)):
            return self._listed_beside(last, f"{self.nn}.{layer}", after=True) if layer else None
        end = function.body[-1]
        node = end.value if isinstance(end, ast.Return) else None
        node = node.elts[0] if isinstance(node, ast.Tuple) and node.elts else node
        return self.wrapped(node, template) if node else None

    def at_entry(self, step: Step, template: str) -> Edit | None:
        """Pass the model's input through `template` on the first line of the outermost forward."""
        function = self.outermost_forward(step)
        if not function or len(function.args.args) < 2:
            return None
        name, body = function.args.args[1].arg, function.body
        first = body[1] if ast.get_docstring(function) and len(body) > 1 else body[0]
        return self.before(first, f"{name} = {template.replace('{}', name)}")
