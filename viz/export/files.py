"""Saving figures, and handing them to Plotly or a notebook."""

import html
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import write_whole
from stridelens.ops.base.wording import listed
from stridelens.ops.geometry.axis import Array
from stridelens.ops.layers import summary
from stridelens.ops.layers.layer import Layer
from stridelens.viz.canvas import plotly_figure

from . import finishing, page, renderer
from .job import FORMATS, Job, read_options

_FEWEST_DRAWINGS_WITH_PROGRESS = 4


def job(layer: Layer, settings: Mapping[str, Any], data: Array | None = None) -> Job:
    options, view = read_options(settings)
    return Job(layer, view, options, data).checked()


def format_of(path: Path) -> str:
    if (name := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise Error(
            f"{path.name} has no known extension. Use {listed((f'.{f}' for f in FORMATS), 'or')}."
        )
    return name


def _report(done: int, total: int) -> None:
    if total >= _FEWEST_DRAWINGS_WITH_PROGRESS:
        if sys.stderr.isatty():
            print(
                f"\rDrawing {done} of {total}",
                end="\n" if done == total else "",
                file=sys.stderr,
                flush=True,
            )
        elif done % 10 == 0 or done in (1, total):
            print(f"Drawing {done} of {total}", file=sys.stderr, flush=True)


def _orders(work: Job, file_format: str) -> list[renderer.Order]:
    if file_format == "html":
        return []
    frames, drawn_as = work.frames(file_format), finishing.browser_format(file_format)
    return [renderer.Order(figure, drawn_as, frames.scale) for figure in frames.figures()]


def save(files: Sequence[tuple[Job, Path]]) -> None:
    """Nothing is written until everything is drawn."""
    formats = [format_of(path) for _, path in files]
    wanted = [_orders(work, name) for (work, _), name in zip(files, formats, strict=True)]
    drawn = iter(renderer.draw([drawing for each in wanted for drawing in each], _report))
    for (work, path), name, drawings in zip(files, formats, wanted, strict=True):
        if name == "html":
            write_whole(path, page.document(work).encode())
        else:
            write_whole(path, finishing.finish(name, [next(drawn) for _ in drawings], work.alt))


def graph_object(work: Job) -> Any:
    """Outside the app, Plotly's own hover shows each window's arithmetic."""
    from plotly import graph_objects

    chart = work.chart()
    windows = chart.hover.windows
    centres = [chart.hover.boxes(window["marks"][0])[0].centre for window in windows]
    texts = ["<br>".join(map(html.escape, window["card"])) for window in windows]
    figure = graph_objects.Figure(plotly_figure.figure(chart.drawing, work.options.theme))
    figure.add_scatter(
        x=[x for x, _ in centres],
        y=[y for _, y in centres],
        hovertext=texts,
        hoverinfo="text",
        mode="markers",
        marker={"opacity": 0, "size": 20},
    )
    return figure.update_layout(template="none", meta={"alt": work.alt})


def notebook_html(work: Job) -> str:
    height = work.chart(still=False).drawing.height + 30
    return (
        f"<p>{html.escape(summary.summary(work.layer.plan))}</p>"
        f'<iframe title="{html.escape(work.alt)}" sandbox="allow-scripts" '
        f'style="width: 100%; height: {height}px; border: '
        f'0" srcdoc="{html.escape(page.document(work))}"></iframe>'
    )
