"""The classes of MindSpore's layers and primitives, from their declarations and the dialect."""

from functools import cache, partial
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.dialects.mindspore import is_nn_or_ops
from stridelens.ops.graph.tensors import DEFAULT_FLOAT, tensors_in
from stridelens.ops.interpreter import objects
from stridelens.ops.interpreter.values import LIBRARY, Class, Function, Keywords, Object, Unknown
from stridelens.ops.libraries import modules, windows
from stridelens.ops.libraries.declare import LAYERS, LayerSpec
from stridelens.ops.libraries.tracer import MODULE, Tracer, flowing
from stridelens.ops.operators.request import Operator
from stridelens.ops.operators.signature import is_integers

from . import cells, layers, tensors  # noqa: F401  (importing layers declares them)

_PRIMITIVE = Class("Primitive", (MODULE,))
# What a layer calls the tensors that a rule takes as its weight and bias.
_WEIGHTS = {"gamma": "weight", "embedding_table": "weight", "w": "weight", "beta": "bias"}


def _class(path: str, set_up: Any, apply: Any) -> Class:
    """A class of `nn` is a cell, and any other a primitive."""
    name, is_cell = path.rpartition(".")[2], ".nn." in path

    def initialiser(tracer: Tracer, args: list[Any], keywords: Keywords) -> None:
        if is_cell:
            cells.initialise(tracer, args[0])
        set_up(tracer, args[0], args[1:], keywords)

    def run(tracer: Tracer, args: list[Any], keywords: Keywords) -> Any:
        return modules.within(tracer, args[0], args[1:], keywords, partial(apply, tracer, args[0]))

    entry = "construct" if is_cell else "__call__"
    methods = {"__init__": Function(name, initialiser), entry: Function(entry, run)}
    base = cells.CELL if is_cell else _PRIMITIVE
    return Class(name, (base,), methods | {"(layer)": True}, is_open=True)


def _set_up_layer(
    path: str, tracer: Tracer, layer: Object, args: list[Any], keywords: Keywords
) -> None:
    spec, own = LAYERS[path], layer.attributes
    modules.set_up(tracer, spec, layer, path, args, keywords)
    if isinstance(own.get("dtype"), Unknown):
        own["dtype"], tracer.checks_dtypes = None, False
    own |= {"bias": True} if ".mint.nn.BatchNorm" in path else {}  # PyTorch's rule asks for it
    modules.build(spec, layer)
    for name in [name for name in own if name.endswith("_init")]:
        del own[name]  # a tensor that only fills a weight is no parameter
    for each in tensors_in(own, 1):
        each.library = "mindspore"
    if cells.is_cell(own.get("activation")):
        objects.set_attribute(tracer, layer, "activation", own["activation"])
    layer.state["fixed"] = {*own, *spec.signature.names} - {"training", "use_batch_statistics"}


def _unknown(tracer: Tracer, layer: Object, given: Any, reason: str) -> Any:
    label = modules.label_of(tracer, layer, ())
    return tracer.unknown_step(label.name, label.call, flowing(given), reason, layer.site)


def _apply_layer(
    spec: LayerSpec, tracer: Tracer, layer: Object, args: list[Any], keywords: Keywords
) -> Any:
    if keywords.keys() - {"axis"}.intersection(spec.call_signature.positional):
        return _unknown(tracer, layer, [args, keywords], "a keyword in its call is not covered")
    own = layer.attributes
    weights = {role: own[name] for name, role in _WEIGHTS.items() if name in own}
    y = modules.apply_layer(tracer, spec, layer, args, keywords, **weights)
    if spec.name == "Dense" and "fault" not in layer.state:
        activation = objects.get_attribute(tracer, layer, "activation")
        return y if isinstance(activation, str | None) else objects.call(tracer, activation, [y])
    return y


def _setting(operator: Operator, settings: Keywords, role: str) -> Any:
    param = operator.with_role(role)
    return param and settings.get(param.name, param.default)


def _weight_shape(operator: Operator, settings: Keywords) -> tuple[int, ...] | None:
    roles = ("in_channels", "out_channels", "groups", "kernel")
    inputs, outputs, groups, kernel = (_setting(operator, settings, role) for role in roles)
    kernel = kernel if isinstance(kernel, tuple | list) else (kernel,) * (operator.rank or 0)
    if not is_integers(sizes := (inputs, outputs, groups, *kernel)) or min(sizes) < 1:
        return None
    first, second = (inputs, outputs) if operator.transposed else (outputs, inputs)
    has_height = operator.rank == 1 and is_nn_or_ops(operator)
    return first, second // groups, *[1] * has_height, *kernel


def _set_up_window(
    operator: Operator, tracer: Tracer, layer: Object, args: list[Any], keywords: Keywords
) -> None:
    settings = windows.set_up(tracer, operator, layer, args, keywords)
    layer.state["fixed"] = {"weight", "bias", *(each.name for each in operator.params)}
    if not (cells.is_cell(layer) and operator.has_weight):
        return
    shape, given = _weight_shape(operator, settings), settings.get("dtype")
    dtype = DEFAULT_FLOAT if given is None else known_dtype(str(given)) or ""
    has_bias, outputs = (_setting(operator, settings, role) for role in ("bias", "out_channels"))
    shapes = {"weight": shape} | ({"bias": shape and (outputs,)} if has_bias else {})
    layer.attributes |= {name: settings.get(name) for name in ("in_channels", "out_channels")}
    layer.attributes["bias"] = None
    for name, sizes in shapes.items():
        init = settings.get(f"{name}_init")
        if sizes and not tensors.can_fill(init, sizes) and not tracer.lenient:
            layer.state["error"] = Error(f"Its {name}_init is not covered for this {name}.")
        layer.attributes[name] = tensors.weight(sizes, getattr(init, "dtype", dtype))


def _apply_window(tracer: Tracer, layer: Object, args: list[Any], keywords: Keywords) -> Any:
    if any(each.library == "numpy" for each in tensors_in(args)) and not tracer.lenient:
        return _unknown(tracer, layer, args, "it is given an array, and not a Tensor")
    held = {"weight": layer.attributes["weight"]} if "weight" in layer.attributes else {}
    return windows.apply_layer(tracer, layer, args, keywords, {}, held)


@cache
def class_of_operator(operator: Operator) -> Class:
    return _class(operator.name, partial(_set_up_window, operator), _apply_window)


for _path, _spec in LAYERS.items():
    if _path.startswith("mindspore."):
        LIBRARY[_path] = _class(_path, partial(_set_up_layer, _path), partial(_apply_layer, _spec))
