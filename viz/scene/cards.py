"""What is said about one window: a title, its arithmetic, and remarks."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from stridelens.ops.base.wording import AxisWords, axis_words, coordinates, counted, listed, number
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis, Cell, Shape
from stridelens.ops.geometry.placed_axes import ResizeAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Windows
from stridelens.ops.layers import summary

Card = list[str]
_MOST_LISTED = 3

KIND_NAMES: dict[int, str] = {
    Cell.INPUT: "input",
    Cell.INSERTED: "inserted zero",
    Cell.PADDING: "padding",
    Cell.CROPPED: "cropped",
    Cell.OVERHANG: "beyond the padding",
}
_PLACES: dict[int, str] = {Cell.PADDING: "of padding", Cell.OVERHANG: "beyond the padding"}


def reach(axis: Axis, words: AxisWords, window: int) -> str:
    start, end = number(axis.start(window)), number(axis.end(window))
    if axis.start(window) == axis.end(window):
        return f"{words.cell} {start}"
    if axis.dilation > 1 and axis.kernel <= _MOST_LISTED:
        return f"{words.cells} {listed(map(number, axis.cells_of(window)))}"
    return f"{words.cells} {start} to {end}"


def _reaches(axes: Sequence[Axis], windows: Sequence[Sequence[int]]) -> Iterator[str]:
    named = zip(axes, axis_words(len(axes)), windows, strict=True)
    per_axis = [[reach(axis, words, window) for window in part] for axis, words, part in named]
    if any(axis.span > axis.kernel for axis in axes):
        dilations = tuple(axis.dilation for axis in axes)
        per_axis.append([f"dilation={dilations if len(set(dilations)) > 1 else dilations[0]}"])
    return map(", ".join, itertools.product(*per_axis))


def _census(kinds: Array) -> list[Card]:
    """How many cells of each kind every window has, where they are not all input."""
    tallies = np.stack([(kinds == kind).sum(axis=1) for kind in KIND_NAMES], axis=1)
    return [_census_text(tuple(tally)) for tally in tallies.tolist()]


@lru_cache(maxsize=1024)
def _census_text(tally: Shape) -> Card:
    parts = [counted(tally[Cell.INPUT], "input cell")]
    if tally[Cell.INSERTED]:
        parts.append(counted(tally[Cell.INSERTED], "inserted zero"))
    parts += [f"{tally[k]} {_PLACES[k]}" for k in _PLACES if tally[k]]
    return [", ".join(parts) + "."] if len(parts) > 1 else []


def is_dropped(axes: Sequence[Axis], key: Shape) -> bool:
    return any(window >= axis.count for axis, window in zip(axes, key, strict=True))


def _dropped_card(plan: Plan, key: Shape) -> Card:
    named = zip(plan.axes, axis_words(plan.rank), key, strict=True)
    axis, words, window = next(each for each in named if each[2] >= each[0].count)
    name = f"Window {coordinates(key)}"
    if axis.count == 0:
        needs = f"It spans {words.counted(axis.span)}, and the padded input has {axis.padded}."
        return [f"{name} does not fit", needs]
    start = summary.late_start(axis, words, window)
    return [
        f"{name} is dropped" + (f", like all in its {words.cell}" if plan.rank > 1 else ""),
        f"It would start at {start}.",
        "No window may start after the input.",
    ]


def window_cards(
    plan: Plan, windows: Sequence[Array], result: Windows | None, channel: int, excuse: str
) -> list[Card]:
    """One card for every combination of `windows`. Without a result each shows `excuse`."""
    indices = [part.tolist() for part in windows]
    keys = list(itertools.product(*indices))
    bodies = plan.reduction.arithmetic(result, channel) if result else [[excuse]] * len(keys)
    if result and not plan.reduction.slides:
        return [[f"Output {coordinates(k)}", *body] for k, body in zip(keys, bodies, strict=True)]
    resizes = isinstance(plan.axes[0], ResizeAxis)
    census = _census(result.taps.kinds) if result else [[]] * len(keys)
    title = "Output {}: from input {}" if resizes else "Window {}: {}"
    return [
        _dropped_card(plan, key)
        if is_dropped(plan.axes, key)
        else [title.format(coordinates(key), where), *bodies[index], *census[index]]
        for index, (key, where) in enumerate(zip(keys, _reaches(plan.axes, indices), strict=True))
    ]


def _unshared(axis: Axis, window: int) -> int:
    """How many of a window's output cells no other window reaches."""
    cells = axis.positions(np.array([window]))[0]
    return int(np.sum(coverage.readers(axis, cells[(cells >= 0) & (cells < axis.length)]) == 1))


def scatter_cards(
    axes: Sequence[Axis], windows: Sequence[Array], lines: list[str], adds: bool
) -> list[Card]:
    """Where each input cell of a transposed layer is added, with its line of arithmetic."""
    indices = [part.tolist() for part in windows]
    landing = [
        axis.taps_within(part, 0, axis.length).clip(0).tolist()
        for axis, part in zip(axes, windows, strict=True)
    ]
    alone = [
        [_unshared(axis, window) for window in part]
        for axis, part in zip(axes, indices, strict=True)
    ]
    taps, cards = math.prod(axis.kernel for axis in axes), []
    for key, where, landed, own, line in zip(
        itertools.product(*indices),
        _reaches(axes, indices),
        map(math.prod, itertools.product(*landing)),
        map(math.prod, itertools.product(*alone)),
        lines,
        strict=True,
    ):
        if not adds:
            cards.append([f"Input {coordinates(key)} goes back into {where}", line])
            continue
        cropped = [f"The crop removes {taps - landed} of these {taps}."] if landed < taps else []
        shared = [f"Other windows overlap {landed - own} of these cells."] if own < landed else []
        cards.append([f"Input {coordinates(key)} adds to output {where}", line, *shared, *cropped])
    return cards
