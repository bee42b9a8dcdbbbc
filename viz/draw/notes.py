"""The words in a picture: its title, remarks, and the selected window's card."""

import heapq
from collections.abc import Iterable, Iterator

from stridelens.viz.canvas.canvas import Canvas, text_width, wrap
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.lettering import wrap_phrases
from stridelens.viz.scene.cards import Card
from stridelens.viz.scene.view import Look

_PADDING = 11
_LINE = 17
_CONTROLS_HEIGHT = 34  # as in web/chart.js
_CELL_CARD_HEIGHT = 92  # the browser words a cell's card
_CARD_FONTS = ((13, True, "ink"), (13.5, False, "ink"), (12.5, False, "ink"))


def blank(look: Look) -> Canvas:
    return Canvas(smallest_text=look.smallest_text, value_range=look.value_range)


def draw_remark(
    canvas: Canvas, text: str, width: float, size: float = 12, colour: str = "muted"
) -> None:
    """Under everything that is drawn so far."""
    top = canvas.height + 15
    for row, line in enumerate(wrap(text, width - 8, size)):
        canvas.text(0, top + row * (size + 4), line, size, colour, "start")


def _title_lines(title: str, width: float) -> list[str]:
    return list(wrap_phrases(title, width, 16, bold=True)) if title else []


def title_height(title: str, width: float) -> float:
    return 22 * len(_title_lines(title, width)) + 14 * bool(title)


def draw_title(canvas: Canvas, title: str, width: float) -> None:
    for index, line in enumerate(_title_lines(title, width)):
        canvas.text(0, 10 + 22 * index, line, 16, anchor="start", bold=True)


def lead_height(text: str, width: float) -> int:
    return 18 * len(wrap(text, width, 14)) + 8 if text else 0


def draw_lead(canvas: Canvas, text: str, top: float, width: float) -> None:
    """The sentence that a picture starts with."""
    for index, line in enumerate(wrap(text, width, 14) if text else ()):
        canvas.text(0, top + 8 + 18 * index, line, 14, anchor="start")


def _card_lines(card: Card, width: float) -> Iterator[tuple[str, float, float, bool, str]]:
    """Each line with its offset from the top of the card, its size, weight and colour."""
    y = 9 + _LINE / 2
    for index, text in enumerate(card):
        size, bold, colour = _CARD_FONTS[min(index, 2)]
        for line in wrap_phrases(text, width - 2 * _PADDING, size, bold):
            yield line, y, size, bold, colour
            y += _LINE
        y += 2


def _card_height(card: Card, width: float) -> float:
    return max(line[1] for line in _card_lines(card, width)) + _LINE / 2 + 9


def card_room(cards: Iterable[Card], look: Look, room: Box) -> tuple[Box | None, float]:
    """Room for the longest card, so that nothing moves as the pointer does, and the bottom."""
    if not look.card or (look.still and not look.pinned):
        return None, room.top - 12
    longest = heapq.nlargest(3, cards, key=lambda card: sum(map(len, card)) + 25 * len(card))
    height = max((_card_height(card, room.width) for card in longest), default=0)
    if look.still:
        widths = (
            text_width(line, size, bold) + 2 * _PADDING + 1
            for card in longest
            for line, _, size, bold, _ in _card_lines(card, room.width)
        )
        narrowest = max([*widths, room.width * 0.6]) + 24
        box = Box.at(room.left, room.top, min(room.width, narrowest), height)
    else:
        # The browser may wrap one line more.
        top = room.top + _CONTROLS_HEIGHT
        box = Box.at(room.left, top, room.width, max(height + _LINE, _CELL_CARD_HEIGHT))
    return box, box.bottom


def draw_card(canvas: Canvas, card: Card, box: Box) -> None:
    for line, y, size, bold, colour in _card_lines(card, box.width):
        canvas.text(box.left + _PADDING, box.top + y, line, size, colour, "start", bold)
    canvas.rect("card", box._replace(bottom=box.top + _card_height(card, box.width)))
