"""Conv and ConvTranspose."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.convolution import ACTIVATIONS, Conv
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, ceil_div
from stridelens.ops.geometry.plan import Plan, permuted
from stridelens.ops.operators import arguments, params, planning, tensors, weights
from stridelens.ops.operators.invalid_calls import invalid_call, on_axis
from stridelens.ops.operators.planning import axes_of
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import (
    literal,
)

from .checks import DATA_FORMAT, PADDING, STRIDES, channel_order, window_sizes, with_backend_note
from .framework import RANKS, layer

FILTERS = replace(params.OUT_CHANNELS, name="filters")
DILATION = replace(params.DILATION, name="dilation_rate")
AFTER_SUMS = (
    params.choice("activation", (None, *ACTIVATIONS), "Applied after the bias."),
    replace(params.BIAS_FLAG, name="use_bias"),
    *params.ignored("kernel_initializer", "bias_initializer", "kernel_regularizer"),
    *params.ignored("bias_regularizer", "activity_regularizer"),
    *params.ignored("kernel_constraint", "bias_constraint"),
)


def after_sums(request: Request, conv: Conv) -> tuple[Conv, tuple[str, ...]]:
    """The convolution with its bias and activation, and any note on those."""
    activation, notes = request["activation"], []
    if activation not in (None, "linear", *ACTIVATIONS):
        notes.append(f"The values are those before the activation {literal(activation)[:40]}.")
    named = None if activation in (None, "linear") else str(activation)[:40]
    return replace(conv, bias=bool(request["use_bias"]), activation=named), tuple(notes)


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
        raise invalid_call(
            request,
            "strides and dilation_rate are both above 1",
            request.changed(dilation_rate=1),
            request.changed(strides=1),
        )
    groups, order = (
        1 if transposed else arguments.integer(request, "groups"),
        channel_order(request),
    )
    shape = permuted(request.shape, order)
    tensors.need_cells(request, shape[1:])
    weights.need_divisible(request, "filters", filters, groups)
    weights.need_divisible(request, "channels", shape[1], groups)
    weight = (*kernel, *((filters, shape[1]) if transposed else (shape[1] // groups, filters)))
    weights.need_weight(request, weight)
    weight_order = (request.rank + 1, request.rank, *range(request.rank))
    conv = weights.convolution(
        request, weight, shape[1], groups, transposed, weight_order=weight_order
    )
    conv, notes = after_sums(request, conv)
    return conv, axes_of(shape[2:], kernel, stride, dilation), {"order": order, "notes": notes}


def _finished(request: Request, plan: Plan) -> Plan:
    planning.fitting(request, plan)
    tensors.need_dtype(request, FLOATS, "InvalidArgumentError" if request.rank == 1 else "")
    return plan


def _lower_conv(request: Request) -> Plan:
    padding = arguments.choice(request, "padding", any_case=True)
    conv, axes, options = _convolution(request, transposed=False)
    plan = planning.plan_of(request, window_sizes(axes, padding), conv, **options)
    return _finished(request, with_backend_note(plan, padding))


def _with_output_padding_below_strides(request: Request) -> Request:
    extras, strides = (arguments.per_axis(request, name) for name in ("output_padding", "strides"))
    return weights.with_output_padding_below(request, "output_padding", extras, strides)


def _transposed_size(
    request: Request, index: int, axis: Axis, extra: int | None
) -> size_rules.Sized:
    if extra is not None and extra >= axis.stride:
        cause = f"output_padding={extra} {on_axis(request, index)} is not below the stride"
        raise invalid_call(request, cause, _with_output_padding_below_strides(request))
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
        raise invalid_call(request, cause, plain, raises="InvalidArgumentError", advice=advice)
    return size_rules.transposed_to(axis, size)


def _lower_conv_transpose(request: Request) -> Plan:
    arguments.choice(request, "padding", any_case=True)
    conv, axes, options = _convolution(request, transposed=True)
    extras = arguments.per_axis(request, "output_padding", default=())
    sized = [
        _transposed_size(request, i, a, extras[i] if extras else None) for i, a in enumerate(axes)
    ]
    return _finished(request, planning.plan_of(request, sized, conv, **options))


def _layers(rank: int) -> Iterator[Operator]:
    window = (FILTERS, params.KERNEL, STRIDES)
    padding = replace(PADDING, choices=("valid", "same", "causal")) if rank == 1 else PADDING
    forward = (*window, padding, DATA_FORMAT, DILATION, params.GROUPS, *AFTER_SUMS)
    forward += params.ignored("lora_rank", "lora_alpha")
    yield layer("Conv{}D", "Conv", forward, _lower_conv, rank, "Convolution{}D")
    # Conv3DTranspose alone takes data_format before output_padding.
    middle = (replace(params.OUTPUT_PADDING, default=None), DATA_FORMAT)[:: -1 if rank == 3 else 1]
    backward = (*window, PADDING, *middle, DILATION, *AFTER_SUMS)
    yield layer(
        "Conv{}DTranspose",
        "ConvTranspose",
        backward,
        _lower_conv_transpose,
        rank,
        "Convolution{}DTranspose",
        transposed=True,
    )


OPERATORS = tuple(operator for rank in RANKS for operator in _layers(rank))
