"""The Network page, in a browser."""

import random
import re
from urllib.parse import urlsplit

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

from stridelens.viz.learning import catalogue
from stridelens.viz.state.home import WITHDRAWN
from tests.support import serving
from tests.support.serving import FIGURE

from .driving import (
    HeldMessages,
    address,
    enter,
    go_back,
    painted,
    query,
    reload,
    type_call,
    with_either_setting,
)

pytestmark = with_either_setting
UNET, LENET, RESNET, *_ = (model.text for model in catalogue.networks().values())
CHAIN = "nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2))"
# Random letters do not compress, so no link holds this.
HUGE = f"{CHAIN}\n# {random.Random(0).randbytes(9000).hex()}"


def answers(page, text):
    expect(page.locator(".answer h1")).to_contain_text(text)
    return page


def box(page):
    return page.get_by_role("textbox", name="Model", exact=True)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def click_text(page, text, below=0):
    """Found and clicked in one go, because the figure moves as the page above it fills."""
    page.wait_for_function(
        """([text, below]) => {
          const label = [...document.querySelectorAll(".labels text")].find(
            (each) => each.textContent === text);
          const box = label?.getBoundingClientRect();
          const at = { clientX: box?.x + 45, clientY: box?.y + 7 + below, bubbles: true };
          const isFitted = label?.closest(".stage").style.transform;
          return isFitted && label.dispatchEvent(new MouseEvent("click", at));
        }""",
        arg=[text, below],
    )


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def test_the_failure_its_cause_and_a_fix_are_in_view_and_back_undoes_the_fix(visit):
    page = answers(painted(visit("network")), "fails at")
    expect(page.locator(".answer")).to_contain_text("Expected size 124 but got size 125")
    expect(page.locator(".diff ins").first).to_be_in_viewport()
    expect(page.locator(f"{FIGURE} text", has_text="124 ≠ 125")).to_be_in_viewport()
    page.wait_for_url("**/network?*")
    click(page, "Apply")
    answers(page, "(1, 3, 250, 250) → (1, 1, 250, 250)")
    expect(box(page)).not_to_have_value(UNET)
    go_back(page)
    expect(box(answers(page, "fails at"))).to_have_value(UNET)
    expect(page.locator(".size-strip")).to_be_in_viewport(ratio=1)
    click(page, "Use (1, 3, 252, 252)")
    answers(page, "(1, 3, 252, 252) → (1, 1, 252, 252)")


@pytest.mark.parametrize(
    ("name", "typed"),
    [("Model", f"{UNET}# mine"), ("Input shape", "1, 3, 251, 251")],
    ids=["model", "shape"],
)
@pytest.mark.long
def test_apply_keeps_what_was_only_typed_and_withdraws_its_fix(visit, name, typed):
    page = visit("network")
    expect(page.locator(".diff ins").first).to_be_visible()
    held, field = HeldMessages(page), page.get_by_role("textbox", name=name, exact=True)
    field.fill(typed)
    with held.one_more():
        click(page, "Apply")
    held.release()
    expect(page.get_by_text(WITHDRAWN)).to_be_visible()
    expect(field).to_have_value(typed)
    answers(page, "fails at")


def test_a_step_opens_its_windows_and_its_field_and_the_model_stays(visit):
    page = visit("network", model=CHAIN, shape="1,1,10,10")
    click_text(page, "(1, 2, 4, 4)")
    answers(page, "(1, 2, 8, 8) → (1, 2, 4, 4)")
    field = page.locator(FIGURE).nth(1)
    click_text(page, "This output, 4 × 4", below=28)
    seen = "The receptive field of cell (0, 1) is rows 0 to 3 and columns 2 to 5."
    expect(field).to_contain_text(seen)
    page.wait_for_url("**window=0%2C1*")
    assert query(page) == {"model": CHAIN, "shape": "1,1,10,10", "step": "1", "window": "0,1"}
    reload(page)
    expect(field).to_contain_text(seen)
    click(page, "← Whole network")
    expect(box(answers(page, "(1, 1, 10, 10) → "))).to_have_value(CHAIN)
    go_back(page)
    expect(field).to_contain_text(seen)


