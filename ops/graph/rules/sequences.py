"""PyTorch's recurrent layers, attention and transformers."""

from typing import Any

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Fault
from stridelens.ops.graph.tensors import Tensor

from . import layers, merging
from .rule import FUNCTIONS, LAYERS, declare, flag, shape_of, whole

_SIZES = "input_size hidden_size"
_STACKING = "bias batch_first dropout bidirectional proj_size"
_ATTENTION = """
    embed_dim num_heads dropout bias add_bias_kv add_zero_attn kdim vdim batch_first
"""
_BLOCK = "d_model nhead dim_feedforward dropout activation layer_norm_eps batch_first norm_first"


def _need_state(given: Any, expected: Shape, name: str) -> None:
    if (shape := shape_of(given)) != expected:
        words = f"Expected {name} size {expected}, got {list(shape)}"
        both_batched = len(shape) == len(expected) == 3
        raise Fault(words if both_batched else "", f"Its state must be {expected}, not {shape}")


def _declare_recurrent(name: str, settings: str) -> None:
    has_cell = name == "LSTM"

    @declare(LAYERS, name, settings=f"{_SIZES} {settings}")
    def recurrent(
        input: Tensor, hx: Any = None, *, input_size: Any, hidden_size: Any, **others: Any
    ) -> Any:
        shape = input.sizes
        if len(shape) not in (2, 3):
            words = f"{name}: Expected input to be 2D or 3D, got {len(shape)}D"
            raise Fault(words, f"It takes a sequence of vectors, not {shape}", "ValueError")
        if shape[-1] != whole(input_size):
            raise Fault(
                f"input.size(-1) must be equal to input_size. "
                f"Expected {input_size}, got {shape[-1]}",
                f"It expects {input_size} features but gets {shape[-1]}",
            )
        ways = 2 if flag(others.get("bidirectional")) else 1
        batch = () if len(shape) == 2 else (shape[0 if flag(others.get("batch_first")) else 1],)
        leading = (ways * whole(others.get("num_layers", 1)), *batch)
        width = whole(others.get("proj_size", 0)) or whole(hidden_size)
        hidden, cell = (*leading, width), (*leading, whole(hidden_size))
        if hx is not None and has_cell:
            _need_state(hx[0], hidden, "hidden[0]")
            _need_state(hx[1], cell, "hidden[1]")
        elif hx is not None:
            _need_state(hx, hidden, "hidden")
        state = (Tensor(hidden), Tensor(cell)) if has_cell else Tensor(hidden)
        return Tensor((*shape[:-1], ways * width), input.dtype, None), state

    @declare(LAYERS, f"{name}Cell", settings=f"{_SIZES} bias")
    def recurrent_cell(
        input: Tensor, hx: Any = None, *, input_size: Any, hidden_size: Any, **_: Any
    ) -> Any:
        if len(input.sizes) not in (1, 2):
            words = f"{name}Cell: Expected input to be 1D or 2D, got {len(input.sizes)}D instead"
            raise Fault(words, raises="ValueError")
        if input.sizes[-1] != whole(input_size):
            raise Fault(
                f"input has inconsistent input_size: got {input.sizes[-1]} expected {input_size}"
            )
        shape = (*input.sizes[:-1], whole(hidden_size))
        for state in () if hx is None else hx if has_cell else [hx]:
            _need_state(state, shape, "hidden")
        return (Tensor(shape), Tensor(shape)) if has_cell else Tensor(shape)


_declare_recurrent("LSTM", f"num_layers {_STACKING}")
_declare_recurrent("GRU", f"num_layers {_STACKING}")
_declare_recurrent("RNN", f"num_layers nonlinearity {_STACKING}")


