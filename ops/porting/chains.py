"""Several bare calls, one to a line, that run in order: what `translate` prints."""

import ast
from dataclasses import replace
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import reader
from stridelens.ops.layers.layer import Layer

from .operations import Operation, operation_of
from .targets import TARGETS

_ACTIVATIONS = {
    each.text: name for target in TARGETS.values() for name, each in target.activations.items()
}


def lines_of(given: object) -> list[object]:
    """The calls of a chain. Any other text, and a live layer, is one item."""
    if isinstance(given, list | tuple):
        return list(given)
    if not isinstance(given, str) or len(given) > limits.TEXT.most:
        return [given]
    try:
        body = ast.parse(given.strip()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [given]
    bare = all(isinstance(line, ast.Expr) and isinstance(line.value, ast.Call) for line in body)
    if len(body) < 2 or not bare:
        return [given]
    return [ast.get_source_segment(given.strip(), line) for line in body]


def read_chain(
    given: object,
    shape: Any = None,
    weight: Any = None,
    dtype: Any = None,
    free_weight: Shape | None = None,
) -> list[Layer]:
    """Each call on the output of the last. An activation joins the convolution before it.

    `free_weight` is only for a call that does not itself say what shape its weight has.
    """
    steps: list[Layer] = []
    for line in lines_of(given):
        if isinstance(line, str) and line in _ACTIVATIONS and steps:
            # Steps that only keep some cells can as well come after it.
            last = max((i for i, step in enumerate(steps) if not _only_picks(step.plan)), default=0)
            steps[last] = _activated(steps[last], line)
            continue
        request = reader.read_request(
            line, steps[-1].plan.output_shape if steps else shape, weight, dtype
        )
        if request.operator.has_free_weight and request.weight is None:
            request = replace(request, weight=free_weight)
        steps.append(Layer.of(request))
    if not steps:
        raise Error("No call was given. Give one, such as nn.MaxPool2d(3, stride=2).")
    return steps


def _only_picks(plan: Plan) -> bool:
    within = all(axis.kernel == 1 and max(axis.low, axis.high) <= 0 for axis in plan.axes)
    return within and operation_of(plan) in (Operation.PAD, Operation.MAX)


def _activated(step: Layer, text: str) -> Layer:
    conv = step.plan.reduction
    if not isinstance(conv, Conv) or conv.activation:
        raise Error(f"{text} is covered only straight after a convolution. Leave it out.")
    return Layer(
        step.request, replace(step.plan, reduction=replace(conv, activation=_ACTIVATIONS[text]))
    )


def _padded_plan(pad: Plan, plan: Plan) -> Plan | None:
    unpadded = not any(axis.low or axis.high for axis in plan.axes)
    windows = operation_of(plan) in (Operation.MAX, Operation.AVERAGE, Operation.CONVOLUTION)
    if operation_of(pad) is not Operation.PAD or not (windows and unpadded):
        return None
    if pad.rank > plan.rank or pad.order != plan.order:
        return None
    copies = pad.axes[0].pad_mode != "constant"
    if (
        not plan.filters
        if copies
        else pad.reduction.fill(pad.dtype) != plan.reduction.fill(plan.dtype)
    ):
        return None
    untouched = (
        Axis(a.length, pad_mode=pad.axes[0].pad_mode) for a in plan.axes[: plan.rank - pad.rank]
    )
    axes = tuple(
        replace(
            border,
            kernel=a.kernel,
            stride=a.stride,
            dilation=a.dilation,
            count=a.count,
            dropped=a.dropped,
        )
        for border, a in zip((*untouched, *pad.axes), plan.axes, strict=True)
    )
    rule = Average("padded") if plan.reduction == Average("input") else plan.reduction
    return replace(plan, input_shape=pad.input_shape, axes=axes, reduction=rule)


def as_one_layer(steps: list[Layer]) -> Layer | None:
    """A pad and the window after it are one layer. Its request is the window's own."""
    if len(steps) == 1:
        return steps[0]
    plan = _padded_plan(steps[0].plan, steps[1].plan) if len(steps) == 2 else None
    return Layer(steps[1].request, plan) if plan else None
