"""The controls beside the Explore and Compare pages."""

from collections.abc import Callable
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
from stridelens.viz.ui.runtime import reruns, session
from stridelens.viz.ui.runtime.binding import redraw
from stridelens.viz.ui.runtime.controls import Handler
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


def _example_kept(work: Work) -> dict[str, Any]:
    """The menu is slow to render, so an edit may clear it but never fills it."""
    return {"example": _example_title(work) if session.scratch().get("example") else None}


def _example_menu(work: Work) -> None:
    title = session.scratch()["example"] = _example_title(work)
    inputs.select(
        "Example",
        "example",
        {name: name for name in catalogue.examples()},
        title,
        partial(_open_example, work),
        placeholder="Choose an example",
    )


def _menus(work: Work, request: Request | None) -> None:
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
        inputs.segments(
            "Spatial axes",
            "rank",
            {rank: f"{rank}-D" for rank in ranks},
            layout.rank_of(request),
            lambda rank: _switch(work, family, rank),
            label_visibility="collapsed",
            width="stretch",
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
    view, (data, weight, _) = work.view, work.own_arrays(plan)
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
    view = work.view
    inputs.segments(
        "Direction",
        "direction",
        DIRECTIONS,
        view.direction,
        _setter(work, "direction"),
        label_visibility="collapsed",
        width="stretch",
    )
    if plan.transposed and plan.filters:
        inputs.radio(
            "Reading",
            "reading",
            READINGS,
            view.reading,
            lambda name: work.look(reading=name, window=None, focus=None, slice=None),
            label_visibility="collapsed",
        )
    with st.container(horizontal=True):
        inputs.toggle(
            "Each window",
            "each_window",
            view.each_window,
            _setter(work, "each_window"),
            disabled=not plan.reduction.slides or work.subject(plan).backward,
        )
        inputs.toggle("Shade by overlap", "shade", view.shade, _setter(work, "shade"))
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
    return {field.key: field.value for field in fields} | {"rest": rest}


def _controls(work: Work, plan: Plan | None) -> None:
    def edit(field: Field, value: Any) -> None:
        work.edit(field.change, value)

    request = work.request()
    _menus(work, request)
    if request is None:
        st.caption("The other controls return once the call and shape can be read.")
        return
    inputs.draw_rows(list(controls.rows(request)), edit)
    with st.container(horizontal=True, key="options"):
        for field in sorted(controls.options(request), key=lambda field: field.kind is Kind.FLAG):
            inputs.draw_field(field, edit)
    if plan:
        _view_switches(work, plan)
    more = st.expander("Batch, channels and values", key="more", on_change=redraw())
    if more.open:
        with more, st.container(horizontal=True, key="tensor-options"):
            for field in controls.tensor_fields(request):
                inputs.draw_field(field, edit)
            if plan:
                _values(work, plan)


def draw(work: Work, pictured: Callable[[], Plan | None] = lambda: None) -> None:
    """`pictured` gives the plan of a picture whose view can be changed, if there is one.

    Most edits leave the other controls as they are, and then these are not sent again.
    """
    with st.sidebar:
        reruns.panel("examples", partial(_example_menu, work), partial(_example_kept, work))
        reruns.panel(
            "controls", lambda: _controls(work, pictured()), lambda: _shown(work, pictured())
        )
