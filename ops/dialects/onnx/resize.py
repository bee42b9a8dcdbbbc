"""Resize, for nearest and linear."""

from functools import partial
from typing import Any

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted
from stridelens.ops.compute.formats import INTEGERS
from stridelens.ops.compute.reductions.resampling import Resample
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.placed_axes import ResizeAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, tensors
from stridelens.ops.operators.invalid_calls import invalid_call, quoted
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, Param
from stridelens.ops.symbolic import sizes as symbolic

from .checks import INPUT, chosen_dimensions
from .framework import FLOAT_OPSETS, node
from .opsets import as_input, since

_MAPPING = "coordinate_transformation_mode"
_PLACINGS = {
    "half_pixel": "the outer edges line up, not the centres of the corner cells",
    "half_pixel_symmetric": "the centres of the input and the output line up",
    "pytorch_half_pixel": "the outer edges line up, and a single output samples the first cell",
    "align_corners": "the first and last outputs sample the first and last inputs",
    "asymmetric": "the first output samples the first input, so sampling is biased to the start",
}
_ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
_FIRST_OPSET_WITH_MAPPINGS = 11


def _check_covered(request: Request) -> None:
    uncovered = {"mode": "cubic", _MAPPING: "tf_crop_and_resize", "antialias": 1}
    for name, value in uncovered.items():
        if request[name] == value:
            raise Error(
                f"Resize with {quoted(request, name)} is not covered. Use nearest or linear."
            )
    if (
        request[_MAPPING] == "tf_half_pixel_for_nn"
        or (request["opset"] or 99) < _FIRST_OPSET_WITH_MAPPINGS
    ):
        raise Error(
            "Resize at opset 10 and tf_half_pixel_for_nn are not covered. Use a later opset."
        )


def _scales(request: Request, count: int) -> list[float]:
    given = request["scales"]
    if not isinstance(given, list) or not all(isinstance(each, int | float) for each in given):
        meant = [[1, 1, *[given] * (count - 2)]] if isinstance(given, int | float) else []
        raise arguments.wrong_type(request, "scales", "a list of numbers", *meant)
    if len(given) != count or not all(0 < each <= limits.SIZE.most for each in given):
        cause = f"{quoted(request, 'scales')} is not {counted(count, 'number')} above 0"
        raise invalid_call(
            request,
            cause,
            request.changed(scales=([1] * count + given)[-count:]),
            advice="It has one for each axis.",
        )
    return [float(np.float32(each)) for each in given]


def _wanted(request: Request, lengths: Shape) -> tuple[Shape, list[float]]:
    """The size and the scale of each axis that the node speaks of."""
    if bool(request["scales"]) == bool(request["sizes"]):
        other = (
            request.changed(scales=None)
            if request["scales"]
            else request.changed(scales=[1] * len(lengths))
        )
        raise invalid_call(request, "Resize takes exactly one of scales and sizes", other)
    if request["scales"]:
        scales = _scales(request, len(lengths))
        return tuple(map(size_rules.times_float32, lengths, scales)), scales
    sizes = arguments.integers(request, "sizes", (len(lengths),), scalar=False)
    scales = [size / n for size, n in zip(sizes, lengths, strict=True)]
    policy = arguments.choice(request, "keep_aspect_ratio_policy")
    if policy == "stretch":
        return sizes, scales
    scale = min(scales) if policy == "not_larger" else max(scales)
    return tuple(int(scale * n + 0.5) for n in lengths), [scale] * len(lengths)


@symbolic.muted
def _axis(request: Request, length: int, count: int, scale: float) -> ResizeAxis:
    mapping, method = request[_MAPPING], request["mode"]
    make = partial(ResizeAxis.of, length, count, method, rounding=request["nearest_mode"])
    if mapping == "align_corners":
        return make((length - 1) / (count - 1) if count > 1 else 0)
    if mapping == "asymmetric" or (mapping == "pytorch_half_pixel" and count == 1):
        return make(1 / scale)
    origin = (length - count / scale) / 2 if mapping == "half_pixel_symmetric" else 0
    return make(1 / scale, centre=0.5, origin=round(symbolic.plain(origin), 9))


def _lower(request: Request) -> Plan:
    _check_covered(request)
    for name in ("mode", _MAPPING, "nearest_mode"):
        arguments.choice(request, name)
    tensors.need_cells(request, request.shape)
    dimensions = chosen_dimensions(request)
    sizes, scales = _wanted(request, tuple(request.shape[dim] for dim in dimensions))
    if not all(symbolic.must_reach(size, 1) for size in sizes):
        at_least_one = request.changed(scales=None, sizes=[max(1, size) for size in sizes])
        raise invalid_call(request, f"The output would have the sizes {sizes}", at_least_one)
    if request["mode"] == "linear" and request.dtype in INTEGERS:
        raise Error(
            "A linear Resize of integers is not covered: runtimes round it differently. Use floats."
        )
    wanted = dict(zip(dimensions, zip(sizes, scales, strict=True), strict=True))
    # Batch and channel axes that stay as they are are not drawn.
    drawn = 2 if len(request.shape) > 2 else 0
    first = min([drawn, *(dim for dim, (_, scale) in wanted.items() if dim < drawn and scale != 1)])
    sized = []
    for dim, length in list(enumerate(request.shape))[first:]:
        count, scale = wanted.get(dim, (length, 1))
        steps = [size_rules.scaled(length, scale, count)] if request["scales"] else []
        sized.append(size_rules.resized(_axis(request, length, count, scale), *steps))
    return planning.plan_of(request, sized, Resample(_PLACINGS[request[_MAPPING]]))


def _example(rank: int) -> tuple[dict[str, Any], Shape]:
    return {"scales": [1, 1, *[2] * rank]}, (1, 1, *params.SMALL_INPUTS[rank])


_PARAMS = (
    INPUT,
    as_input(
        Param("roi", Kind.OTHER, None, "Only for tf_crop_and_resize, which is not covered."),
        "float32",
    ),
    as_input(
        Param(
            "scales",
            Kind.OTHER,
            None,
            "Output cells for each input cell, on every axis.",
            "scale_factor",
            excludes=("sizes",),
        ),
        "float32",
    ),
    as_input(
        params.size_wanted(
            "sizes", "The output's size on every axis.", None, minimum=1, excludes=("scales",)
        ),
        "int64",
    ),
    params.choice(
        "mode", ("nearest", "linear"), "How an output is made from its neighbours.", "method"
    ),
    since(
        params.choice(_MAPPING, tuple(_PLACINGS), "How each output's sampling point is computed."),
        half_pixel_symmetric=19,
    ),
    params.choice("nearest_mode", _ROUNDINGS, "Which cell is the nearest."),
    since(Param("axes", Kind.OTHER, None, "The axes to resize; None means all.", "axes"), 18),
    since(
        params.choice(
            "keep_aspect_ratio_policy",
            ("stretch", "not_larger", "not_smaller"),
            "With sizes: scale all axes alike.",
        ),
        18,
    ),
    since(Param("antialias", Kind.OTHER, 0, "Not covered."), 18),
    *params.ignored("cubic_coeff_a", "exclude_outside", "extrapolation_value"),
)
_DTYPES = {**dict.fromkeys((*FLOAT_OPSETS, *INTEGERS), 10), "bfloat16": 13}
OPERATORS = (node("Resize", _PARAMS, _lower, 10, _DTYPES, example=_example),)
