"""After any steps in Explore, PyTorch runs the Code tab's script to the numbers on screen."""

import collections
import contextlib
import io
import random

import numpy as np
import pytest
import torch

from stridelens.ops.base.errors import Error
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.layers import controls
from stridelens.ops.layers.problem import Problem
from stridelens.ops.layers.solving import solutions
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.signature import Kind
from stridelens.ops.porting.programs import snippets
from stridelens.ops.reading.data.files import Data
from stridelens.viz.draw import picture
from stridelens.viz.scene.view import Look
from stridelens.viz.state.work import ROLES, Work
from tests.support import frameworks

pytestmark = pytest.mark.framework

CHOICES = [each for each in OPERATORS.values() if each.framework is TORCH and each.rank in (1, 2)]
CONVOLUTIONS = [each for each in CHOICES if each.has_weight]


def edit(work, dice):
    request = work.problem.request()
    fields = [field for row in controls.rows(request) for field in row.fields]
    field = dice.choice([*fields, *controls.options(request)])
    if field.kind is Kind.FLAG:
        work.edit(field.change, not field.value)
    elif field.kind is Kind.CHOICE:
        work.edit(field.change, dice.choice(field.choices))
    elif field.kind is Kind.INTEGER and field.value is not None:
        work.edit(field.change, max(field.minimum or 0, field.value + dice.choice([-1, 1])))


def switch(work, dice):
    operator = dice.choice(dice.choice([CHOICES, CONVOLUTIONS]))
    work.switch(operator, operator.rank)


def give(work, dice):
    plan, role = work.problem.layer().plan, dice.choice(ROLES)
    shape = {"input": plan.input_shape, "weight": plan.weight_shape}.get(role, plan.out_channels)
    values = np.random.default_rng(dice.randrange(99)).integers(-8, 9, shape or 1)
    data = dice.choice([Data(values / 4), Data(values, "int64"), Data(values.ravel() / 2)])
    work.load(role, data, "a paste")


def type_a_weight(work, _):
    if (weight := work.subject(work.problem.layer().plan).tensors.whole_weight()) is not None:
        work.set_values("weight", weight + 0.5)


def pad_first(work, _):
    with contextlib.suppress(KeyError):
        work.pose(Problem.of(work.problem.request().changed(padding="causal")))
    try:
        work.problem.layer()
    except InvalidCall as invalid:
        for fix in invalid.fixes[:1]:
            work.pose_after(fix.before, Problem.of(fix.request))


def look(work, dice):
    name, choices = dice.choice(
        [
            *[("direction", ["forward", "backward"])] * 3,
            ("weights", ["edge", "blur", "random"]),
            ("values", ["ramp", "fractions"]),
            ("channel", [0, 1]),
            ("seed", [0, 1, 2]),
        ]
    )
    work.look(**{name: dice.choice(choices)})


def forget(work, dice):
    work.forget(dice.choice(ROLES))


def reopen(work, _):
    vars(work).update(vars(Work.opened(work.query())))


def on_screen(subject):
    """By position, the written numbers of the output, or of the input's gradient."""
    chart = picture.draw(subject, Look(1300, 1200))
    words = {(round(text.x), round(text.y)): text.text for text in chart.drawing.texts}
    if subject.scatters == subject.backward:
        kept = (window for window in chart.hover.windows if not window["dropped"])
        centres = {w["key"]: chart.hover.boxes(w["marks"][0])[0].centre for w in kept}
    elif subject.resizes:  # the numbers make way for the sampling points
        return {}
    else:
        (grid,) = chart.hover.grids
        lines = [[name.rpartition(" ")[2] for name in line["names"]] for line in grid["lines"]]
        centres = {
            tuple(int(name.replace("−", "-")) for name in (row, column) if name): (
                grid["box"].left + (j + 0.5) * grid["size"],
                grid["box"].top + (i + 0.5) * grid["size"],
            )
            for i, row in enumerate(lines[0])
            for j, column in enumerate(lines[1])
        }
    found = {
        key: next((text for (a, b), text in words.items() if abs(a - x) + abs(b - y) <= 2), "")
        for key, (x, y) in centres.items()
    }
    return {k: float(v.replace("−", "-").replace("∞", "inf")) for k, v in found.items() if v}


