"""Serving a room's reruns in turn.

Threads share one interpreter. Interleaved, a burst of reruns all finish late; in turn, only the
last does.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 0.5  # after this a rerun goes ahead anyway, so a slow one stalls nobody
_turn = threading.Lock()


@contextmanager
def taking_turns() -> Iterator[None]:
    got_turn = _turn.acquire(timeout=_PATIENCE_SECONDS)
    try:
        yield
    finally:
        if got_turn:
            _turn.release()
