"""The calls in another framework that give the same values.

Each candidate is lowered by its own dialect and kept only if its geometry matches.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.factored import Factored
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.reductions.padding import Pad
from stridelens.ops.dialects.unsupported import Unsupported, need
from stridelens.ops.geometry.axis import Axis, Shape, ceil_div
from stridelens.ops.geometry.plan import Plan, permuted
from stridelens.ops.geometry.size_sets import EVERY_SIZE, SizeRange
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.operators.request import Call, Request
from stridelens.ops.operators.signature import Pairs

from . import size_range
from .equivalence import has_empty_windows, offsets_within
from .operations import appends_zeros, as_usual, operation_of
from .targets import TARGETS, Target


@dataclass(frozen=True)
class Translation:
    """`steps` run in order, and then the `activation`, which is a key of the target's."""

    source: Layer
    target: Target
    steps: tuple[Layer, ...]
    activation: str | None = None

    @property
    def is_own(self) -> bool:
        return self.steps == (self.source,)

    @property
    def calls(self) -> tuple[str, ...]:
        last = (self.target.activations[self.activation].text,) if self.activation else ()
        return (*(str(step.request.call) for step in self.steps), *last)

    @cached_property
    def sizes(self) -> tuple[SizeRange, ...]:
        """On each axis, the sizes for which these very calls hold."""
        if self.is_own:
            return (EVERY_SIZE,) * self.source.plan.rank
        return size_range.sizes_of(self.source, self.steps)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.source.request.notes, *(() if self.is_own else _notes(self)))


def _input_shape(plan: Plan, target: Target) -> Shape:
    if target.channels_last:
        return (plan.batch, *plan.lengths, plan.in_channels)
    as_given = not plan.reduction.slides or not target.needs_batch
    return (
        (*plan.leading, *plan.lengths)
        if as_given
        else (plan.batch, plan.in_channels, *plan.lengths)
    )


def _weight_shape(plan: Plan, target: Target) -> Shape | None:
    if not plan.filters:
        return None
    first, second, *kernel = permuted(plan.filters.weight_shape, plan.filters.weight_order)
    return (*kernel, second, first) if target.channels_last else (first, second, *kernel)


def _pad_calls(target: Target, axes: Sequence[Axis], value: float, ndim: int) -> list[Call]:
    mode, pairs = axes[0].pad_mode, [(axis.low, axis.high) for axis in axes]
    if not any(map(any, pairs)):
        return []
    if mode == "constant" and target.signed_pads:
        return [target.pad(pairs, mode, value, ndim)]
    grown: Pairs = [(max(low, 0), max(high, 0)) for low, high in pairs]
    cropped: Pairs = [(min(low, 0), min(high, 0)) for low, high in pairs]
    pads = [target.pad(grown, mode, value, ndim)] if any(map(any, grown)) else []
    crops = [target.pad(cropped, "constant", 0, ndim)] if any(map(any, cropped)) else []
    return crops + pads if axes[0].crop_first else pads + crops


def _padded_beforehand(plan: Plan) -> Iterator[tuple[list[Axis], float, Plan]]:
    """Ways to split a layer into padding (axes and a value) and what is left to do."""
    yield [], 0, plan
    rule = plan.reduction
    if plan.transposed:
        # More zeros in the input make room for any output padding.
        extra = [ceil_div(max(0, -a.crops[1]), a.input_dilation) for a in plan.axes]
        pairs = list(zip(plan.axes, extra, strict=True))
        longer = (
            replace(a, length=a.length + n, high=a.high - n * a.input_dilation) for a, n in pairs
        )
        yield [Axis(a.length, high=n) for a, n in pairs], 0, replace(plan, axes=tuple(longer))
        return
    if isinstance(rule, Average) and rule.divisor == "input":
        return
    # An average must not count the overhang, so that is left to the pool itself.
    keeps_overhang = isinstance(rule, Average) and rule.divisor == "padded"
    pads = [
        axis if keeps_overhang else replace(axis, high=axis.high + axis.overhang)
        for axis in plan.axes
    ]
    rest = tuple(Axis(a.padded, a.kernel, a.stride, a.dilation, count=a.count) for a in pads)
    yield pads, -math.inf if isinstance(rule, Max) else 0, replace(plan, axes=rest)


