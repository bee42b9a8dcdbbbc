"""Mistakes in what is read and how it is combined, wherever the windows are."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan, inverse
from stridelens.ops.geometry.reduction import Reduction
from stridelens.ops.porting.operations import Operation, operation_of

from .attempt import Attempt, Stage

_RELU = Stage(lambda y: np.maximum(y, 0), "F.relu(x)")


def reducing(base: Attempt, clause: str, reduction: Reduction) -> Attempt:
    return base.blaming(clause, plan=replace(base.plan, reduction=reduction))


def dividing(base: Attempt, divisor: int) -> Attempt:
    rule, area = base.plan.reduction, math.prod(base.plan.kernel)
    assert isinstance(rule, Average)
    own = rule.divisor if isinstance(rule.divisor, int) else area
    clause = f"you divide by {divisor}, not {own}"
    if divisor == own:
        clause = f"you divide every window by {divisor}"
    elif own == area and divisor in base.plan.kernel:
        clause = f"you divide by {divisor}, which is one side of the kernel, not by {own}"
    return reducing(base, clause, Average(divisor))


def _reading(base: Attempt, clause: str, x: Array, text: str) -> Attempt:
    return base.blaming(clause, x=x, before=(text,))


def _max(base: Attempt) -> Iterator[Attempt]:
    yield base.blaming("your running maximum starts at 0, not −∞", after=(_RELU,))
    if not formats.is_integer(base.plan.dtype):
        yield reducing(base, "you take the average, not the maximum", Average("input"))
        if np.isnan(base.x.max(initial=0)):
            x = np.where(np.isnan(base.x), -np.inf, base.x).astype(base.x.dtype)
            text = 'x.masked_fill(x.isnan(), float("-inf"))'
            yield _reading(base, "you skip NaN, where the maximum should pass it on", x, text)
        negated = _reading(base, "you take the minimum, not the maximum", -base.x, "-x")
        yield replace(negated, after=(Stage(np.negative, "-x"),))


def _average(base: Attempt) -> Iterator[Attempt]:
    yield reducing(base, "you sum each window, and never divide", Average(1))
    yield reducing(base, "you take the maximum, not the average", Max())
    rule, plan = base.plan.reduction, base.plan
    assert isinstance(rule, Average)
    if isinstance(rule.divisor, int):
        for divisor in ("padded", "input"):
            yield reducing(base, "you ignore divisor_override", Average(divisor))
    for side in sorted(set(plan.kernel).difference([1, math.prod(plan.kernel), rule.divisor])):
        yield dividing(base, side)
    if not formats.is_integer(plan.dtype):
        yield base.blaming("you divide as integers do", after=(Stage(np.trunc, "x.trunc()"),))
        return
    exact = replace(
        base, plan=replace(plan, dtype="float64"), x=base.x.astype(float), before=("x.double()",)
    )
    yield exact.blaming(
        "you round the quotient down, not toward zero", after=(Stage(np.floor, "x.floor()"),)
    )
    yield exact.blaming(
        "you round the quotient to the nearest, not toward zero",
        after=(Stage(np.round, "x.round()"),),
    )


def _layout_name(order: Shape, transposed: bool) -> str:
    kernel = ["kL"] if len(order) == 3 else ["kD", "kH", "kW"][5 - len(order) :]
    names = [*(("in", "out") if transposed else ("out", "in")), *kernel]
    return f"({', '.join(names[dim] for dim in order)})"


def _weight_layouts(base: Attempt, source: Plan) -> Iterator[Attempt]:
    """The same numbers in memory, stored in one order of axes and read in another."""
    weight, conv = base.weight, source.filters
    assert weight is not None and conv
    if weight.ndim > 5:
        return
    kernel = tuple(range(2, weight.ndim))
    own = inverse(conv.weight_order) or (0, 1, *kernel)
    usual = ((0, 1, *kernel), (1, 0, *kernel), (*kernel, 1, 0), (*kernel, 0, 1), (0, *kernel, 1))
    others = [order for order in dict.fromkeys((*usual, (0, 1, *kernel[::-1]))) if order != own]
    for stored, read in (*((own, order) for order in others), *((order, own) for order in others)):
        shape, back = tuple(weight.shape[dim] for dim in read), inverse(read)
        stored_as, read_as = (_layout_name(order, source.transposed) for order in (stored, read))
        yield base.blaming(
            f"your weight's layout is wrong: it is stored as {stored_as} and read as {read_as}",
            weight=weight.transpose(stored).reshape(shape).transpose(back),
            weight_text=f"w.permute{stored}.reshape{shape}.permute{back}",
        )


def _channels(base: Attempt, conv: Conv) -> Iterator[Attempt]:
    weight, x, width = base.weight, base.x, conv.in_channels // conv.groups
    assert weight is not None
    ones = (1,) * base.plan.rank
    for which, kept in (("first", 0), ("last", width - 1)) if width > 1 else ():
        mask = [int(channel % width == kept) for channel in range(conv.in_channels)]
        masked = x * np.reshape(mask, (-1, *ones)).astype(x.dtype)
        text = f"x * x.new_tensor({mask[:width]}).repeat({conv.groups}).view{(-1, *ones)}"
        yield _reading(
            base, f"you do not sum over the input channels, and use only the {which}", masked, text
        )
    if conv.groups > 1:
        first, text = (
            np.tile(x[:, :width], (1, conv.groups, *ones)),
            f"x[:, :{width}].repeat{(1, conv.groups, *ones)}",
        )
        yield _reading(
            base, "you ignore groups: every filter reads the first group's channels", first, text
        )
    if conv.groups > 1 and width > 1:
        dealt = x.reshape(len(x), width, conv.groups, *x.shape[2:]).swapaxes(1, 2).reshape(x.shape)
        text = f"F.channel_shuffle(x, {width})"
        yield _reading(base, "your groups take channels in turn, not in blocks", dealt, text)


def _convolution(base: Attempt, source: Plan) -> Iterator[Attempt]:
    weight, conv = base.weight, base.plan.reduction
    assert weight is not None and isinstance(conv, Conv)
    kernel = tuple(range(2, weight.ndim))
    yield base.blaming(
        "your kernel is flipped", weight=np.flip(weight, kernel), weight_text=f"w.flip({kernel})"
    )
    for dim in kernel if len(kernel) > 1 else ():
        clause = f"your kernel is flipped on its axis {dim - 2} alone"
        yield base.blaming(clause, weight=np.flip(weight, dim), weight_text=f"w.flip({dim})")
    if base.bias is not None:
        yield base.blaming("you leave out the bias", bias=None, bias_text="None")
        for times, clause in {
            2: "twice",
            conv.in_channels // conv.groups: "once for each input channel",
        }.items():
            scaled = (base.bias * times).astype(base.bias.dtype)
            yield base.blaming(f"you add the bias {clause}", bias=scaled, bias_text=f"{times} * b")
        first = np.full_like(base.bias, base.bias[0])
        yield base.blaming(
            "every channel gets the first bias", bias=first, bias_text="b[:1].expand_as(b)"
        )
    if conv.activation:
        yield reducing(
            base, f"you leave out the activation, {conv.activation}", replace(conv, activation=None)
        )
    else:
        yield base.blaming("you apply a ReLU", after=(_RELU,))
    yield from _channels(base, conv)
    yield from _weight_layouts(base, source)


def _stored_last(shape: Shape) -> Stage:
    """Planes that hold the numbers in channels-last order."""
    return Stage(
        lambda a: np.moveaxis(a, 1, -1).reshape(shape), f"x.movedim(1, -1).reshape{shape}", False
    )


def _read_last(shape: Shape) -> Stage:
    last = (shape[0], *shape[2:], shape[1])
    return Stage(
        lambda a: np.moveaxis(a.reshape(last), -1, 1), f"x.reshape{last}.movedim(-1, 1)", False
    )


def _tensor_layouts(base: Attempt, source: Plan, output: Shape) -> Iterator[Attempt]:
    x, is_last = base.x, source.order is not None
    other = "first" if is_last else "last"
    reading = (_stored_last if is_last else _read_last)(x.shape)
    writing = (_read_last if is_last else _stored_last)(output)
    if x.shape[1] > 1:
        misread = _reading(
            base, f"you read the input as channels {other}", reading.apply(x), reading.text
        )
        yield misread
        clause = f"you take the input and the output to be channels {other}"
        yield replace(misread, clauses=(clause,), after=(writing,))
    if output[1] > 1:
        yield base.blaming(f"you write the output as channels {other}", after=(writing,))
    for dim, noun in ((0, "batch item"), (1, "channel")):
        if x.shape[dim] > 1:
            first = np.broadcast_to(x[:1] if dim == 0 else x[:, :1], x.shape)
            text = f"x.narrow({dim}, 0, 1).expand_as(x)"
            yield _reading(base, f"you read the first {noun} in place of every other", first, text)
    if x.ndim > 3 and math.prod(x.shape[-2:]) > max(x.shape[-2:]):
        swapped = (*x.shape[:-2], x.shape[-1], x.shape[-2])
        text = f"x.reshape{swapped}.mT"
        yield _reading(
            base,
            "you read the input with height and width swapped",
            x.reshape(swapped).swapaxes(-1, -2),
            text,
        )


def mistakes(base: Attempt, source: Plan, output: Shape) -> Iterator[Attempt]:
    """`source` is the plan in its caller's layout, and `output` the shape of the other's planes."""
    match operation_of(base.plan):
        case Operation.MAX:
            yield from _max(base)
        case Operation.AVERAGE:
            yield from _average(base)
        case Operation.CONVOLUTION | Operation.TRANSPOSED:
            yield from _convolution(base, source)
        case Operation.PAD | None:
            pass
    yield from _tensor_layouts(base, source, output)
