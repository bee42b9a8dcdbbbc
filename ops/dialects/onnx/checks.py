"""The attributes and checks that ONNX's window operators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from stridelens.ops.dialects.unsupported import Unsupported
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, tensors
from stridelens.ops.operators.invalid_calls import InvalidCall, invalid_call, quoted
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import (
    Kind,
    Param,
    SideOrder,
    is_integers,
)

from . import tools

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


@contextmanager
def left_to_the_runtime(raises: str) -> Iterator[None]:
    """For faults that neither the checker nor shape inference looks for."""
    try:
        yield
    except InvalidCall as invalid:
        if invalid.raises is None:
            raise
        advice = f"{invalid.advice} ONNX's checker lets this through; ONNX Runtime raises {raises}."
        raise replace(invalid, raises=raises, certain=False, advice=advice.strip()) from None


def fitted(request: Request, plan: Plan) -> Plan:
    """The plan if its windows fit, with a note on each tool that departs from it."""
    node = tools.NodeSettings.of(request)
    try:
        planning.fitting(request, plan)
    except InvalidCall as invalid:
        unfit = replace(plan, refused=True)
        raises = None
        try:
            tools.in_runtime(unfit, node)
        except Unsupported:
            raises = "InvalidArgument" if plan.filters else "Fail"
        advice = " ".join(tools.departures(unfit, node))
        raise replace(invalid, raises=raises, certain=False, advice=advice) from None
    return replace(plan, notes=(*plan.notes, *tools.departures(plan, node)))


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


def _both_paddings(request: Request) -> InvalidCall:
    cause = f"pads is given together with {quoted(request, 'auto_pad')}"
    return invalid_call(
        request, cause, request.changed(auto_pad="NOTSET"), request.changed(pads=None)
    )


def window_axes(request: Request, kernel: Shape) -> list[Axis]:
    ones = (1,) * request.rank
    pads = arguments.sides(request, "pads", scalar=False) if request["pads"] is not None else None
    inferred_strictly = request.operator.transposed and tools.NodeSettings.of(request).opset >= 11
    if request["auto_pad"] != "NOTSET" and pads and inferred_strictly:
        raise _both_paddings(request)
    with left_to_the_runtime("Fail"):
        auto_pad = arguments.choice(request, "auto_pad")
        if auto_pad != "NOTSET" and pads and request.operator.has_weight:
            raise _both_paddings(request)
    if auto_pad != "NOTSET" and pads and any(map(any, pads)):
        advice = "The specification forbids that. Inference follows pads, and the runtime auto_pad."
        raise replace(_both_paddings(request), raises=None, advice=advice)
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


def chosen_dimensions(request: Request) -> list[int]:
    ndim, axes = len(request.shape), request["axes"]
    if axes is None:
        return list(range(ndim))
    if not is_integers(axes):
        raise arguments.wrong_type(
            request, "axes", "a list of integers", arguments.numbers_meant(axes) or None
        )
    dimensions = [axis % ndim for axis in axes if -ndim <= axis < ndim]
    if len(set(dimensions)) != len(axes):
        cause = f"{quoted(request, 'axes')} repeats an axis or leaves the {ndim}-D input"
        raise invalid_call(
            request, cause, advice=f"It takes different axes from {-ndim} to {ndim - 1}."
        )
    return dimensions
