"""The real app in a real Chromium."""

import io
import os
import re

import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support import serving
from tests.support.serving import FIGURE

from .driving import (
    DEFAULT,
    HeldMessages,
    address,
    card,
    go_back,
    label,
    open_tab,
    painted,
    pick_first_cell,
    query,
    tabs,
    type_call,
    type_in_cell,
)

ARTICLE = {"call": "nn.MaxPool2d(13, 15, (2, 4), ceil_mode=True)", "shape": "1,144,4090"}
RAMP = {"call": "nn.AvgPool2d(2)", "shape": "1,1,4,6", "values": "ramp"}
MARKUP = "<img src=x onerror=alert(1)> **bold** [link](http://example.test)"


@pytest.mark.parametrize("size", [(1440, 900), (1024, 768)])
def test_the_first_screen_needs_no_scrolling(visit, size):
    page = painted(visit(options={"width": size[0], "height": size[1]}), DEFAULT)
    for part in (
        page.locator(FIGURE),
        page.get_by_text("ceil_mode", exact=True),
        page.locator(".answer"),
    ):
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(page.locator(FIGURE)).to_have_attribute("aria-label", re.compile("window 3 is dropped"))


def test_controls_text_and_link_follow_each_other(visit):
    page = painted(visit())
    page.get_by_text("ceil_mode", exact=True).click()
    painted(page, "nn.MaxPool2d(3, stride=3, padding=1)")
    expect(page.get_by_label("Call", exact=True)).to_have_value(
        "nn.MaxPool2d(3, stride=3, padding=1)"
    )
    type_call(page, "x = torch.rand(2, 9, 9)  # input\nF.avg_pool2d(x, (2, 4))")
    painted(page, "F.avg_pool2d(x, (2, 4))")
    expect(page.get_by_label("kernel_size width")).to_have_value("4")
    page.wait_for_url(re.compile("avg_pool2d"))
    expect(visit(**query(page)).locator(".answer")).to_contain_text("(2, 9, 9) → (2, 4, 2)")
    go_back(page)
    painted(page, "nn.MaxPool2d(3, stride=3, padding=1)")


@pytest.mark.long
def test_quick_changes_on_a_slow_network_all_count(visit):
    page = painted(visit(**RAMP))
    held = HeldMessages(page)
    with held.one_more():
        type_call(page, "nn.MaxPool2d(2, stride=1)")
    for words in ("Batch, channels and values", "Shade by overlap"):
        with held.one_more():
            page.get_by_text(words).click()
    held.answer_first()
    held.release()
    expect(page.get_by_label("seed")).to_be_visible()
    page.wait_for_url(re.compile("shade="))
    painted(page, "nn.MaxPool2d(2, stride=1)")
    assert query(page)["call"] == "nn.MaxPool2d(2, stride=1)"


def test_going_back_to_a_value_that_the_app_replaced_is_an_edit(visit):
    page = painted(visit())
    title = page.get_by_label("Example", exact=True).input_value()
    page.get_by_text("ceil_mode", exact=True).click()
    painted(page, "nn.MaxPool2d(3, stride=3, padding=1)")
    page.get_by_label("Example", exact=True).click()
    page.get_by_role("option", name=title).click()
    painted(page, DEFAULT)
    type_call(page, "nn.MaxPool2d(3, stride=3, padding=1)")
    painted(page, "nn.MaxPool2d(3, stride=3, padding=1)")


def test_copy_link(visit):
    page = painted(visit(options={"permissions": ["clipboard-read", "clipboard-write"]}))
    page.wait_for_url(re.compile("call="))
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == address(page)


def test_controls_keep_their_values_across_pages(visit):
    page = painted(visit(**RAMP))
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".verdict")).to_be_visible()
    expect(page.get_by_label("input size width")).to_have_value("6")
    expect(page.get_by_label("Call", exact=True)).to_have_value(RAMP["call"])


def test_hover_is_linked_and_needs_no_server(server, new_page):
    page, sent = new_page("about:blank"), []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    page.goto(server.url(**RAMP))
    output, source = label(page, "5.5"), label(page, "23")
    page.wait_for_load_state("networkidle")
    before = len(sent)
    page.mouse.move(*output)
    expect(card(page)).to_contain_text("(2 + 3 + 8 + 9) / 4 = 22 / 4 = 5.5")
    page.mouse.move(*source)
    expect(card(page)).to_contain_text("Read by 1 window: (1, 2)")
    assert page.locator(".overlay rect").count() == 2
    assert len(sent) == before > 0


def test_a_dropped_window_gives_its_reason_and_a_click_pins_it(visit):
    page = visit()
    page.mouse.click(*label(page, "3 · dropped"))
    page.mouse.move(0, 0)
    expect(card(page)).to_contain_text("start at column 8, in the right padding")
    page.wait_for_url(re.compile("window=2%2C3"))


