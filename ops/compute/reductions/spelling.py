"""Writing out a window's terms, however many it has."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from stridelens.ops.base.wording import added, factor, number

MOST_TERMS = 27  # a whole 3 × 3 × 3 or 5 × 5 window
_FIRST_TERMS = 5

Term = TypeVar("Term")


def needed(values: Sequence[float]) -> Sequence[float]:
    """Few enough to work on, and spelled the same as all of them."""
    return values if len(values) <= MOST_TERMS else [*values[:MOST_TERMS], values[-1]]


def spelled(terms: Sequence[Term], write: Callable[[Term], str], separator: str) -> str:
    """Every term, or the first few and the last."""
    if len(terms) <= MOST_TERMS:
        return separator.join(map(write, terms))
    return separator.join([*map(write, terms[:_FIRST_TERMS]), "…", write(terms[-1])])


def in_a_list(values: Sequence[float]) -> str:
    return spelled(values, number, ", ")


def as_a_sum(values: Sequence[float]) -> str:
    if len(values) <= MOST_TERMS:
        return added(values)
    return f"{added(values[:_FIRST_TERMS])} + … + {factor(values[-1])}"


@lru_cache(maxsize=4096)
def _product(pair: tuple[float, float]) -> str:
    return f"{factor(pair[0])}·{factor(pair[1])}"


def as_products(left: Sequence[float], right: Sequence[float]) -> str:
    return spelled(list(zip(needed(left), needed(right), strict=True)), _product, " + ")
