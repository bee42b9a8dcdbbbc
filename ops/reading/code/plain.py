"""Operators on numbers, strings and containers, each bounded before it takes time or memory."""

import ast
import operator
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.graph.shown import shown
from stridelens.ops.graph.tensors import Tensor, Unknown

from . import paths
from .run import Run
from .values import Stream

ARITHMETIC: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
SCALARS = (int, float, str, type(None))
CONTAINERS = (tuple, list, dict)
FAULTS = (ArithmeticError, LookupError, TypeError, ValueError)
_MOST_BITS = 128
_SHORT_FORMAT = re.compile(r"\D*\d{0,3}\D*\d{0,2}\D*")
_WIDE_PERCENT = re.compile(r"%[^a-zA-Z%]{0,40}?(\d{4}|\*)|%\(|%[^a-zA-Z%]{40}")


def let_limits_through(error: Exception) -> None:
    """Our own errors are ValueErrors too."""
    if isinstance(error, Error):
        raise error


def bounded(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        limits.SIZE.check(abs(value))
    return Unknown() if isinstance(value, complex) else value


def leaves(run: Run, value: Any) -> list[Any]:
    """Everything in nested containers. Whatever walks a value pays for that here first."""
    found, level, depth = [], [value], 0
    while level:
        found += [each for each in level if not isinstance(each, CONTAINERS)]
        inner = [each for each in level if isinstance(each, CONTAINERS)]
        count, depth = sum(map(len, inner)), depth + 1
        limits.ITEMS.check(count)
        limits.NESTING.check(depth)
        run.spend(1 + count // 2 + sum(len(each) for each in level if isinstance(each, str)) // 64)
        level = [item for each in inner for item in each]
        level += [item for each in inner if isinstance(each, dict) for item in each.values()]
    return found


def is_known(run: Run, value: Any) -> bool:
    """Whether comparing or hashing this gives what Python would."""
    if isinstance(value, int | float):
        return True
    return not any(isinstance(each, Unknown | Tensor) for each in leaves(run, value))


def is_data(run: Run, value: Any) -> bool:
    return all(isinstance(each, SCALARS) for each in leaves(run, value))


def arithmetic(run: Run, op: ast.operator, left: Any, right: Any) -> Any:
    kind = type(op)
    for operand, other in ((left, right), (right, left)):
        if isinstance(operand, Unknown):
            return Unknown(operand.name, root=operand.root)
        if isinstance(operand, tuple | list | str | dict):
            if kind is ast.Mod and isinstance(left, str):
                return _percent(run, left, right)
            repeats = other if isinstance(other, int) and kind is ast.Mult else 2
            run.allow(len(operand) * max(repeats, 0))
        elif not isinstance(operand, int | float):
            return Unknown()
    growing = kind in (ast.Pow, ast.LShift) and isinstance(left, int) and isinstance(right, int)
    if growing and right > _MOST_BITS and (kind is ast.LShift or abs(left) > 1):
        limits.SIZE.check(10**30)
    try:
        return bounded(ARITHMETIC[kind](left, right))
    except ZeroDivisionError as error:
        return run.fail(str(error), "ZeroDivisionError")
    except FAULTS as error:
        let_limits_through(error)
        return Unknown()


def _same(left: Any, right: Any) -> bool | None:
    """Identity, where one side is unknown."""
    unknowns = [each for each in (left, right) if isinstance(each, Unknown)]
    if not all(map(paths.is_definite, unknowns)):
        return None
    return len(unknowns) == 2 and paths.split(left.path)[1] == paths.split(right.path)[1]


def compared(run: Run, op: ast.cmpop, left: Any, right: Any) -> Any:
    kind = type(op)
    if kind in (ast.Is, ast.IsNot, ast.Eq, ast.NotEq):
        wanted = kind in (ast.Is, ast.Eq)
        if isinstance(left, Unknown) or isinstance(right, Unknown):
            same = _same(left, right)
            return Unknown() if same is None else same == wanted
        if kind in (ast.Is, ast.IsNot) or left is None or right is None:
            return (left is right) == wanted
    if kind in (ast.In, ast.NotIn) and not isinstance(right, str):
        is_stream = isinstance(right, Stream) and id(right) not in run.spoiled
        if (right := right if is_stream else run.items(right)) is None:
            return Unknown()
        run.spend(len(right) // 4 if not isinstance(right, range) or type(left) is not int else 0)
    if not (is_known(run, left) and is_known(run, right)):
        return Unknown()
    try:
        return _COMPARISONS[kind](left, right)
    except TypeError:
        return Unknown()


def subscript(run: Run, target: Any, index: Any) -> Any:
    parts = (index.start, index.stop, index.step) if isinstance(index, slice) else index
    if not isinstance(target, (*CONTAINERS, str, range)) or not is_known(run, parts):
        return Unknown()
    if isinstance(index, slice) and not isinstance(target, range):
        run.allow(len(target))
    try:
        return target[index]
    except IndexError as error:
        return run.fail(str(error), "IndexError")
    except KeyError:
        return run.fail("", "KeyError", f"The key {shown(index)} is missing")
    except (OverflowError, TypeError, ValueError):
        return Unknown()


def formatted(run: Run, value: Any, form: str = "", as_repr: bool = False) -> Any:
    if not is_data(run, value) or len(form) > 20 or not _SHORT_FORMAT.fullmatch(form):
        return Unknown()
    run.allow(sum(len(each) if isinstance(each, str) else 4 for each in leaves(run, value)))
    try:
        return format(repr(value) if as_repr else value, form)
    except FAULTS:
        return Unknown()


def joined(run: Run, parts: Sequence[Any], separator: str = "") -> Any:
    if not all(isinstance(part, str) for part in parts):
        return Unknown()
    run.allow(sum(map(len, parts)) + len(separator) * len(parts))
    return separator.join(parts)


def _percent(run: Run, template: str, given: Any) -> Any:
    if isinstance(formatted(run, given), Unknown) or _WIDE_PERCENT.search(template):
        return Unknown()
    run.allow(len(template) + 100 * template.count("%"))
    try:
        text = template % given
    except FAULTS:
        return Unknown()
    run.allow(len(text))
    return text


def format_method(run: Run, template: str, args: list[Any], keywords: Mapping[str, Any]) -> Any:
    """`str.format` without its way into attributes."""
    given = {str(number): value for number, value in enumerate(args)} | dict(keywords)
    try:
        pieces = list(string.Formatter().parse(template))
    except ValueError:
        return Unknown()
    parts, unnamed = [], 0
    for text, name, form, conversion in pieces:
        parts.append(text)
        if name is not None:
            value = given.get(name or str(unnamed), Unknown())
            parts.append(formatted(run, value, form or "", conversion == "r"))
            unnamed += not name
    return joined(run, parts)
