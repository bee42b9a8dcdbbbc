"""Placing the parts of one layer's picture: in two columns, or one under another."""

from collections.abc import Sequence

from stridelens.ops.base.wording import number
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look

from . import board, fitting, headings, kernel, notes, overview, side, volume
from .board import Board
from .cells import Grid
from .fitting import GAP, SLICE_GAP, SLICE_NAME, Fitted
from .overview import Map
from .volume import Stack

_WIDEST_SIDE = 400
_SHORTEST_SIDE = 130
_TALLEST_STACKED_SIDE = 340
_USUAL_SIDE_CELL = 42


class Layout:
    """`scenes` has one scene for each slice that is drawn in full, or just one."""

    side: Grid

    def __init__(self, canvas: Canvas, scenes: Sequence[Scene], look: Look, fitted: Fitted) -> None:
        self.canvas, self.hover, self.look = canvas, Hover(), look
        self._scenes, self._scene, self._fitted = scenes, scenes[0], fitted
        self._top = canvas.height
        self.boards: list[Board] = []
        self.maps: list[Map] = []
        self.stack: Stack | None = None
        self.side_stack: Stack | None = None
        self.card: Box | None = None
        self.legend = Box(0, 0, look.width, 0)

    def _overview(self, room: Box) -> Box:
        """Returns the room that is left."""
        scene, subject = self._scene, self._scene.subject
        whole = all(track.is_whole for track in scene.tracks[-2:]) and not subject.is_colour_picture
        if whole or self.look.concealed:
            return room
        aside, on_top = overview.footprint(subject, self.look, room.width)
        rows = len(board.plane_tracks(scene)[0].cells)
        bottom = room.top + 40 + board.gutters(subject)[1] + self._fitted.cell * rows
        area = room._replace(bottom=bottom)
        self.maps = overview.draw_overview(self.canvas, self.hover, scene, self.look, area)
        return room._replace(left=room.left + aside, top=room.top + on_top)

    def main(self, room: Box) -> float:
        """The tensor that the windows slide over. Returns its bottom."""
        canvas, scene, look = self.canvas, self._scene, self.look
        room = self._overview(room)
        beside, above = board.gutters(scene.subject)
        title = scene.subject.short_title if look.concealed else scene.subject.titles[0]
        remark = headings.main_remark(scene, look.concealed)
        top = room.top + canvas.heading(room.left, room.top, title, remark, room.width)
        left = room.left + beside
        if scene.depth:
            shown = [each.slice for each in self._scenes if each.slice is not None]
            area = Box(left, top, room.right - 8, top)
            self.stack = volume.draw_stack(canvas, self.hover, scene, look, area, shown)
            top = self.stack.bottom + 26 + SLICE_NAME
        for each in self._scenes:
            grid = board.grid_at(each, left, top + above, self._fitted.cell)
            if name := headings.slice_name(each) if each.depth else "":
                if len(self._scenes) > 1 and text_width(name, 12, bold=True) > grid.box.width:
                    name = f"Slice {number(each.slice)}"
                canvas.text(left, top - 12, name, 12, anchor="start", bold=True)
            self.boards.append(board.draw_board(canvas, each, look, grid, not self.boards))
            left = max(grid.x.end, left + text_width(name, 12, bold=True)) + SLICE_GAP
        return board.draw_input_ends(canvas, self.boards, look, room)

    def _side(self, room: Box) -> float:
        scene, top = self._scene, room.top
        title, remark = scene.subject.titles[1], headings.side_remark(scene)
        top += self.canvas.heading(room.left, top, title, remark, room.width)
        largest = max(self._fitted.cell, _USUAL_SIDE_CELL)
        if scene.depth and scene.windows:
            area = Box(room.left + side.gutter(scene), top, room.right, top)
            self.side_stack = volume.draw_side_stack(self.canvas, self.hover, scene, area)
            top, largest = self.side_stack.bottom + 20, 34
        area = Box(room.left, top, room.right - 6, max(room.bottom, top + _SHORTEST_SIDE))
        self.side = side.draw_side(self.canvas, scene, self.look, area, largest)
        return self.side.box.bottom

    def _kernel(self, room: Box) -> Box:
        return kernel.draw_kernel(self.canvas, self.hover, self.boards, self.look, room)

    def _card(self, room: Box) -> float:
        cards = [window.card for window in self._scene.windows]
        if not self.look.still:
            cards += self._scene.cell_cards or []
        self.card, bottom = notes.card_room(cards, self.look, room)
        return bottom

    def in_rows(self) -> None:
        """The input over the output, then the kernel and the card."""
        width, top = self.look.width, self._top

        def room(top: float) -> Box:
            return Box(0, top, width, top + _TALLEST_STACKED_SIDE)

        parts = (self._side, self.main) if self._scene.subject.scatters else (self.main, self._side)
        for part in parts:
            top = part(room(top)) + 16
        if self.look.narrow:
            bottom = self._kernel(room(self._card(room(top)) + 12)).bottom
        else:
            taken = self._kernel(Box(0, top, min(_WIDEST_SIDE, width / 2), top))
            left = taken.right + GAP if taken.width else 0
            bottom = max(taken.bottom, self._card(Box(left, top, min(width, left + 480), top)) + 12)
        self.legend = Box(0, bottom, width, bottom)

    def in_columns(self) -> None:
        """The input on the left. For stamps that is the small grid, so the columns swap."""
        subject, look, top = self._scene.subject, self.look, self._top
        width = fitting.side_width(subject, look)
        main = Box.at(width + GAP if subject.scatters else 0, top, look.width - width - GAP, 0)
        main_bottom = self.main(main)
        if not subject.scatters:
            main = main._replace(right=max(self.canvas.width, 300))
            width = min(max(width, _WIDEST_SIDE), look.width - main.right - GAP)
        column = Box.at(0 if subject.scatters else main.right + GAP, top, max(width, 200), 0)
        reserved = self._card(column) - top + 12
        side_top = self._kernel(column).bottom
        bottom = self._side(column._replace(top=side_top, bottom=top + look.height - reserved))
        bottom = self._card(column._replace(top=bottom + 12))
        self.legend = Box(0, max(bottom, main_bottom) + 12, look.width, 0)
        if bottom > main_bottom + 34:
            self.legend = main._replace(top=main_bottom + 14)
