"""Reading lesson files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.compute.samples import INPUTS
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import controls
from stridelens.ops.layers.problem import PROBLEM_KEYS, Problem
from stridelens.ops.operators.signature import is_integer, is_integers
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.ops.reading.data import toml

from .questions import GOALS, NUMBERS, Question, answer

_TEXT_KEYS = ("text", "after", "system", "values")
_STEP_KEYS = (
    "question",
    "ask",
    *PROBLEM_KEYS,
    *_TEXT_KEYS,
    "axis",
    "window",
    "target",
    "vary",
    "shade",
)


@dataclass(frozen=True)
class Lesson:
    title: str
    steps: tuple[Question, ...]


def _need(condition: object, field: str, fix: str) -> None:
    if not condition:
        raise Error(f"The field “{field}” is not valid. {fix}")


def _need_one_of(value: Any, field: str, known: list[str]) -> None:
    _need(
        value in known,
        field,
        f"It is {excerpt(str(value))}."
        + (suggestion(str(value), known) or f" Use {listed(known, 'or')}."),
    )


def _check_against_layer(question: Question, plan: Plan, step: dict[str, Any]) -> None:
    rank, axis, window = plan.rank, question.axis, question.window
    _need(
        is_integer(axis) and -rank <= axis < rank,
        "axis",
        f"Use a number from {-rank} to {rank - 1}.",
    )
    inside = len(window) == rank and all(
        -n <= i < n for i, n in zip(window, plan.counts, strict=True)
    )
    _need(inside or not window, "window", f"Give an index for each axis, within {plan.counts}.")
    request = question.problem.request()
    names = [
        *(row.id for row in controls.rows(request)),
        *(field.id for field in controls.options(request)),
    ]
    for name in question.vary:
        _need_one_of(name, "vary", names)
    _need(
        question.vary or not question.is_goal,
        "vary",
        f"List what may be changed, from {listed(names)}.",
    )
    _need(
        question.ask != "make-size" or is_integer(step.get("target")),
        "target",
        "Give the size to reach.",
    )
    if not question.is_goal:
        try:
            limits.SCREEN_WORK.check(plan.taps_per_output)
            answer(question)
        except Error as error:
            _need(False, "ask", str(error))


def _question(step: dict[str, Any]) -> Question:
    toml.check_fields(step, _STEP_KEYS, required=("question", "ask", "call"))
    for key, known in (("ask", [*NUMBERS, *GOALS]), ("system", [*SYSTEMS]), ("values", [*INPUTS])):
        if key in step:
            _need_one_of(step[key], key, known)
    _need(is_integers(step.get("window", [])), "window", "Give a list of indices, such as [0, -1].")
    _need(isinstance(step.get("vary", []), list), "vary", 'Give a list, such as ["stride"].')
    _need(isinstance(step.get("shade", False), bool), "shade", "Use true or false.")
    question = Question(
        toml.text_field(step, "question"),
        Problem(*(toml.text_field(step, key) for key in PROBLEM_KEYS)),
        step["ask"],
        window=tuple(step.get("window", ())),
        vary=tuple(step.get("vary", ())),
        **{key: toml.text_field(step, key) for key in _TEXT_KEYS if key in step},  # type: ignore[arg-type]
        **{key: step[key] for key in ("axis", "target", "shade") if key in step},
    )
    try:
        plan = question.plan()
    except Error as error:
        raise Error(f"The fields “call” and “shape” give no layer. {error}") from None
    _need(0 not in plan.output_shape, "shape", "Give one whose output is not empty.")
    _check_against_layer(question, plan, step)
    return question


def read_lesson(path: Path) -> Lesson:
    place = path.name
    try:
        table = toml.read_toml(path)
        toml.check_fields(table, ("title", "step"), required=("title",))
        title, steps = toml.text_field(table, "title"), []
        for number, step in enumerate(toml.entries(table, "step"), 1):
            place = f"{path.name}, step {number}"
            steps.append(_question(step))
    except Error as error:
        raise Error(f"{place}: {error}") from None
    return Lesson(title, tuple(steps))


def lesson_files(folder: Path) -> dict[str, Path]:
    """By the name that a link uses: the file's, less a leading number that only sets the order."""
    paths = sorted(
        path
        for path in folder.glob("*")
        if path.suffix.lower() == ".toml" and not path.name.startswith(".")
    )
    found: dict[str, Path] = {}
    for path in paths:
        number, _, rest = path.stem.partition("-")
        name = rest if number.isdigit() and rest and rest not in found else path.stem
        found[name] = path
    return found
