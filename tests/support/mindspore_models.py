"""Whole MindSpore models for the recording: uses of `nn.Cell`, and models that need a fix."""

import random
import re
import tomllib
from ast import literal_eval
from pathlib import Path

from .mindspore_operations import IMPORTS

_EXAMPLES = Path(__file__).parents[2] / "assets" / "networks.toml"
_CELL = """
class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        {}

    def construct(self, x):
        {}

model = Net()
"""
# Each line is a constructor and a construct, for an input of (2, 4, 6, 6).
_USES = """
self.a = nn.SequentialCell(nn.Dense(6, 3), nn.ReLU()) => return self.a(x)
self.a = nn.SequentialCell(nn.Dense(6, 3)) => return self.a(x)
self.a = nn.SequentialCell((nn.Dense(6, 3), nn.ReLU())) => return self.a(x)
self.a = nn.SequentialCell(OrderedDict(b=nn.Tanh())) => return self.a.b(x)
self.a = nn.SequentialCell([nn.Dense(6, 3), ops.ReLU()]) => return self.a(x)
self.a = nn.SequentialCell([[nn.Dense(6, 3)]]) => return self.a(x)
self.a = nn.SequentialCell(); self.a.append(nn.Dense(6, 3)) => return self.a(x)
self.a = nn.SequentialCell([]) => return x[0] if self.a else self.a(x)
self.a = nn.SequentialCell([nn.Dense(6, 3), nn.Dense(3, 2)]) => return self.a[:1](x), self.a[-2](x)
self.a = nn.SequentialCell([nn.ReLU()]); self.a.extend([nn.ReLU()]) => return self.a(x)
self.a = nn.CellList([nn.Dense(6, n) for n in (1, 2)]) => return [each(x) for each in self.a]
self.a = nn.CellList(nn.Dense(6, 1), nn.Dense(6, 2)) => return x[len(self.a) :]
self.a = nn.CellList(); self.a += [nn.Dense(6, 1)] => return self.a[0](x)
self.a = nn.CellList([nn.Dense(6, 1)]) => return self.a(x)
self.a = nn.CellList([nn.Dense(6, 1)]) => return self.a[1](x)
self.a = nn.CellList((nn.Dense(6, 1),)) => return x
self.a = [nn.Dense(6, 1)] => return self.a[0](x)
self.a = self.b = nn.Dense(6, 6) => return self.a(self.b(x))
self.insert_child_to_cell("a", nn.Dense(6, 1)) => return self.a(x)
self.a, self.b = nn.Dense(6, 1), nn.Tanh() => return [each(x) for each in self.cells()]
self.a = nn.Dense(6, 1) => return [self.name_cells()["a"](x)] * len(list(self.cells_and_names()))
self.a = nn.Dense(6, 1); self.apply(lambda cell: None) => return self.a.construct(x)
self.a = nn.Dense(6, 1) => return self.b(x)
self.a = nn.Dense(6, 1); self.eval() => return self.a(x)
self.a = nn.Dense(0, 1) => return x
self.a = nn.Dense(6, 1).to_float(ms.float16) => return self.a(x)
self.a = ops.Concat(1) => return self.a((x, x))[: 1 + len(self.cells())]
pass => return x[0] if self.training else x
self.set_train() => return x[0] if self.training else x
self.a = Parameter(ops.zeros((1, 4, 1, 1)), name="a") => return x * self.a
self.a = Parameter(Tensor(np.ones((4, 1, 1)), ms.float32), requires_grad=False) => return x + self.a
self.a = Parameter(ms.common.initializer.initializer("ones", [6, 2])) => return x @ self.a
self.insert_param_to_cell("a", Parameter(Tensor(1.0))) => return x + self.a
self.a = Tensor(np.ones((5, 1, 1)), ms.float32) => return x + self.a
self.a = nn.Dense(6, 2); self.a.weight.set_data(ops.ones((2, 6))) => return self.a(x)
self.a = nn.Dense(6, 2); self.a.weight = ops.ones((2, 6)); self.a.is_last = True => return self.a(x)
self.a = nn.BatchNorm2d(4); self.a.use_batch_statistics = True => return self.a(x)[: ops.rank(x)]
self.a = nn.Conv2d(4, 6, 3, group=2, has_bias=True) => return self.a(x), self.a.weight
self.a = nn.Conv1d(4, 6, 3) => return self.a(x[0].swapaxes(0, 1)), self.a.weight
self.a = nn.Conv2dTranspose(4, 6, (3, 2), 2, has_bias=True) => return self.a(x), self.a.weight
self.a = nn.Conv1dTranspose(4, 6, 3) => return self.a(x[:, :, 0]), self.a.weight
self.a = nn.Conv3d(1, 2, 3, has_bias=True) => return self.a(x[:, None]), self.a.weight
self.a = nn.Conv2d(4, 2, 3) => return self.a(Tensor(np.ones((1, 4, 5, 5))))
self.a = nn.MaxPool2d(2, 2, "pad", return_indices=True) => return self.a(x)
self.a = ops.MaxPool(2, 2) => return ops.pad(self.a(x), (1, 0))
self.a = Parameter(ops.ones((2, 4, 3, 3))) => return ops.conv2d(x, self.a)
pass => return ops.operations.Add()(x, ops.functional.relu(x)).astype(ms.common.dtype.float16)
"""
# No shape or count may be stated for these unless it is right.
_UNFOLLOWED = """
self.a = nn.Dense(6, 2); self.a.weight = Parameter(ops.ones((3, 6))) => return self.a(x)
self.a = nn.Dense(6, 2); self.a.weight.set_data(ops.ones((3, 6))) => return self.a(x)
self.a = nn.Dense(6, 2); self.a.weight.requires_grad = False => return self.a(x)
self.a = nn.Dense(6, 2); self.a = 3 => return x
self.a = nn.Dense(6, 2) => return self.a(x=x)
self.a = nn.Conv2d(4, 2, 3); self.a.has_bias = True => return self.a(x)
self.a = nn.Conv2d(4, 2, 3, weight_init=ops.ones((5, 4, 3, 3))) => return self.a(x)
self.a = nn.Conv2d(4, 2, 3, has_bias=True, bias_init=ops.ones(3)) => return self.a(x)
self.a = nn.Conv2d(4, 2, 3) => return self.a(np.ones((1, 4, 5, 5), np.float32))
self.a = nn.MaxPool2d(2); self.a.max_pool = ops.MaxPool(3) => return self.a(x)
self.a = nn.ReLU(); self.a.register_forward_hook(lambda c, i, y: y[0]) => return self.a(x)
self.a = nn.CellList([nn.Dense(6, 1)]); self.a[0] = nn.Dense(6, 2) => return self.a[0](x)
self.a = [Parameter(ops.ones(6), name="a")] => return x + self.a[0]
self.a = ms.ParameterTuple([Parameter(ops.ones(6), name="a")]) => return x + self.a[0]
self.cells = nn.CellList([nn.ReLU()]) => return self.cells[0](x)
self.a = nn.SequentialCell({"b": nn.Dense(6, 3)}) => return self.a(x)
self.a = nn.Sequential(nn.ReLU()) => return self.a(x)
self.a = nn.Dense(6, 2, activation=ops.relu) => return self.a(x)
self.a = ops.Dropout(0.5) => return self.a(x)
pass => return x.narrow(1, 0, 2).unflatten(1, (1, 2))
pass => return x.mean(axis=1, keepdims=True)
pass => return x.repeat(2, axis=1)
"""
_NO_CONSTRUCT = _CELL.format("pass", "return x").replace("construct", "forward")
_NO_SUPER = _CELL.format("self.a = nn.ReLU()", "return self.a(x)").replace("super().__init__()", "")

