"""The Export menu. The user's browser draws the images, and the server finishes the file."""

import base64
import json
import uuid
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_to_bytes

import streamlit as st

from ...ops import limits
from ...ops.errors import Error
from ...ops.layer import Layer
from ..export import finishing, page
from ..export.job import THEMES, Job, read_options
from . import components, markup
from .work import Work

_IMAGE_TYPES = {"svg": "image/svg+xml", "png": "image/png", "gif": "image/gif"}
_MOST_GIF_WIDTH = 1400


@dataclass
class _Pending:
    job: Job
    format: str
    data: dict[str, Any]


def _file_name(job: Job, file_format: str) -> str:
    return f"{job.layer.request.name.rpartition('.')[2].lower()}.{file_format}"


def _begin(job: Job, file_format: str) -> None:
    figures = job.figures(file_format)
    widest = max(figure["layout"]["width"] for figure in figures)
    scale = job.scale(file_format, {"layout": {"width": widest}})
    data = {
        "id": uuid.uuid4().hex,
        "name": _file_name(job, file_format),
        "format": finishing.browser_format(file_format),
        "figures": json.dumps(figures),
        "count": len(figures),
        "scale": min(scale, _MOST_GIF_WIDTH / widest) if file_format == "gif" else scale,
    }
    st.session_state["export"] = _Pending(job, file_format, data)


def _bytes_of(url: str) -> bytes:
    kind, _, content = url.partition(",")
    return base64.b64decode(content) if kind.endswith("base64") else unquote_to_bytes(content)


def _finish(pending: _Pending, urls: list[str]) -> None:
    drawn = list(map(_bytes_of, urls[: pending.data["count"]]))
    content = base64.b64encode(finishing.finish(pending.format, drawn, pending.job.alt)).decode()
    pending.data |= {
        "figures": None,
        "file": f"data:{_IMAGE_TYPES[pending.format]};base64,{content}",
    }


def _options() -> dict[str, Any]:
    kept: dict[str, Any] = {"persist_state": "session"}
    theme = st.segmented_control(
        "Theme", THEMES, default="light", required=True, key="export-theme", **kept
    )
    width = st.number_input(
        "Width in pixels",
        200,
        limits.EXPORT_PIXELS.most // 2,
        None,
        100,
        key="export-width",
        placeholder="The figure's own",
        **kept,
    )
    with st.container(horizontal=True):
        numbers = st.checkbox("Values", True, key="export-numbers", **kept)
        title = st.checkbox("Title", True, key="export-title", **kept)
    return {"theme": theme, "width": width, "numbers": numbers, "title": title}


def _menu(work: Work, layer: Layer) -> None:
    try:
        job = Job(layer, work.view, read_options(_options())[0], *work.own_arrays(layer.plan))
    except Error as error:
        markup.write(markup.notice(str(error), "error"))
        return
    with st.container(horizontal=True, gap="xsmall"):
        for name in _IMAGE_TYPES:
            st.button(name.upper(), on_click=_begin, args=(job, name))
        st.download_button(
            "HTML",
            lambda: page.document(job),
            _file_name(job, "html"),
            "text/html",
            on_click="ignore",
        )
    st.caption("The pinned window is the one shown. Alt text:")
    st.code(job.alt, None, wrap_lines=True, width=360)


def draw_menu(work: Work, layer: Layer | None) -> None:
    menu = st.popover("Export", disabled=layer is None, key="export-menu", on_change="rerun")
    if menu.open and layer:
        with menu:
            _menu(work, layer)
    # Outside the menu, so that closing it does not stop a long export.
    if pending := st.session_state.get("export"):
        components.mount(
            "download",
            "download",
            pending.data,
            width="content",
            drawn=lambda urls: _finish(pending, urls),
            saved=lambda _: st.session_state.pop("export", None),
        )
