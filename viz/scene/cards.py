"""What is said about one window: a title, its arithmetic, and remarks."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from stridelens.ops.base.wording import AxisWords, axis_words, coordinates, counted, number
from stridelens.ops.compute.gather import Windows
from stridelens.ops.compute.numerics import ACTIVATIONS
from stridelens.ops.geometry.axis import Array, Axis, Cell, Shape
from stridelens.ops.geometry.plan import Average, Max, Pad, Plan
from stridelens.ops.layers import summary

Card = list[str]

KIND_NAMES: dict[int, str] = {
    Cell.INPUT: "input",
    Cell.INSERTED: "inserted zero",
    Cell.PADDING: "padding",
    Cell.CROPPED: "cropped",
    Cell.OVERHANG: "past the edge",
}
_MOST_TERMS = 16
_MOST_PRODUCTS = 9
_DIVISOR_REASONS = {
    "input": "only input cells count",
    "padded": "input and padding count",
    "kernel": "the whole kernel counts",
}

# A picture repeats few distinct values many times.
show = lru_cache(maxsize=4096)(number)


def _factor(value: float) -> str:
    return f"({show(value)})" if value < 0 else show(value)


def _sum_text(terms: Sequence[float]) -> str:
    return " + ".join(map(show, terms)).replace("+ −", "− ")


def reach(axis: Axis, words: AxisWords, window: int) -> str:
    start, end = show(axis.start(window)), show(axis.end(window))
    if axis.kernel == 1:
        return f"{words.cell} {start}"
    step = f" step {axis.dilation}" if axis.dilation > 1 else ""
    return f"{words.cell}s {start} to {end}{step}"


def _reaches(axes: Sequence[Axis], windows: Sequence[Sequence[int]]) -> Iterator[str]:
    named = zip(axes, axis_words(len(axes)), windows, strict=True)
    per_axis = [[reach(axis, words, window) for window in part] for axis, words, part in named]
    return map(", ".join, itertools.product(*per_axis))


def _census(kinds: Array) -> list[str]:
    """How many taps of each kind every window has."""
    tallies = np.stack([(kinds == kind).sum(axis=1) for kind in KIND_NAMES], axis=1)
    return [_census_text(tuple(tally)) for tally in tallies.tolist()]


@lru_cache(maxsize=1024)
def _census_text(tally: Shape) -> str:
    parts = [counted(tally[Cell.INPUT], "input cell")]
    if tally[Cell.INSERTED]:
        parts.append(counted(tally[Cell.INSERTED], "inserted zero"))
    parts += [f"{tally[k]} {KIND_NAMES[k]}" for k in (Cell.PADDING, Cell.OVERHANG) if tally[k]]
    return ", ".join(parts) + "."


def tap_of(plan: Plan, flat: int) -> Shape:
    tap: list[int] = []
    for size in reversed(plan.kernel):
        flat, index = divmod(flat, size)
        tap.insert(0, index)
    return tuple(tap)


def _max_lines(plan: Plan, rule: Max, result: Windows, index: int, key: Shape) -> Card:
    assert result.winners is not None
    value, winner = show(float(result.values[index])), int(result.winners[index])
    terms = result.taps[0, index][result.kinds[index] != Cell.OVERHANG]
    if winner < 0:
        return [f"max of nothing = {value}", "No tap lands on the input."]
    spelled = len(terms) <= _MOST_TERMS
    maximum = (
        f"max({', '.join(map(show, terms.tolist()))})" if spelled else f"max of {len(terms)} values"
    )
    taps = zip(plan.axes, key, tap_of(plan, winner), strict=True)
    place = [axis.start(window) + tap * axis.dilation for axis, window, tap in taps]
    where = f"The winner is at {coordinates(place)}"
    if rule.indices == "plane":
        where += f", index {sum(p * math.prod(plan.lengths[i + 1 :]) for i, p in enumerate(place))}"
    return [f"{maximum} = {value}", where + "."]


def _average_lines(plan: Plan, rule: Average, result: Windows, index: int) -> Card:
    assert result.divisors is not None
    kinds, divisor = result.kinds[index], int(result.divisors[index])
    terms = result.taps[0, index][kinds == Cell.INPUT].tolist()
    quotient = f"{show(sum(terms))} / {show(divisor)} = {show(float(result.values[index]))}"
    if 1 < len(terms) <= _MOST_TERMS:
        quotient = f"({_sum_text(terms)}) / {show(divisor)} = {quotient}"
    if isinstance(rule.divisor, int):
        why = "divisor_override sets it"
    else:
        why = _DIVISOR_REASONS[rule.divisor]
        if rule.divisor == "padded" and kinds.max() == Cell.OVERHANG:
            why += ", cells past the edge do not"
    cut = " The result is cut toward zero." if "int" in plan.dtype else ""
    return [quotient, f"The divisor is {show(divisor)}: {why}.{cut}"]


def _pad_card(plan: Plan, result: Windows, index: int, key: Shape, sources: Shape) -> Card:
    title, value = f"Output {coordinates(key)}", show(float(result.values[index]))
    if min(sources) < 0:
        return [title, f"constant = {value}", "Padding: it copies no cell."]
    padding = result.kinds[index, 0] == Cell.PADDING
    how = f"Padding, in {plan.axes[0].pad_mode} mode." if padding else "An input cell, unchanged."
    return [title, f"copy of input {coordinates(sources)} = {value}", how]


def _total_text(plan: Plan, result: Windows, own: float, others: float | None) -> str:
    """From one channel's sum to the output."""
    text = show(own)
    if others is not None:
        text = f"{_sum_text([own, others])} (other channels)"
    if result.scale is not None:
        text = f"[{text}] × {show(result.scale)} (scale)"
    if result.bias is not None:
        text += f" + {show(result.bias)} (bias)"
    if plan.conv and plan.conv.activation in ACTIVATIONS:
        return f"{plan.conv.activation}({text})"
    return text if plan.output_dtype in ("float32", "float64") else f"{plan.output_dtype}({text})"


