"""The Export menu. Its files are the ones that `stridelens figure` writes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.layers.layer import Layer
from stridelens.viz.export import files
from stridelens.viz.export.job import Job
from stridelens.viz.export.layer_job import LayerJob
from stridelens.viz.export.options import THEMES, Options, read_options
from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime import apart, downloads, session
from stridelens.viz.ui.runtime.binding import bound
from stridelens.viz.ui.widgets import markup

_WIDTH = 360
_SWITCHES = {
    "numbers": "Values",
    "title": "Title",
    "pinned": "Pinned window",
    "card": "Card",
    "legend": "Legend",
}

JobMaker = Callable[[Options], Job]


def _chosen() -> Options:
    """They are the tab's, on every page, and no link holds them."""
    return session.home().table(Options).get("menu", Options())


def _bound(name: str) -> dict[str, Any]:
    def choose(value: Any) -> None:
        session.home().table(Options)["menu"] = replace(_chosen(), **{name: value})

    return bound(f"export-{name}", getattr(_chosen(), name), choose)


def _options() -> Options:
    return read_options(vars(_chosen()) | {"caption": _chosen().caption or None})


def _make(make_job: JobMaker, file_format: str) -> bytes:
    options = _options()
    if file_format == "gif":
        limits.APP_GIF_WIDTH.check(options.width or 0)
    return files.content(make_job(options), file_format, rasterise=apart.call)


def _draw_options() -> None:
    st.segmented_control("Theme", THEMES, required=True, **_bound("theme"))
    with st.container(horizontal=True, width=_WIDTH):
        for name, label, least, most, step in (
            ("width", "Width in pixels", 200, limits.EXPORT_PIXELS.most // 2, 100),
            ("cell", "Cell size", 6, 120, 2),
        ):
            st.number_input(label, least, most, None, step, placeholder="Automatic", **_bound(name))
    st.text_input("Caption", None, width=_WIDTH, **_bound("caption"))
    with st.container(horizontal=True, width=_WIDTH):
        for name, label in _SWITCHES.items():
            st.checkbox(label, **_bound(name))


def _menu(make_job: JobMaker, stem: str, animated: bool) -> None:
    _draw_options()
    try:
        alt = make_job(_options()).alt
    except Error as error:
        markup.write(markup.notice(str(error), "error"))
        return
    with st.container(horizontal=True, gap="xsmall"):
        for file_format in files.FORMATS:
            if animated or file_format != "gif":
                make = partial(_make, make_job, file_format)
                downloads.button(file_format.upper(), f"{stem}.{file_format}", make)
    st.caption("The pinned window is the one shown. Alt text:" if animated else "Alt text:")
    st.code(alt, None, wrap_lines=True, width=_WIDTH)


def draw_figure_menu(make_job: JobMaker | None, stem: str, animated: bool = False) -> None:
    """`make_job` runs again after a click, so it should read the state of that moment."""
    menu = st.popover("Export", disabled=make_job is None, key="export-menu", on_change="rerun")
    if menu.open and make_job:
        with menu:
            _menu(make_job, stem, animated)


def _layer_job(options: Options) -> Job:
    work = session.current(Work)
    layer = work.problem.layer()
    return LayerJob.of(layer, work.view, options, *work.own_arrays(layer.plan))


def draw_menu(layer: Layer | None) -> None:
    stem = layer.request.name.rpartition(".")[2].lower() if layer else ""
    draw_figure_menu(_layer_job if layer else None, stem, animated=True)
