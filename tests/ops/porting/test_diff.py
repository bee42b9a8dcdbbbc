import json
import warnings

import numpy as np
import pytest
import torch

import stridelens
from stridelens.cli import main
from stridelens.ops.layers import reader
from stridelens.ops.porting.vectors import writing
from tests.support import broken_kernels, calls, frameworks, onnx_tools, strategies
from tests.support.broken_kernels import BUGS

pytestmark = pytest.mark.framework


STEM = "keras.layers.Conv2D(4, 7, 2, 'same')"
# Calls on which the bugs show. The first of a list that shows one is used.
CALLS = {
    "nn.MaxPool2d": [
        "nn.MaxPool2d((3, 2), (2, 1), 1)",
        "nn.MaxPool2d(3, 2, 1, 2)",
        "nn.MaxPool2d(2, 2, 1, ceil_mode=True)",
        "nn.MaxPool2d(2, 2, ceil_mode=True)",
    ],
    "nn.AvgPool2d": [
        "nn.AvgPool2d(3, 2, (1, 0))",
        "nn.AvgPool2d(3, 2, 1, count_include_pad=False)",
        "nn.AvgPool2d(2, 2, ceil_mode=True)",
        "nn.AvgPool2d(3, divisor_override=5)",
    ],
    "nn.Conv2d": [
        "nn.Conv2d(4, 6, (3, 2), 2, 1, (1, 2), groups=2)",
        "nn.Conv2d(4, 6, 3, padding=2, padding_mode='reflect')",
        "nn.Conv2d(4, 6, 4, padding='same')",
    ],
    "nn.ConvTranspose2d": ["nn.ConvTranspose2d(4, 6, 3, 2, 1, 1)"],
}


def in_torch(texts, x, w=None, b=None):
    names = {"nn": torch.nn, "F": torch.nn.functional}
    names |= {k: None if a is None else torch.tensor(a) for k, a in (("x", x), ("w", w), ("b", b))}
    for text in texts:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            y = eval(text, names)
            if isinstance(y, torch.nn.Module):
                for name, own in (("weight", names["w"]), ("bias", names["b"])):
                    if getattr(y, name, None) is not None:
                        getattr(y, name).data = own
                y = y(names["x"])
        names["x"] = y
    return names["x"].numpy()


