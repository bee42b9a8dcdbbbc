"""nn.MaxPool, nn.AvgPool and their functional forms."""

from dataclasses import replace

from stridelens.ops.compute.formats import FLOATS, INTEGERS, storage
from stridelens.ops.compute.pool import lowest
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.geometry.plan import Average, Max, Plan, Reduction
from stridelens.ops.operators import params
from stridelens.ops.operators.request import Request, axes_of, both_sides
from stridelens.ops.operators.signature import Kind, Operator, Param, SideOrder, literal

from .framework import RANKS, TORCH

_STRIDE = replace(
    params.STRIDE, default=None, help=f"{params.STRIDE.help} None means the kernel size."
)
_DIVISOR = Param("divisor_override", Kind.INTEGER, None, "Divide every sum by this number.")


def _axes(request: Request, rank_error: str = "") -> list[Axis]:
    rank = request.rank
    kernel = request.per_axis("kernel_size", lone=True)
    stride = request.per_axis("stride", default=kernel, lone=True)
    padding = request.per_axis("padding", lone=True)
    dilated = "dilation" in request.call.args
    dilation = request.per_axis("dilation", lone=True) if dilated else (1,) * rank
    request.need_dimensions(rank + 1, rank + 2, raises=rank_error)
    request.need_cells(request.shape[-rank - 1 :])
    return axes_of(request.shape[-rank:], kernel, stride, dilation, both_sides(padding))


def _plan(request: Request, axes: list[Axis], reduction: Reduction) -> Plan:
    ceil_mode = request.flag("ceil_mode")
    plan = request.plan([size_rules.pooled(axis, ceil_mode) for axis in axes], reduction)
    for index, axis in enumerate(axes):
        # The bound uses the undilated kernel, whatever PyTorch's own message says.
        if axis.low > axis.kernel // 2:
            pads = SideOrder.LAST_AXIS_FIRST.written([(each.low, each.high) for each in axes])
            floor = lowest(storage(request.dtype)) if isinstance(reduction, Max) else 0
            fill = f", value={literal(floor)}" if floor else ""
            raise request.refusal(
                f"padding={axis.low} {request.on_axis(index)} is more than half of "
                f"kernel_size={axis.kernel}",
                f"Use padding={axis.kernel // 2}, or padding=0 after F.pad(x, {pads}{fill}).",
                plan=plan,
            )
    return request.fitting(plan)


def _lower_max(request: Request) -> Plan:
    axes = _axes(request)
    indices = bool(request["return_indices"])
    plan = _plan(request, axes, Max("plane" if indices else None))
    floats_only = request.rank == 1 and not indices
    request.need_dtype(FLOATS if floats_only else FLOATS + INTEGERS, "NotImplementedError")
    return plan


def _lower_average(request: Request) -> Plan:
    too_few = request.rank == 2 and len(request.shape) < 3
    axes = _axes(request, rank_error="IndexError" if too_few else "")
    rule = Average("padded" if request.flag("count_include_pad") else "input")
    if request.get("divisor_override") is not None:
        rule = Average(request.integer("divisor_override"))
        if rule.divisor == 0:
            raise request.refusal("divisor_override is 0", "Use None, or any other integer.")
    plan = _plan(request, axes, rule)
    for index, axis in enumerate(axes):
        if request.rank == 3 and axis.length < axis.kernel:
            raise request.refusal(
                f"kernel_size={axis.kernel} {request.on_axis(index)} is larger than the input's "
                f"{axis.length}, and a 3-D average pool does not count padding in that check",
                f"Use an input size of {axis.kernel} there, or pad first with F.pad.",
                plan=plan,
            )
    floats = FLOATS[:2] if request.rank == 3 else FLOATS
    request.need_dtype((*floats, "int64"), "NotImplementedError")
    return plan


def _operators(rank: int) -> tuple[Operator, ...]:
    window = (params.KERNEL, _STRIDE, params.PADDING)
    average = (*window, params.CEIL_MODE, params.COUNT_INCLUDE_PAD, *([_DIVISOR] * (rank > 1)))
    # The module and the function take these two flags in opposite orders.
    module = (*window, params.DILATION, params.RETURN_INDICES, params.CEIL_MODE)
    function = (params.INPUT, *window, params.DILATION, params.CEIL_MODE, params.RETURN_INDICES)
    applied = params.APPLIED_INPUT
    return tuple(
        Operator(name, TORCH, family, signature, lower, rank, functional=name.startswith("F."))
        for name, family, signature, lower in (
            (f"nn.MaxPool{rank}d", "Max pool", (*module, applied), _lower_max),
            (f"F.max_pool{rank}d", "Max pool", function, _lower_max),
            (f"nn.AvgPool{rank}d", "Average pool", (*average, applied), _lower_average),
            (f"F.avg_pool{rank}d", "Average pool", (params.INPUT, *average), _lower_average),
        )
    )


OPERATORS = tuple(operator for rank in RANKS for operator in _operators(rank))
