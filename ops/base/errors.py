"""The one error type."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stridelens.ops.geometry.plan import Plan


class Error(ValueError):
    """A call that its framework would refuse, or input that could not be read.

    `raises` names what the framework would raise. It is None where no framework was reached.
    """

    def __init__(self, message: str, raises: str | None = None) -> None:
        super().__init__(message)
        self.raises = raises


class DrawableError(Error):
    """A refusal whose geometry can still be drawn."""

    plan: Plan


def closest(word: str, known: Iterable[str]) -> str | None:
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:80].lower(), by_lower, n=1, cutoff=0.6)
    return by_lower[close[0]] if close else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean …?' for the nearest known word, or nothing."""
    close = closest(word, known)
    return f" Did you mean {close}?" if close else ""
