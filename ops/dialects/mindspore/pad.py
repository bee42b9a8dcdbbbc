"""ops.pad, which lists the last axis first, nn.Pad, which lists every axis, and the pad cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted
from stridelens.ops.compute.reductions.padding import Pad
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, PadMode
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, changes, params, planning
from stridelens.ops.operators.invalid_calls import invalid_call, quoted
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

from . import framework
from .framework import RANKS, operator

_PADDING = Param(
    "padding",
    Kind.SIDES,
    REQUIRED,
    "Cells added before and after each axis, last axis first.",
    "padding",
    order=SideOrder.LAST_AXIS_FIRST,
)
_PADDINGS = Param(
    "paddings", Kind.OTHER, REQUIRED, "A pair for every axis, batch and channels too."
)
_VALUE = Param("value", Kind.NUMBER, None, "The constant to pad with.")
_HOLDS = "What the new cells hold."
_MOST_AXES = 4
_UNSOUND_CROP = (
    "On a CPU, MindSpore 2.10 can give wrong values for a constant pad that crops, once other "
    "pads have run in the same process. A slice is safer."
)
_MIRRORS: dict[str, PadMode] = {
    "CONSTANT": "constant",
    "REFLECT": "reflect",
    "SYMMETRIC": "symmetric",
}


def _with_pads(request: Request, pairs: Pairs) -> Request:
    if "paddings" not in request.call.args:
        return request.changed(padding=_PADDING.order.written(pairs))
    return request.changed(paddings=((0, 0),) * (len(request.shape) - len(pairs)) + tuple(pairs))


def _reach(axis: Axis) -> int:
    """The widest pad that finds cells to copy."""
    if axis.pad_mode in ("constant", "replicate"):
        return symbolic.maximum(axis.low, axis.high)
    return axis.length - (axis.pad_mode == "reflect")


def _plan(request: Request, pairs: Pairs, mode: PadMode, sides: Sequence[tuple[str, str]]) -> Plan:
    framework.need_cells(request)
    lengths = request.shape[-len(pairs) :]
    axes = [Axis(n, low=a, high=b, pad_mode=mode) for n, (a, b) in zip(lengths, pairs, strict=True)]
    for axis in axes:
        if not symbolic.must_reach(axis.padded, 1):
            less = _with_pads(request, list(map(changes.crop_leaving_a_cell, axes)))
            raise invalid_call(request, f"The crop leaves nothing of {axis.length} cells", less)
        if not symbolic.must_reach(_reach(axis), widest := symbolic.maximum(axis.low, axis.high)):
            cause = f"A {mode} pad of {widest} is too wide for {counted(axis.length, 'cell')}"
            narrower = [(min(a.low, _reach(a)), min(a.high, _reach(a))) for a in axes]
            invalid = invalid_call(request, cause, _with_pads(request, narrower))
            if mode == "circular":
                cause += ", and MindSpore then reads outside the tensor"
                raise replace(invalid, cause=cause, certain=False)
            raise invalid
    reduction = Pad(arguments.fill(request, "value"), tuple(sides))
    notes = (_UNSOUND_CROP,) if mode == "constant" and min(map(min, pairs)) < 0 else ()
    return planning.plan_of(request, list(map(size_rules.padded, axes)), reduction, notes=notes)


def _need_no_crop(request: Request, name: str, pairs: Pairs) -> None:
    if any(side < 0 for pair in pairs for side in pair):
        grown = _with_pads(request, [(max(0, low), max(0, high)) for low, high in pairs])
        cause = f"{quoted(request, name)} has a negative number"
        raise invalid_call(request, cause, grown, advice="Crop with a slice.")


def _lower_every_axis(request: Request) -> Plan:
    mode = arguments.choice(request, "mode") if "mode" in request.call.args else "CONSTANT"
    given, ndim = request["paddings"], len(request.shape)
    numbers = arguments.numbers_meant(given)
    meant = [_with_pads(request, SideOrder.PAIRS.pairs(numbers))] if len(numbers) % 2 == 0 else []
    if not isinstance(given, tuple) or not all(map(is_integers, given)):
        cause = f"{quoted(request, 'paddings')} is not a tuple of pairs"
        is_checked = "mode" in request.call.args or not isinstance(given, tuple)
        raises = "TypeError" if is_checked else "RuntimeError"
        raise invalid_call(request, cause, *meant, raises=raises)
    if len(given) > _MOST_AXES and "mode" in request.call.args:
        cause = f"paddings has {len(given)} pairs, more than {_MOST_AXES}"
        raise invalid_call(request, cause, advice="ops.Pad and ops.pad take more axes.")
    if [len(pair) for pair in given] != [2] * ndim:
        cause = f"{quoted(request, 'paddings')} is not a pair for each of the input's {ndim} axes"
        raise invalid_call(request, cause, *meant)
    pairs = [(low, high) for low, high in given]
    _need_no_crop(request, "paddings", pairs)
    # Unpadded batch and channel axes are not drawn.
    first = min([2 if ndim > 2 else 0, *(dim for dim, pair in enumerate(pairs) if any(pair))])
    sides = [(f"paddings[{dim}][0]", f"paddings[{dim}][1]") for dim in range(first, ndim)]
    return _plan(request, pairs[first:], _MIRRORS[mode], sides)


def _pairs(request: Request) -> Pairs:
    given, rank = request["padding"], request.operator.rank
    if rank and is_integer(given):
        return [(given, given)] * rank
    if not is_integers(given) or (rank and isinstance(given, list)):
        numbers = tuple(arguments.numbers_meant(given))
        meant = numbers * 2 * min(2, len(request.shape)) if len(numbers) == 1 else numbers
        raise arguments.wrong_type(
            request, "padding", "a tuple of integers", *filter(None, [meant])
        )
    arguments.need_pairs(request, "padding", given)
    return _PADDING.order.pairs(given or (0, 0))


def _need_spatial_axes(request: Request, pairs: Pairs, mode: PadMode) -> None:
    """The kernel that copies cells pads every axis after the batch and the channels."""
    rank, ndim = len(pairs), len(request.shape)
    if rank in (RANKS[:2] if mode == "reflect" else RANKS) and ndim - rank in (1, 2):
        return
    whole = [_with_pads(request, [(0, 0)] * (ndim - 2 - rank) + pairs)] if ndim - rank > 2 else []
    raise invalid_call(
        request,
        f"{mode} padding with {2 * rank} numbers is not defined for a {ndim}-D input",
        *whole,
        replace(request, shape=(1,) * (rank + 2 - ndim) + request.shape),
        advice="It takes 2 numbers for a 2-D or 3-D input, and 4 for 3-D or 4-D. Replicate and "
        "circular padding take 6 for 4-D or 5-D, and nn.ReflectionPad3d reflects there.",
    )


def _lower(request: Request, mode: PadMode | None = None) -> Plan:
    """A cell has its own `mode`."""
    pairs = _pairs(request)
    if mode and len(pairs) != request.rank and mode != "reflect":
        raise Error(f"{request.name} is covered only with {2 * request.rank} numbers. Use ops.pad.")
    chosen: PadMode = mode or (
        "replicate" if request["mode"] == "edge" else arguments.choice(request, "mode")
    )
    if chosen != "constant" and request.get("value") is not None:
        raise invalid_call(request, f'mode="{chosen}" takes no value', request.changed(value=None))
    if len(pairs) > len(request.shape):
        cause = f"{request.name} pads {len(pairs)} axes, and the input has {len(request.shape)}"
        shape = (1,) * (len(pairs) + 2 - len(request.shape)) + request.shape
        raise invalid_call(request, cause, replace(request, shape=shape))
    if chosen == "circular" and min(map(min, pairs)) < 0:
        raise Error("Circular padding with a crop is not covered. Crop in a call of its own.")
    if mode == "reflect":
        _need_no_crop(request, "padding", pairs)
    elif chosen != "constant":
        _need_spatial_axes(request, pairs, chosen)
    sides = [(f"padding[{2 * i}]", f"padding[{2 * i + 1}]") for i in range(len(pairs))]
    return _plan(request, pairs, chosen, sides[::-1])


def _cells() -> Iterator[Operator]:
    modes: dict[str, PadMode] = {
        "Constant": "constant",
        "Reflection": "reflect",
        "Replication": "replicate",
    }
    for kind, mode in modes.items():
        value = [replace(_VALUE, default=REQUIRED)] if mode == "constant" else []
        lower = partial(_lower, mode=mode)
        for rank in RANKS:
            yield operator(f"nn.{kind}Pad{rank}d", f"{kind} pad", (_PADDING, *value), lower, rank)
    yield operator("nn.ZeroPad2d", "Constant pad", (_PADDING,), partial(_lower, mode="constant"), 2)


_MODE = params.choice("mode", ("constant", "reflect", "replicate", "circular"), _HOLDS)
_MIRROR = params.choice("mode", tuple(_MIRRORS), _HOLDS)
OPERATORS = (
    operator("ops.pad", "Pad", (_PADDING, _MODE, _VALUE), _lower),
    operator("nn.Pad", "nn.Pad", (_PADDINGS, _MIRROR), _lower_every_axis, 2),
    operator("ops.Pad", "nn.Pad", (_PADDINGS,), _lower_every_axis),
    *_cells(),
)
