"""ONNX's checker, shape inference and runtime on one node. Nothing here knows stridelens."""

import math
from types import SimpleNamespace

import numpy as np

_OPSET = 22
_IR_VERSION = 10
_RESIZE_INPUTS = {"scales": np.float32, "sizes": np.int64}


def _read(call):
    op_type = call.removeprefix("onnx.").partition("(")[0]
    return op_type, eval(call, {"onnx": SimpleNamespace(**{op_type: dict})})


def model_of(call, x, weight=None, bias=None, opset=None):
    from onnx import helper, numpy_helper

    op_type, attributes = _read(call)
    own_opset = attributes.pop("opset", _OPSET)
    opset = opset or own_opset
    constants = {"w": weight, "b": bias} if "Conv" in op_type else {}
    if op_type == "Pad" and opset < 11:
        attributes["value"] = float(attributes.pop("constant_value", 0))
    elif op_type == "Pad":
        constants["pads"] = np.array(attributes.pop("pads"), np.int64)
        constants["value"] = np.array(attributes.pop("constant_value", 0), x.dtype)
        if "axes" in attributes:
            constants["axes"] = np.array(attributes.pop("axes"), np.int64)
    elif op_type == "Resize":
        given = [name for name in _RESIZE_INPUTS if name in attributes]
        constants = {name: np.array(attributes.pop(name), _RESIZE_INPUTS[name]) for name in given}
    stored = [numpy_helper.from_array(a, name) for name, a in constants.items() if a is not None]
    outputs = ["y", "indices"][: 1 + attributes.pop("return_indices", 0)]
    inputs = ["x", *(t.name for t in stored)]
    if op_type == "Resize":
        inputs = ["x", "", *(name if name in constants else "" for name in _RESIZE_INPUTS)]
    node = helper.make_node(op_type, inputs, outputs, **attributes)
    x_info = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
    infos = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph([node], "test", [x_info], infos, stored)
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def session(model):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run(call, x, weight=None, bias=None, opset=None):
    results = session(model_of(call, x, weight, bias, opset)).run(None, {"x": x})
    return tuple(results) if len(results) > 1 else results[0]


def inferred_shape(call, x, weight=None, bias=None, opset=None):
    """Raises the checker's ValidationError, or else inference's InferenceError."""
    import onnx

    model = model_of(call, x, weight, bias, opset)
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = _IR_VERSION, {"": model.opset_import[0].version}
    onnx.checker.check_node(model.graph.node[0], context)
    model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    return tuple(dim.dim_value for dim in model.graph.output[0].type.tensor_type.shape.dim)


def is_allowed(call, shape):
    """By the rules of the specification that neither the checker nor the runtime enforces."""
    _, given = _read(call)
    if given.get("mode") == "wrap":
        return given.get("opset", _OPSET) >= 19
    if "auto_pad" in given and any(given.get("pads", [])):
        return False
    try:
        return specified(call, np.zeros(shape, np.float32)).size > 0
    except RuntimeError:
        return False  # no window fits


def _begins_then_ends(totals, odd_at_end):
    begins = [total // 2 if odd_at_end else total - total // 2 for total in totals]
    return begins + [total - begin for total, begin in zip(totals, begins, strict=True)]


def specified(call, x, weight=None, bias=None):
    """The specification's result: its formulas give plain pads, and PyTorch does the arithmetic.

    Neither the runtime nor the reference evaluator keeps to it for every attribute.
    """
    op_type, given = _read(call)
    if op_type == "Pad":
        return run(call, x.astype(np.float32), opset=_OPSET).astype(x.dtype)
    import torch
    from torch.nn import functional

    sizes, rank = x.shape[2:], x.ndim - 2
    kernel = given.get("kernel_shape") or weight.shape[2:]
    strides, dilations = (given.get(name, [1] * rank) for name in ("strides", "dilations"))
    spans = [d * (k - 1) + 1 for k, d in zip(kernel, dilations, strict=True)]
    auto_pad, pads = given.get("auto_pad", "NOTSET"), given.get("pads", [0] * 2 * rank)
    axes = list(zip(sizes, spans, strides, strict=True))
    y, w = (torch.tensor(np.array(a, np.float64)) for a in (x, 0 if weight is None else weight))

    def padded(tensor, pads, value=0):
        flat = [pads[axis + rank * side] for axis in range(rank)[::-1] for side in (0, 1)]
        return functional.pad(tensor, flat, value=value)

    if op_type == "ConvTranspose":
        extra = given.get("output_padding", [0] * rank)
        same = [n * s for n, _, s in axes] if auto_pad.startswith("SAME") else None
        if wanted := given.get("output_shape", same):
            rows = zip(axes, extra, wanted, strict=True)
            totals = [s * (n - 1) + more + span - size for (n, span, s), more, size in rows]
            pads = _begins_then_ends([max(0, t) for t in totals], auto_pad == "SAME_UPPER")
            extra = [more - min(0, total) for more, total in zip(extra, totals, strict=True)]
        transposed = getattr(functional, f"conv_transpose{rank}d")
        y = transposed(y, w, None, strides, 0, 0, given.get("group", 1), dilations)
        y = padded(padded(y, [0] * rank + extra), [-pad for pad in pads])
    else:
        if auto_pad.startswith("SAME"):
            totals = [max(0, (math.ceil(n / s) - 1) * s + span - n) for n, span, s in axes]
            pads = _begins_then_ends(totals, auto_pad == "SAME_UPPER")
        if given.get("ceil_mode") and auto_pad == "NOTSET":
            for axis, (n, span, s) in enumerate(axes):
                last = math.ceil((n + pads[axis] + pads[rank + axis] - span) / s)
                last -= last * s >= n + pads[axis]
                pads[rank + axis] = max(0, last * s + span - n - pads[axis])
        convolve = getattr(functional, f"conv{rank}d")
        if op_type == "Conv":
            y = convolve(padded(y, pads), w, None, strides, 0, dilations, given.get("group", 1))
        elif op_type == "MaxPool":
            lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -math.inf
            pool = getattr(functional, f"max_pool{rank}d")
            y = pool(padded(y, pads, lowest), kernel, strides, 0, dilations)
        else:
            ones = y.new_ones((x.shape[1], 1, *kernel))
            counted = padded(torch.ones_like(y), pads, given.get("count_include_pad", 0))
            sums, counts = (
                convolve(each, ones, None, strides, 0, dilations, x.shape[1])
                for each in (padded(y, pads), counted)
            )
            y = sums / counts
    return (y.numpy() + (0 if bias is None else bias.reshape(-1, *[1] * rank))).astype(x.dtype)
