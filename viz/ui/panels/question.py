"""One step on screen: predict, reveal, then try other parameters."""

import html
import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.layers import controls
from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.viz.learning import figures, numbers
from stridelens.viz.learning.attempts import Attempt
from stridelens.viz.learning.progress import Place, Progress
from stridelens.viz.learning.questions import Question
from stridelens.viz.scene.view import NARROWEST, WIDTHS, Look, View
from stridelens.viz.state import link
from stridelens.viz.state.study import Model, Study
from stridelens.viz.ui.runtime import components, reruns, session
from stridelens.viz.ui.runtime.binding import action
from stridelens.viz.ui.widgets import inputs, markup

_SLIDE_LOOK = Look(WIDTHS[0], 540)
_SLIDE_ZOOM = 2.2
_CODE_OR_MARK = re.compile(r"(`[^`]+`)|([!-/:-@\[-`{-~])")


def _attempts(place: Place) -> dict[Hashable, Attempt]:
    """A learner's own last as long as the tab. Each showing to an audience starts afresh."""
    showing = session.cached("showing", replace(place, step=1), dict[Hashable, Attempt])
    return showing if place.presenting else session.home().table(Attempt)


@dataclass(frozen=True)
class LessonStep:
    """Callbacks go through this, so that a late one still acts on the step that it was made for."""

    progress: Progress
    place: Place
    question: Question

    @property
    def attempt(self) -> Attempt:
        """An edit of a lesson file starts its step afresh."""
        kept = _attempts(self.place).get(self.place.key)
        return kept if kept and kept.question == self.question else Attempt.at(self.question)

    @property
    def view(self) -> View:
        return self.progress.view or figures.opening_view(self.attempt.current)

    def keep(self, attempt: Attempt) -> None:
        if attempt.problem != self.attempt.problem:
            self.progress.change(view=None)
        _attempts(self.place)[self.place.key] = attempt

    def edit(self, control: controls.Field, value: Any) -> None:
        changed = control.change(self.attempt.problem.request(), value)
        problem, own = Problem.of(changed), self.question.problem
        self.keep(self.attempt.edited(own if problem == Problem.of(own.request()) else problem))


def _figure(step: LessonStep, look: Look, zoom: float = 0) -> None:
    attempt, view = step.attempt, step.view
    if model := step.question.model:
        chart = figures.network_chart(model, look, attempt.is_revealed)
        components.figure("figure", chart, f"{chart.alt} #{model.id}", zoom=zoom)
    if not step.question.has_layer:
        return
    try:
        plan = attempt.current.plan()
    except Error as error:
        if attempt.verdict is None:
            markup.write(markup.notice(str(error), "error"))
        if not (isinstance(error, InvalidCall) and error.plan):
            return
        plan = error.plan

    def on_move(message: Any) -> None:
        step.progress.change(view=link.moved(view, message))

    chart = figures.chart(attempt.current, plan, view, look, attempt.is_revealed)
    components.figure("figure", chart, str(attempt.problem.request().call), on_move, zoom)


def _controls(step: LessonStep) -> None:
    """A goal offers what it lets vary; after any other reveal, everything is open."""
    if not (step.question.has_layer and (step.question.is_goal or step.attempt.is_revealed)):
        return
    question, request, prefix = step.question, step.attempt.problem.request(), step.place.key
    rows, options = list(controls.rows(request)), list(controls.options(request))
    if question.is_goal:
        rows = [row for row in rows if row.id in question.vary]
        options = [option for option in options if option.id in question.vary]
    _write(
        markup.paragraph(
            "Your parameters" if question.is_goal else "Try other parameters", "controls-title"
        )
    )
    inputs.draw_rows(rows, step.edit, prefix)
    with st.container(horizontal=True, key="options"):
        for option in options:
            inputs.draw_field(option, step.edit, prefix)
    if step.attempt.is_edited:
        st.button(
            "Back to the lesson's layer",
            on_click=action(lambda: step.keep(step.attempt.edited(question.problem))),
        )


def _choice_label(choice: str | float) -> str:
    """Streamlit reads a label as Markdown, of which only code may stay."""
    return _CODE_OR_MARK.sub(lambda m: m[1] or f"\\{m[2]}", numbers.choice_text(choice))


