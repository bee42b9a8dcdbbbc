"""The value of an expression, as far as it can be told without running it."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

from stridelens.ops.graph.tensors import Tensor, Unknown

from . import containers, pasted_text, paths, plain, python, tensor_calls
from .objects import Objects
from .values import MISSING, Function, Instance, Keywords, Scope, Stream

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class _Undecided(Exception):
    """A comprehension runs over, or filters by, something that is not known."""


class Expressions(Objects):
    """`Definitions` and `Statements` add assignment, functions and control flow."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Any) -> None: ...

    @abstractmethod
    def either(self, test: ast.expr, *branches: Callable[[], Any]) -> Any:
        """The result of one of these, where the test that chooses is not known."""

    def value(self, node: ast.expr) -> Any:
        self.spend(1)
        evaluate = self._EVALUATORS.get(type(node))
        return evaluate(self, node) if evaluate else Unknown()

    def _checked(self, value: Any, name: str) -> Any:
        if self.spoiled and id(value) in self.spoiled:
            return Unknown(name, site=value.site if isinstance(value, Instance) else None)
        return self.input if value is self.input_stands_for and value is not None else value

    def _constant(self, node: ast.Constant) -> Any:
        value = node.value
        if isinstance(value, str):
            self.spend(len(value) // 1000)
            return value if value.isascii() else pasted_text.plain(value)
        if value is None or value is Ellipsis or isinstance(value, float):
            return value
        return plain.bounded(value) if isinstance(value, int) else Unknown()

    def _name(self, node: ast.Name) -> Any:
        name = node.id
        if scope := self.frame.scope.holder(name):
            return self._checked(scope.names[name], name)
        if name == "self":  # in lines that were cut out of a class
            return self.globals.names.setdefault(name, Instance(None, library="Module"))
        return paths.outside(name, root=name)

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = self.value(node.value)
        self.node = node
        found = self.attribute(owner, node.attr)
        if found is MISSING:
            prefix = f"{node.value.id}." if isinstance(node.value, ast.Name) else ""
            return Unknown(prefix + node.attr)
        return self._checked(found, node.attr)

    def spread(self, nodes: Sequence[ast.expr]) -> tuple[list[Any], bool]:
        """The values, and whether each starred one was known."""
        values: list[Any] = []
        complete = True
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.value(node))
            elif (items := self.items(self.value(node.value))) is not None:
                self.allow(len(values) + len(items))
                values += items
            else:
                complete = False
        return values, complete

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> Any:
        values, complete = self.spread(node.elts)
        if not complete:
            return Unknown()
        if isinstance(node, ast.Set):  # it tells what is in it, but not in which order
            return Stream(values, was_read=len(values) > 1)
        return tuple(values) if isinstance(node, ast.Tuple) else self.made(values)

    def _dictionary(self, node: ast.Dict) -> Any:
        parts = [
            self.value(value) if key is None else [(self.value(key), self.value(value))]
            for key, value in zip(node.keys, node.values, strict=True)
        ]
        found: dict[Any, Any] = {}
        for part in parts:
            if (entries := self._entries(part)) is None:
                return Unknown()
            found |= entries
        return self.made(found)

    def _entries(self, given: Any) -> dict[Any, Any] | None:
        try:
            return containers.entries(self, given)
        except TypeError:  # a key that cannot be hashed
            return None

    def _unary(self, node: ast.UnaryOp) -> Any:
        value = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return Unknown() if (truth := python.truth(self, value)) is None else not truth
        if isinstance(value, Tensor):
            self.node = node
            name = "bitwise_not" if isinstance(node.op, ast.Invert) else "neg"
            return tensor_calls.method(self, value, name, [], {})
        if isinstance(node.op, ast.Invert):
            return ~int(value) if isinstance(value, int) else Unknown()
        if not isinstance(value, int | float):
            return Unknown()
        return -value if isinstance(node.op, ast.USub) else value

    def _binary(self, node: ast.BinOp) -> Any:
        left, right = self.value(node.left), self.value(node.right)
        self.node = node
        result = self.operate(node.op, left, right)
        return self.made(result) if isinstance(result, list) else result

    def _boolean(self, node: ast.BoolOp) -> Any:
        deciding, unsure = isinstance(node.op, ast.Or), False
        for each in node.values:
            value = self.value(each)
            truth = python.truth(self, value)
            if truth is deciding or (each is node.values[-1] and truth is None):
                # After an unknown operand, only the truth of the result is certain.
                return value if not unsure or isinstance(value, bool) else Unknown()
            unsure = unsure or truth is None
        return Unknown() if unsure else value

    def _comparison(self, node: ast.Compare) -> Any:
        left, result = self.value(node.left), True
        for op, each in zip(node.ops, node.comparators, strict=True):
            right = self.value(each)
            self.node = node
            has_tensor = isinstance(left, Tensor) or isinstance(right, Tensor)
            on_cells = not isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn)
            if has_tensor and on_cells and left is not None and right is not None:
                return tensor_calls.operate(self, op, left, right)
            if (found := plain.compared(self, op, left, right)) is False:
                return False
            left, result = right, found if result is True else result
        return result

    def _conditional(self, node: ast.IfExp) -> Any:
        truth = python.truth(self, self.value(node.test))
        if truth is None:
            return self.either(
                node.test, lambda: self.value(node.body), lambda: self.value(node.orelse)
            )
        return self.value(node.body if truth else node.orelse)

    def _subscript(self, node: ast.Subscript) -> Any:
        target, index = self.value(node.value), self.value(node.slice)
        self.node = node
        return self._checked(self.subscript(target, index), "")

    def _slice(self, node: ast.Slice) -> slice:
        return slice(*(part and self.value(part) for part in (node.lower, node.upper, node.step)))

    def _call_node(self, node: ast.Call) -> Any:
        self.credit(node)
        callee = self.value(node.func)
        args, complete = self.spread(node.args)
        keywords: Keywords = {} if complete else {"**": Unknown()}
        for each in node.keywords:
            value = self.value(each.value)
            if each.arg is None and isinstance(value, dict):
                self.allow(len(value) * 4)
                keywords |= {key: item for key, item in value.items() if isinstance(key, str)}
            else:
                keywords[each.arg or "**"] = value
        self.node = node
        is_method = isinstance(callee, Unknown) and isinstance(node.func, ast.Attribute)
        if is_method and callee.root and paths.split(callee.path)[0] in ("other", "bare"):
            return Unknown(root=callee.root)  # of what may be the input
        return self.call(callee, args, keywords)

    def _text(self, node: ast.JoinedStr) -> Any:
        return plain.joined(self, [self.value(part) for part in node.values])

    def _formatted(self, node: ast.FormattedValue) -> Any:
        form = self.value(node.format_spec) if node.format_spec else ""
        if not isinstance(form, str):
            return Unknown()
        return plain.formatted(self, self.value(node.value), form, node.conversion == ord("r"))

    def function(self, node: ast.FunctionDef | ast.Lambda) -> Function:
        signature = node.args
        positional = [*signature.posonlyargs, *signature.args]
        pairs = [
            *zip(positional[::-1], signature.defaults[::-1], strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        self.spend(len(positional) + len(signature.kwonlyargs))
        defaults = {arg.arg: self.value(default) for arg, default in pairs if default}
        return Function(node, self.frame.scope, defaults)

    def _named(self, node: ast.NamedExpr) -> Any:
        self.assign(node.target, value := self.value(node.value))
        return value

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> None:
        value = node.value and self.value(node.value)
        more = [value] if isinstance(node, ast.Yield) else self.items(value)
        if self.frame.yielded is None:
            self.frame.yielded = Stream()
        self.allow(len(more or ()))
        self.frame.yielded += more or ()
        if more is None or self.branches:
            self.spoil(self.frame.yielded)

    def _passes(self, loops: list[ast.comprehension]) -> Iterator[None]:
        if not loops:
            yield
            return
        if (items := self.items(self.value(loops[0].iter))) is None:
            raise _Undecided
        for item in items:
            self.assign(loops[0].target, item)
            for test in loops[0].ifs:
                if (truth := python.truth(self, self.value(test))) is None:
                    raise _Undecided
                if not truth:
                    break
            else:
                yield from self._passes(loops[1:])

    def _comprehension(self, node: Comprehension) -> Any:
        outer = self.frame.scope
        self.frame.scope = Scope(outer)
        try:
            passes = self._passes(node.generators)
            if isinstance(node, ast.DictComp):
                found = self._entries(
                    [(self.value(node.key), self.value(node.value)) for _ in passes]
                )
                return Unknown() if found is None else self.made(found)
            values = [self.value(node.elt) for _ in passes]
            if isinstance(node, ast.GeneratorExp):
                return Stream(values)
            return Unknown() if isinstance(node, ast.SetComp) else self.made(values)
        except _Undecided:
            return Unknown()
        finally:
            self.frame.scope = outer

    _EVALUATORS: ClassVar[dict[type[ast.expr], Callable[..., Any]]] = {
        ast.Constant: _constant,
        ast.Name: _name,
        ast.Attribute: _attribute,
        ast.Call: _call_node,
        ast.Dict: _dictionary,
        ast.UnaryOp: _unary,
        ast.BinOp: _binary,
        ast.BoolOp: _boolean,
        ast.Compare: _comparison,
        ast.IfExp: _conditional,
        ast.Subscript: _subscript,
        ast.Slice: _slice,
        ast.JoinedStr: _text,
        ast.FormattedValue: _formatted,
        ast.Lambda: function,
        ast.NamedExpr: _named,
        **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _sequence),
        **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
        **dict.fromkeys(
            (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension
        ),
    }
