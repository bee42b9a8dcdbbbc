"""Sums over each window's taps, one axis at a time, and the scatter that is their transpose.

These serve any axis. A regular one is walked with slices. Where many lines share an axis, runs of
windows become small matrices, because BLAS is many times quicker than NumPy's indexing.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis, Cell, Shape
from stridelens.ops.geometry.placed_axes import AdaptiveAxis

from .blocks import blocks

_BAND_CELLS = 32
_FEWEST_BAND_WINDOWS = 8
_MOST_BAND_CELLS = 2**16
_FEWEST_BANDED_LINES = 32
_BLOCK_CELLS = 2**18


def _taps(axis: Axis, windows: Array) -> tuple[Array, Array]:
    """The input cell and the weight of every tap. One that reads nothing has the cell −1."""
    cells = axis.locate(axis.positions(windows))[0]
    if (mask := axis.mask(windows)) is not None:
        cells = np.where(mask, cells, -1)
    weights = axis.weights(windows)
    return cells, np.ones(cells.shape) if weights is None else weights


@lru_cache(maxsize=16)
def _bands(axis: Axis, dtype: np.dtype[Any]) -> list[tuple[slice, slice, Array]]:
    """Runs of windows, the cells that they read, and the matrix from those cells to them."""
    bands = []
    size = max(_FEWEST_BAND_WINDOWS, _BAND_CELLS // axis.stride)
    for first in range(0, axis.count, size):
        windows = np.arange(first, min(axis.count, first + size))
        cells, weights = _taps(axis, windows)
        rows, taps = np.nonzero(cells >= 0)
        read = cells[rows, taps]
        begin, end = (read.min(), read.max() + 1) if read.size else (0, 0)
        matrix = np.zeros((len(windows), end - begin), dtype)
        np.add.at(matrix, (rows, read - begin), weights[rows, taps])
        bands.append((slice(first, first + len(windows)), slice(begin, end), matrix))
    return bands


def _suits_bands(axis: Axis, lines: Array) -> bool:
    many = len(lines) * lines.shape[2] >= _FEWEST_BANDED_LINES
    small = max(axis.length, axis.count * axis.kernel) <= _MOST_BAND_CELLS
    return many and small and (axis.kernel > 1 or not axis.regular) and axis.pad_mode == "constant"


def _multiply(matrix: Array, lines: Array, out: Array) -> None:
    if lines.shape[2] > 1:
        np.matmul(matrix, lines, out=out)
    else:
        np.matmul(lines[..., 0], matrix.T, out=out[..., 0])


@lru_cache(maxsize=4)
def _table(axis: Axis, run: range, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """`_taps` for a run of windows, tap first."""
    cells, weights = _taps(axis, np.arange(run.start, run.stop))
    return np.ascontiguousarray(cells.T), np.ascontiguousarray(weights.T[..., None], dtype)


def _tables(axis: Axis, dtype: np.dtype[Any]) -> Iterator[tuple[slice, Array, Array]]:
    for (run,) in blocks((axis.count,), max(1, _BLOCK_CELLS // axis.kernel)):
        yield slice(run.start, run.stop), *_table(axis, run, dtype)


def _gather_lines(lines: Array, axis: Axis, banded: bool, out: Array) -> None:
    if banded and _suits_bands(axis, lines):
        for windows, cells, matrix in _bands(axis, lines.dtype):
            _multiply(matrix, lines[:, cells], out[:, windows])
        return
    for windows, sources, weights in _tables(axis, lines.dtype):
        terms = lines.take(sources, axis=1, mode="wrap")
        terms *= weights
        if sources.min() < 0:
            terms[:, sources < 0] = 0
        terms.sum(axis=1, out=out[:, windows])


def _scatter_bands(lines: Array, axis: Axis, out: Array) -> None:
    done = 0
    for windows, cells, matrix in _bands(axis, lines.dtype):
        shared = slice(cells.start, min(done, cells.stop))
        out[:, done : cells.start], earlier = 0, out[:, shared].copy()
        _multiply(matrix.T, lines[:, windows], out[:, cells])
        out[:, shared] += earlier
        done = max(done, cells.stop)
    out[:, done:] = 0


def _add_at(out: Array, cells: Array, terms: Array) -> None:
    """`terms` is (lines, *cells.shape, inner). A cell of −1 takes nothing."""
    if cells.min(initial=0) < 0:
        cells, terms = cells[cells >= 0], terms[:, cells >= 0]
    cells, terms = cells.ravel(), terms.reshape(len(out), cells.size, out.shape[2])
    if out.shape[2] == 1 and len(out) < cells.size:
        for line, own in zip(out[..., 0], terms[..., 0], strict=True):
            np.add.at(line, cells, own)  # far quicker in one dimension
    elif cells.size <= _BAND_CELLS:
        for index, cell in enumerate(cells):
            out[:, cell] += terms[:, index]
    else:
        np.add.at(out.swapaxes(0, 1), cells, terms.swapaxes(0, 1))


@lru_cache(maxsize=16)
def _copies(axis: Axis) -> tuple[Array, Array]:
    """For each tap on padding that copies a cell: its window, and that cell."""
    ends = axis.touching(-axis.low, -1).stop, axis.touching(axis.length, axis.padded).start
    windows = np.unique(np.r_[: min(ends[0], axis.count), ends[1] : axis.count])
    sources, kinds = axis.locate(axis.positions(windows))
    rows, taps = np.nonzero(kinds == Cell.PADDING)
    return windows[rows], sources[rows, taps]


def _scatter_lines(lines: Array, axis: Axis, banded: bool, out: Array) -> None:
    if banded and _suits_bands(axis, lines):
        _scatter_bands(lines, axis, out)
        return
    out.fill(0)
    if not axis.regular:
        for windows, sources, weights in _tables(axis, lines.dtype):
            _add_at(out, sources, lines[:, None, windows] * weights)
        return
    for tap in range(axis.kernel):
        if landing := axis.tap_run(tap, range(axis.count)):
            if tap:
                out[:, landing[1]] += lines[:, landing[0]]
            else:
                out[:, landing[1]] = lines[:, landing[0]]
    if axis.pad_mode != "constant":
        copying, sources = _copies(axis)
        _add_at(out, sources, lines[:, copying])


def _by_axis(
    x: Array, axes: Sequence[Axis], sizes: Shape, along: Callable[[Array, Axis, bool, Array], None]
) -> Array:
    planes = x.reshape(math.prod(x.shape[:2]), *x.shape[2:])
    out = np.empty((len(planes), *sizes), x.dtype)
    if not planes.size or not out.size:
        return np.zeros((*x.shape[:2], *sizes), x.dtype)
    # The last axis is the slowest, so it is done while the tensor is at its smallest.
    order = range(len(axes))[:: -1 if math.prod(sizes) > math.prod(x.shape[2:]) else 1]
    largest = math.prod(map(max, sizes, x.shape[2:]))
    # Large planes have many bands, and a few planes at once share the cost of walking them.
    at_once = max(1, _BLOCK_CELLS // largest, min(4, 16 * _BLOCK_CELLS // largest))
    for (part,) in blocks((len(planes),), at_once):
        block = planes[part.start : part.stop]
        # A matrix would spread a NaN or an infinity over its whole band.
        banded = bool(np.isfinite(block.max()) and np.isfinite(block.min()))
        for index in order:
            before, after = block.shape[: index + 1], block.shape[index + 2 :]
            lines = block.reshape(math.prod(before), block.shape[index + 1], math.prod(after))
            last = index == order[-1]
            block = (
                out[part.start : part.stop]
                if last
                else np.empty((*before, sizes[index], *after), x.dtype)
            )
            along(
                lines, axes[index], banded, block.reshape(len(lines), sizes[index], lines.shape[2])
            )
    return out.reshape(*x.shape[:2], *sizes)


def _are_global(axes: Sequence[Axis]) -> bool:
    return all(isinstance(axis, AdaptiveAxis) and axis.count == 1 for axis in axes)


def sums(x: Array, axes: Sequence[Axis]) -> Array:
    """Each window's taps, times the axes' own weights, added up."""
    if _are_global(axes):
        cells = math.prod(x.shape[2:])
        totals = (
            x.reshape(-1, cells) @ np.ones(cells, x.dtype)
            if cells <= _MOST_BAND_CELLS
            else x.reshape(-1, cells).sum(axis=1)
        )
        return np.asarray(totals.reshape(*x.shape[:2], *(1,) * len(axes)))
    return _by_axis(x, axes, tuple(axis.count for axis in axes), _gather_lines)


def scatter(y: Array, axes: Sequence[Axis]) -> Array:
    """Each window's value, times the axes' own weights, added to the cells that it reads."""
    if _are_global(axes):
        lengths = [axis.length for axis in axes]
        return y.repeat(math.prod(lengths)).reshape(*y.shape[:2], *lengths)
    return _by_axis(y, axes, tuple(axis.length for axis in axes), _scatter_lines)


def scatter_to(indices: Array, y: Array, sizes: Shape, add: bool) -> Array:
    """Each value goes to its index within its plane: added, or else with the last one staying."""
    cells, planes = math.prod(sizes), math.prod(y.shape[:2])
    offsets = (np.arange(planes) * cells).reshape(*y.shape[:2], *(1,) * len(sizes))
    out, flat = np.zeros(planes * cells, y.dtype), (indices + offsets).ravel()
    if add:
        np.add.at(out, flat, y.ravel())
    else:
        out[flat] = y.ravel()
    return out.reshape(*y.shape[:2], *sizes)
