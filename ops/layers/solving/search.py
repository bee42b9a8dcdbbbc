"""Several unknowns. Those on different axes are solved apart; on one axis, each has its turn."""

import itertools
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from stridelens.ops.base import limits
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.invalid_calls import InvalidCall

from . import bisection
from .trials import Free, Point, Trial, Trials, Wanted, moved

_ANY_COST = 100 * limits.SIZE.most
_MOST_FIXES_FOLLOWED = 8
_MOST_GUESSES = 400
_MOST_HELD = 80  # values at which other unknowns are held while one is bisected


def _differing(one: Shape, other: Shape) -> set[int]:
    return {dim for dim, (a, b) in enumerate(zip(one, other, strict=True)) if a != b}


def dims_of_axes(plan: Plan, indices: Container[int], measure: Callable[[Plan], Shape]) -> set[int]:
    """The dimensions that depend on how many windows some axes have."""
    axes = (replace(a, count=a.count + 1) if i in indices else a for i, a in enumerate(plan.axes))
    return _differing(measure(plan), measure(replace(plan, axes=tuple(axes))))


class Search:
    """`exhaustive` turns False once unknowns that share an axis had to be held at chosen values."""

    def __init__(self, trials: Trials, wanted: Wanted, most: int) -> None:
        self.trials, self.wanted, self.most, self.exhaustive = trials, wanted, most, True

    def _made_valid(self, point: Point, free: Free) -> Point | None:
        """An accepted point, reached by the fixes that its errors propose."""
        pending = [point]
        for each in itertools.islice(pending, _MOST_FIXES_FOLLOWED):
            trial = self.trials[each]
            if trial.accepted:
                return each
            for fix in trial.error.candidates if isinstance(trial.error, InvalidCall) else ():
                proposed = each
                for index in free:
                    unknown = self.trials.unknowns[index]
                    if (value := unknown.read(fix.request)) is not None and unknown.allows(value):
                        proposed = moved(proposed, (index,), (value,))
                if proposed not in pending:
                    pending.append(proposed)
        return None

    def _guesses(self) -> Iterator[Point]:
        start, unknowns, every = self.trials.start, self.trials.unknowns, self.trials.everything
        namesakes = (tuple(i for i in every if unknowns[i].name == u.name) for u in unknowns)
        groups = dict.fromkeys([*namesakes, *zip(every), every])
        for offset, group in itertools.product(bisection.OFFSETS[:-1], groups):
            yield moved(start, group, (min(start[i] + offset, unknowns[i].most) for i in group))
        for index in every:
            yield from bisection.along(self.trials, start, index, {}, 1, _ANY_COST, thorough=True)
        likely = itertools.product(*([each.start, *sorted(each.likely)] for each in unknowns))
        yield from itertools.islice(likely, _MOST_GUESSES)
        yield from itertools.islice(self.trials.by_cost(every), _MOST_GUESSES)

    @cached_property
    def anchor(self) -> Point | None:
        """Some point that the framework accepts, whatever its sizes."""
        valid = (self._made_valid(guess, self.trials.everything) for guess in self._guesses())
        return next(filter(None, valid), None)

    def _dims_moved(self, one: Plan, other: Plan) -> set[int]:
        """An axis that differs in any way counts, though its size may happen to be the same."""
        measure, pairs = self.trials.measure, zip(one.axes[::-1], other.axes[::-1], strict=False)
        changed = [one.rank - back for back, (a, b) in enumerate(pairs, 1) if a != b]
        return _differing(measure(one), measure(other)) | dims_of_axes(one, changed, measure)

    @cached_property
    def reaches(self) -> list[frozenset[int]]:
        """The dimensions that each unknown bears on. One that shows none may bear on any."""
        assert self.anchor
        bases = [tuple(value + step for value in self.anchor) for step in (0, 1, 2)]
        every, reaches = frozenset(range(len(self.trials[self.anchor].sizes or ()))), []
        for index in self.trials.everything:
            dims = set[int]()
            for base, step in itertools.product(bases, (1, -1)):
                one, other = (
                    self.trials[base],
                    self.trials[moved(base, (index,), [base[index] + step])],
                )
                if one.plan and other.plan:
                    dims.update(self._dims_moved(one.plan, other.plan))
            reaches.append(frozenset(dims) or every)
        return reaches

    def _dims(self, free: Iterable[int]) -> set[int]:
        return {dim for index in free for dim in self.reaches[index]}

    def wanted_of(self, free: Free) -> Wanted:
        dims = self._dims(free)
        return {dim: size for dim, size in self.wanted.items() if dim in dims}

    def _parts(self, free: Free) -> list[Free]:
        """Groups of unknowns with no dimension in common."""
        parts: list[Free] = []
        for index in free:
            joined = [part for part in parts if self._dims(part) & self.reaches[index]]
            parts = [part for part in parts if part not in joined]
            parts.append(tuple(sorted([index, *itertools.chain(*joined)])))
        return parts

    def _best(self, points: Iterable[Point]) -> list[Point]:
        return sorted(set(points), key=self.trials.simplicity)[: self.most]

    def _solved(self, point: Point, free: Free, budget: int, thorough: bool = False) -> list[Point]:
        if len(free) == 1:
            wanted = self.wanted_of(free)
            return bisection.along(self.trials, point, free[0], wanted, self.most, budget, thorough)
        if len(parts := self._parts(free)) == 1:
            return self._in_turns(point, free)
        if (base := self._made_valid(point, free)) is None:
            return []
        found = [base]
        for part in parts:
            pairs = itertools.product(found, self._solved(base, part, budget, thorough))
            found = self._best(moved(one, part, (other[i] for i in part)) for one, other in pairs)
        return found

    def _turns(self, free: Free) -> list[Free]:
        """Each unknown, with as many others as can be solved beside it."""
        turns = []
        for first in free:
            turn = [first]
            for index in free:
                if not self._dims(turn) & self.reaches[index]:
                    turn.append(index)
            turns.append(tuple(sorted(turn)))
        return list(dict.fromkeys(turns))

    def _close_values(self, point: Point, index: int) -> set[int]:
        """Where one unknown alone comes closest, so that another can make up the rest."""
        wanted = self.wanted_of((index,))
        bisection.along(self.trials, point, index, wanted, 1, _ANY_COST, thorough=True)
        line = [
            each
            for each, trial in self.trials.tried.items()
            if trial.accepted and moved(each, (index,), (point[index],)) == point
        ]
        closest = (self._closest(line, wanted, side) for side in (-1, 1) if line)
        return {point[index], *(each[index] for each in closest)}

    def _in_turns(self, point: Point, free: Free) -> list[Point]:
        self.exhaustive, wanted, found = False, self.wanted_of(free), list[Point]()
        close = {index: sorted(self._close_values(point, index)) for index in free}
        for turn in self._turns(free):
            held = tuple(index for index in free if index not in turn)
            choices = (self.trials.by_cost(held), itertools.product(*(close[i] for i in held)))
            for values in itertools.chain(*(itertools.islice(c, _MOST_HELD) for c in choices)):
                base, full = moved(point, held, values), len(found) == self.most
                budget = self.trials.cost(found[-1], free) if full else _ANY_COST
                if (budget := budget - self.trials.cost(base, held)) >= 0:
                    solved = self._solved(base, turn, budget)
                    found = self._best([*found, *(p for p in solved if self._gives(p, wanted))])
        return found

    def _gives(self, point: Point, wanted: Wanted) -> bool:
        return self.trials[point].accepted and self.trials[point].has(wanted)

    @cached_property
    def answers(self) -> list[Trial]:
        """The simplest first."""
        if self.anchor is None:
            return []
        found = self._solved(self.anchor, self.trials.everything, _ANY_COST, thorough=True)
        return [self.trials[point] for point in found if self._gives(point, self.wanted)]

    def _closest(self, points: Iterable[Point], wanted: Wanted, side: int) -> Point:
        """From below for a `side` of −1 and from above for 1, where there is such a point."""

        def distance(point: Point) -> tuple[object, ...]:
            sizes = self.trials[point].sizes or ()
            misses = [sizes[dim] - size for dim, size in wanted.items()]
            wrong_side = any(miss * side < 0 for miss in misses)
            return wrong_side, sum(map(abs, misses)), self.trials.simplicity(point)

        return min(points, key=distance)

    def nearest(self, side: int, among: Callable[[Trial], bool]) -> Trial:
        """Of what the search for answers has tried, put together axis by axis."""
        assert self.anchor
        point = self.anchor
        points = [each for each, trial in self.trials.tried.items() if trial.plan and among(trial)]
        for part in self._parts(self.trials.everything):
            closest = self._closest(points, self.wanted_of(part), side)
            merged = moved(point, part, (closest[index] for index in part))
            point = merged if self.trials[merged].plan and among(self.trials[merged]) else point
        return self.trials[point]
