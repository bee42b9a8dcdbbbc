"""Starting Streamlit with this app's settings."""

import gc
import os
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.viz.draw import picture
from stridelens.viz.learning import catalogue
from stridelens.viz.learning.lessons import lesson_files

from . import slow

_ANY_ADDRESS = ("0.0.0.0", "::")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_LOCAL_UPLOAD_MEGABYTES = 1024
_YOUNG_OBJECTS = 10_000  # at Python's 700, most of a rerun's objects live to be examined twice
# A thread's turn. At Python's 5 ms a run's messages leave in driblets, and each costs a render.
_TURN_SECONDS = 0.03


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _settings(host: str, port: int | None, headless: bool) -> dict[str, Any]:
    settings = tomllib.loads((catalogue.ASSETS / "streamlit.toml").read_text("utf-8"))
    settings["server"] |= {"address": host} | ({"headless": True} if headless else {})
    settings["server"] |= {"port": port} if port else {}
    if host not in _ANY_ADDRESS:
        settings["browser"]["serverAddress"] = host
    if host in _THIS_MACHINE and "STREAMLIT_SERVER_MAX_UPLOAD_SIZE" not in os.environ:
        settings["server"]["maxUploadSize"] = _LOCAL_UPLOAD_MEGABYTES
    return dict(_flattened(settings))


def _check_address(host: str, port: int | None) -> None:
    try:
        socket.create_server(
            (host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except (OSError, OverflowError) as error:
        raise Error(
            f"Cannot listen on {host}, port {port or 'any'}: {error}. "
            "Choose another --host or --port."
        ) from None


def _open_browser() -> None:
    host, port = st.get_option("browser.serverAddress"), st.get_option("server.port")
    base = st.get_option("server.baseUrlPath").strip("/")
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}/{base}"
    # Some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


@asynccontextmanager
async def _lifespan(_: object) -> AsyncIterator[None]:
    sys.setswitchinterval(_TURN_SECONDS)
    # A full collection stops every user, and most of what it would walk is imported modules.
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    if not st.get_option("server.headless"):
        _open_browser()
    yield
    slow.stop()


def run(app: Callable[[], None], host: str, port: int | None, headless: bool) -> None:
    with suppress(KeyboardInterrupt):  # the usual way to stop a server
        slow.warm_up(picture.encoded)
        st.App(app, lifespan=_lifespan).run(config=_settings(host, port, headless))


def serve(
    app: Callable[[], None], host: str, port: int | None, headless: bool, lessons: Path | None
) -> None:
    _check_address(host, port)
    if lessons:
        if not lesson_files(lessons):
            raise Error(f"{lessons} is not a folder with .toml lessons in it. Check the path.")
        os.environ[catalogue.LESSONS_VARIABLE] = str(lessons.resolve())
        for fault in catalogue.faults():
            print(f"stridelens: {fault}", file=sys.stderr, flush=True)
    if host in _ANY_ADDRESS:
        print("Anyone who can reach this machine can use the app: it has no login.", flush=True)
    run(app, host, port, headless)
