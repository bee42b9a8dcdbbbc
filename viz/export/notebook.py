"""A figure as a Python session shows it: a Plotly figure, a small SVG or an interactive frame."""

import html
from dataclasses import dataclass, field, replace
from typing import Any

from stridelens.viz.canvas import plotly_figure, svg
from stridelens.viz.canvas.canvas import wrap
from stridelens.viz.canvas.drawing import Text

from . import page
from .job import Job

_CAPTION_SIZE, _CAPTION_LINE = 14, 20
_FRAME_MARGIN = 30


def graph_object(job: Job) -> Any:
    """Outside the app, Plotly's own hover shows each window's arithmetic."""
    from plotly import graph_objects

    hover = job.still.hover
    centres = [hover.boxes(window["marks"][0])[0].centre for window in hover.windows]
    figure = graph_objects.Figure(plotly_figure.figure(job.still.drawing, job.options.theme))
    figure.add_scatter(
        x=[x for x, _ in centres],
        y=[y for _, y in centres],
        hovertext=["<br>".join(map(html.escape, window["card"])) for window in hover.windows],
        hoverinfo="text",
        mode="markers",
        marker={"opacity": 0, "size": 20},
    )
    return figure.update_layout(template="none", meta={"alt": job.alt})


def captioned_svg(job: Job, caption: str) -> str:
    """A cell shows one form of a value, so the answer in words must be part of the picture."""
    drawing = job.still.drawing
    room, top = drawing.width - 2 * drawing.margin, drawing.height - drawing.margin
    lines = [line for part in caption.splitlines() for line in wrap(part, room, _CAPTION_SIZE)]
    texts = (
        Text(0, top + (row + 0.5) * _CAPTION_LINE, line, _CAPTION_SIZE, "ink", "start", False)
        for row, line in enumerate(lines)
    )
    height = drawing.height + len(lines) * _CAPTION_LINE + drawing.margin
    taller = replace(drawing, height=height, texts=(*drawing.texts, *texts))
    return svg.document(taller, job.options.theme, job.alt)


@dataclass(frozen=True)
class Interactive:
    """Displays with hover and play. It carries Plotly's script, about 5 MB."""

    job: Job = field(repr=False)

    def _repr_html_(self) -> str:
        height = self.job.pages()[0].drawing.height + _FRAME_MARGIN
        return (
            f'<iframe title="{html.escape(self.job.alt)}" sandbox="allow-scripts" '
            f'style="width: 100%; height: {height}px; border: 0" '
            f'srcdoc="{html.escape(page.document(self.job))}"></iframe>'
        )
