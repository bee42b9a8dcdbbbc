"""A lesson on paper: its questions with room to answer, or the key to them."""

import html
from collections.abc import Iterator

from stridelens.ops.base.wording import code_marked, listed, paragraphs
from stridelens.viz.canvas import svg
from stridelens.viz.canvas.styles import FONT
from stridelens.viz.learning import figures, numbers
from stridelens.viz.learning.attempts import Attempt
from stridelens.viz.learning.lessons import Lesson
from stridelens.viz.learning.questions import Question
from stridelens.viz.scene.view import Look

_LOOK = Look(760, 400, still=True)
_STYLE = """
@page { margin: 16mm; }
body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem; color: #111; background: #fff; }
body { font-size: 11pt; line-height: 1.4; }
@media print { body { max-width: none; margin: 0; padding: 0; } }
h1 { font-size: 18pt; margin: 0; }
h2 { font-size: 12pt; margin: 0; float: left; width: 2.2em; }
section { break-inside: avoid; border-top: 1px solid #bbb; margin-top: 1em; padding-top: 0.7em; }
section > div { margin-left: 2.4em; }
p, ol { margin: 0 0 0.45em; }
code { font-size: 0.92em; overflow-wrap: anywhere; }
svg { display: block; max-width: 100%; max-height: 95mm; width: auto; height: auto; }
.question { font-weight: 700; }
.answer { border-left: 3px solid #111; padding-left: 0.6em; }
.blank { margin-top: 1.6em; width: 65%; border-bottom: 1px solid #111; }
"""


def _figure(attempt: Attempt) -> str:
    question = attempt.current
    if question.model:
        chart = figures.network_chart(question.model, _LOOK, attempt.is_revealed)
    elif question.has_layer:
        view = figures.opening_view(question)
        chart = figures.chart(question, question.plan(), view, _LOOK, attempt.is_revealed)
    else:
        return ""
    return svg.document(chart.drawing, "light", chart.alt, scale=0.8)


def _step(question: Question, with_answer: bool) -> Iterator[str]:
    attempt = Attempt.at(question)
    attempt = attempt.shown() if with_answer and not question.is_text else attempt
    yield from map(paragraphs, (question.text, question.layer_text))
    yield paragraphs(" ".join(numbers.givens(question)))
    yield paragraphs(question.prompt, "question")
    if question.is_goal:
        yield paragraphs(f"You may change {listed((f'`{name}`' for name in question.vary), 'or')}.")
    if question.choices:
        items = (f"<li>{code_marked(numbers.choice_text(each))}</li>" for each in question.choices)
        yield f'<ol type="A">{"".join(items)}</ol>'
    if verdict := attempt.verdict:
        yield paragraphs(verdict.text, "answer")
    if attempt.is_closed:
        yield paragraphs(question.after)
    yield _figure(attempt)
    if not attempt.is_revealed:
        yield paragraphs("Answer:", "blank")


def document(lesson: Lesson, with_answers: bool) -> bytes:
    """One HTML file with no script, which a browser prints or saves as PDF."""
    title = html.escape(f"{lesson.title}: answer key" if with_answers else lesson.title)
    sections = (
        f"<section><h2>{number}.</h2><div>{''.join(_step(step, with_answers))}</div></section>"
        for number, step in enumerate(lesson.steps, 1)
    )
    lines = [
        '<!doctype html><html><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}body {{ font-family: {FONT}; }}</style></head>",
        f"<body><h1>{title}</h1>",
        "" if with_answers else paragraphs("Name:", "blank"),
        *sections,
        "</body></html>\n",
    ]
    return "\n".join(lines).encode()
