"""A plan under a view, and the numbers of any part of it."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import Phrase, by, counted
from stridelens.ops.compute import formats, gather, gradients
from stridelens.ops.compute.gradients import Received
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis, Cell, Shape
from stridelens.ops.geometry.placed_axes import ResizeAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Windows
from stridelens.ops.layers import backward_summary, summary

from .view import View
from .viewport import MOST_WINDOWS, clamp

_MOST_COLUMNS_PER_AXIS = 8
_MOST_COLUMN_ROWS = 27
_SMALLEST_PICTURE = 8
DRAWN_AXES = 3


def _inserted_zeros_sentence(plan: Plan) -> Phrase:
    spans = tuple(axis.span for axis in plan.axes)
    return Phrase.of(
        "Zeros between the cells spread the input to {spread}, and padding makes it {padded}. "
        "The flipped kernel, of size {kernel}, fits {counts} times with stride 1."
        if any(axis.input_dilation > 1 for axis in plan.axes)
        else "A stride of 1 inserts no zeros, and padding makes the input {padded}. "
        "The flipped kernel, of size {kernel}, fits {counts} times.",
        spread=by(axis.extent for axis in plan.axes),
        padded=by(axis.padded for axis in plan.axes),
        kernel=by(plan.kernel) + ("" if spans == plan.kernel else f" (dilated to {by(spans)})"),
        counts=by(plan.counts),
    )


@dataclass(frozen=True)
class Patch:
    """Values and kinds on a grid of positions. `values` is None where they cost too much."""

    values: Array | None
    kinds: Array
    empty: Array | None = None  # the outputs of an unpooling that no index names


@dataclass(frozen=True)
class Subject:
    """A plan under a view: which axes the windows slide along, and what lies on them.

    Where it `scatters`, a transposed layer is the forward picture with input and output swapped.
    """

    tensors: Tensors
    view: View

    @property
    def plan(self) -> Plan:
        return self.tensors.plan

    @property
    def scatters(self) -> bool:
        """Whether each input cell has a window on the output, to which it adds.

        A transposed convolution can also be read as a convolution over inserted zeros.
        """
        return self.plan.transposed and (self.view.reading == "stamp" or not self.plan.filters)

    @functools.cached_property
    def axes(self) -> tuple[Axis, ...]:
        axes = self.plan.axes[-DRAWN_AXES:]
        return tuple(axis.forward() for axis in axes) if self.scatters else axes

    @property
    def batch(self) -> int:
        return clamp(self.view.batch, 0, self.plan.batch - 1)

    @property
    def backward(self) -> bool:
        """Whether gradients are shown. A refused call and integers have none."""
        has_gradient = not self.plan.refused and not formats.is_integer(self.plan.dtype)
        return self.view.direction == "backward" and has_gradient

    @property
    def shows_unread(self) -> bool:
        """Whether cells that no window reads are faded. Other views need that ink themselves."""
        plan = self.plan
        has_other_use = plan.transposed or self.backward or self.view.shade
        return plan.reduction.slides and not (has_other_use or plan.refused)

    @property
    def adds_up(self) -> bool:
        """Whether the main grid shows the sums of the windows on it."""
        return self.scatters and not (self.backward or self.plan.reduction.takes_indices)

    @property
    def pads(self) -> bool:
        """Whether the layer only pads or crops, and so has no windows."""
        return not self.plan.reduction.slides

    @property
    def resizes(self) -> bool:
        return isinstance(self.axes[0], ResizeAxis)

    @property
    def blends(self) -> bool:
        """Whether it resizes by weighing several cells, and not by copying the nearest."""
        return self.resizes and any(axis.kernel > 1 for axis in self.axes)

    @property
    def in_columns(self) -> bool:
        """Whether the smaller grid has a column for each window, in place of a cell."""
        return self.plan.reduction.columns == ("input" if self.scatters else "output")

    @property
    def channels(self) -> range:
        """Those to choose from. The rows of one channel's columns are shown together."""
        unfolds = self.plan.reduction.columns == "output"
        return range(self.plan.in_channels if unfolds else self.plan.out_channels)

    @property
    def channel(self) -> int:
        return clamp(self.view.channel, 0, len(self.channels) - 1)

    @property
    def output_channel(self) -> int:
        return self.channel * (self.plan.out_channels // max(1, len(self.channels)))

    @property
    def column_channels(self) -> range:
        """The channels that are the first rows of the columns shown."""
        taps = math.prod(self.plan.kernel)
        return range(self.channel * taps, self.channel * taps + min(taps, _MOST_COLUMN_ROWS))

    @property
    def channels_read(self) -> range:
        return self.plan.channels_read(self.output_channel)

    @property
    def in_channel(self) -> int:
        return clamp(self.view.in_channel, self.channels_read.start, self.channels_read.stop - 1)

    @property
    def excuse(self) -> str:
        """Why there are no output values, or nothing."""
        if self.plan.refused:
            return "The call raises an error, so nothing is computed."
        if not self.plan.batch or not self.plan.in_channels:
            return "The input is empty."
        try:
            limits.SCREEN_WORK.check(self.plan.taps_per_output)
        except Error as error:
            return str(error)
        return self.plan.reduction.without_samples(self.plan.axes)

    @property
    def most_windows(self) -> int:
        """Windows on each axis of the grid whose values stay within the limit on work."""
        affordable = limits.SCREEN_WORK.most / max(1, self.plan.taps_per_output)
        side = affordable ** (1 / min(2, self.plan.rank))
        most = _MOST_COLUMNS_PER_AXIS if self.in_columns else MOST_WINDOWS
        return most if self.scatters or side < 1 else clamp(int(side), 1, most)

    def _outer(self, as_windows: bool) -> list[Array]:
        """Axes that are padded but not drawn stay on their first input cell."""
        outer = self.plan.axes[:-DRAWN_AXES]
        return [np.array([max(0, axis.low if as_windows else -axis.low)]) for axis in outer]

    def with_outer(self, windows: Sequence[Array]) -> list[Array]:
        return [*self._outer(as_windows=True), *windows]

    def inputs(self, positions: Sequence[Array], channel: int | None = None) -> Patch:
        everywhere = [*self._outer(as_windows=False), *positions]
        channels = [self.in_channel if channel is None else channel][: self.plan.in_channels]
        values, kinds = gather.cells(self.tensors, self.batch, channels, everywhere)
        shape = tuple(map(len, positions))
        present = self.plan.batch and channels
        return Patch(values.reshape(shape) if present else None, kinds.reshape(shape))

    def outputs(self, windows: Sequence[Array], channel: int | None = None) -> Windows | None:
        work = math.prod(map(len, windows)) * self.plan.taps_per_output
        if self.excuse or not 0 < work <= limits.SCREEN_WORK.most:
            return None
        channel = self.output_channel if channel is None else channel
        return gather.evaluate(self.tensors, self.batch, channel, self.with_outer(windows))

    def patch(self, positions: Sequence[Array]) -> Patch:
        """What the windows slide over."""
        if not self.scatters:
            found = self.inputs(positions)
            return replace(found, values=None) if self.backward else found
        located = (axis.locate(part)[1] for axis, part in zip(self.axes, positions, strict=True))
        kinds = functools.reduce(np.maximum.outer, located)
        kinds = np.where(kinds == Cell.INPUT, Cell.INPUT, Cell.CROPPED)
        if self.backward:
            return Patch(self.gradients(positions, [self.output_channel])[0], kinds)
        result = self.outputs(positions)
        if not result:
            return Patch(None, kinds)
        empty: Array | None = None
        if self.plan.reduction.takes_indices:
            named = self.plan.reduction.slopes(result).sum(axis=(0, 2))
            empty = np.reshape(named == 0, kinds.shape)
        return Patch(result.values.reshape(kinds.shape), kinds, empty)

    def gradients(self, windows: Sequence[Array], channels: Sequence[int]) -> Array:
        """The output's gradient, channels first."""
        found = self.tensors.gradient(
            gather.mesh([self.batch], channels, *self.with_outer(windows))
        )
        return found.reshape(len(channels), *map(len, windows))

    def received(self, cells: Sequence[range], channel: int) -> Received | None:
        if self.excuse:
            return None
        outer = (range(int(at[0]), int(at[0]) + 1) for at in self._outer(as_windows=False))
        return gradients.received(self.tensors, self.batch, channel, [*outer, *cells])

    def readers(self, positions: Sequence[Array]) -> Array:
        counts = map(coverage.readers, self.axes, positions)
        return functools.reduce(np.multiply.outer, counts)

    @functools.cached_property
    def is_colour_picture(self) -> bool:
        """Whether the user's own input looks like red, green and blue pixels."""
        plan = self.plan
        if self.tensors.own_input is None or (plan.rank, plan.in_channels) != (2, 3):
            return False
        if not plan.batch or min(plan.lengths) < _SMALLEST_PICTURE:
            return False
        spread = (np.linspace(0, n - 1, _SMALLEST_PICTURE).astype(int) for n in plan.lengths)
        pixels = self.tensors.input(gather.mesh([self.batch], range(3), *spread))
        return bool(pixels.min() >= 0 and pixels.max() <= 255)

    def kernel(self) -> Array | None:
        """One filter, its weights in the order in which a window meets them."""
        if not self.plan.filters or self.excuse:
            return None
        weights: Array = gather.filters_of(self.tensors, [self.channel], [self.in_channel])[0, 0]
        return np.flip(weights) if self.plan.transposed and not self.scatters else weights

    @functools.cached_property
    def sentence(self) -> Phrase:
        """The answer that goes with this view."""
        if self.backward:
            return backward_summary.sentence(self.tensors, self.batch, self.in_channel)
        if self.plan.transposed and not self.scatters:
            return _inserted_zeros_sentence(self.plan)
        return summary.sentence(self.plan)

    @property
    def short_title(self) -> str:
        plan = self.plan
        return (
            self._title("Output", plan.counts)
            if self.scatters
            else self._title("Input", plan.lengths)
        )

    def _title(self, tensor: Literal["Input", "Output"], sizes: Shape) -> str:
        name = f"{tensor} gradient" if self.backward else tensor
        if self.in_columns and tensor == ("Input" if self.scatters else "Output"):
            values = counted(math.prod(self.plan.kernel), "value")
            return f"{name}: {counted(math.prod(sizes), 'column')}, each of {values}"
        return f"{name} {by(sizes)}" if len(sizes) > 1 else f"{name} length {sizes[0]}"

    @property
    def titles(self) -> tuple[str, str]:
        """Of the grid that the windows slide over, and of the grid with a cell for each."""
        plan, main = self.plan, self.short_title
        if self.scatters:
            full = tuple(axis.end(axis.count - 1) - axis.start(0) + 1 for axis in self.axes)
            # With output_padding it may be longer on one axis and shorter on another.
            if full != plan.counts and all(map(int.__ge__, full, plan.counts)):
                main = f"{main}, cropped from {by(full)}"
            return main, self._title("Input", plan.lengths)
        padded = tuple(axis.padded for axis in plan.axes)
        if padded != plan.lengths and plan.reduction.slides:
            main = f"{main}, {'spread and padded' if plan.transposed else 'padded'} to {by(padded)}"
        return main, "No output" if plan.refused else self._title("Output", plan.counts)
