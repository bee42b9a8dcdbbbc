"""MindSpore's models, against what MindSpore was recorded to make of them."""

import json
import re
from collections import Counter

import pytest

import stridelens
from stridelens.ops.libraries.declare import LAYERS
from stridelens.ops.libraries.mindspore.forms import OVERLOADS
from tests.support import mindspore_models
from tests.support.mindspore_operations import around
from tests.support.record_mindspore_models import CALLS, MODELS, PATH, key

RECORDED = json.loads(PATH.read_text())
DECLARED = [path for path in (*LAYERS, *OVERLOADS) if path.startswith("mindspore.")]
# MindSpore has no kernel for these on a CPU, so their rules follow its documentation.
ONLY_READ = re.compile(r"x\.repeat\(|mint\.(stack|nn\.(GELU|functional\.gelu|BatchNorm|LayerNorm))")
PYTORCHS_WORDS = re.compile(r"(?i:torch)|\.size\(|Lazy|\bforward|\bF\.|nn\.functional")


def compared(text, shape):
    """The verdict, once any answer is seen to be MindSpore's."""
    found, real = stridelens.trace(text, shape), RECORDED[key(text, shape)]
    assert not PYTORCHS_WORDS.search(found.summary), found.summary
    if found.verdict == "fails":
        failure = found.to_dict()["failure"]
        assert failure["raises"] == real.get("raises"), (text, found.summary)
        assert not found.failure.call.startswith("nn.")
        if "MindSpore raises" in found.summary:
            assert failure["message"][:60] in real["message"]
    elif found.verdict == "fits":
        assert list(map(list, found.output_shapes.values())) == real.get("outputs"), (text, real)
        assert found.parameters in (real["parameters"], None), text
    return found.verdict


def test_a_call_has_mindspores_result_or_its_error():
    run = [(around(call, shape), shape) for call, shape in CALLS if not ONLY_READ.search(call)]
    verdicts = Counter(compared(*each) for each in run)
    assert verdicts["fails"] > 100
    assert verdicts["unknown"] < len(run) / 8


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("x.repeat(1, 2, 1, 1)", (2, 8, 6, 6)),
        ("mint.stack([x, x], 1)", (2, 2, 4, 6, 6)),
        ("mint.nn.BatchNorm2d(4)(mint.nn.LayerNorm(6)(mint.nn.GELU()(x)))", (2, 4, 6, 6)),
        ("mint.nn.BatchNorm2d(5)(x)", None),
    ],
)
def test_a_rule_that_was_only_read_gives_a_shape_and_never_a_failure(call, shape):
    found = stridelens.trace(around(call, (2, 4, 6, 6)))
    assert (found.output_shape, found.failure) == (shape, None)


def test_every_declared_name_is_in_the_recording():
    called = " ".join(call for call, _ in CALLS)
    names = [path.removeprefix("mindspore.") for path in DECLARED if "__" not in path]
    assert len(names) > 150
    assert [name for name in names if f"{name.removeprefix('x')}(" not in called] == []


def test_a_signature_that_can_reject_a_call_is_mindspores():
    ours = {path: LAYERS[path].signature.names for path in DECLARED if path in LAYERS}
    ours |= {p: OVERLOADS[p][0].signature.names for p in OVERLOADS if ".ops." in p}
    assert len(ours) > 100
    differing = {
        path: (names, RECORDED[path])
        for path, names in ours.items()
        if [name.lstrip("_") for name in names] != RECORDED[path]
    }
    assert differing == {}


def test_no_attribute_of_a_real_cell_is_called_missing():
    names = RECORDED["mindspore.nn.Cell"]
    reads = "\n".join(f"        self.{name}" for name in names)
    text = f"class Net(nn.Cell):\n    def construct(self, x):\n{reads}\n        return x + 1"
    assert len(names) > 50
    assert stridelens.trace(text, (1, 2)).failure is None


@pytest.mark.parametrize("number", range(len(mindspore_models.uses())))
def test_a_use_of_cells_is_followed(number):
    text, shape = mindspore_models.uses()[number]
    verdict = compared(text, shape)
    assert verdict == "fails" or stridelens.trace(text, shape).parameters is not None
    assert verdict != "unknown"


@pytest.mark.parametrize("number", range(len(mindspore_models.unfollowed())))
def test_what_is_not_followed_gets_no_wrong_answer(number):
    text, shape = mindspore_models.unfollowed()[number]
    assert compared(text, shape) == "unknown" or stridelens.trace(text, shape).parameters is None


