"""The one layer of a live module, for `explain`."""

import copy
from dataclasses import replace
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.operators.request import Operator
from stridelens.ops.reading.code.calls import Reading, SeveralLayers, reading_of, window_steps

from . import layers


def parameter(module: Any, name: str) -> Any:
    """The weight or bias that a call of the layer would use, worked out on a stand-in.

    `weight_norm`, `spectral_norm` and pruning refresh it only then, and may change state to do so.
    """
    if getattr(module, "has_uninitialized_params", bool)():
        return None  # a lazy layer that has not run yet
    if name in getattr(module, "parametrizations", ()):
        return copy.deepcopy(module.parametrizations[name])()
    hooks = getattr(module, "_forward_pre_hooks", {}).values()
    if refreshers := [each for each in hooks if type(each).__module__.startswith("torch.nn.utils")]:
        copied = object.__new__(type(module))
        buffers = {
            key: each if each is None else each.clone() for key, each in module._buffers.items()
        }
        vars(copied).update(vars(module), _buffers=buffers, _parameters=dict(module._parameters))
        for refresh in refreshers:
            refresh(copied, ())
        module = copied
    return getattr(module, name, None)


def _own_dtype(weight: Any) -> str:
    dtype = "" if weight is None else known_dtype(str(weight.dtype))
    return "" if dtype in (None, "float32") else str(dtype)


def _held_by(model: Any) -> list[Reading]:
    """Its layers as they were built, whatever runs them."""
    found = []
    for module in model.modules():
        _, operator = layers.library_class(module) or ("", None)
        if isinstance(operator, Operator):
            weight = parameter(module, "weight")
            call = operator(**layers.settings(module, operator, weight))
            found.append(Reading(call, own_dtype=_own_dtype(weight)))
    return found


def _traced(model: Any, shape: Shape) -> Reading | None:
    from .tracing import network

    try:
        traced = network(model, shape)
    except Error:
        return None
    steps = window_steps(traced.steps)
    return reading_of(traced, steps) if steps else None


def read_layer(model: Any, shape: Shape | None = None) -> Reading:
    """A container stands for the one layer of ours that it runs, on what reaches that."""
    name = type(model).__name__
    layers.refuse_cell(model)
    if not layers.is_module(model):
        raise Error(f"A call must be text or a torch.nn layer, not {name}.")
    held, is_plain = _held_by(model), layers.is_plain(model)
    if shape and not is_plain and (reading := _traced(model, shape)):
        return replace(reading, own_dtype=max((each.own_dtype for each in held), default=""))
    if not held:
        raise Error(f"{name} holds no pooling, padding or convolution layer known here.")
    if len(held) > 1:
        raise SeveralLayers([str(reading.call) for reading in held])
    note = f"{name} could not be traced, so this is the plain layer inside it, on this shape."
    return held[0] if is_plain else replace(held[0], notes=(note,))
