"""Keeping deep recursion quick.

CPython keeps frames in small blocks, and frees a block as soon as its first frame returns. An
interpreter that goes up and down across such an edge spends a fifth of its time on page faults.
"""

from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def call(function: Callable[[], _Result]) -> _Result:
    """This frame asks for a large block, and the frames below it use what is left of that."""
    return function()


call.__code__ = call.__code__.replace(co_stacksize=2**15)
