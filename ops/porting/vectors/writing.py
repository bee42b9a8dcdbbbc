"""Vectors as lines of JSON."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from stridelens.ops import dialects
from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.compute import formats, kernels
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.samples import Given, Tensors
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import editing, reader
from stridelens.ops.layers.layer import Layer
from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.request import Operator
from stridelens.ops.operators.signature import Kind
from stridelens.ops.reading.code.calls import read_call

from . import choosing, settings
from .choosing import Case

FORMAT = 1
_MOST_OWN_CELLS = 2**16
_LARGE_INPUT = 1000  # any usual window fits in an input of this size
_WIDEST = 60  # sums of such values are exact in float16, and their products fit in int16
_GEOMETRY_ROLES = (
    "kernel",
    "stride",
    "padding",
    "dilation",
    "output_padding",
    "pad_mode",
    "layout",
)


def find_operator(name: str) -> Operator:
    found = dialects.candidates(name.strip()) or dialects.candidates(f"{name.strip()}2d")
    if not found:
        raise dialects.unknown_operator([name])
    return found[0]


def json_values(array: Array) -> Any:
    """Nested lists in which NaN and the infinities are strings, because JSON lacks them."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        return value if math.isfinite(value) else str(value)

    return plain(array.tolist())


def _input(case: Case, dice: np.random.Generator) -> Array:
    plan = case.layer.plan
    cells, reach = math.prod(plan.input_shape), 9 if plan.filters else _WIDEST
    if case.values == "ties":
        values = dice.integers(1, 3, cells).astype(float)
    else:
        ladder = np.arange(cells) % (2 * reach) - min(cells // 2, reach)
        values = dice.permutation(np.where(ladder < 0, ladder, ladder + 1)).astype(float)
    if case.values == "negative":
        values = -np.abs(values)
    if case.values == "special":
        places = dice.permutation(cells)[: max(3, cells // 6)]
        values[places] = np.resize([np.nan, -np.inf, np.inf], len(places))
    return values.reshape(plan.input_shape)


def _as_pooled(x: Array, indices: Array, plan: Plan) -> Array:
    """One value for each index of a channel: of several, PyTorch keeps whichever thread is last."""
    channel = np.arange(x.size) // math.prod(plan.lengths)
    cells = channel * math.prod(plan.counts) + indices.ravel()
    _, first, place = np.unique(cells, return_index=True, return_inverse=True)
    return x.ravel()[first[place]].reshape(x.shape)


def _tensors(case: Case, seed: int, number: int) -> Given:
    plan, dice = case.layer.plan, np.random.default_rng([seed % 2**64, number])

    def held(values: Array, dtype: str | None) -> Array:
        dtype = dtype or plan.dtype
        return formats.cast(np.abs(values) if dtype.startswith("u") else values, dtype)

    def coefficients(shape: Shape) -> Array:
        return np.resize(
            dice.permutation([-3.0, -2, -1, 1, 2, 3, 4] * (1 + math.prod(shape) // 7)), shape
        )

    x, conv = held(_input(case, dice), None), plan.filters
    indices = Tensors(plan, seed=seed).whole().indices if plan.reduction.takes_indices else None
    if not conv:
        return Given(x if indices is None else _as_pooled(x, indices, plan), None, None, indices)
    bias = held(coefficients((conv.out_channels,)), conv.bias_dtype) if conv.bias else None
    return Given(x, held(coefficients(conv.weight_shape), conv.weight_dtype), bias, None)


def plain_arguments(layer: Layer) -> dict[str, Any]:
    """The call as plain numbers, with every default and every automatic padding worked out."""
    plan, request = layer.plan, layer.request
    found: dict[str, Any] = {
        "channels_last": int(layout.dims_of(request).channels == len(request.shape) - 1)
    }
    if plan.axes[0].regular:
        axes = [axis.as_stated() if plan.transposed else axis for axis in plan.axes]
        found |= {
            "kernel": [axis.kernel for axis in axes],
            "stride": [axis.stride for axis in axes],
            "dilation": [axis.dilation for axis in axes],
            "pad_before": [axis.low for axis in axes],
            "pad_after": [axis.high for axis in axes],
            "pad_mode": axes[0].pad_mode,
            "ceil_mode": int(plan.rule == "ceil"),
        }
    if plan.transposed:
        found["output_padding"] = [axis.output_padding for axis in plan.axes]
    if plan.filters:
        found["groups"] = plan.filters.groups
    if isinstance(rule := plan.reduction, Average):
        found["count_include_pad"] = int(rule.divisor != "input")
        found["divisor_override"] = rule.divisor if isinstance(rule.divisor, int) else 0
    for param in request.operator.params:
        value = request[param.name]
        if (
            param.kind not in (Kind.TENSOR, Kind.IGNORED)
            and param.role not in _GEOMETRY_ROLES
            and value is not None
        ):
            plain = int(value) if isinstance(value, bool) else value
            found.setdefault(
                param.name,
                str(plain) if isinstance(plain, float) and not math.isfinite(plain) else plain,
            )
    return found


def _vector(case: Case, seed: int, number: int) -> dict[str, Any]:
    layer, plan = case.layer, case.layer.plan
    given = _tensors(case, seed, number)
    results = kernels.named(kernels.run(plan, *given))
    vector = {
        "format": FORMAT,
        "id": number,
        "edge": case.edge,
        "call": str(layer.request.call),
        "arguments": plain_arguments(layer),
        "dtype": plan.dtype,
        "shape": plan.input_shape,
        "input": json_values(given.x.ravel()),
        "output_shape": plan.output_shape,
        "output": json_values(results["values"].ravel()),
        "dropped": [axis.dropped for axis in plan.axes],
    }
    if given.weight is not None:
        vector["weight_shape"] = given.weight.shape
    extras = {
        "weight": given.weight,
        "bias": given.bias,
        "indices": given.indices,
        "output_indices": results.get("indices"),
    }
    vector |= {
        key: json_values(array.ravel()) for key, array in extras.items() if array is not None
    }
    notes = list(plan.notes)
    if (
        case.values == "special"
        and layer.request.framework is not dialects.torch.TORCH
        and plan.reduction.pools
    ):
        notes.append("The framework does not say what a pool does with NaN. Here it is passed on.")
    return vector | ({"notes": notes} if notes else {})


def _lines(cases: list[Case], seed: int) -> Iterator[str]:
    for number, case in enumerate(cases):
        plan = case.layer.plan
        limits.VECTOR_CELLS.check(
            max(map(math.prod, (plan.input_shape, plan.output_shape, plan.weight_shape or ())))
        )
        yield json.dumps(_vector(case, seed, number))


def of_operator(operator: Operator, seed: int = 0, dtype: str = "") -> list[str]:
    dtype = formats.dtype_name(dtype) if dtype else ""
    return list(_lines(choosing.chosen(settings.of_operator(operator, dtype), False), seed))


def of_layer(layer: Layer, seed: int = 0, with_own_shape: bool = True) -> list[str]:
    """The call's own arguments on small inputs, and on its own if that is not too large."""
    if layer.request.dtypes[1:] == ():
        layer = (
            Layer.of(settings.keeping_dtype(layer.request, layer.request.dtype))
            if layer.request.dtypes
            else layer
        )
    cases = choosing.chosen(settings.of_call(layer), True)
    small = (
        max(map(math.prod, (layer.plan.input_shape, layer.plan.output_shape))) <= _MOST_OWN_CELLS
    )
    if not cases or (with_own_shape and small):
        cases.append(Case("your-shape", layer))
    return list(_lines(cases, seed))


def of_text(
    text: str, shape: str = "", weight: str = "", dtype: str = "", seed: int = 0
) -> list[str]:
    """The text is an operator's name, or a call."""
    if "(" not in text:
        if shape or weight:
            raise Error(
                "A shape goes with a call, such as nn.MaxPool2d(3, 2). Give one, or leave it out."
            )
        return of_operator(find_operator(text), seed, dtype)
    if shape or read_call(text).shape:
        return of_layer(reader.read(text, shape, weight or None, dtype), seed)
    request = reader.read_request(text, (1,), weight or None, dtype)
    kernel = request.role_value("kernel")
    rank = (
        len(request.weight) - 2
        if request.weight
        else len(kernel)
        if isinstance(kernel, list)
        else 2
    )
    like = editing.starter(request.operator, rank)
    large = replace(
        like,
        shape=tuple(
            _LARGE_INPUT if dim in layout.dims_of(like).spatial else n
            for dim, n in enumerate(like.shape)
        ),
    )
    request = editing.with_shape_like(request, large)
    if (sizes := layout.weight_sizes(request)) and (
        dim := layout.dims_of(request).channels
    ) is not None:
        channels = (
            sizes[0] if layout.is_transposed(request) else sizes[1] * layout.groups_of(request)
        )
        request = replace(request, shape=changes.replaced(request.shape, dim, channels))
    return of_layer(Layer.of(request), seed, with_own_shape=False)
