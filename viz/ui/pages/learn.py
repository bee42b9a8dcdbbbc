"""The Learn page: lessons, practice and the presenter view. The link holds the place."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.errors import suggestion
from stridelens.ops.base.wording import excerpt
from stridelens.viz.learning import catalogue, practice
from stridelens.viz.learning.lessons import Lesson
from stridelens.viz.learning.questions import Question, Verdict
from stridelens.viz.ui.panels import question
from stridelens.viz.ui.panels.question import Attempt
from stridelens.viz.ui.runtime import address, components, stale_values
from stridelens.viz.ui.widgets import inputs, markup

_PRACTICE = "practice"


@dataclass(frozen=True)
class Place:
    """`step` counts from 1, as the link shows it."""

    lesson: str
    step: int = 1
    topic: str = "mixed"
    seed: int = 1
    presenting: bool = False

    def query(self) -> dict[str, str]:
        where = (
            {"practice": self.topic, "seed": str(self.seed)}
            if self.lesson == _PRACTICE
            else {"lesson": self.lesson}
        )
        return where | {"step": str(self.step)} | ({"present": "1"} if self.presenting else {})


@dataclass
class Progress:
    """Attempts are kept for one lesson or one round at a time."""

    place: Place
    attempts: dict[int, Attempt] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    written_link: dict[str, str] | None = None

    def go(self, **changes: Any) -> None:
        if changes.keys() & {"lesson", "topic", "seed"}:
            self.attempts, changes = {}, {"step": 1} | changes
        self.place, self.faults, self.written_link = replace(self.place, **changes), [], None

    def attempt(self, asked: Question) -> Attempt:
        step = self.place.step
        if step not in self.attempts or self.attempts[step].question != asked:
            self.attempts[step] = Attempt.at(asked)
        return self.attempts[step]


def _from_link(query: dict[str, str], lessons: dict[str, Lesson]) -> Progress:
    faults, place = [], Place(next(iter(lessons)), presenting=query.get("present") == "1")
    for key, known in (("lesson", list(lessons)), ("practice", practice.TOPICS)):
        if key in query and query[key] not in known:
            faults.append(
                f"The link's {key} {excerpt(query[key])} does not "
                f"exist.{suggestion(query[key], known)} Choose one in the sidebar."
            )
        elif key in query:
            place = (
                replace(place, lesson=query[key])
                if key == "lesson"
                else replace(place, lesson=_PRACTICE, topic=query[key])
            )
    for key in ("step", "seed"):
        text = query.get(key, "1")
        if text.isascii() and text.isdigit() and len(text) < 10:
            place = replace(place, **{key: int(text)})  # type: ignore[arg-type]
        else:
            faults.append(f"The link's {key} {excerpt(text)} is not a whole number, so 1 is used.")
    return Progress(place, faults=faults)


def _load(lessons: dict[str, Lesson]) -> Progress:
    query, progress = address.query(), st.session_state.get("progress")
    opened = bool(query.keys() & {"lesson", "practice"})
    gone = progress and progress.place.lesson not in (*lessons, _PRACTICE)
    if progress is None or gone or (opened and address.was_changed_by_user(progress.written_link)):
        progress = st.session_state["progress"] = _from_link(query, lessons)
    assert isinstance(progress, Progress)
    return progress


def _sidebar(progress: Progress, lessons: dict[str, Lesson]) -> None:
    place = progress.place
    titles = {
        name: f"{number}. {lesson.title}"
        for number, (name, lesson) in enumerate(lessons.items(), 1)
    }
    with st.sidebar:
        inputs.select(
            "Lesson",
            "lesson",
            titles | {_PRACTICE: "Practice"},
            place.lesson,
            lambda name: progress.go(lesson=name),
        )
        if place.lesson == _PRACTICE:
            topics = {topic: topic.replace("-", " ") for topic in practice.TOPICS}
            inputs.select(
                "Topic", "topic", topics, place.topic, lambda topic: progress.go(topic=topic)
            )
            text = "Everyone with the same topic and number gets the same questions."
            inputs.integer(
                "Quiz number",
                "quiz",
                place.seed,
                0,
                lambda seed: progress.go(seed=seed),
                limits.SIZE.most - 1,
                help=text,
            )
        with st.container(horizontal=True):
            st.button(
                "Present",
                on_click=lambda: progress.go(presenting=True),
                help="Large type for a projector. Arrow keys step; Esc leaves.",
            )
            markup.copy_link_button()


def _steps(place: Place, lessons: dict[str, Lesson]) -> tuple[str, list[Question]]:
    if place.lesson == _PRACTICE:
        return "Practice", [
            practice.question(place.topic, place.seed, index) for index in range(practice.ROUND)
        ]
    return lessons[place.lesson].title, list(lessons[place.lesson].steps)


def _advance(progress: Progress, lessons: dict[str, Lesson], by: int) -> None:
    """The last step of a lesson leads to the next lesson; that of a round, to the score."""
    place, order = progress.place, [*lessons, _PRACTICE]
    last = practice.ROUND + 1 if place.lesson == _PRACTICE else len(lessons[place.lesson].steps)
    if 1 <= place.step + by <= last:
        progress.go(step=place.step + by)
    elif by > 0 and place.lesson == _PRACTICE:
        progress.go(seed=place.seed + 1)
    elif by > 0:
        progress.go(lesson=order[order.index(place.lesson) + 1])
    elif index := order.index(place.lesson):
        progress.go(lesson=order[index - 1], step=len(lessons[order[index - 1]].steps))


def _slide(progress: Progress, lessons: dict[str, Lesson], message: Any) -> None:
    by, attempt = message["by"], progress.attempts.get(progress.place.step)
    if by == 0:
        progress.go(presenting=False)
    elif attempt and by > 0 and attempt.verdict is None:
        attempt.reveal()
    elif attempt and by < 0 and attempt.verdict:
        del progress.attempts[progress.place.step]
    else:
        _advance(progress, lessons, 1 if by > 0 else -1)


def _score(progress: Progress, asked: list[Question]) -> None:
    right, lines = 0, []
    for step, each in enumerate(asked, 1):
        attempt = progress.attempts.get(step)
        verdict = (attempt.first if attempt else None) or Verdict(False, "Not answered.")
        right += verdict.right
        lines.append(
            markup.paragraph(
                f"{'✗✓'[verdict.right]} {step}. {question.layer_text(each.problem)}. "
                f"{each.prompt} {verdict.text}"
            )
        )
    markup.write(
        '<div class="lesson">', markup.answer(f"Score: {right} of {len(asked)}"), *lines, "</div>"
    )


def _buttons(progress: Progress, lessons: dict[str, Lesson], count: int) -> None:
    place = progress.place
    onward = "Next step"
    if place.step >= count:
        onward = (
            "Next lesson"
            if place.lesson != _PRACTICE
            else "See the score"
            if place.step == count
            else "Another round"
        )
    with st.container(horizontal=True):
        st.button("Previous step", on_click=_advance, args=(progress, lessons, -1))
        st.button(onward, on_click=_advance, args=(progress, lessons, 1))


def page() -> None:
    lessons, faults = catalogue.lessons()
    progress = _load(lessons)
    title, asked = _steps(progress.place, lessons)
    last = len(asked) + (progress.place.lesson == _PRACTICE)
    place = progress.place = replace(progress.place, step=min(max(progress.place.step, 1), last))
    if place.presenting:
        components.style("presenter.css")
        components.mount(
            "page",
            "slides",
            {"slides": True},
            slide=lambda message: _slide(progress, lessons, message),
        )
    else:
        components.page_helpers()
        _sidebar(progress, lessons)
        markup.write(*(markup.notice(fault, "error") for fault in (*progress.faults, *faults)))
    if place.step > len(asked):
        _score(progress, asked)
    else:
        prefix = f"{place.lesson}-{place.topic}-{place.seed}-{place.step}-"
        question.draw(
            progress.attempt(asked[place.step - 1]),
            f"{title} · {place.step} of {len(asked)}",
            prefix,
            place.presenting,
        )
    if not place.presenting:
        _buttons(progress, lessons, len(asked))
    if not progress.faults:
        address.write(place.query())
    progress.written_link = address.query()
    stale_values.stamp()
