"""nn.Conv1dTranspose and nn.Conv2dTranspose."""

from dataclasses import fields, replace

from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.zero_extended import ZeroExtended
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, weights
from stridelens.ops.operators.request import Request
from stridelens.ops.symbolic import sizes as symbolic

from . import conv, framework
from .framework import operator, raising

FAMILY = "Transposed convolution"


def sized(axis: Axis, pad_mode: str, output_padding: int) -> size_rules.Sized:
    if pad_mode == "same":
        return size_rules.transposed_to(axis, axis.length * axis.stride)
    if pad_mode == "valid":
        return size_rules.transposed_valid(axis)
    return size_rules.transposed(axis, output_padding)


def _with_zeros(plan: Plan) -> Plan:
    """PyTorch's output_padding gives the same zeros only with no crop there, and no bias."""
    rule = plan.reduction
    assert isinstance(rule, Conv)
    if not any(a.output_padding and (rule.bias or a.as_stated().high) for a in plan.axes):
        return plan
    extended = ZeroExtended(**{each.name: getattr(rule, each.name) for each in fields(rule)})
    return replace(plan, reduction=extended)


def _lower(request: Request) -> Plan:
    weight = conv.cell_weight(request)
    stride, dilation = (conv.window_setting(request, role) for role in ("stride", "dilation"))
    mode, crops = arguments.choice(request, "pad_mode"), framework.pads(request)
    has_bias = arguments.flag(request, "has_bias")
    extra = framework.per_axis(request, "output_padding") if request.rank == 2 else (0,)
    conv.need_tensors(request)
    conv.need_cell_weight(request, weight)
    with raising("RuntimeError"):
        filters = weights.convolution(
            request, weight, request.shape[1], request["group"], True, bias=has_bias
        )
    axes = planning.axes_of(request.shape[2:], weight[2:], stride, dilation, crops)
    # The convolution must have an output before the zeros are appended to it.
    cropped = planning.plan_of(request, [sized(axis, mode, 0) for axis in axes], filters)
    is_checked = min(symbolic.plain(cropped.counts)) < -2
    planning.fitting(
        request, cropped, fewest=0, raises="ValueError" if is_checked else "RuntimeError"
    )
    weights.need_output_padding_below(request, "output_padding", axes, extra)
    if any(extra):
        framework.need_pad_mode(request, "output_padding")
    whole = [sized(axis, mode, cells) for axis, cells in zip(axes, extra, strict=True)]
    notes = tuple(conv.kept_weight_notes(request, weight))
    return _with_zeros(planning.plan_of(request, whole, filters, notes=notes))


_REST = (params.DILATION, conv.GROUP, conv.HAS_BIAS, *conv.INITS, *params.ignored("dtype"))
_ZEROS = replace(params.OUTPUT_PADDING, help="Zeros appended to the output.")
_SIGNATURES = {
    1: framework.strict(*conv.cell_window(1, "Cropped"), *_REST),
    2: (*conv.cell_window(2, "Cropped"), _ZEROS, *_REST),
}
OPERATORS = tuple(
    operator(f"nn.Conv{rank}dTranspose", FAMILY, signature, _lower, rank, transposed=True)
    for rank, signature in _SIGNATURES.items()
)