def test_the_menu_offers_the_other_model_and_the_link_keeps_the_choice(visit):
    text = "small = nn.Sequential(nn.MaxPool2d(2))\nlarge = nn.Sequential(nn.Upsample(None, 2))"
    page = answers(visit("network", model=text, shape="1,1,8,8"), "→ (1, 1, 16, 16)")
    page.wait_for_url("**/network?*")
    expect(page.locator(".upload-limit")).to_be_in_viewport(ratio=1)
    page.get_by_role("combobox", name="Model to trace").click()
    page.get_by_role("option", name="small").click()
    answers(page, "→ (1, 1, 4, 4)").wait_for_url("**entry=small*")
    reload(page)
    expect(answers(page, "→ (1, 1, 4, 4)").locator(".answer")).to_contain_text("Traced: small")
    go_back(page)
    answers(page, "→ (1, 1, 16, 16)")
    enter(page, "Model", CHAIN)
    expect(page.get_by_role("combobox", name="Model to trace")).to_have_count(0)


def test_a_fold_opens_and_closes(visit):
    page = visit("network", model=RESNET, shape="1,3,224,224")
    inner = page.locator(f"{FIGURE} text", has_text="stage3.0.shrink")
    click_text(page, "stage3.0")
    expect(inner).to_have_count(1)
    click_text(page, "stage3.0")
    expect(inner).to_have_count(0)


@pytest.mark.long
def test_a_model_too_long_for_a_link_survives_reload_back_and_another_page(visit, new_page):
    page = visit("network", model=LENET, shape="1,1,32,32")
    upload(page, "huge.py", HUGE.encode())
    result = "(1, 1, 32, 32) → (1, 2, 15, 15)"
    answers(page, result).wait_for_url("**kept=*")
    link = address(page)
    reload(page)
    expect(box(answers(page, result))).to_have_value(HUGE)
    enter(page, "Model", LENET)
    answers(page, "→ (1, 10)").wait_for_url("**model=*")
    go_back(page)
    expect(box(answers(page, result))).to_have_value(HUGE)
    page.get_by_role("link", name="Compare").click()
    answers(page, "gives")
    page.get_by_role("link", name="Network").click()
    expect(box(answers(page, result))).to_have_value(HUGE)
    expect(answers(new_page(link), "No model").locator(".notice")).to_contain_text("too large")


@pytest.mark.long
def test_quick_edits_on_a_slow_network_are_all_kept(visit):
    page = painted(visit("network", model=LENET, shape="1,1,32,32"))
    held = HeldMessages(page)
    for name, text in (("Model", CHAIN), ("Input shape", "1, 1, 20, 20")):
        with held.one_more():
            enter(page, name, text)
    held.answer_first()
    held.release()
    expect(box(answers(page, "(1, 1, 20, 20) → (1, 2, 9, 9)"))).to_have_value(CHAIN)


def test_missing_arguments_and_an_unknown_shape_are_asked_for(visit):
    model = (
        "class Net(nn.Module):\n"
        "    def __init__(self, width):\n"
        "        super().__init__()\n"
        "        self.conv = nn.Conv2d(1, width, 3)\n"
        "        self.odd = elsewhere.Odd()\n"
        "    def forward(self, x):\n"
        "        return F.max_pool2d(self.odd(self.conv(x)), 2)\n"
    )
    page = answers(visit("network", model=model, shape="1,1,10,10"), "Net needs arguments")
    enter(page, "width", "5")
    answers(page, "unknown from odd")
    click(page, "Same as its input")
    answers(page, "→ (1, 5, 4, 4)")
    enter(page, "Output shape of odd", "1, 7, 6, 6")
    answers(page, "→ (1, 7, 3, 3)").wait_for_url("**gives=odd%3D1%2C+7*")
    reload(page)
    answers(page, "→ (1, 7, 3, 3)")


def test_a_supplied_shapes_error_stands_by_its_box_and_leaves_with_its_model(visit):
    model = "nn.Sequential(elsewhere.Odd(), nn.MaxPool2d(2))"
    page = answers(visit("network", model=model, shape="1,1,10,10"), "unknown from")
    name, error = "Output shape of layer 0", page.locator(".notice.error")
    enter(page, name, "same")
    answers(page, "→ (1, 1, 5, 5)")
    enter(page, name, "1,thirty-two,4")
    expect(error).to_contain_text("thirty-two")
    page.wait_for_url("**thirty-two*")
    reload(page)
    expect(error).to_contain_text("thirty-two")
    expect(page.get_by_label(name)).to_have_value("1,thirty-two,4")
    enter(page, "Model", CHAIN)
    answers(page, "→ (1, 2, 4, 4)")
    expect(error).to_have_count(0)