def _chains(plan: Plan, target: Target) -> Iterator[list[Call]]:
    ndim = len(_input_shape(plan, target))
    if isinstance(plan.reduction, Pad):
        calls = _pad_calls(target, plan.axes, plan.reduction.value, ndim)
        yield calls or [target.pad([(0, 0)] * plan.rank, "constant", 0, ndim)]
        return
    for pads, value, rest in _padded_beforehand(plan):
        before = _pad_calls(target, pads, value, ndim) if pads else []
        for call in target.candidates(rest):
            found = accepted(Request(call, _input_shape(rest, target), _weight_shape(plan, target)))
            if found and (offsets := offsets_within(rest, found)) is not None:
                sizes = zip(offsets, found.counts, rest.counts, strict=True)
                crop = [
                    Axis(has, low=-skip, high=skip + wanted - has) for skip, has, wanted in sizes
                ]
                yield [*before, call, *_pad_calls(target, crop, 0, ndim)]


def _thinned_chains(plan: Plan, target: Target) -> Iterator[list[Call]]:
    """Every window at a stride of 1, then a pool of size 1 that keeps those on the stride."""
    if not plan.reduction.slides or all(axis.stride == 1 for axis in plan.axes):
        return
    dense = tuple(
        replace(a, stride=1, count=(a.count - 1) * a.stride + 1, dropped=0) for a in plan.axes
    )
    picks = tuple(
        Axis(d.count, stride=a.stride, count=a.count) for d, a in zip(dense, plan.axes, strict=True)
    )
    keep = next(_chains(replace(plan, axes=picks, reduction=Max()), target), [])
    yield from ([*chain, *keep] for chain in _chains(replace(plan, axes=dense), target) if keep)


def _steps(calls: Sequence[Call], plan: Plan, target: Target, dtype: str) -> list[Layer]:
    """The calls, each on the output of the last; nothing if the target rejects one."""
    shape, steps = _input_shape(plan, target), []
    for call in calls:
        weight = _weight_shape(plan, target) if call.operator.has_weight else None
        request = Request(target.keeping(call, dtype), shape, weight, (dtype,))
        if (lowered := accepted(request)) is None:
            return []
        steps.append(Layer(request, lowered))
        shape = lowered.output_shape
    return steps


def _why_none(plan: Plan, target: Target) -> str:
    if isinstance(plan.reduction, Average):
        if isinstance(plan.reduction.divisor, int):
            return (
                f"{target.name} has no divisor_override; multiply its average by a constant instead"
            )
        return f"no padding that {target.name} offers gives the edge windows the same divisors"
    return f"{target.name} cannot place the windows or the padding the same way"


def _check_translatable(plan: Plan, target: Target) -> None:
    need(
        operation_of(as_usual(plan)),
        "this operator is not covered. It translates max and average pools with a fixed kernel, "
        "padding and convolutions",
    )
    conv = plan.reduction if isinstance(plan.reduction, Conv) else None
    if conv and conv.activation and conv.activation not in target.activations:
        raise Unsupported("it does not translate this activation, so leave that out of the call")
    if conv and (conv.scale or conv.operand_format or plan.output_dtype != plan.dtype):
        raise Unsupported(f"{target.name} does not round or scale the way this call does")
    if plan.rank > 3 and plan.reduction.slides:
        raise Unsupported("it translates at most three spatial axes")


def _then_zeros(plan: Plan) -> list[Plan]:
    axes = tuple(
        replace(
            a, count=a.count - a.output_padding, high=a.high - a.output_padding, output_padding=0
        )
        for a in plan.axes
    )
    conv = replace(as_usual(plan), axes=axes)
    zeros = (
        Axis(a.count - a.output_padding, high=a.output_padding, count=a.count) for a in plan.axes
    )
    return [conv, Plan(conv.output_shape, tuple(zeros), Pad(), plan.dtype)]


def _stages(plan: Plan) -> list[Plan]:
    """A separable layer is a depthwise convolution, then a pointwise one."""
    conv = plan.reduction
    if appends_zeros(plan):
        return _then_zeros(plan)
    if not (isinstance(conv, Factored) and conv.separable):
        return [plan]
    made, ones = conv.parts[1][-2], (1,) * plan.rank
    first = Conv(conv.in_channels, made, (made, 1, *plan.kernel), conv.in_channels)
    second = Conv(made, conv.out_channels, (conv.out_channels, made, *ones), bias=conv.bias)
    depthwise, cells = replace(plan, reduction=first), tuple(Axis(n, count=n) for n in plan.counts)
    return [
        depthwise,
        replace(plan, input_shape=depthwise.output_shape, axes=cells, reduction=second),
    ]


