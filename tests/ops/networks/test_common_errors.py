"""Mistakes that people really make get PyTorch's own error, and awkward Python its own result."""

import pytest
import torch

import stridelens
from tests.support import networks

from .helpers import built, module, output_in_torch

pytestmark = pytest.mark.framework

SEQUENCES, IMAGES = (2, 5, 8), (2, 4, 8, 8)
HEADS = "q = self.m(x).view(2, 5, 2, 4).transpose(1, 2)\na = (q @ q.mT).softmax(-1) @ q\n"
ATTENTION = "nn.MultiheadAttention(8, 2, batch_first=True)"
ENCODER = "nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16), 2)"
VIEWS = [
    ("nn.Linear(8, 8)", f"{HEADS}return a.transpose(1, 2).view(2, 5, 8)"),
    ("nn.LSTM(8, 6, batch_first=True)", "return self.m(x)[0].view(-1, 6)"),
]
LAYERS = [
    *VIEWS,
    (ATTENTION, "return self.m(x, x, x, attn_mask=torch.zeros(2, 2))[0]"),
    (ATTENTION, "return self.m(x, x, x, key_padding_mask=torch.zeros(5, 2))[0]"),
    (ATTENTION, "return self.m(x, x, x, is_causal=True)[0]"),
    (ENCODER, "return self.m(x, src_key_padding_mask=torch.zeros(2, 5).bool())"),
    ("nn.LazyLinear(3)", "return self.m(self.m(x))"),
    ("nn.LazyConv1d(3, 1)", "return self.m(self.m(x))"),
    ("nn.LazyBatchNorm1d()", "return self.m(self.m(x)[:, :2])"),
]
CODE = [
    ("nn.BatchNorm1d()", "return self.m(x)"),
    ("nn.Linear(8, 8 / 2)", "return x"),
    ("nn.Conv1d(5, 4, 3, groups=2)", "return x"),
    ("nn.Linear(8, 2, biass=False)", "return self.m(x)"),
    ("nn.Sequential(nn.ReLU(), lambda t: t)", "return self.m(x)"),
    ("nn.Linear(8, 2)\nself.m.weight = torch.ones(2, 8)", "return self.m(x)"),
    ("nn.Linear(8, 2)", "return self.m(x.float().double())"),
    ("nn.Linear(8, 2)", "return self.n(x)"),
    ("nn.Conv1d(5, 2, 1)", "return self.m((x, x))"),
    ("None", "return torch.cat([x, x], dims=1)"),
    ("None", "return x.mean(1, keep_dim=True)"),
    ("None", "return F.softmax(x, axis=1)"),
    ("None", "return torch.reshape(x, 2, -1)"),
    ("None", "return torch.cat(x for _ in range(2))"),
]


def assert_fails_alike(text, shape, model=None):
    with pytest.raises(Exception) as real:
        built(text)(torch.ones(shape))
    found = stridelens.trace(model or text, shape)
    assert found.verdict == "fails", found.summary
    failure = found.to_dict()["failure"]
    assert failure["raises"] == type(real.value).__name__
    assert failure["message"] in str(real.value)
    return found


@pytest.mark.parametrize(("layer", "forward"), LAYERS + CODE)
def test_it_fails_with_pytorchs_error(layer, forward):
    assert_fails_alike(module(f"self.m = {layer}", forward), SEQUENCES)


@pytest.mark.parametrize(("layer", "forward"), LAYERS)
def test_so_does_the_live_module(layer, forward):
    text = module(f"self.m = {layer}", forward)
    assert_fails_alike(text, SEQUENCES, built(text))


@pytest.mark.parametrize(
    ("right", "wrong"), [("super().__init__()", "pass"), ("def forward", "def foward")]
)
def test_a_class_that_is_no_working_module_fails(right, wrong):
    assert_fails_alike(
        module("self.m = nn.ReLU()", "return self.m(x)").replace(right, wrong), IMAGES
    )


