"""Which rule or common slip gives a size other than the right one."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from stridelens.ops.base.wording import capital, listed
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan

from .systems import SYSTEMS, Unsupported

Axes = Sequence[Axis]
Sizer = Callable[[Axis], int]


def _each(change: Callable[[Axis], Axis]) -> Callable[[Axes], Axes]:
    return lambda axes: [change(axis) for axis in axes]


def _swapped(axes: Axes) -> Axes:
    return [
        replace(other, length=axis.length) for axis, other in zip(axes, axes[::-1], strict=True)
    ]


_MISREADINGS: dict[str, Callable[[Axes], Axes]] = {
    "dilation is ignored": _each(lambda a: replace(a, dilation=1)),
    "padding is ignored": _each(lambda a: replace(a, low=0, high=0)),
    "padding is counted on one side only": _each(lambda a: replace(a, high=0)),
    "the axes' parameters are swapped": _swapped,
    "the stride is taken to be 1": _each(lambda a: replace(a, stride=1)),
    "the stride is taken to be the kernel size": _each(lambda a: replace(a, stride=a.kernel)),
    "the dilated span is taken as d·k, not d·(k − 1) + 1": _each(
        lambda a: replace(a, kernel=a.kernel * a.dilation, dilation=1)
    ),
}


def _window_rules(plan: Plan) -> dict[str, Sizer]:
    """The plan's own rule comes first, under no name."""

    def count(rule: Callable[[Axis], size_rules.Sized]) -> Sizer:
        return lambda axis: rule(axis).axis.count

    if plan.rule == "ceil":
        late = [axis for axis in plan.axes if axis.dropped]
        kept = "the last window"
        if late:
            place = (
                "in the padding"
                if late[-1].start(late[-1].count) < late[-1].length + late[-1].high
                else "past the input"
            )
            kept = f"window {late[-1].count}, which starts {place}"
        others = {
            f"that is the documented formula, with no drop: it keeps {kept}": count(
                size_rules.ceil
            ),
            "floor is used for ceil": count(size_rules.floor),
            "that is the shortcut ⌈(n + p) / s⌉, which ignores the kernel": count(
                size_rules.shortcut
            ),
        }
    else:
        others = {"ceil is used for floor": count(size_rules.ceil)}
    own = {"ceil": size_rules.ceil_and_drop, "same": size_rules.same}.get(
        plan.rule, size_rules.floor
    )
    return {
        "": count(own),
        **others,
        "the first window is not counted: the + 1 is missing": lambda axis: count(own)(axis) - 1,
        "that is SAME padding, ⌈n / s⌉": count(size_rules.same),
    }


def _stamp_rules(plan: Plan) -> tuple[Axes, dict[str, Sizer]]:
    """The axes as their caller states them, with pads as crops."""
    assert plan.conv
    axes = []
    for axis, extra in zip(plan.axes, plan.conv.given_back or (0,) * plan.rank, strict=True):
        crops = axis.crops[0], axis.crops[1] + extra
        # `count` carries the output padding through the misreadings.
        axes.append(
            Axis(axis.length, axis.kernel, axis.input_dilation, axis.dilation, *crops, count=extra)
        )
    sizers: dict[str, Sizer] = {
        "": lambda a: size_rules.stamped_length(a) - a.low - a.high + a.count,
        "output_padding is ignored": lambda a: size_rules.stamped_length(a) - a.low - a.high,
        "output_padding is added on both sides": lambda a: (
            size_rules.stamped_length(a) - a.low - a.high + 2 * a.count
        ),
        "padding is added, where it should crop": lambda a: (
            size_rules.stamped_length(a) + a.low + a.high + a.count
        ),
        "that is SAME padding, n·s": lambda a: a.length * a.stride,
    }
    return axes, sizers


def _as_slip(rule: str) -> str:
    name = re.match(r"that is ([^,:]+)", rule)
    return f"{name[1]} is used" if name else rule.partition(":")[0]


def _slips(plan: Plan) -> Iterator[list[tuple[str, Shape]]]:
    """Single slips, then pairs of them."""
    axes, sizers = _stamp_rules(plan) if plan.transposed else (plan.axes, _window_rules(plan))
    misread = {name: change(axes) for name, change in _MISREADINGS.items()}
    own = sizers.pop("")
    yield [
        *((name, tuple(map(sizer, axes))) for name, sizer in sizers.items()),
        *((name, tuple(map(own, changed))) for name, changed in misread.items()),
        ("the output's axes are swapped", plan.counts[::-1]),
    ]
    yield [
        (f"two things are combined: {misreading}, and {_as_slip(rule)}", tuple(map(sizer, changed)))
        for misreading, changed in misread.items()
        for rule, sizer in sizers.items()
    ]


def causes(plan: Plan, matches: Callable[[Shape], bool]) -> list[str]:
    """The simplest slips whose spatial sizes `matches` accepts."""
    found = ([name for name, counts in level if matches(counts)] for level in _slips(plan))
    return next(filter(None, found), [])[:4]


def _spatial_sizes(plan: Plan, shape: Shape) -> list[Shape]:
    """What a typed shape may mean: spatial sizes alone, or a whole shape in either layout."""
    if len(shape) == plan.rank:
        return [shape]
    layouts = [
        (shape[-plan.rank - 1], shape[-plan.rank :]),
        (shape[-1], shape[-plan.rank - 1 : -1]),
    ]
    layouts = layouts[:: -1 if plan.order else 1]
    return [sizes for channels, sizes in layouts if channels == plan.out_channels]


def diagnose(plan: Plan, shape: Shape) -> list[str]:
    """Sentences on why someone got `shape` in place of the plan's output."""
    if shape in (plan.output_shape, plan.counts) and not plan.refused:
        return ["That is the right shape. If the values differ, compare the rows with this shape."]
    if len(shape) < plan.rank:
        return [f"Give all {plan.rank} spatial sizes, or the whole shape."]
    meanings = _spatial_sizes(plan, shape)
    if not meanings:
        return [f"No axis of that shape has the layer's {plan.out_channels} output channels."]
    if plan.counts in meanings and not plan.refused:
        return ["The spatial sizes are right. The batch size or the place of the channels differs."]
    sentences = [f"{capital(cause)}." for cause in causes(plan, meanings.__contains__)]
    giving = []
    for system in SYSTEMS.values():
        with contextlib.suppress(Unsupported):
            if (plan.conv or not system.convolutions_only) and system.apply(
                plan
            ).counts in meanings:
                giving.append(system.name)
    if giving:
        sentences.append(f"You would get it from: {listed(giving)}.")
    return sentences or [
        "No known rule or slip gives that shape. Check the input shape at that layer."
    ]
