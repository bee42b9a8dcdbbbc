"""`solve`: the arguments or input sizes that give a wanted output shape."""

from typing import Any

from stridelens.ops.layers.solving import solutions

from ._api import Explanation


class Answers(list[Explanation]):
    """Explanations, simplest first. Where there are none, `summary` says why and what is near."""

    def __init__(self, found: solutions.Solutions, source: object = None) -> None:
        super().__init__(Explanation(way.layer, source) for way in found.answers)
        self.summary = found.summary


def solve(
    call: object, shape: Any = None, *, output: Any, weight: Any = None, dtype: Any = None
) -> Answers:
    """The layers that give `output`, for a ? in place of integer arguments or axes of a shape."""
    return Answers(solutions.solve(call, shape, weight, dtype, output), call)
