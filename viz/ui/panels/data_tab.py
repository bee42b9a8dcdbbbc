"""Your own data: editing in place, pasting and uploading."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan, permuted, reordered
from stridelens.ops.reading.data import files
from stridelens.ops.reading.data.cells import NUMBER
from stridelens.ops.reading.data.files import Data, Expected
from stridelens.viz.state.home import Part
from stridelens.viz.state.work import ROLES, Role, Work, roles_of
from stridelens.viz.ui.runtime import session
from stridelens.viz.ui.runtime.binding import action
from stridelens.viz.ui.widgets import inputs, markup

_MOST_EDITED_CELLS = 4096
_MOST_EDITED_COLUMNS = 64


@dataclass
class DataForm(Part):
    role: Role = "input"
    pasted: str = ""
    complaint: str = ""

    @classmethod
    def link_keys(cls) -> list[str]:
        return []


def _role(work: Work, form: DataForm) -> Role:
    """Only a layer with weights offers the choice."""
    return form.role if form.role in roles_of(work.plan()) else "input"


def _take(work: Work, source: str, read: Callable[[Expected | None], Data]) -> None:
    form = session.current(DataForm)
    try:
        role = _role(work, form)
        work.load(role, read(work.expected(role)), source)
        form.change(complaint="")
    except Error as error:
        form.change(complaint=f"{error} The picture still shows the earlier values.")


def _uploader(work: Work) -> None:
    def take(name: str, content: bytes) -> None:
        session.current(DataForm).change(pasted="")
        _take(work, excerpt(name), partial(files.read_bytes, content))

    inputs.upload("Upload .npy, CSV, TSV, PNG, JPEG or raw values", "upload", take)


def _paste_box(work: Work, form: DataForm) -> None:
    def take(text: str) -> None:
        form.change(pasted=text, complaint="")
        if text.strip():
            _take(work, "your paste", partial(files.read_text, text))

    inputs.text_area("Paste a table or a printed tensor", "paste", form.pasted, take)


def _forget(work: Work, form: DataForm, *roles: Role) -> None:
    work.forget(*roles)
    form.change(pasted="", complaint="")


def _editor(work: Work, role: Role, title: str, whole: Array, places: Array) -> None:
    """Edit the cells of `whole` whose flat indices are in `places`."""
    places = places.reshape(-1, places.shape[-1])
    cells = (whole.shape, places.tobytes())
    # An editor remembers its edits, so it lasts only while it shows what it last showed or made.
    scratch = session.scratch()
    turn, *showing = scratch.get(f"editor-{role}", (0,))
    turn += showing != [cells, whole.tobytes()]
    scratch[f"editor-{role}"] = (turn, cells, whole.tobytes())
    key = f"edit-{role}-{turn}"

    def apply(state: Any) -> None:
        form, edited, complaint = session.current(DataForm), whole.copy(), ""
        for row, changes in state["edited_rows"].items() if state else ():
            for column, text in changes.items():
                if NUMBER.fullmatch(text := str(text or "").strip().replace("−", "-")):
                    edited.flat[places[int(row), int(column)]] = float(text)
                else:
                    complaint = (
                        f"Row {row}, column {column}: {excerpt(text)} is not a number. "
                        "Type one, or nan or -inf."
                    )
        try:
            if edited.tobytes() != whole.tobytes():
                work.set_values(role, edited)
                scratch[f"editor-{role}"] = (turn, cells, edited.tobytes())
        except Error as error:
            complaint = str(error)
        form.change(complaint=complaint)

    values = whole.ravel()[places]
    columns = {
        str(column): [f"{value:.7g}" for value in values[:, column]]
        for column in range(values.shape[1])
    }
    st.caption(title)
    on_change = action(apply, reads=(key,))
    st.data_editor(columns, key=key, on_change=on_change, hide_index=False, width="content")


def _flat_indices(shape: tuple[int, ...], order: tuple[int, ...] | None) -> Array:
    return reordered(np.arange(math.prod(shape)).reshape(shape), order)


def _values(own: Array | None, shown: Array) -> Array:
    """The user's own come before any rounding to the layer's dtype."""
    return (shown if own is None else own).astype(np.float64, order="C")


def _editors(work: Work, plan: Plan) -> None:
    subject, conv = work.subject(plan), plan.filters
    if (
        0 < math.prod(plan.input_shape) <= _MOST_EDITED_CELLS
        and plan.lengths[-1] <= _MOST_EDITED_COLUMNS
    ):
        places = plan.to_planes(_flat_indices(plan.input_shape, None))[
            subject.batch, subject.in_channel
        ]
        _editor(
            work,
            "input",
            f"Input, channel {subject.in_channel}",
            _values(work.used("input", plan), subject.tensors.whole_input()),
            places,
        )
    else:
        st.caption(
            f"An input can be edited here up to {_MOST_EDITED_CELLS} "
            f"cells and {_MOST_EDITED_COLUMNS} columns."
        )
    if (
        conv
        and 0 < math.prod(conv.weight_shape) <= _MOST_EDITED_CELLS
        and plan.kernel[-1] <= _MOST_EDITED_COLUMNS
    ):
        pair = (
            (subject.in_channel, subject.channel)
            if plan.transposed
            else (subject.channel, subject.in_channel)
        )
        within_group = permuted(conv.weight_shape, conv.weight_order)[1]
        places = _flat_indices(conv.weight_shape, conv.weight_order)[
            pair[0], pair[1] % within_group
        ]
        weight = subject.tensors.whole_weight()
        assert weight is not None
        _editor(
            work,
            "weight",
            f"Weights, channel {subject.in_channel} to {subject.channel}",
            _values(work.used("weight", plan), weight),
            places,
        )
    if conv and conv.bias and 0 < conv.out_channels <= _MOST_EDITED_COLUMNS:
        channels = np.arange(conv.out_channels)
        bias = _values(work.used("bias", plan), np.asarray(subject.tensors.bias(channels)))
        _editor(work, "bias", "Bias, for each output channel", bias, channels)


def draw(work: Work, plan: Plan) -> None:
    form, owns = session.current(DataForm), list(filter(None, map(work.own, ROLES)))
    notes = " ".join(note for own in owns for note in own.notes)
    markup.write(
        markup.notice(form.complaint, "error")
        if form.complaint
        else markup.paragraph(notes, "aside")
    )
    if plan.filters:
        inputs.radio(
            "Use an upload or a paste as the",
            "data-role",
            {role: role for role in ROLES},
            form.role,
            lambda role: form.change(role=role),
            horizontal=True,
        )
    left, right = st.columns(2)
    with left:
        _uploader(work)
    with right:
        _paste_box(work, form)
    _editors(work, plan)
    with st.container(horizontal=True, gap="xsmall"):
        if owns:
            st.button("Go back to sample values", on_click=action(_forget, work, form, *ROLES))
        for role in filter(work.own, ROLES) if len(owns) > 1 else ():
            st.button(f"Remove your {role}", on_click=action(_forget, work, form, role))
