"""Edits of the user's text, and how they are shown."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

from stridelens.ops.interpreter.source import LINE_BREAK, Span


class Edit(NamedTuple):
    span: Span
    text: str


class Change(NamedTuple):
    """Lines that give way to others. `line` is the first one's number in the old text."""

    line: int
    removed: tuple[str, ...]
    added: tuple[str, ...]


def applied(text: str, edits: Iterable[Edit]) -> str | None:
    """None where two different edits claim the same characters."""
    parts, done = [], 0
    for (start, end), new in sorted(set(edits)):
        if start < done:
            return None
        parts += [text[done:start], new]
        done = end
    return "".join(parts) + text[done:]


def changes(old: str, new: str) -> tuple[Change, ...]:
    before, after = LINE_BREAK.split(old), LINE_BREAK.split(new)
    return tuple(
        Change(first + 1, tuple(before[first:last]), tuple(after[start:end]))
        for tag, first, last, start, end in difflib.SequenceMatcher(
            None, before, after
        ).get_opcodes()
        if tag != "equal"
    )


def diff(old: str, new: str) -> str:
    before, after = LINE_BREAK.split(old), LINE_BREAK.split(new)
    return "\n".join(difflib.unified_diff(before, after, "model", "fixed", n=0, lineterm=""))
