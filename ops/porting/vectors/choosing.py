"""Which settings become vectors: for each edge and each argument, the smallest that shows it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from stridelens.ops.compute import formats
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.operators.signature import REQUIRED, Kind
from stridelens.ops.porting.equivalence import difference, has_empty_windows
from stridelens.ops.porting.operations import Operation, operation_of

Values = Literal["distinct", "negative", "ties", "special"]
_MOST_REMAINDERS = 4
_ENOUGH_CELLS = 12


@dataclass(frozen=True)
class Case:
    edge: str
    layer: Layer
    values: Values = "distinct"


def _pads_only(plan: Plan) -> bool:
    return not plan.reduction.slides


EDGES: dict[str, Callable[[Plan, Axis], object]] = {
    "plain": lambda plan, axis: (
        axis.count > 1 and (axis.kernel > 1 or (not plan.filters and not plan.reduction.pools))
    ),
    "padded": lambda plan, axis: (
        plan.reduction.slides and not plan.transposed and axis.low > 0 and axis.count > 1
    ),
    "dropped-window": lambda _, axis: axis.dropped and not axis.high,
    "dropped-window-in-padding": lambda _, axis: axis.dropped and axis.high,
    "overhang": lambda _, axis: axis.overhang and axis.count > 1,
    "overhang-after-padding": lambda _, axis: axis.overhang and axis.high and axis.count > 1,
    "window-with-no-input": lambda plan, axis: (
        not _pads_only(plan) and coverage.empty_windows(axis)
    ),
    "unread-tail": lambda _, axis: axis.kernel > 1 and axis.end(axis.count - 1) < axis.extent - 1,
    "uneven-same": lambda plan, axis: plan.rule == "same" and axis.low != axis.high,
    "uneven-crop": lambda plan, axis: plan.transposed and axis.low != axis.high,
    "uneven-pads": lambda plan, axis: (
        not plan.transposed and plan.rule != "same" and 0 < axis.low != axis.high >= 0
    ),
    "crop": lambda plan, axis: _pads_only(plan) and min(axis.low, axis.high) < 0,
    "copied-padding": lambda _, axis: (
        axis.pad_mode != "constant" and axis.low > 0 and axis.length > 2
    ),
    "uneven-windows": lambda _, axis: (
        not axis.regular and axis.length % axis.count and axis.count % axis.length
    ),
    "larger-output": lambda _, axis: not axis.regular and axis.count > axis.length,
    "smaller-output": lambda _, axis: not axis.regular and 1 < axis.count < axis.length,
}
# What a kernel that mixes up its axes gets wrong.
_PER_AXIS: dict[str, Callable[[Axis], int]] = {
    "kernel": lambda axis: axis.kernel,
    "stride": lambda axis: axis.stride * axis.input_dilation,
    "dilation": lambda axis: axis.span - axis.kernel and axis.dilation,
    "padding": lambda axis: axis.as_stated().low if axis.transposed else axis.low,
}


def _cells(plan: Plan) -> int:
    return sum(map(math.prod, (plan.input_shape, plan.output_shape, plan.weight_shape or ())))


def _is_rich(plan: Plan) -> bool:
    """Several planes, and axes that differ and each hold more than one window."""
    windows = all(axis.count > 1 for axis in plan.axes) or not plan.axes[0].regular
    taps = not (plan.filters or plan.reduction.pools) or math.prod(plan.kernel) > 1
    return plan.batch > 1 and len(set(plan.lengths)) == plan.rank and windows and taps


def _is_portable(plan: Plan) -> bool:
    """Few runtimes take a pool whose padding is as large as its kernel."""
    return not plan.reduction.pools or all(max(a.low, a.high) < a.kernel for a in plan.axes)


def _effective(plan: Plan) -> Plan:
    """Without what changes nothing: a lone tap's dilation, and the mode of no padding."""
    padded = any(max(axis.low, axis.high) > 0 for axis in plan.axes)
    axes = (a if a.kernel > 1 else replace(a, dilation=1) for a in plan.axes)
    plain = (a if padded else replace(a, pad_mode="constant", crop_first=False) for a in axes)
    return replace(plan, axes=tuple(plain))


