"""Dimension marks: a labelled line for each argument, beside the cells that it measures."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stridelens.viz.canvas.canvas import Canvas, arrowhead, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Span
from stridelens.viz.scene.parameters import Choices, Dimension

from .cells import Grid, Scale, box_of
from .rulers import Ruler

ROW = 28
_SIZE = 12
_LINE = 14
_TICK = 4
_GAP = 6
_LINE_END = re.compile(r'(?:(?<=[:,"])|(?<= from)) (?![^(]*\))')  # but not inside a tuple

Rows = list[list[Dimension]]


def _ends(scale: Scale, dimension: Dimension) -> Span:
    """Cut to the cells on screen."""
    return max(scale.origin, scale.edge(dimension.start)), min(
        scale.end, scale.edge(dimension.stop)
    )


def _meet(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _packed(marks: Iterable[Choices], extent: Callable[[Dimension], Span]) -> Rows:
    """Each goes into the first row that has room for one of its choices."""
    rows: Rows = []
    for choices in marks:
        free = (
            (row, choice)
            for row, choice in itertools.product(rows, choices)
            if not any(_meet(extent(choice), extent(other)) for other in row)
        )
        if found := next(free, None):
            found[0].append(found[1])
        # The padding on the other side is not worth a row for the same words.
        elif all(choices[0].label != other.label for row in rows for other in row):
            rows.append([choices[0]])
    return rows


def _label_span(scale: Scale, dimension: Dimension, room: Span) -> Span:
    width = text_width(dimension.label, _SIZE, bold=True)
    left = max(room[0], min((sum(_ends(scale, dimension)) - width) / 2, room[1] - width))
    return left, left + width


def extent(scale: Scale, dimension: Dimension, room: Span) -> Span:
    """What a mark takes of a row, with its label."""
    line, label = _ends(scale, dimension), _label_span(scale, dimension, room)
    return min(line[0], label[0] - 2), max(line[1], label[1] + 2)


def in_sight(marks: Iterable[Choices], cells: range) -> list[Choices]:
    whole = cells.start, cells.stop
    shown = ([c for c in choices if _meet((c.start, c.stop), whole)] for choices in marks)
    return list(filter(None, shown))


def clear_of(x: float, marks: Iterable[Choices], scale: Scale, room: Span) -> list[Choices]:
    """Out of an upright arrow's way: measured elsewhere, or left to a mark that says the same."""

    def is_clear(mark: Dimension) -> bool:
        low, high = extent(scale, mark, room)
        return not low < x < high

    shown = in_sight(marks, scale.cells)
    said = {mark.label for choices in shown for mark in filter(is_clear, choices)}
    kept = ([*filter(is_clear, each)] if each[0].label in said else each for each in shown)
    return list(filter(None, kept))


def in_rows(scale: Scale, marks: Iterable[Choices], room: Span) -> Rows:
    return _packed(in_sight(marks, scale.cells), lambda dimension: extent(scale, dimension, room))


def _draw_line(
    canvas: Canvas, scale: Scale, dimension: Dimension, across: float, upright: bool
) -> list[tuple[int, float]]:
    """With ticks, or an arrowhead. Returns the ends that are on screen, each with its index."""

    def at(along: float, offset: float = 0) -> tuple[float, float]:
        return (across + offset, along) if upright else (along, across + offset)

    first, last = _ends(scale, dimension)
    canvas.line("dimension", *at(first), *at(last))
    ends = enumerate(map(scale.edge, (dimension.start, dimension.stop)))
    shown = [(index, end) for index, end in ends if first - 0.5 <= end <= last + 0.5]
    for index, end in shown:
        if index and dimension.step:
            canvas.path("dimension", arrowhead(*at(end), not upright, upright))
        else:
            canvas.line("dimension", *at(end, -_TICK), *at(end, _TICK))
    return shown


def _explain(hover: Hover, name: str, dimension: Dimension, box: Box, cells: Box) -> None:
    hover.watched[name] = dimension.label, box
    hover.target(
        box, card=[dimension.label, dimension.explanation], marks=[hover.mark("lit", cells)]
    )


class Drawn(NamedTuple):
    """A mark's ends, and the side of its row that is away from the grid."""

    ends: Span
    far: float


@dataclass
class Band:
    """Rows of marks that grow away from a grid: up where `way` is −1, and down where it is 1.

    `y` is the far side of the last row, and `room` what labels may take of the width.
    """

    canvas: Canvas
    hover: Hover
    grid: Grid
    room: Span
    y: float
    way: int
    ruler: Ruler | None = None
    drawn: list[Drawn] = field(default_factory=list)

    def _foot(self, dimension: Dimension, end: int) -> float:
        """Where the thin line from an end stops: at its window's bar, or else at the grid."""
        if self.ruler and dimension.windows:
            return self.ruler.bar(dimension.windows[end]).top
        return self.grid.y.origin if self.way < 0 else self.grid.y.end

    def draw(self, rows: Rows) -> None:
        canvas, scale = self.canvas, self.grid.x
        for row in rows:
            line_y, label_y, far = (self.y + self.way * out for out in (7, 19, ROW))
            for dimension in row:
                ends, label = _ends(scale, dimension), _label_span(scale, dimension, self.room)
                canvas.text(sum(label) / 2, label_y, dimension.label, _SIZE, bold=True)
                canvas.reach(label[1], far)
                for index, end in _draw_line(canvas, scale, dimension, line_y, upright=False):
                    canvas.leader("extension", end, line_y, self._foot(dimension, index))
                box = box_of(
                    extent(scale, dimension, self.room), (min(self.y, far), max(self.y, far))
                )
                cells = box_of(ends, (self.grid.y.origin, self.grid.y.end))
                _explain(self.hover, dimension.name, dimension, box.inset(2), cells)
                self.drawn.append(Drawn(ends, far))
            self.y = far


def _label_lines(dimension: Dimension) -> list[str]:
    return _LINE_END.split(dimension.label)


def in_columns(marks: Iterable[Choices], cells: range) -> Rows:
    """Upright marks have their labels beside them, so only the lines can meet."""
    return _packed(in_sight(marks, cells), lambda dimension: (dimension.start, dimension.stop))


def _column_width(column: Sequence[Dimension]) -> float:
    lines = (line for dimension in column for line in _label_lines(dimension))
    return max(text_width(line, _SIZE, bold=True) for line in lines) + 2 * (_GAP + _TICK)


def width(columns: Rows) -> float:
    return sum(map(_column_width, columns))


def draw_columns(
    canvas: Canvas, hover: Hover, grid: Grid, columns: Rows, x: float, way: int
) -> None:
    """Marks along the height, which grow left from `x` where `way` is −1, and else right."""
    for column in columns:
        line_x, text_x, far = (x + way * out for out in (8, 16, _column_width(column)))
        free = grid.y.origin - _LINE
        for dimension in sorted(column, key=lambda each: each.start):
            ends, lines = _ends(grid.y, dimension), _label_lines(dimension)
            _draw_line(canvas, grid.y, dimension, line_x, upright=True)
            top = max(free, (sum(ends) - _LINE * len(lines)) / 2)
            for row, text in enumerate(lines):
                y = top + _LINE * (row + 0.5)
                canvas.text(text_x, y, text, _SIZE, anchor="end" if way < 0 else "start", bold=True)
            free = top + _LINE * len(lines) + 2
            box = Box(min(x, far), min(top, ends[0]), max(x, far), max(free, ends[1]))
            canvas.reach(0, box.bottom)
            cells = box_of((grid.x.origin, grid.x.end), ends)
            _explain(hover, f"{dimension.name} down", dimension, box, cells)
        x = far
