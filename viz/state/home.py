"""The one home of what a user has entered in a browser tab, and the homes that a server keeps."""

import copy
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar

Query = dict[str, str]
# A link with this key leaves something out, and only its author's home has the rest.
KEPT = "kept"
WITHDRAWN = "Your edit is kept. The fix was for the earlier text, so it was not applied."

_MOST_ENTRIES = 300
_MOST_HOME_BYTES = 128 * 2**20
_MOST_SERVER_BYTES = 512 * 2**20
_ENTRY_BYTES = 4096  # a generous guess at a value without its arrays and texts
_IDLE_SECONDS = 24 * 3600


@dataclass
class Part:
    """Something that a page works on. By default each field is a text, and a link's parameter.

    Its fields hold values that never change, so that a shallow copy is a snapshot. `faults` say
    what could not be read from a link.
    """

    faults: tuple[str, ...] = field(default=(), kw_only=True)

    @classmethod
    def opened(cls, query: Query) -> Self:
        return cls(**{name: query[name] for name in cls.link_keys() if name in query})  # type: ignore[arg-type]

    def query(self) -> Query:
        return {name: text for name in self.link_keys() if (text := getattr(self, name))}

    def change(self, **values: Any) -> None:
        for name, value in ({"faults": ()} | values).items():
            setattr(self, name, value)

    @classmethod
    def link_keys(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.name != "faults"]


_Entry = tuple[type, frozenset[tuple[str, str]]]  # a kind of part, and a link
T = TypeVar("T")
P = TypeVar("P", bound=Part)


def _sizes(part: Part) -> Iterator[tuple[int, int]]:
    """By identity, because snapshots share their arrays and texts."""
    for value in vars(part).values():
        if size := len(value) if isinstance(value, str) else getattr(value, "nbytes", 0):
            yield id(value), size


class Home:
    """`parts` are the present, one of each kind. The history has what each link stood for."""

    def __init__(self) -> None:
        self.secret = secrets.token_urlsafe()
        self.parts: dict[type[Part], Any] = {}
        self._history: OrderedDict[_Entry, tuple[Any, dict[int, int]]] = OrderedDict()
        self._tables: dict[type, dict[Hashable, Any]] = {}
        self._history_bytes = 0

    @property
    def nbytes(self) -> int:
        return self._history_bytes + _ENTRY_BYTES * (1 + sum(map(len, self._tables.values())))

    def table(self, kind: type[T]) -> dict[Hashable, T]:
        """Values that no link names and that Back leaves alone, such as a learner's answers."""
        table = self._tables.setdefault(kind, {})
        for oldest in list(table)[:-_MOST_ENTRIES]:
            del table[oldest]
        return table

    def record(self, query: Query, part: Part) -> None:
        key = type(part), frozenset(query.items())
        self._history[key] = copy.copy(part), dict(_sizes(part))
        self._history.move_to_end(key)
        self._trim()

    def recalled(self, query: Query, kind: type[P]) -> P | None:
        found = self._history.get((kind, frozenset(query.items())))
        return copy.copy(found[0]) if found else None

    def inherit(self, earlier: "Home") -> None:
        """Copies, because a duplicated tab goes on beside the first."""
        self.parts = {kind: copy.copy(p) for kind, p in earlier.parts.copy().items()} | self.parts
        inherited = earlier._history.copy()
        self._history = inherited | self._history | inherited
        for kind, table in earlier._tables.copy().items():
            self.table(kind).update({key: copy.copy(each) for key, each in table.copy().items()})
        self._trim()

    def _trim(self) -> None:
        while True:
            sizes: dict[int, int] = {}
            for _, each in self._history.values():
                sizes |= each
            self._history_bytes = sum(sizes.values()) + _ENTRY_BYTES * len(self._history)
            fits = len(self._history) <= _MOST_ENTRIES and self._history_bytes <= _MOST_HOME_BYTES
            if fits or len(self._history) <= 1:
                return
            self._history.popitem(last=False)


class Homes:
    """Kept for reloads, by a secret that only the tab knows. The longest unused go first."""

    def __init__(self) -> None:
        self._used: OrderedDict[str, tuple[Home, int, float]] = OrderedDict()
        self._lock = threading.Lock()

    def keep(self, home: Home) -> None:
        now = time.monotonic()
        with self._lock:
            self._used[home.secret] = home, home.nbytes, now
            self._used.move_to_end(home.secret)
            total = sum(size for _, size, _ in self._used.values())
            for secret, (_, size, used) in list(self._used.items()):
                if total <= _MOST_SERVER_BYTES and now - used <= _IDLE_SECONDS:
                    break
                del self._used[secret]
                total -= size

    def hand_over(self, secret: str, heir: Home) -> Home | None:
        """The earlier home, if it is still kept."""
        with self._lock:
            if secret not in self._used or secret == heir.secret:
                return None
            # Only a duplicated tab could ask for this one again, so it is the first to go.
            self._used.move_to_end(secret, last=False)
            earlier = self._used[secret][0]
        heir.inherit(earlier)
        return earlier
