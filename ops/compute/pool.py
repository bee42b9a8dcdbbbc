"""Max and average pooling, one axis at a time, with no padded copy."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis, ceil_div
from stridelens.ops.geometry.placed_axes import AdaptiveAxis

from . import formats, weighted
from .blocks import Block, Slices, blocks, slices

Indexing = Literal["plane", "tensor", "tensor-column-major"]
_BLOCK_CELLS = 2**18
_FEWEST_STACKED_TAPS = 5


def _along(dim: int, part: slice | Array) -> Slices:
    return (*(slice(None),) * dim, part)


def _tiles(x: Array, axes: Sequence[Axis]) -> Iterator[tuple[Block, Array, list[Axis], list[int]]]:
    """Output blocks, each with the input that it reads, its axes, and where that input starts."""
    if not all(axis.regular for axis in axes):
        # Placed windows cannot be moved to a part of the input, so only planes are split.
        whole = tuple(range(axis.count) for axis in axes)
        for planes in blocks(x.shape[:2], _BLOCK_CELLS // math.prod(x.shape[2:])):
            yield (*planes, *whole), x[slices(planes)], list(axes), [0] * len(axes)
        return
    read_per_output = math.prod(ceil_div(axis.length, max(1, axis.count)) for axis in axes)
    shape = (*x.shape[:2], *(axis.count for axis in axes))
    # Wide overlaps would be read again by every block, so they get larger ones.
    overlap = math.prod(ceil_div(axis.span, axis.stride) for axis in axes)
    budget = _BLOCK_CELLS * (4 if overlap > 64 or read_per_output > 64 else 1)
    for block in blocks(shape, budget // max(1, read_per_output)):
        local, cells = [], []
        for axis, windows in zip(axes, block[2:], strict=True):
            begin = min(max(0, axis.start(windows[0])), axis.length)
            end = max(begin, min(axis.length, axis.end(windows[-1]) + 1))
            low = begin - axis.start(windows[0])
            local.append(replace(axis, length=end - begin, low=low, count=len(windows)))
            cells.append(slice(begin, end))
        yield block, x[(*slices(block[:2]), *cells)], local, [part.start for part in cells]


def _plain(axes: Sequence[Axis]) -> list[Axis]:
    """Regular windows where there are such, since slices are quicker than indices."""
    return [(isinstance(a, AdaptiveAxis) and a.as_regular()) or a for a in axes]


def _tap_reads(axis: Axis) -> Iterator[tuple[slice, slice | Array]]:
    """For each tap that lands on the input: its windows, and the cells that they read."""
    if axis.regular:
        yield from filter(
            None, (axis.tap_run(tap, range(axis.count)) for tap in range(axis.kernel))
        )
    else:
        yield from ((slice(None), cells) for cells in axis.positions(np.arange(axis.count)).T)


def _whole_windows(axis: Axis) -> range:
    """The windows that lie wholly inside the input."""
    stop = (axis.length + axis.low - axis.span) // axis.stride + 1
    return range(max(0, ceil_div(axis.low, axis.stride)), min(axis.count, stop))


def _stacked_taps(x: Array, dim: int, axis: Axis, windows: range) -> Array:
    """Whole windows with their taps along a new first axis."""
    step, first = x.strides[dim], x[_along(dim, slice(axis.start(windows[0]), None))]
    shape = (axis.kernel, *x.shape[:dim], len(windows), *x.shape[dim + 1 :])
    strides = (step * axis.dilation, *x.strides[:dim], step * axis.stride, *x.strides[dim + 1 :])
    stacked = np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)
    # NumPy copies strided cells much faster than it combines them.
    return stacked.copy() if dim == x.ndim - 1 else stacked


def _reduce_axis(x: Array, dim: int, axis: Axis, combine: np.ufunc, identity: float) -> Array:
    """Whichever way needs the fewest NumPy calls: all windows at once, by window or by tap."""
    out = np.full((*x.shape[:dim], axis.count, *x.shape[dim + 1 :]), identity, x.dtype)
    whole, singly = (
        _whole_windows(axis),
        list(range(axis.count) if axis.kernel > 4 * axis.count else ()),
    )
    long_and_apart = axis.regular and _FEWEST_STACKED_TAPS <= axis.kernel <= 2 * axis.stride
    if long_and_apart and not singly and len(whole) >= max(1, axis.count - 4):
        target = out[_along(dim, slice(whole.start, whole.stop))]
        combine.reduce(_stacked_taps(x, dim, axis, whole), 0, out=target)
        singly = [*range(whole.start), *range(whole.stop, axis.count)]
    elif not singly:
        for windows, cells in _tap_reads(axis):
            target = out[_along(dim, windows)]
            combine(target, x[_along(dim, cells)], out=target)
    for window in singly:
        start = axis.start(window)
        first = start if start >= 0 else start % axis.dilation
        taps = x[_along(dim, slice(first, max(0, axis.end(window) + 1), axis.dilation))]
        target = out[_along(dim, slice(window, window + 1))]
        combine.reduce(taps, dim, out=target, keepdims=True, initial=identity)
    return out


def _reduce(x: Array, axes: Sequence[Axis], combine: np.ufunc, identity: float) -> Array:
    # Outer axes go first: their slices are contiguous, and they shrink what the last one reads.
    for dim, axis in enumerate(axes, start=2):
        x = _reduce_axis(x, dim, axis, combine, identity)
    return x


def _comparable(x: Array) -> Array:
    return x if x.dtype.kind in "iu" or x.dtype == np.float64 else x.astype(np.float32, copy=False)


def _has_negative_zero(x: Array) -> bool:
    """Read as an integer, −0 is the lowest that there is."""
    bits = x.view(f"i{x.itemsize}")
    return x.dtype.kind == "f" and bits.min(initial=0) == np.iinfo(bits.dtype).min


def max_pool(x: Array, axes: Sequence[Axis], empty: float) -> Array:
    out = np.empty((*x.shape[:2], *(axis.count for axis in axes)), x.dtype)
    for block, tile, local, _ in _tiles(x, _plain(axes)):
        values = _comparable(tile)
        maxima = _reduce(values, local, np.maximum, formats.lowest(values.dtype))
        if not maxima.all() and _has_negative_zero(values):
            # np.maximum may return either zero, and the first must win.
            maxima = _argmax(values, local, [0] * len(axes), [0] * len(axes))[0]
        out[slices(block)] = maxima
    return _fill_empty_windows(out, axes, empty)


def _fill_empty_windows(out: Array, axes: Sequence[Axis], empty: float) -> Array:
    if math.isfinite(empty) and out.dtype.kind not in "iu":
        for dim, axis in enumerate(axes, start=2):
            unread = axis.taps_within(np.arange(axis.count), 0, axis.length) <= 0
            np.moveaxis(out, dim, 0)[unread] = empty
    return out


def max_pool_with_indices(
    x: Array, axes: Sequence[Axis], empty: float, indexing: Indexing
) -> tuple[Array, Array]:
    """Of equal values the first wins; of NaNs, the last."""
    out = np.empty((*x.shape[:2], *(axis.count for axis in axes)), x.dtype)
    indices = np.empty(out.shape, np.int64)
    lengths = x.shape[2:]
    column_major = indexing == "tensor-column-major"
    steps = [math.prod(lengths[:i] if column_major else lengths[i + 1 :]) for i in range(len(axes))]
    for block, tile, local, origins in _tiles(x, _plain(axes)):
        out[slices(block)], indices[slices(block)] = _argmax(
            _comparable(tile), local, origins, steps
        )
    if indexing != "plane":
        planes = np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], *(1,) * len(axes))
        indices += planes * math.prod(lengths)
    return _fill_empty_windows(out, axes, empty), indices


def _argmax(
    x: Array, axes: Sequence[Axis], origins: list[int], steps: list[int]
) -> tuple[Array, Array]:
    found = np.broadcast_to(np.int64(0), x.shape)
    # The last axis goes first, so that ties resolve in row-major order.
    for index in reversed(range(len(axes))):
        x, found = _argmax_axis(x, found, index + 2, axes[index], steps[index])
        found += origins[index] * steps[index]
    return x, found


def _argmax_axis(x: Array, found: Array, dim: int, axis: Axis, step: int) -> tuple[Array, Array]:
    shape = (*x.shape[:dim], axis.count, *x.shape[dim + 1 :])
    best = np.full(shape, formats.lowest(x.dtype), x.dtype)
    where = np.zeros(shape, np.int64)
    unset = np.ones(shape, bool)
    offsets = (np.arange(axis.length) * step).reshape(-1, *(1,) * (x.ndim - dim - 1))
    for run, read in _tap_reads(axis):
        windows, cells = _along(dim, run), _along(dim, read)
        values = x[cells]
        wins = unset[windows] | (values > best[windows]) | np.isnan(values)
        np.copyto(best[windows], values, where=wins)
        np.copyto(where[windows], found[cells] + offsets[read], where=wins)
        unset[windows] = False
    return best, where


def _divide(sums: Array, by: Array) -> Array:
    """An integer average is cut toward zero."""
    if sums.dtype.kind == "i":
        return np.asarray(np.sign(sums) * np.sign(by) * (np.abs(sums) // np.abs(by)))
    return np.asarray(sums / by.astype(sums.dtype))


def average_pool(
    x: Array, axes: Sequence[Axis], divisors: Callable[[Sequence[Array]], Array]
) -> Array:
    out = np.empty((*x.shape[:2], *(axis.count for axis in axes)), x.dtype)
    wide = formats.accumulator(x.dtype.name)
    if not all(axis.regular for axis in axes):
        windows = [np.arange(axis.count) for axis in axes]
        out[...] = _divide(weighted.sums(x.astype(wide, copy=False), axes), divisors(windows))
        return out
    for block, tile, local, _ in _tiles(x, axes):
        sums = _reduce(tile.astype(wide, copy=False), local, np.add, 0)
        windows = [np.arange(part.start, part.stop) for part in block[2:]]
        out[slices(block)] = _divide(sums, divisors(windows))
    return out
