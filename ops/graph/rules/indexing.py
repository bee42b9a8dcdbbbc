"""PyTorch's ways of taking parts of a tensor."""

from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.geometry.axis import Shape, ceil_div
from stridelens.ops.graph.steps import Fault, Unclear
from stridelens.ops.graph.tensors import Tensor

from . import merging, strides
from .rule import FUNCTIONS, axis_of, declare, resized, shape_of, whole, wholes


def _taken(part: slice, size: int) -> range:
    start, stop, step = (
        None if n is None else whole(n) for n in (part.start, part.stop, part.step)
    )
    if step is not None and step < 1:
        words = "step must be greater than zero" if step else "slice step cannot be zero"
        raise Fault(words, raises="ValueError")
    return range(size)[start:stop:step]


def _picked(index: Any) -> Shape:
    """The shape of a list or tensor of positions."""
    if isinstance(index, Tensor) and index.dtype in ("int64", "int32"):
        return shape_of(index)
    if isinstance(index, list | tuple | range) and not any(isinstance(n, bool) for n in index[:1]):
        return (len(index if isinstance(index, range) else wholes(index)),)
    raise Unclear("the cells that this index takes depend on values")


def _one_for_each_axis(index: Any, rank: int) -> list[Any]:
    parts = list(index) if isinstance(index, tuple) else [index]
    spare = rank - sum(part is not None and part is not Ellipsis for part in parts)
    if spare < 0:
        raise Fault(f"too many indices for tensor of dimension {rank}", raises="IndexError")
    dots = next((i for i, part in enumerate(parts) if part is Ellipsis), len(parts))
    return [*parts[:dots], *[slice(None)] * spare, *parts[dots + 1 :]]


@declare(FUNCTIONS, "__getitem__", "reshape")
def getitem(input: Tensor, index: Any) -> Tensor:
    axes = enumerate(zip(input.sizes, strides.of(input), strict=True))
    kept: list[tuple[int, int]] = []
    picks: list[int] = []
    picked: Shape = ()
    for part in _one_for_each_axis(index, len(input.sizes)):
        if part is None:
            kept.append((1, 1))
            continue
        if part is Ellipsis or isinstance(part, bool):
            raise Unclear("this kind of index is not followed")
        axis, (size, stride) = next(axes)
        if isinstance(part, slice):
            taken = _taken(part, size)
            kept.append((len(taken), stride * taken.step))
        elif not isinstance(part, int):
            picked = merging.broadcast_shapes(picked, _picked(part))
            picks.append(len(kept))
        elif not -size <= part < size:
            words = f"index {part} is out of bounds for dimension {axis} with size {size}"
            raise Fault(words, raises="IndexError")
    shape = tuple(size for size, _ in kept)
    if not picks:
        return strides.viewed(input, shape, tuple(stride for _, stride in kept))
    at = picks[0] if len(set(picks)) == 1 else 0  # lists that stand apart go to the front
    return Tensor((*shape[:at], *picked, *shape[at:]), input.dtype, None, foreign=input.foreign)


@declare(FUNCTIONS, "__setitem__", "merge")
def setitem(input: Tensor, index: Any, value: Any) -> Tensor:
    room, given = getitem(input, index).sizes, shape_of(value)
    extra = max(len(given) - len(room), 0)
    pairs = zip(given[::-1], room[::-1], strict=False)
    if set(given[:extra]) - {1} or any(size not in (1, wanted) for size, wanted in pairs):
        raise Fault("", f"{given} does not fit in the {room} that it is assigned to")
    return Tensor(input.sizes, input.dtype, input.strides)


def _part(input: Tensor, axis: int, size: int) -> Tensor:
    return strides.viewed(input, resized(input.sizes, axis, size), strides.of(input))


