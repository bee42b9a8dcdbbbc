"""MindSpore's layers that have weights or check their settings."""

from collections.abc import Callable
from typing import Any

from stridelens.ops.graph import links
from stridelens.ops.graph.arguments import Dtype, Loose, as_sizes, covered, require
from stridelens.ops.graph.faults import WrongSize
from stridelens.ops.graph.tensors import DEFAULT_FLOAT, Tensor
from stridelens.ops.interpreter.values import Keywords
from stridelens.ops.libraries.declare import LAYERS
from stridelens.ops.libraries.torch import elementwise, norms, products
from stridelens.ops.libraries.tracer import is_module
from stridelens.ops.symbolic import sizes as symbolic

from . import tensors
from .forms import ANY_DTYPE, forms, only_read
from .operations import one_dtype

Maybe = Tensor | None
_KEEP_THE_SHAPE = "relu relu6 sigmoid tanh gelu elu leakyrelu hswish hsigmoid softmax logsoftmax"


def _weight(shape: tuple[int, ...], dtype: Any, init: Any = None, trained: bool = True) -> Tensor:
    require(all(n > 0 for n in shape), f"Its weight would be {shape}", "ValueError")
    covered(tensors.can_fill(init, shape), "its initializer does not suit its weight")
    own = init.dtype if isinstance(init, Tensor) else dtype or DEFAULT_FLOAT
    return tensors.weight(shape, own, trained)


def _dense_weights(
    in_channels: int,
    out_channels: int,
    weight_init: Any,
    bias_init: Any,
    has_bias: Loose[bool],
    activation: Any,
    dtype: Dtype | None,
) -> Keywords:
    is_known = is_module(activation) or activation in (None, *_KEEP_THE_SHAPE.split())
    covered(is_known, "its activation is not covered")
    return {
        "weight": _weight((out_channels, in_channels), dtype, weight_init),
        "bias": _weight((out_channels,), dtype, bias_init) if has_bias else None,
    }


def _linear_weights(
    in_features: int,
    out_features: int,
    bias: bool,
    weight_init: Any,
    bias_init: Any,
    dtype: Dtype | None,
) -> Keywords:
    covered(in_features > 0 and out_features > 0)
    return _dense_weights(in_features, out_features, weight_init, bias_init, bias, None, dtype)


@forms(
    """nn.Linear mint.nn.Linear(
        in_features, out_features, bias=True, weight_init=None, bias_init=None, dtype=None
    )(x)""",
    "linear",
    ANY_DTYPE,
    _linear_weights,
)
def linear(input: Tensor, weight: Tensor, bias: Maybe) -> Tensor:
    covered(input.rank)
    result = products.linear(input, weight, bias)
    one_dtype(input, weight)
    return result


@forms(
    """nn.Dense(
        in_channels, out_channels, weight_init=None, bias_init=None, has_bias=True,
        activation=None, dtype=None
    )(x)""",
    "linear",
    ANY_DTYPE,
    _dense_weights,
)
def dense(input: Tensor, weight: Tensor, bias: Maybe) -> Tensor:
    try:
        return linear(input, weight, bias)
    except WrongSize as fault:
        fault.param, fault.raises = "in_channels", "ValueError"
        fault.message = (
            "For 'MatMul' the input dimensions must be equal, "
            f"but got 'x1_col': {fault.given} and 'x2_row': {fault.expected}."
        )
        raise


def _scale_and_shift(
    shape: tuple[int, ...], dtype: Any, gamma_init: Any, beta_init: Any, trained: bool = True
) -> Keywords:
    inits = {"gamma": gamma_init, "beta": beta_init}
    return {name: _weight(shape, dtype, init, trained) for name, init in inits.items()}


def _batch_weights(
    num_features: int,
    momentum: Loose[float],
    affine: bool,
    gamma_init: Any,
    beta_init: Any,
    dtype: Dtype | None,
    data_format: str = "NCHW",
) -> Keywords:
    covered(data_format == "NCHW" and 0 <= momentum <= 1)
    return _scale_and_shift((num_features,), dtype, gamma_init, beta_init, affine)


def _per_channel(x: Tensor, weight: Tensor, param: str) -> None:
    if not symbolic.must_equal(weight.sizes[0], x.sizes[1]):
        raise norms.wrong_channels(param, 1, weight.sizes[0], x.sizes[1])


def _batch_norm(ranks: tuple[int, ...]) -> Callable[..., Tensor]:
    def batch_norm(
        input: Tensor, weight: Tensor, bias: Tensor, training: bool, use_batch_statistics: Any
    ) -> Tensor:
        """Unlike PyTorch's, it trains on one value for each channel too."""
        require(input.rank in ranks, f"It takes {' or '.join(f'{n}D' for n in ranks)} input")
        covered(isinstance(use_batch_statistics, bool | None))
        _per_channel(input, weight, "num_features")
        uses_batch = training if use_batch_statistics is None else use_batch_statistics
        over = {0, *range(2, input.rank)} if uses_batch else ()
        return input.like(input.sizes, links.mixed(input.rank, over, "statistics"))

    return batch_norm


