"""A drawing in pixels that becomes a Plotly figure.

Each style is one path and all text is one trace, because Plotly's cost follows the number of
objects and not their size. Colours stay role names until a theme is known.
"""

import html
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from .styles import FONT, PALETTES, PILL, STYLES

Json = dict[str, Any]
Anchor = Literal["start", "middle", "end"]
_POSITIONS = {"start": "middle right", "middle": "middle center", "end": "middle left"}
_HATCH_GAP = 9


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


class _Text(NamedTuple):
    x: float
    y: float
    text: str
    size: float
    colour: str
    anchor: Anchor
    bold: bool


@lru_cache(maxsize=4096)
def text_width(text: str, size: float, bold: bool = False) -> float:
    """A generous estimate: the server has no font metrics."""
    narrow = sum(map(text.count, " .,:;()[]·iljtf'"))
    return size * (0.57 * len(text) - 0.28 * narrow) * (1.07 if bold else 1)


def wrap(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    lines = [""]
    for word in text.split(" "):
        joined = f"{lines[-1]} {word}".lstrip()
        if lines[-1] and text_width(joined, size, bold) > width:
            lines.append(word)
        else:
            lines[-1] = joined
    if len(lines) > 1 and len(lines[-1]) < 5 and " " in lines[-2]:
        lines[-2], _, word = lines[-2].rpartition(" ")  # no lone number on the last line
        lines[-1] = f"{word} {lines[-1]}"
    return lines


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


@dataclass
class Canvas:
    width: float = 0
    height: float = 0

    def __post_init__(self) -> None:
        self._paths: defaultdict[str, list[str]] = defaultdict(list)
        self._texts: list[_Text] = []
        self._swatches: list[tuple[float, float, float, str]] = []
        self._images: list[Json] = []
        self.listed: set[str] = set()  # styles for the legend that have no path of their own

    def uses(self, style: str) -> bool:
        return style in self.listed or style in self._paths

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
        radius = STYLES[style].radius
        square = f"M{box.left:.1f},{box.top:.1f}H{box.right:.1f}V{box.bottom:.1f}H{box.left:.1f}Z"
        self.path(style, _rounded(box, radius) if radius else square)
        self.reach(box.right, box.bottom)

    def hatch(self, box: Box) -> None:
        """Diagonals on one lattice, so that overlapping boxes do not double them."""
        left, top, right, bottom = map(round, box)
        totals = range(
            (left + top) // _HATCH_GAP * _HATCH_GAP + _HATCH_GAP, right + bottom, _HATCH_GAP
        )
        ends = ((total, max(left, total - bottom), min(right, total - top)) for total in totals)
        self.path("hatch", "".join(f"M{a},{total - a}L{b},{total - b}" for total, a, b in ends))

    def tick(self, box: Box) -> None:
        """A folded corner."""
        left, top, size = box.left, box.top, max(6, box.width / 5)
        self.path("tick", f"M{left:g},{top:g}H{left + size:g}L{left:g},{top + size:g}Z")

    def cross(self, box: Box) -> None:
        self.line("cross", *box)
        self.line("cross", box.left, box.bottom, box.right, box.top)

    def ghost(self, box: Box) -> None:
        self.rect("dropped", box)
        self.hatch(box)

    def swatch(self, box: Box, colour: str) -> None:
        """A square of its own colour."""
        self._swatches.append((*box.centre, box.width, colour))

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
        self._texts.append(_Text(round(x, 1), round(y, 1), text, size, colour, anchor, bold))
        if anchor == "start":
            self.reach(x + text_width(text, size, bold), y + size)

    def heading(self, x: float, y: float, text: str, remark: str = "") -> float:
        """A panel's title, with a remark under it. Returns the height taken."""
        self.text(x, y + 9, text, 15, anchor="start", bold=True)
        if remark:
            self.text(x, y + 27, remark, 12, "muted", "start")
        return 40 if remark else 26

    def image(self, box: Box, source: str) -> None:
        placed = {"x": box.left, "y": box.top, "sizex": box.width, "sizey": box.height}
        self._images.append(
            {"source": source, "xref": "x", "yref": "y", "sizing": "stretch", "layer": "below"}
            | placed
        )

    def _shapes(self) -> list[Json]:
        return [
            {
                "type": "path",
                "path": "".join(self._paths[name]),
                "fillcolor": style.fill,
                "fillrule": "nonzero",
                "line": {"color": style.line, "width": style.width, "dash": style.dash},
                "layer": "below",
            }
            for name, style in STYLES.items()
            if name in self._paths
        ]

    def _traces(self) -> list[Json]:
        common = {"type": "scatter", "hoverinfo": "skip", "cliponaxis": False}
        texts = self._texts
        labels = {
            "mode": "text",
            "x": [text.x for text in texts],
            "y": [text.y for text in texts],
            # Plotly reads markup in text; escaping keeps a user's words plain.
            "text": [html.escape(text.text, quote=False) for text in texts],
            "textposition": [_POSITIONS[text.anchor] for text in texts],
            "textfont": {
                "size": [text.size for text in texts],
                "color": [text.colour for text in texts],
                "weight": [700 if text.bold else 400 for text in texts],
            },
        }
        if not self._swatches:
            return [common | labels]
        x, y, sizes, colours = map(list, zip(*self._swatches, strict=True))
        marker = {
            "symbol": "square",
            "size": sizes,
            "color": colours,
            "opacity": 1,
            "line": {"width": 0},
        }
        return [common | {"mode": "markers", "x": x, "y": y, "marker": marker}, common | labels]

    def figure(self, margin: int) -> Json:
        width, height = round(self.width) + 2 * margin, round(self.height) + 2 * margin
        hidden = {"visible": False, "fixedrange": True}
        layout = {
            "width": width,
            "height": height,
            "margin": dict.fromkeys("lrtb", 0),
            "xaxis": hidden | {"range": [-margin, width - margin]},
            "yaxis": hidden | {"range": [height - margin, -margin]},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "font": {"family": FONT},
            "showlegend": False,
            "shapes": self._shapes(),
            "images": self._images,
        }
        return {"data": self._traces(), "layout": layout}


def themed(figure: Json, theme: str) -> Json:
    """The figure with real colours. "transparent" is the light theme with no paper."""
    palette = PALETTES["dark" if theme == "dark" else "light"]
    shapes = [
        shape
        | {"fillcolor": palette[shape["fillcolor"]]}
        | {"line": shape["line"] | {"color": palette[shape["line"]["color"]]}}
        for shape in figure["layout"]["shapes"]
    ]
    *others, labels = figure["data"]
    font = labels["textfont"] | {"color": [palette[role] for role in labels["textfont"]["color"]]}
    paper = palette["clear" if theme == "transparent" else "paper"]
    layout = figure["layout"] | {"shapes": shapes, "paper_bgcolor": paper}
    return {"data": [*others, labels | {"textfont": font}], "layout": layout}
