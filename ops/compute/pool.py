"""Max and average pooling, in blocks that fit in a cache."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis, ceil_div
from stridelens.ops.geometry.placed_axes import AdaptiveAxis

from . import formats, max_indices
from .blocks import Block, blocks, slices
from .separable import reduce_windows

Indexing = Literal["plane", "tensor", "tensor-column-major"]
_BLOCK_CELLS = 2**18


def _tiles(x: Array, axes: Sequence[Axis]) -> Iterator[tuple[Block, Array, list[Axis], list[int]]]:
    """Output blocks, each with the input that it reads, its axes, and where that input starts."""
    if not all(axis.regular for axis in axes):
        # Placed windows cannot be moved to a part of the input, so only planes are split.
        whole = tuple(range(axis.count) for axis in axes)
        for planes in blocks(x.shape[:2], 4 * _BLOCK_CELLS // math.prod(x.shape[2:])):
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


def _comparable(x: Array) -> Array:
    return x if x.dtype.kind in "iu" or x.dtype == np.float64 else x.astype(np.float32, copy=False)


def max_pool(x: Array, axes: Sequence[Axis], empty: float) -> Array:
    out = np.empty((*x.shape[:2], *(axis.count for axis in axes)), x.dtype)
    for block, tile, local, _ in _tiles(x, _plain(axes)):
        values = _comparable(tile)
        maxima = reduce_windows(values, local, np.maximum, formats.lowest(values.dtype))
        if not maxima.all() and max_indices.has_negative_zero(values):
            # np.maximum may return either zero, and the argmax must be the first.
            maxima = max_indices.argmax(values, local)[0]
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
    """The maxima and their indices: the first of equal values, and the last of NaNs."""
    out = np.empty((*x.shape[:2], *(axis.count for axis in axes)), x.dtype)
    indices = np.empty(out.shape, np.int64)
    lengths = x.shape[2:]
    column_major = indexing == "tensor-column-major"
    steps = [math.prod(lengths[:i] if column_major else lengths[i + 1 :]) for i in range(len(axes))]
    for block, tile, local, origins in _tiles(x, _plain(axes)):
        out[slices(block)], places = max_indices.argmax(_comparable(tile), local)
        first = sum(map(operator.mul, origins, steps))
        indices[slices(block)] = sum(map(operator.mul, places, steps), first)
    if indexing != "plane":
        planes = np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], *(1,) * len(axes))
        indices += planes * math.prod(lengths)
    return _fill_empty_windows(out, axes, empty), indices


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
    for block, tile, local, _ in _tiles(x, axes):
        sums = reduce_windows(tile.astype(wide, copy=False), local, np.add, 0)
        windows = [np.arange(part.start, part.stop) for part in block[2:]]
        out[slices(block)] = _divide(sums, divisors(windows))
    return out
