"""Where a tensor's cells lie in memory, which decides whether `view` can work."""

import math

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.tensors import CONTIGUOUS, Tensor


def _packed(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def of(x: Tensor) -> Shape:
    """Where they are not known these are a stand-in, which `viewed` discards."""
    return x.strides or _packed(x.sizes)


def viewed(x: Tensor, shape: Shape, strides: Shape) -> Tensor:
    """The same memory under another shape."""
    steps = zip(shape, strides, _packed(shape), strict=True)
    packed = 0 in shape or all(size == 1 or found == wanted for size, found, wanted in steps)
    known = None if x.strides is None else CONTIGUOUS if packed else strides
    return Tensor(shape, x.dtype, known, foreign=x.foreign)


def is_dense(x: Tensor) -> bool:
    """Whether the cells fill one block, in whatever order."""
    expected = 1
    for stride, size in sorted(zip(of(x), x.sizes, strict=True)):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True


def for_shape(x: Tensor, shape: Shape) -> Shape | None:
    """Strides that give the new shape without a copy. No new axis may span two runs of cells."""
    runs: list[tuple[int, int]] = []  # cells and stride, innermost first
    for size, stride in zip(x.sizes[::-1], of(x)[::-1], strict=True):
        if runs and stride == math.prod(runs[-1]):
            runs[-1] = (runs[-1][0] * size, runs[-1][1])
        elif size != 1:
            runs.append((size, stride))
    strides, left, stride = [], 1, 1
    for size in shape[::-1]:
        if left == 1 and runs:
            left, stride = runs.pop(0)
        if left % size:
            return None
        strides.append(stride)
        left, stride = left // size, stride * size
    return tuple(strides[::-1])
