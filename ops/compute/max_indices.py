"""The argmax of each window of a max pool: the first of equal values, and the last of NaNs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis

from . import formats
from .blocks import Slices
from .separable import along, cells_inside, reduce_windows, tap_reads


def _tap_values(
    x: Array, axes: Sequence[Axis], dim: int = 2
) -> Iterator[tuple[int, Slices, Array]]:
    """For each tap that lands on the input, in order: its flat index, its windows, its values."""
    if not axes:
        yield 0, (), x
        return
    for tap, windows, cells in tap_reads(axes[0]):
        first = tap * math.prod(axis.kernel for axis in axes[1:])
        for rest, others, values in _tap_values(x[along(dim, cells)], axes[1:], dim + 1):
            yield first + rest, (windows, *others), values


def _argmax_taps(x: Array, axes: Sequence[Axis], maxima: Array) -> Array:
    """Each tap that equals its window's max scores by how early it is; the highest is taken."""
    taps = math.prod(axis.kernel for axis in axes)
    scores, has_nan = np.zeros(maxima.shape, np.min_scalar_type(2 * taps)), np.isnan(maxima).any()
    for tap, windows, values in _tap_values(x, axes):
        own = scores[(..., *windows)]
        np.maximum(
            own, (values == maxima[(..., *windows)]) * scores.dtype.type(taps - tap), out=own
        )
        if has_nan:
            own[np.isnan(values)] = taps + 1 + tap
    best_taps = np.r_[0, np.arange(taps)[::-1], np.arange(taps)]
    return np.asarray(best_taps.take(scores))


def _places_by_tap(x: Array, axes: Sequence[Axis], maxima: Array) -> list[Array]:
    best_taps, places = _argmax_taps(x, axes, maxima), []
    taps = np.indices([axis.kernel for axis in axes]).reshape(len(axes), -1)
    for index, axis in enumerate(axes):
        first, last = np.reshape(
            axis.bounds(np.arange(axis.count)), (2, -1, *(1,) * (len(axes) - index - 1))
        )
        # A tap that a narrower window lacks repeats its last cell.
        places.append(np.minimum((taps[index] * axis.dilation).take(best_taps) + first, last))
    return places


def _places_by_window(x: Array, axes: Sequence[Axis]) -> list[Array]:
    places = np.zeros((len(axes), *x.shape[:2], *(axis.count for axis in axes)), np.int64)
    for key in np.ndindex(places.shape[3:]):
        cells: Slices = tuple(map(cells_inside, axes, key))
        window = x[(..., *cells)]
        if window.size:
            best_taps = window.reshape(*x.shape[:2], -1).argmax(axis=2)
            taps = np.unravel_index(best_taps, window.shape[2:])
            places[(..., *key)] = [
                part.start + part.step * tap for part, tap in zip(cells, taps, strict=True)
            ]
    return list(places)


def argmax(x: Array, axes: Sequence[Axis]) -> tuple[Array, list[Array]]:
    """Each window's max, and its place on each axis."""
    few = math.prod(axis.count for axis in axes) <= math.prod(axis.kernel for axis in axes)
    if few and not any(map(coverage.empty_windows, axes)):
        maxima = _at(x, places := _places_by_window(x, axes))
        if not np.isnan(maxima).any():
            return maxima, places
    maxima = reduce_windows(x, axes, np.maximum, formats.lowest(x.dtype))
    places = _places_by_tap(x, axes, maxima)
    if not maxima.all() and has_negative_zero(x):
        maxima = np.where(maxima == 0, _at(x, places), maxima)
    return maxima, places


def _at(x: Array, places: Sequence[Array]) -> Array:
    planes = np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], *(1,) * len(places))
    flat = np.ravel_multi_index([planes, *places], (planes.size, *x.shape[2:]), mode="clip")
    return np.asarray(x.reshape(-1)[flat])


def has_negative_zero(x: Array) -> bool:
    """Read as an integer, −0 is the lowest that there is."""
    bits = x.view(f"i{x.itemsize}")
    return x.dtype.kind == "f" and bits.min(initial=0) == np.iinfo(bits.dtype).min
