"""The picture of a diff: both results around the worst cell, and a map of all that differ."""

import numpy as np

from stridelens.ops.base.wording import axis_words
from stridelens.ops.geometry.axis import Array, Shape, ceil_div
from stridelens.ops.porting.diagnosis import closeness
from stridelens.ops.porting.diagnosis.verdict import Verdict
from stridelens.viz.canvas.canvas import Canvas, wrap
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene.view import Look

from . import notes, side_by_side
from .side_by_side import Result

_MAP_PIXELS = 168
_MOST_MAP_CELLS = 56
_LINE = 19


def _focus(found: Verdict) -> Shape:
    """The cell that differs most, or else the last that both results have."""
    assert found.actual is not None
    both = closeness.common_cells(found.expected, found.actual)
    if found.differing.any():
        return closeness.worst_cell(found.expected[both], found.actual[both], found.differing)
    is_alike = found.expected.shape == found.actual.shape
    return (0, 0, *(0 if is_alike else part.stop - 1 for part in both[2:]))


def _on_tile(plane: Array, shown: list[range]) -> Array:
    """Cells that the plane lacks hold 0, and are not drawn."""
    values = np.zeros([len(part) for part in shown])
    held = plane[tuple(slice(part.start, part.stop) for part in shown)]
    values[tuple(map(slice, held.shape))] = held
    return values


def _shrunk(marks: Array) -> tuple[Array, list[int]]:
    """A cell of the map stands for a block of cells, and is marked if any of them is."""
    steps = [ceil_div(size, _MOST_MAP_CELLS) for size in marks.shape]
    for dim, step in enumerate(steps):
        marks = np.logical_or.reduceat(marks, np.arange(0, marks.shape[dim], step), dim)
    return marks, steps


def _draw_map(
    canvas: Canvas, left: float, top: float, title: str, marks: Array, ring: list[range]
) -> float:
    """Returns its right edge."""
    marks, steps = _shrunk(marks)
    cell = max(3, min(14, 2 * _MAP_PIXELS // marks.shape[1], _MAP_PIXELS // marks.shape[0]))
    canvas.text(left, top + 8, title, 13, anchor="start", bold=True)
    box = Box.at(left, top + 22, cell * marks.shape[1], cell * marks.shape[0])
    canvas.rect("value0", box)
    for row, column in np.argwhere(marks).tolist():
        canvas.rect("count4", Box.at(left + column * cell, top + 22 + row * cell, cell, cell))
    rows, columns = (
        range(part.start // step, ceil_div(part.stop, step))
        for part, step in zip(ring, steps, strict=True)
    )
    height, width = (
        min(part.stop, size) - part.start
        for part, size in zip((rows, columns), marks.shape, strict=True)
    )
    canvas.rect(
        "ring",
        Box.at(
            left + columns.start * cell, top + 22 + rows.start * cell, width * cell, height * cell
        ),
    )
    return left + max(cell * marks.shape[1], 190)


def _draw_maps(
    canvas: Canvas, differing: Array, focus: Shape, shown: list[range], look: Look
) -> None:
    top, spatial = canvas.height + 18, differing.any(axis=tuple(range(max(2, differing.ndim - 2))))
    ring = [range(1), *shown][-2:]
    right = _draw_map(canvas, 0, top, "Positions that differ", np.atleast_2d(spatial), ring)
    planes = np.asarray(differing.any(axis=tuple(range(2, differing.ndim))))
    if planes.size > 1:
        own = [range(index, index + 1) for index in focus[:2]]
        left, top = (0, canvas.height + 12) if look.narrow else (right + 34, top)
        _draw_map(canvas, left, top, "Batch items (down) and channels", planes, own)
    caption = "Dark cells differ. The ring is the part shown above."
    notes.draw_remark(canvas, caption, look.width)


def _write(canvas: Canvas, text: str, width: int) -> None:
    top = canvas.height
    for row, line in enumerate(wrap(text, width - 8, 15, bold=True)):
        canvas.text(0, top + 12 + row * _LINE, line, 15, anchor="start", bold=True)


def draw(found: Verdict, look: Look) -> Chart:
    """A still picture stands alone, so it carries the verdict too."""
    canvas, actual = side_by_side.titled(look), found.actual
    drawable = actual is not None and actual.size and found.expected.size
    if look.still or not drawable:
        _write(canvas, found.headline if drawable else found.summary, look.width)
    if actual is not None and drawable:
        focus = _focus(found)
        counts = list(map(max, found.expected.shape[2:], actual.shape[2:]))
        shown = side_by_side.tile(counts, look, around=focus[2:])
        names = (found.layer.request.framework.name, "Yours")
        one, other = (
            Result(name, _on_tile(planes[focus[:2]], shown), planes.shape[2:])
            for name, planes in zip(names, (found.expected, actual), strict=True)
        )
        marked = (
            _on_tile(found.differing[focus[:2]], shown) != 0
            if found.differing.size
            else np.zeros(one.values.shape, bool)
        )
        top = canvas.height + 12 if canvas.height else 0
        side_by_side.draw_results(canvas, top, (one, other), "Difference", shown, look, marked)
        outer = (
            f"{words.cell} {part.start}"
            for words, part in zip(axis_words(len(shown))[:-2], shown, strict=False)
        )
        place = ", ".join([f"Batch item {focus[0]}", f"channel {focus[1]}", *outer])
        notes.draw_remark(canvas, f"{place}.", look.width)
        if found.differing.any() and found.differing.size > one.values.size:
            _draw_maps(canvas, found.differing, focus, shown, look)
    return Chart(canvas.drawing(margin=4), Hover(), found.summary)
