"""Reading one argument of a request, or rejecting it with what the user is likely to have meant."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import closest
from stridelens.ops.base.wording import counted, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.symbolic import sizes as symbolic

from .invalid_calls import InvalidCall, invalid_call, on_axis, quoted
from .request import Request
from .signature import REQUIRED, Pairs, is_integer, is_integers, literal

# One idea under each framework's name for it.
_SYNONYMS = (
    {"zeros", "zero", "constant"},
    {"replicate", "replication", "edge", "nearest"},
    {"circular", "wrap"},
    {"reflect", "reflection", "mirror"},
    {"same", "same_upper"},
    {"channels_first", "ncw", "nchw", "ncdhw"},
    {"channels_last", "nwc", "nhwc", "ndhwc"},
)


def with_values(request: Request, name: str, *values: Any) -> list[Request]:
    return [request.changed(**{name: value}) for value in values]


def wrong_type(request: Request, name: str, wanted: str, *meant: Any) -> InvalidCall:
    cause = f"{quoted(request, name)} is not {wanted}"
    advice = "" if meant else f"Give {wanted}."
    candidates = with_values(request, name, *meant)
    return invalid_call(
        request, cause, *candidates, raises=request.framework.type_error, advice=advice
    )


def numbers_meant(value: Any) -> list[int]:
    """The integers in a value of the wrong type, such as "3", 3.0 or ("3", 3)."""
    if isinstance(value, tuple | list):
        return [number for item in value for number in numbers_meant(item)]
    if isinstance(value, str):
        is_numeric = re.fullmatch(r"[-\d\s,x()\[\]]{1,80}", value, re.ASCII)
        return [int(word) for word in re.findall(r"-?\d{1,9}", value)] if is_numeric else []
    is_usable = isinstance(value, int | float) and abs(symbolic.plain(value)) <= limits.SIZE.most
    return [round(value)] if is_usable else []


def _default(request: Request, name: str) -> list[Any]:
    default = request.operator.param(name).default
    return [] if default is REQUIRED or default == request[name] else [default]


def integer(request: Request, name: str, raises: str = "") -> int:
    value, least = request[name], request.operator.param(name).minimum
    if not is_integer(value):
        meant = numbers_meant(value)[:1] or _default(request, name)
        raise wrong_type(request, name, "an integer", *meant)
    if least is not None and value < least:
        cause = f"{name}={value} is below {least}"
        raise invalid_call(request, cause, *with_values(request, name, least), raises=raises)
    return value


def fill(request: Request, name: str) -> float:
    """A constant to pad with, which must fit in the input's dtype."""
    value = request.get(name)
    if value is not None and not isinstance(value, int | float):
        try:
            meant = float(value)
        except (TypeError, ValueError):
            meant = 0
        raise wrong_type(request, name, "a number", meant)
    if not value or "int" not in request.dtype:
        return value or 0
    bounds = np.iinfo(request.dtype)
    if not bounds.min <= value <= bounds.max:
        nearest = with_values(request, name, bounds.max if value > 0 else bounds.min)
        raise invalid_call(
            request, f"{quoted(request, name)} does not fit in {request.dtype}", *nearest
        )
    return int(value)


def truth_meant(value: Any) -> bool:
    return value.lower() in ("true", "1", "yes") if isinstance(value, str) else bool(value)


def flag(request: Request, name: str) -> bool:
    value = request[name]
    if not isinstance(value, bool):
        raise wrong_type(request, name, "True or False", truth_meant(value))
    return value


def _choices_meant(value: Any, choices: Sequence[Any]) -> list[Any]:
    by_word = {str(choice).lower(): choice for choice in choices}
    word = str(int(value) if isinstance(value, float) and value.is_integer() else value).lower()
    alike = next((words for words in _SYNONYMS if word in words), {closest(word, by_word)})
    return [choice for each, choice in by_word.items() if each in alike]


