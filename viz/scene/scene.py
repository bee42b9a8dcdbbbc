"""Everything that a picture shows, as plain data with no pixels in it."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import by, coordinates, extent
from stridelens.ops.compute import gather
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis, Cell, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Windows

from . import cards
from .cards import Card
from .view import View
from .viewport import MOST_WINDOWS, Track, clamp

DRAWN_AXES = 3


@dataclass(frozen=True)
class Patch:
    """Values and kinds on a grid of positions. `values` is None where they cost too much."""

    values: Array | None
    kinds: Array


@dataclass(frozen=True)
class Subject:
    """A plan under a view: which axes the windows slide along, and what lies on them.

    Read as stamps, a transposed convolution is the forward picture with input and output swapped.
    """

    tensors: Tensors
    view: View

    @property
    def plan(self) -> Plan:
        return self.tensors.plan

    @property
    def stamps(self) -> bool:
        return self.plan.transposed and self.view.reading == "stamp"

    @functools.cached_property
    def axes(self) -> tuple[Axis, ...]:
        axes = self.plan.axes[-DRAWN_AXES:]
        return tuple(axis.forward() for axis in axes) if self.stamps else axes

    @property
    def batch(self) -> int:
        return clamp(self.view.batch, 0, self.plan.batch - 1)

    @property
    def channel(self) -> int:
        return clamp(self.view.channel, 0, self.plan.out_channels - 1)

    @property
    def channels_read(self) -> range:
        return gather.channels_read(self.plan, self.channel)

    @property
    def in_channel(self) -> int:
        return clamp(self.view.in_channel, self.channels_read.start, self.channels_read.stop - 1)

    @property
    def excuse(self) -> str:
        """Why there are no output values, or nothing."""
        if self.plan.refused:
            return "The call is refused, so nothing is computed."
        if not self.plan.batch or not self.plan.in_channels:
            return "The input is empty."
        try:
            limits.SCREEN_WORK.check(self.plan.taps_per_output)
        except Error as error:
            return str(error)
        return ""

    @property
    def most_windows(self) -> int:
        """Windows on each axis of the grid whose values stay within the limit on work."""
        affordable = limits.SCREEN_WORK.most / max(1, self.plan.taps_per_output)
        side = affordable ** (1 / min(2, self.plan.rank))
        return MOST_WINDOWS if self.stamps or side < 1 else clamp(int(side), 1, MOST_WINDOWS)

    def _outer(self, as_windows: bool) -> list[Array]:
        """Axes that are padded but not drawn stay on their first input cell."""
        outer = self.plan.axes[:-DRAWN_AXES]
        return [np.array([max(0, axis.low if as_windows else -axis.low)]) for axis in outer]

    def with_outer(self, windows: Sequence[Array]) -> list[Array]:
        return [*self._outer(as_windows=True), *windows]

    def inputs(self, positions: Sequence[Array], channel: int | None = None) -> Patch:
        everywhere = [*self._outer(as_windows=False), *positions]
        channels = [self.in_channel if channel is None else channel][: self.plan.in_channels]
        values, kinds = gather.cells(self.tensors, self.batch, channels, everywhere)
        shape = tuple(map(len, positions))
        present = self.plan.batch and channels
        return Patch(values.reshape(shape) if present else None, kinds.reshape(shape))

    def outputs(self, windows: Sequence[Array], channel: int | None = None) -> Windows | None:
        work = math.prod(map(len, windows)) * self.plan.taps_per_output
        if self.excuse or not 0 < work <= limits.SCREEN_WORK.most:
            return None
        channel = self.channel if channel is None else channel
        return gather.evaluate(self.tensors, self.batch, channel, self.with_outer(windows))

    def patch(self, positions: Sequence[Array]) -> Patch:
        """What the windows slide over."""
        if not self.stamps:
            return self.inputs(positions)
        located = (axis.locate(part)[1] for axis, part in zip(self.axes, positions, strict=True))
        kinds = functools.reduce(np.maximum.outer, located)
        result = self.outputs(positions)
        values = result.values.reshape(kinds.shape) if result else None
        return Patch(values, np.where(kinds == Cell.INPUT, Cell.INPUT, Cell.CROPPED))

    def readers(self, positions: Sequence[Array]) -> Array:
        counts = map(coverage.readers, self.axes, positions)
        return functools.reduce(np.multiply.outer, counts)

    def kernel(self) -> Array | None:
        """One filter, its taps in the order in which a window meets them."""
        if not self.plan.filters or self.excuse:
            return None
        weights: Array = gather.filter_of(self.tensors, self.channel, [self.in_channel])[0]
        return np.flip(weights) if self.plan.transposed and not self.stamps else weights

    @property
    def short_title(self) -> str:
        plan = self.plan
        return f"Output {extent(plan.counts)}" if self.stamps else f"Input {extent(plan.lengths)}"

    @property
    def titles(self) -> tuple[str, str]:
        """Of the grid that the windows slide over, and of the grid with a cell for each."""
        plan, main = self.plan, self.short_title
        if self.stamps:
            if any(axis.low > 0 or axis.high > 0 for axis in self.axes):
                full = (axis.end(axis.count - 1) - axis.start(0) + 1 for axis in self.axes)
                main = f"{main}, cropped from {by(full)}"
            return main, f"Input {extent(plan.lengths)}"
        padded = tuple(axis.padded for axis in plan.axes)
        if padded != plan.lengths and plan.reduction.slides:
            main = f"{main}, {'spread and padded' if plan.transposed else 'padded'} to {by(padded)}"
        return main, "No output" if plan.refused else f"Output {extent(plan.counts)}"


@dataclass(frozen=True)
class Window:
    key: Shape
    card: Card
    dropped: bool
    winner: Shape | None = None


@dataclass(frozen=True)
class Scene:
    """One page of windows: those on the visible rows and columns, at one depth."""

    subject: Subject
    tracks: tuple[Track, ...]
    slice: int | None
    grid: Patch
    side: Array | None
    windows: list[Window]
    cell_cards: list[Card] | None = None

    @property
    def depth(self) -> Track | None:
        return self.tracks[0] if len(self.tracks) == DRAWN_AXES else None

    @property
    def selected(self) -> Shape:
        return tuple(track.selected for track in self.tracks)

    @property
    def positions(self) -> list[Array]:
        return _page_positions(self.tracks, self.slice)


def _page_positions(tracks: Sequence[Track], shown_slice: int | None) -> list[Array]:
    plane = [track.positions for track in tracks[-2:]]
    return plane if shown_slice is None else [np.array([shown_slice]), *plane]


def _default_slice(depth: Track) -> int:
    """The selected window's first input slice, else its first slice on screen."""
    axis, window = depth.axis, depth.selected
    positions = [axis.start(window) + tap * axis.dilation for tap in depth.visible_taps(window)]
    kinds = axis.locate(np.array(positions, int))[1]
    return positions[int(kinds.argmin())] if positions else depth.cells[-1]


