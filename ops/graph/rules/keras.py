"""Keras's layers and functions that are not windows."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Fault, Unclear
from stridelens.ops.graph.tensors import Tensor

from . import merging, pointwise, reshaping
from .rule import (
    KERAS_FUNCTIONS,
    KERAS_LAYERS,
    axis_of,
    declare,
    flag,
    resized,
    shape_of,
    whole,
    wholes,
)

_SAME_SHAPE = """
    Activation ReLU LeakyReLU PReLU ELU ThresholdedReLU Softmax Dropout SpatialDropout1D
    SpatialDropout2D SpatialDropout3D AlphaDropout GaussianNoise GaussianDropout BatchNormalization
    LayerNormalization UnitNormalization Normalization Rescaling Masking Identity
    ActivityRegularization RandomFlip RandomRotation RandomZoom RandomTranslation RandomContrast
    RandomBrightness InputLayer
"""
_ELEMENTWISE = "Add Subtract Multiply Average Maximum Minimum"


def _tensor(shape: Shape | list[int]) -> Tensor:
    return Tensor(tuple(shape), strides=None, foreign=True)


def _refusal(words: str, cause: str = "") -> Fault:
    return Fault(words, cause, "ValueError")


@contextmanager
def _in_our_words() -> Iterator[None]:
    """For a check that PyTorch has too, in words of its own."""
    try:
        yield
    except Fault as fault:
        raise _refusal("", fault.cause or "Its arguments do not fit its input") from None


@declare(KERAS_LAYERS, _SAME_SHAPE)
@declare(KERAS_FUNCTIONS, "relu relu6 leaky_relu elu gelu silu swish sigmoid tanh softmax cast")
def pointwise_(inputs: Tensor, *_: Any, **__: Any) -> Tensor:
    return _tensor(inputs.sizes)


@declare(KERAS_LAYERS, "GroupNormalization")
def group_norm(inputs: Tensor, *_: Any, **__: Any) -> Tensor:
    return _tensor(inputs.sizes)


@declare(KERAS_LAYERS, "Dense", "linear", "units activation use_bias")
def dense(inputs: Tensor, *, units: Any, **_: Any) -> Tensor:
    if len(inputs.sizes) < 2:
        raise _refusal("", f"It needs a batch of vectors, not {inputs.sizes}")
    return _tensor((*inputs.sizes[:-1], whole(units)))


@declare(KERAS_LAYERS, "Embedding", settings="input_dim output_dim")
def embedding(inputs: Tensor, *, output_dim: Any, **_: Any) -> Tensor:
    return _tensor((*inputs.sizes, whole(output_dim)))


@declare(KERAS_LAYERS, "Flatten", "reshape", "data_format")
def flatten_samples(inputs: Tensor, **_: Any) -> Tensor:
    return _tensor((inputs.sizes[0], math.prod(inputs.sizes[1:])))


@declare(KERAS_LAYERS, "Reshape", "reshape", "target_shape")
def reshape_samples(inputs: Tensor, *, target_shape: Any, **_: Any) -> Tensor:
    try:
        return _tensor(
            (inputs.sizes[0], *reshaping.inferred(inputs.sizes[1:], wholes(target_shape)))
        )
    except Fault as fault:
        raise _refusal("The total size of the tensor must be unchanged", fault.cause) from None


@declare(KERAS_FUNCTIONS, "reshape", "reshape")
def reshape(tensor: Tensor, shape: Any) -> Tensor:
    with _in_our_words():
        return _tensor(reshaping.inferred(tensor.sizes, wholes(shape)))


@declare(KERAS_LAYERS, "Permute", "reshape", "dims")
def permute_samples(inputs: Tensor, *, dims: Any, **_: Any) -> Tensor:
    return transpose(inputs, (0, *wholes(dims)))


@declare(KERAS_FUNCTIONS, "transpose", "reshape")
def transpose(a: Tensor, perm: Any = None, axes: Any = None) -> Tensor:
    with _in_our_words():
        order = perm or axes or list(reversed(range(len(a.sizes))))
        return _tensor(reshaping.permute(a, order).sizes)


@declare(KERAS_FUNCTIONS, "expand_dims", "reshape")
def unsqueeze(input: Tensor, axis: Any) -> Tensor:
    with _in_our_words():
        return _tensor(reshaping.unsqueeze(input, axis).sizes)


@declare(KERAS_FUNCTIONS, "squeeze", "reshape")
def squeeze(input: Tensor, axis: Any = None) -> Tensor:
    with _in_our_words():
        shape = reshaping.squeeze(input, dim=axis).sizes
    if axis is not None and len(shape) != len(input.sizes) - len(wholes(axis)):
        raise _refusal("", f"Axis {axis} of {input.sizes} is not of size 1")
    return _tensor(shape)


@declare(KERAS_FUNCTIONS, "reduce_mean reduce_sum reduce_max reduce_min mean sum max min")
def reduce(input: Tensor, axis: Any = None, keepdims: Any = False) -> Tensor:
    with _in_our_words():
        return _tensor(pointwise.reduced(input.sizes, axis, keepdims))


@declare(KERAS_LAYERS, "RepeatVector", "reshape", "n")
def repeat_vector(inputs: Tensor, *, n: Any, **_: Any) -> Tensor:
    if len(inputs.sizes) != 2:
        raise _refusal("", f"It needs a batch of vectors, not {inputs.sizes}")
    return _tensor((inputs.sizes[0], whole(n), inputs.sizes[1]))


@declare(KERAS_LAYERS, "Resizing CenterCrop RandomCrop", "resize", "height width")
def to_size(inputs: Tensor, *, height: Any, width: Any, **others: Any) -> Tensor:
    shape, size = inputs.sizes, wholes(height, width)
    if others.get("data_format") == "channels_first":
        return _tensor((*shape[:-2], *size))
    return _tensor((*shape[:-3], *size, shape[-1]))


def _shapes(inputs: Any) -> list[Shape]:
    if isinstance(inputs, Tensor):
        raise _refusal("", "It takes its tensors in one list")
    if not isinstance(inputs, tuple | list) or not inputs:
        raise Unclear("its list of tensors is not known")
    return [shape_of(each) for each in inputs]


@declare(KERAS_LAYERS, "Concatenate", "merge", "axis")
@declare(KERAS_FUNCTIONS, "concatenate concat", "merge")
def cat(inputs: Any, axis: Any = -1, **_: Any) -> Tensor:
    shapes = _shapes(inputs)
    with _in_our_words():
        at = axis_of(axis, len(shapes[0]))
    for shape in shapes:
        if len(shape) != len(shapes[0]) or resized(shape, at) != resized(shapes[0], at):
            raise _refusal(
                "A `Concatenate` layer requires inputs with matching shapes except for the "
                "concatenation axis.",
                f"{shapes[0]} and {shape} differ outside axis {at}",
            )
    return _tensor(resized(shapes[0], at, sum(shape[at] for shape in shapes)))


@declare(KERAS_LAYERS, _ELEMENTWISE, "merge")
@declare(KERAS_FUNCTIONS, _ELEMENTWISE.lower(), "merge")
def broadcast(inputs: Any, other: Any = None, **_: Any) -> Tensor:
    if other is not None:
        with _in_our_words():
            return _tensor(merging.broadcast_shapes(shape_of(inputs), shape_of(other)))
    first, *rest = _shapes(inputs)
    sample = first[1:]
    for shape in rest:
        try:
            sample = merging.broadcast_shapes(sample, shape[1:])
        except Fault:
            words = f"Inputs have incompatible shapes. Received shapes {sample} and {shape[1:]}"
            raise _refusal(words, f"{first} and {shape} differ") from None
    return _tensor((first[0], *sample))


def _recurrent(inputs: Tensor, units: Any, states: int, settings: dict[str, Any]) -> Any:
    if len(shape := inputs.sizes) != 3:
        words = f"expected ndim=3, found ndim={len(shape)}"
        raise _refusal(words, f"It takes a batch of sequences, not {shape}")
    last = (shape[0], whole(units))
    output = _tensor((*shape[:2], last[1]) if flag(settings.get("return_sequences")) else last)
    if flag(settings.get("return_state")):
        return output, *(_tensor(last) for _ in range(states))
    return output


@declare(KERAS_LAYERS, "GRU SimpleRNN", settings="units activation")
def recurrent(inputs: Tensor, *, units: Any, **settings: Any) -> Any:
    return _recurrent(inputs, units, 1, settings)


@declare(KERAS_LAYERS, "LSTM", settings="units activation")
def lstm(inputs: Tensor, *, units: Any, **settings: Any) -> Any:
    return _recurrent(inputs, units, 2, settings)


@declare(KERAS_LAYERS, "MultiHeadAttention", settings="num_heads key_dim value_dim")
def attention(query: Tensor, value: Any, key: Any = None, **settings: Any) -> Tensor:
    if flag(settings.get("return_attention_scores")):
        raise Unclear("its attention scores are not followed")
    width = settings.get("output_shape") or query.sizes[-1]
    return _tensor((*query.sizes[:-1], *wholes(width)))
