"""The call's arguments as lengths along an axis, in the framework's own names."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from stridelens.ops.base.wording import counted, number
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.placed_axes import AdaptiveAxis
from stridelens.ops.geometry.plan import Plan

from .subject import Subject
from .viewport import Track

Role = Literal["kernel", "stride", "dilation"]
_EXPLICIT_PADDING = ("", "notset", "pad")  # the padding modes under which numbers apply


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


def _value(axis: Axis, role: Role) -> int:
    """A convolution over inserted zeros has its stride between the input's cells."""
    return axis.input_dilation if role == "stride" and axis.transposed else int(getattr(axis, role))


def _values(subject: Subject, role: Role) -> list[int]:
    return [_value(axis, role) for axis in subject.axes]


def differs(subject: Subject, role: Role) -> bool:
    return len(set(_values(subject, role))) > 1


def written(subject: Subject, role: Role) -> str:
    values = _values(subject, role)
    return f"{_name(subject.plan, role)}={tuple(values) if differs(subject, role) else values[0]}"


def roles(subject: Subject) -> list[Role]:
    """The arguments that shape and place the windows. A global pool has none."""
    plan = subject.plan
    if not plan.reduction.slides or not subject.axes[0].regular or "stride" not in plan.arguments:
        return []
    dilated = any(axis.span > axis.kernel for axis in subject.axes)
    return ["dilation", "kernel", "stride"] if dilated else ["kernel", "stride"]


def _measured_window(track: Track) -> int:
    """The selected window, or the nearest that is wholly in sight."""
    axis, cells = track.axis, track.cells
    whole = (w for w in track.windows if axis.start(w) in cells and axis.end(w) in cells)
    return min(whole, key=lambda window: abs(window - track.selected), default=track.selected)


def _stride(track: Track, label: str, window: int) -> Dimension | None:
    axis, counted_cells = track.axis, track.words.counted(_value(track.axis, "stride"))
    if axis.transposed:
        first = max(0, -(-track.cells.start // axis.input_dilation)) * axis.input_dilation
        if first + axis.input_dilation >= axis.extent:
            return None
        why = f"Zeros are inserted so that the input's cells lie {counted_cells} apart."
        return Dimension(
            "stride",
            f"{label} spreads the input",
            first + 0.5,
            first + axis.input_dilation + 0.5,
            why,
        )
    if window + 1 not in track.windows or axis.start(window + 1) not in track.cells:
        window -= window - 1 in track.windows
    if window + 1 not in track.windows:
        return None
    why = f"Each window starts {counted_cells} after the one before."
    ends = axis.start(window), axis.start(window + 1)
    return Dimension("stride", label, *ends, why, (window, window + 1), step=True)


def of_windows(subject: Subject, track: Track, role: Role, by_axis: bool) -> Dimension | None:
    """`by_axis` gives only this axis's value of an argument that differs between the axes."""
    axis, words, label = track.axis, track.words, written(subject, role)
    if by_axis and differs(subject, role):
        label = f"{_name(subject.plan, role)}: {_value(axis, role)}{words.direction}"
    if not track.windows:
        return None
    window = _measured_window(track)
    start, own = axis.start(window), (window, window)
    if role == "stride":
        return _stride(track, label, window)
    if role == "dilation":
        why = f"The cells that a window reads lie {words.counted(axis.dilation)} apart."
        ends = start + 0.5, start + axis.dilation + 0.5
        return Dimension(role, label, *ends, why, own) if axis.kernel > 1 else None
    why = f"Each window covers {words.counted(axis.kernel)}."
    if axis.span > axis.kernel:
        label = f"{label}, spans {axis.span}"
        why = f"Each window has {words.counted(axis.kernel)}, spread over {axis.span} by dilation."
    return Dimension(role, label, start, axis.end(window) + 1, why, own)


def of_output_size(subject: Subject, track: Track) -> Dimension | None:
    """An adaptive pool is given the number of its windows, and not their size."""
    axis, plan = track.axis, subject.plan
    if not isinstance(axis, AdaptiveAxis) or "size" not in plan.arguments:
        return None
    sizes = plan.counts[0] if len(set(plan.counts)) == 1 else plan.counts
    windows = f"{counted(axis.count, 'window')}{track.words.direction}"
    why = f"The input's {track.words.counted(axis.length)} are divided among {windows}."
    return Dimension("size", f"{_name(plan, 'size')}={sizes}: {windows}", 0, axis.length, why)


def padding_differs(subject: Subject) -> bool:
    return len({(axis.low, axis.high) for axis in subject.axes}) > 1


def _padding_label(subject: Subject, track: Track, amount: int) -> str:
    """It names an argument only where the call has that very amount in it."""
    plan, cells = subject.plan, track.words.counted(amount)
    name, given = plan.arguments.get("padding") or plan.arguments.get("pad_mode") or ("", None)
    amounts = _numbers_in(given)
    if plan.transposed and not subject.scatters:
        return f"{cells} of padding"
    verb = "crops" if subject.scatters else "adds"
    if word := named_padding(plan):
        return f"{word} {verb} {amount}"
    if amount not in amounts:
        return f"{cells} {'cropped' if subject.scatters else 'of padding'}"
    if len(amounts) > 1:
        return f"{name}: {cells}{' cropped' if subject.scatters else ''}"
    return f"{name}={amount}{' crops this' if subject.scatters else ''}"


def of_padding(subject: Subject, track: Track) -> Iterator[Dimension]:
    """The padding on each side, or for a transposed layer what it crops and what it adds."""
    axis, words = track.axis, track.words
    for name, amount, start, side in (
        ("low padding", axis.low, -axis.low, words.low_side),
        ("high padding", axis.high, axis.extent, words.high_side),
    ):
        if amount > 0:
            fate = "cut from the output" if subject.scatters else "added to the input"
            why = f"At the {side}, {words.counted(amount)} {'is' if amount == 1 else 'are'} {fate}."
            yield Dimension(
                name, _padding_label(subject, track, amount), start, start + amount, why
            )
    extra = subject.plan.axes[track.dim].output_padding
    if subject.scatters and extra and "output_padding" in subject.plan.arguments:
        label = f"{_name(subject.plan, 'output_padding')}={extra} adds this"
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
            yield Dimension(name, f"{name}={number(sign * amount)}", min(ends), max(ends), why)
