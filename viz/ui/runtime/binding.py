"""Making a widget show a value that is held elsewhere, through every kind of rerun."""

from typing import Any

import streamlit as st

from . import stale_values
from .components import Handler


def bound(key: str, value: Any, on_change: Handler) -> dict[str, Any]:
    """Keywords that make a widget show `value`."""

    def changed() -> None:
        if stale_values.is_echo(key, st.session_state[key]):
            st.session_state[key] = value
        else:
            on_change(st.session_state[key])

    # Setting a value that a widget already has would undo a click that is still on its way.
    # On another page, though, the same key is a new widget.
    if key in st.session_state and st.session_state[key] != value:
        stale_values.note_replaced(key, st.session_state[key])
        st.session_state[key] = value
    elif key not in st.session_state or st.session_state.get("on new page", True):
        st.session_state[key] = value
    return {"key": key, "on_change": changed}
