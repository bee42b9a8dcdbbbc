"""The controls beside the Explore and Compare pages."""

from functools import partial
from typing import Any

import streamlit as st

from stridelens.ops.compute import samples
from stridelens.ops.dialects import OPERATORS, relatives
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import controls, switching
from stridelens.ops.layers.controls import Field
from stridelens.ops.operators import layout
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind
from stridelens.viz.learning import catalogue
from stridelens.viz.scene.view import DIRECTIONS, READINGS
from stridelens.viz.state.work import Role, Work
from stridelens.viz.ui.runtime import stale_values
from stridelens.viz.ui.runtime.binding import bound
from stridelens.viz.ui.runtime.components import Handler
from stridelens.viz.ui.widgets import inputs


def _family(operator: Operator) -> str:
    """A family goes by the name of its first operator."""
    return relatives(operator)[0].name


_FAMILIES = {_family(operator): relatives(operator) for operator in OPERATORS.values()}
_FAMILY_LABELS = {
    name: f"{first.framework.name} · {first.family}" for name, (first, *_) in _FAMILIES.items()
}


def _switch(work: Work, family: str, rank: int | None = None) -> None:
    """The nearest operator of that family and rank, in the same nn. or F. form if it has one."""
    old, old_rank = switching.named(work.problem) or (None, 2)
    rank = rank or old_rank
    members = _FAMILIES[family]
    functional = bool(old and old.functional)
    operator = min(
        members, key=lambda op: (op.rank not in (rank, None), op.functional != functional)
    )
    work.switch(operator, rank)


def _open_example(work: Work, title: str) -> None:
    example = catalogue.examples()[title]
    work.pose(example.problem)
    work.change(view=example.view)


def _example_title(work: Work) -> str | None:
    request = work.request()
    return catalogue.title_of(request) if request else None


@st.fragment(key="example")
def _example_menu(work: Work) -> None:
    def choose(title: str) -> None:
        _open_example(work, title)
        st.rerun()

    titles = {name: name for name in catalogue.examples()}
    inputs.select(
        "Example", "example", titles, _example_title(work), choose, placeholder="Choose an example"
    )


def _menus(work: Work, request: Request | None) -> None:
    _example_menu(work)
    family = request and _family(request.operator)
    inputs.select(
        "Operator",
        "operator",
        _FAMILY_LABELS,
        family,
        partial(_switch, work),
        placeholder="Choose an operator",
    )
    if request and family:
        ranks = sorted(
            {rank for op in _FAMILIES[family] for rank in ([op.rank] if op.rank else (1, 2, 3))}
        )
        choice = bound("rank", layout.rank_of(request), lambda rank: _switch(work, family, rank))
        st.segmented_control(
            "Spatial axes",
            ranks,
            format_func="{}-D".format,
            required=True,
            label_visibility="collapsed",
            width="stretch",
            **choice,
        )


def _setter(work: Work, name: str) -> Handler:
    return lambda value: work.look(**{name: value})


def _shown_part(work: Work, plan: Plan) -> None:
    subject = work.subject(plan)
    shown = [("channel shown", "channel", subject.channel, subject.channels)]
    if plan.filters:
        shown = [
            ("output channel shown", *shown[0][1:]),
            ("input channel shown", "in_channel", subject.in_channel, subject.channels_read),
        ]
    shown.append(("batch item shown", "batch", subject.batch, range(plan.batch)))
    if shown := [each for each in shown if len(each[-1]) > 1]:
        with st.container(horizontal=True, key="shown"):
            for label, name, value, choices in shown:
                inputs.integer(
                    label,
                    f"shown-{name}",
                    value,
                    choices.start,
                    _setter(work, name),
                    most=choices[-1],
                )


def _sample_choice(
    work: Work, name: str, role: Role, choices: dict[str, str], value: str, is_own: bool
) -> None:
    def choose(choice: str) -> None:
        if choice != "own":
            work.forget(role)
            work.look(**{name: choice})

    inputs.select(
        name,
        name,
        choices | ({"own": "Your own"} if is_own else {}),
        "own" if is_own else value,
        choose,
    )


