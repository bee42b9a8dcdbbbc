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
from stridelens.viz.ui.runtime import downloads
from stridelens.viz.ui.widgets import inputs, markup


@dataclass
class Destination(Part):
    to: str = ""


def _target(work: Work, destination: Destination) -> str:
    """Unless one was chosen, the first that is not the layer's own."""
    if destination.to in TARGETS:
        return destination.to
    own = work.problem.request().framework
    return next(key for key, target in TARGETS.items() if target.framework is not own)


@lru_cache(maxsize=64)
def _short_form(problem: Problem, to: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    found = translation.translate(problem.layer(), to)
    return found.calls, found.notes


@lru_cache(maxsize=64)
def _code(problem: Problem, to: str) -> str:
    return ports.code_of([problem.layer()], to)


def _module(work: Work, destination: Destination) -> bytes:
    return _code(work.problem, _target(work, destination)).encode()


def _vectors(work: Work) -> bytes:
    lines = writing.of_layer(work.problem.layer())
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
    to = _target(work, destination)
    with (row := st.container(horizontal=True, vertical_alignment="bottom")):
        inputs.radio(
            "The full code, for any size",
            "port-to",
            {key: target.name for key, target in TARGETS.items()},
            to,
            lambda to: destination.change(to=to),
            horizontal=True,
        )
    try:
        st.code(_code(work.problem, to), "python")
        with row:
            downloads.button("Download port.py", "port.py", _module, work, destination)
    except Error as error:
        markup.write(markup.notice(str(error)))
    with row:
        downloads.button("Download test vectors", "vectors.jsonl", _vectors, work)
