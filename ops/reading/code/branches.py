"""Code under a condition that is not known: every way is followed, and what differs is unknown."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from stridelens.ops.graph.tensors import Tensor, Unknown

from . import plain
from .run import Branch, Run
from .values import MISSING, Keywords

Changes = dict[tuple[int, str], tuple[Keywords, Any]]


def reason(run: Run, test: ast.expr) -> str:
    return f"line {test.lineno} depends on {run.quoted(test, 40)}, which is not known"


def followed(run: Run, test: ast.expr, code: Callable[[], Any]) -> tuple[Any, Changes]:
    """What the code gives and what it assigns. The assignments are undone."""
    graph, branch = run.graph, Branch()
    doubt, guards, count = graph.doubt, run.guards, len(graph.steps)
    graph.doubt, run.guards = reason(run, test), 0
    run.branches.append(branch)
    try:
        result = code()
    finally:
        run.branches.pop()
        graph.doubt, run.guards = doubt, guards
    if len(graph.steps) > count:
        graph.note(f"Some steps may not run: {reason(run, test)}.")
    changes: Changes = {}
    for key, (table, old) in branch.overwritten.items():
        changes[key] = table, table.pop(key[1], Unknown())
        if old is not MISSING:
            table[key[1]] = old
    run.spend(len(changes))
    return result, changes


def merged(run: Run, test: ast.expr, values: Sequence[Any], name: str = "") -> Any:
    first = values[0]
    if all(each is first for each in values):
        return first
    if all(isinstance(each, plain.SCALARS) and repr(each) == repr(first) for each in values):
        return first
    if all(isinstance(each, tuple) and len(each) == len(first) < 9 for each in values):
        run.spend(8)
        return tuple(merged(run, test, parts) for parts in zip(*values, strict=True))
    tensors = [each for each in values if isinstance(each, Tensor)]
    if not tensors:
        return Unknown(name, site=next((v.site for v in values if getattr(v, "site", None)), None))
    agree = len(tensors) == len(values) and len({each.shape for each in tensors}) == 1
    if agree and len({each.source for each in tensors}) == 1:
        return Tensor(first.shape, "", None, first.source, foreign=first.foreign)
    run.node = test
    label, call = run.label("if"), f"if {run.quoted(test, 40).strip('“”')}"
    if agree and first.shape is not None:
        return run.graph.opaque(label, call, tensors, "", first.shape)
    return run.graph.opaque(label, call, tensors, reason(run, test))


def keep(run: Run, test: ast.expr, ways: Sequence[Changes]) -> None:
    """Assign what the ways agree on. A name that only one of them brings in keeps its value."""
    for key, (table, _) in {key: change for way in ways for key, change in way.items()}.items():
        name = key[1]
        values = (way[key][1] if key in way else table.get(name, MISSING) for way in ways)
        run.store(table, name, merged(run, test, [v for v in values if v is not MISSING], name))
