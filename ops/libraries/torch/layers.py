"""The classes of PyTorch's layers, from their declarations and the dialect's operators."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.graph import costs
from stridelens.ops.graph.tensors import DEFAULT_FLOAT, Tensor
from stridelens.ops.interpreter.assumptions import Assumption
from stridelens.ops.interpreter.values import (
    LIBRARY,
    Class,
    Fault,
    Function,
    Keywords,
    Object,
    method,
)
from stridelens.ops.libraries import modules, windows
from stridelens.ops.libraries.declare import LAYERS, LayerSpec
from stridelens.ops.libraries.tracer import Tracer
from stridelens.ops.operators.request import Operator
from stridelens.ops.operators.signature import Kind, is_integer, is_integers
from stridelens.ops.symbolic import sizes as symbolic

from .module import TORCH_MODULE, initialise, subclass

_BASES = {
    "ConvTranspose": "_ConvTransposeNd",
    "Conv": "_ConvNd",
    "_ConvTransposeNd": "_ConvNd",
    "_BatchNorm": "_NormBase",
    "_InstanceNorm": "_NormBase",
}
_FIXED_BY_WEIGHT = ("in_channels", "out_channels", "kernel_size")


@cache
def _base(name: str) -> Class:
    if not name:
        return TORCH_MODULE
    if f"torch.nn.{name}" in LAYERS:
        return class_of_layer(f"torch.nn.{name}")
    if f"nn.{name}" in OPERATORS:
        return class_of_operator(OPERATORS[f"nn.{name}"])
    return subclass(name, _base(_BASES.get(name, "")), is_open=True)


def _class(name: str, base: str, construct: Any, forward: Any, is_open: bool = True) -> Class:
    def initialiser(tracer: Tracer, args: list[Any], keywords: Keywords) -> None:
        initialise(tracer, args[0])
        construct(tracer, args[0], args[1:], keywords)

    def run(tracer: Tracer, args: list[Any], keywords: Keywords) -> Any:
        return modules.within(
            tracer, args[0], args[1:], keywords, partial(forward, tracer, args[0])
        )

    methods = {"__init__": Function(name, initialiser), "forward": Function("forward", run)}
    return Class(name, (_base(base),), methods | {"(layer)": True}, is_open=is_open)


def _dtype(module: Object, given: Any) -> str:
    own = DEFAULT_FLOAT if given is None else known_dtype(str(getattr(given, "path", given))) or ""
    return str(module.state["dtype"]) if "dtype" in module.state else own


def _construct(
    layer: LayerSpec, title: str, tracer: Tracer, module: Object, args: Any, keywords: Any
) -> None:
    modules.set_up(tracer, layer, module, title, args, keywords)
    modules.build(layer, module, _dtype(module, module.attributes.get("dtype")))


def _forward(
    layer: LayerSpec, tracer: Tracer, module: Object, args: list[Any], keywords: Keywords
) -> Any:
    training = module.attributes.get("training", tracer.is_scripted)
    y = modules.apply_layer(tracer, layer, module, args, keywords, training=training)
    is_untold = layer.base == "_BatchNorm" and "training" not in module.attributes
    if (
        is_untold
        and isinstance(y, Tensor)
        and y.shape
        and math.prod(symbolic.plain(y.shape)) == symbolic.plain(y.shape[1])
        and y.source is not None
    ):
        tracer.assume(Assumption.EVAL, tracer.owner)
    return y


@cache
def class_of_layer(path: str) -> Class:
    layer = LAYERS[path]
    title = f"nn.{layer.name}" if path.startswith("torch.nn") else layer.name
    return _class(
        layer.name,
        layer.base,
        partial(_construct, layer, title),
        partial(_forward, layer),
        bool(layer.build),
    )


def _lazy_class(layer: LayerSpec) -> Class:
    """It takes its first setting from its first input, and is then the ordinary layer."""
    first, _, rest = layer.settings.partition(", ")
    waiting = replace(layer, settings=rest.replace("=False", "=True"))  # so are its flags

    def construct(tracer: Tracer, module: Object, args: Any, keywords: Any) -> None:
        modules.set_up(tracer, waiting, module, f"nn.Lazy{layer.name}", args, keywords)
        module.attributes |= modules.other_weights(None)

    def forward(tracer: Tracer, module: Object, args: list[Any], keywords: Keywords) -> Any:
        if first not in module.attributes and args[0].shape is not None:
            module.attributes[first] = args[0].shape[layer.lazy]
            del module.attributes[modules.OTHER_WEIGHTS]
            modules.build(layer, module, _dtype(module, module.attributes.get("dtype")))
        return _forward(waiting, tracer, module, args, keywords)

    return _class(f"Lazy{layer.name}", layer.base or layer.name, construct, forward)


def _weight_shape(operator: Operator, settings: Keywords) -> tuple[int, ...] | None:
    kernel, inputs, outputs, groups = map(
        settings.get, ("kernel_size", *_FIXED_BY_WEIGHT[:2], "groups")
    )
    if not (
        is_integers(kernel) and is_integer(inputs) and is_integer(outputs) and is_integer(groups)
    ):
        return None
    if groups < 1 or min(inputs, outputs, *kernel) < 0:
        return None
    first, second = (inputs, outputs) if operator.transposed else (outputs, inputs)
    return first, second // groups, *kernel


def sizes_of_weight(operator: Operator, weight: tuple[int, ...], groups: int) -> Keywords:
    """A convolution computes with the weight that it holds, whatever it was built with."""
    first, second, *kernel = weight
    channels = (first, second * groups) if operator.transposed else (second * groups, first)
    return dict(zip(_FIXED_BY_WEIGHT, (*channels, tuple(kernel)), strict=True))


def _parameter(shape: tuple[int, ...] | None, dtype: str) -> Tensor:
    if shape:
        return modules.parameter(shape, dtype)
    return Tensor(dtype=dtype, is_parameter=True, costs=costs.weight(None))


def _size_lazy_weights(module: Object, channels: int) -> None:
    settings = module.state["built"] | {"in_channels": channels}
    if shape := _weight_shape(module.state["operator"], settings):
        for name, count in (("weight", math.prod(shape)), ("bias", settings["out_channels"])):
            held = module.attributes.get(name)
            if isinstance(held, Tensor) and held.shape is None and held.costs:
                held.costs[0].parameters = count


def _construct_window(
    operator: Operator, tracer: Tracer, module: Object, args: Any, keywords: Any
) -> None:
    """Its attributes are its settings, in the form in which PyTorch keeps them."""
    if "Lazy" in operator.name and args[:1] == [0] and "kernel_size" in keywords:
        args = args[1:]  # print() shows the input channels, which it does not know yet
    settings, own = windows.set_up(tracer, operator, module, args, keywords), dict[str, Any]()
    for param in (each for each in operator.params if not each.applied):
        value = settings.get(param.name, param.default)
        value = settings.get("kernel_size") if value is None and param.role == "stride" else value
        expands = operator.has_weight and param.kind is Kind.PER_AXIS and is_integer(value)
        expands = expands or (param.kind is Kind.SIDES and is_integer(value))
        own[param.name] = (
            (value,) * (operator.rank or 1) * (1 + (param.kind is Kind.SIDES)) if expands else value
        )
    if operator.with_role("out_channels") and operator.name.startswith("nn."):
        shape, dtype = _weight_shape(operator, own), _dtype(module, own.get("dtype"))
        own["weight"] = _parameter(shape, dtype)
        own["bias"] = _parameter(shape and (own["out_channels"],), dtype) if own["bias"] else None
        if shape and (own["in_channels"] % own["groups"] or own["out_channels"] % own["groups"]):
            module.state["fault"] = Fault(
                "", "Its channels must be divisible by groups", "ValueError"
            )
        module.state["weight_shape"] = shape
    module.state["built"] = own
    module.attributes.update(own if "error" not in module.state else {})


def _forward_window(
    tracer: Tracer, module: Object, args: list[Any], keywords: Keywords, weight: Any = None
) -> Any:
    operator, built, now = module.state["operator"], module.state["built"], module.attributes
    changes = {name: now[name] for name, old in built.items() if now.get(name, old) is not old}
    if "weight" not in built:
        changes |= {"stride": now["stride"]} if changes and "stride" in now else {}
        return windows.apply_layer(tracer, module, args, keywords, changes)
    weight = weight or changes.pop("weight", built["weight"])
    changes = {
        name: value for name, value in changes.items() if name not in (*_FIXED_BY_WEIGHT, "weight")
    }
    changes = {
        name: v
        for name, v in changes.items()
        if name != "bias" or (v is None) != (built["bias"] is None)
    }
    changes |= {"bias": changes["bias"] is not None} if "bias" in changes else {}
    shape = getattr(weight, "shape", None)
    if (
        shape
        and shape != module.state["weight_shape"]
        and len(shape) > 2
        and "in_channels" in built
    ):
        changes |= sizes_of_weight(operator, shape, now["groups"])
    if now.get("padding_mode", "zeros") != "zeros" and changes.keys() & {
        "padding",
        "padding_mode",
        "kernel_size",
    }:
        module.state["error"] = Error(
            "Its padding was changed after it was built, which cannot be traced."
        )
    if "Lazy" in operator.name and isinstance(x := args[0] if args else None, Tensor) and x.shape:
        channels = module.state.setdefault("channels", x.shape[-operator.rank - 1 :][0])
        _size_lazy_weights(module, channels)
        if channels != x.shape[-operator.rank - 1 :][0]:
            module.state["operator"] = OPERATORS[operator.name.replace("Lazy", "")]
            module.state["settings"] = module.state["settings"] | {"in_channels": channels}
    held = {"weight": weight if isinstance(weight, Tensor) else Tensor()}
    outputs = (built | changes)["out_channels"]
    if isinstance(bias := now.get("bias"), Tensor) and bias.shape not in (None, (outputs,)):
        held["bias"] = bias  # one that fits follows from the layer's settings
    return windows.apply_layer(tracer, module, args, keywords, changes, held)


@cache
def class_of_operator(operator: Operator) -> Class:
    name = operator.name.rpartition(".")[2]
    base = name.removeprefix("Lazy") if "Lazy" in name else _BASES.get(name[:-2], "")
    base = {"Ups": "Upsample" * (name != "Upsample"), "Zer": name.replace("Zero", "Constant")}.get(
        name[:3], base
    )
    made = _class(name, base, partial(_construct_window, operator), _forward_window)
    made.attributes["_conv_forward"] = Function(
        "_conv_forward",
        lambda tracer, args, _: _forward_window(tracer, args[0], args[1:2], {}, args[2]),
    )
    return made


def register() -> None:
    """Call this once every layer is declared."""
    for path, layer in LAYERS.items():
        if not path.startswith(("keras", "mindspore")):
            LIBRARY[path] = class_of_layer(path)
            if layer.lazy is not None:
                LIBRARY[f"torch.nn.Lazy{layer.name}"] = _lazy_class(layer)
    LIBRARY["torch.nn.NonDynamicallyQuantizableLinear"] = LIBRARY["torch.nn.Linear"]
    mask = "generate_square_subsequent_mask"
    LIBRARY["torch.nn.Transformer"].attributes[mask] = LIBRARY[f"torch.nn.Transformer.{mask}"]
    same = method(LIBRARY["torch.nn.SyncBatchNorm"], "convert_sync_batchnorm", "staticmethod")
    same(lambda tracer, module, process_group=None: module)
    for name in _BASES.values():
        _base(name)
