"""Padding and cropping."""

from collections.abc import Sequence

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis

from .blocks import blocks, slices, tap_runs

_BLOCK_CELLS = 2**18


def pad(x: Array, axes: Sequence[Axis], value: float = 0) -> Array:
    """Materialise the padded input of `axes`, whatever their kernel."""
    sizes = tuple(axis.padded for axis in axes)
    if all(axis.pad_mode == "constant" for axis in axes):
        out = np.full((*x.shape[:2], *sizes), value, x.dtype)
        unit = [Axis(axis.length, low=axis.low) for axis in axes]
        for _, targets, cells in tap_runs(unit, tuple(map(range, sizes))):
            out[(..., *targets)] = x[(..., *cells)]
        return out
    out = np.empty((*x.shape[:2], *sizes), x.dtype)
    for block in blocks(out.shape, _BLOCK_CELLS):
        sources = [
            axis.locate(np.arange(part.start, part.stop) - axis.low)[0]
            for axis, part in zip(axes, block[2:], strict=True)
        ]
        out[slices(block)] = x[(*slices(block[:2]), *np.ix_(*sources))]
    return out
