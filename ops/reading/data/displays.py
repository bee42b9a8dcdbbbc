"""Numbers as the consoles of MATLAB, Octave, R and pandas show them.

Each labels its rows or columns, and cuts a wide matrix into blocks that belong side by side.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted, excerpt
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.geometry.axis import Array

from .cells import TextRow, is_number, read_rows
from .data import Data
from .delimiters import Line

_PROMPT = re.compile(r">{1,3}( |$)|In \[\d+\]:|Out\[\d+\]:$|octave:\d+>")
_R_PLACE = re.compile(r"\[(\d{1,9})\] ")
_R_ROW = re.compile(r"\[\d+,\] ")
_R_COLUMNS = re.compile(r"\[,\d+\]( +\[,\d+\])*$")
_R_PAGE = re.compile(r", , \w+$")
_MATLAB_NAME = re.compile(r"\w+ =$|\d+[*x]\d+([*x]\d+)* (?P<dtype>\w+) (matrix|array|\w+ vector)$")
_MATLAB_PAGE = re.compile(r"\w+\(:,:,\d+\) =$")
_MATLAB_COLUMNS = re.compile(r"Columns? \d+( (through|and) \d+)?:?$")
_MATLAB_SCALE = re.compile(r"(1\.0+e[-+]\d{1,3}) +\*$")
_SERIES_FOOTER = re.compile(r"((Name|Freq|Length): .*, )?dtype: (?P<dtype>\w+)$")
_LABEL = re.compile(r"[\w\[\] ]{1,30}:\s+([^,;]+)$")
_FRAME_FOOTER = re.compile(r"\[\d+ rows x \d+ columns\]$")


def _row(line: Line, labels: int = 0) -> TextRow:
    return TextRow(line[0], line[1].split()[labels:])


def _cut(lines: Sequence[Line], is_heading: Callable[[str], object]) -> list[list[Line]]:
    """The lines between headings."""
    parts: list[list[Line]] = [[]]
    for line in lines:
        if is_heading(line[1].strip()):
            parts.append([])
        else:
            parts[-1].append(line)
    if not any(parts):
        raise Error("The data holds no numbers. Paste the whole printout.")
    return [part for part in parts if part]


def _side_by_side(blocks: Sequence[Sequence[TextRow]], notes: list[str]) -> Array:
    for block in blocks:
        if len(block) != len(blocks[0]):
            raise Error(
                f"The columns that start on line {block[0].line} have {counted(len(block), 'row')}"
                f", and the first have {len(blocks[0])}. Paste the whole printout."
            )
    return np.hstack([read_rows(block, None, notes) for block in blocks])


def _stacked(pages: Sequence[Array], notes: list[str]) -> Array:
    if len({page.shape for page in pages}) > 1:
        raise Error("The pages of the array differ in size. Paste the whole printout.")
    if len(pages) > 1:
        notes.append(f"Read the {len(pages)} pages as the first axis.")
    return np.stack(pages) if len(pages) > 1 else pages[0]


def _r_vector(lines: Sequence[Line], notes: list[str]) -> Data | None:
    places = [_R_PLACE.match(text.lstrip()) for _, text in lines]
    if not places[0] or not all(places):
        return None
    values: list[float] = []
    for line, place in zip(lines, filter(None, places), strict=True):
        if int(place[1]) != len(values) + 1:
            raise Error(
                f"Line {line[0]} starts at value {place[1]}, after {counted(len(values), 'value')}."
                " Paste one whole vector."
            )
        values.extend(read_rows([_row(line, 1)], None, notes)[0])
    return Data(np.array(values))


def _r_matrix(lines: Sequence[Line], notes: list[str]) -> Data | None:
    texts = [text.strip() for _, text in lines]
    if not any(_R_ROW.match(text) or _R_COLUMNS.match(text) for text in texts):
        return None

    def page(part: Sequence[Line]) -> Array:
        # Named columns have no mark of their own, but stand above the row [1,].
        named = {
            above[1].strip()
            for above, (_, text) in pairwise(part)
            if text.lstrip().startswith("[1,]") and not _R_ROW.match(above[1].lstrip())
        }
        blocks = _cut(part, lambda text: text in named or _R_COLUMNS.match(text))
        for number, text in (line for block in blocks for line in block):
            if is_number(label := text.split()[0]) or len(text.split()) < 2:
                raise Error(f"Line {number} starts with {excerpt(label)}. Paste R's matrix alone.")
        return _side_by_side([[_row(line, 1) for line in block] for block in blocks], notes)

    return Data(_stacked([page(part) for part in _cut(lines, _R_PAGE.match)], notes))


def _matlab(lines: Sequence[Line], notes: list[str]) -> Data | None:
    marks = (_MATLAB_NAME, _MATLAB_PAGE, _MATLAB_COLUMNS, _MATLAB_SCALE)
    if not any(mark.match(lines[0][1].strip()) for mark in marks):
        return None
    if any(re.search(r"[\[{;]|\d,", t) for _, t in lines if not _MATLAB_PAGE.match(t.strip())):
        return None  # a name above a list or a table
    names = list(takewhile(bool, (_MATLAB_NAME.match(text.strip()) for _, text in lines[:2])))
    dtype = known_dtype(names[-1]["dtype"] or "") if names and names[-1] else None
    lines = lines[len(names) :]

    def page(part: Sequence[Line]) -> Array:
        scale = _MATLAB_SCALE.match(part[0][1].strip())
        blocks = _cut(part[1:] if scale else part, _MATLAB_COLUMNS.match)
        array = _side_by_side([list(map(_row, block)) for block in blocks], notes)
        if not scale:
            return array
        notes.append(f"Multiplied by {scale[1]}. MATLAB shows such values rounded.")
        # Through text, so that 1.2345 × 1000 is 1234.5 to the last bit.
        scaled = [f"{value * float(scale[1]):.15g}" for value in array.ravel().tolist()]
        return np.array(scaled, float).reshape(array.shape)

    return Data(_stacked([page(part) for part in _cut(lines, _MATLAB_PAGE.match)], notes), dtype)


def _series(lines: Sequence[Line], notes: list[str]) -> Data | None:
    if len(lines) < 2 or not (footer := _SERIES_FOOTER.match(lines[-1][1].strip())):
        return None
    rows = list(map(_row, lines[:-1]))
    if len(rows) > 1 and not is_number(rows[0].cells[-1]):
        rows = rows[1:]  # the index's name
    if any(len(row.cells) < 2 or "[" in row.cells[0] for row in rows):
        return None
    notes.append("Skipped the index of the Series.")
    values = read_rows([row.without_first(len(row.cells) - 1) for row in rows], None, notes)
    return Data(values.ravel(), None if footer["dtype"] == "bool" else known_dtype(footer["dtype"]))


def _ends(text: str) -> list[int]:
    return [word.end() for word in re.finditer(r"\S+", text)]


def _stands_under(header: str, row: str) -> bool:
    """Whether a row has an index, and then a value for each name."""
    names, (index, *values) = _ends(header), _ends(row)
    if not values or header[: index + 1].strip():
        return False
    numbered = header.replace(" ", "").isdigit()  # pandas aligns those names on the left
    return len(values) == len(names) if numbered else set(names).issuperset(values)


def _frame(lines: Sequence[Line], notes: list[str]) -> Data | None:
    """A data frame's header is blank above the index, and each name ends where its column does."""
    lines = [line for line in lines if not _FRAME_FOOTER.match(line[1])]
    headers = [text for _, text in lines if text.startswith(" ")]
    if (
        len(lines) < 2
        or headers[:1] != [lines[0][1]]
        or any(re.search("[,;\t]", h) for h in headers)
    ):
        return None
    blocks: list[list[TextRow]] = []
    for number, text in lines:
        if text.startswith(" "):
            header = text.removesuffix("\\")
            blocks.append([])
        elif _stands_under(header, text):
            blocks[-1].append(_row((number, text), 1))
        elif blocks[-1] or len(text.split()) > 1 or is_number(text):  # else, the index's name
            return None
    if not all(blocks) or any("[" in text for _, text in lines):
        return None
    notes.append("Skipped the header, and the first column as an index.")
    return Data(_side_by_side(blocks, notes))


def _labelled(lines: Sequence[Line], notes: list[str]) -> Data | None:
    """What a loop prints: row 0: 5 2 7."""
    found = [(number, _LABEL.match(text)) for number, text in lines]
    rows = [TextRow(number, label[1].split()) for number, label in found if label]
    if len(rows) < max(2, len(lines)) or not all(is_number(c) for row in rows for c in row.cells):
        return None
    notes.append("Skipped the label before each colon.")
    return Data(read_rows(rows, None, notes))


def read_display(text: str) -> Data | None:
    """None where the text is no console's."""
    numbered = enumerate(map(str.rstrip, text.split("\n")), 1)
    lines = [(n, line) for n, line in numbered if line and not _PROMPT.match(line)]
    for read in (_r_vector, _r_matrix, _matlab, _series, _frame, _labelled) if lines else ():
        notes: list[str] = []
        if data := read(lines, notes):
            return Data(data.array, data.dtype, tuple(dict.fromkeys(notes)))
    return None
