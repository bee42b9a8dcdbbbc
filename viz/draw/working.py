"""What explains the selected window: its arithmetic, its card and the wiring of its channels."""

from collections.abc import Sequence

import numpy as np

from stridelens.ops.geometry.axis import Cell
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look

from . import cells, channels, kernel, notes
from .board import Board, as_plane, plane_tracks
from .cells import Grid, Scale
from .products import Products

_GAP = 24
_WIDEST_CARD = 480
_INDEX_CELL = 30
_TALLEST_INDICES = 150


class Working:
    """`scene` has the cards that go with what is drawn. `card` is their place, once it is known."""

    def __init__(self, scene: Scene, look: Look, boards: Sequence[Board], width: float) -> None:
        self._look, self._boards = look, boards
        self.products = Products.of(scene, look, width)
        self.scene = self.products.shortened() if self.products else scene
        self.wiring = channels.Wiring.of(scene.subject)
        self.result: Box | None = None  # the grid of products
        self.indices: Grid | None = None
        self.card: Box | None = None

    def _draw_indices(self, canvas: Canvas, room: Box) -> Box:
        """An unpooling's second input. Where it would not be legible, the card has each index."""
        indices = as_plane(np.asarray(self.scene.indices))
        rows, columns = indices.shape
        cell = int(min(_INDEX_CELL, room.width / columns, _TALLEST_INDICES / rows))
        if not cells.fitted_numbers([indices.max()], cell, canvas.smallest_text)[0] or cell < 20:
            return Box.at(room.left, room.top, 0, 0)
        remark = "They count the output's cells row by row."
        top = room.top + canvas.heading(room.left, room.top, "Indices", remark, room.width)
        down, across = plane_tracks(self.scene)
        self.indices = grid = Grid(
            Scale(room.left, cell, across.windows), Scale(top, cell, down.windows)
        )
        cells.draw_cells(canvas, grid, indices, np.full(indices.shape, Cell.INPUT))
        right = max(grid.x.end, room.left + text_width(remark, 12))
        return Box(room.left, room.top, right, grid.y.end + 14)

    def _draw_arithmetic(self, canvas: Canvas, hover: Hover, room: Box) -> Box:
        """The products if they are legible, and else any kernel alone. Returns the box taken."""
        if self.scene.indices is not None:
            return self._draw_indices(canvas, room)
        if not self.products:
            return kernel.draw_kernel(canvas, hover, self._boards, self._look, room)
        _, weights, self.result = self.products.draw(canvas, hover, room.left, room.top)
        kernel.explain_grid(hover, self._boards, weights)
        return Box(room.left, room.top, self.result.right, room.top + self.products.height)

    def draw_channels(self, canvas: Canvas, hover: Hover, room: Box) -> float:
        """Returns the bottom."""
        if not self.wiring:
            return room.top
        return channels.draw_channels(canvas, hover, self.scene.subject, self.wiring, room) + 12

    def _place_card(self, room: Box) -> float:
        cards = [window.card for window in self.scene.windows]
        if not self._look.still:
            cards += self.scene.cell_cards or []
        self.card, bottom = notes.card_room(cards, self._look, room)
        return bottom + 12

    def in_a_column(self, canvas: Canvas, hover: Hover, room: Box) -> tuple[float, bool]:
        """The arithmetic over the card. Returns the bottom, and whether the channels fitted too."""
        taken = self._draw_arithmetic(canvas, hover, room)
        beside, bottom = room._replace(left=taken.right + _GAP), taken.bottom
        # In a transposed layer the arrow leaves the products to the right.
        is_free = not (self.products and self.scene.subject.scatters)
        if wired := not self.wiring or (is_free and beside.width >= self.wiring.width):
            bottom = max(bottom, self.draw_channels(canvas, hover, beside))
        return self._place_card(room._replace(top=bottom)), wired

    def in_a_row(
        self, canvas: Canvas, hover: Hover, room: Box, right: float, early: Box | None
    ) -> float:
        """The arithmetic and the channels in `room`, and the card beside it. Returns the bottom.

        The products go in the `early` place if they fit there.
        """
        if early and self.products and self.products.fits(early):
            self._draw_arithmetic(canvas, hover, early)
            taken = Box.at(room.left, room.top, 0, 0)
        else:
            taken = self._draw_arithmetic(canvas, hover, room)
        bottom = self.draw_channels(canvas, hover, room._replace(top=taken.bottom))
        left = max(taken.right, self.wiring.width if self.wiring else 0)
        left += _GAP if left else 0
        card = Box(left, room.top, min(right, left + _WIDEST_CARD), room.top)
        return max(bottom, self._place_card(card))