def normal(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def tensors_for(layer):
    conv, x = layer.plan.filters, normal(layer.plan.input_shape)
    return (
        (x, normal(conv.weight_shape, 1), normal(conv.out_channels, 2)) if conv else (x, None, None)
    )


@pytest.mark.parametrize(
    ("operator", "bug"),
    [(name, bug) for name, bugs in BUGS.items() for bug in bugs if "tie" not in bug],
)
def test_it_names_the_cause_of_each_broken_kernel(operator, bug):
    for call in CALLS[operator]:
        layer = reader.read(call, (2, 4, 11, 13))
        x, w, b = tensors_for(layer)
        if bug == "skips nan":
            x.flat[::17] = np.nan
        y = broken_kernels.run(operator, writing.plain_arguments(layer), x, w, b, bug)[0]
        if not (found := stridelens.diff(call, y.astype(np.float32), x=x, weight=w, bias=b)).same:
            break
    assert not found.same
    if words := BUGS[operator][bug]:
        assert words.lower() in found.summary.lower()
        np.testing.assert_allclose(in_torch(found.calls, x, w, b), y, 1e-4, 1e-4)
    else:
        assert "No known cause" in found.summary
        assert found.calls == []


def random_wrong_results(operator, count):
    """Seeded calls, each with its tensors and a result that is not PyTorch's."""
    dice, bugs = np.random.default_rng(len(operator)), list(BUGS[operator])
    while count:
        call, bug = broken_kernels.random_call(operator, dice), dice.choice(bugs)
        layer = reader.read(
            call, (dice.choice([1, 2]).item(), 4, *dice.integers(7, 10, 2).tolist())
        )
        x, w, b = tensors_for(layer)
        # In a narrow range of values, a wrong result is near the right one.
        x = [x, x / 10 - 1, x / 100 + 3][dice.integers(3)]
        b = None if "bias=False" in call else b
        with np.errstate(all="ignore"):
            y = broken_kernels.run(operator, writing.plain_arguments(layer), x, w, b, bug)[0]
        right = in_torch([call], x, w, b)
        if y.shape != right.shape or not np.allclose(y, right, 1e-4, 1e-4):
            count -= 1
            yield call, bug, (x, w, b), y.astype(np.float32)


@pytest.mark.parametrize("operator", BUGS)
def test_the_calls_for_a_random_wrong_kernel_reproduce_it_or_are_empty(operator):
    reproduced = 0
    for call, bug, (x, w, b), y in random_wrong_results(operator, 80):
        found = stridelens.diff(call, y, x=x, weight=w, bias=b)
        context = f"{call}, which {bug}: {found!r}"
        assert not found.same, context
        assert "rounding" not in found.summary, context
        if found.calls:
            np.testing.assert_allclose(in_torch(found.calls, x, w, b), y, 1e-5, 1e-5, True, context)
            reproduced += 1
    assert reproduced > 50


@pytest.mark.parametrize("generator", strategies.GENERATORS)
def test_no_cause_for_noise_and_no_difference_from_itself(generator):
    judged = 0
    for case, layer in strategies.accepted(generator, 30):
        if "dtype" in case or np.prod(layer.plan.output_shape) < 4:
            continue
        tensors = calls.tensors(case | {"special": False})
        y = stridelens.explain(case["call"], case["shape"], weight=case.get("weight")).run(
            **tensors
        )
        assert stridelens.diff(case["call"], y, **tensors).same
        found = stridelens.diff(case["call"], normal(layer.plan.output_shape), **tensors)
        assert (found.same, found.calls) == (False, []), found.summary
        judged += 1
    assert judged > 8


@pytest.mark.parametrize("generator", strategies.GENERATORS)
def test_our_own_translations_are_the_same_and_are_taken_as_input(generator):
    judged = 0
    for case, _ in strategies.accepted(generator, 40):
        for to in ("torch", "onnx", "keras"):
            try:
                lines = stridelens.translate(
                    case["call"], case["shape"], to=to, weight=case.get("weight")
                )
            except stridelens.Error:
                continue
            found = stridelens.diff(
                case["call"], "\n".join(lines), case["shape"], weight=case.get("weight")
            )
            assert found.same, (case["call"], lines, found.summary)
            judged += 1
    assert judged > 30


@pytest.mark.parametrize(
    ("call", "other", "shape", "words"),
    [
        (
            STEM,
            "nn.Conv2d(3, 4, 7, 2, 3)",
            (1, 24, 24, 3),
            "Your windows are shifted one cell up and left",
        ),
        (STEM, "nn.Conv2d(3, 4, 7, 2, 3)", (1, 25, 25, 3), "the same"),
        (STEM, "nn.Conv2d(3, 4, 7, 2, 3, bias=False)", (1, 25, 25, 3), "leave out the bias"),
        ("F.pad(x, (2, 3, 2, 3))\nnn.Conv2d(3, 4, 7, stride=2)", STEM, (1, 3, 24, 24), "the same"),
        (
            "F.pad(x, (2, 3, 2, 3))\nnn.Conv2d(3, 4, 7, stride=2)",
            STEM,
            (1, 3, 25, 25),
            "windows are shifted",
        ),
        (
            "nn.AvgPool2d(3, 1, 1, count_include_pad=False)",
            "nn.AvgPool2d(3, 1, 1)",
            (1, 1, 8, 8),
            "You divide by 9 at the edge, and PyTorch by 4",
        ),
        (
            "nn.MaxPool2d(7, 1, 1)",
            "F.pad(x, (1, 1, 1, 1))\nnn.MaxPool2d(7, 1)",
            (1, 9, 9),
            "pad with 0",
        ),
        ("nn.MaxPool2d(3, 2)", "nn.MaxPool2d(5, 3)", (1, 1, 20, 20), "kernel is 5 × 5, not 3 × 3"),
        ("nn.MaxPool2d(3, 2, 1)", "layers.AveragePooling2D(3, 2, 'same')", (1, 2, 8, 8), "average"),
        ("F.pad(x, (1, 2), 'reflect')", "F.pad(x, (2, 1), 'reflect')", (1, 1, 6), "one cell right"),
        (
            "nn.Upsample(7, mode='nearest')",
            "nn.Upsample(7, mode='nearest-exact')",
            (1, 1, 5),
            "mode=",
        ),
        ("nn.AdaptiveAvgPool1d(3)", "nn.AvgPool1d(2, 3)", (1, 1, 8), "not covered"),
    ],
)
def test_two_calls(call, other, shape, words):
    found = stridelens.diff(call, other, shape)
    assert words.lower() in found.summary.lower()
    assert found.same == (words == "the same")


def test_the_calls_for_a_second_call_give_its_values():
    x = normal((1, 2, 8, 8))
    other = "onnx.AveragePool(kernel_shape=[4, 4], strides=[3, 3], auto_pad='SAME_LOWER')"
    found = stridelens.diff("nn.AvgPool2d(4, 3, 2)", other, x=x)
    expected = onnx_tools.run(other, x)
    np.testing.assert_allclose(in_torch(found.calls, x), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (np.s_[:, 2], "all in channel 2"),
        (np.s_[1], "all in batch item 1"),
        (np.s_[..., -1], "all in the last column"),
        (np.s_[..., [0, -1], :], "all at the edges"),
        (np.s_[:], "everywhere"),
    ],
)
def test_with_no_cause_it_says_where(cells, words):
    call, x = "nn.AvgPool2d(3, 1, 1)", normal((2, 4, 9, 9))
    y = frameworks.run_torch(call, x)
    y[cells] += 1 + normal(y[cells].shape) ** 2
    found = stridelens.diff(call, y, x=x)
    assert words in found.summary
    assert found.calls == []


