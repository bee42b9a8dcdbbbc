"""Where ONNX Runtime and shape inference depart from the specification.

Each function takes the specification's plan and gives that tool's, or raises `Unsupported`.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stridelens.ops.base.wording import FLT_MAX
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.reductions.norm import Norm
from stridelens.ops.dialects.unsupported import Unsupported, need
from stridelens.ops.geometry import coverage, size_rules
from stridelens.ops.geometry.axis import Axis, ceil_div
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.request import Request
from stridelens.ops.symbolic import sizes as symbolic

FIRST_OPSET_THAT_INFERS_THE_DROP = 22
USUAL_OPSET = 22
_RUNTIME_OPSETS = range(7, 28)
_FIRST_OPSET_WITH_OWN_AVERAGE_KERNEL = 19
_EMPTY_MAX = {"float32": -FLT_MAX, "float64": -sys.float_info.max}
_TOO_LARGE = "The window is larger than the padded input, so it raises."


@dataclass(frozen=True)
class NodeSettings:
    """What a plan forgets of its node. Another framework's layer arrives with explicit pads."""

    ceil_mode: bool = False
    auto_pad: str = "NOTSET"
    sets_output_shape: bool = False
    opset: int = USUAL_OPSET
    column_major: bool = False
    lists_pads: bool = False

    @classmethod
    def of(cls, request: Request) -> "NodeSettings":
        return cls(
            bool(request.get("ceil_mode")),
            request.get("auto_pad", "NOTSET"),
            request.get("output_shape") is not None,
            request["opset"] or USUAL_OPSET,
            bool(request.get("storage_order")),
            request.get("pads") is not None,
        )

    @property
    def same(self) -> bool:
        return self.auto_pad.startswith("SAME")


def _with_axes(plan: Plan, axes: list[Axis], fewest: int) -> Plan:
    need(min(axis.count for axis in axes) >= fewest, _TOO_LARGE)
    return replace(plan, axes=tuple(axes), refused=False)


def _without_appended_cells(axis: Axis, kept: int) -> Axis:
    """A transposed axis under SAME, where a crop is never negative."""
    stated = axis.as_stated()
    total = max(0, stated.low + stated.high - stated.output_padding + kept)
    low = min(stated.low, total)
    return size_rules.transposed(
        replace(stated, low=low, high=total - low), axis.output_padding
    ).axis


def inferred(plan: Plan, node: NodeSettings) -> Plan:
    """Only the sizes of the result mean anything."""
    if node.same and node.lists_pads:
        plan = replace(plan, axes=tuple(replace(axis, low=0, high=0) for axis in plan.axes))
    if plan.transposed:
        shrinks = node.sets_output_shape and any(a.count < a.length for a in plan.axes)
        need(not shrinks, "It leaves out axes, because output_shape is below the input's size.")
        by_rule = node.same and not node.sets_output_shape
        axes = [_without_appended_cells(a, 0) if by_rule else a for a in plan.axes]
    elif node.ceil_mode and node.opset < FIRST_OPSET_THAT_INFERS_THE_DROP:
        axes = [size_rules.ceil(axis).axis for axis in plan.axes]
    else:
        axes = [size_rules.counted_as_in_c(axis, node.ceil_mode, drops=True) for axis in plan.axes]
    need(min(axis.count for axis in axes) >= 0, "It declares a negative size.")
    return _with_axes(plan, axes, fewest=0)


def _same_in_runtime(axis: Axis, node: NodeSettings) -> Axis:
    """It leaves out the dilation, and lets the padding fall below zero."""
    total = (ceil_div(axis.length, axis.stride) - 1) * axis.stride + axis.kernel - axis.length
    low = size_rules.toward_zero(total + (node.auto_pad == "SAME_LOWER"), 2)
    return replace(axis, low=low, high=total - low)


def _pool_in_runtime(plan: Plan, node: NodeSettings) -> Plan:
    axes, rule = list(plan.axes), plan.reduction
    if node.same:
        axes = [_same_in_runtime(axis, node) for axis in axes]
    else:
        small = all(max(axis.low, axis.high) < axis.kernel for axis in axes)
        need(small, "It needs a pool's padding to be smaller than the kernel.")
    if isinstance(rule, Max):
        plain = not (rule.indices or node.column_major) and all(a.dilation == 1 for a in axes)
        checks_pads = plain and plan.dtype in ("float32", "float16")
        rule = replace(rule, empty=_EMPTY_MAX.get(plan.dtype, rule.empty))
    elif isinstance(rule, Average):
        counts_pads = rule.divisor != "input"
        old = node.opset < _FIRST_OPSET_WITH_OWN_AVERAGE_KERNEL
        checks_pads = old and not (node.ceil_mode and counts_pads)
        whole = Average("kernel" if checks_pads else "padded")
        rule = replace(whole if counts_pads else Average("input"), least_divisor=1)
    else:
        checks_pads = False
    negative = any(min(axis.low, axis.high) < 0 for axis in axes)
    need(not (negative and checks_pads), "Its SAME padding comes out negative, so it raises.")
    axes = [
        size_rules.ceil_and_drop(a).axis
        if node.ceil_mode
        else size_rules.counted_as_in_c(a, False, False)
        for a in axes
    ]
    if isinstance(rule, Max):  # only an average stops reading where a negative pad crops
        axes = [replace(axis, high=max(0, axis.high)) for axis in axes]
    return _with_axes(replace(plan, reduction=rule), axes, fewest=0)