def product_lines(plan: Plan, result: Windows, channel: int) -> list[Card]:
    """A convolution's arithmetic for every window, spelled out for one of the channels read."""
    assert result.weights is not None and plan.conv
    if not len(result.weights):
        return [[f"no channels = {show(value)}"] for value in result.values.tolist()]
    with np.errstate(all="ignore"):
        by_channel = np.einsum("cwt,ct->cw", result.taps, result.weights)
        others = np.delete(by_channel, channel, axis=0).sum(axis=0).tolist()
    used = result.kinds == Cell.INPUT if plan.transposed else np.ones(result.kinds.shape, bool)
    cards = []
    for index, (own, value) in enumerate(
        zip(by_channel[channel].tolist(), result.values.tolist(), strict=True)
    ):
        weights = result.weights[channel][used[index]]
        products = f"sum of {len(weights)} products"
        if 0 < len(weights) <= _MOST_PRODUCTS:
            pairs = zip(
                result.taps[channel, index][used[index]].tolist(), weights.tolist(), strict=True
            )
            products = " + ".join(f"{_factor(x)}·{_factor(w)}" for x, w in pairs)
        total = _total_text(plan, result, own, others[index] if len(by_channel) > 1 else None)
        rest = [f"{total} = {show(value)}"] if total != show(value) else []
        cards.append([f"{products} = {show(own)}", *rest])
    return cards


def is_dropped(axes: Sequence[Axis], key: Shape) -> bool:
    return any(window >= axis.count for axis, window in zip(axes, key, strict=True))


def _dropped_card(plan: Plan, key: Shape) -> Card:
    named = zip(plan.axes, axis_words(plan.rank), key, strict=True)
    axis, words, window = next(each for each in named if each[2] >= each[0].count)
    name = f"Window {coordinates(key)}"
    if axis.count == 0:
        needs = (
            f"It spans {summary.cells(axis.span, words)}, and the padded input has {axis.padded}."
        )
        return [f"{name} does not fit", needs]
    start = summary.late_start(axis, words, window)
    return [
        f"{name} is dropped",
        f"It would start at {start}.",
        "No window may start after the input.",
    ]


def window_cards(
    plan: Plan, windows: Sequence[Array], result: Windows | None, channel: int, excuse: str
) -> list[Card]:
    """One card for every combination of `windows`. Without a result each shows `excuse`."""
    indices = [part.tolist() for part in windows]
    keys = list(itertools.product(*indices))
    rule = plan.reduction
    if result and isinstance(rule, Pad):
        located = (
            axis.locate(part - axis.low)[0] for axis, part in zip(plan.axes, windows, strict=True)
        )
        sources = itertools.product(*(part.tolist() for part in located))
        return [
            _pad_card(plan, result, i, *pair)
            for i, pair in enumerate(zip(keys, sources, strict=True))
        ]
    census = _census(result.kinds) if result else []
    products = product_lines(plan, result, channel) if result and plan.conv else []
    cards = []
    for index, (key, where) in enumerate(zip(keys, _reaches(plan.axes, indices), strict=True)):
        if is_dropped(plan.axes, key):
            cards.append(_dropped_card(plan, key))
            continue
        if result is None:
            lines = [excuse]
        elif isinstance(rule, Max):
            lines = _max_lines(plan, rule, result, index, key)
        elif isinstance(rule, Average):
            lines = _average_lines(plan, rule, result, index)
        else:
            lines = products[index]
        cards.append([f"Window {coordinates(key)}: {where}", *lines, *census[index : index + 1]])
    return cards


def stamp_cards(
    stamps: Sequence[Axis], windows: Sequence[Array], inputs: Array, kernel: Array | None
) -> list[Card]:
    """What each input cell of a transposed convolution adds to the output."""
    indices = [part.tolist() for part in windows]
    landing = [
        axis.taps_within(part, 0, axis.length).clip(0).tolist()
        for axis, part in zip(stamps, windows, strict=True)
    ]
    taps = math.prod(axis.kernel for axis in stamps)
    weights = kernel.ravel().tolist() if kernel is not None and taps <= _MOST_TERMS else None
    cards = []
    for key, where, landed, value in zip(
        itertools.product(*indices),
        _reaches(stamps, indices),
        map(math.prod, itertools.product(*landing)),
        inputs.ravel().tolist(),
        strict=True,
    ):
        adds = f"{show(value)} × kernel"
        if weights:
            adds += f" = {', '.join(show(value * weight) for weight in weights)}"
        fate = "All are added to the output."
        if landed < taps:
            fate = f"The crop removes {taps - landed} of these {taps}."
        cards.append([f"Input {coordinates(key)} stamps {where}", adds, fate])
    return cards