@pytest.mark.parametrize(
    ("layer", "forward", "written"),
    [
        *((*each, ".contiguous().view") for each in VIEWS),
        ("None", "return torch.cat([x, x], dims=1)", "dim=1"),
        ("None", "return x.mean(1, keep_dim=True)", "keepdim=True"),
        ("nn.Parameter(torch.ones(5))", "return x * self.m", "self.m[:, None]"),
        (
            "nn.Parameter(torch.ones(5))",
            "return x[..., None].repeat(1, 1, 1, 3) * self.m",
            "self.m[:, None, None]",
        ),
    ],
)
def test_the_first_fix_is_the_usual_one(layer, forward, written):
    fix = stridelens.trace(module(f"self.m = {layer}", forward), SEQUENCES).fixes[0]
    assert written in fix.model
    assert output_in_torch(fix.model, fix.shape) == fix.output_shape


def test_a_fix_adds_the_import_that_it_needs():
    text = "from torch.nn import Conv2d, Linear, Sequential\n"
    text += "model = Sequential(Conv2d(4, 2, 1), Linear(128, 3))"
    fixes = stridelens.trace(text, IMAGES).fixes
    assert "Flatten" in fixes[0].model
    assert all(output_in_torch(fix.model, fix.shape) == fix.output_shape for fix in fixes)


PYTHON = """
k = len({1, 1.0, True})
k = len(list(zip(*[iter(range(6))] * 2)))
t = torch.tensor([1, 2]); k = t.tolist()[1]
fs = [lambda: i for i in range(3)]; k = fs[0]()
def add(n, seen=[]): seen.append(n); return len(seen)~add(1); k = add(1)
def count():~  n = 0~  while True:~    n += 1~    yield n~c = count(); next(c); k = next(c)
n = 1~def bump():~  nonlocal n~  n += 2~bump(); k = n
try: k = [1][3]~except LookupError: k = 2
try: raise NotImplementedError~except RuntimeError: k = 3
try: k = self.k~except AttributeError: k = 2~else: k = 1~finally: k += 1
for k in range(4):~  if k == 2: break~else: k = 1
class A:~  def __init__(s): s.__k = 1~  def k(s): return s.__k\
~class B(A):~  def __init__(s): super().__init__(); s.__k = 3~k = B().k()
class A:~  @property~  def k(s): return s._k~  @k.setter\
~  def k(s, n): s._k = n + 1~a = A(); a.k = 2; k = a.k
import dataclasses~@dataclasses.dataclass~class C:~  a: int = 1\
~  b: list = dataclasses.field(default_factory=list)~k = C(3).a + len(C().b)
import collections; P = collections.namedtuple("P", "a b"); k = P(1, b=3).b
import enum~class E(enum.Enum):~  A = 1~  B = 2~k = E.B.value if E.A is not E.B else 1
a = [1]; b = a; b += [2]; k = len(a)
k = sorted({"b": 3, "a": 1}.items(), key=lambda p: -p[1])[0][1]
k = int(f"{x.size(1) - 2:02d}") if isinstance(x.shape[1:], torch.Size) else 1
k = 2 if isinstance(nn.LazyConv2d(1, 1), nn.Conv2d) and not isinstance(x, list) else 1
match x.dim():~  case 3 | 4: k = 3~  case _: k = 1
*_, k, _ = 1, 2, 3, 4
"""


@pytest.mark.parametrize("code", PYTHON.strip().split("\n"))
def test_python_means_what_it_does_when_run(code):
    text = module("pass", code.replace("~", "\n") + "\nreturn x[:, :k]")
    scope = networks.namespace(text)
    real, _ = networks.run(scope["model"], torch.ones(IMAGES))
    assert networks.assert_same(text, IMAGES, real).verdict == "fits"


@pytest.mark.parametrize(
    ("layer", "forward"),
    [
        ("nn.Conv1d(5, 4, 3, groups=1)", "return self.m(x)"),
        ("nn.Linear(8, 3)", "return self.m(x) @ x[..., :3].mT"),
        (ATTENTION, "return self.m(x, x, x)[0]"),
        ("nn.GRUCell(8, 3)", "return self.m(x[0])"),
    ],
)
def test_multiply_adds_are_half_of_pytorchs_count(layer, forward):
    from torch.utils.flop_counter import FlopCounterMode

    text = module(f"self.m = {layer}", forward)
    with FlopCounterMode(display=False) as counter:
        built(text).train()(torch.ones(SEQUENCES))
    steps = stridelens.trace(text, SEQUENCES)._network.steps
    assert 2 * sum(step.multiply_adds for step in steps) == counter.get_total_flops()
