import json
import math
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import stridelens
from stridelens.cli import main
from stridelens.ops.compute import kernels
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.operators.signature import REQUIRED, Kind
from stridelens.ops.porting.vectors import checking, writing
from tests.support import broken_kernels, frameworks, onnx_tools
from tests.support.broken_kernels import BUGS, tensor

MUTANTS = [(operator, bug) for operator, bugs in BUGS.items() for bug in bugs]
# One of each family: the ranks, and the module and the function, share their code.
FAMILIES = list(
    {
        (op.framework, op.family): op.name
        for op in sorted(OPERATORS.values(), key=lambda op: op.rank == 2)
    }.values()
)


@cache
def vectors(text, **options):
    return [json.loads(line) for line in writing.of_text(text, **options)]


def text_of(lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def faults(operator, bug, found):
    results = [broken_kernels.result(operator, vector, bug) for vector in found]
    return [each for each in checking.check(text_of(results), text_of(found)) if each.fault]


def operands(vector):
    keys = {"x": ("input", "shape"), "weight": ("weight", "weight_shape"), "bias": ("bias",)}
    arrays = {name: tensor(vector, *key) for name, key in keys.items()}
    return {name: a.astype(vector["dtype"]) for name, a in arrays.items() if a is not None}


def replay_vector(vector):
    explained = stridelens.explain(
        vector["call"], vector["shape"], weight=vector.get("weight_shape")
    )
    indices = tensor(vector, "indices", "shape")
    result = kernels.values_of(explained.run(**operands(vector), indices=indices))
    np.testing.assert_allclose(result, tensor(vector, "output", "output_shape"), 1e-6)
    assert list(explained.dropped) == vector["dropped"]


@pytest.mark.long
@pytest.mark.parametrize("operator", BUGS)
def test_a_right_kernel_passes_from_the_plain_numbers_alone(operator):
    assert not faults(operator, "", vectors(operator))


def test_there_are_enough_mutants():
    assert len(MUTANTS) >= 25


@pytest.mark.parametrize(("operator", "bug"), MUTANTS)
def test_each_broken_kernel_fails_a_vector(operator, bug):
    assert any(faults(operator, bug, [vector]) for vector in vectors(operator))


@pytest.mark.parametrize("operator", BUGS)
def test_they_are_small_and_cover_every_argument(operator):
    found = vectors(operator)
    assert len(found) <= 40
    assert all(1 < len(vector["input"]) <= 400 for vector in found)
    for param in OPERATORS[operator].params:
        varies = param.default is not REQUIRED and len(param.choices) != 1
        if varies and param.kind not in (Kind.TENSOR, Kind.IGNORED):
            assert any(f"{param.name}=" in vector["call"] for vector in found), param.name


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "edges"),
    [
        ("max_pool2d", {"dropped-window", "overhang", "window-with-no-input", "values-special"}),
        ("onnx.AveragePool", {"dropped-window-in-padding", "uneven-same", "values-ties"}),
        ("nn.Conv1d", {"uneven-same", "unread-tail", "channels-in-groups"}),
        ("keras.layers.Conv2DTranspose", {"uneven-crop", "argument-data_format=channels_first"}),
        ("F.pad", {"copied-padding", "crop"}),
        ("nn.AdaptiveAvgPool2d", {"uneven-windows"}),
        (
            "F.interpolate",
            {"argument-mode=bicubic", "argument-align_corners=True", "smaller-output"},
        ),
        ("nn.MaxUnpool2d", {"argument-output_size"}),
    ],
)
def test_each_edge_is_there(name, edges):
    assert edges <= {vector["edge"] for vector in vectors(name)}


@pytest.mark.long
@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_has_vectors_that_pass_their_own_check(name):
    found = vectors(name)
    assert len(found) >= 2
    assert not [each for each in checking.check(text_of(found), text_of(found)) if each.fault]


