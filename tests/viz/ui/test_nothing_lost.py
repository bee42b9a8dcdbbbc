"""What the user entered outlives Back, a reload, another page and a slow network."""

import io
import random
import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
from playwright.sync_api import expect

from stridelens.viz.state.home import WITHDRAWN
from tests.support.serving import FIGURE

from .driving import (
    DEFAULT,
    HeldMessages,
    address,
    card,
    enter,
    go_back,
    open_tab,
    painted,
    pick_first_cell,
    query,
    reload,
    slow_network,
    tabs,
    type_call,
    type_in_cell,
    with_either_setting,
)

pytestmark = with_either_setting
POOL = {"call": "nn.MaxPool2d(2)", "shape": "1,1,6,8"}


def upload(page, value, size=30):
    """Every cell holds `value`, which no sample does."""
    text = io.BytesIO()
    np.savetxt(text, np.full((size, size), value), "%d", ",")
    open_tab(page, "Your data")
    file = {"name": f"{value}.csv", "mimeType": "text/csv", "buffer": text.getvalue()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text(f"from “{value}.csv”")).to_be_visible()


def choose(page, menu, option):
    page.get_by_label(menu, exact=True).click()
    page.get_by_label(menu, exact=True).fill(option)
    page.get_by_role("option", name=option, exact=True).click()


def linked(page, **wanted):
    """None stands for a parameter that is absent."""
    page.wait_for_function(
        """(wanted) => Object.entries(wanted).every(
          ([key, text]) => new URLSearchParams(location.search).get(key) === text)""",
        arg=wanted,
    )


def held_back(page, script):
    """Returns a function that lets Streamlit's script of that name through."""
    routes, pattern = [], f"**/{script}.*.js"
    page.route(pattern, lambda route: routes.append(route))

    def release():
        assert routes
        for route in routes:
            route.continue_()

    return release


@pytest.mark.parametrize(
    "script", ["Checkbox", "NumberInput", "Selectbox", "TextArea", "TextInput"]
)
@pytest.mark.long
def test_a_control_that_mounts_late_edits_nothing(server, new_page, script):
    call = "nn.AvgPool2d(3, stride=2, padding=1, ceil_mode=True, divisor_override=5)"
    page = new_page("about:blank")
    release = held_back(page, script)
    page.goto(server.url(call=call, shape="1,1,6,6", window="0,0", shade=1))
    painted(page).get_by_text("Batch, channels and values").click()
    page.get_by_role("button", name="Next ›").click()
    linked(page, window="0,1")
    release()
    expect(page.get_by_label("ceil_mode", exact=True)).to_be_checked()
    expect(page.get_by_label("divisor_override", exact=True)).to_have_value("5")
    expect(page.get_by_label("Operator", exact=True)).to_have_value(re.compile("verage"))
    expect(page.get_by_label("Call", exact=True)).to_have_value(call)
    expect(page.get_by_label("Input shape")).to_have_value("1,1,6,6")
    page.get_by_role("button", name="Next ›").click()
    linked(page, window="0,2", call=call, shape="1,1,6,6", shade="1")


def test_a_lessons_layer_outlives_a_late_checkbox(server, new_page):
    page = new_page("about:blank")
    release = held_back(page, "Checkbox")
    page.goto(server.url("learn", lesson="divisor", step=2))
    call = painted(page).locator(FIGURE).get_attribute("data-painted")
    page.get_by_label("Your answer").fill("9")
    page.get_by_role("button", name="Check").click()
    explore = page.get_by_role("link", name="Open in Explore")
    for is_late in (True, False):
        before = explore.get_attribute("href")
        page.get_by_role("button", name="Next ›").click()
        expect(explore).not_to_have_attribute("href", before)
        if is_late:
            release()
        expect(page.get_by_label("ceil_mode", exact=True)).to_be_checked()
    assert "ceil_mode=True" in call
    painted(page, call)


def test_an_edit_that_a_reply_overwrites_comes_back(visit):
    page = painted(visit(**POOL))
    held = HeldMessages(page)
    with held.one_more():
        type_call(page, "nn.MaxPool2d(2, stride=3)")
    with held.one_more():
        enter(page, "stride width", 5)
    held.answer_first()
    expect(page.get_by_label("stride width")).to_have_value("3")
    held.release()
    expect(page.get_by_label("stride width")).to_have_value("5")
    page.get_by_text("Shade by overlap").click()
    linked(page, shade="1", call="nn.MaxPool2d(2, stride=(3, 5))")


