"""What code can ask of a tensor, in any library."""

import math
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from stridelens.ops.compute.formats import DTYPES, known_dtype
from stridelens.ops.graph import costs
from stridelens.ops.graph.arguments import as_int, axis_of, covered, require
from stridelens.ops.graph.tensors import Tensor, in_library
from stridelens.ops.interpreter import objects
from stridelens.ops.interpreter.values import (
    LIBRARY,
    Class,
    Decorator,
    Object,
    Record,
    Symbol,
    Unknown,
    class_for,
    method,
    provide,
)

from .declare import TENSORS
from .torch import constants
from .tracer import Tracer

SIZE = LIBRARY["torch.Size"] = Class("Size", (class_for(tuple),), {"(closed)": True})
method(SIZE, "__new__")(
    lambda vm, cls, sizes: Record.of(SIZE, map(as_int, objects.items(vm, sizes)))
)
method(SIZE, "numel")(lambda vm, sizes: math.prod(map(as_int, sizes)))
_KERAS_SHAPE = Class("TensorShape", (class_for(tuple),))
method(_KERAS_SHAPE, "as_list")(lambda vm, sizes: vm.new(list(sizes)))
TORCH = LIBRARY["torch.Tensor"] = TENSORS["torch"]
LIBRARY["numpy.ndarray"] = TENSORS["numpy"]

for _name in (*DTYPES, "float", "double", "half", "long", "int", "short"):
    LIBRARY[f"torch.{_name}"] = Symbol(f"torch.{known_dtype(_name)}")
    if _name in DTYPES:
        LIBRARY[f"numpy.{_name}"] = LIBRARY[f"tensorflow.{_name}"] = Symbol(_name)
for _name in ("channels_last", "contiguous_format", "preserve_format"):
    LIBRARY[f"torch.{_name}"] = Symbol(f"torch.{_name}")


def every(names: str, kind: str = "") -> Decorator:
    return lambda function: reduce(
        lambda f, c: method(c, names, kind)(f), TENSORS.values(), function
    )


def _sizes(x: Tensor) -> tuple[int, ...]:
    covered(x.shape is not None)
    return x.sizes


@every("shape", "property")
@method(TENSORS["keras"], "get_shape")
@provide("keras.ops", "shape")
@provide("keras.backend", "int_shape shape")
@provide("tensorflow", "shape")
def shape(tracer: Tracer, x: Tensor) -> Any:
    kind = {"torch": SIZE, "keras": _KERAS_SHAPE}.get(x.library)
    return Record.of(kind, _sizes(x)) if kind else _sizes(x)


@method(TORCH, "size")
def size(tracer: Tracer, x: Tensor, dim: Any = None) -> Any:
    return shape(tracer, x) if dim is None else _sizes(x)[axis_of(as_int(dim), x.rank)]


def _values(x: Tensor) -> Any:
    covered(x.cells is not None)
    return x.cells


@every("tolist")
def _as_list(tracer: Tracer, x: Tensor) -> Any:
    """Its length is known even where its values are not."""
    if x.cells is not None:
        return tracer.new(x.cells.tolist())
    covered(len(_sizes(x)) == 1 and x.sizes[0] <= constants.MOST_CELLS and not x.is_supplied)
    tracer.allow(8 * x.sizes[0])
    return tracer.new([Unknown() for _ in range(x.sizes[0])])


@every("item (number) __index__")
def _item(tracer: Tracer, x: Tensor) -> Any:
    require(math.prod(_sizes(x)) == 1, f"A tensor of {x.shape} is not one number")
    return _values(x).item()


@every("__len__")
def _length(tracer: Tracer, x: Tensor) -> int:
    covered(not x.is_supplied)
    require(_sizes(x), "A single number has no length", "TypeError")
    return x.sizes[0]


@every("__iter__")
def _rows(tracer: Tracer, x: Tensor) -> Any:
    covered(_length(tracer, x) <= 4096)
    return objects.stream(tracer, (objects.get_item(tracer, x, at) for at in range(x.sizes[0])))


