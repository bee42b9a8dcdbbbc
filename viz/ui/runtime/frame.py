"""What surrounds every page: the browser code, the reloads, downloads and failed actions."""

import html
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from stridelens.viz.state.home import KEPT

from . import actions, components, downloads, reruns, session, visit


def _go_back(query: Any) -> None:
    visit.current().address.go_back({str(key): str(text) for key, text in query.items()})


def _resume(secret: Any) -> None:
    visit.current().address.resume(actions.HOMES, str(secret))


def _is_waiting() -> bool:
    """Such a link says too little by itself, so nothing is shown until the browser has answered."""
    address = visit.current().address
    return not address.kinds and not address.resumed and KEPT in st.query_params


def _library_data() -> dict[str, Any]:
    address = visit.current().address
    facts = {"secret": address.home.secret, "resumed": address.resumed, "waiting": _is_waiting()}
    return facts | {"copy": session.scratch().get("copy")}


def _status() -> dict[str, Any]:
    now = visit.current()
    return {"link": now.address.written, "downloads": downloads.shows(), "errors": [*now.errors]}


def _draw_status() -> None:
    if link := visit.current().address.written:
        components.note("link", urlencode(link))
    downloads.draw()
    for error in visit.current().errors:
        st.html(f'<div class="notice error" role="alert">{html.escape(error)}</div>')


def run(page: Callable[[], None]) -> None:
    with visit.entered() as now:
        now.panels.clear()
        components.listen(actions.BACK, _go_back)
        components.listen("resume", _resume)
        components.listen("copy", lambda request: now.scratch.update(copy=request))
        status = st.container(key="status")
        if _is_waiting():
            st.caption("Looking for your data…")
        else:
            with reruns.guarded():
                page()
        with status:
            reruns.panel("status", _draw_status, _status)
            # Last, so that the link is current by the time that a request to copy it is answered.
            reruns.panel(
                "library", lambda: components.mount_library(_library_data()), _library_data
            )
