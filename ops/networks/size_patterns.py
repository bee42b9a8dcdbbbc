"""Saying in few words which of the sizes tried work. A pattern must hold for every one of them."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from stridelens.ops.base.wording import counted, listed

_MOST_RUNS = 5
_SHORTEST_RUN = 8  # of sizes tried, to be named as a range


def _runs(sizes: Sequence[int]) -> list[range]:
    groups = groupby(enumerate(sizes), key=lambda pair: pair[1] - pair[0])
    return [range(run[0][1], run[-1][1] + 1) for run in (list(each) for _, each in groups)]


def _named(run: range) -> str:
    return f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0])


def either_side(working: Sequence[int], size: int) -> list[int]:
    below, above = [n for n in working if n < size], [n for n in working if n > size]
    return below[-1:] + above[:1]


def _periodic(working: Sequence[int], tried: Sequence[int]) -> tuple[str, int] | None:
    """Such as "multiples of 16", where three periods show it and a whole one has been tried."""
    works, longest = set(working), max(map(len, _runs(tried)))
    judged = [size for size in tried if size >= working[0]]
    starts = [run[0] for run in _runs(working)]
    for period in sorted({later - earlier for earlier, later in pairwise(starts)}):
        remainders = {size % period for size in working}
        firsts = [each for each in remainders if (each - 1) % period not in remainders]
        holds = all((size in works) == (size % period in remainders) for size in judged)
        shown = len({size // period for size in working}) > 2 and longest >= min(period, 64)
        if not (holds and shown and len(firsts) == 1):
            continue
        low, high = firsts[0], firsts[0] + len(remainders) - 1
        if remainders == {0}:
            return f"multiples of {period}", period
        if high == period:
            return f"multiples of {period} and sizes up to {period - low} below them", period
        return f"multiples of {period} plus {_named(range(low, high + 1))}", period
    return None


def extent(tried: Sequence[int]) -> str:
    long = [run for run in _runs(tried) if len(run) >= _SHORTEST_RUN]
    others = [size for size in tried if not any(size in run for run in long)]
    parts = [_named(run) for run in long]
    if len(others) > 3:
        noun = "other" if long else "size"
        return listed([*parts, f"{counted(len(others), noun)} from {others[0]} to {others[-1]}"])
    return listed([*parts, *map(str, others)])


def _repeating(working: Sequence[int], tried: Sequence[int], given: int) -> str:
    """The smallest sizes may follow no pattern, because an axis of 1 broadcasts."""
    for start in (run[0] for run in _runs(working)[:_MOST_RUNS]):
        if found := _periodic([size for size in working if size >= start], tried):
            pattern, period = found
            since = f" from {start}" if start > period and tried[0] < start - period + 1 else ""
            near = [] if given in working else either_side(working, given)
            examples = f", such as {listed(map(str, near), 'or')}" if near else ""
            smaller = ", and so do a few smaller sizes" if start > working[0] else ""
            return f"{pattern} work{since}{examples}{smaller}"
    return ""


def claim(working: Sequence[int], tried: Sequence[int], noun: str, given: int) -> str:
    """Both lists ascend. `noun` is what was varied, such as "width"."""
    if not working:
        return f"no {noun} was found that works"
    least, most = working[0], working[-1]
    if len(working) == len(tried):
        return f"every {noun} that was tried works"
    failing = [size for size in tried if size > least and size not in working]
    if not failing and least - 1 in tried and len(working) >= _SHORTEST_RUN:
        return f"{noun}s of at least {least} work"
    if repeating := _repeating(working, tried, given):
        return repeating
    if len(working) == 1:
        return f"only a {noun} of {least} was found to work"
    if len(working) == most - least + 1:
        return f"{noun}s from {least} to {most} work"
    if all(size > most for size in failing):
        return f"every {noun} tried from {least} to {most} works"
    runs = sorted(_runs(working), key=lambda run: min(abs(run[0] - given), abs(run[-1] - given)))
    named = listed(_named(run) for run in sorted(runs[:_MOST_RUNS], key=lambda run: run[0]))
    return f"{noun}s that work {'include' if len(runs) > _MOST_RUNS else 'are'} {named}"
