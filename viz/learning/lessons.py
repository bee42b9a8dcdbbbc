"""Reading lesson files. A step that cannot be answered fails on loading, not during a class."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.compute.samples import INPUTS
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import controls
from stridelens.ops.layers.problem import PROBLEM_KEYS, Problem
from stridelens.ops.operators.signature import is_integer, is_integers
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.ops.reading.data import toml
from stridelens.viz.state.study import Model

from . import goals, numbers
from .questions import NO_LAYER, Question

_TEXT_KEYS = ("text", "after", "system", "values", "answer")
_PLAIN_KEYS = ("axis", "target", "shade")
_LIST_KEYS = ("window", "vary", "choices")
_STEP_KEYS = ("question", "ask", "model", *PROBLEM_KEYS, *_TEXT_KEYS, *_PLAIN_KEYS, *_LIST_KEYS)


@dataclass(frozen=True)
class Lesson:
    title: str
    steps: tuple[Question, ...]


def _need(condition: object, field: str, fix: str) -> None:
    if not condition:
        raise Error(f"The field “{field}” is not valid. {fix}")


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        _need(False, field, str(error))


def _need_one_of(value: Any, field: str, known: list[str]) -> None:
    hint = suggestion(str(value), known) or f" Use {listed(known, 'or')}."
    _need(value in known, field, f"It is {excerpt(str(value))}.{hint}")


def _check_goal(question: Question, step: dict[str, Any]) -> None:
    request = question.problem.request()
    names = [row.id for row in controls.rows(request)]
    names += [field.id for field in controls.options(request)]
    _need(question.vary, "vary", f"List what may be changed, from {listed(names)}.")
    for name in question.vary:
        _need_one_of(name, "vary", names)
    sized = question.ask != "make-size" or is_integer(step.get("target"))
    _need(sized, "target", "Give the size to reach.")
    _need(not question.choices, "choices", "A goal is answered with the controls: leave it out.")
    _need(
        goals.solution(question),
        "vary",
        f"No change to {listed(question.vary, 'or')} was found that reaches the goal. "
        "Let more vary, or change the layer or the goal.",
    )


def _check_number(question: Question) -> None:
    with _blaming("ask"):
        right = numbers.answer(question)
        list(numbers.givens(question))
    offered = [each for each in question.choices if isinstance(each, int | float)]
    _need(len(offered) == len(question.choices), "choices", "With “ask”, give numbers.")
    _need(
        not offered or any(numbers.agree(each, right) for each in offered),
        "choices",
        f"The answer is {numbers.shown(right)}. Add it.",
    )


def _check_choice(question: Question) -> None:
    texts = [each for each in question.choices if isinstance(each, str)]
    _need(len(texts) == len(question.choices), "choices", "Put each in quotes, or add “ask”.")
    _need_one_of(question.answer, "answer", texts)


def _check_layer(question: Question) -> None:
    try:
        plan: Plan = question.plan()
    except Error as error:
        raise Error(f"The fields “call” and “shape” give no layer. {error}") from None
    _need(0 not in plan.output_shape, "shape", "Give one whose output is not empty.")
    axis, rank = question.axis_index, plan.rank
    inside = is_integer(axis) and -rank <= axis < rank
    _need(inside, "axis", f"Use a number from {-rank} to {rank - 1}.")
    with _blaming("window"):
        question.window_in(plan)


def _required(step: dict[str, Any]) -> tuple[str, ...]:
    if "ask" in step:
        return ("question", "call")
    if "choices" in step:
        return ("question", "answer")
    return ("ask",) if "question" in step else ("text",)


def _check_fields(step: dict[str, Any]) -> None:
    toml.check_fields(step, _STEP_KEYS, _required(step))
    asks = [*numbers.NUMBERS, *goals.GOALS]
    for key, known in (("ask", asks), ("system", [*SYSTEMS]), ("values", [*INPUTS])):
        if key in step:
            _need_one_of(step[key], key, known)
    _need(is_integers(step.get("window", [])), "window", "Give a list of indices, such as [0, -1].")
    vary, choices = step.get("vary", []), step.get("choices", ["one", "another"])
    named = isinstance(vary, list) and all(isinstance(name, str) for name in vary)
    _need(named, "vary", 'Give a list, such as ["stride"].')
    _need(isinstance(step.get("shade", False), bool), "shade", "Use true or false.")
    _need(is_integer(step.get("target", 0)), "target", "Give the size to reach.")
    distinct = isinstance(choices, list) and len(set(map(str, choices))) == len(choices) > 1
    _need(distinct, "choices", "Give a list of two or more that all differ.")
    authored = "choices" in step and "ask" not in step
    _need(authored or "answer" not in step, "answer", "It goes with “choices” and no “ask”.")


def _model(step: dict[str, Any], problem: Problem) -> Model:
    _need("call" not in step and "ask" not in step, "model", "It goes with no “call” and no “ask”.")
    model = Model(toml.text_field(step, "model"), problem.shape)
    found = model.outcome()
    _need(not isinstance(found, Error), "model", str(found))
    return model


def _question(step: dict[str, Any]) -> Question:
    _check_fields(step)
    options: dict[str, Any] = {key: step[key] for key in _PLAIN_KEYS if key in step}
    options |= {key: toml.text_field(step, key) for key in _TEXT_KEYS if key in step}
    options |= {key: tuple(step[key]) for key in _LIST_KEYS if key in step}
    problem = Problem(*(toml.text_field(step, key) for key in PROBLEM_KEYS))
    if "model" in step:
        options["model"], problem = _model(step, problem), NO_LAYER
    question = Question(toml.text_field(step, "question"), problem, step.get("ask", ""), **options)
    if question.has_layer or question.ask:
        _check_layer(question)
    if question.is_goal:
        _check_goal(question, step)
    elif question.is_number:
        _check_number(question)
    elif question.choices:
        _check_choice(question)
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


def _reading_order(path: Path) -> list[str]:
    """Numbers count as numbers, so 2 comes before 10."""
    return [part.zfill(20) for part in re.split(r"([0-9]+)", path.name.lower())]


def lesson_files(folder: Path) -> dict[str, Path]:
    """By the name that a link uses: the file's, less a leading number that only sets the order."""
    paths = sorted(
        path
        for path in folder.glob("*")
        if path.suffix.lower() == ".toml" and not path.name.startswith(".")
    )
    stems, names = {path.stem for path in paths}, dict[Path, str]()
    for path in paths:
        number, _, rest = path.stem.partition("-")
        short = [rest] if number.isdigit() and rest and rest not in stems else []
        names[path] = next(n for n in (*short, path.stem, path.name) if n not in names.values())
    return {names[path]: path for path in sorted(paths, key=_reading_order)}
