"""Finding the fewest mistakes that reproduce a tensor."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.layer import accepted
from stridelens.ops.operators.signature import Kind, literal
from stridelens.ops.porting.operations import operation_of

from . import arithmetic, edges, placements
from .attempt import Attempt
from .closeness import Screen, typical_size
from .reference import Reference
from .rounding import UNIT_ROUNDOFF, Rounding

# Taps read in all, and the bounds on how many runs that buys.
_BUDGET, _FEWEST_RUNS, _MOST_RUNS = 10**8, 40, 1000
_SMALL_WORK = 20_000
_PROBES = 5
_MOST_CLAUSES = 3


class Match(NamedTuple):
    attempt: Attempt
    rounding: Rounding


def _probes(other: Array) -> list[tuple[Shape, float]]:
    """Cells near the middle, from different planes. The last plane shows most indexing mistakes."""
    places = []
    for step in range(_PROBES):
        planes = ((size - 1 - step * (1 + size // _PROBES)) % size for size in other.shape[:2])
        spatial = (
            min(n - 1, n // 3 + (step * (dim + 1)) % (1 + n // 3))
            for dim, n in enumerate(other.shape[2:])
        )
        places.append((*planes, *spatial))
    return [(place, float(other[place])) for place in dict.fromkeys(places)]


def _is_possible(attempt: Attempt, probes: list[tuple[Shape, float]], screen: Screen) -> bool:
    for place, value in probes:
        if (found := attempt.cell(place)) and not screen.passes_cell(found[0], value, found[1]):
            return False
    return True


def screen_for(roundings: list[Rounding], other: Array) -> Screen:
    """Wide enough for any of these roundings."""
    if roundings[0].result not in UNIT_ROUNDOFF:
        return Screen(0, 0)
    rtol = 4 * max(UNIT_ROUNDOFF[name] for name in ("bfloat16", roundings[0].result))
    typical = typical_size(other)
    printed = max((float(r.printed.unit(typical)) for r in roundings if r.printed), default=0)
    return Screen(rtol, 2 * rtol * typical + printed)


def _other_settings(base: Attempt) -> Iterator[Attempt]:
    """The call with one switch or choice changed."""
    for param in base.request.operator.params:
        values = (False, True) if param.kind is Kind.FLAG else param.choices
        for value in values if param.role != "layout" else ():
            request = base.request.changed(**{param.name: value})
            if value != base.request[param.name] and (plan := accepted(request)):
                clause = f"you compute it as with {param.name}={literal(value)}"
                yield base.blaming(clause, request=request, plan=plan)


def guesses(
    base: Attempt, source: Plan, other: Array, hint: Plan | None, screen: Screen, pairs: bool = True
) -> Iterator[Attempt]:
    """Single mistakes first, then pairs of different kinds."""
    if not operation_of(source):
        yield from _other_settings(base)
        return
    probes, framework = _probes(other), base.request.framework.name
    (own_axes, own_clauses), *moved = placements.placements(
        base.plan, other.shape[2:], framework, hint
    )

    # Many placements read only padding, and an output that was never written is none of them.
    moved = moved if other.any() and not np.isnan(other).all() else []

    def placed(attempt: Attempt, axes: placements.Axes, clauses: tuple[str, ...]) -> Attempt:
        return replace(
            attempt, plan=replace(attempt.plan, axes=axes), clauses=(*clauses, *attempt.clauses)
        )

    def possible(attempts: Iterator[Attempt]) -> list[Attempt]:
        return [each for each in attempts if _is_possible(each, probes, screen)]

    unmoved = possible(iter([placed(base, own_axes, own_clauses)]))
    yield from (each for each in unmoved if each.clauses)
    for each in unmoved:
        yield from edges.mistakes(each, framework)
    yield from (shifted := possible(placed(base, *placement) for placement in moved))
    mistakes = list(arithmetic.mistakes(base, source, other.shape))
    yield from (single := possible(placed(mistake, own_axes, own_clauses) for mistake in mistakes))
    yield from possible(edges.bounds_checks(placed(base, own_axes, own_clauses)))
    if not pairs:
        return
    # A layout cannot be probed at one cell, so pairs with one would each cost a whole run.
    probed = [mistake for mistake in mistakes if mistake.is_cellwise]
    for each in (*shifted, *(s for s in single if s.is_cellwise)):
        yield from edges.mistakes(each, framework)
    for mistake in probed:
        yield from possible(placed(mistake, *placement) for placement in moved)


def _windows(attempt: Attempt) -> list[Shape]:
    return [(a.low, a.kernel, a.stride, a.dilation) for a in attempt.plan.axes]


@dataclass(frozen=True, eq=False)
class Search:
    """`plane` is a batch item and a channel in which `other` differs from the `right` result."""

    right: Reference
    other: Array
    screen: Screen
    plane: Shape

    def _fails_on_plane(self, attempt: Attempt) -> bool:
        part = attempt.on_plane(*self.plane)
        wanted = self.other[self.plane][None, None]
        return part is not None and not self.screen.passes(part.run(), wanted)

    def _likely(self, attempts: Iterable[Attempt]) -> Iterator[Attempt]:
        """As many as the budget allows, without those that are quickly ruled out."""
        work = self.right.attempt.plan.work
        runs = min(max(_BUDGET // max(1, work), _FEWEST_RUNS), _MOST_RUNS)
        likely = (
            each
            for each in itertools.islice(attempts, _MOST_RUNS)
            if len(each.clauses) <= _MOST_CLAUSES
            and not (work > _SMALL_WORK and self._fails_on_plane(each))
        )
        return itertools.islice(likely, runs)

    def best(self, attempts: Iterable[Attempt], roundings: list[Rounding]) -> Match | None:
        """The attempt that gives `other` with the tightest rounding, and the first of those."""
        found = None
        for attempt in self._likely(attempts) if roundings else ():
            reference = Reference(attempt)
            y = reference.values(roundings[0])
            if y.shape != self.other.shape or not self.screen.passes(y, self.other):
                continue
            rounding = reference.first_to_give(self.other, roundings)
            if rounding and reference.stands_out(self.right, rounding):
                found = Match(attempt, rounding)
                if not (roundings := [each for each in roundings if each.fit < rounding.fit]):
                    break
        return found

    def rival(self, attempts: Iterable[Attempt], match: Match) -> Match | None:
        """As simple a mistake with other windows. On smooth data, several give the same values."""
        most = len(match.attempt.clauses)
        simple = (each for each in attempts if len(each.clauses) <= most)
        others = (each for each in simple if _windows(each) != _windows(match.attempt))
        return self.best(others, [match.rounding])
