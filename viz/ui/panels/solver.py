"""Asking in reverse: a box for the output that is wanted, and a button for each way to it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.layers.layer import Layer
from stridelens.ops.layers.problem import Problem
from stridelens.ops.layers.solving.solutions import Solutions
from stridelens.ops.layers.solving.ways import Way
from stridelens.ops.reading.shapes import shape_text
from stridelens.viz.state.home import WITHDRAWN
from stridelens.viz.state.wanted_output import WantedOutput, is_open
from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime import session
from stridelens.viz.ui.runtime.binding import action
from stridelens.viz.ui.widgets import inputs, markup

_LAST_OUTPUT = "last output"
_MOST_IN_A_ROW = 6


def settle(work: Work, wanted_output: WantedOutput) -> None:
    wanted_output.follow(work, session.scratch().get(_LAST_OUTPUT))
    with suppress(Error):
        session.scratch()[_LAST_OUTPUT] = work.problem.layer().plan.output_shape


def draw_box(wanted_output: WantedOutput, work: Work, layer: Layer | None) -> None:
    def ask(text: str) -> None:
        still_open = wanted_output.asked and is_open(Work(wanted_output.asked))
        asked = wanted_output.asked if still_open else work.problem
        wanted_output.change(output=text.strip(), asked=asked if text.strip() else None)

    own = shape_text(layer.plan.output_shape) if layer else ""
    inputs.text(
        "Output shape",
        "output",
        wanted_output.output or own,
        ask,
        placeholder="output shape",
        width=165,
        label_visibility="collapsed",
        disabled=not (work.request() or wanted_output.output or is_open(work)),
    )


def heading(wanted_output: WantedOutput) -> str:
    """In place of the answer, while the call has a ? in it."""
    advice = "" if wanted_output.output else "Type the output shape that you want, above."
    return markup.answer("Solving for ?", asides=filter(None, [advice]))


def _show(work: Work, way: Way) -> None:
    # The click has also sent what was typed.
    if not session.current(WantedOutput).still_offers(way, work):
        work.change(remarks=(WITHDRAWN,))
        return
    remarks = [f"Follow this layer with {way.after}."] if way.after else []
    work.pose_after(way.before, Problem.of(way.layer.request), *remarks)


def _buttons(work: Work, ways: Sequence[Way], words: Callable[[Way], str]) -> None:
    for way in ways:
        problem = Problem.of(way.layer.request)
        st.button(
            markup.label(words(way)),
            key=f"way-{hash((problem, way.before, way.after, words(way)))}",
            type="primary" if problem == work.problem else "secondary",
            on_click=action(_show, work, way),
        )


def _row(work: Work, title: str, ways: Sequence[Way], words: Callable[[Way], str]) -> None:
    if not ways:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if title:
            st.caption(title, width="content")
        _buttons(work, ways[:_MOST_IN_A_ROW], words)
        if rest := ways[_MOST_IN_A_ROW:]:
            with st.popover(f"{len(rest)} more"), st.container(horizontal=True, gap="xsmall"):
                _buttons(work, rest, words)


def _ways(work: Work, found: Solutions) -> None:
    def with_size(way: Way) -> str:
        return f"{way.layer.plan.output_shape} with {found.words(way)}"

    markup.write(markup.notice(found.verdict, "success" if found.answers else ""))
    _row(work, "", found.answers, found.words)
    _row(work, "Nearest", found.nearest, with_size)
    _row(work, "Or" if found.answers else "Instead", found.other_ways, found.words)


def draw(wanted_output: WantedOutput, work: Work) -> None:
    if (found := wanted_output.found()) is None:
        return
    with st.container(key="ways"):
        if isinstance(found, Error):
            markup.write(markup.notice(str(found), "error"))
        else:
            _ways(work, found)
