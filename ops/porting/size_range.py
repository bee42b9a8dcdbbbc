"""For which input sizes a chain of calls, made for one size, still equals its source."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stridelens.ops.base.wording import axis_words, listed
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.size_sets import EVERY_SIZE, SizeRange
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.operators import changes
from stridelens.ops.operators.request import Request

from .operations import appends_zeros

_MOST_SIZES_TRIED = 400


def condition(sizes: Sequence[SizeRange]) -> str:
    """A clause, or nothing where every size will do."""
    named = zip(sizes, axis_words(len(sizes)), strict=True)
    clauses = [each.clause(words.name) for each, words in named if each != EVERY_SIZE]
    return listed(clauses) if clauses else ""


def _reads(plans: Sequence[Plan], index: int) -> Array:
    """A row for each output on one axis: its divisor, then the input cell of each tap or −1."""
    rows = np.arange(plans[0].axes[index].length)[:, None]
    divisors = np.ones(len(rows), int)
    for plan in plans:
        axis = plan.axes[index]
        windows = np.arange(axis.count)
        sources = axis.locate(axis.positions(windows))[0]
        rows = np.where(sources[..., None] < 0, -1, rows[sources]).reshape(axis.count, -1)
        if appends_zeros(plan):
            rows[axis.count - axis.output_padding :] = -1
        if isinstance(plan.reduction, Average):
            divisors = plan.reduction.axis_divisors(axis, windows)
        else:
            divisors = divisors[sources.max(axis=1)]
    # With nothing to sum, all that matters is whether the division is by zero.
    return np.column_stack([np.where(rows.max(axis=1) < 0, divisors != 0, divisors), rows])


def _resized(request: Request, plan: Plan, index: int, size: int) -> Shape:
    return changes.replaced(request.shape, (plan.order or range(len(request.shape)))[index], size)


def _source_at(layer: Layer, index: int, size: int) -> Plan | None:
    return accepted(replace(layer.request, shape=_resized(layer.request, layer.plan, index, size)))


def _overhangs(plan: Plan) -> bool:
    """Whether it has a window only because C divides toward zero."""
    return plan.rule == "floor" and any(axis.padded < axis.span for axis in plan.axes)


def has_one_rule(layer: Layer) -> bool:
    """False where MindSpore sizes a short input by another rule than a long one."""
    axis = layer.plan.axes[-1]
    plans = (_source_at(layer, -1, size) for size in (axis.span, axis.span + axis.stride))
    return len({plan.rule for plan in plans if plan}) < 2 and not _overhangs(layer.plan)


def _holds(layer: Layer, chain: Sequence[Layer], index: int, size: int) -> bool | None:
    """None where the source itself has no result to speak of."""
    source = _source_at(layer, index, size)
    if source is None or 0 in source.counts:
        return None
    if _overhangs(source) and not _overhangs(layer.plan):
        return None
    shape, plans = _resized(chain[0].request, chain[0].plan, index, size), []
    for step in chain:
        plan = accepted(replace(step.request, shape=shape))
        if plan is None or 0 in plan.counts:
            return False
        plans.append(plan)
        shape = plan.output_shape
    return np.array_equal(_reads([source], index), _reads(plans, index))


def _on_axis(layer: Layer, chain: Sequence[Layer], index: int) -> SizeRange:
    """Once the input is longer than a window and its pads, the answer repeats with the stride."""
    axis = layer.plan.axes[index]
    own = SizeRange(least=axis.length, most=axis.length)
    top = axis.span + abs(axis.low) + abs(axis.high) + 2 * axis.stride + 1
    if top > _MOST_SIZES_TRIED or axis.input_dilation > _MOST_SIZES_TRIED:
        return own
    holds = {size: _holds(layer, chain, index, size) for size in range(1, top + 1)}
    if False not in holds.values():
        return EVERY_SIZE
    last = range(top - axis.stride + 1, top + 1)
    found = SizeRange(
        axis.stride, tuple(sorted(size % axis.stride for size in last if holds[size]))
    )
    failing = [size for size, held in holds.items() if held is False and size in found]
    found = replace(found, least=max(failing, default=0) + 1)
    return found if axis.length in found else own


def sizes_of(layer: Layer, chain: Sequence[Layer]) -> tuple[SizeRange, ...]:
    if not layer.plan.reduction.slides:
        return (EVERY_SIZE,) * layer.plan.rank
    return tuple(_on_axis(layer, chain, index) for index in range(-layer.plan.rank, 0))
