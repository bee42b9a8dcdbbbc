"""Applying each of a user's actions whole, and in order.

With `runner.fastReruns` off, a tab's runs never overlap, and a message waits for the run before
it. Streamlit ends that run at its next use of the page or the session state, even in the middle
of a callback, whose edit is then lost.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.state import SafeSessionState

T = TypeVar("T")
_LISTEN_SECONDS = 0.02


@cache
def finish_callbacks() -> None:
    """From now on, a newer message ends a run only after all of its callbacks."""
    run_callbacks = SafeSessionState.on_script_will_rerun

    def uninterrupted(state: SafeSessionState, *arguments: Any, **keywords: Any) -> None:
        give_way = state._yield_callback
        # Its own __setattr__ would write to the session state.
        vars(state)["_yield_callback"] = lambda: None
        try:
            run_callbacks(state, *arguments, **keywords)
        finally:
            vars(state)["_yield_callback"] = give_way

    SafeSessionState.on_script_will_rerun = uninterrupted  # type: ignore[method-assign,assignment]


def giving_way(search: Callable[[], T]) -> T:
    """The result of slow work, unless the user acts first. It must not touch the page or a part."""
    pool = ThreadPoolExecutor(1)
    result = pool.submit(search)
    pool.shutdown(wait=False)
    while wait([result], _LISTEN_SECONDS).not_done:
        st.session_state.get("anything")  # a newer message ends the run here
    return result.result()
