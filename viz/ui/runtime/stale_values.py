"""Telling what a user changed from what their browser has not heard yet.

Every message carries the address and the value of every widget. One sent before the last reply
arrived still has values that the server has since replaced, and taking those for edits would undo
the user's change. So replies are numbered, and a hidden widget brings the number back.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.state import get_session_state

_STAMP = "revision"
_MOST_REMEMBERED = 256


@dataclass
class _History:
    stamped: int = 0
    unstamped: bool = False
    # The revision that replaced a value, the value's key, and the value.
    replaced: deque[tuple[int, str, Any]] = field(
        default_factory=lambda: deque(maxlen=_MOST_REMEMBERED)
    )
    # By key: the revision that last set a widget, and the value that it set.
    sent: dict[str, tuple[int, Any]] = field(default_factory=dict)
    unmounted: set[str] = field(default_factory=set)
    overwritten: set[str] = field(default_factory=set)


def _history() -> _History:
    if "replaced values" not in st.session_state:
        st.session_state["replaced values"] = _History()
    history: _History = st.session_state["replaced values"]
    return history


def _seen() -> int:
    heard = st.session_state.get(_STAMP, "")
    return int(heard) if heard.isdecimal() else _history().stamped


def note_replaced(key: str, old_value: Any) -> None:
    history = _history()
    history.replaced.append((history.stamped + 1, key, old_value))
    history.unstamped = True


def is_echo(key: str, value: Any) -> bool:
    seen = _seen()
    return any(
        revision > seen and (name, old) == (key, value)
        for revision, name, old in _history().replaced
    )


def note_sent(key: str, value: Any, is_new: bool) -> None:
    history = _history()
    history.sent[key], history.unstamped = (history.stamped + 1, value), True
    history.overwritten.discard(key)
    if is_new:
        history.unmounted.add(key)


def note_edited(key: str) -> None:
    """A reply that is still on its way will overwrite this edit, which must then be sent back."""
    history = _history()
    for each in [each for each in history.replaced if each[1] == key]:
        history.replaced.remove(each)
    revision, value = history.sent.get(key, (0, None))
    if revision > _seen():
        note_replaced(key, value)
        history.overwritten.add(key)


def note_mounted() -> None:
    """The browser reports a widget only once its script has arrived and drawn it."""
    history, state = _history(), get_session_state()._state
    reported = state._new_widget_state.states
    history.unmounted = {
        key for key in history.unmounted if state.get_widget_id_from_key(key) not in reported
    }


def needs_sending(key: str) -> bool:
    """A widget that mounts late takes its value from the newest reply, or else its default."""
    history = _history()
    return key in history.unmounted or key in history.overwritten


def has_overwritten() -> bool:
    return bool(_history().overwritten)


def stamp() -> None:
    """Call this after the last widget and the link, so that a browser that has it has them too."""
    history = _history()
    history.stamped += history.unstamped
    history.unstamped = False
    history.overwritten.clear()
    st.session_state[_STAMP] = str(history.stamped)
    st.text_input(_STAMP, key=_STAMP)
