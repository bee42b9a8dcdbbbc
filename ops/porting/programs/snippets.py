"""A script that gives, in the layer's own framework, the very values that the app shows."""

import math
import sys
from dataclasses import dataclass, field, replace

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.convolution import ACTIVATIONS, Conv
from stridelens.ops.compute.reductions.factored import Factored
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.dialects.ascend import ASCEND
from stridelens.ops.dialects.onnx import ONNX
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.layers import own_data
from stridelens.ops.layers.layer import Layer

from . import onnx_stand_ins
from .writers import WRITERS, module

FILE_NAME = "tensors.npz"
_MOST_WRITTEN_OUT = 256
_WIDTH = 80


@dataclass(frozen=True, eq=False)
class Snippet:
    """The text loads any `stored` arrays from FILE_NAME."""

    text: str
    stored: dict[str, Array] = field(default_factory=dict)


def _number(text: str) -> str:
    return text if text == "-0.0" else text.removesuffix(".0")


def _written_out(array: Array) -> str:
    if not array.size:
        return f"np.zeros({array.shape})"
    # str gives the fewest digits that read back as the same number of its dtype.
    text = np.array2string(
        array,
        _WIDTH,
        separator=", ",
        threshold=sys.maxsize,
        formatter={"float_kind": lambda value: _number(str(value))},
    )
    lines = [line for line in text.splitlines() if line]
    return lines[0] if len(lines) == 1 else "\n    " + "\n    ".join(lines)


def _as_plain_layer(layer: Layer) -> tuple[Layer, list[str]]:
    """The call that gives the values shown, where that is not quite the user's, and why."""
    request, conv, remarks = layer.request, layer.plan.reduction, []
    if isinstance(conv, Conv) and conv.activation not in (None, *ACTIVATIONS):
        request = request.changed(activation=None)
        remarks.append("# The values shown are those before the activation.")
    if isinstance(conv, Factored) and conv.separable:
        plain = OPERATORS[f"keras.layers.Conv{layer.plan.rank}D"](**request.call.args)
        request = replace(request, call=plain, weight=None)
        remarks.append(
            "# w is the product of the layer's two weights, so one convolution does both."
        )
    return Layer(request, layer.plan), remarks


def _shapes_and_dtypes(layer: Layer) -> dict[str, tuple[Shape, str]]:
    plan, conv = layer.plan, layer.plan.filters
    found = {"x": (plan.input_shape, plan.dtype)}
    if conv:
        own = conv.parts[0] if isinstance(conv, Factored) and not conv.separable else None
        found["w"] = (own or conv.weight_shape, conv.weight_dtype or plan.dtype)
    if conv and conv.bias:
        found["b"] = ((conv.out_channels,), conv.bias_dtype or plan.dtype)
    if plan.reduction.takes_indices:
        found["indices"] = (plan.input_shape, "int64")
    return found


def _arrays(tensors: Tensors, backward: bool) -> dict[str, Array] | None:
    """None where they are too large to hand over."""
    plan = tensors.plan
    try:
        own_data.check_download(tensors)
    except Error:
        return None
    if (
        max(map(math.prod, (plan.input_shape, plan.weight_shape or ())))
        > limits.DOWNLOAD_CELLS.most
    ):
        return None
    gradient = tensors.whole_gradient() if backward else None
    named = zip(("x", "w", "b", "indices", "grad"), (*tensors.whole(), gradient), strict=True)
    # float32 holds each value of the formats that NumPy lacks.
    return {
        name: array if array.dtype.isbuiltin == 1 else array.astype(np.float32)
        for name, array in named
        if array is not None
    }


def _gradient_statements(layer: Layer, statements: list[str]) -> list[str]:
    """PyTorch's autograd. In any other framework, stridelens's own backward pass."""
    if layer.request.framework is TORCH:
        first = (
            "[0]" if isinstance(layer.plan.reduction, Max) and layer.plan.reduction.indices else ""
        )
        forward = [*statements[:-1], f"y = {statements[-1].removeprefix('x = ')}{first}"]
        return ["x.requires_grad_()", *forward, "y.backward(grad)", "print(x.grad)"]
    conv, dtypes = layer.plan.filters, layer.request.dtypes
    options = (
        [f"weight={conv.weight_shape}"] if conv and layer.request.operator.has_free_weight else []
    )
    options += [f'dtype="{",".join(dtypes)}"'] if dtypes else []
    tensors = ["grad", "x", *(["w"] if conv else []), *(["bias=b"] if conv and conv.bias else [])]
    return [
        f"# This gradient is computed by stridelens, and not by {layer.request.framework.name}.",
        f"call = {str(layer.request.call)!r}",
        f"layer = stridelens.explain({', '.join(['call', 'x.shape', *options])})",
        f"print(layer.backward({', '.join(tensors)}))",
    ]


def snippet(layer: Layer, tensors: Tensors, backward: bool = False) -> Snippet:
    """With `backward` it prints the input's gradient."""
    plan, framework = layer.plan, layer.request.framework
    arrays, wanted = _arrays(tensors, backward), _shapes_and_dtypes(layer)
    layer, remarks = _as_plain_layer(layer)
    if backward:
        wanted["grad"] = plan.output_shape, plan.output_dtype
        framework = TORCH if framework is TORCH else ASCEND  # whose code is plain NumPy
    writer = WRITERS[framework]
    function, statements, computed_in = "", writer.step(layer), ""
    if framework is ONNX and (other := onnx_stand_ins.stand_in(layer)):
        function, statements, computed_in = other
    lines, stored = [], {}
    for name, (shape, dtype) in wanted.items():
        if arrays is None:
            values = f"np.{'zeros' if name == 'indices' else 'ones'}({shape})"
        elif arrays[name].size > _MOST_WRITTEN_OUT:
            stored[name], values = arrays[name].reshape(shape), f'stored["{name}"]'
        else:
            values = _written_out(arrays[name].reshape(shape))
        # NumPy alone has no narrower formats, and stridelens rounds to them itself.
        is_rounded_later = framework is ASCEND and not formats.is_integer(dtype)
        held = computed_in or ("float32" if is_rounded_later else dtype)
        lines.append(f"{name} = {writer.tensor.format(values=values, dtype=held)}")
    if stored:
        lines.insert(0, f'stored = np.load("{FILE_NAME}")  # download it from beside this code')
    if arrays is None:
        lines.insert(0, "# The tensors shown are too large to hand over, so this checks the shape.")
    if backward:
        text = "\n".join([*lines, "", *remarks, *_gradient_statements(layer, statements)])
        return Snippet(module(writer, text), stored)
    with_indices = isinstance(plan.reduction, Max) and plan.reduction.indices and not computed_in
    ending = ["y, indices = x" if with_indices else "y = x"]
    if statements[-1].startswith("x = "):
        ending = [ending[0].removesuffix("x") + statements.pop().removeprefix("x = ")]
    ending += [f"print(tuple(y.shape))  # {plan.output_shape}", "print(y)"]
    ending += ["print(indices)"] if with_indices else []
    text = "\n".join([*lines, "", *remarks, *statements, *ending])
    return Snippet(module(writer, function, text), stored)
