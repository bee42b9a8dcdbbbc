"""Measuring text and breaking it into lines."""

import re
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
_WORD_END = re.compile(r"(?<!×) (?!×)")  # a size such as 7 × 7 is one word
# A line breaks best after punctuation, or before the sign of a sum. web/card.js does the same.
_PHRASE_END = re.compile(r"(?<=[,;:.]) (?![−\d., ]{1,24}\))| (?=[+−=] )")


@lru_cache(maxsize=8192)
def text_width(text: str, size: float, bold: bool = False) -> float:
    """No less than the text takes in any of the fonts that it may be shown in."""
    ems = sum(_WIDTHS.get(c) or (_OTHER_WIDTH if c < _IDEOGRAPHS else 1) for c in text)
    return size * ems * (1.07 if bold else 1)


def _filled(pieces: list[str], width: float, size: float, bold: bool) -> list[str]:
    lines = [""]
    for piece in pieces:
        joined = f"{lines[-1]} {piece}".lstrip()
        if lines[-1] and text_width(joined, size, bold) > width:
            lines.append(piece)
        else:
            lines[-1] = joined
    return lines


def wrap(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    lines = _filled(_WORD_END.split(text), width, size, bold)
    if len(lines) > 1 and len(lines[-1]) < 5 and len(words := _WORD_END.split(lines[-2])) > 1:
        # No lone number on the last line.
        lines[-2:] = " ".join(words[:-1]), f"{words[-1]} {lines[-1]}"
    return lines


@lru_cache(maxsize=1024)
def wrap_phrases(text: str, width: float, size: float, bold: bool = False) -> tuple[str, ...]:
    """Keeps “rows 0 to 2” and “+ 3·2” whole where they fit a line."""
    if text_width(text, size, bold) <= width:
        return (text,)
    lines = _filled(_PHRASE_END.split(text), width, size, bold)
    return tuple(
        part for line in lines for part in _filled(_WORD_END.split(line), width, size, bold)
    )
