"""PyTorch's functions that bring tensors together."""

import itertools
from collections.abc import Sequence
from typing import Any

from stridelens.ops.compute.formats import FLOATS
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Fault, Unclear
from stridelens.ops.graph.tensors import CONTIGUOUS, Tensor

from .rule import FUNCTIONS, axis_of, declare, resized, shape_of

_BINARY = """
    add sub subtract mul multiply div divide true_divide floor_divide remainder fmod pow maximum
    minimum atan2 hypot
"""


def _result(shape: Shape, operands: Sequence[Any]) -> Tensor:
    tensors = [each for each in operands if isinstance(each, Tensor)]
    first = tensors[0]
    agree = first.dtype in FLOATS and all(each.dtype == first.dtype for each in tensors)
    packed = all(each.strides == CONTIGUOUS for each in tensors)
    strides = CONTIGUOUS if packed else None
    return Tensor(shape, first.dtype if agree else "", strides, foreign=first.foreign)


def broadcast_shapes(a: Shape, b: Shape) -> Shape:
    rank, sizes = max(len(a), len(b)), []
    for back, (m, n) in enumerate(itertools.zip_longest(a[::-1], b[::-1], fillvalue=1), 1):
        if m != n and 1 not in (m, n):
            raise Fault(
                f"The size of tensor a ({m}) must match the size of tensor b ({n}) "
                f"at non-singleton dimension {rank - back}",
                f"{a} and {b} differ in dimension {rank - back}",
            )
        sizes.append(n if m == 1 else m)
    return tuple(sizes[::-1])


@declare(FUNCTIONS, _BINARY, "merge")
def broadcast(input: Any, other: Any, **_: Any) -> Tensor:
    return _result(broadcast_shapes(shape_of(input), shape_of(other)), (input, other))


@declare(FUNCTIONS, "add_ sub_ mul_ div_ floor_divide_ remainder_ pow_ copy_", "merge")
def in_place(input: Tensor, other: Any, **_: Any) -> Tensor:
    if (shape := broadcast_shapes(input.sizes, shape_of(other))) != input.sizes:
        raise Fault(
            f"output with shape {list(input.sizes)} "
            f"doesn't match the broadcast shape {list(shape)}",
            f"The result {shape} does not fit in place of {input.sizes}",
        )
    return Tensor(shape, input.dtype, input.strides)


@declare(FUNCTIONS, "eq ne lt le gt ge logical_and logical_or logical_xor", "merge")
def compare(input: Any, other: Any) -> Tensor:
    result = broadcast(input, other)
    result.dtype = "bool"
    return result


@declare(FUNCTIONS, "where lerp addcmul addcdiv", "merge")
def broadcast_three(first: Any, input: Any, other: Any, **_: Any) -> Tensor:
    return broadcast(broadcast(first, input), other)


@declare(FUNCTIONS, "masked_fill", "merge")
def masked_fill(input: Tensor, mask: Any, value: Any) -> Tensor:
    return input.like(broadcast_shapes(shape_of(mask), input.sizes))


def _listed(tensors: Any, name: str) -> list[Shape]:
    if isinstance(tensors, Tensor):
        raise Fault("", f"{name} takes its tensors in one list or tuple", "TypeError")
    if not isinstance(tensors, tuple | list) or not tensors:
        raise Unclear("its list of tensors is not known")
    return [shape_of(each) for each in tensors]


@declare(FUNCTIONS, "cat concat concatenate", "merge")
def cat(tensors: Any, dim: Any = 0, **others: Any) -> Tensor:
    shapes = _listed(tensors, "cat")
    if () in shapes:
        raise Fault(
            f"zero-dimensional tensor (at position {shapes.index(())}) cannot be concatenated"
        )
    # An empty vector joins anything.
    filled = [(number, shape) for number, shape in enumerate(shapes) if shape != (0,)]
    first = filled[0][1] if filled else (0,)
    axis = axis_of(others.get("axis", dim), len(first))
    for number, shape in filled:
        if len(shape) != len(first):
            raise Fault(
                f"Tensors must have same number of dimensions: got {len(first)} and {len(shape)}",
                f"{first} and {shape} differ in their number of dimensions",
            )
        for other, (expected, size) in enumerate(zip(first, shape, strict=True)):
            if other != axis and expected != size:
                raise Fault(
                    f"Sizes of tensors must match except in dimension {axis}. Expected size "
                    f"{expected} but got size {size} for tensor number {number} in the list.",
                    f"{first} and {shape} differ in dimension {other}",
                )
    return _result(resized(first, axis, sum(shape[axis] for _, shape in filled)), tensors)


