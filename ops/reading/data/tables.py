"""Numbers from a CSV or TSV table, however it was saved."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted, excerpt, listed
from stridelens.ops.geometry.axis import Array

NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|nan|inf(?:inity)?)", re.I
)
_NUMBER_LIKE = re.compile(r"[-+]?(?:[.,]?[0-9][0-9.,' ]*(?:e[-+]?[0-9]+)?|nan|inf(?:inity)?)", re.I)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+(?:\.[0-9]*)?"),
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+(?:,[0-9]*)?"),
}
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_INDEX_NAMES = re.compile(r"|unnamed: 0|index|idx|id|row|#", re.I)
_MISSING = {
    "#ref!",
    "#div/0!",
    "#value!",
    "#num!",
    "#name?",
    "na",
    "n/a",
    "#n/a",
    "null",
    "none",
    "-",
    "?",
}
_SHORTENED = "was shortened with “...”, so values are missing"
_NO_NUMBERS = "The data holds no numbers. Give a table, a printed tensor or a .npy file."
SHORTENED_WAY_OUT = "Print it whole (set_printoptions with a high threshold), or save it as .npy."


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]
    first_column: int = 1

    @property
    def is_text(self) -> bool:
        return not any(_is_number(cell) or cell.lower() in _MISSING for cell in self.cells)

    def without_first(self) -> "_Row":
        return _Row(self.line, self.cells[1:], self.first_column + 1)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(cell))


def _delimiter(lines: Sequence[str]) -> str | None:
    """Judged on the last line, which no title or header can confuse. None is any white space."""
    last = re.sub(r'"[^"]*"', "0", lines[-1])
    for delimiter in "\t;|":
        if delimiter in last.strip(" ") and not re.search(r", *+\t", last):
            return delimiter
    spaced_decimals = " " in last.strip() and all(
        re.fullmatch(r"[-+]?\d+(,\d+)?", w) for w in last.split()
    )
    if "," in last and not spaced_decimals:
        return ","
    # A short last row must not hide the delimiter of the rows above it.
    if (
        len(last.split()) == 1
        and len(lines) > 1
        and re.search(r"\d *+[\t;,] *+[-+.]?\d", lines[-2])
    ):
        return _delimiter([lines[-2]])
    return None


def _split(text: str, notes: list[str]) -> tuple[list[_Row], str | None]:
    limits.TABLE_LINES.check(text.count("\n"))
    numbered = list(enumerate(text.splitlines(), 1))
    content = [(n, line) for n, line in numbered if line.strip(' \t;,|"')]
    if content and (blank := content[-1][0] - len(content)):
        notes.append(f"Skipped {counted(blank, 'empty row')}.")
    comments = {
        n
        for n, line in content
        if re.match(r"\s*+(#(?![,;\t]|N/A|[A-Z/0]+[!?])|\"?sep=|(?=.*---)[-|:+ ]*+$)", line)
    }
    if comments:
        notes.append(f"Skipped {counted(len(comments), 'comment line')}.")
    content = [(n, line) for n, line in content if n not in comments]
    if not content:
        raise Error(_NO_NUMBERS)
    for number, line in content:
        if re.search(r"(^|[\s,;])\.\.\.([\s,;]|$)", line):
            raise Error(f"Line {number} {_SHORTENED}. {SHORTENED_WAY_OUT}")
    delimiter = _delimiter([line for _, line in content])
    rows = []
    for number, line in content:
        try:
            cells = (
                next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                if delimiter
                else line.split()
            )
        except csv.Error as error:
            raise Error(f"Line {number} cannot be read as a row: {error}.") from None
        rows.append(_Row(number, [cell.strip().strip("\"'").strip() for cell in cells]))
    return rows, delimiter


def _counts_up(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    return any(list(cells) == [str(start + i) for i in range(len(cells))] for start in starts)


def _is_numbered_header(rows: Sequence[_Row]) -> bool:
    """pandas names columns 0, 1, 2, which only the rows below can tell from data."""
    first, below = rows[0].cells, rows[1:]
    if not below:
        return False
    if not _is_number(first[0]) and _counts_up(first[1:]) and len(first) > 1:
        labels = [row.cells[0] for row in below]
        labelled = not any(map(_is_number, labels)) and all(labels) and not first[0]
        return bool(_INDEX_NAMES.fullmatch(first[0])) and (_counts_up(labels) or labelled)
    if not _counts_up(first, (0,)):
        return False
    indexed = all(len(row.cells) == len(first) + 1 for row in below) and _counts_up(
        [row.cells[0] for row in below]
    )
    decimals = all(re.search(r"[.,e]|nan|inf", cell, re.I) for row in below for cell in row.cells)
    return indexed or (decimals and len(first) > 1)


def _without_empty_margins(rows: list[_Row]) -> list[_Row]:
    while all(len(row.cells) > 1 and not row.cells[0] for row in rows):
        rows = [row.without_first() for row in rows]
    width = max(
        len(row.cells) - next((i for i, c in enumerate(reversed(row.cells)) if c), 0)
        for row in rows
    )
    return [_Row(row.line, row.cells[:width], row.first_column) for row in rows]


def _is_title(row: _Row, last: _Row) -> bool:
    """A title may hold a number, but begins with a word and has too few numbers for a row."""
    first = next(filter(None, row.cells))
    wordy = (
        not _is_number(first) and first.lower() not in _MISSING and re.search(r"[^\W\d]{2}", first)
    )
    few = sum(map(_is_number, row.cells)) < sum(map(_is_number, last.cells)) - 1
    return bool(wordy) and few and _is_number(next(filter(None, last.cells)))


def _without_heading(rows: list[_Row], notes: list[str]) -> tuple[list[str], list[_Row]]:
    """The header's cells, if there is one, and the rows of numbers."""
    if all(row.is_text for row in rows):
        raise Error(
            f"The data holds no numbers: line {rows[0].line} is {excerpt(' '.join(rows[0].cells))}."
        )
    first = next(
        i
        for i, row in enumerate(rows)
        if not row.is_text and (row is rows[-1] or not _is_title(row, rows[-1]))
    )
    above, body = rows[:first], _without_empty_margins(rows[first:])
    if len(body[0].cells) < len(rows[first].cells):
        notes.append("Skipped empty columns at the edge.")
    header = above[-1].cells[body[0].first_column - 1 :] if above else []
    if _is_numbered_header(body):
        above, header, body = [*above, body[0]], body[0].cells, body[1:]
    elif not above and len(body) > 1 and len(body[0].cells) > 1 and _counts_up(body[0].cells, (0,)):
        notes.append(
            f"Line {body[0].line} counts up from 0 and was read as data. If it is a header, "
            "remove it."
        )
    if above:
        lines = listed(str(row.line) for row in above[:9])
        notes.append(
            f"Skipped {'line' if len(above) == 1 else 'lines'} {lines} as a title or header."
        )
    width, written = len(body[0].cells), len(rows[-1].cells)
    if len(header) == written > width and header[-1]:
        raise Error(
            f"The column {excerpt(header[-1])} is empty. Fill it with numbers, or remove it."
        )
    return header, body


