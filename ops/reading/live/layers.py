"""Which of our operators or rules a live layer is, and its arguments."""

from typing import Any

import numpy as np
import torch

from stridelens.ops.dialects import OPERATORS
from stridelens.ops.graph.rules import LAYERS, Rule
from stridelens.ops.operators.request import Operator
from stridelens.ops.operators.signature import Kind

_OWN_PARTS = ("parametrizations", "out_proj")  # child modules that only hold a layer's weights


def _is_pytorchs(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("torch.nn.")


def library_class(module: Any) -> tuple[str, Operator | Rule] | None:
    """The name and meaning of a layer that runs as PyTorch wrote it, and has no layers inside."""
    if not _is_pytorchs(module.forward) or not set(module._modules) <= set(_OWN_PARTS):
        return None
    if not _is_pytorchs(getattr(module, "_conv_forward", module.forward)):
        return None
    for name in (cls.__name__ for cls in type(module).__mro__ if _is_pytorchs(cls)):
        if known := OPERATORS.get(f"nn.{name}") or LAYERS.get(name):
            return f"nn.{name}", known
    return None


def plain(value: Any) -> Any:
    """Python's own numbers and tuples, for NumPy's and for torch.Size."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return tuple(map(plain, value)) if isinstance(value, tuple | list) else value


def _sizes_of_weight(module: Any) -> dict[str, Any]:
    """A layer computes with the weight that it holds, whatever it was built with."""
    weight = getattr(module, "weight", None)
    if weight is None or torch.nn.parameter.is_lazy(weight):
        return {}
    if isinstance(module, torch.nn.Linear):
        return dict(zip(("out_features", "in_features"), weight.shape, strict=False))
    if not hasattr(module, "transposed") or weight.dim() < 3:
        return {}
    first, second, *kernel = weight.shape
    channels = (first, second * module.groups)
    names = (
        ("in_channels", "out_channels") if module.transposed else ("out_channels", "in_channels")
    )
    return dict(zip(names, channels, strict=True)) | {"kernel_size": tuple(kernel)}


def settings(module: Any, known: Operator | Rule) -> dict[str, Any]:
    if isinstance(known, Rule):
        names = list(known.settings)
    else:
        names = [p.name for p in known.params if p.kind is not Kind.IGNORED and not p.applied]
    found = {name: plain(getattr(module, name)) for name in names if hasattr(module, name)}
    if "bias" in found:
        found["bias"] = found["bias"] is not None and found["bias"] is not False
    if isinstance(module, torch.nn.MultiheadAttention):
        found["add_bias_kv"] = module.bias_k is not None
    return found | {name: size for name, size in _sizes_of_weight(module).items() if name in names}