@pytest.mark.long
def test_an_upload_outlives_back_and_a_reload_and_no_link_shows_it(visit):
    page = visit(**POOL)
    for value in (777, 888):
        upload(page, value)
    enter(page, "stride width", 3)
    painted(page, "nn.MaxPool2d(2, stride=(2, 3))")
    for step, value in ((go_back, 888), (reload, 888), (go_back, 777)):
        step(page)
        expect(card(painted(page, POOL["call"]))).to_contain_text(f"= {value}")
        expect(page.get_by_text(f"from “{value}.csv”")).to_be_visible()
    other_tab = page.context.new_page()
    other_tab.goto(address(page))
    expect(other_tab.get_by_text("samples stand in")).to_be_visible()
    expect(card(painted(other_tab))).to_contain_text("max(")
    expect(card(other_tab)).not_to_contain_text("777")


@pytest.mark.long
def test_a_pasted_script_and_its_data_outlive_a_reload_on_another_page(visit):
    page, script = visit(**POOL), "k = 3  # mine\nnn.MaxPool2d(k)"
    upload(page, 777)
    type_call(page, script)
    painted(page, "nn.MaxPool2d(3)").get_by_role("link", name="Learn").click()
    page.wait_for_url(re.compile(r"/learn\?lesson="))
    release = held_back(page, "BidiComponent")
    reload(page)
    expect(page.locator(".lesson").first).to_be_visible()
    page.get_by_role("link", name="Explore", exact=True).click()
    expect(page.get_by_label("Call", exact=True)).to_have_value(DEFAULT)
    release()
    expect(page.get_by_label("Call", exact=True)).to_have_value(script)
    expect(card(page)).to_contain_text("= 777")


def test_a_decimal_typed_into_integers_keeps_the_other_cells(visit):
    page = visit(**POOL, tab="data")
    page.get_by_label("Paste a table").fill("tensor([[71, 72], [73, 74]])")
    page.get_by_label("Paste a table").press("Control+Enter")
    linked(page, dtype="int64")
    expect(page.locator('[role="gridcell"]').filter(has_text="74").first).to_be_attached()
    pick_first_cell(page)
    for value, data in (("2.5", "2.5,72,73,74"), ("9", "2.5,72,9,74")):
        type_in_cell(page, value)
        linked(page, dtype="float32", data=data)
    go_back(page)
    expect(card(page)).to_contain_text("max(2.5, 72, 73, 74)")


def test_compare_sets_the_users_own_values_side_by_side(visit):
    page = visit("compare", call=DEFAULT, shape="1,1,2,2", data="71,72,73,74", tab="Values")
    expect(page.locator(FIGURE)).to_contain_text("74")
    expect(page.get_by_text("from your own input")).to_be_visible()


@pytest.mark.parametrize("has_clipboard", [True, False])
@pytest.mark.long
def test_copy_link_has_a_shape_that_was_only_typed(visit, has_clipboard):
    page = painted(visit(options={"permissions": ["clipboard-read", "clipboard-write"]}, **POOL))
    if not has_clipboard:
        page.evaluate("delete window.ClipboardItem")
    slow_network(page, 300)
    page.get_by_label("Input shape").fill("1,1,20,22")
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == address(page)
    assert query(page)["shape"] == "1,1,20,22"


def test_a_switch_keeps_a_valid_call_beside_a_faulty_shape(visit):
    page = visit(call="nn.MaxPool2d(5, stride=4, return_indices=True)", shape="1,3,20,x")
    choose(page, "Operator", "PyTorch · Average pool")
    painted(page, "nn.AvgPool2d(5, stride=4)")
    expect(page.locator(".answer")).to_contain_text("nn.AvgPool2d: return_indices=True")


def test_each_box_stands_by_its_label_when_the_input_lacks_an_axis(visit):
    page = visit(call="nn.MaxPool2d(5, stride=4, padding=2)", shape="5")
    for name, axis in (("input size", "Width"), ("kernel_size", "Height"), ("padding", "Width")):
        box = page.get_by_label(f"{name} {axis.lower()}").bounding_box()
        row = page.locator(".row-label", has_text=name).bounding_box()
        column = page.locator(".axis-label", has_text=axis).bounding_box()
        assert box["y"] <= row["y"] + row["height"] / 2 <= box["y"] + box["height"]
        assert abs(box["x"] - column["x"]) < 20


def test_the_open_tab_outlives_a_reload_and_an_invalid_call(visit):
    page = visit(**POOL)
    open_tab(page, "Code")
    linked(page, tab="code")
    reload(page)
    opened = tabs(page).get_by_role("radio", checked=True)
    expect(opened).to_have_text("Code")
    type_call(page, "nn.MaxPool2d(99)")
    expect(tabs(page)).to_have_count(0)
    type_call(page, "nn.Conv2d(1, 1, 2)")
    painted(page, "nn.Conv2d(1, 1, 2)")
    expect(opened).to_have_text("Code")


