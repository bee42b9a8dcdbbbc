"""The rules that turn an axis into a number of windows, each with its worked steps."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.symbolic import sizes as symbolic

from .axis import Axis, ceil_div
from .placed_axes import AdaptiveAxis, ResizeAxis

Rule = Literal["floor", "ceil", "same", "adaptive", "resize", "other"]


class WorkedStep(NamedTuple):
    """One line of the arithmetic behind a size. `alert` marks the line that surprises."""

    heading: str
    text: str
    alert: bool = False


@dataclass(frozen=True)
class Sized:
    """An axis whose window count is decided, and how."""

    axis: Axis
    steps: tuple[WorkedStep, ...]
    rule: Rule = "other"


@symbolic.muted
def _plus(value: int) -> str:
    return f"+ {value}" if value >= 0 else f"− {-value}"


@symbolic.muted
def _minus(value: int) -> str:
    return f"− {value}" if value >= 0 else f"+ {-value}"


def _span_text(axis: Axis) -> str:
    return str(axis.kernel) if axis.dilation == 1 else f"({axis.dilation}·{axis.kernel - 1} + 1)"


@symbolic.muted
def _slides_text(axis: Axis) -> str:
    even = axis.low == axis.high >= 0
    pads = f"+ 2·{axis.low}" if even else f"{_plus(axis.low)} {_plus(axis.high)}"
    return f"({axis.length} {pads} − {_span_text(axis)}) / {axis.stride}"


def floor(axis: Axis) -> Sized:
    count = (axis.padded - axis.span) // axis.stride + 1
    step = WorkedStep("Round down", f"⌊{_slides_text(axis)}⌋ + 1 = {number(count)}")
    return Sized(replace(axis, count=count, dropped=0), (step,), "floor")


def ceil(axis: Axis) -> Sized:
    count = ceil_div(axis.padded - axis.span, axis.stride) + 1
    step = WorkedStep("Round up", f"⌈{_slides_text(axis)}⌉ + 1 = {number(count)}")
    return Sized(replace(axis, count=count, dropped=0), (step,), "ceil")


def ceil_and_drop(axis: Axis) -> Sized:
    """Round up, then drop the last window if it would start after the input."""
    rounded = ceil(axis)
    # The windows that start inside the input, but at most one fewer than rounding up gives.
    inside = ceil_div(axis.length + axis.low, axis.stride)
    count = symbolic.maximum(rounded.axis.count - 1, symbolic.minimum(rounded.axis.count, inside))
    return _with_drop(rounded, count)


@symbolic.muted
def _with_drop(rounded: Sized, count: int) -> Sized:
    axis = rounded.axis
    if (last := axis.count - 1) < 0:
        return rounded
    start, drop = axis.start(last), count < axis.count
    verdict = f"≥ {axis.length}, dropped" if drop else f"< {axis.length}, kept"
    steps = (
        WorkedStep("Last window starts at", f"{last}·{axis.stride} − {axis.low} = {number(start)}"),
        WorkedStep("Inside the input?", f"{number(start)} {verdict}", alert=drop),
    )
    kept = replace(axis, count=count, dropped=int(drop))
    return Sized(kept, rounded.steps + steps, "ceil")


def pooled(axis: Axis, ceil_mode: bool) -> Sized:
    return ceil_and_drop(axis) if ceil_mode else floor(axis)


def toward_zero(numerator: int, denominator: int) -> int:
    return abs(numerator) // denominator * (1 if numerator >= 0 else -1)


def counted_as_in_c(axis: Axis, rounds_up: bool, drops: bool) -> Axis:
    """C divides toward zero, which matters once a window is larger than the padded input."""
    count = toward_zero(axis.padded - axis.span + (axis.stride - 1) * rounds_up, axis.stride) + 1
    dropped = int(drops and rounds_up and axis.start(count - 1) >= axis.length)
    return replace(axis, count=count - dropped, dropped=dropped)


def pooled_as_in_c(axis: Axis, ceil_mode: bool = False) -> Sized:
    usual = pooled(axis, ceil_mode)
    if axis.padded >= axis.span:
        return usual
    counted = counted_as_in_c(axis, ceil_mode, drops=True)
    text = f"the window is larger than the padded input, and C's division gives {counted.count}"
    return Sized(counted, (WorkedStep("Round toward zero", text, alert=True),), usual.rule)


def split(total: int, odd_at_start: bool = False) -> tuple[int, int]:
    """Divide a total padding between the two sides of an axis."""
    less = total // 2
    return (total - less, less) if odd_at_start else (less, total - less)


@symbolic.muted
def same(axis: Axis, odd_at_start: bool = False) -> Sized:
    """Pad just enough for ceil(length / stride) windows."""
    count = ceil_div(axis.length, axis.stride)
    total = max(0, (count - 1) * axis.stride + axis.span - axis.length)
    low, high = split(total, odd_at_start)
    needed = f"max(0, {count - 1}·{axis.stride} + {_span_text(axis)} − {axis.length}) = {total}"
    steps = (
        WorkedStep("Target size", f"⌈{axis.length} / {axis.stride}⌉ = {count}"),
        WorkedStep("Padding needed", needed),
        WorkedStep("Split", f"{low} before, {high} after", alert=low != high),
    )
    return Sized(replace(axis, low=low, high=high, count=count, dropped=0), steps, "same")


def padded(axis: Axis) -> Sized:
    """Padding is a window of size one."""
    text = f"{axis.length} {_plus(axis.low)} {_plus(axis.high)} = {number(axis.padded)}"
    return Sized(replace(axis, count=axis.padded), (WorkedStep("Input + before + after", text),))


def scattered_length(axis: Axis) -> int:
    """What a transposed convolution covers before any crop."""
    return (axis.length - 1) * axis.stride + axis.span


def transposed(axis: Axis, output_padding: int = 0) -> Sized:
    """Lower a transposed convolution, whose pads are crops, to one over inserted zeros."""
    full = scattered_length(axis)
    count = full - axis.low - axis.high + output_padding
    lowered = replace(
        axis,
        stride=1,
        transposed=True,
        input_dilation=axis.stride,
        output_padding=output_padding,
        low=axis.span - 1 - axis.low,
        high=axis.span - 1 - axis.high + output_padding,
        count=count,
    )
    cropped = f"{full} {_minus(axis.low)} {_minus(axis.high)} = {number(count - output_padding)}"
    steps = (
        WorkedStep(
            "Windows cover", f"({axis.length} − 1)·{axis.stride} + {_span_text(axis)} = {full}"
        ),
        WorkedStep("Crop", cropped),
        WorkedStep(
            "Add output_padding",
            f"{number(count - output_padding)} + {output_padding} = {number(count)}",
        ),
    )
    return Sized(lowered, steps)


def transposed_to(
    axis: Axis, size: int, odd_at_start: bool = False, output_padding: int = 0
) -> Sized:
    """Crop a transposed convolution to `size`, or append cells if it falls short."""
    total = scattered_length(axis) + output_padding - size
    low, high = split(total, odd_at_start) if total > 0 else (0, total)
    return transposed(replace(axis, low=low, high=high), output_padding)


def transposed_valid(axis: Axis) -> Sized:
    """No crop, and zeros appended so that every input cell has a whole stride."""
    return transposed(replace(axis, low=0, high=min(0, axis.span - axis.stride)))


def reversed_from(forward: Sized) -> Sized:
    """The transpose of `forward`: one input cell for each of its windows, and its input's size."""
    axis = forward.axis
    scattered = replace(axis, length=axis.count)
    scattered = replace(scattered, high=scattered_length(scattered) - axis.low - axis.length)
    return Sized(transposed(scattered).axis, forward.steps)


