"""One bar for each window along an axis, and the windows' outlines on the grid."""

import itertools
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.placed_axes import ResizeAxis
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Span
from stridelens.viz.scene.viewport import Track, lanes_needed

from .cells import Grid, Scale, box_of

_LABEL_SIZE = 11
_SMALL_LABEL_SIZE = 8.5
_LABELLED_LANE = 14
_CLOSEST_PLACES = 18


@lru_cache(maxsize=256)
def lane_size(axis: Axis, upright: bool) -> float:
    """An upright ruler's lanes widen to hold their level labels."""
    lanes = lanes_needed(axis)
    if lanes > 7:
        return max(5, 80 // lanes)
    digits = len(str(axis.count))
    usual = 20 if lanes <= 3 else _LABELLED_LANE + 1
    return max(usual, 7 * digits + 6) if upright and digits * lanes <= 12 else usual


def thickness(axis: Axis, upright: bool) -> float:
    return lanes_needed(axis) * lane_size(axis, upright)


def place_of(axis: ResizeAxis, scale: Scale, window: int) -> float:
    return scale.edge(float(axis.places(np.array([window]))[0]) + 0.5)


def _output_extent(axis: ResizeAxis, scale: Scale, window: int) -> Span:
    """An output cell laid over the input, to scale. It may stick out a little past the edge."""
    middle, half = place_of(axis, scale, window), max(1, (axis.step or 1) * scale.cell / 2 - 1)
    spare = min(scale.cell / 4, 12)
    return max(scale.origin - spare, middle - half), min(scale.end + spare, middle + half)


def draw_places(canvas: Canvas, grid: Grid, tracks: tuple[Track, Track]) -> None:
    """A dot where each output of a resize falls."""
    rows, columns = (
        places_along(track, scale) for track, scale in zip(tracks, (grid.y, grid.x), strict=True)
    )
    if len(columns) * _CLOSEST_PLACES > grid.box.width:
        return  # they would bury the numbers, and the rulers show them too
    radius = max(1.2, min(2.8, grid.x.cell / 16))
    for y, x in itertools.product(rows.values(), columns.values()):
        canvas.rect("place", Box(x, y, x, y).inset(-radius))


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

    def _box(self, along: Span, across: Span) -> Box:
        return box_of(across, along) if self.upright else box_of(along, across)

    def _lane(self, window: int) -> Span:
        size = lane_size(self.track.axis, self.upright)
        near = self.base - (window % self.track.lanes) * size
        return near - size + (3 if size >= _LABELLED_LANE else 1), near

    def bar(self, window: int) -> Box:
        axis = self.track.axis
        if isinstance(axis, ResizeAxis):
            return self._box(_output_extent(axis, self.scale, window), self._lane(window))
        along = self.scale.span(axis.start(window), axis.end(window), min(2, self.scale.cell / 9))
        return self._box(along, self._lane(window))

    def draw(self, canvas: Canvas, windows: range) -> None:
        for window in windows:
            bar, dropped = self.bar(window), self.track.is_dropped(window)
            if min(bar.width, bar.height) <= 0:
                continue
            canvas.rect("dropped-bar" if dropped else "bar", bar)
            centre = self._draw_taps(canvas, window, bar) if self._is_dilated else bar.centre
            fate = "dropped" if self.track.axis.count else "does not fit"
            labels = (
                [(f"{window} · {fate}", _LABEL_SIZE)] if dropped and not self._is_dilated else []
            )
            for label, size in (
                *labels,
                (str(window), _LABEL_SIZE),
                (str(window), _SMALL_LABEL_SIZE),
            ):
                if text_width(label, size) <= bar.width and size <= bar.height:
                    canvas.text(*centre, label, size, "dropped" if dropped else "ink", bold=True)
                    break

    @property
    def _is_dilated(self) -> bool:
        return self.track.axis.dilation > 1 and self.track.axis.kernel > 1

    def _draw_taps(self, canvas: Canvas, window: int, bar: Box) -> tuple[float, float]:
        """A dot on every tap. Returns the gap between taps where the label goes."""
        axis, taps = self.track.axis, self.track.visible_taps(window)
        middle = sum(self._lane(window)) / 2
        radius = min(3.5, min(bar.width, bar.height) / 2, self.scale.cell / 3)
        for tap in taps:
            at = self.scale.edge(axis.start(window) + tap * axis.dilation + 0.5)
            dot = self._box((at - radius, at + radius), (middle - radius, middle + radius))
            canvas.rect("dropped-tap" if self.track.is_dropped(window) else "bar-tap", dot)
        if len(taps) < 2:
            return bar.centre
        gap = axis.start(window) + (taps[(len(taps) - 2) // 2] + 0.5) * axis.dilation + 0.5
        return (middle, self.scale.edge(gap)) if self.upright else (self.scale.edge(gap), middle)

    def draw_sides(self, canvas: Canvas, names: tuple[str, str]) -> None:
        """For padding: which argument sets each side."""
        axis, words = self.track.axis, self.track.words
        sides = (
            (names[0], axis.low, words.low_side, sorted((0, -axis.low))),
            (names[1], axis.high, words.high_side, sorted((axis.length, axis.length + axis.high))),
        )
        across = (self.base - 8, self.base)
        for index, (name, amount, side, (first, stop)) in enumerate(sides):
            along = self.scale.span(first, stop - 1, 1)
            canvas.rect("plain-bar", self._box(along, across))
            on_screen = (0, axis.length - 1)[index] in self.scale.cells or along[1] > along[0]
            if not name or not on_screen:
                continue
            label = f"{name} = {amount}".replace("-", "−")
            end = (self.scale.origin, self.scale.end)[index]
            if self.upright:
                y = end + (7, -21)[index]
                canvas.text(across[0] - 5, y, side, 12, "muted", "end")
                canvas.text(across[0] - 5, y + 14, label, 12, anchor="end", bold=True)
            else:
                x = (
                    max(end, self.scale.origin + 2.2 * text_width(label, 12, True))
                    if index
                    else end
                )
                canvas.text(x, across[0] - 23, side, 12, "muted", "end" if index else "start")
                canvas.text(
                    x, across[0] - 9, label, 12, anchor="end" if index else "start", bold=True
                )
                canvas.reach(x)


def _stagger(track: Track, window: int, cell: float) -> float:
    """How far a window's outline is inset across its axis, so that neighbours share no edge."""
    room = cell * 0.18 - 1
    return min(2, cell / 14) + (window % track.lanes) * min(4, room / max(1, track.lanes - 1))


def _outline_style(overlaps: int, number: int) -> str:
    """The more windows share a cell, the more the rulers and not the outlines tell them apart."""
    if overlaps == 1:
        return "window"
    if overlaps > 4:
        return "faint-window"
    return "other-window" if number % 2 else "thin-window"


def draw_outlines(
    canvas: Canvas,
    grid: Grid,
    tracks: tuple[Track, Track],
    shown: tuple[range, range],
    all_dropped: bool,
) -> None:
    down, across = tracks
    overlaps = down.lanes * across.lanes
    for row, column in itertools.product(*shown):
        rows = down.axis.start(row), down.axis.end(row)
        columns = across.axis.start(column), across.axis.end(column)
        box = box_of(
            grid.x.span(*columns, _stagger(down, row, grid.x.cell)),
            grid.y.span(*rows, _stagger(across, column, grid.y.cell)),
        )
        if box.width <= 0 or box.height <= 0:
            continue
        style = _outline_style(overlaps, row + column)
        if all_dropped or down.is_dropped(row) or across.is_dropped(column):
            style = "dropped"
            canvas.hatch(box)
        closed = [
            *(row in down.cells for row in rows),
            *(column in across.cells for column in columns),
        ]
        _draw_outline(canvas, style, box, closed)


def _draw_outline(canvas: Canvas, style: str, box: Box, closed: list[bool]) -> None:
    """A window that runs off the detail stays open on that side: top, bottom, left or right."""
    if all(closed):
        canvas.rect(style, box)
        return
    x0, y0, x1, y1 = box
    edges = ((x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1))
    for edge in itertools.compress(edges, closed):
        canvas.line(style, *edge)
