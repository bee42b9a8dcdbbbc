"""What the rest of the code may ask of a reduction. The reductions are in compute/reductions."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from .axis import Array, Axis, Shape, unflat_index

Result = Array | tuple[Array, Array]


@dataclass(frozen=True)
class Operands:
    """Whole tensors for a kernel. `x` is planes, and a weight has its channels first."""

    axes: tuple[Axis, ...]
    dtype: str
    x: Array
    weight: Array | None = None
    bias: Array | None = None
    indices: Array | None = None


@dataclass(frozen=True)
class Taps:
    """What chosen windows read for one output channel. Windows and taps are flat, row-major."""

    axes: tuple[Axis, ...]
    dtype: str
    windows: Sequence[Array]  # the indices chosen on each axis
    channel: int
    values: Array  # (channels read, windows, taps)
    kinds: Array  # (windows, taps)
    weights: Array | None = None  # (channels read, taps), in the order in which a window meets them
    bias: Array | None = None
    indices: Array | None = None  # (windows, taps): the index that goes with each value

    @property
    def keys(self) -> list[Shape]:
        return list(itertools.product(*(part.tolist() for part in self.windows)))

    def tap(self, flat: int) -> Shape:
        """A flat tap's index on each axis."""
        return unflat_index(flat, [axis.kernel for axis in self.axes])


@dataclass(frozen=True)
class Windows:
    """Each window's value. `argmax` has the flat tap that gave it, or −1 for none."""

    taps: Taps
    values: Array
    divisors: Array | None = None
    argmax: Array | None = None


@dataclass(frozen=True)
class Reduction(ABC):
    """How a window's taps become one number, and how that is put into words."""

    # False where each output is one cell, so that there are no windows to draw or count.
    slides: ClassVar[bool] = True
    # True where each channel's window is summarised alone, with no weights.
    pools: ClassVar[bool] = False
    # The legend's words for the one cell of a window that is singled out, if any is.
    singled_out: ClassVar[str] = ""
    # True where the caller gives an index for every input cell.
    takes_indices: ClassVar[bool] = False
    # The tensor, if either, that holds each window as one column.
    columns: ClassVar[Literal["input", "output"] | None] = None

    @abstractmethod
    def run(self, operands: Operands) -> Result:
        """The fast way: whole planes."""

    @abstractmethod
    def reduce(self, taps: Taps) -> Windows:
        """The plain way, which shares no arithmetic with `run` and so can check it."""

    @abstractmethod
    def backward(self, operands: Operands, gradient: Array) -> Array:
        """The fast way from the output's gradient to the input's, both as planes."""

    @abstractmethod
    def slopes(self, result: Windows) -> Array:
        """The plain way: how each window's value moves with each tap, shaped like the taps."""

    @abstractmethod
    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        """Lines for each window, spelled out for one of the channels read."""

    @abstractmethod
    def meaning(self, axes: Sequence[Axis]) -> str:
        """The operation's name and what it does, for a picture that has no title."""

    def factors(self, result: Windows, channel: int) -> tuple[Array, Array] | None:
        """For a weighted sum, each window's values and their weights, both (windows, taps)."""
        return None

    @property
    def is_linear(self) -> bool:
        """Whether the slopes are the same whatever the input."""
        return True

    @property
    def ignores_padding(self) -> bool:
        """Whether padding has no value that a picture should show."""
        return False

    @property
    def has_argmax(self) -> bool:
        """Whether each window's value comes from one of its cells."""
        return False

    def output_channels(self, axes: Sequence[Axis], channels: int) -> int:
        return channels

    def channels_read(self, axes: Sequence[Axis], channel: int) -> range:
        """The input channels that feed one output channel."""
        return range(channel, channel + 1)

    def channels_fed(self, axes: Sequence[Axis], channel: int) -> range:
        """The output channels that one input channel feeds."""
        return range(channel, channel + 1)

    def gradient_rule(self) -> str:
        """A clause on where an output's gradient goes."""
        return "each output passes its gradient to the cells that it read"

    def remarks(self, axes: Sequence[Axis]) -> Iterator[str]:
        """Sentences on what would surprise someone about this reduction on these axes."""
        return iter(())

    def scattered(
        self, axes: Sequence[Axis], values: list[float], weights: list[float], index: int
    ) -> str:
        """What one input cell of a transposed layer adds to the output."""
        raise NotImplementedError

    def without_samples(self, axes: Sequence[Axis]) -> str:
        """Why sample values cannot be shown on these axes, or nothing."""
        return ""

    def fill(self, dtype: str) -> float:
        """What a tap that reads no input cell contributes."""
        return 0

    def operand(self, values: Array, dtype: str) -> Array:
        """An input or a weight as the arithmetic sees it."""
        return values

    def result_dtype(self, dtype: str) -> str:
        return dtype

    def size_reason(self, axes: Sequence[Axis]) -> str:
        """A clause on why the output has its size, unless counting windows says that."""
        return ""

    def empty_result(self, dtype: str) -> str:
        """A clause on what a window that reads no input gives, if that would surprise."""
        return ""

    @property
    def side_names(self) -> tuple[tuple[str, str], ...]:
        """The arguments behind each axis's two pads, where the picture names them."""
        return ()


@dataclass(frozen=True)
class Filters(Reduction):
    """A reduction with weights, which mixes channels.

    `weight_order` permutes a weight to (out, in/groups, …), or transposed to (in, out/groups, …).
    """

    in_channels: int
    out_channels: int
    weight_shape: Shape
    groups: int = 1
    bias: bool = False
    weight_order: Shape | None = None
    weight_dtype: str | None = None
    bias_dtype: str | None = None

    def joined(self, weights: list[Array]) -> Array | None:
        """The weight, if these are the parts in which the framework itself holds it."""
        return None

    @property
    def last_steps(self) -> str:
        """What follows the sum, such as ", plus a bias, then relu"."""
        return ""

    @property
    def parameters(self) -> int:
        return math.prod(self.weight_shape) + self.bias * self.out_channels

    def output_channels(self, axes: Sequence[Axis], channels: int) -> int:
        return self.out_channels

    def channels_read(self, axes: Sequence[Axis], channel: int) -> range:
        return self.group_inputs(channel)

    def channels_fed(self, axes: Sequence[Axis], channel: int) -> range:
        width = self.out_channels // self.groups
        group = channel // max(1, self.in_channels // self.groups)
        return range(group * width, (group + 1) * width)

    def group_inputs(self, out_channel: int) -> range:
        width = self.in_channels // self.groups
        group = out_channel // (self.out_channels // self.groups)
        return range(group * width, (group + 1) * width)
