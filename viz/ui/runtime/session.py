"""Joining a tab's home to its address, its history and its reloads.

A page calls `load` for each part that it works on, draws them, and ends with `show`.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from stridelens.viz.state.home import KEPT, Home, Homes, Part, Query

from . import address, components, stale_values

P = TypeVar("P", bound=Part)
_HOMES = Homes()
_PAGE = "page"


@dataclass
class _Visit:
    """A reload starts a new one. It is `resumed` once the browser has named the one before.

    `written` is the address as the last run left it, and `shown` has the parts as they were then.
    `stand_ins` were made for want of any, on a change of page, and give way to the earlier visit's.
    """

    home: Home = field(default_factory=Home)
    resumed: bool = False
    written: Query | None = None
    shown: dict[type[Part], Part] = field(default_factory=dict)
    stand_ins: list[Part] = field(default_factory=list)


def _visit() -> _Visit:
    if "visit" not in st.session_state:
        st.session_state["visit"] = _Visit()
    visit: _Visit = st.session_state["visit"]
    return visit


def home() -> Home:
    return _visit().home


def current(kind: type[P]) -> P:
    """For callbacks and fragments, which run after their page has loaded the part."""
    part: P = home().parts[kind]
    return part


def load(kind: type[P]) -> P:
    """The part as it stands, or that of a link which the user has just opened or gone back to."""
    visit, query = _visit(), address.query()
    part = visit.home.parts.get(kind)
    # After an action, the address has yet to follow. A change of page empties it.
    acted = part != visit.shown.get(kind, part)
    if part is None or (query and not acted and address.was_changed_by_user(visit.written)):
        visit.shown[kind] = found = visit.home.recalled(query, kind) or kind.opened(query)
        if not query and "page title" in st.session_state:
            visit.stand_ins.append(found)
        # In place, because the callbacks of the last run hold the part.
        vars(visit.home.parts.setdefault(kind, copy.copy(found))).update(vars(found))
    return current(kind)


def show(*parts: Part) -> None:
    """Write the page's link, which must not be empty. Call this after the last widget."""
    visit = _visit()
    # A faulty link stays in the address bar until the user changes something.
    if not any(part.faults for part in parts):
        query = {key: text for part in parts for key, text in part.query().items()}
        address.write(query, visit.written)
        for part in parts:
            visit.home.record(query, part)
    visit.written = address.query()
    visit.shown |= {type(part): copy.copy(part) for part in parts}
    stale_values.stamp()
    _HOMES.keep(visit.home)


def _resume(visit: _Visit, answer: Any) -> None:
    """After a lost connection, the browser's answer can be one meant for an earlier visit."""
    if not visit.resumed and isinstance(answer, dict) and answer.get("to") == visit.home.secret:
        visit.resumed, parts = True, visit.home.parts
        visit.home.parts = {kind: p for kind, p in parts.items() if p not in visit.stand_ins}
        if _HOMES.hand_over(str(answer.get("earlier")), visit.home):
            visit.written = {}  # the link may stand for more than it could say


def run(title: str, page: Callable[[], None]) -> None:
    """Run a page inside the helpers that every page needs."""
    visit, said = _visit(), st.session_state.get(_PAGE) or {}
    stale_values.note_mounted()
    _resume(visit, said.get("resume"))
    helpers = st.container(key="helpers")
    waiting = KEPT in address.query() and not visit.resumed and not visit.shown
    st.session_state["on new page"] = st.session_state.get("page title") != title
    if waiting:
        st.caption("Looking for your data…")
    else:
        page()
        st.session_state["page title"], st.session_state["on new page"] = title, False
    _HOMES.keep(visit.home)
    # Last, so that the address is current by the time that a request to copy it is answered.
    with helpers:
        data = {"secret": visit.home.secret, "resumed": visit.resumed, "waiting": waiting}
        components.mount_with_state(_PAGE, data | {"copy": said.get("copy")}, "resume", "copy")
