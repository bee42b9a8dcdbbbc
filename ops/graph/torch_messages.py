"""PyTorch's own error messages for common shape errors, so that users recognise them."""

from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import layout
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import is_integer, is_integers


def _weight(request: Request) -> list[int] | None:
    if request.weight:
        return list(request.weight)
    kernel = request.get("kernel_size")
    kernel = (kernel,) * request.rank if is_integer(kernel) else kernel
    channels = (request.get("in_channels"), request.get("out_channels"))
    groups = layout.groups_of(request)
    if not (is_integers(kernel) and is_integers(channels)) or any(n % groups for n in channels):
        return None
    first, second = channels if request.operator.transposed else channels[::-1]
    return [first, second // groups, *kernel]


def _convolution(request: Request, plan: Plan | None) -> str:
    rank, shape, transposed = request.rank, list(request.shape), request.operator.transposed
    if plan and not transposed:
        padded = " x ".join(str(axis.padded) for axis in plan.axes)
        spans = " x ".join(str(axis.span) for axis in plan.axes)
        return (
            f"Calculated padded input size per channel: ({padded}). Kernel size: ({spans}). "
            "Kernel size can't be greater than actual input size"
        )
    if (weight := _weight(request)) is None or request.get("padding_mode", "zeros") != "zeros":
        return ""
    if len(shape) not in (rank + 1, rank + 2):
        name = f"conv_transpose{rank}d" if transposed else f"conv{rank}d"
        return (
            f"Expected {rank + 1}D (unbatched) or {rank + 2}D (batched) input to {name}, "
            f"but got input of size: {shape}"
        )
    batched, groups = [1, *shape][-rank - 2 :], layout.groups_of(request)
    expected = weight[0] if transposed else weight[1] * groups
    if batched[1] == expected:
        return ""
    return (
        f"Given {'transposed=1' if transposed else f'groups={groups}'}, weight of size {weight}, "
        f"expected input{batched} to have {expected} channels, "
        f"but got {batched[1]} channels instead"
    )


def _pool(request: Request, plan: Plan) -> str:
    if any(axis.low > axis.kernel // 2 for axis in plan.axes) or min(plan.counts) > 0:
        return ""
    if request.rank == 1 and "dilation" in request.call.args and not request["return_indices"]:
        return "max_pool1d() Invalid computed output size"
    if request.rank == 3 and "dilation" not in request.call.args:
        return ""
    counts = [
        (a.padded - a.span + (a.stride - 1 if request.get("ceil_mode") else 0)) // a.stride + 1
        for a in plan.axes
    ]
    lead = [plan.in_channels, 1] if request.rank == 1 else [plan.in_channels]
    given, out = ("x".join(map(str, [*lead, *sizes])) for sizes in (plan.lengths, counts))
    return f"Given input size: ({given}). Calculated output size: ({out}). Output size is too small"


def of(invalid: InvalidCall) -> str:
    """Empty where the words are not known."""
    request = invalid.request
    if request.operator.has_weight:
        return _convolution(request, invalid.plan)
    if invalid.plan and invalid.plan.reduction.pools and "padding" in request.call.args:
        return _pool(request, invalid.plan)
    return ""