@pytest.mark.parametrize("number", range(len(MODELS)))
def test_a_model_and_its_fixes_do_what_they_did_in_mindspore(number):
    assert compared(*MODELS[number]) != "unknown"
    for fix in stridelens.trace(*MODELS[number]).fixes:
        assert not PYTORCHS_WORDS.search(fix.title + fix.summary + fix.diff)
        real = RECORDED[key(fix.model, fix.shape)]  # a new fix needs a new recording
        assert real.get("outputs") == [list(fix.output_shape)], (fix.diff, real)


def test_the_usual_kinds_of_fix_are_written_in_mindspore():
    diffs = "".join(fix.diff for each in MODELS for fix in stridelens.trace(*each).fixes)
    for code in (
        *("ops.interpolate(", 'pad_mode="same"', "nn.MaxPool2d(2, stride=2)", ".shape[0], -1"),
        *("ops.Concat(axis=1)", "self.project = nn.Conv2d(", "+from mindspore import ops"),
    ):
        assert code in diffs


def test_the_size_rule_agrees_with_the_trace_of_each_size():
    text = next(text for text, _ in MODELS if "UNet" in text and "MaxPool2d(2, 2)" in text)
    text = re.sub(r"self\.head\(.*\)", "self.join((x, skip))", text)
    rule = stridelens.trace(text, (1, 3, 16, 16)).rule
    shapes = [(1, 3, height, 12) for height in range(1, 14)]
    outputs = [stridelens.trace(text, shape).output_shape for shape in shapes]
    assert rule.exact
    assert [rule.output_shape(shape) for shape in shapes] == outputs
    assert 0 < outputs.count(None) < len(outputs)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("from mindspore import nn\nnn.Conv2d(3, 8, 3)", 32),
        ("from mindspore.nn import *\nConv2d(3, 8, 3)", 32),
        ("import mindspore\nself.conv = nn.Conv2d(3, 8, 3)", 32),
        ("import torch\nfrom mindspore import nn\nnn.Conv2d(3, 8, 3)", 32),
        ("nn.Conv2d(3, 8, 3, has_bias=True)", 32),
        ("Conv2d(3, 8, 3, pad_mode='same')", 32),
        ("nn.SequentialCell([nn.Conv2d(3, 8, 3), nn.ReLU()])", 32),
        ("nn.Conv2d(3, 8, 3)", 30),
        ("nn.Conv2d(3, 8, 3)  # not mindspore's nn.Cell", 30),
        ("import mindspore\nfrom torch import nn\nnn.Conv2d(3, 8, 3)", 30),
        ("nn.Sequential(nn.Conv2d(3, 8, 3), nn.Dense(30, 2))", 30),
    ],
)
def test_imports_or_its_own_names_make_a_layer_mindspores(text, size):
    assert stridelens.explain(text, (1, 3, 32, 32)).output_shape == (1, 8, size, size)


def test_code_without_imports_says_how_it_was_read():
    found = stridelens.trace("model = nn.SequentialCell(nn.MaxPool2d(2))", (1, 1, 8, 8))
    assert found.output_shape == (1, 1, 7, 7)
    assert "is read as MindSpore" in found.summary


@pytest.mark.parametrize("call", ["F.relu(x)", "Softmin()(x)", "nn.LazyLinear(3)(x)", "x.fliplr()"])
def test_a_name_of_pytorchs_is_unknown_in_a_cell(call):
    assert stridelens.trace(around(call, (2, 4))).verdict == "unknown"


def test_a_shape_that_is_supplied_stays_mindspores():
    body = "y = outside(x)  # stridelens: 2, 3\n        return y.view(y.size)"
    text = f"class Net(nn.Cell):\n    def construct(self, x):\n        {body}"
    assert stridelens.trace(text, (1, 4)).output_shape == (6,)


def test_an_open_size_of_dense_is_its_last_dimension():
    found = stridelens.trace("model = nn.SequentialCell(nn.Dense(?, 2))", (1, 4, 6))
    assert "nn.Dense(6, 2)" in found.fixes[0].model


@pytest.mark.parametrize("read", [stridelens.trace, stridelens.explain])
def test_a_cell_object_or_its_printout_asks_for_the_source(read):
    cell = type("Cell", (), {"__module__": "mindspore.nn.cell"})
    printed = "Net(\n  (pool): MaxPool2d(kernel_size=2, stride=1, pad_mode=VALID)\n)"
    for given in (type("Net", (cell,), {})(), printed):
        with pytest.raises(stridelens.Error, match=r"MindSpore.*Paste .* source"):
            read(given, (1, 3, 8, 8))
