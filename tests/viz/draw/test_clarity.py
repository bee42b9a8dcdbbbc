"""What makes a picture clear: one window in front, whole arithmetic, and honest limits."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

import stridelens
from stridelens.ops.layers import reader
from stridelens.viz.canvas import styles
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.lettering import wrap_phrases
from stridelens.viz.draw import images, picture
from stridelens.viz.export import files
from stridelens.viz.export.layer_job import layer_job
from stridelens.viz.scene.view import Look, View

from .test_picture import draw, pinned, texts

CONVOLUTION = ("nn.Conv2d(1, 1, 3, padding=1)", (1, 1, 5, 6))
DROPPING = ("nn.MaxPool2d(3, 3, 1, ceil_mode=True)", (1, 1, 6, 8))


def paths(chart):
    return dict(chart.drawing.outlines)


def words(chart):
    return " ".join(texts(chart))


def job(call, shape, **settings):
    return layer_job(reader.read(call, shape), settings)


def grey(colour):
    return Image.new("RGB", (1, 1), colour).convert("L").getpixel((0, 0))


def cells_under(chart, style):
    """For each grid, the rows and columns of the cells that the pinned window marks."""
    marks = [mark for mark in pinned(chart)["marks"] if mark.style == style]
    centres = [box.centre for mark in marks for box in chart.hover.boxes(mark)]
    return [
        [
            ((y - box.top) // grid["size"], (x - box.left) // grid["size"])
            for x, y in centres
            if box.left < x < box.right and box.top < y < box.bottom
        ]
        for grid in chart.hover.grids
        for box in [grid["box"]]
    ]


def test_windows_are_outlined_only_where_they_lie_apart():
    assert paths(draw(*DROPPING))["window"].count("M") == 9
    overlapping = paths(draw(*CONVOLUTION))
    assert "window" not in overlapping and overlapping["bar"].count("M") == 5 + 6


def test_a_dilated_window_marks_only_its_taps():
    chart = draw("nn.MaxPool2d(2, 1, dilation=3)", (1, 6, 6), window=(1, 2))
    assert cells_under(chart, "lone-tap") == [[(1, 2), (1, 5), (4, 2), (4, 5)]]


def test_in_greyscale_each_fill_has_its_own_shade_and_the_selected_line_is_heaviest():
    fills = [grey(styles.palette("light")[role]) for role in ("amber", "cell", "unread", "paper")]
    assert np.diff(fills).min() >= 8
    used = (styles.STYLES[style] for style in ("window", "border", "dropped", "edge", "bar"))
    assert styles.STYLES["outline"].width >= 1.5 * max(style.width for style in used)
    assert grey(styles.palette("light")["selected"]) < grey(styles.palette("light")["window"])


def test_unread_cells_are_faded_and_named():
    chart = draw("nn.MaxPool1d(2, 3)", (1, 8))
    (grid,) = chart.hover.grids
    lefts = [float(x) for x in re.findall(r"M([\d.]+),", paths(chart)["unread"])[:2]]
    assert [(x - grid["box"].left) // grid["size"] for x in lefts] == [2, 5]
    assert sum(text.colour == "faded" for text in chart.drawing.texts) == 2
    assert "never read" in words(chart) and "never read" not in words(draw(*CONVOLUTION))


def test_a_ruler_says_when_it_leaves_windows_out():
    assert "only for windows 9 to 24, of 25" in words(draw("nn.MaxPool1d(24, 1)", (1, 48)))
    assert "only for" not in words(draw("nn.MaxPool1d(16, 1)", (1, 48)))


def test_each_window_has_a_grid_and_dropped_ones_are_among_them():
    chart = draw(*DROPPING, each_window=True)
    assert [w["key"] for w in chart.hover.windows] == list(np.ndindex(3, 4))
    assert {"9 windows, and 3 dropped", "(1, 3) dropped"} <= set(texts(chart))
    assert paths(chart)["own-cells"].count("M") == 9 + 1
    large = draw("nn.MaxPool2d(13, 15, (2, 4), ceil_mode=True)", (1, 144, 4090), each_window=True)
    assert "Shown: windows 7 to 9 down and 271 to 273 across" in words(large)


@pytest.mark.parametrize(("kernel", "terms"), [(5, 25), (6, 6)])
def test_a_card_spells_out_its_products(kernel, terms):
    look = Look(width=280)  # too narrow to draw the products
    chart = draw(
        f"nn.Conv2d(1, 1, {kernel})",
        (1, 1, 6, 6),
        look,
        values="ramp",
        weights="ones",
        window=(0, 0),
    )
    window = np.arange(36).reshape(6, 6)[:kernel, :kernel].ravel()
    line = pinned(chart)["card"][1]
    assert line.count("·") == terms and line.endswith(f"{window[-1]}·1 = {window.sum()}")
    assert ("…" in line) == (terms < kernel**2)


def test_a_card_breaks_between_phrases():
    title = "Window (1, 1): rows 0 to 2, columns 0 to 2"
    assert wrap_phrases(title, 240, 13) == ("Window (1, 1): rows 0 to 2,", "columns 0 to 2")


def test_a_transposed_window_names_the_bias_and_inserted_zeros_have_their_own_sentence():
    layer = ("nn.ConvTranspose2d(2, 1, 3, 2, 1)", (1, 2, 3, 4))
    assert pinned(draw(*layer))["card"][-1] == (
        "Each output also gets products from the other input channels and a bias of 1."
    )
    alt = draw(*layer, reading="zeros").alt
    assert "spread the input to 5 × 7, and padding makes it 7 × 9" in alt and "stamp" not in alt


@pytest.mark.parametrize("call", ["nn.Conv3d(1, 1, 3)", "nn.ConvTranspose3d(1, 1, 3)"])
def test_a_window_passes_through_its_slices_and_each_is_drawn_in_full(call):
    chart = draw(call, (1, 1, 4, 4, 4), window=(1, 0, 1))
    names = [text for text in texts(chart) if re.match(r"(\w+put s|S)lice \d", text)]
    assert [int(name[-1]) for name in names] == [1, 2, 3, 1]  # the last is the small grid's
    assert (
        cells_under(chart, "tint" if "Transpose" in call else "read")
        == [[(i, j + 1) for i, j in np.ndindex(3, 3)]] * 3
    )
    assert [mark.style for mark in pinned(chart)["marks"]].count("pierced") == 3 + 1


@pytest.mark.parametrize(
    ("call", "feeds", "others"),
    [
        ("nn.Conv2d(4, 4, 3)", 4, 12),
        ("nn.Conv2d(4, 6, 3, groups=2)", 2, 10),
        ("nn.Conv2d(4, 4, 3, groups=4)", 1, 3),
    ],
)
def test_channels_are_wired_within_their_groups(call, feeds, others):
    found = paths(draw(call, (1, 4, 5, 5)))
    assert (found["feeds"].count("M"), found["wire"].count("M")) == (feeds, others)


def test_a_small_rgb_picture_shows_in_colour():
    x = np.zeros((1, 3, 10, 10), np.float32)
    x[:, 0, :, :5], x[:, 2, :, 5:] = 255, 255
    plan = reader.read("nn.MaxPool2d(2)", x.shape).plan
    chart = picture.draw(picture.subject_of(plan, View(), x), Look(still=True))
    assert len(chart.drawing.images) == 3  # the whole input, the whole output and the cells
    for image in chart.drawing.images:
        pixels = decoded(image.source)
        assert (pixels[0, 0, :3].tolist(), pixels[0, -1, :3].tolist()) == ([255, 0, 0], [0, 0, 255])


def decoded(source):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))))


def test_an_overview_averages_fine_stripes_away():
    stripes = np.tile(np.arange(4000) % 2, (40, 1)).astype(float)
    assert np.ptp(decoded(images.shading(stripes, Box(0, 0, 190, 10)))[..., 3]) < 8


def test_a_long_kernel_is_drawn_to_scale_with_several_hops():
    chart = draw("nn.Conv1d(1, 1, 400, 160, 200)", (1, 1, 16000))
    last = [
        box
        for window in chart.hover.windows[-5:]
        for mark in window["marks"]
        if mark.style == "outline"
        for box in chart.hover.boxes(mark)
    ]
    hops = np.diff([box.left for box in last])
    assert len(last) == 5 and "drawn to scale" in words(chart)
    np.testing.assert_allclose([box.width / hops.mean() for box in last], 400 / 160, 0.01)


def test_a_gif_and_a_page_say_which_windows_they_cover():
    large = job("nn.MaxPool2d(13, 15, (2, 4), ceil_mode=True)", (1, 144, 4090))
    note = "This file covers 4 of the 2,730 windows, between (8, 271) and (9, 272)."
    for drawing in (large.steps()[0], large.pages()[0].drawing):
        assert note in [text.text for text in drawing.texts]
    assert "This file" not in words(large.still) + words(job(*DROPPING).pages()[0])


def test_figures_of_one_width_share_their_type_cells_and_shades():
    shared = {"width": 800, "cell": 30, "value_range": "0,100", "values": "ramp"}
    for call, shape in (DROPPING, ("nn.AvgPool1d(2)", (1, 4)), ("nn.Conv2d(1, 1, 2)", (1, 3, 3))):
        chart = (each := job(call, shape, **shared)).still
        assert Image.open(io.BytesIO(files.content(each, "png"))).width == 1600
        assert chart.drawing.width == 800 and chart.hover.grids[0]["size"] == 30
        assert chart.hover.boxes(pinned(chart)["marks"][0])[0].width == 28
        assert "value7" not in paths(chart)


@pytest.mark.parametrize(
    ("settings", "gone", "kept"),
    [
        ({"card": False}, "Window (0, 2)", "the maximum"),
        ({"legend": False}, "window. the maximum", "Window (0, 2)"),
        ({"pinned": False}, "Window (0, 2)", "3 · dropped"),
        ({"numbers": False}, "max(", "Window (0, 2)"),
        ({"title": False}, "Rounding up gives", "Window (0, 2)"),
        ({"caption": ""}, "Rounding up gives", "nn.MaxPool2d"),
        ({"caption": "Figure 3: <mine>", "title": False}, "Rounding up gives", "Figure 3: <mine>"),
    ],
)
def test_a_part_can_be_left_out(settings, gone, kept):
    shown = words(job(*DROPPING, window="0,2", **settings).still)
    assert gone in words(job(*DROPPING, window="0,2").still) and gone not in shown and kept in shown


@pytest.mark.parametrize(
    "settings",
    [{"cell": 2}, {"cell": 999}, {"value_range": "4,1"}, {"value_range": "nan,1"}, {"caption": 3}],
)
def test_a_bad_option_is_named(settings):
    with pytest.raises(stridelens.Error, match=next(iter(settings))):
        job(*DROPPING, **settings)
