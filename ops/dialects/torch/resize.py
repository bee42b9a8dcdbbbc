"""nn.Upsample, F.interpolate and their older names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.resampling import Resample
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.placed_axes import Method, ResizeAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, changes, params, planning, tensors
from stridelens.ops.operators.invalid_calls import invalid_call, quoted
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind, Param
from stridelens.ops.symbolic import sizes as symbolic

from .adaptive import adaptive_plan
from .framework import TORCH

_LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
_RANK_OF = {"linear": 1, "bilinear": 2, "trilinear": 3, "bicubic": 2}
_SMALL_PICTURE = 128  # height plus width, up to which PyTorch uses another CPU kernel
_KERNELS_DISAGREE = (
    "PyTorch's own kernels disagree where scale_factor rounds down to the same or twice the size: "
    "its backward pass and some forward kernels then ignore the fraction. This is its forward "
    "result on a contiguous CPU tensor, and that result's gradient. Give size to settle it."
)
_SIZE = params.size_wanted(
    "size",
    "The output's size.",
    None,
    minimum=1,
    excludes=("scale_factor", "recompute_scale_factor"),
)
_SCALE = Param(
    "scale_factor",
    Kind.NUMBER,
    None,
    "Output cells for each input cell.",
    "scale_factor",
    excludes=("size",),
)
_MODE = params.choice(
    "mode",
    ("nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic", "area"),
    "How an output is made from its neighbours.",
    "method",
)
CORNERS = params.choice(
    "align_corners",
    (None, False, True),
    "Put the first and last outputs on the first and last inputs.",
)
_RECOMPUTE = params.choice(
    "recompute_scale_factor",
    (None, False, True),
    "Place outputs by the rounded size, not by scale_factor.",
)
_ANTIALIAS = Param("antialias", Kind.OTHER, False, "Not covered.")


def _scales(request: Request) -> tuple[float, ...]:
    given, rank = request["scale_factor"], request.rank
    scales = tuple(given) if isinstance(given, tuple | list) else (given,) * rank
    if not all(isinstance(scale, int | float) and math.isfinite(scale) for scale in scales):
        raise arguments.wrong_type(
            request, "scale_factor", "a number", *arguments.numbers_meant(given)[:1]
        )
    if len(scales) != rank:
        cause = (
            f"{quoted(request, 'scale_factor')} is not one number for each of {rank} spatial axes"
        )
        meant = [scales[-rank:]] if len(scales) > rank else scales[:1]
        raise invalid_call(
            request,
            cause,
            *arguments.with_values(request, "scale_factor", *meant),
            raises="ValueError",
        )
    limits.OUTPUT_SIZE.check(int(max(map(abs, scales))))
    return scales


def _wanted(request: Request) -> tuple[Shape, tuple[float, ...] | None]:
    """The output's sizes, and the scales if they gave those."""
    size, scale = request["size"], request["scale_factor"]
    if size is None and scale is None:
        cause = "Neither size nor scale_factor is given"
        raise invalid_call(request, cause, request.changed(scale_factor=2), raises="ValueError")
    if size is None:
        scales = _scales(request)
        return tuple(
            symbolic.as_whole(n * each) for n, each in zip(request.shape[2:], scales, strict=True)
        ), scales
    for name in ("scale_factor", "recompute_scale_factor"):
        if request.get(name) is not None and (name == "scale_factor" or request[name]):
            cause = f"{name} is given together with size"
            raise invalid_call(request, cause, request.changed(**{name: None}), raises="ValueError")
    if isinstance(size, tuple) and len(size) != request.rank:
        cause = (
            f"{quoted(request, 'size')} is not one number for each of {request.rank} spatial axes"
        )
        meant = [size[-request.rank :]] if len(size) > request.rank else []
        batched = replace(request, shape=(1,) * (len(size) - request.rank) + request.shape)
        advice = "The input needs a batch axis and a channel axis before them."
        raise invalid_call(
            request,
            cause,
            *arguments.with_values(request, "size", *meant),
            batched,
            raises="ValueError",
            advice=advice,
        )
    return arguments.integers(request, "size", (request.rank,)), None


def _check_mode(request: Request, mode: str) -> None:
    if _RANK_OF.get(mode, request.rank) != request.rank:
        fitting = request.changed(mode=_LINEAR[request.rank])
        batched = replace(request, shape=(1,) * (_RANK_OF[mode] - request.rank) + request.shape)
        cause = f'mode="{mode}" takes a {_RANK_OF[mode] + 2}-D input, not {request.shape}'
        raise invalid_call(request, cause, batched, fitting, raises="NotImplementedError")


@symbolic.muted
def axis_of(
    request: Request, mode: str, corners: bool, length: int, count: int, scale: float | None
) -> ResizeAxis:
    single = request.dtype != "float64" or mode not in _RANK_OF
    step = float(np.float32(length) / np.float32(count)) if single else length / count
    step = 1 / scale if scale else step
    if mode not in _RANK_OF:
        exact = mode == "nearest-exact"
        return ResizeAxis.of(
            length,
            count,
            "nearest",
            step,
            centre=0.5 * exact,
            rounding="round_prefer_ceil" if exact else "floor",
            single=True,
        )
    method: Method = "cubic" if mode == "bicubic" else "linear"
    if count == length and method == "linear":
        return ResizeAxis.of(length, count, method, 1)
    if corners:
        return ResizeAxis.of(
            length, count, method, (length - 1) / (count - 1) if count > 1 else 0, single=single
        )
    return ResizeAxis.of(length, count, method, step, centre=0.5, single=single)


