"""An operator declares its parameters once. Binding, text, widgets and docs come from that."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeGuard

if TYPE_CHECKING:
    from stridelens.ops.geometry.plan import Plan
    from stridelens.ops.layers.layer import Layer

    from .request import Request

REQUIRED: Any = type("Required", (), {"__repr__": lambda _: "required"})()
Pairs = list[tuple[int, int]]


class Kind(Enum):
    TENSOR = auto()  # its value in a call is True where it is given, else None
    INTEGER = auto()
    NUMBER = auto()
    FLAG = auto()
    CHOICE = auto()
    PER_AXIS = auto()
    SIDES = auto()
    OTHER = auto()  # typed in the call, with no control of its own
    IGNORED = auto()  # has no bearing on shape or values


class SideOrder(Enum):
    """How a framework lists the low and high pads of its axes."""

    PAIRS = auto()
    LAST_AXIS_FIRST = auto()
    BEGINS_THEN_ENDS = auto()
    NESTED = auto()

    def pairs(self, flat: Sequence[int]) -> Pairs:
        if self is SideOrder.BEGINS_THEN_ENDS:
            return list(zip(flat[: len(flat) // 2], flat[len(flat) // 2 :], strict=True))
        pairs = list(zip(flat[::2], flat[1::2], strict=True))
        return pairs[::-1] if self is SideOrder.LAST_AXIS_FIRST else pairs

    def written(self, pairs: Pairs) -> tuple[Any, ...]:
        if self is SideOrder.NESTED:
            return pairs[0] if len(pairs) == 1 else tuple(pairs)
        if self is SideOrder.BEGINS_THEN_ENDS:
            return (*(low for low, _ in pairs), *(high for _, high in pairs))
        ordered = pairs[::-1] if self is SideOrder.LAST_AXIS_FIRST else pairs
        return tuple(side for pair in ordered for side in pair)


@dataclass(frozen=True)
class Param:
    """`role` names what the parameter means across dialects, such as "stride" for `strides`.

    An `applied` parameter belongs to the second call of `Module(...)(x, ...)`.
    """

    name: str
    kind: Kind
    default: Any = REQUIRED
    help: str = ""
    role: str = ""
    minimum: int | None = None
    choices: tuple[Any, ...] = ()
    order: SideOrder = SideOrder.PAIRS
    aliases: tuple[str, ...] = ()
    applied: bool = False


@dataclass(frozen=True)
class Framework:
    """`sequence` is the type in which its users write per-axis values.

    With `broadcasts`, one integer stands for the same value on every axis. With
    `tuples_only`, a list is an error, so it must stay a list in the canonical text.
    """

    name: str
    snippet: Callable[[Layer], str]
    type_error: str = "TypeError"
    keyword_error: str = "TypeError"
    value_error: str = "ValueError"
    shape_error: str = "ValueError"
    sequence: type[tuple[Any, ...]] | type[list[Any]] = tuple
    broadcasts: bool = True
    tuples_only: bool = False
    positional: bool = True
    channels_last: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """`rank` is None where the tensors decide it. `time_first` is the (T, B, C) layout."""

    name: str
    framework: Framework
    family: str
    params: tuple[Param, ...]
    lower: Callable[[Request], Plan]
    rank: int | None = None
    aliases: tuple[str, ...] = ()
    functional: bool = False
    time_first: bool = False

    def __repr__(self) -> str:
        return self.name

    def param(self, name: str) -> Param:
        return next(param for param in self.params if param.name == name)

    def with_role(self, role: str) -> Param | None:
        return next((param for param in self.params if param.role == role), None)

    def __call__(self, **given: Any) -> Call:
        """A call with these arguments, and defaults for the rest."""
        args = {}
        for param in self.params:
            required_tensor = param.kind is Kind.TENSOR and param.default is REQUIRED
            value = given.get(param.name, True if required_tensor else param.default)
            args[param.name] = self._canonical(param, value)
        return Call(self, args)

    def _canonical(self, param: Param, value: Any) -> Any:
        if param.kind is Kind.IGNORED:
            return param.default
        if not isinstance(value, tuple | list):
            return value
        if self.framework.tuples_only and isinstance(value, list):
            return value
        uniform = is_integers(value) and len(set(value)) == 1 and len(value) == self.rank
        if uniform and param.kind is Kind.PER_AXIS and self.framework.broadcasts:
            return value[0]
        return _converted(value, self.framework.sequence)


def _converted(value: Any, sequence: Callable[[Any], Any]) -> Any:
    if isinstance(value, tuple | list):
        return sequence(_converted(item, sequence) for item in value)
    return value


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, int) and not isinstance(value, bool)


def is_integers(value: object) -> TypeGuard[Sequence[int]]:
    return isinstance(value, tuple | list) and all(map(is_integer, value))


def literal(value: Any) -> str:
    """Python source for an argument."""
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str) and value.replace("_", "").isalnum():
        return f'"{value}"'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
    return ascii(value)


_TENSOR_NAMES = {"input": "x", "weight": "w", "bias": "b"}


@dataclass(frozen=True)
class Call:
    operator: Operator
    args: Mapping[str, Any]
    typed_by_position: int = field(default=0, compare=False)

    def changed(self, **args: Any) -> Call:
        return self.operator(**{**self.args, **args})

    def text(self, without: Sequence[str] = ()) -> str:
        """Required arguments by position, the rest by name, defaults left out."""
        own: list[str] = []
        applied: list[str] = []
        positional = self.operator.framework.positional
        for param in self.operator.params:
            value = self.args[param.name]
            is_tensor = param.kind is Kind.TENSOR
            if repr(value) == repr(param.default) or param.name in without:
                positional = positional and param.applied
                continue
            source = _TENSOR_NAMES.get(param.role, param.name) if is_tensor and value else None
            source = source or literal(value)
            if param.applied:
                if param.role not in ("input", "weight"):
                    applied.append(f"{param.name}={source}")
                continue
            positional = positional and (is_tensor or param.default is REQUIRED)
            own.append(source if positional else f"{param.name}={source}")
        suffix = f"(x, {', '.join(applied)})" if applied else ""
        return f"{self.operator.name}({', '.join(own)}){suffix}"

    @cached_property
    def _whole_text(self) -> str:
        return self.text()

    def __str__(self) -> str:
        return self._whole_text
