"""For each framework that a layer can be translated to: the calls worth trying."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.dialects.keras.framework import KERAS
from stridelens.ops.dialects.mindspore import MINDSPORE
from stridelens.ops.dialects.onnx.framework import ONNX
from stridelens.ops.dialects.torch.framework import TORCH
from stridelens.ops.dialects.unsupported import Unsupported
from stridelens.ops.geometry.axis import PadMode
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.request import Call, Framework
from stridelens.ops.operators.signature import Pairs, SideOrder

from . import mindspore_calls


class Activation(NamedTuple):
    """As a line of a translation, and as an expression that runs."""

    text: str
    code: str


@dataclass(frozen=True)
class Target:
    """`pad` takes pairs, a mode, a value and the tensor's dimensions; all-negative pairs crop.

    With `rewrites_own`, its own calls are translated too, to a form that all versions read alike.
    """

    framework: Framework
    pad: Callable[[Pairs, PadMode, float, int], Call]
    candidates: Callable[[Plan], Iterator[Call]]
    activations: Mapping[str, Activation]
    channels_last: bool = False
    signed_pads: bool = True
    needs_batch: bool = True
    rewrites_own: bool = False
    bias_note: str = ""
    crop_note: str = ""
    empty_window_note: str = ""

    @property
    def name(self) -> str:
        return self.framework.name

    def keeping(self, call: Call, dtype: str) -> Call:
        """A Keras layer must be told not to cast other floats to float32."""
        casts = self.framework is KERAS and not call.operator.functional
        return call.changed(dtype=dtype) if casts and dtype in FLOATS[1:] else call


def _geometry(plan: Plan) -> tuple[tuple[int, ...], ...]:
    strides = tuple(axis.stride * axis.input_dilation for axis in plan.axes)
    return plan.kernel, strides, tuple(axis.dilation for axis in plan.axes)


def _suffix(plan: Plan) -> str:
    return "Transpose" if plan.transposed else ""


def _crops(plan: Plan) -> Pairs:
    return [axis.crops for axis in plan.axes]


def _torch_pad(pairs: Pairs, mode: PadMode, value: float, _: int) -> Call:
    if mode == "symmetric":
        raise Unsupported("PyTorch has no symmetric padding")
    return OPERATORS["F.pad"](
        pad=SideOrder.LAST_AXIS_FIRST.written(pairs), mode=mode, value=value or None
    )


def _torch_pools(plan: Plan) -> Iterator[Call]:
    kernel, stride, dilation = _geometry(plan)
    if isinstance(plan.reduction, Average) and set(dilation) != {1}:
        raise Unsupported("PyTorch's average pool has no dilation")
    name, extras = f"nn.MaxPool{plan.rank}d", [dict[str, Any](dilation=dilation)]
    if isinstance(plan.reduction, Average):
        name, extras = f"nn.AvgPool{plan.rank}d", [{}, {"count_include_pad": False}]
        if isinstance(plan.reduction.divisor, int) and plan.rank > 1:
            extras.append({"divisor_override": plan.reduction.divisor})
    # A stride's worth of extra padding adds one window at the front, which can be cropped.
    paddings = itertools.product(*((axis.low, axis.low + axis.stride) for axis in plan.axes))
    for padding, ceil_mode, extra in itertools.product(paddings, (False, True), extras):
        yield OPERATORS[name](
            kernel_size=kernel, stride=stride, padding=padding, ceil_mode=ceil_mode, **extra
        )


def _torch_candidates(plan: Plan) -> Iterator[Call]:
    if not (conv := plan.filters):
        yield from _torch_pools(plan)
        return
    kernel, stride, dilation = _geometry(plan)
    operator = OPERATORS[f"nn.Conv{_suffix(plan)}{plan.rank}d"]
    layer = operator(
        in_channels=conv.in_channels, out_channels=conv.out_channels, kernel_size=kernel,
        stride=stride, dilation=dilation, groups=conv.groups, bias=conv.bias,
    )  # fmt: skip
    if plan.transposed:
        for padding in (tuple(low for low, _ in _crops(plan)), (0,) * plan.rank):
            extra = tuple(
                max(0, p - high) for p, (_, high) in zip(padding, _crops(plan), strict=True)
            )
            yield layer.changed(padding=padding, output_padding=extra)
        return
    yield layer.changed(padding=tuple(axis.low for axis in plan.axes))
    yield layer.changed(padding="same")


def _onnx_pad(pairs: Pairs, mode: PadMode, value: float, ndim: int) -> Call:
    if mode == "symmetric":
        raise Unsupported("ONNX has no symmetric padding")
    pads = SideOrder.BEGINS_THEN_ENDS.written([(0, 0)] * (ndim - len(pairs)) + pairs)
    name = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    return OPERATORS["onnx.Pad"](pads=pads, mode=name, constant_value=value or None)


def _onnx_candidates(plan: Plan) -> Iterator[Call]:
    """Only explicit pads: with those, every opset infers the shape that the runtime gives."""
    kernel, strides, dilations = _geometry(plan)
    common: dict[str, Any] = {"kernel_shape": kernel, "strides": strides}
    if set(dilations) != {1}:
        common["dilations"] = dilations
    if plan.filters:
        common["group"] = plan.filters.groups
    pads = [(axis.low, axis.high + axis.overhang) for axis in plan.axes]
    if plan.transposed:
        pads = [(low, max(0, high)) for low, high in _crops(plan)]
        if any(extra := tuple(max(0, -high) for _, high in _crops(plan))):
            common["output_padding"] = extra
        if any(map(int.__ge__, extra, strides)):
            return  # ONNX Runtime rejects it, though the dilation allows it
    # The least padding at the end leaves no room for a window that was dropped.
    least = [(a.low, max(0, a.end(a.count - 1) + 1 - a.length)) for a in plan.axes]
    for pairs in (pads,) if plan.transposed else (pads, least):
        common["pads"] = SideOrder.BEGINS_THEN_ENDS.written(pairs) if any(map(any, pairs)) else None
        if plan.filters:
            yield OPERATORS[f"onnx.Conv{_suffix(plan)}"](**common)
        elif any(max(pair) >= size for pair, size in zip(pairs, kernel, strict=True)):
            continue  # ONNX Runtime rejects these
        elif isinstance(plan.reduction, Max):
            yield OPERATORS["onnx.MaxPool"](**common)
        else:
            yield from (
                OPERATORS["onnx.AveragePool"](**common, count_include_pad=n) for n in (0, 1)
            )


def _keras_pad(pairs: Pairs, mode: PadMode, value: float, _: int) -> Call:
    rank, widest = len(pairs), max(map(max, pairs))
    if rank > 3:
        raise Unsupported("Keras's padding layers have at most three axes")
    if widest <= 0:
        cropping = SideOrder.NESTED.written([(-low, -high) for low, high in pairs])
        return OPERATORS[f"keras.layers.Cropping{rank}D"](cropping=cropping)
    if mode == "constant" and value == 0:
        return OPERATORS[f"keras.layers.ZeroPadding{rank}D"](
            padding=SideOrder.NESTED.written(pairs)
        )
    if mode == "replicate" and widest == 1:
        mode = "symmetric"
    if mode in ("replicate", "circular"):
        raise Unsupported(f"Keras has no {mode} padding")
    widths = ((0, 0), *pairs, (0, 0))
    return OPERATORS["keras.ops.pad"](pad_width=widths, mode=mode, constant_values=value or None)


def _keras_candidates(plan: Plan) -> Iterator[Call]:
    kernel, strides, dilation = _geometry(plan)
    dilation = tuple(d if k > 1 else 1 for k, d in zip(kernel, dilation, strict=True))
    if conv := plan.filters:
        if plan.transposed and conv.groups > 1:
            raise Unsupported("Keras's transposed convolution has no groups")
        if plan.transposed and max(strides) > 1 and max(dilation) > 1:
            raise Unsupported(
                "Keras's transposed convolution takes a stride or a dilation, not both"
            )
        layer = OPERATORS[f"keras.layers.Conv{plan.rank}D{_suffix(plan)}"](
            filters=conv.out_channels, kernel_size=kernel, strides=strides,
            dilation_rate=dilation, groups=conv.groups, use_bias=conv.bias,
        )  # fmt: skip
    elif max(dilation) > 1:
        raise Unsupported("Keras's pooling layers have no dilation")
    else:
        kind = "Max" if isinstance(plan.reduction, Max) else "Average"
        layer = OPERATORS[f"keras.layers.{kind}Pooling{plan.rank}D"](
            pool_size=kernel, strides=strides
        )
    yield layer
    yield layer.changed(padding="same")
    if plan.transposed:
        yield layer.changed(output_padding=tuple(max(0, -high) for _, high in _crops(plan)))
    elif plan.filters and plan.rank == 1:
        yield layer.changed(padding="causal")


_PLAIN = ("relu", "elu", "selu", "sigmoid", "softplus", "tanh")
_TORCH_ACTIVATIONS = {
    name: Activation(text, text)
    for name, text in {
        **{name: f"F.{name}(x)" for name in (*_PLAIN, "relu6", "gelu", "silu")},
        "swish": "F.silu(x)",
        "leaky_relu": "F.leaky_relu(x, 0.2)",
    }.items()
}
_ONNX_ACTIVATIONS = {
    **{name: Activation(f"onnx.{name.title()}()", f'run("{name.title()}", x)') for name in _PLAIN},
    "leaky_relu": Activation("onnx.LeakyRelu(alpha=0.2)", 'run("LeakyRelu", x, alpha=0.2)'),
    "relu6": Activation(
        "onnx.Clip(min=0, max=6)", 'run("Clip", x, x.dtype.type(0), x.dtype.type(6))'
    ),
    **dict.fromkeys(
        ("silu", "swish"),
        Activation("onnx.Mul(x, onnx.Sigmoid(x))", 'run("Mul", x, run("Sigmoid", x))'),
    ),
}
_MINDSPORE_ACTIVATIONS = {
    name: Activation(*[each.text.replace("F.", "mindspore.ops.")] * 2)
    for name, each in _TORCH_ACTIVATIONS.items()
}
TARGETS = {
    "torch": Target(TORCH, _torch_pad, _torch_candidates, _TORCH_ACTIVATIONS, needs_batch=False),
    "onnx": Target(
        ONNX,
        _onnx_pad,
        _onnx_candidates,
        _ONNX_ACTIVATIONS,
        rewrites_own=True,
        bias_note="Pass the bias as the node's third input.",
        empty_window_note="Where a window reads no input, ONNX Runtime gives −FLT_MAX for −∞ "
        "and 0 for 0 / 0.",
    ),
    "keras": Target(
        KERAS,
        _keras_pad,
        _keras_candidates,
        {},
        channels_last=True,
        signed_pads=False,
        empty_window_note="Where a window reads no input, TensorFlow can give −FLT_MAX for −∞.",
    ),
    "mindspore": Target(
        MINDSPORE,
        mindspore_calls.pad,
        mindspore_calls.candidates,
        _MINDSPORE_ACTIVATIONS,
        signed_pads=False,
        crop_note=mindspore_calls.CROP_NOTE,
        empty_window_note="Where a window reads no input, MindSpore can give −FLT_MAX for −∞.",
    ),
}
