"""The receptive field of one output cell of a step, drawn on the model's input."""

import itertools
import math
from collections.abc import Sequence

from stridelens.ops.base.wording import axis_words, by, coordinates, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.networks.analysis import Analysis
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.canvas.lettering import wrap
from stridelens.viz.scene.view import Look

_SIDE, _STRIP, _BETWEEN, _TOP = 132, 26, 44, 22
_LEAST_CELL, _LEAST_MARK = 4, 5
_MOST_HOVERED = 64
_WORDS_WIDTH = 340


class _Plane:
    """The last two axes of a tensor, or its only one, to scale."""

    def __init__(self, lengths: Shape, left: float, top: float, room: float) -> None:
        self.lengths = (1, *lengths)[-2:]
        rows, columns = self.lengths
        unit = min(_SIDE / rows, room / columns)
        size = (room, _STRIP) if len(lengths) == 1 else (columns * unit, rows * unit)
        self.box = Box.at(left, top, *(max(side, 12) for side in size))

    def part(self, ranges: Sequence[range]) -> Box:
        edges = []
        for cells, count, start, size in zip(
            (range(1), *ranges)[-2:],
            self.lengths,
            (self.box.top, self.box.left),
            (self.box.height, self.box.width),
            strict=True,
        ):
            low, high = (start + size * at / count for at in (cells.start, cells.stop))
            spare = max(0, _LEAST_MARK - (high - low)) / 2
            edges.append((low - spare, high + spare))
        (top, bottom), (left, right) = edges
        return Box(left, top, right, bottom)

    def draw(self, canvas: Canvas, title: str) -> None:
        box, (rows, columns) = self.box, self.lengths
        canvas.text(box.left, box.top - 12, title, 12, "muted", "start")
        canvas.rect("neutral", box)
        canvas.rect("border", box)
        if min(box.height / rows, box.width / columns) >= _LEAST_CELL:
            for y in (box.top + box.height * row / rows for row in range(1, rows)):
                canvas.line("lattice", box.left, y, box.right, y)
            for x in (box.left + box.width * column / columns for column in range(1, columns)):
                canvas.line("lattice", x, box.top, x, box.bottom)


def nearest_cell(counts: Shape, wanted: Shape | None) -> Shape:
    """The middle one, unless another is wanted."""
    if wanted is None or len(wanted) != len(counts):
        return tuple(count // 2 for count in counts)
    return tuple(min(max(at, 0), count - 1) for at, count in zip(wanted, counts, strict=True))


def _sentences(analysis: Analysis, index: int, cell: Shape) -> list[str]:
    field, ranges = analysis.fields[index], analysis.box(index, cell)
    assert field
    if ranges is None:
        return [f"The receptive field is {by(field.span)}, which is too large to locate."]
    if not all(ranges):
        return [f"The receptive field of cell {coordinates(cell)} holds only padding."]
    words = axis_words(len(analysis.input_dims))
    parts = (
        f"{axis.cells} {cells[0]} to {cells[-1]}" if len(cells) > 1 else f"{axis.cell} {cells[0]}"
        for axis, cells in zip(words, ranges, strict=True)
    )
    jump = " × ".join(f"{each:g}" for each in field.jump)
    ahead = field.ahead if len(words) == 1 else None
    return [
        f"The receptive field of cell {coordinates(cell)} is {listed(parts)}.",
        f"Its full size, padding included, is {by(field.span)}. The effective stride is {jump}."
        + (f" The lookahead is {ahead[0]}." if ahead else ""),
    ]


def can_draw(analysis: Analysis, index: int) -> bool:
    field = analysis.fields[index]
    return bool(field and field.counts and all(field.counts))


def draw(analysis: Analysis, index: int, wanted: Shape | None, look: Look) -> Chart:
    field, shape = analysis.fields[index], analysis.network.input_shape
    assert field and shape
    cell, width = nearest_cell(field.counts, wanted), look.width - 8
    lengths = tuple(shape[dim] for dim in analysis.input_dims)
    canvas, hover = Canvas(width), Hover(focus=cell)
    beside = width >= 2 * _SIDE + 2 * _BETWEEN + _WORDS_WIDTH
    room = width - (_WORDS_WIDTH + 2 * _BETWEEN if beside else 0)
    if 1 in (len(cell), len(lengths)):
        source = _Plane(lengths, 0, _TOP, room)
        output = _Plane(field.counts, 0, source.box.bottom + _TOP + 8, room)
    else:
        source = _Plane(lengths, 0, _TOP, (room - _BETWEEN) / 2)
        left = max(source.box.right, _SIDE) + _BETWEEN
        output = _Plane(field.counts, left, _TOP, (room - _BETWEEN) / 2)
    source.draw(canvas, f"Model input, {by(lengths)}")
    output.draw(canvas, f"This output, {by(field.counts)}")

    def boxes(at: Shape) -> list[Box]:
        ranges = analysis.box(index, at)
        own = output.part([range(i, i + 1) for i in at])
        return [own, source.part(ranges)] if ranges and all(ranges) else [own]

    for box in boxes(cell):
        canvas.rect("tap", box)
    if math.prod(field.counts[-2:]) <= _MOST_HOVERED:
        for last in itertools.product(*map(range, field.counts[-2:])):
            lit = boxes(at := (*cell[:-2], *last))
            hover.target(lit[0], marks=[hover.mark("lit", box) for box in lit], move={"focus": at})
    else:
        hover.target(output.box, map={"box": output.box, "lengths": output.lengths})

    bottom = max(source.box.bottom, output.box.bottom)
    x = max(output.box.right, output.box.left + _SIDE) + _BETWEEN if beside else 0
    y = _TOP + 8 if beside else bottom + 20
    sentences = _sentences(analysis, index, cell)
    for number, text in enumerate([*sentences, "Click an output cell to select it."]):
        size, colour = (13, "muted") if number else (14.5, "ink")
        for line in wrap(text, width - x, size, not number):
            canvas.text(x, y, line, size, colour, "start", not number)
            y += 20
    canvas.reach(0, bottom)
    return Chart(canvas.drawing(4), hover, " ".join(sentences))
