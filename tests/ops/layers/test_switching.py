"""Another operator or rank keeps what both have, and a note names the rest."""

import random

import numpy as np
import pytest

from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers import controls, editing, switching
from stridelens.ops.layers.layer import accepted
from stridelens.ops.layers.problem import Problem
from tests.support import frameworks, onnx_tools

GROUPED = Problem("nn.Conv2d(4, 6, 3, stride=2, padding=1, groups=2)", "2, 4, 9, 9")
SAME = Problem("nn.Conv2d(1, 1, 4, padding='same', padding_mode='reflect')", "1, 1, 8, 8")
TRANSPOSED = Problem("nn.ConvTranspose2d(2, 4, 3, 2, 1, 1)", "1, 2, 4, 5")
PAD = Problem("F.pad(x, (1, 3, 2, 0), value=7)", "1, 1, 5, 6", dtype="float64")
FIRST = Problem("keras.layers.MaxPooling2D(3, 2, 'same', 'channels_first')", "1, 3, 9, 9")
BILINEAR = Problem("nn.Upsample(scale_factor=3, mode='bilinear')", "1, 2, 4, 6")
CORNERS = Problem("nn.UpsamplingBilinear2d(size=(8, 18))", "1, 2, 4, 6")
REPEATED = Problem("keras.layers.UpSampling2D((2, 3))", "1, 4, 6, 2")
DOUBLING = Problem("keras.layers.Conv2DTranspose(1, 4, 2, 'same')", "1, 4, 6, 2")


@pytest.mark.parametrize(
    ("problem", "name", "output", "argument"),
    [
        (GROUPED, "nn.Conv3d", (2, 6, 2, 5, 5), "groups=2"),
        (GROUPED, "aclnnConvolution", (2, 6, 5, 5), "groups=2"),
        (GROUPED, "onnx.Conv", (2, 6, 5, 5), "group=2"),
        (GROUPED, "keras.layers.Conv2D", (2, 5, 5, 6), "groups=2"),
        (SAME, "nn.Conv1d", (1, 1, 8), 'padding="same", padding_mode="reflect"'),
        (TRANSPOSED, "nn.ConvTranspose1d", (1, 4, 10), "output_padding=1"),
        (TRANSPOSED, "onnx.ConvTranspose", (1, 4, 8, 10), "output_padding=[1, 1]"),
        (TRANSPOSED, "aclnnConvolution", (1, 4, 8, 10), "transposed=True"),
        (PAD, "onnx.Pad", (1, 1, 7, 10), "constant_value=7"),
        (PAD, "nn.ConstantPad1d", (1, 1, 10), "(1, 3), 7"),
        (PAD, "keras.ops.pad", (1, 7, 10, 1), "(2, 0), (1, 3)"),
        (FIRST, "keras.layers.MaxPooling1D", (1, 3, 5), "channels_first"),
        (FIRST, "onnx.MaxPool", (1, 3, 5, 5), "SAME_UPPER"),
        (FIRST, "tf.nn.max_pool2d", (1, 3, 5, 5), '"SAME", data_format="NCHW"'),
        (Problem("nn.Conv2d(1, 1, 3, 1, 2)", "1, 1, 4, 4"), "tf.nn.conv2d", (1, 6, 6, 1), "[2, 2]"),
        (Problem("nn.MaxPool2d(3, 2)", "1, 1, 8, 8"), "tf.nn.max_pool2d", (1, 3, 3, 1), "VALID"),
        (BILINEAR, "onnx.Resize", (1, 2, 12, 18), 'scales=[1, 1, 3, 3], mode="linear"'),
        (BILINEAR, "keras.layers.UpSampling2D", (1, 12, 18, 2), '3, interpolation="bilinear"'),
        (CORNERS, "F.interpolate", (1, 2, 8, 18), 'mode="bilinear", align_corners=True'),
        (REPEATED, "nn.Upsample", (1, 2, 8, 18), "scale_factor=(2, 3)"),
        (REPEATED, "nn.AdaptiveMaxPool2d", (1, 2, 8, 18), "(8, 18)"),
    ],
)
def test_what_both_have_is_kept(problem, name, output, argument):
    request, notes = switching.switched(problem.request(), OPERATORS[name], 2)
    assert (accepted(request).output_shape, notes) == (output, [])
    assert argument in str(request.call)
    assert request.dtypes == problem.request().dtypes


@pytest.mark.parametrize(
    ("problem", "name", "lost"),
    [
        (GROUPED, "nn.MaxPool2d", "6 output channels and groups=2"),
        (SAME, "keras.layers.Conv2D", "reflect padding"),
        (TRANSPOSED, "nn.Conv2d", "output_padding=1"),
        (PAD, "nn.MaxPool2d", "value=7 and pad=(1, 3, 2, 0)"),
        (FIRST, "nn.MaxPool2d", 'padding="same"'),
        (CORNERS, "keras.layers.UpSampling2D", "the sampling points"),
        (BILINEAR, "nn.UpsamplingNearest2d", 'mode="bilinear"'),
    ],
)
def test_a_note_names_the_rest(problem, name, lost):
    _, notes = switching.switched(problem.request(), OPERATORS[name], 2)
    assert notes == [f"Not carried over to {name}: {lost}."]


