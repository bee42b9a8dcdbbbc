"""Keras's `Layer` and `Model`, their containers, and the classes of the declared layers."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.arguments import covered
from stridelens.ops.graph.steps import Step
from stridelens.ops.graph.tensors import Tensor, tensors_in
from stridelens.ops.interpreter import objects
from stridelens.ops.interpreter.objects import call, items
from stridelens.ops.interpreter.values import (
    LIBRARY,
    Class,
    Decorator,
    Fault,
    Function,
    Keywords,
    Object,
    Unknown,
    Unsupported,
    method,
    provide,
)
from stridelens.ops.libraries import modules, windows
from stridelens.ops.libraries.declare import LAYERS, Layer
from stridelens.ops.libraries.tracer import MODULE, Run, Tracer, flowing
from stridelens.ops.operators.request import Operator
from stridelens.ops.operators.signature import is_integers

LAYER = LIBRARY["keras.layers.Layer"] = LIBRARY["keras.Layer"] = Class(
    "Layer", (MODULE,), is_open=True
)
MODEL = LIBRARY["keras.Model"] = Class("Model", (LAYER,))
SEQUENTIAL = LIBRARY["keras.Sequential"] = Class("Sequential", (MODEL,))
_COMMON = (
    *("name", "dtype", "trainable", "autocast", "activity_regularizer"),
    *("input_shape", "batch_input_shape", "batch_size", "input_dim"),
)


def _declared(settings: Keywords) -> Shape | None:
    """The input that the arguments of `Input` or of a first layer declare. None stands for 1."""
    batched = settings.get("batch_input_shape") or settings.get("batch_shape")
    length = settings.get("input_length") or (
        "output_dim" not in settings and settings.get("input_dim")
    )
    sample = settings.get("input_shape") or settings.get("shape") or (length and [length])
    if isinstance(batched, tuple | list) and batched:
        settings, sample = {"batch_size": batched[0]}, batched[1:]
    sizes = (settings.get("batch_size") or 1, *sample) if isinstance(sample, tuple | list) else None
    return tuple(sizes) if is_integers(sizes) and min(sizes) >= 0 and len(sizes) < 9 else None


def declared_shape(module: Any) -> Shape | None:
    for _ in range(8):
        if not isinstance(module, Object) or module.state.get("shape"):
            break
        module = next(iter(module.state.get("layers", ())), None)
    return getattr(module, "state", {}).get("shape") or getattr(module, "shape", None)


@provide("keras", "Input")
@provide("keras.layers", "Input InputLayer")
def _input(
    tracer: Tracer, shape: Any = None, batch_size: Any = None, dtype: Any = None, **others: Any
) -> Tensor:
    sizes = _declared({"shape": shape, "batch_size": batch_size} | others)
    return tracer.new_input(sizes, dtype if isinstance(dtype, str) else "", "keras")


@provide("keras.backend", "set_image_data_format")
@provide("keras.config", "set_image_data_format")
def _set_format(tracer: Tracer, data_format: Any) -> None:
    tracer.state["data_format"] = None if data_format == "channels_last" else data_format


@method(LAYER, "__init__")
def _initialise(tracer: Tracer, self: Object, *args: Any, **settings: Any) -> None:
    name = settings.get("name")
    self.state |= {"shape": _declared(settings), "name": name if isinstance(name, str) else ""}


def _call(tracer: Tracer, args: list[Any], keywords: Keywords) -> Any:
    self = args[0]

    def run(args: list[Any], keywords: Keywords) -> Any:
        for each in tensors_in(args):
            each.library = "keras"
        build, own = self.cls.find("build"), modules.own_forward(self.cls)
        if isinstance(build, Function) and build.node and args and not self.state.get("is_built"):
            self.state["is_built"] = True
            shapes = [objects.get_attribute(tracer, each, "shape") for each in tensors_in(args[0])]
            call(
                tracer,
                build,
                [
                    self,
                    shapes if isinstance(args[0], list | tuple) else next(iter(shapes), Unknown()),
                ],
            )
        if own and "training" not in own.positional:
            keywords = {name: value for name, value in keywords.items() if name != "training"}
        return call(tracer, objects.get_attribute(tracer, self, "call"), args, keywords)

    return modules.within(tracer, self, args[1:], keywords, run)


LAYER.attributes["__call__"] = Function("__call__", _call)
method(MODEL, "predict")(lambda tracer, self, x, *args, **options: _call(tracer, [self, x], {}))
method(LAYER, "build")(
    lambda _, self, input_shape: self.state.update(shape=_declared({"batch_shape": input_shape}))
)


@method(LAYER, "add_weight")
def _add_weight(
    tracer: Tracer, self: Object, *args: Any, shape: Any = None, **options: Any
) -> Tensor:
    sizes = next((each for each in (shape, *args) if isinstance(each, tuple | list)), None)
    return Tensor(tuple(sizes) if is_integers(sizes) else None, library="keras")


def _check_built_for(tracer: Tracer, module: Object, x: Any, axis: Any) -> Fault | None:
    """A layer's weights fit the first input that it gets."""
    if not (
        isinstance(x, Tensor) and x.shape and isinstance(axis, int) and -x.rank <= axis < x.rank
    ):
        return None
    expected, given = module.state.setdefault("channels", x.shape[axis]), x.shape[axis]
    cause = f"It was built for {expected} channels at its first use, and now gets {given}"
    return Fault("", cause, "ValueError") if expected != given else None


