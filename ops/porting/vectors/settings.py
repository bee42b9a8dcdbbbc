"""Small valid requests of an operator, drawn at random from what its parameters declare."""

import random
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.layers import editing
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind, Param

_DRAWS = 360
_RANGES = {
    "kernel": (1, 2, 2, 3, 3, 4),
    "stride": (1, 2, 2, 3),
    "padding": (0, 1, 1, 2),
    "dilation": (1, 2, 2, 3),
    "output_padding": (0, 1, 1, 2),
    "size": (1, 2, 3, 4, 5, 7),
}
_LONGEST = {1: 12, 2: 7, 3: 5}
_FRACTIONS = (2, 1.5, 0.6, 2.3)
# These say where a call runs or what it rounds to, not what it computes.
_LEFT_ALONE = ("opset", "soc", "cubeMathType", "outputDtype", "dtype")


def keeping_dtype(request: Request, dtype: str) -> Request:
    """A Keras layer must be told not to cast other floats to float32."""
    names = (param.name for param in request.operator.params if param.kind is Kind.OTHER)
    casts = "dtype" in names and dtype in FLOATS[1:] and request["dtype"] is None
    return replace(request.changed(dtype=dtype) if casts else request, dtypes=(dtype,))


def _free_form(dice: random.Random, layer: Layer, param: Param) -> Any:
    """A value for a parameter whose declaration does not say what it takes, or None."""
    plan = layer.plan
    if param.name in ("output_size", "output_shape") and plan.transposed:
        return tuple(count + dice.randint(0, 1) for count in plan.counts)
    return {
        "divisor_override": dice.choice((3, 5)),
        "value": 7,
        "constant_value": 7,
        "constant_values": 7,
        "scale_factor": dice.choice(_FRACTIONS),
        "scales": (1, 1, *dice.choices(_FRACTIONS, k=plan.rank)),
        "scale": tuple(dice.choices((0.5, 0.25, 2), k=plan.out_channels)),
        "pad_width": ((0, 0), *(tuple(dice.sample(range(3), 2)) for _ in plan.axes), (0, 0)),
    }.get(param.name)


def _varied(dice: random.Random, layer: Layer, param: Param) -> Request:
    request, rank = layer.request, layout.rank_of(layer.request)
    if param.kind is Kind.SIDES:
        least = -1 if param.minimum is None else 0
        pairs = [(dice.randint(least, 2), dice.randint(least, 2)) for _ in range(rank)]
        return changes.with_sides(request, param, pairs)
    if (value := _free_form(dice, layer, param)) is not None:
        pass
    elif param.kind is Kind.PER_AXIS:
        value = tuple(dice.choices(_RANGES.get(param.role, (1, 2, 3)), k=rank))
        if (
            param.role == "size"
            and len(request.shape) > rank
            and layout.lists_every_dimension(request.operator)
        ):
            value = (*request.shape[:-rank], *value)
        value = dice.choice((value, value, *param.choices))
    elif param.kind is Kind.CHOICE:
        value = dice.choice(param.choices)
    elif param.kind is Kind.FLAG:
        value = param.as_flag(not request[param.name])
    elif param.role == "bias":
        value = True
    elif param.kind in (Kind.INTEGER, Kind.NUMBER):
        value = dice.randint(1, 3)
    else:
        return request
    return changes.with_arg(request, param, value)


def _tried(layer: Layer, request: Request) -> Layer:
    plan = accepted(request)
    return Layer(request, plan) if plan and 0 not in plan.output_shape else layer


def _with_planes(dice: random.Random, layer: Layer) -> Layer:
    """Two batch items, and channels that differ in number between input and output."""
    dims, operator = layout.dims_of(layer.request), layer.request.operator
    if dims.batch is None or dims.channels is None:
        shape = layer.request.shape
        return _tried(layer, replace(layer.request, shape=(2, 2 * shape[1], *shape[2:])))
    groups = dice.choice((1, 2)) if operator.has_weight else 1
    request = changes.with_size(
        changes.with_size(layer.request, dims.batch, 2), dims.channels, 2 * groups
    )
    filters = 4 if groups > 1 or operator.depthwise else 3
    if param := operator.with_role("out_channels"):
        request = changes.with_arg(request, param, filters)
    layer = _tried(layer, changes.with_weight(request, filters))
    param = operator.with_role("groups")
    return _tried(layer, changes.with_arg(layer.request, param, groups)) if param else layer


def _with_lengths(layer: Layer, lengths: list[int]) -> Layer:
    request = layer.request
    for dim, length in zip(layout.dims_of(request).spatial, lengths, strict=False):
        request = replace(request, shape=changes.replaced(request.shape, dim, length))
    return _tried(layer, request)


def _in_either_layout(dice: random.Random, layer: Layer) -> Layer:
    param = layer.request.operator.with_role("layout")
    if not param or dice.random() < 0.85:
        return layer
    batch, *spatial, channels = layer.request.shape
    request = layer.request.changed(**{param.name: param.choices[-1]})
    return _tried(layer, replace(request, shape=(batch, channels, *spatial)))


def of_operator(operator: Operator, dtype: str) -> Iterator[Layer]:
    """The same draws every time: a seed changes the values of vectors, never their settings."""
    dice, start = random.Random(operator.name), editing.starter(operator, 2)
    first = Layer.of(keeping_dtype(start, dtype) if dtype else start)
    fixed = ("in_channels", "out_channels", "groups", "layout", "input", "weight")
    varied = [p for p in operator.params if p.role not in fixed and p.name not in _LEFT_ALONE]
    rank, own_kernel = first.plan.rank, operator.has_free_weight
    for draw in range(_DRAWS):
        layer = _with_planes(dice, first) if draw % 2 else first
        longest = _LONGEST[rank] - 2 * first.plan.transposed
        layer = _with_lengths(layer, [dice.randint(3, longest) for _ in range(rank)])
        if own_kernel:
            kernel = tuple(dice.choices(_RANGES["kernel"], k=rank))
            layer = _tried(layer, changes.with_role(layer.request, "kernel", kernel))
        for param in varied:
            if dice.random() < (
                0.8 if param.role in _RANGES or param.role == "ceil_mode" else 0.35
            ):
                layer = _tried(layer, _varied(dice, layer, param))
        longest = longest if draw % 3 else 3  # some edges need an input shorter than a window
        yield _in_either_layout(
            dice, _with_lengths(layer, [dice.randint(2, longest) for _ in range(rank)])
        )


def of_call(layer: Layer) -> Iterator[Layer]:
    """The call as it is, on small inputs of every remainder that its strides tell apart."""
    dice, dims = random.Random(0), layout.dims_of(layer.request)
    for draw in range(_DRAWS // 2):
        request = layer.request
        if dims.batch is not None:
            request = changes.with_size(request, dims.batch, 1 + draw % 2)
        if dims.channels is not None and not layer.plan.filters:
            request = changes.with_size(request, dims.channels, 1 + draw % 2)
        axes = layer.plan.axes[-len(dims.spatial) :]
        tops = [4 + (a.span + 2 * a.stride if a.regular and not a.transposed else 3) for a in axes]
        lengths = [dice.randint(2, top) for top in tops]
        small = _with_lengths(Layer(request, layer.plan), lengths)
        if small.plan is not layer.plan:
            yield small
