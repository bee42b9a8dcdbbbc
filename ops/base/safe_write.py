"""Writing a file so that a failure leaves the old one whole."""

import os
from pathlib import Path

from .errors import Error


def write_whole(path: Path, content: bytes) -> None:
    if path.is_dir():
        raise Error(f"{path} is a folder. Give the name of a file.")
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise Error(f"{path} cannot be written: {error.strerror}. Choose another path.") from None