def _shortest_chain(plan: Plan, target: Target) -> list[Layer]:
    reason, chains = _why_none(plan, target), []
    try:
        for calls in itertools.chain(_chains(plan, target), _thinned_chains(plan, target)):
            if steps := _steps(calls, plan, target, plan.dtype):
                chains.append(steps)
            elif _steps(calls, plan, target, "float32"):
                reason = f"{target.name} has no such operator for {plan.dtype}"
    except Unsupported as unsupported:
        reason = str(unsupported)
    need(chains, reason)
    return min(chains, key=len)


def _with_all_spatial_axes(plan: Plan) -> Plan:
    """A pad of the last axes alone still has the others between them and the channels."""
    untouched = tuple(
        Axis(size, count=size, pad_mode=plan.axes[0].pad_mode, crop_first=plan.axes[0].crop_first)
        for size in plan.leading[2:]
    )
    return replace(plan, axes=untouched + plan.axes)


def _notes(found: Translation) -> Iterator[str]:
    plan, target, shape = found.source.plan, found.target, found.steps[0].plan.input_shape
    if condition := size_range.condition(found.sizes):
        yield f"These calls hold where {condition}. For other sizes, use the full code."
    if shape != plan.input_shape or target.channels_last != (plan.order is not None):
        layout = "channels last" if target.channels_last else "channels first"
        yield f"{target.name} takes this input as {shape}, {layout}."
    weights = [str(step.plan.weight_shape) for step in found.steps if step.plan.filters]
    if isinstance(plan.reduction, Factored):
        yield f"Reshape and permute to {listed(weights)}, as the full code does. Do not flip."
    elif plan.filters and (
        weights != [str(plan.weight_shape)]
        or target.channels_last != bool(plan.filters.weight_order)
    ):
        yield f"Permute the weight to {weights[0]}, {target.name}'s layout. Do not flip it."
    if plan.filters and plan.filters.bias and target.bias_note:
        yield target.bias_note
    pads = (step.plan for step in found.steps if isinstance(step.plan.reduction, Pad))
    if target.crop_note and any(pad.counts < pad.lengths for pad in pads):
        yield target.crop_note
    yield from caveats(plan, target)


def caveats(plan: Plan, target: Target) -> Iterator[str]:
    """What no calls in the target can give."""
    if isinstance(plan.reduction, Max) and plan.reduction.indices:
        yield "The calls give the values only: each framework counts indices in its own way."
    if plan.reduction.pools and target.empty_window_note and has_empty_windows(plan):
        yield target.empty_window_note
    elif getattr(plan.reduction, "empty", -math.inf) > -math.inf and has_empty_windows(plan):
        yield f"Where a window reads no input, {target.name} gives −∞ for −FLT_MAX."


def target_named(to: str) -> Target:
    key = str(to).lower().removeprefix("py")
    if key not in TARGETS:
        hint = suggestion(key, TARGETS)
        raise Error(f"{excerpt(str(to))} is not a target. Use {listed(TARGETS, 'or')}.{hint}")
    return TARGETS[key]


def in_target(layer: Layer, target: Target) -> Translation:
    """Raises `Unsupported`. The layer's plan need not be its request's own."""
    plan = layer.plan
    _check_translatable(plan, target)
    if target.channels_last:
        plan = _with_all_spatial_axes(plan)
    steps = tuple(step for stage in _stages(plan) for step in _shortest_chain(stage, target))
    activation = plan.reduction.activation if isinstance(plan.reduction, Conv) else None
    return Translation(layer, target, steps, activation)


def is_at_home(layer: Layer, target: Target) -> bool:
    conv = layer.plan.reduction
    activated_apart = (
        isinstance(conv, Conv) and conv.activation and not layer.request.get("activation")
    )
    rewritten = activated_apart or (target.rewrites_own and operation_of(layer.plan))
    return layer.request.framework is target.framework and not rewritten


def translate(layer: Layer, to: str) -> Translation:
    target = target_named(to)
    if is_at_home(layer, target):
        return Translation(layer, target, (layer,))
    try:
        return in_target(layer, target)
    except Unsupported as reason:
        raise Error(
            f"stridelens has no {target.name} calls that give the same values: {reason}."
        ) from None
