"""A plan's arguments as MindSpore's calls, for `translate` and for the row of `compare`."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.dialects.unsupported import Unsupported
from stridelens.ops.geometry.axis import Axis, PadMode
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.request import Call
from stridelens.ops.operators.signature import Pairs, SideOrder, both_sides

CROP_NOTE = 'mode="replicate" only crops here. On a CPU, the constant mode can crop wrongly.'


def _short(values: Sequence[int]) -> int | tuple[int, ...]:
    """One number where that will do, since some cells take no tuple."""
    return values[0] if len(set(values)) == 1 else tuple(values)


def _stated(plan: Plan) -> list[Axis]:
    return [axis.as_stated() if plan.transposed else axis for axis in plan.axes]


def _window(plan: Plan) -> dict[str, Any]:
    rows = ((axis.kernel, axis.stride, axis.dilation) for axis in _stated(plan))
    columns = map(_short, zip(*rows, strict=True))
    return dict(zip(("kernel_size", "stride", "dilation"), columns, strict=True))


def _cell(plan: Plan) -> Call:
    """With no pad_mode or padding yet."""
    rule, window = plan.reduction, _window(plan)
    if conv := plan.filters:
        operator = OPERATORS[f"mindspore.nn.Conv{plan.rank}d{'Transpose' * plan.transposed}"]
        return operator(
            in_channels=conv.in_channels, out_channels=conv.out_channels,
            group=conv.groups, has_bias=conv.bias, **window,
        )  # fmt: skip
    if not isinstance(rule, Average):
        return OPERATORS[f"mindspore.nn.MaxPool{plan.rank}d"](**window)
    if any(axis.span > axis.kernel for axis in plan.axes):
        raise Unsupported("MindSpore's average pool has no dilation")
    divisor = rule.divisor if isinstance(rule.divisor, int) else None
    return OPERATORS[f"mindspore.nn.AvgPool{plan.rank}d"](divisor_override=divisor, **window)


def _padded(plan: Plan, pairs: Pairs, **options: Any) -> Call:
    """Only a convolution and ops.avg_pool take two numbers for an axis, and neither in 1-D."""
    cell, is_even = _cell(plan), all(low == high for low, high in pairs)
    sides = _short(SideOrder.PAIRS.written(pairs))
    if isinstance(plan.reduction, Average):
        options["count_include_pad"] = plan.reduction.divisor != "input"
    if plan.filters:
        return cell.changed(pad_mode="pad", padding=sides, **options)
    if is_even or plan.rank == 1 or not isinstance(plan.reduction, Average):
        padding = _short([low for low, _ in pairs]) if is_even else sides
        return cell.changed(pad_mode="pad", padding=padding, **options)
    divisor = cell.args["divisor_override"] or 0
    function = OPERATORS[f"mindspore.ops.avg_pool{plan.rank}d"]
    return function(**_window(plan), padding=sides, divisor_override=divisor, **options)


def as_stated(plan: Plan) -> Call:
    """The same numbers for the same arguments, whatever MindSpore makes of them."""
    axes = _stated(plan)
    extra = _short([axis.output_padding for axis in axes])
    call = _padded(
        plan, [(a.low, a.high) for a in axes], ceil_mode=plan.rule == "ceil", output_padding=extra
    )
    if "MaxPool3d" in call.operator.name:  # the cell switches between two primitives
        return OPERATORS["mindspore.ops.max_pool3d"](**call.args)
    return call


def by_name(plan: Plan) -> Iterator[Call]:
    """With a pad_mode for its padding. The layer's own comes first, as that suits every size."""
    cell = _cell(plan)
    for mode in ("same", "valid") if plan.rule == "same" else ("valid", "same"):
        yield cell.changed(pad_mode=mode)
        if isinstance(plan.reduction, Average):
            yield cell.changed(pad_mode=mode, count_include_pad=False)


def candidates(plan: Plan) -> Iterator[Call]:
    is_padded = plan.rule != "same" and any(a.low or a.high for a in _stated(plan))
    named = list(by_name(plan))
    yield from () if is_padded or plan.rule == "ceil" else named
    if plan.transposed:
        # A smaller crop gives the cells that PyTorch's output_padding does.
        crops = [(low, max(0, high)) for low, high in (axis.crops for axis in plan.axes)]
        yield _padded(plan, crops)
        yield _padded(plan, both_sides(list(map(min, crops))))
    else:
        yield as_stated(plan)
        # A stride's worth of extra padding adds one window at the front, which can be cropped.
        lows = itertools.product(*((axis.low, axis.low + axis.stride) for axis in plan.axes))
        for padding, ceil_mode in itertools.product(lows, (False, True)):
            yield _padded(plan, both_sides(padding), ceil_mode=ceil_mode)
    yield from named


def pad(pairs: Pairs, mode: PadMode, value: float, ndim: int) -> Call:
    if max(map(max, pairs)) <= 0 > min(map(min, pairs)):
        mode, pairs = "replicate", [(0, 0)] * (ndim - 2 - len(pairs)) + pairs
    flat = SideOrder.LAST_AXIS_FIRST.written(pairs)
    if mode == "symmetric":
        every = ((0, 0),) * (ndim - len(pairs)) + tuple(pairs)
        return OPERATORS["mindspore.nn.Pad"](paddings=every, mode="SYMMETRIC")
    if mode == "reflect" and len(pairs) == 3:
        return OPERATORS["mindspore.nn.ReflectionPad3d"](padding=flat)
    return OPERATORS["mindspore.ops.pad"](padding=flat, mode=mode, value=value or None)
