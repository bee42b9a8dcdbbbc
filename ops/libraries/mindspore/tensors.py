"""Making a tensor or a parameter, converting one, and what code can ask of it."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.graph import costs
from stridelens.ops.graph.arguments import Dims, Dtype, Spread, as_dims, as_dtype, covered
from stridelens.ops.graph.operation import Operation
from stridelens.ops.graph.tensors import DEFAULT_FLOAT, NUMPY_FLOAT, Tensor, constant
from stridelens.ops.interpreter.values import (
    LIBRARY,
    Class,
    Object,
    Symbol,
    Unknown,
    method,
    provide,
)
from stridelens.ops.libraries import tensors
from stridelens.ops.libraries.declare import TENSORS
from stridelens.ops.libraries.torch import creation
from stridelens.ops.libraries.tracer import Tracer

from .forms import ANY_DTYPE, forms

TENSOR = LIBRARY["mindspore.Tensor"] = TENSORS["mindspore"]
quiet = partial(forms, dtypes=ANY_DTYPE, listed=False)
_INITIALIZER = Class("Initializer", is_open=True)
_INITIALIZERS = """
    Zero One Constant Normal Uniform TruncatedNormal HeNormal HeUniform XavierNormal XavierUniform
"""
_INITIALIZER_NAMES = {*_INITIALIZERS.lower().split(), "zeros", "ones"} | {
    f"{author}_{kind}" for author in ("he", "xavier") for kind in ("normal", "uniform")
}

for _name in ANY_DTYPE:
    LIBRARY[f"mindspore.{_name}"] = Symbol(f"mindspore.{_name}")
LIBRARY["mindspore.bool_"] = LIBRARY["mindspore.bool"]
provide("mindspore.common.initializer", _INITIALIZERS)(lambda *_, **__: Object(_INITIALIZER))


def weight(shape: tuple[int, ...] | None, dtype: str, is_trained: bool = True) -> Tensor:
    """Only a parameter that is trained counts, as in `trainable_params`."""
    made = Tensor(dtype=dtype) if shape is None else constant(shape, dtype)
    made.library, made.is_parameter = "mindspore", True
    made.costs = costs.weight(shape) if is_trained else ()
    return made


def can_fill(init: Any, shape: tuple[int, ...] | None) -> bool:
    """Whether an initializer leaves a weight of this shape. One that is not known is taken to."""
    if isinstance(init, Tensor):
        return init.shape in (None, shape)
    return init.lower() in _INITIALIZER_NAMES if isinstance(init, str) else True


@quiet("""
    ops.zeros(size, dtype=None)  ops.ones(shape, dtype=None)
    ops.Zeros ops.Ones()(size, dtype=None)
    mint.zeros mint.ones(size, *, dtype=None)  numpy.zeros numpy.ones(shape, dtype=None)
""")
def filled(size: Dims, dtype: Dtype | None) -> Tensor:
    covered(all(n > 0 for n in size))
    return creation.filled(size, dtype=dtype)


@quiet("ops.randn ops.rand(_size, *, dtype=None, seed=None)")
def random(size: Spread, dtype: Dtype | None) -> Tensor:
    covered(dtype in (None, "float32"))
    return filled(size, dtype)


@quiet("ops.arange(start=0, end=None, step=1, *, dtype=None)")
def arange(start: int, end: int | None, step: int, dtype: Dtype | None) -> Tensor:
    made = creation.arange(start, end, step, dtype=dtype)
    covered(made.sizes[0])
    return made


quiet("""
    ops.zeros_like ops.ones_like(input, *, dtype=None)  ops.ZerosLike ops.OnesLike()(input)
""")(creation.filled_like)
quiet("""
    ops.stop_gradient(value)  ops.Identity()(x)  x.contiguous x.copy(self)
""")(creation.detach)


@quiet("""
    ops.cast(input, dtype)  ops.Cast()(input_x, dtype)  x.astype x.to(self, dtype)
    x.float(self, *, _dtype='float32')
""")
def cast(input: Tensor, dtype: Any) -> Tensor:
    return creation.converted(input, "" if isinstance(dtype, Unknown) else as_dtype(dtype))


@provide("mindspore.common.initializer", "initializer")
def _initializer(tracer: Tracer, init: Any, shape: Any = None, dtype: Any = DEFAULT_FLOAT) -> Any:
    sizes = as_dims(shape)
    covered(can_fill(init, sizes) and all(n > 0 for n in sizes))
    own = init.dtype if isinstance(init, Tensor) else "" if isinstance(dtype, Unknown) else None
    return replace(constant(sizes, as_dtype(dtype) if own is None else own), library="mindspore")


def from_data(
    input_data: Any = None, dtype: Dtype | None = None, shape: Dims | None = None, init: Any = None
) -> Tensor:
    covered(input_data is None or (shape is None and init is None))
    if input_data is None:
        covered(shape and dtype and isinstance(init, Object))
        made = filled(shape or (), dtype)
    elif isinstance(input_data, Tensor):
        made = creation.converted(input_data, dtype or input_data.dtype)
    else:
        made = creation.from_data(input_data, dtype)
    # An array of NumPy's usual floats stays float64, which a layer then refuses.
    made.library, made.dtype = "mindspore", "float64" if made.dtype is NUMPY_FLOAT else made.dtype
    return made


_FROM_DATA = Operation(from_data, library="mindspore", listed=False, converts=True)


@provide("mindspore", "tensor")
@method(TENSOR, "from_numpy", "staticmethod")
def _tensor(tracer: Tracer, *args: Any, **keywords: Any) -> Any:
    return tracer.apply(_FROM_DATA, "Tensor", list(args), keywords)


method(TENSOR, "__new__")(lambda tracer, cls, *args, **named: _tensor(tracer, *args, **named))


@provide("mindspore", "Parameter")
def _parameter(
    tracer: Tracer, default_input: Any, name: Any = None, requires_grad: Any = True
) -> Any:
    covered(isinstance(requires_grad, bool) and isinstance(default_input, Tensor | Unknown))
    data = default_input if isinstance(default_input, Tensor) else Tensor()
    return weight(data.shape, data.dtype if data.library == "mindspore" else "", requires_grad)


@method(TENSOR, "set_data")
def set_data(tracer: Tracer, x: Tensor, data: Any) -> Tensor:
    if not x.is_parameter or (x.shape is not None and not can_fill(data, x.shape)):
        tracer.lose("gives a parameter data of another shape")
    return x


@provide("mindspore.ops", "shape")
def shape(tracer: Tracer, x: Any) -> Any:
    covered(isinstance(x, Tensor) and x.library == "mindspore")
    return tensors.shape(tracer, x)


@method(TENSOR, "dtype", "property")
def _dtype(tracer: Tracer, x: Tensor) -> Any:
    is_known = x.dtype and tracer.checks_dtypes
    return Symbol(f"mindspore.{x.dtype}") if is_known else Unknown("dtype")


for _name, _function in {"Shape": shape, "DType": _dtype}.items():
    method(LIBRARY.setdefault(f"mindspore.ops.{_name}", Class(_name, is_open=True)), "__call__")(
        partial(lambda function, tracer, self, x: function(tracer, x), _function)
    )
method(TENSOR, "size", "property")(lambda tracer, x: math.prod(shape(tracer, x)))
method(TENSOR, "numel")(lambda tracer, x: math.prod(shape(tracer, x)))
provide("mindspore.ops", "rank")(method(TENSOR, "dim")(lambda tracer, x: len(shape(tracer, x))))
method(TENSOR, "asnumpy")(partial(tensors.as_library, "numpy"))
