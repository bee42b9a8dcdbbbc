"""UpSampling."""

from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.compute.reductions.resampling import Resample
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.placed_axes import Method, ResizeAxis
from stridelens.ops.geometry.plan import Plan, permuted
from stridelens.ops.geometry.size_rules import WorkedStep
from stridelens.ops.operators import arguments, params, planning, tensors
from stridelens.ops.operators.invalid_calls import quoted
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, Param

from .checks import DATA_FORMAT, channel_order
from .framework import layer

_SIZE = Param("size", Kind.PER_AXIS, 2, "Output cells for each input cell.", "scale_factor", 1)
_INTERPOLATION = params.choice(
    "interpolation", ("nearest", "bilinear"), "How an output is made from its neighbours.", "method"
)


def _lower(request: Request) -> Plan:
    if request.get("interpolation") in ("bicubic", "lanczos3", "lanczos5"):
        raise Error(
            f"{quoted(request, 'interpolation')} is not covered in Keras. Use nearest or bilinear."
        )
    linear = (
        request.rank == 2
        and arguments.choice(request, "interpolation", any_case=True) == "bilinear"
    )
    factors, order = arguments.per_axis(request, "size"), channel_order(request)
    shape = permuted(request.shape, order)
    tensors.need_cells(request, shape[1:])
    if linear and request.dtype not in FLOATS:
        raise Error(f"Bilinear upsampling of {request.dtype} is not covered. Use a float dtype.")
    method: Method = "linear" if linear else "nearest"
    sized = [
        size_rules.resized(
            ResizeAxis.of(length, length * times, method, 1 / times, centre=0.5 if linear else 0),
            WorkedStep("Multiply", f"{length}·{times} = {length * times}"),
        )
        for length, times in zip(shape[2:], factors, strict=True)
    ]
    placing = (
        "the outer edges line up, not the centres of the corner cells"
        if linear
        else "each input cell is repeated"
    )
    return planning.plan_of(request, sized, Resample(placing), order=order)


def _example(rank: int) -> tuple[dict[str, Any], Shape]:
    return {}, (1, *params.SMALL_INPUTS[rank], 1)


OPERATORS = tuple(
    layer("UpSampling{}D", "UpSampling", (_SIZE, *rest), _lower, rank, example=_example)
    for rank, rest in ((1, ()), (2, (DATA_FORMAT, _INTERPOLATION)), (3, (DATA_FORMAT,)))
)
