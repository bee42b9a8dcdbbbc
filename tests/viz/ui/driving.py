"""What a user does in a browser, and what they see."""

import contextlib
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.serving import FIGURE

DEFAULT = "nn.MaxPool2d(3, stride=3, padding=1, ceil_mode=True)"
# Both ways in which Streamlit treats a run that a new message has overtaken.
with_either_setting = pytest.mark.parametrize(
    "fast_reruns",
    [pytest.param(True, id="fast"), pytest.param(False, id="queued", marks=pytest.mark.long)],
)
expect.set_options(timeout=20_000)


def painted(page, call=None):
    expect(page.locator(FIGURE).first).to_have_attribute("data-painted", call or re.compile("."))
    return page


def label(page, text, nth=0):
    """Labels let the pointer through, so this gives the point under one."""
    box = (
        painted(page)
        .locator(f"{FIGURE} text")
        .get_by_text(text, exact=True)
        .nth(nth)
        .bounding_box()
    )
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def card(page):
    return page.locator(".stridelens .card").first


def type_call(page, text):
    page.get_by_label("Call", exact=True).fill(text)
    page.get_by_label("Call", exact=True).press("Enter")


def enter(page, name, text):
    field = page.get_by_label(name, exact=True)
    field.fill(str(text))
    field.press("Control+Enter" if name == "Model" else "Enter")


def tabs(page):
    return page.get_by_role("radiogroup", name="Tabs")


def open_tab(page, name):
    tabs(page).get_by_role("radio", name=name).click()


def pick_first_cell(page):
    grid = page.locator('[data-testid="stDataFrame"] canvas').first
    grid.scroll_into_view_if_needed()
    grid.click(position={"x": 75, "y": 52}, force=True)


def type_in_cell(page, text):
    """The cell below is picked next."""
    expect(page.locator('[role="gridcell"][aria-selected="true"]')).to_be_focused()
    page.keyboard.press("Enter")
    page.locator(".gdg-input").fill(text)
    page.keyboard.press("Enter")


def address(page):
    """It may follow the page by 100 ms. Timers keep their order, so this one comes after that."""
    return page.evaluate("new Promise((done) => setTimeout(() => done(location.href), 100))")


def query(page):
    return dict(parse_qsl(urlsplit(address(page)).query))


def go_back(page):
    address(page)
    page.go_back()


def reload(page):
    address(page)
    page.reload()


def slow_network(page, milliseconds=1000):
    """From now on the page acts on old news: each of its messages takes this long to arrive."""
    page.evaluate(
        """(delay) => {
          const send = WebSocket.prototype.send;
          WebSocket.prototype.send = function (message) {
            setTimeout(() => send.call(this, message), delay);
          };
        }""",
        milliseconds,
    )


class HeldMessages:
    """From now on the page's messages wait, so that a test decides which reply each one crosses."""

    def __init__(self, page):
        self.page = page
        page.evaluate(
            """() => {
              const send = WebSocket.prototype.send;
              Object.assign(window, { held: [], replies: 0 });
              WebSocket.prototype.send = function (message) {
                this.addEventListener("message", () => replies++);
                held.push(() => send.call(this, message));
              };
              window.release = () => {
                WebSocket.prototype.send = send;
                for (const go of held) go();
              };
            }"""
        )

    @contextlib.contextmanager
    def one_more(self):
        """Around an action, which must send a message."""
        before = self.page.evaluate("held.length")
        yield
        self.page.wait_for_function("(before) => held.length > before", arg=before)

    def answer_first(self):
        self.page.evaluate("replies = 0; held.shift()()")
        self.page.wait_for_function("replies > 0")
        self.page.wait_for_selector('[data-test-script-state="notRunning"]')

    def release(self):
        self.page.evaluate("release()")
