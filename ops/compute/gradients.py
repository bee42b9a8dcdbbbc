"""What gradient chosen input cells receive, worked out tap by tap, and from which windows.

Pictures get their numbers here, at the cost of what they show. The fast kernels are tested
against it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.geometry.axis import Array, Axis, Shape

from . import gather
from .samples import Tensors

_MOST_CHANNELS_TRACED = 256


@dataclass(frozen=True)
class Received:
    """One entry for each tap that passes gradient to a chosen cell, in order of cell.

    `cells` and `senders` are flat, within the cells asked for and within `windows`. `factors` has
    the output gradient and the slope of each entry, where one output channel sends it all.
    """

    shape: Shape
    windows: list[Array]
    cells: Array
    senders: Array
    amounts: Array
    factors: Array | None

    @property
    def totals(self) -> Array:
        return np.bincount(self.cells, self.amounts, math.prod(self.shape)).reshape(self.shape)

    @property
    def starved(self) -> Array:
        """The cells that no tap passes anything to."""
        return np.asarray(
            np.bincount(self.cells, None, math.prod(self.shape)).reshape(self.shape) == 0
        )


def _windows_reading(axis: Axis, cells: range) -> list[range]:
    """Runs of kept windows that may read the cells, or copies of them."""
    spread = axis.input_dilation
    runs = [axis.touching(cells.start * spread, (cells.stop - 1) * spread)]
    if axis.pad_mode != "constant":
        runs += [axis.touching(-axis.low, -1), axis.touching(axis.length, axis.length + axis.high)]
    return [range(run.start, min(run.stop, axis.count)) for run in runs]


def _landing(axes: Sequence[Axis], windows: Sequence[Array], cells: Sequence[range]) -> Array:
    """(windows, taps): the flat index among `cells` that each tap reads, or −1."""
    flat = np.zeros((1, 1), np.int64)
    for axis, part, chosen in zip(axes, windows, cells, strict=True):
        sources = axis.locate(axis.positions(part))[0]
        own = np.where(
            (sources >= chosen.start) & (sources < chosen.stop), sources - chosen.start, -1
        )
        outer, inner = flat[:, None, :, None], own[None, :, None, :]
        joined = np.where((outer >= 0) & (inner >= 0), outer * len(chosen) + inner, -1)
        flat = joined.reshape(len(flat) * len(own), flat.shape[1] * own.shape[1])
    return flat


def _weights_from(tensors: Tensors, channel: int, fed: range) -> Array:
    """(outputs, 1, taps): a linear filter's slopes, with no need to read the input."""
    plan = tensors.plan
    weights = gather.filters_of(tensors, fed, [channel]).reshape(len(fed), 1, -1)
    return weights[..., :: -1 if plan.transposed else 1]


def _slopes_from(
    tensors: Tensors, batch: int, channel: int, fed: range, windows: list[Array]
) -> Array:
    """(outputs, windows, taps)."""
    plan = tensors.plan
    within = channel - plan.channels_read(fed.start).start
    results = (gather.evaluate(tensors, batch, output, windows) for output in fed)
    return np.stack([plan.reduction.slopes(result)[within] for result in results])


def received(tensors: Tensors, batch: int, channel: int, cells: Sequence[range]) -> Received | None:
    """None where that would take more work than a picture may."""
    plan = tensors.plan
    runs = [_windows_reading(axis, part) for axis, part in zip(plan.axes, cells, strict=True)]
    fed, count = (
        plan.reduction.channels_fed(plan.axes, channel),
        math.prod(sum(map(len, each)) for each in runs),
    )
    linear = bool(plan.filters and plan.filters.is_linear)
    taps = math.prod(plan.kernel)
    work = (
        max(count * taps, len(fed) * max(count, taps))
        if linear
        else len(fed) * count * plan.taps_per_output
    )
    if max(work, taps) > limits.SCREEN_WORK.most or (
        not linear and len(fed) > _MOST_CHANNELS_TRACED
    ):
        return None
    shape = tuple(map(len, cells))
    if not count:
        nothing = np.zeros(0, np.int64)
        return Received(shape, [nothing] * plan.rank, nothing, nothing, np.zeros(0), None)
    windows = [
        np.unique(np.concatenate([np.arange(r.start, r.stop) for r in each])) for each in runs
    ]
    landing = _landing(plan.axes, windows, cells)
    gradients = tensors.gradient(gather.mesh([batch], fed, *windows)).reshape(len(fed), -1)
    with np.errstate(all="ignore"):
        if linear:
            slopes = _weights_from(tensors, channel, fed)
            sent, passing = gradients.T @ slopes[:, 0], landing >= 0
        else:
            slopes = _slopes_from(tensors, batch, channel, fed, windows)
            sent, passing = (
                np.einsum("ow,owt->wt", gradients, slopes),
                (landing >= 0) & (slopes != 0).any(axis=0),
            )
    senders, passed = np.nonzero(passing)
    order = np.argsort(landing[senders, passed], kind="stable")
    senders, passed = senders[order], passed[order]
    factors = None
    if len(fed) == 1:
        factors = np.stack(
            [gradients[0, senders], np.broadcast_to(slopes[0], landing.shape)[senders, passed]],
            axis=1,
        )
    return Received(
        shape, windows, landing[senders, passed], senders, sent[senders, passed], factors
    )
