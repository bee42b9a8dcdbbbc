"""One guess at what someone's kernel does: a changed plan, with stages before and after it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stridelens.ops.compute import formats, kernels, pad
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import ACTIVATIONS, Conv
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.dialects.unsupported import Unsupported
from stridelens.ops.geometry.axis import Array, Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.layer import Layer
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import SideOrder, literal
from stridelens.ops.porting import translation
from stridelens.ops.porting.operations import operation_of
from stridelens.ops.porting.targets import TARGETS


class Stage(NamedTuple):
    """The same work on planes and as PyTorch text. `cellwise` stages move no cell."""

    apply: Callable[[Array], Array]
    text: str
    cellwise: bool = True


@dataclass(frozen=True, eq=False)
class Attempt:
    """The plan works on planes, with a weight whose channels come first.

    `x` has already been through the calls `before`. With a `fill`, the input is padded first, so
    that the padding counts as input. `weight_text` and `bias_text` say how those were changed.
    `gain` multiplies the result. An operator that the search does not cover keeps its own layout.
    """

    request: Request
    plan: Plan
    x: Array
    weight: Array | None = None
    bias: Array | None = None
    indices: Array | None = None
    before: tuple[str, ...] = ()
    fill: float | None = None
    after: tuple[Stage, ...] = ()
    gain: float = 1
    weight_text: str = "w"
    bias_text: str = "b"
    clauses: tuple[str, ...] = ()

    def blaming(self, clause: str, **changes: object) -> "Attempt":
        return replace(self, clauses=(*self.clauses, clause), **changes)  # type: ignore[arg-type]

    def with_operands(self, change: Callable[[Array], Array]) -> "Attempt":
        weight, bias = (None if a is None else change(a) for a in (self.weight, self.bias))
        return replace(self, x=change(self.x), weight=weight, bias=bias)

    def widened(self) -> "Attempt":
        """The same work in float32 at least, so that the result is not yet rounded."""
        plan, rule = self.plan, self.plan.reduction
        if formats.is_integer(plan.output_dtype):
            return self
        wide = formats.accumulator(plan.output_dtype)
        rule = replace(rule, output_dtype=None) if isinstance(rule, Conv) else rule
        widened = self.with_operands(lambda a: a.astype(wide, copy=False))
        return replace(widened, plan=replace(plan, dtype=wide.name, reduction=rule))

    def _split(self) -> tuple[list[Axis], Plan]:
        """Any padding that is done first, and the plan that is left."""
        plan = self.plan
        if self.fill is None:
            return [], plan
        pads = [replace(a, high=a.high + a.overhang) for a in plan.axes]
        rest = tuple(Axis(a.padded, a.kernel, a.stride, a.dilation, count=a.count) for a in pads)
        shape = (*plan.leading, *(axis.length for axis in rest))
        return pads, replace(plan, axes=rest, input_shape=shape)

    def run(self) -> Array:
        (pads, plan), x = self._split(), self.x
        if pads:
            x = pad.pad(x, [_as_pad(axis) for axis in pads], self.fill or 0)
        result = kernels.run(plan, x, self.weight, self.bias, self.indices)
        y = plan.output_planes(kernels.values_of(result))
        for stage in self.after:
            y = stage.apply(y)
        return y if self.gain == 1 else y * self.gain

    def on_plane(self, item: int, channel: int) -> "Attempt | None":
        """The same work on one plane alone, where planes do not mix."""
        if self.plan.filters or not self.is_cellwise or not operation_of(self.plan):
            return None
        x = self.x[item : item + 1, channel : channel + 1]
        return replace(self, plan=replace(self.plan, input_shape=x.shape), x=x)

    @property
    def is_cellwise(self) -> bool:
        return all(stage.cellwise for stage in self.after)

    def _scattered_terms(self, conv: Conv, place: Shape) -> Array:
        assert self.weight is not None
        item, channel, *window = place
        cells, taps = [], []
        for axis, index in zip(self.plan.axes, window, strict=True):
            sources = axis.locate(axis.positions(np.array([index]))[0])[0][::-1]
            taps.append(np.flatnonzero(sources >= 0))
            cells.append(sources[taps[-1]])
        read = np.array(conv.group_inputs(channel))
        weights = self.weight[:, channel % self.weight.shape[1]][np.ix_(read, *taps)]
        return np.asarray(self.x[item][np.ix_(read, *cells)].astype(float) * weights)

    def _terms(self, place: Shape) -> Array | None:
        rule, (item, channel, *window) = self.plan.reduction, place
        if isinstance(rule, Conv) and self.plan.transposed:
            return self._scattered_terms(rule, place)
        taps = []
        for axis, index in zip(self.plan.axes, window, strict=True):
            start = index * axis.stride - axis.low
            if start < 0 or start + axis.span > axis.length:
                return None
            taps.append(slice(start, start + axis.span, axis.dilation))
        if not isinstance(rule, Conv) or self.weight is None:
            return np.asarray(self.x[item, channel][tuple(taps)], float)
        read = rule.group_inputs(channel)
        patch = self.x[item][slice(read.start, read.stop), *taps]
        return np.asarray(patch.astype(float) * self.weight[channel])

    def cell(self, place: Shape) -> tuple[float, float] | None:
        """One output and the size of its terms, if no mistake at the edges could change it.

        This costs far less than a run, so it rules out most guesses.
        """
        rule = self.plan.reduction
        rounds = isinstance(rule, Conv) and (rule.scale or rule.operand_format)
        if rounds or not self.is_cellwise or (terms := self._terms(place)) is None:
            return None
        value = terms.max() if isinstance(rule, Max) else terms.sum()
        if isinstance(rule, Average):
            value /= rule.divisor if isinstance(rule.divisor, int) else terms.size
        if self.bias is not None:
            value += float(self.bias[place[1]])
        if isinstance(rule, Conv) and rule.activation in ACTIVATIONS:
            value = ACTIVATIONS[rule.activation](value)
        for stage in self.after:
            value = stage.apply(np.asarray(value))
        return float(value), math.sqrt(np.vdot(terms, terms))

    def calls(self) -> list[str]:
        """PyTorch's expressions in x, w and b, for tensors with their channels first."""
        (pads, plan), request = self._split(), self.request
        padding = _pad_texts(pads, self.fill or 0) if pads else []
        if operation_of(plan):
            window = list(self._window_texts(Layer(request, plan)))
        elif request.framework is TORCH and not plan.reduction.takes_indices:
            window = [str(request.call)]
        else:
            raise Unsupported("PyTorch has no calls for this in x, w and b")
        scaling = [] if self.gain == 1 else [f"x * {self.gain}"]
        return [*self.before, *padding, *window, *(stage.text for stage in self.after), *scaling]

    def _window_texts(self, layer: Layer) -> Iterator[str]:
        plan, rule = layer.plan, layer.plan.reduction
        if not rule.slides:
            yield from _pad_texts(list(plan.axes), rule.fill(plan.dtype))
            return
        if formats.is_integer(plan.dtype) or plan.output_dtype != "float64":
            plain = (
                replace(rule, output_dtype=None, operand_format=None)
                if isinstance(rule, Conv)
                else rule
            )
            layer = Layer(layer.request, replace(plan, dtype="float32", reduction=plain))
        try:
            found = translation.in_target(layer, TARGETS["torch"])
        except Unsupported:
            yield from self._by_hand(layer)
            return
        for text, step in zip(found.calls, (*found.steps, None), strict=False):
            changed = (self.weight_text, self.bias_text) != ("w", "b")
            yield self._function(step) if step and step.plan.filters and changed else text

    def _function(self, step: Layer) -> str:
        """A module's call as a function, which can take a changed weight."""
        name = f"F.conv{'_transpose' if step.plan.transposed else ''}{step.plan.rank}d"
        options = OPERATORS[name](**step.request.call.args).text(
            without=["input", "weight", "bias"]
        )
        bias = [] if self.bias is None else [self.bias_text]
        named = options.removeprefix(f"{name}(").removesuffix(")")
        return f"{name}({', '.join(filter(None, ['x', self.weight_text, *bias, named]))})"

    def _scattered_then_moved(self, conv: Conv) -> Iterator[str]:
        """Output cells that no window covers still get the bias."""
        axes, rank = self.plan.axes, self.plan.rank
        strides, dilations = zip(*((a.input_dilation, a.dilation) for a in axes), strict=True)
        options = f"None, {strides}, 0, 0, {conv.groups}, {dilations}"
        yield f"F.conv_transpose{rank}d(x, {self.weight_text}, {options})"
        pads = SideOrder.LAST_AXIS_FIRST.written([(-a.crops[0], -a.crops[1]) for a in axes])
        bias = "" if self.bias is None else f" + ({self.bias_text}).view{(-1, *(1,) * rank)}"
        yield f"F.pad(x, {pads}){bias}"
        if activation := TARGETS["torch"].activations.get(conv.activation or ""):
            yield activation.text

    def _by_hand(self, layer: Layer) -> Iterator[str]:
        """What no one PyTorch layer does: an average with its own divisors, or a copied pad."""
        plan, rule = layer.plan, layer.plan.reduction
        if any(axis.pad_mode != "constant" for axis in plan.axes):
            yield from replace(self, before=(), after=(), gain=1, fill=0).calls()
            return
        if isinstance(rule, Conv) and plan.transposed:
            yield from self._scattered_then_moved(rule)
            return
        if not isinstance(rule, Average):
            raise Unsupported("PyTorch has no calls for this")
        strides, dilations = zip(*((a.stride, a.dilation) for a in plan.axes), strict=True)
        channels, cropped = plan.in_channels, ", ".join(f":{count}" for count in plan.counts)

        def summed(tensor: str, pairs: list[tuple[int, int]]) -> str:
            padded = f"F.pad({tensor}, {SideOrder.LAST_AXIS_FIRST.written(pairs)})"
            ones = f"x.new_ones{(channels, 1, *plan.kernel)}"
            return (
                f"F.conv{plan.rank}d({padded}, {ones}, None, {strides}, 0, {dilations}, {channels})"
            )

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


def _as_pad(axis: Axis) -> Axis:
    return replace(axis, kernel=1, stride=1, dilation=1, count=axis.padded, dropped=0)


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
    for index, axis in enumerate(map(_as_pad, axes), 1 - len(axes)):
        cells = axis.locate(np.arange(axis.count) - axis.low)[0].tolist()
        texts.append(f"x[..., {cells}{', :' * -index}]")
    return texts
