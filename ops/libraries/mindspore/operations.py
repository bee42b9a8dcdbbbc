"""MindSpore's operators without a window: as primitives, as functions, as methods and in `mint`."""

import math
from collections.abc import Callable
from typing import Any

from stridelens.ops.graph.arguments import (
    Dims,
    Loose,
    Operand,
    Spread,
    Tensors,
    as_sizes,
    axis_of,
    covered,
    require,
)
from stridelens.ops.graph.tensors import Tensor
from stridelens.ops.libraries.torch import elementwise, indexing, products, reductions, reshaping
from stridelens.ops.libraries.torch.elementwise import combine
from stridelens.ops.symbolic import sizes as symbolic

from .forms import ANY_DTYPE, NUMBERS, Rule, forms, only_read


def moving(text: str, **traits: Any) -> Callable[[Rule], Rule]:
    return forms(text, "reshape", ANY_DTYPE, **traits)


def one_dtype(*tensors: Tensor) -> None:
    known = list(dict.fromkeys(each.dtype for each in tensors if each.dtype))
    cause = f"It mixes {' and '.join(known)}; convert one of them with astype"
    require(len(known) < 2, cause, "TypeError")


# Unlike PyTorch's, `view` works in any memory layout.
moving("""
    ops.reshape mint.reshape(input, shape)  ops.Reshape()(input, shape)
    x.reshape x.view(self, _shape)
""")(reshaping.reshape)
moving("""
    ops.transpose mint.permute(input, dims)  ops.permute(input, axis)  ops.Transpose()(input, dims)
    x.permute(self, _dims)
""")(reshaping.permute)
moving("""
    ops.swapaxes(input, axis0, axis1)  x.swapaxes(self, axis0, axis1)
    mint.transpose(input, dim0, dim1)  x.transpose(self, dim0, dim1)
""")(reshaping.transpose)
moving("""
    ops.unsqueeze mint.unsqueeze(input, dim)  ops.expand_dims(input_x, axis)
    ops.ExpandDims()(input_x, axis)  x.unsqueeze(self, dim)  x.expand_dims(self, axis)
""")(reshaping.unsqueeze)
moving("nn.Flatten mint.nn.Flatten(start_dim=1, end_dim=-1)(x)")(reshaping.flatten)
moving("mint.flatten(input, start_dim=0, end_dim=-1)")(reshaping.flatten)
moving("""
    ops.broadcast_to mint.broadcast_to(input, shape)  ops.BroadcastTo(shape)(input)
    x.broadcast_to(self, _shape)
""")(reshaping.expand)
moving("x.expand_as(self, other)")(reshaping.expand_as)
moving("x.repeat(self, _repeats)")(only_read(reshaping.repeat))
moving("x.__getitem__(self, index)", raises="IndexError")(indexing.getitem)
moving("""
    ops.chunk(input, chunks, axis=0)  mint.chunk(input, chunks, dim=0)
    x.chunk(self, chunks, dim=0)  x.chunk(self, chunks, axis=0)
""")(indexing.chunk)
moving("""
    ops.split(tensor, split_size_or_sections, axis=0)  x.split(self, split_size, dim=0)
    mint.split(tensor, split_size_or_sections, dim=0)  x.split(self, split_size_or_sections, axis=0)
""")(indexing.split)
moving("""
    ops.unstack(input_x, axis=0)  ops.unbind(input, dim=0)  ops.Unstack(axis=0, num=None)(x)
""")(indexing.unbind)
forms("ops.pixel_shuffle(input, upscale_factor)  nn.PixelShuffle(upscale_factor)(input)", "resize")(
    reshaping.pixel_shuffle
)


@moving("x.transpose(self, _axes=None)")
def transpose(input: Tensor, axes: Spread = ()) -> Tensor:
    """Two numbers swap two axes, which is the overload above."""
    return reshaping.permute(input, axes or tuple(range(input.rank))[::-1])


@moving("ops.flatten(input, order='C', *, start_dim=1, end_dim=-1)")
def flatten(input: Tensor, order: Any, start_dim: int, end_dim: int) -> Tensor:
    cause = "Its second argument is the order; give start_dim by keyword"
    require(not isinstance(order, int), cause, "TypeError")
    covered(order == "C" and input.rank > 1)
    return reshaping.flatten(input, start_dim, end_dim)


@moving("x.flatten(self, start_dim=0, end_dim=-1)")
def flatten_method(input: Tensor, start_dim: int, end_dim: int) -> Tensor:
    covered(input.rank > 1 or start_dim == 0)
    return reshaping.flatten(input, start_dim, end_dim)


@moving("ops.Flatten()(input_x)")
def flatten_samples(input: Tensor) -> Tensor:
    covered(input.rank)
    return reshaping.rearranged(input, (input.sizes[0], math.prod(input.sizes[1:])))


