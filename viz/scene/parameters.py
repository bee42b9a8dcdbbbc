"""The call's arguments as lengths along an axis, in the framework's own names."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.geometry.axis import Axis, ceil_div
from stridelens.ops.geometry.placed_axes import AdaptiveAxis, ResizeAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.signature import is_integers, literal

from .subject import Subject
from .viewport import Track

Role = Literal["kernel", "stride", "dilation"]
_EXPLICIT_PADDING = ("", "notset", "pad")  # the padding modes under which numbers apply
_LONG_FRACTION = re.compile(r"(\.\d{4})\d+")
_MOST_CHOICES = 8
_SIZING = ("scale_factor", "size")


class Dimension(NamedTuple):
    """A length from one position to another. Cell i lies between i and i + 1.

    `windows` are those that its two ends belong to, if any do. A `step` has a direction.
    """

    name: str
    label: str
    start: float
    stop: float
    explanation: str
    windows: tuple[int, int] | None = None
    step: bool = False


# The places at which one argument could be measured, the best first.
Choices = list[Dimension]


def _name(plan: Plan, role: str) -> str:
    """A function takes its kernel's size from the weight, and has no argument for it."""
    return plan.arguments.get(role, (role,))[0]


def _numbers_in(value: Any) -> set[int]:
    if isinstance(value, tuple | list):
        return {each for item in value for each in _numbers_in(item)}
    return {value} if isinstance(value, int) else set()


def named_padding(plan: Plan) -> str:
    """Such as padding="same", where a word sets the amounts."""
    for role in ("padding", "pad_mode"):
        name, value = plan.arguments.get(role, ("", None))
        if isinstance(value, str) and value.lower() not in _EXPLICIT_PADDING:
            return f'{name}="{value}"'
    return ""


def rounding(plan: Plan) -> str:
    """Such as ceil_mode=True, where that is on."""
    name, value = plan.arguments.get("ceil_mode", ("", False))
    return f"{name}={value}" if value else ""


def is_uneven_same(subject: Subject, axis: Axis) -> bool:
    uneven = axis.low != axis.high and min(axis.low, axis.high) >= 0
    return uneven and "same" in named_padding(subject.plan).lower() and not subject.plan.transposed


def _value(axis: Axis, role: Role) -> int:
    """A convolution over inserted zeros has its stride between the input's cells."""
    return axis.input_dilation if role == "stride" and axis.transposed else int(getattr(axis, role))


def differs(subject: Subject, role: Role) -> bool:
    return len({_value(axis, role) for axis in subject.axes}) > 1


def written(subject: Subject, role: Role) -> str:
    values = tuple(_value(axis, role) for axis in subject.axes)
    # A volume is measured on its depth alone, so the label speaks for the other axes.
    in_full = differs(subject, role) or len(values) == 3
    return f"{_name(subject.plan, role)}={values if in_full else values[0]}"


def _entry(plan: Plan, role: str, track: Track, value: int) -> str:
    """One axis's value, by its index where the argument lists just the spatial axes."""
    name, given = plan.arguments.get(role, (role, None))
    if is_integers(given) and len(given) == plan.rank:
        return f"{name}[{plan.rank + track.dim}]={value}"
    return f"{name}: {track.words.counted(value)}"


def roles(subject: Subject) -> list[Role]:
    """The arguments that shape and place the windows. A global pool has none."""
    plan = subject.plan
    if not plan.reduction.slides or not subject.axes[0].regular or "stride" not in plan.arguments:
        return []
    dilated = any(axis.span > axis.kernel for axis in subject.axes)
    return ["dilation", "kernel", "stride"] if dilated else ["kernel", "stride"]


def _kernel(track: Track, label: str, windows: list[int]) -> Choices:
    axis, words = track.axis, track.words
    why = f"Each window covers {words.counted(axis.kernel)}."
    if axis.span > axis.kernel:
        label = f"{label}, spread over {axis.span}"
        why = f"Each window has {words.counted(axis.kernel)}, spread over {axis.span} by dilation."
    return [
        Dimension("kernel", label, axis.start(w), axis.end(w) + 1, why, (w, w)) for w in windows
    ]


def _stride(track: Track, label: str, windows: list[int]) -> Choices:
    axis, apart = track.axis, track.words.counted(_value(track.axis, "stride"))
    if axis.transposed:
        step = axis.input_dilation
        first = max(0, ceil_div(track.cells.start, step)) * step
        why = f"Zeros are inserted so that the input's cells lie {apart} apart."
        mark = Dimension(
            "stride", f"{label} spreads the input", first + 0.5, first + step + 0.5, why
        )
        return [mark] if first + step < axis.extent else []
    why = f"Each window starts {apart} after the one before."
    pairs = [(w, w + 1) for w in track.windows[:-1]]
    in_sight = [pair for pair in pairs if axis.start(pair[0]) in track.cells] or pairs[-1:]
    return [
        Dimension("stride", label, axis.start(one), axis.start(other), why, (one, other), step=True)
        for one, other in in_sight[:_MOST_CHOICES]
    ]


def _dilation(track: Track, label: str, windows: list[int]) -> Choices:
    axis = track.axis
    why = f"The cells that a window reads lie {track.words.counted(axis.dilation)} apart."
    middles = ((window, axis.start(window) + 0.5) for window in windows if axis.kernel > 1)
    return [Dimension("dilation", label, at, at + axis.dilation, why, (w, w)) for w, at in middles]


