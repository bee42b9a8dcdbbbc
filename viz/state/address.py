"""Joining a tab's home to the link in its address bar, to its history and to its reloads."""

import copy
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from .home import Home, Homes, Part, Query

Kinds = tuple[type[Part], ...]
_MOST_UNDER_WAY = 64


@dataclass
class Address:
    """`kinds` are the parts of the page on screen, and `settle` makes them agree.

    A reload starts with a new home. It is `resumed` once the browser has named the one before.
    """

    home: Home = field(default_factory=Home)
    kinds: Kinds = ()
    settle: Callable[[], None] = lambda: None
    resumed: bool = False
    written: Query | None = None
    # For each part: the link that it came from, if any, and the part as that link gave it.
    _origins: dict[type[Part], tuple[Query | None, Part]] = field(default_factory=dict)
    _recent: deque[tuple[Kinds, Query]] = field(
        default_factory=lambda: deque(maxlen=_MOST_UNDER_WAY)
    )

    def turn_to(self, kinds: Kinds, settle: Callable[[], None], query: Query) -> None:
        """The first page opens its link. A later one takes up the parts as they stand."""
        is_back = bool(self.kinds) and self._is_from_history(query, kinds)
        origin = query if query or not self.kinds else None
        new = [kind for kind in kinds if kind not in self.home.parts or (query and not self.kinds)]
        if not self.kinds:
            self._note(kinds, query)
        if kinds != self.kinds or not query:
            self.written = None
        self.kinds, self.settle = kinds, settle
        if is_back:
            self.go_back(query)
        if new:
            for kind in new:
                self._open(kind, query)
            settle()
            self._origins |= {kind: (origin, copy.copy(self.home.parts[kind])) for kind in new}

    def go_back(self, query: Query) -> None:
        """The user has moved through the browser's history, to this link."""
        if query:
            self._note(self.kinds, query)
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
        self._note(self.kinds, query)
        return query

    def _note(self, kinds: Kinds, query: Query) -> None:
        if not self._recent or self._recent[-1] != (kinds, query):
            self._recent.append((kinds, query))

    def _is_from_history(self, query: Query, kinds: Kinds) -> bool:
        """A recent link may be only a request that crossed a reply. If not, the browser says so."""
        pages = {page for page, link in self._recent if link == query}
        return not pages or (kinds in pages and self.kinds not in pages)

    def _open(self, kind: type[Part], query: Query) -> None:
        self._become(self.home.recalled(query, kind) or kind.opened(query))

    def _become(self, part: Part) -> None:
        """In place, because the handlers of the last run hold the part."""
        vars(self.home.parts.setdefault(type(part), copy.copy(part))).update(vars(part))
