"""Endless questions, the same for everyone who has the same topic and seed."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from functools import lru_cache

from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.layers.problem import Problem

from . import goals
from .lessons import Lesson
from .questions import Question

ROUND = 8
_SIZE = "How long is the output?"


class _Dice:
    """A hash, because `random` may give other numbers in another Python and break shared links."""

    def __init__(self, key: str) -> None:
        self._rolls: Iterator[int] = (
            int.from_bytes(hashlib.sha256(f"{key} {n}".encode()).digest()[:4])
            for n in itertools.count()
        )

    def __call__(self, low: int, high: int) -> int:
        return low + next(self._rolls) % (high - low + 1)

    def pick(self, *choices: str) -> str:
        return choices[self(0, len(choices) - 1)]


def _line(call: str, length: int, channels: int = 1) -> Problem:
    return Problem(call, f"1, {channels}, {length}")


def _windows(roll: _Dice) -> Question:
    problem = _line(f"nn.MaxPool1d({roll(2, 5)}, stride={roll(1, 4)})", roll(7, 16))
    return Question(_SIZE, problem, "size")


def _padding(roll: _Dice) -> Question:
    if roll(0, 1):
        call = f"nn.Conv1d(1, 1, {roll(2, 5)}, stride={roll(1, 3)}, padding={roll(1, 2)})"
        return Question(_SIZE, _line(call, roll(6, 14)), "size")
    call = (
        f"F.pad(x, ({roll(2, 3)}, {roll(0, 2)}), "
        f'mode="{roll.pick("reflect", "replicate", "circular")}")'
    )
    return Question(
        "What is the output's first value?", _line(call, roll(5, 9)), "value", window=(0,)
    )


def _dilation(roll: _Dice) -> Question:
    call = f"nn.Conv1d(1, 1, {roll(2, 4)}, stride={roll(1, 2)}, dilation={roll(2, 3)})"
    return Question(_SIZE, _line(call, roll(11, 18)), "size")


def _rounded_up(roll: _Dice, kind: str, extra: str = "") -> Problem:
    kernel = roll(2, 4)
    call = (
        f"nn.{kind}Pool1d({kernel}, stride={roll(2, 4)}, padding={roll(0, kernel // 2)}, "
        f"ceil_mode=True{extra})"
    )
    return _line(call, roll(5, 14))


def _dropping(roll: _Dice) -> Problem:
    problems = (_rounded_up(roll, "Max") for _ in itertools.count())
    return next(problem for problem in problems if problem.layer().plan.axes[0].dropped)


def _ceil_mode(roll: _Dice) -> Question:
    kind = roll(0, 3)
    if kind == 0:
        prompt = "Make the last window drop."
        return Question(
            prompt, _rounded_up(roll, "Max"), "make-drop", vary=("input size", "stride", "padding")
        )
    return Question(_SIZE, _rounded_up(roll, "Max") if kind == 1 else _dropping(roll), "size")


def _divisor(roll: _Dice) -> Question:
    problem = _rounded_up(roll, "Avg", f", count_include_pad={bool(roll(0, 1))}")
    return Question("What is the sum of the last window divided by?", problem, "divisor")


def _same(roll: _Dice) -> Question:
    call = f'nn.Conv1d(1, 1, {2 * roll(1, 3)}, padding="same", dilation={roll(1, 3)})'
    side = roll.pick("before", "after")
    return Question(
        f"How many cells of padding go {side} the input?", _line(call, roll(8, 12)), f"pad-{side}"
    )


def _transposed(roll: _Dice) -> Question:
    stride = roll(2, 3)
    call = (
        f"nn.ConvTranspose1d(1, 1, {roll(2, 4)}, stride={stride}, padding={roll(0, 1)}, "
        f"output_padding={roll(0, stride - 1)})"
    )
    return Question(_SIZE, _line(call, roll(3, 6)), "size")


def _groups(roll: _Dice) -> Question:
    groups = roll(2, 4)
    channels = groups * roll(1, 3)
    problem = _line(
        f"nn.Conv1d({channels}, {groups * roll(1, 2)}, {roll(2, 3)}, groups={groups})", 8, channels
    )
    if roll(0, 1):
        return Question("How many input channels feed one output channel?", problem, "inputs")
    return Question("How many parameters does the layer have?", problem, "parameters")


def _frameworks(roll: _Dice) -> Question:
    systems = {
        "paddle": "Paddle",
        "onnxruntime": "ONNX Runtime",
        "onnx-infer-21": "ONNX shape inference at opset 21",
    }
    system = roll.pick(*systems)
    return Question(
        f"How long is the output according to {systems[system]}?",
        _dropping(roll),
        "size",
        system=system,
    )


_MAKERS: dict[str, Callable[[_Dice], Question]] = {
    "windows": _windows,
    "padding": _padding,
    "dilation": _dilation,
    "ceil-mode": _ceil_mode,
    "divisor": _divisor,
    "same": _same,
    "transposed": _transposed,
    "groups": _groups,
    "frameworks": _frameworks,
}
TOPICS = ("mixed", *_MAKERS)


def question(topic: str, seed: int, index: int) -> Question:
    roll = _Dice(f"{topic} {seed} {index}")
    make = _MAKERS[roll.pick(*_MAKERS) if topic == "mixed" else topic]
    candidates = (make(roll) for _ in itertools.count())
    return next(q for q in candidates if not (q.is_goal and goals.judge(q, q.problem).right))


@lru_cache(maxsize=64)
def round_of(topic: str, seed: int) -> Lesson | Error:
    if topic not in TOPICS:
        hint = suggestion(topic, TOPICS) or f" The topics are {listed(TOPICS)}."
        return Error(f"The practice topic {excerpt(topic)} does not exist.{hint}")
    return Lesson(
        f"Practice: {topic.replace('-', ' ')}, quiz {seed}",
        tuple(question(topic, seed, index) for index in range(ROUND)),
    )


def seed_without_repeats(topic: str, seed: int) -> int:
    """The first from `seed` on whose questions all differ.

    A seed's questions can never change, since links hold it, so the app passes over the others.
    """
    while isinstance(found := round_of(topic, seed), Lesson) and len(set(found.steps)) < ROUND:
        seed += 1
    return seed
