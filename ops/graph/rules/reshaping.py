"""PyTorch's ways of arranging the same cells in another shape."""

import math
from typing import Any

from stridelens.ops.base.wording import by
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Fault, Unclear
from stridelens.ops.graph.tensors import Tensor

from . import strides
from .rule import FUNCTIONS, LAYERS, axis_of, declare, resized, shape_of, whole, wholes


def inferred(shape: Shape, wanted: Shape) -> Shape:
    """The wanted shape with its -1 worked out."""
    if wanted.count(-1) > 1:
        raise Fault("only one dimension can be inferred")
    if min(wanted, default=0) < -1:
        raise Fault(f"invalid shape dimension {next(size for size in wanted if size < -1)}")
    cells, given = math.prod(shape), abs(math.prod(wanted))
    if -1 in wanted and not given:
        raise Fault("", "The size -1 cannot be worked out beside a size of 0")
    if cells % given if -1 in wanted else cells != given:
        raise Fault(
            f"shape '{list(wanted)}' is invalid for input of size {cells}",
            f"The {cells} cells of {by(shape) or 'one number'} do not fill the shape {wanted}",
        )
    return tuple(cells // given if size == -1 else size for size in wanted)


def _rearranged(x: Tensor, shape: Shape, copies: bool = True) -> Tensor:
    if not x.strides:
        return x.like(shape)
    if found := strides.for_shape(x, shape):
        return strides.viewed(x, shape, found)
    if not copies:
        raise Fault(
            "view size is not compatible with input tensor's size and stride (at least one "
            "dimension spans across two contiguous subspaces). Use .reshape(...) instead.",
            "An earlier permute, transpose or slice left the cells out of order in memory",
        )
    return Tensor(shape, x.dtype)


@declare(FUNCTIONS, "view", "reshape")
def view(input: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    return _rearranged(input, inferred(input.sizes, wholes(*sizes or [size])), copies=False)


@declare(FUNCTIONS, "reshape", "reshape")
def reshape(input: Tensor, *sizes: Any, shape: Any = None) -> Tensor:
    return _rearranged(input, inferred(input.sizes, wholes(*sizes or [shape])))


@declare(FUNCTIONS, "view_as", "reshape")
def view_as(input: Tensor, other: Any) -> Tensor:
    return view(input, shape_of(other))


@declare(FUNCTIONS, "reshape_as", "reshape")
def reshape_as(input: Tensor, other: Any) -> Tensor:
    return reshape(input, shape_of(other))


@declare(FUNCTIONS, "flatten ravel", "reshape")
def flatten(input: Tensor, start_dim: Any = 0, end_dim: Any = -1) -> Tensor:
    shape = input.sizes
    start, end = axis_of(start_dim, len(shape)), axis_of(end_dim, len(shape))
    if start > end:
        raise Fault("flatten() has invalid args: start_dim cannot come after end_dim")
    return _rearranged(
        input, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :])
    )


@declare(LAYERS, "Flatten", "reshape", "start_dim end_dim")
def flatten_samples(input: Tensor, start_dim: Any = 1, end_dim: Any = -1) -> Tensor:
    return flatten(input, start_dim, end_dim)


@declare(FUNCTIONS, "unflatten", "reshape")
@declare(LAYERS, "Unflatten", "reshape", "dim unflattened_size")
def unflatten(input: Tensor, dim: Any, sizes: Any = None, unflattened_size: Any = None) -> Tensor:
    axis, wanted = axis_of(dim, len(input.sizes)), wholes(sizes or unflattened_size)
    try:
        parts = inferred(input.sizes[axis : axis + 1], wanted)
    except Fault:
        raise Fault(
            f"unflatten: Provided sizes {list(wanted)} don't multiply up to the size of "
            f"dim {axis} ({input.sizes[axis]}) in the input tensor"
        ) from None
    return _rearranged(input, resized(input.sizes, axis, *parts))


