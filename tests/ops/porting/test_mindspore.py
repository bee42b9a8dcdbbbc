"""Moving a layer between PyTorch and MindSpore. The shapes here are those of MindSpore 2.10."""

import numpy as np
import pytest

import stridelens
from stridelens.ops.layers import controls, reader
from stridelens.ops.porting.vectors import writing

IMAGE = (1, 3, 32, 32)
UP = "nn.ConvTranspose2d(3, 8, 3, 2, 1, 1, bias=False)"
UP_IN_MINDSPORE = "mindspore.nn.Conv2dTranspose(3, 8, 3, 2, 'pad', 1, 1)"


def row(call, system):
    return next(each for each in stridelens.compare(call, IMAGE) if each.system == system)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("nn.Conv2d(3, 8, 3)", 'gives (1, 8, 32, 32), because it defaults to pad_mode="same" and'),
        ("nn.Conv2d(3, 8, 1)", "gives other values, because it defaults to has_bias=False there."),
        ("nn.MaxPool2d(2)", "gives (1, 3, 31, 31), because it defaults to stride=1 there."),
        ("nn.Conv2d(3, 8, 3, padding=1)", 'raises ValueError. padding=1 needs pad_mode="pad"'),
        ("nn.Conv2d(3, 6, 3, groups=3)", "raises TypeError, because groups is called group there."),
        ("nn.Conv2d(3, 8, 3, padding_mode='reflect')", "it has no padding_mode there."),
        (
            "mindspore.nn.Conv2d(3, 8, 3)",
            "PyTorch as it is, nn.Conv2d(3, 8, 3) gives (1, 8, 30, 30)",
        ),
        ("mindspore.nn.AvgPool2d(2)", "gives (1, 3, 16, 16), because it defaults to stride=None"),
    ],
)
def test_compare_says_where_the_same_words_are_another_layer(call, words):
    assert words in stridelens.compare(call, IMAGE).verdict


@pytest.mark.parametrize("call", ["nn.MaxPool2d(2, 2)", "F.max_pool2d(x, 2)", UP])
def test_compare_is_silent_where_they_are_not(call):
    assert "Copied into" not in stridelens.compare(call, IMAGE).verdict


def test_output_padding_has_the_same_shape_and_other_values():
    for call, system in ((UP, "mindspore"), (UP_IN_MINDSPORE, "torch")):
        found = row(call, system)
        assert (found.output_shape, found.agrees) == ((1, 8, 64, 64), False)
    assert row("nn.ConvTranspose2d(3, 8, 2, 2, 0, 1, bias=False)", "mindspore").agrees
    assert "output_padding appends zeros" in stridelens.diff(UP, UP_IN_MINDSPORE, IMAGE).summary


def test_same_padding_needs_no_other_call_in_mindspore():
    stem = "keras.layers.Conv2D(8, 7, 2, 'same')"
    found = stridelens.translate(stem, (1, 32, 32, 3), to="mindspore")
    assert found == ["mindspore.nn.Conv2d(3, 8, 7, stride=2, has_bias=True)"]
    assert not any("hold where" in note for note in found.notes)


def test_a_translation_never_crops_with_a_constant_pad():
    found = stridelens.translate("nn.ConvTranspose1d(1, 1, 3, 2, 1, 1)", (1, 1, 8), to="mindspore")
    assert found[-1] == 'mindspore.ops.pad(x, (-1, 0), mode="replicate")'
    assert "only crops" in found.notes[0]
    assert "wrong values" in str(stridelens.explain("mindspore.ops.pad(x, (0, -1))", (1, 1, 4)))


def test_a_port_rejects_the_sizes_at_which_mindspore_changes_its_rule():
    code = stridelens.translate("mindspore.nn.AvgPool1d(3, 2, 'same')", (1, 1, 9), to="onnx").code
    assert "holds only where" in code


def test_nan_in_a_max_pool_is_not_guessed():
    x = np.array([[[1, np.nan, 2]]], np.float32)
    with pytest.raises(stridelens.Error, match="not covered"):
        stridelens.explain("mindspore.nn.MaxPool1d(3)", x.shape).run(x)
    assert np.isnan(stridelens.explain("mindspore.nn.MaxPool1d(3, 1, 'pad')", x.shape).run(x))
    layer = reader.read("mindspore.nn.MaxPool2d(2)", (1, 1, 4, 4))
    assert "nan" not in (vectors := "".join(writing.of_layer(layer))) and vectors


def test_the_controls_of_a_pad_that_lists_every_axis():
    request = reader.read_request("mindspore.nn.Pad(((0, 0), (1, 0), (1, 2), (3, 4)))", IMAGE)
    after = next(each for each in controls.rows(request) if each.label == "paddings after")
    assert [field.value for field in after.fields] == [2, 4]
    assert after.fields[0].change(request, 5)["paddings"] == ((0, 0), (1, 0), (1, 5), (3, 4))


def test_a_padding_control_sets_the_mode_that_it_needs():
    request = reader.read_request("mindspore.nn.MaxPool1d(3)", (1, 1, 8))
    padding = next(each for each in controls.rows(request) if each.label == "padding")
    changed = padding.fields[0].change(request, 1)
    assert str(changed.call) == 'mindspore.nn.MaxPool1d(kernel_size=3, pad_mode="pad", padding=1)'


def test_a_hint_keeps_the_number_of_axes():
    with pytest.raises(stridelens.Error, match=r"mindspore\.nn\.Conv2dTranspose"):
        stridelens.explain("mindspore.nn.ConvTranspose2d(3, 8, 3)", IMAGE)
