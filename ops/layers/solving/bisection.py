"""One unknown. Every size rule is monotonic in each of its numbers, so halving finds the sizes."""

from collections.abc import Callable, Iterator

from stridelens.ops.base import limits

from .trials import Point, Trial, Trials, Wanted, moved

# Close together where a narrow range of valid values is likely to lie.
OFFSETS = (0, 1, 2, 3, 4, 6, 8, 16, 32, 128, 1024, 2**13, 2**16, 2**20, 2**25, 2 * limits.SIZE.most)
_NARROW = 64


def _hides_something(one: Trial, other: Trial, gap: int, wanted: Wanted) -> bool:
    """Whether the wanted sizes, or the end of the valid values, can lie between two trials."""
    if one.sizes is None or other.sizes is None:
        return one.sizes is not other.sizes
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


def along(
    trials: Trials, point: Point, index: int, wanted: Wanted, most: int, room: int
) -> list[Point]:
    """The `most` simplest answers that differ from `point` in one unknown, at a cost to `room`."""
    unknown, found = trials.unknowns[index], set[Point]()

    def placed(value: int) -> Point:
        return moved(point, (index,), (value,))

    lowest = max(unknown.least, unknown.start - room)
    highest = min(limits.SIZE.most, unknown.start + room)
    for sign in (1, -1):
        values = {unknown.start + sign * offset for offset in OFFSETS}
        values |= {n for n in (point[index], *unknown.likely) if sign * (n - unknown.start) > 0}
        stops = sorted({min(max(value, lowest), highest) for value in values}, reverse=sign < 0)
        enough = len(found) + most
        for value in _walk(stops, lambda value: trials[placed(value)], wanted):
            if (trial := trials[placed(value)]).accepted and trial.has(wanted):
                found.add(placed(value))
            if len(found) >= enough:
                break
    return sorted(found, key=trials.simplicity)[:most]
