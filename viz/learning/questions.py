"""A question about a layer: its right answer, and what a wrong one reveals."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words, counted, number
from stridelens.ops.compute import gather
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Windows
from stridelens.ops.layers import controls, summary
from stridelens.ops.layers.problem import Problem
from stridelens.ops.porting import size_mistakes
from stridelens.ops.porting.systems import SYSTEMS, Unsupported


@dataclass(frozen=True)
class Question:
    """`ask` names a number in `NUMBERS` to predict, or a state in `GOALS` to reach with `vary`."""

    prompt: str
    problem: Problem
    ask: str
    text: str = ""
    after: str = ""
    axis: int = -1
    window: Shape = ()
    system: str = ""
    target: int = 0
    vary: tuple[str, ...] = ()
    values: str = "random"
    shade: bool = False

    @property
    def is_goal(self) -> bool:
        return self.ask in GOALS

    def plan(self, problem: Problem | None = None) -> Plan:
        plan = (problem or self.problem).layer().plan
        try:
            return SYSTEMS[self.system].apply(plan) if self.system else plan
        except Unsupported as reason:
            raise Error(f"{SYSTEMS[self.system].name} has no result here. {reason}") from None

    def window_in(self, plan: Plan) -> Shape:
        """The window asked about; negative indices count from the end."""
        window = self.window or (-1,) * plan.rank
        return tuple(
            index % max(1, count) for index, count in zip(window, plan.counts, strict=True)
        )


@dataclass(frozen=True)
class Verdict:
    right: bool
    text: str


def _evaluated(question: Question, plan: Plan) -> Windows:
    windows = [np.array([index]) for index in question.window_in(plan)]
    return gather.evaluate(Tensors(plan, question.values), 0, 0, windows)


def _divisor(question: Question, plan: Plan) -> float:
    if (divisors := _evaluated(question, plan).divisors) is None:
        raise Error("Only an average pool has a divisor.")
    return int(divisors[0])


def _conv_fact(name: str) -> Callable[[Question, Plan], float]:
    def fact(_: Question, plan: Plan) -> float:
        if not plan.filters:
            raise Error(f"Only a convolution has {name}.")
        return (
            plan.filters.parameters if name == "parameters" else len(plan.filters.group_inputs(0))
        )

    return fact


NUMBERS: dict[str, Callable[[Question, Plan], float]] = {
    "size": lambda q, plan: plan.counts[q.axis],
    "span": lambda q, plan: plan.axes[q.axis].span,
    "pad-before": lambda q, plan: plan.axes[q.axis].low,
    "pad-after": lambda q, plan: plan.axes[q.axis].high,
    "value": lambda q, plan: float(_evaluated(q, plan).values[0]),
    "divisor": _divisor,
    "parameters": _conv_fact("parameters"),
    "inputs": _conv_fact("inputs"),
}
# What must hold, and what to say when it does not.
GOALS: dict[str, tuple[Callable[[Question, Axis], object], str]] = {
    "make-size": (
        lambda q, axis: axis.count == q.target,
        "The size there is {count}, not {target}.",
    ),
    "make-drop": (
        lambda _, axis: axis.dropped,
        "No window is dropped there: the last starts at {start}, and the input ends at {end}.",
    ),
    "make-overhang": (
        lambda _, axis: axis.overhang,
        "The last window ends inside the padded input.",
    ),
    "make-empty": (
        lambda _, axis: coverage.empty_windows(axis),
        "Every window still reads some input.",
    ),
    "make-all-read": (
        lambda _, axis: not coverage.unread_cells(axis),
        "Some input is still read by no window.",
    ),
}


def answer(question: Question) -> float:
    return NUMBERS[question.ask](question, question.plan())


def _rivals(question: Question, plan: Plan) -> dict[str, float]:
    """Plausible wrong answers, by what they would mean."""
    axis, ask = plan.axes[question.axis], question.ask
    if ask == "span":
        return {
            "That is the number of taps.": axis.kernel,
            "That counts a gap after the last tap.": axis.kernel * axis.dilation,
        }
    if ask.startswith("pad-"):
        other = axis.high if ask == "pad-before" else axis.low
        return {
            "That is the other side's share.": other,
            "That is both sides together.": axis.low + axis.high,
        }
    if ask == "divisor":
        rules = {
            "That is the whole kernel, with any cells past the edge.": Average("kernel"),
            "That counts the padding.": Average("padded"),
            "That counts only the input cells.": Average("input"),
        }
        return {
            why: _divisor(question, replace(plan, reduction=rule)) for why, rule in rules.items()
        }
    if ask == "value" and not plan.reduction.slides:
        return {
            f"That is what {mode} padding would hold.": NUMBERS[ask](
                question, replace(plan, axes=tuple(replace(a, pad_mode=mode) for a in plan.axes))
            )
            for mode in ("constant", "reflect", "replicate", "circular")
        }
    if ask in ("parameters", "inputs") and (conv := plan.filters):
        if ask == "inputs":
            return {
                "That is every input channel, as with one group.": conv.in_channels,
                "That is the number of groups.": conv.groups,
            }
        weights = math.prod(conv.weight_shape)
        return {
            "That leaves out the bias.": weights,
            "That ignores the groups.": conv.parameters + weights * (conv.groups - 1),
        }
    return {}


def working(question: Question) -> str:
    """How the right answer comes about."""
    plan, ask = question.plan(), question.ask
    axis, right = plan.axes[question.axis], number(answer(question))
    if question.system:
        return f"{SYSTEMS[question.system].name}: {SYSTEMS[question.system].rule}"
    if ask == "span":
        return f"{axis.dilation}·({axis.kernel} − 1) + 1 = {right}."
    if ask == "divisor":
        counts = "only input cells" if plan.reduction == Average("input") else "input and padding"
        return f"This average counts {counts}, and never cells past the edge."
    if ask == "value":
        return f"The padding is in {axis.pad_mode} mode." if not plan.reduction.slides else ""
    if ask == "parameters" and plan.filters:
        return (
            f"The weight is {plan.filters.weight_shape}"
            + (f", plus {plan.out_channels} for the bias" if plan.filters.bias else "")
            + "."
        )
    if ask == "inputs" and plan.filters:
        return (
            f"The {plan.in_channels} input channels are split into "
            f"{counted(plan.filters.groups, 'group')}."
        )
    steps = plan.steps[question.axis]
    if plan.rule != "ceil":
        return " ".join(f"{step.heading}: {step.text}." for step in steps)
    fate = (
        "after the input, so it is dropped" if axis.dropped else "inside the input, so it is kept"
    )
    return (
        f"Rounding up gives {steps[0].text}. "
        f"The last window starts at {axis.start(axis.total - 1)}, {fate}."
    )


def _told(question: Question) -> str:
    return f"The answer is {number(answer(question))}. {working(question)}"


def judge_number(question: Question, given: float) -> Verdict:
    plan, right = question.plan(), answer(question)
    if math.isclose(given, right, abs_tol=0.006):
        return Verdict(True, f"Right: {number(right)}. {working(question)}")
    causes = [
        why
        for why, value in _rivals(question, plan).items()
        if math.isclose(given, value, abs_tol=0.006)
    ]
    if question.ask == "size":
        own = question.problem.layer()
        mistakes = size_mistakes.causes(own.plan, lambda counts: counts[question.axis] == given)
        causes = [mistake.reply for mistake in mistakes]
        if given == own.plan.counts[question.axis]:
            causes = [f"That is what {own.request.framework.name} gives."]
    return Verdict(False, " ".join([f"Not {number(given)}.", *causes[:1], _told(question)]))


def judge_parameters(question: Question, attempt: Problem) -> Verdict:
    """Any parameters that reach the goal are right."""
    try:
        plan = question.plan(attempt)
    except Error as error:
        return Verdict(False, str(error))
    axis, (reached, complaint) = plan.axes[question.axis], GOALS[question.ask]
    if reached(question, axis):
        return Verdict(True, f"That works. {summary.sentence(plan)}")
    facts = {
        "count": axis.count,
        "target": question.target,
        "start": axis.start(axis.count - 1),
        "end": axis.length - 1,
    }
    name = axis_words(plan.rank)[question.axis].name
    return Verdict(False, f"Not yet, on the {name} axis. {complaint.format(**facts)}")


def solution(question: Question) -> Problem | None:
    """Parameters that reach a goal, by the smallest change to one or two of those on offer."""
    request = question.problem.request()
    numbers = [
        row.fields[question.axis] for row in controls.rows(request) if row.id in question.vary
    ]
    moves = [(field, field.value + by) for by in (1, -1, 2, -2, 3, -3, 4, -4) for field in numbers]
    flags = (field for field in controls.options(request) if field.id in question.vary)
    moves += [(field, not field.value) for field in flags if isinstance(field.value, bool)]
    for chosen in itertools.chain(zip(moves), itertools.combinations(moves, 2)):
        changed = request
        for field, value in chosen:
            changed = field.change(changed, value)
        if judge_parameters(question, Problem.of(changed)).right:
            return Problem.of(changed)
    return None


def revealed(question: Question, attempt: Problem) -> tuple[Problem, Verdict]:
    """The layer to show, and what to say, when the learner asks for the answer."""
    if not question.is_goal:
        return attempt, Verdict(False, _told(question))
    if found := solution(question):
        return found, Verdict(False, f"Here is one way. {summary.sentence(question.plan(found))}")
    return attempt, replace(judge_parameters(question, attempt), right=False)
