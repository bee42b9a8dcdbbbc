"""PyTorch's linear layers, embeddings and norms."""

import math
from typing import Any

from stridelens.ops.graph.steps import Fault, Unclear
from stridelens.ops.graph.tensors import Tensor

from .merging import unmultipliable
from .rule import FUNCTIONS, LAYERS, declare, flag, shape_of, whole, wholes

_STATISTICS = "eps momentum affine track_running_stats"


@declare(
    LAYERS, "Linear NonDynamicallyQuantizableLinear", "linear", "in_features out_features bias"
)
def linear(input: Tensor, *, in_features: Any, out_features: Any, **_: Any) -> Tensor:
    expected, features = whole(in_features), whole(out_features)
    if not input.sizes or min(expected, features) < 0:
        raise Fault("", "It needs an input with a dimension, and sizes that are not negative")
    *leading, given = input.sizes
    if given != expected:
        raise Fault(
            unmultipliable(math.prod(leading), given, expected, features),
            f"It expects {expected} features but gets {given}",
        )
    return Tensor((*leading, features), input.dtype)


@declare(LAYERS, "LazyLinear", "linear", "out_features bias")
def lazy_linear(input: Tensor, *, out_features: Any, **_: Any) -> Tensor:
    return linear(input, in_features=input.sizes[-1], out_features=out_features)


@declare(FUNCTIONS, "linear", "linear")
def linear_function(input: Tensor, weight: Any, bias: Any = None) -> Tensor:
    features, expected = shape_of(weight)
    return linear(input, in_features=expected, out_features=features)


@declare(LAYERS, "Bilinear", "linear", "in1_features in2_features out_features bias")
def bilinear(
    input1: Tensor, input2: Any, *, in1_features: Any, in2_features: Any, **others: Any
) -> Tensor:
    leading = input1.sizes[:-1]
    expected = (*leading, whole(in1_features)), (*leading, whole(in2_features))
    if (given := (input1.sizes, shape_of(input2))) != expected:
        raise Fault(
            "", f"It expects {expected[0]} and {expected[1]}, not {given[0]} and {given[1]}"
        )
    return Tensor((*leading, whole(others["out_features"])), input1.dtype)


@declare(LAYERS, "Embedding", settings="num_embeddings embedding_dim padding_idx")
def embedding(input: Tensor, *, embedding_dim: Any, **_: Any) -> Tensor:
    if input.dtype not in ("", "int64", "int32"):
        raise Fault(
            "Expected tensor for argument #1 'indices' to have one of the following scalar types: "
            "Long, Int",
            f"It takes integer indices, not {input.dtype}",
        )
    return Tensor((*input.sizes, whole(embedding_dim)))


@declare(FUNCTIONS, "embedding")
def embedding_function(input: Tensor, weight: Any, *_: Any, **__: Any) -> Tensor:
    return embedding(input, embedding_dim=shape_of(weight)[1])


@declare(FUNCTIONS, "one_hot")
def one_hot(tensor: Tensor, num_classes: Any = -1) -> Tensor:
    if whole(num_classes) < 0:
        raise Unclear("the number of classes depends on values")
    return Tensor((*tensor.sizes, num_classes), "int64")


def _need_rank(input: Tensor, allowed: tuple[int, ...]) -> None:
    if (rank := len(input.sizes)) not in allowed:
        ranks = " or ".join(f"{each}D" for each in allowed)
        raise Fault(f"expected {ranks} input (got {rank}D input)", raises="ValueError")


def _channel_cause(expected: int, given: int) -> str:
    return f"It expects {expected} channels but gets {given}"


