"""One unknown. A size rule is monotonic over its odd and over its even values, so halving works."""

import itertools
from collections.abc import Callable, Iterator

from stridelens.ops.base import limits

from .trials import Point, Trial, Trials, Variable, Wanted

# Close together where a narrow range of valid values is likely to lie.
OFFSETS = (0, 1, 2, 3, 4, 6, 8, 16, 32, 128, 1024, 2**13, 2**16, 2**20, 2**25, 2 * limits.SIZE.most)
_NARROW = 64


def _hides_something(one: Trial, other: Trial, gap: int, wanted: Wanted) -> bool:
    """Whether the wanted sizes, or the end of the valid values, can lie between two trials."""
    if one.sizes is None and other.sizes is None:
        return any(
            (place, not upward) in other.suggested_moves for place, upward in one.suggested_moves
        )
    if one.sizes is None or other.sizes is None:
        return True
    if one.accepted != other.accepted:
        return True
    ends = ((one.sizes[dim], other.sizes[dim], size) for dim, size in wanted.items())
    if not all(min(a, b) <= size <= max(a, b) for a, b, size in ends):
        return False
    return one.accepted or gap <= _NARROW or not (one.has(wanted) and other.has(wanted))


def _between(one: int, other: int, at: Callable[[int], Trial], wanted: Wanted) -> Iterator[int]:
    gap = abs(other - one)
    if gap > 1 and _hides_something(at(one), at(other), gap, wanted):
        middle = (one + other) // 2
        yield from _between(one, middle, at, wanted)
        yield middle
        yield from _between(middle, other, at, wanted)


def _recedes(first: Trial, later: Trial, wanted: Wanted) -> bool:
    assert first.sizes is not None and later.sizes is not None
    return any(
        (later.sizes[dim] - first.sizes[dim]) * (later.sizes[dim] - size) > 0
        for dim, size in wanted.items()
    )


def _walk(stops: list[int], at: Callable[[int], Trial], wanted: Wanted) -> Iterator[int]:
    """The stops in order and the telling values between them, until the sizes have passed."""
    first = None
    for before, stop in zip([stops[0], *stops], stops, strict=False):
        yield from _between(before, stop, at, wanted)
        yield stop
        if at(stop).accepted:
            first = first or at(stop)
            if _recedes(first, at(stop), wanted):
                return


def _lanes(unknown: Variable, budget: int) -> Iterator[range]:
    """Outward from the start. A rule that halves a kernel treats odd and even ones differently."""
    lowest = max(unknown.least, unknown.start - budget)
    highest = min(unknown.most, unknown.start + budget)
    for parity in (0, 1):
        yield range(unknown.start + parity, highest + 1, 2)
        yield range(unknown.start - 1 - parity, lowest - 1, -2)


def _answers_in(
    lane: range, likely: set[int], at: Callable[[int], Trial], wanted: Wanted
) -> Iterator[int]:
    stops = {min(offset // 2, len(lane) - 1) for offset in OFFSETS}
    stops |= {lane.index(value) for value in likely if value in lane}
    for step in _walk(sorted(stops), lambda step: at(lane[step]), wanted):
        if at(lane[step]).accepted and at(lane[step]).has(wanted):
            yield lane[step]


def along(
    trials: Trials, point: Point, index: int, wanted: Wanted, most: int, budget: int, thorough: bool
) -> list[Point]:
    """The `most` simplest answers that differ from `point` in one unknown, at a cost to `budget`.

    A `thorough` search also tries values that may be valid though their neighbours are not.
    """
    unknown, found = trials.unknowns[index], list[Point]()

    def placed(value: int) -> Point:
        return (*point[:index], value, *point[index + 1 :])

    likely = {point[index]}
    if thorough:
        likely |= {*unknown.likely, *range(unknown.start, unknown.start + _NARROW)}
    for lane in filter(None, _lanes(unknown, budget)):
        answers = _answers_in(lane, likely, lambda value: trials[placed(value)], wanted)
        found += map(placed, itertools.islice(answers, most))
    return sorted(found, key=trials.simplicity)[:most]
