"""How numbers, lists and axes are put into words."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

FLT_MAX = (2 - 2**-23) * 2.0**127


class AxisWords(NamedTuple):
    name: str
    cell: str
    direction: str
    low_side: str
    high_side: str


_LENGTH = AxisWords("length", "position", "", "left", "right")
_DEPTH = AxisWords("depth", "slice", " deep", "front", "back")
_HEIGHT = AxisWords("height", "row", " down", "top", "bottom")
_WIDTH = AxisWords("width", "column", " across", "left", "right")


def axis_words(rank: int) -> tuple[AxisWords, ...]:
    if rank == 1:
        return (_LENGTH,)
    outer = (AxisWords(f"dim {i - rank}", "index", "", "start", "end") for i in range(rank - 3))
    return (*outer, _DEPTH, _HEIGHT, _WIDTH)[-rank:]


def number(value: float, digits: int = 4) -> str:
    """A value as a reader expects it: no trailing zeros, a real minus sign."""
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if abs(value) == FLT_MAX:
        return "FLT_MAX" if value > 0 else "−FLT_MAX"
    whole = abs(value) < 1e15 and value == int(value)
    if whole or 10**digits <= abs(value) < 1e9:
        return str(round(value)).replace("-", "−")
    return f"{value:.{digits}g}".replace("-", "−")


def counted(amount: int, noun: str) -> str:
    return f"{amount} {noun}" if amount == 1 else f"{amount} {noun}s"


def listed(items: Iterable[str], last: str = "and") -> str:
    *rest, final = items
    return f"{', '.join(rest)} {last} {final}" if rest else final


def by(sizes: Iterable[int]) -> str:
    return " × ".join(map(str, sizes))


def extent(sizes: Sequence[int]) -> str:
    """For a title, where a lone number would read as an index."""
    return by(sizes) if len(sizes) > 1 else f"of {sizes[0]}"


def coordinates(position: Sequence[int]) -> str:
    text = ", ".join(map(str, position)).replace("-", "−")
    return text if len(position) == 1 else f"({text})"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def excerpt(text: str, length: int = 60) -> str:
    """User text, cut short enough to quote in a message."""
    text = " ".join(text.split())
    return f"“{text}”" if len(text) <= length else f"“{text[:length]}…”"
