"""Where a layer's gradient goes, in plain words."""

import math

from stridelens.ops.base.wording import Phrase, Stressed, capital
from stridelens.ops.compute import gradients
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry import coverage

_MOST_CELLS_TRACED = 2**16


def _cells_without_gradient(tensors: Tensors, batch: int, channel: int) -> tuple[int, bool] | None:
    """How many cells of one plane get no gradient, and whether that count is exact."""
    plan, cells = tensors.plan, math.prod(tensors.plan.lengths)
    if cells <= _MOST_CELLS_TRACED and (
        found := gradients.received(tensors, batch, channel, list(map(range, plan.lengths)))
    ):
        return int(found.starved.sum()), True
    unread = list(map(coverage.unread_cells, plan.axes))
    if None in unread:
        return None
    read = math.prod(
        axis.length - (amount or 0) for axis, amount in zip(plan.axes, unread, strict=True)
    )
    if plan.reduction.has_argmax:
        read = min(read, math.prod(plan.counts))
    return cells - read, plan.reduction.is_linear


def sentence(tensors: Tensors, batch: int, channel: int) -> Phrase:
    """Where the gradient goes, and how many cells of the plane shown get none."""
    plan, cells = tensors.plan, math.prod(tensors.plan.lengths)
    rule = capital(plan.reduction.gradient_rule())
    if not plan.batch or not plan.in_channels or not cells:
        return Phrase.of("{rule}. The input is empty.", rule=rule)
    if (found := _cells_without_gradient(tensors, batch, channel)) is None:
        return Phrase.of(
            "{rule}. The input is too large to count the cells that get none.", rule=rule
        )
    amount, exact = found
    where = " of this channel" if plan.batch * plan.in_channels > 1 else ""
    if not amount:
        verb = "gets gradient" if exact else "is read, but its value can leave it with no gradient"
        return Phrase.of(
            "{rule}. Every input cell{where} {verb}.", rule=rule, where=where, verb=verb
        )
    count = (
        f"{amount:,} of the {cells:,} input cells{where} {'gets' if amount == 1 else 'get'} none"
    )
    return Phrase.of(
        "{rule}. {count}.", rule=rule, count=Stressed(count if exact else f"At least {count}")
    )