def _matters(layer: Layer, name: str) -> bool:
    """Whether a kernel that ignored the argument would give something else."""
    plan, default = layer.plan, layer.request.operator.param(name).default
    ignoring = accepted(layer.request.changed(**{name: default}))
    if ignoring is None:
        return True
    if operation_of(plan) is Operation.AVERAGE:
        return difference(plan, ignoring) is not None  # two rules often give the same divisors
    if operation_of(plan) is Operation.MAX and plan.reduction == ignoring.reduction:
        return difference(_effective(plan), _effective(ignoring)) is not None
    return _effective(plan) != _effective(ignoring)


def _arguments(layer: Layer) -> Iterator[tuple[str, str]]:
    """A name for the vector, and the parameter, for each argument that is not its default."""
    for param in layer.request.operator.params:
        value = layer.request[param.name]
        if param.default is not REQUIRED and value != param.default:
            named = isinstance(value, str) or param.kind is Kind.CHOICE
            yield f"argument-{param.name}" + (f"={value}" if named else ""), param.name


def _tags(plan: Plan) -> Iterator[str]:
    for edge, shows in EDGES.items():
        if any(shows(plan, axis) for axis in plan.axes):
            yield edge
    for name, value in _PER_AXIS.items() if plan.axes[0].regular else ():
        if value(plan.axes[0]) != value(plan.axes[-1]) and min(plan.kernel) > plan.reduction.slides:
            yield f"unequal-{name}"
    conv = plan.filters
    if conv and conv.in_channels > conv.groups and min(plan.kernel) > 1:
        yield "channels-in-groups" if conv.groups > 1 else "channels"


def _shows_values(plan: Plan) -> tuple[bool, ...]:
    """Best is a padded window of several taps that reads every cell, and gives its argmax."""
    return (
        _is_portable(plan) and not has_empty_windows(plan),
        min(plan.kernel) > 1 and not any(map(coverage.unread_cells, plan.axes)),
        any(axis.low > 0 for axis in plan.axes),
        bool(getattr(plan.reduction, "indices", None)),
        math.prod(plan.lengths) >= _ENOUGH_CELLS,
    )


def _values_tried(plan: Plan) -> Iterator[Values]:
    yield "negative"
    if plan.reduction.pools:
        yield "ties"
    takes_nan = getattr(plan.reduction, "passes_nan", True) and not formats.is_integer(plan.dtype)
    if operation_of(plan) and takes_nan and not plan.transposed:
        yield "special"


def _remainders(plan: Plan) -> Iterator[str]:
    for index, axis in list(enumerate(plan.axes))[-2:]:
        if axis.regular and 1 < axis.stride <= _MOST_REMAINDERS:
            yield f"remainder-{axis.length % axis.stride}-on-axis-{index}"


def chosen(layers: Iterable[Layer], of_one_call: bool) -> list[Case]:
    """A smallest case is easy to read, and a rich one hard to pass by luck."""
    unique = {(str(r.call), r.shape, r.weight): each for each in layers for r in [each.request]}
    usable = (each for each in unique.values() if of_one_call or _is_portable(each.plan))
    ordered = sorted(usable, key=lambda layer: _cells(layer.plan))
    smallest: dict[str, Layer] = {}
    rich: dict[str, Layer] = {}
    for layer in ordered:
        plan, tags = layer.plan, list(_tags(layer.plan))
        if has_empty_windows(plan) and not (plan.transposed or of_one_call):
            # Systems disagree on such a window, so it must not make another edge fail.
            tags = [tag for tag in tags if tag == "window-with-no-input"]
        elif of_one_call:
            tags += _remainders(plan)
        elif _is_rich(plan):
            wanted = (pair for pair in _arguments(layer) if pair[0] not in rich)
            tags += [tag for tag, name in wanted if _matters(layer, name)]
        for tag in tags:
            smallest.setdefault(tag, layer)
            if _is_rich(plan):
                rich.setdefault(tag, layer)
    cases = [Case(tag, found[tag]) for tag in EDGES for found in (smallest, rich) if tag in found]
    cases += [Case(tag, layer) for tag, layer in sorted(rich.items()) if tag not in EDGES]
    cases = cases or [Case("plain", layer) for layer in ordered[-1:]]
    if ordered:
        base = max(ordered, key=lambda layer: _shows_values(layer.plan))
        cases += [Case(f"values-{kind}", base, kind) for kind in _values_tried(base.plan)]
    return list({(case.edge, id(case.layer)): case for case in cases}.values())
