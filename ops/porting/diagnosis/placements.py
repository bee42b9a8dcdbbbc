"""Mistakes in where the windows are."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stridelens.ops.base.wording import axis_words, by, counted, listed
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan

Axes = tuple[Axis, ...]
_DIRECTIONS = {"top": "up", "bottom": "down", "front": "forward", "start": "back", "end": "on"}


def _shift_clause(plan: Plan, gains: Shape) -> str:
    """`gains` is the padding added before each axis. That moves windows back, and outputs on."""
    moves_output = plan.transposed or not plan.reduction.slides
    moves: dict[int, list[str]] = {}
    for gain, words in zip(gains, axis_words(plan.rank), strict=True):
        side = words.low_side if (gain > 0) != moves_output else words.high_side
        if gain:
            moves.setdefault(abs(gain), []).append(_DIRECTIONS.get(side, side))
    how = listed(
        f"{'one cell' if cells == 1 else counted(cells, 'cell')} {listed(ways)}"
        for cells, ways in moves.items()
    )
    return f"your output is shifted {how}" if moves_output else f"your windows are shifted {how}"


def _shifted(plan: Plan, gains: Shape) -> Axes:
    """What is gained before an axis is lost after it, as far as a window's padding goes."""
    may_crop = plan.transposed or not plan.reduction.slides
    moved = (
        replace(a, low=a.low + gain, high=a.high - gain, crop_first=False)
        for a, gain in zip(plan.axes, gains, strict=True)
    )
    return tuple(axis if may_crop else replace(axis, high=max(0, axis.high)) for axis in moved)


