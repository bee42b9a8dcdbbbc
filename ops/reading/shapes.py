"""Shapes and dtypes, however they are written."""

import operator
import re
from collections.abc import Iterable
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt
from stridelens.ops.compute.formats import dtype_name
from stridelens.ops.geometry.axis import Shape

from .code.pasted_text import plain

_WRAPPING = re.compile(
    r"^(?:[A-Za-z_][\w.]{0,40}\s{0,4}[=:]\s{0,4})?(?:[A-Za-z_][\w.]{0,40}(?=[(\[]))?"
)
_SEPARATOR = re.compile(r"\s*(?:[,;*]|(?<![A-Za-z])[xX](?![A-Za-z]))\s*|\s+")
_EXAMPLE = "Write sizes such as 1, 3, 32, 32."


def _sizes_in(text: str, what: str) -> list[int]:
    limits.TEXT.check(len(text))
    bare = " ".join(plain(text).partition("#")[0].split()).strip("`'\" ")
    bare = _WRAPPING.sub("", bare).strip("()[]{}<>,; ")
    if not bare:
        raise Error(f"The {what} is empty. {_EXAMPLE}")
    sizes: list[int] = []
    for word in _SEPARATOR.split(bare):
        if word.lower() in ("none", "?", "n", "-1") and not sizes:
            word = "1"  # an unknown batch size has no bearing on the windows
        if not re.fullmatch(r"-?[0-9][0-9_]{0,30}(?<!_)", word) or "__" in word:
            problem = f"{excerpt(word, 20)} is not a whole number" if word else "a size is missing"
            raise Error(f"In the {what} {excerpt(text)}, {problem}. {_EXAMPLE}")
        if re.fullmatch(r"0\d+", word):
            raise Error(f"In the {what} {excerpt(text)}, write sizes with no thousands separator.")
        sizes.append(int(word))
    return sizes


def read_shape(given: Any, what: str = "input shape") -> Shape:
    if isinstance(given, str):
        sizes = _sizes_in(given, what)
    else:
        try:
            sizes = [
                1 if size is None and not index else operator.index(size)
                for index, size in enumerate(given if isinstance(given, Iterable) else [given])
            ]
        except TypeError:
            raise Error(f"The {what} must be whole numbers or text. {_EXAMPLE}") from None
    if not sizes:
        raise Error(f"The {what} is empty. {_EXAMPLE}")
    limits.DIMENSIONS.check(len(sizes))
    limits.SIZE.check(max(map(abs, sizes)))
    if min(sizes) < 0:
        raise Error(f"The {what} has the negative size {min(sizes)}. {_EXAMPLE}")
    return tuple(sizes)


def shape_text(shape: Shape | None) -> str:
    return ", ".join(map(str, shape or ()))


def read_dtypes(given: Any) -> tuple[str, ...]:
    """One dtype for all tensors, or the input's, the weight's and the bias's."""
    if given is None:
        return ()
    if isinstance(given, str):
        limits.TEXT.check(len(given))
        given = plain(given).replace(",", " ").split()
    names = given if isinstance(given, tuple | list) else [given]
    if len(names) > 3:
        raise Error("Give at most three dtypes: the input's, the weight's and the bias's.")
    return tuple(dtype_name(getattr(name, "__name__", str(name))) for name in names)
