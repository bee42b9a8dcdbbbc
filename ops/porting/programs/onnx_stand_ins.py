"""Nodes that give the specification's values where ONNX Runtime would not for the node itself."""

import textwrap
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stridelens.ops.dialects.onnx import ONNX, tools
from stridelens.ops.dialects.unsupported import Unsupported
from stridelens.ops.layers.layer import Layer
from stridelens.ops.operators.signature import SideOrder
from stridelens.ops.porting import translation
from stridelens.ops.porting.operations import Operation, operation_of
from stridelens.ops.porting.targets import TARGETS

from . import any_size
from .writers import WRITERS, with_bias

_SAFE_OPSET = 21  # it has every attribute, and the runtime has every operator at it
_TARGET, _WRITER = TARGETS["onnx"], WRITERS[ONNX]


class StandIn(NamedTuple):
    function: str
    statements: list[str]
    dtype: str


def _gathered(layer: Layer) -> list[str]:
    lines = []
    for index, axis in enumerate(layer.plan.axes, -layer.plan.rank):
        cells = axis.locate(axis.positions(np.arange(axis.count)))[0][:, 0].tolist()
        lines.append(f'x = run("Gather", x, np.array({cells}, np.int64), axis={index})')
    return lines


def _padded_first(layer: Layer) -> list[str]:
    """For a pool in which a zero adds nothing."""
    pairs = [(0, 0), (0, 0), *((axis.low, axis.high + axis.overhang) for axis in layer.plan.axes)]
    pads = list(SideOrder.BEGINS_THEN_ENDS.written(pairs))
    plain = layer.request.changed(pads=None, auto_pad="NOTSET", ceil_mode=0)
    counts = ", ".join(f":{count}" for count in layer.plan.counts)
    return [
        f'x = run("Pad", x, np.array({pads}, np.int64))',
        *_WRITER.step(Layer(plain, layer.plan)),
        f"x = x[:, :, {counts}]",
    ]


def _translated(layer: Layer) -> list[str]:
    steps, conv = translation.in_target(layer, _TARGET).steps, layer.plan.filters
    biased = with_bias(steps) if conv and conv.bias else steps
    return [line for step in biased for line in _WRITER.step(step)]


def _equivalent(layer: Layer) -> tuple[str, list[str]]:
    operation = operation_of(layer.plan)
    if operation is Operation.PAD:
        return "", _gathered(layer)
    if operation is None:
        return "", _padded_first(layer)
    if operation is Operation.TRANSPOSED:
        return "", _translated(layer)
    rest = _translated(replace(layer, plan=any_size.unpadded(layer.plan)))
    return any_size.statements(layer, _TARGET, rest)


def stand_in(layer: Layer) -> StandIn | None:
    """None where the node itself will do."""
    reason = tools.runtime_departure(layer.plan, tools.NodeSettings.of(layer.request))
    if not reason:
        return None
    dtype = layer.plan.dtype if tools.has_kernel(layer.plan) else "float32"
    request = replace(layer.request.changed(opset=_SAFE_OPSET), dtypes=(dtype,))
    plain = Layer(request, replace(layer.plan, dtype=dtype))
    remark = f"{reason} These nodes give the specification's values, in {dtype}."
    comment = [f"# {line}" for line in textwrap.wrap(remark, 90)]
    if not tools.runtime_departure(plain.plan, tools.NodeSettings.of(request)):
        function, lines = "", _WRITER.step(Layer(request.changed(return_indices=0), plain.plan))
    else:
        try:
            function, lines = _equivalent(plain)
        except Unsupported:
            return StandIn("", [f"# {reason}", *_WRITER.step(layer)], dtype)
    return StandIn(function, [*comment, *lines], dtype)
