"""One figure to export: anything that can be drawn as a chart, and how it is wanted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Drawing
from stridelens.viz.scene.view import WIDTHS, Look

from .options import USUAL_WIDTH, Options


@dataclass(frozen=True, eq=False)
class Job:
    """`draw` lays the figure out for a look. A subclass may give a GIF steps, and HTML pages."""

    draw: Callable[[Look], Chart]
    title: str
    options: Options = field(default_factory=Options)

    def look(self, still: bool) -> Look:
        return Look.of_width(
            min(max(self.options.width or USUAL_WIDTH, WIDTHS[0]), WIDTHS[1]),
            numbers=self.options.numbers,
            title=self.title if self.options.title else "",
            still=still,
        )

    @cached_property
    def still(self) -> Chart:
        return self.draw(self.look(still=True))

    @property
    def alt(self) -> str:
        return self.still.alt

    def pages(self) -> list[Chart]:
        """What an interactive file can show, its opening view first."""
        return [self.draw(self.look(still=False))]

    def steps(self) -> list[Drawing]:
        """The frames of a GIF."""
        return [self.still.drawing]
