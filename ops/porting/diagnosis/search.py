"""Finding the fewest mistakes that reproduce a tensor."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan

from . import arithmetic, edges, placements
from .attempt import Attempt
from .closeness import Tolerance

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


def _is_possible(attempt: Attempt, probes: list[tuple[Shape, float]], tolerance: Tolerance) -> bool:
    for place, value in probes:
        if (found := attempt.cell(place)) and not tolerance.accepts_cell(found[0], value, found[1]):
            return False
    return True


def _guesses(
    base: Attempt, source: Plan, other: Array, framework: str, hint: Plan | None, loose: Tolerance
) -> Iterator[Attempt]:
    """Single mistakes first, then pairs of different kinds."""
    probes = _probes(other)
    (own_axes, own_clauses), *moved = placements.placements(
        base.plan, other.shape[2:], framework, hint
    )

    def placed(attempt: Attempt, axes: placements.Axes, clauses: tuple[str, ...]) -> Attempt:
        return replace(
            attempt, plan=replace(attempt.plan, axes=axes), clauses=(*clauses, *attempt.clauses)
        )

    def possible(attempts: Iterator[Attempt]) -> list[Attempt]:
        return [each for each in attempts if _is_possible(each, probes, loose)]

    unmoved = possible(iter([placed(base, own_axes, own_clauses)]))
    yield from (each for each in unmoved if each.clauses)
    for each in unmoved:
        yield from edges.mistakes(each, framework)
    yield from (shifted := possible(placed(base, *placement) for placement in moved))
    mistakes = list(arithmetic.mistakes(base, source, other.shape))
    yield from (single := possible(placed(mistake, own_axes, own_clauses) for mistake in mistakes))
    # A layout cannot be probed at one cell, so pairs with one would each cost a whole run.
    probed = [mistake for mistake in mistakes if mistake.is_cellwise]
    for each in (*shifted, *(s for s in single if s.is_cellwise)):
        yield from edges.mistakes(each, framework)
    for mistake in probed:
        yield from possible(placed(mistake, *placement) for placement in moved)


def _fails_on(plane: Shape, attempt: Attempt, other: Array, tolerance: Tolerance) -> bool:
    part = attempt.on_plane(*plane)
    return part is not None and not tolerance.accepts(part.run(), other[plane][None, None])


def find(
    base: Attempt,
    source: Plan,
    other: Array,
    framework: str,
    hint: Plan | None,
    tolerances: tuple[Tolerance, Tolerance],
    plane: Shape,
) -> tuple[Attempt, bool] | None:
    """An attempt that gives `other`, and whether it does so only within the looser tolerance.

    `plane` is a batch item and a channel in which the results differ.
    """
    (strict, loose), nearly = tolerances, None
    runs = min(max(_BUDGET // max(1, base.plan.work), _FEWEST_RUNS), _MOST_RUNS)
    is_large = base.plan.work > _SMALL_WORK
    guesses = itertools.islice(_guesses(base, source, other, framework, hint, loose), _MOST_RUNS)
    likely = (each for each in guesses if not (is_large and _fails_on(plane, each, other, loose)))
    with np.errstate(all="ignore"):
        for attempt in itertools.islice(likely, runs):
            if len(attempt.clauses) > _MOST_CLAUSES or not loose.accepts(y := attempt.run(), other):
                continue
            if strict.accepts(y, other):
                return attempt, False
            nearly = nearly or attempt
    return (nearly, True) if nearly else None
