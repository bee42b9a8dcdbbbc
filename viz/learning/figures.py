"""The picture that goes with a question."""

import contextlib
from dataclasses import replace

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.plan import Plan
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.draw import network, picture
from stridelens.viz.scene.view import Look, View
from stridelens.viz.state.study import Model

from .questions import Question

_ABOUT_ONE_WINDOW = ("value", "divisor")
_ANSWERED_BY_A_WINDOW = ("span", "pad-before", "pad-after")


def opening_view(question: Question) -> View:
    view = View(values=question.values, shade=question.shade)
    if question.ask in _ABOUT_ONE_WINDOW or (question.window and question.ask != "stamps"):
        with contextlib.suppress(Error):  # an edit can take the window away
            plan = question.plan()
            # In the scatter view, a transposed layer's windows are its input cells.
            reading = "zeros" if plan.transposed else view.reading
            return replace(view, window=question.window_in(plan), reading=reading)
    return view


def _facing_the_window(question: Question, plan: Plan, view: View) -> View:
    """A large input is shown in part, and that part must hold what the window reads."""
    places = zip(plan.axes, question.window_in(plan), strict=True)
    middles = [(a.start(i) + a.end(i)) // 2 // a.input_dilation for a, i in places]
    return replace(view, focus=tuple(middles[-3:]))


def chart(question: Question, plan: Plan, view: View, look: Look, revealed: bool) -> Chart:
    if not revealed:
        look = replace(look, concealed=True, first_window=question.ask not in _ANSWERED_BY_A_WINDOW)
        view = _facing_the_window(question, plan, view) if question.ask == "value" else view
    return picture.draw(picture.subject_of(plan, view), look)


def network_chart(model: Model, look: Look, revealed: bool) -> Chart:
    if isinstance(analysis := model.outcome(), Error):
        raise analysis
    return network.draw(analysis, replace(look, concealed=not revealed), clickable=False)
