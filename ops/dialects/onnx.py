"""ONNX's MaxPool, AveragePool, Conv, ConvTranspose and Pad, as the specification gives them."""

from dataclasses import replace
from typing import Literal

from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.reductions.padding import Pad
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, PadMode, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Reduction
from stridelens.ops.operators import arguments, changes, params, planning, tensors, weights
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.refusals import quoted, refusal
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import (
    REQUIRED,
    Kind,
    Param,
    SideOrder,
    both_sides,
    is_integers,
    literal,
)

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
        "auto_pad",
        ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"),
        "Work out pads.",
        "pad_mode",
        "NOTSET",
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
    opset, operator = arguments.integer(request, "opset"), request.operator
    needs = {
        name: since
        for name, since in _SINCE_OPSET.get(operator.family, {}).items()
        if request[name] != operator.param(name).default
    }
    if request.get("mode") == "wrap":
        needs["mode"] = _FIRST_OPSET_THAT_WRAPS
    for name, since in needs.items():
        if opset < since:
            cause = f"{quoted(request, name)} does not exist at opset {opset}"
            raise refusal(request, cause, request.changed(opset=since), raises="ValidationError")
    return opset


def _switch(request: Request, name: str) -> bool:
    if request[name] not in (0, 1):
        raise arguments.wrong_type(
            request, name, "0 or 1", int(arguments.truth_meant(request[name]))
        )
    return bool(request[name])


def _need_spatial_axes(request: Request) -> None:
    if len(request.shape) < 3:
        tensors.need_dimensions(request, 3, 4, 5)
    tensors.need_cells(request, request.shape[1:])


def _axes(request: Request, kernel: Shape) -> list[Axis]:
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
        tensors.need_dimensions(request, len(kernel) + 2)
    _need_spatial_axes(request)
    axes, ceil_mode = (
        _axes(request, arguments.per_axis(request, "kernel_shape")),
        _switch(request, "ceil_mode"),
    )
    plan = planning.fitting(
        request, planning.plan_of(request, _sized(request, axes, ceil_mode), reduction)
    )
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
    tensors.need_dtype(request, (*FLOATS, "int8", "uint8"), "InferenceError")
    order: Literal["tensor", "tensor-column-major"]
    order = "tensor-column-major" if _switch(request, "storage_order") else "tensor"
    return _pool(request, Max(order if _switch(request, "return_indices") else None))


def _lower_average(request: Request) -> Plan:
    tensors.need_dtype(request, FLOATS, "InferenceError")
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
    tensors.need_dtype(request, FLOATS, "InferenceError")
    tensors.need_equal_dtypes(request, "InferenceError")
    weight = weights.weight_shape(request)
    weights.need_kernel_of_weight(request, "kernel_shape", weight)
    groups, bias = arguments.integer(request, "group"), bool(request["bias"])
    conv = weights.convolution(request, weight, request.shape[1], groups, transposed, bias=bias)
    return conv, _axes(request, weight[2:])


def _lower_conv(request: Request) -> Plan:
    conv, axes = _convolution(request, transposed=False)
    return planning.fitting(request, planning.plan_of(request, _sized(request, axes), conv))


def _lower_conv_transpose(request: Request) -> Plan:
    conv, axes = _convolution(request, transposed=True)
    given_back = arguments.per_axis(request, "output_padding", (0,) * request.rank)
    weights.need_output_padding_below(request, "output_padding", axes, given_back)
    auto_pad = request["auto_pad"]
    sizes = None
    if request["output_shape"] is not None:
        lengths = (request.rank + 2, request.rank)
        sizes = arguments.integers(request, "output_shape", lengths, scalar=False)[-request.rank :]
    elif auto_pad.startswith("SAME"):
        sizes = tuple(axis.length * axis.stride for axis in axes)
    if sizes is None:
        sized = list(map(size_rules.transposed, axes, given_back))
    else:
        odd_at_start = [auto_pad != "SAME_UPPER"] * request.rank
        sized = list(map(size_rules.transposed_to, axes, sizes, odd_at_start, given_back))
    return planning.fitting(request, planning.plan_of(request, sized, conv))


def _padded_dimensions(request: Request) -> list[int]:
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
        raise refusal(request, cause, advice=f"It takes different axes from {-ndim} to {ndim - 1}.")
    return dimensions


def _lower_pad(request: Request) -> Plan:
    _check_opset(request)
    ndim, dimensions = len(request.shape), _padded_dimensions(request)
    flat = arguments.integers(request, "pads", (2 * len(dimensions),), scalar=False)
    mode = _PAD_MODES[arguments.choice(request, "mode")]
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
            less = [changes.crop_leaving_a_cell(axes[each]) for each in dimensions]
            raise refusal(request, cause, request.changed(pads=_PADS.order.written(less)))
    # Unpadded batch and channel axes are not drawn.
    most_leading = 2 if ndim > 2 else 0
    first = min([most_leading, *(i for i, pair in enumerate(pads) if any(pair))])
    reduction = Pad(arguments.fill(request, "constant_value"), tuple(sides[first:]))
    return planning.plan_of(request, [size_rules.padded(axis) for axis in axes[first:]], reduction)


def _snippet(request: Request, plan: Plan) -> str:
    call = request.call
    dtype = f"np.{plan.dtype}"
    feeds = {"x": f"np.ones({plan.input_shape}, {dtype})"}
    if plan.filters:
        feeds["w"] = f"np.ones({plan.filters.weight_shape}, {dtype})"
    if plan.filters and plan.filters.bias:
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
    permute="a Transpose with the perm {order}",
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
    Operator(
        f"onnx.{name}",
        ONNX,
        name,
        (*signature, *_ENDING),
        lower,
        functional=True,
        transposed=lower is _lower_conv_transpose,
    )
    for name, signature, lower in (
        ("MaxPool", (*_POOL, *_MAX_ONLY), _lower_max),
        ("AveragePool", (*_POOL, replace(params.COUNT_INCLUDE_PAD, default=0)), _lower_average),
        ("Conv", _CONV, _lower_conv),
        ("ConvTranspose", (*_CONV, *_TRANSPOSED_ONLY), _lower_conv_transpose),
        ("Pad", _PAD, _lower_pad),
    )
)
