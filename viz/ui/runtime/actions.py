"""Applying what the user has done, once and in order, whichever run gets there first.

An edit or a message is read from state that the browser repeats with every request, and a click is
recorded before anything can stop its callback. So a run that is cut short loses none of them.
Handlers only change the user's work. They never call Streamlit, and so they always finish.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import streamlit as st

from stridelens.viz.state.home import Homes

from .visit import Panel, Visit

HOMES = Homes()
OUTBOX = "outbox"
BACK = "back"
_FAILED = "That did not work, because of an unexpected error in stridelens. Your work is kept."
_log = logging.getLogger("stridelens")


def revision_key(panel: str) -> str:
    return f"revision-{panel}"


def seen(panel: str) -> int:
    """The last revision of a panel that the browser has."""
    revision = st.session_state.get(revision_key(panel), "")
    return int(revision) if revision.isdecimal() else 0


def messages(visit: Visit) -> list[tuple[int, str, Any]]:
    """The new ones, as number, name and value. Those for an earlier visit are left out."""
    outbox = st.session_state.get(OUTBOX, {}).get(OUTBOX) or {}
    meant = outbox["messages"] if outbox.get("to") == visit.home.secret else []
    return [(number, name, value) for number, name, value in meant if number > visit.heard]


def _edits(visit: Visit) -> list[tuple[str, Any, int]]:
    """As key, value and revision. A call or a model goes before the controls that adjust it."""
    reported = {key: st.session_state[key] for key in visit.controls if key in st.session_state}
    visit.controls = {key: visit.controls[key] for key in reported}
    revisions = {panel: seen(panel) for panel in {each.panel for each in visit.controls.values()}}
    return [
        (key, reported[key], revisions[control.panel])
        for key, control in sorted(visit.controls.items(), key=lambda pair: not pair[1].goes_first)
        if reported[key] not in control.possible(revisions[control.panel])
    ]


def _note_edit(visit: Visit, key: str, value: Any, revision: int) -> Callable[[], object]:
    control = visit.controls[key]
    control.note_edited(value, revision)
    panel = visit.panels.get(control.panel, Panel(None))
    # The browser shows the new value already, so that alone is no reason to redraw.
    panel.shown = panel.shown | {key: value} if panel.shown and key in panel.shown else None
    return partial(control.on_change, value)


def _take_news(visit: Visit) -> list[Callable[[], object]]:
    said, edits, clicks = messages(visit), _edits(visit), list(visit.actions)
    values = [[st.session_state.get(key) for key in click.reads] for click in clicks]
    # Nothing below can stop the run.
    news: list[Callable[[], object]] = []
    for number, name, value in said:
        visit.heard = number
        if name in visit.listeners:
            news.append(partial(visit.listeners[name], value))
    news += [_note_edit(visit, *edit) for edit in edits]
    for click, given in zip(clicks, values, strict=True):
        visit.actions.popleft()
        visit.panels.get(click.panel, Panel(None)).shown = None
        news.append(partial(click.apply, *given))
    return news


@contextmanager
def reporting(visit: Visit) -> Iterator[None]:
    try:
        yield
    except Exception:
        _log.exception("An action failed")
        visit.errors = [_FAILED]


def _write_link(visit: Visit) -> None:
    """Before the page is drawn, so that Back can undo whatever the user sees."""
    address, link = visit.address, None
    address.settle()
    with suppress(Exception):  # the panels meet the same error, and report it
        link = address.link()
    # Not by what the address holds: a Back gets there before the browser has told us of it.
    if link and link != address.written:
        st.query_params.from_dict(link)
    address.written = link
    HOMES.keep(visit.home)


def catch_up(visit: Visit) -> None:
    if news := _take_news(visit):
        visit.errors = []
    for apply in news:
        with reporting(visit):
            apply()
    _write_link(visit)
    if (path := visit.destination) is not None:
        visit.destination = None
        st.switch_page(st.Page(lambda: None, url_path=path))  # a page is known by its path
