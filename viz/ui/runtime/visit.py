"""All that the server keeps for one load of the page, and the lock that guards it.

Streamlit may stop a run at any use of the page or of its session state, and may start the next one
before that. So our state lives here, where using it cannot stop a run, and the lock keeps a tab's
runs from overlapping.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import streamlit as st

from stridelens.viz.state.address import Address
from stridelens.viz.state.home import Home

from .controls import Control, Handler


class Action(NamedTuple):
    """A click that has yet to be applied. `apply` gets the values of the widgets in `reads`."""

    apply: Callable[..., object]
    reads: tuple[str, ...]
    panel: str


@dataclass
class Panel:
    """A part of the page that is redrawn by itself. `shown` is what `shows` last returned."""

    shows: Callable[[], dict[str, Any]] | None
    shown: dict[str, Any] | None = None
    revision: int = 0
    has_controls: bool = False


@dataclass
class Visit:
    """`listeners` take the messages of our own browser code, of which `heard` have been applied.

    `errors` are shown until the next action, and `destination` is a page to switch to.
    """

    address: Address = field(default_factory=Address)
    lock: threading.RLock = field(default_factory=threading.RLock)
    revision: int = 0
    panels: dict[str, Panel] = field(default_factory=dict)
    drawing: str = ""  # the key of the panel that is being drawn
    controls: dict[str, Control] = field(default_factory=dict)
    actions: deque[Action] = field(default_factory=deque)
    listeners: dict[str, Handler] = field(default_factory=dict)
    heard: int = 0
    errors: list[str] = field(default_factory=list)
    destination: str | None = None
    scratch: dict[str, Any] = field(default_factory=dict)

    @property
    def home(self) -> Home:
        return self.address.home


_current: ContextVar[Visit] = ContextVar("visit")


def current() -> Visit:
    return _current.get()


@contextmanager
def entered() -> Iterator[Visit]:
    """Every run and every callback does its work inside this."""
    if "visit" not in st.session_state:
        st.session_state["visit"] = Visit()
    visit: Visit = st.session_state["visit"]
    token = _current.set(visit)
    try:
        with visit.lock:
            yield visit
    finally:
        _current.reset(token)
