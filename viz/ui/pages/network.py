"""The Network page: the answer, the ways out, then every step."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt
from stridelens.ops.graph.steps import Step
from stridelens.ops.layers.layer import Layer
from stridelens.ops.networks import headlines, named_inputs
from stridelens.ops.networks.analysis import Analysis
from stridelens.ops.reading.code.models import MissingArguments
from stridelens.viz.draw import network
from stridelens.viz.export.job import Job
from stridelens.viz.export.layer_job import LayerJob
from stridelens.viz.export.network_job import NetworkJob
from stridelens.viz.export.options import Options
from stridelens.viz.learning import catalogue
from stridelens.viz.scene import network as scene
from stridelens.viz.scene.view import NARROWEST, Look
from stridelens.viz.state.study import Study
from stridelens.viz.ui.panels import export_menu, model_box, model_fixes, size_strip, step_view
from stridelens.viz.ui.runtime import components, reruns, session, slow
from stridelens.viz.ui.widgets import inputs, markup

_MOST_STEPS_LISTED = 400
_WHERE = "The model and its input are in the side panel, behind »."


def _outcome(study: Study) -> Analysis | Error:
    """The visit holds the last one, because other users' models push it out of the shared cache."""
    return session.cached("traced", study.model, lambda: slow.in_place(study.model.outcome))


def _job(options: Options, study: Study) -> Job:
    if isinstance(analysis := study.model.outcome(), Error):
        raise analysis
    step = study.step_in(analysis.network)
    if step and step.plan and step.request:
        return LayerJob.of(Layer.of(step.request), study.view, options)
    return NetworkJob.of(analysis, options, study.unfolded)


def _step_menu(study: Study, analysis: Analysis) -> None:
    """The keyboard's way to what a click on the figure opens."""
    steps = [step for step in analysis.network.steps if step.window or step.kind == "merge"]
    names = {step.index: step.name for step in steps[:_MOST_STEPS_LISTED]}
    options = {"placeholder": "Open a step", "label_visibility": "collapsed", "width": 150}
    inputs.select("Step", "step", names, None, study.show_step, **options)


def _bar(study: Study, analysis: Analysis | None, step: Step | None) -> None:
    with st.container(horizontal=True, gap="xsmall", key="network-tools", width="content"):
        if analysis and not step:
            _step_menu(study, analysis)
        markup.copy_link_button()
        stem, animated = "layer" if step else "network", bool(step and step.plan)
        export_menu.draw(_job if analysis else None, [study], stem, animated)


def _notices(study: Study, analysis: Analysis | None) -> str:
    notices = [*study.faults, *study.remarks]
    if analysis and study.step and not study.step_in(analysis.network):
        notices.append(f"This model has no step {excerpt(study.step)}, so all of it is shown.")
    return "".join(map(markup.notice, notices))


def _traced(study: Study, analysis: Analysis) -> str:
    """Empty for an error message alone, and for a model whose layers are not in the text."""
    network = analysis.network
    if title := network.title or study.model.name:
        return f"Traced: {title}."
    has_layers = any(step.operation or step.window for step in network.steps)
    return "Traced: the text as it stands." if has_layers and not network.is_rebuilt else ""


def _answer(study: Study, analysis: Analysis) -> str:
    traced = [_traced(study, analysis), scene.totals(analysis), *analysis.network.notes[:1]]
    asides = [analysis.quote, " ".join(filter(None, [named_inputs.example(analysis), *traced]))]
    asides += analysis.network.notes[1:]
    if not study.fits_link:
        asides.append("This model is too large for a link. It stays in this tab, also on reload.")
    heading = scene.heading(analysis.network)
    formula = named_inputs.formula(analysis)
    return markup.answer(heading, scene.sentence(analysis), filter(None, asides), formula)


def _no_answer(study: Study, error: Error) -> None:
    if not study.model.text.strip() and not study.model.content:
        markup.write(markup.answer("No model", asides=["Paste one, or choose an example."]))
    elif isinstance(error, MissingArguments):
        markup.write(markup.answer(f"{error.owner} needs arguments", asides=[str(error)]))
        model_fixes.draw_arguments(study, error)
    else:
        markup.write(markup.answer("No result"), markup.notice(str(error), "error"))
        model_fixes.draw_supply(study, None)


def _figure(study: Study, analysis: Analysis) -> None:
    model = study.model

    def move(message: Any) -> None:
        # The click may arrive together with an edit, and then was on another model.
        if study.model == model and isinstance(message, dict):
            if isinstance(message.get("fold"), str):
                study.toggle(message["fold"])
            elif isinstance(message.get("step"), int):
                study.show_step(message["step"])

    chart = network.draw(analysis, Look.of_width(components.room(NARROWEST)), study.unfolded)
    painted = " ".join([f"{scene.heading(analysis.network)} #{model.id}", *study.unfolded])
    components.figure("network-figure", chart, painted, move)


def _whole(study: Study, analysis: Analysis) -> None:
    """Fixes and sizes take many traces, so their places are filled once the figure has gone out."""
    command = analysis.network.command
    with st.container(), reruns.guarded():  # one element, so that what follows keeps its place
        markup.write(_answer(study, analysis))
        if command:
            markup.write(markup.paragraph(headlines.RUN_IT))
            st.code(command, None, wrap_lines=True)
    if command and len(analysis.network.steps) == 1 and not study.model.supplied:
        return  # the whole model is that one unknown step
    sizes = st.container(key="sizes")
    traced = analysis.network
    is_fixable = analysis.needs_fix and traced.input_shape and not traced.is_rebuilt
    fixes = st.container(key="remedies" if is_fixable else "no-remedies")
    with st.container():
        model_fixes.draw_supply(study, analysis.network.unknown)
    with reruns.guarded():
        _figure(study, analysis)
    if is_fixable:
        with reruns.guarded():
            model_fixes.draw_fixes(study, fixes)
    with sizes, reruns.guarded():
        size_strip.draw(study, analysis)


def _result(study: Study) -> None:
    outcome = _outcome(study)
    analysis = outcome if isinstance(outcome, Analysis) else None
    step = study.step_in(analysis.network) if analysis else None
    _bar(study, analysis, step)
    markup.write(markup.paragraph(_WHERE, "aside where"), _notices(study, analysis))
    if isinstance(outcome, Error):
        _no_answer(study, outcome)
    elif step:
        with st.container(horizontal=True, gap="xsmall"):
            step_view.draw_buttons(study, outcome, step)
        markup.write(step_view.answer(outcome, step))
        if step_view.has_picture(outcome, step):
            step_view.draw(study, outcome, step)
        else:
            _figure(study, outcome)
    else:
        _whole(study, outcome)


def _analysis(study: Study) -> Analysis | None:
    outcome = None
    with suppress(Exception):  # the box must show whatever it holds; the result reports the error
        outcome = _outcome(study)
    return outcome if isinstance(outcome, Analysis) else None


def _settle() -> None:
    study = session.current(Study)
    if not (study.model.text or study.model.content or study.is_blank):
        example = next(iter(catalogue.networks().values()))
        study.model = replace(example, shape=study.model.shape or example.shape)


def page() -> None:
    session.load(Study, settle=_settle)
    study = session.current(Study)
    components.style("network.css")
    with st.sidebar:
        reruns.panel(
            "model",
            lambda: model_box.draw(study, _analysis(study)),
            lambda: model_box.shown(study, _analysis(study)),
        )
    reruns.panel("network", lambda: _result(study))
