"""Questions that a number answers: the right one, and how it comes about."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words, capital, counted, listed, number
from stridelens.ops.compute import gather
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry import coverage, size_rules
from stridelens.ops.geometry.axis import Array, Axis, Cell
from stridelens.ops.geometry.placed_axes import AdaptiveAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Filters, Windows
from stridelens.ops.geometry.size_rules import WorkedStep
from stridelens.ops.layers import summary
from stridelens.ops.porting import size_mistakes
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.viz.scene import cards

from .questions import Question

_TOLERANCE = 0.006  # two decimal places, rounded either way at a tie
_MOST_LISTED = 128
_LARGEST_ANSWER = 1e15


def evaluated(question: Question, plan: Plan) -> Windows:
    if question.system and SYSTEMS[question.system].shape_only:
        raise Error(f"{capital(SYSTEMS[question.system].name)} gives sizes, and no values.")
    limits.SCREEN_WORK.check(plan.taps_per_output)
    windows = [np.array([index]) for index in question.window_in(plan)]
    return gather.evaluate(Tensors(plan, question.values), 0, 0, windows)


def _axis(question: Question, plan: Plan) -> Axis:
    return plan.axes[question.axis_index]


def _filters(plan: Plan) -> Filters:
    if not plan.filters:
        raise Error("Only a convolution has parameters and mixes channels.")
    return plan.filters


def _value(question: Question, plan: Plan) -> float:
    value = float(evaluated(question, plan).values[0])
    if not abs(value) < _LARGEST_ANSWER:
        raise Error(f"The value there is {number(value)}, which a learner cannot type.")
    return value


def _divisor(question: Question, plan: Plan) -> float:
    if (divisors := evaluated(question, plan).divisors) is None:
        raise Error("Only an average pool has a divisor.")
    return int(divisors[0])


def _system_steps(question: Question, plan: Plan) -> tuple[WorkedStep, ...]:
    """A system's plan still carries the caller's working."""
    axis, own = _axis(question, plan), _axis(question, question.problem.layer().plan)
    repadded = (axis.low, axis.high) != (own.low, own.high) and axis.low + axis.high > 0
    return size_mistakes.steps_to(axis, "same" if repadded else plan.rule)


def _fate(question: Question, axis: Axis) -> str:
    start = axis.start(axis.total - 1)
    if start < axis.length:
        return f"{number(start)}, inside the input, so it is kept"
    if axis.dropped:
        return f"{start}, after the input, so it is dropped"
    keeper = SYSTEMS[question.system] if question.system else question.problem.request().framework
    return f"{start}, after the input, but {keeper.name} keeps it"


def _steps(question: Question, plan: Plan) -> str:
    axis = _axis(question, plan)
    if not axis.regular:
        return str(summary.sentence(plan))
    steps = _system_steps(question, plan) if question.system else plan.steps[question.axis_index]
    if plan.rule == "ceil" and steps[:1] == size_rules.ceil(axis).steps:
        last = _fate(question, axis)
        return f"Rounding up gives {steps[0].text}. The last window starts at {last}."
    return " ".join(f"{step.heading}: {step.text}." for step in steps)


def _reach(question: Question, plan: Plan) -> tuple[int, int]:
    axis, window = _axis(question, plan), question.window_in(plan)[question.axis_index]
    return axis.start(window), axis.end(window)


def _span(question: Question, plan: Plan) -> float:
    first, last = _reach(question, plan)
    return last - first + 1


def _span_working(question: Question, plan: Plan) -> str:
    axis, (first, last) = _axis(question, plan), _reach(question, plan)
    if axis.regular:
        return f"{axis.dilation}·({axis.kernel} − 1) + 1 = {axis.span}."
    if not isinstance(axis, AdaptiveAxis):
        return f"It reads cells {first} to {last}."
    window = question.window_in(plan)[question.axis_index]
    cuts = (shown(index * axis.length / axis.count) for index in (window, window + 1))
    return f"Its part runs from {' to '.join(cuts)}, and so touches cells {first} to {last}."


def overlaps_by_axis(question: Question, plan: Plan) -> list[int]:
    if not (plan.transposed and plan.axes[0].regular):
        raise Error("Only a transposed layer has windows on its output.")
    places = zip(plan.axes, question.window_in(plan), strict=True)
    return [int(coverage.readers(a.forward(), np.array([cell]))[0]) for a, cell in places]


def _overlaps_working(question: Question, plan: Plan) -> str:
    named = zip(overlaps_by_axis(question, plan), axis_words(plan.rank), strict=True)
    counts = (f"{counted(count, 'window')}{words.direction}" for count, words in named)
    return f"That cell is covered by {', times '.join(counts)}."


def _pad_working(question: Question, plan: Plan) -> str:
    axis = _axis(question, plan)
    if plan.rule == "same" and not plan.transposed:
        return _steps(question, plan)
    what = "The input with zeros inserted" if plan.transposed else "The input"
    return f"{what} is padded by {number(axis.low)} before and {number(axis.high)} after."


def _arithmetic(question: Question, plan: Plan) -> list[str]:
    return plan.reduction.arithmetic(evaluated(question, plan), 0)[0]


def _read_from(question: Question, plan: Plan) -> str:
    if plan.transposed or not plan.reduction.slides:
        return "Worked out"
    named = zip(plan.axes, axis_words(plan.rank), question.window_in(plan), strict=True)
    return f"From {', '.join(cards.reach(*each) for each in named)}"


def _value_working(question: Question, plan: Plan) -> str:
    first, *rest = (line.removesuffix(".") for line in _arithmetic(question, plan))
    return ". ".join([f"{_read_from(question, plan)}: {first}", *rest]) + "."


def window_cell_counts(question: Question, plan: Plan) -> tuple[int, int, int]:
    """How many of the window's cells are input, padding, and beyond the padding."""
    kinds = evaluated(question, plan).taps.kinds[0]
    inputs, padding, beyond = (
        int(np.sum(kinds == kind)) for kind in (Cell.INPUT, Cell.PADDING, Cell.OVERHANG)
    )
    return inputs, padding, beyond


