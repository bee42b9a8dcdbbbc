"""Solving against brute force, which writes each value into the text and reads it as a user's."""

import itertools
import json
import random
import re

import numpy as np
import pytest

import stridelens
from stridelens.cli import main
from stridelens.ops.base import limits
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers import controls, editing, reader
from stridelens.ops.layers.layer import accepted
from stridelens.ops.layers.problem import Problem
from stridelens.ops.layers.solving import solutions
from stridelens.ops.layers.solving.trials import Trials
from tests.support import frameworks

NUMBER = re.compile(r"(?<![\w.\"-])-?\d+(?![\w.\"])")


def filled(text, values):
    return text.replace("?", "{}").format(*values)


def brute_force(text, ranges):
    """Each accepted request with its output, for the texts of a call and its shapes."""
    for values in itertools.product(*ranges):
        try:
            request = reader.read_request(*filled(text, values).split("|"))
        except stridelens.Error:
            continue
        if plan := accepted(request):
            yield values, Problem.of(request), plan.output_shape


def solved(text, output):
    call, shape, weight = [*text.split("|"), ""][:3]
    found = solutions.solve(call, shape, weight, None, output)
    assert all(way.layer.plan.output_shape == output for way in found.answers)
    return [Problem.of(way.layer.request) for way in found.answers]


def varied(operator, rng):
    request = editing.starter(operator, 2)
    for _ in range(8):
        field = rng.choice([field for row in controls.rows(request) for field in row.fields])
        changed = field.change(request, field.value + rng.randint(1, 3))
        request = changed if accepted(changed) else request
    for field in controls.options(request):
        if isinstance(field.value, bool) or field.choices:
            changed = field.change(request, rng.choice(field.choices or (True, False)))
            request = changed if accepted(changed) else request
    return Problem.of(request)


def check_one_mark(operator, rng):
    problem = varied(operator, rng)
    whole = "|".join((problem.call, problem.shape, problem.weight))
    number = rng.choice(list(NUMBER.finditer(whole)))
    text = f"{whole[: number.start()]}?{whole[number.end() :]}"
    in_shape = number.start() > len(problem.call)
    lowest = 1 if in_shape else -24 if re.search("Pad|\\.pad", operator.name) else 0
    tried = sorted(brute_force(text, [range(lowest, 40)]), key=lambda t: (abs(t[0][0]), t[0]))
    if len({output for _, _, output in tried}) == 1:  # no size depends on it, so it cannot crop
        tried = [each for each in tried if each[0] >= (0,)]
    own = problem.layer().plan.output_shape
    outputs = [output for (value,), _, output in tried if abs(value) < 24] or [own]
    some = rng.choice(outputs)
    for output in (some, own, (*some[:-1], some[-1] + 1)):
        if max(output) <= limits.SIZE.most:
            expected = [each for _, each, given in tried if given == output]
            in_range = {each for _, each, _ in tried}
            found = solved(text, output)
            within = [each for each in found if each in in_range]
            cut_short = len(found) == limits.ANSWERS.most
            assert within == (expected[: len(within)] if cut_short else expected), (text, output)


@pytest.mark.long
@pytest.mark.parametrize("operator", OPERATORS.values(), ids=str)
def test_one_mark_anywhere_finds_what_brute_force_finds(operator):
    rng = random.Random(operator.name)
    for _ in range(2):
        check_one_mark(operator, rng)


