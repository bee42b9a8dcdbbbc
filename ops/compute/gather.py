"""Chosen windows, worked out tap by tap from the axes' tap tables.

Pictures get their numbers here, at the cost of what they show. The fast kernels are tested
against it.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Taps, Windows

from .samples import Tensors


def _mesh(*indices: Sequence[int] | Array) -> Sequence[Array]:
    return np.ix_(*(np.asarray(part, np.int64) for part in indices))


def cells(
    tensors: Tensors, batch: int, channels: Sequence[int], positions: Sequence[Array]
) -> tuple[Array, Array]:
    """Values (channels first) and kinds of the padded input on a grid of positions."""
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
            tensors.input(_mesh([batch], channels, *real))[0], plan.dtype
        )
        table[tuple(slice(-size, None) for size in values.shape)] = values
    for dim, (_, back) in enumerate(distinct, start=1):
        table = table.take(back, dim)
    return table, kinds


def channels_read(plan: Plan, channel: int) -> range:
    return plan.filters.group_inputs(channel) if plan.filters else range(channel, channel + 1)


def filter_of(tensors: Tensors, channel: int, inputs: Sequence[int]) -> Array:
    """The weights from some input channels to one output channel, as stored."""
    plan, conv = tensors.plan, tensors.plan.filters
    assert conv
    taps = map(np.arange, plan.kernel)
    if plan.transposed:
        within = channel % (conv.out_channels // conv.groups)
        weights = tensors.weight(_mesh(inputs, [within], *taps))[:, 0]
    else:
        within_group = np.array(inputs, int) - conv.group_inputs(channel).start
        weights = tensors.weight(_mesh([channel], within_group, *taps))[0]
    return conv.operand(weights, plan.dtype).astype(np.float64)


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
    grid, grid_kinds = cells(tensors, batch, channels_read(plan, channel), positions)
    values = _by_window(grid, counts, plan.kernel)
    kinds = _by_window(grid_kinds[None], counts, plan.kernel)[0]
    taps = Taps(plan.axes, plan.dtype, windows, channel, values, kinds)
    if plan.filters:
        weights = filter_of(tensors, channel, channels_read(plan, channel))
        weights = weights.reshape(len(values), values.shape[2])[:, :: -1 if plan.transposed else 1]
        taps = replace(taps, weights=weights, bias=tensors.bias(np.array([channel])))
    with np.errstate(all="ignore"):
        return plan.reduction.reduce(taps)