def _values(work: Work, plan: Plan) -> None:
    view, (data, weight) = work.view, work.own_arrays(plan)
    _sample_choice(
        work,
        "values",
        "input",
        samples.INPUTS,
        view.values or samples.default_input(plan),
        data is not None,
    )
    if plan.filters:
        _sample_choice(
            work,
            "weights",
            "weight",
            samples.WEIGHTS,
            work.subject(plan).tensors.weights or samples.default_weights(plan),
            weight is not None,
        )
    inputs.integer("seed", "seed", view.seed, 0, _setter(work, "seed"))


def _view_switches(work: Work, plan: Plan) -> None:
    st.segmented_control(
        "Direction",
        list(DIRECTIONS),
        format_func=DIRECTIONS.__getitem__,
        required=True,
        label_visibility="collapsed",
        width="stretch",
        **bound("direction", work.view.direction, _setter(work, "direction")),
    )
    if plan.transposed and plan.filters:
        reading = bound(
            "reading",
            work.view.reading,
            lambda name: work.look(reading=name, window=None, focus=None, slice=None),
        )
        st.radio(
            "Reading",
            list(READINGS),
            format_func=READINGS.__getitem__,
            label_visibility="collapsed",
            **reading,
        )
    with st.container(horizontal=True):
        st.toggle(
            "Each window",
            disabled=not plan.reduction.slides or work.subject(plan).backward,
            **bound("each_window", work.view.each_window, _setter(work, "each_window")),
        )
        st.toggle("Shade by overlap", **bound("shade", work.view.shade, _setter(work, "shade")))
    _shown_part(work, plan)


def _shown(work: Work, plan: Plan | None) -> dict[str, Any]:
    """Everything that decides what the sidebar shows, with each field's value under its name."""
    request = work.request()
    if request is None:
        return {}
    fields = [field for row in controls.rows(request) for field in row.fields] + list(
        controls.options(request)
    )
    view = work.view.unplaced()
    rest: list[object] = [request.name, view]
    rest += [field.value for field in controls.tensor_fields(request)]
    if plan:
        own = [array is None for array in work.own_arrays(plan)]
        subject = work.subject(plan)
        rest += [subject.channels, plan.transposed, subject.channels_read, own]
        rest += [samples.default_input(plan), subject.backward]
    return {field.key: field.value for field in fields} | {
        "example": _example_title(work),
        "rest": rest,
    }


def is_stale(work: Work, plan: Plan | None) -> bool:
    # Compared as text, because NaN != NaN.
    return repr(st.session_state.get("sidebar")) != repr(_shown(work, plan))


def draw(work: Work, plan: Plan | None, fragment: str = "") -> None:
    """`plan` is None where there is no picture whose view could be changed.

    With a `fragment`, a field reruns only that, which must ask `is_stale`. Most changes leave
    the other controls as they are, and drawing those again is a third of a rerun.
    """

    def edit(field: Field, value: Any) -> None:
        work.edit(field.change, value)
        if fragment and not stale_values.has_overwritten():
            drawn = st.session_state["sidebar"]
            title, before = _example_title(work), drawn["example"]
            drawn[field.key], drawn["example"] = value, title
            st.rerun([fragment] if title == before else ["example", fragment])

    request = work.request()
    st.session_state["sidebar"] = _shown(work, plan)
    with st.sidebar:
        _menus(work, request)
        if request is None:
            st.caption("The other controls return once the call and shape can be read.")
            return
        inputs.draw_rows(list(controls.rows(request)), edit)
        with st.container(horizontal=True, key="options"):
            for field in sorted(
                controls.options(request), key=lambda field: field.kind is Kind.FLAG
            ):
                inputs.draw_field(field, edit)
        if plan:
            _view_switches(work, plan)
        more = st.expander("Batch, channels and values", key="more", on_change="rerun")
        if more.open:
            with more, st.container(horizontal=True, key="tensor-options"):
                for field in controls.tensor_fields(request):
                    inputs.draw_field(field, edit)
                if plan:
                    _values(work, plan)