def test_keys_and_play_step_through_the_windows(visit):
    page = painted(visit(**RAMP, window="0,0"))
    page.locator(FIGURE).focus()
    for key, window in (("ArrowRight", "(0, 1)"), ("ArrowDown", "(1, 1)"), ("ArrowLeft", "(1, 0)")):
        page.keyboard.press(key)
        expect(card(page)).to_contain_text(f"Window {window}")
    page.get_by_role("button", name="Play").click()
    expect(card(page)).to_contain_text("Window (1, 2)")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_the_detail_of_a_large_tensor_follows_keys_and_the_overview(visit):
    page = painted(visit(**ARTICLE))
    page.locator(FIGURE).focus()
    for _ in range(20):
        page.keyboard.press("ArrowLeft")
    expect(card(page)).to_contain_text("Window (9, 253)")
    x, y = label(page, "Whole input. The frame marks the part that is drawn below.")
    page.mouse.click(x, y + 25)
    page.mouse.move(0, 0)
    expect(card(page)).to_contain_text(re.compile(r"Window \(\d, \d\d\)"))


def test_a_weight_lights_the_cells_that_it_touches(visit):
    page = visit(
        call="nn.Conv2d(1, 1, 2, bias=False)",
        shape="1,1,3,4",
        values="ramp",
        weight_data="71,72,73,74",
    )
    page.mouse.move(*label(page, "74"))
    expect(card(page)).to_contain_text("Weight (1, 1) = 74")
    assert page.locator(".overlay rect").count() == 1 + 2 * 3


def test_an_invalid_call_is_drawn_and_unreadable_text_is_not(visit):
    page = painted(visit())
    type_call(page, "nn.MaxPool2d(7)")
    expect(page.get_by_role("alert")).to_contain_text("on the height axis")
    expect(painted(page, "nn.MaxPool2d(7)").locator(FIGURE)).to_contain_text("does not fit")
    type_call(page, "nn.MaxPool2d(7")
    expect(page.locator(FIGURE)).to_have_count(0)


def test_the_dark_theme(visit):
    page = painted(visit(options={"color_scheme": "dark"}))
    expect(page.locator(f"{FIGURE} text").get_by_text("Output 3 × 3")).to_have_attribute(
        "fill", "#eef2f6"
    )


def test_text_from_a_link_stays_text(visit):
    page = visit(call=f"nn.MaxPool2d({MARKUP}", shape="1,8,8", values=MARKUP)
    expect(page.get_by_role("alert")).to_contain_text("<img src=x")
    assert page.locator('[data-testid="stMain"] :is(img, strong, a[href*=example])').count() == 0


def test_every_control_can_be_reached_by_keyboard(visit):
    page, reached = painted(visit()), set()
    expect(tabs(page)).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        reached.add(
            page.evaluate(
                "document.activeElement.ariaLabel || document.activeElement.innerText.slice(0, 40)"
            )
        )
    wanted = [
        "Example",
        "Operator",
        "-D",
        "stride width",
        "ceil_mode",
        "Shade",
        "Batch",
        "Call",
        "Input shape",
        "Copy link",
        "Export",
        "Windows over",
        "Play",
        "Why this size",
        "Compare",
    ]
    assert [name for name in wanted if not any(name in each for each in reached)] == []


def download(page, name):
    with page.expect_download(timeout=90_000) as started:
        page.get_by_role("button", name=name, exact=True).click()
    return started.value.path().read_bytes()


def download_across(page, name, edit):
    """The button is clicked before the edit's reply, and the server hears of it afterwards."""
    held = HeldMessages(page)
    for act in (edit, page.get_by_role("button", name=name, exact=True).click):
        with held.one_more():
            act()
    held.answer_first()
    with page.expect_download(timeout=90_000) as started:
        held.release()
    return started.value.path().read_bytes()


def test_exports_download_from_the_app(visit):
    page = painted(visit())
    page.get_by_role("button", name="Export").click()
    assert DEFAULT.encode() in download(page, "SVG")
    assert Image.open(io.BytesIO(download(page, "PNG"))).width > 1500
    assert Image.open(io.BytesIO(download(page, "GIF"))).n_frames == 12
    assert b"class Picture" in download(page, "HTML")


@pytest.mark.long
def test_an_export_that_crosses_a_rerun_arrives_with_the_newest_options(visit):
    page = painted(visit())
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_role("button", name="HTML")).to_be_visible()
    content = download_across(page, "HTML", page.get_by_role("radio", name="transparent").click)
    assert b"background: transparent; max-width" in content


@pytest.mark.long
def test_an_output_that_crosses_a_rerun_arrives_with_the_newest_values(visit):
    page = painted(visit(**RAMP))
    open_tab(page, "Values")
    expect(page.get_by_role("button", name="Output as CSV")).to_be_visible()
    content = download_across(page, "Output as CSV", lambda: type_call(page, "nn.MaxPool2d(2)"))
    assert content == b"7.0,9.0,11.0\n19.0,21.0,23.0\n"


