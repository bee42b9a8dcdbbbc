"""What lights up for each window."""

import math
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Label, Mark, WindowSpot
from stridelens.viz.canvas.styles import tap_colour
from stridelens.viz.scene.scene import Window, slices_read
from stridelens.viz.scene.viewport import Track

from .board import Board, plane_tracks
from .cells import Scale
from .layout import Layout
from .rulers import places_along

_MOST_COLOURED_TAPS = 400
_SMALLEST_SOLID_CELL = 15
_SMALLEST_WEIGHTED_CELL = 56
_MOST_WEIGHTED_WINDOWS = 400


@dataclass(frozen=True)
class _Along:
    """One window along one axis of one grid. Every int indexes `Hover.spans`."""

    outline: int
    taps: int
    input_taps: int
    padded_taps: int
    tap_range: range
    copied: int
    bar: list[Mark]


def _copied_cell(track: Track, window: int) -> int:
    """The input cell behind a window of size one, or −1."""
    return int(track.axis.locate(np.array([track.axis.start(window)]))[0][0])


def _weights_along(track: Track, window: int) -> dict[int, float]:
    """By cell. Taps that read the same edge cell are added up."""
    found: dict[int, float] = {}
    weights = track.axis.weights(chosen := np.array([window]))
    cells = track.axis.positions(chosen)[0].tolist()
    for cell, weight in zip(cells, [1] if weights is None else weights[0].tolist(), strict=True):
        found[cell] = found.get(cell, 0) + weight
    return {cell: weight for cell, weight in found.items() if weight and cell in track.cells}


def _colours(hover: Hover, taps: list[int], total: int) -> int:
    colours = [tap_colour(tap, total) for tap in taps]
    if colours not in hover.colours:
        hover.colours.append(colours)
    return hover.colours.index(colours)


class _OnGrid:
    """The windows as they lie on one grid."""

    def __init__(self, hover: Hover, board: Board) -> None:
        self._hover, self._board, self._scene = hover, board, board.scene
        self._tracks, self._scales = plane_tracks(board.scene), (board.grid.y, board.grid.x)
        subject = board.scene.subject
        self._pads = not subject.plan.reduction.slides
        self._dilated = any(track.axis.span > track.axis.kernel for track in self._tracks)
        self._coloured = bool(subject.plan.filters) or subject.in_columns
        see_through = subject.view.shade or (subject.backward and not self._coloured)
        self._solid = board.grid.x.cell >= _SMALLEST_SOLID_CELL and not see_through
        self._none = hover.spans([])
        self._depth_tap = board.scene.depth_tap
        self._shades: dict[tuple[range, range], int] = {}
        self._along = [
            {window: self._measure(dim, window) for window in track.windows}
            for dim, track in enumerate(self._tracks)
        ]
        pairs = zip(self._tracks, self._scales, strict=True)
        self._places = [places_along(*pair) for pair in pairs] if subject.resizes else []

    def _bar(self, dim: int, window: int) -> list[Mark]:
        ruler, hover = self._board.rulers[dim], self._hover
        if not ruler or self._pads:
            return []
        hover.target(bar := ruler.bar(window), along=(dim - 2, window))
        marks = [hover.mark("selected-bar", bar)]
        if dots := ruler.dots(window):
            across = hover.spans({(dot.left, dot.right): 0 for dot in dots})
            marks.append(Mark("selected-dot", across, hover.spans({d[1::2]: 0 for d in dots})))
        return marks

    def _measure(self, dim: int, window: int) -> _Along:
        track, scale, spans = self._tracks[dim], self._scales[dim], self._hover.spans
        axis, inset = track.axis, min(2.5, scale.cell * 0.08)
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
            padded_taps=within(-axis.low, axis.extent + axis.high),
            tap_range=taps,
            copied=spans([scale.span(copied, copied, scale.cell * 0.1)])
            if copied >= 0
            else self._none,
            bar=self._bar(dim, window),
        )

    def _tap_colours(self, rows: range, columns: range) -> int:
        if (rows, columns) not in self._shades:
            height, width = (track.axis.kernel for track in self._tracks)
            first = (self._depth_tap or 0) * height * width
            taps = [first + row * width + column for row in rows for column in columns]
            total = math.prod(axis.kernel for axis in self._scene.subject.axes)
            self._shades[rows, columns] = _colours(self._hover, taps, total)
        return self._shades[rows, columns]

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
        count = len(down.tap_range) * len(across.tap_range)
        apart = self._dilated and count > 0
        marks = [Mark("gaps", across.outline, down.outline)] if apart else []
        if self._solid and self._coloured and count <= _MOST_COLOURED_TAPS:
            colours = self._tap_colours(down.tap_range, across.tap_range)
            return [*marks, Mark("lone-tap" if apart else "tap", *taps, colours)]
        if not self._solid:
            # Counts and missing gradients must show through.
            tinted = not (subject.view.shade or subject.backward)
            whole = [Mark("lit", across.outline, down.outline)] if tinted else []
            return [Mark("lit", *taps)] if apart else whole
        inside, padded = (
            (across.input_taps, down.input_taps),
            (across.padded_taps, down.padded_taps),
        )
        marks += [Mark("lit", *taps)] if apart and inside != taps else []
        marks += [Mark("read-padding", *padded)] if padded != inside else []
        return [*marks, Mark("lone-tap" if apart else "read", *inside)]

    def _source(self, row: int, column: int) -> list[Mark]:
        """For padding, a ring on the cell that it copies."""
        depth, key = self._scene.depth, (*self._scene.selected[:-2], row, column)
        if depth and _copied_cell(depth, depth.selected) != self._scene.slice:
            return []
        placed = zip(self._scene.tracks[::-1], key[::-1], strict=False)
        if all(0 <= track.axis.start(index) < track.axis.length for track, index in placed):
            return []
        return [Mark("ring", self._along[1][column].copied, self._along[0][row].copied)]

    def marks(self, window: Window) -> list[Mark]:
        row, column = (0, *window.key)[-2:]
        down, across = self._along[0][row], self._along[1][column]
        marks = self._source(row, column) if self._pads else [*down.bar, *across.bar]
        if self._depth_tap is None:
            return marks
        if window.dropped:
            return [*marks, Mark("selected-dropped", across.outline, down.outline)]
        marks += [*self._taps(down, across), Mark("outline", across.outline, down.outline)]
        if window.argmax and (len(window.argmax) < 3 or window.argmax[0] == self._depth_tap):
            marks.append(self._ring(window, "argmax" if self._solid else "ring"))
        if self._places:
            y, x = self._places[0].get(row), self._places[1].get(column)
            if x is not None and y is not None:
                marks.append(self._hover.mark("selected-place", Box(x, y, x, y).inset(-5)))
        return marks

    def weights(self, window: Window) -> list[Label]:
        """For a resize, the weight of each cell, in that cell's corner."""
        scene, grid, share = self._scene, self._board.grid, 1.0
        if scene.depth:
            share = _weights_along(scene.depth, scene.depth.selected).get(scene.slice or 0, 0)
        rows, columns = map(_weights_along, self._tracks, (0, *window.key)[-2:])
        return [
            (grid.x.edge(j) + 6, grid.y.edge(i) + 11, f"×{number(round(share * a * b, 2), 2)}")
            for i, a in rows.items()
            for j, b in columns.items()
            if share
        ]


