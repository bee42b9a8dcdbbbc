"""Every dialect and system against what the real framework did."""

import pytest

from tests.support import record, replay, systems

MINDSPORES = [name for name in record.DIALECTS if name.startswith("mindspore-")]


# PyTorch works out what ONNX's specification allows.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.framework if name == "onnx" else ())
        for name in record.DIALECTS
        if name not in MINDSPORES
    ],
)
def test_dialect_matches_its_recording(name):
    cases = record.load(name)
    assert len(cases) == record.DIALECTS[name][2]
    for case in cases:
        replay.check_call(case)


@pytest.mark.parametrize("name", MINDSPORES)
def test_mindspore_matches_its_recording_or_says_that_it_does_not_know(name):
    cases = record.load(name)
    assert len(cases) == record.DIALECTS[name][2]
    answered = list(filter(replay.check_mindspore_call, cases))
    is_mint = name.endswith("mint")
    assert len(answered) > (0.65 if is_mint else 0.9) * len(cases)
    assert sum("raises" in case for case in answered) >= (3 if is_mint else 30)


def test_onnxs_recording_holds_each_kind_of_error():
    cases = record.load("onnx")
    assert {"ValidationError", "InferenceError"} <= {case.get("raises") for case in cases}
    assert {"Fail", "InvalidArgument"} <= {case.get("runtime", {}).get("raises") for case in cases}


@pytest.mark.long
@pytest.mark.parametrize("system", systems.RECORDED)
def test_system_matches_its_recording(system):
    cases = record.load(f"system-{system}")
    assert len(cases) == record.SYSTEM_CASES
    replay.check_system(system, cases)
