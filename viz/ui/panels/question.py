"""One question on screen: predict, reveal, then tinker."""

import html
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import controls, summary
from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.refusals import Refusal
from stridelens.viz.draw import picture
from stridelens.viz.learning import questions
from stridelens.viz.learning.questions import Question, Verdict
from stridelens.viz.scene.view import Look, View
from stridelens.viz.state import link
from stridelens.viz.ui.runtime import components
from stridelens.viz.ui.widgets import inputs, markup

_PRESENTER_LOOK = Look(1000, 470)
_PRESENTER_ZOOM = 1.7
_PRESENTER_KEYS = "→ reveal and go on · ← back · p play · Esc leave"


@dataclass
class Attempt:
    """`first` is the verdict that counts for a score; `problem` is the layer as tinkered with."""

    question: Question
    problem: Problem
    verdict: Verdict | None = None
    first: Verdict | None = None
    view: View = field(default_factory=View)

    @classmethod
    def at(cls, question: Question) -> "Attempt":
        asks_about_window = question.ask in ("value", "divisor")
        window = question.window_in(question.plan()) if asks_about_window else None
        return cls(
            question,
            question.problem,
            view=View(window, values=question.values, shade=question.shade),
        )

    def settle(self, verdict: Verdict) -> None:
        self.verdict, self.first = verdict, self.first or verdict

    def reveal(self) -> None:
        self.problem, verdict = questions.revealed(self.question, self.problem)
        self.settle(verdict)

    def edit(self, control: controls.Field, value: Any) -> None:
        self.problem = Problem.of(control.change(self.problem.request(), value))
        self.view = self.view.unplaced()
        if self.verdict and self.question.is_goal:
            self.settle(questions.judge_parameters(self.question, self.problem))


def layer_text(problem: Problem) -> str:
    request = problem.request()
    weight = f" and a weight of shape {request.weight}" if request.weight else ""
    return f"`{request.call}` on an input of shape {request.shape}{weight}"


def _figure(attempt: Attempt, presenting: bool) -> None:
    plan: Plan | None
    revealed, fault = attempt.verdict is not None, ""
    try:
        plan = attempt.question.plan(attempt.problem)
    except Error as error:
        plan, fault = error.plan if isinstance(error, Refusal) else None, str(error)
    tinkered = (
        revealed
        and plan
        and attempt.problem != attempt.question.problem
        and not attempt.question.is_goal
    )
    markup.write(
        markup.notice(fault, "error")
        if fault
        else markup.paragraph(summary.summary(plan))
        if tinkered and plan
        else ""
    )
    if plan is None:
        return

    def on_move(message: Any) -> None:
        attempt.view = link.moved(attempt.view, message)

    look = _PRESENTER_LOOK if presenting else replace(Look.of_width(components.room()), height=500)
    chart = picture.draw(
        picture.subject_of(plan, attempt.view),
        replace(look, concealed=not revealed, first_window=attempt.question.ask != "span"),
    )
    painted = str(attempt.problem.request().call)
    components.figure("figure", chart, painted, on_move, _PRESENTER_ZOOM if presenting else 0)


def _controls(attempt: Attempt, prefix: str) -> None:
    """A goal offers what it lets vary; after the reveal of a number, everything is open."""
    question, request = attempt.question, attempt.problem.request()
    if not question.is_goal and attempt.verdict is None:
        return
    with st.sidebar:
        st.subheader("Your parameters" if question.is_goal else "Tinker")
        wanted = question.vary.__contains__ if question.is_goal else bool
        inputs.draw_rows(
            [row for row in controls.rows(request) if wanted(row.id)], attempt.edit, prefix
        )
        with st.container(horizontal=True, key="options"):
            for option in controls.options(request):
                if wanted(option.id):
                    inputs.draw_field(option, attempt.edit, prefix)


def _answer_box(attempt: Attempt, prefix: str) -> None:
    question, key = attempt.question, f"{prefix}answer"

    def check() -> None:
        if question.is_goal:
            attempt.settle(questions.judge_parameters(question, attempt.problem))
        elif st.session_state[key] is None:
            st.toast("Type a number first, or choose Show me.")
        else:
            attempt.settle(questions.judge_number(question, st.session_state[key]))

    with (
        st.form(f"{prefix}form", border=False),
        st.container(horizontal=True, vertical_alignment="center"),
    ):
        if question.is_goal:
            st.caption("Set the parameters in the sidebar.", width="content")
        else:
            st.number_input(
                "Your answer",
                value=None,
                step=1.0,
                format="%g",
                key=key,
                placeholder="Your answer",
                label_visibility="collapsed",
                width=170,
            )
        st.form_submit_button("Check", on_click=check, type="primary")
        st.form_submit_button("Show me", on_click=attempt.reveal)


def _outcome(attempt: Attempt) -> str:
    if attempt.verdict is None:
        return ""
    verdict = attempt.verdict
    return markup.notice(verdict.text, "success" if verdict.right else "") + markup.paragraph(
        attempt.question.after
    )


def _explore_link(attempt: Attempt) -> str:
    query = urlencode(link.write(Problem.of(attempt.problem.request()), attempt.view))
    return f'<p><a href="./?{html.escape(query)}" target="_blank">Open in Explore</a></p>'


def draw(attempt: Attempt, heading: str, prefix: str, presenting: bool = False) -> None:
    question = attempt.question
    words = [
        markup.answer(heading),
        "" if presenting and attempt.verdict else markup.paragraph(question.text),
        markup.paragraph(layer_text(attempt.problem)),
        markup.paragraph(question.prompt, "question"),
        _outcome(attempt),
    ]
    keys = markup.paragraph(_PRESENTER_KEYS, "keys") if presenting else ""
    markup.write('<div class="lesson">', *words, keys, "</div>")
    with st.container():
        if attempt.verdict is None and not presenting:
            _answer_box(attempt, prefix)
    _figure(attempt, presenting)
    if not presenting:
        markup.write(_explore_link(attempt))
        _controls(attempt, prefix)
