"""Which cells the windows miss, and which windows miss the input. Cost follows the kernel alone."""

import math
from functools import lru_cache

import numpy as np

from .axis import Array, Axis
from .placed_axes import AdaptiveAxis, PlacedAxis

_MOST_TRACED = 100_000


def _union_size(begins: Array, ends: Array) -> int:
    """The size of the union of [begin, end) ranges whose bounds both ascend."""
    covered_to = np.concatenate([begins[:1], ends[:-1]])
    return int(np.maximum(0, ends - np.maximum(begins, covered_to)).sum())


def readers(axis: Axis, positions: Array) -> Array:
    """How many kept windows read each position."""
    if isinstance(axis, PlacedAxis):
        return axis.readers(positions)
    # Tap t of window w reads it if t·dilation + w·stride = offset. Such taps are a period apart.
    offsets, common = positions + axis.low, math.gcd(axis.stride, axis.dilation)
    period = axis.stride // common
    phase = offsets // common % period * pow(axis.dilation // common, -1, period) % period
    first = np.maximum(0, -(((axis.count - 1) * axis.stride - offsets) // axis.dilation))
    last = np.minimum(axis.kernel - 1, offsets // axis.dilation)
    taps = (last - phase) // period - (first - 1 - phase) // period
    return np.where(offsets % common == 0, np.maximum(taps, 0), 0)


@lru_cache(maxsize=256)
def unread_cells(axis: Axis) -> int | None:
    """Input cells that no kept window reads; None where that would take too long to tell."""
    if isinstance(axis, PlacedAxis):
        return _unread_between_places(axis)
    if axis.input_dilation > 1:
        return empty_windows(axis.forward())
    if axis.pad_mode != "constant":
        return _unread_despite_copies(axis)
    taps = np.arange(axis.kernel)
    offsets = taps * axis.dilation - axis.low
    # Taps a period apart read the same residue of the stride, so only they can overlap.
    period = axis.stride // math.gcd(axis.stride, axis.dilation)
    quotients, residues = np.divmod(offsets, axis.stride)
    begins = np.maximum(quotients, 0)
    overlapped = quotients + axis.count - period * axis.dilation // axis.stride
    begins = np.where(taps >= period, np.maximum(begins, overlapped), begins)
    ends = np.minimum(quotients + axis.count, -((residues - axis.length) // axis.stride))
    return axis.length - int(np.maximum(0, ends - begins).sum())


def _unread_between_places(axis: PlacedAxis) -> int | None:
    if isinstance(axis, AdaptiveAxis):
        return 0 if axis.count else axis.length
    if axis.count > _MOST_TRACED:
        return None
    starts, ends = axis.bounds(np.arange(axis.count))
    return axis.length - _union_size(starts, ends + 1)


def _unread_despite_copies(axis: Axis) -> int | None:
    if axis.count * axis.kernel > _MOST_TRACED:
        return None
    sources, _ = axis.locate(axis.positions(np.arange(axis.count)))
    return axis.length - len(np.unique(sources[sources >= 0]))


@lru_cache(maxsize=256)
def empty_windows(axis: Axis) -> int:
    """Kept windows none of whose taps reads the input."""
    if axis.pad_mode != "constant" or not axis.regular:
        return 0
    if axis.input_dilation > 1:
        return unread_cells(axis.forward()) or 0
    offsets = np.arange(axis.kernel)[::-1] * axis.dilation - axis.low
    begins = np.clip(-(offsets // axis.stride), 0, axis.count)
    ends = np.clip(-((offsets - axis.length) // axis.stride), 0, axis.count)
    return axis.count - _union_size(begins, ends)


def is_cut_short(axis: Axis) -> bool:
    """Whether the last window has a tap on an input cell that a negative pad has cropped."""
    if axis.high >= 0 or axis.transposed or not axis.count:
        return False
    return bool(axis.taps_within(np.array([axis.count - 1]), axis.stop, axis.length)[0] > 0)
