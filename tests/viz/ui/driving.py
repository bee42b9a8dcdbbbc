"""What a user does in a browser, and what they see."""

import re
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from tests.support.serving import FIGURE

DEFAULT = "nn.MaxPool2d(3, stride=3, padding=1, ceil_mode=True)"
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


def pick_first_cell(page):
    grid = page.locator('[data-testid="stDataFrame"] canvas').first
    grid.scroll_into_view_if_needed()
    grid.click(position={"x": 75, "y": 52}, force=True)


def type_in_cell(page, text):
    """The cell below is picked next."""
    page.keyboard.press("Enter", delay=200)
    page.locator(".gdg-input").fill(text)
    page.keyboard.press("Enter")


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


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
