"""A tensor as a C program dumps it: values in memory order, with no shape of their own."""

import re

import numpy as np

from stridelens.ops.compute import formats

from .cells import NUMBER
from .data import Data

_LABEL = re.compile(r"^.*[=:]", re.MULTILINE)  # such as “y[0][3] =”
_SEPARATORS = re.compile(r"[\s,;{}]+")
_HEX_FLOAT = re.compile(r"[-+]?0x[0-9a-f]+(?:\.[0-9a-f]*)?p[-+]?[0-9]{1,3}", re.IGNORECASE)
_PLAIN_TEXT = re.compile(rb"[\t\n\r -~]*")
_FLOATS_BY_SIZE = {2: "float16", 4: "float32", 8: "float64"}


def _value(word: str) -> float | None:
    if _HEX_FLOAT.fullmatch(word):  # printf's %a
        return float.fromhex(word)
    plain = word.removesuffix("(ind)")  # how Windows ends a NaN
    plain = plain if NUMBER.fullmatch(plain) else plain.removesuffix("f")
    return float(plain) if NUMBER.fullmatch(plain) else None


def read_printed(text: str, count: int) -> Data | None:
    """From printf, with lines of any length. None unless it is just `count` numbers."""
    words = _SEPARATORS.sub(" ", _LABEL.sub("", text)).split()
    if len(words) != count or None in (values := list(map(_value, words))):
        return None
    return Data(np.array(values, float), notes=(f"Read the {count:,} numbers in order.",))


def read_raw(content: bytes, count: int, dtype: str) -> Data | None:
    """From fwrite. The file's size tells the format, which is `dtype` if that has the same size."""
    size, rest = divmod(len(content), count)
    if rest or _PLAIN_TEXT.fullmatch(content[:4096]):
        return None
    name = dtype if formats.storage(dtype).itemsize == size else _FLOATS_BY_SIZE.get(size)
    if name is None or name == "hifloat8":
        return None
    array = np.frombuffer(content, formats.storage(name))
    return Data(array, name, (f"Read the bytes as {count:,} little-endian {name} values.",))
