"""NumPy's arrays and numbers, as scripts use them to make an input or work out a size."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.graph.arguments import Dims, as_dims, as_dtype, as_sizes
from stridelens.ops.graph.tensors import DEFAULT_FLOAT, NUMPY_FLOAT, Tensor
from stridelens.ops.interpreter.builtins import on_numbers
from stridelens.ops.interpreter.values import LIBRARY, Symbol, provide

from .declare import operation
from .torch import creation

quiet = partial(operation, listed=False)
LIBRARY.update(
    {"numpy.pi": math.pi, "numpy.inf": math.inf, "numpy.newaxis": None, "tensorflow.newaxis": None}
)
for _name in ("sqrt", "log", "log2"):
    provide("numpy", _name)(on_numbers(getattr(math, _name)))
for _name, _round in {"floor": math.floor, "ceil": math.ceil, "round": round}.items():
    provide("numpy", _name)(on_numbers(partial(lambda rounded, n: float(rounded(n)), _round)))
LIBRARY["numpy.prod"] = LIBRARY["math.prod"]
for _name in ("min", "max", "sum", "abs"):
    LIBRARY[f"numpy.{_name}"] = LIBRARY[f"builtins.{_name}"]


def _dtype(given: Any) -> str:
    if isinstance(given, str) and given is NUMPY_FLOAT:
        return NUMPY_FLOAT
    return as_dtype(given) if isinstance(given, str | Symbol) else ""


def _made(library: str, sizes: Any, dtype: Any) -> Tensor:
    made = creation.filled(as_dims(sizes))
    made.library, made.dtype = library, _dtype(dtype)
    return made


@quiet("numpy", "zeros ones empty")
def array_of_shape(shape: Dims, dtype: Any = None) -> Tensor:
    return _made("numpy", shape, dtype or NUMPY_FLOAT)


@quiet("numpy.random", "rand randn")
def random_array(*sizes: Any) -> Tensor:
    return _made("numpy", as_sizes(sizes), NUMPY_FLOAT)


@quiet("numpy.random", "random standard_normal")
def random_of_size(size: Dims) -> Tensor:
    return _made("numpy", size, NUMPY_FLOAT)


@quiet("numpy.random", "uniform normal")
def random_between(low: Any = 0, high: Any = 1, size: Dims = ()) -> Tensor:
    return _made("numpy", size, NUMPY_FLOAT)


@quiet("numpy.random", "randint")
def random_integers(low: Any, high: Any = None, size: Dims = ()) -> Tensor:
    return _made("numpy", size, None)


@quiet("numpy", "arange")
def array_range(
    start: float, stop: float | None = None, step: float = 1, dtype: Any = None
) -> Tensor:
    return _made("numpy", creation.arange(start, stop, step).sizes, dtype)


@quiet("numpy", "linspace", unfollowed="retstep axis")
def evenly_spaced(
    start: float, stop: float, num: int = 50, endpoint: Any = True, *, dtype: Any = None
) -> Tensor:
    return _made("numpy", num, dtype or NUMPY_FLOAT)


@quiet("numpy", "array asarray", converts=True)
def array(data: Any, dtype: Any = None) -> Tensor:
    made = creation.from_data(data, None, "numpy")
    own = (
        NUMPY_FLOAT if made.dtype is DEFAULT_FLOAT and not isinstance(data, Tensor) else made.dtype
    )
    made.dtype = own if dtype is None else _dtype(dtype)
    return made


@quiet("keras.ops", "arange")
def keras_range(
    start: float, stop: float | None = None, step: float = 1, dtype: Any = None
) -> Tensor:
    return _made("keras", array_range(start, stop, step).sizes, dtype)


@quiet("tensorflow", "range")
def tensorflow_range(
    start: float, limit: float | None = None, delta: float = 1, dtype: Any = None
) -> Tensor:
    return keras_range(start, limit, delta, dtype)


@quiet("tensorflow", "constant")
def keras_constant(value: Any, dtype: Any = None) -> Tensor:
    return replace(array(value), dtype=_dtype(dtype), library="keras")


@quiet("tensorflow keras.ops", "zeros ones")
@quiet("tensorflow.random keras.random", "uniform normal truncated_normal")
def keras_tensor(shape: Dims, *args: Any, dtype: Any = None, **options: Any) -> Tensor:
    return _made("keras", shape, dtype)
