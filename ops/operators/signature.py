"""A parameter is declared once. Binding, text, controls and docs come from that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeGuard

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

    An `applied` parameter belongs to the second call of `Module(...)(x, ...)`. Of the choices
    of a padding mode, `explicit` is the one under which numbers for the pads apply.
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
    explicit: str = ""
    scalar: bool = True  # whether one integer may stand for the same on every axis
    keeps_tuple: bool = False  # where (3, 3) is not always read as 3 is
    any_case: bool = False  # whether the letter case of a choice does not count
    excludes: tuple[str, ...] = ()  # parameters that a control for this one clears
    constants: tuple[str, ...] = ()  # the framework's names for the choices, in their order

    def as_flag(self, is_set: object) -> Any:
        """In the type of the default: ONNX has 0 and 1, and one operator has None and True."""
        if self.default is None:
            return bool(is_set) or None
        return type(self.default)(bool(is_set))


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


def both_sides(padding: Sequence[int]) -> Pairs:
    return [(pad, pad) for pad in padding]
