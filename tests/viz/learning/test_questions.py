import re
from dataclasses import replace

import pytest

from stridelens.ops.layers.problem import Problem
from stridelens.viz.learning import catalogue, figures, goals, numbers, practice, reasons
from stridelens.viz.learning.attempts import Attempt
from stridelens.viz.learning.progress import Place, read_place
from stridelens.viz.learning.questions import Question
from stridelens.viz.scene.view import Look

STEPS = {
    f"{lesson}.{step}": question
    for lesson, each in enumerate(catalogue.lessons().values(), 1)
    for step, question in enumerate(each.steps, 1)
}
DROPPING = Problem("nn.MaxPool2d(3, 3, 1, ceil_mode=True)", "1, 1, 6, 8")


def asking(ask, call, shape, **options):
    return Question("", Problem(call, shape), ask, **options)


def concealed(question):
    view = figures.opening_view(question)
    chart = figures.chart(question, question.plan(), view, Look(), revealed=False)
    return chart, " ".join([*(text.text for text in chart.drawing.texts), chart.alt]).lower()


@pytest.mark.parametrize("name", [name for name, step in STEPS.items() if step.ask])
def test_a_concealed_figure_gives_no_answer_away(name):
    chart, words = concealed(STEPS[name])
    assert not chart.hover.windows
    assert not any(word in words for word in ("output", "dropped", "padded to", "crop"))


@pytest.mark.parametrize("ask", ["pad-before", "pad-after"])
def test_a_question_about_padding_draws_none(ask):
    assert "padding" in concealed(asking("size", "nn.Conv1d(1, 1, 3, padding=2)", "1, 8"))[1]
    assert "padding" not in concealed(asking(ask, "nn.Conv1d(1, 1, 3, padding=2)", "1, 8"))[1]


SHOWN = {
    "1.3": "stride=2",
    "4.3": "stride=(2, 4)",
    "7.3": "output_padding=1",
    "10.3": "an input of (1, 1, 9)",
    "11.2": "kernel_size=4",
}


@pytest.mark.parametrize("name", [name for name, step in STEPS.items() if step.is_goal])
def test_show_me_passes_by_changing_what_the_step_is_about(name):
    attempt = Attempt.at(STEPS[name])
    assert not attempt.checked().verdict.right
    assert attempt.shown().verdict.text.startswith(f"One way is {SHOWN[name]}. ")
    assert attempt.shown().checked().verdict.right
    assert not attempt.shown().checked().score.right


def test_a_missed_goal_stays_open():
    attempt = Attempt.at(STEPS["7.3"]).checked()
    assert not attempt.is_closed and attempt.shown().is_closed
    assert not attempt.shown().edited(attempt.problem).is_closed


# Every reason that a built-in step offers, each checked against its layer.
REASONS = {
    "1.1": {3: "+ 1", 5: "ceil is used", 8: "taken to be 1"},
    "1.2": {1: "+ 1", 3: "ceil is used", 4: "parameters are swapped", 6: "taken to be 1"},
    "2.1": {6: "padding is ignored", 7: "one side only"},
    "2.2": {0: "constant", 13: "circular", 22: "replicate"},
    "2.3": {5: "crop is ignored", 7: "other order, or if a crop is taken", 8: "axes are swapped"},
    "3.1": {3: "number of kernel elements", 9: "a gap after"},
    "3.2": {3: "the kernel size", 4: "d·k", 6: "dilation is ignored", 9: "taken to be 1"},
    "4.1": {3: "floor is used", 6: "taken to be 1"},
    "4.2": {4: "no drop", 8: "taken to be 1"},
    "5.1": {4: "only the input"},
    "5.2": {1: "only the input", 9: "whole kernel"},
    "6.1": {2: "other side", 3: "both sides"},
    "6.2": {1: "other side"},
    "7.1": {6: "taken to be 1", 8: "only multiplied"},
    "7.2": {4: "to be 1", 8: "one side only", 9: "padding is ignored", 11: "padding is added"},
    "8.1": {2: "number of groups", 6: "every input channel"},
    "8.2": {36: "the bias", 148: "ignores the groups"},
    "8.3": {2: "axes are swapped", 4: "no drop", 6: "taken to be 1"},
    "9.1": {3: "what PyTorch gives"},
    "9.2": {1: "only the input", 2: "what PyTorch gives"},
    "10.1": {2: "a part, rounded", 3: "a part, rounded"},
    "10.2": {},
    "10.4": {},
    "11.1": {2: "one axis only", 9: "number of kernel elements"},
    "11.4": {},
}


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name, step in STEPS.items() if step.is_number])
def test_each_reason_is_true_of_its_layer(name):
    step = STEPS[name]
    wrong = (given for given in range(-20, 170) if given != numbers.answer(step))
    offered = {given: why for given in wrong if (why := reasons.reason(step, given))}
    assert offered.keys() == REASONS[name].keys()
    assert all(REASONS[name][given] in why for given, why in offered.items())


