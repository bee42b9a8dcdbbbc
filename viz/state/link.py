"""A problem, its view and small edited data as query parameters, and back."""

import contextlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.compute import samples
from stridelens.ops.geometry.axis import Array
from stridelens.ops.layers.problem import PROBLEM_KEYS, Problem
from stridelens.ops.reading.data.cells import NUMBER
from stridelens.viz.scene.view import DIRECTIONS, READINGS, View

VIEW_KEYS = tuple(field.name for field in fields(View))
_CHOICES = {
    "values": samples.INPUTS,
    "weights": samples.WEIGHTS,
    "reading": READINGS,
    "direction": DIRECTIONS,
}
_DATA_KEYS = ("data", "weight_data", "bias_data")
_TRUTHS = {"1": True, "true": True, "0": False, "false": False}


def _integers(key: str, value: Any) -> tuple[int, ...]:
    words = value if isinstance(value, list | tuple) else str(value).strip("()[] ,").split(",")
    if len(words) > limits.DIMENSIONS.most or not all(
        re.fullmatch(r"\s*-?[0-9]{1,13}\s*", str(w)) for w in words
    ):
        raise Error(f"{key}={excerpt(str(value))} is not whole numbers. Write {key}=1.")
    return tuple(map(int, words))


def _view_value(key: str, value: Any) -> Any:
    if key in _CHOICES:
        if str(value) not in _CHOICES[key]:
            hint = suggestion(str(value), _CHOICES[key])
            raise Error(
                f"{key}={excerpt(str(value))} is not known. "
                f"Use {listed(_CHOICES[key], 'or')}.{hint}"
            )
        return value
    if isinstance(getattr(View, key), bool):
        if str(value).lower() not in _TRUTHS:
            raise Error(f"{key}={excerpt(str(value))} is not known. Use 1 or 0.")
        return _TRUTHS[str(value).lower()]
    numbers = _integers(key, value)
    if key in ("window", "focus"):
        return numbers
    if len(numbers) != 1 or (numbers[0] < 0 and key != "slice"):
        raise Error(f"{key}={excerpt(str(value))} is not one number from 0 up. Write {key}=0.")
    return numbers[0]


def read_view(settings: Mapping[str, Any], base: View | None = None) -> View:
    """A view from a link's texts, a manifest's values or a browser's message."""
    known = {
        key: _view_value(key, settings[key]) for key in VIEW_KEYS if settings.get(key) is not None
    }
    return replace(base or View(), **known)


def _values(key: str, text: str) -> Array:
    limits.LINK_VALUES.check(text.count(",") + 1)
    for word in text.split(","):
        if len(word) > 40 or not NUMBER.fullmatch(word):
            raise Error(
                f"{key} holds {excerpt(word, 20)}, which is not a number. "
                "Copy the whole link again."
            )
    return np.array(text.split(","), float)


@dataclass(frozen=True, eq=False)
class Link:
    """`arrays` are the user's input, weight and bias, flat. `faults` say what was unreadable."""

    problem: Problem | None
    view: View
    arrays: tuple[Array | None, ...]
    faults: tuple[str, ...] = ()


def read(query: Mapping[str, str]) -> Link:
    """A fault in one part leaves the others as they were written."""
    view, faults = View(), []
    arrays: dict[str, Array] = {}
    for key, text in query.items():
        try:
            if key in _DATA_KEYS:
                arrays[key] = _values(key, text)
            else:
                view = read_view({key: text}, view)
        except Error as error:
            faults.append(f"Part of the link was left out: {error}")
    texts = {key: query.get(key, "") for key in PROBLEM_KEYS}
    problem = Problem(**texts) if any(texts.values()) else None
    return Link(problem, view, tuple(map(arrays.get, _DATA_KEYS)), tuple(faults))


def fits(array: Array | None) -> bool:
    return array is not None and array.size <= limits.LINK_VALUES.most


def _number_text(value: float) -> str:
    return (
        str(int(value))
        if math.isfinite(value) and value == int(value) and abs(value) < 1e15
        else repr(value)
    )


def write(problem: Problem, view: View, *arrays: Array | None) -> dict[str, str]:
    query = {key: text for key, text in vars(problem).items() if text}
    for key in ("shape", "weight"):
        if re.fullmatch(r"\d+(, \d+)*", query.get(key, "")):
            query[key] = query[key].replace(" ", "")
    for field in fields(View):
        if (value := getattr(view, field.name)) != field.default:
            parts = (
                value
                if isinstance(value, tuple)
                else [int(value) if isinstance(value, bool) else value]
            )
            query[field.name] = ",".join(map(str, parts))
    for key, array in zip(_DATA_KEYS, arrays, strict=False):
        if array is not None and fits(array):
            query[key] = ",".join(map(_number_text, array.astype(float).ravel().tolist()))
    return query


def moved(view: View, message: Any) -> View:
    """The view after a click or a key in the picture."""
    with contextlib.suppress(Error, AttributeError):
        keys = ("window", "focus", "slice", "channel", "in_channel")
        place = {key: message.get(key) for key in keys}
        return read_view(place, view.unplaced())
    return view
