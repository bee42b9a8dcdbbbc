"""Max and average pooling, one axis at a time, with no padded copy."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis, ceil_div
from stridelens.ops.geometry.plan import Average, Max

from . import formats
from .blocks import Block, Slices, blocks, slices

_BLOCK_CELLS = 2**18


def lowest(dtype: np.dtype[np.generic]) -> float:
    return int(np.iinfo(dtype.name).min) if dtype.kind in "iu" else -math.inf


def _along(dim: int, part: slice) -> Slices:
    return (*(slice(None),) * dim, part)


def _tiles(x: Array, axes: Sequence[Axis]) -> Iterator[tuple[Block, Array, list[Axis], list[int]]]:
    """Output blocks, each with the input that it reads, its axes, and where that input starts."""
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


def _reduce_axis(x: Array, dim: int, axis: Axis, combine: np.ufunc, identity: float) -> Array:
    out = np.full((*x.shape[:dim], axis.count, *x.shape[dim + 1 :]), identity, x.dtype)
    if axis.kernel > 4 * axis.count:
        for window in range(axis.count):
            start = axis.start(window)
            first = start if start >= 0 else start % axis.dilation
            taps = x[_along(dim, slice(first, max(0, start + axis.span), axis.dilation))]
            target = out[_along(dim, slice(window, window + 1))]
            combine.reduce(taps, dim, out=target, keepdims=True, initial=identity)
        return out
    for tap in range(axis.kernel):
        if run := axis.tap_run(tap, range(axis.count)):
            target = out[_along(dim, run[0])]
            combine(target, x[_along(dim, run[1])], out=target)
    return out


def _reduce(x: Array, axes: Sequence[Axis], combine: np.ufunc, identity: float) -> Array:
    # Outer axes go first: their slices are contiguous, and they shrink what the last one reads.
    for dim, axis in enumerate(axes, start=2):
        x = _reduce_axis(x, dim, axis, combine, identity)
    return x


def _comparable(x: Array) -> Array:
    return x if x.dtype.kind in "iu" or x.dtype == np.float64 else x.astype(np.float32, copy=False)


def max_pool(x: Array, axes: Sequence[Axis], rule: Max) -> Array:
    out = np.empty((*x.shape[:2], *(axis.count for axis in axes)), x.dtype)
    for block, tile, local, _ in _tiles(x, axes):
        values = _comparable(tile)
        out[slices(block)] = _reduce(values, local, np.maximum, lowest(values.dtype))
    return _fill_empty_windows(out, axes, rule)


def _fill_empty_windows(out: Array, axes: Sequence[Axis], rule: Max) -> Array:
    if math.isfinite(rule.empty) and out.dtype.kind not in "iu":
        for dim, axis in enumerate(axes, start=2):
            empty = axis.taps_within(np.arange(axis.count), 0, axis.length) <= 0
            np.moveaxis(out, dim, 0)[empty] = rule.empty
    return out


def max_pool_with_indices(x: Array, axes: Sequence[Axis], rule: Max) -> tuple[Array, Array]:
    """Of equal values the first wins; of NaNs, the last."""
    out = np.empty((*x.shape[:2], *(axis.count for axis in axes)), x.dtype)
    indices = np.empty(out.shape, np.int64)
    lengths = x.shape[2:]
    column_major = rule.indices == "tensor-column-major"
    for block, tile, local, origins in _tiles(x, axes):
        values = _comparable(tile)
        found = np.broadcast_to(np.int64(0), values.shape)
        # The last axis goes first, so that ties resolve in row-major order.
        for index in reversed(range(len(axes))):
            step = math.prod(lengths[:index] if column_major else lengths[index + 1 :])
            values, found = _argmax_axis(values, found, index + 2, local[index], step)
            found += origins[index] * step
        out[slices(block)], indices[slices(block)] = values, found
    if rule.indices != "plane":
        planes = np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], *(1,) * len(axes))
        indices += planes * math.prod(lengths)
    return _fill_empty_windows(out, axes, rule), indices


def _argmax_axis(x: Array, found: Array, dim: int, axis: Axis, step: int) -> tuple[Array, Array]:
    shape = (*x.shape[:dim], axis.count, *x.shape[dim + 1 :])
    best = np.full(shape, lowest(x.dtype), x.dtype)
    where = np.zeros(shape, np.int64)
    unset = np.ones(shape, bool)
    offsets = (np.arange(axis.length) * step).reshape(-1, *(1,) * (x.ndim - dim - 1))
    for tap in range(axis.kernel):
        if run := axis.tap_run(tap, range(axis.count)):
            windows, cells = _along(dim, run[0]), _along(dim, run[1])
            wins = unset[windows] | (x[cells] > best[windows]) | np.isnan(x[cells])
            np.copyto(best[windows], x[cells], where=wins)
            np.copyto(where[windows], found[cells] + offsets[run[1]], where=wins)
            unset[windows] = False
    return best, where


def axis_divisors(axis: Axis, windows: Array, rule: Average) -> Array:
    """One axis's factor of the divisor of each window."""
    if rule.divisor == "input":
        taps = axis.taps_within(windows, 0, axis.length)
    elif rule.divisor == "padded":
        taps = axis.taps_within(windows, -axis.low, axis.length + axis.high)
    else:
        taps = np.full(len(windows), axis.kernel)
    return taps if rule.signed else np.maximum(taps, 0)


def divisors(axes: Sequence[Axis], windows: Sequence[Array], rule: Average) -> Array:
    if isinstance(rule.divisor, int):
        return np.full([len(part) for part in windows], rule.divisor)
    factors = [axis_divisors(axis, part, rule) for axis, part in zip(axes, windows, strict=True)]
    return functools.reduce(np.multiply.outer, factors)


def divide(sums: Array, by: Array) -> Array:
    """An integer average is cut toward zero."""
    if sums.dtype.kind == "i":
        return np.asarray(np.sign(sums) * np.sign(by) * (np.abs(sums) // np.abs(by)))
    return np.asarray(sums / by.astype(sums.dtype))


def average_pool(x: Array, axes: Sequence[Axis], rule: Average) -> Array:
    out = np.empty((*x.shape[:2], *(axis.count for axis in axes)), x.dtype)
    wide = formats.accumulator(x.dtype.name)
    for block, tile, local, _ in _tiles(x, axes):
        sums = _reduce(tile.astype(wide, copy=False), local, np.add, 0)
        windows = [np.arange(part.start, part.stop) for part in block[2:]]
        out[slices(block)] = divide(sums, divisors(axes, windows, rule))
    return out
