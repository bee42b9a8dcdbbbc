"""Panels: the parts of a page that are redrawn, and that fail, by themselves.

Each is a fragment. Streamlit queues a fragment's messages and lets the run before them finish,
whatever `runner.fastReruns` says. After an action, only the panels that it changed are drawn again.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from . import actions, visit
from .visit import Panel

Shows = Callable[[], dict[str, Any]]
_FAILED = (
    '<div class="notice error unexpected" role="alert">This part of the page could not be drawn, '
    "because of an unexpected error in stridelens. Your work is kept: change it, or go Back. "
    "The server's log has the details.</div>"
)
_log = logging.getLogger("stridelens")


@contextmanager
def guarded(quietly: bool = False) -> Iterator[None]:
    """An unexpected error ends only this block, and a notice stands in its place.

    Leave that out `quietly` where there is no room, and the next block meets the same error.
    """
    try:
        yield
    except Exception:
        _log.exception("A part of the page failed")
        if not quietly:
            st.html(_FAILED)


def _run(key: str, draw: Callable[[], object], shows: Shows | None) -> None:
    with visit.entered() as now:
        now.revision += 1
        now.drawing, now.panels[key] = key, (panel := Panel(shows, revision=now.revision))
        with guarded():
            draw()
            panel.shown = shows() if shows else None
        if panel.has_controls:
            # After the last widget, so that a browser which has this revision has them too. A
            # text area renders more quickly than a text input.
            st.session_state[actions.revision_key(key)] = str(panel.revision)
            st.text_area("revision", key=actions.revision_key(key))


def panel(key: str, draw: Callable[[], object], shows: Shows | None = None) -> None:
    """Every widget must stand in a panel. With no `shows`, it is redrawn after every action.

    `shows` returns all that decides what is drawn, with any control's value under its key.
    """
    st.fragment(_run, key=key)(key, draw, shows)


def _is_outdated(key: str, panel: Panel) -> bool:
    if panel.shows is None or (panel.has_controls and actions.seen(key) != panel.revision):
        return True
    try:
        return panel.shown != panel.shows()
    except Exception:  # drawing it reports the error
        return True


def respond(origin: str) -> None:
    """The callback of every widget. `origin` is the panel that Streamlit is about to rerun."""
    with visit.entered() as now:
        # After a change of page, which empties the link, or a Back, any panel may be another.
        if not st.query_params or any(said[1] == actions.BACK for said in actions.messages(now)):
            st.rerun()
        kinds = now.address.kinds
        actions.catch_up(now)
        if not kinds:
            st.rerun()
        outdated = [key for key, panel in now.panels.items() if _is_outdated(key, panel)]
    if outdated and outdated != [origin]:
        st.rerun(outdated)