def _transposed_in_runtime(plan: Plan, node: NodeSettings) -> Plan:
    axes = list(plan.axes)
    need(
        all(axis.output_padding < axis.input_dilation for axis in axes),
        "It needs output_padding to be below the stride.",
    )
    if node.same and not node.sets_output_shape:
        axes = [_without_appended_cells(axis, axis.output_padding) for axis in axes]
    need(
        all(-axis.crops[1] < axis.input_dilation for axis in axes),
        "It rejects an output_shape that is a stride or more beyond the last window.",
    )
    return _with_axes(plan, axes, fewest=1)


def has_kernel(plan: Plan) -> bool:
    if plan.dtype == "float64":
        return not plan.reduction.slides or (
            isinstance(plan.reduction, Max) and plan.axes[0].regular
        )
    return plan.dtype not in ("bfloat16", "float8_e4m3fn")


def in_runtime(plan: Plan, node: NodeSettings) -> Plan:
    need(node.opset in _RUNTIME_OPSETS, f"It does not load opset {node.opset}.")
    need(has_kernel(plan), f"It has no {plan.dtype} kernel for this on a CPU.")
    if not plan.axes[0].regular:
        global_norm = isinstance(plan.reduction, Norm)
        need(not global_norm or node.opset < 22, "It has GlobalLpPool only up to opset 21.")
        return plan
    need(plan.rank <= 3 or not plan.reduction.pools, "It pools at most three axes.")
    if plan.transposed:
        return _transposed_in_runtime(plan, node)
    if plan.filters:
        dilated = any(axis.dilation > 1 for axis in plan.axes)
        need(not (node.same and dilated), "It rejects dilations together with SAME.")
        return _with_axes(plan, [size_rules.floor(axis).axis for axis in plan.axes], fewest=1)
    if plan.reduction.pools:
        return _pool_in_runtime(plan, node)
    reach = all(a.pad_mode != "reflect" or max(a.low, a.high) < a.uncropped for a in plan.axes)
    need(reach, "It needs a reflected pad to be smaller than the cells that are left.")
    return plan


def runtime_departure(plan: Plan, node: NodeSettings) -> str:
    try:
        run = in_runtime(plan, node)
    except Unsupported as reason:
        return f"ONNX Runtime rejects this node. {reason}"
    if plan.refused or run.counts != plan.counts:
        return f"ONNX Runtime departs from the specification here, and gives {run.output_shape}."
    starts = tuple(axis.start(0) for axis in run.axes)
    if starts != tuple(axis.start(0) for axis in plan.axes):
        first = starts[0] if plan.rank == 1 else starts
        return f"ONNX Runtime departs from the specification: its first window starts at {first}."
    if any(map(coverage.is_cut_short, run.axes)):
        return (
            "ONNX Runtime departs from the specification: its SAME padding comes out negative, "
            "which cuts its last window short."
        )
    if plan.reduction == Average("kernel") and any(axis.overhang for axis in run.axes):
        return (
            "The specification divides by the whole kernel; "
            "ONNX Runtime leaves out cells beyond the padding."
        )
    if plan.reduction.pools and any(map(coverage.empty_windows, plan.axes)):
        if plan.reduction == Average("input"):
            return "Where a window reads no input, ONNX Runtime gives 0."
        if isinstance(plan.reduction, Max) and plan.dtype in _EMPTY_MAX:
            return "Where a window reads no input, ONNX Runtime gives the lowest finite number."
    return ""


def departures(plan: Plan, node: NodeSettings) -> Iterator[str]:
    """A sentence for each tool that does not give the plan's result."""
    if symbolic.RECORDING.get():  # notes have no bearing on a rule for sizes
        return
    if sentence := runtime_departure(plan, node):
        yield sentence
    if not plan.reduction.slides or not plan.axes[0].regular:
        return
    try:
        declared = inferred(plan, node)
    except Unsupported as reason:
        yield f"Shape inference has no usable result. {reason}"
        return
    if declared.counts == plan.counts and not plan.refused:
        return
    if node.auto_pad == "NOTSET" and not plan.refused:
        yield (
            f"At opset {node.opset}, shape inference declares {declared.output_shape}: it keeps "
            f"the dropped window. Use opset {FIRST_OPSET_THAT_INFERS_THE_DROP}, or explicit pads "
            "with ceil_mode=0."
        )
    else:
        yield f"Shape inference declares {declared.output_shape}."
