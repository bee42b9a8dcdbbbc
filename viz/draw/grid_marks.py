"""What lights up on the main grid for each window: its bars, its cells and its maximum."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Cell
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Mark, Span
from stridelens.viz.scene.scene import Window
from stridelens.viz.scene.viewport import Track

from .board import Board, plane_tracks
from .cells import Scale
from .rulers import SELECTED_POINT, places_along, point_radius

SMALLEST_SOLID_CELL = 15


@dataclass(frozen=True)
class _Along:
    """One window along one axis of one grid. Every int indexes `Hover.spans`."""

    outline: int
    taps: int
    input_taps: int
    alone: int  # the cells that no other window reaches
    tap_range: range
    copied: int
    bar: list[Mark]


@lru_cache(maxsize=256)
def copied_cell(track: Track, window: int) -> int:
    """The input cell behind a window of size one, or −1."""
    return int(track.axis.locate(np.array([track.axis.start(window)]))[0][0])


def _dashed(across: int, down: int) -> list[Mark]:
    """A dropped window's heavy line, over one that hides its lighter dashes."""
    return [Mark("under-dashes", across, down), Mark("selected-dropped", across, down)]


class GridMarks:
    """The windows as they lie on one grid."""

    def __init__(self, hover: Hover, board: Board) -> None:
        self._hover, self._board, self._scene = hover, board, board.scene
        self._tracks, self._scales = plane_tracks(board.scene), (board.grid.y, board.grid.x)
        subject = board.scene.subject
        self._pads = subject.pads
        self._dilated = any(track.axis.span > track.axis.kernel for track in self._tracks)
        see_through = subject.view.shade or subject.backward
        self._solid = board.grid.x.cell >= SMALLEST_SOLID_CELL and not see_through
        self._none = hover.spans([])
        self._depth_tap = board.scene.depth_tap
        self._slice_kind = board.scene.slice_kind
        depth, position = board.scene.depth, board.scene.slice or 0
        self._is_alone_in_depth = not depth or bool(self._unshared(depth, [position]))
        self._along = [
            {window: self._measure(dim, window) for window in track.windows}
            for dim, track in enumerate(self._tracks)
        ]
        pairs = zip(self._tracks, self._scales, strict=True)
        self._places = [places_along(*pair) for pair in pairs] if board.has_points else []

    @cached_property
    def _every_place(self) -> Mark:
        """The sampling points once more, since the window's fill hides those under it."""
        radius = point_radius(self._board.grid)
        down, across = (
            self._hover.spans((at - radius, at + radius) for at in places.values())
            for places in self._places
        )
        return Mark("place", across, down)

    def _bar(self, dim: int, window: int) -> list[Mark]:
        ruler, hover = self._board.rulers[dim], self._hover
        if not ruler or self._pads or self._board.has_points:
            return []
        hover.target(bar := ruler.bar(window), along=(dim - 2, window))
        marks = [
            hover.mark(
                "selected-dropped-bar" if ruler.track.is_dropped(window) else "selected-bar", bar
            )
        ]
        if not self._scene.subject.adds_up and (dots := ruler.dots(window)):
            across = hover.spans({(dot.left, dot.right): 0 for dot in dots})
            marks.append(Mark("selected-dot", across, hover.spans({d[1::2]: 0 for d in dots})))
        return marks

    def _measure(self, dim: int, window: int) -> _Along:
        track, scale, spans = self._tracks[dim], self._scales[dim], self._hover.spans
        axis, inset = track.axis, min(2.5, scale.cell * 0.08) if self._dilated else 1
        marks_taps = (self._solid or self._dilated) and not self._scene.to_scale
        taps = track.visible_taps(window) if marks_taps else range(0)
        cells = [axis.start(window) + tap * axis.dilation for tap in taps]
        copied = copied_cell(track, window) if self._pads else -1
        every = spans(scale.span(cell, cell, inset) for cell in cells)

        def within(first: int, stop: int) -> int:
            if not self._solid or not cells or (first <= cells[0] and cells[-1] < stop):
                return every
            return spans(scale.span(cell, cell, inset) for cell in cells if first <= cell < stop)

        return _Along(
            outline=spans([scale.span(axis.start(window), axis.end(window))]),
            taps=every,
            input_taps=within(0, axis.extent),
            alone=spans(scale.span(at, at, inset) for at in self._unshared(track, cells)),
            tap_range=taps,
            copied=spans([scale.span(copied, copied, inset)]) if copied >= 0 else self._none,
            bar=self._bar(dim, window),
        )

    def _outlines(self, dim: int) -> list[Span]:
        """All the windows on one axis, as one span."""
        axis, windows = self._tracks[dim].axis, self._tracks[dim].windows
        return [self._scales[dim].span(axis.start(windows[0]), axis.end(windows[-1]))]

    def _unshared(self, track: Track, cells: list[int]) -> list[int]:
        if not self._scene.subject.adds_up:
            return []
        counts = coverage.readers(track.axis, np.array(cells, int)).tolist()
        pairs = zip(cells, counts, strict=True)
        return [cell for cell, count in pairs if count == 1 and 0 <= cell < track.axis.length]

    def _ring(self, window: Window, style: str) -> Mark:
        def along(track: Track, scale: Scale, index: int, tap: int) -> int:
            cell = track.axis.start(index) + tap * track.axis.dilation
            middle = scale.edge(cell + 0.5)
            radius = max(5, self._board.grid.x.cell * 0.38)
            return self._hover.spans(
                [(middle - radius, middle + radius)] if cell in scale.cells else []
            )

        assert window.argmax
        indices, taps = (0, *window.key)[-2:], (0, *window.argmax)[-2:]
        down, across = map(along, self._tracks, self._scales, indices, taps)
        return Mark(style, across, down)

    def _taps(self, down: _Along, across: _Along) -> list[Mark]:
        """What lies inside a window's outline."""
        subject, taps = self._scene.subject, (across.taps, down.taps)
        apart = self._dilated and bool(down.tap_range and across.tap_range)
        if not self._solid:
            # Counts, missing gradients and a signal must show through.
            tinted = not (subject.view.shade or subject.backward or self._scene.to_scale)
            whole = [Mark("lit", across.outline, down.outline)] if tinted else []
            return [Mark("lit", *taps)] if apart else whole
        # Padding stays empty, even on a slice that is all padding.
        inside, is_input = (across.input_taps, down.input_taps), self._slice_kind <= Cell.INSERTED
        if subject.adds_up and not apart:
            # Amber is this window's product: a whole cell only where nothing else is added.
            if self._board.terms and subject.plan.filters and subject.plan.filters.bias:
                return []
            alone = [Mark("read", across.alone, down.alone)] if self._is_alone_in_depth else []
            tint = [] if self._board.terms else [Mark("tint", *inside)]
            return [*tint, *alone] if is_input else []
        marks = [Mark("tap-place", *taps)] if apart and (inside != taps or not is_input) else []
        return [*marks, Mark("lone-tap" if apart else "read", *inside)] if is_input else marks

    def _source(self, row: int, column: int) -> list[Mark]:
        """For a pad, the cell that an output copies."""
        depth = self._scene.depth
        if depth and copied_cell(depth, depth.selected) != self._scene.slice:
            return []
        copied = self._along[1][column].copied, self._along[0][row].copied
        return [] if self._none in copied else [Mark("own" if self._solid else "outline", *copied)]

    def marks(self, window: Window) -> list[Mark]:
        row, column = (0, *window.key)[-2:]
        down, across = self._along[0][row], self._along[1][column]
        marks = self._source(row, column) if self._pads else [*down.bar, *across.bar]
        if self._depth_tap is None:
            return marks
        if window.dropped:
            # The cause lies on one axis, so all the windows in that line light up.
            whole = [self._hover.spans(self._outlines(dim)) for dim in range(2)]
            in_a_row, in_a_column = (
                t.is_dropped(i) for t, i in zip(self._tracks, (row, column), strict=True)
            )
            rows = whole[0] if in_a_column else down.outline
            columns = whole[1] if in_a_row and not in_a_column else across.outline
            bars = [mark for mark in marks if mark.style == "selected-dropped-bar"]
            return [*bars, *_dashed(columns, rows)]
        if self._pads:
            return marks or [Mark("outline", across.outline, down.outline)]
        # A dilated window's cells have the heavy line themselves.
        outline = "span" if self._dilated and self._solid else "outline"
        marks += [*self._taps(down, across), Mark(outline, across.outline, down.outline)]
        marks += [self._hover.mark("read", box) for box in self._board.terms.get(window.key, ())]
        if window.argmax and (len(window.argmax) < 3 or window.argmax[0] == self._depth_tap):
            marks.append(self._ring(window, "argmax" if self._solid else "ring"))
        if self._places:
            y, x = self._places[0].get(row), self._places[1].get(column)
            marks.append(self._every_place)
            if x is not None and y is not None:
                marks.append(
                    self._hover.mark("selected-place", Box(x, y, x, y).inset(-SELECTED_POINT))
                )
        return marks
