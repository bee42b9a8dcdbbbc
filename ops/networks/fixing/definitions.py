"""Where the value of an argument is written: at a caller, in a default or in a constant."""

import ast
from collections.abc import Iterator

from .code import Code, last_name

Listing = ast.Tuple | ast.List

_DEEPEST = 5
_MOST = 12


def _passed(code: Code, function: ast.FunctionDef, name: str) -> Iterator[ast.expr]:
    """What callers give for a parameter, and then its default."""
    owner = code.parents.get(function)
    names = [each.arg for each in function.args.args]
    called = function.name
    if isinstance(owner, ast.ClassDef):
        names, called = names[1:], owner.name if called == "__init__" else called
    for node in code.nodes:
        if isinstance(node, ast.Call) and last_name(node.func) == called:
            given = dict(zip(names, node.args, strict=False))
            given |= {each.arg: each.value for each in node.keywords if each.arg}
            if name in given and not isinstance(given[name], ast.Starred):
                yield given[name]
    defaults = dict(zip(names[::-1], function.args.defaults[::-1], strict=False))
    if name in defaults:
        yield defaults[name]


def _bindings(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target of an assignment with its value, as in `H, W = 32, 48`."""
    yield target, value
    if isinstance(target, Listing) and isinstance(value, Listing):
        starred = any(isinstance(each, ast.Starred) for each in (*target.elts, *value.elts))
        for pair in () if starred else zip(target.elts, value.elts, strict=False):
            yield from _bindings(*pair)


def _assigned(code: Code, target: ast.expr) -> Iterator[ast.expr]:
    wanted = ast.unparse(target)
    scope = code.class_of if isinstance(target, ast.Attribute) else code.function_of
    for node in code.nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            for name, value in (pair for each in targets for pair in _bindings(each, node.value)):
                if ast.unparse(name) == wanted and scope(node) in (scope(target), None):
                    yield value


def _sources(code: Code, node: ast.expr) -> list[ast.expr]:
    if not isinstance(node, ast.Name | ast.Attribute):
        return []
    function = code.function_of(node)
    if isinstance(node, ast.Name) and function and node.id in (a.arg for a in function.args.args):
        return list(_passed(code, function, node.id))
    return list(_assigned(code, node))


def of(code: Code, node: ast.expr) -> list[ast.expr]:
    """Expressions that may hand their value to this one, the furthest first and itself last."""
    levels = [[node]]
    while levels[-1] and len(levels) <= _DEEPEST:
        levels.append([source for each in levels[-1] for source in _sources(code, each)][:_MOST])
    return list(dict.fromkeys(each for level in reversed(levels) for each in level))


def origin(code: Code, node: ast.expr) -> ast.expr:
    """The expression that a name stands for, as far back as there is only one."""
    for _ in range(_DEEPEST):
        if len(sources := _sources(code, node)) != 1:
            break
        (node,) = sources
    return node


def ingredients(code: Code, node: ast.expr) -> set[ast.expr]:
    """Every expression that may have a part in this one's value."""
    found, level = set[ast.expr](), [node]
    for _ in range(_DEEPEST + 1):
        parts = {n for each in level for n in ast.walk(each) if isinstance(n, ast.expr)} - found
        found |= parts
        level = [source for each in parts for source in _sources(code, each)]
    return found


def could_be(node: ast.expr, value: int) -> bool:
    """False only for another number, written out."""
    return not isinstance(node, ast.Constant) or node.value == value
