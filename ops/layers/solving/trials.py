"""A request with some numbers left open, and what each choice of them gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.controls import Field
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import is_integer

from . import places
from .places import Place

Point = tuple[int, ...]  # a value for each unknown
Free = tuple[int, ...]  # the indices of the unknowns that may change
Wanted = Mapping[int, int]  # a size for some dimensions


@dataclass(frozen=True)
class Variable:
    """One number to solve for. The nearer a value is to `start`, the simpler it is.

    `read` finds the unknown in a changed request, so that an error's fixes can guide a search.
    `likely` values are tried whatever their neighbours give.
    """

    name: str
    start: int
    least: int
    put: Callable[[Request, int], Request]
    read: Callable[[Request], int | None] = lambda _: None
    likely: frozenset[int] = frozenset()
    most: int = limits.SIZE.most

    @classmethod
    def of(cls, control: Field, name: str = "") -> "Variable":
        """The smaller the change to a control, the simpler."""
        least = -limits.SIZE.most if control.minimum is None else control.minimum
        return cls(name, control.value, min(least, control.value), control.change)

    def allows(self, value: int) -> bool:
        return self.least <= value <= self.most


@dataclass(frozen=True)
class Trial:
    """An invalid call still has a plan and `sizes` if its windows can be placed."""

    request: Request
    plan: Plan | None
    sizes: Shape | None
    error: Error | None = None

    @property
    def accepted(self) -> bool:
        return self.error is None

    @cached_property
    def suggested_moves(self) -> set[tuple[Place, bool]]:
        """Which other numbers an error's fixes would change, and whether upward."""
        own = places.values(self.request)
        fixes = self.error.candidates if isinstance(self.error, InvalidCall) else ()
        return {
            (place, value > own[place])
            for fix in fixes
            for place, value in places.values(fix.request).items()
            if is_integer(value) and is_integer(own.get(place)) and value != own[place]
        }

    def has(self, wanted: Wanted) -> bool:
        return self.sizes is not None and all(self.sizes[dim] == n for dim, n in wanted.items())


def moved(point: Point, free: Free, values: Iterable[int]) -> Point:
    changed = dict(zip(free, values, strict=True))
    return tuple(changed.get(index, value) for index, value in enumerate(point))


@dataclass
class Trials:
    """Lowers each point once. `measure` picks the sizes that the question is about."""

    template: Request
    unknowns: Sequence[Variable]
    measure: Callable[[Plan], Shape] = lambda plan: plan.output_shape
    lower: Callable[[Request], Plan] = lambda request: request.operator.lower(request)
    tried: dict[Point, Trial] = field(default_factory=dict)

    def __getitem__(self, point: Point) -> Trial:
        if point not in self.tried:
            self.tried[point] = self._lowered(point)
        return self.tried[point]

    def _lowered(self, point: Point) -> Trial:
        request = self.template
        for unknown, value in zip(self.unknowns, point, strict=True):
            request = unknown.put(request, value)
        try:
            plan = self.lower(request)
        except Error as error:
            placed = error.plan if isinstance(error, InvalidCall) else None
            return Trial(
                request,
                placed,
                self.measure(placed) if placed else None,
                error.with_traceback(None),
            )
        return Trial(request, plan, self.measure(plan))

    @property
    def start(self) -> Point:
        return tuple(unknown.start for unknown in self.unknowns)

    @property
    def everything(self) -> Free:
        return tuple(range(len(self.unknowns)))

    def cost(self, point: Point, free: Iterable[int]) -> int:
        return sum(abs(point[index] - self.unknowns[index].start) for index in free)

    def simplicity(self, point: Point) -> tuple[int, int, Point]:
        """A sort key: the least change in all, then the most even one."""
        costs = [self.cost(point, [index]) for index in self.everything]
        return sum(costs), max(costs), point

    def by_cost(self, free: Free) -> Iterator[Point]:
        """Values for some unknowns, the simplest first."""
        bounds = [self.unknowns[index] for index in free]
        totals = range(sum(each.most - each.least for each in bounds) + 1)
        return (values for total in totals for values in self._costing(free, total))

    def _costing(self, free: Free, total: int) -> Iterator[Point]:
        unknown, rest = self.unknowns[free[0]], free[1:]
        for own in range(total + 1) if rest else [total]:
            for value in filter(unknown.allows, {unknown.start + own, unknown.start - own}):
                others = self._costing(rest, total - own) if rest else [()]
                yield from ((value, *values) for values in others)
