"""Statements that are right at every input size: they work out the padding from x's shape."""

import math
from dataclasses import replace

from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.dialects.unsupported import need
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.layer import Layer
from stridelens.ops.operators.signature import literal
from stridelens.ops.porting.targets import Target

from .writers import WRITERS

_SAME = '''def padding(n, span, stride):
    """Just enough for ceil(n / stride) windows, with any odd cell at the {end}."""
    total = max(0, (n - 1) // stride * stride + span - n)
    return {split}
'''
_CEIL = '''def padding(n, span, stride, before, after):
    """What rounding down needs to give ceil_mode's windows, less one that starts past the input."""
    last = -((span - n - before - after) // stride)
    if last * stride >= n + before:
        last -= 1
    return before, max(0, last * stride + span - n - before)
'''


def unpadded(plan: Plan) -> Plan:
    """What is left to do once the input has been padded."""
    need(not plan.transposed, "its crop depends on the output size that was asked for")
    need(all(axis.pad_mode == "constant" for axis in plan.axes), "its padding copies cells")
    lengths = (max(a.span, a.low + a.end(a.count - 1) + 1) for a in plan.axes)
    axes = tuple(
        Axis(n, a.kernel, a.stride, a.dilation, count=a.count)
        for n, a in zip(lengths, plan.axes, strict=True)
    )
    if not isinstance(plan.reduction, Average):
        return replace(plan, axes=axes, rule="floor")
    need(not formats.is_integer(plan.dtype), "an integer average cannot be rescaled")
    return replace(plan, axes=axes, rule="floor", reduction=Average("kernel"))


def _pads(layer: Layer, target: Target) -> tuple[str, list[str]]:
    """A function, if one is needed, and the statements that set `pads`."""
    plan = layer.plan
    if plan.rule not in ("same", "ceil"):
        return "", [f"pads = {[(axis.low, axis.high) for axis in plan.axes]}"]
    sizes = "x.shape[1:-1]" if target.channels_last else f"x.shape[-{plan.rank}:]"
    if plan.rule == "ceil":
        function, names = _CEIL, ["span", "stride", "before", "after"]
    else:
        lower = layer.request.get("auto_pad") == "SAME_LOWER"
        split = "total - total // 2, total // 2" if lower else "total // 2, total - total // 2"
        function, names = (
            _SAME.format(end="start" if lower else "end", split=split),
            ["span", "stride"],
        )
    axes = [(a.span, a.stride, a.low, a.high)[: len(names)] for a in plan.axes]
    return function, [
        f"axes = {axes}  # {', '.join(names)}",
        f"pads = [padding(n, *axis) for n, axis in zip({sizes}, axes)]",
    ]


def statements(layer: Layer, target: Target, rest: list[str]) -> tuple[str, list[str]]:
    """A function that the statements need, and they themselves. `rest` does `unpadded`'s work."""
    plan, writer = layer.plan, WRITERS[target.framework]
    function, lines = _pads(layer, target)
    rule, fill = plan.reduction, 0.0
    if isinstance(rule, Max):
        fill = formats.lowest(formats.storage(plan.dtype))
    pad = f"x = {writer.pad.format(x='x', fill=literal(fill or 0))}"
    if not isinstance(rule, Average):
        return function, [*lines, pad, *rest]
    if isinstance(rule.divisor, int):
        scale = f"x = x * {math.prod(plan.kernel)} / {rule.divisor}  # divisor_override"
        return function, [*lines, pad, *rest, scale]
    if rule.divisor == "kernel" or (rule.divisor == "padded" and plan.rule != "ceil"):
        return function, [*lines, pad, *rest]
    ones = writer.tensor.format(values="np.ones(tuple(x.shape))", dtype=plan.dtype)
    lines += ["", "def mean(x, pads):", *(f"    {line}" for line in (pad, *rest, "return x")), ""]
    lines += [
        "# The same mean of ones gives the share of each window that counts.",
        f"ones = {ones}",
    ]
    if rule.divisor == "input":
        return function, [*lines, "x = mean(x, pads) / mean(ones, pads)"]
    return function, [
        *lines,
        "x = mean(x, pads)",
        "past_the_edge = [(0, max(0, pair[1] - axis[3])) for pair, axis in zip(pads, axes)]",
        "pads = [(pair[0], min(pair[1], axis[3])) for pair, axis in zip(pads, axes)]",
        f"x = x / mean({writer.pad.format(x='ones', fill=1)}, past_the_edge)",
    ]
