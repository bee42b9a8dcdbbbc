"""Holding stridelens to one recorded case."""

import re
from collections import Counter

import numpy as np
import pytest

import stridelens
from stridelens.ops.base.wording import FLT_MAX
from stridelens.ops.compute import kernels
from stridelens.ops.dialects.unsupported import Unmodelled, Unsupported
from stridelens.ops.layers import reader
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.porting import comparison
from stridelens.ops.porting.evidence import traits_of
from stridelens.ops.porting.operations import operation_of
from stridelens.ops.porting.systems import SYSTEMS

from . import calls, onnx_tools


def assert_values(actual, case):
    expected = np.array(case["values"], float).reshape(case["output_shape"])
    tolerance = 2e-3 if actual.dtype == np.float16 else 1e-5
    assert actual.shape == expected.shape, case["call"]
    np.testing.assert_allclose(actual, expected, tolerance, 1e-5, err_msg=case["call"])


def _request(case):
    return reader.read_request(case["call"], case["shape"], case.get("weight"), case.get("dtype"))


def _explained(case):
    return stridelens.explain(
        case["call"], case["shape"], weight=case.get("weight"), dtype=case.get("dtype")
    )


def _error_of(case):
    with pytest.raises(stridelens.Error) as raised:
        _explained(case)
    return raised.value


def _is_undefined(case):
    """A circular pad wider than what a crop leaves makes PyTorch return stale memory."""
    if "ircular" not in case["call"] or "Conv" in case["call"]:
        return False
    pads = re.search(r"\((-?\d+(?:, -?\d+)+)\)", case["call"])
    flat = [int(number) for number in pads[1].split(",")] if pads else []
    pairs = zip(case["shape"][::-1], flat[::2], flat[1::2], strict=False)
    return any(max(a, b) > size + min(a, 0) + min(b, 0) for size, a, b in pairs)


def _check_result(case, result):
    values = kernels.values_of(result)
    assert values.dtype == case.get("output_dtype", case.get("dtype", "float32")), case["call"]
    assert_values(values, case)
    if "indices" in case:
        # A window that reads no input gives the lowest number, and an index that means nothing.
        lowest = np.iinfo(values.dtype).min if values.dtype.kind in "iu" else -FLT_MAX
        meaningful = ~(np.array(case["values"], float) <= lowest * (1 - 1e-5))
        expected = np.array(case["indices"])[meaningful]
        np.testing.assert_array_equal(result[1].ravel()[meaningful], expected, case["call"])


def check_call(case):
    if "inferred" in case:
        _check_node(case)
    elif "raises" in case:
        assert _error_of(case).raises == case["raises"], case["call"]
    elif _is_undefined(case) or ("nspose" in case["call"] and _is_empty_in_torch(case)):
        _error_of(case)
    else:
        explanation = _explained(case)
        assert explanation.output_shape == tuple(case["output_shape"]), case["call"]
        _check_result(case, explanation.run(**calls.tensors(case)))


def check_mindspore_call(case):
    """False where stridelens says that it does not know, or MindSpore could not be asked."""
    if case.get("unasked"):
        return False
    try:
        explanation = _explained(case)
    except stridelens.Error as error:
        if not (error.raises and getattr(error, "certain", True)):
            return False
        assert error.raises == case.get("raises"), case["call"]
        return True
    assert "raises" not in case, case["call"]
    assert explanation.output_shape == tuple(case["output_shape"]), case["call"]
    if "values" in case:
        given = calls.tensors(case)
        if "has_bias=False" in case["call"]:
            given.pop("bias", None)
        _check_result(case, explanation.run(**given))
    return True


def _is_empty_in_torch(case):
    """An empty transposed convolution is an error on PyTorch's own kernels, but not on oneDNN."""
    return case["call"].startswith(("nn.", "F.")) and 0 in case["output_shape"]


def _same_values(one, other):
    if "values" not in other or tuple(one["output_shape"]) != tuple(other["output_shape"]):
        return False
    first, second = (np.array(each["values"], float) for each in (one, other))
    return np.allclose(first, second, 2e-3, 1e-5, equal_nan=True)


def _check_node(case):
    """A node that ONNX's checker and shape inference let through."""
    call, runtime, request = case["call"], case["runtime"], _request(case)
    try:
        plan = request.operator.lower(request)
    except InvalidCall as rejected:
        assert (
            rejected.raises == runtime.get("raises") or runtime.get("raises") == "NotImplemented"
        ), call
        assert "raises" in runtime or not onnx_tools.is_allowed(call, case["shape"]), call
        plan = rejected.plan
    else:
        if "values" in case:
            _check_result(case, _explained(case).run(**calls.tensors(case)))
            assert plan.notes or _same_values(case, runtime), call
        else:
            assert "Pad" in call and plan.output_shape == tuple(case["inferred"]) and plan.notes, (
                call
            )
    if plan is None or "Pad" in call:
        return
    _check_row("onnxruntime", case, runtime)
    opset = re.search(r"opset=(\d+)", call)
    inference = "onnx-infer-21" if opset and int(opset[1]) < 22 else "onnx-infer-22"
    whole = len(case["inferred"]) == len(case["shape"]) and min(case["inferred"]) >= 0
    _check_row(inference, case, {"output_shape": case["inferred"]} if whole else {"raises": ""})


def _check_row(system, case, outcome):
    """Whether the row states a result or an error, and not only that it has no model."""
    request = _request(case)
    try:
        plan = SYSTEMS[system].apply(comparison.plan_of(request), request)
    except Unmodelled:
        return False
    except Unsupported:
        assert "raises" in outcome or min(outcome["output_shape"]) < 1, (system, case["call"])
        return True
    row = next(row for row in comparison.compare(request) if row.system == system)
    assert row.output_shape == plan.output_shape
    if "raises" in outcome:
        assert 0 in row.output_shape, (system, case["call"])
        return True
    assert row.output_shape == tuple(outcome["output_shape"]), (system, case["call"])
    if not SYSTEMS[system].shape_only:
        _check_result(case | outcome, kernels.run(plan, **calls.tensors(case)))
    return True


def check_system(system, cases):
    """Each answer is the system's own, and each kind of layer marked as run was run."""
    seen = Counter()
    for case in cases:
        try:
            plan = comparison.plan_of(_request(case))
        except stridelens.Error:
            continue  # its own framework has no geometry for it, so there is no row
        if case.get("unasked"):
            assert not SYSTEMS[system].was_run(plan), case["call"]
        elif _check_row(system, case, case):
            seen.update((operation_of(plan), trait) for trait in traits_of(plan))
    claimed = [(operation, t) for operation, traits in SYSTEMS[system].ran.items() for t in traits]
    assert claimed
    assert not [kind for kind in claimed if seen[kind] < 3]
