"""Your own data: editing in place, pasting and uploading."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan, permuted, reordered
from stridelens.ops.layers import own_data
from stridelens.ops.reading.data import files
from stridelens.ops.reading.data.files import Data
from stridelens.ops.reading.data.tables import NUMBER
from stridelens.viz.ui.widgets import markup

from .session import Work

_MOST_EDITED_CELLS = 4096
_MOST_EDITED_COLUMNS = 64


def _restart_editors() -> None:
    st.session_state["editors"] = st.session_state.get("editors", 0) + 1


def _take(work: Work, read: Callable[[], Data]) -> None:
    try:
        if st.session_state.get("data-role") == "weight":
            name, (problem, data) = "weight_data", own_data.adopt_weight(work.problem, read())
        else:
            name, (problem, data) = "data", own_data.adopt(replace(work.problem, shape=""), read())
        problem.layer()  # data that the layer refuses would take this tab away with it
        setattr(work, name, data.array)
        work.pose(problem)
        _restart_editors()
        work.data_notes = (f"Read {data.array.shape}.", *data.notes)
        st.session_state.pop("data-error", None)
    except Error as error:
        st.session_state["data-error"] = f"{error} The picture still shows the earlier values."


def _take_upload(work: Work) -> None:
    if upload := st.session_state["upload"]:
        _take(work, lambda: files.read_bytes(upload.getvalue()))


def _take_paste(work: Work) -> None:
    if (text := st.session_state["paste"]).strip():
        _take(work, lambda: files.read_text(text))


def _forget(work: Work) -> None:
    work.data = work.weight_data = None
    work.data_notes = ()
    _restart_editors()
    work.look()


def _editor(work: Work, name: str, title: str, whole: Array, places: Array) -> None:
    """Edit the cells of `whole` whose flat indices are in `places`."""
    places = places.reshape(-1, places.shape[-1])
    # An editor remembers its edits, so other cells or other values need a new one.
    view = replace(work.view.unplaced(), shade=False)
    key = f"edit-{name}-{hash((work.problem, view, st.session_state.get('editors')))}"

    def apply() -> None:
        edited = whole.astype(np.float64, order="C")
        st.session_state.pop("data-error", None)
        for row, changes in st.session_state[key]["edited_rows"].items():
            for column, text in changes.items():
                if NUMBER.fullmatch(text := str(text or "").strip().replace("−", "-")):
                    edited.flat[places[int(row), int(column)]] = float(text)
                else:
                    st.session_state["data-error"] = (
                        f"Row {row}, column {column}: {excerpt(text)} is not a number. "
                        "Type one, or nan or -inf."
                    )
        setattr(work, name, edited)
        work.look()

    values = whole.astype(np.float64).ravel()[places]
    columns = {
        str(column): [f"{value:.7g}" for value in values[:, column]]
        for column in range(values.shape[1])
    }
    st.caption(title)
    st.data_editor(columns, key=key, on_change=apply, hide_index=False, width="content")


def _flat_indices(shape: tuple[int, ...], order: tuple[int, ...] | None) -> Array:
    return reordered(np.arange(math.prod(shape)).reshape(shape), order)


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
            "data",
            f"Input, channel {subject.in_channel}",
            subject.tensors.whole_input(),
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
            "weight_data",
            f"Weights, channel {subject.in_channel} to {subject.channel}",
            weight,
            places,
        )


def draw(work: Work, plan: Plan) -> None:
    error = st.session_state.get("data-error")
    markup.write(
        markup.notice(error, "error")
        if error
        else markup.paragraph(" ".join(work.data_notes), "aside")
    )
    if plan.filters:
        st.radio(
            "Use an upload or a paste as the", ["input", "weight"], key="data-role", horizontal=True
        )
    left, right = st.columns(2)
    left.file_uploader(
        "Upload .npy, CSV, TSV, PNG or JPEG", key="upload", on_change=_take_upload, args=(work,),
        max_upload_size=limits.FILE_BYTES.most // 2**20,
    )  # fmt: skip
    right.text_area(
        "Paste a table or a printed tensor",
        key="paste",
        on_change=_take_paste,
        args=(work,),
        persist_state="session",
    )
    _editors(work, plan)
    if work.data is not None or work.weight_data is not None:
        st.button("Go back to sample values", on_click=_forget, args=(work,))
