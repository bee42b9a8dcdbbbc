"""Seeded calls of MindSpore's layers and operators that have no window, for the recording."""

import ast
import random
import re

IMPORTS = """\
from collections import OrderedDict
import numpy as np
import mindspore as ms
from mindspore import Parameter, Tensor, mint, nn, ops
"""
SHAPES = [
    (2, 4, 6, 6),
    (2, 4, 6, 6),
    (1, 4, 1, 6),
    (3, 4, 6),
    (4, 6),
    (6, 6),
    (4,),
    (2, 4, 2, 3, 3),
]
# A word in capitals is drawn anew for each case. A word with a slash stands for each of its parts.
CALLS = """
ops/mint.reshape(x, SHAPE) | ops.Reshape()(x, SHAPE) | x.view/reshape(SHAPE)
x.view/reshape(*SHAPE)
x.transpose(AXIS, AXIS).view(x.shape[0], -1) | x.view(x.size(0), -1) | x.reshape(x.size / 2, 2)
ops.transpose/permute(x, ORDER) | mint.permute(x, ORDER) | ops.Transpose()(x, ORDER) | x.T
x.permute/transpose(ORDER) | x.permute/transpose(*ORDER) | x.transpose() | ops.transpose(x, 0, 1)
ops.swapaxes(x, AXIS, AXIS) | mint.transpose(x, AXIS, AXIS) | x.swapaxes/transpose(AXIS, AXIS)
ops.unsqueeze/expand_dims(x, AXIS) | mint.unsqueeze(x, AXIS) | ops.ExpandDims()(x, AXIS)
x.unsqueeze/expand_dims(AXIS) | x.unsqueeze(dim=AXIS) | x.expand_dims(axis=AXIS)
ops/mint.flatten(x) | ops/mint.flatten(x, start_dim=AXIS, end_dim=AXIS) | ops/mint.flatten(x, 1)
nn/mint.nn.Flatten()(x) | nn/mint.nn.Flatten(AXIS, AXIS)(x) | ops.Flatten()(x) | x.flatten()
x.flatten(AXIS) | x.flatten(start_dim=AXIS, end_dim=AXIS)
ops/mint.broadcast_to(x, NEAR) | ops.BroadcastTo(NEAR)(x) | x.broadcast_to(NEAR)
x.expand_as(OTHER) | ops/mint.broadcast_to(x, (2, *[-1] * x.ndim)) | x.repeat(*NEAR) | x.tile(NEAR)
ops/mint.tile(x, NEAR) | ops.Tile()(x, NEAR) | ops.tile(x, (2,))
x[INT] | x[:, INT:] | x[..., :INT] | x[:, None, ::2] | x[::-1] | x[0, 0, 0, 0] | x[:, [0, 1]]
ops/mint.chunk/split(x, INT, AXIS) | x.chunk/split(INT, AXIS) | x.chunk/split(INT, axis=AXIS)
x.chunk/split(INT, dim=AXIS) | ops/mint.split(x, [1, 3], AXIS) | x.split((2, 4), AXIS)
ops.Split(AXIS, INT)(x) | ops.unstack/unbind(x, AXIS) | ops.Unstack(AXIS)(x)
ops.pixel_shuffle(x, INT) | nn.PixelShuffle(INT)(x)
ops.squeeze(x) | ops/mint.squeeze(x, AXES) | ops.Squeeze()(x) | ops.Squeeze(AXES)(x) | x.squeeze()
x.squeeze(AXES) | x.squeeze(axis=AXES)
ops/mint.cat/concat/stack([x, OTHER], AXIS) | ops.Concat/Stack(AXIS)((x, OTHER))
ops.cat((x, x), dim=1) | ops.cat([x, x], axis=AXIS) | mint.cat([x, x], dim=AXIS)
ops.cat/stack([x, x.astype(DTYPE)])
ops/mint.add/sub/mul/div(x, OTHER) | ops.Add/Sub/Mul/Div/RealDiv/Pow()(x, OTHER) | ops.add(2, x)
ops.pow/maximum/minimum(x, OTHER) | x.add/mul/pow(OTHER) | x + OTHER | x - OTHER | x * OTHER
x / OTHER | x ** 2 | 2 ** x | 1 + x | 1 - x | 0.5 * x | 1 / x | -x | x.astype(DTYPE) + x
x.__iadd__/__isub__/__imul__/__itruediv__(OTHER)
nn.ReLU/ReLU6/SiLU/Sigmoid/Tanh/HSwish/HSigmoid/Mish/SeLU/LeakyReLU/ELU/GELU/Identity()(ANY)
ops.ReLU/ReLU6/Sigmoid/Tanh/HSwish/HSigmoid/GeLU/Exp/Log/Sqrt/Rsqrt/Square/Abs/Neg/Identity()(ANY)
ops.sigmoid/tanh/silu/exp/log/rsqrt/square/abs/neg/sin/cos/relu6/sqrt/relu/leaky_relu/gelu(ANY)
mint.nn.ReLU/Sigmoid/Tanh/SiLU/GELU/Identity()(ANY) | mint.sigmoid/tanh/exp/sqrt(ANY)
mint.nn.functional.relu/silu/sigmoid/gelu(ANY)
ANY.sigmoid/tanh/exp/sqrt/abs/contiguous/copy/float()
nn.ReLU(inplace=True)(x) | nn.LeakyReLU(0.1)(x) | nn.GELU(False)(x) | ops.gelu(x, "tanh")
ops/mint.clamp(ANY, 0, 6) | ops.clip_by_value(ANY, 0.0, 1.0) | x.clamp/clip(min=0)
ops.dropout(ANY, RATE) | nn/mint.nn.Dropout(RATE)(x) | nn.Dropout(p=RATE)(ANY)
ops.softmax/log_softmax(ANY, AXIS) | nn/ops.Softmax/LogSoftmax(AXIS)(x) | x.softmax(AXIS)
mint/mint.nn.functional.softmax(x, AXIS) | mint.nn.Softmax(AXIS)(x) | nn.Softmax(dim=1)(x)
ops.mean/sum/amax(ANY, AXES, FLAG) | mint.mean/sum(x, AXES, FLAG) | ops/mint.mean/sum(x)
ops.ReduceMean/ReduceSum/ReduceMax(FLAG)(ANY, AXES) | ops.ReduceMean(keep_dims=FLAG)(x)
x.mean/sum(AXES, FLAG) | x.mean/sum(dim=AXES, keepdim=FLAG) | x.mean(axis=AXES, keep_dims=FLAG)
x.sum/max/min(axis=AXES, keepdims=FLAG) | x.mean/sum/max/min() | ops.mean(x, 1, keepdim=True)
ops.max/min/argmax(x, AXIS, FLAG) | mint.max(x, AXIS, FLAG) | x.max/min/argmax(AXIS, FLAG)
x.max/min(dim=AXIS) | x.argmax(axis=AXIS) | x.sum(AXES, keepdims=FLAG)
ops.Maximum/Minimum()(x, OTHER) | x.swapaxes(axis0=0, axis1=-1) | x.transpose(dim0=0, dim1=-1)
x.expand_as/add/mul(other=x) | x.chunk(chunks=2) | x.split(split_size=2) | x.tile(dims=(2,))
x.split(split_size_or_sections=2) | x.pow(exponent=2) | x.softmax(axis=0) | x.astype/to(dtype=DTYPE)
mint.reshape/broadcast_to(input=x, shape=NEAR) | mint.add/sub/mul/div/matmul(input=x, other=x)
mint.squeeze/softmax/max/mean/sum(input=x, dim=0) | mint.nn.functional.softmax(input=x, dim=0)
ops.Add/Sub/Mul/Maximum()(x, other=x) | ops.Div/RealDiv/BatchMatMul()(x, y=x)
ops.Zeros/Ones()((2,))
ops.Reshape()(x, shape=SHAPE) | ops.Transpose/Tile()(x, dims=ORDER) | ops.Cast()(x, dtype=DTYPE)
ops.ReduceMean/ReduceSum/ReduceMax/ExpandDims()(x, axis=0) | ops.Pow()(x, exponent=2)
ops.MatMul()(x, mat2=x) | ops.ReduceMean()(x, ()) | ops.mean/sum/amax(x, ()) | x.mean/sum([0])
ops.Squeeze([0])(x) | ops.Transpose()(x, list(ORDER)) | ops.Concat(0)([x, x]) | ops.Reshape()(x, -1)
ops.Reshape()(x, [-1]) | ops.BroadcastTo(list(NEAR))(x) | ops.Softmax((0,))(x) | x.view(-1)
ops/mint.matmul(x, OTHER) | x @ OTHER | x.matmul(OTHER) | ops.bmm(x, OTHER) | ops.matmul(ANY, x.T)
ops.MatMul/BatchMatMul(FLAG, FLAG)(x, OTHER) | ops.MatMul/BatchMatMul(transpose_b=True)(ANY, x)
ops.zeros/ones/randn/rand(NEAR) + x | ops.randn(*NEAR) + x | ops.Zeros/Ones()(NEAR, DTYPE) + x
mint/ms.numpy.zeros/ones(NEAR) + x | ops.arange(INT) + x | ops.zeros_like/ones_like/stop_gradient(x)
ops.ZerosLike/OnesLike()(x) | ops.cast(x, DTYPE) | ops.Cast()(x, ops.DType()(x)) | x.to(DTYPE)
x.reshape(ops.shape(x)[0], -1) | x.reshape(ops.Shape()(x)[0], -1) | x.view(x.numel() // x.dim(), -1)
Tensor(np.ones(NEAR), ms.float32) * x | ms.tensor([1.0] * INT) + x | Tensor(2.0) * x
nn.Dense(SIZE, INT)(ANY) | nn/mint.nn.Linear(SIZE, INT)(ANY)
nn.Dense(6, 3, has_bias=FLAG, activation="relu")(x)
nn.Dense(6, 3, activation=nn.PReLU())(x) | nn.Dense(6, 3, bias=False)(x) | nn.Dense(6 / 1, 3)(x)
nn.Dense(6, 4, Tensor(np.ones((4, SIZE)), DTYPE), "zeros")(x) | mint.nn.Linear(6, 3, FLAG)(x)
nn/mint.nn.BatchNorm1d/BatchNorm2d/BatchNorm3d(SIZE, affine=FLAG)(ANY) | nn.PReLU(SIZE)(ANY)
nn.BatchNorm1d/BatchNorm2d(4, use_batch_statistics=True)(x[:1]) | mint.nn.LayerNorm(SIZE)(x)
nn/mint.nn.GroupNorm(INT, SIZE, affine=FLAG)(ANY) | nn.LayerNorm((SIZE,))(ANY) | nn.LayerNorm(6)(x)
nn.LayerNorm([SIZE, 6], AXIS, AXIS)(x) | nn.LayerNorm((SIZE, 6, 6), 1, 1)(x)
nn.Embedding(9, INT)(x.astype(DTYPE)) | nn.Embedding(9, 3, padding_idx=INT)(x.astype(ms.int32))
"""
_CELL = """
class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.layer = {layer}

    def construct(self, x):
        return {call}

model = Net()
out = model(ops.ones({shape}))
"""