@pytest.mark.parametrize(
    ("question", "given", "words"),
    [
        (Question("", DROPPING, "size"), 3, "Right: 3"),
        (Question("", DROPPING, "size"), 4, "it keeps window 3, which starts in the padding"),
        (asking("divisor", "nn.AvgPool1d(3, 2, 1, True)", "1, 6"), 3, "whole kernel"),
        (
            asking("divisor", "nn.AvgPool1d(3, 2, 1, False, False)", "1, 6", window=(0,)),
            3,
            "That counts the padding.",
        ),
        (
            asking("divisor", "nn.AvgPool2d(2, divisor_override=3)", "1, 4, 4"),
            4,
            "which divisor_override replaces. The answer is 3. The window has 4 input cells. "
            "The divisor is 3: divisor_override sets it.",
        ),
        (
            asking("value", "F.pad(x, (2, 0), 'reflect')", "1, 5", window=(0,), values="ramp"),
            3,
            "circular padding",
        ),
        (asking("inputs", "nn.Conv1d(4, 4, 3)", "4, 8"), 1, "Not 1. The answer is 4."),
        (asking("size", "keras.layers.MaxPool1D(3, 2, 'same')", "1, 9, 1"), 4, "rounded down"),
        (
            asking("size", "nn.MaxPool1d(3, 2)", "1, 8", system="tensorflow-same"),
            3,
            "That is what PyTorch gives. The answer is 4. Target size: ⌈8 / 2⌉ = 4.",
        ),
        (asking("value", "nn.AvgPool1d(3)", "1, 3003", values="ramp"), 3001.1, "Not 3001.1."),
    ],
)
def test_an_answer_gets_its_diagnosis(question, given, words):
    assert words in Attempt.at(question).checked(given).verdict.text


def test_another_systems_size_is_worked_out():
    assert numbers.working(STEPS["9.1"]) == (
        "Rounding up gives ⌈(8 + 2·1 − 3) / 3⌉ + 1 = 4. "
        "The last window starts at 8, after the input, but Paddle keeps it."
    )


def test_the_verdict_follows_the_layer_on_screen():
    answered = Attempt.at(STEPS["2.2"]).checked(16)
    assert answered.verdict.right and "reflect" in answered.verdict.text and answered.is_closed
    changed = answered.edited(Problem('F.pad(x, (2, 1), mode="replicate")', "1, 1, 6"))
    assert "The answer is 22." in changed.verdict.text and "reflect" not in changed.verdict.text
    assert not changed.is_closed and changed.score.right and changed.checked(22).verdict.right
    assert changed.edited(answered.problem).verdict == answered.verdict
    rejected = answered.edited(Problem('F.pad(x, (9, 1), mode="reflect")', "1, 1, 6"))
    assert "PyTorch raises" in rejected.verdict.text


def test_any_parameters_that_work_are_accepted():
    goal = Question("", DROPPING, "make-drop")
    assert goals.judge(goal, Problem("nn.MaxPool2d(1, 2, ceil_mode=True)", "1, 4, 4")).right
    assert "No window is dropped" in goals.judge(goal, Problem("nn.MaxPool2d(2)", "1, 4, 4")).text


