"""An interactive picture: its drawing, what the pointer can light, and its text equivalent."""

import json
import math
from dataclasses import dataclass, replace
from functools import cache

from . import plotly_figure, svg
from .drawing import Drawing
from .hover import Hover
from .plotly_figure import Json
from .styles import FONT, MARK_STYLES, ON_AMBER, PILL, SLANT, STYLES, palette

_CSS_ROLES = (
    *("ink", "muted", "card", "card-edge", "window", "dropped", "dropped-fill"),
    *("on-amber", "selected-fill"),
)
_CANVAS_STEP = 700


def _on_roomy_canvas(drawing: Drawing) -> Drawing:
    """Most edits then keep the canvas's size, and web/plot.js need not plot anew."""
    width, height = (
        math.ceil(size / _CANVAS_STEP) * _CANVAS_STEP for size in (drawing.width, drawing.height)
    )
    return replace(drawing, width=width, height=height)


@cache
def _overlay_theme(theme: str) -> Json:
    return {
        "pill": PILL,
        "slant": SLANT,
        "amber": sorted(ON_AMBER),
        "styles": {name: vars(STYLES[name].in_theme(theme)) for name in MARK_STYLES},
        "css": {role: palette(theme)[role] for role in _CSS_ROLES},
    }


@dataclass(frozen=True)
class Chart:
    drawing: Drawing
    hover: Hover
    alt: str

    def payload(self, theme: str, painted: str = "", as_svg: bool = False) -> Json:
        """What web/chart.js paints. It writes the texts itself, on a layer above the marks."""
        colours, bare = palette(theme), replace(self.drawing, texts=())
        if as_svg:
            figure: object = svg.document(bare, theme, paper=False)
        else:
            figure = plotly_figure.figure(_on_roomy_canvas(bare), theme, paper=False)
        return {
            "figure": figure,
            "width": bare.width,
            "height": bare.height,
            "margin": bare.margin,
            "font": FONT,
            "texts": [(*text[:4], colours[text.colour], *text[5:]) for text in self.drawing.texts],
            "theme": _overlay_theme(theme),
            "hover": self.hover.data(),
            "alt": self.alt,
            "painted": painted,
        }

    def encoded(self, theme: str, painted: str = "") -> str:
        payload = self.payload(theme, painted)
        return json.dumps(payload, separators=(",", ":"), ensure_ascii=False, check_circular=False)
