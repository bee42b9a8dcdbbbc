"""Calls and shapes, as people paste them."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stridelens
from stridelens.ops.reading.shapes import read_shape
from tests.support import strategies

POOL = "nn.MaxPool2d(3, stride=2, padding=1)"


@pytest.mark.parametrize(
    "text",
    [
        "  (maxpool): MaxPool2d(kernel_size=3, stride=2, padding=1, dilation=1, ceil_mode=False)",
        "Sequential(\n  (0): ReLU(inplace=True)\n  (1): MaxPool2d(kernel_size=3, stride=2, "
        "padding=1)\n)",
        "        self.down = torch.nn.MaxPool2d([3, 3], 2, 1).cuda()  # halves (roughly",
        ">>> layer = nn.MaxPool2d(3,\n...     stride=2, padding=1)\n>>> layer.stride\n2",
        "I'm using nn.MaxPool2d(3, 2, 1) and it doesn't work",
        "nn.MaxPool2d(3×3, 2¹, 1)",
        ">>> m = nn.MaxPool2d(3, 2, 1)\n>>> m\nMaxPool2d(kernel_size=3, stride=2, padding=1)",
        "m = nn.MaxPool2d(3, 2)\nm.padding = 1",
        "def make(k=5):\n  return nn.MaxPool2d(k, 2, 1)\nmake(k=3)",
        "In [7]: nn.MaxPool2d(3, 2, 1)",
        "~~~py\r\nnn.MaxPool2d(3, 2, 1),\r\n~~~",
        "Why doesn't `nn.MaxPool2d(3, 2, 1)` halve it?",
        "NN.MAXPOOL2D(KERNEL_SIZE=3, Stride=2, padding=1, ceil_mode=FALSE)",
        "ｎｎ．MaxPool2d（３、stride＝2，padding＝1）",
        "\ufeffsize, step = 3, 2\nnn.MaxPool2d(size, step, (size - 1) // 2)",
        "options = dict(stride=2, padding=1)\nnn.MaxPool2d(*[3], **options)",
        "from torch.nn import MaxPool2d as Pool\nPool(3, 2, 1)",
        "class Net(nn.Module):\n  def __init__(self, k=3):\n    super().__init__()\n    "
        "self.p = nn.MaxPool2d(k, 2, 1)\n  def forward(self, x):\n    return self.p(x)",
        "import torch as t\ncase = ([1, 9, 9], [3, 3], 2)\nt.nn.MaxPool2d(case[1], case[2], 1)",
    ],
)
def test_pasted_forms(text):
    assert stridelens.explain(text, (1, 1, 9, 9)).call == POOL


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "x = torch.zeros((2, 3, 8, 8), device='cuda')\nF.avg_pool2d(x, x.shape[-1] // 2)",
            (2, 3, 2, 2),
        ),
        ("x = torch.arange(16.).view(1, -1, 4).unsqueeze(0)\nnn.MaxPool2d(2)(x)", (1, 1, 2, 2)),
        ("x = torch.tensor([[[1., 2, 3, 4]]])\npool = nn.MaxPool1d(2)", (1, 1, 2)),
        (
            "x, w = torch.rand(1, 3, 9, 9), torch.rand(5, 3, 3, 3)\ny = F.conv2d(x, "
            "weight=w).relu()",
            (1, 5, 7, 7),
        ),
        (
            "x = np.random.randn(1, 1, 5, 5).astype(np.float32)\npads = np.array([0, 0, 1, "
            "1, 0, 0, 0, 0])\nonnx.helper.make_node('Pad', inputs=['x', 'pads'], "
            "outputs=['y'], mode=“edge”)",
            (1, 1, 6, 6),
        ),
        (
            "model.add(Conv2D(8, (3, 3), activation='relu', input_shape=(28, 28, 1)))",
            (1, 26, 26, 8),
        ),
        (
            "class Net(nn.Module):\n  def __init__(self, k=3):\n    self.p = "
            "nn.MaxPool2d(k)\n  def forward(self, "
            "x):\n    return self.p(x)\nNet(4).eval()(torch.rand(1, 3, 8, 8))",
            (1, 3, 2, 2),
        ),
        (
            "from keras.layers import *\nSequential([Input((28, 28, 3)), MaxPool2D((2, 2)), "
            "Flatten()])",
            (1, 14, 14, 3),
        ),
        (
            "make_node('Conv', ['X', 'W'], ['Y'])\nmake_tensor_value_info('X', "
            "TensorProto.FLOAT, [1, 1, 6, 6])\nW = np.ones((2, 1, 3, 3))",
            (1, 2, 4, 4),
        ),
        ("x = torch.zeros(1, 8, 8)\nx.unsqueeze_(0)\nF.max_pool2d(x, 2)", (1, 1, 4, 4)),
        ("x = keras.Input(shape=(8, 8, 3))\nlayers.MaxPool2D()(x)", (1, 4, 4, 3)),
    ],
)
def test_shapes_come_from_the_script(text, expected):
    assert stridelens.explain(text).output_shape == expected


@pytest.mark.parametrize(
    "shape",
    [
        "torch.Size([1, 3, 32, 32])",
        "1x3X32×32",
        "(1,3,32,32,)",
        "[1; 3; 32; 32]",
        "1\t3 32\n32",
        "x.shape = (1, 3, 32, 32)",
        "（１，３，３２，３２）",
        "(None, 3, 32, 32)",
        np.array([1, 3, 32, 32]),
    ],
)
def test_shape_forms(shape):
    assert read_shape(shape) == (1, 3, 32, 32)


@pytest.mark.parametrize(
    ("call", "shape", "words"),
    [
        ("nn.MaxPol2d(3)", "1,8,8", "Did you mean nn.MaxPool2d?"),
        ("nn.MaxPool2d(3", "1,8,8", "never closed"),
        ("nn.MaxPool2d(k)", "1,8,8", "k, whose value is not known"),
        ("k = 2\nfor k in sizes:\n  nn.MaxPool2d(k)", "1,8,8", "k, whose value is not known"),
        *(
            (f"k = [2, 3]\n{change}\nnn.MaxPool2d(k)", "1,8,8", "k, whose value is not known")
            for change in ("k[i] = 3", "if big: k.reverse()", "if big: k = 4", "while go: k *= 2")
        ),
        ("x = torch.rand(1, 8, 8)\nF.max_pool2d(enlarge(x), 2)", None, "shape is missing"),
        ("def f():\n  f()\n  f()\n" + "def g():\n  g()\n  g()\ng()", "1,8,8", "limit"),
        ("nn.MaxPool2d(f(3))", "1,8,8", "without running code"),
        (
            "nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2))",
            "1,8,8",
            "2 layers: nn.Conv2d(1, 2, 3); nn.MaxPool2d(2)",
        ),
        ("", "1,8,8", "No layer was found"),
        (POOL, None, "input shape is missing"),
        (POOL, "1,8,8.5", "“8.5” is not a whole number"),
        (POOL, "1,,8", "a size is missing"),
        (POOL, "1,-8,8", "negative"),
        (POOL, (1, 8.5, 8), "whole numbers"),
        ("F.conv2d(x, w)", "1,3,8,8", "needs the weight's shape"),
        (42, "1,8,8", "text or a torch.nn layer"),
        (POOL + " " * 20_000, "1,8,8", "limit on characters"),
        ("nn.MaxPool2d(" + "(" * 99 + "3" + ")" * 100, "1,8,8", "limit on nesting"),
        ("nn.MaxPool2d(" + "-" * 5000 + "3)", "1,8,8", "limit"),
        ("nn.MaxPool2d(9 ** 9 ** 9)", "1,8,8", "limit on an axis or an integer"),
        ("nn.MaxPool2d((1,) * 5000)", "1,8,8", "limit on numbers in one argument"),
        ("nn.MaxPool2d((1,) * 10 ** 9)", "1,8,8", "limit on items in a list"),
        ("a = (1, 1)\n" + "a = (a, a)\n" * 60 + "nn.MaxPool2d(a)", "1,8,8", "limit on numbers"),
        ("nn.MaxPool1d(100000)", "1,1000000", "limit on kernel size"),
        (POOL, "1,8,1000000001", "limit on an axis"),
        (POOL, "1," * 20, "limit on dimensions"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_unreadable_input_names_its_cause(call, shape, words):
    with pytest.raises(stridelens.Error) as error:
        stridelens.explain(call, shape)
    assert words in str(error.value)
    assert error.value.raises is None


def test_a_misspelt_argument_gets_a_suggestion():
    with pytest.raises(stridelens.Error, match=r"Did you mean stride\?"):
        stridelens.explain("nn.MaxPool2d(3, strid=2)", "1,8,8")


def test_a_printed_average_pool_warns_of_what_print_leaves_out():
    printed = "(pool): AvgPool2d(kernel_size=(3, 3), stride=2, padding=0)"
    assert "print() leaves out" in stridelens.explain(printed, "1,8,8").summary
    assert "print()" not in stridelens.explain("nn.AvgPool2d(3, 2)", "1,8,8").summary


def test_a_scripts_opset_and_integer_dtype_are_kept():
    node = "make_node('MaxPool', ['X'], ['Y'], kernel_shape=[1], strides=[2], ceil_mode=1)"
    assert "At opset 17" in stridelens.explain(f"{node}\nmake_opsetid('', 17)", "1,1,8").summary
    average = stridelens.explain("F.avg_pool1d(torch.arange(2).view(1, 2), 2)")
    assert average.run([[1, 2]]).tolist() == [[1]]


def test_nothing_is_executed(tmp_path):
    target = tmp_path / "touched"
    script = f"open({str(target)!r}, 'w')\n__import__('os').mkdir({str(target)!r})\n{POOL}"
    assert stridelens.explain(script, "1,8,8").call == POOL
    assert not target.exists()


@settings(max_examples=400)
@given(strategies.layers())
def test_canonical_text_reads_back_as_the_same_layer(layer):
    request = layer.request
    again = stridelens.explain(
        str(request.call), request.shape, weight=request.weight, dtype=request.dtypes
    )
    assert (again.call, again._layer.plan) == (str(request.call), layer.plan)


ATOMS = st.sampled_from(
    [
        "0",
        "1",
        "2",
        "3",
        "-1",
        "10**9",
        "1e400",
        "2.5",
        "True",
        "None",
        "'same'",
        "'reflect'",
        "same",
        "x",
        "w",
        "b",
        "()",
        "[]",
        "{}",
        "float('nan')",
        "torch.rand(1, 2, 5, 5)",
        "x.shape",
        "...",
        "b''",
        "1j",
        "*x",
    ]
)
VALUES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.lists(inner, min_size=1, max_size=6).map(lambda items: f"({', '.join(items)},)"),
        st.lists(inner, max_size=6).map(lambda items: f"[{', '.join(items)}]"),
        st.tuples(inner, st.sampled_from(["+", "*", "//", "**", "%", "-"]), inner).map(" ".join),
        st.tuples(inner, inner).map(lambda pair: f"({pair[0]})[{pair[1]}]"),
        st.tuples(
            st.sampled_from(
                ["int", "max", "torch.zeros", "np.array", "torch.arange", "torch.rand(4).view"]
            ),
            inner,
        ).map(lambda pair: f"{pair[0]}({pair[1]})"),
    ),
    max_leaves=6,
)


@settings(max_examples=500)
@given(st.text(), st.text())
def test_arbitrary_text_gives_a_result_or_an_error(call, shape):
    for pair in ((call, "1,8,8"), (POOL, shape), (f"nn.MaxPool2d({call})", "1,8,8")):
        with contextlib.suppress(stridelens.Error):
            assert stridelens.explain(*pair).summary


@pytest.mark.long
@settings(max_examples=3000)
@given(st.data())
def test_arbitrary_arguments_give_a_result_or_an_error(data):
    request = data.draw(strategies.starters())
    name = data.draw(st.sampled_from([param.name for param in request.operator.params]))
    others = request.call.text(without=[name]).partition("(")[2][:-1]
    call = f"{request.name}({', '.join(filter(None, [others, f'{name}={data.draw(VALUES)}']))})"
    shape = data.draw(st.just(request.shape) | st.lists(st.integers(0, 4), min_size=1, max_size=6))
    with contextlib.suppress(stridelens.Error):
        assert stridelens.explain(call, shape, weight=request.weight).summary
        assert stridelens.compare(call, shape, weight=request.weight)
