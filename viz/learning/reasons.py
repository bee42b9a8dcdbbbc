"""What a wrong number reveals. A reason is offered only for a layer of which it is true."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.geometry.placed_axes import AdaptiveAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.porting import size_mistakes

from . import numbers
from .questions import Question

WrongAnswers = Iterator[tuple[float, str]]  # a wrong answer and its reason, the likeliest first


def _size(question: Question, plan: Plan) -> WrongAnswers:
    if not question.system:
        yield from size_mistakes.wrong_sizes(plan, question.axis_index).items()


def _span(question: Question, plan: Plan) -> WrongAnswers:
    axis = plan.axes[question.axis_index]
    if axis.regular:
        yield axis.kernel, "That is the number of kernel elements."
        yield axis.kernel * axis.dilation, "That counts a gap after the last kernel element."
    elif isinstance(axis, AdaptiveAxis):
        for size in (axis.length // axis.count, axis.narrowest):
            yield size, "That is the length of a part, rounded. Count the cells that it touches."


def _overlaps(question: Question, plan: Plan) -> WrongAnswers:
    for count in numbers.overlaps_by_axis(question, plan):
        yield count, "That counts along one axis only."
    yield math.prod(plan.kernel), "That is the number of kernel elements."


def _pad(question: Question, plan: Plan) -> WrongAnswers:
    axis = plan.axes[question.axis_index]
    yield (
        axis.high if question.ask == "pad-before" else axis.low,
        "That is the other side's padding.",
    )
    yield axis.low + axis.high, "That is both sides together."


def _divisor(question: Question, plan: Plan) -> WrongAnswers:
    inputs, padding, beyond = numbers.window_cell_counts(question, plan)
    rule = plan.reduction.divisor if isinstance(plan.reduction, Average) else "input"
    if isinstance(rule, int):
        for cells in (inputs, inputs + padding, inputs + padding + beyond):
            yield cells, "That is a count of cells, which divisor_override replaces."
        return
    if beyond and rule == "kernel":
        yield inputs + padding, "That leaves out the cells beyond the padding."
    elif beyond:
        yield (
            inputs + padding + beyond,
            "That is the whole kernel, with the cells beyond the padding.",
        )
    if padding and rule == "input":
        yield inputs + padding, "That counts the padding."
    elif padding:
        yield inputs, "That counts only the input cells."


def _value(question: Question, plan: Plan) -> WrongAnswers:
    taps, right = numbers.evaluated(question, plan).taps, numbers.answer(question)
    if taps.bias is not None and not getattr(plan.reduction, "activation", None):
        yield right - float(taps.bias[0]), "That leaves out the bias."
    if plan.reduction.slides:
        return
    for mode in ("reflect", "replicate", "circular", "constant"):
        other = replace(plan, axes=tuple(replace(axis, pad_mode=mode) for axis in plan.axes))
        value = float(numbers.evaluated(question, other).values[0])
        yield value, f"That is what {mode} padding would hold."


def _parameters(_: Question, plan: Plan) -> WrongAnswers:
    assert plan.filters
    weights = math.prod(plan.filters.weight_shape)
    yield weights, "That leaves out the bias."
    yield plan.filters.parameters + weights * (plan.filters.groups - 1), "That ignores the groups."


def _inputs(_: Question, plan: Plan) -> WrongAnswers:
    if plan.filters and plan.filters.groups > 1:
        yield plan.in_channels, "That is every input channel, as with one group."
        yield plan.filters.groups, "That is the number of groups."


_WRONG_ANSWERS: dict[str, Callable[[Question, Plan], WrongAnswers]] = {
    "size": _size,
    "span": _span,
    "pad-before": _pad,
    "pad-after": _pad,
    "divisor": _divisor,
    "stamps": _overlaps,
    "value": _value,
    "parameters": _parameters,
    "inputs": _inputs,
}


def _wrong_answers(question: Question) -> WrongAnswers:
    if question.system:
        name = question.problem.request().framework.name
        with contextlib.suppress(Error):  # the window may be one that only the system has
            yield numbers.answer(replace(question, system="")), f"That is what {name} gives."
    yield from _WRONG_ANSWERS[question.ask](question, question.plan())


def reason(question: Question, given: float) -> str:
    """For a wrong answer; empty where no likely mistake leads to it."""
    return next((why for value, why in _wrong_answers(question) if numbers.agree(value, given)), "")
