"""The words in a picture: title, the pinned window's card, and the legend."""

import math
from collections.abc import Iterable, Iterator

from stridelens.viz.canvas.canvas import Canvas, text_width, wrap
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.scene.cards import Card

_PADDING = 12
_MOST_CARD_LINES = 9
# The style that shows an entry to be needed, the style of its swatch, and its words.
_LEGEND = (
    ("veil", "unread", "never read"),
    ("padding", "padding", "padding"),
    ("inserted", "inserted", "inserted zero"),
    ("cross", "blank", "cropped"),
    ("overhang", "overhang", "past the edge"),
    ("returned", "returned", "given back by output padding"),
    ("bar", "window", "window"),
    ("bar-tap", "bar-tap", "tap"),
    ("place", "place", "where an output falls"),
    ("starved", "starved", "no gradient"),
    ("hatch", "dropped", "dropped window"),
)


def _title_lines(title: str, width: float) -> list[str]:
    return wrap(title, width, 16, bold=True) if title else []


def title_height(title: str, width: float) -> float:
    return 22 * len(_title_lines(title, width)) + 14 * bool(title)


def draw_title(canvas: Canvas, title: str, width: float) -> None:
    for index, line in enumerate(_title_lines(title, width)):
        canvas.text(0, 10 + 22 * index, line, 16, anchor="start", bold=True)


def _card_fonts(card: Card) -> Iterator[tuple[str, float, bool, str]]:
    for index, text in enumerate(card):
        yield (
            (text, 13, True, "ink")
            if index == 0
            else (text, 14, False, "ink")
            if index == 1
            else (text, 12.5, False, "muted")
        )


def card_box(cards: Iterable[Card], left: float, top: float, width: float) -> Box:
    """Room for the longest card, so that nothing moves as the pointer does."""
    longest = max(cards, key=lambda card: sum(map(len, card)) + 25 * len(card), default=[])
    inner = width - 2 * _PADDING
    lines = sum(
        math.ceil(text_width(text, size, bold) * 1.06 / inner)
        for text, size, bold, _ in _card_fonts(longest)
    )
    return Box.at(left, top, width, 2 * _PADDING + 18 * min(_MOST_CARD_LINES, max(lines, 4)) + 8)


def draw_card(canvas: Canvas, card: Card, box: Box) -> None:
    y = box.top + _PADDING
    for text, size, bold, colour in _card_fonts(card):
        for line in wrap(text, box.width - 2 * _PADDING, size, bold):
            canvas.text(box.left + _PADDING, y + 8, line, size, colour, "start", bold)
            y += 18
        y += 3
    canvas.rect("card", box._replace(bottom=max(box.bottom, y + _PADDING - 4)))


def draw_legend(
    canvas: Canvas,
    room: Box,
    first: tuple[str, str],
    last: Iterable[tuple[str, str]],
    words: dict[str, str],
) -> None:
    """Only what the picture holds is listed.

    `words` renames entries by their sign; "" removes one.
    """
    drawn = [(style, words.get(sign, text)) for sign, style, text in _LEGEND if canvas.uses(sign)]
    x, y = room.left, room.top
    for style, text in (first, *drawn, *last):
        if not text:
            continue
        width = 22 + text_width(text, 12)
        if x + width > room.right:
            x, y = room.left, y + 22
        box = Box.at(x, y, 15, 15)
        canvas.rect(style, box.inset(4) if style in ("bar-tap", "place") else box)
        if style == "starved":
            canvas.slash(box)
        if style == "dropped":
            canvas.hatch(box)
        if style == "unread" and canvas.uses("tick"):
            canvas.tick(box)
        if style == "blank":
            canvas.cross(box)
        canvas.text(x + 21, y + 7.5, text, 12, anchor="start")
        x += width + 16
