"""The Explore page: the answer, the picture, then the working."""

from dataclasses import dataclass, replace

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import summary
from stridelens.ops.layers.layer import Layer
from stridelens.ops.operators.refusals import Refusal
from stridelens.viz.scene.view import NARROWEST, Look
from stridelens.viz.state import link
from stridelens.viz.state.home import Part
from stridelens.viz.state.wish import Wish, is_open
from stridelens.viz.state.work import Work
from stridelens.viz.ui.panels import (
    call_bar,
    code_tab,
    data_tab,
    export_menu,
    fix_buttons,
    sidebar,
    solver,
    to_network,
    values_tab,
)
from stridelens.viz.ui.panels.data_tab import DataForm
from stridelens.viz.ui.runtime import components, downloads, drawing_process, session
from stridelens.viz.ui.runtime.rerun_queue import taking_turns
from stridelens.viz.ui.widgets import inputs, markup
from stridelens.viz.ui.widgets.inputs import Tab


@dataclass
class Tabs(Part):
    tab: str = ""


def _drawn(work: Work, plan: Plan) -> str:
    """Opening a tab or a menu reruns the page, and must not redraw the picture."""
    arrays, call = work.own_arrays(plan), str(work.problem.request().call)
    key = (
        work.problem,
        plan,
        work.view,
        components.room(NARROWEST),
        components.theme(),
        *map(id, arrays),
    )
    if st.session_state.get("drawn", (None,))[0] != key:
        look = Look.of_width(components.room(NARROWEST))
        chart, selected = drawing_process.draw(work.subject(plan), look, call, components.theme())
        if work.view.window is not None:
            work.view = replace(work.view, window=selected)  # the link says what is shown
        # Holding the arrays keeps their ids unique.
        st.session_state["drawn"] = (key, chart, arrays)
    return str(st.session_state["drawn"][1])


def _derivation(plan: Plan) -> None:
    facts = (markup.paragraph(fact, "aside") for fact in summary.facts(plan))
    markup.write(markup.table(summary.derivation(plan)), *facts)


def _working(work: Work, layer: Layer) -> None:
    plan = layer.plan
    precision = Tab("precision", "Precision", lambda: values_tab.draw_precision(work, plan))
    tabs = [
        Tab("", "Why this size", lambda: _derivation(plan)),
        Tab("values", "Values", lambda: values_tab.draw(work, plan)),
        Tab("data", "Your data", lambda: data_tab.draw(work, plan)),
        *([precision] if plan.filters else []),
        Tab("code", "Code", lambda: code_tab.draw(work, layer)),
    ]
    shown = session.current(Tabs)
    inputs.draw_tabs(tabs, shown.tab, lambda tab: shown.change(tab=tab))


def _outcome(work: Work) -> tuple[Layer | Error, Plan | None]:
    """The layer or its refusal, and the plan if it can be drawn."""
    try:
        layer = work.problem.layer()
    except Error as error:
        return error, error.plan if isinstance(error, Refusal) else None
    return layer, layer.plan


def _answer(work: Work, outcome: Layer | Error) -> str:
    if isinstance(outcome, Error):
        return markup.answer("No output") + markup.notice(str(outcome), "error")
    plan = outcome.plan
    asides = [*work.remarks, *plan.notes, *work.data_remarks(plan)]
    subject = work.subject(plan)
    if work.view.direction == "backward" and not subject.backward:
        asides.append(
            f"{plan.dtype} has no gradient, so this is the forward pass. Use a float dtype."
        )
    heading = f"{plan.input_shape} {'←' if subject.backward else '→'} {plan.output_shape}"
    return markup.answer(heading, subject.sentence, asides)


@st.fragment(key="result")
def _result() -> None:
    work = session.current(Work)
    outcome, plan = _outcome(work)
    if sidebar.is_stale(work, plan):
        st.rerun()
    layer, answer = outcome if isinstance(outcome, Layer) else None, _answer(work, outcome)
    wish = solver.prepare(work, layer)
    answer = solver.heading(wish) if is_open(work) else answer
    chart = _drawn(work, plan) if plan else None
    with taking_turns():
        with st.container(horizontal=True, gap="xsmall"):
            call_bar.draw(work, lambda: solver.draw_box(wish, work, layer))
            export_menu.draw_menu(layer)
        markup.write(*map(markup.notice, work.faults), answer)
        to_network.draw(work)
        fix_buttons.draw(work, outcome)
        solver.draw(wish, work)
        if chart:
            components.encoded_figure(
                "figure", chart, lambda to: work.look(**vars(link.moved(work.view, to)))
            )
        if layer:
            _working(work, layer)
        session.show(work, wish, session.current(Tabs), session.current(DataForm))
    # This can be slow, so it does not hold a turn.
    downloads.deliver(lambda text: markup.write(markup.notice(text, "error")))


def page() -> None:
    work = session.load(Work)
    session.load(Tabs)
    session.load(Wish)
    session.load(DataForm)
    sidebar.draw(work, _outcome(work)[1], fragment="result")
    _result()
