"""The app's Export menu, in a real browser."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from stridelens import Error
from stridelens.cli import main
from stridelens.viz.canvas import raster
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.ui.runtime import slow
from tests.viz.ui.driving import enter


def download(page, name):
    with page.expect_download(timeout=300_000) as started:
        page.get_by_role("button", name=name, exact=True).click()
    return started.value.path().read_bytes()


def open_menu(page):
    page.set_default_timeout(120_000)
    page.wait_for_selector("[data-painted]")
    page.get_by_role("button", name="Export").click()
    return page


@pytest.mark.long
def test_the_menu_gives_the_commands_bytes(server, new_page, tmp_path):
    call, shape = "nn.AvgPool2d(2, ceil_mode=True)", "1,1,3,4"
    page = open_menu(new_page(server.url(call=call, shape=shape, window="1,0")))
    for name in ("svg", "png", "pdf", "gif", "html"):
        path = tmp_path / f"a.{name}"
        assert main(["figure", call, "--shape", shape, "--window", "1,0", "-o", str(path)]) == 0
        assert download(page, name.upper()) == path.read_bytes(), name


@pytest.mark.long
def test_options_outlive_a_shut_menu_another_page_and_a_reload(server, new_page, tmp_path):
    call, shape, path = "nn.MaxPool2d(2)", "1,1,4,4", tmp_path / "a.svg"
    page = open_menu(new_page(server.url(call=call, shape=shape)))
    enter(page, "Caption", "Four windows")
    enter(page, "Width in pixels", 600)
    page.get_by_text("Legend", exact=True).click()
    page.get_by_text("dark", exact=True).click()
    flags = ["--caption", "Four windows", "--width", "600", "--no-legend", "--theme", "dark"]
    assert main(["figure", call, "--shape", shape, *flags, "-o", str(path)]) == 0
    assert download(page, "SVG") == path.read_bytes()
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".answer h1")).to_contain_text("gives")
    expect(open_menu(page).get_by_label("Caption")).to_have_value("Four windows")
    page.goto(server.url(call=call, shape=shape))
    expect(open_menu(page).get_by_label("Width in pixels")).to_have_value("600")
    assert download(page, "SVG") == path.read_bytes()


@pytest.mark.long
def test_a_large_gif_arrives(server, new_page):
    link = server.url(call="nn.Conv2d(3, 4, 3, padding=1)", shape="1,3,16,16", shade=1)
    page = open_menu(new_page(link))
    page.get_by_label("Width in pixels").fill("1400")
    page.get_by_label("Width in pixels").press("Enter")
    gif = Image.open(io.BytesIO(download(page, "GIF")))
    assert (gif.width, gif.n_frames) == (1400, 48)


def test_a_limit_comes_back_from_the_process_that_draws():
    job = slow.start(raster.png, Canvas(9000, 9000).drawing(0), "light", "", 2)
    with pytest.raises(Error, match="pixels in an exported image"):
        slow.result(job)
    slow.stop()


@pytest.mark.long
def test_the_menu_names_characters_that_no_font_has(server, new_page):
    page = open_menu(new_page(server.url(call="nn.MaxPool2d(2)", shape="1,1,4,4")))
    enter(page, "Caption", "Four windows \U0010fffd")
    expect(page.get_by_text("No installed font has")).to_be_visible()
    enter(page, "Caption", "Four windows")
    expect(page.get_by_text("No installed font has")).to_have_count(0)
