"""The strips of input sizes on the Network page."""

import pytest

from stridelens.viz.learning import catalogue
from stridelens.viz.state.study import Model
from tests.support import networks

UNET, LENET, _, _, AUDIO, _ = (model.text for model in catalogue.networks().values())
FLATTENING = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.pool, self.fc = nn.MaxPool2d(2), nn.Linear(16, 2)
    def forward(self, x):
        return self.fc(self.pool(x).view(-1, 16))
model = Net()
"""
# range() loses the size's formula.
LOOPING = """
class Net(nn.Module):
    def forward(self, x):
        return torch.stack([F.max_pool1d(x, 2) for _ in range(x.shape[2])])
model = Net()
"""


def strips(text, shape):
    return Model(text, shape).sizes().strips


@pytest.mark.framework
@pytest.mark.parametrize(
    ("text", "shape"),
    [(UNET, "1,3,26,33"), (LENET, "1,1,28,28"), (AUDIO, "1,1,401"), (FLATTENING, "1,1,16,16")],
    ids=["unet", "lenet", "audio", "flattening"],
)
def test_every_cell_is_what_pytorch_does(text, shape):
    import torch

    model = networks.namespace(text)["model"].eval()
    cells = [cell for strip in strips(text, shape) for cell in strip.cells]
    assert {"fits", "fails"} <= {cell.outcome for cell in cells}
    for cell in cells:
        if cell.outcome == "fails":
            with pytest.raises(RuntimeError):
                model(torch.zeros(cell.shape))
        else:
            assert model(torch.zeros(cell.shape)).shape == cell.output


def test_axes_share_a_strip_only_if_they_share_a_size_and_a_rule():
    assert [strip.axes for strip in strips(UNET, "1,3,250,250")] == ["H = W"]
    assert [strip.axes for strip in strips("nn.MaxPool2d((5, 3))", "1,3,8,8")] == ["H", "W"]
    apart = strips(UNET, "1,3,248,333")
    assert [(strip.axes, strip.held) for strip in apart] == [("H", "W = 332"), ("W", "")]


def test_a_strip_reaches_the_sizes_at_which_the_output_changes():
    (strip,) = strips(AUDIO, "1,1,T=16000")
    assert {(16000, "98"), (16080, "99"), (16240, "100")} <= {
        (c.size, c.gives) for c in strip.cells
    }


def test_a_size_that_changes_the_batch_is_not_shown_as_working():
    (strip,) = strips(FLATTENING, "1,1,16,16")
    outcomes = {cell.size: cell.outcome for cell in strip.cells}
    assert (outcomes[8], outcomes[16]) == ("fits", "misshapen")


def test_an_inexact_rule_claims_only_the_sizes_that_were_traced():
    model = Model(LOOPING, "1,1,10")
    traced = {path.point[2] for path in model.outcome().rule.survey.paths}
    (strip,) = model.sizes().strips
    untried = [cell for cell in strip.cells if cell.size not in traced]
    assert {(cell.outcome, cell.gives) for cell in untried} == {("unknown", "")}


def test_the_condition_and_the_advice_come_before_the_rest():
    found = Model(UNET, "1,3,250,250").sizes()
    assert "multiples of 4" in found.lead
    assert "252" in found.lead
    assert "65,536" in found.details


def test_the_output_formula_is_left_to_the_answer_where_axes_have_names():
    plain, named = (Model("nn.MaxPool1d(2)", shape).sizes() for shape in ("1,1,10", "1,1,T=10"))
    assert plain.formula
    assert "The output is" in plain.details
    assert not named.formula
    assert "The output is" not in named.lead + named.details
