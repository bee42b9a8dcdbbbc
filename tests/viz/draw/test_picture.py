"""What the picture holds, without a browser."""

import collections
import itertools
import json
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stridelens
from stridelens.ops.base.wording import number
from stridelens.ops.compute import kernels
from stridelens.ops.compute.samples import INPUTS
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers import editing, reader
from stridelens.ops.layers.layer import Layer
from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.viz.draw import fitting, picture
from stridelens.viz.learning import catalogue
from stridelens.viz.scene import scene
from stridelens.viz.scene.view import Look, View
from stridelens.viz.state import link
from tests.support import strategies

INDICES = st.none() | st.lists(st.integers(-5, 50), min_size=1, max_size=3).map(tuple)
VIEWS = st.builds(
    View,
    window=INDICES,
    focus=INDICES,
    slice=st.none() | st.integers(-3, 9),
    values=st.sampled_from(["", *INPUTS]),
    seed=st.integers(0, 9),
    batch=st.integers(0, 2),
    channel=st.integers(0, 2),
    in_channel=st.integers(0, 3),
    shade=st.booleans(),
    each_window=st.sampled_from([False, False, True]),
    reading=st.sampled_from(["stamp", "zeros"]),
    direction=st.sampled_from(["forward", "backward"]),
)


def draw(call, shape, look=None, **view):
    return picture.draw(
        picture.subject_of(reader.read(call, shape).plan, View(**view)), look or Look(still=True)
    )


def texts(chart):
    return [text.text for text in chart.drawing.texts]


@settings(max_examples=400)
@given(strategies.layers(generators=strategies.ALL_GENERATORS), VIEWS)
def test_the_numbers_in_the_picture_are_the_kernels(found, view):
    plan, subject = found.plan, picture.subject_of(found.plan, replace(view, direction="forward"))
    if 0 in plan.output_shape or plan.rank > 3 or (plan.filters and view.values == "special"):
        return
    output = plan.output_planes(kernels.values_of(kernels.run(plan, *subject.tensors.whole())))
    plane = output[subject.batch, subject.channel].astype(float)
    shown = scene.build(subject, fitting.choose(subject, Look()).tracks)
    if subject.in_columns and not subject.scatters:
        rows = output[subject.batch, subject.column_channels]
        np.testing.assert_array_equal(shown.side.T, [rows[:, *w.key] for w in shown.windows])
        return
    if subject.scatters:
        cells = zip(np.ndindex(shown.grid.kinds.shape), shown.grid.values.flat, strict=True)
        pairs = [
            (tuple(p[i] for p, i in zip(shown.positions, at, strict=True)), value)
            for at, value in cells
            if not shown.grid.kinds[at]
        ]
    else:
        pairs = [
            (w.key, value)
            for w, value in zip(shown.windows, shown.side.flat, strict=True)
            if not w.dropped
        ]
        for window, value in zip(shown.windows, shown.side.ravel().tolist(), strict=True):
            assert window.dropped or any(
                line.endswith(f"= {number(value)}") for line in window.card
            )
    tolerance = 2e-3 if plan.dtype == "float16" else 1e-4
    np.testing.assert_allclose(
        [v for _, v in pairs], [plane[key] for key, _ in pairs], tolerance, tolerance
    )


@pytest.mark.long
@settings(max_examples=500)
@given(
    strategies.layers(stretch=True, generators=strategies.ALL_GENERATORS),
    VIEWS,
    st.sampled_from([358, 680, 1020]),
    st.sampled_from([{}, {"still": True}, {"concealed": True}, {"cell": 30, "numbers": False}]),
)
def test_any_layer_draws_at_a_cost_that_ignores_its_size(found, view, width, mode):
    chart = picture.draw(picture.subject_of(found.plan, view), Look.of_width(width, **mode))
    assert len(json.dumps(chart.payload("light"), allow_nan=False)) < 1_500_000
    assert chart.drawing.width < 2 * max(width, 680)  # nine-digit labels widen it most
    if chart.hover.windows:
        assert chart.hover.selected in [window["key"] for window in chart.hover.windows]


@pytest.mark.parametrize("title", catalogue.examples())
def test_every_example_fits_the_first_screen(title):
    example = catalogue.examples()[title]
    try:
        plan = example.problem.layer().plan
    except InvalidCall as error:
        plan = error.plan
    layout = picture.draw(picture.subject_of(plan, example.view), Look.of_width(1020)).drawing
    assert layout.height * min(1, 1020 / layout.width) <= 670


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("nn.MaxPool2d(3, 2)", (1, 1, 4096, 4096)),
        ("nn.Conv2d(64, 64, 3, padding=1)", (1, 64, 224, 224)),
        ("nn.Conv2d(2048, 2048, 3)", (64, 2048, 56, 56)),
        ("nn.AvgPool3d(3, 2)", (1, 1, 256, 256, 256)),
        ("nn.AvgPool2d(224)", (1, 1, 224, 224)),
        ("nn.MaxPool1d(60000, 1)", (1, 1, 10**9)),
        ("nn.ConvTranspose2d(512, 256, 4, 2, 1)", (1, 512, 64, 64)),
        ("F.pad(x, (10**9, 1, 0, 2, 1, 1, 0, 1))", (2, 2, 2, 2)),
    ],
)
def test_large_layers_show_real_values(call, shape):
    chart = draw(call, shape)
    pinned = next(w for w in chart.hover.windows if w["key"] == chart.hover.selected)
    assert "limit" not in " ".join(pinned["card"])
    arithmetic = " ".join([*pinned["card"], pinned.get("numbers", "")])
    assert ("= " in arithmetic or "numbers" in pinned) and "NaN" not in arithmetic
    assert all(grid["values"][:3] not in ("", "NaN") for grid in chart.hover.grids)