def test_files_uploaded_together_import_each_other_and_outlive_a_reload(visit):
    files = {
        "train.py": b"from nets.stem import stem\nmodel = nn.Sequential(stem(), nn.MaxPool2d(2))",
        "stem.py": b"def stem():\n    return nn.Conv2d(1, 5, 3)",
    }
    page = visit("network", model=CHAIN, shape="1,1,10,10")
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text} for name, text in files.items()]
    )
    answers(page, "→ (1, 5, 4, 4)").wait_for_url("**stem*")
    reload(page)
    expect(box(answers(page, "→ (1, 5, 4, 4)"))).to_have_value(re.compile("def stem"))


def test_an_onnx_file_is_read_and_a_damaged_one_changes_nothing(visit):
    text = """<ir_version: 9, opset_import: ["" : 19]>
        net (float[1, 1, 8, 8] x) => (float[1, 1, 4, 4] y) {
            y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)
        }"""
    content = onnx.parser.parse_model(text).SerializeToString()
    page = visit("network", model=LENET, shape="1,1,32,32")
    upload(page, "cut.onnx", content[:-9])
    expect(page.locator(".notice")).to_contain_text("not read. cut.onnx")
    expect(box(page)).to_have_value(LENET)
    upload(page, "pool.onnx", content)
    answers(page, "(1, 1, 8, 8) → (1, 1, 4, 4)").wait_for_url("**kept=*")
    reload(page)
    answers(page, "(1, 1, 8, 8) → (1, 1, 4, 4)")


@pytest.mark.long
def test_an_onnx_file_of_300_mb_opens_on_localhost(visit, tmp_path):
    text = """<ir_version: 9, opset_import: ["" : 19]>
        net (float[1, 3000, 8, 8] x) => (float[1, 3000, 6, 6] y) { y = Conv(x, w) }"""
    model = onnx.parser.parse_model(text)
    weight = np.zeros((3000, 3000, 3, 3), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(model, path := tmp_path / "large.onnx")
    page = visit("network", model=CHAIN, shape="1,1,10,10")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.locator(".answer h1")).to_contain_text("→ (1, 3000, 6, 6)", timeout=120_000)
    path.unlink()


@pytest.mark.long
def test_a_host_states_its_cap_and_the_command_for_a_larger_file(new_page, fast_reruns):
    environment = serving.environment(fast_reruns) | {"STREAMLIT_SERVER_MAX_UPLOAD_SIZE": "1"}
    with serving.app(env=environment) as server:
        page = painted(new_page(server.url("network", model=CHAIN, shape="1,1,10,10")))
        upload(page, "large.onnx", bytes(2 * 2**20))
        expect(page.get_by_text("large.onnx")).to_be_visible()
        cap = page.get_by_text(re.compile("up to 1 MB.*stridelens trace model.onnx"))
        expect(cap).to_be_in_viewport(ratio=1)


def test_a_model_pasted_into_explore_leads_here(visit):
    page = painted(visit())
    type_call(page, CHAIN)
    click(page, "Follow the whole model in Network")
    expect(box(answers(page, "(1, 1, 6, 8) → (1, 2, 2, 3)"))).to_have_value(CHAIN)
    assert urlsplit(address(page)).path == "/network"


def test_the_export_menu_saves_the_figure(visit):
    page = painted(visit("network", model=CHAIN, shape="1,1,10,10"))
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        click(page, "SVG")
    assert "MaxPool2d" in download.value.path().read_text("utf-8")


def test_a_phone_gets_rows_of_its_own_and_is_told_where_the_model_is(visit):
    page = visit("network", {"width": 390, "height": 800})
    expect(page.locator(FIGURE)).to_contain_text("Shape, receptive field")
    expect(page.locator(".where")).to_be_visible()


def test_the_side_panel_shuts_and_a_step_with_no_picture_shows_the_network(visit):
    page = answers(painted(visit("network", step="cat")), "cat, line 24")
    expect(page.locator(".where")).to_be_hidden()
    page.get_by_test_id("stSidebar").hover()
    page.get_by_test_id("stSidebarCollapseButton").locator("button").click()
    expect(page.locator(".where")).to_be_visible()
    page.wait_for_function("document.querySelector('.answer').getBoundingClientRect().x < 100")


def test_a_paste_applies_itself_and_a_long_model_says_its_sizes(visit):
    options = {"permissions": ["clipboard-read", "clipboard-write"]}
    page = painted(visit("network", options, model=CHAIN, shape="1,1,50,50"))
    long = "nn.Sequential(nn.Conv2d(1, 1, 50), *[nn.ReLU() for _ in range(40)])"
    page.evaluate("(text) => navigator.clipboard.writeText(text)", long)
    box(page).press("Control+a")
    box(page).press("Control+v")
    answers(page, "→ (1, 1, 1, 1)")
    expect(page.locator(".st-key-sizes")).to_contain_text("at least 50")


