"""Measuring text and breaking it into lines."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

# In ems. An SVG falls back on Arial, which is wider than our own font, so these follow Arial.
_WIDTHS = {
    character: width
    for characters, width in (
        ("ijl'|", 0.25),
        (" .,:;!/ftI·[]", 0.3),
        ('()r-"²{}', 0.35),
        ("cksvxyz*^", 0.5),
        ("0123456789abdeghnopqu_?L", 0.557),
        ("+−=×<>≠≤≥√FTZ", 0.61),
        ("mMW∞%…→@", 0.95),
    )
    for character in characters
}
_OTHER_WIDTH = 0.76
_IDEOGRAPHS = chr(0x2E80)
# A size such as 7 × 7 is one word, and so is a position such as (2, 0).
_WORD_END = re.compile(r"(?<= )(?<!× )(?!×)(?!(?<=\d, )[−\d, ]{1,12}\))")
# Unicode's categories of what cannot end a line, such as “(”, and of what cannot start one.
_OPENING, _CLOSING = ("Ps", "Pi"), ("Pe", "Pf", "Po", "Lm", "Mn", "Zs")
# A line breaks best after punctuation, or before the sign of a sum. web/card.js does the same.
_PHRASE_END = re.compile(r"(?<=[,;:.] )(?![−\d., ]{1,24}\))|(?<= )(?=[+−=] )")


@lru_cache(maxsize=8192)
def text_width(text: str, size: float, bold: bool = False) -> float:
    """No less than the text takes in any of the fonts that it may be shown in."""
    ems = sum(_WIDTHS.get(c) or (_OTHER_WIDTH if c < _IDEOGRAPHS else 1) for c in text)
    return size * ems * (1.07 if bold else 1)


def _unspaced_parts(word: str) -> Iterator[str]:
    """Chinese and Japanese have no spaces, and break between any two characters."""
    start = 0
    for at in range(1, len(word)):
        before, after = word[at - 1], word[at]
        if (
            max(before, after) >= _IDEOGRAPHS
            and unicodedata.category(before) not in _OPENING
            and unicodedata.category(after) not in _CLOSING
        ):
            yield word[start:at]
            start = at
    yield word[start:]


def _words(text: str) -> list[str]:
    words = [word for word in _WORD_END.split(text) if word]
    if max(text, default="") < _IDEOGRAPHS:
        return words
    return [part for word in words for part in _unspaced_parts(word)]


def _filled(pieces: list[str], width: float, size: float, bold: bool) -> list[str]:
    """Each piece, and so each line, keeps the space that follows it."""
    lines = [""]
    for piece in pieces:
        joined = f"{lines[-1]}{piece}".lstrip()
        if lines[-1] and text_width(joined.removesuffix(" "), size, bold) > width:
            lines.append(piece)
        else:
            lines[-1] = joined
    return lines


def wrap(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    lines = _filled(_words(text), width, size, bold)
    if len(lines) > 1 and len(lines[-1]) < 5 and len(words := _words(lines[-2])) > 1:
        # No lone number on the last line.
        lines[-2:] = "".join(words[:-1]), words[-1] + lines[-1]
    return [line.removesuffix(" ") for line in lines]


@lru_cache(maxsize=1024)
def wrap_phrases(text: str, width: float, size: float, bold: bool = False) -> tuple[str, ...]:
    """Keeps “rows 0 to 2” and “+ 3·2” whole where they fit a line."""
    if text_width(text, size, bold) <= width:
        return (text,)
    lines = _filled(_PHRASE_END.split(text), width, size, bold)
    return tuple(
        part.removesuffix(" ")
        for line in lines
        for part in _filled(_words(line), width, size, bold)
    )
