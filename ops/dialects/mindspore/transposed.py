"""nn.Conv1dTranspose and nn.Conv2dTranspose."""

from dataclasses import replace

import numpy as np

from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.zero_extended import ZeroExtended
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis, Cell
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, params, planning, weights
from stridelens.ops.operators.request import Request
from stridelens.ops.symbolic import sizes as symbolic

from . import conv, framework
from .framework import operator, raising

FAMILY = "Transposed convolution"
_MOST_TRIED = 64


def sized(axis: Axis, pad_mode: str, output_padding: int) -> size_rules.Sized:
    if pad_mode == "same":
        return size_rules.transposed_to(axis, axis.length * axis.stride)
    if pad_mode == "valid":
        return size_rules.transposed_valid(axis)
    return size_rules.transposed(axis, output_padding)


@symbolic.muted
def _hides_values(axis: Axis) -> bool:
    """Whether an input cell reaches one of the cells that output_padding adds."""
    axis = replace(axis, length=symbolic.plain(axis.length), count=symbolic.plain(axis.count))
    added = range(axis.count - axis.output_padding, axis.count)
    windows = np.array(added[:_MOST_TRIED], int)
    is_read = axis.locate(axis.positions(windows))[1] == Cell.INPUT
    return len(added) > _MOST_TRIED or bool(is_read.any())


def _with_zeros(plan: Plan, filters: Conv) -> Plan:
    """Only where it shows, as translations of a plain convolution are shorter."""
    is_extended = any(axis.output_padding for axis in plan.axes)
    if not is_extended or not (filters.bias or any(map(_hides_values, plan.axes))):
        return plan
    return replace(plan, reduction=ZeroExtended(**vars(filters)))


def _lower(request: Request) -> Plan:
    weight = conv.cell_weight(request)
    stride, dilation = (conv.window_setting(request, role) for role in ("stride", "dilation"))
    mode, crops = arguments.choice(request, "pad_mode"), framework.pads(request)
    has_bias = arguments.flag(request, "has_bias")
    extra = framework.per_axis(request, "output_padding") if request.rank == 2 else (0,)
    conv.need_tensors(request)
    with raising("RuntimeError"):
        conv.need_cell_weight(request, weight)
        filters = weights.convolution(
            request, weight, request.shape[1], request["group"], True, bias=has_bias
        )
    axes = planning.axes_of(request.shape[2:], weight[2:], stride, dilation, crops)
    # The convolution must have an output before the zeros are appended to it.
    cropped = planning.plan_of(request, [sized(axis, mode, 0) for axis in axes], filters)
    is_checked = min(symbolic.plain(cropped.counts)) < -1  # a size of −1 passes for an unknown one
    planning.fitting(
        request, cropped, fewest=0, raises="ValueError" if is_checked else "RuntimeError"
    )
    weights.need_output_padding_below(request, "output_padding", axes, extra)
    if any(extra):
        framework.need_pad_mode(request, "output_padding")
    whole = [sized(axis, mode, cells) for axis, cells in zip(axes, extra, strict=True)]
    notes = tuple(conv.kept_weight_notes(request, weight))
    return _with_zeros(planning.plan_of(request, whole, filters, notes=notes), filters)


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
