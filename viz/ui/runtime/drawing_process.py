"""Drawing pictures in a second process, so that a full room can use a second core.

Drawing is a third of a rerun. Without the process, or if it dies, pictures are drawn in place.
"""

import contextlib
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from stridelens.ops.geometry.axis import Shape
from stridelens.viz.draw import picture
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look

from . import tuning

_started: list[ProcessPoolExecutor] = []


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle
    threading.Thread(target=watch, daemon=True).start()


def start() -> None:
    """Call this before Streamlit runs a script: after that, a new process would run it too."""
    with contextlib.suppress(OSError, NotImplementedError):
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)
        # The process inherits this, and so is deaf to Ctrl+C while it is still importing.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            pool.submit(tuning.spare_loaded_code)
        finally:
            signal.signal(signal.SIGINT, handler)
        _started.append(pool)


def _draw(subject: Subject, look: Look, painted: str, theme: str) -> tuple[str, Shape | None]:
    chart = picture.draw(subject, look)
    return chart.encoded(theme, painted), chart.hover.selected


def draw(subject: Subject, look: Look, painted: str, theme: str) -> tuple[str, Shape | None]:
    """The encoded chart and its selected window. A user's own arrays are too large to send."""
    if _started and subject.tensors.own_input is None and subject.tensors.own_weight is None:
        with contextlib.suppress(BrokenExecutor):
            return _started[0].submit(_draw, subject, look, painted, theme).result()
    return _draw(subject, look, painted, theme)
