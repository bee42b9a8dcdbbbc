"""Holding stridelens to one recorded case."""

import numpy as np
import pytest

import stridelens
from stridelens.ops.base.wording import FLT_MAX
from stridelens.ops.compute import kernels
from stridelens.ops.layers import reader
from stridelens.ops.porting import comparison
from stridelens.ops.porting.systems import SYSTEMS

from . import calls


def assert_values(actual, case, where=...):
    expected = np.array(case["values"], float).reshape(case["output_shape"])
    tolerance = 2e-3 if actual.dtype == np.float16 else 1e-5
    assert actual.shape == expected.shape, case["call"]
    np.testing.assert_allclose(
        actual[where], expected[where], tolerance, 1e-5, err_msg=case["call"]
    )


def _reads_input(case):
    ones = np.ones(case["shape"], np.float32)
    return kernels.values_of(stridelens.explain(case["call"], case["shape"]).run(ones)) == 1


def check_call(case):
    def explained():
        return stridelens.explain(
            case["call"], case["shape"], weight=case.get("weight"), dtype=case.get("dtype")
        )

    if "raises" in case:
        with pytest.raises(stridelens.Error) as refusal:
            explained()
        # ONNX Runtime has exception types of its own; the dialect names those of the checker.
        assert refusal.value.raises == case["raises"] or case["call"].startswith("onnx."), case[
            "call"
        ]
        return
    try:
        explanation = explained()
    except stridelens.Error as error:
        # An empty transposed convolution is an error on PyTorch's own kernels, but not on oneDNN.
        empty = "ranspose" in case["call"] and 0 in case["output_shape"]
        assert empty or "PyTorch's result is undefined" in str(error), case["call"]
        return
    assert explanation.output_shape == tuple(case["output_shape"]), case["call"]
    tensors = calls.tensors(case)
    result = explanation.run(**tensors)
    values = kernels.values_of(result)
    assert values.dtype == tensors["x"].dtype
    if case["call"].startswith("onnx.MaxPool"):
        values = np.maximum(values, -FLT_MAX)  # the runtime's stand-in for −∞
    if "ONNX Runtime leaves out cells past the edge" in explanation.summary:
        plan = SYSTEMS["onnxruntime"].apply(explanation._layer.plan)
        values = kernels.run(plan, **tensors)
    # ONNX Runtime gives 0 for the 0 / 0 of an average that reads no input.
    assert_values(
        values, case, ~np.isnan(values) if case["call"].startswith("onnx.Average") else ...
    )
    if "indices" in case:
        meaningful = _reads_input(case)
        expected = np.reshape(case["indices"], values.shape)
        np.testing.assert_array_equal(result[1][meaningful], expected[meaningful], case["call"])


def check_system(system, case):
    row = next(r for r in stridelens.compare(case["call"], case["shape"]) if r.system == system)
    if "raises" in case or min(case["output_shape"]) < 1:
        assert row.output_shape is None or 0 in row.output_shape, case["call"]
        return
    assert row.output_shape == tuple(case["output_shape"]), case["call"]
    if not SYSTEMS[system].shape_only:
        plan = SYSTEMS[system].apply(
            comparison.plan_of(reader.read_request(case["call"], case["shape"]))
        )
        assert_values(kernels.run(plan, **calls.tensors(case)), case)
