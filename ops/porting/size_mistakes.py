"""Which rule or common mistake gives a size other than the right one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from stridelens.ops.base.wording import capital, listed
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.size_rules import Rule, Sized, WorkedStep

from .comparison import SystemSurvey

Axes = Sequence[Axis]
Sizer = Callable[[Axis], int]


@dataclass(frozen=True)
class Mistake:
    """`clause` completes "You get that if …". A well-known rule also has a `name`.

    Some are made only by software that follows another rule, and not `by_hand`.
    """

    clause: str
    name: str = ""
    by_hand: bool = True

    @property
    def statement(self) -> str:
        return f"That is {self.name}." if self.name else f"{capital(self.clause)}."


Rules = tuple[Sizer, dict[Mistake, Sizer]]


def _rule(name: str, detail: str, by_hand: bool = False) -> Mistake:
    return Mistake(f"{name} is used", f"{name}, {detail}", by_hand)


def _each(change: Callable[[Axis], Axis]) -> Callable[[Axes], Axes]:
    return lambda axes: [change(axis) for axis in axes]


def _swapped(axes: Axes) -> Axes:
    return [
        replace(other, length=axis.length) for axis, other in zip(axes, axes[::-1], strict=True)
    ]


def _misreadings(plan: Plan) -> dict[str, Callable[[Axes], Axes]]:
    """Wrong ideas of what the arguments mean, the likeliest first."""
    if not plan.reduction.slides:
        return {
            "the pads are given to the axes in the other order": _swapped,
            "a crop is taken for padding": _each(
                lambda a: replace(a, low=abs(a.low), high=abs(a.high))
            ),
            "a crop is ignored": _each(
                lambda a: replace(a, low=max(a.low, 0), high=max(a.high, 0))
            ),
            "padding is counted on one side only": _each(lambda a: replace(a, high=0)),
        }
    of_pools = {
        "the stride is taken to be the kernel size": _each(lambda a: replace(a, stride=a.kernel))
    }
    return {
        "dilation is ignored": _each(lambda a: replace(a, dilation=1)),
        "the dilated span is taken as d·k, not d·(k − 1) + 1": _each(
            lambda a: replace(a, kernel=a.kernel * a.dilation, dilation=1)
        ),
        "padding is ignored": _each(lambda a: replace(a, low=0, high=0)),
        "padding is counted on one side only": _each(lambda a: replace(a, high=0)),
        "the stride is taken to be 1": _each(lambda a: replace(a, stride=1)),
        **(of_pools if plan.reduction.pools else {}),
        "the axes' parameters are swapped": _swapped,
    }


_RULES: dict[Rule, tuple[Callable[[Axis], Sized], ...]] = {
    "floor": (size_rules.floor,),
    "ceil": (size_rules.ceil_and_drop, size_rules.ceil),
    "same": (size_rules.same,),
}


def _count(rule: Callable[[Axis], Sized]) -> Sizer:
    return lambda axis: rule(axis).axis.count


def steps_to(axis: Axis, rule: Rule) -> tuple[WorkedStep, ...]:
    """The working of the first rule that gives this axis, starting with those of one kind."""
    if axis.transposed:
        return size_rules.transposed(axis.as_stated(), axis.output_padding).steps
    sized = (each(axis) for each in (*_RULES.get(rule, ()), size_rules.same, size_rules.floor))
    return next((each.steps for each in sized if each.axis == axis), ())


def _kept_window(axes: Axes) -> str:
    for axis in reversed(axes):
        if axis.dropped:
            in_padding = axis.start(axis.count) < axis.length + axis.high
            place = "in the padding" if in_padding else "beyond the input"
            return f"window {axis.count}, which starts {place}"
    return "the last window"


def _window_rules(plan: Plan, asked: Axes) -> Rules | None:
    sizers = map(_count, _RULES.get(plan.rule, ()))
    own = next((each for each in sizers if tuple(map(each, plan.axes)) == plan.counts), None)
    if own is None:
        return None
    if plan.rule == "same":
        return own, {
            Mistake("n / s is rounded down"): lambda a: a.length // a.stride,
            Mistake("padding is ignored"): lambda a: (a.length - a.span) // a.stride + 1,
            Mistake("the stride is ignored"): lambda a: a.length,
        }
    others = {Mistake("ceil is used for floor"): _count(size_rules.ceil)}
    if plan.rule == "ceil":
        kept = f"with no drop: it keeps {_kept_window(asked)}"
        no_drop = _rule("the documented formula", kept, by_hand=True)
        shortcut = _rule("the shortcut ⌈(n + p) / s⌉", "which ignores the kernel")
        others = {
            no_drop: _count(size_rules.ceil),
            Mistake("floor is used for ceil"): _count(size_rules.floor),
            Mistake("a last window that starts after the input is dropped"): _count(
                size_rules.ceil_and_drop
            ),
            shortcut: _count(size_rules.shortcut),
        }
    rounded = _count(size_rules.ceil if plan.rule == "ceil" else size_rules.floor)
    return own, others | {
        Mistake("the + 1 for the first window is missing"): lambda axis: rounded(axis) - 1,
        _rule("SAME padding", "⌈n / s⌉"): _count(size_rules.same),
    }


def _transposed_rules() -> Rules:
    """These take axes as their caller states them, with pads as crops."""

    def sizer(crops: int, output_padding: int) -> Sizer:
        return lambda a: (
            size_rules.scattered_length(a)
            - crops * (a.low + a.high)
            + output_padding * a.output_padding
        )

    return sizer(1, 1), {
        Mistake("output_padding is ignored"): sizer(1, 0),
        Mistake("output_padding is added on both sides"): sizer(1, 2),
        Mistake("padding is added, where it should crop"): sizer(-1, 1),
        _rule("SAME padding", "n·s"): lambda axis: axis.length * axis.stride,
        Mistake("the input is only multiplied by the stride"): lambda a: a.length * a.stride,
    }


def _rules(plan: Plan, asked: Axes) -> Rules | None:
    """The plan's own rule and those that stand in for it by mistake, where its rule is known."""
    if plan.transposed:
        return _transposed_rules()
    if not plan.reduction.slides and all(axis.count == axis.padded for axis in plan.axes):
        return _count(size_rules.padded), {}
    return _window_rules(plan, asked)