def by_the_script(layer, subject):
    found, names = snippets.snippet(layer, subject.tensors, subject.backward), {}
    if found.stored:
        return None
    with contextlib.redirect_stdout(io.StringIO()):
        exec(found.text, names)
    plan = layer.plan
    if subject.backward:
        return plan.to_planes(names["x"].grad.numpy())[subject.batch, subject.in_channel]
    return plan.output_planes(names["y"].detach().numpy())[subject.batch, subject.channel]


def test_the_script_prints_what_is_on_screen():
    seen, steps = collections.Counter(), (edit, edit, switch, give, give, look, look)
    steps += (type_a_weight, pad_first, forget, reopen)
    for seed in range(60):
        dice, work = random.Random(seed), Work(Problem("nn.Conv2d(2, 2, 2)", "1, 2, 4, 5"))
        for _ in range(12):
            before = vars(work).copy()
            try:
                dice.choice(steps)(work, dice)
                layer = work.problem.layer()
            except Error:
                vars(work).update(before)
                continue
            subject = work.subject(layer.plan)
            if subject.excuse or (expected := by_the_script(layer, subject)) is None:
                continue
            for key, value in on_screen(subject).items():
                np.testing.assert_allclose(
                    value, expected[key], 0.05, 1e-4, err_msg=f"{seed} {work}"
                )
                seen["backward" if subject.backward else "forward"] += 1
            seen.update(role for role in ROLES if work.used(role, layer.plan) is not None)
            seen["padded"] += bool(work.input and work.input.pad)
    assert len(seen) == 6 and min(seen.values()) > 20, seen


@pytest.mark.parametrize("own", [False, True])
def test_a_pad_first_fix_shows_pytorchs_padded_values_and_its_link_keeps_them(own):
    work = Work(Problem("nn.Conv1d(1, 1, 3, padding_mode='reflect')", "1, 1, 5"))
    if own:
        work.load("input", Data(np.array([4.0, 1, 5, 9, 2])), "a paste")
    x = work.subject(work.plan()).tensors.whole_input()
    pad_first(work, None)
    expected = torch.nn.functional.pad(torch.tensor(x), (2, 0), mode="reflect")
    for each in (work, Work.opened(work.query())):
        np.testing.assert_array_equal(each.subject(each.plan()).tensors.whole_input(), expected)
    work.pose(Problem("nn.Conv1d(1, 1, 3)", "1, 1, 5"))
    np.testing.assert_array_equal(work.subject(work.plan()).tensors.whole_input(), x)
    assert bool(work.input) == own


@pytest.mark.parametrize(
    ("call", "wanted"),
    [("nn.Conv2d(1, 1, 4, padding_mode='reflect')", 6), ("nn.MaxPool2d(3, 1, 2)", 8)],
)
def test_a_pad_first_answer_shows_pytorchs_padded_values(call, wanted):
    x = np.arange(36, dtype="f").reshape(1, 1, 6, 6)
    work = Work(Problem("nn.MaxPool2d(2)", "1, 1, 6, 6"))
    work.load("input", Data(x), "a paste")
    work.pose(Problem(call, "1, 1, 6, 6"))
    way = next(w for w in solutions.reach(work.request(), (wanted, wanted)).ways if w.before)
    work.pose_after(way.before, Problem.of(way.layer.request))
    expected = frameworks.run_torch(way.before, x, None, None)
    np.testing.assert_array_equal(work.subject(work.plan()).tensors.whole_input(), expected)


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("keras.layers.Conv1D(2, 2)", "1, 5, 1"),
        ("onnx.MaxPool(kernel_shape=[2])", "1, 1, 5"),
        ("nn.MaxPool1d(2, return_indices=True)", "1, 1, 5"),
        ("nn.MaxUnpool1d(2)", "1, 1, 3"),
    ],
)
def test_every_frameworks_backward_script_prints_the_gradient_shown(call, shape, capsys):
    (work := Work(Problem(call, shape))).look(direction="backward")
    subject = work.subject(work.plan())
    exec(snippets.snippet(work.problem.layer(), subject.tensors, backward=True).text, {})
    printed = capsys.readouterr().out.translate(str.maketrans("[](),", "     ")).split()
    assert [float(word) for word in printed if word != "tensor"] == [*on_screen(subject).values()]
