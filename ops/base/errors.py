"""The one error type."""

import difflib
from collections.abc import Iterable


class Error(ValueError):
    """A call that its framework would reject, or input that could not be read.

    `raises` names what the framework would raise. It is None where no framework was reached.
    """

    def __init__(self, message: str, raises: str | None = None) -> None:
        super().__init__(message)
        self.raises = raises


def closest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:80].lower(), by_lower, n=1, cutoff=likeness)
    return by_lower[close[0]] if close else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean …?' for the nearest known word, or nothing."""
    close = closest(word, known)
    return f" Did you mean {close}?" if close else ""