def test_an_infinity_of_the_other_sign_is_no_rounding():
    x = np.array([[[-np.inf, 1]]], np.float32)
    assert stridelens.diff("nn.MaxPool1d(1)", x, x=x).same
    assert not stridelens.diff("nn.MaxPool1d(1)", np.abs(x), x=x).same


def test_an_output_that_was_never_written_is_no_shift():
    found = stridelens.diff(
        "nn.MaxPool2d(1, 2)", np.zeros((1, 1, 2, 1)), x=normal((1, 1, 3, 2)) ** 2
    )
    assert found.summary.startswith("No known cause")


@pytest.mark.parametrize(
    ("call", "yours"),
    [
        ("nn.MaxPool2d(3, 2)", "F.max_pool2d(F.pad(x, (1, 0, 1, 0), value=-99), 3, 2)"),
        ("nn.AvgPool2d(3, 2)", "F.avg_pool2d(F.pad(x, (1, 0, 1, 0)), 3, 2)"),
    ],
)
def test_the_calls_for_integers_run(call, yours):
    x = (20 * normal((1, 2, 7, 7))).astype(np.int64)
    y = in_torch([yours], x)
    found = stridelens.diff(call, y, x=x)
    np.testing.assert_array_equal(in_torch(found.calls, x), y)


def test_a_shift_beyond_the_windows_still_has_calls():
    x, w, b = normal((1, 2, 5)), normal((2, 3, 3), 1), normal(3, 2)
    y = in_torch(["F.pad(F.conv_transpose1d(x, w, None, 2), (1, -1)) + b[:, None]"], x, w, b)
    found = stridelens.diff("nn.ConvTranspose1d(2, 3, 3, 2)", y, x=x, weight=w, bias=b)
    assert "one cell right" in found.summary
    np.testing.assert_allclose(in_torch(found.calls, x, w, b), y, atol=1e-5)


def test_a_cause_must_explain_every_cell():
    x = normal((1, 2, 20, 20))
    y = frameworks.run_torch("nn.AvgPool2d(3, 1, 1)", x)
    call = "nn.AvgPool2d(3, 1, 1, count_include_pad=False)"
    assert stridelens.diff(call, y, x=x).calls
    y[0, 1, 19, 7] += 1
    assert not stridelens.diff(call, y, x=x).calls


