"""A plan in plain words."""

import math
from collections.abc import Iterator

from stridelens.ops.base.wording import (
    AxisWords,
    Phrase,
    Stressed,
    axis_words,
    by,
    capital,
    counted,
    listed,
)
from stridelens.ops.geometry import coverage, size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.placed_axes import AdaptiveAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.size_rules import WorkedStep


def _named_axes(plan: Plan) -> list[tuple[Axis, AxisWords]]:
    return list(zip(plan.axes, axis_words(plan.rank), strict=True))


def late_start(axis: Axis, words: AxisWords, window: int) -> str:
    """Where a window that starts after the input would start."""
    start = axis.start(window)
    if start < axis.length + axis.high:
        place = f"in the {words.high_side} padding"
    else:
        place = f"past the {words.high_side} padding" if axis.high else "past the input"
    return f"{words.cell} {start}, {place}, and the input ends at {words.cell} {axis.length - 1}"


def _windows_reason(plan: Plan) -> Phrase | str:
    drops = [
        Phrase.of(
            "rounding up gives {total} windows{direction}, but {drop} "
            "because it would start at {start}",
            total=axis.total,
            direction=words.direction,
            drop=Stressed(f"window {axis.count} is dropped"),
            start=late_start(axis, words, axis.count),
        )
        for axis, words in _named_axes(plan)
        if axis.dropped
    ]
    if drops:
        return Phrase.joined("; ", drops)
    strides = by(axis.stride for axis in plan.axes)
    spans = tuple(axis.span for axis in plan.axes)
    window = by(plan.kernel) + ("" if spans == plan.kernel else f" (dilated to {by(spans)})")
    places = listed(f"{counted(a.count, 'place')}{w.direction}" for a, w in _named_axes(plan))
    padded = "padded " if any(axis.low or axis.high for axis in plan.axes) else ""
    return (
        f"a window of {window} with a stride of {strides} stops at {places} "
        f"on the {padded}input of {by(axis.padded for axis in plan.axes)}"
    )


def _adaptive_reason(plan: Plan) -> Phrase | str:
    if set(plan.counts) == {1}:
        return f"one window covers the whole input of {by(plan.lengths)}"
    cuts = []
    for axis, words in _named_axes(plan):
        assert isinstance(axis, AdaptiveAxis)
        size: str = words.counted(axis.kernel)
        if axis.narrowest < axis.kernel:
            size = Stressed(f"{axis.narrowest} or {size}")
        windows = counted(axis.count, "window")
        cuts.append(
            Phrase.of("{n}{direction} of {size}", n=windows, direction=words.direction, size=size)
        )
    overlap = ", and neighbours overlap" if any(axis.overlap > 1 for axis in plan.axes) else ""
    return Phrase.of(
        "the input of {input} is cut into {cuts}{overlap}",
        input=by(plan.lengths),
        cuts=Phrase.joined(" and ", cuts),
        overlap=overlap,
    )


def _transposed_reason(plan: Plan) -> str:
    stamps = [axis.forward() for axis in plan.axes]
    covered = tuple(axis.extent + axis.span - 1 for axis in plan.axes)
    reason = (
        f"each input cell stamps a kernel of {by(plan.kernel)} with a stride of "
        f"{by(stamp.stride for stamp in stamps)}, which covers {by(covered)}"
    )
    extra = tuple(axis.output_padding for axis in plan.axes)
    cropped = tuple(count - back for count, back in zip(plan.counts, extra, strict=True))
    if cropped != covered:
        longer = any(after > before for after, before in zip(cropped, covered, strict=True))
        reason += f"; {'fitting the size' if longer else 'the crop'} leaves {by(cropped)}"
    return reason + (f"; output padding gives back {by(extra)}" if any(extra) else "")


def reason(plan: Plan) -> Phrase | str:
    """Why the output has its size, as a clause."""
    if own := plan.reduction.size_reason(plan.axes):
        return own
    if plan.rule == "adaptive":
        return _adaptive_reason(plan)
    return _transposed_reason(plan) if plan.transposed else _windows_reason(plan)


