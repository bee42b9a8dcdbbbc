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

from .blocks import blocks

_BAND_WINDOWS = 32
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
    for first in range(0, axis.count, _BAND_WINDOWS):
        windows = np.arange(first, min(axis.count, first + _BAND_WINDOWS))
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
    return many and small and axis.pad_mode == "constant" and lines.dtype.kind == "f"


def _product(matrix: Array, lines: Array, out: Array | None = None) -> Array:
    if lines.shape[2] > 1:
        return np.asarray(np.matmul(matrix, lines, out=out))
    flat = np.matmul(lines[..., 0], matrix.T, out=None if out is None else out[..., 0])
    return np.asarray(flat[..., None])


def _window_runs(axis: Axis) -> Iterator[Array]:
    step = max(1, _BLOCK_CELLS // axis.kernel)
    return (np.arange(first, min(axis.count, first + step)) for first in range(0, axis.count, step))


def _gather_lines(lines: Array, axis: Axis, banded: bool) -> Array:
    out = np.empty((len(lines), axis.count, lines.shape[2]), lines.dtype)
    if banded and _suits_bands(axis, lines):
        for windows, cells, matrix in _bands(axis, lines.dtype):
            _product(matrix, lines[:, cells], out[:, windows])
        return out
    for run in _window_runs(axis):
        sources, weights = _taps(axis, run)
        terms = lines[:, sources] * weights[..., None].astype(lines.dtype)
        out[:, run] = terms.sum(axis=2, where=(sources >= 0)[..., None])
    return out


def _scatter_lines(lines: Array, axis: Axis, banded: bool) -> Array:
    out = np.zeros((len(lines), axis.length, lines.shape[2]), lines.dtype)
    if banded and _suits_bands(axis, lines) and (axis.kernel > 1 or not axis.regular):
        for windows, cells, matrix in _bands(axis, lines.dtype):
            out[:, cells] += _product(matrix.T, lines[:, windows])
        return out
    if not axis.regular:
        for run in _window_runs(axis):
            _add_taps(out, lines, run, *_taps(axis, run))
        return out
    for tap in range(axis.kernel):
        if landing := axis.tap_run(tap, range(axis.count)):
            out[:, landing[1]] += lines[:, landing[0]]
    if axis.pad_mode != "constant":
        copies = np.r_[
            : axis.touching(-axis.low, -1).stop,
            axis.touching(axis.length, axis.padded).start : axis.count,
        ]
        copies = np.unique(copies)
        sources, kinds = axis.locate(axis.positions(copies))
        _add_taps(
            out, lines, copies, np.where(kinds == Cell.PADDING, sources, -1), np.ones(kinds.shape)
        )
    return out


def _add_taps(out: Array, lines: Array, windows: Array, cells: Array, weights: Array) -> None:
    rows, taps = np.nonzero(cells >= 0)
    terms = lines[:, windows[rows]] * weights[rows, taps, None].astype(lines.dtype)
    np.add.at(out.swapaxes(0, 1), cells[rows, taps], terms.swapaxes(0, 1))


def _by_axis(
    x: Array, axes: Sequence[Axis], sizes: Shape, along: Callable[[Array, Axis, bool], Array]
) -> Array:
    planes = x.reshape(math.prod(x.shape[:2]), *x.shape[2:])
    out = np.empty((len(planes), *sizes), x.dtype)
    if not planes.size:
        return np.zeros((*x.shape[:2], *sizes), x.dtype)
    # The last axis is the slowest, so it is done while the tensor is at its smallest.
    order = range(len(axes))[:: -1 if math.prod(sizes) > math.prod(x.shape[2:]) else 1]
    largest = math.prod(map(max, sizes, x.shape[2:]))
    for (part,) in blocks((len(planes),), max(1, _BLOCK_CELLS // largest)):
        block = planes[part.start : part.stop]
        # A matrix would spread a NaN or an infinity over its whole band.
        banded = bool(np.isfinite(block.max()) and np.isfinite(block.min()))
        for index in order:
            before, after = block.shape[: index + 1], block.shape[index + 2 :]
            lines = block.reshape(math.prod(before), block.shape[index + 1], math.prod(after))
            block = along(lines, axes[index], banded).reshape(*before, sizes[index], *after)
        out[part.start : part.stop] = block
    return out.reshape(*x.shape[:2], *sizes)


def sums(x: Array, axes: Sequence[Axis]) -> Array:
    """Each window's taps, times the axes' own weights, added up."""
    return _by_axis(x, axes, tuple(axis.count for axis in axes), _gather_lines)


def scatter(y: Array, axes: Sequence[Axis]) -> Array:
    """Each window's value, times the axes' own weights, added to the cells that it reads."""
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
