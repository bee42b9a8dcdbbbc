"""What the back ends that write files share: colours, dashes and texts as plain numbers."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from .drawing import Drawing, Text

SHARE_BEFORE_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}
_NOT_TEXT = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")  # XML allows none of these


class Paint(NamedTuple):
    rgb: str
    opacity: float


@lru_cache(maxsize=2048)
def paint(colour: str) -> Paint:
    """Many programs that open SVG do not know CSS's rgba()."""
    if colour.startswith("#"):
        return Paint(colour, 1)
    red, green, blue, *alpha = map(float, colour.partition("(")[2].rstrip(")").split(","))
    return Paint(f"#{round(red):02x}{round(green):02x}{round(blue):02x}", alpha[0] if alpha else 1)


def dashes(dash: str) -> list[float]:
    return [] if dash == "solid" else [float(part.removesuffix("px")) for part in dash.split(",")]


def baseline(text: Text) -> float:
    """A text's y is its middle. web/overlay.js lowers it by as much."""
    return text.y + text.size / 3


def printable(text: str) -> str:
    return _NOT_TEXT.sub(" ", text)


def pixels(drawing: Drawing, scale: float) -> tuple[int, int]:
    """The height rounds up, so that the width is the one that the picture fills."""
    width = max(1, round(drawing.width * scale))
    return width, math.ceil(drawing.height * width / drawing.width)
