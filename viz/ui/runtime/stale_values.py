"""Telling what a user changed from what their browser has not heard yet.

Every message carries the address and the value of every widget. One sent before the last reply
arrived still has values that the server has since replaced, and taking those for edits would undo
the user's change. So replies are numbered, and a hidden widget brings the number back.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

_STAMP = "revision"
_MOST_REMEMBERED = 256


@dataclass
class _History:
    stamped: int = 0
    # The revision that replaced a value, the value's key, and the value.
    replaced: deque[tuple[int, str, Any]] = field(
        default_factory=lambda: deque(maxlen=_MOST_REMEMBERED)
    )


def _history() -> _History:
    history: _History = st.session_state.setdefault("replaced values", _History())
    return history


def note_replaced(key: str, old_value: Any) -> None:
    history = _history()
    history.replaced.append((history.stamped + 1, key, old_value))


def is_echo(key: str, value: Any) -> bool:
    history, heard = _history(), st.session_state.get(_STAMP, "")
    seen = int(heard) if heard.isdecimal() else history.stamped
    return any(
        revision > seen and (name, old) == (key, value) for revision, name, old in history.replaced
    )


def stamp() -> None:
    """Call this after the last widget and the link, so that a browser that has it has them too."""
    history = _history()
    if history.replaced:
        history.stamped = history.replaced[-1][0]
    if st.session_state.get(_STAMP) != str(history.stamped) or st.session_state["on new page"]:
        st.session_state[_STAMP] = str(history.stamped)
    st.text_input(_STAMP, key=_STAMP)
