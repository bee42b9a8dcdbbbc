"""Joining a widget to the user's work."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from . import actions, reruns, visit
from .controls import Control, Handler
from .visit import Action


def bound(
    key: str, value: Any, on_change: Handler, goes_first: bool = False, has_default: bool = True
) -> dict[str, Any]:
    """Keywords that make a widget show `value`. Only the user's own edits reach `on_change`.

    A widget whose script loads late starts from its default, so give it `value` as that too. One
    that cannot have a default is sent its value until an edit proves that it is there.
    """
    now = visit.current()
    control = now.controls.setdefault(key, Control(now.drawing, on_change))
    is_there = key in st.session_state and (has_default or control.was_edited)
    # Setting a value that a widget already has would undo a click that is still under way.
    if not (is_there and control.is_settled_on(value, actions.seen(control.panel))):
        control.note_sent(value, now.revision)
        st.session_state[key] = value
    control.panel, control.on_change, control.goes_first = now.drawing, on_change, goes_first
    now.panels[now.drawing].has_controls = True
    return {"key": key, "on_change": partial(reruns.respond, now.drawing)}


def action(
    apply: Callable[..., object], *arguments: Any, reads: tuple[str, ...] = ()
) -> Callable[[], None]:
    """A button's callback. `apply` gets `arguments`, then the values of the widgets in `reads`."""
    now = visit.current()
    recorded = Action(partial(apply, *arguments), reads, now.drawing)

    def record() -> None:
        now.actions.append(recorded)
        reruns.respond(recorded.panel)

    return record


def redraw() -> Callable[[], None]:
    """The callback of a menu or an expander, whose content is drawn only while it is open."""
    return action(lambda: None)
