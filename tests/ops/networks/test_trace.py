"""What the public `Trace` and the command show of all this."""

import json

import pytest
import torch

import stridelens
from stridelens.cli import main

from .broken_models import LENET, UNET
from .helpers import built

pytestmark = pytest.mark.framework


def test_a_step_has_its_field_and_flags():
    pool = stridelens.trace(UNET, (1, 3, 250, 250)).steps[3]
    assert (pool.name, pool.field, pool.jump) == ("down.1", (10, 10), (4, 4))
    assert pool.flags["rounded"] == "rounds 62.5 down to 62"


def test_a_live_module_is_told_the_argument_and_given_an_input():
    model = built(LENET)
    found = stridelens.trace(model, (1, 3, 36, 36))
    assert "in_features=576" in found.summary
    (fix,) = found.fixes
    assert fix.model is None
    assert model(torch.zeros(fix.shape)).shape == (1, 10)


def test_a_message_alone_says_nothing_of_the_models_input():
    found = stridelens.trace(
        "RuntimeError: Calculated padded input size per channel: (2 x 2). Kernel size: (3 x 3). "
        "Kernel size can't be greater than actual input size"
    )
    assert found.failure
    assert (found.fixes, found.sizes) == ([], "")


def test_the_command_prints_fixes_and_sizes(tmp_path, capsys):
    (path := tmp_path / "lenet.py").write_text(LENET)
    assert main(["trace", str(path), "--shape", "1,3,36,36"]) == 1
    printed = capsys.readouterr().out
    assert "+        self.fc1 = nn.Linear(16 * 6 * 6, 120)" in printed
    assert "32 to 35" in printed
    assert main(["trace", str(path), "--shape", "1,3,32,32", "--json", "--sizes"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["fixes"], found["steps"][0]["field"]) == ([], [5, 5])
    assert "32 to 35" in found["sizes"]