def choice(request: Request, name: str, raises: str = "", any_case: bool = False) -> Any:
    value, choices = request[name], request.operator.param(name).choices
    if any_case and isinstance(value, str):
        value = value.lower()
    if isinstance(value, float) or value not in choices:
        raise invalid_call(
            request,
            f"{quoted(request, name)} is not known",
            *with_values(request, name, *_choices_meant(value, choices)),
            raises=raises,
            advice=f"It takes {listed(map(literal, choices), 'or')}.",
        )
    return value


def _of_length(numbers: Sequence[int], length: int) -> list[Sequence[int]]:
    """The numbers at another length, where that needs no guess."""
    if len(numbers) == length:
        return [numbers]
    if len(set(numbers)) == 1:
        return [[numbers[0]] * length]
    if len(numbers) == length + 2 and numbers[0] == 1 and 1 in (numbers[1], numbers[-1]):
        # TensorFlow's way, with a 1 for the batch and the channels.
        return [numbers[1:-1] if numbers[-1] == 1 else numbers[2:]]
    return []


def integers(request: Request, name: str, lengths: Sequence[int], scalar: bool = True) -> Shape:
    """A sequence of one of the given lengths; a lone integer fills the last of them."""
    value, framework = request[name], request.framework
    if scalar and is_integer(value):
        return (value,) * lengths[-1]
    numbers = numbers_meant(value)
    meant = [tuple(each) for each in _of_length(numbers, lengths[-1])]
    if not is_integers(value) or (framework.tuples_only and isinstance(value, list)):
        kind = f"a {framework.sequence.__name__} of integers"
        wanted = f"an integer or {kind}" if scalar else kind
        raise wrong_type(request, name, wanted, *meant or _default(request, name))
    if len(value) not in lengths:
        wanted = listed(map(str, sorted(set(lengths))), "or")
        raise invalid_call(
            request,
            f"{quoted(request, name)} has {counted(len(value), 'number')} instead of {wanted}",
            *with_values(request, name, *meant),
            advice="" if meant else f"Give it {lengths[-1]}.",
            other_rank=len(value),
        )
    return tuple(value)


def per_axis(
    request: Request, name: str, default: Shape | None = None, lone: bool = False
) -> Shape:
    """One value for each axis. `default` stands for None; `lone` lets (3,) mean 3."""
    if default is not None and request[name] in (None, (), []):
        return default
    lengths = (1, request.rank) if lone else (request.rank,)
    values = integers(request, name, lengths, scalar=request.framework.broadcasts)
    values *= request.rank // len(values)
    need_minimum(request, name, values)
    return values


def need_minimum(request: Request, name: str, lowest: Sequence[int]) -> None:
    """`lowest` has the argument's lowest value on each axis."""
    least, given = request.operator.param(name).minimum, request[name]
    for index, value in enumerate(lowest):
        if least is not None and value < least:
            raised = least if is_integer(given) else tuple(max(least, each) for each in given)
            cause = f"{name}={value} {on_axis(request, index)} is below {least}"
            raise invalid_call(request, cause, *with_values(request, name, raised))


def sides(request: Request, name: str, scalar: bool = True) -> Pairs:
    flat = integers(request, name, (2 * request.rank,), scalar)
    pairs = request.operator.param(name).order.pairs(flat)
    need_minimum(request, name, list(map(min, pairs)))
    return pairs


def need_pairs(request: Request, name: str, flat: Sequence[int]) -> None:
    """For pads that list the last axis first, and may leave the first ones out."""
    ndim = len(request.shape)
    if len(flat) % 2 or len(flat) > 2 * ndim:
        evened = (*flat, *tuple(flat[-1:]) * (len(flat) % 2))[: 2 * ndim]
        raise invalid_call(
            request,
            f"{quoted(request, name)} has {counted(len(flat), 'number')} for a {ndim}-D input",
            *with_values(request, name, evened),
            advice="It takes two numbers for each padded axis, last axis first.",
        )