def test_a_window_past_the_limit_on_work_says_so():
    assert "limit on cell reads" in " ".join(texts(draw("nn.AvgPool2d(4000)", (1, 4000, 4000))))


def test_a_large_tensor_opens_on_its_dropped_window():
    shown = texts(draw("nn.MaxPool2d(13, 15, (2, 4), ceil_mode=True)", (1, 144, 4090)))
    assert {"273 · dropped", "4089", "kernel_size=13"} <= set(shown)


def test_an_average_gives_the_reason_for_its_divisor():
    chart = draw("nn.AvgPool1d(3, 2, 1, ceil_mode=True)", (1, 6), values="ramp")
    assert chart.hover.windows[-1]["card"] == [
        "Window 3: positions 5 to 7",
        "(5 + 0) / 2 = 5 / 2 = 2.5",
        "The divisor is 2: padding counts too (count_include_pad), but nothing beyond it.",
        "1 input cell, 1 of padding, 1 beyond the padding.",
    ]


def test_a_padded_cell_names_the_cell_that_it_copies():
    chart = draw("F.pad(x, (2, 1), 'reflect')", (1, 5), values="ramp")
    assert chart.hover.windows[0]["card"][1] == "input[2] = 2"
    assert {"left: pad[0]=2", "right: pad[1]=1"} <= set(texts(chart))


def test_shading_shows_a_checkerboard():
    subject = picture.subject_of(
        reader.read("nn.ConvTranspose2d(1, 1, 3, 2)", (1, 3, 3)).plan, View()
    )
    assert subject.readers([np.arange(1, 4)] * 2).tolist() == [[1, 2, 1], [2, 4, 2], [1, 2, 1]]


@given(strategies.layers(), VIEWS, st.lists(st.floats(), min_size=1, max_size=9))
def test_links_round_trip(found, view, values):
    problem = Problem.of(found.request)
    query = dict(parse_qsl(urlencode(link.write(problem, view, np.array(values)))))
    opened = link.read(query)
    assert (opened.problem.layer().plan, opened.view, opened.faults) == (found.plan, view, ())
    np.testing.assert_array_equal(opened.arrays[0], values)


@pytest.mark.long
def test_any_link_gives_a_picture_or_an_error():
    outcomes = collections.Counter()
    keys = st.sampled_from([*link.VIEW_KEYS, "call", "shape", "weight", "dtype", "data", "other"])

    @settings(max_examples=500)
    @given(st.dictionaries(keys, st.text() | st.from_regex(r"[-0-9,. ]{1,30}", fullmatch=True)))
    def check(query):
        opened = link.read({"call": "nn.MaxPool3d(2)", "shape": "1,4,4,4"} | query)
        try:
            plan = (opened.problem or Problem("")).layer().plan
        except stridelens.Error:
            outcomes["error"] += 1
            return
        assert picture.draw(picture.subject_of(plan, opened.view), Look()).drawing.width > 100
        outcomes["picture"] += 1

    check()
    assert min(outcomes["picture"], outcomes["error"]) > 50


def test_a_faulty_part_of_a_link_is_named_and_the_rest_is_kept():
    opened = link.read({"call": "nn.MaxPool1d(2)", "window": "one", "values": "ramp"})
    assert opened.view == View(values="ramp")
    assert "window=“one”" in opened.faults[0]


def pinned(chart):
    return next(w for w in chart.hover.windows if w["key"] == chart.hover.selected)


def test_a_resize_shows_its_sampling_point_and_its_weights():
    chart = draw(
        "nn.Upsample(scale_factor=2, mode='bilinear')", (1, 1, 3, 4), values="ramp", window=(1, 2)
    )
    assert pinned(chart)["card"][1:] == [
        "sum of the products = 1.75",
        "Its sampling point is (0.25, 0.75).",
    ]
    assert pinned(chart)["numbers"] == "0 1 4 5 0.1875 0.5625 0.0625 0.1875 0 0.5625 0.25 0.9375"


def test_unfold_shows_a_window_as_a_column():
    chart = draw("nn.Unfold(2)", (1, 1, 3, 3), values="ramp", window=(1, 0))
    assert pinned(chart)["card"][1] == "column 2 = 3, 4, 6, 7"
    assert "Output: 4 columns, each of 4 values" in texts(chart)


def test_backward_names_the_outputs_that_send_a_cell_its_gradient():
    chart = draw("nn.MaxPool1d(3, 1)", (1, 5), values="ramp", direction="backward")
    (cells,) = chart.hover.grids
    assert cells["senders"] == [[], [], [0], [1], [2]]
    assert cells["cards"][0][1] == "No gradient" and cells["cards"][3][2] == "From output 1."
    assert "no gradient" in texts(chart) and "2 of the 5 input cells get none" in chart.alt


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_every_operators_first_case_draws(direction):
    for operator, rank in itertools.product(OPERATORS.values(), (1, 2, 3)):
        if operator.rank in (None, rank):
            plan = Layer.of(editing.starter(operator, rank)).plan
            chart = picture.draw(picture.subject_of(plan, View(direction=direction)), Look())
            assert len(pinned(chart)["card"]) > 1, operator
