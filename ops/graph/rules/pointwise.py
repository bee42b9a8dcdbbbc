"""PyTorch's functions that keep a shape, and those that reduce one."""

import math
from typing import Any

from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Fault
from stridelens.ops.graph.tensors import Tensor

from . import merging, strides
from .rule import FUNCTIONS, LAYERS, axis_of, declare, flag, resized, whole, wholes

_FUNCTIONS = """
    relu relu6 leaky_relu elu selu celu gelu silu mish rrelu sigmoid logsigmoid hardsigmoid
    hardswish hardtanh hardshrink softshrink tanhshrink softplus softsign threshold tanh dropout
    dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout abs neg negative exp expm1
    log log1p log2 log10 sqrt rsqrt square reciprocal sin cos tan asin acos atan sinh cosh erf
    floor ceil round trunc frac sign clamp clip clamp_min clamp_max nan_to_num logit
    stochastic_depth drop_path
"""
_LAYERS = """
    ReLU ReLU6 LeakyReLU ELU SELU CELU GELU SiLU Mish RReLU Sigmoid LogSigmoid Hardsigmoid
    Hardswish Hardtanh Hardshrink Softshrink Tanhshrink Softplus Softsign Threshold Tanh Dropout
    Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout Identity
"""
_WHOLE_AXES = "normalize gumbel_softmax flip fliplr flipud roll tril triu bernoulli"


def floating(x: Tensor) -> str:
    """What becomes of integers differs from one function to the next."""
    return x.dtype if x.dtype in FLOATS else ""


@declare(FUNCTIONS, _FUNCTIONS)
@declare(LAYERS, _LAYERS)
def pointwise(input: Tensor, *_: Any, **__: Any) -> Tensor:
    result = input.like(input.sizes, floating(input))
    if input.strides and strides.is_dense(input):
        result.strides = input.strides
    return result


@declare(FUNCTIONS, _WHOLE_AXES)
def same_shape(input: Tensor, *_: Any, **__: Any) -> Tensor:
    return input.like(input.sizes, floating(input))


@declare(FUNCTIONS, "local_response_norm")
@declare(LAYERS, "LocalResponseNorm CrossMapLRN2d Softmax2d")
def across_channels(input: Tensor, *_: Any, **__: Any) -> Tensor:
    return same_shape(input)


@declare(FUNCTIONS, "isnan isinf isfinite logical_not bitwise_not")
def test(input: Tensor) -> Tensor:
    return input.like(input.sizes, "bool")


@declare(FUNCTIONS, "softmax log_softmax softmin cumsum cumprod logcumsumexp")
@declare(LAYERS, "Softmax LogSoftmax Softmin", settings="dim")
def along(input: Tensor, dim: Any = None, *_: Any, **__: Any) -> Tensor:
    if dim is not None:
        axis_of(dim, len(input.sizes))
    return input.like(input.sizes, floating(input))


@declare(FUNCTIONS, "glu")
@declare(LAYERS, "GLU", settings="dim")
def glu(input: Tensor, dim: Any = -1) -> Tensor:
    axis = axis_of(dim, len(input.sizes))
    if (size := input.sizes[axis]) % 2:
        raise Fault(f"Halving dimension must be even, but dimension {axis} is size {size}")
    return input.like(resized(input.sizes, axis, size // 2))


def reduced(shape: Shape, dim: Any, keep: Any) -> Shape:
    axes = [] if dim is None else [axis_of(each, len(shape)) for each in wholes(dim)]
    for axis in axes:
        if axes.count(axis) > 1:
            raise Fault(f"dim {axis} appears multiple times in the list of dims")
    gone = axes or range(len(shape))
    if flag(keep):
        return tuple(1 if axis in gone else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in gone)


@declare(FUNCTIONS, "mean sum nanmean nansum prod amax amin logsumexp any all")
def reduce(input: Tensor, dim: Any = None, keepdim: Any = False, **others: Any) -> Tensor:
    shape = reduced(input.sizes, others.get("axis", dim), others.get("keepdims", keepdim))
    return input.like(shape, "")


@declare(FUNCTIONS, "std var")
def spread(
    input: Tensor, dim: Any = None, unbiased: Any = True, keepdim: Any = False, **others: Any
) -> Tensor:
    return reduce(input, None if isinstance(dim, bool) else dim, keepdim, **others)


@declare(FUNCTIONS, "norm")
def vector_norm(
    input: Tensor, p: Any = 2, dim: Any = None, keepdim: Any = False, **others: Any
) -> Tensor:
    return reduce(input, dim, keepdim, **others)


@declare(FUNCTIONS, "vector_norm")
def linalg_norm(x: Tensor, ord: Any = 2, dim: Any = None, keepdim: Any = False) -> Tensor:
    return reduce(x, dim, keepdim)


@declare(FUNCTIONS, "cosine_similarity")
@declare(LAYERS, "CosineSimilarity", settings="dim eps")
def cosine_similarity(x1: Tensor, x2: Any, dim: Any = 1, eps: Any = 0) -> Tensor:
    return reduce(merging.broadcast(x1, x2), dim)


@declare(FUNCTIONS, "argmax argmin")
def position(input: Tensor, dim: Any = None, keepdim: Any = False, **others: Any) -> Tensor:
    return input.like(reduce(input, dim, keepdim, **others).sizes, "int64")


@declare(FUNCTIONS, "max min median")
def extreme(input: Tensor, dim: Any = None, keepdim: Any = False, **others: Any) -> Any:
    if isinstance(other := others.get("other", dim), Tensor):
        return merging.broadcast(input, other)
    values = reduce(input, dim, keepdim, **others)
    if dim is None and "axis" not in others:
        return values
    return values, values.like(values.sizes, "int64")


@declare(FUNCTIONS, "topk")
def topk(input: Tensor, k: Any, dim: Any = -1, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
    axis = axis_of(dim, len(input.sizes))
    if not 0 <= whole(k) <= math.prod(input.sizes[axis : axis + 1]):
        raise Fault("selected index k out of range")
    shape = resized(input.sizes, axis, whole(k)) if input.sizes else ()
    return input.like(shape), input.like(shape, "int64")


@declare(FUNCTIONS, "sort")
def sort(input: Tensor, dim: Any = -1, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
    return along(input, dim), input.like(input.sizes, "int64")