def adaptive(length: int, count: int) -> Sized:
    sized = _adaptive(*symbolic.plain((length, count)))
    return replace(sized, axis=replace(sized.axis, length=length, count=count))


def _adaptive(length: int, count: int) -> Sized:
    axis = AdaptiveAxis.of(length, count)
    sizes = dict.fromkeys((axis.narrowest, axis.kernel))
    plain = axis.as_regular()
    steps = (
        WorkedStep("Window i starts at", f"⌊i·{length} / {count}⌋"),
        WorkedStep("Window i ends before", f"⌈(i + 1)·{length} / {count}⌉"),
        WorkedStep("Window size", " or ".join(map(str, sizes)), alert=len(sizes) > 1),
        WorkedStep(
            "Equivalent fixed pool",
            f"kernel {plain.kernel}, stride {plain.stride}" if plain else "none",
        ),
    )
    return Sized(axis, steps, "adaptive")


def times_float32(length: int, scale: float) -> int:
    """The product is a float32, which is exact for a short binary fraction such as 2 or 0.5."""
    above, below = scale.as_integer_ratio()
    if below <= 16 and length * (above // (above & -above)) < 2**24:
        return length * above // below
    return int(np.float32(symbolic.pinned(length)) * np.float32(scale))


@symbolic.muted
def scaled(length: int, scale: float, count: int) -> WorkedStep:
    """How a scale gave a size, marked where that lost a part of a cell."""
    lost = not math.isclose(length * scale, count, rel_tol=1e-7)
    return WorkedStep("Round down", f"⌊{length}·{number(scale)}⌋ = {count}", alert=lost)


@symbolic.muted
def resized(axis: ResizeAxis, *steps: WorkedStep) -> Sized:
    index = f"(i + {number(axis.centre)})" if axis.centre else "i"
    shift = axis.origin - axis.centre
    terms = f" {'+' if shift > 0 else '−'} {number(abs(shift))}" if shift else ""
    first, last = axis.places(np.array([0, symbolic.plain(axis.count) - 1])).tolist()
    placing = (
        WorkedStep("Sampling point of output i", f"{index}·{number(axis.step)}{terms}"),
        WorkedStep("First and last point", f"{number(first)} and {number(last)}"),
    )
    return Sized(axis, (*steps, *placing), "resize")


def same_after_padding(axis: Axis) -> Sized:
    """SAME's size for an input that was padded beforehand. It is shown only for comparison."""
    return Sized(replace(axis, count=ceil_div(axis.padded, axis.stride), dropped=0), ())


def shortcut(axis: Axis) -> Sized:
    """A conjectured ceil_mode size that is wrong in general. It is shown only for comparison."""
    count = ceil_div(axis.length + axis.low, axis.stride)
    step = WorkedStep("Shortcut", f"⌈({axis.length} + {axis.low}) / {axis.stride}⌉ = {count}")
    return Sized(replace(axis, count=count, dropped=0), (step,))
