"""Finding the fewest mistakes that reproduce a tensor."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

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
    base: Attempt, source: Plan, other: Array, hint: Plan | None, screen: Screen
) -> Iterator[Attempt]:
    """Single mistakes first, then pairs of different kinds."""
    if not operation_of(source):
        yield from _other_settings(base)
        return
    probes, framework = _probes(other), base.request.framework.name
    (own_axes, own_clauses), *moved = placements.placements(
        base.plan, other.shape[2:], framework, hint
    )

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
    # A layout cannot be probed at one cell, so pairs with one would each cost a whole run.
    probed = [mistake for mistake in mistakes if mistake.is_cellwise]
    for each in (*shifted, *(s for s in single if s.is_cellwise)):
        yield from edges.mistakes(each, framework)
    for mistake in probed:
        yield from possible(placed(mistake, *placement) for placement in moved)


def _fails_on(plane: Shape, attempt: Attempt, other: Array, screen: Screen) -> bool:
    part = attempt.on_plane(*plane)
    return part is not None and not screen.passes(part.run(), other[plane][None, None])


def find(
    attempts: Iterable[Attempt],
    right: Reference,
    other: Array,
    roundings: list[Rounding],
    screen: Screen,
    plane: Shape,
) -> tuple[Attempt, Rounding] | None:
    """The attempt that gives `other` with the tightest of the roundings, and the first of those.

    `plane` is a batch item and a channel in which the results differ.
    """
    work, found = right.attempt.plan.work, None
    runs = min(max(_BUDGET // max(1, work), _FEWEST_RUNS), _MOST_RUNS)
    likely = (
        each
        for each in itertools.islice(attempts, _MOST_RUNS)
        if len(each.clauses) <= _MOST_CLAUSES
        and not (work > _SMALL_WORK and _fails_on(plane, each, other, screen))
    )
    for attempt in itertools.islice(likely, runs):
        reference = Reference(attempt)
        y = reference.values(roundings[0])
        if y.shape != other.shape or not screen.passes(y, other):
            continue
        rounding = reference.first_to_give(other, roundings)
        if rounding and reference.stands_out(right, rounding):
            found = attempt, rounding
            if not (roundings := [each for each in roundings if each.fit < rounding.fit]):
                break
    return found
