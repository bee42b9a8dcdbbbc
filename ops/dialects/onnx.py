"""ONNX's MaxPool, AveragePool, Conv, ConvTranspose and Pad, as the specification gives them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, PadMode, Shape
from stridelens.ops.geometry.plan import Average, Conv, Max, Pad, Plan, Reduction
from stridelens.ops.operators import params
from stridelens.ops.operators.request import Request, axes_of, both_sides
from stridelens.ops.operators.signature import (
    REQUIRED,
    Framework,
    Kind,
    Operator,
    Param,
    SideOrder,
    is_integers,
    literal,
)

if TYPE_CHECKING:
    from stridelens.ops.layers.layer import Layer

_FIRST_OPSET_THAT_INFERS_THE_DROP = 22
_SNIPPET_OPSET = 22
_PAD_MODES: dict[str, PadMode] = {
    "constant": "constant",
    "reflect": "reflect",
    "edge": "replicate",
    "wrap": "circular",
}
_SINCE_OPSET = {
    "MaxPool": {"storage_order": 8, "return_indices": 8, "ceil_mode": 10, "dilations": 10},
    "AveragePool": {"count_include_pad": 7, "ceil_mode": 10, "dilations": 19},
    "Pad": {"axes": 18},
}
_FIRST_OPSET_THAT_WRAPS = 19

_INPUT = replace(params.INPUT, default=True, aliases=("x", "data"))
_OPERANDS = (_INPUT, replace(params.WEIGHT, default=True), replace(params.BIAS, aliases=("b",)))
_KERNEL = replace(params.KERNEL, name="kernel_shape")
_PADS = Param(
    "pads",
    Kind.SIDES,
    None,
    "Every axis's start, then every axis's end.",
    "padding",
    0,
    order=SideOrder.BEGINS_THEN_ENDS,
)
_WINDOW = (
    replace(params.STRIDE, name="strides", default=None),
    _PADS,
    replace(params.DILATION, name="dilations", default=None),
    params.choice(
        "auto_pad", ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"), "Work out pads.", "pad_mode"
    ),
)
_CEIL_MODE = replace(params.CEIL_MODE, default=0)
_GROUP = replace(params.GROUPS, name="group")
_ENDING = (
    Param("opset", Kind.INTEGER, None, "The operator set; None means the newest.", minimum=1),
    *params.ignored("name"),
)


def _check_opset(request: Request) -> int | None:
    if request["opset"] is None:
        return None
    opset, operator = request.integer("opset"), request.call.operator
    needs = {
        name: since
        for name, since in _SINCE_OPSET.get(operator.family, {}).items()
        if request[name] != operator.param(name).default
    }
    if request.get("mode") == "wrap":
        needs["mode"] = _FIRST_OPSET_THAT_WRAPS
    for name, since in needs.items():
        if opset < since:
            cause = f"{request.quoted(name)} does not exist at opset {opset}"
            raise request.refusal(cause, f"Use opset={since} or later.", "ValidationError")
    return opset


def _switch(request: Request, name: str) -> bool:
    if request[name] not in (0, 1):
        raise request.wrong_type(name, "0 or 1", 1)
    return bool(request[name])


def _need_spatial_axes(request: Request) -> None:
    if len(request.shape) < 3:
        request.need_dimensions(3, 4, 5)
    request.need_cells(request.shape[1:])


def _axes(request: Request, kernel: Shape) -> list[Axis]:
    ones = (1,) * request.rank
    pads = request.sides("pads", scalar=False) if request["pads"] is not None else None
    if request.choice("auto_pad") != "NOTSET" and pads and any(map(any, pads)):
        cause = f"pads is given together with {request.quoted('auto_pad')}"
        raise request.refusal(cause, "Leave one of them out.")
    stride, dilation = request.per_axis("strides", ones), request.per_axis("dilations", ones)
    return axes_of(request.shape[2:], kernel, stride, dilation, pads)


def _sized(request: Request, axes: list[Axis], ceil_mode: bool = False) -> list[size_rules.Sized]:
    auto_pad = request["auto_pad"]
    if auto_pad.startswith("SAME"):
        return [size_rules.same(axis, odd_at_start=auto_pad == "SAME_LOWER") for axis in axes]
    # The specification's two formulas for VALID give the same number.
    return [size_rules.pooled(axis, ceil_mode and auto_pad == "NOTSET") for axis in axes]


def _pool(request: Request, reduction: Reduction) -> Plan:
    opset = _check_opset(request)
    kernel = request["kernel_shape"]
    if is_integers(kernel) and kernel:
        request.need_dimensions(len(kernel) + 2)
    _need_spatial_axes(request)
    axes, ceil_mode = (
        _axes(request, request.per_axis("kernel_shape")),
        _switch(request, "ceil_mode"),
    )
    plan = request.fitting(request.plan(_sized(request, axes, ceil_mode), reduction))
    notes = []
    if opset and opset < _FIRST_OPSET_THAT_INFERS_THE_DROP and any(a.dropped for a in plan.axes):
        declared = (*plan.leading, *(axis.total for axis in plan.axes))
        notes.append(
            f"At opset {opset}, shape inference declares {declared}: it keeps the dropped window. "
            f"Use opset {_FIRST_OPSET_THAT_INFERS_THE_DROP}, or explicit pads with ceil_mode=0."
        )
    if ceil_mode and request["auto_pad"] == "VALID":
        notes.append("The specification rounds VALID down even with ceil_mode=1; runtimes may not.")
    if any(max(axis.low, axis.high) >= axis.kernel for axis in plan.axes):
        notes.append("ONNX Runtime refuses pads that are not smaller than kernel_shape.")
    return replace(plan, notes=tuple(notes))


def _lower_max(request: Request) -> Plan:
    request.need_dtype((*FLOATS, "int8", "uint8"), "InferenceError")
    order: Literal["tensor", "tensor-column-major"]
    order = "tensor-column-major" if _switch(request, "storage_order") else "tensor"
    return _pool(request, Max(order if _switch(request, "return_indices") else None))


def _lower_average(request: Request) -> Plan:
    request.need_dtype(FLOATS, "InferenceError")
    # ONNX's conformance cases and reference evaluator count the cells past the edge too.
    counts_all = _switch(request, "count_include_pad")
    plan = _pool(request, Average("kernel" if counts_all else "input"))
    if not counts_all or not any(axis.overhang for axis in plan.axes):
        return plan
    note = (
        "The specification divides by the whole kernel; "
        "ONNX Runtime leaves out cells past the edge."
    )
    return replace(plan, notes=(*plan.notes, note))


def _convolution(request: Request, transposed: bool) -> tuple[Conv, list[Axis]]:
    _check_opset(request)
    _need_spatial_axes(request)
    request.need_dtype(FLOATS, "InferenceError")
    request.need_equal_dtypes("InferenceError")
    weight = request.weight_shape()
    if request.per_axis("kernel_shape", weight[2:]) != weight[2:]:
        cause = f"{request.quoted('kernel_shape')} disagrees with the weight {weight}"
        raise request.refusal(cause, f"Use kernel_shape={list(weight[2:])}.")
    groups, bias = request.integer("group"), bool(request["bias"])
    conv = request.convolution(weight, request.shape[1], groups, transposed, bias=bias)
    return conv, _axes(request, weight[2:])


def _lower_conv(request: Request) -> Plan:
    conv, axes = _convolution(request, transposed=False)
    return request.fitting(request.plan(_sized(request, axes), conv))


def _lower_conv_transpose(request: Request) -> Plan:
    conv, axes = _convolution(request, transposed=True)
    given_back = request.per_axis("output_padding", (0,) * request.rank)
    request.need_output_padding_below("output_padding", axes, given_back)
    auto_pad = request["auto_pad"]
    sizes = None
    if request["output_shape"] is not None:
        lengths = (request.rank + 2, request.rank)
        sizes = request.integers("output_shape", lengths, scalar=False)[-request.rank :]
    elif auto_pad.startswith("SAME"):
        sizes = tuple(axis.length * axis.stride for axis in axes)
    if sizes is None:
        sized = list(map(size_rules.transposed, axes, given_back))
    else:
        odd_at_start = [auto_pad != "SAME_UPPER"] * request.rank
        sized = list(map(size_rules.transposed_to, axes, sizes, odd_at_start, given_back))
    return request.fitting(request.plan(sized, replace(conv, given_back=given_back)))


def _padded_dimensions(request: Request) -> list[int]:
    ndim, axes = len(request.shape), request["axes"]
    if axes is None:
        return list(range(ndim))
    if not is_integers(axes):
        raise request.wrong_type("axes", "a list of integers", [-1])
    dimensions = [axis % ndim for axis in axes if -ndim <= axis < ndim]
    if len(set(dimensions)) != len(axes):
        cause = f"{request.quoted('axes')} repeats an axis or leaves the {ndim}-D input"
        raise request.refusal(cause, f"Use different axes from {-ndim} to {ndim - 1}.")
    return dimensions


def _lower_pad(request: Request) -> Plan:
    _check_opset(request)
    ndim, dimensions = len(request.shape), _padded_dimensions(request)
    flat = request.integers("pads", (2 * len(dimensions),), scalar=False)
    mode = _PAD_MODES[request.choice("mode")]
    pads, sides = both_sides((0,) * ndim), [("", "")] * ndim
    for i, (dimension, pair) in enumerate(zip(dimensions, _PADS.order.pairs(flat), strict=True)):
        pads[dimension], sides[dimension] = pair, (f"pads[{i}]", f"pads[{i + len(dimensions)}]")
    axes = [
        Axis(length, low=low, high=high, pad_mode=mode, crop_first=True)
        for length, (low, high) in zip(request.shape, pads, strict=True)
    ]
    for dimension, axis in enumerate(axes):
        if axis.padded < 0 or (mode != "constant" and axis.uncropped < 1 and axis.padded):
            cause = f"The crop leaves nothing of axis {dimension}"
            raise request.refusal(cause, f"Crop fewer than its {axis.length} cells.")
    # Unpadded batch and channel axes are not drawn.
    most_leading = 2 if ndim > 2 else 0
    first = min([most_leading, *(i for i, pair in enumerate(pads) if any(pair))])
    reduction = Pad(request.fill("constant_value"), tuple(sides[first:]))
    return request.plan([size_rules.padded(axis) for axis in axes[first:]], reduction)


def _snippet(layer: Layer) -> str:
    plan, call = layer.plan, layer.request.call
    dtype = f"np.{plan.dtype}"
    feeds = {"x": f"np.ones({plan.input_shape}, {dtype})"}
    if plan.conv:
        feeds["w"] = f"np.ones({plan.conv.weight_shape}, {dtype})"
    if plan.conv and plan.conv.bias:
        feeds["b"] = f"np.ones({plan.out_channels}, {dtype})"
    not_attributes = ["opset", "return_indices"]
    if isinstance(plan.reduction, Pad):
        feeds["pads"] = f"np.array({call.args['pads']}, np.int64)"
        feeds["constant_value"] = f"np.array({literal(plan.reduction.value)}, {dtype})"
        if call.args["axes"] is not None:
            feeds["axes"] = f"np.array({call.args['axes']}, np.int64)"
        not_attributes += feeds
    attributes = call.text(without=[*not_attributes, "bias"]).partition("(")[2][:-1]
    outputs = ["y", "indices"] if call.args.get("return_indices") else ["y"]
    node = [literal(call.operator.family), literal(list(feeds)), literal(outputs), attributes]
    lines = [
        "import numpy as np\nimport onnxruntime\nfrom onnx import helper\n",
        "feeds = {",
        *(f'    "{name}": {source},' for name, source in feeds.items()),
        "}",
        f"node = helper.make_node({', '.join(filter(None, node))})",
        "inputs = [",
        "    helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)",
        "    for k, a in feeds.items()",
        "]",
        "outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]",
        'graph = helper.make_graph([node], "layer", inputs, outputs)',
        f'opsets = [helper.make_opsetid("", {call.args["opset"] or _SNIPPET_OPSET})]',
        "model = helper.make_model_gen_version(graph, opset_imports=opsets)",
        "y = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]",
        f"print(y.shape)  # {plan.output_shape}",
    ]
    return "\n".join(lines)


ONNX = Framework(
    "ONNX",
    _snippet,
    type_error="ValidationError",
    keyword_error="ValidationError",
    value_error="InferenceError",
    shape_error="InferenceError",
    sequence=list,
    broadcasts=False,
    positional=False,
)
_POOL = (_INPUT, _KERNEL, *_WINDOW, _CEIL_MODE)
_CONV = (*_OPERANDS, replace(_KERNEL, default=None), *_WINDOW, _GROUP)
_MAX_ONLY = (
    Param("storage_order", Kind.FLAG, 0, "Count indices in column-major order."),
    replace(params.RETURN_INDICES, default=0, help="Stands for the node's second output."),
)
_TRANSPOSED_ONLY = (
    replace(params.OUTPUT_PADDING, default=None),
    Param("output_shape", Kind.OTHER, None, "The size wanted; it sets pads."),
)
_PAD = (
    _INPUT,
    replace(_PADS, default=REQUIRED, minimum=None),
    Param("constant_value", Kind.NUMBER, None, "The constant to pad with.", aliases=("value",)),
    Param("axes", Kind.OTHER, None, "The axes that pads speaks of; None means all.", "axes"),
    params.choice("mode", tuple(_PAD_MODES), "What the new cells hold."),
)
OPERATORS = tuple(
    Operator(f"onnx.{name}", ONNX, name, (*signature, *_ENDING), lower, functional=True)
    for name, signature, lower in (
        ("MaxPool", (*_POOL, *_MAX_ONLY), _lower_max),
        ("AveragePool", (*_POOL, replace(params.COUNT_INCLUDE_PAD, default=0)), _lower_average),
        ("Conv", _CONV, _lower_conv),
        ("ConvTranspose", (*_CONV, *_TRANSPOSED_ONLY), _lower_conv_transpose),
        ("Pad", _PAD, _lower_pad),
    )
)
