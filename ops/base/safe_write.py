"""Writing a file so that a failure leaves the old one whole."""

import contextlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

from .errors import Error


@contextlib.contextmanager
def naming_faults(message: str) -> Iterator[None]:
    """Turn whatever a path can raise into an Error. `message` has {} for the reason."""
    try:
        yield
    except (Error, BrokenPipeError):
        raise
    except (OSError, ValueError) as error:  # ValueError: a NUL, or a letter that the locale lacks
        reason = getattr(error, "strerror", None) or "this system cannot hold that name"
        raise Error(reason.join(message.rsplit("{}", 1))) from None


def is_standard_output(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout")


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    """As a shell would, this follows a link, keeps a file's mode and writes into a pipe."""
    with naming_faults(f"{path} cannot be written: {{}}. Choose another path."):
        if is_standard_output(path):
            sys.stdout.flush()
            sys.stdout.buffer.write(content)
        elif path.is_dir():
            raise Error(f"{path} is a folder. Give the name of a file.")
        elif path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
