"""nn.Upsample, ops.interpolate and ops.ResizeNearestNeighbor."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.wording import listed
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.resampling import Resample
from stridelens.ops.dialects.torch import resize as torch_resize
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.placed_axes import ResizeAxis, TabledCubicAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, changes, params, planning, tensors
from stridelens.ops.operators.invalid_calls import invalid_call, quoted
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, Param
from stridelens.ops.symbolic import sizes as symbolic

from . import framework
from .adaptive import adaptive_plan
from .framework import FLOATS, operator

_RANKS_OF = {
    "nearest": (1, 2, 3), "nearest-exact": (1, 2), "linear": (1,), "bilinear": (2,),
    "trilinear": (3,), "bicubic": (2,), "area": (1, 2, 3),
}  # fmt: skip
_LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}


def scales_of(request: Request) -> tuple[float, ...]:
    given = request["scale_factor"]
    scales = tuple(given) if isinstance(given, tuple | list) else (given,) * request.rank
    if not all(isinstance(s, float) and math.isfinite(s) for s in symbolic.plain(scales)):
        meant = [float(number) for number in arguments.numbers_meant(given)[:1]]
        raise arguments.wrong_type(request, "scale_factor", "a float, such as 2.0", *meant)
    if len(scales) != request.rank or min(scales) <= 0:
        cause = f"{quoted(request, 'scale_factor')} is not a number above 0 for each spatial axis"
        raise invalid_call(
            request, cause, request.changed(scale_factor=abs(scales[-1]) if scales else 1.0)
        )
    limits.OUTPUT_SIZE.check(int(max(scales)))
    return scales


def _wanted(request: Request) -> tuple[Shape, tuple[float, ...] | None]:
    """The output's sizes, and the scales if they gave those."""
    if request["size"] is None and request["scale_factor"] is None:
        meant = request.changed(scale_factor=2.0)
        raise invalid_call(request, "Neither size nor scale_factor is given", meant)
    if request["size"] is None:
        scales = scales_of(request)
        lengths = zip(request.shape[2:], scales, strict=True)
        return tuple(symbolic.as_whole(n * scale) for n, scale in lengths), scales
    for name in ("scale_factor", "recompute_scale_factor"):
        if request[name] is not None and (name == "scale_factor" or request[name]):
            cause = f"{name} is given together with size"
            raise invalid_call(request, cause, request.changed(**{name: None}))
    return arguments.per_axis(framework.with_tuples(request, "size"), "size"), None


def _mode(request: Request) -> str:
    mode: str = arguments.choice(request, "mode")
    if request.rank not in _RANKS_OF[mode]:
        ranks = listed((f"{rank + 2}-D" for rank in _RANKS_OF[mode]), "or")
        cause = f'mode="{mode}" takes a {ranks} input, not {request.shape}'
        fitting = "nearest" if mode == "nearest-exact" else _LINEAR[request.rank]
        raise invalid_call(request, cause, request.changed(mode=fitting))
    return mode


def _corners(request: Request, mode: str) -> bool:
    if request["align_corners"] is None:
        return False
    corners = arguments.flag(request, "align_corners")
    if mode in ("nearest", "nearest-exact", "area"):
        cause = f'mode="{mode}" takes no align_corners'
        raise invalid_call(request, cause, request.changed(align_corners=None))
    return corners


@symbolic.muted
def _axis(request: Request, mode: str, corners: bool, length: int, count: int) -> ResizeAxis:
    """PyTorch's sampling points, but for a lone linear output, and with other cubic weights."""
    corners = corners or (mode == "linear" and count == 1)
    axis = torch_resize.axis_of(request, mode, corners, length, count, None)
    return TabledCubicAxis(**vars(axis)) if mode == "bicubic" else axis


@symbolic.muted
def _placing_scale(mode: str, length: int, count: int, scale: float) -> float | None:
    is_whole = mode == "nearest" and count in (length, 2 * length)
    return None if is_whole else float(np.float32(scale))