def _stamp_scene(subject: Subject, scene: Scene, windows: list[Array]) -> Scene:
    spread = [part * axis.stride for part, axis in zip(windows, subject.axes, strict=True)]
    inputs = subject.inputs(spread).values
    known = np.full([len(part) for part in windows], np.nan) if inputs is None else inputs
    texts = cards.stamp_cards(subject.axes, windows, known, subject.kernel())
    keys = itertools.product(*(part.tolist() for part in windows))
    cell_cards = None
    if result := subject.outputs(scene.positions):
        within = subject.in_channel - subject.channels_read.start
        places = itertools.product(*(part.tolist() for part in scene.positions))
        lines = subject.plan.reduction.arithmetic(result, within)
        cell_cards = [
            [f"{'Output' if kind == Cell.INPUT else 'Cropped cell'} {coordinates(place)}", *sums]
            for place, kind, sums in zip(places, scene.grid.kinds.flat, lines, strict=True)
        ]
    stamped = [Window(key, card, False) for key, card in zip(keys, texts, strict=True)]
    return replace(scene, side=inputs, windows=stamped, cell_cards=cell_cards)


def _window_scene(subject: Subject, scene: Scene, windows: list[Array]) -> Scene:
    plan, result = subject.plan, subject.outputs(windows)
    within = subject.in_channel - subject.channels_read.start
    texts = cards.window_cards(plan, subject.with_outer(windows), result, within, subject.excuse)
    winners = result.winners.tolist() if result and result.winners is not None else None
    found = []
    for index, key in enumerate(itertools.product(*(part.tolist() for part in windows))):
        dropped = cards.is_dropped(subject.axes, key)
        won = winners and not dropped and winners[index] >= 0
        winner = (
            result.taps.tap(winners[index])[-DRAWN_AXES:] if result and winners and won else None
        )
        found.append(Window(key, texts[index], dropped, winner))
    side = result.values.reshape([len(part) for part in windows]) if result else None
    return replace(scene, side=side, windows=found)


def build(subject: Subject, tracks: Sequence[Track]) -> Scene:
    windows = [track.window_indices for track in tracks]
    shown_slice = None
    if len(tracks) == DRAWN_AXES:
        depth, wanted = tracks[0], subject.view.slice
        windows[0] = windows[0][windows[0] == depth.selected]
        shown_slice = (
            wanted if wanted is not None and wanted in depth.cells else _default_slice(depth)
        )
    grid = subject.patch(_page_positions(tracks, shown_slice))
    scene = Scene(subject, tuple(tracks), shown_slice, grid, None, [])
    return (_stamp_scene if subject.stamps else _window_scene)(subject, scene, windows)
