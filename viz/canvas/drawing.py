"""A finished picture: paths, images and texts in pixels, with colours named by role."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Anchor = Literal["start", "middle", "end"]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, left: float, top: float, width: float, height: float) -> "Box":
        return cls(left, top, left + width, top + height)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def inset(self, by: float) -> "Box":
        return Box(self.left + by, self.top + by, self.right - by, self.bottom - by)


class Outline(NamedTuple):
    """Everything drawn in one of the named styles, as SVG path commands."""

    style: str
    commands: str


class Image(NamedTuple):
    box: Box
    source: str  # a data URL


class Text(NamedTuple):
    x: float
    y: float
    text: str
    size: float
    colour: str
    anchor: Anchor
    bold: bool


@dataclass(frozen=True)
class Drawing:
    """The size includes a `margin` all round, so the top left corner is at (−margin, −margin).

    From the bottom up: images, outlines in their order, texts.
    """

    width: int
    height: int
    margin: int
    images: tuple[Image, ...]
    outlines: tuple[Outline, ...]
    texts: tuple[Text, ...]
