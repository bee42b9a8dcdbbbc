"""The examples and lessons on offer."""

import os
import tomllib
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from stridelens import assets
from stridelens.ops.base.errors import Error
from stridelens.ops.layers.problem import PROBLEM_KEYS, Problem
from stridelens.ops.operators.request import Request
from stridelens.viz.scene.view import View
from stridelens.viz.state import link
from stridelens.viz.state.study import Model

from .lessons import Lesson, lesson_files, read_lesson

ASSETS = Path(assets.__file__).parent
LESSONS_VARIABLE = "STRIDELENS_LESSONS"


@dataclass(frozen=True)
class Example:
    problem: Problem
    view: View


@cache
def examples() -> dict[str, Example]:
    """By title. The first is what the app opens on."""
    found = {}
    for entry in tomllib.loads((ASSETS / "examples.toml").read_text("utf-8"))["example"]:
        problem = Problem(*(entry.get(key, "") for key in PROBLEM_KEYS))
        found[entry["title"]] = Example(Problem.of(problem.request()), link.read_view(entry))
    return found


@cache
def networks() -> dict[str, Model]:
    """By title. The first is what the Network page opens on."""
    entries = tomllib.loads((ASSETS / "networks.toml").read_text("utf-8"))["example"]
    return {entry["title"]: Model(entry["model"], entry["shape"]) for entry in entries}


@cache
def _titles() -> dict[Problem, str]:
    return {example.problem: title for title, example in examples().items()}


def title_of(request: Request) -> str | None:
    return _titles().get(Problem.of(request))


@lru_cache(maxsize=256)
def _lesson(path: Path, modified: float) -> Lesson | Error:
    """`modified` is part of the cache's key."""
    try:
        return read_lesson(path)
    except Error as error:
        return error


def lessons() -> dict[str, Lesson | Error]:
    """By link name, with its fault in place of a faulty file. Edits show at once."""
    paths = lesson_files(ASSETS / "lessons")
    if folder := os.environ.get(LESSONS_VARIABLE):
        paths |= lesson_files(Path(folder))
    return {
        name: _lesson(path, path.stat().st_mtime) for name, path in paths.items() if path.exists()
    }


def faults() -> list[Error]:
    return [each for each in lessons().values() if isinstance(each, Error)]