@pytest.mark.framework
@pytest.mark.parametrize(
    "name", [name for name in FAMILIES if name.startswith(("nn", "F", "onnx"))]
)
def test_the_real_framework_gives_them_or_a_note_says_that_it_does_not(name):
    agreed = 0
    for vector in vectors(name):
        run = onnx_tools.run
        if not name.startswith("onnx"):
            run = partial(frameworks.run_torch, indices=tensor(vector, "indices", "shape"))
        try:
            actual = kernels.values_of(
                run(
                    vector["call"].replace("bias=b, ", "").replace("bias=b", ""), **operands(vector)
                )
            )
            np.testing.assert_allclose(actual, tensor(vector, "output", "output_shape"), 1e-4, 1e-4)
            agreed += 1
        except Exception:
            if not (name.startswith("onnx") and vector.get("notes")):
                raise
    assert agreed or name == "onnx.GlobalLpPool"


@pytest.mark.parametrize("name", ["F.max_unpool1d", "nn.MaxUnpool2d", "F.max_unpool3d"])
def test_an_unpooling_vector_holds_in_whatever_order_a_kernel_writes(name):
    repeats = 0
    for vector in vectors(name):
        planes = math.prod(vector["shape"][: -int(name[-2])])
        x, at, y = (np.reshape(vector[key], (planes, -1)) for key in ("input", "indices", "output"))
        np.testing.assert_array_equal(np.take_along_axis(y, at, 1).astype(float), x.astype(float))
        repeats += len(set(at[0])) < len(at[0])
    assert repeats


def test_a_vector_says_where_the_runtime_departs():
    call = "onnx.MaxPool(kernel_shape=[3], dilations=[2], auto_pad='SAME_UPPER')"
    own = vectors(call, shape="1,1,8")[-1]
    assert own["output_shape"] == [1, 1, 8]
    assert "gives (1, 1, 6)" in own["notes"][0]


@pytest.mark.parametrize("shape", ["", "1,3,224,224"])
def test_a_call_of_ones_own_gets_odd_and_even_sizes(shape):
    found = vectors("nn.Conv2d(3, 4, 3, stride=2, padding=1)", shape=shape, dtype="float16")
    assert {(each["call"], each["dtype"]) for each in found} == {
        ("nn.Conv2d(3, 4, 3, stride=2, padding=1)", "float16")
    }
    assert {each["shape"][-1] % 2 for each in found} == {0, 1}
    assert faults("nn.Conv2d", "flips", found)
    assert not faults("nn.Conv2d", "", found)


@pytest.mark.parametrize(("dtype", "passes"), [("float32", False), ("float16", True)])
def test_the_tolerance_fits_the_dtype(dtype, passes):
    found = vectors("nn.AvgPool2d", dtype=dtype)[:4]
    results = [(np.array(each["output"], float) * 1.0005).astype(str).tolist() for each in found]
    outcomes = list(checking.check(text_of(results), text_of(found)))
    assert all(not each.fault for each in outcomes) == passes


def test_vectors_of_the_first_release_can_be_checked():
    stored = (Path(__file__).parents[2] / "stored" / "vectors-1.jsonl").read_text()
    assert [each.fault for each in checking.check(stored, stored)] == [""] * 4


def test_the_command_writes_and_checks(tmp_path, capsys):
    written, results = tmp_path / "vectors.jsonl", tmp_path / "results.txt"
    assert main(["cases", "nn.MaxPool2d", "-o", str(written)]) == 0
    found = list(map(json.loads, written.read_text().splitlines()))
    for bug, status, words in (("", 0, "vectors pass"), ("pads with zero", 1, "you pad with 0")):
        lines = (broken_kernels.result("nn.MaxPool2d", each, bug)["output"] for each in found)
        results.write_text("".join(" ".join(line) + "\n" for line in lines))
        assert main(["cases", "--check", str(results), str(written)]) == status
        assert words in capsys.readouterr().out
    results.write_text("1 2\n")
    assert main(["cases", "--check", str(results), str(written)]) == 1
    assert "There is no result for it" in capsys.readouterr().out
    for text in ("{oops\n", "one two\n", '{"values": []}\n'):
        results.write_text(text)
        assert main(["cases", "--check", str(results), str(written)]) == 2
    assert main(["cases", "--check", str(written), str(results)]) == 2
    assert main(["cases", "nn.MaxPool2d", "--dtype", "bool", "-o", str(written)]) == 1
