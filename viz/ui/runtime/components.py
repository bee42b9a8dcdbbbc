"""Our own browser code on the page: the picture, and the small helpers around it.

All of it is sent once, by `mount_library`. The other components only call into it, and a picture's
data comes in a note, so that a new one costs no more than that.
"""

import html
import json
from functools import cache, partial
from pathlib import Path
from typing import Any

import streamlit as st
import streamlit.components.v1 as components_v1

from stridelens.viz.canvas.chart import Chart
from stridelens.viz.scene.view import NARROWEST, WIDTHS, Look
from stridelens.viz.web import scripts

from . import actions, reruns, session, visit
from .controls import Handler

_KINDS = ("figure", "download", "lesson", "source")
_CALL_INTO_LIBRARY = """export default async (component) =>
  (await (window.stridelens ??= Promise.withResolvers()).promise).{}(component);"""


def _source(*names: str) -> str:
    """Code that knows Streamlit's page stands beside this file; the rest is in web/."""
    here = Path(__file__).parent
    return scripts.source(*(here / name if (here / name).exists() else name for name in names))


@cache
def _component(kind: str) -> Any:
    if kind in _KINDS:
        js = _CALL_INTO_LIBRARY.format(kind)
    else:
        own = ("plot", *_KINDS, "strip", "notes", "address", "page")
        js = _source(*scripts.PICTURE_FILES, *(f"{each}.js" for each in own))
    return st.components.v2.component(f"stridelens_{kind}", js=js, isolate_styles=False)


def mount_library(data: dict[str, Any]) -> None:
    # Declaring a folder makes Streamlit serve it, which keeps Plotly offline. The path is relative,
    # because a proxy may add a prefix that we never see.
    served = components_v1.declare_component("plotlyjs", path=scripts.plotly_folder())
    constants = {"plotly": f"./component/{served.name}/plotly.min.js"}
    respond = partial(reruns.respond, visit.current().drawing)
    _component("library")(key=actions.OUTBOX, data=data | constants, on_outbox_change=respond)


def listen(name: str, handler: Handler) -> None:
    """`handler` gets the value of each message that the browser code sends under this name."""
    visit.current().listeners[name] = handler


def mount(kind: str, key: str, data: dict[str, Any], body: bytes = b"") -> None:
    """A line of JSON, then the body, as bytes: Streamlit would encode a text twice more.

    The revision keeps a message from recurring. On a slow network, Streamlit may send a recurring
    one as a reference that the browser has just dropped, which ends the connection.
    """
    head = json.dumps(data | {"key": key, "revision": visit.current().revision})
    _component(kind)(key=key, data=b"\n".join([head.encode(), body]))


def note(name: str, text: str) -> None:
    """Hidden text, which notes.js reads. `mount` says why it has a revision."""
    escaped = html.escape(text, quote=False).encode(errors="replace").decode()
    revision = visit.current().revision
    st.html(f'<template id="note-{name}" data-revision="{revision}">{escaped}</template>')


def style(*names: str) -> None:
    """Not for a panel: a style sheet would outlive the panel's next drawing."""
    st.html(f"<style>{_source(*names)}</style>")


def room(narrowest: int = WIDTHS[0]) -> int:
    """The width that the browser last reported for a picture."""
    return max(narrowest, int(session.scratch().get("room", Look.width)))


def _set_room(width: Any) -> None:
    if isinstance(width, int):
        session.scratch()["room"] = min(max(width, NARROWEST), WIDTHS[1])


def theme() -> str:
    """Streamlit's own guess can be wrong on a first visit, so the picture reports the real one."""
    return str(session.scratch().get("theme") or st.context.theme.type or "light")


def _set_theme(name: Any) -> None:
    if name in ("light", "dark"):
        session.scratch()["theme"] = name


def encoded_figure(key: str, chart: str, on_move: Handler, zoom: float = 0) -> None:
    listen(key, on_move)
    listen("room", _set_room)
    listen("theme", _set_theme)
    widths = {"width": room(NARROWEST), "widths": [NARROWEST, WIDTHS[1]]}
    head = json.dumps(widths | {"key": key, "theme": theme(), "zoom": zoom})
    _component("figure")(key=key, data={"key": key})
    note(key, f"{head}\n{chart}")


def figure(
    key: str, chart: Chart, painted: str, on_move: Handler = lambda _: None, zoom: float = 0
) -> None:
    encoded_figure(key, chart.encoded(theme(), painted), on_move, zoom)