def of_windows(subject: Subject, track: Track, role: Role, by_axis: bool) -> Choices:
    """`by_axis` gives only this axis's value of an argument that differs between the axes."""
    axis, label = track.axis, written(subject, role)
    if by_axis and differs(subject, role):
        label = _entry(subject.plan, role, track, _value(axis, role))
    whole = (
        w for w in track.windows if axis.start(w) in track.cells and axis.end(w) in track.cells
    )
    windows = sorted(whole, key=lambda window: abs(window - track.selected)) or [track.selected]
    measure = {"kernel": _kernel, "stride": _stride, "dilation": _dilation}[role]
    return measure(track, label, windows[:_MOST_CHOICES]) if track.windows else []


def size_argument(plan: Plan) -> str:
    """Such as output_size=3, for an adaptive pool or a resize."""
    given = (plan.arguments.get(key, ("", None)) for key in _SIZING)
    name, value = next((each for each in given if each[1] is not None), ("", None))
    short = _LONG_FRACTION.sub(r"\1…", literal(value))
    return f"{name}={short}" if name and not plan.axes[0].regular else ""


def of_dropped_window(plan: Plan, track: Track) -> Choices:
    axis, window = track.axis, track.axis.count
    if not rounding(plan) or not track.kept or window not in track.windows:
        return []
    why = "It rounds the number of windows up, which adds this one."
    ends = axis.start(window), axis.end(window) + 1
    return [Dimension("ceil_mode", rounding(plan), *ends, why, (window, window))]


def of_sampling_point(track: Track) -> Choices:
    """In a linear resize, the distance to the nearest cell's centre, which gives the weights."""
    axis, window = track.axis, track.selected
    if not isinstance(axis, ResizeAxis) or axis.method != "linear" or not track.kept:
        return []
    at = float(axis.places(np.array([window]))[0])
    if not axis.start(window) < at < axis.end(window):
        return []
    start, stop = sorted((at + 0.5, round(at) + 0.5))
    label = f"{number(stop - start)} from the centre"
    why = "A cell's weight along an axis is 1 less its distance from the sampling point."
    return [Dimension("distance", label, start, stop, why)]


def of_unequal_windows(track: Track) -> list[Choices]:
    """The widest and the narrowest of an adaptive pool's windows, where they differ."""
    axis = track.axis
    if not isinstance(axis, AdaptiveAxis) or axis.narrowest == axis.kernel:
        return []
    by_size: dict[int, Choices] = {axis.kernel: [], axis.narrowest: []}
    for window in sorted(track.kept, key=lambda window: abs(window - track.selected)):
        start, stop = axis.start(window), axis.end(window) + 1
        cells = track.words.counted(stop - start)
        why = f"Window {window} has every cell that its share of the input touches."
        mark = Dimension(f"window of {cells}", cells, start, stop, why, (window, window))
        by_size.setdefault(stop - start, []).append(mark)
    return list(by_size.values())


def padding_differs(subject: Subject) -> bool:
    return len({(axis.low, axis.high) for axis in subject.axes}) > 1


def _padding_label(subject: Subject, track: Track, amount: int) -> str:
    """It names an argument only where the call has that very amount in it."""
    plan, cells = subject.plan, track.words.counted(amount)
    role = "padding" if "padding" in plan.arguments else "pad_mode"
    name, given = plan.arguments.get(role, ("", None))
    amounts = _numbers_in(given)
    if plan.transposed and not subject.scatters:
        return f"{cells} of padding"
    if plan.arguments.get("output_shape", ("", None))[1]:
        return f"output_shape crops {amount}"
    # Where "same" is uneven, the note names it.
    if (word := named_padding(plan)) and not is_uneven_same(subject, track.axis):
        return f"{word} {'crops' if subject.scatters else 'adds'} {amount}"
    if amount not in amounts:
        return f"{cells} {'cropped' if subject.scatters else 'of padding'}"
    argument = _entry(plan, role, track, amount) if len(amounts) > 1 else f"{name}={amount}"
    return f"{argument}, cropped" if subject.scatters else argument


def of_padding(subject: Subject, track: Track) -> Iterator[Dimension]:
    """The padding on each side, or for a transposed layer what it crops and what it adds."""
    axis, words = track.axis, track.words
    for name, amount, start, side in (
        ("low padding", axis.low, -axis.low, words.low_side),
        ("high padding", axis.high, axis.extent, words.high_side),
    ):
        if amount > 0:
            why = f"It adds {words.counted(amount)} at the {side} of the input."
            if subject.scatters:
                why = f"It cuts {words.counted(amount)} from the {side} of the output."
            label = _padding_label(subject, track, amount)
            yield Dimension(name, label, start, start + amount, why)
    extra = subject.plan.axes[track.dim].output_padding
    if subject.scatters and extra and "output_padding" in subject.plan.arguments:
        label = f"{_name(subject.plan, 'output_padding')}={extra}"
        if len({each.output_padding for each in subject.plan.axes}) > 1:
            label = _entry(subject.plan, "output_padding", track, extra)
        why = f"It makes the output {words.counted(extra)} longer at the {words.high_side}."
        yield Dimension("output_padding", label, axis.length - extra, axis.length, why)


def of_sides(subject: Subject, track: Track) -> Iterator[Dimension]:
    """For a pad: which entry of its argument sets each side."""
    axis, words, plan = track.axis, track.words, subject.plan
    names = plan.reduction.side_names[track.dim]
    # Keras's Cropping takes what it removes as positive numbers.
    sign = -1 if _name(plan, "padding") == "cropping" else 1
    for name, amount, ends, side in (
        (names[0], axis.low, (0, -axis.low), words.low_side),
        (names[1], axis.high, (axis.length, axis.length + axis.high), words.high_side),
    ):
        if name and amount:
            verb = "adds" if amount > 0 else "crops"
            why = f"It {verb} {words.counted(abs(amount))} at the {side}."
            label = f"{side}: {name}={number(sign * amount)}"
            yield Dimension(f"{side} pad", label, min(ends), max(ends), why)
