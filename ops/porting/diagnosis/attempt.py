"""One guess at what someone's kernel does: a changed plan, with stages before and after it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stridelens.ops.compute import formats, kernels, pad
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import ACTIVATIONS, Conv
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry.axis import Array, Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.request import Request
from stridelens.ops.porting.operations import operation_of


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

    @property
    def cause(self) -> str:
        return ", and ".join(self.clauses)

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

    def split(self) -> tuple[list[Axis], Plan]:
        """Any padding that is done first, and the plan that is left."""
        plan = self.plan
        if self.fill is None:
            return [], plan
        pads = [replace(a, high=a.high + a.overhang) for a in plan.axes]
        rest = tuple(Axis(a.padded, a.kernel, a.stride, a.dilation, count=a.count) for a in pads)
        shape = (*plan.leading, *(axis.length for axis in rest))
        return pads, replace(plan, axes=rest, input_shape=shape)

    def run(self) -> Array:
        (pads, plan), x = self.split(), self.x
        if pads:
            x = pad.pad(x, [as_pad(axis) for axis in pads], self.fill or 0)
        result = kernels.run(plan, x, self.weight, self.bias, self.indices)
        y = plan.output_planes(kernels.values_of(result))
        for stage in self.after:
            y = stage.apply(y)
        return y if self.gain == 1 else y * self.gain

    def on_plane(self, item: int, channel: int) -> "Attempt | None":
        """The same work for one plane of the output alone, unless the planes are moved."""
        rule, weight, bias = self.plan.reduction, self.weight, self.bias
        if not self.is_cellwise or not operation_of(self.plan):
            return None
        read, own = self.plan.channels_read(channel), slice(channel, channel + 1)
        x = self.x[item : item + 1, read.start : read.stop]
        if isinstance(rule, Conv) and weight is not None:
            is_scattered = self.plan.transposed
            weight = weight[read, channel % weight.shape[1], None] if is_scattered else weight[own]
            bias = None if bias is None else bias[own]
            scale = rule.scale[own] if len(rule.scale) > 1 else rule.scale
            rule = replace(rule, in_channels=len(read), out_channels=1, groups=1, scale=scale)
        plan = replace(self.plan, input_shape=x.shape, reduction=rule)
        return replace(self, plan=plan, x=x, weight=weight, bias=bias)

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


def as_pad(axis: Axis) -> Axis:
    return replace(axis, kernel=1, stride=1, dilation=1, count=axis.padded, dropped=0)
