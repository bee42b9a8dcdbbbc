"""The point of a picture: its one most surprising fact, and the place where that happens."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from stridelens.ops.base.wording import coordinates, counted, listed, number
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.placed_axes import AdaptiveAxis

from . import parameters
from .subject import Subject
from .viewport import Track


@dataclass(frozen=True)
class Point:
    """Both mappings are by `Track.dim`, and leave out the axes that do not matter.

    `cells` is the place, and `window` the window that shows it best. `names` is the style of the
    cells that the text speaks of, which then needs no legend.
    """

    text: str
    cells: dict[int, range]
    window: dict[int, int] = field(default_factory=dict)
    names: str = ""


@lru_cache(maxsize=16)
def unread_runs(track: Track) -> list[range]:
    """The runs of input cells on screen that no window reads."""
    axis, step = track.axis, track.step or 1
    if axis.pad_mode != "constant" or not coverage.unread_cells(axis):
        return []
    if track.step and (axis.dilation > 1 or axis.stride < 2 * step):
        return []  # finer than the samples
    positions = track.positions[(track.positions >= 0) & (track.positions < axis.length)]
    unread = np.concatenate([[0], coverage.readers(axis, positions) == 0, [0]])
    firsts, stops = np.flatnonzero(np.diff(unread)).reshape(-1, 2).T
    ends = np.minimum(positions[stops - 1] + step, axis.length)
    return list(map(range, positions[firsts].tolist(), ends.tolist()))


def _span(track: Track, window: int) -> range:
    return range(track.axis.start(window), track.axis.end(window) + 1)


def _spans(tracks: Sequence[Track], window: dict[int, int]) -> dict[int, range]:
    return {track.dim: _span(track, window[track.dim]) for track in tracks}


def _dropped(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks:
        axis, words = track.axis, track.words
        if axis.dropped and axis.count in track.windows:
            start, cause = axis.start(axis.count), subject.plan.arguments.get("ceil_mode")
            text = (
                f"Dropped: {cause[0] if cause else 'rounding up'} adds window {axis.count}, "
                f"but it would start at {words.cell} {start}, "
                f"and the input ends at {words.cell} {axis.length - 1}."
            )
            cells = {track.dim: _span(track, axis.count)}
            yield Point(text, cells, {track.dim: axis.count - 1}, "dropped")


def _uneven_same(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    argument = parameters.named_padding(subject.plan)
    for track in tracks if "same" in argument.lower() and not subject.plan.transposed else ():
        axis, words = track.axis, track.words
        if axis.low != axis.high and min(axis.low, axis.high) >= 0:
            text = (
                f"{argument} pads unevenly: {words.counted(axis.low)} at the {words.low_side} "
                f"and {axis.high} at the {words.high_side}."
            )
            at_end = axis.high > axis.low or -1 not in track.cells
            cells = range(axis.length, axis.length + axis.high) if at_end else range(-axis.low, 0)
            yield Point(text, {track.dim: cells}, {track.dim: axis.count - 1 if at_end else 0})


def _edge_window(track: Track) -> int:
    """One that reaches outside the input if any on screen does, at the far edge by choice."""
    axis, first, last = track.axis, track.kept[0], track.kept[-1]
    return first if axis.end(last) < axis.length and axis.start(first) < 0 else last


def _edge_divisor(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    plan, average = subject.plan, subject.plan.reduction
    if not isinstance(average, Average) or not plan.axes[0].regular:
        return
    window = {track.dim: _edge_window(track) for track in tracks}
    key = [window[dim] for dim in sorted(window)]
    chosen = [np.array([index]) for index in key]
    inside = math.prod(
        max(0, int(axis.taps_within(part, 0, axis.length)[0]))
        for axis, part in zip(subject.axes, chosen, strict=True)
    )
    if inside == math.prod(plan.kernel):
        return
    divisor = average.divisors(subject.axes, chosen).item()
    cause = "At the edge"
    if isinstance(average.divisor, int):
        cause = f"With divisor_override={average.divisor}"
    elif flag := plan.arguments.get("count_include_pad"):
        cause = f"With {flag[0]}={flag[1]}"
    text = (
        f"{cause}, window {coordinates(key)} adds {counted(inside, 'input cell')} "
        f"and divides by {number(divisor)}."
    )
    yield Point(text, _spans(tracks, window), window)


def _cell_with(track: Track, overlaps: bool) -> int | None:
    """A cell on screen that two windows reach, or else as few as reach any."""
    cells = track.positions[(track.positions >= 0) & (track.positions < track.axis.length)]
    counts = coverage.readers(track.axis, cells)
    if not (reached := counts > overlaps).any():
        return None
    found = cells[counts == counts[reached].min()]
    return int(found[0 if track.dim == -3 else -1])


def _overlap(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    plan = subject.plan
    if not subject.scatters or subject.backward or plan.reduction.takes_indices:
        return
    for along in tracks:
        cells = {track.dim: _cell_with(track, track is along) for track in tracks}
        place = [at for dim in sorted(cells) if (at := cells[dim]) is not None]
        chosen = [np.array([at]) for at in place]
        if len(place) < len(tracks) or not (result := subject.outputs(chosen)):
            continue
        within = subject.in_channel - subject.channels_read.start
        sums = ", then ".join(plan.reduction.arithmetic(result, within)[0])
        text = f"Overlapping windows add up. Output {coordinates(place)} is {sums}."
        if subject.view.shade:
            text = "Where windows overlap, they add up, so these cells get more terms."
        window = {t.dim: _last_window_on(t, place[t.dim]) for t in tracks}
        yield Point(text, {t.dim: range(place[t.dim], place[t.dim] + 1) for t in tracks}, window)


def _last_window_on(track: Track, cell: int) -> int:
    axis = track.axis
    return next(w for w in reversed(axis.touching(cell, cell)) if cell in axis.cells_of(w))


def _unequal_windows(_: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks:
        axis, words = track.axis, track.words
        if isinstance(axis, AdaptiveAxis) and axis.narrowest < axis.kernel:
            window = {other.dim: other.kept[-1] for other in tracks}
            window[track.dim] = max(track.kept, key=lambda index: len(_span(track, index)))
            text = (
                f"{axis.length} is not a multiple of {axis.count}, so the windows are unequal: "
                f"they have {axis.narrowest} or {words.counted(axis.kernel)}."
            )
            yield Point(text, _spans(tracks, window), window)


def _shared_cells(_: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks:
        axis = track.axis
        if (
            isinstance(axis, AdaptiveAxis)
            and (cell := _cell_with(track, overlaps=True)) is not None
        ):
            text = (
                f"{axis.length} is not a multiple of {axis.count}, so windows overlap: "
                f"they share {track.words.cell} {cell}."
            )
            if axis.count > axis.length:
                text = f"There are more windows than {track.words.cells}, so they share them."
            window = {other.dim: other.kept[-1] for other in tracks}
            window[track.dim] = _last_window_on(track, cell)
            yield Point(text, {track.dim: range(cell, cell + 1)}, window)


def _unread(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks if subject.shows_unread else ():
        axis = track.axis
        if not (runs := unread_runs(track)):
            continue
        cause = "The stride is longer than the kernel."
        if subject.resizes:
            cause = "No sampling point is near enough."
        elif runs[-1][-1] > max(axis.end(axis.count - 1), axis.start(axis.count) - 1):
            cause = "One more window would not fit."
        elif axis.span > axis.kernel:
            cause = "The dilation leaves gaps that no window fills."
        amounts = [(coverage.unread_cells(t.axis), t.words) for t in tracks[::-1]]
        lines = listed(words.counted(amount) for amount, words in amounts if amount)
        verb = "is" if sum(amount or 0 for amount, _ in amounts) == 1 else "are"
        text = f"{lines} {verb} never read."
        yield Point(f"{text} {cause}", {track.dim: runs[-1]}, {track.dim: track.kept[-1]}, "unread")


def _overhang(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks:
        axis, words = track.axis, track.words
        if axis.overhang and not subject.scatters and axis.count - 1 in track.kept:
            cause, end = subject.plan.arguments.get("ceil_mode"), axis.extent + axis.high
            text = (
                f"{cause[0] if cause and cause[1] else 'The layer'} keeps window {axis.count - 1}, "
                f"though it reaches {words.counted(axis.overhang)} "
                f"beyond the {'padding' if axis.high else 'input'}."
            )
            cells = {track.dim: range(end, end + axis.overhang)}
            yield Point(text, cells, {track.dim: axis.count - 1})


def _is_in_sight(point: Point, tracks: Sequence[Track]) -> bool:
    return all(
        max(cells.start, track.cells.start) < min(cells.stop, track.cells.stop)
        for track in tracks
        if (cells := point.cells.get(track.dim)) is not None
    )


def find(subject: Subject, tracks: Sequence[Track]) -> Point | None:
    """The most surprising first, and on the last axis first, where a note is easiest to place."""
    if subject.plan.refused or not subject.plan.reduction.slides:
        return None
    if not all(track.kept for track in tracks):
        return None
    kinds = (
        _dropped,
        _uneven_same,
        _edge_divisor,
        _overlap,
        _unequal_windows,
        _shared_cells,
        _unread,
        _overhang,
    )
    points = (point for kind in kinds for point in kind(subject, tracks[::-1]))
    return next((point for point in points if _is_in_sight(point, tracks)), None)


def _ordinary_window(subject: Subject, track: Track) -> int:
    """Padding is best seen beside an input row, and other windows where all their cells count."""
    axis, kept = track.axis, track.kept
    if not subject.plan.reduction.slides:
        padded = [other for other in subject.axes if max(other.low, other.high) > 0]
        if padded and axis is padded[-1]:
            return kept[-1] if axis.high > 0 else kept[0]
        return next((w for w in reversed(kept) if 0 <= axis.start(w) < axis.length), kept[0])
    if subject.resizes:
        mixing = (window for window in kept if axis.end(window) > axis.start(window))
        return next(mixing, kept[len(kept) // 2])
    inside = max(0, track.cells.start), min(axis.extent, track.cells.stop)
    whole = (w for w in kept if inside[0] <= axis.start(w) and axis.end(w) < inside[1])
    return next(whole, track.selected)


def telling_window(subject: Subject, tracks: Sequence[Track], point: Point | None) -> Shape:
    """The window to select where the user has chosen none."""

    def along(track: Track) -> int:
        if point and point.window.get(track.dim) in track.windows:
            return point.window[track.dim]
        return _ordinary_window(subject, track) if track.kept and track.is_whole else track.selected

    return tuple(map(along, tracks))
