"""Writing an attempt as PyTorch calls that give the same values."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.dialects.unsupported import Unsupported, need
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.layers.layer import Layer
from stridelens.ops.operators.signature import SideOrder, literal
from stridelens.ops.porting import translation
from stridelens.ops.porting.equivalence import has_empty_windows
from stridelens.ops.porting.operations import operation_of
from stridelens.ops.porting.targets import TARGETS

from .attempt import Attempt, as_pad

_NO_CALLS = "PyTorch has no calls for this in x, w and b"


def calls_of(attempt: Attempt) -> list[str]:
    """PyTorch's expressions in x, w and b, for tensors with their channels first."""
    window = _covered_texts(attempt) if operation_of(attempt.plan) else _own_texts(attempt)
    scaling = [] if attempt.gain == 1 else [f"x * {attempt.gain}"]
    return [*attempt.before, *window, *(stage.text for stage in attempt.after), *scaling]


def _own_texts(attempt: Attempt) -> list[str]:
    rule = attempt.plan.reduction
    has_indices = rule.takes_indices or getattr(rule, "indices", None)
    need(attempt.request.framework is TORCH and not has_indices, _NO_CALLS)
    return [str(attempt.request.call)]


def _covered_texts(attempt: Attempt) -> list[str]:
    (pads, plan), rule = attempt.split(), attempt.plan.reduction
    is_integer = formats.is_integer(plan.dtype)
    if isinstance(rule, Conv):
        changes_format = rule.scale or rule.operand_format or plan.output_dtype != plan.dtype
        has_activation = not rule.activation or rule.activation in TARGETS["torch"].activations
        need(has_activation and not changes_format, _NO_CALLS)
    padding = _pad_texts(pads, attempt.fill or 0) if pads else []
    texts = [*padding, *_window_texts(attempt, Layer(attempt.request, plan))]
    if not (is_integer and rule.pools):
        return texts
    # PyTorch pools few integer dtypes, and −∞ fits in none.
    need(not has_empty_windows(plan), _NO_CALLS)
    return ["x.double()", *texts, *(["x.trunc()"] if isinstance(rule, Average) else [])]


def _window_texts(attempt: Attempt, layer: Layer) -> Iterator[str]:
    plan, rule = layer.plan, layer.plan.reduction
    if not rule.slides:
        yield from _pad_texts(list(plan.axes), rule.fill(plan.dtype))
        return
    layer = Layer(layer.request, replace(plan, dtype="float32"))
    try:
        found = translation.in_target(layer, TARGETS["torch"])
    except Unsupported:
        yield from _by_hand(attempt, layer)
        return
    for text, step in zip(found.calls, (*found.steps, None), strict=False):
        changed = (attempt.weight_text, attempt.bias_text) != ("w", "b")
        yield _function(attempt, step) if step and step.plan.filters and changed else text


def _function(attempt: Attempt, step: Layer) -> str:
    """A module's call as a function, which can take a changed weight."""
    name = f"F.conv{'_transpose' if step.plan.transposed else ''}{step.plan.rank}d"
    options = OPERATORS[name](**step.request.call.args).text(without=["input", "weight", "bias"])
    bias = [] if attempt.bias is None else [attempt.bias_text]
    named = options.removeprefix(f"{name}(").removesuffix(")")
    return f"{name}({', '.join(filter(None, ['x', attempt.weight_text, *bias, named]))})"


def _scattered_then_moved(attempt: Attempt, conv: Conv) -> Iterator[str]:
    """Output cells that no window covers still get the bias."""
    axes, rank = attempt.plan.axes, attempt.plan.rank
    strides, dilations = zip(*((a.input_dilation, a.dilation) for a in axes), strict=True)
    options = f"None, {strides}, 0, 0, {conv.groups}, {dilations}"
    yield f"F.conv_transpose{rank}d(x, {attempt.weight_text}, {options})"
    pads = SideOrder.LAST_AXIS_FIRST.written([(-a.crops[0], -a.crops[1]) for a in axes])
    bias = "" if attempt.bias is None else f" + ({attempt.bias_text}).view{(-1, *(1,) * rank)}"
    yield f"F.pad(x, {pads}){bias}"
    if activation := TARGETS["torch"].activations.get(conv.activation or ""):
        yield activation.text


def _by_hand(attempt: Attempt, layer: Layer) -> Iterator[str]:
    """What no one PyTorch layer does: an average with its own divisors, or a copied pad."""
    plan, rule = layer.plan, layer.plan.reduction
    if any(axis.pad_mode != "constant" for axis in plan.axes):
        yield from _covered_texts(replace(attempt, fill=0))
        return
    if isinstance(rule, Conv) and plan.transposed:
        yield from _scattered_then_moved(attempt, rule)
        return
    if not isinstance(rule, Average):
        raise Unsupported(_NO_CALLS)
    strides, dilations = zip(*((a.stride, a.dilation) for a in plan.axes), strict=True)
    channels, cropped = plan.in_channels, ", ".join(f":{count}" for count in plan.counts)

    def summed(tensor: str, pairs: list[tuple[int, int]]) -> str:
        padded = f"F.pad({tensor}, {SideOrder.LAST_AXIS_FIRST.written(pairs)})"
        ones = f"x.new_ones{(channels, 1, *plan.kernel)}"
        return f"F.conv{plan.rank}d({padded}, {ones}, None, {strides}, 0, {dilations}, {channels})"

    whole = [(axis.low, axis.high + axis.overhang) for axis in plan.axes]
    own = SideOrder.LAST_AXIS_FIRST.written([(axis.low, axis.high) for axis in plan.axes])
    divisor = {
        "input": summed("x.new_ones(x.shape)", whole),
        "padded": summed(
            f"F.pad(x.new_ones(x.shape), {own}, value=1)", [(0, a.overhang) for a in plan.axes]
        ),
        "kernel": math.prod(plan.kernel),
    }.get(str(rule.divisor), rule.divisor)
    yield f"({summed('x', whole)} / {divisor})[..., {cropped}]"


def _pad_texts(axes: list[Axis], fill: float) -> list[str]:
    mode = axes[0].pad_mode
    fits = all(0 <= pad < axis.length for axis in axes for pad in (axis.low, axis.high))
    if mode == "constant" or (mode != "symmetric" and fits and len(axes) <= 3):
        pads = SideOrder.LAST_AXIS_FIRST.written([(axis.low, axis.high) for axis in axes])
        how = (
            f", mode={literal(mode)}"
            if mode != "constant"
            else f", value={literal(fill)}"
            if fill
            else ""
        )
        return [f"F.pad(x, {pads}{how})"] if any(pads) or not fits else []
    texts = []
    for index, axis in enumerate(map(as_pad, axes), 1 - len(axes)):
        cells = axis.locate(np.arange(axis.count) - axis.low)[0].tolist()
        texts.append(f"x[..., {cells}{', :' * -index}]")
    return texts
