"""Single cases on which a framework surprises. The numbers are the real framework's."""

import re

import numpy as np
import pytest

import stridelens
from stridelens.ops.compute import kernels
from stridelens.ops.layers import reader
from stridelens.ops.porting.systems import SYSTEMS

UPPER = "auto_pad='SAME_UPPER'"


def rows(call, size, kernel=None):
    found = stridelens.compare(f"onnx.{call}", (1, 1, size), weight=kernel and (1, 1, kernel))
    return {row.system: row for row in found}


@pytest.mark.parametrize(
    ("call", "size", "kernel", "specified", "runtime", "inferred"),
    [
        (f"MaxPool(kernel_shape=[3], dilations=[2], {UPPER})", 8, None, 8, 6, 8),
        ("MaxPool(kernel_shape=[2], strides=[2], auto_pad='VALID', ceil_mode=1)", 5, None, 2, 3, 3),
        (f"ConvTranspose(strides=[3], {UPPER})", 4, 2, 12, 11, 11),
        (f"ConvTranspose(strides=[2], output_padding=[1], {UPPER})", 3, 3, 6, 6, 7),
        (f"Conv(dilations=[2], {UPPER})", 8, 3, 8, None, 8),
    ],
)
def test_onnx_sizes(call, size, kernel, specified, runtime, inferred):
    found = rows(call, size, kernel)
    sizes = [(found[name].output_shape or [None])[-1] for name in ("onnxruntime", "onnx-infer-22")]
    assert sizes == [runtime, inferred]
    explained = stridelens.explain(f"onnx.{call}", (1, 1, size), weight=kernel and (1, 1, kernel))
    assert explained.output_shape[-1] == specified
    assert ("ONNX Runtime" in explained.summary) == (runtime != specified)
    assert ("inference declares" in explained.summary) == (inferred != specified)
    assert not kernel or found["onnx-same-upper"].agrees


def test_the_runtime_shifts_same_windows_when_the_stride_passes_the_kernel():
    call = f"AveragePool(kernel_shape=[1], strides=[3], {UPPER})"
    layer, x = reader.read(f"onnx.{call}", (1, 1, 6)), np.arange(6.0).reshape(1, 1, 6)
    in_runtime = SYSTEMS["onnxruntime"].apply(layer.plan, layer.request)
    assert [kernels.run(plan, x).ravel().tolist() for plan in (layer.plan, in_runtime)] == [
        [0, 3],
        [1, 4],
    ]
    assert not rows(call, 6)["onnxruntime"].agrees


def test_the_runtime_cuts_a_dilated_average_short_where_same_padding_is_negative():
    call = f"AveragePool(kernel_shape=[2], strides=[3], dilations=[2], {UPPER}, ceil_mode=1)"
    layer, x = reader.read(f"onnx.{call}", (1, 1, 15)), np.arange(1.0, 16).reshape(1, 1, 15)
    in_runtime = SYSTEMS["onnxruntime"].apply(layer.plan, layer.request)
    assert kernels.run(in_runtime, x).ravel().tolist() == [2, 5, 8, 11, 13]
    row = rows(call, 15)["onnxruntime"]
    assert (row.output_shape, row.agrees) == ((1, 1, 5), False)
    assert "cuts its last window short" in stridelens.explain(f"onnx.{call}", x.shape).summary


def test_a_rule_that_is_not_modelled_is_not_called_a_lack_of_a_result():
    table = str(stridelens.compare("nn.AvgPool2d(3, padding=1, divisor_override=2)", (1, 1, 8, 8)))
    assert re.search(r"paddle +unknown .*Not modelled", table)
    assert re.search(r"onnxruntime +none ", table)


def test_no_onnx_tool_raises_for_a_window_that_almost_fits():
    call = "AveragePool(kernel_shape=[3], strides=[2])"
    with pytest.raises(stridelens.Error, match=r"gives \(1, 1, 1\).*declares \(1, 1, 1\)") as error:
        stridelens.explain(f"onnx.{call}", (1, 1, 2))
    assert error.value.raises is None
    assert rows(call, 2)["onnxruntime"].output_shape == (1, 1, 1)


@pytest.mark.parametrize(
    ("call", "options", "raises"),
    [
        ("ConvTranspose(output_shape=[1, 1, 5])", {"weight": (1, 1, 2)}, "InferenceError"),
        ("MaxPool(kernel_shape=[2], opset=11)", {"dtype": "int8"}, "InferenceError"),
        ("MaxPool(kernel_shape=[2], opset=99)", {}, "Fail"),
    ],
)
def test_onnx_errors(call, options, raises):
    with pytest.raises(stridelens.Error) as error:
        stridelens.explain(f"onnx.{call}", (1, 1, 4), **options)
    assert error.value.raises == raises


def test_run_is_claimed_only_for_a_kind_that_was_run():
    def evidence(call, shape):
        return {row.system: row.evidence for row in stridelens.compare(call, shape)}

    assert evidence("nn.Conv1d(1, 1, 3, padding=1)", (1, 1, 8))["paddle"] == "run"
    assert (
        evidence("nn.Conv1d(1, 1, 3, 1, 1, padding_mode='reflect')", (1, 1, 8))["paddle"] == "read"
    )
    assert evidence("nn.MaxPool1d(3, dilation=2)", (1, 1, 8))["paddle"] == "read"


def test_one_pair_pads_every_axis_in_keras():
    assert stridelens.explain("keras.ops.pad(x, (1, 2))", (3, 4)).output_shape == (6, 7)


@pytest.mark.parametrize(
    ("arguments", "given", "kept"),
    [
        ("2", "uint8", "uint8"),
        ("2", "float64", "float32"),
        ("2, dtype='float64'", "float64", "float64"),
        ("2, dtype=tf.float16", "float32", "float16"),
        ("2, dtype=policy", "float32", "float32"),
    ],
)
def test_keras_casts_floats_to_its_own_dtype(arguments, given, kept):
    layer = stridelens.explain(f"keras.layers.MaxPooling2D({arguments})", (1, 4, 4, 1))
    assert layer.run(np.ones((1, 4, 4, 1), given)).dtype == kept


@pytest.mark.parametrize("value", ["act", "self.act", "config['act']", "chosen()"])
@pytest.mark.parametrize(
    ("setting", "assumption"),
    [("activation", "assumed to keep its input's shape"), ("dtype", "dtype is not known")],
)
def test_a_keras_setting_that_no_shape_needs_may_be_unknown(setting, assumption, value):
    call = f"keras.layers.Conv2D(2, 3, {setting}={value})"
    assert stridelens.explain(call, (1, 4, 4, 1)).output_shape == (1, 2, 2, 2)
    found = stridelens.trace(f"model = keras.Sequential([{call}])", (1, 4, 4, 1))
    assert found.output_shape == (1, 2, 2, 2)
    assert assumption in found.summary
