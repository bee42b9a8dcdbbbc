"""The Export menu. Its files are the ones that `stridelens figure` writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.viz.export import files
from stridelens.viz.export.job import Job
from stridelens.viz.export.options import THEMES, Options, read_options
from stridelens.viz.state.home import Part
from stridelens.viz.ui.runtime import downloads, reruns, session
from stridelens.viz.ui.runtime.binding import action, redraw
from stridelens.viz.ui.widgets import inputs, markup

_WIDTH = 360
_SWITCHES = {
    "numbers": "Values",
    "title": "Title",
    "pinned": "Selected window",
    "card": "Card",
    "legend": "Legend",
}

JobMaker = Callable[..., Job]  # takes the options, then the page's parts


def _chosen() -> Options:
    """They are the tab's, on every page, and no link holds them."""
    return session.home().table(Options).get("menu", Options())


def _choose(name: str, value: Any) -> None:
    session.home().table(Options)["menu"] = replace(_chosen(), **{name: value})


def _read(chosen: Options) -> Options:
    return read_options(vars(chosen) | {"caption": chosen.caption or None})


def _content(file_format: str, make_job: JobMaker, chosen: Options, *parts: Part) -> bytes:
    options = _read(chosen)
    if file_format == "gif":
        limits.APP_GIF_WIDTH.check(options.width or 0)
    return files.content(make_job(options, *parts), file_format)


def _export(stem: str, file_format: str, make_job: JobMaker, parts: Sequence[Part]) -> None:
    downloads.start(f"{stem}.{file_format}", _content, file_format, make_job, _chosen(), *parts)


def _draw_options() -> None:
    def option(name: str) -> dict[str, Any]:
        value = getattr(_chosen(), name)
        return {"key": f"export-{name}", "value": value, "on_change": partial(_choose, name)}

    inputs.segments("Theme", choices={each: each for each in THEMES}, **option("theme"))
    with st.container(horizontal=True, width=_WIDTH):
        for name, label, least, most, step in (
            ("width", "Width in pixels", 200, limits.EXPORT_PIXELS.most // 2, 100),
            ("cell", "Cell size", 6, 120, 2),
        ):
            bounds: dict[str, Any] = {"least": least, "most": most, "step": step}
            inputs.integer(label, optional=True, placeholder="Automatic", **bounds, **option(name))
    caption = _chosen().caption or ""
    inputs.text("Caption", "export-caption", caption, partial(_choose, "caption"), width=_WIDTH)
    with st.container(horizontal=True, width=_WIDTH):
        for name, label in _SWITCHES.items():
            inputs.checkbox(label, **option(name))


def _menu(make_job: JobMaker, parts: Sequence[Part], stem: str, animated: bool) -> None:
    _draw_options()
    try:
        job = make_job(_read(_chosen()), *parts)
        alt = job.alt
    except Error as error:
        markup.write(markup.notice(str(error), "error"))
        return
    if warning := files.font_warning(job):
        with st.container(width=_WIDTH):
            markup.write(markup.notice(warning))
    with st.container(horizontal=True, gap="xsmall"):
        for file_format in files.FORMATS:
            if animated or file_format != "gif":
                on_click = action(_export, stem, file_format, make_job, parts)
                st.button(file_format.upper(), on_click=on_click)
    st.caption("The selected window is the one shown. Alt text:" if animated else "Alt text:")
    st.code(alt, None, wrap_lines=True, width=_WIDTH)


def draw(
    make_job: JobMaker | None, parts: Sequence[Part], stem: str, animated: bool = False
) -> None:
    """After a click, `make_job` runs as slow work, on the parts as they are then."""
    menu = st.popover("Export", disabled=make_job is None, key="export-menu", on_change=redraw())
    if menu.open and make_job:
        with menu, reruns.guarded():
            _menu(make_job, parts, stem, animated)
