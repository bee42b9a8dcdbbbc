"""The point of a picture: its one most surprising fact, and the place where that happens."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from stridelens.ops.base.wording import added, coordinates, counted, listed, number
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.zero_extended import ZeroExtended
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Axis, Cell, Shape, unflat_index
from stridelens.ops.geometry.placed_axes import AdaptiveAxis

from . import parameters
from .opening import ordinary_window
from .subject import Subject
from .viewport import Track

_MOST_SENDERS = 3
# By whether the stride is longer than a window, and whether the window is dilated.
_GAPS = {
    (True, False): "the stride is longer than the kernel",
    (False, True): "the dilation leaves gaps that no window fills",
    (True, True): "the stride and the dilation leave gaps",
    (False, False): "no window reaches them",
}


@dataclass(frozen=True)
class Point:
    """Both mappings are by `Track.dim`, and leave out the axes that do not matter.

    `cells` is the place, and `window` the window that shows it best. `names` is the style of the
    cells that the text speaks of, which then needs no legend. A `sampled` place is that window's
    sampling point, and a `neighbour` is another window that sends the place a gradient.
    """

    text: str
    cells: dict[int, range]
    window: dict[int, int] = field(default_factory=dict)
    names: str = ""
    sampled: bool = False
    neighbour: Shape = ()
    without_values: str = ""  # the text for a picture that hides its numbers, if it has any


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
            in_padding = axis.start(axis.count) < axis.length + axis.high
            place = f"in the padding at the {words.high_side}" if in_padding else "after the input"
            text = (
                f"Rounding up would give {words.counted(axis.total)}, "
                f"but the last starts {place}, so it is dropped."
            )
            cells = {track.dim: _span(track, axis.count)}
            others = [t.words.cell for t in tracks if t.axis.dropped and t is not track]
            text += f" So is the last {listed(others)}." if others else ""
            # The last row is nearest the note.
            window = {t.dim: t.kept[-1] for t in tracks if t.dim > -3} | {track.dim: axis.count}
            yield Point(text, cells, window, "dropped")


def _uneven_same(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks:
        axis, words = track.axis, track.words
        if parameters.is_uneven_same(subject, axis):
            amounts = f"{words.counted(axis.low)} at the {words.low_side}"
            amounts += f" and {axis.high} at the {words.high_side}"
            if len(tracks) > 1 and not parameters.padding_differs(subject):
                amounts = f"{axis.low} before and {axis.high} after, on each axis"
            text = f"{parameters.named_padding(subject.plan)} pads unevenly: {amounts}."
            at_end = axis.high > axis.low or -1 not in track.cells
            cells = range(axis.length, axis.length + axis.high) if at_end else range(-axis.low, 0)
            yield Point(text, {track.dim: cells}, {track.dim: axis.count - 1 if at_end else 0})


def _edge_window(track: Track) -> int:
    """One that reaches outside the input if any on screen does, at the far edge by choice."""
    axis, first, last = track.axis, track.kept[0], track.kept[-1]
    return first if axis.end(last) < axis.length and axis.start(first) < 0 else last


def _taps_within(axes: Sequence[Axis], key: Sequence[int], padded: bool) -> int:
    counts = (
        axis.taps_within(np.array([index]), -axis.low * padded, axis.length + axis.high * padded)
        for axis, index in zip(axes, key, strict=True)
    )
    return math.prod(max(0, int(count[0])) for count in counts)


def _edge_divisor(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    plan, average = subject.plan, subject.plan.reduction
    if not isinstance(average, Average) or not plan.axes[0].regular:
        return
    window = {track.dim: _edge_window(track) for track in tracks}
    key = [window[dim] for dim in sorted(window)]
    chosen = [np.array([index]) for index in key]
    inside = _taps_within(subject.axes, key, padded=False)
    if inside == math.prod(plan.kernel):
        return
    divisor = average.divisors(subject.axes, chosen).item()
    taps, cause = math.prod(plan.kernel), "At the edge"
    if isinstance(average.divisor, int):
        cause = f"With divisor_override={average.divisor}"
    elif flag := plan.arguments.get("count_include_pad"):
        cause = f"With {flag[0]}={flag[1]}"
        if inside == _taps_within(subject.axes, key, padded=True):  # the flag plays no part
            rounding = parameters.rounding(plan)
            cause = f"With {rounding}" if rounding else "At the edge"
    template = "{cause}, window {key} divides by {divisor}, though it has only {cells}."
    if divisor < inside:
        template = "{cause}, window {key} divides by {divisor}, though it has {cells}."
    if divisor == inside:
        template = "{cause}, window {key} divides by its {cells}, and not by {taps}."
    cells = counted(inside, "input cell")
    text = template.format(
        cause=cause, key=coordinates(key), divisor=number(divisor), cells=cells, taps=taps
    )
    yield Point(text, _spans(tracks, window), window)


def _cell_with(track: Track, overlaps: bool, last: bool = False) -> int | None:
    """The first cell on screen that two windows reach, or else as few as reach any."""
    cells = track.positions[(track.positions >= 0) & (track.positions < track.axis.length)]
    counts = coverage.readers(track.axis, cells)
    if not (reached := counts > overlaps).any():
        return None
    found: list[int] = cells[counts == counts[reached].min()][:: -1 if last else 1].tolist()
    spans = ((cell, _span(track, track.axis.windows_on(cell)[0])) for cell in found if not last)
    uncropped = (cell for cell, span in spans if span[0] >= 0 and span[-1] < track.axis.length)
    return next(uncropped, found[0])


def _sum_at(subject: Subject, place: list[int], senders: list[Shape]) -> str:
    """How one output cell of a transposed layer adds up, or nothing if that costs too much."""
    if not (result := subject.outputs([np.array([at]) for at in place])):
        return ""
    reduction, within = subject.plan.reduction, subject.in_channel - subject.channels_read.start
    first, *rest = reduction.arithmetic(result, within)[0]
    if len(senders) <= _MOST_SENDERS and (factors := reduction.factors(result, within)):
        terms = np.multiply(*factors)[result.taps.kinds == Cell.INPUT].tolist()
        sources = listed(map(coordinates, senders))
        first = f"{added(terms)} = {first.rpartition(' = ')[2]}, from inputs {sources}"
    return ". Then ".join([first, *rest])


def _appended_zeros(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    if not subject.adds_up or not isinstance(subject.plan.reduction, ZeroExtended):
        return
    for track in tracks:
        if extra := subject.plan.axes[track.dim].output_padding:
            text = "output_padding appends zeros. What a window would add to them is lost."
            cells = range(track.axis.length - extra, track.axis.length)
            yield Point(text, {track.dim: cells}, {t.dim: t.kept[-1] for t in tracks})


def _overlap(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    if not subject.adds_up or isinstance(subject.plan.reduction, ZeroExtended):
        return
    for along in tracks:
        # Near the bottom left, both the note's arrow and the window's are short.
        found = [_cell_with(t, t is along, last=t.dim == -2) for t in tracks[::-1]]
        if len(place := [at for at in found if at is not None]) < len(tracks):
            continue
        senders = list(itertools.product(*map(Axis.windows_on, subject.axes, place)))
        sums = "" if subject.view.shade else _sum_at(subject, place, senders)
        plain = "Where windows overlap, their values add up."
        text = f"Overlaps add up: this cell is {sums}." if sums else plain
        window = {t.dim: senders[0][t.dim] for t in tracks}
        cells = {t.dim: range(place[t.dim], place[t.dim] + 1) for t in tracks}
        yield Point(text, cells, window, without_values=plain)


def _gradient_sum(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    """An input cell that gets its gradient from just two outputs."""
    if not subject.backward or subject.scatters or subject.plan.transposed or len(tracks) > 2:
        return
    cells = [range(max(0, t.cells.start), min(t.axis.length, t.cells.stop)) for t in tracks[::-1]]
    if not all(cells) or not (found := subject.received(cells, subject.in_channel)):
        return
    keys = list(itertools.product(*(part.tolist() for part in found.windows)))
    for flat in np.flatnonzero(np.bincount(found.cells) == 2)[::-1].tolist():
        entries = found.cells == flat
        one, other = (keys[sender] for sender in found.senders[entries].tolist())
        if one == other:
            continue
        place = [part[at] for part, at in zip(cells, unflat_index(flat, found.shape), strict=True)]
        first, second = terms = found.amounts[entries].tolist()
        fed = len(subject.plan.reduction.channels_fed(subject.plan.axes, subject.in_channel))
        mixed = f" Each is summed over {fed} channels." if subject.plan.filters and fed > 1 else ""
        text = (
            f"Gradients add up: input {coordinates(place)} gets {number(first)} from output "
            f"{coordinates(one)} and {number(second)} from output {coordinates(other)}, "
            f"so {added(terms)} = {number(sum(terms))}.{mixed}"
        )
        at = {t.dim: range(place[t.dim], place[t.dim] + 1) for t in tracks}
        window, plain = (
            {t.dim: other[t.dim] for t in tracks},
            "Where windows overlap, gradients add up.",
        )
        yield Point(text, at, window, neighbour=one, without_values=plain)
        return


def _unequal_windows(_: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks:
        axis, words = track.axis, track.words
        if isinstance(axis, AdaptiveAxis) and axis.narrowest < axis.kernel:
            # At the bottom left, both the note's arrow and the window's are short.
            window = {t.dim: t.kept[0 if t.dim == -1 else -1] for t in tracks}
            window[track.dim] = max(track.kept, key=lambda index: len(_span(track, index)))
            text = (
                f"{axis.length} is not a multiple of {axis.count}, so some windows overlap. "
                f"They are unequal too, with {axis.narrowest} or {words.counted(axis.kernel)}."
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
                f"{track.words.counted(axis.length)} do not divide evenly by {axis.count}, "
                "so some windows overlap."
            )
            if axis.count > axis.length:
                text = f"There are more windows than {track.words.cells}, so they share them."
            window = {other.dim: other.kept[-1] for other in tracks}
            window[track.dim] = track.axis.windows_on(cell)[-1]
            yield Point(text, {track.dim: range(cell, cell + 1)}, window)


def _why_unread(subject: Subject, axis: Axis) -> str:
    if subject.resizes:
        return "no sampling point is near enough"
    tail, gap = max(0, axis.length - 1 - axis.end(axis.count - 1)), max(0, axis.stride - axis.span)
    causes = []
    if (coverage.unread_cells(axis) or 0) > tail or 0 < tail <= gap:
        causes.append(_GAPS[bool(gap), axis.span > axis.kernel])
    if tail > gap:
        causes.append("one more window would not fit")
    return ", and ".join(causes)


def _unread(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    by_cause: dict[str, list[tuple[int, Track]]] = {}
    for track in tracks[::-1] if subject.shows_unread else ():
        if amount := coverage.unread_cells(track.axis):
            by_cause.setdefault(_why_unread(subject, track.axis), []).append((amount, track))
    sentences = []
    for cause, amounts in by_cause.items():
        lines = listed(track.words.counted(amount) for amount, track in amounts)
        verb = "is" if sum(amount for amount, _ in amounts) == 1 else "are"
        # A blend reads its neighbours even at a weight of 0, so a NaN there still spreads.
        fate = "given no weight" if subject.blends else "never read"
        sentences.append(f"{lines} {verb} {fate}: {cause}.")
    for track in tracks if sentences else ():
        if not (runs := unread_runs(track)):
            continue
        text = " ".join(sentences)
        cells = {t.dim: range(t.axis.length) for t in tracks if t.dim > -3} | {track.dim: runs[-1]}
        # A dilated window's frame would take in the very cell that is never read.
        clear = (w for w in reversed(track.kept) if not any(r[0] in _span(track, w) for r in runs))
        yield Point(text, cells, {track.dim: next(clear, track.kept[-1])}, "unread")


def _sampling_point(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    if not subject.blends or subject.backward:
        return
    window = {track.dim: ordinary_window(subject, track) for track in tracks}
    key = [window[dim] for dim in sorted(window)]
    name, corners = subject.plan.arguments.get("align_corners", ("", None))
    output = f"With {name}={bool(corners)}, output" if name else "Output"
    text, weights = f"{output} {coordinates(key)} is sampled here.", []
    for axis, index in zip(subject.axes, key, strict=True):
        weights.append(float(np.max(np.asarray(axis.weights(np.array([index]))))))
    product = " × ".join(map(number, weights)) + f" = {number(math.prod(weights))}" * (len(key) > 1)
    if max(subject.plan.kernel) == 2:  # at an edge, a cubic's weights share a cell
        text += f" The nearest cell has a weight of {product}."
    yield Point(text, _spans(tracks, window), window, sampled=True)


def _overhang(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks:
        axis, words = track.axis, track.words
        if axis.overhang and not subject.scatters and axis.count - 1 in track.kept:
            end, cause = axis.extent + axis.high, parameters.rounding(subject.plan) or "The layer"
            text = (
                f"{cause} keeps window {axis.count - 1}, "
                f"though it reaches {words.counted(axis.overhang)} "
                f"beyond the {'padding' if axis.high else 'input'}."
            )
            cells = {track.dim: range(end, end + axis.overhang)}
            yield Point(text, cells, {track.dim: axis.count - 1})


def _unused_padding(subject: Subject, tracks: Sequence[Track]) -> Iterator[Point]:
    for track in tracks if subject.shows_unread else ():
        axis, words = track.axis, track.words
        if axis.high > 0 and axis.end(axis.count - 1) < axis.length:
            text = f"No window reaches the {words.high_side} padding: one more would not fit."
            cells = {track.dim: range(axis.length, axis.length + axis.high)}
            yield Point(text, cells, {track.dim: axis.count - 1})


def _is_in_sight(point: Point, tracks: Sequence[Track]) -> bool:
    return all(
        max(cells.start, track.cells.start) < min(cells.stop, track.cells.stop)
        for track in tracks
        if (cells := point.cells.get(track.dim)) is not None
    )


def find(subject: Subject, tracks: Sequence[Track]) -> Point | None:
    """The most surprising first, and on the last axis first, where a note is easiest to place."""
    if subject.plan.refused or subject.pads:
        return None
    if not all(track.kept for track in tracks):
        return None
    kinds = (
        _dropped,
        _uneven_same,
        _edge_divisor,
        _appended_zeros,
        _overlap,
        _gradient_sum,
        _unequal_windows,
        _shared_cells,
        _unread,
        _overhang,
        _unused_padding,
        _sampling_point,
    )
    points = (point for kind in kinds for point in kind(subject, tracks[::-1]))
    return next((point for point in points if _is_in_sight(point, tracks)), None)


def telling_window(subject: Subject, tracks: Sequence[Track], point: Point | None) -> Shape:
    """The window to select where the user has chosen none."""

    def along(track: Track) -> int:
        if point and point.window.get(track.dim) in track.windows:
            return point.window[track.dim]
        return ordinary_window(subject, track) if track.kept else track.selected

    return tuple(map(along, tracks))
