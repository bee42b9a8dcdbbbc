"""How each system sizes and fills a pool or a convolution."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import FLT_MAX
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.reductions.zero_extended import ZeroExtended
from stridelens.ops.dialects.keras.checks import depends_on_onednn
from stridelens.ops.dialects.mindspore import is_nn_or_ops
from stridelens.ops.dialects.onnx import tools
from stridelens.ops.dialects.onnx.framework import ONNX
from stridelens.ops.dialects.onnx.tools import NodeSettings
from stridelens.ops.dialects.unsupported import Unmodelled, Unsupported, need
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.request import Call, Operator, Request

from . import mindspore_calls
from .equivalence import difference
from .evidence import Runs, Trait, runs, traits_of
from .operations import Operation, appends_zeros, as_usual, operation_of

__all__ = ["SYSTEMS", "System", "Unsupported"]


@dataclass(frozen=True)
class System:
    """`ran` has the kinds of layer that were observed on a CPU, and not only read about.

    `lower` also gets what an ONNX node says beyond its plan.
    """

    id: str
    name: str
    version: str
    rule: str
    lower: Callable[[Plan, NodeSettings], Plan]
    ran: Runs = field(default_factory=dict, compare=False)
    shape_only: bool = False
    convolutions_only: bool = False
    is_own: Callable[[Operator], bool] = lambda _: False  # whose calls it answers as they are

    def apply(self, plan: Plan, request: Request | None = None) -> Plan:
        """This system's plan for the same arguments. Raises `Unsupported`."""
        if request and self.is_own(request.operator):
            need(not plan.refused, "It rejects this call.")
            return plan
        plan = as_usual(plan)
        need(operation_of(plan) not in (None, Operation.PAD), "This operation is not covered.")
        if plan.reduction == Average("kernel"):
            plan = replace(plan, reduction=Average("padded"))  # both mean count_include_pad
        is_node = request is not None and request.framework is ONNX
        return self.lower(
            plan,
            NodeSettings.of(request) if request and is_node else NodeSettings(plan.rule == "ceil"),
        )

    def was_run(self, plan: Plan) -> bool:
        operation = operation_of(plan)
        return operation in self.ran and traits_of(plan) in self.ran[operation]


def _with_axes(plan: Plan, axes: Iterable[Axis], fewest: int = 1) -> Plan:
    result = replace(plan, axes=tuple(axes), refused=False)
    need(min(result.counts) >= fewest, "The window is larger than the padded input, so it raises.")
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


def _sized_as_in_c(plan: Plan, drops: bool, fewest: int) -> Plan:
    axes = (size_rules.counted_as_in_c(axis, plan.rule == "ceil", drops) for axis in plan.axes)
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
    need(even, "It pads both sides of an axis alike, and this layer does not.")


def _need_undilated(plan: Plan, pools: type | tuple[type, ...] = Average) -> None:
    dilated = any(axis.span > axis.kernel for axis in plan.axes)
    need(not (dilated and isinstance(plan.reduction, pools)), "This pool has no dilation there.")


def _need_own_divisor(plan: Plan) -> None:
    fixed = isinstance(plan.reduction, Average) and isinstance(plan.reduction.divisor, int)
    need(not fixed, "It has no divisor_override.")


def _need_zero_padding(plan: Plan) -> None:
    copies = any(axis.pad_mode != "constant" and (axis.low or axis.high) for axis in plan.axes)
    need(not copies, "Its convolution pads only with zeros.")


def _need_pads_below_kernel(plan: Plan) -> None:
    small = all(max(axis.low, axis.high) < axis.kernel for axis in plan.axes)
    need(small or plan.filters, "It needs a pool's padding to be smaller than the kernel.")


