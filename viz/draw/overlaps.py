"""Under each output of a transposed layer that several windows add to: its terms, or a plus."""

import itertools
import math

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.geometry.axis import Array, Axis, Cell, Shape
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.scene.scene import Scene

from .cells import Grid

SMALLEST_CELL = 32
_SMALLEST_SUMMED_CELL = 44
_LARGEST_TEXT = 12
_UNDER_THE_VALUE = 15

Terms = dict[Shape, list[Box]]  # by window, where its own terms are written


def _signed(terms: list[float]) -> list[str]:
    return [
        "+" * (index > 0 and not term < 0) + number(term + 0.0) for index, term in enumerate(terms)
    ]


def _places(scene: Scene, chosen: Array) -> list[list[int]]:
    return [
        [int(part[at]) for part, at in zip(scene.positions, index, strict=True)]
        for index in np.argwhere(chosen)
    ]


def _write_terms(canvas: Canvas, scene: Scene, grid: Grid) -> Terms:
    """Under each value that has several. Nothing if any of them would not fit."""
    if not scene.terms or grid.x.cell < _SMALLEST_SUMMED_CELL:
        return {}
    counts = np.reshape(list(map(len, scene.terms)), scene.grid.kinds.shape)
    summed = (counts > 1) & (scene.grid.kinds == Cell.INPUT)
    sums = list(map(_signed, itertools.compress(scene.terms, summed.flat)))
    widest = max((text_width("".join(words), 1) for words in sums), default=math.inf)
    if (size := min(_LARGEST_TEXT, int((grid.x.cell - 5) / widest))) < canvas.smallest_text:
        return {}
    found: Terms = {}
    for place, words in zip(_places(scene, summed), sums, strict=True):
        x, y = grid.cell(*place[-2:]).centre
        left, y = x - text_width("".join(words), size) / 2, y + _UNDER_THE_VALUE
        senders = itertools.product(*map(Axis.windows_on, scene.subject.axes, place))
        for word in words:
            box = Box.at(left, y - size * 0.6, text_width(word, size), size * 1.2)
            canvas.text(*box.centre, word, size)
            found.setdefault(next(senders, ()), []).append(box)  # a last term may be the bias
            left = box.right
    return found


def draw(canvas: Canvas, scene: Scene, grid: Grid) -> Terms:
    if (terms := _write_terms(canvas, scene, grid)) or grid.x.cell < SMALLEST_CELL:
        return terms
    shared = (scene.subject.readers(scene.positions) > 1) & (scene.grid.kinds == Cell.INPUT)
    for box in (grid.cell(*place[-2:]) for place in _places(scene, shared)):
        canvas.plus("overlap", box.right - 8, box.top + 8, 3)
    return {}
