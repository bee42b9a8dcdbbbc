"""One figure to export: anything that can be drawn as a chart, and how it is wanted."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

from stridelens.viz.canvas.canvas import wrap
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Drawing, Text
from stridelens.viz.scene.view import WIDTHS, Look

from .options import USUAL_WIDTH, Options

_CAPTION_SIZE, _CAPTION_LINE = 14, 20
_NARROWEST_CAPTION = 480


@dataclass(frozen=True, eq=False)
class Job:
    """`draw` lays the figure out for a look. A subclass may give a GIF steps, and HTML pages."""

    narrowest: ClassVar[int] = WIDTHS[0]  # a narrower file is this layout, shrunk

    draw: Callable[[Look], Chart]
    title: str
    options: Options = field(default_factory=Options)

    @property
    def answer(self) -> str:
        """The caption of a figure that has a title and is given no other."""
        return ""

    def look(self, still: bool) -> Look:
        options = self.options
        return Look.of_width(
            min(max(options.width or USUAL_WIDTH, self.narrowest), WIDTHS[1]),
            numbers=options.numbers,
            title=self.title if options.title else "",
            lead=True,
            still=still,
            card=options.card,
            legend=options.legend,
            pinned=options.pinned,
            cell=options.cell,
            value_range=options.limits,
        )

    def finished(self, chart: Chart, note: str = "") -> Chart:
        """With its caption. A set width is filled with paper, so that type keeps its size."""
        drawing, options, wanted = chart.drawing, self.options, self.look(still=True).width
        caption = options.caption
        if caption is None:
            caption = self.answer if options.title else ""
        parts = [(part, "ink") for part in caption.splitlines()] + [(note, "muted")]
        least = _NARROWEST_CAPTION if caption or note else 0
        width = max(drawing.width, wanted if options.width else least)
        top, room = drawing.height - drawing.margin, width - 2 * drawing.margin
        lines = [
            (line, colour)
            for part, colour in parts
            if part
            for line in wrap(part, room, _CAPTION_SIZE)
        ]
        texts = tuple(
            Text(0, top + (row + 0.4) * _CAPTION_LINE, line, _CAPTION_SIZE, colour, "start", False)
            for row, (line, colour) in enumerate(lines)
        )
        height = drawing.height + (len(lines) * _CAPTION_LINE + drawing.margin if lines else 0)
        drawing = replace(drawing, width=width, height=height, texts=drawing.texts + texts)
        return replace(chart, drawing=drawing)

    @cached_property
    def still(self) -> Chart:
        return self.finished(self.draw(self.look(still=True)))

    @property
    def alt(self) -> str:
        return self.still.alt

    def pages(self, reach: float = math.inf) -> list[Chart]:
        """What an interactive file can show, its opening view first.

        A volume has those of the depth windows within `reach` of the opening one.
        """
        return [self.finished(self.draw(self.look(still=False)))]

    def steps(self) -> list[Drawing]:
        """The frames of a GIF."""
        return [self.still.drawing]
