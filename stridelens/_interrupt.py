"""Ctrl+C while the command is still importing, before it can catch anything."""

import signal
import sys
from pathlib import Path


def _is_command() -> bool:
    """Python's own options come first, and then the script or the module that it runs."""
    started = sys.orig_argv[-len(sys.argv) :][:1]
    return [Path(each).name for each in started] in (["stridelens"], ["stridelens.exe"])


def end_quietly_while_loading() -> None:
    """A program that imports the package keeps its own handling."""
    if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def raise_again() -> None:
    if _is_command() and signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)
