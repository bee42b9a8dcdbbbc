"""Text that holds more than the layer must not pass for the layer alone."""

import pytest

import stridelens

CONV, SHAPE = "nn.Conv2d(3, 4, 3)", (1, 3, 12, 12)
RESIZED = f"nn.Sequential(nn.Upsample(scale_factor=2), {CONV})"
ACTIVATED = f"nn.Sequential({CONV}, nn.Tanh())"


def test_compare_and_translate_say_so():
    assert "one layer of several" in str(stridelens.compare(RESIZED, SHAPE))
    for target in ("onnx", "torch"):
        assert "one layer of several" in stridelens.translate(RESIZED, SHAPE, to=target).notes[0]


@pytest.mark.parametrize("order", [1, -1])
def test_diff_says_so_and_rejects_an_input_that_it_cannot_make(order):
    assert "one layer of several" in stridelens.diff(*[ACTIVATED, CONV][::order], SHAPE).summary
    with pytest.raises(stridelens.Error, match=r"into \(1, 3, 24, 24\)"):
        stridelens.diff(*[RESIZED, CONV][::order], SHAPE)