@pytest.mark.long
@pytest.mark.parametrize(
    ("text", "least"),
    [
        ("nn.MaxPool1d(?, ?, ?, ceil_mode=True)|1, 11", (1, 1, 0)),
        ("nn.Conv2d(1, 1, 3, stride=?, padding=(?, ?))|1, 1, 9, 7", (1, 0, 0)),
        ("nn.ConvTranspose1d(1, 1, 3, ?, ?, ?)|1, 1, 4", (1, 0, 0)),
        ("nn.AvgPool2d(3, stride=?)|1, ?, ?", (1, 1, 1)),
        ("nn.Conv1d(4, ?, ?, groups=?)|1, 4, 9", (1, 1, 1)),
        ("onnx.MaxPool(kernel_shape=[3], strides=[?], pads=[?, ?])|1, 1, 9", (1, 0, 0)),
        ("keras.layers.Conv1D(2, ?, dilation_rate=?)|1, ?, 3", (1, 1, 1)),
    ],
)
def test_several_marks_give_the_simplest_first(text, least):
    most, by_output = 8, {}
    for values, problem, output in brute_force(text, [range(n, n + most + 1) for n in least]):
        costs = np.subtract(values, least)
        if costs.sum() <= most:
            by_output.setdefault(output, []).append(((costs.sum(), costs.max(), values), problem))
    for output in random.Random(0).sample(sorted(by_output), 2):
        expected = [problem for _, problem in sorted(by_output[output])][: limits.ANSWERS.most]
        assert solved(text, output)[: len(expected)] == expected


@pytest.mark.parametrize(
    ("call", "shape", "output", "simplest"),
    [
        ("nn.MaxPool1d(3, ?)", (1, 10**9), (1, 7), "stride=142857143"),
        ("nn.Conv2d(3, 8, 7, 2)", "?,?,?,?", (64, 8, 9, 10**8), "(64, 3, 23, 200000005)"),
        ("nn.Conv1d(1, 1, 3, padding=?)", (1, 5), (1, 10**9 - 1), "padding=499999998"),
        ("nn.MaxPool1d(?, ?)", (1, 10**9), (1, 100_007), "kernel_size=30008 and stride=9999"),
        ("nn.MaxPool1d(?, 1, padding=900)", (1, 10), (1, 8), "kernel_size=1803"),
        ("F.pad(x, (?, 0))", (1, 10**9), (1, 4), "pad=(-999999996, 0)"),
        ("k = ?\nnn.Conv1d(1, 1, k, stride=k)  # why?", (1, 20), (1, 4), "=5 and stride=5"),
        ("nn.Fold(224, ?, stride=14)", (1, 588, 256), (1, 3, 224, 224), "Only kernel_size=14"),
        ("nn.Fold(224, 16, stride=?)", (1, 768, 196), (1, 3, 224, 224), "2 answers"),
        ("nn.Fold(2240, 3, stride=?)", (1, 27, 25), (1, 3, 2240, 2240), "stride=448"),
        ("nn.ConvTranspose1d(1, 1, 3, 2)(x, output_size=(1001,))", "1, ?", [1001], "(1, 500)"),
        ("nn.Upsample(scale_factor=1.5)", "1, 1, ?", [300_000_000], "(1, 1, 200000000)"),
        ("nn.MaxPool2d(3, 2, ceil_mode=?)", (1, 8, 8), (4, "?"), "ceil_mode=True"),
    ],
)
def test_far_answers_take_few_trials(call, shape, output, simplest, monkeypatch):
    lowered, lower = [], Trials._lowered
    monkeypatch.setattr(Trials, "_lowered", lambda *args: lowered.append(1) or lower(*args))
    assert simplest in stridelens.solve(call, shape, output=output).summary
    assert 0 < len(lowered) < (400 if f"{call}{shape}".count("?") == 1 else 12_000)


IMAGE = (1, 3, 32, 32)


