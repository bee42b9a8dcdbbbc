"""DepthwiseConv and SeparableConv."""

from collections.abc import Iterator
from functools import partial

from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.factored import Factored
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan, permuted
from stridelens.ops.operators import arguments, params, planning, tensors, weights
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.invalid_calls import InvalidCall, invalid_call, quoted
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind, Param

from .checks import DATA_FORMAT, PADDING, STRIDES, channel_order, window_sizes
from .conv import AFTER_SUMS, DILATION, FILTERS, after_sums
from .framework import layer

_MULTIPLIER = Param("depth_multiplier", Kind.INTEGER, 1, "Filters for each channel.", minimum=1)
_SETTINGS = params.ignored(
    *(
        f"{part}_{setting}"
        for part in ("depthwise", "pointwise")
        for setting in ("initializer", "regularizer", "constraint")
    )
)


def _steps(request: Request) -> tuple[Shape, Shape]:
    strides, rates = (arguments.per_axis(request, name) for name in ("strides", "dilation_rate"))
    if len(set(strides)) > 1:
        cause = f"{quoted(request, 'strides')} differs between the axes"
        even = request.changed(strides=max(strides))
        raise invalid_call(request, cause, even, raises="InvalidArgumentError")
    if max(strides) > 1 and max(rates) > 1:
        cause = "strides and dilation_rate are both above 1, which TensorFlow leaves undefined"
        either = (Fix(request.changed(dilation_rate=1)), Fix(request.changed(strides=1)))
        raise InvalidCall(request, cause, None, either)
    return strides, rates


def _filters(request: Request, kernel: Shape, channels: int, separable: bool) -> Factored:
    rank, multiplier = request.rank, arguments.integer(request, "depth_multiplier")
    depthwise, made = (*kernel, channels, multiplier), channels * multiplier
    order = (rank + 1, rank, *range(rank))
    if separable:
        filters = arguments.integer(request, "filters")
        parts = (depthwise, (*(1,) * rank, made, filters))
        return Factored(
            channels, filters, (*kernel, channels, filters), weight_order=order, parts=parts
        )
    # With a multiplier, no permutation of Keras's own shape puts the output channels on one axis.
    shape = (*kernel, 1, made) if multiplier > 1 else depthwise
    order = order if multiplier > 1 else (rank, rank + 1, *range(rank))
    return Factored(channels, made, shape, channels, weight_order=order, parts=(depthwise,))


def _lower(request: Request, separable: bool) -> Plan:
    kernel, (strides, rates) = arguments.per_axis(request, "kernel_size"), _steps(request)
    padding, order = arguments.choice(request, "padding", any_case=True), channel_order(request)
    shape = permuted(request.shape, order)
    tensors.need_cells(request, shape[1:])
    filters = _filters(request, kernel, shape[1], separable)
    if request.weight != filters.parts[0]:
        weights.need_weight(request, filters.weight_shape)
    conv, notes = after_sums(request, filters)
    if separable:
        notes += (
            f"It is drawn as one convolution, whose weight is the product of the depthwise "
            f"{filters.parts[0]} and the pointwise {filters.parts[1]}.",
        )
    elif filters.weight_shape != filters.parts[0]:
        notes += (
            f"Keras holds this weight as {filters.parts[0]}, with its numbers in the same order.",
        )
    sized = window_sizes(planning.axes_of(shape[2:], kernel, strides, rates), padding)
    plan = planning.plan_of(request, sized, conv, order=order, notes=notes)
    planning.fitting(request, plan)
    tensors.need_dtype(request, FLOATS, "InvalidArgumentError")
    return plan


def _layers(rank: int) -> Iterator[Operator]:
    window, rest = (params.KERNEL, STRIDES, PADDING), (*AFTER_SUMS, *_SETTINGS)
    own = (*window, _MULTIPLIER, DATA_FORMAT, DILATION, *rest)
    lower = partial(_lower, separable=False)
    yield layer("DepthwiseConv{}D", "DepthwiseConv", own, lower, rank, depthwise=True)
    own = (FILTERS, *window, DATA_FORMAT, DILATION, _MULTIPLIER, *rest)
    lower = partial(_lower, separable=True)
    yield layer("SeparableConv{}D", "SeparableConv", own, lower, rank, "SeparableConvolution{}D")


OPERATORS = tuple(operator for rank in (1, 2) for operator in _layers(rank))
