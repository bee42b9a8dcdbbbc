"""What lights up for each window."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Cell
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Mark, Span, WindowSpot
from stridelens.viz.scene.scene import Window, slices_read
from stridelens.viz.scene.viewport import Track

from . import links
from .board import Board, plane_tracks
from .cells import Scale, box_of
from .layout import Layout
from .rulers import SELECTED_POINT, places_along, point_radius

_SMALLEST_SOLID_CELL = 15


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
def _copied_cell(track: Track, window: int) -> int:
    """The input cell behind a window of size one, or −1."""
    return int(track.axis.locate(np.array([track.axis.start(window)]))[0][0])


def _dashed(across: int, down: int) -> list[Mark]:
    """A dropped window's heavy line, over one that hides its lighter dashes."""
    return [Mark("under-dashes", across, down), Mark("selected-dropped", across, down)]


class _OnGrid:
    """The windows as they lie on one grid."""

    def __init__(self, hover: Hover, board: Board) -> None:
        self._hover, self._board, self._scene = hover, board, board.scene
        self._tracks, self._scales = plane_tracks(board.scene), (board.grid.y, board.grid.x)
        subject = board.scene.subject
        self._pads = subject.pads
        self._dilated = any(track.axis.span > track.axis.kernel for track in self._tracks)
        see_through = subject.view.shade or subject.backward
        self._solid = board.grid.x.cell >= _SMALLEST_SOLID_CELL and not see_through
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
        copied = _copied_cell(track, window) if self._pads else -1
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
            # Only a cell that no other window reaches holds just this window's product.
            alone = [Mark("read", across.alone, down.alone)] if self._is_alone_in_depth else []
            return [Mark("tint", *inside), *alone] if is_input else []
        marks = [Mark("tap-place", *taps)] if apart and (inside != taps or not is_input) else []
        return [*marks, Mark("lone-tap" if apart else "read", *inside)] if is_input else marks

    def _source(self, row: int, column: int) -> list[Mark]:
        """For a pad, the cell that an output copies."""
        depth = self._scene.depth
        if depth and _copied_cell(depth, depth.selected) != self._scene.slice:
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


class Marker:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._hover, self._scene = layout, layout.hover, layout.working.scene
        self._tracks = plane_tracks(self._scene)
        self._grids = [_OnGrid(layout.hover, board) for board in layout.boards]
        self._along = [
            {window: self._measure(dim, window) for window in track.windows}
            for dim, track in enumerate(self._tracks)
        ]

    def _measure(self, dim: int, window: int) -> list[int]:
        """The window's span on the grid that has a cell for it, then on each map."""
        axis, layout = self._tracks[dim].axis, self._layout
        ranges = ((axis.start(window), axis.end(window) + 1), (window, window + 1))
        spans = [area.span(dim, *cells) for area, cells in zip(layout.maps, ranges, strict=False)]
        own = (layout.side.y, layout.side.x)[dim].span(window, window, 1)
        return [self._hover.spans([span]) for span in (own, *spans)]

    def _column_marks(self, index: int) -> list[Mark]:
        side, hover, subject = self._layout.side, self._hover, self._scene.subject
        rows = side.y.cells
        column = hover.spans([side.x.span(index, index, 1)])
        outline = Mark("outline", column, hover.spans([side.y.span(0, rows[-1], 1)]))
        if subject.plan.refused or side.x.cell < _SMALLEST_SOLID_CELL:
            return [outline]
        return [outline._replace(style="own")]

    def _in_volumes(self, window: Window) -> list[Mark]:
        depth, stack, side = self._scene.depth, self._layout.stack, self._layout.side_stack
        if not depth or not stack or not side:
            return []
        _, row, column = window.key
        rows, columns = (
            (track.axis.start(index), track.axis.end(index))
            for track, index in zip(self._tracks, (row, column), strict=True)
        )
        marks = stack.pierce(self._hover, slices_read(depth), rows, columns)
        marks += side.pierce(self._hover, [depth.selected], (row, row), (column, column))
        if self._scene.subject.pads:
            source = _copied_cell(depth, depth.selected)
            shown = [board.scene.slice for board in self._layout.boards]
            if source >= 0 and source not in shown and source in depth.cells:
                marks.append(self._hover.mark("frame", stack.place(source)))
        return marks

    def _area(self, board: Board, row: int, column: int) -> Box:
        """A window's cells, or for a pad the cell that it copies if that is on this grid."""
        (down, across), grid = self._tracks, board.grid
        if self._scene.subject.pads and not self._scene.depth:
            i, j = _copied_cell(down, row), _copied_cell(across, column)
            if min(i, j) >= 0 and i in down.cells and j in across.cells:
                return grid.cell(i, j)
        return box_of(
            grid.x.span(across.axis.start(column), across.axis.end(column)),
            grid.y.span(down.axis.start(row), down.axis.end(row)),
        )

    def _link(self, window: Window, index: int) -> str:
        """From what is read to what is written, which the backward direction turns round."""
        layout, subject, (row, column) = self._layout, self._scene.subject, (0, *window.key)[-2:]
        boards = [board for board in layout.boards if board.scene.depth_tap is not None]
        areas = [self._area(board, row, column) for board in boards]
        if window.dropped or not areas or min(areas[0].width, areas[0].height) <= 0:
            return ""
        (way, channel), side = layout.channel, layout.side
        own = side.cell(row, column)
        if subject.in_columns:
            own = box_of(side.x.span(index, index), (side.y.origin, side.y.end))
        if way == "y" and subject.pads:
            ends = [
                [(box.centre[0], y)]
                for box, y in ((areas[0], areas[0].bottom + 3), (own, own.top - 3))
            ]
        elif way == "y":
            area = areas[0]
            if subject.scatters:  # to the start of its bar, which the next bar does not cover
                bar = boards[0].rulers[1].bar(column)
                area = bar._replace(right=min(bar.right, bar.left + boards[0].grid.x.cell))
            ends = [links.upright(area, channel), links.upright(own, channel)]
        else:
            area = areas[0 if channel < areas[0].left else -1]
            y = links.lane(area, boards[0].grid.y.cell)
            ends = [
                links.level(area, y, channel),
                links.out_of(own, side, channel, layout.indices_below),
            ]
            if subject.scatters and (products := layout.working.result) and channel < area.left:
                ends[1] = links.level(products, products.centre[1], channel)
        return links.arrow(*(ends[::-1] if subject.scatters != subject.backward else ends))

    def add_windows(self) -> None:
        products, subject = self._layout.working.products, self._scene.subject
        solid = self._layout.side.x.cell >= _SMALLEST_SOLID_CELL and not (
            subject.backward and subject.scatters
        )
        for index, window in enumerate(self._scene.windows):
            row, column = (0, *window.key)[-2:]
            own, *on_maps = zip(self._along[1][column], self._along[0][row], strict=True)
            # The first mark is the window's own cell: hovering a reader's input lights only that.
            marks = [
                Mark("dropped-cell" if window.dropped else "own" if solid else "outline", *own)
            ]
            if subject.in_columns:
                marks = self._column_marks(index)
            marks += [Mark("lit", *pair) for pair in on_maps]
            if indices := self._layout.working.indices:
                marks.append(self._hover.mark("lone-tap", indices.cell(row, column).inset(1)))
            for grid in self._grids:
                marks += grid.marks(window)
            spot: WindowSpot = {
                "key": window.key,
                "card": window.card,
                "dropped": window.dropped,
                "marks": marks + self._in_volumes(window),
                "link": self._link(window, index),
            }
            if products:
                spot["numbers"] = products.numbers[index]
            self._hover.windows.append(spot)
