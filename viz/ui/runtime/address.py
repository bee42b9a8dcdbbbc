"""The browser's address bar."""

import streamlit as st

from . import stale_values

Query = dict[str, str]
_KEY = "address"


def query() -> Query:
    return st.query_params.to_dict()


def was_changed_by_user(written: Query | None) -> bool:
    return written not in (None, query()) and not stale_values.is_echo(_KEY, query())


def write(wanted: Query, written: Query | None = None) -> None:
    """What was last `written` may still be on its way, and would land on top of a Back."""
    if outdated := [each for each in (query(), written) if each not in (None, wanted)]:
        for each in outdated:
            stale_values.note_replaced(_KEY, each)
        st.query_params.from_dict(wanted)


def route(path: str) -> str:
    """One of the server's own paths, from any page: a proxy may add a prefix that we never see."""
    return f".{path}"
