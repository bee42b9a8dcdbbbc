"""The one note of a picture, with an arrow to the place that it speaks of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stridelens.viz.canvas.canvas import Canvas, arrowhead, text_width, wrap
from stridelens.viz.canvas.drawing import Anchor, Box
from stridelens.viz.canvas.hover import Span
from stridelens.viz.canvas.lettering import wrap_phrases
from stridelens.viz.canvas.paint import SHARE_BEFORE_ANCHOR
from stridelens.viz.scene.point import Point, unread_runs

from . import rulers
from .board import INDEX_ROW, Board, plane_tracks
from .cells import box_of
from .dimensions import Band

_SIZE = 13
_LINE = 17
_WIDEST = 560
_ARROW = 15
_MOST_FRAMED = 4
_BESIDE_THE_NUMBERS = 0.12  # of a cell


def _lines(point: Point, room: Span) -> list[str]:
    """Broken between phrases if that takes no more lines, and else into even lengths."""
    widest = min(room[1] - room[0], _WIDEST)
    lines = wrap(point.text, widest, _SIZE, bold=True)
    if len(phrases := wrap_phrases(point.text, widest, _SIZE, bold=True)) == len(lines):
        return list(phrases)
    even = text_width(point.text, _SIZE, bold=True) / len(lines) + 50
    balanced = wrap(point.text, min(widest, even), _SIZE, bold=True)
    return balanced if len(balanced) == len(lines) else lines


def height(point: Point, room: Span) -> float:
    return _ARROW + _LINE * len(_lines(point, room))


def _box(cells: Mapping[int, range], board: Board) -> Box:
    down, across = (cells.get(track.dim, track.cells) for track in plane_tracks(board.scene))
    return box_of(board.grid.x.span(across[0], across[-1]), board.grid.y.span(down[0], down[-1]))


def _tip(point: Point, board: Board, way: int) -> tuple[float, float]:
    """From above, the arrow stops at a window's bar. From below it passes between the numbers."""
    place, grid, ruler = _box(point.cells, board), board.grid, board.rulers[1]
    if point.sampled:
        rows, columns = map(rulers.places_along, plane_tracks(board.scene), (grid.y, grid.x))
        x, y = columns.get(point.window[-1]), rows.get(point.window.get(-2, 0))
        if x is not None and y is not None and board.has_points:
            return x, y + way * (rulers.SELECTED_POINT + 2)
        place = ruler.bar(point.window[-1]) if way < 0 else place
    if way < 0:
        own = (
            bar for bar in map(ruler.bar, ruler.track.windows) if _are_alike(bar[::2], place[::2])
        )
        return place.centre[0], next(own, place.inset(3 - INDEX_ROW)).top - 2
    # Below a transposed layer's output, the cropped cells hold no numbers.
    last = (
        grid.y.edge(plane_tracks(board.scene)[0].axis.length)
        if board.scene.subject.scatters
        else grid.y.end
    )
    if place.bottom > min(last, grid.y.end) - 1:
        return place.centre[0], place.bottom + 2
    columns_taken = round(place.width / grid.x.cell)
    return place.left + grid.x.cell * (columns_taken // 2 or _BESIDE_THE_NUMBERS), place.bottom + 2


def _frame_unread(canvas: Canvas, board: Board) -> None:
    """Faded cells are easy to miss. Many frames would be a lattice, and then the fading shows."""
    tracks = plane_tracks(board.scene)
    inside = {track.dim: range(track.axis.length) for track in tracks}
    runs = [{track.dim: run} for track in tracks for run in unread_runs(track)]
    for run in runs if len(runs) <= _MOST_FRAMED else ():
        canvas.rect("noted", _box(inside | run, board))


def _are_alike(one: Sequence[float], other: Sequence[float]) -> bool:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1])) < 3


@dataclass(frozen=True)
class Note:
    """`tip` is None where the place lies on no slice that is drawn."""

    point: Point
    board: Board
    tip: tuple[float, float] | None

    @classmethod
    def of(cls, point: Point, boards: Sequence[Board], way: int) -> "Note":
        slices = point.cells.get(-3)
        holding = [each for each in boards if slices is None or each.scene.slice in slices]
        if not holding or set(point.cells) == {-3}:
            return cls(point, boards[0], None)
        return cls(point, holding[-1], _tip(point, holding[-1], way))

    def _draw_arrow(self, band: Band, x: float, y: float, tail: float) -> None:
        """A mark that measures the very place stands for it."""
        canvas, place = band.canvas, _box(self.point.cells, self.board)
        at_the_edge = band.way < 0 or place.bottom > band.grid.y.end - 1
        for mark in band.drawn if at_the_edge else ():
            y = mark.far if _are_alike(mark.ends, place[::2]) else y
        canvas.leader("note", x, tail, y)
        canvas.path("note", arrowhead(x, y, 0, -band.way))
        if self.point.names == "unread":
            _frame_unread(canvas, self.board)
        if self.point.neighbour:
            pairs = zip(self.board.scene.tracks, self.point.neighbour, strict=True)
            spans = {t.dim: range(t.axis.start(w), t.axis.end(w) + 1) for t, w in pairs}
            canvas.rect("neighbour", _box(spans, self.board).inset(2))

    def draw(self, band: Band) -> None:
        canvas, (low, high), lines = band.canvas, band.room, _lines(self.point, band.room)
        width = max(text_width(line, _SIZE, bold=True) for line in lines)
        near, far = band.y + band.way * _ARROW, band.y + band.way * height(self.point, band.room)
        x = self.tip[0] if self.tip else band.grid.x.origin + width / 2
        if self.tip:
            self._draw_arrow(band, *self.tip, near)
        middle = max(
            low + width / 2, min(x, max(band.grid.x.end, x + 40) - width / 2, high - width / 2)
        )
        box = Box(middle - width / 2, min(near, far), middle + width / 2, max(near, far))
        # The widths are upper bounds, so text is set from the side that the arrow leaves.
        anchor: Anchor = "start" if x < box.left + width / 4 else "middle"
        anchor = "end" if x > box.right - width / 4 else anchor
        at = box.left + width * SHARE_BEFORE_ANCHOR[anchor]
        for row, line in enumerate(lines):
            canvas.text(at, box.top + _LINE * (row + 0.5), line, _SIZE, "note", anchor, bold=True)
        canvas.reach(box.right, box.bottom)
        canvas.labelled.add(self.point.names)
        band.hover.watched["note"], band.y = (self.point.text, box), far