_U_NET = """
class UNet(nn.Cell):
    def __init__(self):
        super().__init__()
        self.enc = nn.SequentialCell([nn.Conv2d(3, 4, 3, PAD), nn.BatchNorm2d(4), nn.ReLU()])
        self.down = POOL
        self.up = nn.Conv2dTranspose(4, 4, 2, stride=2)
        self.join = ops.Concat(axis=1)
        self.head = nn.Conv2d(WIDTH, 2, 1, has_bias=True)

    def construct(self, x):
        skip = self.enc(x)
        x = self.up(self.down(skip))
        return self.head(JOIN)

model = UNet()
"""
_CLASSIFIER = """
class Classifier(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 5, PAD)
        self.pool = POOL
        self.reshape = ops.Reshape()
        self.fc = nn.Dense(4 * 4 * 4, 5)

    def construct(self, x):
        x = self.pool(ops.relu(self.conv(x)))
        return self.fc(FLAT)

model = Classifier()
"""
_RESIDUAL = """
class Block(nn.Cell):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, stride, PAD)
        self.norm = nn.BatchNorm2d(outputs)
        self.add = ops.Add()

    def construct(self, x):
        y = self.norm(self.conv(x))
        return SUM

model = nn.SequentialCell(nn.Conv2d(3, 4, 1), Block(4, WIDTH, STRIDE))
"""
_STACK = """
model = nn.SequentialCell([
    nn.Conv2d(3, 4, 7, stride=2, PAD),
    POOL,
    nn.Conv2d(WIDTH, 8, 5, pad_mode="valid"),
    nn.Flatten(),
    nn.Dense(8, 2),
])
"""
_CHOICES = {
    "PAD": ['pad_mode="same"', 'pad_mode="valid"', 'pad_mode="pad", padding=1'],
    "POOL": ["nn.MaxPool2d(2, 2)", "nn.MaxPool2d(2)", "nn.AvgPool2d(3, 2)", "ops.MaxPool(2, 2)"],
    "WIDTH": ["4", "8"],
    "STRIDE": ["1", "2"],
    "JOIN": ["self.join((x, skip))", "ops.cat([x, skip], 1)", "mint.cat([x, skip])", "x + skip"],
    "FLAT": [
        *("x", "x.view(-1, 64)", "self.reshape(x, (-1, 64))", "ops.reshape(x, (-1, 64))"),
        *("ops.flatten(x)", "x.flatten()", "x.view(3, -1)"),
    ],
    "SUM": ["x + y", "self.add(y, x)", "ops.add(x, y)"],
}
_ONLY_NN = "import mindspore.nn as nn\n"
_JOINED = "self.join, self.conv = ops.Concat(), nn.Conv2d(3, 4, 3)"
_POOLED = "self.pool, self.fc = nn.MaxPool2d(2), nn.Dense(48, 2)"
_MISTAKES = [
    ("model = nn.SequentialCell([nn.Conv2d(3, 4, 3), nn.Flatten()])", (3, 8, 8)),
    ("model = nn.SequentialCell([nn.Conv2d(3, 4, 3), nn.BatchNorm1d(4)])", (2, 3, 8, 8)),
    ("model = nn.SequentialCell([nn.Conv2d(3, 4, 3, padding=1), nn.ReLU()])", (2, 3, 8, 8)),
    ("model = nn.SequentialCell([nn.Conv2d(1, 4, 3), nn.ReLU()])", (5, 8, 8)),
    (_CELL.format("self.a = nn.Conv2d(3, 4, 3)", "return self.a(x)"), (2, 8, 8, 3)),
    (_CELL.format("self.a = nn.Conv2d(1, 4, 3)", "return self.a(x)"), (5, 8, 8)),
    (_CELL.format("self.a = nn.Conv1d(3, 4, 3)", "return self.a(x)"), (2, 8, 3)),
    (_CELL.format(_JOINED, "return self.join((x, self.conv(x)))"), (2, 3, 8, 8)),
    (_CELL.format(_POOLED, "return self.fc(self.pool(x).flatten(1))"), (2, 3, 8, 8)),
    (_CELL.format("self.a = mint.nn.Linear(9, 4)", "return self.a(x.flatten(1))"), (2, 3, 8, 8)),
]