@declare(FUNCTIONS, "scaled_dot_product_attention")
def dot_product_attention(query: Tensor, key: Any, value: Any, *_: Any, **others: Any) -> Tensor:
    q, k, v = query.sizes, shape_of(key), shape_of(value)
    if min(map(len, (q, k, v))) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise Fault("", f"The query {q}, the key {k} and the value {v} do not fit together")
    leading = q[:-2]
    if not flag(others.get("enable_gqa")):
        leading = merging.broadcast_shapes(merging.broadcast_shapes(leading, k[:-2]), v[:-2])
    return Tensor((*leading, q[-2], v[-1]), query.dtype, None)


@declare(LAYERS, "MultiheadAttention", settings=_ATTENTION)
def attention(
    query: Tensor,
    key: Any,
    value: Any,
    key_padding_mask: Any = None,
    need_weights: Any = True,
    attn_mask: Any = None,
    average_attn_weights: Any = True,
    is_causal: Any = False,
    **others: Any,
) -> tuple[Tensor, Tensor | None]:
    q, k, v = query.sizes, shape_of(key), shape_of(value)
    width, heads = whole(others["embed_dim"]), whole(others["num_heads"])
    if width % heads:
        raise Fault("embed_dim must be divisible by num_heads", raises="AssertionError")
    if len(q) not in (2, 3):
        raise Fault(
            "query should be unbatched 2D or batched 3D tensor "
            f"but received {len(q)}-D query tensor",
            raises="AssertionError",
        )
    if not len(q) == len(k) == len(v):
        raise Fault("", f"{q}, {k} and {v} differ in their number of dimensions", "AssertionError")
    if q[-1] != width:
        words = f"was expecting embedding dimension of {width}, but got {q[-1]}"
        raise Fault(words, f"It expects {width} features but gets {q[-1]}", "AssertionError")
    time = 1 if len(q) == 3 and flag(others.get("batch_first")) else 0
    batch = (q[1 - time],) if len(q) == 3 else ()
    leading = (*batch, k[time]) if time else (k[0], *batch)
    expected = tuple((*leading, whole(others.get(name) or width)) for name in ("kdim", "vdim"))
    if k[:-1] != v[:-1] or (k != v and not (others.get("kdim") or others.get("vdim"))):
        raise Fault("", f"The key {k} and the value {v} do not match", "AssertionError")
    if (k, v) != expected:
        raise Fault(
            "", f"The key and value must be {expected[0]} and {expected[1]}, not {k} and {v}"
        )
    keys = k[time] + flag(others.get("add_bias_kv")) + flag(others.get("add_zero_attn"))
    weights = (*batch, *([] if flag(average_attn_weights) else [heads]), q[time], keys)
    return Tensor(q, query.dtype, None), Tensor(weights) if flag(need_weights) else None


def _attend(x: Tensor, memory: Any, settings: dict[str, Any]) -> Tensor:
    sizes = {"embed_dim": settings["d_model"], "num_heads": settings["nhead"]}
    if flag(settings.get("norm_first")):
        layers.layer_norm(x, settings["d_model"])
    return attention(x, memory, memory, batch_first=settings.get("batch_first"), **sizes)[0]


@declare(LAYERS, "TransformerEncoderLayer", settings=_BLOCK)
def encoder_layer(src: Tensor, *_: Any, **settings: Any) -> Tensor:
    return _attend(src, src, settings)


@declare(LAYERS, "TransformerDecoderLayer", settings=_BLOCK)
def decoder_layer(tgt: Tensor, memory: Any, *_: Any, **settings: Any) -> Tensor:
    return _attend(tgt, memory, settings)


@declare(LAYERS, "Transformer", settings="d_model nhead num_encoder_layers num_decoder_layers")
def transformer(src: Tensor, tgt: Tensor, *_: Any, **settings: Any) -> Tensor:
    settings = {"d_model": 512, "nhead": 8} | settings
    if {src.sizes[-1], tgt.sizes[-1]} != {whole(settings["d_model"])}:
        raise Fault("the feature number of src and tgt must be equal to d_model")
    return _attend(tgt, _attend(src, src, settings), settings)
