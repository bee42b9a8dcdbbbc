import contextlib

import pytest

import stridelens
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers import editing
from stridelens.ops.layers.problem import Problem
from stridelens.viz.export import handout
from stridelens.viz.learning import catalogue, numbers
from stridelens.viz.learning.attempts import Attempt
from stridelens.viz.learning.lessons import Lesson, lesson_files, read_lesson
from stridelens.viz.learning.progress import Place, read_place

TITLE = 'title = "Mine"\n[[step]]\n'
FILE = f'{TITLE}question = "How long?"\nask = "size"\ncall = "nn.MaxPool1d(2)"\nshape = [1, 1, 8]\n'
CHOICE = f'{TITLE}question = "Which?"\nchoices = ["Max", "Average"]\n'


def goal(ask, rest):
    return FILE.replace('"size"', f'"{ask}"') + rest


@pytest.fixture
def read(tmp_path):
    def written(text):
        (tmp_path / "mine.toml").write_text(text)
        return read_lesson(tmp_path / "mine.toml").steps[0]

    return written


def test_the_built_in_lessons_load_under_their_released_names():
    assert catalogue.faults() == []
    released = "windows padding dilation ceil-mode divisor same transposed groups frameworks"
    assert list(catalogue.lessons())[:9] == released.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FILE.replace('title = "Mine"', ""), "mine.toml: The field “title” is missing"),
        (
            FILE.replace("question", "qestion"),
            "mine.toml, step 1: The field “qestion” is not known. Did you mean question?",
        ),
        (FILE.replace('ask = "size"', ""), "“ask” is missing"),
        (goal("sise", ""), "“ask”"),
        (goal("divisor", ""), "“ask”"),
        (goal("make-drop", ""), "“vary”"),
        (goal("make-drop", "vary = ['stride']"), "No change to stride was found"),
        (goal("make-size", "vary = ['stride']\ntarget = 9"), "No change to stride was found"),
        (goal("make-size", "vary = [[1]]"), "“vary”"),
        (goal("value", "system = 'onnx-infer-21'"), "gives sizes, and no values"),
        (
            goal("value", "system = 'paddle'").replace("1d(2)", "1d(3, 3, 1, ceil_mode=True)"),
            "cannot type",
        ),
        (
            goal("value", "").replace("MaxPool1d(2)", "Conv1d(99, 1, 3)").replace("1, 8", "99, 8"),
            "takes 297 numbers",
        ),
        (FILE.replace("MaxPool1d(2)", "MaxPool1d(20)"), "“call” and “shape”"),
        (goal("value", "").replace("MaxPool", "MaxUnpool"), "depends on indices"),
        (FILE + "axis = 3", "“axis”"),
        (FILE + "window = [9]", "“window”"),
        (FILE + "text = 4", "“text”"),
        (FILE + "system = 'jax'", "“system”"),
        (FILE + "choices = [3, 5]", "The answer is 4. Add it."),
        (FILE + "choices = ['4', 5]", "give numbers"),
        (FILE + "choices = [4]", "two or more"),
        (FILE + "answer = '4'", "“answer”"),
        (CHOICE, "“answer” is missing"),
        (CHOICE + "answer = 'max'", "Did you mean Max?"),
        (TITLE + "after = 'So.'", "“text” is missing"),
        (FILE + "= =", "not valid TOML"),
        ("format = 2\n" + FILE, "format"),
    ],
)
def test_a_faulty_lesson_names_the_file_and_the_field(read, text, words):
    with pytest.raises(stridelens.Error) as error:
        read(text)
    assert words in str(error.value)


FAMILIES = {(op.framework, op.family): op for op in OPERATORS.values()}


@pytest.mark.parametrize("operator", FAMILIES.values(), ids=str)
def test_any_number_about_any_operator_is_rejected_at_once_or_can_be_shown(read, operator):
    problem, steps = Problem.of(editing.starter(operator, 1)), []
    layer = "".join(f"{key} = '''{text}'''\n" for key, text in vars(problem).items())
    for ask in numbers.NUMBERS:
        with contextlib.suppress(stridelens.Error):
            steps.append(read(f"{TITLE}question = '?'\nask = '{ask}'\n{layer}"))
    assert steps[0].ask == "size"
    for step in steps:
        right = numbers.answer(step)
        assert (
            f"answer is {numbers.shown(right)}." in Attempt.at(step).checked(right + 1).score.text
        )
    assert handout.document(Lesson("", tuple(steps)), False).count(b"<svg") == len(steps)


def test_a_step_can_be_text_alone(read):
    attempt = Attempt.at(read(TITLE + "text = 'Welcome.'"))
    assert attempt.is_revealed and attempt.is_closed and attempt.verdict is None


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [(CHOICE + "answer = 'Max'", "Max", "Average"), (FILE + "choices = [3, 4]", 4, 3)],
)
def test_a_step_can_be_multiple_choice(read, text, right, wrong):
    attempt = Attempt.at(read(text))
    assert attempt.checked(right).verdict.right and not attempt.checked(wrong).verdict.right
    assert str(right) in attempt.shown().verdict.text


def test_every_file_has_a_name_and_numbers_set_the_order(tmp_path):
    for name in ("10-b", "2-b", "11-practice", "3-c", "c"):
        (tmp_path / f"{name}.toml").touch()
    assert [(name, path.stem) for name, path in lesson_files(tmp_path).items()] == [
        ("2-b", "2-b"),
        ("3-c", "3-c"),
        ("b", "10-b"),
        ("practice", "11-practice"),
        ("c", "c"),
    ]


def test_a_leaders_folder_adds_lessons_and_a_faulty_file_affects_no_other(tmp_path, monkeypatch):
    (tmp_path / "10-mine.toml").write_text(FILE, "utf-16", newline="\r\n")
    (tmp_path / "11-broken.toml").write_text("title = 1")
    (tmp_path / "12-practice.toml").write_text(FILE)
    monkeypatch.setenv(catalogue.LESSONS_VARIABLE, str(tmp_path))
    shelf, (fault,) = catalogue.lessons(), catalogue.faults()
    assert numbers.answer(shelf["mine"].steps[0]) == 4
    assert str(fault).startswith("11-broken.toml")
    following = Place("mine").advanced(shelf, 1)
    assert following == read_place({"lesson": "practice"}, shelf)[0]
    assert following.course(shelf).title == "Mine" and following.advanced(shelf, 1).is_practice
