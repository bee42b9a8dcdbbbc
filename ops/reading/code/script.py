"""Following a pasted script far enough to find its layers and their tensors."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from . import values
from .expressions import Expressions, dotted
from .values import Unknown, Use


@dataclass(frozen=True)
class _Routine:
    """A function of the script's, or a class: its `__init__`, which gives its `forward`."""

    definition: ast.FunctionDef | None
    is_method: bool = False
    gives: "_Routine | None" = None


def _assigned_names(statements: Iterable[ast.stmt]) -> Iterator[str]:
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
                yield dotted(node) or ""


class Script(Expressions):
    """Reads statements in order. What depends on a branch, a loop or a mutation is unknown.

    A function is read once with its defaults, and again wherever the script calls it.
    """

    def __init__(self, statements: Iterable[ast.stmt]) -> None:
        super().__init__()
        self._returned: Any = None
        self._uses_with_defaults: dict[ast.FunctionDef, list[Use]] = {}
        self._block(statements)

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    def visit(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names=names):
                self.imports |= {alias.asname or alias.name: alias.name for alias in names}
            case ast.ImportFrom(module=module, names=names):
                self.imports |= {a.asname or a.name: f"{module}.{a.name}" for a in names}
            case ast.Assign(targets=targets, value=value):
                result = self.value(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self.value(value))
            case ast.AugAssign(target=target, op=op, value=value):
                self._assign(target, values.arithmetic(op, self.value(target), self.value(value)))
            case ast.Return(value=ast.expr() as value):
                self._returned = self.value(value)
            case ast.FunctionDef():
                self._define(node)
            case ast.ClassDef():
                self._define_class(node)
            case ast.For() | ast.While():
                for name in _assigned_names([node]):
                    self.variables[name] = Unknown(name)
                self._block(node.body)
            case ast.If(body=body, orelse=orelse):
                self._branches(body, orelse)
            case ast.expr():
                self.value(node)
            case _:
                super().visit(node)

    def _branches(self, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        before = dict(self.variables)
        self._block(body)
        first, self.variables = self.variables, before
        self._block(orelse)
        for name, value in first.items():
            if self.variables.setdefault(name, value) is not value:
                self.variables[name] = Unknown(name)

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            fits = isinstance(value, tuple | list) and len(value) == len(target.elts)
            for index, part in enumerate(target.elts):
                self._assign(part, value[index] if fits else Unknown())
        elif isinstance(target, ast.Subscript):
            if not isinstance(self.value(target.value), values.Tensor):
                self.forget(target.value)
        elif isinstance(target, ast.Attribute) and isinstance(
            layer := self.value(target.value), Use
        ):
            layer.changes[target.attr] = value
        elif name := dotted(target):
            self.variables[name] = Unknown(name) if value == Unknown() else value

    def _define(self, node: ast.FunctionDef) -> None:
        known = len(self.uses)
        self._read_body(node, {})
        self._uses_with_defaults[node] = self.uses[known:]
        self.variables[node.name] = _Routine(node)

    def _define_class(self, node: ast.ClassDef) -> None:
        self._block(node.body)
        methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
        forward = _Routine(methods.get("forward") or methods.get("call"), is_method=True)
        self.variables[node.name] = _Routine(methods.get("__init__"), is_method=True, gives=forward)

    @contextmanager
    def _locals(self) -> Iterator[None]:
        """Only attributes of `self` outlive a function."""
        outer = dict(self.variables)
        yield
        self.variables = outer | {k: v for k, v in self.variables.items() if k.startswith("self.")}

    def _read_body(self, node: ast.FunctionDef, given: dict[str, Any]) -> Any:
        signature = node.args
        defaults = [
            *zip(signature.args[::-1], signature.defaults[::-1], strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        with self._locals():
            bound = {arg.arg: Unknown(arg.arg) for arg in (*signature.args, *signature.kwonlyargs)}
            bound |= {arg.arg: self.value(default) for arg, default in defaults if default}
            self.variables |= bound | given
            self._returned = Unknown()
            self._block(node.body)
        return self._returned

    def call_other(self, callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
        if not isinstance(callee, _Routine):
            return Unknown()
        result: Any = Unknown()
        if node := callee.definition:
            superseded = self._uses_with_defaults.pop(node, [])
            self.uses = [use for use in self.uses if use not in superseded]
            names = [arg.arg for arg in node.args.args[callee.is_method :]]
            given = dict(zip(names, args, strict=False)) | keywords
            result = self._read_body(node, given)
        return callee.gives or result
