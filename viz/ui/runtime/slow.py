"""Slow work: it runs in another process, and the page is drawn again when it is done.

A run that waited would hold up the tab's next action, and a thread would take the interpreter from
every other user. The function, its arguments and its result must pickle.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import streamlit as st

from stridelens.ops.base.errors import Error

from . import session

T = TypeVar("T")
_MOST_WORKERS = 4  # they start on demand; this bounds the memory that jobs take together
_PATIENCE_SECONDS = 0.05
_POLL_SECONDS = 0.2
_SHORT_TURN_SECONDS = 0.002
_starting, _turn = threading.Lock(), threading.Lock()
_jobs: set[Future[Any]] = set()


def _prepare_worker() -> None:
    def end_with_server() -> None:
        if server := multiprocessing.parent_process():
            server.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle
    threading.Thread(target=end_with_server, daemon=True).start()
    gc.freeze()


@cache
def _pool() -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")  # a fork of a threaded server can deadlock
    return ProcessPoolExecutor(_MOST_WORKERS, context, _prepare_worker)


def _submit(function: Callable[..., T], *arguments: Any) -> Future[T]:
    with _starting:
        try:
            return _pool().submit(function, *arguments)
        except BrokenExecutor:  # a worker was killed, which ends its whole pool
            _pool.cache_clear()
            return _pool().submit(function, *arguments)


def start(function: Callable[..., T], *arguments: Any) -> Future[T]:
    job = _submit(function, *arguments)
    _jobs.add(job)
    job.add_done_callback(_jobs.discard)
    return job


def warm_up(function: Callable[..., object]) -> None:
    """Starts a worker, which takes a second to import what this needs. For the main thread."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # it inherits this for its imports
    start(id, function)
    signal.signal(signal.SIGINT, handler)


def compute(function: Callable[..., T], *arguments: Any) -> T:
    """For brief work that a run waits for. It is done in place unless a worker is free for it."""
    with _turn, suppress(BrokenExecutor):  # taking turns keeps more workers from starting
        if not _jobs and multiprocessing.active_children():
            return _submit(function, *arguments).result()
    return function(*arguments)


def in_place(function: Callable[[], T]) -> T:
    """For slow work whose result cannot pickle. Other threads get frequent turns meanwhile.

    Streamlit needs several to send what is queued, which the browser can then render in the wait.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SHORT_TURN_SECONDS)
    time.sleep(0)  # a thread that is already waiting would wait out the usual turn
    try:
        return function()
    finally:
        # If another user's work overlaps, `usual` may be the short turn.
        sys.setswitchinterval(max(usual, sys.getswitchinterval()))


def latest(name: str, function: Callable[..., T], *arguments: Any) -> Future[T]:
    """This visit's job of that name. Other arguments start a new one, and drop one that waits."""
    known, job = session.scratch().get(name, (None, None))
    if known != arguments:
        if job:
            job.cancel()
        session.scratch()[name] = arguments, start(function, *arguments)
    current: Future[T] = session.scratch()[name][1]
    return current


@st.fragment(run_every=_POLL_SECONDS)
def _watch(job: Future[Any]) -> None:
    if job.done():
        st.rerun()


def is_ready(job: Future[Any]) -> bool:
    """If it is not, the page is drawn again as soon as it is."""
    if wait([job], _PATIENCE_SECONDS).done:
        return True
    _watch(job)
    return False


def result(job: Future[T]) -> T:
    try:
        return job.result()
    except BrokenExecutor:
        raise Error(
            "The server's helper process stopped, perhaps for want of memory. "
            "Try something smaller, or reload the page to try again."
        ) from None


def stop() -> None:
    """Python would wait at exit for every job to finish."""
    for worker in multiprocessing.active_children():
        worker.kill()
    _pool().shutdown(cancel_futures=True)
    _pool.cache_clear()
