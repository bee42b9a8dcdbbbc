"""Where a learner is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt
from stridelens.viz.scene.view import View
from stridelens.viz.state.home import Part, Query

from . import catalogue, practice
from .lessons import Lesson

Shelf = Mapping[str, Lesson | Error]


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

    def new_round(self, topic: str, seed: int) -> "Place":
        """The first round from `seed` on that asks no question twice."""
        return replace(self, topic=topic, seed=practice.seed_without_repeats(topic, seed), step=1)

    def advanced(self, shelf: Shelf, by: int) -> "Place":
        """A lesson leads to its neighbours, past any faulty file, and a round to another round."""
        if 1 <= self.step + by <= self.last_step(shelf):
            return replace(self, step=self.step + by)
        if self.is_practice and by > 0:
            return self.new_round(self.topic, self.seed + 1)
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
class Progress(Part):
    """The view belongs to the step on screen, and is None until the learner moves the picture."""

    place: Place
    view: View | None = None

    @classmethod
    def opened(cls, query: Query) -> Self:
        place, faults = read_place(query, catalogue.lessons())
        return cls(place, faults=tuple(faults))

    def query(self) -> Query:
        return self.place.query()

    def go(self, place: Place) -> None:
        self.change(place=place, view=self.view if place.key == self.place.key else None)
