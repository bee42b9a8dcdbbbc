"""Asking each compared system about one layer, through its own API. Imports wait until used.

A layer has a kind ("max", "average", "conv" or "transposed") and the fields of `calls.plain_layer`.
"""

from functools import partial

import numpy as np

from . import calls, frameworks, onnx_tools
from .frameworks import CannotAsk


def _without(layer, *features):
    present = {
        "dilation": set(layer.dilation) != {1},
        "uneven": any(low != high for low, high in layer.pads),
        "divisor": layer.divisor,
        "groups": layer.groups > 1,
        "output_padding": any(layer.output_padding),
    }
    if any(present[feature] for feature in features):
        raise CannotAsk


def _even(layer):
    _without(layer, "uneven")
    return tuple(low for low, _ in layer.pads)


def _flat(layer):
    return tuple(side for pair in layer.pads for side in pair)


def _one(values):
    return values[0] if len(values) == 1 else values


def torch(layer, x, weight=None):
    _without(layer, "uneven", *["dilation"] * (layer.kind == "average"))
    return frameworks.run_torch(calls.as_torch(layer), x, weight)


def onnxruntime(layer, x, weight=None):
    _without(layer, "divisor")
    return onnx_tools.run(calls.as_onnx(layer), x, weight)


def onnx_inference(opset, layer, x, weight=None):
    _without(layer, "divisor")
    shape = onnx_tools.inferred_shape(calls.as_onnx(layer), x, weight, opset=opset)
    return np.zeros(shape)


def onnx_same(auto_pad, layer, x, weight=None):
    """The rows are the specification's, which the runtime follows only in part."""
    _without(layer, "dilation")
    if weight is None or any(map(int.__gt__, layer.stride, layer.kernel)):
        raise CannotAsk
    call = calls.as_onnx(layer, auto_pad=auto_pad, pads=None, output_padding=None)
    return onnx_tools.run(call, x, weight)


def mindspore(layer, x, weight=None):
    import mindspore as ms

    rank, x = len(layer.kernel), ms.Tensor(x)
    kernel, stride, dilation = map(_one, (layer.kernel, layer.stride, layer.dilation))
    if layer.kind == "max":
        padding = _one(_even(layer))
        if rank == 1:
            pool = ms.nn.MaxPool1d(kernel, stride, "pad", padding, dilation, ceil_mode=layer.ceil)
            return pool(x).asnumpy()
        pool = getattr(ms.ops, f"max_pool{rank}d")
        return pool(x, kernel, stride, padding, dilation, ceil_mode=layer.ceil).asnumpy()
    if layer.kind == "average":
        _without(layer, "dilation", "uneven")
        extra = {"divisor_override": layer.divisor} if layer.divisor else {}
        pool = getattr(ms.ops, f"avg_pool{rank}d")
        padding = layer.pads[0][0] if rank == 1 else _flat(layer)
        return pool(x, kernel, stride, padding, layer.ceil, layer.counts, **extra).asnumpy()
    channels, name = calls.channels_of(layer), f"Conv{rank}d"
    options = {"dilation": dilation, "group": layer.groups, "weight_init": ms.Tensor(weight)}
    if layer.kind == "transposed":
        name += "Transpose"
        if rank == 1:
            _without(layer, "output_padding")
        else:
            options["output_padding"] = layer.output_padding
    padding = _even(layer)[0] if rank == 1 else _flat(layer)
    return getattr(ms.nn, name)(*channels, kernel, stride, "pad", padding, **options)(x).asnumpy()


def paddle(layer, x, weight=None):
    import paddle

    functional, rank, x = paddle.nn.functional, len(layer.kernel), paddle.to_tensor(x)
    even = all(low == high for low, high in layer.pads)
    options = {"stride": list(layer.stride), "padding": list((_even if even else _flat)(layer))}
    if weight is not None:
        name = f"conv{rank}d"
        if layer.kind == "transposed":
            name, options["output_padding"] = f"{name}_transpose", list(layer.output_padding)
        options |= {"dilation": list(layer.dilation), "groups": layer.groups}
        return getattr(functional, name)(x, paddle.to_tensor(weight), **options).numpy()
    _without(layer, "dilation")
    if layer.kind == "average":
        options["exclusive"] = not layer.counts
        options |= {"divisor_override": layer.divisor} if layer.divisor else {}
    pool = getattr(functional, f"{'max' if layer.kind == 'max' else 'avg'}_pool{rank}d")
    return pool(x, list(layer.kernel), ceil_mode=layer.ceil, **options).numpy()


def openvino(rounding, layer, x, weight=None):
    import openvino
    from openvino import opset14 as ops

    data, rounding = ops.parameter(x.shape, np.float32), rounding if layer.ceil else "floor"
    stride, dilation = list(layer.stride), list(layer.dilation)
    begin, end = map(list, zip(*layer.pads, strict=True))
    if weight is not None:
        grouped = ops.constant(weight.reshape(layer.groups, -1, *weight.shape[1:]))
        options = {"pads_begin": begin, "pads_end": end, "dilations": dilation}
        if layer.kind == "conv":
            node = ops.group_convolution(data, grouped, stride, **options)
        else:
            options["output_padding"] = list(layer.output_padding)
            node = ops.group_convolution_backprop_data(data, grouped, stride, **options)
    elif layer.kind == "max":
        node = ops.max_pool(data, stride, dilation, begin, end, layer.kernel, rounding)
    else:
        _without(layer, "dilation", "divisor")
        node = ops.avg_pool(data, stride, begin, end, layer.kernel, not layer.counts, rounding)
    model = openvino.Model([node.output(0)], [data])
    return openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)[0]


def tensorflow(mode, layer, x, weight=None):
    import keras
    import tensorflow as tf

    x, rank = np.moveaxis(x, 1, -1), len(layer.kernel)
    stride, dilation = list(layer.stride), list(layer.dilation)
    if weight is None:
        _without(layer, "dilation", "divisor")
        pool = tf.nn.max_pool if layer.kind == "max" else tf.nn.avg_pool
        return np.moveaxis(pool(x, list(layer.kernel), stride, mode).numpy(), -1, 1)
    weight = weight.transpose(*range(2, rank + 2), 1, 0)
    if layer.kind == "conv":
        convolve = getattr(tf.nn, f"conv{rank}d")
        y = convolve(x, weight, [1, *stride, 1], mode, dilations=[1, *dilation, 1])
    else:
        _without(layer, "groups")
        y = keras.ops.conv_transpose(x, weight, stride, mode.lower(), dilation_rate=dilation)
    return np.moveaxis(y.numpy(), -1, 1)


# These are installed with the tests, so they are asked afresh. The rest are recorded.
LIVE = {
    "torch": torch,
    "onnxruntime": onnxruntime,
    "onnx-infer-21": partial(onnx_inference, 21),
    "onnx-infer-22": partial(onnx_inference, 22),
    "onnx-same-upper": partial(onnx_same, "SAME_UPPER"),
    "onnx-same-lower": partial(onnx_same, "SAME_LOWER"),
}
RECORDED = {
    "paddle": paddle,
    "mindspore": mindspore,
    "openvino-ceil": partial(openvino, "ceil"),
    "openvino-ceil-torch": partial(openvino, "ceil_torch"),
    "tensorflow-valid": partial(tensorflow, "VALID"),
    "tensorflow-same": partial(tensorflow, "SAME"),
}
