"""Waits that a room of users would notice, and that no setting of Streamlit's removes."""

import gc
import socket
from functools import cache
from typing import Any

_YOUNG_OBJECTS = 10_000  # at Python's 700, most of a rerun's objects live to be examined twice


@cache
def spare_loaded_code() -> None:
    """A full collection stops every user, and most of what it would walk is imported modules."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)


def send_at_once() -> None:
    """Streamlit's socket holds a reply's last messages back, for up to 40 ms on Linux."""
    from streamlit.web.server.starlette import starlette_server

    bind = starlette_server._bind_socket

    def bind_without_delay(*arguments: Any) -> socket.socket:
        listener = bind(*arguments)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listener

    starlette_server._bind_socket = bind_without_delay  # type: ignore[assignment]


def look_up_themes_once() -> None:
    """Every run begins by searching all settings for each section of the theme."""
    from streamlit import config

    config.get_options_for_section = cache(config.get_options_for_section)
