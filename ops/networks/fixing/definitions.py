"""Where the value of an argument is written: at a caller, in a default or in a constant."""

import ast
from collections.abc import Iterator

from .code import Code, last_name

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


def _assigned(code: Code, target: ast.expr) -> Iterator[ast.expr]:
    wanted = ast.unparse(target)
    scope = code.class_of if isinstance(target, ast.Attribute) else code.function_of
    for node in code.nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            named = any(ast.unparse(each) == wanted for each in targets)
            if named and scope(node) in (scope(target), None):
                yield node.value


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


def could_be(node: ast.expr, value: int) -> bool:
    """False only for another number, written out."""
    return not isinstance(node, ast.Constant) or node.value == value
