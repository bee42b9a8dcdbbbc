"""Running the test suite's own calls in the real frameworks. Each is imported only when used."""

import importlib.util
import re
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np


class CannotAsk(Exception):
    """The system has no argument for something in the layer, or cannot run it here."""


@dataclass
class Inferred:
    shape: tuple


def run_torch(call, x, weight=None, bias=None, indices=None):
    import torch

    x, w, b = (None if t is None else torch.from_numpy(np.array(t)) for t in (x, weight, bias))
    module, applied, arguments = call.partition(")(")
    names = {"nn": torch.nn, "F": torch.nn.functional, "x": x, "w": w, "b": b}
    operands = "x)"
    if indices is not None:
        names["indices"], operands = torch.tensor(indices, dtype=torch.int64), "x, indices)"
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        result = eval(module + applied[:1], names)
        if isinstance(result, torch.nn.Module):
            if hasattr(result, "initialize_parameters"):
                result.initialize_parameters(x)
            for name, tensor in (("weight", w), ("bias", b)):
                if getattr(result, name, None) is not None:
                    getattr(result, name).data = tensor
            result = eval(f"layer({arguments or operands}", names | {"layer": result})
    return tuple(t.numpy() for t in result) if isinstance(result, tuple) else result.numpy()


def run_keras(call, x, weight=None, bias=None):
    import keras
    import tensorflow

    layer = eval(call, {"keras": keras, "tf": tensorflow, "x": x, "w": weight})
    if not isinstance(layer, keras.Layer):
        return np.asarray(layer)
    if "Conv" in call:
        layer.build(x.shape)
        layer.set_weights(
            [*(weight if isinstance(weight, tuple) else [weight]), bias][: len(layer.weights)]
        )
    return np.asarray(layer(x))


def _mindspore_layer(call, x, weight, bias):
    """A function from the input to the result, and the input."""
    import mindspore

    x, w, b = (None if t is None else mindspore.Tensor(t) for t in (x, weight, bias))
    if "(x" in call:
        return eval(f"lambda x: {call}", {"mindspore": mindspore, "w": w, "b": b}), x
    layer = eval(call, {"mindspore": mindspore})
    if "Conv" not in call:
        return layer, x
    if not isinstance(layer, mindspore.nn.Cell):
        return lambda x: layer(x, w), x
    # A 1-D convolution keeps a 4-D weight.
    is_whole = w.size == layer.weight.size
    layer.weight = mindspore.Parameter(w.reshape(layer.weight.shape) if is_whole else w, "weight")
    if layer.bias is not None:
        layer.bias = mindspore.Parameter(layer.bias * 0 if b is None else b, "bias")
    return layer, x


def run_mindspore(call, x, weight=None, bias=None):
    layer, x = _mindspore_layer(call, x, weight, bias)
    result = layer(x)
    return tuple(t.asnumpy() for t in result) if isinstance(result, tuple) else result.asnumpy()


def _lacks_a_kernel(error):
    return re.search("unregistered|Not found op|only supports Ascend", str(error))


def run_mint(call, x, weight=None, bias=None):
    """Only the shape, where a CPU has no kernel."""
    for run in (run_mindspore, _mindspore_shape):
        try:
            return run(call, x, weight, bias)
        except (RuntimeError, NotImplementedError) as error:
            if not _lacks_a_kernel(error):
                raise
    raise CannotAsk


def _mindspore_shape(call, x, weight=None, bias=None):
    """The compiler infers it, and then drops the operator, so this needs no kernel."""
    import mindspore

    layer, x = _mindspore_layer(call, x, weight, bias)
    w, b = (None if t is None else mindspore.Tensor(t) for t in (weight, bias))
    applied = call if "(x" in call else "layer(x)"
    source = f"""import mindspore
def around(layer):
    def shape_of(x, w, b):
        return {applied}.shape
    return shape_of
"""
    with tempfile.TemporaryDirectory() as folder:  # the compiler reads source from a file
        (path := Path(folder, "inferred.py")).write_text(source)
        spec = importlib.util.spec_from_file_location("inferred", path)
        module = sys.modules["inferred"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return Inferred(mindspore.jit(module.around(layer))(x, w, b))
