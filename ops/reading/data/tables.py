"""Numbers from a CSV or TSV table, less its titles, header and index."""

import re
from collections.abc import Sequence

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt, listed

from .cells import TextRow, is_number, read_rows
from .data import Data
from .delimiters import split

_INDEX_NAMES = re.compile(r"|unnamed: 0|index|idx|id|row|#", re.I)
_MISSING = re.compile(r"#(ref!|div/0!|value!|num!|name\?)|#?n/?a|<na>|null|none|-|\?", re.I)
# Two letters make a word, and one that comes first a name such as x1. The rest are dates and times.
_NAME = re.compile(r"[^\W\d_]{2}|^\W?[^\W\d_]|^\D*$|\d([-/.])\d\d?\1\d|^\d{4}[-Q]\d|\d:\d\d")


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(_MISSING.fullmatch(cell))


def _is_name(cell: str) -> bool:
    """Only a name may be skipped: 5% or 1+2j is a number that we cannot read."""
    return bool(cell) and not _is_value(cell) and bool(_NAME.search(cell))


def _is_text(row: TextRow) -> bool:
    return not any(map(_is_value, row.cells)) and any(map(_is_name, row.cells))


def _counts_up(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    return any(list(cells) == [str(start + i) for i in range(len(cells))] for start in starts)


def _is_numbered_header(rows: Sequence[TextRow]) -> bool:
    """pandas names columns 0, 1, 2, which only the rows below can tell from data."""
    first, below = rows[0].cells, rows[1:]
    if not below:
        return False
    if not is_number(first[0]) and _counts_up(first[1:]) and len(first) > 1:
        labels = [row.cells[0] for row in below]
        labelled = not any(map(is_number, labels)) and all(labels) and not first[0]
        return bool(_INDEX_NAMES.fullmatch(first[0])) and (_counts_up(labels) or labelled)
    if not _counts_up(first, (0,)):
        return False
    indexed = all(len(row.cells) == len(first) + 1 for row in below) and _counts_up(
        [row.cells[0] for row in below]
    )
    decimals = all(re.search(r"[.,e]|nan|inf", cell, re.I) for row in below for cell in row.cells)
    return indexed or (decimals and len(first) > 1)


def _without_empty_margins(rows: list[TextRow]) -> list[TextRow]:
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    rows = [row.without_first(margin) for row in rows]
    width = max(
        len(row.cells) - next((i for i, c in enumerate(reversed(row.cells)) if c), 0)
        for row in rows
    )
    return [TextRow(row.line, row.cells[:width], row.first_column) for row in rows]


def _is_title(row: TextRow, last: TextRow) -> bool:
    """A title may hold a number, but begins with a word and has too few numbers for a row."""
    first = next(filter(None, row.cells))
    wordy = _is_name(first) and re.search(r"[^\W\d]{2}", first)
    few = sum(map(is_number, row.cells)) < sum(map(is_number, last.cells)) - 1
    return bool(wordy) and few and is_number(next(filter(None, last.cells)))


def _without_heading(rows: list[TextRow], notes: list[str]) -> tuple[list[str], list[TextRow]]:
    """The header's cells, if there is one, and the rows of numbers."""
    if all(map(_is_text, rows)):
        raise Error(
            f"The data holds no numbers: line {rows[0].line} is {excerpt(' '.join(rows[0].cells))}."
        )
    first = next(
        i
        for i, row in enumerate(rows)
        if not _is_text(row) and (row is rows[-1] or not _is_title(row, rows[-1]))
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


def _without_index(header: list[str], rows: list[TextRow], notes: list[str]) -> list[TextRow]:
    labels, width = [row.cells[0] for row in rows], len(rows[0].cells)
    wordy = all(map(_is_name, labels))
    unheaded = len(header) == width - 1 and _counts_up(labels)
    headed_as_index = len(header) >= width and _INDEX_NAMES.fullmatch(header[0])
    if width > 1 and ((wordy and (header or len(rows) > 1)) or unheaded or headed_as_index):
        notes.append("Skipped the first column as an index.")
        return [row.without_first() for row in rows]
    if width > 1 and len(rows) > (1 if header else 2) and _counts_up(labels):
        notes.append(
            "The first column counts up and was read as data. If it is an index, remove it."
        )
    return rows


def read_table(text: str) -> Data:
    notes: list[str] = []
    rows, delimiter = split(text, notes)
    if not rows:
        raise Error("The data holds no numbers. Give a table, a printed tensor or a .npy file.")
    header, rows = _without_heading(rows, notes)
    lone_word = len(header) == 1 and delimiter  # a title, and no header with its index left blank
    rows = _without_index([] if lone_word else header, rows, notes)
    return Data(read_rows(rows, delimiter, notes), notes=tuple(notes))
