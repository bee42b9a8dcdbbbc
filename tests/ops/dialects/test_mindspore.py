"""Each error on MindSpore's page, and each place where the operator departs from the page."""

import numpy as np
import pytest

import stridelens
from tests.support.calls import written

USUAL = {"in_channel": 2, "out_channel": 2, "kernel_size": 3}


def explain(shape=(1, 2, 3, 3, 3), weight=None, dtype=None, applied="", **changes):
    call = written("ops.Conv3DTranspose", **USUAL | changes) + applied
    return stridelens.explain(call, shape, weight=weight, dtype=dtype)


REJECTED = {
    "TypeError": [
        *({name: 2.0} for name in ("in_channel", "out_channel", "group")),
        *(
            {name: [1, 1, 1]}
            for name in ("kernel_size", "stride", "pad", "dilation", "output_padding")
        ),
        {"kernel_size": True},
        {"stride": 1.0},
        {"dtype": "float64"},
        {"dtype": "int32"},
        {"dtype": "float16, float32"},
        {"applied": "(x, w, b)"},
    ],
    "ValueError": [
        *({name: 0} for name in ("in_channel", "out_channel", "kernel_size", "stride", "dilation")),
        {"pad_mode": "pad", "pad": -1},
        {"pad_mode": "full"},
        {"pad_mode": "pad", "pad": (1, 1, 1)},
        {"pad_mode": "same", "pad": 1},
        {"pad": (0, 0, 0, 0, 0, 1)},
        {"data_format": "NDHWC"},
        {"shape": (2, 3, 3, 3)},
        {"weight": (2, 2, 3, 3)},
        {"weight": (2, 2, 2, 3, 3)},
        {"dilation": 2},
        {"mode": 2},
        {"stride": 2, "output_padding": 1},
        {"pad_mode": "pad", "stride": 2, "output_padding": 2},
        {"kernel_size": (7, 7, 8)},
        {"stride": (257, 1, 1)},
        {"out_channel": 3, "group": 2},
    ],
    "RuntimeError": [
        {"in_channel": 3, "group": 2, "shape": (1, 3, 3, 3, 3)},
        {"pad_mode": "pad", "pad": 3},
        {"pad_mode": "pad", "dilation": (1, 2, 2), "output_padding": (0, 1, 0)},
    ],
}


@pytest.mark.parametrize(
    ("raises", "changes"), [(r, c) for r, cases in REJECTED.items() for c in cases], ids=str
)
def test_errors(raises, changes):
    with pytest.raises(stridelens.Error) as raised:
        explain(**changes)
    assert raised.value.raises == raises


def test_limits_are_inclusive():
    assert explain(kernel_size=7, stride=(256, 1, 1)).output_shape == (1, 2, 768, 9, 9)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pad_mode": "same", "stride": 2}, "at the tail, not the front"),
        ({"group": 2}, "not out_channel // group"),
        ({"group": 2}, "On Ascend, the documentation allows one group"),
        ({"pad_mode": "pad", "stride": 2, "output_padding": 1}, "Atlas A2 does not support"),
        ({"pad_mode": "SAME"}, "ignores letter case"),
        ({"stride": 4}, "zeros are appended"),
        ({"pad_mode": "pad", "pad": (1, 0, 0, 0, 0, 0)}, "not 2 × pad[i]"),
    ],
)
def test_a_note_marks_each_departure_from_the_page(changes, words):
    assert words in explain(**changes).summary


def test_no_note_where_the_page_is_right():
    assert explain(pad_mode="pad", pad=1, stride=2).to_dict()["notes"] == []


def test_positional_order_is_the_operators_own():
    explained = stridelens.explain("ops.Conv3DTranspose(1, 1, 3, 1, 'same', 0, 2)", (1, 1, 2, 2, 2))
    assert explained.output_shape == (1, 1, 4, 4, 4)
    assert "mode, pad_mode, pad, stride" in explained.summary


def test_float16_stays_float16_and_a_bias_is_rejected_at_run():
    x, w = np.ones((1, 2, 3, 3, 3), np.float16), np.ones((2, 2, 3, 3, 3), np.float16)
    assert explain().run(x, w).dtype == np.float16
    with pytest.raises(stridelens.Error) as raised:
        explain().run(x, w, np.ones(2, np.float16))
    assert raised.value.raises == "TypeError"


@pytest.mark.parametrize(
    ("call", "length"),
    [
        ("mindspore.mint.nn.functional.interpolate(x, scale_factor=0.7)", 63),
        ("mindspore.ops.interpolate(x, scale_factor=0.7, recompute_scale_factor=True)", 62),
    ],
)
def test_a_scale_that_reaches_the_kernel_is_a_float32(call, length):
    assert stridelens.explain(call, (1, 1, 90)).output_shape == (1, 1, length)


@pytest.mark.parametrize(
    "printed",
    [
        "MaxPool2d(kernel_size=3, stride=2, pad_mode=PAD)",  # of a layer with padding=1
        "MaxPool1d(kernel_size=(1, 3), stride=(1, 2), pad_mode=VALID)",
        "Conv2d<input_channels=3, output_channels=8, kernel_size=(3, 3), stride=(1, 1)>",
    ],
)
def test_a_printed_cell_is_not_read_as_it_hides_settings(printed):
    with pytest.raises(stridelens.Error, match="Paste its source"):
        stridelens.explain(printed, (1, 3, 8, 8))
