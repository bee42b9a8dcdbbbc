"""Where a learner is, and what they have answered."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt
from stridelens.viz.scene.view import View

from . import figures, practice
from .attempts import Attempt
from .lessons import Lesson
from .questions import Question

Shelf = Mapping[str, Lesson | Error]
_MOST_ATTEMPTS = 400


@dataclass(frozen=True)
class Place:
    """With no `lesson`, a practice round. `step` counts from 1, as the link shows it."""

    lesson: str | None
    step: int = 1
    topic: str = "mixed"
    seed: int = 1
    presenting: bool = False

    @property
    def is_practice(self) -> bool:
        return self.lesson is None

    def query(self) -> dict[str, str]:
        where = {"practice": self.topic, "seed": str(self.seed)}
        where = where if self.lesson is None else {"lesson": self.lesson}
        return where | {"step": str(self.step)} | ({"present": "1"} if self.presenting else {})

    @property
    def key(self) -> str:
        """Names the step, however it is shown."""
        return " ".join(map(" ".join, replace(self, presenting=False).query().items()))

    def course(self, shelf: Shelf) -> Lesson | Error:
        if self.lesson is None:
            return practice.round_of(self.topic, self.seed)
        if self.lesson in shelf:
            return shelf[self.lesson]
        hint = suggestion(self.lesson, shelf)
        return Error(f"The lesson {excerpt(self.lesson)} does not exist.{hint}")

    def last_step(self, shelf: Shelf) -> int:
        """A round ends on its score."""
        course = self.course(shelf)
        return len(course.steps) + self.is_practice if isinstance(course, Lesson) else 1

    def advanced(self, shelf: Shelf, by: int) -> "Place":
        """A lesson leads to its neighbours, past any faulty file, and a round to another round."""
        if 1 <= self.step + by <= self.last_step(shelf):
            return replace(self, step=self.step + by)
        if self.is_practice and by > 0:
            return replace(self, seed=self.seed + 1, step=1)
        order = [*(name for name in shelf if isinstance(shelf[name], Lesson)), None]
        if self.lesson not in order or (index := order.index(self.lesson) + by) < 0:
            return self
        other = replace(self, lesson=order[index])
        return replace(other, step=1 if by > 0 else other.last_step(shelf))


def read_place(query: Mapping[str, str], shelf: Shelf) -> tuple[Place, list[str]]:
    """The place that a link names, and what could not be read of it."""
    first = next((name for name in shelf if isinstance(shelf[name], Lesson)), None)
    place, faults = Place(query.get("lesson", first)), []
    if "practice" in query:
        place = Place(None, topic=query["practice"])
    for key in ("seed", "step"):
        text = query.get(key, "1")
        if text.isascii() and text.isdigit() and len(text) < 10:
            number: dict[str, Any] = {key: int(text)}
            place = replace(place, **number)
        else:
            faults.append(f"The link's {key} {excerpt(text)} is not a whole number, so 1 is used.")
    step = min(max(place.step, 1), place.last_step(shelf))
    if step != place.step and isinstance(place.course(shelf), Lesson):
        faults.append(f"There is no step {place.step}, so step {step} is shown.")
    return replace(place, step=step, presenting=query.get("present") == "1"), faults


@dataclass
class Progress:
    """Attempts outlive a change of lesson or round. The view belongs to the step on screen."""

    place: Place
    faults: list[str] = field(default_factory=list)
    attempts: dict[str, Attempt] = field(default_factory=dict)
    view: View | None = None

    def go(self, place: Place, faults: list[str] | None = None) -> None:
        self.view = self.view if place.key == self.place.key else None
        self.place, self.faults = place, faults or []

    def attempt(self, place: Place, asked: Question) -> Attempt:
        """An edit of a lesson file starts its step afresh."""
        kept = self.attempts.get(place.key)
        return kept if kept and kept.question == asked else Attempt.at(asked)

    def keep(self, place: Place, attempt: Attempt) -> None:
        if attempt.problem != self.attempt(place, attempt.question).problem:
            self.view = None
        self.attempts.pop(place.key, None)
        self.attempts[place.key] = attempt
        if len(self.attempts) > _MOST_ATTEMPTS:
            del self.attempts[next(iter(self.attempts))]

    def view_of(self, attempt: Attempt) -> View:
        return self.view or figures.opening_view(attempt.current)
