"""Each snippet of the Code tab runs in its framework, and gives what the Values tab shows."""

import numpy as np
import pytest

from stridelens.ops.compute import kernels
from stridelens.ops.compute.samples import INPUTS, Tensors
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers import editing, reader
from stridelens.ops.layers.layer import Layer
from stridelens.ops.porting.programs import snippets
from tests.support import calls, placed_calls, programs, record, replay

pytestmark = pytest.mark.framework


def shown(tensors):
    return kernels.run(tensors.plan, *tensors.whole())


def check(layer, **choices):
    tensors = Tensors(layer.plan, **choices)
    found, expected = snippets.snippet(layer, tensors), kernels.named(shown(tensors))
    names, printed = programs.executed(found.text, found.stored)
    assert f"# {printed.splitlines()[0]}\n" in found.text
    tolerance = {"float16": 4e-3, "bfloat16": 2e-2}.get(layer.plan.output_dtype, 1e-4)
    actual, values = (a.astype(float) for a in (programs.as_array(names["y"]), expected["values"]))
    if "-FLT_MAX" in found.text.replace("−", "-") or "lowest finite" in found.text:
        actual, values = (np.maximum(each, -3e38) for each in (actual, values))
    np.testing.assert_allclose(actual, values, tolerance, tolerance, err_msg=found.text)
    if "print(indices)" in found.text and "indices" in expected:
        reads_input = values > (-3e38 if expected["values"].dtype.kind == "f" else values.min())
        assert (programs.as_array(names["indices"]) == expected["indices"])[reads_input].all()
    return found


@pytest.mark.parametrize(
    "generator",
    [
        *(calls.torch_pool, calls.torch_pad, calls.torch_conv, *placed_calls.TORCH),
        *(calls.onnx_node, placed_calls.onnx_placed),
    ],
)
def test_random_calls(generator):
    layers = list(programs.layers(generator, 250 if "onnx" in generator.__name__ else 50))
    assert len(layers) > 20
    for layer in layers:
        check(layer)


def test_a_first_case_of_every_operator_that_is_installed():
    installed = [op for op in OPERATORS.values() if op.name.startswith(("nn", "F", "onnx", "acl"))]
    assert len(installed) > 80
    for operator in installed:
        check(Layer.of(editing.starter(operator, 2)))


@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        ("onnx.MaxPool(kernel_shape=[2])", "bfloat16"),
        ("onnx.AveragePool(kernel_shape=[2])", "float64"),
        ("onnx.Pad(pads=[0, 0, 1, 0, 0, 2], constant_value=3, opset=10)", None),
        ("onnx.Pad(pads=[0, 0, 1, 0, 0, 2], opset=1)", None),
        ("onnx.Pad(pads=[0, 0, 1, 0, 0, 2])", "bfloat16"),
        ("onnx.MaxPool(kernel_shape=[3], dilations=[2], auto_pad='SAME_UPPER')", None),
        ("onnx.MaxPool(kernel_shape=[3], opset=29)", None),
        ("onnx.LpPool(kernel_shape=[3], dilations=[2], auto_pad='SAME_LOWER')", None),
        ("nn.Conv1d(1, 2, 3)", "bfloat16"),
        ("nn.Conv1d(1, 2, 3)", "int64"),
    ],
)
def test_dtypes_and_opsets(call, dtype):
    check(reader.read(call, (1, 1, 8), dtype=dtype))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "hifloat8"])
def test_ascends_formats(dtype):
    check(reader.read("aclnnConvolution(x, w)", (1, 1, 8), (1, 1, 3), dtype), values="fractions")


@pytest.mark.parametrize("values", INPUTS)
def test_each_kind_of_sample(values):
    check(reader.read("nn.MaxPool2d(2, 1)", (1, 1, 5, 6)), values=values, seed=4)


def test_own_data_is_written_out_if_small_and_handed_over_if_large():
    rng = np.random.default_rng(0)
    for size, stored in ((4, set()), (40, {"x"})):
        layer = reader.read("nn.Conv2d(1, 1, 2)", (1, 1, size, size))
        x, weight = rng.normal(size=(1, 1, size, size)), rng.normal(size=(1, 1, 2, 2))
        assert set(check(layer, own_input=x, own_weight=weight).stored) == stored


def test_tensors_too_large_to_hand_over_still_give_a_script():
    layer = reader.read("nn.MaxPool1d(2)", (1, 1, 10**9))
    found = snippets.snippet(layer, Tensors(layer.plan))
    assert "checks the shape" in found.text
    assert not found.stored


@pytest.mark.parametrize("name", programs.SNIPPETS)
def test_recorded_runs(name):
    runs = list(programs.snippet_runs(name))
    assert len(runs) > 20
    for (tensors, digest, _), line in zip(runs, record.load(name), strict=True):
        assert line["digest"] == digest, "the snippets have changed; record them again"
        replay.assert_values(kernels.values_of(shown(tensors)), line | {"call": digest})
