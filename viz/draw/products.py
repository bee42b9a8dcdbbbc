"""A small weighted sum as three grids: window × kernel = products."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Slot
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look

from . import cells

_SIGN = 22
_CAPTION = 19
_CAPTION_SIZE = 12
_USUAL_CELL = 30
_WIDEST_CELL = 50
_MOST_CELLS = 25
_MOST_NUMBERS = 40_000  # on a page, for all its windows
_SMALLEST_TEXT = 10


@dataclass(frozen=True)
class Products:
    """`numbers` has a row for each window on the page: the three grids, one after another.

    A transposed layer multiplies the kernel by one input cell, so its first grid is that cell.
    """

    scene: Scene
    shape: tuple[int, int]
    cell: float
    size: float
    numbers: list[str]

    @classmethod
    def of(cls, scene: Scene, look: Look, width: float) -> "Products | None":
        """None where they would not be legible."""
        subject = scene.subject
        if scene.factors is None or scene.depth or subject.backward or not look.pinned:
            return None
        values, weights = scene.factors
        if not 0 < weights.shape[1] <= _MOST_CELLS or 3 * weights.size > _MOST_NUMBERS:
            return None
        rows, columns = (1, *subject.plan.kernel)[-2:]
        with np.errstate(all="ignore"):
            table = np.hstack([values, weights, values * weights])
        distinct, places = np.unique(table, return_inverse=True)
        across = 2 * columns + (1 if subject.scatters else columns)
        usual = _USUAL_CELL if (distinct == distinct.round()).all() else _WIDEST_CELL
        cell = int(min(usual, (width - 2 * _SIGN - 4) / across))
        texts, size = cells.fitted_numbers(
            distinct.tolist(), cell, max(_SMALLEST_TEXT, look.smallest_text)
        )
        # Rounded more than the card is, the products would not add up to its sum.
        if texts != list(map(number, distinct.tolist())):
            return None
        numbers = [" ".join(row) for row in np.array(texts)[places.reshape(table.shape)].tolist()]
        return cls(scene, (rows, columns), cell, size, numbers)

    @property
    def height(self) -> float:
        return _CAPTION + self.shape[0] * self.cell + 12

    def fits(self, room: Box) -> bool:
        return 3 * self.shape[1] * self.cell + 2 * _SIGN + 20 <= room.width

    def shortened(self) -> Scene:
        """The scene with cards that do not spell the products out a second time."""

        def short(card: list[str]) -> list[str]:
            title, line, *rest = card
            if self.scene.subject.scatters:
                return [title, *(rest or ["No other window reaches these cells."])]
            return [title, f"sum of the products = {line.rpartition(' = ')[2]}", *rest]

        return replace(
            self.scene, windows=[replace(w, card=short(w.card)) for w in self.scene.windows]
        )

    def _captions(self) -> tuple[str, str, str]:
        subject = self.scene.subject
        if subject.scatters:
            return "input", "kernel", "products"
        kernel = "flipped kernel" if subject.plan.transposed else "kernel"
        return "window", "weights" if subject.resizes else kernel, "products"

    def draw(self, canvas: Canvas, hover: Hover, left: float, top: float) -> list[Box]:
        """Returns the three grids' boxes. The numbers come with each window."""
        scatters, cell = self.scene.subject.scatters, self.cell
        middle, boxes = top + _CAPTION + self.shape[0] * cell / 2, []
        shapes = ((1, 1) if scatters else self.shape, self.shape, self.shape)
        for index, (caption, (rows, columns)) in enumerate(
            zip(self._captions(), shapes, strict=True)
        ):
            margin = (
                max(0, text_width(caption, _CAPTION_SIZE) - columns * cell - 14 * bool(index)) / 2
            )
            box = Box.at(left + margin, middle - rows * cell / 2, columns * cell, rows * cell)
            # Amber is what the selected window is or holds, on the main grid and here.
            amber = index == 0 or (scatters and index == 2)
            for row, column in product(range(rows), range(columns)):
                own = Box.at(box.left + column * cell, box.top + row * cell, cell, cell)
                canvas.rect("read" if amber else "neutral", own.inset(1))
                hover.slots.append(Slot(*own.centre, self.size, "on-amber" if amber else "ink"))
            if amber:
                canvas.rect("frame", box)
            canvas.text(box.centre[0], box.top - 10, caption, _CAPTION_SIZE, "muted")
            left = box.right + margin + _SIGN
            if index < 2:
                canvas.text(left - _SIGN / 2, middle, "×="[index], 16)
            boxes.append(box)
        return boxes
