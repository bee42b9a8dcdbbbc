"""How each system sizes and fills a pool or a convolution."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from stridelens.ops.base.wording import FLT_MAX
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Plan

# The reductions whose rules are recorded here. Any other is refused before it reaches a system.
COMPARED = (Max, Average, Conv)


class Unsupported(Exception):
    """A system cannot express a layer, or refuses it. The message says why."""


@dataclass(frozen=True)
class System:
    """`ran` says that its pooling was observed on a CPU, and not only read about."""

    id: str
    name: str
    version: str
    ran: bool
    rule: str
    lower: Callable[[Plan], Plan]
    ran_convolutions: bool = False
    shape_only: bool = False
    convolutions_only: bool = False

    def apply(self, plan: Plan) -> Plan:
        """This system's plan for the same arguments. Raises `Unsupported`."""
        if plan.reduction == Average("kernel"):
            plan = replace(plan, reduction=Average("padded"))  # both mean count_include_pad
        return self.lower(plan)


def _need(condition: object, reason: str) -> None:
    if not condition:
        raise Unsupported(reason)


def _with_axes(plan: Plan, axes: Iterable[Axis], fewest: int = 1) -> Plan:
    result = replace(plan, axes=tuple(axes), refused=False)
    _need(min(result.counts) >= fewest, "The window is larger than the padded input, so it raises.")
    return result


def _sized(plan: Plan, drops: Callable[[Axis], bool] = lambda _: True) -> Plan:
    if plan.transposed:
        return plan
    if plan.rule != "ceil":
        return _with_axes(plan, (size_rules.floor(axis).axis for axis in plan.axes))
    return _with_axes(
        plan,
        ((size_rules.ceil_and_drop if drops(a) else size_rules.ceil)(a).axis for a in plan.axes),
    )


def _toward_zero(numerator: int, denominator: int) -> int:
    return abs(numerator) // denominator * (1 if numerator >= 0 else -1)


def _sized_as_in_c(plan: Plan, drops: bool, fewest: int) -> Plan:
    """C divides toward zero, which matters once a window is larger than the padded input."""
    axes, rounds_up = [], plan.rule == "ceil"
    for axis in plan.axes:
        slack = axis.padded - axis.span + (axis.stride - 1) * rounds_up
        count = _toward_zero(slack, axis.stride) + 1
        dropped = int(drops and rounds_up and axis.start(count - 1) >= axis.length)
        axes.append(replace(axis, count=count - dropped, dropped=dropped))
    return _with_axes(plan, axes, fewest)


def _finite_max(plan: Plan) -> Plan:
    return replace(plan, reduction=Max(empty=-FLT_MAX)) if isinstance(plan.reduction, Max) else plan


def _need_even_pads(plan: Plan) -> None:
    if plan.transposed:
        even = all(
            0 <= a.high - a.low < max(a.input_dilation, a.dilation) and a.low < a.span
            for a in plan.axes
        )
    else:
        even = all(axis.low == axis.high for axis in plan.axes)
    _need(even, "It pads both sides of an axis alike, and this layer does not.")


def _need_undilated(plan: Plan, pools: type | tuple[type, ...] = Average) -> None:
    dilated = any(axis.span > axis.kernel for axis in plan.axes)
    _need(not (dilated and isinstance(plan.reduction, pools)), "This pool has no dilation there.")


def _need_own_divisor(plan: Plan) -> None:
    fixed = isinstance(plan.reduction, Average) and isinstance(plan.reduction.divisor, int)
    _need(not fixed, "It has no divisor_override.")


def _need_zero_padding(plan: Plan) -> None:
    copies = any(axis.pad_mode != "constant" and (axis.low or axis.high) for axis in plan.axes)
    _need(not copies, "Its convolution pads only with zeros.")


def _need_pads_below_kernel(plan: Plan) -> None:
    small = all(max(axis.low, axis.high) < axis.kernel for axis in plan.axes)
    _need(small or plan.filters, "It needs a pool's padding to be smaller than the kernel.")


