"""The text boxes that hold the call and its shapes."""

import contextlib
from dataclasses import replace

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.layers import editing
from stridelens.ops.layers.layer import accepted
from stridelens.ops.reading.code.calls import read_call
from stridelens.ops.reading.shapes import shape_text
from stridelens.viz.ui.runtime.binding import bound
from stridelens.viz.ui.widgets import markup

from .session import Work


def _set_call(work: Work, text: str) -> None:
    """A pasted script brings its own shapes; what only the old operator needed is let go."""
    problem, old = replace(work.problem, call=text), work.request()
    with contextlib.suppress(Error):
        reading = read_call(text)
        operator = reading.call.operator
        if old and old.framework is not operator.framework:
            problem = replace(problem, dtype="")
        if not (operator.functional and operator.with_role("weight")):
            problem = replace(problem, weight="")
        found = {
            "shape": shape_text(reading.shape),
            "weight": shape_text(reading.weight),
            "dtype": ", ".join(reading.dtypes),
        }
        problem = replace(problem, **{key: value for key, value in found.items() if value})
    work.pose(problem)
    new = work.request()
    if old and new and new.name != old.name and new.shape == old.shape and not accepted(new):
        refitted = editing.with_shape_like(new, old)
        if accepted(refitted):
            work.pose(replace(problem, shape=shape_text(refitted.shape)))
            work.remarks = (
                f"{old.shape} does not suit this layer, so {refitted.shape} is shown. "
                "Type your own shape above.",
            )


def _needs_weight(work: Work) -> bool:
    request = work.request()
    return bool(work.problem.weight) or bool(request and request.operator.has_free_weight)


def draw(work: Work) -> None:
    """Call this inside a horizontal container."""
    call = bound("call", work.problem.call, lambda text: _set_call(work, text))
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
            width=180,
            label_visibility="collapsed",
            **bound(name, getattr(work.problem, name), change),
        )
    markup.copy_link_button()
