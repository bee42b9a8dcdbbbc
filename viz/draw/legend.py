"""The legend, which lists only what the picture holds and does not label in place."""

from collections.abc import Mapping

from stridelens.viz.canvas.canvas import Canvas, arrowhead, text_width
from stridelens.viz.canvas.drawing import Box

_WORDS = {
    "unread": "never read",
    "no-gradient": "no gradient",
    "padding": "padding",
    "inserted": "inserted zero",
    "cropped": "cropped",
    "bar": "one bar for each window position",
    "bar-tap": "kernel element",
    "place": "each output's sampling point",
    "overlap": "windows overlap here",
    "copy": "is copied to",
    "dropped": "dropped window",
}
_SWATCH = 15


def _draw_swatch(canvas: Canvas, style: str, box: Box) -> None:
    x, y = box.centre
    if style == "dropped":
        canvas.ghost(box)
    elif style == "cropped":
        canvas.cross(style, x, y, 5)
    elif style == "overlap":
        canvas.rect("cell", box)
        canvas.plus(style, x, y, 3)
    elif style == "copy":
        canvas.path(style, f"M{box.left},{y}H{box.right}" + arrowhead(box.right, y, 1, 0))
    elif style.endswith("bar"):
        canvas.rect(style, Box(box.left - 1, y - 4.5, box.right + 2, y + 4.5))
    elif style in ("unread", "no-gradient"):
        canvas.rect(style, box)
        canvas.rect("blank", box)
    else:
        canvas.rect(style, box.inset(5) if style in ("place", "bar-tap") else box)


def draw(canvas: Canvas, room: Box, first: Mapping[str, str], renamed: Mapping[str, str]) -> None:
    """Both are words by style. Those of `first` are always listed."""
    usual = {
        style: renamed.get(style, words)
        for style, words in _WORDS.items()
        if canvas.uses(style) and style not in canvas.labelled
    }
    x, y = room.left, room.top
    for style, text in {**first, **usual}.items():
        width = 22 + text_width(text, 12)
        if x + width > room.right and x > room.left:
            x, y = room.left, y + 22
        _draw_swatch(canvas, style, Box.at(x + 1, y, _SWATCH, _SWATCH))
        canvas.text(x + 22, y + 7.5, text, 12, anchor="start")
        x += width + 16
