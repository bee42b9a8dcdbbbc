"""Where each number of a request stands: in an argument, inside its tuples, or in a shape."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, is_integer

Path = tuple[int, ...]  # into nested tuples
Place = tuple[str, Path]  # in an argument by its name, or in one of `SHAPES`

SHAPES = {".shape": "shape", ".weight": "weight"}


def _holder(request: Request, name: str) -> Any:
    return getattr(request, SHAPES[name]) if name in SHAPES else request.get(name)


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index))
    else:
        yield path, value


def values(request: Request) -> dict[Place, Any]:
    names = (*request.call.args, *SHAPES)
    return {(n, path): leaf for n in names for path, leaf in _leaves(_holder(request, n))}


def _with_leaf(value: Any, like: Any, path: Path, leaf: int) -> Any:
    """A call writes equal numbers as one, so `like` has the form in which the ? was written."""
    if not path:
        return leaf
    items = list(value) if isinstance(value, tuple | list) else [value] * len(like)
    items[path[0]] = _with_leaf(items[path[0]], like[path[0]], path[1:], leaf)
    return type(like)(items)


def put(template: Request, places: list[Place], request: Request, value: int) -> Request:
    for name, path in places:
        whole = _with_leaf(_holder(request, name), _holder(template, name), path, value)
        if name in SHAPES:
            request = replace(request, **{SHAPES[name]: whole})
        elif (param := request.operator.param(name)).kind is Kind.FLAG:
            request = request.changed(**{name: param.as_flag(value)})
        else:
            request = request.changed(**{name: whole})
    return request


def value_at(place: Place, request: Request) -> int | None:
    value = _holder(request, place[0])
    for index in place[1]:
        if isinstance(value, tuple | list):
            value = value[index] if index < len(value) else None
    return value if is_integer(value) else None
