"""Keras 3 layers, as they behave on TensorFlow."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.base.wording import axis_words, counted
from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import ACTIVATIONS, Conv
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.reductions.padding import Pad
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape, ceil_div
from stridelens.ops.geometry.plan import Plan, permuted
from stridelens.ops.operators import arguments, changes, params, planning, tensors, weights
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.refusals import on_axis, quoted, refusal
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import (
    REQUIRED,
    Kind,
    Pairs,
    Param,
    SideOrder,
    both_sides,
    is_integer,
    is_integers,
    literal,
)

_STRIDES = replace(params.STRIDE, name="strides")
_PADDING = params.choice("padding", ("valid", "same"), "No padding, or just enough.", "pad_mode")
_DATA_FORMAT = params.choice(
    "data_format", (None, "channels_last", "channels_first"), "None means channels last.", "layout"
)
_DILATION = replace(params.DILATION, name="dilation_rate")
_AFTER_SUMS = (
    params.choice("activation", (None, *ACTIVATIONS), "Applied after the bias."),
    replace(params.BIAS_FLAG, name="use_bias"),
    *params.ignored("kernel_initializer", "bias_initializer", "kernel_regularizer"),
    *params.ignored("bias_regularizer", "activity_regularizer"),
    *params.ignored("kernel_constraint", "bias_constraint"),
)
_ENDING = (
    *params.ignored("name", "dtype", "trainable", "input_shape", "batch_input_shape"),
    replace(params.APPLIED_INPUT, aliases=("x", "inputs")),
)


def _order(request: Request) -> Shape | None:
    tensors.need_dimensions(request, request.rank + 2)
    if request.get("data_format") and arguments.choice(
        request, "data_format", any_case=True
    ).endswith("first"):
        return None
    return (0, request.rank + 1, *range(1, request.rank + 1))


def _window_sizes(axes: list[Axis], padding: str) -> list[size_rules.Sized]:
    if padding == "same":
        return [size_rules.same(axis) for axis in axes]
    causal = padding == "causal"
    return [size_rules.floor(replace(axis, low=causal * (axis.span - 1))) for axis in axes]


def _with_backend_note(plan: Plan, padding: str) -> Plan:
    unread_tails = (axis.length - 1 - axis.end(axis.count - 1) for axis in plan.axes)
    if plan.rank < 3 or padding != "same" or max(unread_tails) < 2:
        return plan
    note = (
        "With oneDNN switched off, TensorFlow's 3-D CPU kernels centre these windows on the input "
        "instead of starting at 0, so its values can differ from these."
    )
    return replace(plan, notes=(*plan.notes, note))


def _lower_pool(request: Request, reduction: Max | Average) -> Plan:
    kernel = arguments.per_axis(request, "pool_size")
    stride = arguments.per_axis(request, "strides", default=kernel)
    padding, order = (
        arguments.choice(request, "padding", "InvalidArgumentError", True),
        _order(request),
    )
    tensors.need_dtype(request, FLOATS)
    shape = permuted(request.shape, order)
    tensors.need_cells(request, shape[1:])
    axes = axes_of(shape[2:], kernel, stride, (1,) * request.rank)
    plan = planning.plan_of(request, _window_sizes(axes, padding), reduction, order=order)
    plan = _with_backend_note(plan, padding)
    # TensorFlow's average pool returns an empty tensor where its max pool raises.
    return planning.fitting(request, plan, int(isinstance(reduction, Max)), "InvalidArgumentError")


def _convolution(request: Request, transposed: bool) -> tuple[Conv, list[Axis], dict[str, Any]]:
    filters, kernel = (
        arguments.integer(request, "filters"),
        arguments.per_axis(request, "kernel_size"),
    )
    stride, dilation = (
        arguments.per_axis(request, "strides"),
        arguments.per_axis(request, "dilation_rate"),
    )
    if max(stride) > 1 and max(dilation) > 1:
        raise refusal(
            request,
            "strides and dilation_rate are both above 1",
            request.changed(dilation_rate=1),
            request.changed(strides=1),
        )
    groups, order = 1 if transposed else arguments.integer(request, "groups"), _order(request)
    shape = permuted(request.shape, order)
    tensors.need_cells(request, shape[1:])
    tensors.need_dtype(request, FLOATS)
    weights.need_divisible(request, "filters", filters, groups)
    weights.need_divisible(request, "channels", shape[1], groups)
    weight = (*kernel, *((filters, shape[1]) if transposed else (shape[1] // groups, filters)))
    weights.need_weight(request, weight)
    weight_order = (request.rank + 1, request.rank, *range(request.rank))
    conv = weights.convolution(
        request, weight, shape[1], groups, transposed, weight_order=weight_order
    )
    activation, notes = request["activation"], []
    if activation not in (None, "linear", *ACTIVATIONS):
        notes.append(f"The values are those before the activation {literal(activation)[:40]}.")
    named = None if activation in (None, "linear") else str(activation)[:40]
    conv = replace(conv, bias=bool(request["use_bias"]), activation=named)
    return conv, axes_of(shape[2:], kernel, stride, dilation), {"order": order, "notes": (*notes,)}


def _lower_conv(request: Request) -> Plan:
    padding = arguments.choice(request, "padding", any_case=True)
    conv, axes, options = _convolution(request, transposed=False)
    plan = planning.plan_of(request, _window_sizes(axes, padding), conv, **options)
    return planning.fitting(request, _with_backend_note(plan, padding))


def _with_output_padding_below_strides(request: Request) -> Request:
    extras, strides = (arguments.per_axis(request, name) for name in ("output_padding", "strides"))
    return weights.with_output_padding_below(request, "output_padding", extras, strides)


def _transposed_size(
    request: Request, index: int, axis: Axis, extra: int | None
) -> size_rules.Sized:
    if extra is not None and extra >= axis.stride:
        cause = f"output_padding={extra} {on_axis(request, index)} is not below the stride"
        raise refusal(request, cause, _with_output_padding_below_strides(request))
    if request["padding"].lower() == "valid":
        return (
            size_rules.transposed_valid(axis)
            if extra is None
            else size_rules.transposed(axis, extra)
        )
    size = axis.length * axis.stride
    if extra is not None:
        size += axis.span % 2 + extra - axis.stride
    if ceil_div(size, axis.stride) != axis.length:
        cause = f"output_padding={extra} {on_axis(request, index)} asks for a size of {size}"
        advice = "No input of that size convolves to this one."
        plain = request.changed(output_padding=None)
        raise refusal(request, cause, plain, raises="InvalidArgumentError", advice=advice)
    return size_rules.transposed_to(axis, size)


def _lower_conv_transpose(request: Request) -> Plan:
    arguments.choice(request, "padding", any_case=True)
    conv, axes, options = _convolution(request, transposed=True)
    extras = arguments.per_axis(request, "output_padding", default=())
    sized = [
        _transposed_size(request, i, a, extras[i] if extras else None) for i, a in enumerate(axes)
    ]
    return planning.fitting(request, planning.plan_of(request, sized, conv, **options))


def _nested_pairs(request: Request, name: str, count: int) -> Pairs:
    value = request[name]
    if is_integer(value):
        value = (value,) * count
    elif count == 1 and is_integers(value) and len(value) == 2:
        value = (value,)
    items = value if isinstance(value, tuple) else ()
    pairs = [(item, item) if is_integer(item) else item for item in items]
    if len(pairs) != count or not all(
        is_integers(p) and len(p) == 2 and min(p) >= 0 for p in pairs
    ):
        cause = f"{quoted(request, name)} is not {counted(count, 'pair')} of integers from 0 up"
        numbers = list(map(abs, arguments.numbers_meant(value)))
        meant = (
            [SideOrder.NESTED.written(SideOrder.PAIRS.pairs(numbers))]
            if len(numbers) == 2 * count
            else []
        )
        example = SideOrder.NESTED.written(both_sides((1,) * count))
        candidates = arguments.with_values(request, name, *meant)
        raise refusal(request, cause, *candidates, advice=f"It is written like {example}.")
    return pairs


def _side_names(name: str, indices: range) -> tuple[tuple[str, str], ...]:
    prefixes = [name] if indices == range(1) else [f"{name}[{i}]" for i in indices]
    return tuple((f"{prefix}[0]", f"{prefix}[1]") for prefix in prefixes)


def _lower_border(request: Request, name: str, sign: int) -> Plan:
    pairs, order = _nested_pairs(request, name, request.rank), _order(request)
    lengths = permuted(request.shape, order)[2:]
    axes = [Axis(n, low=sign * a, high=sign * b) for n, (a, b) in zip(lengths, pairs, strict=True)]
    for axis, words in zip(axes, axis_words(request.rank), strict=True):
        if sign < 0 and axis.padded < 1:
            cause = f"The crop leaves nothing of the {words.name} axis"
            less = [(-low, -high) for low, high in map(changes.crop_leaving_a_cell, axes)]
            raise refusal(request, cause, request.changed(cropping=SideOrder.NESTED.written(less)))
    reduction = Pad(0, _side_names(name, range(request.rank)))
    return planning.plan_of(
        request, [size_rules.padded(axis) for axis in axes], reduction, order=order
    )


def _lower_pad(request: Request) -> Plan:
    ndim, mode = len(request.shape), arguments.choice(request, "mode")
    pairs = _nested_pairs(request, "pad_width", ndim)
    if mode != "constant" and request["constant_values"] is not None:
        raise refusal(
            request,
            f'mode="{mode}" takes no constant_values',
            request.changed(constant_values=None),
        )
    axes = [
        Axis(n, low=a, high=b, pad_mode=mode)
        for n, (a, b) in zip(request.shape, pairs, strict=True)
    ]
    for index, axis in enumerate(axes):
        most = axis.length - (mode == "reflect")
        if mode != "constant" and max(axis.low, axis.high) > most:
            cause = f"A {mode} pad reaches past the {axis.length} cells of axis {index}"
            limit = [max(0, each.length - (mode == "reflect")) for each in axes]
            less = tuple((min(a, n), min(b, n)) for (a, b), n in zip(pairs, limit, strict=True))
            raise refusal(
                request, cause, request.changed(pad_width=less), raises="InvalidArgumentError"
            )
    order, drawn = None, range(ndim)
    if ndim > 2 and not any(pairs[0] + pairs[-1]):
        order, drawn = (0, ndim - 1, *range(1, ndim - 1)), range(1, ndim - 1)
    reduction = Pad(arguments.fill(request, "constant_values"), _side_names("pad_width", drawn))
    return planning.plan_of(
        request, [size_rules.padded(axes[i]) for i in drawn], reduction, order=order
    )


def _snippet(request: Request, plan: Plan) -> str:
    call = request.call
    return (
        "import keras\n\n"
        f'x = keras.ops.ones({plan.input_shape}, "{plan.dtype}")\n'
        f"y = {call}{'' if call.operator.functional else '(x)'}\n"
        f"print(y.shape)  # {plan.output_shape}"
    )


KERAS = Framework(
    "Keras", _snippet, type_error="ValueError", keyword_error="ValueError", channels_last=True
)


def _layers(rank: int) -> Iterator[Operator]:
    def layer(
        name: str, family: str, own: tuple[Param, ...], lower: Any, *aliases: str
    ) -> Operator:
        name, aliases = f"keras.layers.{name}", tuple(f"{alias}{rank}D" for alias in aliases)
        transposed = lower is _lower_conv_transpose
        return Operator(
            name, KERAS, family, (*own, *_ENDING), lower, rank, aliases, transposed=transposed
        )

    def pool(default: Any) -> tuple[Param, ...]:
        size = replace(params.KERNEL, name="pool_size", default=default)
        return (size, replace(_STRIDES, default=None), _PADDING, _DATA_FORMAT)

    maximum = partial(_lower_pool, reduction=Max())
    average = partial(_lower_pool, reduction=Average("input"))
    yield layer(f"MaxPooling{rank}D", "MaxPooling", pool(2), maximum, "MaxPool")
    yield layer(f"AveragePooling{rank}D", "AveragePooling", pool(REQUIRED), average, "AvgPool")

    window = (replace(params.OUT_CHANNELS, name="filters"), params.KERNEL, _STRIDES)
    padding = replace(_PADDING, choices=("valid", "same", "causal")) if rank == 1 else _PADDING
    forward = (*window, padding, _DATA_FORMAT, _DILATION, params.GROUPS, *_AFTER_SUMS)
    yield layer(f"Conv{rank}D", "Conv", forward, _lower_conv, "Convolution")
    # Conv3DTranspose alone takes data_format before output_padding.
    middle = (replace(params.OUTPUT_PADDING, default=None), _DATA_FORMAT)[:: -1 if rank == 3 else 1]
    backward = (*window, _PADDING, *middle, _DILATION, *_AFTER_SUMS)
    yield layer(f"Conv{rank}DTranspose", "ConvTranspose", backward, _lower_conv_transpose)

    for family, name, sign in (("ZeroPadding", "padding", 1), ("Cropping", "cropping", -1)):
        default = 0 if (family, rank) == ("Cropping", 2) else 1
        text = "Cells before and after each axis."
        sides = Param(name, Kind.SIDES, default, text, "padding", 0, order=SideOrder.NESTED)
        own = (sides,) if (family, rank) == ("Cropping", 1) else (sides, _DATA_FORMAT)
        yield layer(f"{family}{rank}D", family, own, partial(_lower_border, name=name, sign=sign))


_PAD = (
    params.INPUT,
    Param("pad_width", Kind.OTHER, REQUIRED, "A pair for every axis, batch and channels too."),
    params.choice("mode", ("constant", "reflect", "symmetric"), "What the new cells hold."),
    Param("constant_values", Kind.NUMBER, None, "The constant to pad with."),
)
OPERATORS = (
    *(operator for rank in (1, 2, 3) for operator in _layers(rank)),
    Operator("keras.ops.pad", KERAS, "ops.pad", _PAD, _lower_pad, functional=True),
)
