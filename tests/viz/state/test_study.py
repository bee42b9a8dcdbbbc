import base64
import zlib

import pytest

from stridelens.viz.learning import catalogue
from stridelens.viz.scene.view import View
from stridelens.viz.state import packing
from stridelens.viz.state.study import Model, Study

CHAIN = "nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2))"


@pytest.mark.parametrize(
    ("text", "key"), [(CHAIN, "model"), (f"# é →\r\n{CHAIN}\n" * 99, "packed")]
)
def test_a_link_holds_the_whole_study(text, key):
    model = Model(text, "1,1,8,8", (("a.b", "1, 2"), ("c", "3")))
    study = Study(model, "1", View(window=(0, 1)), (2, 2), ("0-1", "4-9"))
    assert key in study.query()
    assert Study.opened(study.query()) == study


@pytest.mark.parametrize(
    "code",
    [
        packing.packed(CHAIN)[:-6],
        "é!",
        "",
        base64.urlsafe_b64encode(zlib.compress(b"\xff")).decode(),
        base64.urlsafe_b64encode(zlib.compress(b" " * 3_000_000)).decode(),
    ],
    ids=["cut", "letters", "empty", "no text", "too long"],
)
def test_a_damaged_link_says_so_and_shows_no_example(code):
    study = Study.opened({"packed": code, "shape": "1,8"})
    assert "Copy the whole link again" in study.faults[0]
    assert study.is_blank
    assert study.model == Model("", "1,8")


@pytest.mark.parametrize(("step", "index"), [("pool", 2), ("3", 3), ("99", None), ("²", None)])
def test_a_step_is_named_by_index_or_by_name(step, index):
    network = catalogue.networks()["LeNet"].outcome().network
    found = Study(step=step).step_in(network)
    assert (found and found.index) == index


def test_a_pasted_shape_replaces_the_typed_one_only_when_it_is_new():
    study = Study(Model(CHAIN, "1, 1, 8, 8"))
    script = f"model = {CHAIN}\nmodel(torch.randn(2, 1, 12, 12))"
    study.type_model(script)
    assert study.model.shape == "2, 1, 12, 12"
    study.type_shape("1, 1, 9, 9")
    study.type_model(script.replace("2, 3)", "4, 3)"))
    assert study.model.outcome().network.output_shape == (1, 4, 3, 3)


BACKBONE = """class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone = elsewhere.Small()
        self.head = nn.Conv2d(8, 2, 3)
    def forward(self, x):
        x = self.backbone(x)
        return self.head(x)
"""


def supplied():
    study = Study(Model(BACKBONE, "1, 3, 64, 64"))
    study.supply("backbone", "1, 8, 16, 16")
    assert study.model.outcome().network.output_shape == (1, 2, 14, 14)
    return study


def test_a_supplied_shape_is_set_aside_for_another_model_with_such_a_step():
    study = supplied()
    study.type_model(BACKBONE.replace("Small", "Large").replace("(8,", "(512,"))
    network = study.model.outcome().network
    assert not network.failure and network.output_shape is None
    assert "backbone (1, 8, 16, 16)" in study.remarks[0]


def test_a_supplied_shape_outlives_a_slip_and_an_edit_of_another_step():
    study = supplied()
    for text in (BACKBONE.replace("2, 3)", "2, 5"), BACKBONE.replace("2, 3)", "2, 5)")):
        study.type_model(text)
    assert study.model.outcome().network.output_shape == (1, 2, 12, 12)
