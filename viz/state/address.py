"""Joining a tab's home to the link in its address bar, to its history and to its reloads."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field

from .home import Home, Homes, Part, Query


@dataclass
class Address:
    """`kinds` are the parts of the page on screen, and `settle` makes them agree.

    A reload starts with a new home. It is `resumed` once the browser has named the one before.
    """

    home: Home = field(default_factory=Home)
    kinds: tuple[type[Part], ...] = ()
    settle: Callable[[], None] = lambda: None
    resumed: bool = False
    written: Query | None = None
    # For each part: the link that it came from, if any, and the part as that link gave it.
    _origins: dict[type[Part], tuple[Query | None, Part]] = field(default_factory=dict)

    def turn_to(
        self, kinds: tuple[type[Part], ...], settle: Callable[[], None], query: Query
    ) -> None:
        """The first page opens its link. A later one takes up the parts as they stand."""
        origin = query if query or not self.kinds else None
        new = [kind for kind in kinds if kind not in self.home.parts or (query and not self.kinds)]
        self.kinds, self.settle = kinds, settle
        if new:
            for kind in new:
                self._open(kind, query)
            settle()
            self._origins |= {kind: (origin, copy.copy(self.home.parts[kind])) for kind in new}

    def go_back(self, query: Query) -> None:
        """The user has moved through the browser's history, to this link."""
        if query:
            for kind in self.kinds:
                self._open(kind, query)

    def resume(self, homes: Homes, secret: str) -> None:
        """What the user has not touched since the reload gives way to the earlier home."""
        self.resumed = True
        untouched = {
            kind: query
            for kind, (query, part) in self._origins.items()
            if self.home.parts[kind] == part
        }
        if earlier := homes.hand_over(secret, self.home):
            for kind, query in untouched.items():
                if query:
                    self._open(kind, query)  # the link may stand for more than it could say
                elif query is None and kind in earlier.parts:
                    self._become(earlier.parts[kind])

    def link(self) -> Query | None:
        """The page's link, now noted in the history. A faulty one stays until something changes."""
        parts = [self.home.parts[kind] for kind in self.kinds]
        if not parts or any(part.faults for part in parts):
            return None
        query = {key: text for part in parts for key, text in part.query().items()}
        for part in parts:
            self.home.record(query, part)
        return query

    def _open(self, kind: type[Part], query: Query) -> None:
        self._become(self.home.recalled(query, kind) or kind.opened(query))

    def _become(self, part: Part) -> None:
        """In place, because the handlers of the last run hold the part."""
        vars(self.home.parts.setdefault(type(part), copy.copy(part))).update(vars(part))
