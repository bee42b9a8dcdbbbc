"""Reading a call and its shapes in which a ? stands for a whole number.

The ordinary reader gets a marker number for each ?. It reads the text twice, with other markers,
which tells a marker from a number that the user wrote and from arithmetic done on one.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.layers.reader import read_request
from stridelens.ops.operators import layout
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, is_integer, is_integers
from stridelens.ops.reading.shapes import read_shape

from .trials import Unknown

Path = tuple[int, ...]  # into nested tuples
Place = tuple[str, Path]  # in an argument by its name, or in one of `_SHAPES`
Output = tuple[int | None, ...]  # None where any size will do

_MARK = re.compile(r"(?<![\d.])[?？](?![\d.])")
_MARKERS = (50_021, 60_013)
_SHAPES = {".shape": "shape", ".weight": "weight"}


def has_mark(text: str) -> bool:
    return bool(_MARK.search(text))


def _as_text(shape: Any) -> Any:
    if isinstance(shape, tuple | list) and any(isinstance(size, str) for size in shape):
        return ", ".join(map(str, shape))
    return shape


def _marked(text: Any, markers: Iterator[int]) -> Any:
    return _MARK.sub(lambda _: str(next(markers)), text) if isinstance(text, str) else text


def _unmarked(error: Error, markers: Sequence[int]) -> Error:
    """A message quotes the user's text, in which they wrote ? and no marker."""
    quoted = re.sub(r"\d+", lambda n: "?" if n[0] in map(str, markers) else n[0], str(error))
    return Error(quoted, error.raises)


def _read(given: Sequence[Any], dtype: Any, markers: range) -> Request:
    supply = iter(markers)
    call, shape, weight = (_marked(each, supply) for each in given)
    try:
        return read_request(call, shape, weight, dtype)
    except Error as error:
        raise _unmarked(error, markers) from None


def read_output(given: Any) -> Output:
    text, marker = _as_text(given), _MARKERS[0]
    while str(marker) in str(text):
        marker += 1
    try:
        sizes = read_shape(_marked(text, itertools.repeat(marker)), "output shape")
    except Error as error:
        raise _unmarked(error, [marker]) from None
    return tuple(None if size == marker else size for size in sizes)


def _holder(request: Request, name: str) -> Any:
    return getattr(request, _SHAPES[name]) if name in _SHAPES else request.get(name)


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index))
    else:
        yield path, value


def _values(request: Request) -> dict[Place, Any]:
    names = (*request.call.args, *_SHAPES)
    return {(n, path): leaf for n in names for path, leaf in _leaves(_holder(request, n))}


def _with_leaf(value: Any, like: Any, path: Path, leaf: int) -> Any:
    """A call writes equal numbers as one, so `like` has the form in which the ? was written."""
    if not path:
        return leaf
    items = list(value) if isinstance(value, tuple | list) else [value] * len(like)
    items[path[0]] = _with_leaf(items[path[0]], like[path[0]], path[1:], leaf)
    return type(like)(items)


def _put(template: Request, places: Sequence[Place], request: Request, value: int) -> Request:
    for name, path in places:
        whole = _with_leaf(_holder(request, name), _holder(template, name), path, value)
        if name in _SHAPES:
            request = replace(request, **{_SHAPES[name]: whole})
        elif (param := request.operator.param(name)).kind is Kind.FLAG:
            request = request.changed(**{name: type(param.default)(value)})
        else:
            request = request.changed(**{name: whole})
    return request


def _value_at(place: Place, request: Request) -> int | None:
    value = _holder(request, place[0])
    for index in place[1]:
        if isinstance(value, tuple | list):
            value = value[index] if index < len(value) else None
    return value if is_integer(value) else None


def _bounds(request: Request, name: str) -> tuple[int, int]:
    if name in _SHAPES:
        return 1, limits.SIZE.most
    param = request.operator.param(name)
    if param.kind is Kind.CHOICE and is_integers(param.choices):
        return min(param.choices), max(param.choices)
    if param.kind is Kind.CHOICE:
        raise Error(f"A ? stands for a whole number, and {name} is not one. Write its value.")
    if param.kind is Kind.FLAG:
        return 0, 1
    crops = param.kind is Kind.SIDES and param.minimum is None
    return -limits.SIZE.most if crops else param.minimum or 0, limits.SIZE.most


def _divisors(number: int) -> Iterator[int]:
    for small in range(1, math.isqrt(number) + 1):
        if not number % small:
            yield from (small, number // small)


def _unknown(template: Request, places: Sequence[Place], output: Output) -> Unknown:
    name, bounds = places[0][0], [_bounds(template, name) for name, _ in places]
    least, most = max(low for low, _ in bounds), min(high for _, high in bounds)
    likely = set(filter(None, output))
    if name not in _SHAPES and template.operator.param(name).role == "groups":
        # The groups that are valid are scattered, so halving would miss some.
        likely.update(*map(_divisors, {*likely, layout.channels_of(template)}))
    put, read = partial(_put, template, places), partial(_value_at, places[0])
    allowed = frozenset(value for value in likely if least <= value <= most)
    return Unknown(name, max(least, 0), least, put, read, allowed, most)


def read(
    call: object, shape: Any, weight: Any, dtype: Any, output: Output
) -> tuple[Request, list[Unknown]]:
    """A request that holds markers, and the unknowns that replace them."""
    given = (call, _as_text(shape), _as_text(weight))
    count = sum(len(_MARK.findall(each)) for each in given if isinstance(each, str))
    markers = [range(first, first + count) for first in _MARKERS]
    template, twin = (_read(given, dtype, each) for each in markers)
    pairs, others = set(zip(*markers, strict=True)), _values(twin)
    places: dict[int, list[Place]] = {}
    for place, value in _values(template).items():
        if (value, others.get(place)) in pairs:
            places.setdefault(value, []).append(place)
        elif repr(value) != repr(others.get(place)):
            raise Error(
                f"The {place[0].lstrip('.')} is worked out from a ?, which must stand alone. "
                "Give it a ? of its own."
            )
    if not places:
        raise Error("Nothing is left open. Put a ? in place of a number in the call or the shape.")
    limits.UNKNOWNS.check(len(places))
    return template, [_unknown(template, each, output) for _, each in sorted(places.items())]
