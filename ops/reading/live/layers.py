"""Which of our operators or declared layers a live layer is, and its arguments."""

from typing import Any

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.libraries.declare import LAYERS, LayerSpec
from stridelens.ops.libraries.torch.layers import sizes_of_weight
from stridelens.ops.operators.request import Operator
from stridelens.ops.operators.signature import Kind

_OWN_PARTS = ("parametrizations", "out_proj")  # child modules that only hold a layer's weights


def _is_pytorchs(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("torch.nn.")


def is_module(thing: object) -> bool:
    return any(map(_is_pytorchs, type(thing).__mro__)) and hasattr(thing, "modules")


def refuse_cell(thing: object) -> None:
    if any(cls.__module__.startswith("mindspore.") for cls in type(thing).__mro__):
        raise Error(
            f"A MindSpore object such as this {type(thing).__name__} cannot be read. "
            "Paste its source as text, with its imports."
        )


def library_class(module: Any) -> tuple[str, Operator | LayerSpec] | None:
    """The name and meaning of the nearest of its classes that is known here."""
    for name in (cls.__name__ for cls in type(module).__mro__ if _is_pytorchs(cls)):
        if known := OPERATORS.get(f"nn.{name}") or LAYERS.get(
            f"torch.nn.{name.removeprefix('Lazy')}"
        ):
            return f"nn.{name}", known
    return None


def is_plain(module: Any) -> bool:
    """Whether it runs as PyTorch wrote it, and has no layers inside."""
    methods = module.forward, getattr(module, "_conv_forward", module.forward)
    return all(map(_is_pytorchs, methods)) and set(module._modules) <= set(_OWN_PARTS)


def plain(value: Any) -> Any:
    """Python's own numbers and tuples, for NumPy's and for torch.Size."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return tuple(map(plain, value)) if isinstance(value, tuple | list) else value


def settings(module: Any, known: Operator | LayerSpec, weight: Any) -> dict[str, Any]:
    """A layer computes with the `weight` that it holds, whatever it was built with."""
    if isinstance(known, LayerSpec):
        names = [name for name in known.signature.names if name not in ("device", "dtype")]
    else:
        names = [p.name for p in known.params if p.kind is not Kind.IGNORED and not p.applied]
    found = {name: plain(getattr(module, name)) for name in names if hasattr(module, name)}
    if "bias" in found:
        found["bias"] = found["bias"] is not None and found["bias"] is not False
    if "add_bias_kv" in names:
        found["add_bias_kv"] = module.bias_k is not None
    if isinstance(known, Operator) and "in_channels" in names and len(weight.shape) > 2:
        found |= sizes_of_weight(known, tuple(weight.shape), module.groups)
    return found


def lazy_size(module: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The size of its input from which a lazy layer makes its weights."""
    if hasattr(module, "num_features"):
        return shape[1:2]
    return shape[-1 - len(getattr(module, "kernel_size", ())) :][:1]