class Marker:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._hover, self._scene = layout, layout.hover, layout.boards[0].scene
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
        cells = hover.spans(side.y.span(row, row, 3) for row in rows)
        colours = _colours(hover, list(rows), math.prod(subject.plan.kernel))
        return [outline, Mark("tap", hover.spans([side.x.span(index, index, 3)]), cells, colours)]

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
        if not self._scene.subject.plan.reduction.slides:
            source = _copied_cell(depth, depth.selected)
            shown = [board.scene.slice for board in self._layout.boards]
            if source >= 0 and source not in shown and source in depth.cells:
                marks.append(self._hover.mark("ring", stack.place(source)))
        return marks

    def _shows_weights(self) -> bool:
        subject = self._scene.subject
        return (
            subject.resizes
            and self._layout.look.numbers
            and any(axis.kernel > 1 for axis in subject.axes)
            and self._layout.boards[0].grid.x.cell >= _SMALLEST_WEIGHTED_CELL
            and len(self._scene.windows) <= _MOST_WEIGHTED_WINDOWS
        )

    def add_windows(self) -> None:
        weighted, subject = self._shows_weights(), self._scene.subject
        solid = self._layout.side.x.cell >= _SMALLEST_SOLID_CELL and not (
            subject.backward and subject.scatters
        )
        for index, window in enumerate(self._scene.windows):
            row, column = (0, *window.key)[-2:]
            own, *on_maps = zip(self._along[1][column], self._along[0][row], strict=True)
            # The first mark is the window's own cell: hovering a reader's input lights only that.
            marks = [Mark("own" if solid and not window.dropped else "outline", *own)]
            if subject.in_columns:
                marks = self._column_marks(index)
            marks += [Mark("lit", *pair) for pair in on_maps]
            for grid in self._grids:
                marks += grid.marks(window)
            spot: WindowSpot = {
                "key": window.key,
                "card": window.card,
                "dropped": window.dropped,
                "marks": marks + self._in_volumes(window),
            }
            if weighted:
                spot["labels"] = [label for grid in self._grids for label in grid.weights(window)]
            self._hover.windows.append(spot)
