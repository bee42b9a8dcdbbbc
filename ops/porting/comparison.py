"""One layer through every system."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import listed
from stridelens.ops.dialects.unsupported import Unmodelled, Unsupported
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.layer import drawable
from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.request import Request

from . import namesakes
from .equivalence import Difference, difference
from .operations import Operation, as_usual, operation_of
from .systems import SYSTEMS, System

MAP_SIZES = 24
MAP_STRIDES = 8


@dataclass(frozen=True)
class SystemResult:
    """One row of `compare`. `note` says how the result differs, or why there is none."""

    system: str
    output_shape: Shape | None
    agrees: bool
    note: str
    version: str
    evidence: str


@dataclass(frozen=True)
class Group:
    """Systems that give one result."""

    plan: Plan
    systems: list[System]
    difference: Difference | None

    @property
    def names(self) -> str:
        return listed(system.name for system in self.systems) if self.systems else "no other system"

    @property
    def has_values(self) -> bool:
        return not all(system.shape_only for system in self.systems)


def plan_of(request: Request) -> Plan:
    """The caller's plan, even of an invalid call: other systems may accept it."""
    plan = drawable(request)
    if (operation := operation_of(as_usual(plan))) is None:
        raise Error(
            f"{request.name} is not covered by the comparison of systems. "
            "Give a max pool, an average pool or a convolution with a fixed kernel."
        )
    if operation is Operation.PAD:
        raise Error(
            f"{request.name} has no size rule that systems disagree on. "
            "Give a max pool, an average pool or a convolution."
        )
    return plan


def covers(request: Request) -> bool:
    try:
        plan_of(request)
    except Error:
        return False
    return True


def evidence(system: System, request: Request, plan: Plan) -> str:
    is_own = system.is_own(request.operator) and plan.dtype == "float32"
    return "run" if is_own or system.was_run(as_usual(plan)) else "read"


def _compared(plan: Plan, other: Plan, shape_only: bool) -> Difference | None:
    if plan.refused:
        return Difference.ONLY_OTHER_RUNS
    if shape_only:
        return Difference.SHAPE if plan.counts != other.counts else None
    return difference(plan, other)


@dataclass(frozen=True)
class SystemSurvey:
    """All systems, grouped by result. The caller's own group is first, if its call is valid.

    `unable` says why a system has no group. Those that are `unmodelled` may well have a result.
    """

    request: Request
    plan: Plan
    groups: list[Group]
    unable: dict[str, str]
    unmodelled: set[str]

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.request.notes, *filter(None, [namesakes.note(self.request, self.plan)]))

    @property
    def verdict(self) -> str:
        name = self.request.framework.name
        if self.plan.refused:
            others = "; ".join(f"{g.names}: {g.plan.output_shape}" for g in self.groups)
            rest = (
                "So do all the others that are modelled"
                if self.unmodelled
                else "So do all the others"
            )
            return f"{name} rejects this layer. {others or rest}."
        own, *differing = self.groups
        verdict = f"{name} gives {self.plan.output_shape}. Agreeing: {own.names}."
        for group in differing:
            how = "" if group.plan.counts != self.plan.counts else f", but {group.difference}"
            verdict += f" Giving {group.plan.output_shape}{how}: {group.names}."
        return verdict


def survey(request: Request) -> SystemSurvey:
    plan = plan_of(request)
    groups = [] if plan.refused else [Group(plan, [], None)]
    unable, unmodelled = {}, set()
    # Systems with values go first, so that one with only a shape can join any of their groups.
    for system in sorted(SYSTEMS.values(), key=lambda system: system.shape_only):
        if system.convolutions_only and not plan.filters:
            continue
        try:
            other = system.apply(plan, request)
        except Unmodelled as reason:
            unable[system.id] = f"Not modelled. {reason}"
            unmodelled.add(system.id)
            continue
        except Unsupported as reason:
            unable[system.id] = str(reason)
            continue
        group = next((g for g in groups if not _compared(g.plan, other, system.shape_only)), None)
        if group is None:
            groups.append(group := Group(other, [], _compared(plan, other, system.shape_only)))
        group.systems.append(system)
    return SystemSurvey(request, plan, groups, unable, unmodelled)


class Comparison(list[SystemResult]):
    """A list of rows that prints its verdict, and shows as a table in a notebook."""

    def __init__(self, found: SystemSurvey) -> None:
        results: dict[str, tuple[Shape | None, bool, str]] = {
            system.id: (group.plan.output_shape, not group.difference, str(group.difference or ""))
            for group in found.groups
            for system in group.systems
        } | {name: (None, False, reason) for name, reason in found.unable.items()}
        super().__init__(
            SystemResult(
                system.id,
                *results[system.id],
                system.version,
                evidence(system, found.request, found.plan),
            )
            for system in SYSTEMS.values()
            if system.id in results
        )
        self.verdict = " ".join([found.verdict, *found.notes])
        self._unmodelled = found.unmodelled

    def _cells(self) -> Iterator[tuple[str, ...]]:
        yield ("system", "output", "evidence", "version", "against the caller's")
        for row in self:
            yield (
                row.system,
                str(row.output_shape or ("unknown" if row.system in self._unmodelled else "none")),
                row.evidence,
                row.version,
                row.note or "agrees",
            )

    def __str__(self) -> str:
        table = list(self._cells())
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
        return "\n".join([self.verdict, "", *lines])

    def _repr_html_(self) -> str:
        rows = (
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for index, row in enumerate(self._cells())
            for tag in ["td" if index else "th"]
        )
        return f"<p>{html.escape(self.verdict)}</p><table><tr>{'</tr><tr>'.join(rows)}</tr></table>"


def compare(request: Request) -> Comparison:
    return Comparison(survey(request))


@dataclass(frozen=True)
class MapCell:
    """What two systems give for one input size and stride. A count of None is an error.

    Where a system is `unmodelled`, nothing is known of the case.
    """

    size: int
    stride: int
    counts: tuple[int | None, ...] = ()
    difference: Difference | None = None
    unmodelled: bool = False


def varied(request: Request, axis: int, size: int, stride: int) -> Request:
    request = changes.with_size(request, layout.dims_of(request).spatial[axis], size)
    param = request.operator.with_role("stride")
    return changes.with_per_axis(request, param, axis, stride) if param else request


def _one_axis_result(system: System, request: Request, axis: int) -> Plan | None:
    try:
        result = system.apply(plan_of(request), request)
    except Unmodelled:
        raise
    except (Error, Unsupported):
        return None
    return replace(result, axes=(result.axes[axis],))


def disagreements(request: Request, axis: int, pair: tuple[System, System]) -> list[MapCell]:
    """Sizes and strides around the request's own, on one axis."""
    own = plan_of(request).axes[axis]
    first_size = max(1, own.length - MAP_SIZES // 2)
    first_stride = max(1, own.stride * own.input_dilation - MAP_STRIDES // 2)
    cells = []
    for stride in range(first_stride, first_stride + MAP_STRIDES):
        for size in range(first_size, first_size + MAP_SIZES):
            case = varied(request, axis, size, stride)
            try:
                one, other = (_one_axis_result(system, case, axis) for system in pair)
            except Unmodelled:
                cells.append(MapCell(size, stride, unmodelled=True))
                continue
            if one and other:
                how = _compared(one, other, any(system.shape_only for system in pair))
            else:
                how = Difference.ONLY_ONE_RUNS if one or other else None
            cells.append(
                MapCell(size, stride, tuple(p.counts[0] if p else None for p in (one, other)), how)
            )
    return cells
