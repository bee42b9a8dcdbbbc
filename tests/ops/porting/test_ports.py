"""Translations and ports, run in the real target and held to the real source's values."""

import numpy as np
import pytest

import stridelens
from stridelens.ops.layers import reader
from stridelens.ops.porting import translation
from stridelens.ops.porting.programs import ports
from tests.support import frameworks, onnx_tools, programs, record

pytestmark = pytest.mark.framework


RUNNERS = {"torch": frameworks.run_torch, "onnx": onnx_tools.run}
RESNET_STEM = "keras.layers.Conv2D(64, 7, 2, 'same')"


def assert_recorded(actual, case, target):
    expected = np.array(case["values"], float).reshape(case["output_shape"])
    assert actual.shape == expected.shape, case["call"]
    actual = actual.astype(float)
    if (
        target != "torch" or "mindspore" in case["call"]
    ):  # their stand-ins for a window that reads no input
        actual, expected = np.maximum(actual, -3e38), np.maximum(expected, -3e38)
        expected = np.where(np.isnan(expected) & (actual == 0), 0, expected)
    np.testing.assert_allclose(actual, expected, 2e-3, 1e-4, err_msg=case["call"])


@pytest.mark.parametrize("target", RUNNERS)
@pytest.mark.parametrize("source", programs.SOURCES + programs.MINDSPORE_SOURCES)
def test_a_port_made_for_one_size_runs_at_another(source, target):
    cases, ported = list(programs.recorded(source, 100)), 0
    for index, (case, layer) in enumerate(cases):
        if code := programs.port_made_elsewhere(layer, target, 1 + index % 2):
            assert_recorded(programs.run_port(code, case), case, target)
            ported += 1
    assert ported > 0.7 * len(cases) > 20


@pytest.mark.parametrize("target", RUNNERS)
@pytest.mark.parametrize("source", programs.SOURCES + programs.MINDSPORE_SOURCES)
def test_the_short_form(source, target):
    translated = 0
    for case, layer in programs.recorded(source, 100):
        if "dtype" not in case and (found := programs.short_form(layer, target, case)):
            assert_recorded(programs.run_short_form(found, RUNNERS[target], case), case, target)
            translated += 1
    assert translated > 15 or source.startswith(target)


@pytest.mark.parametrize("target", programs.RECORDED_TARGETS)
def test_what_ran_where_it_was_recorded(target):
    runs = list(programs.recorded_ports(target))
    assert len(runs) > 300
    for (case, digest, _), line in zip(runs, record.load(f"{target}-ports"), strict=True):
        assert line["digest"] == digest, "the code has changed; record it again"
        assert "values" in line, case["call"]
        assert_recorded(np.array(line["values"], float).reshape(line["output_shape"]), case, target)


@pytest.mark.parametrize(
    ("call", "to"),
    [
        ("nn.MaxPool1d(3, 2, 1, ceil_mode=True)", "onnx"),
        ("nn.MaxPool1d(2, 5, 1, ceil_mode=True)", "onnx"),
        ("nn.AvgPool1d(4, 3, 1, ceil_mode=True, count_include_pad=False)", "onnx"),
        ("nn.AvgPool1d(3, 2, 1, ceil_mode=True)", "onnx"),
        ("onnx.MaxPool(kernel_shape=[5], strides=[3], auto_pad='SAME_LOWER')", "torch"),
        ("onnx.AveragePool(kernel_shape=[3], strides=[2], auto_pad='SAME_UPPER')", "torch"),
    ],
)
def test_the_sizes_named_are_those_at_which_the_real_frameworks_agree(call, to):
    source = RUNNERS["torch" if to == "onnx" else "onnx"]
    for made_for in (20, 21, 22):
        found = translation.translate(reader.read(call, (1, 1, made_for)), to)
        for size in range(8, 26):
            x = y = np.random.default_rng(size).normal(size=(40, 1, size)).astype(np.float32)
            for step in found.calls:
                y = RUNNERS[to](step, y)
            expected = source(call, x)
            agree = y.shape == expected.shape and np.allclose(y, expected, atol=1e-6)
            assert agree == (size in found.sizes[0]), (found.calls, size)


@pytest.mark.parametrize(("size", "parity"), [(225, "odd"), (224, "even")])
def test_the_short_form_says_where_it_holds(size, parity):
    found = stridelens.translate(RESNET_STEM, (1, size, size, 3), to="torch")
    assert isinstance(found, list)
    assert f"the height is {parity} and the width is {parity}" in found.notes[0]
    assert "(N, H, W, C) -> (N, C, H, W)" in found.code
    assert "(kH, kW, in, out) -> (out, in, kH, kW)" in found.code


def test_a_port_that_cannot_hold_everywhere_says_so_and_rejects_other_sizes():
    call = "onnx.ConvTranspose(strides=[2], output_shape=[8])"
    code = stridelens.translate(call, (1, 1, 4), weight=(1, 1, 3), to="torch").code
    port, weight = programs.executed(code)[0]["port"], np.ones((1, 1, 3))
    assert port(np.ones((1, 1, 4)), weight).shape == (1, 1, 8)
    with pytest.raises(ValueError, match="only where the length is 4"):
        port(np.ones((1, 1, 5)), weight)


def test_no_code_where_the_runtime_has_no_kernel():
    with pytest.raises(stridelens.Error, match="no float64 kernel"):
        ports.code_of([reader.read("nn.Conv1d(1, 1, 2)", (1, 1, 4), dtype="float64")], "onnx")


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("nn.AdaptiveMaxPool1d(3)", (1, 1, 8)),
        ("nn.AdaptiveAvgPool1d(3)", (1, 1, 8)),
        ("nn.LPPool1d(2, 2)", (1, 1, 8)),
        ("nn.Upsample(scale_factor=2)", (1, 1, 8)),
        ("nn.Unfold(2)", (1, 1, 4, 4)),
        ("nn.Fold(4, 2)", (1, 4, 9)),
        ("nn.MaxUnpool1d(2)", (1, 1, 8)),
    ],
)
def test_what_is_not_listed_is_not_covered(call, shape):
    with pytest.raises(stridelens.Error, match="not covered"):
        stridelens.compare(call, shape)
    for target in ("onnx", "keras"):
        with pytest.raises(stridelens.Error, match="not covered"):
            stridelens.translate(call, shape, to=target)
