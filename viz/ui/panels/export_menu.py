"""The Export menu. The user's browser draws the images, and the server finishes the file."""

import json
import math
from functools import partial

import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.layers.layer import Layer
from stridelens.viz.export import finishing, page
from stridelens.viz.export.job import THEMES, Job, read_options
from stridelens.viz.ui.runtime import downloads
from stridelens.viz.ui.widgets import markup

from . import session

_FORMATS = ("svg", "png", "gif", "html")
_OPTIONS = ("theme", "width", "numbers", "title")
_MOST_GIF_WIDTH = 1400


def _current_job() -> Job:
    work = session.current()
    layer = work.problem.layer()
    options, _ = read_options({name: st.session_state.get(f"export-{name}") for name in _OPTIONS})
    return Job(layer, work.view, options, *work.own_arrays(layer.plan))


def _make(file_format: str) -> bytes | downloads.BrowserWork:
    job = _current_job()
    if file_format == "html":
        return page.document(job).encode()
    frames = job.frames(file_format)
    most_scale = _MOST_GIF_WIDTH / frames.width if file_format == "gif" else math.inf
    order = {
        "format": finishing.browser_format(file_format),
        "figures": json.dumps(frames.figures()),
        "count": len(frames.drawings),
        "scale": min(frames.scale, most_scale),
    }
    return downloads.BrowserWork(order, partial(finishing.finish, file_format, alt=job.alt))


def _draw_options() -> None:
    st.segmented_control(
        "Theme", THEMES, default="light", required=True, key="export-theme", persist_state="session"
    )
    st.number_input(
        "Width in pixels",
        200,
        limits.EXPORT_PIXELS.most // 2,
        None,
        100,
        key="export-width",
        placeholder="The figure's own",
        persist_state="session",
    )
    with st.container(horizontal=True):
        st.checkbox("Values", True, key="export-numbers", persist_state="session")
        st.checkbox("Title", True, key="export-title", persist_state="session")


def _menu() -> None:
    _draw_options()
    try:
        job = _current_job()
    except Error as error:
        markup.write(markup.notice(str(error), "error"))
        return
    stem = job.layer.request.name.rpartition(".")[2].lower()
    with st.container(horizontal=True, gap="xsmall"):
        for file_format in _FORMATS:
            make = partial(_make, file_format)
            downloads.button(file_format.upper(), f"{stem}.{file_format}", make)
    st.caption("The pinned window is the one shown. Alt text:")
    st.code(job.alt, None, wrap_lines=True, width=360)


def draw_menu(layer: Layer | None) -> None:
    menu = st.popover("Export", disabled=layer is None, key="export-menu", on_change="rerun")
    if menu.open and layer:
        with menu:
            _menu()