def test_every_operator_can_be_left_and_reached_even_from_an_invalid_call():
    rng, operators = random.Random(0), list(OPERATORS.values())
    rejected = [
        Problem(*texts).request()
        for texts in (
            ("nn.MaxPool2d('3', stride=(1, 2, 3))", "5"),
            ("nn.Conv2d(3, 'a', 0, padding='causal', groups=0)", "1, 2, 0, 4, 4, 4"),
            ("F.conv2d(x, w, padding=None)", "1, 2, 4, 4", "3"),
            ("F.pad(x, (1, 2, 3), mode=3)", "4"),
            ("keras.ops.pad(x, 'a')", "3, 4"),
        )
    ]
    for operator in operators:
        start = editing.starter(operator, rng.randint(1, 3))
        moves = [(start, rng.choice(operators)), (rng.choice(rejected), operator)]
        for request, target in [*moves, (GROUPED.request(), operator)]:
            switched, _ = switching.switched(request, target, rng.randint(1, 3))
            assert Problem.of(switched).layer().request.operator is target


@pytest.mark.parametrize(
    ("problem", "expected", "replaced"),
    [
        (Problem("nn.MaxPool2d(5, 4)", "1,3,20,x"), ("nn.AvgPool2d(5, stride=4)",), "shape"),
        (Problem("nn.MaxPool2d(13, 4)", "x"), ("nn.AvgPool2d(13, stride=4)",), "shape"),
        (Problem("nn.MaxPool2d(", "2,3,20,21"), ("2, 3, 20, 21",), "call"),
        (
            Problem("nn.MaxPool2d(5, 4)", "1,3,20,21", dtype="real"),
            ("nn.AvgPool2d(5, stride=4)", "1, 3, 20, 21"),
            "dtype",
        ),
    ],
)
def test_the_text_that_can_be_read_is_kept(problem, expected, replaced):
    target = OPERATORS["nn.AvgPool2d"]
    request, (note,) = switching.salvaged(problem, target, 2)
    switched = Problem.of(switching.switched(request, target, 2)[0])
    assert set(expected) <= {switched.call, switched.shape}
    assert note.startswith(f"The {replaced} ")


@pytest.mark.parametrize(("rank", "mode"), [(1, "linear"), (3, "trilinear")])
def test_a_resize_keeps_its_method_at_another_rank(rank, mode):
    request, notes = switching.switched(BILINEAR.request(), OPERATORS["nn.Upsample"], rank)
    assert (str(request.call), notes) == (f'nn.Upsample(scale_factor=3, mode="{mode}")', [])


@pytest.mark.framework
@pytest.mark.parametrize("size", ["scale_factor=3", "scale_factor=(1.5, 0.75)", "size=(7, 3)"])
@pytest.mark.parametrize(
    "mode", ["'nearest'", "'nearest-exact'", "'bilinear'", "'bilinear', align_corners=True"]
)
def test_a_resize_gives_the_same_values_in_onnx_and_back(size, mode):
    call, x = f"F.interpolate(x, {size}, mode={mode})", np.arange(40, dtype="f").reshape(1, 1, 5, 8)
    request, wanted = Problem(call, "1, 1, 5, 8").request(), frameworks.run_torch(call, x)
    for name, run in (("onnx.Resize", onnx_tools.run), ("nn.Upsample", frameworks.run_torch)):
        request, notes = switching.switched(request, OPERATORS[name], 2)
        assert not notes
        np.testing.assert_allclose(run(str(request.call), x), wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("call", "name", "kept", "lost"),
    [
        (
            "nn.Conv3d(1, 1, 3, dilation=2)",
            "mindspore.ops.Conv3DTranspose",
            "dilation=(1, 2, 2)",
            "dilation=2 on the depth axis",
        ),
        (
            "nn.Conv3d(1, 1, 3, padding=(1, 2, 1))",
            "nn.MaxPool3d",
            "padding=(1, 0, 1)",
            "padding=(1, 2, 1) on the height axis",
        ),
    ],
)
def test_a_setting_stays_on_the_axes_that_can_have_it(call, name, kept, lost):
    request, notes = switching.switched(Problem(call, "1,1,6,6,6").request(), OPERATORS[name], 3)
    assert kept in str(request.call) and notes == [f"Not carried over to {name}: {lost}."]


def test_a_transposed_same_leaves_its_crop():
    request, _ = switching.switched(DOUBLING.request(), OPERATORS["nn.ConvTranspose2d"], 2)
    assert str(request.call) == "nn.ConvTranspose2d(2, 1, 4, stride=2, padding=1)"


UPPER = "onnx.MaxPool(kernel_shape=[4, 3], auto_pad='SAME_UPPER')"
MINDSPORE = "mindspore.ops.Conv3DTranspose(1, 1, 3, stride=2, pad_mode='same')"


@pytest.mark.parametrize(
    ("call", "shape", "control", "value", "amounts"),
    [
        ("nn.Conv2d(1, 1, (3, 5), padding='same')", "1,1,8,8", "padding", "numbers", "=(1, 2)"),
        ("nn.Conv2d(1, 1, 4, padding='same')", "1,1,8,8", "padding", "numbers", "padding=1"),
        ("nn.Conv2d(1, 1, 3, padding='valid')", "1,1,8,8", "padding", "numbers", "(1, 1, 3)"),
        (UPPER, "1,1,8,8", "auto_pad", "NOTSET", "pads=[1, 1, 2, 1])"),
        (UPPER, "1,1,8,8", "pads before 0/2", 0, "pads=[0, 1, 2, 1])"),
        (MINDSPORE, "1,1,2,2,2", "pad_mode", "pad", "pad=(0, 1, 0, 1, 0, 1)"),
    ],
)
def test_a_named_padding_becomes_its_amounts(call, shape, control, value, amounts):
    request = Problem(call, shape).request()
    fields = [*controls.options(request), *(f for r in controls.rows(request) for f in r.fields)]
    changed = next(field for field in fields if field.id == control).change(request, value)
    assert amounts in str(changed.call) and accepted(changed)
