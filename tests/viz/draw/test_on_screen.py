"""Every example as a browser lays it out: no text overflows or collides, and a finger works."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.porting import comparison
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.viz.canvas import fonts
from stridelens.viz.draw import picture, side_by_side
from stridelens.viz.export import files
from stridelens.viz.export.layer_job import layer_job
from stridelens.viz.learning import catalogue
from stridelens.viz.scene.view import Look, View
from stridelens.viz.web import scripts
from tests.viz.ui.driving import card, label

PHONE = 358  # what a screen of 390 px leaves
MORE = [
    ("nn.Conv2d(1, 1, 3, padding=1)", "1,1,5,6", {"each_window": True}),
    ("nn.MaxPool3d(2, padding=1, ceil_mode=True)", "1,1,5,4,5", {"each_window": True}),
    ("nn.MaxPool1d(3, 3, 1, ceil_mode=True)", "1,1,14", {"each_window": True}),
    ("nn.Conv2d(3, 8, 5, padding=2)", "1,3,8,8", {"values": "fractions", "weights": "blur"}),
    ("nn.Conv2d(64, 128, 3, groups=32)", "1,64,6,6", {"channel": 77}),
    ("nn.ConvTranspose2d(2, 1, 3, 2, 1, 1)", "1,2,3,4", {"reading": "zeros"}),
    ("nn.ConvTranspose2d(1, 1, 3, 2, 1)", "1,1,3,3", {"direction": "backward"}),
    ("nn.Conv3d(3, 64, (3, 7, 7), (1, 2, 2), (1, 3, 3))", "1,3,16,112,112", {}),
    ("F.pad(x, (1, 1, 1, 0, 1, 1), mode='reflect')", "1,1,3,3,4", {}),
    ("nn.AvgPool2d(100, 60)", "1,1,500,700", {}),
    ("nn.MaxPool1d(24, 1)", "1,1,48", {}),
    ("nn.MaxPool2d(2)", "1,1,4,6", {"values": "special"}),
]
MEASURER = Path(__file__).with_name("text_faults.js")


def subjects():
    cases = {title: (each.problem, each.view) for title, each in catalogue.examples().items()}
    cases |= {f"{call} {view}": (Problem(call, shape), View(**view)) for call, shape, view in MORE}
    for name, (problem, view) in cases.items():
        try:
            plan = problem.layer().plan
        except InvalidCall as refusal:
            plan = refusal.plan
        yield name, picture.subject_of(plan, view)


def comparisons(look):
    request = Problem("nn.MaxPool2d(3, 3, 1, ceil_mode=True)", "1,1,26,26").request()
    found, pair = comparison.survey(request), (SYSTEMS["torch"], SYSTEMS["paddle"])
    subject = picture.subject_of(found.plan, View())
    cases = comparison.disagreements(request, 1, pair)
    yield "rulers", side_by_side.rulers_chart(found.groups, look)
    yield "values", side_by_side.values_chart(subject, found.groups[1], "PyTorch", look)
    yield "map", side_by_side.map_chart(cases, pair, (26, 3), look)


@pytest.mark.parametrize(("width", "smallest"), [(1020, 9), (680, 9), (PHONE, 11)])
def test_no_text_overflows_or_collides(new_page, tmp_path, width, smallest):
    faces = "".join(
        f"@font-face {{ font-family: own; font-weight: {weight}; "
        f"src: url({fonts.file(weight == 700).as_uri()}); }}"
        for weight in (400, 700)
    )
    (tmp_path / "page.html").write_text(
        f"<!doctype html><meta charset='utf-8'><style>{faces}{scripts.source('chart.css')}</style>"
        f"<body><script>{scripts.source(*scripts.PICTURE_FILES, MEASURER)}</script>",
        "utf-8",
    )
    page = new_page((tmp_path / "page.html").as_uri())
    page.evaluate("Promise.all(['400', '700'].map((w) => document.fonts.load(`${w} 9px own`)))")
    look = Look.of_width(width)
    charts = {name: picture.draw(each, look).payload("light", name) for name, each in subjects()}
    charts |= {name: each.payload("light", name) for name, each in comparisons(look)}
    assert len(charts) > len(MORE) + 30
    # The app has our own font. An exported page falls back on Arial, which is wider.
    for family in ("own", "Arial, Liberation Sans, own"):
        run = "(text) => textFaults(JSON.parse(text))"
        assert page.evaluate(run, json.dumps([charts, family, width, smallest])) == []


@pytest.fixture
def exported(new_page, tmp_path):
    def make(call, shape, settings, **options):
        job = layer_job(Problem(call, shape).layer(), settings)
        (tmp_path / "figure.html").write_bytes(files.content(job, "html"))
        return new_page((tmp_path / "figure.html").as_uri(), **options)

    return make


def test_a_tap_does_what_hover_does(exported):
    page = exported("nn.AvgPool2d(2)", "1,1,4,6", {"values": "ramp"}, width=390, has_touch=True)
    assert label(page, "5.5")[1] > label(page, "23")[1]  # the output is under the input
    assert page.locator(".stage").evaluate("(stage) => stage.style.transform") == "scale(1)"
    page.touchscreen.tap(*label(page, "23"))
    expect(card(page)).to_contain_text("Read by 1 window: (1, 2)")
    page.touchscreen.tap(*label(page, "5.5"))
    expect(card(page)).to_contain_text("(2 + 3 + 8 + 9) / 4 = 22 / 4 = 5.5")


def test_numbers_on_the_lit_window_are_dark_in_the_dark_theme(exported):
    settings = {"values": "ramp", "theme": "dark", "window": "0,0"}
    page = exported("nn.AvgPool2d(2)", "1,1,4,6", settings)
    number = page.locator(".labels text").get_by_text("23", exact=True)
    expect(number).to_have_attribute("fill", "#eef2f6")
    page.mouse.move(*label(page, "19.5"))
    expect(number).to_have_attribute("fill", "#1c2733")
    page.mouse.move(0, 0)
    expect(number).to_have_attribute("fill", "#eef2f6")


def test_the_app_on_a_phone_is_not_shrunk_and_a_tap_picks_a_channel(server, new_page):
    url = server.url(call="nn.Conv2d(4, 22, 3, groups=2)", shape="1,4,4,4")
    page = new_page(url, width=390, height=1400, has_touch=True, is_mobile=True)
    page.wait_for_function(
        "document.querySelector('.stage')?.style.transform === 'scale(1)'", timeout=60_000
    )
    page.touchscreen.tap(*label(page, "21", nth=-1))
    expect(page.locator(".labels")).to_contain_text("Channel 21 of 22")
    page.wait_for_url(lambda address: "channel=21" in address)
