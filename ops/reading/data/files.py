"""A tensor from the bytes of a file or a paste."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.reading.code.pasted_text import plain

from . import dumps
from .arrays import read_npy, read_npz
from .cells import shortened
from .data import Data
from .displays import read_display
from .images import image_format, read_image
from .printouts import read_printout
from .tables import read_table
from .text import decoded

__all__ = ["Data", "Expected", "read_bytes", "read_text"]

_NOT_READ = {
    rb"\x80[\x02-\x05]": "a pickle, which could run code",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb"\x1f\x8b": "compressed",
    rb"MATLAB \d\.\d MAT-file": "a MAT-file",
    rb"\x89HDF": "HDF5",
    rb"%PDF-": "a PDF",
    rb"....ftyp": "a video, or a photograph in HEIC or AVIF",
}
_WAY_OUT = "Save the tensor as .npy or CSV, or the picture as PNG."
_LONG_INTEGER = re.compile(r"(?<![\w.])[0-9]{16,20}(?![\w.])")
_CONTROL_CODE = re.compile(r"[\x01-\x08\x0e-\x19]")
# Dots that end a line are MATLAB's way to carry it on, unless they stand alone.
_ELLIPSIS = re.compile(r"(?:^|[\s,;\[])\.\.\.(?:[,;\]]|\s++\S)|^\s*+\.\.\.?(?:\s|$)|[⋮⋯⋱]")


def _plain(text: str) -> str:
    """Raised digits and the like stay as they are: made plain, 10² would be 102."""
    kept = "".join(sign for sign in set(text) if unicodedata.category(sign) == "No")
    parts = re.split(f"([{kept}])", text) if kept else [text]
    text = "".join(part if index % 2 else plain(part) for index, part in enumerate(parts))
    return re.sub(r"```[a-z]*|\x1a", "", text.replace("∞", "inf"))


def _read_text(text: str) -> Data:
    limits.TABLE_BYTES.check(len(text))
    lines = _plain(text).splitlines()
    limits.TABLE_LINES.check(len(lines) - 1)
    if lines and lines[0].startswith(">>>"):  # Python's own prompt for a second line
        lines = [line.removeprefix("... ") for line in lines]
    for number, line in enumerate(lines, 1):
        if _ELLIPSIS.search(line) and not line.startswith("#"):
            raise shortened(number)
    text = "\n".join(lines)
    data = read_display(text) or read_printout(text) or read_table(text)
    if rounded := next((n for n in _LONG_INTEGER.findall(text) if float(n) != int(n)), None):
        note = f"Rounded {rounded}, as text is read in float64. A .npy file keeps every digit."
        return replace(data, notes=(*data.notes, note))
    return data


def _read_bytes(content: bytes) -> Data:
    limits.FILE_BYTES.check(len(content))
    if content.startswith(b"\x93NUMPY"):
        return read_npy(content)
    if content.startswith(b"PK\x03\x04"):
        return read_npz(content)
    if name := image_format(content):
        return read_image(content, name)
    for mark, what in _NOT_READ.items():
        if re.match(mark, content, re.S):
            raise Error(f"The file is {what}. {_WAY_OUT}")
    # Only titles and headers can hold letters, and those are skipped.
    text = decoded(content, otherwise="cp1252")
    if _CONTROL_CODE.search(text):
        raise Error(f"The file is neither text nor a format that is read here. {_WAY_OUT}")
    return _read_text(text)


class Expected(NamedTuple):
    """The tensor that the data is for. A dump has no shape or dtype of its own, and needs this."""

    size: int
    dtype: str


def _or_dump(read: Callable[[], Data], dump: Callable[[], Data | None], count: int) -> Data:
    """The usual reading, unless only that as a dump gives the right number of values."""
    try:
        data = read()
    except Error:
        if found := dump():
            return found
        raise
    return data if data.array.size == count or data.dtype or data.is_image else dump() or data


def read_text(text: str, expected: Expected | None = None) -> Data:
    if not expected or not expected.size:
        return _read_text(text)
    limits.TABLE_BYTES.check(len(text))
    count = expected.size
    return _or_dump(partial(_read_text, text), partial(dumps.read_printed, text, count), count)


def read_bytes(content: bytes, expected: Expected | None = None) -> Data:
    """The content decides the format, whatever the file is called."""
    if not expected or not expected.size:
        return _read_bytes(content)
    limits.FILE_BYTES.check(len(content))

    def dump() -> Data | None:
        if raw := dumps.read_raw(content, *expected):
            return raw
        is_short = len(content) <= limits.TABLE_BYTES.most
        return dumps.read_printed(decoded(content, "cp1252"), expected.size) if is_short else None

    return _or_dump(partial(_read_bytes, content), dump, expected.size)
