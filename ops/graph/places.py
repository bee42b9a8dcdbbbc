"""Where a step stands in the user's text, exactly enough to edit that text."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from stridelens.ops.geometry.axis import Shape

LINE_BREAK = re.compile(r"\r\n|\r|\n")
_SUPPLIED = re.compile(r"# ?stridelens: *(?:(same)|[(\[]?(\d[\d, ]{0,100}))")


class Span(NamedTuple):
    """Character offsets into the text as the user gave it."""

    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Source:
    """The user's `text`, and each of its lines as it was `parsed`, without prompts or indents."""

    text: str
    parsed: Sequence[str]
    statements: Sequence[ast.stmt] = ()

    @cached_property
    def lines(self) -> list[str]:
        return LINE_BREAK.split(self.text)

    @cached_property
    def _starts(self) -> list[int]:
        breaks = map(len, LINE_BREAK.findall(self.text))
        return [0, *accumulate(len(line) + n for line, n in zip(self.lines, breaks, strict=False))]

    @cached_property
    def supplied(self) -> dict[int, Shape | None]:
        """By line, the output shape that a comment gives an unknown step. None is its input's."""
        found = (_SUPPLIED.search(line) for line in self.lines)
        return {
            number: None if match[1] else tuple(map(int, match[2].replace(",", " ").split()))
            for number, match in enumerate(found, 1)
            if match
        }

    def _offset(self, line: int | None, column: int | None) -> int | None:
        if not line or column is None or line > min(len(self.lines), len(self.parsed)):
            return None
        typed, parsed = self.lines[line - 1], self.parsed[line - 1]
        code = parsed.strip()
        indent = len(parsed) - len(parsed.lstrip())
        if not code or (found := typed.rfind(code)) < 0:
            return None
        characters = len(parsed.encode()[:column].decode(errors="ignore"))  # ast counts bytes
        return self._starts[line - 1] + found + characters - indent

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> Span | None:
        """None where reading had to rewrite the line, as it does for full-width punctuation."""
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno, node.end_col_offset)
        return None if start is None or end is None else Span(start, end)


@dataclass(frozen=True, eq=False, slots=True)
class Site:
    """An expression of the text, within its statement. `source.span` places any part of either."""

    source: Source
    node: ast.expr | ast.stmt
    statement: ast.stmt

    @property
    def line(self) -> int:
        """Counted from 1."""
        return self.node.lineno

    @property
    def span(self) -> Span | None:
        return self.source.span(self.node)

    def arguments(self, names: Sequence[str]) -> dict[str, Span]:
        """Where a call's arguments are written out, given its parameters' names in order."""
        if not isinstance(self.node, ast.Call):
            return {}
        nodes: dict[str, ast.expr] = {}
        for name, node in zip(names, self.node.args, strict=False):
            if isinstance(node, ast.Starred):
                break
            nodes[name] = node
        nodes |= {each.arg: each.value for each in self.node.keywords if each.arg}
        return {name: span for name, node in nodes.items() if (span := self.source.span(node))}


@dataclass(frozen=True, eq=False, slots=True)
class Place:
    """`call` is the expression that ran the step, and `constructor` the one that built its layer.

    A layer of a Sequential has the call of the whole Sequential, or none where the text never calls
    that. `callers` are the calls of the text's own functions that led here, outermost first.
    `names` are the parameters, in order, of the constructor, or else of the call.
    """

    call: Site | None = None
    constructor: Site | None = None
    callers: tuple[Site, ...] = ()
    names: tuple[str, ...] = ()

    @property
    def line(self) -> int | None:
        site = self.constructor or self.call
        return site.line if site else None

    @property
    def arguments(self) -> dict[str, Span]:
        site = self.constructor or self.call
        return site.arguments(self.names) if site else {}