def _need_torch_arguments(plan: Plan) -> None:
    if not (
        plan.filters
        and all(
            a.stride == 1 and (a.low, a.high) == size_rules.split(a.span - 1) for a in plan.axes
        )
    ):
        _need_even_pads(plan)
    _need_undilated(plan)
    if plan.reduction.pools:
        _need(
            all(a.low <= a.kernel // 2 for a in plan.axes),
            "It needs padding of at most half the kernel.",
        )
    if isinstance(plan.reduction, Average) and plan.rank == 3:
        _need(
            all(a.length >= a.kernel for a in plan.axes),
            "Its 3-D average needs an input as large as the kernel.",
        )


def _torch(plan: Plan, drops: Callable[[Axis], bool] = lambda _: True) -> Plan:
    _need_torch_arguments(plan)
    return _sized(plan, drops)


def _onnx(plan: Plan, drops: bool, runtime: bool = False) -> Plan:
    _need_own_divisor(plan)
    _need_zero_padding(plan)
    if runtime:
        _need_pads_below_kernel(plan)
    if plan.reduction.pools and (plan.rule != "ceil" or (drops and not runtime)):
        return _finite_max(_sized_as_in_c(plan, drops, fewest=0))
    return _finite_max(_sized(plan, lambda _: drops))


def _mindspore(plan: Plan) -> Plan:
    _need_zero_padding(plan)
    if not isinstance(plan.reduction, Average) or plan.rule != "ceil":
        return _torch(plan) if plan.reduction.pools else _sized(plan)
    _need_torch_arguments(plan)
    return _sized_as_in_c(plan, drops=True, fewest=1)


def _paddle(plan: Plan) -> Plan:
    if plan.filters:
        return _sized(plan)
    _need_undilated(plan)
    if isinstance(plan.reduction, Average):
        plan = replace(plan, reduction=replace(plan.reduction, signed=True))
    return _finite_max(_sized_as_in_c(plan, drops=False, fewest=0))


def _openvino(plan: Plan, drops: bool) -> Plan:
    _need_undilated(plan)
    _need_own_divisor(plan)
    _need_zero_padding(plan)
    _need(
        all(axis.span <= axis.padded for axis in plan.axes),
        "It refuses a window larger than the padded input.",
    )
    if isinstance(plan.reduction, Average):
        padded = plan.reduction.divisor == "padded" and any(a.low or a.high for a in plan.axes)
        plan = replace(plan, reduction=Average("kernel" if padded else "input", signed=True))
    return _finite_max(_sized(plan, lambda _: drops))


def _caffe(plan: Plan) -> Plan:
    _need_even_pads(plan)
    _need_zero_padding(plan)
    if plan.filters:
        _need(all(axis.low == axis.high for axis in plan.axes), "It has no output padding.")
        return _sized(plan)
    _need(plan.rank < 3, "It pools only in 2-D.")
    _need_undilated(plan, (Max, Average))
    _need_own_divisor(plan)
    _need_pads_below_kernel(plan)
    if isinstance(plan.reduction, Average):
        plan = replace(plan, reduction=Average("padded", signed=True))
    return _finite_max(_sized(plan, lambda _: any(axis.low for axis in plan.axes)))


def _automatic(plan: Plan, same: bool, odd_at_start: bool = False) -> Plan:
    """The layer with its own padding replaced by VALID or SAME."""
    axes = []
    for axis in plan.axes:
        bare = Axis(axis.length, axis.kernel, axis.stride * axis.input_dilation, axis.dilation)
        if plan.transposed and same:
            sized = size_rules.transposed_to(bare, bare.length * bare.stride, odd_at_start)
        elif plan.transposed:
            sized = size_rules.transposed_valid(bare)
        elif same:
            sized = size_rules.same(bare, odd_at_start)
        else:
            count = _toward_zero(bare.length - bare.span + bare.stride, bare.stride)
            sized = size_rules.Sized(replace(bare, count=count), ())
        axes.append(sized.axis)
    return _with_axes(plan, axes, fewest=0 if plan.reduction.pools else 1)


def _tensorflow(plan: Plan, same: bool) -> Plan:
    _need_undilated(plan, (Max, Average))
    _need_own_divisor(plan)
    if isinstance(plan.reduction, Average):
        plan = replace(plan, reduction=Average("input"))
    return _automatic(plan, same)


def _formula(plan: Plan, shortcut: bool) -> Plan:
    _need(plan.reduction.pools, "It is a formula for pooling.")
    if not shortcut:
        return _sized(plan, lambda _: False)
    _need(plan.rule == "ceil", "It is a formula for ceil_mode.")
    return _with_axes(plan, (size_rules.shortcut(axis).axis for axis in plan.axes))


_DROPS = "Rounds up, then drops a last window that starts after the input."
_KEEPS = "Rounds up and keeps every window."
_EMPTY = " A max of no input is −FLT_MAX."
_WHOLE_KERNEL = " A padded average that counts padding divides by the whole kernel."
_onnx_system = partial(System, ran=True, ran_convolutions=True)
SYSTEMS = {
    system.id: system
    for system in (
        System("torch", "PyTorch", "2.13", True, _DROPS, _torch, ran_convolutions=True),
        System(
            "torch-legacy",
            "early PyTorch",
            "before PR 46558 (2020)",
            False,
            "Drops the last window only on an axis that has padding.",
            partial(_torch, drops=lambda axis: axis.low > 0),
        ),
        _onnx_system(
            "onnxruntime",
            "ONNX Runtime",
            "1.32",
            rule=_DROPS + _EMPTY,
            lower=partial(_onnx, drops=True, runtime=True),
        ),
        _onnx_system(
            "onnx-infer-21",
            "ONNX inference (opset 21)",
            "onnx 1.24",
            rule=_KEEPS,
            lower=partial(_onnx, drops=False),
            shape_only=True,
        ),
        _onnx_system(
            "onnx-infer-22",
            "ONNX inference (opset 22)",
            "onnx 1.24",
            rule=_DROPS,
            lower=partial(_onnx, drops=True),
            shape_only=True,
        ),
        _onnx_system(
            "onnx-same-upper",
            "ONNX SAME_UPPER",
            "onnx 1.24",
            rule="Replaces the padding, with the odd cell at the end.",
            lower=partial(_automatic, same=True),
            convolutions_only=True,
        ),
        _onnx_system(
            "onnx-same-lower",
            "ONNX SAME_LOWER",
            "onnx 1.24",
            rule="Replaces the padding, with the odd cell at the start.",
            lower=partial(_automatic, same=True, odd_at_start=True),
            convolutions_only=True,
        ),
        System("mindspore", "MindSpore", "2.10", True, _DROPS, _mindspore),
        System(
            "paddle",
            "Paddle",
            "3.3",
            True,
            f"{_KEEPS}{_EMPTY} Such an average is NaN or 0.",
            _paddle,
        ),
        System(
            "openvino-ceil",
            "OpenVINO CEIL",
            "2026.5",
            True,
            _KEEPS + _EMPTY + _WHOLE_KERNEL,
            partial(_openvino, drops=False),
        ),
        System(
            "openvino-ceil-torch",
            "OpenVINO CEIL_TORCH",
            "2026.5",
            True,
            _DROPS + _WHOLE_KERNEL,
            partial(_openvino, drops=True),
        ),
        System(
            "caffe",
            "Caffe",
            "1.0",
            False,
            "Drops on both axes if either has padding, else on neither." + _EMPTY,
            _caffe,
        ),
        System(
            "tensorflow-valid",
            "TensorFlow VALID",
            "2.22",
            True,
            "Replaces the padding with none, and rounds down.",
            partial(_tensorflow, same=False),
            ran_convolutions=True,
        ),
        System(
            "tensorflow-same",
            "TensorFlow SAME",
            "2.22",
            True,
            "Pads for ⌈n / s⌉ windows, with the odd cell at the end. "
            "Padding never counts in an average.",
            partial(_tensorflow, same=True),
            ran_convolutions=True,
        ),
        System(
            "formula-doc",
            "the documented formula",
            "PyTorch's MaxPool2d page",
            False,
            _KEEPS,
            partial(_formula, shortcut=False),
            shape_only=True,
        ),
        System(
            "formula-shortcut",
            "the shortcut formula",
            "a conjecture",
            False,
            "⌈(n + p) / s⌉, which ignores the kernel and is wrong in general.",
            partial(_formula, shortcut=True),
            shape_only=True,
        ),
    )
}