def scaled_plan(request: Request, mode: str, corners: bool) -> Plan:
    """Where the kernel gets the scale itself, and holds it as a float32."""
    rows = list(zip(request.shape[2:], symbolic.pinned(scales_of(request)), strict=True))
    counts = tuple(size_rules.times_float32(length, scale) for length, scale in rows)
    _need_outputs(request, counts)
    sized = []
    for (length, scale), count in zip(rows, counts, strict=True):
        placing = _placing_scale(mode, length, count, scale)
        axis = torch_resize.axis_of(request, mode, corners, length, count, placing)
        sized.append(size_rules.resized(axis, size_rules.scaled(length, scale, count)))
    return planning.plan_of(request, sized, Resample(torch_resize.placing(mode, corners)))


def _need_outputs(request: Request, sizes: Shape) -> None:
    if not all(symbolic.must_reach(size, 1) for size in sizes):
        larger = changes.with_role(request, "size", tuple(max(1, size) for size in sizes))
        invalid = invalid_call(request, f"An output of the size {sizes} is not covered", larger)
        raise replace(invalid, raises=None)


def _lower(request: Request) -> Plan:
    tensors.need_dimensions(request, 3, 4, 5)
    (sizes, scales), mode = _wanted(request), _mode(request)
    recomputes = request["recompute_scale_factor"] and arguments.flag(
        request, "recompute_scale_factor"
    )
    if scales and not recomputes and mode != "area" and request.rank < 3:
        raise invalid_call(
            request,
            f'mode="{mode}" takes no scale_factor for a {request.rank + 2}-D input',
            request.changed(recompute_scale_factor=True),
            changes.with_role(request, "size", sizes),
        )
    corners = _corners(request, mode)
    framework.need_cells(request)
    _need_outputs(request, sizes)
    if mode == "area":
        return adaptive_plan(request, sizes, Average("input"))
    framework.need_dtype(request, (*FLOATS, "uint8") if mode.startswith("nearest") else FLOATS)
    if scales and not recomputes:
        return scaled_plan(request, mode, corners)
    sized = []
    for index, (length, count) in enumerate(zip(request.shape[2:], sizes, strict=True)):
        steps = [size_rules.scaled(length, scales[index], count)] if scales else []
        sized.append(size_rules.resized(_axis(request, mode, corners, length, count), *steps))
    return planning.plan_of(request, sized, Resample(torch_resize.placing(mode, corners)))


@symbolic.muted
def _nearest_axis(length: int, count: int, corners: bool) -> ResizeAxis:
    corners = corners and count > 1
    step = float(np.float32(length - corners) / np.float32(count - corners))
    rounding: Any = "round_prefer_ceil" if corners else "floor"
    return ResizeAxis.of(length, count, "nearest", step, rounding=rounding, single=True)


def _lower_nearest(request: Request) -> Plan:
    sizes = arguments.integers(framework.with_tuples(request, "size"), "size", (2,), scalar=False)
    arguments.need_minimum(request, "size", sizes)
    corners = arguments.flag(request, "align_corners")
    tensors.need_dimensions(request, 4)
    framework.need_cells(request)
    framework.need_dtype(request, (*FLOATS, "int64", "int32", "int16"))
    axes = (
        _nearest_axis(n, count, corners) for n, count in zip(request.shape[2:], sizes, strict=True)
    )
    placing = torch_resize.placing("" if corners else "nearest", corners)
    return planning.plan_of(request, list(map(size_rules.resized, axes)), Resample(placing))


def example(rank: int) -> tuple[dict[str, Any], Shape]:
    lengths = params.SMALL_INPUTS[rank]
    return {"size": tuple(2 * length for length in lengths)}, (1, 1, *lengths)


_SIZE = params.size_wanted("size", "The output's size.", minimum=1, scalar=False)
_CORNERS = Param("align_corners", Kind.FLAG, False, torch_resize.CORNERS.help)
OPERATORS = (
    operator("nn.Upsample", "Resize", torch_resize.PARAMS, _lower, example=example),
    operator(
        "ops.interpolate",
        "Resize",
        torch_resize.PARAMS,
        _lower,
        example=example,
        aliases=("upsample",),
    ),
    operator(
        "ops.ResizeNearestNeighbor",
        "Resize",
        (_SIZE, _CORNERS),
        _lower_nearest,
        2,
        example=example,
    ),
)
