"""Files on their way to the user.

Streamlit's own button for a file made on demand loses a click that crosses a rerun. Here a plain
button asks for the file, which is then sent in pieces that fit any limit on messages.
"""

import copy
import html
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st

from stridelens.ops.base.errors import Error

from . import actions, components, session, slow, visit
from .binding import action

_PIECE_BYTES = 4 * 2**20


@dataclass(eq=False)
class _Download:
    name: str
    job: Future[bytes]
    received: int = 0
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def kind(self) -> str:
        return PurePath(self.name).suffix


def _pending() -> dict[str, _Download]:
    """The newest of each kind, which bounds a visit's memory."""
    pending: dict[str, _Download] = session.scratch().setdefault("downloads", {})
    return pending


def start(file_name: str, make: Callable[..., bytes], *arguments: Any) -> None:
    """For a handler. Parts among the arguments are copied, because the user may go on editing."""
    download = _Download(file_name, slow.start(make, *map(copy.copy, arguments)))
    if older := _pending().get(download.kind):
        older.job.cancel()
    _pending()[download.kind] = download


def button(label: str, file_name: str, make: Callable[..., bytes], *arguments: Any) -> None:
    """`make` is slow work. It gets parts as they are after the click, with every earlier edit."""
    st.button(label, on_click=action(start, file_name, make, *arguments))


def _note_received(download: _Download, count: Any) -> None:
    download.received = int(count)
    if download.received >= len(download.job.result()) and download in _pending().values():
        del _pending()[download.kind]


def _send(download: _Download) -> None:
    content, key = slow.result(download.job), f"download-{download.kind}"
    facts = {"id": download.id, "name": download.name, "size": len(content)}
    piece = content[download.received : download.received + _PIECE_BYTES]
    components.listen(download.id, partial(_note_received, download))
    components.mount("download", key, facts | {"start": download.received}, piece)


def shows() -> dict[str, Any]:
    return {each.id: (each.received, each.job.done()) for each in _pending().values()}


def draw() -> None:
    """Apart from the buttons, so that closing their menu or tab does not stop a long download."""
    now = visit.current()
    for download in list(_pending().values()):
        if not slow.is_ready(download.job):
            st.html(
                f'<div class="download" role="status">Making {html.escape(download.name)}…</div>'
            )
            continue
        with actions.reporting(now):
            try:
                _send(download)
            except Exception as error:
                del _pending()[download.kind]
                if not isinstance(error, Error):
                    raise
                now.errors.append(f"{download.name} was not made. {error}")