@symbolic.muted
def _placing_scales(
    request: Request, mode: str, sizes: Shape, scales: tuple[float, ...] | None
) -> tuple[Sequence[float | None], tuple[str, ...]]:
    """The scale that places each axis's outputs, None where its sizes do, and a note on that."""
    if not scales or request.get("recompute_scale_factor"):
        return (None,) * request.rank, ()
    rounded = [
        None if count in (length, 2 * length) and count != length * scale else scale
        for length, count, scale in zip(request.shape[2:], sizes, scales, strict=True)
    ]
    disputed = mode == "nearest" or (mode == "bicubic" and sizes == request.shape[2:])
    if not disputed or None not in rounded:
        return scales, ()
    is_small_picture = mode == "nearest" and request.rank == 2 and sum(sizes) <= _SMALL_PICTURE
    return rounded if is_small_picture else scales, (_KERNELS_DISAGREE,)


def placing(mode: str, corners: bool) -> str:
    if mode == "nearest":
        return "nearest rounds each sampling point down, so sampling is biased to the start"
    if mode == "nearest-exact":
        return "nearest-exact takes the cell that contains the output's centre"
    if corners:
        return "align_corners puts the first and last outputs on the first and last inputs"
    return "the outer edges line up, not the centres of the corner cells"


def _lower(request: Request, mode: str = "", corners: bool | None = None) -> Plan:
    """An older name fixes the mode and the corners itself."""
    corners = request.get("align_corners", corners)
    if request.get("antialias") or request.get("mode") == "lanczos":
        raise Error("Antialiasing and Lanczos are not covered. Use a plain mode without antialias.")
    if request.get("mode") in ("nearest", "nearest-exact", "area") and corners is not None:
        cause = f"{quoted(request, 'mode')} takes no align_corners"
        raise invalid_call(request, cause, request.changed(align_corners=None), raises="ValueError")
    if request.operator.rank and len(request.shape) in (3, 5) and mode == "nearest":
        raise Error(f"{request.name} is covered only in 2-D. Use nn.Upsample.")
    if request.operator.rank:
        tensors.need_dimensions(request, 4, raises="NotImplementedError")
    if len(request.shape) not in (3, 4, 5):
        lone = not any(isinstance(request[name], tuple) for name in ("size", "scale_factor"))
        tensors.need_dimensions(
            request, 3, 4, 5, raises="NotImplementedError" if lone else "ValueError"
        )
    sizes, scales = _wanted(request)
    mode = mode or arguments.choice(request, "mode", "NotImplementedError")
    _check_mode(request, mode)
    if request.get("align_corners") is not None:
        arguments.flag(request, "align_corners")
    tensors.need_cells(request, request.shape[1:])
    if not all(symbolic.must_reach(size, int(mode != "area")) for size in sizes):
        at_least_one = changes.with_arg(
            request, request.operator.param("size"), tuple(max(1, size) for size in sizes)
        )
        raise invalid_call(request, f"The output would have the size {sizes}", at_least_one)
    if request.dtype == "uint8" and mode in ("bilinear", "bicubic"):
        raise Error(f'mode="{mode}" on uint8 is not covered: it rounds in fixed point. Use floats.')
    tensors.need_dtype(
        request,
        (*FLOATS, *(["uint8"] if mode.startswith("nearest") else [])),
        "NotImplementedError",
    )
    if mode == "area":
        return adaptive_plan(request, sizes, Average("input"), "Avg")
    placed_by, notes = _placing_scales(request, mode, sizes, scales)
    sized = []
    for index, (length, count) in enumerate(zip(request.shape[2:], sizes, strict=True)):
        steps = [size_rules.scaled(length, scales[index], count)] if scales else []
        axis = axis_of(request, mode, bool(corners), length, count, placed_by[index])
        sized.append(size_rules.resized(axis, *steps))
    return planning.plan_of(request, sized, Resample(placing(mode, bool(corners))), notes=notes)


def _example(rank: int) -> tuple[dict[str, Any], Shape]:
    return {"scale_factor": 2}, (1, 1, *params.SMALL_INPUTS[rank])


_resize = partial(Operator, framework=TORCH, family="Resize", lower=_lower, example=_example)
PARAMS = (_SIZE, _SCALE, _MODE, CORNERS, _RECOMPUTE)
OPERATORS = (
    _resize("nn.Upsample", params=(*PARAMS, params.APPLIED_INPUT)),
    _resize(
        "F.interpolate",
        params=(params.INPUT, *PARAMS, _ANTIALIAS),
        functional=True,
        aliases=("upsample",),
    ),
    *(
        _resize(
            f"nn.Upsampling{name}2d",
            family=f"Upsampling{name}2d",
            params=(replace(_SIZE, excludes=("scale_factor",)), _SCALE, params.APPLIED_INPUT),
            lower=partial(_lower, mode=name.lower(), corners=corners),
            rank=2,
        )
        for name, corners in (("Nearest", None), ("Bilinear", True))
    ),
)