@declare(FUNCTIONS, "stack", "merge")
def stack(tensors: Any, dim: Any = 0, **others: Any) -> Tensor:
    shapes = _listed(tensors, "stack")
    first = shapes[0]
    axis = axis_of(others.get("axis", dim), len(first) + 1)
    for number, shape in enumerate(shapes):
        if shape != first:
            raise Fault(
                f"stack expects each tensor to be equal size, but got {list(first)} at entry 0 "
                f"and {list(shape)} at entry {number}",
                f"{first} and {shape} differ",
            )
    return _result((*first[:axis], len(shapes), *first[axis:]), tensors)


def unmultipliable(rows: int, inner: int, other: int, columns: int) -> str:
    return f"mat1 and mat2 shapes cannot be multiplied ({rows}x{inner} and {other}x{columns})"


@declare(FUNCTIONS, "matmul", "linear")
def matmul(input: Any, other: Any) -> Tensor:
    a, b = shape_of(input), shape_of(other)
    if not a or not b:
        raise Fault(
            f"both arguments to matmul need to be at least 1D, but they are {len(a)}D and {len(b)}D"
        )
    inner = b[-2] if len(b) > 1 else b[0]
    if a[-1] != inner:
        words = unmultipliable(a[0], a[1], *b) if len(a) == len(b) == 2 else ""
        raise Fault(words, f"{a} has {a[-1]} columns, and {b} has {inner} rows")
    shape = (*broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))
    return _result(shape, (input, other))


@declare(FUNCTIONS, "mm", "linear")
def mm(input: Any, mat2: Any) -> Tensor:
    for name, matrix in (("self", input), ("mat2", mat2)):
        if len(shape_of(matrix)) != 2:
            raise Fault(f"{name} must be a matrix")
    return matmul(input, mat2)


@declare(FUNCTIONS, "bmm", "linear")
def bmm(input: Any, mat2: Any) -> Tensor:
    a, b = shape_of(input), shape_of(mat2)
    for name, shape in (("batch1", a), ("batch2", b)):
        if len(shape) != 3:
            raise Fault(f"{name} must be a 3D tensor")
    if b[:2] != (a[0], a[2]):
        raise Fault(
            "Expected size for first two dimensions of batch2 tensor to be: "
            f"{[a[0], a[2]]} but got: {list(b[:2])}."
        )
    return matmul(input, mat2)


def _subscripts(term: str, shape: Shape) -> list[tuple[str | int, int]]:
    """Each size under its letter. Those of an ellipsis are numbered from its end."""
    before, dots, after = term.partition("...")
    spare = len(shape) - len(before) - len(after)
    if spare < 0 or (spare and not dots):
        raise Fault("", f"The subscripts {term[:20]} do not fit the shape {shape}")
    names: list[str | int] = [*before, *range(-spare, 0), *after]
    return list(zip(names, shape, strict=True))


@declare(FUNCTIONS, "einsum", "linear")
def einsum(equation: str, *operands: Any) -> Tensor:
    tensors = operands[0] if isinstance(operands[0], tuple | list) else operands
    terms, arrow, output = equation.replace(" ", "").partition("->")
    sizes: dict[str | int, int] = {}
    for term, tensor in zip(terms.split(","), tensors, strict=True):
        for name, size in _subscripts(term, shape_of(tensor)):
            if sizes.get(name, 1) not in (1, size) and size != 1:
                letter = name if isinstance(name, str) else "..."
                raise Fault("", f"The subscript {letter} is both {sizes[name]} and {size}")
            sizes[name] = size if sizes.get(name, 1) == 1 else sizes[name]
    if not arrow:
        once = (name for name in sizes if isinstance(name, str) and terms.count(name) == 1)
        output = "..." + "".join(sorted(once))
    before, dots, after = output.partition("...")
    spare = sorted(name for name in sizes if isinstance(name, int)) if dots else []
    names: list[str | int] = [*before, *spare, *after]
    return Tensor(tuple(sizes[name] for name in names), strides=None)
