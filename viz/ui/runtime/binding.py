"""Making a widget show a value that is held elsewhere, through every kind of rerun."""

from typing import Any

import streamlit as st

from . import stale_values
from .components import Handler


def bound(key: str, value: Any, on_change: Handler) -> dict[str, Any]:
    """Keywords that make a widget show `value`. Only the user's own edits reach `on_change`."""

    def changed() -> None:
        stale_values.note_mounted()
        reported = st.session_state[key]
        if stale_values.is_echo(key, reported):
            st.session_state[key] = value
            stale_values.note_sent(key, value, is_new=False)
        else:
            stale_values.note_edited(key)
            on_change(reported)

    # On another page, the same key is a new widget.
    is_new = key not in st.session_state or st.session_state.get("on new page", True)
    differs = key in st.session_state and st.session_state[key] != value
    if differs:
        stale_values.note_replaced(key, st.session_state[key])
    # Setting a value that a widget already has would undo a click that is still on its way.
    if is_new or differs or stale_values.needs_sending(key):
        st.session_state[key] = value
        stale_values.note_sent(key, value, is_new)
    return {"key": key, "on_change": changed}
