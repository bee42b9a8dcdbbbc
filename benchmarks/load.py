"""Concurrent users on loopback, each changing a control about once a second, beside a bare app.

Users speak Streamlit's websocket protocol, so that the machine's cores go to the server.
"""

import argparse
import asyncio
import random
import time
from statistics import median, quantiles
from urllib.parse import urlencode

import psutil
import websockets
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.support import serving

from .common import bare_app, print_table

USERS = 30
REPLY_SECONDS = 30
MOST_SECONDS = 420


# The field of a request that carries each kind of control's value.
FIELDS = {
    "checkbox": "bool_value",
    "number_input": "double_value",
    "text_input": "string_value",
    "text_area": "string_value",
}


class User:
    """Like a browser, it sends every control's value, and names the fragment of the changed one."""

    def __init__(self, socket, query):
        self.socket, self.query = socket, query
        self.widgets, self.values, self.errors = {}, {}, 0

    async def rerun(self, label=None, value=None):
        request = (message := BackMsg()).rerun_script
        request.query_string = self.query
        if label:
            widget, request.fragment_id = self.widgets[label]
            self.values[widget] = dict.fromkeys(self.values[widget], value)
        for widget, held in self.values.items():
            request.widget_states.widgets.add(id=widget, **held)
        start = time.perf_counter()
        await self.socket.send(message.SerializeToString())
        while True:
            reply = ForwardMsg.FromString(await asyncio.wait_for(self.socket.recv(), REPLY_SECONDS))
            status = reply.script_finished if reply.HasField("script_finished") else None
            if status not in (None, ForwardMsg.FINISHED_EARLY_FOR_RERUN):
                self.errors += status == ForwardMsg.FINISHED_WITH_COMPILE_ERROR
                return 1000 * (time.perf_counter() - start)
            self._notice(reply)

    def _notice(self, reply):
        if reply.HasField("page_info_changed"):
            self.query = reply.page_info_changed.query_string
        element = reply.delta.new_element
        kind = element.WhichOneof("type")
        self.errors += kind == "exception" or "notice error" in element.html.body
        if kind in FIELDS:
            widget = getattr(element, kind)
            self.widgets[widget.label] = widget.id, reply.delta.fragment_id
            if widget.set_value or widget.id not in self.values:
                value = widget.value if widget.set_value else widget.default
                self.values[widget.id] = {FIELDS[kind]: value}


async def _user(server, number, changes, times):
    rng = random.Random(number)
    call = f"nn.MaxPool2d({9 + number % 5}, {(13 + number % 6, 13 + number // 6)}, (2, 4))"
    address = server.address.replace("http", "ws") + "/_stcore/stream"
    await asyncio.sleep(3 * rng.random())
    async with websockets.connect(address, max_size=None, proxy=None, compression=None) as socket:
        user = User(socket, urlencode({"call": call, "shape": "1,144,4090"}))
        await user.rerun()
        await asyncio.sleep(3)
        for change in range(changes):
            before = user.query
            pause = asyncio.create_task(asyncio.sleep(rng.uniform(0.5, 1.5)))
            if change % 2 and "stride width" in user.widgets:
                taken = await user.rerun("stride width", 9 + change % 11)
            else:
                step = change // 2 if "stride width" in user.widgets else change
                taken = await user.rerun("ceil_mode", step % 2 == 0)
            times.append(taken)
            user.errors += (
                change % 2 == 0 and "stride width" in user.widgets and user.query == before
            )
            await pause
        assert "call" not in user.query or f"MaxPool2d%28{9 + number % 5}%2C" in user.query
        return user.errors


async def _load(server, reruns):
    times, memory = [], []

    async def watch():
        process = psutil.Process(server.process.pid)
        while True:
            resident = sum(each.memory_info().rss for each in (process, *process.children()))
            memory.append((len(times), resident / 2**20))
            await asyncio.sleep(1)

    watcher = asyncio.create_task(watch())
    users = (_user(server, number, -(-reruns // USERS), times) for number in range(USERS))
    errors = sum(await asyncio.wait_for(asyncio.gather(*users), MOST_SECONDS))
    watcher.cancel()
    marks = [
        next(mb for done, mb in memory if done >= share * reruns) for share in (0.2, 0.6, 0.95)
    ]
    return times, errors, ", ".join(f"{mb:.0f}" for mb in (*marks, max(mb for _, mb in memory)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reruns", type=int, default=5000)
    reruns = parser.parse_args().reruns
    rows, base = [], None
    for name, start, count in (
        ("bare app", bare_app, reruns // 4),
        ("stridelens", serving.app, reruns),
    ):
        with start() as server:
            times, errors, memory = asyncio.run(_load(server, count))
        slow = quantiles(times, n=20)[-1]
        base = base or slow
        rows.append(
            (
                name,
                len(times),
                f"{median(times):.0f}",
                f"{slow:.0f}",
                f"{slow / base:.1f}",
                errors,
                memory,
            )
        )
    header = ("App", "Reruns", "Median, ms", "95th percentile", "Ratio", "Errors")
    print_table((*header, "MB at 20%, 60%, 95%, peak"), *rows)


if __name__ == "__main__":
    main()
