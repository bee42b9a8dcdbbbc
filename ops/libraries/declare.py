"""How a library declares an operation: once, for its functions, its methods and its layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from stridelens.ops.graph.operation import Operation
from stridelens.ops.graph.steps import Kind
from stridelens.ops.interpreter.signature import Signature
from stridelens.ops.interpreter.values import LIBRARY, MISSING, Class, Function, Keywords

_Function = TypeVar("_Function", bound=Callable[..., Any])
# The class of each library's tensors. They have more methods than are declared.
TENSORS = {name: Class("Tensor", is_open=True) for name in ("torch", "keras", "mindspore", "numpy")}
OPERATIONS: dict[str, Operation] = {}  # by dotted name
_PLACES = {"F": "torch.nn.functional", "x": "torch.Tensor", "x_": "torch.Tensor"}


def _library(module: str) -> str:
    root = module.partition(".")[0]
    return {"tensorflow": "keras", "torchvision": "torch"}.get(root, root)


def _function(name: str, operation: Operation, title: str) -> Function:
    def run(tracer: Any, args: list[Any], keywords: Keywords) -> Any:
        result = tracer.apply(operation, title, args, keywords)
        return tracer.record(made, args, keywords, result)

    made = Function(name, run, binds=operation.is_method)
    return made


def operation(
    places: str, names: str, kind: Kind = "other", also: str = "", **traits: Any
) -> Callable[[_Function], _Function]:
    """Declare it under each of the `names`, in each of the `places`.

    A place is a module such as `torch`, or `F`, or `x` for a tensor's method, `x_` for the method
    that works in place, and `keras.x` for a method of another library's tensors.
    """

    def register(function: _Function) -> _Function:
        for place in places.split():
            module, is_method = _PLACES.get(place, place), place.split(".")[-1] in ("x", "x_")
            library = _library(module)
            usual: Keywords = {
                "is_compiled": place in ("torch", "x", "x_"),
                "in_place": place == "x_",
            }
            made = Operation(
                function, kind, also, library=library, is_method=is_method, **usual | traits
            )
            for name in (f"{each}_" if place == "x_" else each for each in names.split()):
                title = f"{'x' if is_method else place}.{name}"
                run = _function(name, made, title)
                OPERATIONS[f"{module}.{name}"], LIBRARY[f"{module}.{name}"] = made, run
                if is_method:
                    TENSORS[library].attributes[name] = run
        return function

    return register


@dataclass(frozen=True, eq=False)
class LayerSpec:
    """The declaration of a layer class, such as `nn.Linear`.

    `settings` are its constructor's parameters, which it keeps as attributes.

    Its call gives the operation's first `inputs` arguments, and its attributes give the others.
    `build` takes settings by name, checks them, and gives further attributes; a tuple among those
    is a parameter's shape. `lazy` is the dimension of the input that a lazy form takes its first
    setting from, or that a Keras layer is built for. `base` names a class that it inherits from.
    `weights` counts those that a Keras layer makes for its input.
    """

    name: str
    operation: Operation
    settings: str
    build: Operation | None = None
    inputs: int = 1
    lazy: int | None = None
    base: str = ""
    weights: Callable[..., Any] | None = None

    @cached_property
    def signature(self) -> Signature:
        return Signature.parse(self.settings)

    @cached_property
    def call_signature(self) -> Signature:
        whole = self.operation.signature
        extra = Signature.parse(self.operation.also).names
        return Signature(whole.positional[: self.inputs], extra, whole.defaults)

    def arguments(self, attribute: Callable[[str], Any]) -> Keywords:
        """Those that the layer's attributes give. A ** parameter takes all of its settings."""

        def found(names: Sequence[str]) -> Keywords:
            return {name: value for name in names if (value := attribute(name)) is not MISSING}

        rest = self.operation.signature.double_star
        own = found([name for name in self.operation.parameters if name != rest][self.inputs :])
        return own | {rest: found(self.signature.names)} if rest else own


LAYERS: dict[str, LayerSpec] = {}


def layer(
    module: str,
    names: str,
    settings: str = "",
    kind: Kind = "other",
    build: Callable[..., Any] | None = None,
    also: str = "",
    **traits: Any,
) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        made, builder = (
            Operation(function, kind, also, library=_library(module)),
            build and Operation(build),
        )
        for name in names.split():
            LAYERS[f"{module}.{name}"] = LayerSpec(name, made, settings, builder, **traits)
        return function

    return register


nn = partial(layer, "torch.nn")
