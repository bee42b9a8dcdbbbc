"""A live torch.nn layer, read from its attributes without importing torch."""

import copy
from typing import Any

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.operators.request import Operator
from stridelens.ops.operators.signature import Kind

from . import windows
from .calls import Reading, SeveralLayers


def _operator_of(module: object) -> Operator | None:
    classes = (cls for cls in type(module).__mro__ if cls.__module__.startswith("torch.nn"))
    return next(filter(None, (OPERATORS.get(f"nn.{cls.__name__}") for cls in classes)), None)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list | np.ndarray):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def parameter(module: Any, name: str) -> Any:
    """The weight or bias that a call of the layer would use, worked out on a stand-in.

    `weight_norm`, `spectral_norm` and pruning refresh it only then, and may change state to do so.
    """
    if name in getattr(module, "parametrizations", ()):
        return copy.deepcopy(module.parametrizations[name])()
    hooks = getattr(module, "_forward_pre_hooks", {}).values()
    if refreshers := [each for each in hooks if type(each).__module__.startswith("torch.nn.utils")]:
        twin = object.__new__(type(module))
        buffers = {
            key: each if each is None else each.clone() for key, each in module._buffers.items()
        }
        vars(twin).update(vars(module), _buffers=buffers, _parameters=dict(module._parameters))
        for refresh in refreshers:
            refresh(twin, ())
        module = twin
    return getattr(module, name, None)


def _reading(module: Any, operator: Operator) -> Reading:
    own = (
        param for param in operator.params if param.kind is not Kind.IGNORED and not param.applied
    )
    args = {param.name: _plain(getattr(module, param.name, param.default)) for param in own}
    name, dtype = type(module).__name__, ""
    if name.startswith("Lazy") and "in_channels" in args:
        raise Error(f"{name} does not know its input channels yet. Run it once, then explain it.")
    if "bias" in args:
        args["bias"] = module.bias is not None
    if "in_channels" in args and len((weight := parameter(module, "weight")).shape) > 2:
        args |= windows.sizes_of_weight(operator, tuple(weight.shape), module.groups)
        dtype = known_dtype(str(weight.dtype)) or ""
    notes: tuple[str, ...] = ()
    if not type(module).forward.__module__.startswith("torch.nn"):
        notes = (f"{name} has a forward of its own; this is the plain {operator.name} inside it.",)
    return Reading(operator(**args), own_dtype="" if dtype == "float32" else dtype, notes=notes)


def read_layer(layer: Any) -> Reading:
    """A container stands for the one layer of ours that it holds."""
    if not any(cls.__module__.startswith("torch.nn") for cls in type(layer).__mro__) or not hasattr(
        layer, "modules"
    ):
        raise Error(f"A call must be text or a torch.nn layer, not {type(layer).__name__}.")
    found = [
        _reading(module, operator)
        for module in layer.modules()
        if (operator := _operator_of(module))
    ]
    if not found:
        raise Error(
            f"{type(layer).__name__} holds no pooling, padding or convolution layer known here."
        )
    if len(found) > 1:
        raise SeveralLayers([str(reading.call) for reading in found])
    return found[0]
