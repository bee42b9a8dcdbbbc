"""Another operator or rank keeps what both have, and a note names the rest."""

import random

import pytest

from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers import editing, switching
from stridelens.ops.layers.layer import accepted
from stridelens.ops.layers.problem import Problem

GROUPED = Problem("nn.Conv2d(4, 6, 3, stride=2, padding=1, groups=2)", "2, 4, 9, 9")
SAME = Problem("nn.Conv2d(1, 1, 4, padding='same', padding_mode='reflect')", "1, 1, 8, 8")
TRANSPOSED = Problem("nn.ConvTranspose2d(2, 4, 3, 2, 1, 1)", "1, 2, 4, 5")
PAD = Problem("F.pad(x, (1, 3, 2, 0), value=7)", "1, 1, 5, 6", dtype="float64")
FIRST = Problem("keras.layers.MaxPooling2D(3, 2, 'same', 'channels_first')", "1, 3, 9, 9")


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
