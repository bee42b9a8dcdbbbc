"""What a page needs of the visit: its parts, and room for what it has worked out."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import streamlit as st

from stridelens.viz.state.home import Home, Part

from . import actions, visit

P = TypeVar("P", bound=Part)
T = TypeVar("T")


def load(*kinds: type[Part], settle: Callable[[], None] = lambda: None) -> None:
    """A page starts with this. Its link is made of these parts, and must not be empty.

    `settle` runs after every action, and may bring the parts in line with each other.
    """
    now, query = visit.current(), st.query_params.to_dict()

    def settle_quietly() -> None:
        with suppress(Exception):  # the panels meet the same error, and report it
            settle()

    now.address.turn_to(kinds, settle_quietly, query)
    actions.catch_up(now)


def home() -> Home:
    return visit.current().home


def current(kind: type[P]) -> P:
    part: P = home().parts[kind]
    return part


def scratch() -> dict[str, Any]:
    """For what no link holds and a reload may lose. Unlike Streamlit's, it is safe in a handler."""
    return visit.current().scratch


def cached(name: str, key: object, compute: Callable[[], T]) -> T:
    """The last result under this name, while `key` stays equal. No other user can get it."""
    if name not in scratch() or scratch()[name][0] != key:
        scratch()[name] = key, compute()
    result: T = scratch()[name][1]
    return result


def switch_page(path: str) -> None:
    """For a handler: the page changes once the action has been applied."""
    visit.current().destination = path