def test_a_click_on_the_strip_tries_that_size_and_back_undoes_it(visit):
    page = answers(visit("network", model=UNET, shape="N, 3, H=250, W=250"), "fails at")
    shape = page.get_by_label("Input shape", exact=True)
    own = page.locator(".size-strip [aria-current]")
    expect(own).to_have_text("250✕")
    click(page, "(1, 3, 244, 244) gives (1, 1, 244, 244).")
    answers(page, "(1, 3, 244, 244) → (1, 1, 244, 244)").wait_for_url("**H%3D244*")
    expect(shape).to_have_value("N=1, 3, H=244, W=244")
    expect(own).to_have_text("244✓ 244")
    expect(own).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    answers(page, "(1, 3, 245, 245) → fails at").wait_for_url("**H%3D245*")
    reload(page)
    expect(own).to_have_text("245✕")
    go_back(page)
    answers(page, "→ (1, 1, 244, 244)")
    expect(shape).to_have_value("N=1, 3, H=244, W=244")


def test_named_axes_give_each_step_a_formula_to_copy(visit):
    options = {"permissions": ["clipboard-read", "clipboard-write"]}
    page = visit("network", options, model=UNET, shape="N,3,H,W")
    answer = page.locator(".answer")
    expect(answer).to_contain_text("(N, 3, H, W) → (N, 1, H, W)")
    expect(answer).to_contain_text("The numbers are for N = 1, H = 224 and W = 224.")
    click_text(page, "(N, 64, H/4, W/4)")
    expect(answer).to_contain_text("Gives (N, 64, H/4, W/4) when the model gets (N, 3, H, W)")
    for at, language, text in (
        (0, "Python", "(N, 64, H // 4, W // 4)"),
        (1, "LaTeX", r"\left(N, 64, \frac{H}{4}, \frac{W}{4}\right)"),
    ):
        click(page, f"Copy as {language}")
        expect(page.locator(".copy-text").nth(at)).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == text


def test_explore_keeps_the_names_through_a_control_and_a_reload(visit):
    page = painted(visit(call="nn.MaxPool1d(2, 3, 1, ceil_mode=True)", shape="1,1,8"))
    formula = page.locator(".answer .formula")
    expect(page.get_by_text("To get the output as a formula")).to_be_visible()
    expect(formula).to_have_count(0)
    enter(page, "Input shape", "N, C, T")
    expect(formula).to_contain_text("(N, C, T) → (N, C, ⌊T/3⌋ + 1)")
    page.get_by_text("ceil_mode", exact=True).click()
    expect(page.get_by_label("Input shape", exact=True)).to_have_value("N=1, C=3, T=8")
    page.wait_for_url(lambda url: "ceil_mode" not in url)
    reload(page)
    expect(page.locator(".answer")).to_contain_text("The numbers are for N = 1, C = 3 and T = 8.")


@pytest.mark.parametrize(
    "text",
    [
        "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x400 and 256x120)",
        "import timm\nmodel = timm.create_model('resnet18')",
        "nc: 80\nbackbone:\n  - [-1, 1, Conv, [64, 3, 2]]\nhead:\n  - [-1, 1, Detect, [nc]]",
    ],
    ids=["message", "library", "yaml"],
)
def test_a_text_with_no_layers_is_not_said_to_be_traced(visit, text):
    page = answers(visit("network", model=text), re.compile("fails at|unknown from", re.IGNORECASE))
    expect(page.locator(".answer")).not_to_contain_text("Traced")


def test_the_lit_lines_and_the_stated_shape_follow_a_change_of_size_alone(visit):
    text = f"model = {CHAIN}\nmodel(torch.randn(1, 1, 12, 12))"
    page = answers(visit("network", model=text, shape="1,1,10,10"), "→ (1, 2, 4, 4)")
    enter(page, "Input shape", "1,1,2,2")
    expect(box(page)).to_have_attribute("style", re.compile("linear-gradient"))
    enter(page, "Input shape", "1,1,8,8")
    expect(box(page)).not_to_have_attribute("style", re.compile("linear-gradient"))
    enter(page, "Input shape", "")
    expect(page.get_by_label("Input shape")).to_have_attribute("placeholder", "1, 1, 12, 12")
