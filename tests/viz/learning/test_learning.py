import pytest

import stridelens
from stridelens.ops.layers.problem import Problem
from stridelens.viz.draw import picture
from stridelens.viz.learning import catalogue, practice, questions
from stridelens.viz.learning.lessons import read_lesson
from stridelens.viz.learning.questions import Question
from stridelens.viz.scene.view import Look, View

LESSONS, FAULTS = catalogue.lessons()
STEPS = [step for lesson in LESSONS.values() for step in lesson.steps]
DROPPING = Problem("nn.MaxPool2d(3, 3, 1, ceil_mode=True)", "1, 1, 6, 8")
FILE = (
    'title = "Mine"\n[[step]]\nquestion = "How long?"\nask = "size"\ncall '
    '= "nn.MaxPool1d(2)"\nshape = [1, 1, 8]\n'
)


def test_nine_lessons_load_and_no_goal_is_met_from_the_start():
    assert (len(LESSONS), FAULTS) == (9, [])
    assert not any(
        questions.judge_parameters(step, step.problem).right for step in STEPS if step.is_goal
    )


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.prompt)
def test_a_concealed_figure_gives_no_answer_away(step):
    chart = picture.draw(picture.subject_of(step.plan(), View()), Look(concealed=True))
    words = " ".join([*[text.text for text in chart.drawing.texts], chart.alt]).lower()
    assert not chart.hover.windows
    assert not any(word in words for word in ("output", "dropped", "padded to", "crop"))


@pytest.mark.parametrize(
    ("question", "given", "words"),
    [
        (Question("", DROPPING, "size"), 3, "Right: 3"),
        (
            Question("", DROPPING, "size"),
            4,
            "documented formula, with no drop: it keeps window 3, which starts in the padding",
        ),
        (Question("", DROPPING, "size", system="paddle"), 3, "what PyTorch gives"),
        (
            Question("", Problem("nn.AvgPool1d(3, 2, 1, True)", "1, 6"), "divisor"),
            3,
            "whole kernel",
        ),
        (
            Question(
                "",
                Problem("F.pad(x, (2, 0), 'reflect')", "1, 5"),
                "value",
                window=(0,),
                values="ramp",
            ),
            3,
            "circular padding",
        ),
        (
            Question("", Problem("nn.Conv1d(1, 1, 4, padding='same')", "1, 8"), "pad-before"),
            2,
            "other side",
        ),
        (
            Question("", Problem("nn.Conv1d(4, 4, 3, groups=2)", "4, 8"), "parameters"),
            24,
            "leaves out the bias",
        ),
    ],
)
def test_an_answer_gets_its_diagnosis(question, given, words):
    assert words in questions.judge_number(question, given).text


def test_every_goal_has_a_solution_to_show():
    drills = (practice.question("ceil-mode", 0, index) for index in range(60))
    assert all(questions.solution(step) for step in (*STEPS, *drills) if step.is_goal)


def test_any_parameters_that_work_are_accepted():
    goal = Question("", DROPPING, "make-drop")
    assert questions.judge_parameters(goal, DROPPING).right
    assert questions.judge_parameters(
        goal, Problem("nn.MaxPool2d(1, 2, ceil_mode=True)", "1, 4, 4")
    ).right
    assert (
        "No window is dropped"
        in questions.judge_parameters(goal, Problem("nn.MaxPool2d(2)", "1, 4, 4")).text
    )


@pytest.mark.parametrize("topic", practice.TOPICS)
def test_practice_is_varied_and_always_answerable(topic):
    asked = [
        practice.question(topic, seed, index)
        for seed in range(10)
        for index in range(practice.ROUND)
    ]
    assert len(set(asked)) > 15
    for question in asked:
        assert (
            question.is_goal or questions.judge_number(question, questions.answer(question)).right
        )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FILE.replace('title = "Mine"', ""), "mine.toml: The field “title” is missing"),
        (
            FILE.replace("question", "qestion"),
            "mine.toml, step 1: The field “qestion” is not known. Did you mean question?",
        ),
        (FILE.replace('"size"', '"sise"'), "“ask”"),
        (FILE.replace('"size"', '"divisor"'), "“ask”"),
        (FILE.replace('"size"', '"make-drop"'), "“vary”"),
        (FILE.replace("MaxPool1d(2)", "MaxPool1d(20)"), "“call” and “shape”"),
        (FILE + "axis = 3", "“axis”"),
        (FILE + "window = [9]", "“window”"),
        (FILE + "text = 4", "“text”"),
        (FILE + "system = 'jax'", "“system”"),
        (FILE + "= =", "not valid TOML"),
        ("format = 2\n" + FILE, "format"),
    ],
)
def test_a_faulty_lesson_names_the_file_and_the_field(tmp_path, text, words):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(stridelens.Error) as error:
        read_lesson(tmp_path / "mine.toml")
    assert words in str(error.value)


def test_a_leaders_folder_adds_lessons_and_a_faulty_file_spoils_no_other(tmp_path, monkeypatch):
    (tmp_path / "10-mine.toml").write_text(FILE, "utf-16", newline="\r\n")
    (tmp_path / "broken.toml").write_text("title = 1")
    monkeypatch.setenv(catalogue.LESSONS_VARIABLE, str(tmp_path))
    lessons, (fault,) = catalogue.lessons()
    assert questions.answer(lessons["mine"].steps[0]) == 4
    assert fault.startswith("broken.toml")