@declare(FUNCTIONS, "squeeze", "reshape")
def squeeze(input: Tensor, *dims: Any, dim: Any = None, axis: Any = None) -> Tensor:
    shape, named = input.sizes, dims or [each for each in (dim, axis) if each is not None]
    axes = [axis_of(each, len(shape)) for each in wholes(*named)] if named else range(len(shape))
    return _rearranged(input, tuple(n for i, n in enumerate(shape) if n != 1 or i not in axes))


@declare(FUNCTIONS, "unsqueeze", "reshape")
def unsqueeze(input: Tensor, dim: Any = None, axis: Any = None) -> Tensor:
    at = axis_of(axis if dim is None else dim, len(input.sizes) + 1)
    return _rearranged(input, (*input.sizes[:at], 1, *input.sizes[at:]))


@declare(FUNCTIONS, "permute", "reshape")
def permute(input: Tensor, *order: Any, dims: Any = None) -> Tensor:
    shape, wanted = input.sizes, wholes(*order or [dims])
    if len(wanted) != len(shape):
        raise Fault(
            "permute(sparse_coo): number of dimensions in the tensor input does not match the "
            f"length of the desired ordering of dimensions i.e. input.dim() = {len(shape)} is not "
            f"equal to len(dims) = {len(wanted)}",
            f"The order {wanted} does not have the {len(shape)} dimensions of {shape}",
        )
    axes, steps = list[int](), strides.of(input)
    for each in wanted:
        if (axis := axis_of(each, len(shape))) in axes:
            raise Fault("permute(): duplicate dims are not allowed.")
        axes.append(axis)
    return strides.viewed(input, tuple(shape[i] for i in axes), tuple(steps[i] for i in axes))


@declare(FUNCTIONS, "transpose swapaxes swapdims", "reshape")
def transpose(input: Tensor, dim0: Any, dim1: Any) -> Tensor:
    rank = len(input.sizes)
    first, second = axis_of(dim0, rank), axis_of(dim1, rank)
    return permute(input, [{first: second, second: first}.get(i, i) for i in range(rank)])


@declare(FUNCTIONS, "t", "reshape")
def transpose_matrix(input: Tensor) -> Tensor:
    if (rank := len(input.sizes)) > 2:
        raise Fault(f"t() expects a tensor with <= 2 dimensions, but self is {rank}D")
    return transpose(input, 0, -1)


@declare(FUNCTIONS, "movedim moveaxis", "reshape")
def movedim(input: Tensor, source: Any, destination: Any) -> Tensor:
    rank = len(input.sizes)
    starts = [axis_of(each, rank) for each in wholes(source)]
    moved = {
        axis_of(to, rank): start for to, start in zip(wholes(destination), starts, strict=True)
    }
    rest = [axis for axis in range(rank) if axis not in moved.values()]
    return permute(input, [moved[i] if i in moved else rest.pop(0) for i in range(rank)])


