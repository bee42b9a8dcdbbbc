"""Running the test suite's own calls in the real frameworks. Each is imported only when used."""

import warnings

import numpy as np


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


def run_mindspore(call, x, weight):
    import mindspore

    return eval(call, {"mindspore": mindspore})(
        mindspore.Tensor(x), mindspore.Tensor(weight)
    ).asnumpy()