def _need_torch_window(plan: Plan) -> None:
    if not (
        plan.filters
        and all(
            a.stride == 1 and (a.low, a.high) == size_rules.split(a.span - 1) for a in plan.axes
        )
    ):
        _need_even_pads(plan)
    _need_undilated(plan)
    if plan.reduction.pools:
        need(
            all(a.low <= a.kernel // 2 for a in plan.axes),
            "It needs padding of at most half the kernel.",
        )


def _torch(plan: Plan, _: NodeSettings, drops: Callable[[Axis], bool] = lambda _: True) -> Plan:
    _need_torch_window(plan)
    if isinstance(plan.reduction, Average) and plan.rank == 3:
        large = all(axis.length >= axis.kernel for axis in plan.axes)
        need(large, "Its 3-D average needs an input as large as the kernel.")
    return _sized(plan, drops)


def _onnx(plan: Plan, node: NodeSettings, opset: int | None = None) -> Plan:
    """Shape inference at an opset, or without one the runtime."""
    _need_own_divisor(plan)
    _need_zero_padding(plan)
    if opset is None:
        return tools.in_runtime(plan, node)
    return tools.inferred(plan, replace(node, opset=opset))


def _onnx_same(plan: Plan, node: NodeSettings, odd_at_start: bool) -> Plan:
    return _automatic(plan, True, odd_at_start, keeps_output_padding=node.same)


def _in_mindspore(plan: Plan, call: Call) -> Plan:
    """The dialect's own result, in the caller's layout."""
    found = call.operator.lower(Request(call, (1, plan.in_channels, *plan.lengths)))
    rule = found.reduction
    if plan.filters and appends_zeros(found):
        rule = ZeroExtended(
            **{each.name: getattr(plan.filters, each.name) for each in fields(rule)}
        )
    elif plan.filters:
        rule = plan.reduction
    return replace(plan, axes=found.axes, reduction=rule, refused=False)


def _mindspore(plan: Plan, _: NodeSettings) -> Plan:
    _need_zero_padding(plan)
    _need_undilated(plan)
    if plan.rank == 1:
        _need_own_divisor(plan)
        need(not plan.axes[0].output_padding, "Its Conv1dTranspose has no output_padding.")
    try:
        return _in_mindspore(plan, mindspore_calls.as_stated(plan))
    except InvalidCall as invalid:
        reason = invalid
    except Error as error:
        raise Unmodelled(str(error)) from None
    # Pads that it does not take as numbers may be those of a pad_mode.
    for call in () if plan.refused else mindspore_calls.by_name(plan):
        with suppress(Error):
            if not difference(plan, found := _in_mindspore(plan, call)):
                return found
    if not reason.raises:
        raise Unmodelled(f"{reason.cause}.")
    if plan.reduction.pools or plan.rank == 1:
        _need_even_pads(plan)
    raise Unsupported(f"{reason.cause}, so it {'raises' if reason.certain else 'has no output'}.")


def _paddle(plan: Plan, _: NodeSettings) -> Plan:
    if plan.transposed:
        return plan
    if plan.filters:
        return _sized_as_in_c(plan, drops=False, fewest=1)
    _need_undilated(plan, (Max, Average))
    sized = _finite_max(_sized_as_in_c(plan, drops=False, fewest=0))
    if not isinstance(rule := plan.reduction, Average):
        return sized
    if isinstance(rule.divisor, int) and any(a.low or a.high or a.overhang for a in sized.axes):
        raise Unmodelled("Its divisor_override rescales the average, which differs at the edges.")
    if rule.divisor == "padded" and any(axis.low != axis.high for axis in plan.axes):
        raise Unmodelled("It counts padding as if the end of an axis had as much as the start.")
    return replace(sized, reduction=replace(rule, signed=True))


def _openvino(plan: Plan, _: NodeSettings, drops: bool) -> Plan:
    _need_undilated(plan)
    _need_own_divisor(plan)
    _need_zero_padding(plan)
    need(
        all(axis.span <= axis.padded for axis in plan.axes),
        "It rejects a window larger than the padded input.",
    )
    if plan.reduction == Average("input"):
        _need_pads_below_kernel(plan)
    if isinstance(plan.reduction, Average):
        padded = plan.reduction.divisor == "padded" and any(a.low or a.high for a in plan.axes)
        plan = replace(plan, reduction=Average("kernel" if padded else "input", signed=True))
    return _finite_max(_sized(plan, lambda _: drops))


def _caffe(plan: Plan, _: NodeSettings) -> Plan:
    _need_even_pads(plan)
    _need_zero_padding(plan)
    if plan.filters:
        need(all(axis.low == axis.high for axis in plan.axes), "It has no output padding.")
        return _sized(plan)
    need(plan.rank < 3, "It pools only in 2-D.")
    _need_undilated(plan, (Max, Average))
    _need_own_divisor(plan)
    _need_pads_below_kernel(plan)
    if isinstance(plan.reduction, Average):
        plan = replace(plan, reduction=Average("padded", signed=True))
    return _finite_max(_sized(plan, lambda _: any(axis.low for axis in plan.axes)))


def _automatic(
    plan: Plan, same: bool, odd_at_start: bool = False, keeps_output_padding: bool = False
) -> Plan:
    """The layer with its own padding replaced by VALID or SAME."""
    axes = []
    for axis in plan.axes:
        bare = Axis(axis.length, axis.kernel, axis.stride * axis.input_dilation, axis.dilation)
        if plan.transposed and same:
            extra = axis.output_padding if keeps_output_padding else 0
            sized = size_rules.transposed_to(bare, bare.length * bare.stride, odd_at_start, extra)
        elif plan.transposed:
            sized = size_rules.transposed_valid(bare)
        elif same:
            sized = size_rules.same(bare, odd_at_start)
        else:
            count = size_rules.toward_zero(bare.length - bare.span + bare.stride, bare.stride)
            sized = size_rules.Sized(replace(bare, count=count), ())
        axes.append(sized.axis)
    return _with_axes(plan, axes, fewest=0 if plan.reduction.pools else 1)


def _tensorflow(plan: Plan, _: NodeSettings, same: bool) -> Plan:
    _need_undilated(plan, (Max, Average))
    _need_own_divisor(plan)
    if isinstance(plan.reduction, Average):
        plan = replace(plan, reduction=Average("input"))
    dilated = any(axis.dilation > 1 for axis in plan.axes)
    if dilated and any(axis.input_dilation > 1 for axis in plan.axes):
        raise Unmodelled("A stride with a dilation runs only with oneDNN, and Keras rejects it.")
    if conv := plan.filters if not plan.transposed else None:
        if plan.rank == 3 and (dilated or conv.groups > 1):
            raise Unmodelled("On a CPU, tf.nn.conv3d has no groups, and dilation only with oneDNN.")
        if not same and any(axis.span > axis.length for axis in plan.axes):
            raise Unmodelled(
                "The window is larger than the input: no result, or a meaningless one."
            )
    result = _automatic(plan, same)
    if same and depends_on_onednn(result):
        raise Unmodelled("Its 3-D windows start at 0 with oneDNN, and are centred without it.")
    return result


def _documented(plan: Plan, _: NodeSettings) -> Plan:
    need(plan.reduction.pools, "It is a formula for pooling.")
    return _sized(plan, lambda _: False)


def _conjectured(plan: Plan, _: NodeSettings, rule: Callable[[Axis], size_rules.Sized]) -> Plan:
    need(plan.reduction.pools, "It is a formula for pooling.")
    need(plan.rule == "ceil", "It is a formula for ceil_mode.")
    return _with_axes(plan, (rule(axis).axis for axis in plan.axes))


_DROPS = "Rounds up, then drops a last window that starts after the input."
_KEEPS = "Rounds up and keeps every window."
_EMPTY = " A max of no input is −FLT_MAX."
_WHOLE_KERNEL = " A padded average that counts padding divides by the whole kernel."
_DILATION, _UNEVEN, _DIVISOR = Trait.DILATION, Trait.UNEVEN_PADS, Trait.FIXED_DIVISOR
_TORCH_RUNS = runs(
    max=_UNEVEN, average=_UNEVEN | _DILATION, convolution=_UNEVEN, transposed=_UNEVEN
)
_MINDSPORE_RUNS = _TORCH_RUNS | runs(
    max=None, average=None, convolution=None, transposed=_UNEVEN | Trait.OUTPUT_PADDING
)
_ONNX_RUNS = runs(average=_DIVISOR)
_SAME_UNRUN = _DILATION | Trait.STRIDE_LARGER_THAN_WINDOW | Trait.WINDOW_LARGER_THAN_INPUT
_SAME_RUNS = runs(max=None, average=None, convolution=_SAME_UNRUN, transposed=_SAME_UNRUN)
_OPENVINO_RUNS = runs(average=_DILATION | _DIVISOR)
_TENSORFLOW_RUNS = runs(
    max=_DILATION,
    average=_DILATION | _DIVISOR,
    transposed=Trait.GROUPS | _DILATION,
    convolution=Trait.WINDOW_LARGER_THAN_INPUT,
)
_ALL = (
    System("torch", "PyTorch", "2.13", _DROPS, _torch, _TORCH_RUNS),
    System(
        "torch-legacy",
        "early PyTorch",
        "before PR 46558 (2020)",
        "Drops the last window only on an axis that has padding.",
        partial(_torch, drops=lambda axis: axis.low > 0),
    ),
    System("onnxruntime", "ONNX Runtime", "1.32", _DROPS + _EMPTY, _onnx, _ONNX_RUNS),
    System(
        "onnx-infer-21",
        "ONNX inference (opset 21)",
        "onnx 1.24",
        _KEEPS,
        partial(_onnx, opset=21),
        _ONNX_RUNS,
        shape_only=True,
    ),
    System(
        "onnx-infer-22",
        "ONNX inference (opset 22)",
        "onnx 1.24",
        _DROPS,
        partial(_onnx, opset=22),
        _ONNX_RUNS,
        shape_only=True,
    ),
    System(
        "onnx-same-upper",
        "ONNX SAME_UPPER",
        "onnx 1.24",
        "Replaces the padding, with the odd cell at the end.",
        partial(_onnx_same, odd_at_start=False),
        _SAME_RUNS,
        convolutions_only=True,
    ),
    System(
        "onnx-same-lower",
        "ONNX SAME_LOWER",
        "onnx 1.24",
        "Replaces the padding, with the odd cell at the start.",
        partial(_onnx_same, odd_at_start=True),
        _SAME_RUNS,
        convolutions_only=True,
    ),
    System(
        "mindspore",
        "MindSpore",
        "2.10",
        _DROPS,
        _mindspore,
        _MINDSPORE_RUNS,
        is_own=is_nn_or_ops,
    ),
    System(
        "paddle",
        "Paddle",
        "3.3",
        f"{_KEEPS}{_EMPTY} Such an average is NaN or 0.",
        _paddle,
        runs(max=_DILATION, average=_DILATION | _DIVISOR | _UNEVEN),
    ),
    System(
        "openvino-ceil",
        "OpenVINO CEIL",
        "2026.5",
        _KEEPS + _EMPTY + _WHOLE_KERNEL,
        partial(_openvino, drops=False),
        _OPENVINO_RUNS,
    ),
    System(
        "openvino-ceil-torch",
        "OpenVINO CEIL_TORCH",
        "2026.5",
        _DROPS + _WHOLE_KERNEL,
        partial(_openvino, drops=True),
        _OPENVINO_RUNS,
    ),
    System(
        "caffe",
        "Caffe",
        "1.0",
        "Drops on both axes if either has padding, else on neither." + _EMPTY,
        _caffe,
    ),
    System(
        "tensorflow-valid",
        "TensorFlow VALID",
        "2.22",
        "Replaces the padding with none, and rounds down.",
        partial(_tensorflow, same=False),
        _TENSORFLOW_RUNS,
    ),
    System(
        "tensorflow-same",
        "TensorFlow SAME",
        "2.22",
        "Pads for ⌈n / s⌉ windows, with the odd cell at the end. "
        "Padding never counts in an average.",
        partial(_tensorflow, same=True),
        _TENSORFLOW_RUNS,
    ),
    System(
        "formula-doc",
        "the documented formula",
        "PyTorch's MaxPool2d docs",
        _KEEPS,
        _documented,
        shape_only=True,
    ),
    System(
        "formula-shortcut",
        "the shortcut formula",
        "a conjecture",
        "⌈(n + p) / s⌉, which ignores the kernel and is wrong in general.",
        partial(_conjectured, rule=size_rules.shortcut),
        shape_only=True,
    ),
    System(
        "formula-same",
        "the “tf same” formula",
        "a conjecture",
        "⌈(n + 2p) / s⌉, which is SAME on an input that is padded first. "
        "TensorFlow's own SAME replaces the padding, and gives ⌈n / s⌉.",
        partial(_conjectured, rule=size_rules.same_after_padding),
        shape_only=True,
    ),
)
SYSTEMS = {system.id: system for system in _ALL}