def _class(name: str, construct: Any, apply: Any, axis_of: Any) -> Class:
    def initialiser(tracer: Tracer, args: list[Any], keywords: Keywords) -> None:
        construct(tracer, args[0], args[1:], keywords)

    def run(tracer: Tracer, args: list[Any], keywords: Keywords) -> Any:
        module, given = args[0], [*args[1:], *keywords.values()]
        if fault := _check_built_for(tracer, module, given[0], axis_of(module)):
            count, label = len(tracer.graph.steps), modules.label_of(tracer, module, ())
            return tracer.added(tracer.graph.fail(label, given[:1], fault, operation="call"), count)
        return apply(tracer, module, args[1:], keywords)

    methods = {"__init__": Function(name, initialiser), "call": Function("call", run)}
    return Class(name, (LAYER,), methods | {"(layer)": True})


def _class_of_layer(layer: Layer) -> Class:
    def construct(tracer: Tracer, module: Object, args: list[Any], keywords: Keywords) -> None:
        own = {k: v for k, v in keywords.items() if k not in _COMMON or k in layer.signature.names}
        modules.set_up(tracer, layer, module, f"keras.layers.{layer.name}", args, own)
        _initialise(tracer, module, **module.attributes | keywords)
        if isinstance(fault := module.state.get("fault"), Fault) and hasattr(fault, "keyword"):
            fault.raises = "ValueError"
        if module.attributes.get("data_format", "") is None:
            module.attributes["data_format"] = tracer.state.get("data_format")

    def apply(tracer: Tracer, module: Object, args: list[Any], keywords: Keywords) -> Any:
        return modules.apply_layer(tracer, layer, module, args, keywords)

    return _class(
        layer.name, construct, apply, lambda m: layer.lazy and m.attributes.get("axis", layer.lazy)
    )


@cache
def class_of_operator(operator: Operator) -> Class:
    def construct(tracer: Tracer, module: Object, args: list[Any], keywords: Keywords) -> None:
        settings = windows.set_up(tracer, operator, module, args, keywords)
        _initialise(tracer, module, **settings)
        if operator.with_role("layout") and not settings.get("data_format"):
            settings["data_format"] = tracer.state.get("data_format")

    def apply(tracer: Tracer, module: Object, args: list[Any], keywords: Keywords) -> Any:
        named = {name: value for name, value in keywords.items() if name != "training"}
        return windows.apply_layer(tracer, module, args, named, {})

    def channels(module: Object) -> int | None:
        is_first = module.state["settings"].get("data_format") == "channels_first"
        return (1 if is_first else -1) if "Conv" in operator.name else None

    return _class(operator.name.rpartition(".")[2], construct, apply, channels)


@method(SEQUENTIAL, "__init__")
def _sequential(
    tracer: Tracer, self: Object, layers: Any = None, trainable: Any = True, name: Any = None
) -> None:
    self.state["layers"] = self.attributes["layers"] = tracer.new([])
    try:
        self.attributes["layers"] += items(tracer, layers or ())
    except Unsupported:
        tracer.invalidate(self.attributes["layers"])


method(SEQUENTIAL, "add")(lambda t, self, layer: t.touch(self.attributes["layers"]).append(layer))
method(SEQUENTIAL, "pop")(lambda t, self: t.touch(self.attributes["layers"]).pop())


@method(SEQUENTIAL, "call")
def _in_order(tracer: Tracer, self: Object, inputs: Any, **options: Any) -> Any:
    if not isinstance(layers := tracer.known(self.attributes["layers"]), list):
        return tracer.unknown_step(
            "layers", "Sequential(…)", flowing(inputs), "its list of layers is not known"
        )
    pairs = [(str(at), each) for at, each in enumerate(layers) if not isinstance(each, Tensor)]
    return modules.call_in_order(
        tracer, self, pairs, inputs, lambda layer, x: call(tracer, layer, [x])
    )


