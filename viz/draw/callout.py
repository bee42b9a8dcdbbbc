"""The one note of a picture, with an arrow to the place that it speaks of."""

from collections.abc import Sequence
from dataclasses import dataclass

from stridelens.viz.canvas.canvas import arrowhead, text_width, wrap
from stridelens.viz.canvas.drawing import Anchor, Box
from stridelens.viz.canvas.hover import Span
from stridelens.viz.canvas.paint import SHARE_BEFORE_ANCHOR
from stridelens.viz.scene.point import Point

from .board import Board, plane_tracks
from .cells import box_of
from .dimensions import Band

_SIZE = 13
_LINE = 17
_WIDEST = 560
_ARROW = 12
_BESIDE_THE_NUMBERS = 0.12  # of a cell


def _lines(point: Point, room: Span) -> list[str]:
    """Of about one length, so that no word stands alone."""
    widest = min(room[1] - room[0], _WIDEST)
    lines = wrap(point.text, widest, _SIZE, bold=True)
    even = text_width(point.text, _SIZE, bold=True) / len(lines) + 50
    balanced = wrap(point.text, min(widest, even), _SIZE, bold=True)
    return balanced if len(balanced) == len(lines) else lines


def height(point: Point, room: Span) -> float:
    return _ARROW + _LINE * len(_lines(point, room))


def _place(point: Point, board: Board) -> Box:
    down, across = (point.cells.get(track.dim, track.cells) for track in plane_tracks(board.scene))
    return box_of(board.grid.x.span(across[0], across[-1]), board.grid.y.span(down[0], down[-1]))


def _tip(point: Point, board: Board, way: int) -> tuple[float, float]:
    """From above, the arrow stops at a window's bar. From below it passes between the numbers."""
    place, cell, ruler = _place(point, board), board.grid.x.cell, board.rulers[1]
    if way < 0:
        bars = map(ruler.bar, ruler.track.windows) if ruler else ()
        own = (
            bar for bar in bars if max(abs(bar.left - place.left), abs(bar.right - place.right)) < 3
        )
        return place.centre[0], next(own, place).top - 2
    if place.bottom > board.grid.y.end - 1:
        return place.centre[0], place.bottom + 2
    columns = round(place.width / cell)
    return place.left + cell * (columns // 2 or _BESIDE_THE_NUMBERS), place.bottom + 2


@dataclass(frozen=True)
class Note:
    """`tip` is None where the place lies on no slice that is drawn. A lone `cell` is framed."""

    point: Point
    tip: tuple[float, float] | None
    cell: Box | None = None

    @classmethod
    def of(cls, point: Point, boards: Sequence[Board], way: int) -> "Note":
        slices = point.cells.get(-3)
        holding = [each for each in boards if slices is None or each.scene.slice in slices]
        if not holding or set(point.cells) == {-3}:
            return cls(point, None)
        board = holding[-1]
        is_cell = [*map(len, point.cells.values())] == [1] * len(board.scene.tracks)
        cell = _place(point, board) if is_cell and board.scene.subject.scatters else None
        return cls(point, _tip(point, board, way), cell)

    def draw(self, band: Band) -> None:
        canvas, (low, high), lines = band.canvas, band.room, _lines(self.point, band.room)
        width = max(text_width(line, _SIZE, bold=True) for line in lines)
        near, far = band.y + band.way * _ARROW, band.y + band.way * height(self.point, band.room)
        x = self.tip[0] if self.tip else band.grid.x.origin + width / 2
        if self.tip:
            canvas.leader("note", x, near, self.tip[1])
            canvas.path("note", arrowhead(*self.tip, 0, -band.way))
        if self.cell:
            canvas.rect("noted", self.cell.inset(min(4, self.cell.width / 8)))
        middle = max(
            low + width / 2, min(x, max(band.grid.x.end, x + 40) - width / 2, high - width / 2)
        )
        box = Box(middle - width / 2, min(near, far), middle + width / 2, max(near, far))
        # The widths are upper bounds, so text is set from the side that the arrow leaves.
        anchor: Anchor = "start" if x < box.left + width / 4 else "middle"
        anchor = "end" if x > box.right - width / 4 else anchor
        at = box.left + width * SHARE_BEFORE_ANCHOR[anchor]
        for row, line in enumerate(lines):
            canvas.text(
                at, box.top + _LINE * (row + 0.5), line, _SIZE, "dropped", anchor, bold=True
            )
        canvas.reach(box.right, box.bottom)
        canvas.labelled.add(self.point.names)
        band.hover.watched["note"], band.y = (self.point.text, box), far
