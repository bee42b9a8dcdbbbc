"""The Learn page: lessons, practice and the presenter view. The link holds the place."""

from dataclasses import replace
from typing import Any

import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.viz.export import handout
from stridelens.viz.learning import catalogue, practice
from stridelens.viz.learning.lessons import Lesson
from stridelens.viz.learning.progress import Place, Progress, Shelf
from stridelens.viz.ui.panels import question
from stridelens.viz.ui.panels.question import LessonStep
from stridelens.viz.ui.runtime import components, downloads, reruns, session
from stridelens.viz.ui.runtime.binding import action
from stridelens.viz.ui.widgets import inputs, markup

_PRACTICE = "/"  # in the menu of lessons, where no file can have this name
_SLIDE_KEYS = "→ reveal and go on · ← back · P play · Esc leave"


def _go(progress: Progress, **changes: Any) -> None:
    progress.go(replace(progress.place, **changes))


def _advance(progress: Progress, shelf: Shelf, by: int) -> None:
    progress.go(progress.place.advanced(shelf, by))


def _lesson_menu(progress: Progress, shelf: Shelf) -> None:
    def choose(name: str) -> None:
        topic = progress.place.topic if progress.place.topic in practice.TOPICS else "mixed"
        _go(progress, lesson=None if name == _PRACTICE else name, topic=topic, step=1)

    titles = {
        name: f"{number}. {each.title if isinstance(each, Lesson) else f'{name} (faulty file)'}"
        for number, (name, each) in enumerate(shelf.items(), 1)
    }
    chosen = _PRACTICE if progress.place.is_practice else progress.place.lesson
    titles[_PRACTICE] = "Practice"
    inputs.select("Lesson", "lesson", titles, chosen, choose, placeholder="Choose a lesson")


def _menus(progress: Progress, shelf: Shelf) -> None:
    place = progress.place
    _lesson_menu(progress, shelf)
    if place.is_practice:
        topics = {topic: topic.replace("-", " ") for topic in practice.TOPICS}
        inputs.select(
            "Topic",
            "topic",
            topics,
            place.topic,
            lambda name: progress.go(progress.place.new_round(name, progress.place.seed)),
        )
        inputs.integer(
            "Quiz number",
            "quiz",
            place.seed,
            0,
            lambda seed: _go(progress, seed=seed, step=1),
            limits.SIZE.most - 1,
            help="Everyone with the same topic and number gets the same questions.",
        )


def _step(progress: Progress, course: Lesson) -> LessonStep | None:
    """None on the score."""
    place = progress.place
    asked = course.steps[place.step - 1 : place.step]
    return LessonStep(progress, place, asked[0]) if asked else None


def _slide(progress: Progress, shelf: Shelf, by: int) -> None:
    course = progress.place.course(shelf)
    step = _step(progress, course) if isinstance(course, Lesson) else None
    if by == 0:
        _go(progress, presenting=False)
    elif step and by > 0 and not step.attempt.is_revealed:
        step.keep(step.attempt.shown())
    elif step and by < 0 and step.attempt.last:
        step.keep(step.attempt.concealed())
    else:
        _advance(progress, shelf, 1 if by > 0 else -1)


def _score(progress: Progress, course: Lesson) -> None:
    right, lines = 0, []
    for number, asked in enumerate(course.steps, 1):
        verdict = LessonStep(progress, replace(progress.place, step=number), asked).attempt.score
        right += verdict.right
        mark = "✓" if verdict.right else "✗"
        lines.append(f"{mark} {number}. {asked.layer_text}. {asked.prompt} {verdict.text}")
    heading = markup.answer(f"Score: {right} of {len(course.steps)}")
    markup.write('<div class="lesson score">', heading, *map(markup.paragraph, lines), "</div>")


def _onward(place: Place, count: int) -> str:
    if place.step < count:
        return "Next step"
    if not place.is_practice:
        return "Next lesson"
    return "See the score" if place.step == count else "Another round"


def _buttons(progress: Progress, shelf: Shelf, course: Lesson) -> None:
    onward = _onward(progress.place, len(course.steps))
    with st.container(horizontal=True):
        st.button("Previous step", "previous", on_click=action(_advance, progress, shelf, -1))
        st.button(onward, "onward", on_click=action(_advance, progress, shelf, 1))


def _slide_buttons(progress: Progress, shelf: Shelf) -> None:
    """For a touch screen or a mouse. With only a keyboard, they stay out of sight."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="slide-bar"):
        st.html(markup.paragraph(_SLIDE_KEYS, "keys"), width="content")
        for label, by in (("Leave", 0), ("Back", -1), ("Next", 1)):
            st.button(label, f"slide-{by}", on_click=action(_slide, progress, shelf, by))


def _print_menu(place: Place, course: Lesson) -> None:
    stem = place.lesson or f"practice-{place.topic}-{place.seed}"
    with st.popover("Print"):
        downloads.button("Handout", f"{stem}.html", handout.document, course, False)
        downloads.button("Answer key", f"{stem}-key.html", handout.document, course, True)
        st.caption("Open the file in a browser to print it, or to save it as PDF.")


def _side(progress: Progress) -> None:
    place, shelf = progress.place, catalogue.lessons()
    if place.presenting or not isinstance(course := place.course(shelf), Lesson):
        return
    _menus(progress, shelf)
    with st.container(horizontal=True, gap="xsmall"):
        st.button(
            "Present",
            on_click=action(lambda: _go(progress, presenting=True)),
            help="Large type for a projector. Arrow keys step; Esc leaves.",
        )
        markup.copy_link_button()
        _print_menu(place, course)
    if step := _step(progress, course):
        question.draw_in_sidebar(step)


def _course(progress: Progress, shelf: Shelf, course: Lesson) -> None:
    place, step = progress.place, _step(progress, course)
    heading = f"{course.title} · {place.step} of {len(course.steps)}"
    with st.container(), reruns.guarded():
        if step:
            (question.present if place.presenting else question.draw)(step, heading)
        else:
            _score(progress, course)
    if place.presenting:
        _slide_buttons(progress, shelf)
    else:
        _buttons(progress, shelf, course)


def _lesson(progress: Progress) -> None:
    place, shelf = progress.place, catalogue.lessons()
    course = place.course(shelf)
    slides = place.presenting and isinstance(course, Lesson)
    components.listen("slide", lambda by: _slide(progress, shelf, int(by)))
    step = _step(progress, course) if isinstance(course, Lesson) else None
    shown = {
        "step": place.key,
        "slides": slides,
        "revealed": bool(step and step.attempt.is_revealed),
    }
    components.mount("lesson", "lesson-keys", shown)
    markup.write(*(markup.notice(fault, "error") for fault in progress.faults))
    if isinstance(course, Error):
        markup.write(markup.answer("No lesson to show"), markup.notice(str(course), "error"))
        _menus(progress, shelf)
    else:
        _course(progress, shelf, course)


def _settle() -> None:
    progress = session.current(Progress)
    if progress.place.step > (last := progress.place.last_step(catalogue.lessons())):
        _go(progress, step=last)  # a lesson file can lose steps while it is open


def page() -> None:
    session.load(Progress, settle=_settle)
    progress = session.current(Progress)
    components.style("lesson.css", "presenter.css")
    reruns.panel("lesson", lambda: _lesson(progress))
    with st.sidebar:
        reruns.panel("lessons", lambda: _side(progress))
