"""Text in a script that our own font lacks, such as Chinese. resvg finds a font on the machine."""

import io
import math
from functools import lru_cache

import numpy as np
from PIL import Image

from . import fonts, raster
from .drawing import Box, Drawing, Text
from .lettering import text_width
from .paint import SHARE_BEFORE_ANCHOR, printable

_CELL = 24
_MOST_CHECKED = 1000
_PRINT_SCALE = 6  # 576 dots to the inch


def _bitmap(drawing: Drawing, theme: str, scale: float, installed: bool = True) -> Image.Image:
    return Image.open(io.BytesIO(raster.rendered(drawing, theme, scale, False, installed)))


def printed(text: Text, theme: str) -> tuple[Box, Image.Image]:
    """A line as a fine bitmap, and its place. ReportLab cannot embed most Chinese fonts."""
    # The font is not known, so the box is generous.
    width = math.ceil(1.5 * text_width(text.text, text.size, text.bold) + text.size)
    height, x = math.ceil(2 * text.size), SHARE_BEFORE_ANCHOR[text.anchor] * width
    alone = Drawing(width, height, 0, (), (), (text._replace(x=x, y=height / 2),))
    box = Box.at(text.x - x, text.y - height / 2, width, height)
    return box, _bitmap(alone, theme, _PRINT_SCALE)


@lru_cache(maxsize=16)
def _missing(characters: str) -> str:
    """A character that no font has is the same box with and without the machine's fonts."""
    column = tuple(
        Text(_CELL / 2, (row + 0.5) * _CELL, each, _CELL / 2, "ink", "middle", False)
        for row, each in enumerate(characters)
    )
    drawing = Drawing(_CELL, _CELL * len(column), 0, (), (), column)
    own, found = (
        np.asarray(_bitmap(drawing, "light", 1, installed)).reshape(len(column), -1)
        for installed in (False, True)
    )
    is_box = (own == found).all(axis=1) & own.any(axis=1)
    return "".join(each for each, missing in zip(characters, is_box, strict=True) if missing)


def missing(drawing: Drawing) -> str:
    """The characters that a PNG, GIF or PDF made on this machine shows as boxes."""
    used = dict.fromkeys("".join(printable(text.text) for text in drawing.texts))
    foreign = "".join(each for each in used if not fonts.covers(each))
    return foreign and _missing(foreign[:_MOST_CHECKED])
