"""F.pad and the nn padding modules."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from stridelens.ops.base.wording import FLT_MAX, axis_words, counted
from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.padding import Pad
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, PadMode, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, changes, params, planning, tensors
from stridelens.ops.operators.invalid_calls import InvalidCall, invalid_call, quoted
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import (
    REQUIRED,
    Kind,
    Pairs,
    Param,
    SideOrder,
    is_integer,
    is_integers,
)
from stridelens.ops.symbolic import sizes as symbolic

from .framework import RANKS, TORCH

_PAD = Param(
    "pad",
    Kind.SIDES,
    REQUIRED,
    "Cells added before and after each axis, last axis first. A negative number crops.",
    "padding",
    order=SideOrder.LAST_AXIS_FIRST,
)
_MODE = params.choice(
    "mode", ("constant", "reflect", "replicate", "circular"), "What the new cells hold."
)
_VALUE = Param("value", Kind.NUMBER, None, "The constant to pad with.")
_LARGEST = {"float32": FLT_MAX, "float16": 65504, "bfloat16": (2 - 2**-7) * 2.0**127}
_MODULES: dict[str, PadMode] = {
    "Zero": "constant",
    "Constant": "constant",
    "Reflection": "reflect",
    "Replication": "replicate",
    "Circular": "circular",
}


def with_mode(axis: Axis, mode: PadMode) -> Axis:
    """Reflect and replicate read the uncropped input, while circular crops first."""
    return replace(axis, pad_mode=mode, crop_first=mode == "circular")


def _with_pads(request: Request, pairs: Pairs) -> Request:
    param = request.operator.with_role("padding")
    assert param
    if param.kind is Kind.SIDES:
        return request.changed(**{param.name: param.order.written(pairs)})
    return request.changed(padding=tuple(map(min, pairs)))


def _reach(axis: Axis) -> int:
    """The widest pad that finds cells to copy."""
    if axis.pad_mode == "circular":
        return axis.uncropped if axis.uncropped >= 0 else axis.length
    return axis.length - 1 if axis.pad_mode == "reflect" else symbolic.maximum(axis.low, axis.high)


def check_reach(request: Request, axes: list[Axis]) -> None:
    """Reject padding that would have to copy cells which are not there."""
    for axis, words in zip(axes, axis_words(len(axes)), strict=True):
        widest = symbolic.maximum(axis.low, axis.high)
        if symbolic.must_reach(_reach(axis), widest):
            continue
        padding = f"A {axis.pad_mode} pad of {widest} on the {words.name} axis"
        cause = f"{padding} is too wide for the input's {counted(axis.length, 'cell')}"
        undefined = axis.pad_mode == "circular" and widest <= axis.length
        if undefined:
            cause = (
                f"{padding} is wider than the {counted(axis.uncropped, 'cell')} that the crop "
                "leaves, and PyTorch's result is undefined"
            )
        narrower = [(min(a.low, _reach(a)), min(a.high, _reach(a))) for a in axes]
        advice = f"One call can pad by at most {max(0, _reach(axis))} there; two can pad further."
        invalid = invalid_call(request, cause, _with_pads(request, narrower), advice=advice)
        raise replace(invalid, certain=not undefined)


def _amounts(request: Request, name: str) -> tuple[int, ...]:
    value, rank = request[name], request.operator.rank
    if rank and is_integer(value):
        value = (value,) * 2 * rank
    if not is_integers(value):
        numbers = arguments.numbers_meant(value)
        if (
            isinstance(value, tuple)
            and value
            and is_integers(value[0])
            and len(numbers) == 2 * len(value)
        ):
            # NumPy's way: a pair for each axis, first axis first.
            numbers = list(_PAD.order.written(SideOrder.PAIRS.pairs(numbers)))
        elif len(numbers) == 1:
            numbers *= 2 * (rank or min(2, len(request.shape)))
        raise arguments.wrong_type(
            request, name, "a tuple of integers", *filter(None, [tuple(numbers)])
        )
    arguments.need_pairs(request, name, value)
    return tuple(value)


def _check_size(request: Request, axes: list[Axis], mode: PadMode) -> None:
    def crop_error(cause: str) -> InvalidCall:
        return invalid_call(
            request, cause, _with_pads(request, list(map(changes.crop_leaving_a_cell, axes)))
        )

    for axis, words in zip(axes, axis_words(len(axes)), strict=True):
        left = axis.uncropped if mode in ("constant", "circular") else axis.padded
        if not symbolic.must_reach(left, 0):
            raise crop_error(
                f"The crop on the {words.name} axis removes more than its {axis.length} cells"
            )
    if mode in ("reflect", "replicate") and not any(axis.padded for axis in axes):
        raise crop_error("The crop leaves no cells")


def _ranks_matched(request: Request, name: str, amounts: Shape) -> Iterator[Request]:
    """The same pads, with zeros or input axes added or left out until PyTorch has a kernel."""
    size = 2 * max(1, len(request.shape) - 2)
    if not any(amounts[size:]):
        yield request.changed(**{name: (*amounts, *(0,) * size)[:size]})
    if (missing := len(amounts) // 2 + 1 - len(request.shape)) > 0:
        yield replace(request, shape=(1,) * missing + request.shape)


def _check_overflow(request: Request, value: float) -> None:
    if request.dtype not in _LARGEST or not math.isfinite(value):
        return
    if abs(value) > _LARGEST[request.dtype]:
        cause = f"{quoted(request, 'value')} overflows {request.dtype}"
        raise invalid_call(request, cause, request.changed(value=math.copysign(math.inf, value)))


def _lower(request: Request, mode: PadMode | None = None) -> Plan:
    name = "padding" if mode else "pad"
    if mode == "circular":
        tensors.need_dimensions(request, request.rank + 1, request.rank + 2, raises="ValueError")
    amounts = _amounts(request, name)
    chosen: PadMode = mode or arguments.choice(request, "mode", "NotImplementedError")
    rank, value = len(amounts) // 2, arguments.fill(request, "value")
    if chosen != "constant":
        if value != 0:
            raise invalid_call(
                request, f'mode="{chosen}" takes no value', request.changed(value=None)
            )
        if rank not in RANKS or len(request.shape) - rank not in (1, 2):
            raise invalid_call(
                request,
                f"{chosen} padding with {counted(len(amounts), 'number')} is not defined "
                f"for a {len(request.shape)}-D input",
                *_ranks_matched(request, name, amounts),
                raises="NotImplementedError",
                advice="It takes 2 numbers for a 2-D or 3-D input, 4 for 3-D or 4-D, "
                "and 6 for 4-D or 5-D.",
            )
    if value and any(amount > 0 for amount in amounts):
        _check_overflow(request, value)
    if chosen in ("reflect", "replicate"):
        tensors.need_cells(request, request.shape[-rank - 1 :])
        tensors.need_dtype(request, formats.FLOATS + formats.INTEGERS, "NotImplementedError")
    pairs = _PAD.order.pairs(amounts or (0, 0))
    axes = [
        with_mode(Axis(length, low=low, high=high), chosen)
        for length, (low, high) in zip(request.shape[-len(pairs) :], pairs, strict=True)
    ]
    _check_size(request, axes, chosen)
    check_reach(request, axes)
    sides = tuple((f"{name}[{2 * i}]", f"{name}[{2 * i + 1}]") for i in range(len(axes)))[::-1]
    return planning.plan_of(request, [size_rules.padded(axis) for axis in axes], Pad(value, sides))


def _module(kind: str, rank: int) -> Operator:
    value = [replace(_VALUE, default=REQUIRED)] if kind == "Constant" else []
    signature = (replace(_PAD, name="padding"), *value, params.APPLIED_INPUT)
    lower = partial(_lower, mode=_MODULES[kind])
    return Operator(f"nn.{kind}Pad{rank}d", TORCH, f"{kind} pad", signature, lower, rank)


OPERATORS = (
    Operator("F.pad", TORCH, "Pad", (params.INPUT, _PAD, _MODE, _VALUE), _lower, functional=True),
    *(_module(kind, rank) for kind in _MODULES for rank in RANKS),
)
