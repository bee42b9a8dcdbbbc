"""What the rest of the code may ask of a reduction. The reductions are in compute/reductions."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from .axis import Array, Axis, Shape

Result = Array | tuple[Array, Array]


@dataclass(frozen=True)
class Operands:
    """Whole tensors for a kernel. `x` is planes, and a weight has its channels first."""

    axes: tuple[Axis, ...]
    dtype: str
    x: Array
    weight: Array | None = None
    bias: Array | None = None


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

    @property
    def keys(self) -> list[Shape]:
        return list(itertools.product(*(part.tolist() for part in self.windows)))

    def tap(self, flat: int) -> Shape:
        """A flat tap's index on each axis."""
        tap: list[int] = []
        for axis in reversed(self.axes):
            flat, index = divmod(flat, axis.kernel)
            tap.insert(0, index)
        return tuple(tap)


@dataclass(frozen=True)
class Windows:
    """Each window's value. `winners` has the flat tap that gave it, or −1 for none."""

    taps: Taps
    values: Array
    divisors: Array | None = None
    winners: Array | None = None


@dataclass(frozen=True)
class Reduction(ABC):
    """How a window's taps become one number, and how that is put into words."""

    # False where each output is one cell, so that there are no windows to draw or count.
    slides: ClassVar[bool] = True
    # True where each channel's window is summarised alone, with no weights.
    pools: ClassVar[bool] = False
    # The legend's words for the one cell of a window that is singled out, if any is.
    singled_out: ClassVar[str] = ""

    @abstractmethod
    def run(self, operands: Operands) -> Result:
        """The fast way: whole planes."""

    @abstractmethod
    def reduce(self, taps: Taps) -> Windows:
        """The plain way, which shares no arithmetic with `run` and so can check it."""

    @abstractmethod
    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        """Lines for each window, spelled out for one of the channels read."""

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

    @property
    def parameters(self) -> int:
        return math.prod(self.weight_shape) + self.bias * self.out_channels

    def group_inputs(self, out_channel: int) -> range:
        """The input channels that feed one output channel."""
        width = self.in_channels // self.groups
        group = out_channel // (self.out_channels // self.groups)
        return range(group * width, (group + 1) * width)
