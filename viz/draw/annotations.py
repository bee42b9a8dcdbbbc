"""What stands around the main grid: the arguments' marks, a pad's arrows, and the one note."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from stridelens.ops.base.wording import axis_words
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.hover import Hover, Span
from stridelens.viz.scene import parameters, viewport
from stridelens.viz.scene.parameters import Choices
from stridelens.viz.scene.point import Point
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track

from . import board, callout, copies, dimensions
from .board import Board
from .callout import Note
from .cells import Scale
from .dimensions import ROW, Band, Rows

_USUAL_NOTE = 48
_NARROWEST_NOTE = 390
_WIDEST_COLUMNS = 0.26  # of the picture
_USUAL_CELLS = 24


@dataclass(frozen=True)
class Annotations:
    """Which marks a layer has, and where.

    They keep clear of the arrow between the two grids, so in 1-D all stand on the far side. In
    3-D the windows are measured on the stack of slices. The `tracks` select the window that the
    picture opens on, so the marks stay where they are as it slides.
    """

    subject: Subject
    look: Look
    tracks: Sequence[Track]
    point: Point | None = None

    @classmethod
    def estimated(cls, subject: Subject, look: Look) -> "Annotations":
        """For measuring, before the part on screen is chosen."""
        rank = len(subject.axes)
        tracks = [
            viewport.track(axis, words, max(_USUAL_CELLS, 3 * axis.span), most_windows=8)
            for axis, words in zip(subject.axes, axis_words(rank), strict=True)
        ]
        return cls(subject, look, [replace(t, dim=i - rank) for i, t in enumerate(tracks)])

    @property
    def _by_axis(self) -> bool:
        """Whether the height has marks of its own. Else one label gives every axis's value."""
        return bool(self._columns)

    def _of_windows(self, track: Track) -> list[Choices]:
        subject = self.subject
        if self.look.concealed:
            return []
        if self.subject.pads:
            return [[each] for each in parameters.of_sides(subject, track)]
        roles = parameters.roles(subject)
        marks = [parameters.of_windows(subject, track, role, self._by_axis) for role in roles]
        marks += [*parameters.of_unequal_windows(track), parameters.of_sampling_point(track)]
        return [parameters.of_dropped_window(subject.plan, track), *marks]

    def _of_padding(self, track: Track) -> list[Choices]:
        if self.look.concealed or self.subject.pads:
            return []
        return [[each] for each in parameters.of_padding(self.subject, track)]

    @property
    def of_depth(self) -> list[Choices]:
        return self._of_windows(self.tracks[0])

    @cached_property
    def _across(self) -> tuple[list[Choices], list[Choices]]:
        """The marks above the grid, and those below it."""
        windows, padding = self._of_windows(self.tracks[-1]), self._of_padding(self.tracks[-1])
        if len(self.tracks) == 1:
            return ([], windows + padding) if self.subject.scatters else (windows + padding, [])
        if len(self.tracks) == 3 and not self.subject.pads:
            # One depth window has no stride to measure.
            shown = {mark.name for choices in self.of_depth for mark in choices}
            windows = [each for each in windows if each and each[0].name not in shown]
        return windows, padding

    @cached_property
    def _columns(self) -> Rows:
        subject = self.subject
        if len(self.tracks) < 2 or self.look.concealed:
            return []
        down = self.tracks[-2]
        if self.subject.pads:
            return dimensions.in_columns(self._of_windows(down), down.cells)
        if len(self.tracks) > 2 or self.look.narrow:
            return []
        roles = (
            role
            for role in parameters.roles(subject)
            if parameters.differs(subject, role)
            or (role == "stride" and self.tracks[-1].axis.total == 1)
        )
        marks = [parameters.of_windows(subject, down, role, by_axis=True) for role in roles]
        marks += [*parameters.of_unequal_windows(down), parameters.of_sampling_point(down)]
        if not self.tracks[-1].axis.dropped:
            marks.append(parameters.of_dropped_window(subject.plan, down))
        marks += self._of_padding(down) if parameters.padding_differs(subject) else []
        columns = dimensions.in_columns(marks, down.cells)
        return columns if dimensions.width(columns) <= _WIDEST_COLUMNS * self.look.width else []

    @property
    def _notes_above(self) -> bool:
        return len(self.tracks) == 1 and not self.subject.scatters

    def _arrows(self, dim: int) -> float:
        """The room for copied padding's arrows. A pad has them on its output."""
        if len(self.tracks) < -dim or self.look.concealed or self.subject.pads:
            return 0
        return copies.depth(self.subject.axes[dim])

    @property
    def beside(self) -> tuple[float, float]:
        """The room taken left of the grid's rulers, and right of the grid."""
        columns = dimensions.width(self._columns)
        return (0, columns) if self.subject.scatters else (columns, self._arrows(-2))

    def _rows_above(self, scale: Scale, room: Span) -> Rows:
        marks = self._across[0]
        if self.point and self._notes_above:
            cells = self.point.cells[-1]
            marks = dimensions.clear_of(
                sum(scale.span(cells[0], cells[-1])) / 2, marks, scale, room
            )
        return dimensions.in_rows(scale, marks, room)

    def above(self, scale: Scale, room: Span) -> float:
        height = float(ROW * len(self._rows_above(scale, room)))
        if self._notes_above:
            height += self._arrows(-1) + (callout.height(self.point, room) + 4 if self.point else 0)
        return height

    @property
    def usual_height(self) -> float:
        if self.look.concealed:
            return 0
        rows = (1 if self.subject.pads else 2) + bool(self._across[1])
        return ROW * rows + self._arrows(-1) + (0 if self.subject.pads else _USUAL_NOTE)

    def draw(self, canvas: Canvas, hover: Hover, boards: Sequence[Board], room: Span) -> float:
        """Returns the bottom."""
        first, last, subject = boards[0], boards[-1], self.subject
        grid, gutters = first.grid, board.gutters(subject)
        top = grid.y.origin - gutters[1] - (board.SLICE_NAME if first.scene.depth else 0)
        upper = Band(canvas, hover, grid, room, top, -1, first.rulers[1])
        lower = Band(canvas, hover, grid, room, grid.y.end + 2, 1)
        far = upper if self._notes_above else lower
        if self._arrows(-1):
            copies.draw(canvas, self.tracks[-1], grid.x, far.y, far.way)
            far.y += far.way * self._arrows(-1)
        if self._arrows(-2):
            copies.draw(canvas, self.tracks[-2], grid.y, last.grid.x.end + 2, 1)
        note = self.point and Note.of(self.point, boards, far.way)
        below = self._across[1]
        if far is lower and note and note.tip:
            below = dimensions.clear_of(note.tip[0], below, grid.x, room)
        upper.draw(self._rows_above(grid.x, room))
        lower.draw(dimensions.in_rows(grid.x, below, room))
        x, way = (last.grid.x.end + 4, 1) if subject.scatters else (grid.x.origin - gutters[0], -1)
        dimensions.draw_columns(canvas, hover, grid, self._columns, x, way)
        if any("pad" in name for name in hover.watched):
            canvas.labelled |= {"padding", "cropped"}
        if note:
            if len(self.tracks) > 1:  # a wide note would push the other grid away
                far.room = (
                    room[0],
                    min(room[1], max(last.grid.x.end + 8, room[0] + _NARROWEST_NOTE)),
                )
            note.draw(far)
        return lower.y + 2
