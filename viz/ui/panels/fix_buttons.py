"""A button for each checked fix of an invalid call."""

import streamlit as st

from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.viz.state.home import WITHDRAWN
from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime.binding import action
from stridelens.viz.ui.widgets import markup


def _apply(work: Work, problem: Problem, fix: Fix) -> None:
    if work.problem != problem:  # the click has also sent what was typed
        work.change(remarks=(WITHDRAWN,))
        return
    work.pose_after(fix.before, Problem.of(fix.request))


def draw(work: Work, outcome: object) -> None:
    if not isinstance(outcome, InvalidCall) or not outcome.fixes:
        return
    with st.container(horizontal=True, gap="xsmall", key="fixes"):
        for index, fix in enumerate(outcome.fixes):
            st.button(
                markup.label(f"Use {fix.words(outcome.request)}"),
                key=f"fix-{index}-{hash(work.problem)}",  # a late click must not apply another fix
                type="secondary" if index else "primary",
                on_click=action(_apply, work, work.problem, fix),
            )
