"""An action that arrives while the server is still busy with the one before."""

import contextlib
import sys

import psutil
import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.support import serving

from .driving import HeldMessages, address, enter, go_back, painted, with_either_setting

pytestmark = with_either_setting
POOL = {"model": "nn.MaxPool2d(2)", "shape": "1,1,8,8"}
CHAIN = "nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2))"
# The app, with one function that writes Streamlit's setting into a file, and waits until that goes.
HELD_APP = """
import pathlib, pkgutil, sys, time
import streamlit as st
from stridelens.cli import main

owner, name, gate = pkgutil.resolve_name(sys.argv[1]), sys.argv[2], pathlib.Path(sys.argv[3])
original, when = getattr(owner, name), sys.argv[5]

def held(*arguments):
    if gate.exists() and not gate.read_text() and eval(when):
        gate.write_text(str(st.get_option("runner.fastReruns")))
        while gate.exists():
            time.sleep(0.01)
    return original(*arguments)

setattr(owner, name, held)
main(["serve", "--headless", "--host", "127.0.0.1", "--port", sys.argv[4]])
"""


@pytest.fixture
def held_at(new_page, tmp_path, fast_reruns):
    """The Network page, and `cross`, which stops one action in that function for a second one."""

    @contextlib.contextmanager
    def make(owner, name, when="True", **query):
        gate, port = tmp_path / "gate", serving.free_port()
        command = [sys.executable, "-c", HELD_APP, f"stridelens.{owner}", name, gate, str(port)]
        command.append(when)

        def cross(first, second):
            gate.touch()
            first()
            for _ in range(400):
                if gate.read_text():
                    break
                page.wait_for_timeout(50)
            assert gate.read_text() == str(fast_reruns)
            held = HeldMessages(page)
            with held.one_more():
                second()
            held.release()
            # One loop serves both, so by this reply it has handled the message.
            page.evaluate("fetch('_stcore/health').then((reply) => reply.text())")
            gate.unlink()

        with serving.running(command, port, env=serving.environment(fast_reruns)) as server:
            page = painted(new_page(server.url("network", **query)))
            expect(page.locator(".st-key-sizes")).to_contain_text("That was checked")
            yield page, cross

    return make


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        ("viz.state.study:Study", "type_model"),
        pytest.param("viz.ui.runtime.controls:Control", "note_edited", marks=pytest.mark.long),
        pytest.param("viz.ui.panels.model_box", "draw", marks=pytest.mark.long),
    ],
)
@pytest.mark.long
def test_a_slow_action_is_neither_overtaken_nor_cut_short(held_at, owner, name):
    with held_at(owner, name, **POOL) as (page, cross):
        cross(lambda: enter(page, "Model", CHAIN), lambda: enter(page, "Input shape", "1,1,20,20"))
        expect(page.locator(".answer h1")).to_have_text("(1, 1, 20, 20) → (1, 2, 9, 9)")


@pytest.mark.long
def test_back_undoes_a_fix_that_is_still_being_drawn(held_at):
    # A search that ends late redraws the broken model, and that is not the run to hold.
    is_fixed = "arguments[1].network.failure is None"
    with held_at("viz.ui.pages.network", "_figure", is_fixed) as (page, cross):
        box, answer = page.get_by_role("textbox", name="Model"), page.locator(".answer h1")
        page.wait_for_url("**/network?*")
        text, link = box.input_value(), address(page)

        def back():
            expect(answer).to_contain_text("→ (1, 1, 250, 250)")
            go_back(page)

        cross(page.get_by_role("button", name="Apply").first.click, back)
        expect(answer).to_contain_text("fails at")
        expect(box).to_have_value(text)
        expect(page).to_have_url(link)


@pytest.mark.long
def test_a_search_does_not_hold_up_the_next_action(server, new_page):
    page = painted(new_page(server.url("network", **POOL)))
    sizes = page.locator(".st-key-sizes")
    expect(sizes).to_contain_text("at least 2")
    with contextlib.ExitStack() as stack:
        for worker in psutil.Process(server.process.pid).children():
            worker.suspend()
            stack.callback(worker.resume)
        enter(page, "Model", CHAIN)
        expect(sizes).to_have_text("Working out which sizes work…")
        enter(page, "Input shape", "1, 1, 20, 20")
        expect(page.locator(".answer h1")).to_have_text("(1, 1, 20, 20) → (1, 2, 9, 9)")
    expect(sizes).to_contain_text("at least 4")


@pytest.mark.long
def test_no_reply_relies_on_what_the_browser_may_have_dropped(server, new_page):
    page, replies = new_page("about:blank"), []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda data: replies.append(data))
    )
    page.goto(server.url())
    painted(page)
    messages = [ForwardMsg.FromString(data) for data in replies]
    assert max(each.ByteSize() for each in messages) > 10_000  # Streamlit's own threshold
    assert not any(each.metadata.cacheable for each in messages)
