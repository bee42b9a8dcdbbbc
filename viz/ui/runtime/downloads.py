"""Files on their way to the user.

Streamlit's own button for a file made on demand loses a click that crosses a rerun. Here a plain
button asks for the file, and it is offered until the browser says that it has it.
"""

import base64
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote_to_bytes

import streamlit as st
from streamlit import runtime

from stridelens.ops.base.errors import Error

from . import address, components


@dataclass(frozen=True)
class BrowserWork:
    """Images for the browser to draw, and how they become a file."""

    order: dict[str, Any]
    finish: Callable[[list[bytes]], bytes]


Maker = Callable[[], bytes | BrowserWork]


@dataclass(eq=False)
class _Download:
    name: str
    stage: Maker | BrowserWork | bytes
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def kind(self) -> str:
        return PurePath(self.name).suffix


def _pending() -> dict[str, _Download]:
    """The newest of each kind, which bounds a session's memory."""
    pending: dict[str, _Download] = st.session_state.setdefault("pending downloads", {})
    return pending


def button(label: str, file_name: str, make: Maker) -> None:
    """`make` runs after the click, so it should read the state of that moment."""

    def ask() -> None:
        download = _Download(file_name, make)
        _pending()[download.kind] = download

    st.button(label, on_click=ask)


def _served(kind: str, content: bytes) -> str:
    """An address for the content, because an output can be larger than a message may be."""
    files = runtime.get_instance().media_file_mgr
    return address.route(files.add(content, "application/octet-stream", f"download{kind}"))


def _bytes_of(data_url: str) -> bytes:
    kind, _, content = data_url.partition(",")
    return base64.b64decode(content) if kind.endswith("base64") else unquote_to_bytes(content)


def _receive_images(download: _Download, data_urls: list[str]) -> None:
    if isinstance(download.stage, BrowserWork):
        images = list(map(_bytes_of, data_urls[: download.stage.order["count"]]))
        download.stage = partial(download.stage.finish, images)


def _forget(download: _Download) -> None:
    if _pending().get(download.kind) is download:
        del _pending()[download.kind]
        _served(download.kind, b"")  # takes the file's place, and so frees it


def _advance(download: _Download) -> None:
    if callable(download.stage):
        with st.spinner(f"Making the {download.kind} file…"):
            download.stage = download.stage()
    stage = download.stage
    step = stage.order if isinstance(stage, BrowserWork) else {"url": _served(download.kind, stage)}
    components.mount(
        "download",
        f"download-{download.id}",
        {"id": download.id, "name": download.name} | step,
        drawn=partial(_receive_images, download),
        ended=lambda _: _forget(download),
    )


def deliver(complain: Callable[[str], None]) -> None:
    """Apart from the buttons, so that closing their menu or tab does not stop a long download."""
    if not _pending():
        return
    with st.container(key="downloads"):
        for download in list(_pending().values()):
            try:
                _advance(download)
            except Error as error:
                _forget(download)
                complain(f"{download.name} was not made. {error}")
