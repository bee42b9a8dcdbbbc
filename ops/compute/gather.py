"""Chosen windows, worked out tap by tap from the axes' tap tables.

Pictures get their numbers here, at the cost of what they show. The fast kernels are tested
against it.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stridelens.ops.geometry.axis import Array, Cell
from stridelens.ops.geometry.reduction import Taps, Windows

from .samples import Source, Tensors


def mesh(*indices: Sequence[int] | Array) -> Sequence[Array]:
    return np.ix_(*(np.asarray(part, np.int64) for part in indices))


def cells(
    tensors: Tensors,
    batch: int,
    channels: Sequence[int],
    positions: Sequence[Array],
    source: Source | None = None,
) -> tuple[Array, Array]:
    """Values (channels first) and kinds of the padded input on a grid of positions.

    Another `source` stands for a tensor that has the input's shape.
    """
    plan = tensors.plan
    located = [axis.locate(part) for axis, part in zip(plan.axes, positions, strict=True)]
    kinds = functools.reduce(np.maximum.outer, (kind for _, kind in located))
    distinct = [np.unique(sources, return_inverse=True) for sources, _ in located]
    real = [sources[sources >= 0] for sources, _ in distinct]
    # Index −1 sorts first, so the fill goes in front of each axis that has it.
    table = np.full(
        [len(channels), *(len(s) for s, _ in distinct)], float(plan.reduction.fill(plan.dtype))
    )
    if batch < plan.batch and channels and all(part.size for part in real):
        values = plan.reduction.operand(
            (source or tensors.input)(mesh([batch], channels, *real))[0], plan.dtype
        )
        table[tuple(slice(-size, None) for size in values.shape)] = values
    for dim, (_, back) in enumerate(distinct, start=1):
        table = table.take(back, dim)
    return table, kinds


def filters_of(tensors: Tensors, outputs: Sequence[int], inputs: Sequence[int]) -> Array:
    """(outputs, inputs, *kernel): the weights between channels of one group, as stored."""
    plan, filters = tensors.plan, tensors.plan.filters
    assert filters
    taps = map(np.arange, plan.kernel)
    if plan.transposed:
        within = np.array(outputs, int) % (filters.out_channels // filters.groups)
        weights = tensors.weight(mesh(inputs, within, *taps)).swapaxes(0, 1)
    else:
        within = np.array(inputs, int) - filters.group_inputs(outputs[0]).start
        weights = tensors.weight(mesh(outputs, within, *taps))
    return filters.operand(weights, plan.dtype).astype(np.float64)


def _by_window(grid: Array, counts: Sequence[int], kernel: Sequence[int]) -> Array:
    """(channels, w₀·k₀, w₁·k₁, …) to (channels, windows, taps)."""
    split = grid.reshape(len(grid), *(n for pair in zip(counts, kernel, strict=True) for n in pair))
    order = (0, *range(1, split.ndim, 2), *range(2, split.ndim, 2))
    return split.transpose(order).reshape(len(grid), math.prod(counts), math.prod(kernel))


def evaluate(tensors: Tensors, batch: int, channel: int, windows: Sequence[Array]) -> Windows:
    """Every combination of the given window indices, for one output channel."""
    plan, counts = tensors.plan, [len(part) for part in windows]
    positions = [
        axis.positions(part).ravel() for axis, part in zip(plan.axes, windows, strict=True)
    ]
    grid, grid_kinds = cells(tensors, batch, plan.channels_read(channel), positions)
    values = _by_window(grid, counts, plan.kernel)
    kinds = _by_window(grid_kinds[None], counts, plan.kernel)[0]
    masks = [axis.mask(part) for axis, part in zip(plan.axes, windows, strict=True)]
    if any(mask is not None for mask in masks):
        full = (
            np.ones((n, k), bool) if m is None else m
            for m, n, k in zip(masks, counts, plan.kernel, strict=True)
        )
        present = functools.reduce(np.kron, full)
        values = np.where(present, values, plan.reduction.fill(plan.dtype))
        kinds = np.where(present, kinds, Cell.MASKED)
    taps = Taps(plan.axes, plan.dtype, windows, channel, values, kinds)
    if plan.reduction.takes_indices:
        grid, _ = cells(tensors, batch, [channel], positions, tensors.indices)
        taps = replace(taps, indices=_by_window(grid, counts, plan.kernel)[0])
    if plan.filters:
        weights = filters_of(tensors, [channel], plan.channels_read(channel))
        weights = weights.reshape(len(values), values.shape[2])[:, :: -1 if plan.transposed else 1]
        taps = replace(taps, weights=weights, bias=tensors.bias(np.array([channel])))
    with np.errstate(all="ignore"):
        return plan.reduction.reduce(taps)