def _spelled_out(call):
    found = re.match(r"([\w.]+(?:/(?:mint\.nn\.functional|mint\.nn|ms\.numpy|mint|ops))+)\.", call)
    found = found or re.search(r"(\w+(?:/\w+)+)", call)
    if not found:
        return [call]
    parts = (call.replace(found[1], part, 1) for part in found[1].split("/"))
    return [each for part in parts for each in _spelled_out(part)]


def _drawn(word, shape, draw):
    rank = len(shape)
    axis = draw.randrange(-rank, rank) if draw.random() < 0.9 else draw.choice([rank, -rank - 2])
    near = [draw.choice([n] * 6 + [1, 3]) for n in shape][draw.random() < 0.2 and rank > 1 :]
    order = draw.sample(range(rank), rank)
    dtype = draw.choice(["ms.float32", "ms.float16", "ms.float64", "ms.int32"])
    return {
        "AXIS": axis,
        "AXES": draw.choice([axis, (axis,), tuple(order[:2]), (0, axis)]),
        "ORDER": tuple(draw.choice([order, order, [n - rank for n in order], [*order, rank]])),
        "SHAPE": draw.choice([(shape[0], -1), (-1, 6), (-1, 5), (2, 12), (-1, 2, -1), shape[::-1]]),
        "NEAR": tuple(near),
        "OTHER": f"ops.ones({tuple(near)})",
        "ANY": draw.choice(["x", "x", "x", f"x.astype({dtype})"]),
        "INT": draw.choice([1, 2, 2, 3, 4, 5, 0]),
        "SIZE": draw.choice([4, 4, 6, 6, 1]),
        "FLAG": draw.random() < 0.5,
        "RATE": draw.choice([0.1, 0.5, 0, 1, 1.0, 0.0]),
        "DTYPE": dtype,
    }[word]


def calls(each):
    """Every call, `each` times over, with the shape of x."""
    for form in re.split(r" \| |\n", CALLS.strip()):
        for call in _spelled_out(form):
            draw = random.Random(call)
            for shape in (SHAPES[0], *draw.choices(SHAPES, k=each - 1)):
                words = r"\b(AXIS|AXES|ORDER|SHAPE|NEAR|OTHER|ANY|INT|SIZE|FLAG|RATE|DTYPE)\b"
                yield re.sub(words, lambda m: str(_drawn(m[0], shape, draw)), call), shape  # noqa: B023


def around(call, shape):
    """A model that makes this call. A layer is built in its constructor, so that it counts."""
    node, layer = ast.parse(call).body[0].value, "None"
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Call):
        layer = ast.get_source_segment(call, node.func)
        call = call.replace(layer, "self.layer", 1)
    return IMPORTS + _CELL.format(layer=layer, call=call, shape=tuple(shape))
