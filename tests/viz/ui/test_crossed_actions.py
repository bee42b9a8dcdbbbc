"""An action that arrives while the server is still busy with the one before."""

import contextlib
import sys

import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.support import serving

from .driving import enter, painted

CHAIN = "nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(2))"
# The app, with one function that says when it has been reached and then waits to be let go.
HELD_APP = """
import pathlib, pkgutil, sys, time
from stridelens.cli import main

owner, name, gate = pkgutil.resolve_name(sys.argv[1]), sys.argv[2], pathlib.Path(sys.argv[3])
original = getattr(owner, name)

def held(*arguments):
    if gate.exists() and not gate.read_text():
        gate.write_text("reached")
        while gate.exists():
            time.sleep(0.01)
    return original(*arguments)

setattr(owner, name, held)
main(["serve", "--headless", "--host", "127.0.0.1", "--port", sys.argv[4]])
"""


@pytest.fixture
def held_at(new_page, tmp_path):
    """The Network page, stopped in that function after its model was changed to CHAIN."""

    @contextlib.contextmanager
    def make(owner, name):
        gate, port = tmp_path / "gate", serving.free_port()
        command = [sys.executable, "-c", HELD_APP, f"stridelens.{owner}", name, gate, str(port)]
        with serving.running(command, port) as server:
            page = painted(
                new_page(server.url("network", model="nn.MaxPool2d(2)", shape="1,1,8,8"))
            )
            expect(page.locator(".st-key-sizes")).to_contain_text("at least 2")
            gate.touch()
            enter(page, "Model", CHAIN)
            for _ in range(400):
                if gate.read_text():
                    break
                page.wait_for_timeout(50)
            assert gate.read_text()
            yield page, gate.unlink

    return make


@pytest.mark.parametrize(
    ("owner", "name"),
    [("viz.state.study:Study", "type_model"), ("viz.ui.runtime.stale_values", "note_edited")],
)
def test_a_slow_action_is_neither_overtaken_nor_cut_short(held_at, owner, name):
    with held_at(owner, name) as (page, release):
        enter(page, "Input shape", "1, 1, 20, 20")
        page.wait_for_timeout(1000)  # time for the harm to be done
        release()
        expect(page.locator(".answer h1")).to_have_text("(1, 1, 20, 20) → (1, 2, 9, 9)")


def test_a_search_does_not_hold_up_the_next_action(held_at):
    with held_at("ops.networks.findings:Findings", "_find_sizes") as (page, release):
        enter(page, "Input shape", "1, 1, 20, 20")
        expect(page.locator(".answer h1")).to_have_text("(1, 1, 20, 20) → (1, 2, 9, 9)")
        release()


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
