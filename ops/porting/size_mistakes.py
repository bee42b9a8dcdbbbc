"""Which rule or common mistake gives a size other than the right one."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from stridelens.ops.base.wording import capital, listed
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan

from .systems import SYSTEMS, Unsupported

Axes = Sequence[Axis]
Sizer = Callable[[Axis], int]


@dataclass(frozen=True)
class Mistake:
    """`clause` completes "You get that if …". A well-known rule also has a `name`."""

    clause: str
    name: str = ""

    @property
    def statement(self) -> str:
        return f"That is {self.name}." if self.name else f"{capital(self.clause)}."

    @property
    def reply(self) -> str:
        """For someone who has just given the size that it leads to."""
        return self.statement if self.name else f"You get that if {self.clause}."


def _rule(name: str, detail: str) -> Mistake:
    return Mistake(f"{name} is used", f"{name}, {detail}")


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


def _count(rule: Callable[[Axis], size_rules.Sized]) -> Sizer:
    return lambda axis: rule(axis).axis.count


def _kept_window(plan: Plan) -> str:
    for axis in reversed(plan.axes):
        if axis.dropped:
            in_padding = axis.start(axis.count) < axis.length + axis.high
            place = "in the padding" if in_padding else "past the input"
            return f"window {axis.count}, which starts {place}"
    return "the last window"


def _window_rules(plan: Plan) -> tuple[Sizer, dict[Mistake, Sizer]]:
    """The plan's own rule, and those that stand in for it by mistake."""
    rules = {"ceil": size_rules.ceil_and_drop, "same": size_rules.same}
    own = _count(rules.get(plan.rule, size_rules.floor))
    others = {Mistake("ceil is used for floor"): _count(size_rules.ceil)}
    if plan.rule == "ceil":
        no_drop = _rule("the documented formula", f"with no drop: it keeps {_kept_window(plan)}")
        shortcut = _rule("the shortcut ⌈(n + p) / s⌉", "which ignores the kernel")
        others = {
            no_drop: _count(size_rules.ceil),
            Mistake("floor is used for ceil"): _count(size_rules.floor),
            shortcut: _count(size_rules.shortcut),
        }
    return own, others | {
        Mistake("the first window is not counted: the + 1 is missing"): lambda a: own(a) - 1,
        _rule("SAME padding", "⌈n / s⌉"): _count(size_rules.same),
    }


def _stamp_rules() -> tuple[Sizer, dict[Mistake, Sizer]]:
    """These take axes as their caller states them, with pads as crops."""

    def sizer(crops: int, given_back: int) -> Sizer:
        return lambda a: (
            size_rules.stamped_length(a) - crops * (a.low + a.high) + given_back * a.given_back
        )

    return sizer(1, 1), {
        Mistake("output_padding is ignored"): sizer(1, 0),
        Mistake("output_padding is added on both sides"): sizer(1, 2),
        Mistake("padding is added, where it should crop"): sizer(-1, 1),
        _rule("SAME padding", "n·s"): lambda axis: axis.length * axis.stride,
    }


def _mistakes(plan: Plan) -> Iterator[list[tuple[Mistake, Shape]]]:
    """Single mistakes, then pairs of them."""
    axes = [axis.as_stated() if axis.transposed else axis for axis in plan.axes]
    own, sizers = _stamp_rules() if plan.transposed else _window_rules(plan)
    misread = {clause: change(axes) for clause, change in _MISREADINGS.items()}
    yield [
        *((mistake, tuple(map(sizer, axes))) for mistake, sizer in sizers.items()),
        *((Mistake(clause), tuple(map(own, changed))) for clause, changed in misread.items()),
        (Mistake("the output's axes are swapped"), plan.counts[::-1]),
    ]
    yield [
        (
            Mistake(f"two things are combined: {clause}, and {rule.clause}"),
            tuple(map(sizer, changed)),
        )
        for clause, changed in misread.items()
        for rule, sizer in sizers.items()
    ]


def causes(plan: Plan, matches: Callable[[Shape], bool]) -> list[Mistake]:
    """The simplest mistakes whose spatial sizes `matches` accepts."""
    found = ([each for each, counts in level if matches(counts)] for level in _mistakes(plan))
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
    sentences = [cause.statement for cause in causes(plan, meanings.__contains__)]
    giving = []
    for system in SYSTEMS.values():
        with contextlib.suppress(Unsupported):
            if (plan.filters or not system.convolutions_only) and system.apply(
                plan
            ).counts in meanings:
                giving.append(system.name)
    if giving:
        sentences.append(f"You would get it from: {listed(giving)}.")
    return sentences or [
        "No known rule or slip gives that shape. Check the input shape at that layer."
    ]
