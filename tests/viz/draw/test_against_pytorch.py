"""What a picture's notes, products and arrows claim is what PyTorch computes."""

import collections
import random
import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from stridelens.ops.layers import reader
from stridelens.viz.draw import fitting, picture
from stridelens.viz.scene.view import Look, View

from .test_annotations import note, points
from .test_clarity import paths
from .test_picture import draw

pytestmark = pytest.mark.framework


def numbers(text):
    return [float(word.replace("−", "-")) for word in re.findall(r"−?\d+(?:\.\d+)?", text)]


def test_what_the_notes_say_is_what_pytorch_does():
    dice, seen = random.Random(5), collections.Counter()
    for _ in range(400):
        k, s = ([dice.randint(1, 4) for _ in range(2)] for _ in range(2))
        p, size = [dice.randint(0, each // 2) for each in k], [dice.randint(4, 9) for _ in range(2)]
        options = {"ceil_mode": dice.random() < 0.4, "count_include_pad": dice.random() < 0.5}
        said = note(
            draw(
                f"F.avg_pool2d(x, {k}, {s}, {p}, {', '.join(map(str, options.values()))})",
                (1, *size),
            )
        )
        ones = torch.ones(1, *size, requires_grad=True)
        y = F.avg_pool2d(ones, k, s, p, **options)
        inside = F.avg_pool2d(ones, k, s, p, options["ceil_mode"], divisor_override=1)
        read = torch.autograd.grad(y.sum(), ones)[0][0] > 0
        if found := re.search(r"would give (\d+) (row|column)", said):
            assert int(found[1]) - 1 == y.shape[1 if found[2] == "row" else 2]
            seen["dropped"] += 1
        if found := re.search(r"window \((\d+), (\d+)\) divides by (?:its )?(\d+)", said):
            key = (0, int(found[1]), int(found[2]))
            assert int(found[3]) == round((inside[key] / y[key]).item())
            assert f"{int(inside[key])} input cell" in said
            seen["divisor"] += 1
        for amount, line in re.findall(r"(\d+) (row|column)", said) if "never" in said else ():
            assert int(amount) == (~read.any(1 if line == "row" else 0)).sum()
            seen["unread"] += 1
    assert len(seen) == 3 and min(seen.values()) > 15


@pytest.mark.parametrize("transposed", [False, True])
def test_the_products_and_the_overlaps_add_up_to_pytorchs_output(transposed):
    dice, checked = np.random.default_rng(3), 0
    for _ in range(40):
        k, s, d = (tuple(dice.integers(1, most, 2).tolist()) for most in (4, 3, 3))
        x, w = (dice.integers(-4, 5, (1, 1, *n)).astype(np.float32) for n in ((6, 6), k))
        name = "conv_transpose2d" if transposed else "conv2d"
        plan = reader.read(
            f"F.{name}(x, w, stride={s}, padding=1, dilation={d})", x.shape, w.shape
        ).plan
        y = getattr(F, name)(torch.tensor(x), torch.tensor(w), stride=s, padding=1, dilation=d)[
            0, 0
        ]
        chart = picture.draw(subject := picture.subject_of(plan, View(), x, w), Look())
        place = fitting.choose(subject, Look()).around.point
        for window in chart.hover.windows:
            shown = numbers(window["numbers"])
            weights, products = shown[-2 * w.size : -w.size], shown[-w.size :]
            assert weights == w.ravel().tolist() and len(shown) == len(chart.hover.slots)
            assert products == np.multiply(shown[: -2 * w.size], weights).tolist()
            if transposed:
                assert shown[0] == x[0, 0][window["key"]]
            else:
                assert sum(products) == y[window["key"]]
                checked += 1
        if found := re.search(r"is (.*) = (\S+), from inputs (.*)\.", note(chart)):
            cell = tuple(part[0] for _, part in sorted(place.cells.items()))
            assert numbers(found[2]) == [y[cell]]
            terms = numbers(found[1].replace("− ", "−"))
            for term, (row, column) in zip(
                terms, np.reshape(numbers(found[3]), (-1, 2)).astype(int), strict=True
            ):
                alone = torch.zeros(x.shape)
                alone[0, 0, row, column] = float(x[0, 0, row, column])
                part = F.conv_transpose2d(alone, torch.tensor(w), stride=s, padding=1, dilation=d)
                assert term == part[0, 0][cell]
            checked += 1
    assert checked > 15


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
def test_an_arrow_leads_from_each_copied_cell_to_its_copy(mode):
    chart = draw(f"F.pad(x, (2, 3), mode='{mode}')", (1, 5), Look(legend=False))
    (grid,), outputs = chart.hover.grids, [w["marks"][0] for w in chart.hover.windows]
    centres = [chart.hover.boxes(mark)[0].centre[0] for mark in outputs]
    found = {}
    for (x0, _), (x1, _), *_ in np.reshape(points(paths(chart)["copy"]), (-1, 5, 2)):
        found[int(np.abs(np.subtract(centres, x1)).argmin())] = (x0 - grid["box"].left) // 42 - 2
    copied = F.pad(torch.arange(5.0)[None], (2, 3), mode)[0].tolist()
    assert found == {index: copied[index] for index in (0, 1, 7, 8, 9)}


@pytest.mark.parametrize("name", ["max_pool2d", "avg_pool2d"])
def test_the_gradients_in_a_note_are_pytorchs(name):
    x = np.random.default_rng(1).permutation(49).astype(np.float32).reshape(1, 1, 7, 7)
    x[0, 0, 0, 2] = 99  # the maximum of two windows
    plan = reader.read(f"F.{name}(x, 3, 2)", x.shape).plan
    subject = picture.subject_of(plan, View(direction="backward"), x)
    row, column, *sent = numbers(note(picture.draw(subject, Look())).partition(", so")[0])
    y = getattr(F, name)(leaf := torch.tensor(x, requires_grad=True), 3, 2)
    given = subject.tensors.whole_gradient()
    for amount, i, j in np.reshape(sent, (2, 3)):
        key = (0, 0, int(i), int(j))
        (part,) = torch.autograd.grad(y[key] * float(given[key]), leaf, retain_graph=True)
        assert amount == pytest.approx(part[0, 0, int(row), int(column)].item(), rel=1e-3)


def test_each_term_under_an_overlap_is_what_its_input_adds_in_pytorch():
    plan = reader.read("nn.ConvTranspose2d(1, 1, 3, 2, bias=False)", (1, 1, 2, 3)).plan
    subject = picture.subject_of(plan, View())
    chart, (x, w) = picture.draw(subject, Look()), map(torch.tensor, subject.tensors.whole()[:2])
    grid, size, checked = chart.hover.grids[0]["box"], chart.hover.grids[0]["size"], 0
    for window in chart.hover.windows:
        alone = torch.zeros_like(x)
        alone[0, 0][window["key"]] = x[0, 0][window["key"]]
        part = F.conv_transpose2d(alone, w, stride=2)[0, 0]
        marks = (mark for mark in window["marks"] if mark.style == "read")
        for box in (box for mark in marks for box in chart.hover.boxes(mark)):
            (text,) = (
                t
                for t in chart.drawing.texts
                if box.left < t.x < box.right and box.top < t.y < box.bottom
            )
            row, column = int((text.y - grid.top) // size), int((text.x - grid.left) // size)
            assert numbers(text.text) == [part[row, column]]
            checked += 1
    assert checked == 6 * 9
