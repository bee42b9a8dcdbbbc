"""The browser's address bar."""

import streamlit as st

from . import stale_values

Query = dict[str, str]
_KEY = "address"


def query() -> Query:
    return st.query_params.to_dict()


def was_changed_by_user(written: Query | None) -> bool:
    """`written` is None after an edit, when the address has yet to follow."""
    return written not in (None, query()) and not stale_values.is_echo(_KEY, query())


def write(wanted: Query) -> None:
    if wanted != query():
        stale_values.note_replaced(_KEY, query())
        st.query_params.from_dict(wanted)


def route(path: str) -> str:
    """Where the browser finds one of the server's own paths."""
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}{path}" if base else path
