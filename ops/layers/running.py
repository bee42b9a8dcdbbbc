"""Running a layer on a user's own tensors."""

from dataclasses import replace
from typing import Any

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.compute import formats, kernels
from stridelens.ops.compute.samples import Given
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Filters, Result

from .layer import Layer


def _prepared(layer: Layer, tensors: dict[str, Any]) -> tuple[Plan, Given]:
    """Arrays are converted to a dtype that was asked for; otherwise their own is checked."""
    given, plan = _checked(layer, tensors), layer.plan
    indices = given.pop("indices", None)
    if not layer.request.dtypes and any(
        a.dtype != formats.storage(plan.dtype) for a in given.values()
    ):
        own = tuple(formats.dtype_name(array.dtype.name) for array in given.values())
        plan = Layer.of(replace(layer.request, dtypes=own)).plan
    filters = plan.filters
    dtypes = {"weight": filters.weight_dtype, "bias": filters.bias_dtype} if filters else {}
    arrays = {
        name: formats.converted(a, dtypes.get(name) or plan.dtype) for name, a in given.items()
    }
    indices = None if indices is None else formats.converted(indices, "int64")
    return plan, Given(arrays["input"], arrays.get("weight"), arrays.get("bias"), indices)


def prepared(layer: Layer, x: Any, weight: Any = None, bias: Any = None) -> Given:
    """The tensors, checked and in the dtypes of a layer that names its own."""
    return _prepared(layer, {"input": x, "weight": weight, "bias": bias, "indices": None})[1]


def run(layer: Layer, x: Any, weight: Any = None, bias: Any = None, indices: Any = None) -> Result:
    plan, given = _prepared(layer, {"input": x, "weight": weight, "bias": bias, "indices": indices})
    return kernels.run(plan, *given)


def backward(
    layer: Layer, gradient: Any, x: Any, weight: Any = None, bias: Any = None, indices: Any = None
) -> Array:
    plan, given = _prepared(layer, {"input": x, "weight": weight, "bias": bias, "indices": indices})
    kernels.need_gradient(plan)
    array = as_array(gradient, "gradient", plan.output_dtype)
    if array.shape != plan.output_shape:
        raise Error(
            f"The gradient has the shape {array.shape}, and the output has {plan.output_shape}. "
            "Give the output's gradient first, then the input."
        )
    return kernels.backward(plan, array, *given)


def _joined(conv: Filters, weight: Any, dtype: str) -> Any:
    is_pair = isinstance(weight, tuple | list) and all(hasattr(part, "dtype") for part in weight)
    whole = conv.joined(
        [as_array(part, "weight", dtype) for part in (weight if is_pair else [weight])]
    )
    return weight if whole is None else whole


def _checked(layer: Layer, tensors: dict[str, Any]) -> dict[str, Array]:
    shapes: dict[str, Shape] = {"input": layer.plan.input_shape}
    if conv := layer.plan.filters:
        shapes["weight"] = conv.weight_shape
        if tensors["weight"] is None:
            raise Error(f"{layer.request.name} needs a weight of shape {conv.weight_shape}.")
        tensors = tensors | {"weight": _joined(conv, tensors["weight"], layer.plan.dtype)}
        if conv.bias or layer.request.operator.functional:
            shapes["bias"] = (conv.out_channels,)
        if tensors["bias"] is not None and layer.request.operator.functional is False:
            _check_no_bias(layer)
    if layer.plan.reduction.takes_indices:
        shapes["indices"] = layer.plan.input_shape
        if tensors["indices"] is None:
            raise Error(f"{layer.request.name} needs indices. Pass the max pool's as indices=.")
    arrays = {}
    for name, tensor in tensors.items():
        if tensor is None and name != "input":
            continue
        if name not in shapes:
            raise Error(f"This {layer.request.name} has no {name}. Leave it out.")
        arrays[name] = as_array(tensor, name, "int64" if name == "indices" else layer.plan.dtype)
        if arrays[name].shape != shapes[name]:
            raise Error(
                f"The {name} has the shape {arrays[name].shape}, but this layer was explained "
                f"for {shapes[name]}. Pass that shape, or call explain with the new one."
            )
    return arrays


def _check_no_bias(layer: Layer) -> None:
    """Let a dialect that has its own error for a bias raise it."""
    if layer.request.get("bias", False) is None:
        Layer.of(replace(layer.request, call=layer.request.call.changed(bias=True)))


def as_array(tensor: Any, name: str, dtype: str) -> Array:
    try:
        if hasattr(tensor, "detach"):
            tensor = tensor.detach().cpu()
            if str(tensor.dtype).endswith("bfloat16"):
                return formats.cast(np.asarray(tensor.float()), "bfloat16")
        array = np.asarray(tensor, None if hasattr(tensor, "dtype") else np.float64)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise Error(f"The {name} is not an array of numbers: {error}") from None
    if array.dtype != formats.storage(dtype) and not formats.known_dtype(array.dtype.name):
        raise Error(f"The {name} holds {array.dtype.name}. Give an array of real numbers.")
    return array if hasattr(tensor, "dtype") else formats.converted(array, dtype)
