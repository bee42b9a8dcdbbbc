"""The marks, the note and the arrows: what they say is true, and they stand where it happens."""

import re

import numpy as np
import pytest
from hypothesis import given, settings

from stridelens.viz.draw import picture
from stridelens.viz.scene.view import Look, View
from tests.support import strategies

from .test_clarity import cells_under, paths
from .test_picture import draw, pinned, texts


def note(chart):
    return chart.hover.watched.get("note", ("",))[0]


def measured(chart):
    """Each mark's label, with the rows and the columns on screen that pointing at it lights."""
    grid, found = chart.hover.grids[0], {}
    labels = {words for words, _ in chart.hover.watched.values()}
    for target in chart.hover.targets:
        if target.get("card", [""])[0] in labels:
            (box,) = chart.hover.boxes(target["marks"][0])
            size = (round(length / grid["size"]) for length in (box.height, box.width))
            found[target["card"][0]] = tuple(size)
    return found


def points(path):
    return [(float(x), float(y)) for x, y in re.findall(r"([\d.-]+),([\d.-]+)", path)]


@pytest.mark.parametrize(
    ("call", "shape", "widths"),
    [
        (
            "nn.MaxPool1d(3, 2, 1, 2)",
            (1, 11),
            {"kernel_size=3, spread over 5": 5, "stride=2": 2, "padding=1": 1, "dilation=2": 2},
        ),
        (
            "keras.layers.Conv1D(1, 3, dilation_rate=2, padding='causal')",
            (1, 9, 1),
            {"strides=1": 1, "dilation_rate=2": 2, 'padding="causal" adds 4': 4},
        ),
        ("keras.layers.MaxPooling1D(4, 3)", (1, 10, 1), {"pool_size=4": 4, "strides=3": 3}),
        (
            "onnx.MaxPool(kernel_shape=[3], pads=[2, 1])",
            (1, 1, 9),
            {"kernel_shape=3": 3, "pads: 2 positions": 2, "pads: 1 position": 1},
        ),
        (
            "nn.ConvTranspose1d(1, 1, 4, 3, 1, 2)",
            (1, 1, 4),
            {"stride=3": 3, "padding=1, cropped": 1, "output_padding=2": 2},
        ),
        ("keras.layers.Cropping1D((2, 1))", (1, 9, 1), {"left: cropping[0]=2": 2}),
        ("nn.AdaptiveAvgPool1d(3)", (1, 8), {"3 positions": 3, "4 positions": 4}),
    ],
)
def test_a_mark_has_the_frameworks_name_and_is_as_long_as_its_argument(call, shape, widths):
    found = measured(draw(call, shape))
    assert {label: found[label][1] for label in widths} == widths


def test_arguments_that_differ_by_axis_are_measured_on_each_or_written_whole():
    call, shape = "nn.MaxPool2d((3, 2), (2, 3))", (1, 7, 8)
    assert measured(draw(call, shape)) == {
        "kernel_size[0]=3": (3, 8),
        "stride[0]=2": (2, 8),
        "kernel_size[1]=2": (7, 2),
        "stride[1]=3": (7, 3),
    }
    assert set(measured(draw(call, shape, Look(358)))) == {"kernel_size=(3, 2)", "stride=(2, 3)"}


@pytest.mark.parametrize("shape", [(1, 2, 4, 6), (1, 6, 2)])
def test_the_stride_is_measured_on_an_axis_that_has_two_windows(shape):
    assert {"stride=2", "stride=(2, 2, 2)"} & set(
        texts(draw(f"nn.MaxPool{len(shape) - 1}d(2)", shape))
    )


def test_padding_that_the_call_does_not_state_is_not_given_an_arguments_name():
    chart = draw("nn.ConvTranspose1d(1, 1, 3, 2, 1)", (1, 1, 4), reading="zeros")
    assert "1 position of padding" in texts(chart) and "padding=1" not in texts(chart)


