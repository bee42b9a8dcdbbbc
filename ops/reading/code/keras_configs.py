"""The dictionary that a Keras layer's `get_config()` gives, or a Sequential's `to_json()`."""

import re
from typing import Any

from stridelens.ops import dialects
from stridelens.ops.base.errors import Error
from stridelens.ops.interpreter import objects
from stridelens.ops.interpreter.values import Keywords, Unknown
from stridelens.ops.libraries.tracer import Tracer
from stridelens.ops.operators.signature import is_integers

# A bare configuration does not name its class. The first row whose key it has does.
_FAMILIES = {
    "pointwise_initializer": "SeparableConv{}D",
    "depth_multiplier": "DepthwiseConv{}D",
    "output_padding": "Conv{}DTranspose",
    "groups": "Conv{}D",
    "filters": "Conv{}D",
    "pool_size": "Pooling{}D",
    "cropping": "Cropping{}D",
    "size": "UpSampling{}D",
    "padding": "ZeroPadding{}D",
}
_IDLE = re.compile(
    "initializer|regularizer|constraint|dtype|trainable|zero_output_for_mask|backward_layer"
)
_PER_AXIS = ("kernel_size", "pool_size", "cropping", "size", "padding")


def is_config(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    described = "name" in value or "data_format" in value or "strides" in value
    return "class_name" in value or (described and any(k in value for k in (*_FAMILIES, "layers")))


def _class_of(config: Keywords) -> str:
    if "layers" in config:
        return "Sequential"
    family = next(name for key, name in _FAMILIES.items() if key in config)
    name = config["name"].lower() if isinstance(config.get("name"), str) else ""
    if family.startswith("Pooling"):
        if not (kind := re.search("max|av", name)):
            raise Error(
                "This configuration fits a max pool and an average pool alike. "
                "Wrap it: {'class_name': 'MaxPooling2D', 'config': …}."
            )
        family = ("Max" if kind[0] == "max" else "Average") + family
    elif family == "Conv{}D" and "transpose" in name:
        family += "Transpose"
    sizes = next((config[key] for key in _PER_AXIS if key in config), None)
    if not isinstance(sizes, tuple | list):
        return family.format(1 if "size" in config else 2)
    is_one_pair = family.startswith(("Cropping", "Zero")) and is_integers(sizes)
    return family.format(1 if is_one_pair else len(sizes))


def _argument(value: Any, depth: int = 2) -> Any:
    """JSON has no tuples, and Keras writes a policy or an activation layer as a dictionary."""
    if isinstance(value, dict):
        inner = value.get("config")
        is_policy = value.get("class_name") == "DTypePolicy" and isinstance(inner, dict)
        return inner.get("name") if is_policy and inner else value.get("class_name")
    if isinstance(value, list) and depth:
        return tuple(_argument(item, depth - 1) for item in value[:8])
    return value


def layer_of(tracer: Tracer, given: Any) -> Any:
    config = given.get("config", given) if is_config(given) else None
    if not isinstance(config, dict):
        return Unknown(site=tracer.site())
    tracer.spend(20 + len(config))
    name = given["class_name"] if "class_name" in given else _class_of(config)
    path = f"keras.layers.{name[:60]}" if isinstance(name, str) else ""
    if name == "Sequential" and "input_layers" not in config:
        layers = config["layers"] if isinstance(config.get("layers"), list) else []
        layers = [layer_of(tracer, each) for each in layers]
        return objects.call(tracer, tracer.outside("keras.Sequential"), [layers])
    if "layers" in config:
        raise Error("The configuration of a functional model is not read. Paste its source.")
    keywords = {key: _argument(value) for key, value in config.items() if isinstance(key, str)}
    if operators := dialects.candidates(path):
        known = {param.name for param in operators[0].params}
        keywords = {key: value for key, value in keywords.items() if key in known}
    else:
        keywords = {key: value for key, value in keywords.items() if not _IDLE.search(key)}
    if "layer" in keywords:
        keywords["layer"] = layer_of(tracer, config["layer"])
    return objects.call(tracer, tracer.outside(path), [], keywords)
