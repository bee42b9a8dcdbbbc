"""The attributes and checks that ONNX's window operators share."""

from dataclasses import replace

from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.operators import arguments, params, tensors
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.refusals import quoted, refusal
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import (
    Kind,
    Param,
    SideOrder,
)

INPUT = replace(params.INPUT, default=True, aliases=("x", "data"))
KERNEL = replace(params.KERNEL, name="kernel_shape")
PADS = Param(
    "pads",
    Kind.SIDES,
    None,
    "Every axis's start, then every axis's end.",
    "padding",
    0,
    order=SideOrder.BEGINS_THEN_ENDS,
)
STRIDES = replace(params.STRIDE, name="strides", default=None)
DILATIONS = replace(params.DILATION, name="dilations", default=None)
AUTO_PAD = params.choice(
    "auto_pad",
    ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"),
    "Work out pads.",
    "pad_mode",
    "NOTSET",
)
CEIL_MODE = replace(params.CEIL_MODE, default=0)


def switch(request: Request, name: str) -> bool:
    if request[name] not in (0, 1):
        raise arguments.wrong_type(
            request, name, "0 or 1", int(arguments.truth_meant(request[name]))
        )
    return bool(request[name])


def need_spatial_axes(request: Request) -> None:
    if len(request.shape) < 3:
        tensors.need_dimensions(request, 3, 4, 5)
    tensors.need_cells(request, request.shape[1:])


def window_axes(request: Request, kernel: Shape) -> list[Axis]:
    ones = (1,) * request.rank
    pads = arguments.sides(request, "pads", scalar=False) if request["pads"] is not None else None
    if arguments.choice(request, "auto_pad") != "NOTSET" and pads and any(map(any, pads)):
        cause = f"pads is given together with {quoted(request, 'auto_pad')}"
        raise refusal(
            request, cause, request.changed(auto_pad="NOTSET"), request.changed(pads=None)
        )
    stride, dilation = (
        arguments.per_axis(request, "strides", ones),
        arguments.per_axis(request, "dilations", ones),
    )
    return axes_of(request.shape[2:], kernel, stride, dilation, pads)


def window_sizes(
    request: Request, axes: list[Axis], ceil_mode: bool = False
) -> list[size_rules.Sized]:
    auto_pad = request["auto_pad"]
    if auto_pad.startswith("SAME"):
        return [size_rules.same(axis, odd_at_start=auto_pad == "SAME_LOWER") for axis in axes]
    # The specification's two formulas for VALID give the same number.
    return [size_rules.pooled(axis, ceil_mode and auto_pad == "NOTSET") for axis in axes]
