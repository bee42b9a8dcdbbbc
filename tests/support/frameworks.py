"""Running the test suite's own calls in the real frameworks. Each is imported only when used."""

import warnings
from types import SimpleNamespace

import numpy as np


def run_torch(call, x, weight=None, bias=None):
    import torch

    x, w, b = (None if t is None else torch.from_numpy(np.array(t)) for t in (x, weight, bias))
    module, applied, arguments = call.partition(")(")
    names = {"nn": torch.nn, "F": torch.nn.functional, "x": x, "w": w, "b": b}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        result = eval(module + applied[:1], names)
        if isinstance(result, torch.nn.Module):
            for name, tensor in (("weight", w), ("bias", b)):
                if getattr(result, name, None) is not None:
                    getattr(result, name).data = tensor
            result = eval(f"layer({arguments or 'x)'}", names | {"layer": result})
    return tuple(t.numpy() for t in result) if isinstance(result, tuple) else result.numpy()


def onnx_model(call, x, weight=None, bias=None, opset=22):
    from onnx import helper, numpy_helper

    op_type = call.removeprefix("onnx.").partition("(")[0]
    attributes = eval(call, {"onnx": SimpleNamespace(**{op_type: dict})})
    constants = {"w": weight, "b": bias} if "Conv" in op_type else {}
    if op_type == "Pad":
        constants["pads"] = np.array(attributes.pop("pads"), np.int64)
        constants["value"] = np.array(attributes.pop("constant_value", 0), x.dtype)
        if "axes" in attributes:
            constants["axes"] = np.array(attributes.pop("axes"), np.int64)
    stored = [numpy_helper.from_array(a, name) for name, a in constants.items() if a is not None]
    outputs = ["y", "indices"][: 1 + attributes.pop("return_indices", 0)]
    node = helper.make_node(op_type, ["x", *(t.name for t in stored)], outputs, **attributes)
    x_info = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
    infos = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph([node], "test", [x_info], infos, stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def onnx_session(model):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run_onnx(call, x, weight=None, bias=None, opset=22):
    results = onnx_session(onnx_model(call, x, weight, bias, opset)).run(None, {"x": x})
    return tuple(results) if len(results) > 1 else results[0]


def inferred_shape(call, x, weight=None, opset=22):
    import onnx

    model = onnx.shape_inference.infer_shapes(
        onnx_model(call, x, weight, None, opset), strict_mode=True
    )
    return tuple(dim.dim_value for dim in model.graph.output[0].type.tensor_type.shape.dim)


def run_keras(call, x, weight=None, bias=None):
    import keras

    layer = eval(call, {"keras": keras, "x": x})
    if not isinstance(layer, keras.Layer):
        return np.asarray(layer)
    if "Conv" in call:
        layer.build(x.shape)
        layer.set_weights([weight, bias][: len(layer.weights)])
    return np.asarray(layer(x))


def run_mindspore(call, x, weight):
    import mindspore

    return eval(call, {"mindspore": mindspore})(
        mindspore.Tensor(x), mindspore.Tensor(weight)
    ).asnumpy()


def pool_mindspore(x, kind, kernel, stride, padding, ceil, count_include_pad=True):
    import mindspore

    x = mindspore.Tensor(x)
    if kind == "max":
        return mindspore.ops.max_pool2d(x, kernel, stride, padding, ceil_mode=ceil).asnumpy()
    sides = (padding[0], padding[0], padding[1], padding[1])
    return mindspore.ops.avg_pool2d(x, kernel, stride, sides, ceil, count_include_pad).asnumpy()


def pool_paddle(x, kind, kernel, stride, padding, ceil, count_include_pad=True):
    import paddle

    extra = {"exclusive": not count_include_pad} if kind == "avg" else {}
    pool = getattr(paddle.nn.functional, f"{kind}_pool2d")
    return pool(paddle.to_tensor(x), kernel, stride, padding, ceil_mode=ceil, **extra).numpy()


def pool_openvino(rounding, x, kind, kernel, stride, padding, ceil, count_include_pad=True):
    import openvino
    from openvino import opset14

    data, rounding = opset14.parameter(x.shape, np.float32), rounding if ceil else "floor"
    if kind == "max":
        node = opset14.max_pool(data, stride, [1, 1], padding, padding, kernel, rounding)
    else:
        node = opset14.avg_pool(
            data, stride, padding, padding, kernel, not count_include_pad, rounding
        )
    model = openvino.Model([node.output(0)], [data])
    return openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)[0]


def pool_tensorflow(mode, x, kind, kernel, stride, **_):
    import tensorflow as tf

    pool = getattr(tf.nn, f"{kind}_pool2d")
    return pool(x.transpose(0, 2, 3, 1), kernel, stride, mode).numpy().transpose(0, 3, 1, 2)


def _onnx_pool(kind, kernel, stride, padding, ceil, count_include_pad=True):
    name, extra = (
        ("MaxPool", "")
        if kind == "max"
        else ("AveragePool", f", count_include_pad={int(count_include_pad)}")
    )
    return (
        f"onnx.{name}(kernel_shape={kernel}, strides={stride}, pads={padding * 2}, "
        f"ceil_mode={int(ceil)}{extra})"
    )


def pool_onnxruntime(x, **layer):
    return run_onnx(_onnx_pool(**layer), x)


def pool_onnx_inference(opset, x, **layer):
    return np.zeros(inferred_shape(_onnx_pool(**layer), x, opset=opset))
