"""ONNX's global and Lp pools and Resize, against its own node tests and ONNX Runtime."""

import warnings
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest

import stridelens
from tests.support import calls, placed_calls

pytestmark = pytest.mark.framework


OPERATORS = ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool", "LpPool", "Resize")
RESIZE_INPUTS = {"roi": np.float32, "scales": np.float32, "sizes": np.int64}
NOT_COVERED = ("cubic", "antialias", "tf_crop")


def test_onnxs_own_node_tests():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = [
            c
            for c in collect_testcases(None)
            if [n.op_type in OPERATORS for n in c.model.graph.node] == [True]
        ]
    passed = 0
    for case in cases:
        (node,), (((x, *others), (expected,)),) = case.model.graph.node, case.data_sets
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        attributes = {k: v.decode() if isinstance(v, bytes) else v for k, v in attributes.items()}
        given = [role for role, name in zip(RESIZE_INPUTS, node.input[1:], strict=False) if name]
        attributes |= {role: value.tolist() for role, value in zip(given, others, strict=True)}
        call = calls.written(f"onnx.{node.op_type}", **attributes)
        if any(word in case.name for word in NOT_COVERED):
            with pytest.raises(stridelens.Error, match="not covered"):
                stridelens.explain(call, x.shape)
            continue
        actual = stridelens.explain(call, x.shape).run(x)
        np.testing.assert_allclose(
            actual, expected, case.rtol, 1e-6, err_msg=case.name, strict=True
        )
        passed += 1
    assert passed >= 30


def in_runtime(call, x):
    name = call.removeprefix("onnx.").partition("(")[0]
    attributes = eval(call, {"onnx": SimpleNamespace(**{name: dict})})
    helper, arrays = onnx.helper, onnx.numpy_helper
    stored = [
        arrays.from_array(np.array(attributes.pop(k), t), k)
        for k, t in RESIZE_INPUTS.items()
        if k in attributes
    ]
    inputs = [key if stored[0].name == key else "" for key in RESIZE_INPUTS] if stored else []
    node = helper.make_node(name, ["x", *inputs], ["y"], **attributes)
    x_info, y_info = (
        helper.make_tensor_value_info("x", 1, x.shape),
        helper.make_empty_tensor_value_info("y"),
    )
    graph = helper.make_graph([node], "test", [x_info], [y_info], stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": x})[0]


def test_random_nodes_give_what_the_runtime_gives():
    wrong = []
    for case in (cases := calls.cases(placed_calls.onnx_placed, 800)):
        x, explained = calls.tensors(case)["x"], stridelens.explain(case["call"], case["shape"])
        ours, theirs = explained.run(x), in_runtime(case["call"], x)
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, 1e-4, 1e-4):
            wrong.append(case)
    assert cases and wrong == []
