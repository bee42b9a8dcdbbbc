"""The picture draws the eye to what matters, for a pointer, a keyboard and a finger."""

import pytest
from playwright.sync_api import expect

from tests.support.serving import FIGURE

from .driving import card, enter, label, painted

RAMP = {"call": "nn.AvgPool2d(2)", "shape": "1,1,4,6", "values": "ramp"}
RECORD_ANIMATIONS = """() => {
  const animate = Element.prototype.animate;
  window.animated = [];
  Element.prototype.animate = function (frames, options) {
    const slide = frames.transform && `${this.name} ${frames.transform[0]}`;
    animated.push(this.dataset.words ?? slide);
    return animate.call(this, frames, options);
  };
}"""


def animated(page):
    return set(page.evaluate("animated.filter(Boolean)"))


def test_pointing_at_a_mark_explains_it(visit):
    page = visit(**RAMP)
    page.mouse.move(*label(page, "stride=2"))
    expect(card(page)).to_contain_text("Each window starts 2 columns after the one before.")


def test_a_control_lights_what_it_changed_and_nothing_else(visit):
    page = painted(visit(call="nn.MaxPool1d(3, 3)", shape="1,1,9"))
    page.evaluate(RECORD_ANIMATIONS)
    enter(page, "stride length", 2)
    painted(page, "nn.MaxPool1d(3, stride=2)")
    assert animated(page) == {"stride=2", "Output length 4"}


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_the_window_slides_unless_the_user_prefers_reduced_motion(visit, motion):
    page = painted(visit(options={"reduced_motion": motion}, window="0,0", **RAMP))
    page.evaluate(RECORD_ANIMATIONS)
    page.get_by_role("button", name="Play").click()
    expect(card(page)).not_to_contain_text("Window (0, 0)")
    slides = "outline translate(-84px, 0px)" in animated(page)
    assert slides if motion == "no-preference" else not animated(page)


def test_the_products_follow_the_pointer(visit):
    page = visit(
        call="nn.Conv1d(1, 1, 2, bias=False)", shape="1,1,5", values="ramp", weights="ones"
    )
    page.mouse.move(*label(page, "window 1"))
    expect(page.locator(".overlay text")).to_have_text(["1", "2", "1", "1", "1", "2"])
    expect(page.locator(".overlay .link")).to_have_count(1)


def test_keys_select_an_input_and_show_its_gradient(visit):
    page = painted(
        visit(call="nn.AvgPool2d(2, 1)", shape="1,1,3,3", direction="backward", window="0,0")
    )
    page.locator(FIGURE).focus()
    for key, cell in (("Right", "(0, 0)"), ("Right", "(0, 1)"), ("Down", "(1, 1)")):
        page.keyboard.press(f"Shift+Arrow{key}")
        expect(card(page)).to_contain_text(f"Gradient of input {cell}")
    expect(card(page)).to_contain_text("From outputs (0, 0), (0, 1), (1, 0) and (1, 1).")
    expect(page.locator(".keys")).to_be_visible()


def test_a_tapped_cells_card_is_in_view_on_a_phone(visit):
    phone = {"width": 390, "height": 664, "has_touch": True, "is_mobile": True}
    page = visit(options=phone, call="nn.AvgPool2d(2)", shape="1,1,6,6", values="ramp")
    page.wait_for_function("document.querySelector('.stage')?.style.transform === 'scale(1)'")
    expect(card(page)).not_to_be_in_viewport()
    page.touchscreen.tap(*label(page, "8"))
    expect(card(page)).to_contain_text("Row 1, column 2")
    expect(card(page)).to_be_in_viewport(ratio=0.99)


def test_a_lessons_answer_and_its_picture_come_into_view_on_a_phone(visit):
    phone = {"width": 390, "height": 664, "has_touch": True, "is_mobile": True}
    page = painted(visit("learn", options=phone, lesson="windows"))
    page.get_by_role("button", name="Show me").tap()
    expect(page.locator('.lesson [role="status"]')).to_be_in_viewport()
    expect(page.locator(FIGURE)).to_be_in_viewport(ratio=0.4)


def test_a_first_visit_says_that_the_figure_is_on_its_way(server, new_page):
    page, held = new_page("data:text/html,", color_scheme="light"), []
    page.route("**/plotly.min.js", lambda route: held.append(route))
    page.goto(server.url())
    expect(page.locator(".drawing")).to_be_visible()
    page.wait_for_function("document.querySelector('script[src*=plotly]')")
    page.unroute("**/plotly.min.js")
    expect(painted(page).locator(".drawing")).to_have_count(0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_primary_button_has_enough_contrast(visit, scheme):
    page = visit(options={"color_scheme": scheme}, call="nn.MaxPool1d(2, padding=2)", shape="1,8")
    colours = page.get_by_test_id("stBaseButton-primary").evaluate(
        """(button) => [
          getComputedStyle(button.querySelector("p")).color,
          getComputedStyle(button).backgroundColor,
        ].map((colour) => colour.match(/\\d+/g).slice(0, 3).map(Number))"""
    )
    dark, light = sorted(
        sum(
            w * ((c / 255 + 0.055) / 1.055) ** 2.4
            for w, c in zip((0.2126, 0.7152, 0.0722), rgb, strict=True)
        )
        for rgb in colours
    )
    assert (light + 0.05) / (dark + 0.05) >= 4.5