def _mistakes(plan: Plan, asked: Axes) -> Iterator[list[tuple[Mistake, Shape]]]:
    """Single mistakes, then pairs of them. Each makes a difference to this layer."""
    singles: list[tuple[Mistake, Shape]] = []
    pairs: list[tuple[Mistake, Shape]] = []
    if rules := _rules(plan, asked):
        own, sizers = rules
        axes = [axis.as_stated() if axis.transposed else axis for axis in plan.axes]
        singles += [(rule, tuple(map(sizer, axes))) for rule, sizer in sizers.items()]
        for clause, change in _misreadings(plan).items():
            alone = tuple(map(own, change(axes)))
            singles.append((Mistake(clause), alone))
            for rule, sizer in sizers.items():
                both = tuple(map(sizer, change(axes)))
                if both not in (alone, tuple(map(sizer, axes))):
                    combined = Mistake(f"two things are combined: {clause}, and {rule.clause}")
                    pairs.append((combined, both))
    singles.append((Mistake("the output's axes are swapped"), plan.counts[::-1]))
    for level in (singles, pairs):
        yield [(mistake, counts) for mistake, counts in level if counts != plan.counts]


def causes(plan: Plan, matches: Callable[[Shape], bool]) -> list[Mistake]:
    """The simplest mistakes whose spatial sizes `matches` accepts."""
    levels = _mistakes(plan, plan.axes)
    found = ([each for each, counts in level if matches(counts)] for level in levels)
    return next(filter(None, found), [])[:4]


def _reply(mistakes: Sequence[Mistake]) -> str:
    if mistakes[0].name:
        return mistakes[0].statement
    return f"You get that if {', or if '.join(each.clause for each in mistakes[:2])}."


def wrong_sizes(plan: Plan, index: int) -> dict[int, str]:
    """Wrong sizes of one axis that one common mistake leads to, each with a reply."""
    found: dict[int, list[Mistake]] = {}
    for mistake, counts in next(_mistakes(plan, [plan.axes[index]])):
        if mistake.by_hand and 0 < counts[index] != plan.counts[index]:
            found.setdefault(counts[index], []).append(mistake)
    return {size: _reply(mistakes) for size, mistakes in found.items()}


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


def diagnose(found: SystemSurvey, shape: Shape) -> list[str]:
    """Sentences on why someone got `shape` in place of the layer's output."""
    plan = found.plan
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
    groups = (group for group in found.groups if group.plan.counts in meanings)
    giving = [system.name for group in groups for system in group.systems]
    if giving:
        sentences.append(f"You would get it from: {listed(giving)}.")
    return sentences or [
        "No known rule or common mistake gives that shape. Check the input shape at that layer."
    ]
