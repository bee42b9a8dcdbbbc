"""Questions that a layer answers: any parameters that reach the goal are right."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words, counted, number
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.placed_axes import AdaptiveAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import controls, summary
from stridelens.ops.layers.controls import Field
from stridelens.ops.layers.problem import Problem
from stridelens.ops.layers.solving.search import Search
from stridelens.ops.layers.solving.trials import Trials, Variable
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, is_integer

from .questions import Feedback, Question

_MOST_TRIES = 400  # for each set of controls, where no size rule can be bisected


def _size(question: Question, axis: Axis) -> str:
    if axis.count == question.target:
        return ""
    return f"The size there is {axis.count}, not {question.target}."


def _drop(_: Question, axis: Axis) -> str:
    if axis.dropped:
        return ""
    return (
        f"No window is dropped there: the last starts at {number(axis.start(axis.count - 1))}, "
        f"and the input ends at {axis.length - 1}."
    )


def _overhang(_: Question, axis: Axis) -> str:
    return "" if axis.overhang else "The last window ends inside the padded input."


def _empty(_: Question, axis: Axis) -> str:
    return "" if coverage.empty_windows(axis) else "Every window still reads some input."


def _all_read(_: Question, axis: Axis) -> str:
    if (unread := coverage.unread_cells(axis)) is None:
        return "The layer is too large to tell which cells are read."
    return f"That leaves {counted(unread, 'position')} never read." if unread else ""


def _even(_: Question, axis: Axis) -> str:
    if isinstance(axis, AdaptiveAxis):
        even = not (axis.length % axis.count and axis.count % axis.length)
        return "" if even else "Some cells are still read by more windows than others."
    if not axis.regular:
        return "This layer has no stride by which its windows overlap."
    stride = axis.stride * axis.input_dilation
    if axis.kernel % stride == 0 and math.gcd(stride, axis.dilation) == 1:
        return ""
    return "Some inner cells are still covered by more windows than others."


# Each says what is still amiss on an axis, if anything is.
GOALS: dict[str, Callable[[Question, Axis], str]] = {
    "make-size": _size,
    "make-drop": _drop,
    "make-overhang": _overhang,
    "make-empty": _empty,
    "make-all-read": _all_read,
    "make-even": _even,
}


def _axes_judged(question: Question, plan: Plan) -> Sequence[int]:
    whole_input = question.ask in ("make-all-read", "make-even") and question.axis is None
    return range(-plan.rank, 0) if whole_input else [question.axis_index % plan.rank - plan.rank]


def judge(question: Question, attempt: Problem) -> Feedback:
    try:
        plan = replace(question, problem=attempt).plan()
    except Error as error:
        return Feedback(False, f"Not yet. {error}")
    for index in _axes_judged(question, plan):
        if complaint := GOALS[question.ask](question, plan.axes[index]):
            where = f", on the {axis_words(plan.rank)[index].name} axis" if plan.rank > 1 else ""
            return Feedback(False, f"Not yet{where}. {complaint}")
    return Feedback(True, f"That works. {summary.sentence(plan)}")


def _fields(question: Question, request: Request, axis: int) -> list[Field]:
    """The controls on offer for one axis, in the order of `vary`."""
    rows = (row for row in controls.rows(request) if len(row.fields) >= -axis)
    offered = [(row.id, row.fields[axis]) for row in rows]
    offered += [(field.id, field) for field in controls.options(request)]
    return [field for wanted in question.vary for name, field in offered if name == wanted]


def _other_values(field: Field) -> Sequence[Any]:
    if field.kind is Kind.FLAG:
        return [not field.value]
    return [choice for choice in field.choices if choice != field.value]


def _by_numbers(
    question: Question, request: Request, axis: int, fields: Sequence[Field]
) -> Request | None:
    def lower(changed: Request) -> Plan:
        return question.in_system(changed.operator.lower(changed), changed)

    trials = Trials(request, list(map(Variable.of, fields)), lambda plan: plan.counts, lower)
    if fields and question.ask == "make-size":
        rank = question.plan().rank
        found = iter(Search(trials, {axis % rank: question.target}, 1).answers)
    else:
        points = trials.by_cost(trials.everything) if fields else iter([()])
        found = (trials[point] for point in itertools.islice(points, _MOST_TRIES))
    for trial in found:
        if (
            trial.accepted
            and trial.plan
            and not GOALS[question.ask](question, trial.plan.axes[axis])
        ):
            return trial.request
    return None


def _changes(question: Question, request: Request, axis: int) -> Iterator[Request | None]:
    """As few controls as will do, and the earlier in `vary` the better."""
    fields = _fields(question, request, axis)
    for size in sorted({0, 1, 2, len(fields)}):
        for chosen in itertools.combinations(fields, size):
            numbers = [f for f in chosen if f.kind is Kind.INTEGER and is_integer(f.value)]
            switches = [field for field in chosen if field not in numbers]
            for values in itertools.product(*map(_other_values, switches)):
                switched = request
                for field, value in zip(switches, values, strict=True):
                    switched = field.change(switched, value)
                yield _by_numbers(question, switched, axis, numbers)


@lru_cache(maxsize=256)
def solution(question: Question) -> Problem | None:
    """A layer that reaches the goal."""
    request = question.problem.request()
    for axis in _axes_judged(question, question.plan()):
        request = next(filter(None, _changes(question, request, axis)), request)
    return Problem.of(request) if judge(question, Problem.of(request)).right else None
