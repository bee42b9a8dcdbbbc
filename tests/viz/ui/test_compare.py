"""Compare's diff, port and export, in a real browser."""

import io
import json

import numpy as np
import pytest
from playwright.sync_api import expect

from stridelens.cli import main
from tests.support import frameworks
from tests.viz.export.test_menu import download, open_menu

from .driving import query, reload, type_call

PATIENCE = 90_000  # these tabs fetch their scripts only when first shown
STEM = "keras.layers.Conv2D(2, 7, strides=2, padding='same')"


def compare(server, new_page, **link):
    return new_page(server.url("compare", **link), height=1400)


def test_a_system_that_is_not_modelled_is_not_said_to_have_no_result(server, new_page):
    call = "nn.AvgPool2d(3, padding=1, divisor_override=2)"
    page = compare(server, new_page, call=call, shape="1,1,8,8")
    expect(page.locator(".verdict")).to_contain_text("Not modelled: Paddle.", timeout=PATIENCE)


@pytest.mark.framework
def test_an_uploaded_output_is_diagnosed_and_outlives_a_reload(server, new_page):
    page = compare(server, new_page, call="nn.Conv2d(2, 3, 3)", shape="1,2,6,7", tab="diff")
    given = np.load(io.BytesIO(download(page, "Download these tensors")))
    stream = io.BytesIO()
    flipped = "F.conv2d(x, w.flip(2, 3), b)"
    np.save(stream, frameworks.run_torch(flipped, given["x"], given["weight"], given["bias"]))
    file = {"name": "y.npy", "mimeType": "application/octet-stream", "buffer": stream.getvalue()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("✗ Your kernel is flipped.")).to_be_visible(timeout=PATIENCE)
    page.wait_for_selector("[data-painted]", timeout=PATIENCE)
    page.wait_for_url("**uploaded=*")
    reload(page)
    expect(page.get_by_text("✗ Your kernel is flipped.")).to_be_visible(timeout=PATIENCE)


@pytest.mark.parametrize("role", ["weight", "bias"])
def test_the_role_on_screen_is_the_role_of_an_upload(server, new_page, role):
    link = {"shape": "1,1,2,4", "data": "0,1,2,3,4,5,6,7", "tab": "diff"}
    page = compare(server, new_page, call="nn.Conv2d(1, 1, 2)", **link)
    page.get_by_test_id("stRadio").get_by_text(role, exact=True).click(timeout=PATIENCE)
    expect(page.get_by_label(f"Paste your {role}")).to_be_visible()
    type_call(page, "nn.MaxPool2d(2)")
    expect(page.get_by_label("Paste your output")).to_be_visible()
    file = {"name": "y.csv", "mimeType": "text/csv", "buffer": b"5,7"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator(".answer h1", has_text="✓")).to_be_visible(timeout=PATIENCE)


def test_a_second_call_is_in_the_link_and_exports_as_the_command_does(server, new_page, tmp_path):
    other, path = "nn.Conv2d(3, 2, 7, 2, 3)", tmp_path / "diff.svg"
    page = compare(server, new_page, call=STEM, shape="1,12,12,3", tab="diff")
    page.get_by_label("A second call").fill(other)
    page.get_by_label("A second call").press("Control+Enter")
    expect(page.get_by_text("✗ Your windows are shifted one cell up and left.")).to_be_visible(
        timeout=PATIENCE
    )
    page.wait_for_url("**other=*")
    assert query(page)["other"] == other
    assert main(["diff", STEM, other, "--shape", "1,12,12,3", "-o", str(path)]) == 1
    assert download(open_menu(page), "SVG") == path.read_bytes()


@pytest.mark.long
def test_each_picture_exports(server, new_page):
    for tab, words in (("", "Width axis"), ("Values", "Difference"), ("Where else", "input size")):
        page = open_menu(compare(server, new_page, tab=tab))
        assert words in download(page, "SVG").decode()


def test_the_port_and_its_vectors_download(server, new_page):
    page = compare(server, new_page, call=STEM, shape="1,13,13,3", tab="The fix")
    expect(page.get_by_text("the height is odd").first).to_be_visible(timeout=PATIENCE)
    assert b"def port(x, weight=None, bias=None):" in download(page, "Download port.py")
    vectors = list(map(json.loads, download(page, "Download test vectors").splitlines()))
    assert vectors[-1]["shape"] == [1, 13, 13, 3]


def test_a_wrong_bias_is_an_error_and_any_upload_can_be_removed(server, new_page):
    page = compare(server, new_page, call="nn.Conv1d(1, 2, 2)", shape="1,1,4", tab="diff")

    def upload(role, values):
        page.get_by_test_id("stRadio").get_by_text(role, exact=True).click(timeout=PATIENCE)
        expect(page.get_by_label(f"Paste your {role}")).to_be_visible()
        file = {"name": "a.bin", "mimeType": "application/octet-stream", "buffer": values}
        page.locator("input[type=file]").set_input_files(file)

    upload("bias", b"1,2,3")
    expect(page.get_by_role("alert")).to_contain_text("The data has 3 values")
    for role, count in (("output", 6), ("bias", 2)):
        upload(role, np.ones(count, "float32").tobytes())
        expect(page.get_by_role("button", name=f"Remove your {role}")).to_be_visible()
    for role in ("bias", "output"):
        page.get_by_role("button", name=f"Remove your {role}").click()
        expect(page.get_by_role("button", name=f"Remove your {role}")).to_have_count(0)
