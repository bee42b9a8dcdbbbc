"""Following a script's statements in order."""

import ast
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import Any, ClassVar

from stridelens.ops.graph.tensors import Tensor, Unknown

from . import branches, paths, plain, python, tensor_calls
from .definitions import Definitions, last_name
from .run import Raised
from .values import Instance

_CATCHING_ALL = ("Exception", "BaseException")


class Jump(Enum):
    """How a block ends early. `PERHAPS` is a break or continue under an unknown condition."""

    RETURN = auto()
    RAISE = auto()
    BREAK = auto()
    CONTINUE = auto()
    PERHAPS = auto()


def _handler_for(node: ast.Try, raises: str) -> ast.ExceptHandler | None:
    for handler in node.handlers:
        kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
        if {"", raises, *_CATCHING_ALL} & set(map(last_name, kinds)):
            return handler
    return None


class Statements(Definitions):
    def block(self, statements: Sequence[ast.stmt]) -> Jump | None:
        for statement in statements:
            self.spend(1)
            self.statement = self.node = statement
            if (follow := self._FOLLOWERS.get(type(statement))) and (
                jump := follow(self, statement)
            ):
                return jump
        return None

    def _expression(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _assignment(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value is not None:
            value = self.value(node.value)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.assign(target, value)

    def _augmented(self, node: ast.AugAssign) -> None:
        old, value = self.value(node.target), self.value(node.value)
        self.node = node
        is_container = isinstance(old, Instance) and old.children is not None
        if isinstance(node.op, ast.Add) and (isinstance(old, list) or is_container):
            self.call(self.attribute(old, "extend"), [value], {})
        elif isinstance(old, Tensor):
            self.assign(node.target, tensor_calls.operate(self, node.op, old, value, in_place=True))
        else:
            self.assign(node.target, new := self.operate(node.op, old, value))
            if isinstance(old, list | dict) and new is not old:
                self.spoil(old)  # Python changes it in place, also under its other names

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Attribute):
                self.remove_attribute(self.value(target.value), target.attr)
            elif isinstance(target, ast.Subscript):
                owner, index = self.value(target.value), self.value(target.slice)
                is_container = isinstance(owner, Instance) and owner.children is not None
                if isinstance(owner, list | dict) or is_container:
                    self.call(self.attribute(owner, "pop"), [index], {})
                elif isinstance(owner, Instance):
                    self.spoil(owner)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        prefix = f"{node.module or 'local'}." if isinstance(node, ast.ImportFrom) else ""
        self.spend(len(node.names))
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            path = prefix + (alias.name if alias.asname else name)
            self.store(self.frame.scope.names, name, paths.outside(path))

    def _declaration(self, node: ast.Global | ast.Nonlocal) -> None:
        scope = self.frame.scope
        self.spend(len(node.names))
        for name in node.names:
            holder = scope.parent and scope.parent.holder(name)
            scope.outer[name] = self.globals if isinstance(node, ast.Global) else holder or scope

    def _return(self, node: ast.Return) -> Jump | None:
        self.frame.result = node.value and self.value(node.value)
        return Jump.RETURN if self.frame.function else None

    def _message(self, node: ast.expr | None) -> str:
        message = node and self.value(node)
        return message[:300] if isinstance(message, str) else ""

    def _assert(self, node: ast.Assert) -> None:
        if python.truth(self, self.value(node.test)) is False:
            words, self.node = self._message(node.msg), node
            self.fail(words, "AssertionError", f"The model asserts {self.quoted(node.test)}")

    def _raise(self, node: ast.Raise) -> Jump | None:
        given = node.exc.args if isinstance(node.exc, ast.Call) else []
        words, self.node = self._message(given[0] if given else None), node
        self.fail(words, last_name(node.exc) or "Exception", "The model's own code raises here")
        self.frame.result = Unknown()
        return Jump.RAISE if self.frame.function or self.branches else None

    def _with(self, node: ast.With) -> Jump | None:
        for item in node.items:
            self.value(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, Unknown())
        return self.block(node.body)

    def _try(self, node: ast.Try) -> Jump | None:
        guards, self.guards = self.guards, self.guards + bool(node.handlers)
        try:
            jump = self._guarded(node)
        except Raised as raised:
            self.guards = guards
            jump = self._handled(node, raised)
        else:
            self.guards = guards
            jump = jump or self.block(node.orelse)
        return self.block(node.finalbody) or jump

    def _guarded(self, node: ast.Try) -> Jump | None:
        """A layer's refusal that the model catches, and gets over, is no failure of the model."""
        handler, graph = _handler_for(node, "RuntimeError"), self.graph
        if not (self.applying and handler) or isinstance(handler.body[-1], ast.Raise):
            return self.block(node.body)
        doubt, caught = graph.doubt, f"line {handler.lineno} catches that"
        graph.doubt = doubt or caught
        try:
            return self.block(node.body)
        finally:
            graph.doubt = doubt if graph.doubt == caught else graph.doubt

    def _handled(self, node: ast.Try, raised: Raised) -> Jump | None:
        fault = raised.fault
        if handler := _handler_for(node, fault.raises):
            return self.block(handler.body)
        self.fail(fault.words, fault.raises, fault.cause)
        return None

    def either(self, test: ast.expr, *branches_: Callable[[], Any]) -> Any:
        ways = [branches.followed(self, test, code) for code in branches_]
        branches.keep(self, test, [changes for _, changes in ways])
        return branches.merged(self, test, [result for result, _ in ways])

    def _choose(self, test: ast.expr, truth: bool | None, *bodies: list[ast.stmt]) -> Jump | None:
        if truth is not None:
            return self.block(bodies[0] if truth else bodies[1])
        for body, other in (bodies, bodies[::-1]):
            if body and isinstance(body[-1], ast.Raise):  # a guard against misuse
                return self.block(other)
        frame, staying, jumps = self.frame, [], set()
        for body in bodies:
            jump, changes = branches.followed(self, test, partial(self.block, body))
            jumps.add(jump)
            if jump is Jump.RETURN:
                frame.alternatives.append((test, frame.result))
                self.graph.doubt = self.graph.doubt or branches.reason(self, test)
            elif jump is not Jump.RAISE:
                staying.append(changes)
        branches.keep(self, test, staying)
        if jumps & {Jump.BREAK, Jump.CONTINUE, Jump.PERHAPS}:
            return Jump.PERHAPS
        if None in jumps:
            frame.result = None
            return None
        return Jump.RETURN

    def _if(self, node: ast.If) -> Jump | None:
        truth = python.truth(self, self.value(node.test))
        return self._choose(node.test, truth, node.body, node.orelse)

    def _matches(self, pattern: ast.pattern, subject: Any) -> bool | None:
        self.spend(1)
        match pattern:
            case ast.MatchValue(value=value):
                return python.truth(
                    self, plain.compared(self, ast.Eq(), subject, self.value(value))
                )
            case ast.MatchSingleton(value=constant):
                return python.truth(self, plain.compared(self, ast.Is(), subject, constant))
            case ast.MatchOr(patterns=patterns):
                found = [self._matches(each, subject) for each in patterns]
                return any(found) or (None if None in found else False)
            case ast.MatchAs(pattern=None, name=name):
                self.bind(name or "_", subject)
                return True
        return None

    def _match(self, node: ast.Match) -> Jump | None:
        subject = self.value(node.subject)
        for index, case in enumerate(node.cases):
            truth = self._matches(case.pattern, subject)
            if truth and case.guard:
                truth = python.truth(self, self.value(case.guard))
            if truth is not False:
                rest = ast.copy_location(ast.Match(node.subject, node.cases[index + 1 :]), node)
                return self._choose(node.subject, truth, case.body, [rest])
        return None

    def _some_passes(self, node: ast.For | ast.While) -> None:
        """A loop that runs an unknown number of times. Only a shape that a pass keeps is known."""
        test = node.iter if isinstance(node, ast.For) else node.test
        for each in ast.walk(node):
            self.spend(1)
            name = each.id if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store) else ""
            if not isinstance(self.frame.scope.names.get(name, Tensor()), Tensor):
                self.bind(name, Unknown(name))
        if isinstance(node, ast.For):
            self.assign(node.target, Unknown())
        self.loops += 1
        try:
            self._choose(test, None, node.body, [])
        finally:
            self.loops -= 1

    def _loop(self, node: ast.For | ast.While) -> Jump | None:
        items = self.items(self.value(node.iter)) if isinstance(node, ast.For) else ()
        remaining, done = iter(items or ()), object()
        while items is not None:
            if isinstance(node, ast.While):
                self.statement = node
                if (goes_on := python.truth(self, self.value(node.test))) is None:
                    break
            elif goes_on := (item := next(remaining, done)) is not done:
                self.assign(node.target, item)
            if not goes_on:
                return self.block(node.orelse)
            jump = self.block(node.body)
            if jump is Jump.PERHAPS:
                break
            if jump not in (None, Jump.CONTINUE):
                return None if jump is Jump.BREAK else jump
        self._some_passes(node)
        return None

    _FOLLOWERS: ClassVar[dict[type[ast.stmt], Callable[..., Jump | None]]] = {
        ast.Expr: _expression,
        ast.AugAssign: _augmented,
        ast.Delete: _delete,
        ast.Return: _return,
        ast.Assert: _assert,
        ast.Raise: _raise,
        ast.With: _with,
        ast.Try: _try,
        ast.If: _if,
        ast.Match: _match,
        ast.FunctionDef: Definitions.define,
        ast.ClassDef: Definitions.define_class,
        ast.Break: lambda *_: Jump.BREAK,
        ast.Continue: lambda *_: Jump.CONTINUE,
        **dict.fromkeys((ast.Assign, ast.AnnAssign), _assignment),
        **dict.fromkeys((ast.Import, ast.ImportFrom), _import),
        **dict.fromkeys((ast.Global, ast.Nonlocal), _declaration),
        **dict.fromkeys((ast.For, ast.While), _loop),
    }
