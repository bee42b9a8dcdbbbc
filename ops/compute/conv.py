"""Convolution by matrix product in bounded blocks; the transposed one by scattering."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis, ceil_div

from .blocks import Block, blocks, slices, tap_runs
from .pad import pad

# Unrolled cells held at once: few enough to stay in cache, with sites enough to feed BLAS.
_BLOCK_CELLS = 2**19
_FEWEST_SITES = 256
_MOST_BLOCK_CELLS = 2**22


def _sites_per_block(rows: int) -> int:
    rows = max(1, rows)
    return max(1, _BLOCK_CELLS // rows, min(_FEWEST_SITES, _MOST_BLOCK_CELLS // rows))


def _unroll_by_taps(source: Array, axes: Sequence[Axis], block: Block, unrolled: Array) -> None:
    unrolled.fill(0)
    for tap, windows, cells in tap_runs(axes, block):
        unrolled[(..., *tap, *windows)] = source[(..., *cells)]


def _phases(source: Array, axes: Sequence[Axis], block: Block) -> Array:
    """The zero-padded cells that a block reads, with the last axis split by position in the stride.

    Each tap then reads whole runs of memory, which NumPy copies much faster than strided cells.
    """
    *outer, last = axes
    reaches = [Axis(a.length, low=-a.start(w[0])) for a, w in zip(outer, block, strict=False)]
    reaches.append(Axis(last.length, last.stride, last.stride, low=-last.start(block[-1][0])))
    sizes = [a.end(w[-1]) + 1 - a.start(w[0]) for a, w in zip(axes, block, strict=True)]
    sizes[-1] = ceil_div(sizes[-1], last.stride)
    phases = np.zeros((last.stride, *source.shape[:3], *sizes), source.dtype)
    for tap, targets, cells in tap_runs(reaches, tuple(map(range, sizes))):
        phases[(tap[-1], ..., *targets)] = source[(..., *cells)]
    return phases


def _unroll(source: Array, axes: Sequence[Axis], block: Block, unrolled: Array) -> None:
    """Fill (batch, groups, channels, *kernel, *windows) with what each tap reads."""
    cells_reached = math.prod(
        (len(w) - 1) * a.stride + a.span + a.stride for a, w in zip(axes, block, strict=True)
    )
    if cells_reached > 4 * math.prod(unrolled.shape[3:]):
        _unroll_by_taps(source, axes, block, unrolled)
        return
    *outer, last = axes
    phases = _phases(source, axes, block)
    steps = phases.strides[4:]
    tap_steps = (step * axis.dilation for step, axis in zip(steps, outer, strict=False))
    window_steps = (step * axis.stride for step, axis in zip(steps, outer, strict=False))
    strides = (*phases.strides[1:4], *tap_steps, *window_steps, steps[-1])
    for tap, target in enumerate(np.moveaxis(unrolled, 2 + len(axes), 0)):
        shift, phase = divmod(tap * last.dilation, last.stride)
        offset = phase * phases.strides[0] + shift * phases.itemsize
        target[...] = np.ndarray(target.shape, phases.dtype, phases, offset, strides)


def convolve(x: Array, weight: Array, axes: Sequence[Axis], groups: int) -> Array:
    if any(axis.pad_mode != "constant" for axis in axes):
        x = pad(x, axes)
        axes = [replace(axis, length=axis.padded, low=0, high=0) for axis in axes]
    counts = tuple(axis.count for axis in axes)
    channels, filters = weight.shape[1], len(weight) // groups
    rows = math.prod(weight.shape[1:])
    matrices = weight.reshape(groups, filters, rows)
    grouped = x.reshape(len(x), groups, channels, *x.shape[2:])
    out = np.empty((len(x), groups, filters, math.prod(counts)), x.dtype)
    most_sites = _sites_per_block(rows)
    scratch = np.empty(rows * min(most_sites, out.size), x.dtype)
    for block in blocks((len(x), groups, *counts), most_sites):
        planes, sizes = slices(block[:2]), tuple(map(len, block))
        unrolled = scratch[: rows * math.prod(sizes)]
        if rows:
            shape = (*sizes[:2], *weight.shape[1:], *sizes[2:])
            _unroll(grouped[planes], axes, block[2:], unrolled.reshape(shape))
        # A block is one run of the flattened output, so the product goes straight into it.
        first = int(np.ravel_multi_index([part.start for part in block[2:]], counts))
        target = out[planes][..., first : first + math.prod(sizes[2:])]
        np.matmul(
            matrices[planes[1]], unrolled.reshape(*sizes[:2], rows, target.shape[-1]), out=target
        )
    return out.reshape(len(x), len(weight), *counts)


def convolve_transposed(x: Array, weight: Array, axes: Sequence[Axis], groups: int) -> Array:
    return convolve_back(x, weight, [axis.forward() for axis in axes], groups)


def convolve_back(x: Array, weight: Array, forward_axes: Sequence[Axis], groups: int) -> Array:
    """From a value for each window to the cells that the windows cover.

    The scatter runs with the channels last, so that each addition is one contiguous run.
    """
    counts = tuple(axis.length for axis in forward_axes)
    channels, filters, kernel = len(weight) // groups, weight.shape[1], weight.shape[2:]
    rows = math.prod(weight.shape[1:])
    matrices = np.moveaxis(weight, 1, -1).reshape(groups, channels, rows)
    grouped = x.reshape(len(x), groups, channels, *x.shape[2:])
    out = np.zeros((len(x), groups, *counts, filters), x.dtype)
    for block in blocks((len(x), groups, *x.shape[2:]), _sites_per_block(max(rows, channels))):
        planes, sizes = slices(block[:2]), tuple(map(len, block))
        source = grouped[(*planes, slice(None), *slices(block[2:]))]
        sites = source.reshape(*sizes[:2], channels, math.prod(sizes[2:])).swapaxes(2, 3)
        products = (sites @ matrices[planes[1]]).reshape(*sizes, *kernel, filters)
        target, every = out[planes], slice(None)
        for tap, windows, cells in tap_runs(forward_axes, block[2:]):
            target[(every, every, *cells)] += products[(every, every, *windows, *tap)]
    return np.ascontiguousarray(np.moveaxis(out, -1, 2)).reshape(len(x), groups * filters, *counts)
