"""Widgets that show a value held elsewhere and report changes to it."""

import html
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.wording import axis_words, capital
from stridelens.ops.layers.controls import Field, Row
from stridelens.ops.operators.signature import Kind
from stridelens.viz.ui.runtime.binding import bound
from stridelens.viz.ui.runtime.components import Handler

Edit = Callable[[Field, Any], None]


def select(
    label: str, key: str, choices: Mapping[Any, str], value: Any, on_change: Handler, **options: Any
) -> None:
    def chosen(choice: Any) -> None:
        if choice is not None:
            on_change(choice)

    shown = value if value in choices else None
    st.selectbox(
        label,
        list(choices),
        None if shown is None else 0,
        choices.__getitem__,
        **bound(key, shown, chosen),
        **options,
    )


def integer(
    label: str,
    key: str,
    value: int | None,
    least: int | None,
    on_change: Handler,
    most: int = limits.SIZE.most,
    optional: bool = False,
    **options: Any,
) -> None:
    # A refused value must still number, so the bounds give way to it.
    lowest = min(-most if least is None else least, most if value is None else value)
    st.number_input(
        label,
        lowest,
        max(most, value or 0),
        None if optional else "min",
        step=1,
        **bound(key, value, on_change),
        **options,
    )


def upload(label: str, key: str, take: Callable[[str, bytes], None], **options: Any) -> None:
    """Each file gets a fresh widget, which frees it and never lists one that is not in use."""
    count = f"{key} count"
    key = f"{key}-{st.session_state.setdefault(count, 0)}"

    def changed() -> None:
        if file := st.session_state.get(key):
            st.session_state[count] += 1
            take(file.name, file.getvalue())

    megabytes = limits.FILE_BYTES.most // 2**20
    st.file_uploader(label, key=key, on_change=changed, max_upload_size=megabytes, **options)


def _number(field: Field, key: str, change: Handler) -> None:
    if field.value is None or math.isfinite(field.value):
        value = None if field.value is None else float(field.value)
        st.number_input(
            field.label,
            value=None,
            step=1.0,
            format="%g",
            placeholder="0",
            help=field.help,
            **bound(key, value, change),
        )
    else:
        st.caption(f"{field.label} is {field.value}; change it in the call.")


def draw_field(field: Field, edit: Edit, prefix: str = "") -> None:
    key, change, text = (
        prefix + field.key,
        partial(edit, field),
        field.help or None,
    )
    if field.kind is Kind.FLAG:
        st.checkbox(field.label, help=text, **bound(key, field.value, change))
    elif field.kind is Kind.CHOICE:
        choices = {str(choice): choice for choice in field.choices}
        labels = {name: name for name in choices}
        select(
            field.label,
            key,
            labels,
            str(field.value),
            lambda name: change(choices[name]),
            help=text,
        )
    elif field.kind is Kind.NUMBER:
        _number(field, key, change)
    elif field.optional or field.value is None:
        integer(
            field.label,
            f"{key}-optional",
            field.value,
            field.minimum,
            change,
            help=text,
            placeholder="None",
            optional=True,
        )
    else:
        integer(field.label, key, field.value, field.minimum, change, help=text)


def draw_rows(rows: Sequence[Row], edit: Edit, prefix: str = "") -> None:
    """A grid: all its labels are one element, because every element costs time on each rerun."""
    if not rows:
        return
    rank = max(len(row.fields) for row in rows)
    with st.container(key=f"axes-{rank}"):
        st.html("".join(_labels(rows, rank)))
        for row in rows:
            for field in row.fields:
                change = partial(edit, field)
                integer(
                    field.label,
                    prefix + field.key,
                    field.value,
                    field.minimum,
                    change,
                    label_visibility="collapsed",
                )


class Tab(NamedTuple):
    """A link names a tab by its `id`."""

    id: str
    label: str
    draw: Callable[[], object]


def draw_tabs(tabs: Sequence[Tab], shown: str, on_change: Handler) -> None:
    """Only the open tab is worked out. The first stands in for an id that is not among them."""
    ids = {tab.label: tab.id for tab in tabs}
    opened = next((tab for tab in tabs if tab.id == shown), tabs[0])
    # To Streamlit, other tabs are another widget.
    key = "-".join(["tabs", *ids.values()])
    holders = st.tabs(list(ids), **bound(key, opened.label, lambda label: on_change(ids[label])))
    with holders[tabs.index(opened)]:
        opened.draw()


def _labels(rows: Sequence[Row], rank: int) -> Iterable[str]:
    yield '<span class="axis-label" style="grid-column: 1"></span>'
    for column, words in enumerate(axis_words(rank), 2):
        yield f'<span class="axis-label" style="grid-column: {column}">{capital(words.name)}</span>'
    for line, row in enumerate(rows, 2):
        label = html.escape(row.label).replace("_", "_<wbr>").replace("Pad", "<wbr>Pad")
        yield (
            '<span class="row-label" style="grid-row: '
            f'{line}" title="{html.escape(row.help)}">{label}</span>'
        )
        # Boxes flow into the free cells, so a row that lacks its first axes must fill theirs.
        for column in range(2, 2 + rank - len(row.fields)):
            yield f'<span style="grid-area: {line} / {column}"></span>'
