"""What one user is working on. Widgets, the text boxes and the link all derive from it."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.compute import formats
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.controls import Change
from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.request import Request
from stridelens.viz.draw import picture
from stridelens.viz.learning import catalogue
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import View
from stridelens.viz.state import link
from stridelens.viz.ui.runtime import address


def _fitting(array: Array | None, shape: Shape | None, dtype: str) -> Array | None:
    if array is None or array.shape != shape:
        return None
    try:
        if formats.is_integer(dtype):
            formats.converted(array, dtype)
    except Error:
        return None
    return array


@dataclass
class Work:
    """Own data outlives a change of shape, so that changing back brings it back."""

    problem: Problem
    view: View = field(default_factory=View)
    data: Array | None = None
    weight_data: Array | None = None
    data_notes: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    written_link: dict[str, str] | None = None

    def pose(self, problem: Problem) -> None:
        """A new problem opens on its own far edge."""
        self.problem, self.faults, self.written_link = problem, (), None
        self.view, self.remarks = self.view.unplaced(), ()

    def look(self, **settings: Any) -> None:
        self.view, self.faults, self.written_link = replace(self.view, **settings), (), None

    def edit(self, change: Change, value: Any) -> None:
        if request := self.request():
            self.pose(Problem.of(change(request, value)))

    def request(self) -> Request | None:
        try:
            return self.problem.request()
        except Error:
            return None

    def own_arrays(self, plan: Plan) -> tuple[Array | None, Array | None]:
        return _fitting(self.data, plan.input_shape, plan.dtype), _fitting(
            self.weight_data, plan.weight_shape, plan.dtype
        )

    def subject(self, plan: Plan) -> Subject:
        return picture.subject_of(plan, self.view, *self.own_arrays(plan))

    def data_remarks(self, plan: Plan) -> list[str]:
        remarks = []
        for name, kept, used in zip(
            ("input", "weight"), (self.data, self.weight_data), self.own_arrays(plan), strict=True
        ):
            if kept is not None and used is None:
                remarks.append(
                    f"Your own {name} of {kept.shape} does not fit this shape and dtype, "
                    "so samples are shown."
                )
            elif kept is not None and not link.fits(kept):
                remarks.append(
                    f"Your own {name} is too large for a link, which will show sample values."
                )
        return remarks


def _from_link(query: dict[str, str]) -> Work:
    found = link.read(query)
    start = catalogue.opening_problem()
    work = Work(found.problem or start, found.view, faults=found.faults)
    try:
        plan = work.problem.layer().plan
    except Error:
        return work
    shapes = {
        "data": plan.input_shape,
        "weight_data": plan.weight_shape or (0,),
    }
    for name, shape in shapes.items():
        if (flat := getattr(found, name)) is not None:
            try:
                setattr(work, name, flat.reshape(shape))
            except ValueError:
                work.faults += (
                    f"Part of the link was left out: {name} has {flat.size} values, "
                    f"which do not fill {shape}.",
                )
    return work


def current() -> Work:
    work: Work = st.session_state["work"]
    return work


def load() -> Work:
    """The session's work, or that of a link which the user has just opened or gone back to."""
    query, work = address.query(), st.session_state.get("work")
    if work is None or ("call" in query and address.was_changed_by_user(work.written_link)):
        st.session_state["work"] = _from_link(query)
    return current()


def write_link(work: Work, **extra: str) -> None:
    problem, arrays = work.problem, (None, None)
    try:
        layer = problem.layer()
        problem, arrays = Problem.of(layer.request), work.own_arrays(layer.plan)  # type: ignore[assignment]
    except Error:
        pass
    query = link.write(problem, work.view, *arrays) | {
        key: text for key, text in extra.items() if text
    }
    # A faulty link stays in the address bar until the user changes something.
    if not work.faults:
        address.write(query)
    work.written_link = address.query()