@moving("""
    ops.squeeze(input, axis=None)  ops.Squeeze(axis=None)(input)  mint.squeeze(input, dim)
    x.squeeze(self, _axis=None)  x.squeeze(self, axis)
""")
def squeeze(input: Tensor, axis: Dims | None) -> Tensor:
    covered(input.rank and len({axis_of(n, input.rank) for n in axis or ()}) == len(axis or ()))
    return reshaping.squeeze(input, axis or None)


@moving("ops.tile mint.tile(input, dims)  ops.Tile()(input, dims)  x.tile(self, dims)")
def tile(input: Tensor, dims: Any) -> Tensor:
    covered(isinstance(dims, tuple) and all(n > 0 for n in as_sizes(dims)))
    return reshaping.tile(input, as_sizes(dims))


@moving("ops.Split(axis=0, output_num=1)(input_x)")
def split_evenly(input: Tensor, axis: int, output_num: int) -> tuple[Tensor, ...]:
    covered(input.rank and output_num > 0)
    size = input.sizes[axis_of(axis, input.rank)]
    is_even = symbolic.must_equal(size % output_num, 0)
    require(is_even, f"{size} cells do not make {output_num} equal parts")
    return indexing.split(input, [size // output_num] * output_num, axis)


@forms(
    """ops.cat ops.concat(tensors, axis=0)  ops.Concat(axis=0)(tensors)
    mint.cat mint.concat(tensors, dim=0)""",
    "merge",
    ANY_DTYPE,
)
def cat(tensors: Tensors, axis: int) -> Tensor:
    covered(len({each.dtype for each in tensors} - {""}) < 2, "it joins different dtypes")
    return indexing.cat(tensors, axis)


@forms("ops.stack(tensors, axis=0)  ops.Stack(axis=0)(tensors)", "merge", ANY_DTYPE)
def stack(tensors: Tensors, axis: int) -> Tensor:
    one_dtype(*tensors)
    return indexing.stack(tensors, axis)


forms("mint.stack(tensors, dim=0)", "merge", ANY_DTYPE)(only_read(stack))


def _arithmetic(name: str, is_in_place: bool = False) -> Callable[..., Tensor]:
    def arithmetic(input: Operand, other: Operand) -> Tensor:
        dtypes = {each.dtype for each in (input, other) if not each.dtype.startswith("python")}
        covered(dtypes and "python bool" not in (input.dtype, other.dtype))
        is_settled = len(dtypes) == 1 and "float" in min(dtypes)
        result = combine(input, other, dtype=min(dtypes) if is_settled else "")
        # Whether it writes in place, and so refuses to grow, depends on the device.
        covered(not is_in_place or result.shape == input.shape, "it grows its input in place")
        return result

    arithmetic.__name__ = name
    return arithmetic


for _name, _special, _functions in (
    ("add", "add", "ops.add mint.add(input, other)  ops.Add()(input, other)  x.add(self, other)"),
    ("sub", "sub", "ops.sub mint.sub(input, other)  ops.Sub()(input, other)"),
    ("mul", "mul", "ops.mul mint.mul(input, other)  ops.Mul()(input, other)  x.mul(self, other)"),
    ("div", "truediv", "ops.div mint.div(input, other, *, rounding_mode=None)"),
    ("pow", "pow", "ops.pow(input, exponent)  ops.Pow()(input, exponent)  x.pow(self, exponent)"),
):
    _operators = f"x.__{_special}__ x.__r{_special}__(self, other)"
    forms(f"{_functions} {_operators}", "merge", NUMBERS)(_arithmetic(_name))
    forms(f"x.__i{_special}__(self, other)", "merge", NUMBERS)(_arithmetic(_name, True))
forms("ops.Div ops.RealDiv()(x, y)", "merge", NUMBERS)(_arithmetic("div"))
forms("ops.maximum ops.minimum(input, other)  ops.Maximum ops.Minimum()(input, other)", "merge")(
    _arithmetic("extreme")
)


@forms("""
    nn.ReLU nn.ReLU6 nn.SiLU nn.Sigmoid nn.Tanh nn.HSwish nn.HSigmoid nn.Mish nn.SeLU()(x)
    nn.LeakyReLU(alpha=0.2)(x)  nn.ELU(alpha=1.0)(x)
    ops.ReLU ops.ReLU6 ops.Sigmoid ops.Tanh ops.HSwish ops.HSigmoid ops.GeLU()(x)
    ops.Exp ops.Log ops.Sqrt ops.Rsqrt ops.Square ops.Abs ops.Neg()(x)
    ops.sigmoid ops.tanh ops.silu ops.exp ops.log ops.rsqrt ops.square ops.abs ops.neg(input)
    ops.sin ops.cos(input)  ops.relu6 ops.sqrt(x)
    ops.relu mint.nn.functional.relu mint.nn.functional.silu(input, inplace=False)
    ops.leaky_relu(input, alpha=0.2)
    mint.nn.ReLU mint.nn.Sigmoid mint.nn.Tanh()(input)  mint.nn.SiLU(inplace=False)(x)
    mint.sigmoid mint.tanh mint.exp mint.sqrt mint.nn.functional.sigmoid(input)
    x.sigmoid x.tanh x.exp x.sqrt x.abs x.__neg__(self)
""")
def activation(input: Tensor) -> Tensor:
    return combine(input)


@forms("nn.GELU(approximate=True)(x)")
def gelu(input: Tensor, approximate: Loose[bool]) -> Tensor:
    return combine(input)


forms("""
    ops.gelu mint.nn.functional.gelu(input, approximate='none')
    mint.nn.GELU(approximate='none')(input)
""")(only_read(elementwise.gelu))


@forms("""
    ops.clamp mint.clamp(input, min=None, max=None)  x.clamp x.clip(self, min=None, max=None)
    ops.clip_by_value(x, clip_value_min=None, clip_value_max=None)
""")
def clamp(input: Tensor, low: float | None, high: float | None) -> Tensor:
    covered(low is not None or high is not None)
    return combine(input)


@forms("""
    ops.dropout(input, p=0.5, training=True, seed=None)  mint.nn.Dropout(p=0.5, inplace=False)(x)
""")
def dropout(input: Tensor, p: Loose[float]) -> Tensor:
    covered(isinstance(p, float) and 0 <= p < 1)
    return elementwise.dropout(input)


@forms("""
    ops.softmax(input, axis=-1, *, dtype=None)  ops.log_softmax(logits, axis=-1)
    nn.Softmax nn.LogSoftmax ops.Softmax ops.LogSoftmax(axis=-1)(x)  x.softmax(self, axis)
    mint.softmax mint.nn.functional.softmax(input, dim)  mint.nn.Softmax(dim=None)(input)
""")
def softmax(input: Tensor, axis: int) -> Tensor:
    return reductions.softmax(input, axis)


@forms("""
    ops.mean(x, axis=None, keep_dims=False)  ops.sum(input, dim=None, keepdim=False, *, dtype=None)
    ops.amax(input, axis=None, keepdims=False, *, initial=None, where=None)
    mint.mean mint.sum(input, dim=None, keepdim=False)
    ops.ReduceMean ops.ReduceMax(keep_dims=False)(x, axis=None)
    ops.ReduceSum(keep_dims=False, skip_mode=False)(x, axis=None)
    x.mean x.sum(self, dim=None, keepdim=False)  x.mean(self, axis=None, keep_dims=False)
    x.sum(self, axis=None, *, keepdims=False)  x.max x.min(self, *, axis=None, keepdims=False)
""")
def reduction(input: Tensor, axis: Dims | None, keep: bool) -> Tensor:
    covered(len({axis_of(n, input.rank) for n in axis or ()}) == len(axis or ()))
    return reductions.reduced(input, axis, keep)


@forms("""
    ops.max ops.min(input, axis=None, keepdims=False, *, initial=None, where=None)
    mint.max(input, dim, keepdim=False)  x.max x.min(self, dim, keepdim=False)
""")
def extreme(input: Tensor, axis: int, keep: bool) -> tuple[Tensor, ...]:
    """The values and their indices. With the keyword `axis`, a method gives the values alone."""
    covered(axis is not None)
    return tuple(reductions.extreme(input, axis, keep))


@forms("ops.argmax(input, dim=None, keepdim=False)  x.argmax(self, axis=None, keepdims=False)")
def position(input: Tensor, axis: int | None, keep: bool) -> Tensor:
    covered(axis is not None or not keep)
    return reductions.reduced(input, None if axis is None else (axis,), keep, "")


@forms(
    "ops.matmul mint.matmul(input, other)  x.matmul x.__matmul__(self, _other)",
    "linear",
    raises="RuntimeError",
)
def matmul(input: Tensor, other: Tensor) -> Tensor:
    covered(other.rank > 1)
    covered(len({input.dtype, other.dtype} - {""}) < 2, "it multiplies different dtypes")
    return products.matmul(input, other)


@forms(
    """ops.BatchMatMul(transpose_a=False, transpose_b=False)(x, y)  ops.bmm(input_x, mat2)""",
    "linear",
)
def batch_matmul(a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False) -> Any:
    covered(min(a.rank, b.rank) > 1)
    covered(a.sizes[:-2] == b.sizes[:-2], "whether its batches broadcast depends on the device")
    first, second = (
        reshaping.transpose(each, -1, -2) if swaps else each
        for each, swaps in ((a, transpose_a), (b, transpose_b))
    )
    result = matmul(first, second)
    result.reads = {} if transpose_a or transpose_b else result.reads
    return result


@forms("ops.MatMul(transpose_a=False, transpose_b=False)(input, mat2)", "linear")
def matrix_product(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool) -> Any:
    require(a.rank == b.rank == 2, "It takes two matrices")
    return batch_matmul(a, b, transpose_a, transpose_b)
