"""The Explore page: the answer, the picture, then the working."""

from dataclasses import dataclass, replace

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import formula_text, summary
from stridelens.ops.layers.formula_text import Formula
from stridelens.ops.layers.layer import Layer
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.viz.draw import picture
from stridelens.viz.export.job import Job
from stridelens.viz.export.layer_job import LayerJob
from stridelens.viz.export.options import Options
from stridelens.viz.scene.view import NARROWEST, Look
from stridelens.viz.state import link
from stridelens.viz.state.home import Part
from stridelens.viz.state.wanted_output import WantedOutput, is_open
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
from stridelens.viz.ui.runtime import components, reruns, session, slow
from stridelens.viz.ui.widgets import inputs, markup
from stridelens.viz.ui.widgets.inputs import Tab

# A formula takes several milliseconds, so a click that asks for none does not pay for it.
_ASK_FOR_FORMULA = "To get the output as a formula, name the input's axes, as in N, C, H, W."


@dataclass
class Tabs(Part):
    tab: str = ""


def _chart(work: Work, plan: Plan) -> tuple[str, Shape | None]:
    """The encoded picture, and the window selected in it. Opening a tab must not draw it again."""
    room, theme = components.room(NARROWEST), components.theme()

    def draw() -> tuple[str, Shape | None]:
        call = str(work.problem.request().call)
        arguments = work.subject(plan), Look.of_width(room), theme, call
        if not any(work.owns):
            return slow.compute(picture.encoded, *arguments)
        return picture.encoded(*arguments)  # sending the user's arrays would take longer

    key = work.problem, work.view, *work.owns, room, theme
    return session.cached("chart", key, draw)


def _formula(work: Work) -> Formula | None:
    problem = work.problem
    return session.cached("formula", problem, lambda: formula_text.of_layer(problem.request()))


def _derivation(layer: Layer) -> None:
    facts = [*summary.facts(layer.plan)]
    if not layer.request.names:
        facts.append(_ASK_FOR_FORMULA)
    asides = (markup.paragraph(fact, "aside") for fact in facts)
    markup.write(markup.table(summary.derivation(layer.plan)), *asides)


def _working(work: Work, layer: Layer) -> None:
    plan = layer.plan
    precision = Tab("precision", "Precision", lambda: values_tab.draw_precision(work, plan))
    tabs = [
        Tab("", "Why this size", lambda: _derivation(layer)),
        Tab("values", "Values", lambda: values_tab.draw(work, plan)),
        Tab("data", "Your data", lambda: data_tab.draw(work, plan)),
        *([precision] if plan.filters else []),
        Tab("code", "Code", lambda: code_tab.draw(work, layer)),
    ]
    shown = session.current(Tabs)
    inputs.draw_tabs(tabs, shown.tab, lambda tab: shown.change(tab=tab))


def _outcome(work: Work) -> tuple[Layer | Error, Plan | None]:
    """The layer or its error, and the plan if it can be drawn."""
    try:
        layer = work.problem.layer()
    except Error as error:
        return error, error.plan if isinstance(error, InvalidCall) else None
    return layer, layer.plan


def _answer(work: Work, outcome: Layer | Error) -> str:
    if isinstance(outcome, Error):
        request = work.request()
        example = [formula_text.layer_example(request)] if request and request.names else []
        heading = markup.answer("No output", asides=[*work.remarks, *example])
        return heading + markup.notice(str(outcome), "error")
    plan = outcome.plan
    asides = [*work.remarks, *plan.notes, *work.data_remarks(plan)]
    subject = work.subject(plan)
    if work.view.direction == "backward" and not subject.backward:
        asides.append(
            f"{plan.dtype} has no gradient, so this is the forward pass. Use a float dtype."
        )
    heading = f"{plan.input_shape} {'←' if subject.backward else '→'} {plan.output_shape}"
    formula = None
    if outcome.request.names:
        if not (formula := _formula(work)):
            asides.append(formula_text.NO_FORMULA)
        asides.append(formula_text.layer_example(outcome.request))
    return markup.answer(heading, subject.sentence, asides, formula)


def _job(options: Options, work: Work) -> Job:
    layer = work.problem.layer()
    return LayerJob.of(layer, work.view, options, *work.own_arrays(layer.plan))


def _layer(work: Work) -> Layer | None:
    outcome = _outcome(work)[0]
    return outcome if isinstance(outcome, Layer) else None


def _result(work: Work, wanted_output: WantedOutput) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        call_bar.draw(work, lambda: solver.draw_box(wanted_output, work, _layer(work)))
        layer = _layer(work)
        stem = layer.request.name.rpartition(".")[2].lower() if layer else ""
        export_menu.draw(_job if layer else None, [work], stem, animated=True)
    outcome, plan = _outcome(work)
    with reruns.guarded():
        answer = solver.heading(wanted_output) if is_open(work) else _answer(work, outcome)
        markup.write(*map(markup.notice, work.faults), answer)
        to_network.draw(work)
        fix_buttons.draw(work, outcome)
        solver.draw(wanted_output, work)
    if plan:
        with reruns.guarded():
            components.encoded_figure(
                "figure",
                _chart(work, plan)[0],
                lambda to: work.look(**vars(link.moved(work.view, to))),
            )
    if layer:
        _working(work, layer)


def _settle() -> None:
    work = session.current(Work)
    solver.settle(work, session.current(WantedOutput))
    # Drawn before anything is sent, because the browser renders once for what arrives together.
    if plan := _outcome(work)[1]:
        selected = _chart(work, plan)[1]
        if work.view.window is not None:
            work.view = replace(work.view, window=selected)  # the link says what is shown


def page() -> None:
    session.load(Work, WantedOutput, Tabs, DataForm, settle=_settle)
    work, wanted_output = session.current(Work), session.current(WantedOutput)
    reruns.panel("result", lambda: _result(work, wanted_output))
    sidebar.draw(work, lambda: _outcome(work)[1])
