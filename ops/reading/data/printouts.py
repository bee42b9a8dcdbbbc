"""Numbers from printed NumPy or PyTorch output, or from nested lists."""

import re

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted, excerpt
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.geometry.axis import Array

from .tables import NUMBER, SHORTENED_WAY_OUT

_OPENING = re.compile(
    r"(?:^|[(=:])[ \t]{0,40}(?P<bracket>\[)[\[\s]{0,200}(?:[-+.\d\]]|nan|inf|true|false)",
    re.I | re.M,
)
_SIZE_LINE = re.compile(
    r"(?:torch\.)?Size\(\[[\d, ]{0,200}\]\)"
    r"|shape ?[=:] ?\[[\d, ]{0,200}\]"
    r"|^\[\d+ rows x \d+ columns\]",
    re.M,
)
_TOKEN = re.compile(r"[\[\]\n]|[^\s,\[\]]+")
_TRUTHS = {"true": "1", "false": "0"}


def _blanked(text: str) -> str:
    return _SIZE_LINE.sub("", text)


def is_printout(text: str) -> bool:
    return bool(_OPENING.search(_blanked(text)))


def read_printout(text: str) -> tuple[Array, str | None]:
    """The array, and its dtype if the text names one."""
    text = _blanked(text)
    opening = _OPENING.search(text)
    assert opening
    start = opening.start("bracket")
    line = text.count("\n", 0, start) + 1
    values: list[float] = []
    open_counts: list[int] = []
    sizes: dict[int, int] = {}
    number_depth = 0
    for match in _TOKEN.finditer(text, start):
        token = _TRUTHS.get(match[0].lower(), match[0])
        if token == "\n":
            line += 1
            continue
        if token == "]":
            count = open_counts.pop()
            if (wanted := sizes.setdefault(len(open_counts), count)) != count or not count:
                raise Error(
                    f"The bracket that closes on line {line} holds {counted(count, 'item')}, "
                    f"where {wanted or 'some'} are expected. Give every row the same number."
                )
            if not open_counts:
                array = np.reshape(values, [sizes[depth] for depth in range(len(sizes))])
                # PyTorch names every dtype but its defaults, and prints a point in every float.
                whole = text[:start].endswith("tensor(") and not re.search(
                    r"[.a-z]", text[start : match.end()], re.I
                )
                return array, _ending(text[match.end() :], line) or ("int64" if whole else None)
            continue
        if open_counts:
            open_counts[-1] += 1
        if token == "[":
            open_counts.append(0)
            limits.DIMENSIONS.check(len(open_counts))
        elif "..." in token:
            raise Error(
                f"Line {line} was shortened with “...”, so values are missing. {SHORTENED_WAY_OUT}"
            )
        elif not NUMBER.fullmatch(token):
            raise Error(f"Line {line} holds {excerpt(token, 30)}. Put a number there.")
        else:
            number_depth = number_depth or len(open_counts)
            values.append(float(token))
        if number_depth and (
            len(open_counts) > number_depth or (token != "[" and len(open_counts) < number_depth)
        ):
            raise Error(
                f"Line {line} mixes numbers and brackets at one level. Nest every row alike."
            )
    raise Error(f"A bracket is still open at the end, on line {line}. Paste the whole printout.")


def _ending(rest: str, line: int) -> str | None:
    if is_printout(rest.lstrip(", ")):
        raise Error(
            f"A second tensor follows the one that ends on line {line}. Give one, "
            "in one outer bracket."
        )
    if re.search(r"\n[ \t]*[-+.]?\d", rest):
        raise Error(
            f"More numbers follow the bracket that ends on line {line}. Remove one or the other."
        )
    named = re.search(r"dtype=([\w.]{1,40})", rest)
    return known_dtype(named[1]) if named else None