def _answer_box(step: LessonStep) -> None:
    """It stays after an answer, and so the keyboard's focus stays too."""
    question, key, last = step.question, f"{step.place.key} answer", step.attempt.last
    if last and last.given is not None and st.session_state.get(key) is None:
        st.session_state[key] = last.given

    def check(given: Any) -> None:
        if question.is_goal:
            step.keep(step.attempt.checked())
        elif given is None:
            session.scratch()["unanswered"] = True
        else:
            step.keep(step.attempt.checked(given))

    with st.form(f"{step.place.key} form", border=False):
        if choices := list[Any](question.choices):
            st.radio("Your answer", choices, None, _choice_label, key, label_visibility="collapsed")
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            if question.is_number and not choices:
                st.number_input(
                    "Your answer",
                    value=None,
                    step=1.0,
                    format="%.15g",
                    key=key,
                    placeholder="Your answer",
                    label_visibility="collapsed",
                    width=170,
                )
            st.form_submit_button("Check", on_click=action(check, reads=(key,)), type="primary")
            show = action(lambda: step.keep(step.attempt.shown()))
            st.form_submit_button("Show me", on_click=show)
    if session.scratch().pop("unanswered", False):
        st.toast("Give an answer first, or choose Show me.")


def _asking(attempt: Attempt) -> str:
    try:
        givens = " ".join(numbers.givens(attempt.current))
    except Error:  # the verdict says what an edit has broken
        givens = ""
    paragraphs = map(markup.paragraph, (attempt.current.layer_text, givens))
    return "".join([*paragraphs, markup.paragraph(attempt.question.prompt, "question")])


def _outcome(attempt: Attempt) -> str:
    after = markup.paragraph(attempt.question.after) if attempt.is_closed else ""
    if (verdict := attempt.verdict) is None:
        return after
    kind = "success" if verdict.right else ""
    return f'<div class="notice {kind}" role="status">{markup.paragraph(verdict.text)}</div>{after}'


def _way_out(step: LessonStep) -> str:
    """Explore shows a layer only as its own framework runs it."""
    attempt, system = step.attempt, step.question.system
    query = link.write(Problem.of(attempt.problem.request()), step.view)
    page, label = "", "Open in Explore"
    if system:
        page, label = "compare", f"Open in Compare, beside {SYSTEMS[system].name}"
        query |= {"tab": "Values"} if step.question.ask in ("value", "divisor") else {}
    address = html.escape(f"./{page}?{urlencode(query)}")
    return f'<p><a href="{address}" target="_blank">{html.escape(label)}</a></p>'


def _way_to_network(model: Model | None) -> str:
    address = html.escape(f"./network?{urlencode(Study(model).query())}") if model else ""
    return f'<p><a href="{address}" target="_blank">Open in Network</a></p>' if model else ""


def _write(*parts: str) -> None:
    markup.write('<div class="lesson">', *parts, "</div>")


def draw_in_sidebar(step: LessonStep) -> None:
    """Where the page is narrow the sidebar is shut, so the controls stand in the page."""
    if components.room(NARROWEST) > WIDTHS[0]:
        _controls(step)


def draw(step: LessonStep, heading: str) -> None:
    attempt, question, room = step.attempt, step.question, components.room(NARROWEST)
    _write(markup.answer(heading), markup.paragraph(attempt.introduction), _asking(attempt))
    with st.container():
        if not question.is_text:
            _answer_box(step)
        _write(_outcome(attempt))
        if room <= WIDTHS[0]:
            _controls(step)
    with st.container(), reruns.guarded():
        _figure(step, replace(Look.of_width(room), height=500))
        markup.write(_way_out(step) if question.has_layer else _way_to_network(question.model))


def present(step: LessonStep, heading: str) -> None:
    """The words stand beside the figure, which then has the whole height."""
    attempt, question = step.attempt, step.question
    text = "" if attempt.last else markup.paragraph(question.text)
    items = (markup.paragraph(numbers.choice_text(choice)) for choice in question.choices)
    choices = "" if attempt.last else "".join(f"<li>{item}</li>" for item in items)
    with st.container(key="slide"):
        _write(
            markup.answer(heading),
            text,
            _asking(attempt),
            f'<ol type="A">{choices}</ol>' if choices else "",
            _outcome(attempt),
        )
        _figure(step, _SLIDE_LOOK, _SLIDE_ZOOM)