def _divisor_working(question: Question, plan: Plan) -> str:
    inputs, padding, beyond = window_cell_counts(question, plan)
    parts = [counted(inputs, "input cell")]
    parts += [f"{padding} of padding"] if padding else []
    parts += [f"{beyond} beyond the padding"] if beyond else []
    return f"The window has {listed(parts)}. {_arithmetic(question, plan)[-1]}"


def _parameters_working(_: Question, plan: Plan) -> str:
    conv = _filters(plan)
    bias = f", plus {plan.out_channels} for the bias" if conv.bias else ""
    return f"The weight is {conv.weight_shape}{bias}."


def _inputs_working(_: Question, plan: Plan) -> str:
    groups = counted(_filters(plan).groups, "group")
    return f"The layer has {counted(plan.in_channels, 'input channel')} in {groups}."


@dataclass(frozen=True)
class Quantity:
    value: Callable[[Question, Plan], float]
    working: Callable[[Question, Plan], str]


NUMBERS = {
    "size": Quantity(lambda q, plan: _axis(q, plan).count, _steps),
    "span": Quantity(_span, _span_working),
    "pad-before": Quantity(lambda q, plan: _axis(q, plan).low, _pad_working),
    "pad-after": Quantity(lambda q, plan: _axis(q, plan).high, _pad_working),
    "value": Quantity(_value, _value_working),
    "divisor": Quantity(_divisor, _divisor_working),
    "stamps": Quantity(lambda q, plan: math.prod(overlaps_by_axis(q, plan)), _overlaps_working),
    "parameters": Quantity(lambda _, plan: _filters(plan).parameters, _parameters_working),
    "inputs": Quantity(lambda _, plan: len(_filters(plan).group_inputs(0)), _inputs_working),
}


def answer(question: Question) -> float:
    return NUMBERS[question.ask].value(question, question.plan())


def working(question: Question) -> str:
    return NUMBERS[question.ask].working(question, question.plan())


def agree(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=0, abs_tol=_TOLERANCE)


def shown(value: float) -> str:
    """With the digits that an answer needs."""
    return number(round(value, 2), 17 if value == round(value) else 15)


def _nested(array: Array) -> str:
    if array.ndim == 0:
        return number(float(array), 6)
    return f"[{', '.join(map(_nested, array))}]"


def givens(question: Question) -> Iterator[str]:
    """What it takes to work out a value, beyond the one plane of input that the figure shows."""
    if question.ask != "value":
        return
    plan = question.plan()
    if plan.reduction.takes_indices:
        raise Error("That value depends on indices, which a question does not show.")
    taps = evaluated(question, plan).taps
    fractions = bool(np.any(np.nan_to_num(taps.values) % 1))
    hidden = plan.reduction.slides and (len(taps.values) > 1 or plan.rank > 2 or fractions)
    if (hidden or plan.filters) and taps.values.size > _MOST_LISTED:
        raise Error(
            f"That value takes {taps.values.size:,} numbers, and a question can list "
            f"{_MOST_LISTED}. Use a smaller kernel or fewer channels."
        )
    if hidden:
        yield f"Channel by channel, the window reads `{_nested(taps.values[:, 0])}`."
    if taps.weights is not None and hidden:
        yield f"In the same order, the weights are `{_nested(taps.weights)}`."
    elif taps.weights is not None:
        kernel = gather.filters_of(Tensors(plan), [0], [0])[0, 0]
        yield f"The kernel is `{_nested(kernel)}`."
    if taps.bias is not None:
        yield f"The bias is {number(float(taps.bias[0]))}."
    if max(plan.batch, plan.out_channels) > 1:
        yield "Take the first output channel of the first batch item."
    averages = evaluated(question, plan).divisors is not None
    if not question.choices and (fractions or averages or answer(question) % 1):
        yield "Two decimal places are enough."


def choice_text(choice: str | float) -> str:
    return choice if isinstance(choice, str) else shown(choice)
