"""Combining each window's taps one axis at a time, with no padded copy."""

from collections.abc import Iterator, Sequence

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis, ceil_div

from .blocks import Slices

_FEWEST_STACKED_TAPS = 5


def along(dim: int, part: slice | Array) -> Slices:
    return (*(slice(None),) * dim, part)


def tap_reads(axis: Axis) -> Iterator[tuple[int, slice, slice | Array]]:
    """Each tap that lands on the input, its windows, and the cells that they read."""
    if not axis.regular:
        for tap, cells in enumerate(axis.positions(np.arange(axis.count)).T):
            yield tap, slice(None), cells
        return
    for tap in range(axis.kernel):
        if run := axis.tap_run(tap, range(axis.count)):
            yield tap, *run


def cells_inside(axis: Axis, window: int) -> slice:
    start = axis.start(window)
    first = start if start >= 0 else start % axis.dilation
    return slice(first, max(0, axis.end(window) + 1), axis.dilation)


def _whole_windows(axis: Axis) -> range:
    """The windows that lie wholly inside the input."""
    stop = (axis.length + axis.low - axis.span) // axis.stride + 1
    return range(max(0, ceil_div(axis.low, axis.stride)), min(axis.count, stop))


def _stacked_taps(x: Array, dim: int, axis: Axis, windows: range) -> Array:
    """Whole windows with their taps along a new first axis."""
    step, first = x.strides[dim], x[along(dim, slice(axis.start(windows[0]), None))]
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
        target = out[along(dim, slice(whole.start, whole.stop))]
        combine.reduce(_stacked_taps(x, dim, axis, whole), 0, out=target)
        singly = [*range(whole.start), *range(whole.stop, axis.count)]
    elif not singly:
        for _, windows, cells in tap_reads(axis):
            target = out[along(dim, windows)]
            combine(target, x[along(dim, cells)], out=target)
    for window in singly:
        taps = x[along(dim, cells_inside(axis, window))]
        target = out[along(dim, slice(window, window + 1))]
        combine.reduce(taps, dim, out=target, keepdims=True, initial=identity)
    return out


def reduce_windows(x: Array, axes: Sequence[Axis], combine: np.ufunc, identity: float) -> Array:
    # Outer axes go first: their slices are contiguous, and they shrink what the last one reads.
    for dim, axis in enumerate(axes, start=2):
        x = _reduce_axis(x, dim, axis, combine, identity)
    return x