for _rank, _ranks in {1: (2, 3), 2: (4,), 3: (5,)}.items():
    _layout = "data_format='NCHW', " * (_rank < 3)
    _form = f"""nn.BatchNorm{_rank}d(
        num_features, eps=1e-5, momentum=0.9, affine=True, gamma_init='ones', beta_init='zeros',
        moving_mean_init='zeros', moving_var_init='ones', use_batch_statistics=None,
        {_layout}dtype=None
    )(x)"""
    forms(_form, build=_batch_weights)(_batch_norm(_ranks))


def _group_weights(
    num_groups: int,
    num_channels: int,
    affine: bool,
    dtype: Dtype | None,
    gamma_init: Any = None,
    beta_init: Any = None,
) -> Keywords:
    covered(num_groups > 0)
    cause = f"{num_channels} channels do not make {num_groups} groups"
    require(num_channels % num_groups == 0, cause, "ValueError")
    return _scale_and_shift((num_channels,), dtype, gamma_init, beta_init, affine)


@forms(
    """nn.GroupNorm(
        num_groups, num_channels, eps=1e-5, affine=True, gamma_init='ones', beta_init='zeros',
        dtype=None
    )(x)""",
    build=_group_weights,
)
@forms(
    "mint.nn.GroupNorm(num_groups, num_channels, eps=1e-5, affine=True, dtype=None)(x)",
    dtypes=("float32",),
    build=_group_weights,
)
def group_norm(input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    covered(input.rank > 1)
    _per_channel(input, weight, "num_channels")
    return input.like(input.sizes, links.mixed(input.rank, range(1, input.rank), "statistics"))


def _layer_weights(
    normalized_shape: Any, gamma_init: Any, beta_init: Any, dtype: Dtype | None
) -> Keywords:
    cause = f"normalized_shape must be a tuple or a list: write ({normalized_shape},)"
    require(not isinstance(normalized_shape, int), cause, "TypeError")
    covered(shape := as_sizes(normalized_shape))
    return _scale_and_shift(shape, dtype, gamma_init, beta_init)


@forms(
    """nn.LayerNorm(
        normalized_shape, begin_norm_axis=-1, begin_params_axis=-1, gamma_init='ones',
        beta_init='zeros', epsilon=1e-7, dtype=None
    )(x)""",
    build=_layer_weights,
)
def layer_norm(
    input: Tensor, weight: Tensor, bias: Tensor, begin_norm_axis: int, begin_params_axis: int
) -> Tensor:
    starts = {n if n != -1 else input.rank - 1 for n in (begin_norm_axis, begin_params_axis)}
    is_usual = starts == {input.rank - weight.rank} and min(starts) >= 0
    covered(is_usual, "its weights and its statistics cover different axes")
    return norms.layer_norm(input, weight.sizes)


def _table(
    vocab_size: int,
    embedding_size: int,
    embedding_table: Any,
    padding_idx: Loose[int | None],
) -> Keywords:
    covered(0 <= (padding_idx or 0) < vocab_size)
    return {"embedding_table": _weight((vocab_size, embedding_size), None, embedding_table)}


@forms(
    """nn.Embedding(
        vocab_size, embedding_size, use_one_hot=False, embedding_table='normal', dtype=None,
        padding_idx=None
    )(ids)""",
    dtypes=ANY_DTYPE,
    build=_table,
    raises="RuntimeError",
)
def embedding(input: Tensor, weight: Tensor, use_one_hot: bool) -> Tensor:
    require("float" not in input.dtype, f"It takes integer indices, not {input.dtype}", "TypeError")
    covered(input.dtype in ("", "int32", "int64") and not use_one_hot)
    return products.embedding(input, weight)


def _rate(keep_prob: Loose[float], p: Loose[float | None]) -> Keywords:
    """The first argument is the share that is kept."""
    if p is None:
        require(isinstance(keep_prob, float), "keep_prob must be a float; or give p", "TypeError")
        require(0 < keep_prob <= 1, "keep_prob must be above 0 and at most 1", "ValueError")
    else:
        require(0 <= p < 1, "p must be at least 0 and below 1", "ValueError")
    return {}


@forms("nn.Dropout(keep_prob=0.5, p=None, dtype=None)(x)", build=_rate)
def dropout(input: Tensor) -> Tensor:
    return elementwise.dropout(input)


def _slopes(channel: int, w: float) -> Keywords:
    return {"w": _weight((channel,), None)}


@forms("nn.PReLU(channel=1, w=0.25)(x)", build=_slopes)
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    covered(input.rank > 1)
    if weight.sizes != (1,):
        _per_channel(input, weight, "channel")
    return elementwise.combine(input)


forms("nn.Identity mint.nn.Identity()(input)", dtypes=ANY_DTYPE)(elementwise.identity)


def _as_in_pytorch(name: str, settings: str) -> None:
    """These layers of `mint` have no kernel on a CPU, and are documented as PyTorch's are."""
    theirs = LAYERS[f"torch.nn.{name}"]
    build = theirs.build.function if theirs.build else None
    forms(f"mint.nn.{name}({settings})(x)", build=build)(only_read(theirs.operation.function))


for _name in ("BatchNorm1d", "BatchNorm2d", "BatchNorm3d"):
    _as_in_pytorch(
        _name,
        "num_features, eps=1e-5, momentum=0.1, affine=True, track_running_stats=True, dtype=None",
    )
_as_in_pytorch(
    "LayerNorm", "normalized_shape, eps=1e-5, elementwise_affine=True, bias=True, dtype=None"
)