@pytest.mark.parametrize(
    ("call", "shape", "words", "selected"),
    [
        (
            "nn.MaxPool1d(3, 3, 1, ceil_mode=True)",
            (1, 8),
            "give 4 positions, but the last starts in",
            (3,),
        ),
        ("nn.MaxPool2d(1, (3, 1), ceil_mode=True)", (1, 5, 2), "starts after the input", (2, 1)),
        ("nn.Conv1d(1, 1, 4, padding='same')", (1, 6), "1 position at the left and 2 at", (5,)),
        (
            "onnx.MaxPool(kernel_shape=[2, 2], auto_pad='SAME_LOWER')",
            (1, 1, 3, 3),
            "1 before and 0 after, on each axis",
            (0, 0),
        ),
        ("nn.AvgPool1d(3, 2, 1)", (1, 6), "window 0 divides by 3, though it has only 2", (0,)),
        ("nn.MaxPool1d(2)", (1, 7), "1 position is never read: one more window", (2,)),
        ("nn.MaxPool1d(2, 3)", (1, 9), "3 positions are never read: the stride is longer", (2,)),
        ("nn.AdaptiveAvgPool1d(3)", (1, 8), "unequal too, with 3 or 4 positions", (1,)),
        ("nn.ConvTranspose1d(1, 1, 3, 2)", (1, 3), "Overlaps add up: this cell is", (0,)),
        ("nn.MaxPool1d(3, 2, ceil_mode=True)", (1, 6), "1 position beyond the input", (2,)),
        ("nn.MaxPool1d(3, 2, 1)", (1, 6), "No window reaches the right padding", (2,)),
    ],
)
def test_the_note_names_the_point_and_the_picture_opens_on_it(call, shape, words, selected):
    chart = draw(call, shape)
    assert words in note(chart) and chart.hover.selected == selected


@pytest.mark.parametrize(
    ("call", "shape", "view", "true", "false"),
    [
        ("nn.LPPool2d(1, 2)", (1, 4, 4), {}, "p-th root", "norm"),
        ("nn.AvgPool2d(2, divisor_override=1)", (1, 4, 4), {}, "divided by 1", "the average"),
        ("nn.AvgPool2d(3, 1, 1, divisor_override=2)", (1, 3, 3), {}, "it has 4 input", "only 4"),
        ("nn.AvgPool2d(3, 2, ceil_mode=True)", (1, 6, 6), {}, "ceil_mode=True", "count_include"),
        ("nn.MaxPool1d(3, 4)", (1, 10), {}, "kernel, and one more window would", "dilation"),
        ("nn.MaxPool1d(2, 5, dilation=2)", (1, 13), {}, "stride and the dilation", "not fit"),
        ("nn.Upsample(3, mode='linear', align_corners=True)", (1, 1, 5), {}, "no weight", "never"),
        ("nn.ConvTranspose1d(1, 1, 3, 3, 1, 2)", (1, 3), {}, "length 9", "cropped from"),
        ("nn.ZeroPad1d(0)", (1, 3), {}, "unchanged", "cropping"),
        (
            "keras.layers.Conv1DTranspose(1, 2, 2, activation='relu')",
            (1, 3, 1),
            {},
            "relu",
            "Overl",
        ),
        ("nn.Conv1d(2, 2, 2)", (1, 2, 4), {"direction": "backward"}, "over 2 channels", "slope"),
        (
            "keras.layers.Conv1D(1, 2, activation='relu')",
            (1, 5, 1),
            {"direction": "backward"},
            "times the slope of relu and each weight",
            "cells that it read",
        ),
    ],
)
def test_the_words_hold_for_an_unusual_layer(call, shape, view, true, false):
    said = " ".join(texts(draw(call, shape, Look(still=True, lead=True), **view)))
    assert true in said and false not in said


@pytest.mark.parametrize(
    ("call", "direction"),
    [("nn.ConvTranspose2d(1, 1, 3, 2)", "forward"), ("nn.Conv2d(1, 1, 2)", "backward")],
)
def test_a_note_gives_no_values_where_numbers_are_off(call, direction):
    said = note(draw(call, (1, 3, 3), Look(numbers=False), direction=direction))
    assert "add up" in said and not re.search(r"\d", said)


