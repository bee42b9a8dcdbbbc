"""A finished picture: its figure, its text equivalent, and what the browser needs for hover."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from .canvas import Box, Canvas, Json
from .styles import MARK_STYLES, PALETTES, PILL, STYLES

Span = tuple[float, float]
# A style, then two indices into `Hover.spans`: a rectangle for each x span with each y span.
# The style "taps" has a colour for each rectangle as a fourth item.
Mark = list[Any]

THEME = {
    "palettes": PALETTES,
    "pill": PILL,
    "styles": {name: asdict(STYLES[name]) for name in MARK_STYLES},
}


@dataclass
class Hover:
    """Everything that the pointer can light, worked out in advance."""

    windows: list[Json] = field(default_factory=list)
    targets: list[Json] = field(default_factory=list)
    extra: Json = field(default_factory=dict)
    _spans: dict[tuple[Span, ...], int] = field(default_factory=dict)

    def spans(self, spans: Iterable[Span]) -> int:
        # Quarter pixels print short, and int() is far quicker than round().
        snapped = tuple((int(4 * a) / 4, int(4 * b) / 4) for a, b in spans if b > a)
        return self._spans.setdefault(snapped, len(self._spans))

    def mark(self, style: str, box: Box) -> Mark:
        return [style, self.spans([(box.left, box.right)]), self.spans([(box.top, box.bottom)])]

    def target(self, box: Box, **behaviour: Any) -> None:
        self.targets.append({"box": [round(edge, 1) for edge in box], **behaviour})

    def draw(self, canvas: Canvas, marks: Sequence[Mark]) -> None:
        """Put marks into the figure itself, for files, which cannot see the browser's overlay."""
        spans = list(self._spans)
        for style, across, down, *colours in marks:
            boxes = (Box(x0, y0, x1, y1) for y0, y1 in spans[down] for x0, x1 in spans[across])
            for index, box in enumerate(boxes):
                if style == "taps":
                    canvas.rect("backing", box)
                    canvas.swatch(box, self.extra["colours"][colours[0]][index])
                else:
                    canvas.rect(style, box)

    def data(self) -> Json:
        return {
            "spans": list(self._spans),
            "windows": self.windows,
            "targets": self.targets,
            **self.extra,
        }


@dataclass(frozen=True)
class Chart:
    figure: Json
    hover: Json
    alt: str

    def payload(self, painted: str = "") -> Json:
        return {"figure": self.figure, "hover": self.hover, "alt": self.alt, "painted": painted}

    def encoded(self, painted: str = "") -> str:
        return json.dumps(
            self.payload(painted), separators=(",", ":"), ensure_ascii=False, check_circular=False
        )
