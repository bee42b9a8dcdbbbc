"""The text boxes that hold the call and its shapes."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime.binding import bound
from stridelens.viz.ui.widgets import markup


def _needs_weight(work: Work) -> bool:
    request = work.request()
    return bool(work.problem.weight) or bool(request and request.operator.has_free_weight)


def draw(work: Work, another_box: Callable[[], None] = lambda: None) -> None:
    """Call this inside a horizontal container."""
    call = bound("call", work.problem.call, work.type_call)
    st.text_area(
        "Call",
        height=68,
        placeholder="nn.MaxPool2d(3, stride=2), or paste your code",
        label_visibility="collapsed",
        **call,
    )
    for name, label in (("shape", "Input shape"), ("weight", "Weight shape"))[
        : 1 + _needs_weight(work)
    ]:

        def change(text: str, name: str = name) -> None:
            work.pose(replace(work.problem, **{name: text}))

        st.text_input(
            label,
            placeholder=label.lower(),
            width=165,
            label_visibility="collapsed",
            **bound(name, getattr(work.problem, name), change),
        )
    another_box()
    markup.copy_link_button()