@method(MODEL, "__init__")
def _model(
    tracer: Tracer, self: Object, inputs: Any = None, outputs: Any = None, **settings: Any
) -> None:
    """A functional model was followed when its layers were joined."""
    _initialise(tracer, self, name=None)
    if outputs is not None:
        tracer.weigh(inputs, outputs)
        self.state |= {"inputs": inputs, "outputs": outputs}
        self.attributes |= {"input": inputs, "output": outputs}
        count = len(tracer.graph.steps)
        tracer.runs.append(Run(self, tracer.site(), count, count, outputs))
        used = {
            each for each in tracer.graph.behind(*(t.source for t in flowing(outputs))) if each < 0
        }
        if (given := {t.source for t in flowing(inputs)}) and max(given) < 0 and used - given:  # type: ignore[type-var, operator]
            raise Fault(
                "", "Its outputs depend on an Input that is not among its inputs", "ValueError"
            )


@method(MODEL, "call")
def _functional(tracer: Tracer, self: Object, inputs: Any, **options: Any) -> Any:
    own, new, outputs = (
        flowing(self.state.get("inputs")),
        list(tensors_in(inputs)),
        self.state.get("outputs"),
    )
    is_input = all((each.source or 0) < 0 for each in own)
    if (
        not own
        or not is_input
        or [t.shape for t in own] != [t.shape for t in new]
        or not isinstance(outputs, Tensor)
    ):
        return tracer.unknown_step(
            "model", "Model(…)", flowing(inputs), "it was built for another input"
        )
    sources = {old.source: each.source for old, each in zip(own, new, strict=True)}
    tracer.spend(len(tracer.graph.steps))
    return tracer.graph.repeat(outputs, sources, tracer.owner or "model")


def _wrapper(name: str, settings: str) -> Decorator:
    """A layer that holds what it is given, and whose `call` is the function below."""
    cls = LIBRARY[f"keras.layers.{name}"] = Class(name, (LAYER,), {"(layer)": True})

    @method(cls, "__init__")
    def construct(tracer: Tracer, self: Object, *args: Any, **keywords: Any) -> None:
        _initialise(tracer, self, **keywords)
        self.attributes |= dict(zip(settings.split(), args, strict=False)) | keywords

    return method(cls, "call")


@_wrapper("Lambda", "function output_shape mask arguments")
def _lambda(tracer: Tracer, self: Object, inputs: Any, **options: Any) -> Any:
    if self.attributes.get("output_shape") is not None:
        return tracer.unknown_step(
            "output", "Lambda(…)", flowing(inputs), "its output_shape is not followed"
        )
    return call(tracer, self.attributes["function"], [inputs], self.attributes.get("arguments"))


def _resized(tracer: Tracer, self: Object, y: Any, shape: Any) -> Any:
    def compute(step: Step) -> Any:
        covered(new := shape(y.sizes), "what it wraps is not followed")
        return y.like(new)

    count, label = len(tracer.graph.steps), modules.label_of(tracer, self, ())
    inputs = list(tensors_in(y))
    is_one = isinstance(y, Tensor)
    result = (
        tracer.graph.add(label, "other", inputs, compute)
        if is_one
        else tracer.graph.unknown(label, inputs, "its states are not followed")
    )
    return tracer.added(result, count)


@_wrapper("TimeDistributed", "layer")
def _per_step(tracer: Tracer, self: Object, x: Tensor, **options: Any) -> Any:
    """The layer sees the batch and the time steps as one axis."""
    shape = x.shape if x.shape and x.rank > 2 else None
    merged = replace(
        x, shape=shape and (math.prod(shape[:2]), *shape[2:]), strides=None, is_side=True
    )
    y = call(tracer, self.attributes["layer"], [merged])
    return _resized(tracer, self, y, lambda sizes: shape and (*shape[:2], *sizes[1:]))


@_wrapper("Bidirectional", "layer merge_mode weights backward_layer")
def _both_ways(tracer: Tracer, self: Object, x: Tensor, **options: Any) -> Any:
    y, mode = (
        call(tracer, self.attributes["layer"], [x]),
        self.attributes.get("merge_mode", "concat"),
    )
    ways = {"concat": 2, "sum": 1, "mul": 1, "ave": 1}.get(mode, 0) * (
        not self.attributes.get("backward_layer")
    )
    return _resized(tracer, self, y, lambda sizes: ways and (*sizes[:-1], sizes[-1] * ways))


def register() -> None:
    """Call this once every layer is declared."""
    LIBRARY.update(
        {path: _class_of_layer(each) for path, each in LAYERS.items() if path.startswith("keras")}
    )
