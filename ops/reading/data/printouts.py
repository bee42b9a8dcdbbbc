"""Numbers in brackets: printed NumPy or PyTorch output, and lists of Python, MATLAB, C or R."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted, excerpt
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.geometry.axis import Array

from .cells import TextRow, check_rectangular, unreadable, value_of
from .data import Data

_OPENING = re.compile(
    r"(?:^|[(=:*]|<-)[ \t-]{0,40}(?P<bracket>[\[{])[\[{\s]{0,200}"
    r"(?:\]|\"?(?:[-+.\d]|nan|inf|true|false|null|none|n/a))",
    re.I | re.M,
)
# What a reader of the code would pass over. Line breaks stay, so that messages can count them.
_ASIDES = re.compile(
    r"(?:torch\.)?Size\(\[[\d, ]{0,200}\]\)|shape ?[=:] ?\[[\d, ]{0,200}\]"
    r"|^\[\d+ rows x \d+ columns\]"
    r"|/\*++[^*]{0,500}+\*++/|(?:^|(?<=[\s,;\]}]))(?:#|//|% ).*",
    re.M,
)
_WRAPPED_SCALAR = re.compile(
    r"\b(?:(?:np|numpy)\.(?:float|u?int)\d+|float|tensor)\(['\"]?([-+.\w]{1,40})['\"]?\)"
    r"|\b(?:np|numpy|math|torch)\.(nan|inf|True|False)_?\b"
)
_R_LIST = re.compile(r"^(\s{0,9}(?:[\w.]{1,40} ?(?:<-|=) ?)?)c\(([^()]*)\)", re.M)
_C_SIZES = re.compile(r"((?:\[\d{1,9}\]){1,8})\s{0,9}=\s{0,99}$")
_C_SUFFIX = re.compile(r"(?i)^([-+]?0x[0-9a-f]+|.*[\d.])[ful]{0,3}$")
_TOKEN = re.compile(r"\.\.\.[ \t]*\n|[\[\]{};,\n]|[^\s,;\[\]{}]+")
_WORKED_BEFORE = re.compile(r"(?:[*/@]|(?<!<)-)[\w.( ]{0,40}$")
_WORKED_AFTER = re.compile(
    r"^\.?'|[*/@^]|(?<![\w<])[-+]|[)\]][-+]|\.(?:T|t|reshape|view|transpose|permute|flip\w*)\b"
)
_WRAPPED_WIDTH = 50  # a printed line at least so long may have been broken for room


@dataclass
class _Level:
    """An open bracket. Its numbers are kept in rows, as far as semicolons or line breaks go."""

    items: list[Array] = field(default_factory=list)
    rows: list[TextRow] = field(default_factory=list)
    row_is_open: bool = False
    has_semicolons: bool = False
    has_comma_breaks: bool = False

    def add(self, word: str, line: int) -> None:
        if not self.row_is_open:
            self.rows.append(TextRow(line, []))
        self.rows[-1].cells.append(word)
        self.row_is_open = True


def _cleaned(text: str) -> str:
    text = _ASIDES.sub(lambda match: "\n" * match[0].count("\n"), text)
    return _R_LIST.sub(r"\1[\2]", _WRAPPED_SCALAR.sub(lambda match: match[1] or match[2], text))


def _value(word: str, line: int) -> float:
    if (value := value_of(word)) is None:
        value = value_of(_C_SUFFIX.sub(r"\1", word.strip('"')))
    if value is None:
        raise unreadable(f"Line {line}", word)
    return value


def _flat(rows: Sequence[TextRow]) -> Array:
    return np.array([_value(word, row.line) for row in rows for word in row.cells])


def _rows_or_one(level: _Level, before: str, widths: Sequence[int], notes: list[str]) -> Array:
    """In a lone bracket MATLAB takes a line break for a new row, and NumPy and Python do not."""
    rows, values = level.rows, _flat(level.rows)
    if len(rows) < 2 or before.rstrip().endswith("("):
        return values
    *full, last = (len(row.cells) for row in rows)
    even = {*full} == {last}
    wrapped = all(widths[row.line - 1] >= _WRAPPED_WIDTH for row in rows[:-1])
    if not level.has_semicolons and (
        level.has_comma_breaks or (wrapped and not (even and "=" in before))
    ):
        if even and last > 1:
            notes.append(
                f"Read the bracket as one row of {values.size}. If it is {len(rows)} rows, "
                "end each with a semicolon."
            )
        return values
    check_rectangular(rows)
    if not level.has_semicolons:
        notes.append("Read each line in the bracket as a row. If they are one row, join them.")
    return values.reshape(len(rows), last)


def _closed(level: _Level, line: int) -> Array:
    if level.items and level.rows:
        raise Error(f"Line {line} mixes numbers and brackets at one level. Nest every row alike.")
    if level.has_semicolons and level.rows:
        check_rectangular(level.rows)
        return _flat(level.rows).reshape(len(level.rows), -1)
    return np.stack(level.items) if level.items else _flat(level.rows)


def _nest(parent: _Level, item: Array, line: int) -> None:
    wanted = parent.items[0] if parent.items else item
    if item.ndim != wanted.ndim:
        raise Error(f"Line {line} mixes numbers and brackets at one level. Nest every row alike.")
    for found, expected in zip(item.shape, wanted.shape, strict=True):
        if found != expected:
            raise Error(
                f"The bracket that closes on line {line} holds {counted(found, 'item')}, "
                f"where {expected} are expected. Give every row the same number."
            )
    parent.items.append(item)


def _outermost(text: str, start: int) -> tuple[_Level, int, int]:
    """The bracket at `start`, with the line and the place at which it ends."""
    line, levels, previous = text.count("\n", 0, start) + 1, list[_Level](), ""
    for match in _TOKEN.finditer(text, start):
        token = match[0]
        if token in "[{":
            levels.append(_Level())
            limits.DIMENSIONS.check(len(levels))
        elif token in "]}":
            if not (level := levels.pop()).items and not level.rows:
                raise Error(f"The bracket that closes on line {line} is empty. Put numbers in it.")
            if not levels:
                return level, line, match.end()
            _nest(levels[-1], _closed(level, line), line)
        elif token == ",":
            if previous in ",[{":
                raise Error(f"Line {line} has a comma with no number before it. Put one there.")
        elif token == ";":
            levels[-1].has_semicolons, levels[-1].row_is_open = True, False
        elif token == "\n":
            levels[-1].has_comma_breaks |= previous == ","
            levels[-1].row_is_open = False
        elif not token.endswith("\n"):  # MATLAB's ... carries a row on
            levels[-1].add(token, line)
        line += token.endswith("\n")
        previous = previous if token.endswith("\n") else token
    raise Error(f"A bracket is still open at the end, on line {line}. Paste the whole printout.")


def _check_surroundings(before: str, rest: str, line: int) -> None:
    if _OPENING.search(rest.lstrip(", ")):
        raise Error(
            f"A second tensor follows the one that ends on line {line}. Give one, "
            "in one outer bracket."
        )
    if re.search(r"(?:^[ \t,;]*+|\n[ \t]*+)[-+.]?\d", rest):
        raise Error(
            f"More numbers follow the bracket that ends on line {line}. Remove one or the other."
        )
    if re.search(r"^[ \t]*+[-+.]?\d[-+.,;\de \t]*+\n", before, re.M):
        raise Error("Numbers stand before the first bracket. Remove one or the other.")
    after = rest.partition("\n")[0]
    worked = after if _WORKED_AFTER.search(after[:400]) else ""
    if worked or _WORKED_BEFORE.search(worked := before[-60:].rpartition("\n")[2]):
        raise Error(
            f"The numbers are changed by {excerpt(worked.strip(' )'))}, which is not worked out "
            "here. Print the result, and paste that."
        )


def _as_declared(array: Array, declared: str) -> Array:
    """C lets the rows of int a[2][3] stand in one pair of braces, and leaves the rest zero."""
    shape = tuple(map(int, re.findall(r"\d+", declared)))
    if array.size != math.prod(shape):
        raise Error(f"The array is declared {declared} and has {array.size} values. Give them all.")
    return array.reshape(shape) if array.ndim == 1 else array


def read_printout(text: str) -> Data | None:
    """None where no bracket opens on numbers."""
    if not (opening := _OPENING.search(text := _cleaned(text))):
        return None
    start, notes = opening.start("bracket"), list[str]()
    level, line, end = _outermost(text, start)
    before, rest = text[:start], text[end:]
    _check_surroundings(before, rest, line)
    if declared := _C_SIZES.search(before[-200:]):
        array = _as_declared(_closed(level, line), declared[1])
    elif level.items:
        array = _closed(level, line)
    else:
        array = _rows_or_one(level, before, list(map(len, text.split("\n"))), notes)
    if named := re.search(r"dtype=([\w.]{1,40})", rest):
        return Data(array, known_dtype(named[1]), tuple(notes))
    # PyTorch names every dtype but its defaults, and prints a point in every float.
    whole = before.endswith("tensor(") and not re.search(r"[./a-z]", text[start:end], re.I)
    return Data(array, "int64" if whole else None, tuple(notes))