@pytest.mark.parametrize(
    ("call", "yours", "words"),
    [
        (
            "F.conv_transpose2d(x, w, None, 2, 1)",
            "F.conv_transpose2d(x, w.transpose(0, 1), None, 2, 1)",
            "layout",
        ),
        (
            "F.conv2d(x, w, None, 2, 1)",
            "F.conv2d(F.pad(x, (0, 1, 0, 1)), w.flip(2, 3), None, 2)",
            "right, and your kernel is flipped",
        ),
        (
            "F.max_pool2d(x, 3, 2, 1)",
            "F.max_pool2d(F.pad(x, (0, 1, 0, 1)), 3, 2)",
            "and you pad with 0",
        ),
    ],
)
def test_real_sizes_and_two_mistakes_at_once(call, yours, words):
    x, w = normal((1, 64, 56, 56)), normal((64, 64, 3, 3), 1) if "conv" in call else None
    y = in_torch([yours], x, w)
    found = stridelens.diff(call, y, x=x, weight=w)
    assert words in found.summary
    np.testing.assert_allclose(in_torch(found.calls, x, w), y, 1e-3, 1e-3)


def test_rounding_and_live_layers():
    layer, x = torch.nn.Conv2d(8, 8, 3), torch.tensor(normal((1, 8, 12, 12)))
    assert stridelens.diff(layer, layer(x), x=x).same
    found = stridelens.diff(layer, layer(x).half().float(), x=x)
    assert not found.same
    assert found.summary.startswith("Only rounding")
    assert stridelens.diff(layer, layer(x).half(), x=x).same
    assert "channels come last" in stridelens.diff(layer, layer(x).permute(0, 2, 3, 1), x=x).summary


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (("nn.MaxPool1d(2)", np.ones((1, 1, 2)), (1, 1, 4)), {}, "give the input"),
        (("nn.Conv1d(1, 1, 2)", np.ones((1, 1, 3))), {"x": np.ones((1, 1, 4))}, "needs a weight"),
        (("nn.Conv1d(1, 1, 2)", "nn.Conv1d(1, 1, 3)", (1, 1, 4)), {}, "cannot share a weight"),
        (("nn.MaxPool1d(2)", "nn.MaxPool1d(3)", (1, 1, 10**9)), {}, "The limit on"),
        (("nn.MaxPool1d(2)", {"a": 1}), {"x": np.ones((1, 1, 4))}, "not an array"),
    ],
)
def test_what_cannot_be_judged(arguments, options, words):
    with pytest.raises(stridelens.Error, match=words):
        stridelens.diff(*arguments, **options)


def test_the_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, w = normal((1, 2, 6, 7)), normal((3, 2, 3, 3), 1)
    y = frameworks.run_torch("F.conv2d(x, w.flip(2, 3))", x, w)
    for name, array in (("x", x), ("w", w), ("y", y)):
        np.save(name, array)
    for call in ("F.conv2d(x, w)", "nn.Conv2d(2, 3, 3)"):
        files = ["y.npy", "--input", "x.npy", "--weight", "w.npy"]
        assert main(["diff", call, *files, "--json", "-o", "diff.svg"]) == 1
        assert "flipped" in json.loads(capsys.readouterr().out)["summary"]
        assert "flipped" in (tmp_path / "diff.svg").read_text()
    assert main(["diff", STEM, "nn.Conv2d(3, 4, 7, 2, 3)", "--shape", "1,25,25,3"]) == 0
    assert main(["diff", "nn.MaxPool2d(2)", "missing.npy", "--input", "x.npy"]) == 2
    capsys.readouterr()
    assert (
        main(["explain", "F.conv2d(x, w)", "--input", "x.npy", "--weight", "w.npy", "--json"]) == 0
    )
    values = json.loads(capsys.readouterr().out)["values"]
    np.testing.assert_allclose(values, frameworks.run_torch("F.conv2d(x, w)", x, w), atol=1e-5)


def test_two_lines_translate_and_port():
    found = stridelens.translate(
        "F.pad(x, (0, 1))\nnn.Conv1d(2, 3, 3, stride=2)", (1, 2, 8), to="onnx"
    )
    x, w, names = normal((1, 2, 9)), normal((3, 2, 3)), {}
    exec(found.code, names)
    expected = frameworks.run_torch("F.conv1d(F.pad(x, (0, 1)), w, stride=2)", x, w)
    np.testing.assert_allclose(names["port"](x, w), expected, atol=1e-5)
    assert len(found) == 2
