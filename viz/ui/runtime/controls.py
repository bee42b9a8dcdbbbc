"""Telling a user's edit from a value that their browser has not replaced yet.

Every message from the browser carries the value of every widget. One sent before the last reply
arrived still has values that the server has since changed, and taking those for edits would undo
the change. So replies are numbered, and each message says which revision the browser has seen.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Handler = Callable[[Any], object]
_MOST_REMEMBERED = 32


@dataclass
class Control:
    """One widget. `values` are those it has been given, each with its revision, oldest first."""

    panel: str
    on_change: Handler
    goes_first: bool = False
    was_edited: bool = False
    values: list[tuple[int, Any]] = field(default_factory=list)

    def possible(self, seen: int) -> list[Any]:
        """What it may be showing if the user has left it alone. A reply can be half delivered."""
        arrived = [value for revision, value in self.values if revision <= seen]
        return arrived[-1:] + [value for _, value in self._under_way(seen)]

    def is_settled_on(self, value: Any, seen: int) -> bool:
        possible = self.possible(seen)
        return bool(possible) and all(each == value for each in possible)

    def note_sent(self, value: Any, revision: int) -> None:
        self.values = [*self.values[-_MOST_REMEMBERED:], (revision, value)]

    def note_edited(self, value: Any, seen: int) -> None:
        """A reply that is under way will overwrite the edit, which then has to be sent back."""
        self.values, self.was_edited = [(seen, value), *self._under_way(seen)], True

    def _under_way(self, seen: int) -> list[tuple[int, Any]]:
        return [(revision, value) for revision, value in self.values if revision > seen]
