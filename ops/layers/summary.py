"""A plan in plain words."""

import math
from collections.abc import Iterator

from stridelens.ops.base.wording import AxisWords, axis_words, by, capital, counted, listed, number
from stridelens.ops.geometry import coverage, size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Average, Max, Pad, Plan
from stridelens.ops.geometry.size_rules import Step

_COPIES = {
    "reflect": "mirror the input without repeating its edge",
    "symmetric": "mirror the input, edge included",
    "replicate": "repeat the input's edge",
    "circular": "wrap around from the other side",
}


def _named_axes(plan: Plan) -> list[tuple[Axis, AxisWords]]:
    return list(zip(plan.axes, axis_words(plan.rank), strict=True))


def cells(amount: int, words: AxisWords) -> str:
    return counted(amount, words.cell).replace("indexs", "indices")


def late_start(axis: Axis, words: AxisWords, window: int) -> str:
    """Where a window that starts after the input would start."""
    start = axis.start(window)
    if start < axis.length + axis.high:
        place = f"in the {words.high_side} padding"
    else:
        place = f"past the {words.high_side} padding" if axis.high else "past the input"
    return f"{words.cell} {start}, {place}, and the input ends at {words.cell} {axis.length - 1}"


def _windows_reason(plan: Plan) -> str:
    drops = [
        f"rounding up gives {axis.count + 1} windows{words.direction}, but window {axis.count} is "
        f"dropped because it would start at {late_start(axis, words, axis.count)}"
        for axis, words in _named_axes(plan)
        if axis.dropped
    ]
    if drops:
        return "; ".join(drops)
    strides = by(axis.stride for axis in plan.axes)
    spans = tuple(axis.span for axis in plan.axes)
    window = by(plan.kernel) + ("" if spans == plan.kernel else f" (dilated to {by(spans)})")
    places = listed(f"{counted(a.count, 'place')}{w.direction}" for a, w in _named_axes(plan))
    padded = "padded " * any(axis.low or axis.high for axis in plan.axes)
    return (
        f"a window of {window} with a stride of {strides} stops at {places} "
        f"on the {padded}input of {by(axis.padded for axis in plan.axes)}"
    )


def _pad_reason(plan: Plan, pad: Pad) -> str:
    changes: dict[str, list[str]] = {"gains": [], "loses": []}
    for axis, words in _named_axes(plan):
        for amount, side in ((axis.low, words.low_side), (axis.high, words.high_side)):
            if amount:
                verb = "gains" if amount > 0 else "loses"
                changes[verb].append(f"{cells(abs(amount), words)} at the {side}")
    told = ", and ".join(f"{verb} {listed(sides)}" for verb, sides in changes.items() if sides)
    if not changes["gains"]:
        return f"the input {told or 'is unchanged'}"
    content = _COPIES.get(plan.axes[0].pad_mode, f"hold {number(pad.value)}")
    return f"the input {told}; the new cells {content}"


def _transposed_reason(plan: Plan) -> str:
    stamps = [axis.forward() for axis in plan.axes]
    covered = tuple(axis.extent + axis.span - 1 for axis in plan.axes)
    reason = (
        f"each input cell stamps a kernel of {by(plan.kernel)} with a stride of "
        f"{by(stamp.stride for stamp in stamps)}, which covers {by(covered)}"
    )
    extra = (plan.conv and plan.conv.given_back) or (0,) * plan.rank
    cropped = tuple(count - back for count, back in zip(plan.counts, extra, strict=True))
    if cropped != covered:
        longer = any(after > before for after, before in zip(cropped, covered, strict=True))
        reason += f"; {'fitting the size' if longer else 'the crop'} leaves {by(cropped)}"
    return reason + (f"; output padding gives back {by(extra)}" if any(extra) else "")


def reason(plan: Plan) -> str:
    """Why the output has its size, as a clause."""
    if isinstance(plan.reduction, Pad):
        return _pad_reason(plan, plan.reduction)
    return _transposed_reason(plan) if plan.transposed else _windows_reason(plan)


def _empty_windows_remark(plan: Plan) -> Iterator[str]:
    reading = math.prod(axis.count - coverage.empty_windows(axis) for axis in plan.axes)
    if not (empty := math.prod(plan.counts) - reading):
        return
    if plan.transposed:
        yield f"No stamp reaches {counted(empty, 'output cell')}."
        return
    result = ""
    if isinstance(plan.reduction, Max) and plan.dtype.startswith(("float", "bfloat")):
        result = f", so the max there is {number(plan.reduction.empty)}"
    elif isinstance(plan.reduction, Average) and plan.reduction.divisor == "input":
        result = ", so the average there is 0 / 0"
    yield f"{counted(empty, 'window')} read{'s' * (empty == 1)} no input at all{result}."


def remarks(plan: Plan) -> Iterator[str]:
    """Whatever else would surprise someone, one sentence each."""
    if isinstance(plan.reduction, Pad) or 0 in plan.counts + plan.lengths:
        return
    named = _named_axes(plan)
    hanging = [
        f"{cells(a.overhang, words)} past the {words.high_side} edge"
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
        yield f"{listed(cells(*each) for each in unread)} of the input {verb} {fate}."
    yield from _empty_windows_remark(plan)


def sentence(plan: Plan) -> str:
    """The answer for a reader who already sees both shapes."""
    return " ".join([f"{capital(reason(plan))}.", *remarks(plan)])


def summary(plan: Plan) -> str:
    answer = f"The output is {plan.output_shape}: {reason(plan)}."
    return " ".join([answer, *remarks(plan), *plan.notes])


def facts(plan: Plan) -> Iterator[str]:
    """Counts and related sizes of a convolution."""
    if not plan.conv:
        return
    yield f"{plan.conv.parameters:,} parameters and {plan.work:,} multiply-adds."
    if plan.transposed:
        sizes = []
        for axis, back, words in zip(
            plan.axes, plan.conv.given_back or (0,) * plan.rank, axis_words(plan.rank), strict=True
        ):
            least, more = axis.count - back, axis.input_dilation - 1
            least -= max(0, -axis.crops[1] - back)
            sizes.append(f"{words.name} {least}" + (f" to {least + more}" if more else ""))
        yield (
            f"A forward convolution padded by the crop maps {listed(sizes)} "
            f"to this input's {by(plan.lengths)}."
        )


def derivation(plan: Plan) -> list[list[Step]]:
    """One row of worked steps for each axis, with rival formulas beside a ceil_mode size."""
    rows = []
    for (axis, words), steps in zip(_named_axes(plan), plan.steps, strict=True):
        row = [Step("Axis", capital(words.name)), *steps, Step("Size", str(axis.count))]
        if plan.pools and plan.rule in ("floor", "ceil") and axis.low == axis.high:
            row += _rivals(axis, ceil_mode=plan.rule == "ceil")
        rows.append(row)
    return rows


def _rivals(axis: Axis, ceil_mode: bool) -> Iterator[Step]:
    documented = size_rules.ceil(axis) if ceil_mode else size_rules.floor(axis)
    rivals = [("Documented formula", str(documented.axis.count), documented.axis.count)]
    if ceil_mode:
        shortcut = size_rules.shortcut(axis)
        rivals.append(("Shortcut ⌈(n + p) / s⌉", shortcut.steps[0].text, shortcut.axis.count))
    for heading, text, count in rivals:
        wrong = count != axis.count
        yield Step(heading, f"{text}, {'wrong' if wrong else 'agrees'}", alert=wrong)
