"""One bar for each window along an axis, and the windows' outlines on the grid."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.placed_axes import ResizeAxis
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Span
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.viewport import Track, lanes_needed

from .cells import Grid, Scale, box_of

_LABEL_SIZE = 11
_SMALLEST_DOT_PITCH = 4
_LABELLED_LANE = 14
_CLOSEST_PLACES = 10
_HALF_A_NUMBER = 6.5
SELECTED_POINT = 5.5  # the radius of the selected sampling point


@lru_cache(maxsize=256)
def lane_size(axis: Axis, upright: bool) -> float:
    """An upright ruler has no labels, and so narrower lanes."""
    lanes = lanes_needed(axis)
    if lanes > 7:
        return max(5, 80 // lanes)
    return _LABELLED_LANE if upright else 20 if lanes <= 3 else _LABELLED_LANE + 1


def thickness(axis: Axis, upright: bool) -> float:
    return lanes_needed(axis) * lane_size(axis, upright)


def noun(subject: Subject) -> str:
    """What a bar stands for."""
    if subject.scatters:
        return "from input" if len(subject.axes) == 1 else "from col."
    return "output" if subject.resizes else "window"


def place_of(axis: ResizeAxis, scale: Scale, window: int) -> float:
    return scale.edge(float(axis.places(np.array([window]))[0]) + 0.5)


def _output_extent(axis: ResizeAxis, scale: Scale, window: int) -> Span:
    """An output cell laid over the input, to scale. It may stick out a little."""
    if axis.method == "nearest":
        # The outputs that copy one cell share its width.
        copies = axis.touching(cell := axis.start(window), cell)
        first, size = cell + (window - copies.start) / len(copies), scale.cell / len(copies)
        left = scale.edge(first)
        return max(scale.origin, left + min(1, size / 4)), min(
            scale.end, left + size - min(1, size / 4)
        )
    middle, half = place_of(axis, scale, window), max(1, (axis.step or 1) * scale.cell / 2 - 1)
    spare = min(scale.cell / 4, 12)
    return max(scale.origin - spare, middle - half), min(scale.end + spare, middle + half)


def number_lifts(grid: Grid, tracks: tuple[Track, Track]) -> list[float]:
    """For a resize, how far each row's numbers move to clear the sampling points.

    Empty where the points lie too close for that, and are left to the rulers.
    """
    points = np.array(list(places_along(tracks[0], grid.y).values()))
    reach = grid.y.cell / 2 - _HALF_A_NUMBER
    if reach <= 0 or not points.size or len(tracks[1].windows) * _CLOSEST_PLACES > grid.box.width:
        return []
    choices, lifts = sorted(np.arange(-int(reach), int(reach) + 1).tolist(), key=abs), []
    for row in grid.y.cells:
        gaps = np.abs(grid.y.edge(row + 0.5) + np.array(choices)[:, None] - points).min(axis=1)
        if not (clear := gaps >= _HALF_A_NUMBER + SELECTED_POINT).any():
            return []
        lifts.append(choices[clear.argmax()])
    return lifts


def point_radius(grid: Grid) -> float:
    return max(1.4, min(2, grid.x.cell / 24))


def draw_places(canvas: Canvas, grid: Grid, tracks: tuple[Track, Track]) -> None:
    """A dot at the sampling point of each output."""
    rows, columns = map(places_along, tracks, (grid.y, grid.x))
    for y, x in itertools.product(rows.values(), columns.values()):
        canvas.rect("place", Box(x, y, x, y).inset(-point_radius(grid)))


def places_along(track: Track, scale: Scale) -> dict[int, float]:
    """By window, for those on screen. The lone row of a 1-D picture has them under its numbers."""
    if not isinstance(track.axis, ResizeAxis):
        return {0: scale.edge(0.8)}
    found = {window: place_of(track.axis, scale, window) for window in track.windows}
    return {window: at for window, at in found.items() if scale.origin - 1 <= at <= scale.end + 1}


@dataclass(frozen=True)
class Ruler:
    """`base` is the side nearest the grid; lanes stack away from it."""

    track: Track
    scale: Scale
    base: float
    upright: bool = False
    noun: str = "window"

    def _box(self, along: Span, across: Span) -> Box:
        return box_of(across, along) if self.upright else box_of(along, across)

    def _lane(self, window: int) -> Span:
        size = lane_size(self.track.axis, self.upright)
        near = self.base - (window - self.track.windows.start) % self.track.lanes * size
        return near - size + (3 if size >= _LABELLED_LANE else 1), near

    def bar(self, window: int) -> Box:
        axis = self.track.axis
        if isinstance(axis, ResizeAxis):
            return self._box(_output_extent(axis, self.scale, window), self._lane(window))
        along = self.scale.span(axis.start(window), axis.end(window), min(2, self.scale.cell / 9))
        return self._box(along, self._lane(window))

    def _draw_bar(self, canvas: Canvas, window: int, bar: Box) -> None:
        """An end that runs on past the detail is a point, not a round cap."""
        style = "dropped-bar" if self.track.is_dropped(window) else "bar"
        axis, shown = self.track.axis, self.scale.cells
        cut = (axis.start(window) < shown.start, axis.end(window) >= shown.stop)
        if not any(cut) or isinstance(axis, ResizeAxis):
            canvas.rect(style, bar)
            return
        start, end = (bar.top, bar.bottom) if self.upright else (bar.left, bar.right)
        near, far = self._lane(window)
        middle, cap = (near + far) / 2, min(far - near, end - start) / 2

        def at(along: float, across: float) -> str:
            return f"{across:.1f},{along:.1f}" if self.upright else f"{along:.1f},{across:.1f}"

        def tip(edge: float, way: int, is_cut: bool, source: float, target: float) -> str:
            if is_cut:
                return f"{at(edge, source)}L{at(edge + 6 * way, middle)}L{at(edge, target)}"
            base, bulge = edge - way * cap, edge + way * cap / 3
            return f"{at(base, source)}C{at(bulge, source)} {at(bulge, target)} {at(base, target)}"

        canvas.path(
            style, f"M{tip(end, 1, cut[1], near, far)}L{tip(start, -1, cut[0], far, near)}Z"
        )

    def _write(self, canvas: Canvas, window: int, values: list[float]) -> None:
        y = sum(self._lane(window)) / 2
        for cell, value in zip(self.track.axis.cells_of(window), values, strict=True):
            if cell in self.scale.cells:
                canvas.text(self.scale.edge(cell + 0.5), y, number(value, 3), _LABEL_SIZE + 1)

    def draw(
        self, canvas: Canvas, windows: range, values: Mapping[int, list[float]] | None = None
    ) -> None:
        """A bar that has `values` shows one over each of its cells, in place of its label."""
        for window in windows:
            bar, dropped = self.bar(window), self.track.is_dropped(window)
            if min(bar.width, bar.height) <= 0:
                continue
            self._draw_bar(canvas, window, bar)
            if values and window in values:
                self._write(canvas, window, values[window])
                continue
            for dot in (dots := self.dots(window)):
                canvas.rect("dropped-tap" if dropped else "bar-tap", dot)
            if not self.upright:  # there a number would be taken for a row's index
                self._label(canvas, window, bar, dots)

    def _label(self, canvas: Canvas, window: int, bar: Box, dots: list[Box]) -> None:
        """The fullest that fits. Between a dilated window's dots, a bare number would mislead."""
        dropped, axis = self.track.is_dropped(window), self.track.axis
        if isinstance(axis, ResizeAxis) and not axis.step and window:
            return  # all of them lie on the one input cell
        fate = "dropped" if axis.count else "does not fit"
        full = f"{window} · {fate}" if dropped else f"{self.noun} {window}"
        labels = [
            (full, _LABEL_SIZE),
            (str(window), _LABEL_SIZE),
            (str(window), canvas.smallest_text),
        ]
        if len(dots) > 1:
            before, after = dots[len(dots) // 2 - 1 :][:2]
            bar, labels = bar._replace(left=before.right, right=after.left), labels[:1]
        for label, size in labels:
            is_full = label == full
            if text_width(label, size) + 8 * is_full <= bar.width and size <= bar.height:
                canvas.text(*bar.centre, label, size, "note" if dropped else "ink", bold=dropped)
                canvas.labelled |= {"bar"} if is_full and not dropped else set()
                return

    def dots(self, window: int) -> list[Box]:
        """One on every cell that a dilated window reads, where they can be told apart."""
        axis = self.track.axis
        if axis.span == axis.kernel or axis.dilation * self.scale.cell < _SMALLEST_DOT_PITCH:
            return []
        near, far = self._lane(window)
        middle, radius = (near + far) / 2, min(3.5, (far - near) / 2, max(1, self.scale.cell / 3))
        taps = (axis.start(window) + t * axis.dilation for t in self.track.visible_taps(window))
        return [
            self._box((at - radius, at + radius), (middle - radius, middle + radius))
            for at in (self.scale.edge(tap + 0.5) for tap in taps)
        ]


def draw_outlines(
    canvas: Canvas,
    grid: Grid,
    tracks: tuple[Track, Track],
    shown: tuple[range, range],
    all_dropped: bool,
) -> None:
    """Outlines that overlap would hide the grid, so those are left to the rulers."""
    down, across = tracks
    apart = down.lanes == across.lanes == 1 or len(shown[0]) == len(shown[1]) == 1
    for row, column in itertools.product(*shown):
        dropped = all_dropped or down.is_dropped(row) or across.is_dropped(column)
        if apart or dropped:
            rows = down.axis.start(row), down.axis.end(row)
            columns = across.axis.start(column), across.axis.end(column)
            style, inset = ("dropped", min(1.5, grid.x.cell / 8)) if dropped else ("window", 0)
            draw_outline(canvas, style, grid, rows, columns, inset)


def _crossed_line(track: Track, window: int) -> int | None:
    """A window's middle row or column on screen. If it is dropped, one that no other reads."""
    axis = track.axis
    first, last = max(axis.start(window), track.cells.start), min(axis.end(window), track.cells[-1])
    if track.is_dropped(window):
        first = max(first, axis.end(axis.count - 1) + 1)
    return (first + last + track.is_dropped(window)) // 2 if first <= last else None


def crossed_cells(tracks: tuple[Track, Track]) -> list[tuple[int, int]]:
    """For each dropped window, the cell that has a cross in place of a number."""
    down, across = tracks
    if not (down.axis.dropped or across.axis.dropped) or not (down.kept and across.kept):
        return []
    cells = (
        (_crossed_line(down, row), _crossed_line(across, column))
        for row, column in itertools.product(down.windows, across.windows)
        if down.is_dropped(row) or across.is_dropped(column)
    )
    return [(row, column) for row, column in cells if row is not None and column is not None]


def draw_outline(
    canvas: Canvas,
    style: str,
    grid: Grid,
    rows: tuple[int, int],
    columns: tuple[int, int],
    inset: float = 0,
) -> None:
    """From the first row and column to the last. It stays open where it runs off the detail."""
    x0, y0, x1, y1 = box = box_of(grid.x.span(*columns, inset), grid.y.span(*rows, inset))
    closed = [*(row in grid.y.cells for row in rows), *(at in grid.x.cells for at in columns)]
    if all(closed):
        canvas.rect(style, box)
    elif box.width > 0 and box.height > 0:
        edges = ((x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1))
        for edge in itertools.compress(edges, closed):
            canvas.line(style, *edge)
