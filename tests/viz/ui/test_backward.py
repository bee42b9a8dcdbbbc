"""The Forward / Backward switch. Expected values come from PyTorch's autograd."""

import io
import re

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from tests.viz.ui.driving import go_back, painted, query, reload
from tests.viz.ui.test_app import opened, words

pytestmark = pytest.mark.framework

POOL = {"call": "nn.MaxPool1d(2)", "shape": "1,1,5", "data": "31,37,43,41,47"}


def test_the_switch_counts_starved_cells_and_lasts(visit):
    x = torch.tensor([[[31.0, 37, 43, 41, 47]]], requires_grad=True)
    torch.nn.MaxPool1d(2)(x).sum().backward()
    counted = f"{int((x.grad == 0).sum())} of the 5 input cells get none"

    page = painted(visit(**POOL))
    page.get_by_role("radio", name="Backward").click()
    expect(page.locator(".answer")).to_contain_text(counted)
    page.wait_for_url(re.compile("direction=backward"))
    expect(visit(**query(page)).locator(".answer")).to_contain_text(counted)
    reload(page)
    expect(page.locator(".answer")).to_contain_text(counted)
    go_back(page)
    expect(page.locator(".answer")).to_contain_text("(1, 1, 5) → (1, 1, 2)")


def test_the_gradient_that_is_downloaded_is_that_of_the_one_printed(visit):
    page = painted(visit(**POOL, direction="backward", tab="values"))
    printed = re.search(r"output gradient =\s*\[+(.*?)\]", page.locator("pre").inner_text())
    x = torch.tensor([[[31.0, 37, 43, 41, 47]]], requires_grad=True)
    torch.nn.MaxPool1d(2)(x).backward(torch.tensor([[list(map(float, printed[1].split(",")))]]))
    with page.expect_download() as download:
        page.get_by_role("button", name="Input gradient as .npy").click()
    saved = np.load(io.BytesIO(download.value.path().read_bytes()))
    np.testing.assert_array_equal(saved, x.grad)


def test_integers_say_that_they_have_no_gradient():
    said = words(opened(call="nn.MaxPool2d(2)", shape="1,4,4", dtype="int64", direction="backward"))
    assert "int64 has no gradient" in said and "(1, 4, 4) → (1, 2, 2)" in said
