"""Following a pasted script far enough to find its layers and their tensors."""

import ast
from collections.abc import Iterable
from typing import Any

from .. import dialects, limits
from . import values
from .values import Tensor, Unknown, Use

_PAD_INPUTS = ("input", "pads", "constant_value", "axes")
_NOT_ATTRIBUTES = ("op_type", "inputs", "outputs", "domain", "doc_string")


def _dotted(node: ast.expr) -> str | None:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None


class Script:
    """Reads statements in order, whatever block they stand in. Nothing is run."""

    def __init__(self, statements: Iterable[ast.stmt]) -> None:
        self.uses: list[Use] = []
        self.other_calls: list[str] = []
        self.variables: dict[str, Any] = {}
        self._imports: dict[str, str] = {}
        self._depth = 0
        self._block(statements)

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names=names):
                self._imports |= {alias.asname: alias.name for alias in names if alias.asname}
            case ast.ImportFrom(module=module, names=names):
                self._imports |= {a.asname or a.name: f"{module}.{a.name}" for a in names}
            case ast.Assign(targets=targets, value=value):
                result = self._value(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._value(value))
            case ast.AugAssign(target=target, op=op, value=value):
                self._assign(target, values.arithmetic(op, self._value(target), self._value(value)))
            case ast.FunctionDef(args=args, body=body):
                for arg, default in zip(args.args[::-1], args.defaults[::-1], strict=False):
                    self.variables[arg.arg] = self._value(default)
                self._block(body)
            case ast.For(target=target, body=body):
                self._assign(target, Unknown())
                self._block(body)
            case ast.If(body=body, orelse=[_, *_] as orelse):
                self._branches(body, orelse)
            case ast.expr():
                self._value(node)
            case _:
                for child in ast.iter_child_nodes(node):
                    self._statement(child)

    def _branches(self, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        """A variable that the two branches set differently is unknown after them."""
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
        elif name := _dotted(target):
            self.variables[name] = Unknown(name) if value == Unknown() else value

    def _value(self, node: ast.expr) -> Any:
        self._depth += 1
        limits.NESTING.check(self._depth)
        result = self._evaluate(node)
        self._depth -= 1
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
                names = [key and self._value(key) for key in keys]
                pairs = zip(names, map(self._value, items), strict=True)
                found = {name: item for name, item in pairs if isinstance(name, str)}
                return found if len(found) == len(names) else Unknown()
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                value = self._value(operand)
                if not isinstance(value, int | float):
                    return Unknown()
                return -value if isinstance(sign, ast.USub) else value
            case ast.BinOp(left=left, op=op, right=right):
                return values.arithmetic(op, self._value(left), self._value(right))
            case ast.Subscript(value=target, slice=index):
                return values.subscript(self._value(target), self._value(index))
            case ast.Slice(lower=lower, upper=upper, step=step):
                return slice(*(part and self._value(part) for part in (lower, upper, step)))
            case ast.Call():
                return self._call(node)
        for child in ast.iter_child_nodes(node):
            self._statement(child)
        return Unknown()

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            starred = isinstance(node, ast.Starred)
            value = self._value(node.value if isinstance(node, ast.Starred) else node)
            items += value if starred and isinstance(value, tuple | list) else [value]
            limits.SEQUENCE.check(len(items))
        return list(values.bounded(items))

    def _lookup(self, node: ast.Name | ast.Attribute) -> Any:
        name = _dotted(node)
        if name in self.variables:
            return self.variables[name]
        if isinstance(node, ast.Name):
            return values.named(self._imports.get(node.id, node.id))
        owner = self._value(node.value)
        if isinstance(owner, Tensor) and node.attr == "shape" and owner.shape:
            return owner.shape
        if isinstance(owner, Unknown) and owner.name:
            return values.named(f"{owner.name}.{node.attr}"[-200:])
        return Unknown()

    def _keywords(self, nodes: list[ast.keyword]) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for node in nodes:
            value = self._value(node.value)
            if node.arg is None and isinstance(value, dict):
                keywords |= value
            else:
                keywords[node.arg or "**"] = value
        return keywords

    def _call(self, node: ast.Call) -> Any:
        func, owner = node.func, None
        callee: Any
        if isinstance(func, ast.Attribute) and _dotted(func) not in self.variables:
            owner = self._value(func.value)
            known = isinstance(owner, Unknown) and owner.name
            callee = Unknown(f"{owner.name}.{func.attr}" if known else "")
        else:
            callee = self._value(func)
        args, keywords = self._items(node.args), self._keywords(node.keywords)
        if isinstance(owner, Tensor | Use) and isinstance(func, ast.Attribute):
            if isinstance(owner, Tensor) or func.attr != "forward":
                return values.method(owner, func.attr, args, keywords)
            callee = owner
        if isinstance(callee, Use):
            callee.applied_args, callee.applied_keywords = args, keywords
            return Tensor()
        if not isinstance(callee, Unknown) or not callee.name:
            return Unknown()
        return self._named_call(callee.name, args, keywords)

    def _named_call(self, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        if name.endswith("make_node"):
            name, args, keywords = self._onnx_node(args, keywords)
        if dialects.candidates(name):
            self.uses.append(Use(name, args, keywords))
            return self.uses[-1]
        result = values.function(name, args, keywords)
        if isinstance(result, Unknown) and name != "print":
            self.other_calls.append(name)
        return result

    def _onnx_node(
        self, args: list[Any], keywords: dict[str, Any]
    ) -> tuple[str, list[Any], dict[str, Any]]:
        """A node names its inputs; variables of those names hold their values."""
        given = dict(zip(_NOT_ATTRIBUTES, args, strict=False)) | keywords
        attributes = {key: value for key, value in keywords.items() if key not in _NOT_ATTRIBUTES}
        op_type, inputs, outputs = (given.get(key) for key in _NOT_ATTRIBUTES[:3])
        roles = _PAD_INPUTS if op_type == "Pad" else ("input", "weight", "bias")
        for role, name in zip(
            roles, inputs if isinstance(inputs, list | tuple) else (), strict=False
        ):
            if name and isinstance(name, str):
                attributes.setdefault(role, self.variables.get(name, Unknown(name)))
        if op_type == "MaxPool" and isinstance(outputs, list | tuple) and len(outputs) == 2:
            attributes["return_indices"] = 1
        return f"onnx.{op_type if isinstance(op_type, str) else 'make_node'}", [], attributes
