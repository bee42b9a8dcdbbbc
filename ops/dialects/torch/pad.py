"""F.pad and the nn padding modules."""

from dataclasses import replace
from functools import partial

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words, counted
from stridelens.ops.compute import formats
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, PadMode
from stridelens.ops.geometry.plan import Pad, Plan
from stridelens.ops.operators import params
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import (
    REQUIRED,
    Kind,
    Operator,
    Param,
    SideOrder,
    is_integer,
    is_integers,
)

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


def check_reach(request: Request, axes: list[Axis]) -> None:
    """Refuse padding that would have to copy cells which are not there."""
    for axis, words in zip(axes, axis_words(len(axes)), strict=True):
        widest = max(axis.low, axis.high)
        most = {"reflect": axis.length - 1, "circular": axis.length}.get(axis.pad_mode, widest)
        padding = f"A {axis.pad_mode} pad of {widest} on the {words.name} axis"
        if widest > most:
            cause = f"{padding} reaches past the input's {counted(axis.length, 'cell')}"
            raise request.refusal(cause, f"Pad by at most {max(most, 0)}, or pad twice.")
        if axis.pad_mode == "circular" and widest > axis.uncropped >= 0:
            raise Error(
                f"{padding} is wider than the {counted(axis.uncropped, 'cell')} that the crop "
                f"leaves, and PyTorch's result is undefined. Pad by at most {axis.uncropped}.",
                "RuntimeError",
            )


def _amounts(request: Request, name: str) -> tuple[int, ...]:
    value, rank = request[name], request.call.operator.rank
    if rank and is_integer(value):
        value = (value,) * 2 * rank
    if not is_integers(value):
        raise request.wrong_type(name, "a tuple of integers", (1, 1))
    if len(value) % 2 or len(value) > 2 * len(request.shape):
        raise request.refusal(
            f"{request.quoted(name)} has {counted(len(value), 'number')} "
            f"for a {len(request.shape)}-D input",
            "Give two numbers for each padded axis, last axis first.",
        )
    return tuple(value)


def _check_size(request: Request, axes: list[Axis], mode: PadMode) -> None:
    for axis, words in zip(axes, axis_words(len(axes)), strict=True):
        left = axis.uncropped if mode in ("constant", "circular") else axis.padded
        if left < 0:
            cause = f"The crop on the {words.name} axis removes more than its {axis.length} cells"
            raise request.refusal(cause, f"Crop at least {counted(-left, 'cell')} less there.")
    if mode in ("reflect", "replicate") and not any(axis.padded for axis in axes):
        raise request.refusal("The crop leaves no cells", "Crop at least 1 cell less.")


def _lower(request: Request, mode: PadMode | None = None) -> Plan:
    name = "padding" if mode else "pad"
    if mode == "circular":
        request.need_dimensions(request.rank + 1, request.rank + 2, raises="ValueError")
    amounts = _amounts(request, name)
    chosen: PadMode = mode or request.choice("mode", "NotImplementedError")
    rank, value = len(amounts) // 2, request.fill("value")
    if chosen != "constant":
        if value != 0:
            raise request.refusal(f'mode="{chosen}" takes no value', "Leave value out.")
        if rank not in RANKS or len(request.shape) - rank not in (1, 2):
            raise request.refusal(
                f"{chosen} padding with {counted(len(amounts), 'number')} is not defined "
                f"for a {len(request.shape)}-D input",
                "Use 2 numbers for a 2-D or 3-D input, 4 for 3-D or 4-D, and 6 for 4-D or 5-D.",
                "NotImplementedError",
            )
    if chosen in ("reflect", "replicate"):
        request.need_cells(request.shape[-rank - 1 :])
        request.need_dtype(formats.FLOATS + formats.INTEGERS, "NotImplementedError")
    pairs = _PAD.order.pairs(amounts or (0, 0))
    axes = [
        with_mode(Axis(length, low=low, high=high), chosen)
        for length, (low, high) in zip(request.shape[-len(pairs) :], pairs, strict=True)
    ]
    _check_size(request, axes, chosen)
    check_reach(request, axes)
    sides = tuple((f"{name}[{2 * i}]", f"{name}[{2 * i + 1}]") for i in range(len(axes)))[::-1]
    return request.plan([size_rules.padded(axis) for axis in axes], Pad(value, sides))


def _module(kind: str, rank: int) -> Operator:
    value = [replace(_VALUE, default=REQUIRED)] if kind == "Constant" else []
    signature = (replace(_PAD, name="padding"), *value, params.APPLIED_INPUT)
    lower = partial(_lower, mode=_MODULES[kind])
    return Operator(f"nn.{kind}Pad{rank}d", TORCH, f"{kind} pad", signature, lower, rank)


OPERATORS = (
    Operator("F.pad", TORCH, "Pad", (params.INPUT, _PAD, _MODE, _VALUE), _lower, functional=True),
    *(_module(kind, rank) for kind in _MODULES for rank in RANKS),
)
