"""Cutting the lines of a table into cells."""

import csv
import re
from collections.abc import Sequence

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted, excerpt

from .cells import TextRow, is_grouped

Line = tuple[int, str]  # its number, and its text
_COMMENT = re.compile(r"\s*+(#(?![,;\t]|N/A|[A-Z/0]+[!?])|%|//|\"?sep=|(?=.*---)[-|:+ ]*+$)")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+)?")
_ONE_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)?|\d{1,3}(,\d{3}\.|\.\d{3},)\d+)")


def _content(text: str, notes: list[str]) -> list[Line]:
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t;,|"')]
    if lines and (blank := lines[-1][0] - len(lines)):
        notes.append(f"Skipped {counted(blank, 'empty row')}.")
    content = [(n, line) for n, line in lines if not _COMMENT.match(line)]
    if comments := len(lines) - len(content):
        notes.append(f"Skipped {counted(comments, 'comment line')}.")
    return content


def _without_row_ends(lines: list[Line]) -> list[Line]:
    """A mark that only ends lines parts rows, as in MATLAB, and not cells."""
    for mark in ";,":
        bare = [(n, line.rstrip(" ").removesuffix(mark)) for n, line in lines]
        if not any(mark in line for _, line in bare):
            lines = bare
    return lines


def _delimiter(lines: Sequence[str]) -> str | None:
    """Judged on the last line, which no title or header can confuse. None is any white space."""
    last = re.sub(r'"[^"]*"', "0", lines[-1])
    for delimiter in "\t;|":
        if delimiter in last.strip(" ") and not re.search(r", *+\t", last):
            return delimiter
    spaced_decimals = " " in last.strip() and all(map(_DECIMAL_COMMA.fullmatch, last.split()))
    if "," in last and not spaced_decimals:
        return ","
    # A short last row must not hide the delimiter of the rows above it.
    above = lines[-2] if len(lines) > 1 else ""
    if len(last.split()) == 1 and re.search(r"\d *+[\t;,] *+[-+.]?\d", above):
        return _delimiter([above])
    return None


def _is_one_column(lines: Sequence[Line], notes: list[str]) -> bool:
    """With no other delimiter, 1,5 is one number or two. The lines around it decide."""
    texts = [line.strip() for _, line in lines]
    first = max(
        (i + 1 for i, text in enumerate(texts) if not _ONE_NUMBER.fullmatch(text)), default=0
    )
    body = [(n, line.strip()) for n, line in lines[first:] if "," in line]
    if not body or (first and "," in texts[first - 1]):
        return False
    headed = first > 0 and lines[first - 1][0] + 1 == lines[first][0]
    one = headed or any(re.search(r",0\d+(\.|$)", line) for _, line in body)
    doubt = f"Read {excerpt(body[0][1])} on line {body[0][0]} as"
    if one:
        notes.append(f"{doubt} one number. If it is two, put a space after each comma.")
    else:
        notes.append(f"{doubt} two numbers. If it is one, write it with a decimal point.")
    return one


def _cells(line: Line, delimiter: str | None) -> TextRow:
    number, text = line
    try:
        cells = (
            next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            if delimiter
            else text.split()
        )
    except csv.Error as error:
        raise Error(f"Line {number} cannot be read as a row: {error}.") from None
    return TextRow(number, [cell.strip().strip("\"'").strip() for cell in cells])


def _note_split_thousands(lines: Sequence[Line], notes: list[str]) -> None:
    """No program pads the 050 of 1 050 and leaves the 1 bare."""
    for number, line in lines:
        if is_grouped(line.strip()) and re.search(r"[ ,]0\d\d", line):
            notes.append(
                f"Read {excerpt(line)} on line {number} as several numbers. If it is one, "
                "save the table without thousands separators."
            )
            return


def _whole_rows(row: TextRow, notes: list[str]) -> list[TextRow] | None:
    """One line such as 1 2; 3 4 is a MATLAB matrix with its brackets left off."""
    rows = [TextRow(row.line, re.split(", *| +", cell)) for cell in row.cells if cell]
    if len({len(each.cells) for each in rows}) != 1 or len(rows[0].cells) == 1:
        return None
    if all(_ONE_NUMBER.fullmatch(cell) for cell in row.cells):
        notes.append("Read the line as one row. If semicolons separate rows, put it in brackets.")
        return None
    notes.append("Read each semicolon as the end of a row.")
    return rows


def split(text: str, notes: list[str]) -> tuple[list[TextRow], str | None]:
    if not (lines := _without_row_ends(_content(text, notes))):
        return [], None
    delimiter = _delimiter([line for _, line in lines])
    if delimiter == "," and _is_one_column(lines, notes):
        delimiter = ";"
    if delimiter in (",", None):
        _note_split_thousands(lines, notes)
    rows = [_cells(line, delimiter) for line in lines]
    if delimiter == ";" and len(rows) == 1 and (whole := _whole_rows(rows[0], notes)):
        return whole, None
    return [row for row in rows if any(row.cells)], delimiter
