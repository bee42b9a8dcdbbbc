"""Code under a condition that is not known: each way is followed, and what they share holds."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from .machine import Journal, Machine
from .values import MISSING, Opaque, Unknown


class Exit(NamedTuple):
    """How a block ends: the `jumps` that it may take, each with its value, and if it may go on."""

    jumps: dict[str, Any]
    goes_on: bool = False


class BranchResult(NamedTuple):
    """What one alternative gave, and the state in which it left each container that it changed."""

    result: Any
    changes: Journal


def merged(vm: Machine, first: Any, second: Any) -> Any:
    vm.spend(1)
    if first is second:
        return first
    if first is MISSING or second is MISSING:
        return Unknown(holders=(first, second))
    if isinstance(first, Unknown) and isinstance(second, Unknown) and not second.holders:
        return first if first.holders or not first.path else Unknown()
    if type(first) is type(second):
        if isinstance(first, int | float | str) and first == second:
            return first
        if type(first) is tuple and len(first) == len(second):
            return tuple(map(partial(merged, vm), first, second))
    return vm.either(first, second)


def _fill(container: Any, content: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(content)


def follow(vm: Machine, way: Callable[[], Any], doubt: str = "") -> BranchResult:
    """Run it and take its changes back. With a `doubt`, what it raises is not certain."""
    outer, handlers, before = vm.journal, vm.handlers, vm.doubt
    journal: Journal = {}
    vm.journal, vm.handlers, vm.doubt = journal, [] if doubt else handlers, before or doubt
    try:
        result = way()
    finally:
        vm.journal, vm.handlers, vm.doubt = outer, handlers, before
        if outer is not None:
            outer.update(journal | outer)
    changes = {key: (each, each.copy()) for key, (each, old) in journal.items() if old is not None}
    for key in changes:
        _fill(*journal[key])
    return BranchResult(result, changes)


def _shared(vm: Machine, container: Any, states: list[Any]) -> Any:
    merge = partial(reduce, partial(merged, vm))
    if isinstance(container, dict):
        keys = list(dict.fromkeys(key for state in states for key in state))
        if any(list(state) != keys for state in states):
            vm.invalidate(container)
        return {key: merge([state.get(key, MISSING) for state in states]) for key in keys}
    if len(states) > 1:
        vm.invalidate(container)
    return states[0]


def join(vm: Machine, ways: Sequence[BranchResult]) -> None:
    """Keep what all ways agree on. A way that returns has no say in its function's variables."""
    changed = {key: each for way in ways for key, (each, _) in way.changes.items()}
    staying = [
        way
        for way in ways
        if not isinstance(way.result, Exit)
        or way.result.goes_on
        or {*way.result.jumps} != {"return"}
    ]
    for key, container in changed.items():
        voters = staying if container is vm.frame.names and staying else ways
        states = [way.changes.get(key, (None, container.copy()))[1] for way in voters]
        _fill(container, _shared(vm, container, states))


def either_value(vm: Machine, doubt: str, *ways: Callable[[], Any]) -> Any:
    followed = [follow(vm, way, doubt) for way in ways]
    join(vm, followed)
    return reduce(partial(merged, vm), (way.result for way in followed))


def exit_of(vm: Machine, ways: Sequence[BranchResult]) -> Exit | None:
    """Join ways that are blocks. One that only raises is left out, unless all do."""
    ways = [way for way in ways if way.result != Exit({"raise": None})] or ways[:1]
    join(vm, ways)
    jumps: dict[str, Any] = {}
    for name, value in (pair for way in ways if way.result for pair in way.result.jumps.items()):
        jumps[name] = merged(vm, jumps[name], value) if name in jumps else value
    goes_on = any(way.result is None or way.result.goes_on for way in ways)
    return Exit(jumps, goes_on) if jumps else None


def either_block(vm: Machine, doubt: str, *ways: Callable[[], Exit | None]) -> Exit | None:
    return exit_of(vm, [follow(vm, way, doubt) for way in ways])


def is_settled(before: Any, after: Any) -> bool:
    """Whether one more pass of a loop left a value as it was, for all that is known of it."""
    if isinstance(before, list | tuple | dict) and type(before) is type(after):
        old, new = (list(v.values()) if isinstance(v, dict) else v for v in (before, after))
        return before is after or (len(old) == len(new) and all(map(is_settled, old, new)))
    if isinstance(before, Opaque) and type(before) is type(after):
        return getattr(before, "shape", None) == getattr(after, "shape", None)
    return before is after
