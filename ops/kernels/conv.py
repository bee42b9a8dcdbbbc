"""Convolution by matrix product in bounded blocks; the transposed one by scattering."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..axis import Array, Axis
from .blocks import blocks, slices, tap_runs
from .pad import pad

# Unrolled cells held at once: few enough to stay in cache, with sites enough to feed BLAS.
_BLOCK_CELLS = 2**18
_FEWEST_SITES = 256
_MOST_BLOCK_CELLS = 2**22


def _sites_per_block(rows: int) -> int:
    rows = max(1, rows)
    return max(_BLOCK_CELLS // rows, min(_FEWEST_SITES, _MOST_BLOCK_CELLS // rows))


def convolve(x: Array, weight: Array, axes: Sequence[Axis], groups: int) -> Array:
    if any(axis.pad_mode != "constant" for axis in axes):
        x = pad(x, axes)
        axes = [replace(axis, length=axis.padded, low=0, high=0) for axis in axes]
    counts = tuple(axis.count for axis in axes)
    channels, filters = weight.shape[1], len(weight) // groups
    rows = math.prod(weight.shape[1:])
    matrices = weight.reshape(groups, filters, rows)
    grouped = x.reshape(len(x), groups, channels, *x.shape[2:])
    out = np.empty((len(x), groups, filters, *counts), x.dtype)
    for block in blocks((len(x), groups, *counts), _sites_per_block(max(rows, filters))):
        planes, sizes = slices(block[:2]), tuple(map(len, block))
        source = grouped[planes]
        unrolled = np.zeros((*sizes[:2], channels, *weight.shape[2:], *sizes[2:]), x.dtype)
        for tap, windows, cells in tap_runs(axes, block[2:]):
            unrolled[(..., *tap, *windows)] = source[(..., *cells)]
        product = matrices[planes[1]] @ unrolled.reshape(*sizes[:2], rows, math.prod(sizes[2:]))
        target = (*planes, slice(None), *slices(block[2:]))
        out[target] = product.reshape(*sizes[:2], filters, *sizes[2:])
    return out.reshape(len(x), len(weight), *counts)


def convolve_transposed(x: Array, weight: Array, axes: Sequence[Axis], groups: int) -> Array:
    stamps = [axis.forward() for axis in axes]
    counts = tuple(axis.count for axis in axes)
    channels, filters = len(weight) // groups, weight.shape[1]
    rows = math.prod(weight.shape[1:])
    matrices = weight.reshape(groups, channels, rows).transpose(0, 2, 1)
    grouped = x.reshape(len(x), groups, channels, *x.shape[2:])
    out = np.zeros((len(x), groups, filters, *counts), x.dtype)
    for block in blocks((len(x), groups, *x.shape[2:]), _sites_per_block(max(rows, channels))):
        planes, sizes = slices(block[:2]), tuple(map(len, block))
        source = grouped[(*planes, slice(None), *slices(block[2:]))]
        product = matrices[planes[1]] @ source.reshape(*sizes[:2], channels, math.prod(sizes[2:]))
        stamped = product.reshape(*sizes[:2], *weight.shape[1:], *sizes[2:])
        target = out[planes]
        for tap, windows, cells in tap_runs(stamps, block[2:]):
            target[(..., *cells)] += stamped[(..., *tap, *windows)]
    return out.reshape(len(x), groups * filters, *counts)
