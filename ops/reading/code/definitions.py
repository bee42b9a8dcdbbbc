"""Giving names their values: assignment, and the script's own functions and classes."""

import ast
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from stridelens.ops.graph.shown import shown
from stridelens.ops.graph.tensors import Tensor, Unknown

from . import branches
from .expressions import Expressions
from .run import Frame
from .values import Class, Function, Instance, Keywords, Scope

_BINDING_DECORATORS = ("staticmethod", "classmethod", "property", "cached_property")


def last_name(node: ast.expr | None) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _is_decorated(function: Function) -> bool:
    """A decorator that is not followed may supply or rename arguments."""
    decorators = function.node.decorator_list if isinstance(function.node, ast.FunctionDef) else []
    return any(last_name(each) not in _BINDING_DECORATORS for each in decorators)


class Definitions(Expressions):
    @abstractmethod
    def block(self, statements: Sequence[ast.stmt]) -> object: ...

    def _christen(self, value: Any, name: str) -> None:
        is_loose_layer = isinstance(value, Instance) and not (self.building or self.applying)
        if (is_loose_layer and value.name is None) or (
            isinstance(value, Unknown) and not value.name
        ):
            value.name = name

    def bind(self, name: str, value: Any) -> None:
        scope = self.frame.scope
        self._christen(value, name)
        self.store(scope.outer.get(name, scope).names, name, value)

    def assign(self, target: ast.expr, value: Any) -> None:
        self.spend(1)
        match target:
            case ast.Name(id=name):
                self.bind(name, value)
            case ast.Attribute(value=owner, attr=name):
                self._christen(value, name)
                self.set_attribute(self.value(owner), name, value)
            case ast.Subscript(value=owner, slice=index):
                self.set_item(self.value(owner), self.value(index), value)
            case ast.Starred(value=inner):
                self.assign(inner, value)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                for part, item in zip(parts, self._unpacked(parts, value), strict=True):
                    self.assign(part, item)

    def _unpacked(self, parts: list[ast.expr], value: Any) -> Sequence[Any]:
        if (items := self.items(value)) is None:
            if isinstance(value, Tensor) and value.shape is None:
                return [Tensor(source=value.source) for _ in parts]
            return [Unknown() for _ in parts]
        star = next((i for i, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
        if star is not None and len(items) >= len(parts) - 1:
            self.allow(len(items))
            end = star + len(items) - len(parts) + 1
            return [*items[:star], list(items[star:end]), *items[end:]]
        if len(items) == len(parts):
            return items
        words = f"not enough values to unpack (expected {len(parts)}, got {len(items)})"
        if len(items) > len(parts):
            words = f"too many values to unpack (expected {len(parts)})"
        self.fail(words, "ValueError", f"{shown(value)} does not have {len(parts)} items")
        return [Unknown() for _ in parts]

    def define(self, node: ast.FunctionDef) -> None:
        function = self.function(node)
        for name in map(last_name, node.decorator_list):
            if name == "setter":
                return
            if name in _BINDING_DECORATORS:
                function.decorator = name.removeprefix("cached_")
        if self.frame.scope is self.globals:
            self.functions.append(function)
        if cls := self.frame.scope.cls:  # a method sees what its class sees, and not the class
            function.owner, function.scope = cls, self.frame.scope.parent or self.globals
        self.bind(node.name, self._decorated(function, node.decorator_list))

    def _decorated(self, function: Function, decorators: list[ast.expr]) -> Any:
        """The script's own decorators are followed. Those of libraries change no shape."""
        result: Any = function
        for node in decorators[::-1]:
            scope = self.frame.scope.holder(name := last_name(node))
            if scope and isinstance(scope.names[name], Function):
                wrapped = self.call(self.value(node), [result], {})
                result = wrapped if isinstance(wrapped, Function) else result
        return result

    def define_class(self, node: ast.ClassDef) -> None:
        bases = self.spread(node.bases)[0]
        parents = [base for base in bases if isinstance(base, Class)]
        inherited = [each for parent in parents for each in parent.lineage]
        self.spend(len(inherited) * 8)
        outside = [base.path or "?" for base in bases if isinstance(base, Unknown)]
        outside += [path for parent in parents for path in parent.bases]
        cls = Class(node.name, node, bases=tuple(dict.fromkeys(outside)))
        # A class that several parents share comes after all of them.
        cls.lineage = [cls, *reversed(dict.fromkeys(reversed(inherited)))]
        outer = self.frame.scope
        self.frame.scope = Scope(outer, cls.attributes, cls=cls)
        try:
            self.block(node.body)
        finally:
            self.frame.scope = outer
        if "dataclass" in map(last_name, node.decorator_list) or cls.derives_from("NamedTuple"):
            own = (last_name(each.target) for each in node.body if isinstance(each, ast.AnnAssign))
            cls.fields = tuple(dict.fromkeys([*(n for p in parents for n in p.fields or ()), *own]))
        self.classes.append(cls)
        self.bind(node.name, cls)

    def _parameters(self, function: Function, args: list[Any], keywords: Keywords) -> Keywords:
        signature, positional = function.node.args, function.positional
        names = [*positional, *(each.arg for each in signature.kwonlyargs)]
        self.spend(len(names) + (len(args) + len(keywords)) // 4)
        given = dict(zip(positional, args, strict=False))
        extra = {name: value for name, value in keywords.items() if name not in names}
        given |= {name: value for name, value in keywords.items() if name not in extra}
        is_complete = extra.pop("**", None) is None
        problem = ""
        if signature.vararg:
            given[signature.vararg.arg] = (
                tuple(args[len(positional) :]) if is_complete else Unknown()
            )
        elif len(args) > len(positional):
            problem = f"takes {len(positional)} positional arguments but {len(args)} were given"
        if signature.kwarg:
            given[signature.kwarg.arg] = self.made(extra) if is_complete else Unknown()
        elif extra:
            problem = f"got an unexpected keyword argument {shown(next(iter(extra)))}"
        for name in (name for name in names if name not in given):
            has_default = is_complete and name in function.defaults
            given[name] = function.defaults[name] if has_default else Unknown(name)
            if is_complete and not has_default:
                problem = problem or f"is missing the argument '{name}'"
        if problem and not _is_decorated(function):
            owner = f"{function.owner.name}." if function.owner else ""
            self.fail("", "TypeError", f"{owner}{function.name}() {problem}")
        return given

    def invoke(self, function: Function, args: list[Any], keywords: Keywords) -> Any:
        scope = Scope(function.scope, self._parameters(function, args, keywords))
        frame = Frame(scope, function, args[0] if args else None)
        before = self.frame, self.statement, self.node, self.callers, self.graph.doubt
        site, function.was_called = self.site(), True
        self.frame, self.callers = frame, (*self.callers, site) if site else self.callers
        try:
            if isinstance(function.node, ast.Lambda):
                return self.value(function.node.body)
            self.block(function.node.body)
            result = frame.result if frame.yielded is None else frame.yielded
            for test, alternative in frame.alternatives[::-1]:
                result = branches.merged(self, test, [alternative, result])
            return result
        finally:
            self.frame, self.statement, self.node, self.callers, self.graph.doubt = before
