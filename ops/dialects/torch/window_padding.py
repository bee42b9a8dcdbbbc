"""The padding of a pool or a convolution, and the F.pad that does what it cannot."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.operators import arguments, planning
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Pairs, SideOrder, both_sides, literal


def padded_first(request: Request, pairs: Pairs, mode: str = "constant", value: float = 0) -> Fix:
    """The layer with no padding of its own, after an F.pad."""
    pads = SideOrder.LAST_AXIS_FIRST.written(pairs)
    fill = f", value={literal(value)}" if value else ""
    how = fill if mode in ("constant", "zeros") else f", mode={literal(mode)}"
    sizes = zip(request.shape[-len(pairs) :], pairs, strict=False)
    padded = planning.with_lengths(request, [max(0, size + sum(pair)) for size, pair in sizes])
    return Fix(padded.changed(padding=0), f"F.pad(x, {pads}{how})")


def _pairs_meant(padding: Any, axes: Sequence[Axis]) -> Pairs | None:
    if isinstance(padding, str) and padding.lower() in ("same", "valid", "causal"):
        placed = {
            "same": lambda axis: size_rules.same(axis).axis,
            "valid": lambda axis: axis,
            "causal": lambda axis: replace(axis, low=axis.span - 1),
        }[padding.lower()]
        return [(each.low, each.high) for each in map(placed, axes)]
    numbers = arguments.numbers_meant(padding)
    if len(numbers) == 2 * len(axes):
        nested = isinstance(padding, tuple | list) and isinstance(padding[0], tuple | list)
        return (SideOrder.PAIRS if nested else SideOrder.LAST_AXIS_FIRST).pairs(numbers)
    if len(numbers) in (1, len(axes)):
        return both_sides(numbers * (len(axes) // len(numbers)))
    return None


def fixes(request: Request, axes: Sequence[Axis], value: float = 0) -> list[Fix]:
    """The amounts that the user asked for in a way that PyTorch does not take."""
    if (pairs := _pairs_meant(request["padding"], axes)) is None:
        return []
    if all(low == high >= 0 for low, high in pairs):
        return [Fix(request.changed(padding=tuple(low for low, _ in pairs)))]
    return [padded_first(request, pairs, str(request.get("padding_mode", "zeros")), value)]


@contextmanager
def keeping_the_amounts(
    request: Request, axes: Callable[[], Sequence[Axis]], value: float = 0
) -> Iterator[None]:
    """An error about `padding` inside this block offers the amounts meant, not a guess."""
    try:
        yield
    except InvalidCall as invalid:
        try:
            meant = fixes(request, axes(), value)
        except InvalidCall:
            meant = []  # another argument is faulty too, and gets its turn after this one
        if not meant:
            raise
        raise replace(invalid, candidates=tuple(meant), advice="") from None