@declare(FUNCTIONS, "expand broadcast_to", "reshape")
def expand(input: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    shape, wanted = input.sizes, wholes(*sizes or [size])
    if (extra := len(wanted) - len(shape)) < 0 or min(wanted[:extra], default=0) < 0:
        raise Fault("", f"{shape} cannot be expanded to {wanted}")
    old, steps = (1,) * extra + shape, (0,) * extra + strides.of(input)
    new = tuple(n if m == -1 else m for n, m in zip(old, wanted, strict=True))
    for axis in reversed(range(len(new))):
        if old[axis] not in (1, new[axis]) or new[axis] < 0:
            raise Fault(
                f"The expanded size of the tensor ({new[axis]}) must match the existing size "
                f"({old[axis]}) at non-singleton dimension {axis}.  Target sizes: {list(wanted)}.  "
                f"Tensor sizes: {list(shape)}"
            )
    kept = (step if n == m else 0 for step, n, m in zip(steps, old, new, strict=True))
    return strides.viewed(input, new, tuple(kept))


@declare(FUNCTIONS, "expand_as", "reshape")
def expand_as(input: Tensor, other: Any) -> Tensor:
    return expand(input, shape_of(other))


@declare(FUNCTIONS, "repeat", "reshape")
def repeat(input: Tensor, *repeats: Any) -> Tensor:
    counts = wholes(*repeats)
    if len(counts) < len(input.sizes):
        raise Fault(
            "Number of dimensions of repeat dims can not be smaller than number of dimensions "
            "of tensor"
        )
    if min(counts, default=0) < 0:
        raise Fault("", "A number of repeats is negative")
    shape = (1,) * (len(counts) - len(input.sizes)) + input.sizes
    return input.like([size * count for size, count in zip(shape, counts, strict=True)])


@declare(FUNCTIONS, "tile", "reshape")
def tile(input: Tensor, *dims: Any) -> Tensor:
    counts = wholes(*dims)
    return repeat(input, (1,) * (len(input.sizes) - len(counts)) + counts)


@declare(FUNCTIONS, "repeat_interleave", "reshape")
def repeat_interleave(input: Tensor, repeats: Any, dim: Any = None) -> Tensor:
    shape = (math.prod(input.sizes),) if dim is None else input.sizes
    axis = axis_of(0 if dim is None else dim, len(shape))
    if whole(repeats) < 0:
        raise Fault("", "A number of repeats is negative")
    return input.like(resized(shape, axis, shape[axis] * whole(repeats)))


def _planes(input: Tensor, name: str, factor: int) -> tuple[Shape, int, int, int]:
    if len(input.sizes) < 3:
        raise Fault(
            f"{name} expects input to have at least 3 dimensions, "
            f"but got input with {len(input.sizes)} dimension(s)"
        )
    if factor < 1:
        raise Fault("", f"The factor {factor} is not positive")
    *leading, channels, height, width = input.sizes
    return tuple(leading), channels, height, width


@declare(FUNCTIONS, "pixel_shuffle", "resize")
@declare(LAYERS, "PixelShuffle", "resize", "upscale_factor")
def pixel_shuffle(input: Tensor, upscale_factor: Any) -> Tensor:
    n = whole(upscale_factor)
    leading, channels, height, width = _planes(input, "pixel_shuffle", n)
    if channels % n**2:
        raise Fault(
            "pixel_shuffle expects its input's 'channel' dimension to be divisible by the square "
            f"of upscale_factor, but input.size(-3)={channels} is not divisible by {n**2}",
            f"{channels} channels do not divide into blocks of {n} × {n}",
        )
    return input.like((*leading, channels // n**2, height * n, width * n))


@declare(FUNCTIONS, "pixel_unshuffle", "resize")
@declare(LAYERS, "PixelUnshuffle", "resize", "downscale_factor")
def pixel_unshuffle(input: Tensor, downscale_factor: Any) -> Tensor:
    n = whole(downscale_factor)
    leading, channels, height, width = _planes(input, "pixel_unshuffle", n)
    for name, dim, size in (("height", -2, height), ("width", -1, width)):
        if size % n:
            raise Fault(
                f"pixel_unshuffle expects {name} to be divisible by downscale_factor, "
                f"but input.size({dim})={size} is not divisible by {n}",
                f"The {name} {size} is no multiple of {n}",
            )
    return input.like((*leading, channels * n**2, height // n, width // n))


@declare(FUNCTIONS, "channel_shuffle")
@declare(LAYERS, "ChannelShuffle", settings="groups")
def channel_shuffle(input: Tensor, groups: Any) -> Tensor:
    if len(input.sizes) < 3 or whole(groups) < 1:
        raise Unclear("it needs channels, a spatial axis and at least one group")
    if input.sizes[1] % whole(groups):
        raise Fault(
            "Number of channels must be divisible by groups. "
            f"Got {input.sizes[1]} channels and {groups} groups."
        )
    return input.like(input.sizes)