def test_a_plain_layer_has_no_note_and_a_question_gives_nothing_away():
    assert not note(draw("nn.MaxPool2d(2)", (1, 4, 6)))
    chart = draw("nn.MaxPool2d(3, 3, 1, ceil_mode=True)", (1, 6, 8), Look(concealed=True))
    assert not [text for text in texts(chart) if "=" in text or "drop" in text]
    assert "dropped-cross" not in paths(chart)


def test_the_marks_and_the_note_stay_as_the_window_slides():
    layer = "nn.AvgPool2d(3, 2, 1)", (1, 7, 9)
    first, *others = (draw(*layer, window=key).hover.watched for key in np.ndindex(4, 5))
    assert "note" in first and all(other == first for other in others)


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("width", [1020, 358])
@pytest.mark.parametrize(
    ("call", "shape"), [("nn.MaxPool2d(2, 1)", (1, 4, 5)), ("nn.AvgPool1d(2)", (1, 8))]
)
def test_an_arrow_joins_each_window_to_its_output(call, shape, width, direction):
    chart = draw(call, shape, Look(width), direction=direction)
    assert len(chart.hover.windows) in (12, 4)
    for window in chart.hover.windows:
        tail, *_, tip, _ = points(window["link"])
        own = chart.hover.boxes(window["marks"][0])[0]
        outline = next(chart.hover.boxes(m)[0] for m in window["marks"] if m.style == "outline")
        ends = (outline, own) if direction == "forward" else (own, outline)
        for (x, y), box in zip((tail, tip), ends, strict=True):
            near = box.inset(-5)
            assert near.left <= x <= near.right and near.top <= y <= near.bottom


def test_cells_are_flat_where_their_numbers_show():
    layer = "nn.MaxPool2d(2)", (1, 4, 6)
    shaded = [
        any(style.startswith("value") for style in paths(draw(*layer, look)))
        for look in (Look(), Look(numbers=False), Look(value_range=(0, 9)))
    ]
    assert shaded == [False, True, True]


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("size", [(3, 5), (5, 7), (6, 6), (2, 2)])
def test_no_sampling_point_touches_a_number(size, corners):
    call = f"nn.Upsample({size}, mode='bilinear', align_corners={corners})"
    chart = draw(call, (1, 1, 3, 4), Look())
    box, dots = chart.hover.grids[0]["box"], []
    for window in chart.hover.windows:
        dots += [chart.hover.boxes(m)[0] for m in window["marks"] if m.style == "selected-place"]
    values = [
        t for t in chart.drawing.texts if box.left < t.x < box.right and box.top < t.y < box.bottom
    ]
    assert len(values) == 12 and len(dots) == size[0] * size[1]
    assert all(
        abs(t.y - dot.centre[1]) >= dot.height / 2 + t.size * 0.4 for t in values for dot in dots
    )


def test_a_slice_of_padding_has_no_cell_marked_as_input():
    chart = draw("nn.Conv3d(1, 1, 3, padding=1)", (1, 1, 3, 3, 3), window=(0, 0, 0))
    assert any(text.endswith(("slice −1: padding", "Slice −1")) for text in texts(chart))
    assert [len(cells) for cells in cells_under(chart, "read")] == [0, 4, 4]


def test_the_selection_does_not_veil_a_long_signal():
    chart = draw("nn.Conv1d(1, 1, 400, 160, 200)", (1, 1, 16000))
    outline = next(chart.hover.boxes(m)[0] for m in pinned(chart)["marks"] if m.style == "outline")
    veils = [chart.hover.boxes(m)[0] for m in pinned(chart)["marks"] if m.style == "lit"]
    assert all(veil.bottom < outline.top for veil in veils) and "padding=200" in texts(chart)


@settings(max_examples=150)
@given(strategies.layers(generators=strategies.ALL_GENERATORS))
def test_the_marks_never_push_a_picture_past_its_width(found):
    for width in (358, 680):
        chart = picture.draw(picture.subject_of(found.plan, View()), Look.of_width(width))
        assert chart.drawing.width <= width
