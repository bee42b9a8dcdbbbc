"""Every dialect and system against what the real framework did."""

import pytest

from tests.support import record, replay, systems


@pytest.mark.parametrize("name", record.DIALECTS)
def test_dialect_matches_its_recording(name):
    cases = record.load(name)
    assert len(cases) == record.DIALECTS[name][2]
    for case in cases:
        replay.check_call(case)


@pytest.mark.parametrize("system", systems.RECORDED)
def test_system_matches_its_recording(system):
    cases = record.load(f"system-{system}")
    assert len(cases) == record.SYSTEM_CASES
    replay.check_system(system, cases)