@pytest.mark.framework
@pytest.mark.parametrize(
    ("call", "output", "words"),
    [
        ("nn.Conv2d(3, 8, 4, padding=?)", (1, 8, 32, 32), "skips over it"),
        ("nn.Conv2d(3, 8, 3, padding=?)", (1, 8, 32, 34), "they need different ones"),
        ("nn.Conv2d(3, 8, 3, padding=?)", (1, 9, 32, 32), "Dimension 1 of the output is 8"),
        ("nn.Conv2d(3, 8, 3, padding=?)", (1, 8, 20, 20), "No valid value reaches it"),
        ("nn.MaxPool2d(3, 1, padding=?)", (1, 3, 36, 36), "more than half of kernel_size=3"),
        ("nn.ConvTranspose2d(3, 8, 3, 2, ?)", (1, 8, 64, 64), "padding=1 and output_padding=1"),
        ("nn.Conv2d(3, 8, ?, stride=?)", (1, 8, 30, 16), "not every combination was tried"),
    ],
)
def test_with_no_answer_pytorch_confirms_what_is_offered_instead(call, output, words):
    def run(way):
        plan, x = way.layer.plan, np.ones(IMAGE if way.before else way.layer.plan.input_shape, "f")
        weight, bias = np.ones(plan.weight_shape or (), "f"), np.ones(plan.out_channels, "f")
        for step in filter(None, (way.before, str(way.layer.request.call), way.after)):
            x = frameworks.run_torch(step, x, weight, bias)
        return x.shape

    found = solutions.solve(call, IMAGE, None, None, output)
    assert not found.answers and words in found.summary
    assert {run(way) for way in found.other_ways} == {output}
    assert found.nearest and all(run(w) == w.layer.plan.output_shape for w in found.nearest)


@pytest.mark.parametrize(
    ("call", "shape", "first"),
    [
        ("nn.Conv1d(1, 1, 4, padding=?)", (1, 1, 8), "F.pad(x, (1, 2)), then padding=0"),
        ("nn.MaxPool1d(2, 1, padding=?)", (1, 1, 8), 'F.pad(x, (0, 1), value=float("-inf"))'),
        ("keras.layers.Conv1D(1, ?)", (1, 6, 1), "keras.ops.pad(x, ((0, 0), (1, 1), (0, 0)))"),
        ("keras.layers.MaxPool1D(1, ?)", (1, 9, 1), "keras.ops.pad(x, ((0, 0), (3, 3), (0, 0))"),
        ("onnx.AveragePool(kernel_shape=[?])", (1, 1, 6), "onnx.Pad(pads=[0, 0, 1, 0, 0, 1])"),
    ],
)
def test_the_two_step_way_pads_in_the_layers_own_framework(call, shape, first):
    assert f"Instead use {first}" in stridelens.solve(call, shape, output=[8]).summary


@pytest.mark.parametrize(
    ("call", "shape", "output", "words"),
    [
        ("nn.MaxPool2d(2)", IMAGE, (4, 4), "Put a ? in place of"),
        ("k = ?\nnn.MaxPool2d(k, padding=k // 2)", IMAGE, (4, 4), "padding is worked out from a ?"),
        ("nn.MaxPool2d(?, 2", IMAGE, (4, 4), "“nn.MaxPool2d(?, 2”"),
        ("nn.MaxPool2d(?)", IMAGE, (3, 4, 4), "has 4 dimensions"),
        ("nn.MaxPool2d(?)", IMAGE, "?, four", "“?, four”"),
        ("F.pad(x, (1, 1), mode=?)", IMAGE, (34,), "mode is not one"),
    ],
)
def test_a_question_that_cannot_be_read_is_an_error(call, shape, output, words):
    with pytest.raises(stridelens.Error, match=re.escape(words)):
        stridelens.solve(call, shape, output=output)


def test_keras_crops_with_a_layer():
    found = stridelens.solve("keras.layers.Conv1DTranspose(1, 2, 2)", "1, ?, 1", output=[7])
    assert "(1, 4, 1), then keras.layers.Cropping1D(cropping=(0, 1))" in found.summary


def test_a_call_that_no_value_fixes_has_no_answers():
    found = stridelens.solve("nn.Conv2d(5, 8, ?)", IMAGE, output=(4, 4))
    assert found == [] and "expects 5 input channels" in found.summary