def _empty_windows_remark(plan: Plan) -> Iterator[str]:
    reading = math.prod(axis.count - coverage.empty_windows(axis) for axis in plan.axes)
    if not (empty := math.prod(plan.counts) - reading):
        return
    if plan.transposed:
        yield f"No stamp reaches {counted(empty, 'output cell')}."
        return
    subject = "1 window reads" if empty == 1 else f"{empty} windows read"
    result = plan.reduction.empty_result(plan.dtype)
    yield f"{subject} no input at all, so {result}." if result else f"{subject} no input at all."


def remarks(plan: Plan) -> Iterator[str]:
    """Whatever else would surprise someone, one sentence each."""
    if not plan.reduction.slides or 0 in plan.counts + plan.lengths:
        return
    named = _named_axes(plan)
    hanging = [
        f"{words.counted(a.overhang)} past the {words.high_side} edge"
        for a, words in named
        if a.overhang
    ]
    if hanging:
        subject = "The last window hangs" if plan.rank == 1 else "The last windows hang"
        yield f"{subject} {listed(hanging)}."
    unread = [(amount, words) for axis, words in named if (amount := coverage.unread_cells(axis))]
    if unread:
        verb = "is" if sum(amount for amount, _ in unread) == 1 else "are"
        fate = "lost to the crop" if plan.transposed else "never read"
        amounts = listed(words.counted(amount) for amount, words in unread)
        yield f"{amounts} of the input {verb} {fate}."
    yield from _empty_windows_remark(plan)
    yield from plan.reduction.remarks(plan.axes)


def sentence(plan: Plan) -> Phrase:
    """The answer for a reader who already sees both shapes."""
    first = Phrase.of("{reason}.", reason=reason(plan)).capitalised()
    return Phrase.joined(" ", [first, *remarks(plan)])


def summary(plan: Plan) -> str:
    answer = f"The output is {plan.output_shape}: {reason(plan)}."
    return " ".join([answer, *remarks(plan), *plan.notes])


def facts(plan: Plan) -> Iterator[str]:
    """Counts and related sizes of a convolution."""
    if not plan.filters:
        return
    yield f"{plan.filters.parameters:,} parameters and {plan.work:,} multiply-adds."
    if plan.transposed:
        sizes = []
        for axis, words in _named_axes(plan):
            least, more = axis.count - axis.output_padding, axis.input_dilation - 1
            least -= max(0, -axis.crops[1] - axis.output_padding)
            sizes.append(f"{words.name} {least}" + (f" to {least + more}" if more else ""))
        yield (
            f"A forward convolution padded by the crop maps {listed(sizes)} "
            f"to this input's {by(plan.lengths)}."
        )


def derivation(plan: Plan) -> list[list[WorkedStep]]:
    """One row of worked steps for each axis, with rival formulas beside a ceil_mode size."""
    rows = []
    for (axis, words), steps in zip(_named_axes(plan), plan.steps, strict=True):
        row = [WorkedStep("Axis", capital(words.name)), *steps, WorkedStep("Size", str(axis.count))]
        if plan.reduction.pools and plan.rule in ("floor", "ceil") and axis.low == axis.high:
            row += _other_formulas(axis, ceil_mode=plan.rule == "ceil")
        rows.append(row)
    return rows


def _other_formulas(axis: Axis, ceil_mode: bool) -> Iterator[WorkedStep]:
    documented = size_rules.ceil(axis) if ceil_mode else size_rules.floor(axis)
    formulas = [("Documented formula", str(documented.axis.count), documented.axis.count)]
    if ceil_mode:
        shortcut = size_rules.shortcut(axis)
        formulas.append(("Shortcut ⌈(n + p) / s⌉", shortcut.steps[0].text, shortcut.axis.count))
    for heading, text, count in formulas:
        wrong = count != axis.count
        yield WorkedStep(heading, f"{text}, {'wrong' if wrong else 'agrees'}", alert=wrong)
