"""The value of an expression in a pasted script, as far as it can be told without running it."""

import ast
import itertools
from typing import Any

from stridelens.ops import dialects
from stridelens.ops.base import limits

from . import values
from .values import Tensor, Unknown, Use

_PASSIVE_METHODS = ("eval", "train", "to", "cuda", "cpu", "get", "copy", "index", "count", "items")


def dotted(node: ast.expr) -> str | None:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None


class Expressions:
    """Collects each use of an operator. `Script` adds statements and the script's own functions."""

    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.other_calls: list[str] = []
        self.variables: dict[str, Any] = {}
        self.imports: dict[str, str] = {}
        self.opset: Any = None
        self._depth = self._steps = 0

    def visit(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            self.visit(child)

    def call_other(self, callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
        return Unknown()

    def forget(self, node: ast.expr) -> None:
        """Something changes this value in place, under whichever names it has."""
        while isinstance(node, ast.Subscript):
            node = node.value
        if (changed := self.variables.get(dotted(node) or "")) is not None:
            self.variables |= {k: Unknown(k) for k, v in self.variables.items() if v is changed}

    def value(self, node: ast.expr) -> Any:
        self._depth, self._steps = self._depth + 1, self._steps + 1
        limits.NESTING.check(self._depth)
        limits.SCRIPT_STEPS.check(self._steps)
        result = self._evaluate(node)
        self._depth -= 1
        self._steps += len(result) // 20 if isinstance(result, tuple | list) else 0
        return result

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() | str() | None as constant):
                return constant
            case ast.Name() | ast.Attribute():
                return self._lookup(node)
            case ast.Tuple(elts=items):
                return tuple(self._items(items))
            case ast.List(elts=items) | ast.Set(elts=items):
                return self._items(items)
            case ast.Dict(keys=keys, values=items):
                names = [key and self.value(key) for key in keys]
                pairs = zip(names, map(self.value, items), strict=True)
                found = {name: item for name, item in pairs if isinstance(name, str)}
                return found if len(found) == len(names) else Unknown()
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                value = self.value(operand)
                if not isinstance(value, int | float):
                    return Unknown()
                return -value if isinstance(sign, ast.USub) else value
            case ast.BinOp(left=left, op=op, right=right):
                return values.arithmetic(op, self.value(left), self.value(right))
            case ast.Subscript(value=target, slice=index):
                return values.subscript(self.value(target), self.value(index))
            case ast.Slice(lower=lower, upper=upper, step=step):
                return slice(*(part and self.value(part) for part in (lower, upper, step)))
            case ast.Call():
                return self._call(node)
        for child in ast.iter_child_nodes(node):
            self.visit(child)
        return Unknown()

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            value = self.value(node.value if isinstance(node, ast.Starred) else node)
            spread = isinstance(node, ast.Starred) and isinstance(value, tuple | list)
            items += value if spread else [value]
            limits.SEQUENCE.check(len(items))
        self._steps += values.size(values.bounded(items)) // 10
        return items

    def _lookup(self, node: ast.Name | ast.Attribute) -> Any:
        name = dotted(node)
        if name in self.variables:
            return self.variables[name]
        if isinstance(node, ast.Name):
            return values.named(self.imports.get(node.id, node.id))
        owner = self.value(node.value)
        if isinstance(owner, Tensor) and node.attr == "shape" and owner.shape:
            return owner.shape
        if isinstance(owner, Unknown) and owner.name:
            return values.named(f"{owner.name}.{node.attr}"[-200:])
        return Unknown()

    def _keywords(self, nodes: list[ast.keyword]) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for node in nodes:
            value = self.value(node.value)
            if node.arg is None and isinstance(value, dict):
                keywords |= value
            else:
                keywords[node.arg or "**"] = value
        return keywords

    def _call(self, node: ast.Call) -> Any:
        func = node.func
        is_method = isinstance(func, ast.Attribute) and dotted(func) not in self.variables
        callee = self.value(func.value if isinstance(func, ast.Attribute) and is_method else func)
        args, keywords = self._items(node.args), self._keywords(node.keywords)
        if isinstance(func, ast.Attribute) and is_method and func.attr != "forward":
            return self._method(func, callee, args, keywords)
        if isinstance(callee, Use):
            callee.applied_args, callee.applied_keywords = args, keywords
            return Tensor()
        if isinstance(callee, Unknown) and callee.name:
            return self._named_call(callee.name, args, keywords)
        return self.call_other(callee, args, keywords)

    def _method(
        self, func: ast.Attribute, owner: Any, args: list[Any], keywords: dict[str, Any]
    ) -> Any:
        if isinstance(owner, Unknown):
            return (
                self._named_call(f"{owner.name}.{func.attr}", args, keywords)
                if owner.name
                else owner
            )
        if isinstance(owner, Tensor | Use):
            result = values.method(owner, func.attr.removesuffix("_"), args, keywords)
            if func.attr.endswith("_") and (name := dotted(func.value)):
                self.variables[name] = result
            return result
        if func.attr not in _PASSIVE_METHODS:
            self.forget(func.value)
        return Unknown() if isinstance(owner, list | tuple | dict | str | int | float) else owner

    def _named_call(self, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        short = name.rpartition(".")[2]
        if dialects.candidates(name) or short == "make_node":
            self.uses.append(Use(name, args, keywords))
            return self.uses[-1]
        if short == "make_opsetid" and len(args) == 2 and args[0] in ("", "ai.onnx"):
            self.opset = args[1]
        elif short == "make_tensor_value_info" and len(args) == 3 and isinstance(args[0], str):
            self.variables[args[0]] = values.function("zeros", [args[2], args[1]], {})
            return self.variables[args[0]]
        elif short == "Sequential":
            _chain(args[0] if args and isinstance(args[0], list) else args)
        result = values.function(name, args, keywords)
        if isinstance(result, Unknown) and name != "print":
            self.other_calls.append(name)
        return result


def _chain(layers: list[Any]) -> None:
    """Each layer of a Sequential is applied to what comes before it."""
    for before, layer in itertools.pairwise(layers):
        if isinstance(layer, Use):
            layer.applied_args = [before if isinstance(before, Tensor) else Tensor()]