def _cells(table):
    return [IMPORTS + _CELL.format(*line.split(" => ")) for line in table.strip().split("\n")]


def uses():
    texts = [*_cells(_USES), IMPORTS + _NO_CONSTRUCT, IMPORTS + _NO_SUPER]
    return [(text, (2, 4, 6, 6)) for text in texts]


def unfollowed():
    return [(text, (2, 4, 6, 6)) for text in _cells(_UNFOLLOWED)]


def models(each):
    """Some import only `nn`, so that a fix must bring its own import."""
    draw, found = random.Random(0), list(_MISTAKES)
    for template in (_U_NET, _CLASSIFIER, _RESIDUAL, _STACK) * each:
        text = re.sub("|".join(_CHOICES), lambda word: draw.choice(_CHOICES[word[0]]), template)
        side = draw.choice([8, 12, 13, 24, 25])
        found.append((text, (draw.choice([1, 2]), 3, side, side)))
    examples = tomllib.loads(_EXAMPLES.read_text("utf-8"))["example"]
    found += [(e["model"], literal_eval(e["shape"])) for e in examples if "nn.Cell" in e["model"]]
    return [
        ((IMPORTS if re.search(r"\b(ops|mint)\.", text) else _ONLY_NN) + text, shape)
        for text, shape in found
    ]