@pytest.mark.parametrize(
    ("call", "target", "vary", "found"),
    [
        ("nn.MaxPool1d(2)", 112, ("input size",), ("nn.MaxPool1d(2)", "1, 224")),
        ("nn.Conv1d(1, 1, 3)", 100, ("padding",), ("nn.Conv1d(1, 1, 3, padding=46)", "1, 10")),
        ("nn.MaxPool1d(3)", 4, ("ceil_mode",), ("nn.MaxPool1d(3, ceil_mode=True)", "1, 10")),
        (
            "nn.Conv1d(1, 1, 3)",
            101,
            ("padding", "kernel_size"),
            ("nn.Conv1d(1, 1, 2, padding=46)", "1, 10"),
        ),
    ],
)
def test_a_size_is_reached_however_far(call, target, vary, found):
    goal = asking("make-size", call, "1, 10", target=target, vary=vary)
    assert goals.solution(goal) == Problem(*found)


def test_all_read_means_every_axis_unless_one_is_named():
    goal = asking("make-all-read", "nn.MaxPool2d(2)", "1, 5, 4", vary=("input size",))
    assert "on the height axis" in goals.judge(goal, goal.problem).text
    assert goals.judge(replace(goal, axis=1), goal.problem).right
    both = replace(goal, problem=Problem("nn.MaxPool2d(2)", "1, 5, 7"))
    assert [int(size) % 2 for size in goals.solution(both).shape.split(",")[1:]] == [0, 0]


def _lists(question):
    text = " ".join(numbers.givens(question)).replace("−", "-")
    bias = re.search(r"bias is (\d+)", text)
    return [eval(each) for each in re.findall("`(.*?)`", text)], int(bias[1]) if bias else 0


def test_a_value_can_be_worked_out_from_what_is_given():
    one = asking("value", "nn.Conv1d(1, 1, 3)", "1, 1, 8", values="ramp", window=(2,))
    (kernel,), bias = _lists(one)
    assert numbers.answer(one) == 2 * kernel[0] + 3 * kernel[1] + 4 * kernel[2] + bias
    several = asking("value", "nn.Conv2d(3, 2, 2)", "1, 3, 4, 4")
    (read, weights), bias = _lists(several)
    products = (
        x * w for pair in zip(read, weights, strict=True) for x, w in zip(*pair, strict=True)
    )
    assert numbers.answer(several) == sum(products) + bias
    assert "Two decimal places" in "".join(
        numbers.givens(asking("value", "nn.AvgPool1d(3)", "1, 9"))
    )


def test_the_figure_of_a_long_input_shows_the_window_asked_about():
    question = asking("value", "nn.MaxPool1d(2)", "1, 900", values="ramp", window=(200,))
    assert " 400 401 " in concealed(question)[1]


@pytest.mark.parametrize("name", [name for name in STEPS if STEPS[name].is_goal])
def test_a_goals_introduction_goes_once_the_goal_is_met(name):
    attempt = Attempt.at(STEPS[name])
    assert attempt.introduction == attempt.checked().introduction == STEPS[name].text
    assert not attempt.shown().introduction
    assert attempt.shown().edited(STEPS[name].problem).introduction


@pytest.mark.parametrize("topic", practice.TOPICS)
def test_no_round_that_the_app_picks_repeats_a_question(topic):
    place = Place(None, topic=topic)
    for _ in range(12):
        assert len(set(place.course({}).steps)) == practice.ROUND
        place = replace(place, step=practice.ROUND + 1).advanced({}, 1)
    assert place.seed > 12


def test_a_link_keeps_its_round_even_with_a_repeat():
    place, _ = read_place({"practice": "groups", "seed": "2"}, {})
    assert len(set(place.course({}).steps)) < practice.ROUND
    assert place.new_round("groups", 2).seed == 3
