"""What lights up for each window and each cell."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Cell
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import CellLine, Hover, Label, Mark
from stridelens.viz.canvas.styles import tap_colour
from stridelens.viz.scene.cards import KIND_NAMES
from stridelens.viz.scene.scene import Scene, Window
from stridelens.viz.scene.viewport import Track

from .board import LONE_ROW, Board, plane_tracks
from .cells import Grid, Scale
from .depth import Strip
from .overview import Map
from .rulers import Ruler, places_along

_MOST_COLOURED_TAPS = 400
_SMALLEST_WEIGHTED_CELL = 38
_MOST_WEIGHTED_WINDOWS = 400


@dataclass(frozen=True)
class _Along:
    """One window along one axis. Every int indexes `Hover.spans`."""

    outline: int
    taps: int
    tap_range: range
    copied: int
    side: int
    on_maps: list[int]
    bar: Mark | None


def _copied_cells(track: Track, window: int) -> list[int]:
    """The input cells behind a window of size one."""
    return [int(track.axis.locate(np.array([track.axis.start(window)]))[0][0])]


class Marker:
    def __init__(
        self,
        hover: Hover,
        scene: Scene,
        board: Board,
        side: Grid,
        strip: Strip | None,
        maps: list[Map],
    ) -> None:
        self._hover, self._scene, self._grid, self._side = hover, scene, board.grid, side
        self._strip, self._maps = strip, maps
        self._tracks = plane_tracks(scene)
        self._pads = not scene.subject.plan.reduction.slides
        self._colours: dict[tuple[Any, ...], int] = {}
        scales = ((board.grid.y, side.y), (board.grid.x, side.x))
        self._along = [
            {
                window: self._measure(dim, window, *scales[dim], board.rulers[dim])
                for window in track.windows
            }
            for dim, track in enumerate(self._tracks)
        ]
        self._depth_tap = self._tap_on_slice()
        scales_of = zip(self._tracks, (board.grid.y, board.grid.x), strict=True)
        self._places = [places_along(*each) for each in scales_of] if scene.subject.resizes else []

    def _measure(
        self, dim: int, window: int, scale: Scale, side: Scale, ruler: Ruler | None
    ) -> _Along:
        track, spans = self._tracks[dim], self._hover.spans
        axis, taps = track.axis, track.visible_taps(window)
        first, last = axis.start(window), axis.end(window)
        tap_cells = (first + tap * axis.dilation for tap in taps)
        copied = _copied_cells(track, window) if self._pads else []
        ranges = ((first, last + 1), (window, window + 1))
        bar = None
        if ruler and not self._pads:
            bar = self._hover.mark("selected-bar", ruler.bar(window))
            self._hover.target(ruler.bar(window), along=(dim - 2, window))
        return _Along(
            outline=spans([scale.span(first, last, min(2, scale.cell / 10))]),
            taps=spans(scale.span(cell, cell, scale.cell * 0.08) for cell in tap_cells),
            tap_range=taps,
            copied=spans(scale.span(cell, cell, scale.cell * 0.1) for cell in copied if cell >= 0),
            side=spans([side.span(window, window, 1)]),
            on_maps=[
                spans([area.span(dim, *cells)])
                for area, cells in zip(self._maps, ranges, strict=False)
            ],
            bar=bar,
        )

    def _tap_on_slice(self) -> int | None:
        """Which depth tap of the page's windows lies on the slice shown."""
        depth, position = self._scene.depth, self._scene.slice
        if not depth or position is None:
            return 0
        tap, between = divmod(position - depth.axis.start(depth.selected), depth.axis.dilation)
        return tap if not between and 0 <= tap < len(depth.axis.cells_of(depth.selected)) else None

    def _tap_colours(self, rows: range, columns: range) -> int:
        if (rows, columns) not in self._colours:
            height, width = (track.axis.kernel for track in self._tracks)
            first = (self._depth_tap or 0) * height * width
            colours = [
                tap_colour(first + row * width + column) for row in rows for column in columns
            ]
            self._colours[rows, columns] = len(self._colours)
            self._hover.colours.append(colours)
        return self._colours[rows, columns]

    def _ring(self, grid: Grid, window: Window) -> Mark:
        assert window.winner
        spans = []
        for track, scale, index, tap in zip(
            self._tracks,
            (grid.y, grid.x),
            (0, *window.key)[-2:],
            (0, *window.winner)[-2:],
            strict=True,
        ):
            cell = track.axis.start(index) + tap * track.axis.dilation
            spans.append(
                self._hover.spans(
                    [scale.span(cell, cell, scale.cell * 0.14 - 1.5 * (scale.cell < 16))]
                    if cell in scale.cells
                    else []
                )
            )
        return Mark("ring", spans[1], spans[0])

    def _on_grid(self, window: Window, down: _Along, across: _Along) -> list[Mark]:
        plan = self._scene.subject.plan
        if self._depth_tap is None:
            return []
        taps = len(down.tap_range) * len(across.tap_range)
        outline = (across.outline, down.outline)
        if window.dropped:
            return [Mark("selected-dropped", *outline)]
        if self._places:
            return [Mark("lit", across.taps, down.taps), *self._place_mark(window)]
        if (plan.filters or self._scene.subject.in_columns) and taps <= _MOST_COLOURED_TAPS:
            colours = self._tap_colours(down.tap_range, across.tap_range)
            return [Mark("backing", across.taps, down.taps, colours), Mark("outline", *outline)]
        marks: list[Mark] = [Mark("selected", *outline)]
        if any(track.axis.span > track.axis.kernel for track in self._tracks):
            marks = [Mark("lit", across.taps, down.taps), Mark("outline", *outline)]
        if window.winner and (len(window.winner) < 3 or window.winner[0] == self._depth_tap):
            marks.append(self._ring(self._grid, window))
        depth = self._scene.depth
        if self._pads and (
            not depth or _copied_cells(depth, depth.selected) == [self._scene.slice]
        ):
            marks.append(Mark("ring", across.copied, down.copied))
        return marks

    def _place_mark(self, window: Window) -> list[Mark]:
        y, x = (
            places.get(i) for places, i in zip(self._places, (0, *window.key)[-2:], strict=True)
        )
        return (
            []
            if x is None or y is None
            else [self._hover.mark("selected-place", Box(x, y, x, y).inset(-5))]
        )

    def _weights_along(self, track: Track, window: int) -> dict[int, float]:
        """By cell. Taps that read the same edge cell are added up."""
        found: dict[int, float] = {}
        weights = track.axis.weights(chosen := np.array([window]))
        pairs = zip(
            track.axis.positions(chosen)[0].tolist(),
            [1] if weights is None else weights[0].tolist(),
            strict=True,
        )
        for cell, weight in pairs:
            found[cell] = found.get(cell, 0) + weight
        return {cell: weight for cell, weight in found.items() if weight and cell in track.cells}

    def _weight_labels(self) -> Iterator[list[Label]]:
        """For each window of a resize, the weight of each cell, in that cell's corner."""
        scene, grid, share = self._scene, self._grid, 1.0
        if scene.depth:
            share = self._weights_along(scene.depth, scene.depth.selected).get(scene.slice or 0, 0)
        down, across = ([self._weights_along(t, w) for w in t.windows] for t in self._tracks)
        for rows, columns in itertools.product(down, across):
            yield [
                (
                    grid.x.edge(column) + 0.08 * grid.x.cell + 2,
                    grid.y.edge(row) + 0.08 * grid.y.cell + 7,
                    f"×{number(round(share * a * b, 2), 2)}",
                )
                for (row, a), (column, b) in itertools.product(rows.items(), columns.items())
                if share
            ]

    def _column_marks(self, index: int, down: _Along, across: _Along) -> list[Mark]:
        side, rows = self._side, self._side.y.cells
        column = self._hover.spans([side.x.span(index, index, 1)])
        marks = [Mark("outline", column, self._hover.spans([side.y.span(0, rows[-1], 1)]))]
        if self._scene.subject.plan.refused or len(down.tap_range) * len(across.tap_range) != len(
            rows
        ):
            return marks
        cells = self._hover.spans(side.y.span(row, row, 3) for row in rows)
        inner = self._hover.spans([side.x.span(index, index, 3)])
        return [
            *marks,
            Mark("backing", inner, cells, self._tap_colours(down.tap_range, across.tap_range)),
        ]

    def _on_slices(self, window: Window) -> list[Mark]:
        depth = self._scene.depth
        if not depth or not self._strip:
            return []
        marks = []
        taps = depth.visible_taps(depth.selected)
        slices = [depth.axis.start(depth.selected) + tap * depth.axis.dilation for tap in taps]
        for tap, position in zip(taps, slices, strict=True):
            thumbnail = self._strip.thumbnails[position]
            down, across = (
                self._hover.spans([scale.span(track.axis.start(index), track.axis.end(index))])
                for track, scale, index in zip(
                    self._tracks, (thumbnail.y, thumbnail.x), window.key[1:], strict=True
                )
            )
            marks.append(Mark("lit", across, down))
            if window.winner and window.winner[0] == tap:
                marks.append(self._ring(thumbnail, window))
        source = _copied_cells(depth, depth.selected)[0] if self._pads else -1
        if source >= 0 and source != self._scene.slice and source in self._strip.thumbnails:
            marks.append(self._hover.mark("ring", self._strip.thumbnails[source].box))
        return marks

    def add_windows(self) -> None:
        for index, window in enumerate(self._scene.windows):
            row, column = (0, *window.key)[-2:]
            down, across = self._along[0][row], self._along[1][column]
            # The first mark is the window's own cell: hovering a reader's input lights only that.
            marks: list[Mark] = [Mark("outline", across.side, down.side)]
            if self._scene.subject.in_columns:
                marks = self._column_marks(index, down, across)
            marks += [bar for bar in (down.bar, across.bar) if bar]
            marks += [Mark("lit", *pair) for pair in zip(across.on_maps, down.on_maps, strict=True)]
            marks += self._on_grid(window, down, across) + self._on_slices(window)
            self._hover.windows.append(
                {"key": window.key, "card": window.card, "dropped": window.dropped, "marks": marks}
            )

    def add_weights(self) -> None:
        mixes = any(axis.kernel > 1 for axis in self._scene.subject.axes)
        legible = (
            self._grid.x.cell >= _SMALLEST_WEIGHTED_CELL
            and len(self._scene.windows) <= _MOST_WEIGHTED_WINDOWS
        )
        if self._places and mixes and legible:
            for spot, labels in zip(self._hover.windows, self._weight_labels(), strict=False):
                spot["labels"] = labels

    def _line(self, track: Track) -> CellLine:
        axis = track.axis
        own_sources, kinds = axis.locate(track.positions)
        taps = [
            [axis.start(w) + t * axis.dilation for t in track.visible_taps(w)]
            for w in track.windows
        ]
        readers: list[list[int]] = [[] for _ in track.cells]
        sources = np.where(kinds == Cell.PADDING, own_sources, -1).tolist()
        for index, positions in enumerate(taps):
            offsets = [position - track.cells.start for position in positions]
            copies = (sources[offset] for offset in offsets)
            originals = [
                cell - track.cells.start for cell in copies if cell >= 0 and cell in track.cells
            ]
            for offset in {*offsets, *originals}:
                readers[offset].append(index)
        counts = coverage.readers(axis, track.positions).tolist()
        return {
            "names": [
                f"{track.words.cell} {number(cell)}" if track is not LONE_ROW else ""
                for cell in track.cells
            ],
            "readers": readers,
            "counts": counts
            if axis.pad_mode == "constant"
            else list(map(max, counts, map(len, readers))),
            "windows": len(track.windows),
        }

    def add_cells(self) -> None:
        scene, grid = self._scene, self._grid
        values = [] if scene.grid.values is None else scene.grid.values.ravel().tolist()
        depth_readers = (
            coverage.readers(scene.depth.axis, scene.positions[0])[0] if scene.depth else 1
        )
        self._hover.cells = {
            "box": grid.box,
            "size": grid.x.cell,
            "lines": [self._line(track) for track in self._tracks],
            "kinds": (scene.grid.kinds + ord("0")).astype(np.uint8).tobytes().decode(),
            "kindNames": list(KIND_NAMES.values()),
            "values": " ".join(map(number, values)),
            "cards": scene.cell_cards,
            "senders": scene.senders,
            "depthReaders": int(depth_readers),
            "onPage": self._depth_tap is not None,
            "copies": self._pads,
        }
