"""How each framework's code is written. Statements read x, w and b, and leave the result in x."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stridelens.ops.dialects.ascend import ASCEND
from stridelens.ops.dialects.keras import KERAS, TENSORFLOW
from stridelens.ops.dialects.mindspore import MINDSPORE, is_nn_or_ops
from stridelens.ops.dialects.onnx import ONNX
from stridelens.ops.dialects.onnx.opsets import Versioned
from stridelens.ops.dialects.onnx.tools import USUAL_OPSET
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.layers.layer import Layer
from stridelens.ops.operators.signature import Kind, literal


@dataclass(frozen=True)
class Writer:
    """The templates make a tensor from `values` and `dtype`, an array from `x`, and a padded x.

    `pad` may use `pads`, a pair for each spatial axis. `helpers` go between imports and code.
    """

    imports: tuple[str, ...]
    tensor: str
    array: str
    step: Callable[[Layer], list[str]]
    pad: str = ""
    helpers: str = ""


def _has_bias(layer: Layer) -> bool:
    return bool(layer.plan.filters and layer.plan.filters.bias)


def with_bias(steps: Sequence[Layer]) -> list[Layer]:
    """The steps, with the last convolution taking b."""
    changed = list(steps)
    last = max(index for index, step in enumerate(steps) if step.plan.filters)
    request = steps[last].request
    param = request.operator.with_role("bias")
    assert param
    changed[last] = Layer.of(request.changed(**{param.name: True}))
    return changed


def _torch_step(layer: Layer) -> list[str]:
    call = layer.request.call
    if call.operator.functional:
        return [f"x = {call}"]
    module = call.text(without=[param.name for param in call.operator.params if param.applied])
    usual = "(x, indices)" if layer.plan.reduction.takes_indices else "(x)"
    applied = str(call).removeprefix(module) or usual
    if not layer.plan.filters:
        return [f"x = {module}{applied}"]
    bias = ["layer.bias = nn.Parameter(b, requires_grad=False)"] if _has_bias(layer) else []
    weight = "layer.weight = nn.Parameter(w, requires_grad=False)"
    return [f"layer = {module}", weight, *bias, f"x = layer{applied}"]


def _keras_step(layer: Layer) -> list[str]:
    call = layer.request.call
    if not layer.plan.filters or call.operator.functional:
        return [f"x = {call}{'' if call.operator.functional else '(x)'}"]
    weights = "[w, b]" if _has_bias(layer) else "[w]"
    return [
        f"layer = {call}",
        "layer.build(x.shape)",
        f"layer.set_weights({weights})",
        "x = layer(x)",
    ]


_RUN_NODE = f'''def run(op_type, *inputs, outputs=1, opset={USUAL_OPSET}, **attributes):
    """One node, in ONNX Runtime."""
    names = ["" if a is None else f"in{{i}}" for i, a in enumerate(inputs)]
    feeds = {{name: np.asarray(a, order="C") for name, a in zip(names, inputs) if name}}
    node = helper.make_node(op_type, names, [f"out{{i}}" for i in range(outputs)], **attributes)
    given = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in feeds.items()
    ]
    wanted = [helper.make_empty_tensor_value_info(name) for name in node.output]
    graph = helper.make_graph([node], op_type, given, wanted)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])
    results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    return results[0] if outputs == 1 else tuple(results)
'''


def _onnx_step(layer: Layer) -> list[str]:
    request = layer.request
    opset = request["opset"] or USUAL_OPSET
    inputs = ["x", *(["w"] if layer.plan.filters else []), *(["b"] if _has_bias(layer) else [])]
    attributes: dict[str, object] = {}
    for param in request.operator.params:
        value, moved = (
            request[param.name],
            param.input_since if isinstance(param, Versioned) else None,
        )
        if isinstance(param, Versioned) and moved and opset >= moved:
            dtype = f"np.{param.input_dtype}" if param.input_dtype else "x.dtype"
            inputs.append("None" if value in (None, []) else f"np.array({literal(value)}, {dtype})")
        elif param.kind is Kind.TENSOR or value == param.default:
            continue
        elif param.name == "return_indices":
            attributes["outputs"] = 2
        elif moved and param.kind is Kind.NUMBER:
            attributes["value"] = float(value)  # Pad's constant, while it was an attribute
        else:
            attributes[param.name] = int(value) if isinstance(value, bool) else value
    while inputs[-1] == "None":
        inputs.pop()
    named = (f"{name}={literal(value)}" for name, value in attributes.items())
    return [f"x = run({', '.join([literal(request.operator.family), *inputs, *named])})"]


def _mindspore_step(layer: Layer) -> list[str]:
    call, is_mint = layer.request.call, not is_nn_or_ops(layer.request.operator)
    remark = ["# Most of mint runs only on Ascend."] if is_mint else []
    if call.operator.functional:
        return [*remark, f"x = {call}"]
    if not layer.plan.filters or call.operator.with_role("weight"):
        return [*remark, f"x = {call}({'x, w' if layer.plan.filters else 'x'})"]
    weight = "w.expand_dims(2)" if layer.plan.rank == 1 and not is_mint else "w"
    bias = ['layer.bias = mindspore.Parameter(b, "bias")'] if _has_bias(layer) else []
    weights = [f'layer.weight = mindspore.Parameter({weight}, "weight")', *bias]
    return [*remark, f"layer = {call}", *weights, "x = layer(x)"]


def _ascend_step(layer: Layer) -> list[str]:
    dtypes = layer.request.dtypes
    dtype = f', dtype="{",".join(dtypes)}"' if dtypes else ""
    tensors = "x, w, b" if _has_bias(layer) else "x, w"
    return [
        "# CANN has no Python form, so this follows its documented rule with stridelens.",
        f"call = {str(layer.request.call)!r}",
        f"x = stridelens.explain(call, x.shape, weight=w.shape{dtype}).run({tensors})",
    ]


_NUMPY = "import numpy as np"
WRITERS = {
    TORCH: Writer(
        ("import torch", "import torch.nn.functional as F", "from torch import nn"),
        "torch.tensor({values}, dtype=torch.{dtype})",
        "{x}.numpy()",
        _torch_step,
        "F.pad({x}, [side for pair in pads[::-1] for side in pair], value={fill})",
    ),
    ONNX: Writer(
        (_NUMPY, "import onnxruntime", "from onnx import helper"),
        'np.asarray({values}, "{dtype}")',
        "{x}",
        _onnx_step,
        'run("Pad", {x}, np.array([(0, 0), (0, 0), *pads], np.int64).T.ravel(), '
        "{x}.dtype.type({fill}))",
        _RUN_NODE,
    ),
    KERAS: Writer(
        ("import keras",),
        'keras.ops.convert_to_tensor({values}, "{dtype}")',
        "keras.ops.convert_to_numpy({x})",
        _keras_step,
        "keras.ops.pad({x}, [(0, 0), *pads, (0, 0)], constant_values={fill})",
    ),
    TENSORFLOW: Writer(
        ("import tensorflow as tf",), 'tf.constant({values}, "{dtype}")', "{x}.numpy()", _keras_step
    ),
    MINDSPORE: Writer(
        ("import mindspore",),
        "mindspore.Tensor({values}, mindspore.{dtype})",
        "{x}.asnumpy()",
        _mindspore_step,
        "mindspore.ops.pad({x}, [side for pair in pads[::-1] for side in pair], value={fill})",
    ),
    ASCEND: Writer(
        (_NUMPY, "import stridelens"), 'np.array({values}, "{dtype}")', "{x}", _ascend_step
    ),
}


def module(writer: Writer, *blocks: str) -> str:
    """Blocks of code after the imports that they use."""
    body = "\n\n\n".join(block.strip("\n") for block in (writer.helpers, *blocks) if block)
    used = set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", body))
    offered = dict.fromkeys(
        ("from math import inf", "from math import nan", _NUMPY, *writer.imports)
    )
    imports = "\n".join(line for line in offered if line.rpartition(" ")[2] in used)
    return f"{imports}\n\n{body}\n" if not body.startswith("def ") else f"{imports}\n\n\n{body}\n"
