"""The methods of lists, dictionaries and strings."""

import math
from typing import Any

from stridelens.ops.graph.tensors import Unknown

from . import plain
from .run import Run
from .values import Keywords

_STRING_METHODS = (
    *("lower", "upper", "title", "capitalize", "strip", "lstrip", "rstrip", "split", "rsplit"),
    *("startswith", "endswith", "find", "count", "index", "isdigit", "isalpha", "isnumeric"),
    *("partition", "rpartition", "removeprefix", "removesuffix"),
)
_CHANGING = (
    *("append", "extend", "insert", "pop", "popleft", "remove", "reverse", "sort", "clear"),
    *("add", "update", "setdefault", "popitem", "appendleft", "discard", "rotate"),
)


def _string_method(run: Run, text: str, name: str, args: list[Any], keywords: Keywords) -> Any:
    if name == "format":
        return plain.format_method(run, text, args, keywords)
    if name == "join":
        parts = run.items(args[0])
        return Unknown() if parts is None else plain.joined(run, parts, text)
    if not plain.is_data(run, args) or keywords:
        return Unknown()
    run.allow(len(text) * 3 if len(text) < 30_000 else len(text))
    if name == "replace" and len(args) == 2:
        return plain.joined(run, text.split(args[0]), args[1])
    return getattr(text, name)(*args) if name in _STRING_METHODS else Unknown()


def _list_method(run: Run, items: Any, name: str, args: list[Any], keywords: Keywords) -> Any:
    if name not in ("append", "pop") or (name == "pop" and args):
        run.allow(len(items))
    match name, args:
        case "append", [item]:
            return items.append(item)
        case "extend", [more] if (found := run.items(more)) is not None:
            run.allow(len(items) + len(found))
            return items.extend(found)
        case "insert", [int() as index, item]:
            return items.insert(index, item)
        case "pop", [] | [int()]:
            return items.pop(*args) if items else run.fail("pop from empty list", "IndexError")
        case "reverse" | "clear", []:
            return getattr(items, name)()
        case "sort", [] if isinstance(
            found := run.call(Unknown(path="sorted"), [items], keywords), list
        ):
            items[:] = found
            return None
        case "copy", []:
            return run.made(list(items))
        case "numel", [] if all(isinstance(size, int) for size in items) and len(items) < 64:
            return plain.bounded(math.prod(items))
        case "as_list", []:
            return list(items)
        case "index" | "count" | "remove", [_] if plain.is_known(run, [items, args]):
            return getattr(items, name)(*args)
    return _not_followed(run, items, name)


def entries(run: Run, given: Any) -> dict[Any, Any] | None:
    """What `dict(given)` holds."""
    if isinstance(given, dict):
        run.allow(len(given))
        return dict(given)
    pairs = run.items(given)
    if pairs is None or not all(isinstance(p, tuple | list) and len(p) == 2 for p in pairs):
        return None
    return dict(pairs) if plain.is_known(run, [key for key, _ in pairs]) else None


def _dict_method(run: Run, table: Any, name: str, args: list[Any], keywords: Keywords) -> Any:
    match name, args:
        case "keys" | "values" | "items", []:
            run.allow(len(table))
            return list(getattr(table, name)())
        case "copy", []:
            return run.made(entries(run, table))
        case "pop", [key] if plain.is_known(run, key) and key not in table:
            return plain.subscript(run, table, key)
        case "get" | "pop" | "setdefault", [key, *_] if plain.is_known(run, key):
            return getattr(table, name)(*args)
        case "update", [] | [_] if (more := entries(run, args[0] if args else {})) is not None:
            return table.update(more | keywords)
    return _not_followed(run, table, name)


def _not_followed(run: Run, container: Any, name: str) -> Unknown:
    if name in _CHANGING:
        run.spoil(container)
    return Unknown()


def method(run: Run, owner: Any, name: str, args: list[Any], keywords: Keywords) -> Any:
    if name in _CHANGING and run.is_unsure_of(owner):
        return _not_followed(run, owner, name)
    try:
        if isinstance(owner, str):
            return _string_method(run, owner, name, args, keywords)
        if isinstance(owner, dict):
            return _dict_method(run, owner, name, args, keywords)
        if isinstance(owner, tuple | list):
            return _list_method(run, owner, name, args, keywords)
    except (AttributeError, *plain.FAULTS) as error:
        plain.let_limits_through(error)
    return _not_followed(run, owner, name)


def set_item(run: Run, target: list[Any] | dict[Any, Any], index: Any, value: Any) -> None:
    if run.is_unsure_of(target) or isinstance(index, slice) or not plain.is_known(run, index):
        return run.spoil(target)
    try:
        target[index] = value
    except (IndexError, TypeError):
        run.spoil(target)