def test_a_whole_layer_reaches_another_output_by_one_control():
    found = solutions.reach(reader.read("nn.MaxPool2d(3)", (1, 4, 8, 8)).request, "1, 4, 3, 3")
    assert list(map(found.words, found.answers)) == [
        "ceil_mode=True",
        "padding=1",
        "kernel_size=2 and stride=3",
        "stride=2",
        "an input of (1, 4, 9, 9)",
    ]


@pytest.mark.framework
@pytest.mark.parametrize(
    ("call", "size", "wanted", "offered"),
    [
        ("nn.Conv2d(1, 1, 5, padding='valid')", 8, 8, "padding=2"),
        ("nn.Conv2d(1, 1, 4, padding='same')", 8, 9, "padding=2"),
        ("nn.Conv2d(1, 1, 5)", 3, 3, "padding=2"),
        ("nn.MaxPool2d(5, 1)", 3, 3, "padding=2"),
        ("nn.Conv2d(1, 1, 3, 2, 'same')", 8, 4, "padding=1"),
        ("nn.Conv2d(3, 1, 3)", 8, 8, "in_channels=1 and padding=1"),
        ("nn.MaxPool2d(3, 1, 2)", 8, 10, "F.pad(x, (2, 2, 2, 2), value="),
        (
            "nn.Conv2d(1, 1, 4, padding_mode='reflect')",
            8,
            8,
            'F.pad(x, (1, 2, 1, 2), mode="reflect")',
        ),
    ],
)
def test_pytorch_confirms_each_way_from_a_named_padding_or_an_invalid_call(
    call, size, wanted, offered
):
    request = Problem(call, f"1, 1, {size}, {size}").request()
    found = solutions.reach(request, (wanted, wanted))
    words = list(map(found.words, found.ways))
    assert any(each.startswith(offered) for each in words) and len(set(words)) == len(words)
    for way in found.ways:
        plan = way.layer.plan
        x = np.ones(request.shape if way.before else plan.input_shape, "f")
        weight, bias = np.ones(plan.weight_shape or (), "f"), np.ones(plan.out_channels, "f")
        for step in filter(None, (way.before, str(way.layer.request.call), way.after)):
            x = frameworks.run_torch(step, x, weight, bias)
        assert x.shape[-2:] == (wanted, wanted), found.words(way)


@pytest.mark.parametrize(
    "texts",
    [
        ("nn.MaxPool2d('3', stride=(1, 2, 3))", "5"),
        ("nn.Conv2d(3, 'a', 0, padding='causal', groups=0)", "1, 2, 0, 4, 4, 4"),
        ("F.conv2d(x, w, padding=None)", "1, 2, 4, 4", "3"),
        ("F.pad(x, (1, 2, 3), mode=3)", "1, 1, 4, 4"),
        ("onnx.MaxPool(kernel_shape=[2, 2], pads=[1], auto_pad=[])", "1, 1, 4, 4"),
        ("nn.Upsample(size='a')", "1, 1, 4, 4"),
        ("nn.Fold((4, 4), 9)", "1, 4, 9"),
    ],
)
def test_a_garbled_call_gets_only_true_answers(texts):
    found = solutions.reach(Problem(*texts).request(), "6, 6")
    assert {way.layer.plan.output_shape[-2:] for way in found.ways} <= {(6, 6)}
    assert found.verdict.startswith("Each" if found.ways else "No fix")


def test_the_command(capsys):
    words = ["solve", "nn.Conv2d(3, 8, 4, stride=2, padding=?)", "--shape", "1,3,32,32", "--output"]
    assert main([*words, "1,8,16,16"]) == 0
    assert "nn.Conv2d(3, 8, 4, stride=2, padding=1) on (1, 3, 32, 32)" in capsys.readouterr().out
    assert main([*words, "1,8,16,17", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert report["answers"] == [] and report["other_ways"][0]["before"].startswith("F.pad")
    assert main([*words, "1,8,x"]) == 2