@pytest.mark.long
def test_exports_asked_for_at_once_each_arrive_once(visit):
    page, files = painted(visit()), []
    page.on("download", lambda file: files.append(file))
    page.get_by_role("button", name="Export").click()
    for name in ("GIF", "SVG", "PNG", "HTML"):
        page.get_by_role("button", name=name, exact=True).click()
    while len(files) < 4:
        page.wait_for_event("download", timeout=90_000)
    expect(page.locator(".download")).to_have_count(0)
    assert sorted((file.suggested_filename, file.path().read_bytes()[:4]) for file in files) == [
        ("maxpool2d.gif", b"GIF8"),
        ("maxpool2d.html", b"<!do"),
        ("maxpool2d.png", b"\x89PNG"),
        ("maxpool2d.svg", b"<svg"),
    ]


@pytest.mark.long
def test_pasted_data_is_computed_downloaded_and_linked_but_not_shared(visit):
    page = visit(call="nn.MaxPool2d(2)", shape="1,1,6,8")
    open_tab(page, "Your data")
    page.get_by_label("Paste a table").fill("a;b;c;d\n1,5;2;3;4\n5;66;77;8")
    page.get_by_label("Paste a table").press("Control+Enter")
    expect(page.locator(".answer")).to_contain_text("(1, 1, 2, 4) → (1, 1, 1, 2)")
    expect(page.get_by_text("Skipped line 1")).to_be_visible()
    open_tab(page, "Values")
    assert np.load(io.BytesIO(download(page, "Output as .npy"))).tolist() == [[[[66, 77]]]]
    assert download(page, "Output as CSV") == b"66.0,77.0\n"
    expect(visit(**query(page)).locator(FIGURE)).to_contain_text("max(3, 4, 77, 8) = 77")
    expect(
        painted(visit(call="nn.MaxPool2d(2)", shape="1,1,2,4")).locator(FIGURE)
    ).not_to_contain_text("77")


def test_values_are_edited_in_place(visit):
    page = visit(**RAMP, window="0,0")
    open_tab(page, "Your data")
    pick_first_cell(page)
    for value, sums in (("86", "86 + 1 + 6 + 7"), ("-4", "86 + 1 − 4 + 7")):
        type_in_cell(page, value)
        expect(card(page)).to_contain_text(sums)
    page.wait_for_url(re.compile("data=86%2C1%2C2"))


def test_an_uploaded_image_is_shown_beside_its_result(visit):
    page, png = visit(call="nn.MaxPool2d(4)", shape="1,1,8,8"), io.BytesIO()
    Image.linear_gradient("L").convert("RGB").save(png, "PNG")
    open_tab(page, "Your data")
    page.locator("input[type=file]").set_input_files(
        {"name": "<b>x.png", "mimeType": "image/png", "buffer": png.getvalue()}
    )
    expect(page.locator(".answer")).to_contain_text("(1, 3, 256, 256) → (1, 3, 64, 64)")
    expect(page.locator(".answer")).to_contain_text("too large for a link")
    expect(page.locator(f"{FIGURE} image")).to_have_count(3)  # input, output, and the detail


def test_compare_leads_with_the_verdict_and_its_map_opens_a_case(visit):
    page = visit("compare", got="1,1,3,4", tab="Where else")
    expect(page.locator(".verdict")).to_contain_text("✗ (1, 1, 3, 4): Paddle")
    expect(page.get_by_role("status").first).to_contain_text("keeps window 3")
    painted(page).locator(FIGURE).scroll_into_view_if_needed()
    page.mouse.click(label(page, "11")[0], label(page, "5", nth=1)[1])
    expect(page.get_by_label("Input shape")).to_have_value("1, 1, 6, 11")
    expect(page.get_by_label("stride width")).to_have_value("5")
    open_tab(page, "Values")
    expect(page.locator(FIGURE)).to_contain_text("Difference")
    open_tab(page, "Port")
    expect(page.get_by_text("onnx.MaxPool(")).to_be_visible()


@pytest.mark.long
def test_the_app_outlives_its_worker_process(new_page):
    with serving.app() as server:
        page = painted(new_page(server.url()))
        children = psutil.Process(server.process.pid).children()
        assert children
        for child in children:
            child.kill()
        type_call(page, "nn.MaxPool2d(2)")
        painted(page, "nn.MaxPool2d(2)")


@pytest.mark.long
def test_a_base_path_and_a_leaders_own_lesson(new_page, tmp_path):
    step = f'question = "{MARKUP}"\nask = "size"\ncall = "nn.MaxPool1d(2)"\nshape = "1, 8"'
    (tmp_path / "mine.toml").write_text(f'title = "{MARKUP}"\n[[step]]\n{step}')
    environment = os.environ | {"STREAMLIT_SERVER_BASE_URL_PATH": "lab"}
    with serving.app("--lessons", str(tmp_path), base="/lab", env=environment) as server:
        page = painted(new_page(server.url("learn", lesson="mine")), "nn.MaxPool1d(2)")
        expect(page.locator(".question")).to_have_text(MARKUP)
        assert page.locator("img, a[href*=example]").count() == 0
        page = painted(new_page(server.url(**RAMP)))
        open_tab(page, "Values")
        assert download(page, "Output as CSV").startswith(b"3.5,5.5,7.5")
