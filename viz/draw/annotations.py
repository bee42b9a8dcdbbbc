"""What stands around the main grid: the arguments' marks, a pad's arrows, and the one note."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from stridelens.ops.base.wording import axis_words
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.hover import Hover, Span
from stridelens.viz.scene import parameters, viewport
from stridelens.viz.scene.parameters import Dimension
from stridelens.viz.scene.point import Point
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track

from . import board, callout, copies, dimensions
from .board import SLICE_NAME, Board
from .callout import Note
from .dimensions import ROW, Band

_USUAL_NOTE = 54
_FEW_CELLS = 12
_ARROWHEAD = 6

Row = Sequence[Dimension | None]


@dataclass(frozen=True)
class Annotations:
    """Which marks a layer has, and the room that they take.

    They keep clear of the arrow between the two grids, so in 1-D all stand on the far side.
    """

    subject: Subject
    look: Look
    tracks: Sequence[Track]

    @classmethod
    def of_whole(cls, subject: Subject, look: Look) -> "Annotations":
        """For measuring, before the part on screen is chosen."""
        named = zip(subject.axes, axis_words(rank := len(subject.axes)), strict=True)
        tracks = [viewport.track(axis, words, _FEW_CELLS) for axis, words in named]
        return cls(subject, look, [replace(t, dim=i - rank) for i, t in enumerate(tracks)])

    @property
    def _pads(self) -> bool:
        return not self.subject.plan.reduction.slides

    @property
    def _by_axis(self) -> bool:
        """Whether the height has marks of its own. Else one label gives every axis's value."""
        return len(self.tracks) == 2 and not self.look.narrow

    def _window_rows(self) -> list[Row]:
        subject, across = self.subject, self.tracks[-1]
        if adaptive := parameters.of_output_size(subject, across):
            return [[adaptive]]
        roles = parameters.roles(subject)
        return [[parameters.of_windows(subject, across, role, self._by_axis)] for role in roles]

    def _padding_rows(self) -> list[Row]:
        marks = parameters.of_sides if self._pads else parameters.of_padding
        found = list(marks(self.subject, self.tracks[-1]))
        return [found] if found else []

    @cached_property
    def _rows(self) -> tuple[list[Row], list[Row]]:
        """Those above the grid and those below it, each from the grid outward."""
        if self.look.concealed:
            return [], []
        windows, padding = self._window_rows(), self._padding_rows()
        if len(self.tracks) > 1:
            return (padding, []) if self._pads else (windows, padding)
        return ([], padding + windows) if self.subject.scatters else (padding + windows, [])

    def _column(self) -> list[Dimension]:
        subject = self.subject
        if len(self.tracks) < 2 or self.look.concealed:
            return []
        down = self.tracks[-2]
        if self._pads:
            return list(parameters.of_sides(subject, down))
        if not self._by_axis:
            return []
        roles = (role for role in parameters.roles(subject) if parameters.differs(subject, role))
        found = [parameters.of_windows(subject, down, role, by_axis=True) for role in roles]
        if parameters.padding_differs(subject):
            found += parameters.of_padding(subject, down)
        return [each for each in found if each]

    @property
    def _notes_above(self) -> bool:
        return len(self.tracks) == 1 and not self.subject.scatters

    def _arcs(self, dim: int) -> float:
        """The room for a pad's arrows along one axis."""
        if len(self.tracks) < -dim or self.look.concealed:
            return 0
        return copies.depth(self.subject.axes[dim])

    @property
    def beside(self) -> tuple[float, float]:
        """The room taken left of the grid's rulers, and right of the grid."""
        column = dimensions.column_width(self._column())
        return (0, column) if self.subject.scatters else (column, self._arcs(-2))

    def above(self, point: Point | None, room: Span) -> float:
        height = float(ROW * len(self._rows[0]))
        if self._notes_above:
            height += self._arcs(-1) + (callout.height(point, room) + 4 if point else 0)
        return height

    @property
    def usual_height(self) -> float:
        note = 0 if self._pads or self.look.concealed else _USUAL_NOTE
        return ROW * sum(map(len, self._rows)) + self._arcs(-1) + note

    def draw(self, canvas: Canvas, hover: Hover, boards: Sequence[Board], room: Span) -> float:
        """Returns the bottom."""
        first, last, subject = boards[0], boards[-1], self.subject
        grid, gutters = first.grid, board.gutters(subject)
        top = grid.y.origin - gutters[1] - (SLICE_NAME if first.scene.depth else 0)
        upper = Band(canvas, hover, grid, room, top, -1, first.rulers[1])
        lower = Band(canvas, hover, grid, room, grid.y.end + 2, 1)
        far = upper if self._notes_above else lower
        if self._arcs(-1):
            copies.draw(canvas, self.tracks[-1], grid.x, far.y, far.way)
            far.y += far.way * self._arcs(-1)
        if self._arcs(-2):
            copies.draw(canvas, self.tracks[-2], grid.y, last.grid.x.end + 2, 1)
        note = first.scene.point and Note.of(first.scene.point, boards, far.way)
        if note and note.tip:
            far.avoid = note.tip[0] - 2, note.tip[0] + 2
            lower.y += _ARROWHEAD if far is lower and self._rows[1] else 0
        for band, rows in zip((upper, lower), self._rows, strict=True):
            for row in rows:
                band.row(row)
        x, way = (last.grid.x.end + 4, 1) if subject.scatters else (grid.x.origin - gutters[0], -1)
        dimensions.draw_column(canvas, hover, grid, self._column(), x, way)
        if any("pad" in name for name in hover.watched):
            canvas.labelled |= {"padding", "cropped"}
        if note:
            note.draw(far)
        return lower.y + 2
