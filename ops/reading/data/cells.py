"""One written number, and rows of them, in the spellings of programs and of locales."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted, excerpt
from stridelens.ops.geometry.axis import Array

_DECIMAL = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
NUMBER = re.compile(rf"[-+]?(?:{_DECIMAL}(?:e[-+]?[0-9]+)?|nan|inf(?:inity)?)", re.I)
_FORTRAN = re.compile(rf"[-+]?{_DECIMAL}d[-+][0-9]+", re.I)
_HEXADECIMAL = re.compile(r"[-+]?0x[0-9a-f]{1,16}", re.I)
_FRACTION = re.compile(rf"([-+]?{_DECIMAL})/({_DECIMAL})")
_TRUTHS = {"true": 1.0, "false": 0.0}
_LOCAL = re.compile(r"[-+]?[.,]?[0-9][0-9.,' ]*(?:e[-+]?[0-9]+)?", re.I)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+(?:\.[0-9]*)?"),
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+(?:,[0-9]*)?"),
}
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class TextRow:
    """One line of a table, cut into cells that are still text."""

    line: int
    cells: list[str]
    first_column: int = 1

    def without_first(self, count: int = 1) -> "TextRow":
        return TextRow(self.line, self.cells[count:], self.first_column + count)


def value_of(word: str) -> float | None:
    """None for what is no number, or is too large for any dtype."""
    if NUMBER.fullmatch(word) or _FORTRAN.fullmatch(word):
        value = float(word.lower().replace("d", "e"))
        return None if math.isinf(value) and "i" not in word.lower() else value
    if _HEXADECIMAL.fullmatch(word):
        return float(int(word, 16))
    if fraction := _FRACTION.fullmatch(word):
        top, bottom = map(value_of, fraction.groups())
        return top / bottom if top is not None and bottom else None
    return _TRUTHS.get(word.lower())


def is_number(cell: str) -> bool:
    """In some locale."""
    return bool(_LOCAL.fullmatch(cell)) or value_of(cell) is not None


def is_grouped(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _GROUPED.values())


def shortened(line: int) -> Error:
    return Error(
        f"Line {line} was shortened with “...”, so values are missing. "
        "Print it whole (set_printoptions with a high threshold), or save it as .npy."
    )


def unreadable(place: str, word: str, advice: str = "Put a number there.") -> Error:
    if NUMBER.fullmatch(word) and value_of(word) is None:
        advice = "That is too large for any dtype. Use a smaller number, or inf."
    return Error(f"{place} holds {excerpt(word, 30)}. {advice}")


def _decimal_mark(rows: Sequence[TextRow], delimiter: str | None, notes: list[str]) -> str:
    numbers = [(row, cell) for row in rows for cell in row.cells if _LOCAL.fullmatch(cell)]
    marked = [(row, cell) for row, cell in numbers if "." in cell or "," in cell]
    for _, cell in marked:
        if not _EITHER_WAY.fullmatch(cell):
            mark = max(".,", key=cell.rfind)
            return mark if cell.count(mark) == 1 else mark.translate(_SWAPPED_MARKS)
    if not marked:
        return "."
    row, cell = next((each for each in marked if "," in each[1]), marked[0])
    mark = "," if "," in cell else "."
    if mark == "," and delimiter != ";":
        raise Error(
            f"On line {row.line}, {excerpt(cell)} could have a decimal comma or a thousands "
            "separator. Save the table with decimal points and no separators."
        )
    # Where thousands are grouped, the small numbers beside them have no mark.
    if delimiter == ";" or (delimiter != "," and len(marked) < len(numbers)):
        notes.append(
            f"Read {excerpt(cell)} on line {row.line} with a decimal {_MARK_NAMES[mark]}. "
            "If that is a thousands separator, save the table without separators."
        )
    return mark


def _number(row: TextRow, index: int, decimal: str) -> float:
    cell = text = row.cells[index]
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(r"[,' ]" if decimal == "." else r"[.' ]", "", text)
    if (value := value_of(text.translate(_SWAPPED_MARKS) if decimal == "," else text)) is not None:
        return value
    place = f"Line {row.line}, column {row.first_column + index}"
    if not cell:
        raise Error(f"{place} is empty. Put a number there, or nan.")
    advice = f"Put a number there, with a decimal {_MARK_NAMES[decimal]} if any."
    raise unreadable(place, cell, advice)


def check_rectangular(rows: Sequence[TextRow]) -> None:
    for row in rows:
        if len(row.cells) != len(rows[0].cells):
            raise Error(
                f"Line {row.line} has {counted(len(row.cells), 'value')}, but line {rows[0].line} "
                f"has {len(rows[0].cells)}. Give every row the same number."
            )


def read_rows(rows: Sequence[TextRow], delimiter: str | None, notes: list[str]) -> Array:
    check_rectangular(rows)
    decimal = _decimal_mark(rows, delimiter, notes)
    array = np.array([[_number(row, i, decimal) for i in range(len(row.cells))] for row in rows])
    if decimal == ",":
        notes.append("Read commas as decimal marks.")
    for pattern, reading in (
        (_GROUPED[decimal], "one number with thousands separators"),
        (_FRACTION, "a fraction"),
    ):
        found = ((row, cell) for row in rows for cell in row.cells if pattern.fullmatch(cell))
        if first := next(found, None):
            notes.append(f"Read {excerpt(first[1])} on line {first[0].line} as {reading}.")
    return array
