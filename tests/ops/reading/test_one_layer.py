"""`explain` takes its layer and that layer's input from the trace of the text."""

import numpy as np
import pytest

import stridelens
from stridelens.ops.layers import own_data
from stridelens.ops.layers.problem import Problem
from stridelens.ops.reading.data.files import read_bytes

TWICE = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.p = nn.MaxPool2d(2)
    def forward(self, x):
        return self.p(self.p(x))
"""
PADS_FIRST = """
class Padded(nn.Conv2d):
    def forward(self, x):
        return super().forward(F.pad(x, (2, 0, 2, 0)))
layer = Padded(3, 4, 3)
"""
ENLARGES_FIRST = "nn.Sequential(nn.Upsample(scale_factor=2), nn.Conv2d(3, 4, 3))"
PARAMETRIZED = """ParametrizedConv2d(
  3, 8, kernel_size=(3, 3), stride=(2, 2), padding=(1, 1)
  (parametrizations): ModuleDict(
    (weight): ParametrizationList(
      (0): _WeightNorm()
    )
  )
)"""


@pytest.mark.parametrize(
    ("text", "output", "whole"),
    [
        (TWICE, (1, 3, 3, 3), (1, 3, 3, 3)),
        (PADS_FIRST, (1, 4, 12, 12), (1, 4, 12, 12)),
        (ENLARGES_FIRST, (1, 4, 22, 22), (1, 4, 22, 22)),
        ("y = nn.Conv2d(3, 4, 3, padding=2)(x)[:, :, :-2]", (1, 4, 14, 14), (1, 4, 12, 14)),
        ("F.max_pool2d(x[..., 2:], 2)", (1, 3, 6, 5), (1, 3, 6, 5)),
        ("F.pad(x, (0, 1, 0, 1))\nnn.Conv2d(3, 8, 3, stride=2)", (1, 8, 6, 6), (1, 8, 6, 6)),
        (
            "nn.Sequential(nn.Conv2d(3, 4, 3), nn.AdaptiveAvgPool2d(1))",
            (1, 4, 10, 10),
            (1, 4, 1, 1),
        ),
    ],
)
def test_one_layer_of_several_gets_what_reaches_it_and_says_so(text, output, whole):
    found = stridelens.explain(text, (1, 3, 12, 12))
    assert found.output_shape == output
    assert "one layer of several" in found.summary
    assert f"whole model gives {whole}" in found.summary
    assert stridelens.trace(text, (1, 3, 12, 12)).output_shape == whole


@pytest.mark.parametrize(
    "text",
    [
        "I use nn.MaxPool2d(2). Why is nn.MaxPool2d(2) so small?",
        "if False:\n    p = nn.MaxPool2d(2)",
        "def unused(a, b):\n    return nn.MaxPool2d(2)",
        "class A(nn.Module):\n  def __init__(self, n):\n    self.p = nn.MaxPool2d(2)",
        "    def forward(self, x):\n        return F.max_pool2d(x, 2)",
        "x = torch.arange(16.).view(1, 1, 4, 4)\nF.max_pool2d(x, 2)",
        "k = [3, 3]\nk[0] = k[1] = 2\nnn.MaxPool2d(k)",
        "F.max_pool2d(x, x.size(-1) // 6)",
        "class A:\n  def __init__(s): s.k = 2\n  def f(s, x): return F.max_pool2d(x, s.k)",
        "def export():\n  make_node('MaxPool', ['x'], ['y'], kernel_shape=[2, 2], strides=[2, 2])",
        "(0-2): 3 x MaxPool2d(kernel_size=2), which I use  # why (really",
        "for batch in loader:\n    y = F.max_pool2d(batch['image'], 2)",
    ],
)
def test_a_lone_layer_gets_the_given_shape_wherever_it_stands(text):
    found = stridelens.explain(text, (1, 3, 12, 12))
    assert found.output_shape == (1, 3, 6, 6)
    assert "several" not in found.summary


def test_past_an_unknown_step_the_shape_is_the_layers_own_and_it_says_so():
    found = stridelens.explain("nn.Sequential(Mystery(), nn.MaxPool2d(2))", (1, 3, 12, 12))
    assert found.output_shape == (1, 3, 6, 6)
    assert "What reaches it is not known" in found.summary


def test_a_shape_that_already_has_the_axes_that_the_text_adds_is_the_layers():
    for shape in ((4, 4), (1, 1, 4, 4)):
        assert stridelens.explain("F.max_pool2d(x[None, None], 2)", shape).output_shape == (
            1,
            1,
            2,
            2,
        )


@pytest.mark.parametrize(
    "layer", ["c = nn.Conv2d(3, 4, 3)", "(c): Conv2d(3, 4, kernel_size=(3, 3))"]
)
def test_the_only_tensor_is_the_input_of_a_layer_that_is_never_applied(layer):
    found = stridelens.explain(f"{layer}\nx = torch.rand(1, 3, 8, 8).half()")
    assert found.output_shape == (1, 4, 6, 6)


def test_own_data_is_rejected_where_earlier_steps_would_change_it():
    with pytest.raises(stridelens.Error, match="steps before this layer"):
        own_data.adopt(Problem(ENLARGES_FIRST.replace("(3,", "(1,")), read_bytes(b"5 2\n7 4"))


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("MaxPool2D((2, 2), padding='same')", 'keras.layers.MaxPooling2D(padding="same")'),
        ("Conv2D(32, (3, 3), (2, 2))", "keras.layers.Conv2D(32, 3, strides=2)"),
        ("Conv2D(32, 3, 1, 'same')", 'keras.layers.Conv2D(32, 3, padding="same")'),
        ("Convolution2DTranspose(4, 3)", "keras.layers.Conv2DTranspose(4, 3)"),
        ("MaxPool2D(2)", "nn.MaxPool2d(2)"),
        ("Conv2D(8, 4, 3)", "nn.Conv2d(8, 4, 3)"),
        (PARAMETRIZED.replace("3, 8,", "8, 8,"), "nn.Conv2d(8, 8, 3, stride=2, padding=1)"),
    ],
)
def test_a_name_with_no_prefix_is_read_for_the_framework_that_its_arguments_fit(text, call):
    assert stridelens.explain(text, (1, 8, 8, 8)).call == call


@pytest.mark.parametrize(
    "activation", ["LeakyReLU(0.1)", "layers.LeakyReLU()", "keras.activations.mish"]
)
def test_a_keras_activation_may_be_a_layer_or_a_function(activation):
    found = stridelens.explain(f"Conv2D(4, 3, activation={activation})", (1, 8, 8, 3))
    assert found.output_shape == (1, 6, 6, 4)
    assert "before the activation" in found.summary


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("x = keras.Input((8, 8, 3), batch_size=4)", (4, 4, 4, 3)),
        ("x = keras.Input(batch_shape=(4, 8, 8, 3))", (4, 4, 4, 3)),
        ("x = tf.random.uniform((1, 8, 8, 3), 0, 1)", (1, 4, 4, 3)),
        ("x = np.random.uniform(0, 1, (2, 8, 8, 3))", (2, 4, 4, 3)),
        (
            "keras.backend.set_image_data_format('channels_first')\nx = Input((3, 8, 8))",
            (1, 3, 4, 4),
        ),
    ],
)
def test_a_keras_script_sets_layout_and_shape(lines, expected):
    assert stridelens.explain(f"{lines}\nlayers.MaxPooling2D()(x)").output_shape == expected


@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        ("nn.Conv2d(2, 3, 3).half()", "float32"),
        ("nn.Conv2d(2, 3, 3).half()(torch.randn(1, 2, 8, 8))", None),
        ("nn.Conv2d(2, 3, 3, dtype=torch.float64)(torch.randn(1, 2, 8, 8))", None),
        ("nn.Sequential(nn.Conv2d(2, 3, 3)).to(torch.bfloat16)(torch.randn(1, 2, 8, 8))", None),
        ("nn.Conv2d(2, 3, 3)(torch.randn(1, 2, 8, 8).double())", None),
    ],
)
def test_a_layer_and_an_input_of_different_dtypes_are_rejected(text, dtype):
    with pytest.raises(stridelens.Error, match="mix") as error:
        stridelens.explain(text, (1, 2, 8, 8), dtype=dtype)
    assert error.value.raises == "RuntimeError"


def test_a_layer_and_an_input_of_one_dtype_run_in_it():
    found = stridelens.explain("nn.Conv1d(1, 1, 1).half()(torch.rand(1, 1, 2).half())")
    assert found.run([[[1, 2]]], [[[3]]]).dtype == np.float16


def test_a_weight_replaced_in_the_text_decides_the_kernel():
    text = "m = nn.Conv2d(1, 1, 3, bias=False)\nm.weight = nn.Parameter(torch.ones(2, 1, 5, 5))"
    assert stridelens.explain(text, (1, 1, 8, 8)).output_shape == (1, 2, 4, 4)


@pytest.mark.framework
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("change", ["weight_norm", "spectral_norm", "parametrized", "replaced"])
def test_a_live_layer_gives_what_a_call_of_it_would(change):
    import torch

    layer, utils = torch.nn.Conv2d(2, 3, 3), torch.nn.utils
    if change == "replaced":
        layer.weight = torch.nn.Parameter(torch.randn(3, 2, 5, 1))
    elif change == "parametrized":
        utils.parametrizations.spectral_norm(layer)
    else:
        getattr(utils, change)(layer)
    state = {name: torch.randn_like(value) for name, value in layer.state_dict().items()}
    layer.load_state_dict(state)
    x = torch.randn(1, 2, 8, 8)
    found = stridelens.explain(layer, x.shape).run(x)
    assert all(torch.equal(state[name], value) for name, value in layer.state_dict().items())
    np.testing.assert_allclose(found, layer(x).detach(), rtol=1e-3, atol=1e-3)


@pytest.mark.framework
def test_a_live_half_layer_rejects_float32():
    import torch

    layer = torch.nn.Conv2d(2, 3, 3).half()
    with pytest.raises(stridelens.Error, match="mix float32 and float16"):
        stridelens.explain(layer, (1, 2, 8, 8), dtype="float32")
    with pytest.raises(stridelens.Error, match="mix float32 and float16"):
        stridelens.explain(layer, (1, 2, 8, 8)).run(np.ones((1, 2, 8, 8), np.float32))
