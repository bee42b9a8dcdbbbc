"""A figure as a Python session shows it: a Plotly figure, a small SVG or an interactive frame."""

import html
from dataclasses import dataclass, field, replace
from typing import Any

from stridelens.viz.canvas import plotly_figure, svg

from . import page
from .job import Job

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
    job = replace(job, options=replace(job.options, caption=caption))
    return svg.document(job.still.drawing, job.options.theme, job.alt)


@dataclass(frozen=True)
class Interactive:
    """Displays with hover and play."""

    job: Job = field(repr=False)

    def _repr_html_(self) -> str:
        height = self.job.pages()[0].drawing.height + _FRAME_MARGIN
        return (
            f'<iframe title="{html.escape(self.job.alt)}" sandbox="allow-scripts" '
            f'style="width: 100%; height: {height}px; border: 0" '
            f'srcdoc="{html.escape(page.document(self.job))}"></iframe>'
        )
