"""TensorFlow's own conv2d, max_pool2d and avg_pool2d, which Keras's layers call."""

from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import FLOATS, INTEGERS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Plan, permuted
from stridelens.ops.operators import arguments, params, planning, tensors, weights
from stridelens.ops.operators.invalid_calls import InvalidCall, invalid_call, quoted
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import REQUIRED, is_integers

_INVALID = "InvalidArgumentError"
TENSORFLOW = Framework(
    "TensorFlow", value_error=_INVALID, shape_error=_INVALID, sequence=list, channels_last=True
)
_STRIDES = replace(params.STRIDE, name="strides", default=REQUIRED)
_PADDING = replace(
    params.choice("padding", ("VALID", "SAME"), "None, just enough, or four pairs.", "pad_mode"),
    default=REQUIRED,
)
_FORMAT = params.choice("data_format", ("NHWC", "NCHW"), "Where the channels are.", "layout")
_ENDING = params.ignored("name", "use_cudnn_on_gpu")


def _order(request: Request) -> Shape | None:
    if len(request.shape) > 4 and request.operator.has_weight:
        raise Error("Several batch axes are not covered. Merge them into one.")
    tensors.need_dimensions(request, 4)
    return (0, 3, 1, 2) if arguments.choice(request, "data_format") == "NHWC" else None


def _spatial(request: Request, name: str, order: Shape | None) -> Shape:
    """One number, one for each spatial axis, or one for each of the four axes."""
    value = request[name]
    if is_integers(value) and len(value) == 4:
        batch, channels, *spatial = permuted(tuple(value), order)
        if (batch, channels) != (1, 1):
            raise Error(
                f"{quoted(request, name)} moves across the batch or the channels, which is not "
                "covered. Put 1 in those two places."
            )
        arguments.need_minimum(request, name, spatial)
        return tuple(spatial)
    if is_integers(value) and len(value) not in (1, 2):
        cause = f"{quoted(request, name)} has neither 1, 2 nor 4 numbers"
        raise invalid_call(
            request, cause, request.changed(**{name: value[1:3] or 1}), raises="ValueError"
        )
    return arguments.per_axis(request, name, (1, 1), lone=True)


def _sized(request: Request, axes: list[Axis], order: Shape | None) -> list[size_rules.Sized]:
    padding = request["padding"]
    if isinstance(padding, str):
        rule = (
            size_rules.same if arguments.choice(request, "padding") == "SAME" else size_rules.floor
        )
        return list(map(rule, axes))
    rows = padding if isinstance(padding, list) else []
    if not rows or not all(is_integers(row) and len(row) == 2 for row in rows) or len(rows) != 4:
        raise arguments.wrong_type(request, "padding", '"SAME", "VALID" or four pairs', "SAME")
    batch, channels, *pairs = (rows[dim] for dim in order or range(4))
    if any(batch + channels) or min(map(min, pairs)) < 0:
        cause = f"{quoted(request, 'padding')} crops, or pads the batch or the channels"
        raise invalid_call(request, cause, request.changed(padding="SAME"))
    both = zip(axes, pairs, strict=True)
    return [size_rules.floor(replace(axis, low=low, high=high)) for axis, (low, high) in both]


def _lower_conv(request: Request) -> Plan:
    order = _order(request)
    shape, weight = permuted(request.shape, order), weights.weight_shape(request)
    tensors.need_cells(request, shape[1:])
    strides, dilations = (_spatial(request, name, order) for name in ("strides", "dilations"))
    # A weight with fewer channels than the input makes groups.
    groups = max(1, shape[1] // weight[2])
    conv = weights.convolution(request, weight, shape[1], groups, False, weight_order=(3, 2, 0, 1))
    sized = _sized(request, planning.axes_of(shape[2:], weight[:2], strides, dilations), order)
    tensors.need_equal_dtypes(request, _INVALID)
    tensors.need_dtype(request, (*FLOATS, "int32"), _INVALID)
    return _fitting(request, planning.plan_of(request, sized, conv, order=order))


def _fitting(request: Request, plan: Plan) -> Plan:
    """What a window that does not fit gives depends on whether TensorFlow uses oneDNN."""
    try:
        return planning.fitting(request, plan)
    except InvalidCall as invalid:
        advice = "TensorFlow raises here, or returns a tensor that is empty or means nothing."
        raise replace(invalid, certain=False, advice=advice) from None


def _lower_pool(request: Request, reduction: Max | Average) -> Plan:
    order = _order(request)
    shape = permuted(request.shape, order)
    tensors.need_cells(request, shape[1:])
    kernel, strides = (_spatial(request, name, order) for name in ("ksize", "strides"))
    if isinstance(reduction, Average) and not isinstance(request["padding"], str):
        raise arguments.wrong_type(request, "padding", '"SAME" or "VALID"', "SAME")
    sized = _sized(request, planning.axes_of(shape[2:], kernel, strides, (1, 1)), order)
    plan = planning.plan_of(request, sized, reduction, order=order)
    if any(max(axis.low, axis.high) >= axis.kernel for axis in plan.axes):
        cause = "The padding is not smaller than ksize"
        raise invalid_call(request, cause, request.changed(padding="SAME"))
    integers = INTEGERS if isinstance(reduction, Max) else ()
    tensors.need_dtype(request, (*FLOATS, *integers), _INVALID)
    return _fitting(request, plan)


def _pool_example(_: int) -> tuple[dict[str, Any], Shape]:
    return {"ksize": 3, "strides": 2, "padding": "SAME"}, (1, 6, 8, 1)


def _conv_example(_: int) -> tuple[dict[str, Any], Shape]:
    return {"strides": 1, "padding": "VALID"}, (1, 6, 8, 1)


_INPUT = replace(params.INPUT, aliases=("x", "value"))
_FILTERS = replace(params.WEIGHT, name="filters", aliases=("w", "filter"))
_DILATIONS = replace(params.DILATION, name="dilations", default=None)
_POOL = (_INPUT, replace(params.KERNEL, name="ksize"), _STRIDES, _PADDING, _FORMAT, *_ENDING)
_function = partial(Operator, framework=TENSORFLOW, rank=2, functional=True)
OPERATORS = (
    _function(
        "tf.nn.conv2d",
        family="conv2d",
        params=(_INPUT, _FILTERS, _STRIDES, _PADDING, _FORMAT, _DILATIONS, *_ENDING),
        lower=_lower_conv,
        example=_conv_example,
    ),
    *(
        _function(
            f"tf.nn.{name}",
            family=name,
            params=_POOL,
            lower=partial(_lower_pool, reduction=reduction),
            example=_pool_example,
        )
        for name, reduction in (("max_pool2d", Max()), ("avg_pool2d", Average("input")))
    ),
)