def test_a_fix_that_is_clicked_with_newer_text_in_the_box_is_withdrawn(visit):
    page = visit(call="nn.MaxPool2d(4, padding=(0, 3))", shape="1,8,8")
    fix = page.get_by_role("button", name="Use padding=(0, 2)")
    expect(fix).to_be_visible()
    held = HeldMessages(page)
    page.get_by_label("Call", exact=True).fill("nn.AvgPool2d(2)")
    with held.one_more():
        fix.click()
    held.release()
    expect(painted(page, "nn.AvgPool2d(2)").get_by_text(WITHDRAWN)).to_be_visible()


def test_the_picture_follows_a_switch_of_theme(visit):
    page = painted(visit(options={"color_scheme": "dark"}))
    heading = page.locator(f"{FIGURE} text").get_by_text("Output 3 × 3")
    expect(heading).to_have_attribute("fill", "#eef2f6")
    page.get_by_test_id("stMainMenuButton").click()
    page.get_by_role("menuitemradio", name="Light").click()
    expect(heading).to_have_attribute("fill", re.compile("#[0-3]"))


@dataclass(frozen=True)
class Expected:
    """What one entry of the browser's history should show. `value` fills the uploaded data."""

    page: str = "Explore"
    name: str = "MaxPool2d"
    stride: int = 3
    size: int = 6
    value: int | None = None

    @property
    def call(self):
        return f"nn.{self.name}(2, stride=(1, {self.stride}))"

    def check(self, page):
        if self.page == "Learn":
            page.wait_for_url(re.compile(r"/learn\?lesson="))
            expect(page.locator(".lesson").first).to_be_visible()
            painted(page)
            return
        expect(page.locator(".verdict")).to_have_count(int(self.page == "Compare"))
        expect(page.get_by_label("Call", exact=True)).to_have_value(self.call)
        expect(page.get_by_label("stride width")).to_have_value(str(self.stride))
        expect(page.get_by_label("input size width")).to_have_value(str(self.size))
        painted(page, self.call)
        in_link = self.value and self.size < 20
        data = ",".join([str(self.value)] * self.size**2) if in_link else None
        linked(page, call=self.call, shape=f"1,1,{self.size},{self.size}", data=data)
        if self.page == "Explore":
            pattern = f"= {self.value}" if self.value else r"= −?\d\d?(?!\d)"
            expect(card(page)).to_contain_text(re.compile(pattern))


def _act(page, step, now, rng):
    """Takes a step that adds to the history, and returns what should then be shown."""
    if step == "page":
        now = replace(now, page=rng.choice(sorted({"Explore", "Compare", "Learn"} - {now.page})))
        page.get_by_role("link", name=now.page, exact=True).click()
    elif step == "upload":
        now = replace(now, value=rng.randrange(100, 1000), size=rng.choice([4, 30, 30]))
        upload(page, now.value, now.size)
    elif step == "switch":
        name, family = ("AvgPool2d", "Average") if "Max" in now.name else ("MaxPool2d", "Max")
        now = replace(now, name=name)
        choose(page, "Operator", f"PyTorch · {family} pool")
    else:
        now = replace(now, stride=rng.choice(sorted({2, 3, 4, 5} - {now.stride})))
        enter(page, *(("Call", now.call) if step == "type" else ("stride width", now.stride)))
    return now


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.long
def test_after_random_steps_picture_call_link_and_data_agree(visit, seed):
    rng, history, at, taken = random.Random(seed), [Expected()], 0, []
    page = visit(call=history[0].call, shape="1,1,6,6")
    steps = ["edit", "type", "switch", "upload", "page", "back", "back", "forward", "reload"] * 2
    rng.shuffle(steps)
    for step in ["upload", *steps]:
        now = history[at]
        now.check(page)
        if now.page != "Explore" and step == "upload":
            step = "page"
        if now.page == "Learn" and step in ("edit", "type", "switch"):
            step = "page"
        taken.append(step)
        print(taken)  # shown on a failure
        if step == "reload":
            reload(page)
        elif step in ("back", "forward"):
            by = -1 if step == "back" else 1
            if 0 <= at + by < len(history):
                at += by
                page.evaluate(f"history.go({by})")
                # The Learn page's link says nothing of the layer, which stays as it was.
                if history[at].page == "Learn":
                    history[at] = replace(now, page="Learn")
        else:
            at += 1
            history[at:] = [_act(page, step, now, rng)]
    history[at].check(page)
    assert set(taken) >= {"upload", "page", "back", "reload"}


@pytest.mark.long
def test_compares_menus_outlive_a_reload(visit):
    page = painted(visit("compare", call=DEFAULT, shape="1,1,6,8", tab="Where else"))
    choose(page, "Axis", "Height")
    linked(page, axis="0")
    choose(page, "The other", "Caffe")
    linked(page, another="caffe")
    reload(page)
    expect(page.get_by_label("Axis", exact=True)).to_have_value("Height")
    expect(page.get_by_label("The other", exact=True)).to_have_value("Caffe")
