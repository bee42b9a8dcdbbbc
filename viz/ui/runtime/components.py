"""The custom components: the picture, a download and the page's small helpers."""

import json
import weakref
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit import runtime
from streamlit.components import v1, v2

from stridelens.viz.canvas.chart import Chart
from stridelens.viz.scene.view import NARROWEST, WIDTHS, Look
from stridelens.viz.web import scripts

from . import address

Handler = Callable[[Any], None]
_PLOTLY = "plotlyjs"
_registered: dict[str, Any] = {}
_registered_with: list[weakref.ref[Any]] = []


@cache
def _source(*names: str) -> str:
    """Code that knows Streamlit's page stands beside this file; the rest is in web/."""
    here = Path(__file__).parent
    return scripts.source(*(here / name if (here / name).exists() else name for name in names))


def _register() -> dict[str, Any]:
    """Components belong to a runtime, and tests start more than one."""
    current = runtime.get_instance()
    if not _registered_with or _registered_with[-1]() is not current:
        # Declaring a folder makes Streamlit serve it, which keeps Plotly offline.
        served = v1.declare_component(_PLOTLY, path=str(scripts.plotly_folder()))
        plotly = address.route(f"/component/{served.name}/plotly.min.js")
        constants = f"const WIDTHS = {[NARROWEST, WIDTHS[1]]}, PLOTLY = {json.dumps(plotly)};\n"
        figure = constants + _source(*scripts.PICTURE_FILES, "streamlit.js", "figure-component.js")
        sources = {
            "figure": figure,
            "download": _source("dom.js", "download-component.js"),
            "lesson": _source("lesson-component.js"),
            "source": _source("source-component.js"),
            "page": _source("dom.js", "page-component.js"),
        }
        _registered.update(
            {
                name: v2.component(f"stridelens_{name}", js=js, isolate_styles=False)
                for name, js in sources.items()
            }
        )
        _registered_with[:] = [weakref.ref(current)]
    return _registered


def mount(name: str, key: str, data: dict[str, Any] | bytes, **handlers: Handler) -> None:
    """Each handler gets the value of the message that it is named after."""

    def callback(message: str, handler: Handler) -> Callable[[], None]:
        def deliver() -> None:
            # A message can arrive after a rerun has removed its component.
            if (value := st.session_state.get(key, {}).get(message)) is not None:
                handler(value)

        return deliver

    callbacks = {
        f"on_{message}_change": callback(message, handler) for message, handler in handlers.items()
    }
    _register()[name](key=key, data=data, **callbacks)


def style(*names: str) -> None:
    st.html(f"<style>{_source(*names)}</style>")


def mount_with_state(name: str, data: dict[str, Any], *states: str) -> None:
    """Unlike a message, a state is sent with every rerun, so an interrupted one cannot lose it."""
    callbacks = {f"on_{state}_change": lambda: None for state in states}
    _register()[name](key=name, data=data, **callbacks)


def room(narrowest: int = WIDTHS[0]) -> int:
    """The width that the browser last reported for a picture."""
    return max(narrowest, int(st.session_state.get("room", Look.width)))


def _set_room(width: Any) -> None:
    if isinstance(width, int):
        st.session_state["room"] = min(max(width, NARROWEST), WIDTHS[1])


def theme() -> str:
    """Streamlit's own guess can be wrong on a first visit, so the picture reports the real one."""
    return str(st.session_state.get("theme") or st.context.theme.type or "light")


def _set_theme(name: Any) -> None:
    if name in ("light", "dark"):
        st.session_state["theme"] = name


def encoded_figure(key: str, chart: str, on_move: Handler, zoom: float = 0) -> None:
    """Two lines of JSON, as bytes: Streamlit would encode a text twice more."""
    frame = json.dumps({"width": room(NARROWEST), "theme": theme(), "zoom": zoom})
    data = f"{frame}\n{chart}".encode(errors="replace")
    mount("figure", key, data, move=on_move, room=_set_room, theme=_set_theme)


def figure(
    key: str, chart: Chart, painted: str, on_move: Handler = lambda _: None, zoom: float = 0
) -> None:
    encoded_figure(key, chart.encoded(theme(), painted), on_move, zoom)
