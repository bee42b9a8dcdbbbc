"""Files on their way to the user.

Streamlit's own button for a file made on demand loses a click that crosses a rerun. Here a plain
button asks for the file, and it is offered until the browser says that it has it.
"""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePath

import streamlit as st
from streamlit import runtime

from stridelens.ops.base.errors import Error

from . import address, components

Maker = Callable[[], bytes]


@dataclass(eq=False)
class _Download:
    name: str
    stage: Maker | bytes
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


def _forget(download: _Download) -> None:
    if _pending().get(download.kind) is download:
        del _pending()[download.kind]
        _served(download.kind, b"")  # takes the file's place, and so frees it


def _advance(download: _Download) -> None:
    if callable(download.stage):
        with st.spinner(f"Making the {download.kind} file…"):
            download.stage = download.stage()
    components.mount(
        "download",
        f"download-{download.id}",
        {"id": download.id, "name": download.name, "url": _served(download.kind, download.stage)},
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
