"""Adaptive pools. In 1-D they are plain pools, so the output size must divide the input's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import INTEGERS
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Shape, ceil_div
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.reduction import Reduction
from stridelens.ops.operators import arguments, changes, params, planning, tensors
from stridelens.ops.operators.invalid_calls import invalid_call, quoted
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.symbolic import sizes as symbolic

from . import framework
from .framework import FLOATS, RANKS, operator

_SIZE = params.size_wanted("output_size", "Windows on each axis.", minimum=1)
_EXAMPLES = {1: (4, (12,)), 2: ((3, 4), (8, 11)), 3: ((2, 2, 4), (5, 4, 6))}


def adaptive_plan(request: Request, sizes: Shape, reduction: Reduction) -> Plan:
    framework.need_cells(request)
    if len(sizes) == 1 and not symbolic.must_equal((length := request.shape[-1]) % sizes[0], 0):
        (size,) = sizes
        longer = planning.with_lengths(request, [ceil_div(length, size) * size])
        divisor = next(n for n in range(min(size, 4096), 0, -1) if not symbolic.plain(length) % n)
        raise invalid_call(
            request,
            f"The output length {size} does not divide the input's {length}",
            changes.with_role(request, "size", (divisor,)),
            longer,
            advice="The 2-D pool, on an input with one row, takes any length.",
        )
    framework.need_dtype(
        request, FLOATS[:2] if len(sizes) == 1 else FLOATS, INTEGERS if len(sizes) == 3 else ()
    )
    sized = list(map(size_rules.adaptive, request.shape[-len(sizes) :], sizes))
    return planning.plan_of(request, sized, reduction)


def _sizes(request: Request, is_max: bool) -> Shape:
    """None keeps an axis as it is, except in the 3-D max pool."""
    rank = request.rank
    request = framework.with_tuples(request, "output_size") if is_max and rank > 1 else request
    given = request["output_size"]
    if rank > 1 and min(arguments.numbers_meant(given), default=1) < 1:
        raise Error("An output_size below 1 is not covered. Give sizes of at least 1.")
    if rank > 1 and isinstance(given, tuple) and not (is_max and rank == 3):
        if len(given) != rank:
            cause = f"{quoted(request, 'output_size')} is not {rank} numbers"
            meant = arguments.with_values(request, "output_size", given[-rank:], *given[:1])
            raise invalid_call(request, cause, *meant, raises="RuntimeError" if is_max else "")
        lengths = zip(given, request.shape[-rank:], strict=True)
        request = request.changed(output_size=tuple(n if s is None else s for s, n in lengths))
    return framework.per_axis(request, "size")


def _lower(request: Request, is_max: bool) -> Plan:
    rank = request.rank
    if rank == 1:
        framework.per_axis(request, "size")
    tensors.need_dimensions(request, *[rank + 1] * (rank > 1), rank + 2)
    sizes = _sizes(request, is_max)
    if not is_max:
        return adaptive_plan(request, sizes, Average("input"))
    has_indices = (
        arguments.flag(request, "return_indices") if rank == 2 else request.get("return_indices")
    )
    return adaptive_plan(request, sizes, Max("plane" if has_indices else None, passes_nan=False))


def _example(rank: int) -> tuple[dict[str, Any], Shape]:
    size, lengths = _EXAMPLES[rank]
    return {"output_size": size}, (1, 1, *lengths)


def _operators(kind: str, family: str) -> Iterator[Operator]:
    for rank in RANKS:
        indices = [params.RETURN_INDICES] if kind == "Max" and rank > 1 else []
        signature = (_SIZE, *indices) if rank > 1 else framework.strict(_SIZE)
        primitive = [f"ops.AdaptiveAvgPool{rank}D"] if kind == "Avg" and rank > 1 else []
        lower = partial(_lower, is_max=kind == "Max")
        for name in (
            f"nn.Adaptive{kind}Pool{rank}d",
            f"ops.adaptive_{kind.lower()}_pool{rank}d",
            *primitive,
        ):
            yield operator(name, family, signature, lower, rank, example=_example)


OPERATORS = (*_operators("Avg", "Adaptive average pool"), *_operators("Max", "Adaptive max pool"))
