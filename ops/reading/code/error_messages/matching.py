"""Finding the table's wordings in a paste, however it was wrapped, spaced or quoted."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from .problem import Message, Sizes
from .table import WORDINGS, Wording

_IGNORED = str.maketrans("", "", " \t\r\n\f\v'\"`*\\")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)\s++(?=\d)")
_GAP = "\0"  # stands for the space between two numbers, which is the only one that counts
_TERMINAL_WIDTHS = (80, 120)

_SLOT = re.compile(r"([$@](?:_|[a-z]+\d?)|[…⟦⟧])")
_NUMBER = r"\0?-?[0-9]{1,18}+(?![0-9])"
# "{}" is no shape, but a slot in the source that formats the message.
_SIZES = r"(?!\{\})[\[({](?:none|[-0-9,x?l\0]){0,150}+[\])}]"
_SHAPE = rf"(?:torch\.size\({_SIZES}\)|(?:\[constvector\])?{_SIZES})"
_MARKS = {"…": r".{0,400}?", "⟦": "(?:", "⟧": ")?"}

# A wording is tried only around its longest words, and at a few places, so the work is linear.
_MOST_PLACES = 8
_BEFORE, _AFTER = 1_000, 1_500
_LONGEST_OPENING = 200

_RAISED = re.compile(r"\b([A-Z]\w{0,40}(?:Error|Warning)): ")
_STATUS = re.compile(r"\[ONNXRuntimeError\] ?: ?\d+ ?: ?(FAIL|[A-Z]{1,20}_[A-Z_]{1,20})")
_NODE = re.compile(
    r"(?:node\. Name: ?'|Node \()([^'\s()]{1,80})[')]|size mismatch for ([\w.]{1,120}):"
    r"|Input \d{1,3} (?:with name \S{1,80} )?(?:of|is incompatible with) layer ['\"]?([\w/]{1,80})"
)


class Found(NamedTuple):
    """A message, the line and column where it starts, and the line where it ends."""

    message: Message
    first: int
    column: int
    last: int


def _squeezed(text: str) -> str:
    return _BETWEEN_DIGITS.sub(_GAP, text).translate(_IGNORED).lower()


def _anchor(wording: Wording) -> str:
    required = re.sub("⟦[^⟧]*⟧", "…", wording.text)
    return max(map(_squeezed, _SLOT.split(required)[::2]), key=len)


_ANCHORS = tuple(map(_anchor, WORDINGS))


@cache
def _pattern(text: str) -> re.Pattern[str]:
    parts = _SLOT.split(text)
    for at, part in enumerate(parts):
        if at % 2 == 0:
            parts[at] = re.escape(_squeezed(part))
        elif part in _MARKS:
            parts[at] = _MARKS[part]
        else:
            slot = _NUMBER if part[0] == "$" else _SHAPE
            parts[at] = slot if part[1] == "_" else f"(?P<{part[1:]}>{slot})"
    return re.compile("".join(parts))


def _value(text: str) -> int | Sizes:
    if text[-1].isdigit():
        return int(text.lstrip(_GAP))
    if "," in text or "x" in text:  # then a gap is a line break inside a number
        text = text.replace(_GAP, "")
    sizes = re.findall(r"none|\?|-?\d+", text)
    return tuple(int(size) if size[-1].isdigit() else None for size in sizes)


@lru_cache(maxsize=4)  # a model is read again for each size
def may_hold_one(text: str) -> bool:
    """A quick test, which nearly all source code fails."""
    squeezed = text.translate(_IGNORED).lower()
    return any(anchor in squeezed for anchor in _ANCHORS)


class _Text:
    """Lines as one string without spaces, and the way back from that string to the lines."""

    def __init__(self, lines: Sequence[str], free: Sequence[int]) -> None:
        self.lines, parts, previous = lines, list(map(_squeezed, lines)), -1
        for at, part in enumerate(parts):
            if part[:1].isdigit() and previous >= 0 and parts[previous][-1].isdigit():
                is_wrapped = len(lines[previous]) in _TERMINAL_WIDTHS and lines[at][0].isdigit()
                parts[previous] += "" if is_wrapped else _GAP
            previous = at if part else previous
        self.squeezed = "".join(parts)
        self.starts = [0, *accumulate(map(len, parts))]
        self.free = [
            len(part if end >= len(line) else _squeezed(line[:end]))
            for line, part, end in zip(lines, parts, free, strict=True)
        ]

    def line_of(self, position: int) -> int:
        return bisect_right(self.starts, position) - 1

    def column_of(self, position: int) -> int:
        at = self.line_of(position)
        line, count = self.lines[at], position - self.starts[at]
        return bisect_left(range(len(line)), count + 1, key=lambda n: len(_squeezed(line[: n + 1])))

    def is_free(self, position: int) -> bool:
        at = self.line_of(position)
        return position - self.starts[at] < self.free[at]

    def _places(self, anchor: str) -> Iterator[int]:
        position = self.squeezed.find(anchor)
        while position >= 0:
            if self.is_free(position):
                yield position
            position = self.squeezed.find(anchor, position + len(anchor))

    def matches(self, wording: Wording, anchor: str) -> Iterator[re.Match[str]]:
        for position in islice(self._places(anchor), _MOST_PLACES):
            window = max(0, position - _BEFORE), position + _AFTER
            for match in _pattern(wording.text).finditer(self.squeezed, *window):
                if match.start() <= position < match.end():
                    yield match


def _raises(wording: Wording, before: str) -> str:
    """The class that the paste names, since it changes between versions."""
    if wording.framework == "ONNX Runtime":
        status = _STATUS.findall(before)
        return status[-1].title().replace("_", "") if status else wording.raises
    named = _RAISED.findall(before.rpartition("\n")[2])
    return named[-1] if named else wording.raises


def _found(text: _Text, wording: Wording, match: re.Match[str]) -> Found:
    first, last = text.line_of(match.start()), text.line_of(match.end() - 1)
    column, end = text.column_of(match.start()), text.column_of(match.end() - 1) + 1
    end += text.lines[last][end : end + 1] in ("'", '"', "`")
    own = [*text.lines[first:last], text.lines[last][:end]]
    # A wording may leave out how the message starts, and the quotation should not.
    header = list(_RAISED.finditer(own[0], max(0, column - _LONGEST_OPENING), column))
    own[0] = own[0][header[-1].end() if header else column :]
    quote = " ".join(" ".join(own).split())
    before = "\n".join([*text.lines[max(0, first - 2) : first], text.lines[first][:column]])[-600:]
    values = {name: _value(value) for name, value in match.groupdict().items() if value}
    problem = wording.explain(**values)
    names = _NODE.findall(before.rpartition("\n")[2] + quote)
    node = "".join(names[-1]) if names else ""
    message = Message(problem, quote, wording.framework, _raises(wording, before), node)
    return Found(message, first, column, last)


def find(lines: Sequence[str], free: Sequence[int]) -> list[Found]:
    """The first few messages, in order. On each line, one may start only before column `free`."""
    text = _Text(lines, free)
    matches = [
        (match.start(), row, match)
        for row, (wording, anchor) in enumerate(zip(WORDINGS, _ANCHORS, strict=True))
        for match in text.matches(wording, anchor)
    ]
    found: list[Found] = []
    done = 0
    for start, row, match in sorted(matches, key=lambda each: each[:2]):
        if start >= done and len(found) < _MOST_PLACES:
            found.append(_found(text, WORDINGS[row], match))
            done = match.end()
    return found


def message_in(text: str) -> Message | None:
    """The message that a short text is, such as that of a traced failure."""
    return next((each.message for each in find([text], [len(text)])), None)