def _without_index(header: list[str], rows: list[_Row], notes: list[str]) -> list[_Row]:
    labels, width = [row.cells[0] for row in rows], len(rows[0].cells)
    wordy = all(
        label and not _is_number(label) and label.lower() not in _MISSING for label in labels
    )
    unheaded = len(header) == width - 1 and _counts_up(labels)
    headed_as_index = len(header) >= width and _INDEX_NAMES.fullmatch(header[0])
    if width > 1 and ((wordy and (header or len(rows) > 1)) or unheaded or headed_as_index):
        notes.append("Skipped the first column as an index.")
        return [row.without_first() for row in rows]
    if width > 1 and len(rows) > 2 and _counts_up(labels):
        notes.append(
            "The first column counts up and was read as data. If it is an index, remove it."
        )
    return rows


def _decimal_mark(rows: Sequence[_Row], delimiter: str | None) -> str:
    marked = [
        (row, cell)
        for row in rows
        for cell in row.cells
        if re.search("[.,]", cell) and _is_number(cell)
    ]
    for _, cell in marked:
        if not _EITHER_WAY.fullmatch(cell):
            mark = re.findall("[.,]", cell)[-1]
            return mark if cell.count(mark) == 1 else ",."[mark == ","]
    commas = [(row, cell) for row, cell in marked if "," in cell]
    if commas and delimiter != ";":
        row, cell = commas[0]
        raise Error(
            f"On line {row.line}, {excerpt(cell)} could have a decimal comma or a thousands "
            "separator. Save the table with decimal points and no separators."
        )
    return "," if commas else "."


def _number(row: _Row, index: int, decimal: str) -> float:
    cell = text = row.cells[index]
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(r"[,' ]" if decimal == "." else r"[.' ]", "", text)
    if decimal == ",":
        text = text.translate(str.maketrans(",.", ".,"))
    if NUMBER.fullmatch(text):
        return float(text)
    place = f"Line {row.line}, column {row.first_column + index}"
    if not cell:
        raise Error(f"{place} is empty. Put a number there, or nan.")
    mark = "comma" if decimal == "," else "point"
    raise Error(
        f"{place} holds {excerpt(cell, 30)}. Put a number there, with a decimal {mark} if any."
    )


def read_table(text: str) -> tuple[Array, list[str]]:
    """A 2-D array, and what was skipped on the way to it."""
    notes: list[str] = []
    rows, delimiter = _split(text, notes)
    if not (rows := [row for row in rows if any(row.cells)]):
        raise Error(_NO_NUMBERS)
    rows = _without_index(*_without_heading(rows, notes), notes)
    for row in rows:
        if len(row.cells) != len(rows[0].cells):
            raise Error(
                f"Line {row.line} has {counted(len(row.cells), 'value')}, but line {rows[0].line} "
                f"has {len(rows[0].cells)}. Give every row the same number."
            )
    decimal = _decimal_mark(rows, delimiter)
    if decimal == ",":
        notes.append("Read commas as decimal marks.")
    return np.array(
        [[_number(row, i, decimal) for i in range(len(row.cells))] for row in rows]
    ), notes