@every("__setattr__")
def _set_attribute(tracer: Tracer, x: Tensor, name: str, value: Any) -> None:
    if name in ("data", "shape"):
        new = value if isinstance(value, Tensor) and name == "data" else Tensor(source=x.source)
        keeps_shape = new.shape is None and x.is_parameter  # as weights that are loaded do
        tracer.write(x, new, may_reshape=not keeps_shape)
        x.dtype = x.dtype if new.dtype == x.dtype else ""
        if x.is_parameter and x.costs:
            x.costs[0].parameters = None if x.shape is None else math.prod(x.shape)


@every("__deepcopy__")
def _deep_copy(tracer: Tracer, x: Tensor) -> Any:
    """Unlike a clone, the copy of a parameter is a parameter of its own."""
    if x.is_parameter:
        return replace(x, base=None, costs=tuple(map(replace, x.costs)))
    made = objects.special(tracer, x, "clone")
    return made if isinstance(made, Tensor) else Unknown()


def _transposed(order: Any, tracer: Tracer, x: Tensor) -> Any:
    covered(len(_sizes(x)) > 1)
    as_torch = replace(x, library="torch")
    result = objects.special(tracer, as_torch, "permute", order(list(range(x.rank))))
    return replace(result, library=x.library)


def as_library(library: str, tracer: Tracer, x: Any) -> Any:
    return (
        in_library(library, x)
        if isinstance(x, Tensor)
        else Unknown(origin=getattr(x, "origin", ""))
    )


every("(certain)")(lambda tracer, x: x.shape is not None and not x.is_supplied)
every("ndim", "property")(lambda tracer, x: len(_sizes(x)))
every("__bool__")(lambda tracer, x: bool(_item(tracer, x)))
every("T", "property")(partial(_transposed, lambda dims: dims[::-1]))
method(TORCH, "mT", "property")(partial(_transposed, lambda d: [*d[:-2], d[-1], d[-2]]))
method(TORCH, "dim ndimension")(lambda tracer, x: len(_sizes(x)))
method(TORCH, "numel nelement")(lambda tracer, x: math.prod(_sizes(x)))
provide("torch", "numel")(lambda tracer, x: math.prod(_sizes(x)))
method(TORCH, "data", "property")(lambda tracer, x: objects.special(tracer, x, "detach"))
method(TORCH, "dtype", "property")(
    lambda _, x: Symbol(f"torch.{x.dtype}") if x.dtype else Unknown("dtype")
)
method(TORCH, "numpy")(partial(as_library, "numpy"))
provide("torch", "from_numpy")(partial(as_library, "torch"))
provide("tensorflow", "convert_to_tensor")(partial(as_library, "keras"))
method(TORCH, "__new__")(
    lambda tracer, cls, *args: objects.call(tracer, LIBRARY["torch.(Tensor)"], [*args])
)


@provide("torch", "finfo iinfo")
def _limits_of_dtype(tracer: Tracer, dtype: Any = None) -> Object:
    """Each is one number, whose value no shape needs."""
    numbers = {name: Tensor((), "", ()) for name in ("min", "max", "eps", "tiny")}
    return Object(Class("finfo", is_open=True), numbers)


@provide("torch", "is_tensor")
def _is_tensor(tracer: Tracer, value: Any) -> Any:
    return objects.call(tracer, LIBRARY["builtins.isinstance"], [value, TORCH])


@provide("torch.nn", "Buffer")
@provide("torch.autograd", "Variable")
def _wrapped(tracer: Tracer, data: Any, requires_grad: Any = True, **options: Any) -> Any:
    if not isinstance(data, Tensor):
        return (
            Tensor(is_parameter=True)
            if tracer.building
            else Unknown(origin=getattr(data, "origin", ""))
        )
    return replace(
        data,
        is_parameter=True,
        values=None,
        ends=None,
        costs=() if data.source is None else data.costs,
    )


@provide("torch.nn", "Parameter")
def _parameter(tracer: Tracer, data: Any, requires_grad: Any = True) -> Any:
    if isinstance(made := _wrapped(tracer, data), Tensor):
        made.costs = costs.weight(made.shape)
    return made