@declare(FUNCTIONS, "narrow", "reshape")
def narrow(input: Tensor, dim: Any, start: Any, length: Any) -> Tensor:
    axis = axis_of(dim, len(input.sizes))
    size, first = input.sizes[axis], whole(start)
    if whole(length) < 0 or abs(first) > size:
        raises = "RuntimeError" if length < 0 else "IndexError"
        raise Fault("", f"{length} cells from {first} do not lie in an axis of {size}", raises)
    if (first := first + size if first < 0 else first) + length > size:
        raise Fault(f"start ({first}) + length ({length}) exceeds dimension size ({size}).")
    return _part(input, axis, length)


@declare(FUNCTIONS, "select", "reshape")
def select(input: Tensor, dim: Any, index: Any) -> Tensor:
    axis = axis_of(dim, len(input.sizes))
    if not -input.sizes[axis] <= whole(index) < input.sizes[axis]:
        raise Fault("", f"Dimension {axis} of {input.sizes} has no index {index}", "IndexError")
    return getitem(input, (*[slice(None)] * axis, whole(index)))


@declare(FUNCTIONS, "index_select", "reshape")
def index_select(input: Tensor, dim: Any, index: Any) -> Tensor:
    axis = axis_of(dim, len(input.sizes))
    return input.like(resized(input.sizes, axis, *shape_of(index)[:1] or (1,)))


@declare(FUNCTIONS, "gather", "reshape")
def gather(input: Tensor, dim: Any, index: Any) -> Tensor:
    axis_of(dim, len(input.sizes))
    if len(shape_of(index)) != len(input.sizes):
        raise Fault("Index tensor must have the same number of dimensions as input tensor")
    return input.like(shape_of(index))


@declare(FUNCTIONS, "split", "reshape")
def split(
    input: Tensor, split_size_or_sections: Any = None, dim: Any = 0, split_size: Any = None
) -> tuple[Tensor, ...]:
    axis, wanted = axis_of(dim, len(input.sizes)), split_size_or_sections or split_size
    size, sizes = input.sizes[axis], wholes(wanted)
    if min(sizes) < 0:
        raise Fault("", "A part's size is negative")
    if not isinstance(wanted, tuple | list):
        limits.SEQUENCE.check(size // sizes[0])
        sizes = tuple(min(sizes[0], size - start) for start in range(0, size or 1, sizes[0]))
    elif sum(sizes) != size:
        raise Fault(
            f"split_with_sizes expects split_sizes to sum exactly to {size} (input tensor's size "
            f"at dimension {dim}), but got split_sizes={list(sizes)}"
        )
    return tuple(_part(input, axis, each) for each in sizes)


@declare(FUNCTIONS, "chunk", "reshape")
def chunk(input: Tensor, chunks: Any, dim: Any = 0) -> tuple[Tensor, ...]:
    if whole(chunks) < 1:
        raise Fault(f"chunk expects `chunks` to be greater than 0, got: {chunks}")
    return split(input, ceil_div(input.sizes[axis_of(dim, len(input.sizes))], chunks), dim)


@declare(FUNCTIONS, "unbind", "reshape")
def unbind(input: Tensor, dim: Any = 0) -> tuple[Tensor, ...]:
    count = input.sizes[axis_of(dim, len(input.sizes))]
    limits.SEQUENCE.check(count)
    return tuple(select(input, dim, 0) for _ in range(count))


@declare(FUNCTIONS, "unfold", "reshape")
def unfold(input: Tensor, dimension: Any, size: Any, step: Any) -> Tensor:
    """The method of a tensor, not F.unfold."""
    axis = axis_of(dimension, len(input.sizes))
    if whole(size) > (length := input.sizes[axis]):
        raise Fault(f"maximum size for tensor at dimension {axis} is {length} but size is {size}")
    if whole(step) < 1 or size < 0:
        raise Fault("", "The step must be positive, and the size not negative")
    steps = strides.of(input)
    shape = (*resized(input.sizes, axis, (length - size) // step + 1), size)
    return strides.viewed(input, shape, (*resized(steps, axis, steps[axis] * step), steps[axis]))
