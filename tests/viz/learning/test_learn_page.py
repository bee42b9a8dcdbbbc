"""The Learn page in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from stridelens.viz.export import handout
from stridelens.viz.learning import catalogue
from tests.support import serving
from tests.support.serving import FIGURE
from tests.viz.ui.driving import address, go_back, painted, reload

PHONE = {"width": 390, "height": 520, "has_touch": True, "is_mobile": True}
OWN_LESSON = """title = "Mine"
[[step]]
text = "Welcome."
[[step]]
question = "Which has no weights?"
choices = ["`nn.Conv2d`", "1. A *pool*"]
answer = "1. A *pool*"
after = "So it learns nothing."
"""


@pytest.fixture
def learn(server, new_page):
    def visit(options=None, **query):
        page = new_page(server.url("learn", **query), **options or {})
        page.set_default_timeout(60_000)
        page.wait_for_selector(".answer")
        return page

    return visit


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def says(page, words):
    expect(page.get_by_test_id("stMain")).to_contain_text(words)


def answer(page, number):
    page.get_by_label("Your answer").fill(str(number))
    page.get_by_label("Your answer").press("Enter")
    expect(page.locator(".lesson .notice")).to_be_visible()


def test_a_lesson_predicts_reveals_and_takes_edits(learn):
    page = painted(learn(lesson="ceil-mode", step=2))
    expect(page.locator(FIGURE)).not_to_contain_text("dropped")
    answer(page, 4)
    says(page, "it keeps window 3, which starts in the padding")
    expect(page.locator(FIGURE)).to_contain_text("3 · dropped")
    expect(page.get_by_label("Your answer")).to_be_focused()
    page.get_by_text("ceil_mode", exact=True).click()
    painted(page, "nn.MaxPool2d(3, stride=3, padding=1)")
    expect(page.locator(".lesson .notice")).to_contain_text("The answer is 3. Round down")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open in Explore").click()
    painted(opened.value, "nn.MaxPool2d(3, stride=3, padding=1)")


def test_a_missed_goal_keeps_show_me_and_withholds_the_closing_words(learn):
    page = painted(learn(lesson="transposed", step=3))
    button(page, "Check").press("Enter")
    says(page, "The size there is 7, not 8")
    expect(button(page, "Check")).to_be_focused()
    expect(page.get_by_test_id("stMain")).not_to_contain_text("adds cells by cropping less")
    button(page, "Show me").click()
    says(page, "adds cells by cropping less")
    painted(page, re.compile("output_padding=1"))


def test_a_met_goal_has_only_words_about_the_layer_on_screen(learn):
    page = painted(learn(lesson="ceil-mode", step=3))
    text = catalogue.lessons()["ceil-mode"].steps[2].text
    says(page, text)
    button(page, "Show me").click()
    says(page, "is dropped")
    expect(page.get_by_test_id("stMain")).not_to_contain_text(text)


def test_a_step_about_another_system_opens_beside_it(learn):
    with (page := learn(lesson="frameworks")).expect_popup() as opened:
        page.get_by_role("link", name="Open in Compare, beside Paddle").click()
    expect(opened.value.locator(".verdict")).to_contain_text(re.compile(r"\(1, 1, 4\):.*Paddle"))


def test_the_page_prints_what_the_command_does(learn):
    page = learn(lesson="dilation")
    page.get_by_role("button", name="Print").click()
    with page.expect_download() as saved:
        button(page, "Answer key").click()
    assert saved.value.suggested_filename == "dilation-key.html"
    assert saved.value.path().read_bytes() == handout.document(
        catalogue.lessons()["dilation"], True
    )


def answer_a_pool(page):
    words = page.locator(".lesson").first.inner_text()
    found = re.search(r"1d\((\d+), stride=(\d+).*1, 1, (\d+)", words)
    kernel, stride, length = map(int, found.groups())
    answer(page, (length - kernel) // stride + 1)


@pytest.mark.long
def test_a_rounds_answers_outlive_previous_reload_and_back(learn):
    page = learn(practice="windows", seed=5)
    answer_a_pool(page)
    given = page.get_by_label("Your answer").input_value()
    button(page, "Previous step").click()
    expect(button(page, "Next lesson")).to_be_visible()
    button(page, "Next lesson").click()
    says(page, "Right")
    reload(page)
    says(page, "Right")
    expect(page.get_by_label("Your answer")).to_have_value(given)
    page.goto(address(page).replace("step=1", "step=8"))
    answer_a_pool(page)
    button(page, "See the score").click()
    says(page, "Score: 2 of 8")
    button(page, "Another round").click()
    says(page, "1 of 8")
    page.wait_for_url(re.compile("seed=6"))
    go_back(page)
    says(page, "Score: 2 of 8")
    reload(page)
    says(page, "Score: 2 of 8")


def test_the_presenter_view_fills_a_projector_and_needs_only_keys(learn):
    page = painted(learn({"width": 1280, "height": 720}, lesson="ceil-mode", step=2, present=1))
    expect(page.get_by_role("button")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    expect(page.locator(FIGURE)).to_contain_text("3 · dropped")
    box = page.locator(f"{FIGURE} .stage").bounding_box()
    assert box["width"] > 640 and box["y"] + box["height"] <= 720
    card = page.locator(".stridelens .card")
    before = card.inner_text()
    page.keyboard.press("p")
    expect(card).not_to_have_text(before, use_inner_text=True)
    page.keyboard.press("PageDown")
    says(page, "3 of 3")
    page.keyboard.press("Escape")
    expect(button(page, "Present")).to_be_visible()


def test_each_showing_of_a_lesson_asks_first(learn):
    page = painted(learn(lesson="windows"))
    answer(page, 4)
    for _ in range(2):
        button(page, "Present").click()
        expect(page.locator(".st-key-slide .question")).to_be_visible()
        expect(page.locator(".st-key-slide .notice")).to_have_count(0)
        page.keyboard.press("ArrowRight")
        says(page, "The answer is 4")
        page.keyboard.press("Escape")
        expect(page.locator(".lesson .notice.success")).to_be_visible()


def test_a_touch_screen_can_present_and_leave(learn):
    page = painted(learn({"has_touch": True}, lesson="windows", present=1))
    button(page, "Next").tap()
    says(page, "The answer is 4")
    button(page, "Next").tap()
    says(page, "2 of 3")
    button(page, "Leave").tap()
    expect(button(page, "Present")).to_be_visible()


@pytest.mark.parametrize("query", [{"lesson": "divisr"}, {"practice": "divisr"}])
def test_a_mistyped_link_presents_nothing(learn, query):
    page = learn(present=1, **query)
    says(page, "Did you mean divisor?")
    expect(page.locator(FIGURE)).to_have_count(0)


def test_a_phone_has_the_controls_in_the_page_and_starts_each_step_at_its_top(learn):
    page = painted(learn(PHONE, lesson="windows", step=3))
    expect(page.get_by_test_id("stMain").get_by_label("stride length")).to_be_visible()
    button(page, "Next lesson").scroll_into_view_if_needed()
    expect(page.locator(".answer")).not_to_be_in_viewport()
    button(page, "Next lesson").tap()
    says(page, "Padding and its modes")
    expect(page.locator(".answer")).to_be_in_viewport(ratio=1)


@pytest.mark.long
def test_a_leaders_text_and_choices_beside_a_faulty_file(new_page, tmp_path):
    (tmp_path / "11-practice.toml").write_text(OWN_LESSON)
    (tmp_path / "broken.toml").write_text("title = 1")
    with serving.app("--lessons", str(tmp_path)) as server:
        page = new_page(server.url("learn", lesson="practice"))
        says(page, "Welcome.")
        expect(page.get_by_role("alert")).to_have_count(0)
        button(page, "Next step").click()
        page.get_by_text("1. A *pool*").click()
        button(page, "Check").click()
        says(page, "Right: 1. A *pool*")
        says(page, "So it learns nothing.")
        page.goto(server.url("learn", lesson="broken"))
        expect(page.get_by_role("alert")).to_contain_text("broken.toml")
