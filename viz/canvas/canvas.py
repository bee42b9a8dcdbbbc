"""Collecting the parts of a drawing."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from .drawing import Anchor, Box, Drawing, Image, Outline, Text
from .lettering import text_width as text_width
from .lettering import wrap as wrap
from .lettering import wrap_phrases
from .paint import SHARE_BEFORE_ANCHOR
from .styles import ON_AMBER, PILL, SLANT, STYLES

_HEAD = (7, 3.6)  # an arrowhead's length and half its width
_CROSS = 5


@lru_cache(maxsize=2048)
def _stops(low: float, high: float, radius: float) -> tuple[str, ...]:
    """Along one axis: each edge, with the control point and the end of its corner."""
    control = radius * 0.45  # where a cubic best follows a quarter circle
    stops = (low, low + control, low + radius, high - radius, high - control, high)
    return tuple(f"{stop:.5g}" for stop in stops)


def _rounded(box: Box, radius: float) -> str:
    shortest = min(box.width, box.height)
    radius = min(radius, shortest / (2 if radius >= PILL else 4))
    x, y = _stops(box.left, box.right, radius), _stops(box.top, box.bottom, radius)
    return (
        f"M{x[2]},{y[0]}H{x[3]}C{x[4]},{y[0]} {x[5]},{y[1]} {x[5]},{y[2]}"
        f"V{y[3]}C{x[5]},{y[4]} {x[4]},{y[5]} {x[3]},{y[5]}"
        f"H{x[2]}C{x[1]},{y[5]} {x[0]},{y[4]} {x[0]},{y[3]}"
        f"V{y[2]}C{x[0]},{y[1]} {x[1]},{y[0]} {x[2]},{y[0]}Z"
    )


def arrowhead(x: float, y: float, dx: float, dy: float) -> str:
    """An open head with its tip at a point, which points along (dx, dy)."""
    scale = math.hypot(dx, dy) or 1
    (back, wide), dx, dy = _HEAD, dx / scale, dy / scale
    left, right = (
        f"{x - back * dx + side * dy:.1f},{y - back * dy - side * dx:.1f}" for side in (wide, -wide)
    )
    return f"M{left}L{x:.1f},{y:.1f}L{right}"


@dataclass
class Canvas:
    """`value_range` fixes the values of the palest and the deepest shade."""

    width: float = 0
    height: float = 0
    smallest_text: float = 9
    value_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        self._paths: defaultdict[str, list[str]] = defaultdict(list)
        self._texts: list[Text] = []
        self._leaders: list[tuple[str, float, float, float]] = []
        self._images: list[Image] = []
        self._amber: list[Box] = []
        self.labelled: set[str] = set()  # styles that are named in place, and need no legend

    def uses(self, style: str) -> bool:
        return style in self._paths

    def reach(self, right: float, bottom: float = 0) -> None:
        self.width, self.height = max(self.width, right), max(self.height, bottom)

    def path(self, style: str, commands: str) -> None:
        if commands:
            self._paths[style].append(commands)

    def line(self, style: str, x0: float, y0: float, x1: float, y1: float) -> None:
        self.path(style, f"M{x0:.1f},{y0:.1f}L{x1:.1f},{y1:.1f}")

    def rect(self, style: str, box: Box) -> None:
        if box.width <= 0 or box.height <= 0:
            return
        if STYLES[style].slanted:
            self.slanted(style, box)
            return
        if style in ON_AMBER:
            self._amber.append(box)
        radius = STYLES[style].radius
        square = f"M{box.left:.1f},{box.top:.1f}H{box.right:.1f}V{box.bottom:.1f}H{box.left:.1f}Z"
        self.path(style, _rounded(box, radius) if radius else square)
        self.reach(box.right, box.bottom)

    def slanted(self, style: str, box: Box) -> None:
        """A rectangle with each point raised by SLANT times its x."""
        left, top, right, bottom = box
        if right > left and bottom > top:
            near, far = SLANT * left, SLANT * right
            self.path(
                style,
                f"M{left:.1f},{top - near:.1f}L{right:.1f},{top - far:.1f}V{bottom - far:.1f}"
                f"L{left:.1f},{bottom - near:.1f}Z",
            )
            self.reach(right, bottom - near)

    def leader(self, style: str, x: float, y0: float, y1: float) -> None:
        """An upright line that breaks around any text in its way, even one written later."""
        self._leaders.append((style, x, min(y0, y1), max(y0, y1)))

    def cross(self, style: str, x: float, y: float, radius: float) -> None:
        self.line(style, x - radius, y - radius, x + radius, y + radius)
        self.line(style, x - radius, y + radius, x + radius, y - radius)

    def plus(self, style: str, x: float, y: float, radius: float) -> None:
        self.line(style, x - radius, y, x + radius, y)
        self.line(style, x, y - radius, x, y + radius)

    def ghost(self, box: Box) -> None:
        """Something that was dropped."""
        self.rect("dropped", box)
        if (radius := min(_CROSS, box.width / 4, box.height / 4)) >= 2:
            self.cross("dropped-cross", *box.centre, radius)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = 12,
        colour: str = "ink",
        anchor: Anchor = "middle",
        bold: bool = False,
    ) -> None:
        self._texts.append(Text(round(x, 1), round(y, 1), text, size, colour, anchor, bold))
        if anchor == "start":
            self.reach(x + text_width(text, size, bold), y + size)

    def heading(
        self, x: float, y: float, text: str, remark: str = "", width: float = math.inf
    ) -> float:
        """A panel's title, with a remark under it. Returns the height taken."""
        taken = 0
        for line in wrap_phrases(text, width, 15, bold=True):
            self.text(x, y + taken + 9, line, 15, anchor="start", bold=True)
            taken += 19
        for line in wrap_phrases(remark, width, 12) if remark else ():
            self.text(x, y + taken + 8, line, 12, "muted", "start")
            taken += 15
        return taken + 7

    def image(self, box: Box, source: str) -> None:
        self._images.append(Image(box, source))

    def _draw_leader(self, style: str, x: float, top: float, bottom: float) -> None:
        near = (text for text in self._texts if top - text.size < text.y < bottom + text.size)
        for text in sorted(near, key=lambda text: text.y):
            width = text_width(text.text, text.size, text.bold)
            left = text.x - SHARE_BEFORE_ANCHOR[text.anchor] * width
            if left - 1 < x < left + width + 1:
                if (stop := min(bottom, text.y - text.size * 0.6)) > top:
                    self.line(style, x, top, x, stop)
                top = max(top, text.y + text.size * 0.6)
        if bottom > top:
            self.line(style, x, top, x, bottom)

    def _legible(self, text: Text) -> Text:
        for left, top, right, bottom in self._amber:
            if left <= text.x < right and top <= text.y < bottom:
                return text._replace(colour="on-amber")
        return text

    def drawing(self, margin: int) -> Drawing:
        while self._leaders:
            self._draw_leader(*self._leaders.pop())
        styles = (style for style in STYLES if style in self._paths)
        return Drawing(
            round(self.width) + 2 * margin,
            round(self.height) + 2 * margin,
            margin,
            tuple(self._images),
            tuple(Outline(style, "".join(self._paths[style])) for style in styles),
            tuple(map(self._legible, self._texts) if self._amber else self._texts),
        )
