"""Chosen windows, worked out tap by tap from the axes' tap tables.

Pictures get their numbers here, at the cost of what they show. The fast kernels are tested
against it.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stridelens.ops.geometry.axis import Array, Cell
from stridelens.ops.geometry.plan import Average, Conv, Max, Pad, Plan

from . import formats, numerics, pool
from .samples import Tensors


@dataclass(frozen=True)
class Windows:
    """Windows and taps are both flattened in row-major order."""

    values: Array  # (windows,)
    taps: Array  # (channels read, windows, taps)
    kinds: Array  # (windows, taps)
    divisors: Array | None = None
    winners: Array | None = None
    weights: Array | None = None  # (channels read, taps)
    bias: float | None = None
    scale: float | None = None


def _mesh(*indices: Sequence[int] | Array) -> Sequence[Array]:
    return np.ix_(*(np.asarray(part, np.int64) for part in indices))


def fill_value(plan: Plan) -> float:
    """What a tap that reads no input cell contributes."""
    if isinstance(plan.reduction, Max):
        return -math.inf
    if isinstance(plan.reduction, Pad):
        return float(formats.cast(np.array([plan.reduction.value]), plan.dtype)[0])
    return 0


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
    table = np.full([len(channels), *(len(s) for s, _ in distinct)], float(fill_value(plan)))
    if batch < plan.batch and channels and all(part.size for part in real):
        values = tensors.input(_mesh([batch], channels, *real))[0]
        if plan.conv:
            values = numerics.operand(plan, plan.conv, values)
        table[tuple(slice(-size, None) for size in values.shape)] = values
    for dim, (_, back) in enumerate(distinct, start=1):
        table = table.take(back, dim)
    return table, kinds


def channels_read(plan: Plan, channel: int) -> range:
    return plan.conv.group_inputs(channel) if plan.conv else range(channel, channel + 1)


def filter_of(tensors: Tensors, channel: int, inputs: Sequence[int]) -> Array:
    """The weights from some input channels to one output channel, as stored."""
    plan, conv = tensors.plan, tensors.plan.conv
    assert conv
    taps = map(np.arange, plan.kernel)
    if conv.transposed:
        within = channel % (conv.out_channels // conv.groups)
        weights = tensors.weight(_mesh(inputs, [within], *taps))[:, 0]
    else:
        within_group = np.array(inputs, int) - conv.group_inputs(channel).start
        weights = tensors.weight(_mesh([channel], within_group, *taps))[0]
    return numerics.operand(plan, conv, weights).astype(np.float64)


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
    taps = _by_window(grid, counts, plan.kernel)
    kinds = _by_window(grid_kinds[None], counts, plan.kernel)[0]
    with np.errstate(all="ignore"):
        match plan.reduction:
            case Max() as rule:
                return _maxima(plan, rule, taps, kinds)
            case Average() as rule:
                divisors = pool.divisors(plan.axes, windows, rule).ravel()
                sums = taps[0].sum(axis=1).astype(formats.accumulator(plan.dtype))
                values = formats.cast(pool.divide(sums, divisors), plan.dtype)
                return Windows(values.astype(np.float64), taps, kinds, divisors=divisors)
            case Conv() as conv:
                return _products(tensors, conv, channel, taps, kinds)
            case Pad():
                return Windows(taps[0, :, 0], taps, kinds)


def _maxima(plan: Plan, rule: Max, taps: Array, kinds: Array) -> Windows:
    values, real = taps[0].max(axis=1), kinds == Cell.INPUT
    first = ((taps[0] == values[:, None]) & real).argmax(axis=1)
    last_nan = taps.shape[2] - 1 - np.isnan(taps[0])[:, ::-1].argmax(axis=1)
    winners = np.where(real.any(axis=1), np.where(np.isnan(values), last_nan, first), -1)
    empty = max(rule.empty, pool.lowest(formats.storage(plan.dtype)))
    return Windows(np.where(winners < 0, empty, values), taps, kinds, winners=winners)


def _products(tensors: Tensors, conv: Conv, channel: int, taps: Array, kinds: Array) -> Windows:
    plan = tensors.plan
    weights = filter_of(tensors, channel, conv.group_inputs(channel))
    weights = weights.reshape(len(taps), taps.shape[2])[:, :: -1 if conv.transposed else 1]
    sums = np.einsum("cwt,ct->w", taps, weights).astype(formats.accumulator(plan.dtype))
    bias = tensors.bias(np.array([channel]))
    scale = conv.scale[channel % len(conv.scale)] if conv.scale else None
    values = numerics.finish(plan, conv, sums, None if scale is None else np.array([scale]), bias)
    shift = None if bias is None else float(bias[0])
    return Windows(values.astype(np.float64), taps, kinds, weights=weights, bias=shift, scale=scale)