def _shifts(plan: Plan) -> Iterator[tuple[Axes, str]]:
    axes, transposed = plan.axes, plan.transposed
    lows = {
        "as when the padding is left out": [a.span - 1 if transposed else 0 for a in axes],
        "as when the padding before and after is swapped": [a.high for a in axes],
        "as when the axes' padding is swapped": [a.low for a in axes[::-1]],
        "as when all the padding comes first": [a.low + a.high for a in axes],
    }
    if not transposed and plan.reduction.slides:
        lows = {
            "as with TensorFlow's SAME": [size_rules.same(a).axis.low for a in axes],
            "as with a padding of half the kernel": [a.span // 2 for a in axes],
        } | lows
    reasons: dict[Shape, str] = {}
    for reason, wanted in lows.items():
        gains = tuple(low - axis.low for low, axis in zip(wanted, axes, strict=True))
        # Which of two reasons it was, the values cannot tell.
        reasons[gains] = "" if gains in reasons else f", {reason}"
    near = itertools.product((0, 1, -1), repeat=plan.rank) if plan.rank <= 3 else ()
    for gains in (*near, *((cells,) * plan.rank for cells in (2, -2, 3, -3))):
        reasons.setdefault(gains, "")
    for gains, reason in reasons.items():
        if any(gains):
            yield _shifted(plan, gains), _shift_clause(plan, gains) + reason


def _restated(axes: Sequence[Axis], stated: Sequence[Axis]) -> Axes:
    if not axes[0].transposed:
        return tuple(replace(axis, crop_first=False) for axis in stated)
    return tuple(size_rules.transposed(each, each.output_padding).axis for each in stated)


def _misreadings(plan: Plan) -> Iterator[tuple[Axes, str]]:
    axes = [axis.as_stated() if plan.transposed else axis for axis in plan.axes]
    pairs = list(zip(axes, axes[::-1], strict=True))
    readings = {
        "you ignore the dilation": [replace(a, dilation=1) for a in axes],
        "you use a stride of 1": [replace(a, stride=1) for a in axes],
        "you use the kernel size as the stride": [replace(a, stride=a.kernel) for a in axes],
        "you swap the axes' strides": [replace(a, stride=b.stride) for a, b in pairs],
        "you swap the axes' dilations": [replace(a, dilation=b.dilation) for a, b in pairs],
        "you swap the axes' padding": [replace(a, low=b.low, high=b.high) for a, b in pairs],
        "you swap the stride and the dilation": [
            replace(a, stride=a.dilation, dilation=a.stride) for a in axes
        ],
    }
    if not plan.filters:
        readings |= {
            "you swap the axes' kernel sizes": [replace(a, kernel=b.kernel) for a, b in pairs],
            "your windows are one cell too small": [
                replace(a, kernel=max(1, a.kernel - 1)) for a in axes
            ],
            "your windows are one cell too large": [replace(a, kernel=a.kernel + 1) for a in axes],
        }
        for dim, words in enumerate(axis_words(plan.rank)):
            readings[f"you miss the last {words.cell} of each window"] = [
                replace(a, kernel=max(1, a.kernel - (i == dim))) for i, a in enumerate(axes)
            ]
    readings["you swap the axes' arguments"] = [
        replace(b, length=a.length, count=a.count, kernel=(a if plan.filters else b).kernel)
        for a, b in pairs
    ]
    for clause, read in readings.items():
        yield _restated(plan.axes, read), clause


def _own_count(plan: Plan, axis: Axis) -> int:
    if plan.transposed or not plan.reduction.slides or plan.rule == "same":
        return axis.count
    return size_rules.pooled(axis, plan.rule == "ceil").axis.count


def _count_clause(plan: Plan, axes: Axes, counts: Shape, framework: str) -> str:
    if tuple(_own_count(plan, axis) for axis in axes) == counts or counts == plan.counts:
        return ""
    if plan.transposed:
        if counts == tuple(axis.count - axis.output_padding for axis in axes):
            return "you leave out the output padding"
    elif plan.reduction.slides:
        rounded_up = tuple(size_rules.ceil(axis).axis.count for axis in axes)
        if counts == rounded_up and plan.rule == "ceil":
            return f"you keep the last window, which {framework} drops"
        if counts in (rounded_up, tuple(size_rules.ceil_and_drop(a).axis.count for a in axes)):
            return "you round the number of windows up, as ceil_mode does"
        if counts == tuple(size_rules.floor(axis).axis.count for axis in axes):
            return "you round the number of windows down"
    return f"your output has {by(counts)} cells in place of {by(plan.counts)}"


def _with_count(plan: Plan, axis: Axis, count: int) -> Axis:
    if plan.transposed or not plan.reduction.slides:
        return replace(axis, high=count + axis.span - 1 - axis.extent - axis.low, count=count)
    sized = replace(axis, count=count, dropped=0)
    # Padding that copies cells goes on as far as the windows do.
    return (
        sized if axis.pad_mode == "constant" else replace(sized, high=sized.high + sized.overhang)
    )


def _described(plan: Plan, other: Plan) -> str:
    def stated(each: Plan) -> dict[str, list[int]]:
        axes = [axis.as_stated() if each.transposed else axis for axis in each.axes]
        return {
            "kernel": [a.kernel for a in axes],
            "stride": [a.stride for a in axes],
            "dilation": [a.dilation for a in axes],
            "padding at the start": [a.low for a in axes],
            "padding at the end": [a.high for a in axes],
        }

    ours, theirs = stated(plan), stated(other)
    clauses = [
        f"your {name} is {by(values)}, not {by(ours[name])}"
        for name, values in theirs.items()
        if values != ours[name]
    ]
    return listed(clauses) if clauses else ""


def placements(
    plan: Plan, counts: Shape, framework: str, hint: Plan | None
) -> Iterator[tuple[Axes, tuple[str, ...]]]:
    """Axes with `counts` windows, the plan's own first. `hint` is a second call's plan."""
    guesses = [
        (plan.axes, ""),
        *_shifts(plan),
        *(_misreadings(plan) if plan.reduction.slides else ()),
    ]
    if hint and (hint.lengths, hint.transposed) == (plan.lengths, plan.transposed):
        modes = zip(hint.axes, plan.axes, strict=True)
        guesses.append(
            (tuple(replace(a, pad_mode=b.pad_mode) for a, b in modes), _described(plan, hint))
        )
    seen = set()
    for axes, clause in guesses:
        sized = tuple(_with_count(plan, axis, n) for axis, n in zip(axes, counts, strict=True))
        is_off_the_input = clause and any(axis.uncropped <= 0 for axis in sized)
        if sized not in seen and not is_off_the_input:
            seen.add(sized)
            yield sized, tuple(filter(None, [clause, _count_clause(plan, axes, counts, framework)]))
