"""Compare's tab that gives the layer in another framework, and test vectors for it."""

from dataclasses import dataclass
from functools import lru_cache

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.layers.problem import Problem
from stridelens.ops.porting import translation
from stridelens.ops.porting.programs import ports
from stridelens.ops.porting.targets import TARGETS
from stridelens.ops.porting.vectors import writing
from stridelens.viz.state.home import Part
from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime import downloads, session
from stridelens.viz.ui.runtime.binding import bound
from stridelens.viz.ui.widgets import markup


@dataclass
class Destination(Part):
    to: str = ""


def _target(work: Work) -> str:
    """Unless one was chosen, the first that is not the layer's own."""
    own = work.problem.request().framework
    chosen = session.current(Destination).to
    return (
        chosen
        if chosen in TARGETS
        else next(k for k, t in TARGETS.items() if t.framework is not own)
    )


@lru_cache(maxsize=64)
def _short_form(problem: Problem, to: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    found = translation.translate(problem.layer(), to)
    return found.calls, found.notes


@lru_cache(maxsize=64)
def _code(problem: Problem, to: str) -> str:
    return ports.code_of([problem.layer()], to)


def _module() -> bytes:
    work = session.current(Work)
    return _code(work.problem, _target(work)).encode()


def _vectors() -> bytes:
    lines = writing.of_layer(session.current(Work).problem.layer())
    return "".join(f"{line}\n" for line in lines).encode()


def _draw_short_form(work: Work, to: str) -> None:
    st.caption(f"In {TARGETS[to].name}")
    try:
        calls, notes = _short_form(work.problem, to)
        st.code("\n".join([*(f"# {note}" for note in notes), *calls]), "python", wrap_lines=True)
    except Error as error:
        markup.write(markup.notice(str(error)))


def draw(work: Work, destination: Destination) -> None:
    for key in TARGETS:
        _draw_short_form(work, key)
    to, row = _target(work), st.container(horizontal=True, vertical_alignment="bottom")
    choice = bound("port-to", to, lambda to: destination.change(to=to))
    names = {key: target.name for key, target in TARGETS.items()}
    row.radio(
        "The full code, for any size",
        list(names),
        format_func=names.__getitem__,
        horizontal=True,
        **choice,
    )
    try:
        st.code(_code(work.problem, to), "python")
        with row:
            downloads.button("Download port.py", "port.py", _module)
    except Error as error:
        markup.write(markup.notice(str(error)))
    with row:
        downloads.button("Download test vectors", "vectors.jsonl", _vectors)