def _declare_norms(suffix: str, batch_ranks: tuple[int, ...], spatial: int) -> None:
    @declare(LAYERS, f"LazyBatchNorm{suffix}", settings=_STATISTICS)
    @declare(LAYERS, f"BatchNorm{suffix}", settings=f"num_features {_STATISTICS}")
    def batch_norm(input: Tensor, *, num_features: Any = None, **others: Any) -> Tensor:
        _need_rank(input, batch_ranks)
        tracked, channels = flag(others.get("track_running_stats", True)), input.sizes[1]
        sized = num_features is not None and (tracked or flag(others.get("affine", True)))
        if sized and whole(num_features) != channels:
            name = "running_mean" if tracked else "weight"
            words = f"{name} should contain {channels} elements not {num_features}"
            raise Fault(words, _channel_cause(num_features, channels))
        return input.like(input.sizes)

    @declare(LAYERS, f"LazyInstanceNorm{suffix}", settings=_STATISTICS)
    @declare(LAYERS, f"InstanceNorm{suffix}", settings=f"num_features {_STATISTICS}")
    def instance_norm(input: Tensor, *, num_features: Any = None, **others: Any) -> Tensor:
        _need_rank(input, (spatial + 1, spatial + 2))
        axis, tracked = len(input.sizes) - spatial - 1, flag(others.get("track_running_stats"))
        channels = input.sizes[axis]
        if num_features is not None and whole(num_features) != channels:
            if flag(others.get("affine")):
                words = (
                    f"expected input's size at dim={axis} to match num_features "
                    f"({num_features}), but got: {channels}."
                )
                raise Fault(words, _channel_cause(num_features, channels), "ValueError")
            if tracked:
                raise Fault("", _channel_cause(num_features, channels))
        if math.prod(input.sizes[-spatial:]) == 1 and not tracked:
            raise Fault(
                "Expected more than 1 spatial element when training, "
                f"got input size torch.Size({[1, *input.sizes][-spatial - 2 :]})",
                "Only one cell is left to normalise over",
                "ValueError",
            )
        return input.like(input.sizes)


_declare_norms("1d", (2, 3), 1)
_declare_norms("2d", (4,), 2)
_declare_norms("3d", (5,), 3)


@declare(LAYERS, "SyncBatchNorm", settings=f"num_features {_STATISTICS}")
@declare(FUNCTIONS, "batch_norm instance_norm")
def channel_norm(input: Tensor, running_mean: Any = None, *_: Any, **others: Any) -> Tensor:
    channels = input.sizes[1]
    sizes = shape_of(running_mean) if isinstance(running_mean, Tensor) else (channels,)
    if (expected := whole(others.get("num_features", sizes[0]))) != channels:
        words = f"running_mean should contain {channels} elements not {expected}"
        raise Fault(words, _channel_cause(expected, channels))
    return input.like(input.sizes)


@declare(LAYERS, "GroupNorm", settings="num_groups num_channels eps affine")
@declare(FUNCTIONS, "group_norm")
def group_norm(
    input: Tensor, num_groups: Any, weight: Any = None, *_: Any, **others: Any
) -> Tensor:
    shape, groups = input.sizes, whole(num_groups)
    if len(shape) < 2:
        raise Fault(f"Expected at least 2 dimensions for input tensor but received {len(shape)}")
    expected = whole(
        others.get("num_channels", shape[1] if weight is None else shape_of(weight)[0])
    )
    if "num_channels" in others and expected % groups:
        words = f"num_channels ({expected}) must be divisible by num_groups ({groups})"
        raise Fault(words, raises="ValueError")
    if shape[0] * shape[1] // groups * math.prod(shape[2:]) == 1:
        raise Fault("", "Only one value is left to normalise over", "ValueError")
    if shape[1] % groups:
        raise Fault(
            "Expected number of channels in input to be divisible by num_groups, "
            f"but got input of shape {list(shape)} and num_groups={groups}"
        )
    if expected != shape[1] and flag(others.get("affine", True)):
        raise Fault(
            "Expected weight to be a vector of size equal to the number of channels in input, "
            f"but got weight of shape [{expected}] and input of shape {list(shape)}",
            _channel_cause(expected, shape[1]),
        )
    return input.like(shape)


@declare(LAYERS, "LayerNorm RMSNorm", settings="normalized_shape eps elementwise_affine")
@declare(FUNCTIONS, "layer_norm rms_norm")
def layer_norm(input: Tensor, normalized_shape: Any, *_: Any, **__: Any) -> Tensor:
    last = wholes(normalized_shape)
    if input.sizes[-len(last) :] != last:
        raise Fault(
            f"Given normalized_shape={list(last)}, expected input with shape "
            f"[*, {', '.join(map(str, last))}], but got input of size{list(input.sizes)}",
            f"It expects a shape that ends in {last}, and gets {input.sizes}",
        )
    return input.like(input.sizes)


@declare(LAYERS, "PReLU", settings="num_parameters init")
@declare(FUNCTIONS, "prelu")
def prelu(input: Tensor, weight: Any = None, *, num_parameters: Any = 1, **_: Any) -> Tensor:
    slopes = whole(num_parameters) if weight is None else math.prod(shape_of(weight))
    channels = math.prod(input.sizes[1:2])
    if slopes not in (1, channels):
        raise Fault(
            "Mismatch of parameter numbers and input channel size. "
            f"Found parameter numbers = {slopes} and channel size = {channels}.",
            _channel_cause(slopes, channels),
        )
    return input.like(input.sizes)
