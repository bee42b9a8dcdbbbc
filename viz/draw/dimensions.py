"""Dimension marks: a labelled line for each argument, beside the cells that it measures."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from stridelens.viz.canvas.canvas import Canvas, arrowhead, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Span
from stridelens.viz.scene.parameters import Dimension

from .cells import Grid, Scale, box_of
from .rulers import Ruler

ROW = 18
COLUMN = 9
_SIZE = 12
_LINE = 14
_TICK = 4
_GAP = 6


def _ends(scale: Scale, dimension: Dimension) -> Span:
    """Cut to the cells on screen."""
    return max(scale.origin, scale.edge(dimension.start)), min(
        scale.end, scale.edge(dimension.stop)
    )


def in_sight(scale: Scale, dimensions: Sequence[Dimension | None]) -> list[Dimension]:
    return [each for each in dimensions if each and operator.lt(*_ends(scale, each))]


def _draw_ends(
    canvas: Canvas, scale: Scale, dimension: Dimension, across: float, upright: bool
) -> list[tuple[int, float]]:
    """Ticks, or an arrowhead. Returns the ends that are on screen, each with its index."""

    def at(along: float, offset: float = 0) -> tuple[float, float]:
        return (across + offset, along) if upright else (along, across + offset)

    ends = enumerate(map(scale.edge, (dimension.start, dimension.stop)))
    shown = [(index, end) for index, end in ends if scale.origin - 0.5 <= end <= scale.end + 0.5]
    for index, end in shown:
        if index and dimension.step:
            canvas.path("dimension", arrowhead(*at(end), not upright, upright))
        else:
            canvas.line("dimension", *at(end, -_TICK), *at(end, _TICK))
    return shown


def _explain(hover: Hover, dimension: Dimension, label: Box, line: Box, cells: Box) -> None:
    marks = [hover.mark("lit", cells)]
    for box in (label, line):
        hover.target(box, card=[dimension.label, dimension.explanation], marks=marks)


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
    avoid: Span | None = None  # where a note's arrow will pass

    def _foot(self, dimension: Dimension, end: int) -> float:
        """Where the thin line from an end stops: at its window's bar, or else at the grid."""
        if self.ruler and dimension.windows:
            return self.ruler.bar(dimension.windows[end]).top
        return self.grid.y.origin if self.way < 0 else self.grid.y.end

    def _label_left(self, ends: Span, width: float, taken: Sequence[Span]) -> float | None:
        """Within the line if it is long enough, else beside it."""
        left, right = ends
        beside = (right + _GAP, left - _GAP - width)
        within = [(left + right - width) / 2] if width + 24 <= right - left else []
        for x in (*within, *(beside if right < self.grid.x.end else beside[::-1])):
            free = all(x + width + _GAP <= low or high + _GAP <= x for low, high in taken)
            if free and self.room[0] <= x <= self.room[1] - width:
                return x
        return None

    def row(self, dimensions: Sequence[Dimension | None]) -> None:
        """A label that repeats the one before it, or finds no room, shows only to the pointer."""
        canvas, scale, y = self.canvas, self.grid.x, self.y + self.way * (ROW / 2 + 1)
        self.y += self.way * ROW
        shown, labels = in_sight(scale, dimensions), dict[str, Span]()
        for dimension in shown:
            left, right = ends = _ends(scale, dimension)
            width = text_width(dimension.label, _SIZE, bold=True)
            others = [_ends(scale, other) for other in shown if other is not dimension]
            taken = [*others, *labels.values()]
            x = self._label_left(ends, width, [*taken, self.avoid]) if self.avoid else None
            x = self._label_left(ends, width, taken) if x is None else x
            if x is None and not labels:
                x = max(self.room[0], min((left + right - width) / 2, self.room[1] - width))
            line = label = Box(left, y - ROW / 2, right, y + ROW / 2)
            if x is not None and dimension.label not in labels:
                labels[dimension.label] = x, x + width
                label = line._replace(left=x - 3, right=x + width + 3)
                canvas.text(x + width / 2, y, dimension.label, _SIZE, bold=True)
                canvas.reach(x + width, y + ROW / 2)
                self.hover.watched[dimension.name] = dimension.label, label
            gap = (label.left, label.right) if label is not line else (right, right)
            for start, stop in ((left, min(right, gap[0])), (max(left, gap[1]), right)):
                if stop > start:
                    canvas.line("dimension", start, y, stop, y)
            for index, end in _draw_ends(canvas, scale, dimension, y, upright=False):
                canvas.leader("faint", end, y, self._foot(dimension, index))
            cells = box_of(ends, (self.grid.y.origin, self.grid.y.end))
            _explain(self.hover, dimension, label, line, cells)


def _label_lines(dimension: Dimension) -> list[str]:
    return dimension.label.replace(": ", ":\n").replace(", spans", ",\nspans").splitlines()


def column_width(dimensions: Sequence[Dimension]) -> float:
    lines = (line for dimension in dimensions for line in _label_lines(dimension))
    widest = max((text_width(line, _SIZE, bold=True) for line in lines), default=0)
    return widest + _GAP + COLUMN * _columns(dimensions) + 4 if dimensions else 0


def _columns(dimensions: Sequence[Dimension]) -> int:
    """The windows' own marks overlap, and so have a column each. The padding shares the first."""
    return max(1, sum(dimension.windows is not None for dimension in dimensions) + 1)


def draw_column(
    canvas: Canvas, hover: Hover, grid: Grid, dimensions: Sequence[Dimension], x: float, way: int
) -> None:
    """Marks along the height, which grow left from `x` where `way` is −1, and else right."""
    text_x, free, column = x + way * (COLUMN * _columns(dimensions) + _GAP), grid.y.origin - 8, 0
    shown = sorted(in_sight(grid.y, dimensions), key=lambda each: sum(_ends(grid.y, each)))
    for index, dimension in enumerate(shown):
        column += dimension.windows is not None
        at = x + way * COLUMN * ((column if dimension.windows else 0) + 0.5)
        top, bottom = ends = _ends(grid.y, dimension)
        canvas.line("dimension", at, top, at, bottom)
        _draw_ends(canvas, grid.y, dimension, at, upright=True)
        line = label = Box(at - _TICK, top, at + _TICK, bottom)
        if all(dimension.label != other.label for other in shown[:index]):
            lines = _label_lines(dimension)
            width = max(text_width(text, _SIZE, bold=True) for text in lines)
            first = max(free, (top + bottom - _LINE * len(lines)) / 2)
            label = Box.at(text_x - width * (way < 0), first, width, _LINE * len(lines))
            for row, text in enumerate(lines):
                y = first + _LINE * (row + 0.5)
                canvas.text(text_x, y, text, _SIZE, anchor="end" if way < 0 else "start", bold=True)
            canvas.line("faint", text_x - way * 3, label.centre[1], at, (top + bottom) / 2)
            canvas.reach(label.right, label.bottom)
            hover.watched[f"{dimension.name} down"] = dimension.label, label
            free = label.bottom + 8
        _explain(hover, dimension, label, line, box_of((grid.x.origin, grid.x.end), ends))
