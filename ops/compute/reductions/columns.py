"""Unfold makes each window a column, and Fold adds columns back onto their windows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.wording import by, counted, number
from stridelens.ops.compute import formats
from stridelens.ops.compute.blocks import blocks, slices, tap_runs
from stridelens.ops.geometry.axis import Array, Axis, Cell, flat_index
from stridelens.ops.geometry.reduction import Operands, Reduction, Result, Taps, Windows

from .spelling import as_a_sum, in_a_list

_BLOCK_CELLS = 2**16


def _taps_of(axes: Sequence[Axis]) -> int:
    return math.prod(axis.kernel for axis in axes)


def _unfold(x: Array, axes: Sequence[Axis]) -> Array:
    kernel, counts = [axis.kernel for axis in axes], [axis.count for axis in axes]
    padded = any(axis.low or axis.high or axis.overhang for axis in axes)
    out = (np.zeros if padded else np.empty)((*x.shape[:2], *kernel, *counts), x.dtype)
    if _are_patches(axes):
        out[...] = _as_patches(x, axes)
    else:
        for tap, windows, cells in tap_runs(axes, tuple(map(range, counts))):
            out[(..., *tap, *windows)] = x[(..., *cells)]
    return out.reshape(len(x), x.shape[1] * _taps_of(axes), *counts)


def _fold(columns: Array, axes: Sequence[Axis]) -> Array:
    kernel, counts = [axis.kernel for axis in axes], [axis.count for axis in axes]
    leading = (len(columns), columns.shape[1] // _taps_of(axes))
    by_tap = columns.reshape(*leading, *kernel, *counts)
    out = np.zeros((*leading, *(axis.length for axis in axes)), columns.dtype)
    if _are_patches(axes):
        _as_patches(out, axes)[...] = by_tap
        return out
    runs = list(tap_runs(axes, tuple(map(range, counts))))
    # A few planes at a time stay in the cache through all the taps.
    for planes in map(slices, blocks(leading, _BLOCK_CELLS // max(1, math.prod(out.shape[2:])))):
        for tap, windows, cells in runs:
            out[(*planes, *cells)] += by_tap[(*planes, *tap, *windows)]
    return out


def _are_patches(axes: Sequence[Axis]) -> bool:
    """Whether windows lie apart and inside the input, so that one view holds them all."""
    return all(
        a.span <= a.stride and not a.low and a.count and a.end(a.count - 1) < a.length for a in axes
    )


def _as_patches(x: Array, axes: Sequence[Axis]) -> Array:
    shape = (*x.shape[:2], *(a.kernel for a in axes), *(a.count for a in axes))
    steps = list(zip(x.strides[2:], axes, strict=True))
    taps, windows = ([s * a.dilation for s, a in steps], [s * a.stride for s, a in steps])
    return np.lib.stride_tricks.as_strided(x, shape, (*x.strides[:2], *taps, *windows))


def _column_text(values: list[float], taps: int) -> str:
    """A picture may hold only the first values of a long column."""
    return in_a_list(values) if len(values) == taps else f"{in_a_list(values[:6])}, …"


@dataclass(frozen=True)
class Unfold(Reduction):
    """Output channel c·K + t holds tap t of input channel c, where K is the taps in a window."""

    columns = "output"

    def output_channels(self, axes: Sequence[Axis], channels: int) -> int:
        return channels * _taps_of(axes)

    def channels_read(self, axes: Sequence[Axis], channel: int) -> range:
        return range(first := channel // _taps_of(axes), first + 1)

    def channels_fed(self, axes: Sequence[Axis], channel: int) -> range:
        return range(channel * _taps_of(axes), (channel + 1) * _taps_of(axes))

    def run(self, operands: Operands) -> Result:
        return _unfold(operands.x, operands.axes)

    def backward(self, operands: Operands, gradient: Array) -> Array:
        return _fold(gradient, operands.axes)

    def reduce(self, taps: Taps) -> Windows:
        return Windows(taps, taps.values[0, :, taps.channel % _taps_of(taps.axes)])

    def slopes(self, result: Windows) -> Array:
        slopes: Array = np.zeros(result.taps.values.shape)
        slopes[..., result.taps.channel % slopes.shape[2]] = 1
        return slopes

    def meaning(self, axes: Sequence[Axis]) -> str:
        return "unfold: each output column is one window, read row by row"

    def gradient_rule(self) -> str:
        return "each column's gradient is added back onto its window, as Fold does"

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        taps = result.taps
        counts = [axis.count for axis in taps.axes]
        columns = (flat_index(key, counts) for key in taps.keys)
        return [
            [f"column {column} = {_column_text(values, len(values))}"]
            for column, values in zip(columns, taps.values[0].tolist(), strict=True)
        ]

    def remarks(self, axes: Sequence[Axis]) -> Iterator[str]:
        windows = counted(math.prod(axis.count for axis in axes), "column")
        rows = counted(_taps_of(axes), "row")
        yield f"Each window becomes one of {windows}, with {rows} for each channel."


@dataclass(frozen=True)
class Fold(Reduction):
    """The transpose of `Unfold`: each input column is added to one window of the output."""

    columns = "input"

    def output_channels(self, axes: Sequence[Axis], channels: int) -> int:
        return channels // _taps_of(axes)

    def channels_read(self, axes: Sequence[Axis], channel: int) -> range:
        return Unfold().channels_fed(axes, channel)

    def channels_fed(self, axes: Sequence[Axis], channel: int) -> range:
        return Unfold().channels_read(axes, channel)

    def run(self, operands: Operands) -> Result:
        x = operands.x
        wide = (
            x if x.dtype.kind == "b" else x.astype(formats.accumulator(operands.dtype), copy=False)
        )
        return formats.cast(_fold(wide, [axis.forward() for axis in operands.axes]), operands.dtype)

    def backward(self, operands: Operands, gradient: Array) -> Array:
        return _unfold(gradient, [axis.forward() for axis in operands.axes])

    def _terms(self, taps: Taps) -> Array:
        """(windows, taps): a window over inserted zeros meets a column's rows in reverse."""
        return np.asarray(np.einsum("twt->wt", taps.values[::-1]))

    def reduce(self, taps: Taps) -> Windows:
        sums = formats.cast(self._terms(taps).sum(axis=1), taps.dtype)
        return Windows(taps, sums.astype(np.float64))

    def slopes(self, result: Windows) -> Array:
        shape = result.taps.values.shape
        return np.broadcast_to(np.eye(shape[0])[::-1, None], shape)

    def meaning(self, axes: Sequence[Axis]) -> str:
        return "fold: each input column is added to one window of the output"

    def gradient_rule(self) -> str:
        return "each column takes the gradient of the cells that it was added to, as Unfold does"

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        cards = []
        for terms, kinds, value in zip(
            self._terms(result.taps), result.taps.kinds, result.values.tolist(), strict=True
        ):
            landed = terms[kinds == Cell.INPUT][::-1].tolist()
            text = as_a_sum(landed) if len(landed) > 1 else counted(len(landed), "value")
            cards.append([f"{text} = {number(value)}"])
        return cards

    def scattered(
        self, axes: Sequence[Axis], values: list[float], weights: list[float], index: int
    ) -> str:
        return f"its column = {_column_text(values, _taps_of(axes))}"

    def size_reason(self, axes: Sequence[Axis]) -> str:
        windows = by(axis.length for axis in axes)
        columns = counted(math.prod(axis.length for axis in axes), "column")
        return (
            f"each of {columns} is added onto one of "
            f"{windows} windows of {by(axis.kernel for axis in axes)} "
            f"in an output of {by(axis.count for axis in axes)}"
        )

    def remarks(self, axes: Sequence[Axis]) -> Iterator[str]:
        if any(axis.length > 1 and axis.forward().overlap > 1 for axis in axes):
            yield "Where windows share a cell their values add up, so Fold does not undo Unfold."
