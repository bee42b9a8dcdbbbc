"""Placing the parts of one layer's picture: in two columns, or one under another."""

from collections.abc import Sequence
from typing import Literal

from stridelens.ops.base.wording import number
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look

from . import board, channels, copies, fitting, headings, kernel, notes, overview, side, volume
from .annotations import Annotations
from .board import INDEX_ROW, SLICE_NAME, Board
from .cells import Grid, Scale
from .fitting import GAP, MARGIN, SLICE_GAP, Fitted
from .overview import Map
from .products import Products
from .volume import Stack

_WIDEST_SIDE = 400
_WIDEST_CARD = 480
_SHORTEST_SIDE = 130
_TALLEST_STACKED_SIDE = 340
_USUAL_SIDE_CELL = 42
_UNDER_THE_SIDE = 10  # for an arrow to its last row
_CAPTION = 16
_BETWEEN_ROWS = 32  # in 1-D, for the arrow


class Layout:
    """`scenes` has one scene for each slice that is drawn in full, or just one.

    The arrow between the grids follows `channel`, which is an x, or in 1-D a y.
    """

    side: Grid
    channel: tuple[Literal["x", "y"], float]

    def __init__(self, canvas: Canvas, scenes: Sequence[Scene], look: Look, fitted: Fitted) -> None:
        self.canvas, self.hover, self.look = canvas, Hover(), look
        self._scenes, self.scene, self._fitted = scenes, scenes[0], fitted
        self._top = canvas.height
        self.boards: list[Board] = []
        self.maps: list[Map] = []
        self.stack: Stack | None = None
        self.side_stack: Stack | None = None
        self.products: Products | None = None
        self.product_grids: list[Box] = []
        self.indices_below = side.indices_below(self.scene)
        self.card: Box | None = None
        self.legend = Box(0, 0, look.width, 0)

    def _overview(self, room: Box) -> Box:
        """Returns the room that is left."""
        scene, subject = self.scene, self.scene.subject
        whole = all(track.is_whole for track in scene.tracks[-2:]) and not subject.is_colour_picture
        if whole or self.look.concealed:
            return room
        aside, on_top = overview.footprint(subject, self.look, room.width)
        rows = len(board.plane_tracks(scene)[0].cells)
        bottom = room.top + 40 + board.gutters(subject)[1] + self._fitted.cell * rows
        area = room._replace(bottom=bottom)
        self.maps = overview.draw_overview(self.canvas, self.hover, scene, self.look, area)
        return room._replace(left=room.left + aside, top=room.top + on_top)

    def _heading(self, room: Box, main: bool) -> float:
        """Returns its bottom."""
        scene, concealed = self.scene, self.look.concealed
        title = scene.subject.short_title if concealed else scene.subject.titles[not main]
        remark = headings.main_remark(scene, concealed) if main else headings.side_remark(scene)
        width = min(text_width(title, 15, bold=True), room.width)
        self.hover.watched[f"title {main}"] = title, Box.at(room.left, room.top, width, 19)
        lead = headings.main_lead(scene, concealed) if main else headings.meaning(scene.subject)
        return room.top + self.canvas.heading(room.left, room.top, title, remark, room.width, lead)

    def _boards(self, room: Box) -> float:
        """The tensor that the windows slide over, with its marks. Returns their bottom."""
        canvas, scene, look = self.canvas, self.scene, self.look
        around, span = Annotations.of(scene, look), (room.left, room.right)
        beside, above = board.gutters(scene.subject)
        left, top = room.left + around.beside[0] + beside, room.top
        if scene.depth:
            shown = [each.slice for each in self._scenes if each.slice is not None]
            area = Box(left, top, room.right - 8, top)
            self.stack = volume.draw_stack(
                canvas, self.hover, scene, look, area, shown, around.of_depth
            )
            top = self.stack.bottom + 28 + SLICE_NAME
        top += around.above(Scale(left, self._fitted.cell, scene.tracks[-1].cells), span)
        for each in self._scenes:
            grid = board.grid_at(each, left, top + above, self._fitted.cell)
            if name := headings.slice_name(each) if each.depth else "":
                if len(self._scenes) > 1 and text_width(name, 12, bold=True) > grid.box.width:
                    name = f"Slice {number(each.slice)}"
                canvas.text(left, top - 10, name, 12, anchor="start", bold=True)
                self._join(each, left + min(24, grid.box.width / 2), top - 19)
            self.boards.append(board.draw_board(canvas, each, look, grid, not self.boards))
            left = max(grid.x.end, left + text_width(name, 12, bold=True)) + SLICE_GAP
        return around.draw(canvas, self.hover, self.boards, span)

    def _join(self, scene: Scene, x: float, y: float) -> None:
        """A line from a slice in the stack to its grid, unless marks lie between them."""
        if self.stack and scene.slice is not None and y < self.stack.bottom + 30:
            self.canvas.line(
                "extension", self.stack.place(scene.slice).centre[0], self.stack.bottom + 13, x, y
            )

    def main(self, room: Box) -> float:
        room = self._overview(room)
        return self._boards(room._replace(top=self._heading(room, main=True)))

    def _side_grid(self, room: Box) -> float:
        scene, top = self.scene, room.top
        largest = max(self._fitted.cell, _USUAL_SIDE_CELL)
        if scene.depth and scene.windows:
            area = Box(room.left + side.gutter(scene), top + 6, room.right, top)
            self.side_stack = volume.draw_side_stack(self.canvas, self.hover, scene, area)
            top, largest = self.side_stack.bottom + 36, 40
            self.canvas.text(
                area.left, top - 11, f"Slice {scene.depth.selected}", 12, anchor="start", bold=True
            )
        tracks, on_output = board.plane_tracks(scene), len(scene.tracks) > 1 and scene.subject.pads
        right, arrows = (copies.depth(track.axis) if on_output else 0 for track in tracks)
        indices = INDEX_ROW if self.indices_below else 0
        below = max(indices + arrows, _UNDER_THE_SIDE) + _CAPTION * bool(right or arrows)
        bottom = max(room.bottom - below, top + _SHORTEST_SIDE)
        area = Box(room.left, top, room.right - 6 - right, bottom)
        self.side = side.draw_side(self.canvas, scene, self.look, area, largest)
        bottom = self.side.y.end + below
        if right or arrows:
            copies.draw_on_output(self.canvas, tracks, self.side, indices)
            caption = "Each arrow copies a whole row or column."
            self.canvas.text(room.left, bottom - 8, caption, 12, "muted", "start")
            self.canvas.labelled.add("copy")
        return bottom

    def _side(self, room: Box) -> float:
        return self._side_grid(room._replace(top=self._heading(room, main=False)))

    def _fit_products(self, width: float) -> None:
        self.products = Products.of(self.scene, self.look, width)
        if self.products:
            self.scene = self.products.shortened()

    def _arithmetic(self, room: Box, canvas: Canvas, hover: Hover) -> Box:
        """The products if they are legible, and else any kernel alone. Returns the box taken."""
        if not self.products:
            return kernel.draw_kernel(canvas, hover, self.boards, self.look, room)
        self.product_grids = self.products.draw(canvas, hover, room.left, room.top)
        return Box(
            room.left, room.top, self.product_grids[-1].right, room.top + self.products.height
        )

    def _channels(self, room: Box, canvas: Canvas, hover: Hover) -> float:
        if not (wiring := channels.Wiring.of(self.scene.subject)):
            return room.top
        return channels.draw_channels(canvas, hover, self.scene.subject, wiring, room) + 12

    def _card(self, room: Box) -> float:
        cards = [window.card for window in self.scene.windows]
        if not self.look.still:
            cards += self.scene.cell_cards or []
        self.card, bottom = notes.card_room(cards, self.look, room)
        return bottom + 12

    def _working(self, room: Box, canvas: Canvas, hover: Hover) -> tuple[float, bool]:
        """The arithmetic over the card. Returns the bottom, and whether the channels fitted too."""
        taken = self._arithmetic(room, canvas, hover)
        wiring, bottom = channels.Wiring.of(self.scene.subject), taken.bottom
        # In a transposed layer the arrow leaves the products to the right.
        spare = (
            0 if self.products and self.scene.subject.scatters else room.right - taken.right - 24
        )
        if beside := not wiring or spare >= wiring.width:
            bottom = max(
                bottom, self._channels(room._replace(left=taken.right + 24), canvas, hover)
            )
        return self._card(room._replace(top=bottom)), beside

    def _room(self, top: float, margin: float = 0) -> Box:
        return Box(0, top, self.look.width - margin, top + _TALLEST_STACKED_SIDE)

    def _in_a_line(self) -> float:
        """Two rows of cells with only the arrow between them."""
        scatters, room = self.scene.subject.scatters, self._room
        gap = (self._side if scatters else self.main)(room(self._top))
        indent = fitting.title_beside(self.scene.subject, self.look)
        lower = room(gap + _BETWEEN_ROWS)._replace(left=indent)
        bottom = self._boards(lower) if scatters else self._side_grid(lower)
        row = self.boards[0].grid if scatters else self.side
        title = Box(0, row.y.origin, indent - 12, 0) if indent else room(bottom + 2)
        bottom = max(bottom, self._heading(title, main=scatters))
        self.channel = "y", gap + 13
        return (self._overview(room(bottom + 4)).top if scatters else bottom) + 10

    def _one_over_the_other(self) -> float:
        """The arrow passes down the right side."""
        top, scatters = self._top, self.scene.subject.scatters
        for is_main in (not scatters, scatters):
            top = (self.main if is_main else self._side)(self._room(top, MARGIN - 6)) + 16
        self.channel = "x", min(self.canvas.width + 10, self.look.width - 1)
        self.canvas.reach(self.channel[1] + 1)
        return top

    def in_rows(self) -> None:
        """The input over the output, then the arithmetic and the card."""
        canvas, hover, width = self.canvas, self.hover, self.look.width
        top = self._in_a_line() if len(self.scene.tracks) == 1 else self._one_over_the_other()
        room = Box(0, top, width if self.look.narrow else width * 0.56, top)
        self._fit_products(room.width)
        if self.look.narrow:
            bottom, wired = self._working(room, canvas, hover)
            bottom = bottom if wired else self._channels(room._replace(top=bottom), canvas, hover)
        else:
            taken = self._arithmetic(room, canvas, hover)
            bottom = self._channels(room._replace(top=taken.bottom), canvas, hover)
            wiring = channels.Wiring.of(self.scene.subject)
            left = max(taken.right, wiring.width if wiring else 0)
            left += GAP if left else 0
            bottom = max(bottom, self._card(Box(left, top, min(width, left + _WIDEST_CARD), top)))
        self.legend = Box(0, bottom, width, bottom)
        self._explain_weights()

    def _explain_weights(self) -> None:
        if self.product_grids:
            kernel.explain_grid(self.hover, self.boards, self.product_grids[1])

    def _name_the_arrow(self, products: Box) -> None:
        if products.right + 8 + text_width("added to", 12, bold=True) < self.channel[1]:
            self.canvas.text(
                products.right + 8,
                products.centre[1] - 10,
                "added to",
                12,
                anchor="start",
                bold=True,
            )

    def in_columns(self) -> None:
        """The input on the left. In a transposed layer that is the small grid."""
        subject, look, top = self.scene.subject, self.look, self._top
        width = fitting.side_width(subject, look)
        main = Box.at(width + GAP if subject.scatters else 0, top, look.width - width - GAP, 0)
        main_bottom = self.main(main)
        if not subject.scatters:
            main = main._replace(right=max(self.canvas.width, 300))
            width = min(max(width, _WIDEST_SIDE), look.width - main.right - GAP)
        column = Box.at(0 if subject.scatters else main.right + GAP, top, max(width, 200), 0)
        self.channel = "x", (main.left if subject.scatters else column.left) - GAP / 2
        self._fit_products(column.width)
        # A trial on scrap paper tells how much height is left for the grid.
        reserved, wired = self._working(column, notes.blank(look), Hover())
        if not wired and main_bottom + channels.HEIGHT > top + look.height:
            reserved += channels.HEIGHT
        bottom = self._side(column._replace(bottom=2 * top + look.height - reserved - 14))
        bottom = self._working(column._replace(top=bottom + 14), self.canvas, self.hover)[0]
        spare = main._replace(top=main_bottom + 10)
        spare = spare if bottom > main_bottom else column._replace(top=bottom)
        if not wired:
            spare = spare._replace(top=self._channels(spare, self.canvas, self.hover))
        self.legend = spare
        if subject.scatters and self.product_grids:
            self._name_the_arrow(self.product_grids[-1])
        self._explain_weights()
