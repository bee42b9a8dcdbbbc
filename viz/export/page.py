"""A figure as one HTML file that keeps hover and play, and needs no network."""

import base64
import html
import json
import math
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.plotly_figure import Json
from stridelens.viz.canvas.styles import PALETTES
from stridelens.viz.web import scripts

from .job import Job

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>body {{ margin: 12px; background: {paper}; max-width: {width}; }} {css}</style>
<body>
<script>{script}
start(document.body, "{pages}");</script>
</body>
</html>
"""
_PHONE_WIDTH = 358
_MOST_PACKED = 160_000  # with the script, a file stays under 200 kB
_REACHES = (math.inf, 4, 2, 1, 0)
_TIGHT = (",", ":")
_NO_NETWORK = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
)


def _phone_pages(job: Job, reach: float) -> list[Chart]:
    """Shrunk to a phone, the usual layout's text could not be read."""
    if job.narrowest > _PHONE_WIDTH or job.look(still=False).narrow:
        return []
    return replace(job, options=replace(job.options, width=_PHONE_WIDTH)).pages(reach)


def _parts(page: Json) -> Iterator[tuple[str, Any]]:
    """A page cut into the parts that a volume's pages tend to share. standalone.js joins them."""
    hover, lines = page.pop("hover"), page.pop("figure").splitlines()
    windows = hover.pop("windows")
    yield from ((f"page {key}", value) for key, value in page.items())
    yield from ((f"hover {key}", value) for key, value in hover.items())
    for key in dict.fromkeys(key for window in windows for key in window):
        yield f"windows {key}", [window.get(key) for window in windows]
    yield from ((f"figure {line[:60]}", line) for line in lines)


def _packed(job: Job, theme: str, reach: float) -> str:
    """Compressed, and in base64, which cannot close the script element that holds it."""
    layouts = [
        [
            [(name, json.dumps(value, separators=_TIGHT)) for name, value in _parts(payload)]
            for payload in (page.payload(theme, job.title, as_svg=True) for page in pages)
        ]
        for pages in (job.pages(reach), _phone_pages(job, reach))
    ]
    # Each part stands once, beside its like: zlib looks back only 32 kB.
    parts = sorted({part for pages in layouts for page in pages for part in page})
    places = {part: index for index, part in enumerate(parts)}
    table = ",".join(f"[{json.dumps(name.split()[:2])},{value}]" for name, value in parts)
    order = [[[places[part] for part in page] for page in pages] for pages in layouts]
    text = f"[[{table}],{json.dumps(order, separators=_TIGHT)}]"
    return base64.b64encode(zlib.compress(text.encode(), 9)).decode()


def _pages_that_fit(job: Job, theme: str) -> str:
    """A large volume keeps the slices nearest its opening view, and says which those are."""
    for reach in _REACHES:
        if len(packed := _packed(job, theme, reach)) <= _MOST_PACKED:
            break
    return packed


def document(job: Job) -> str:
    theme = "dark" if job.options.theme == "dark" else "light"
    return _PAGE.format(
        policy=_NO_NETWORK,
        title=html.escape(job.title),
        paper="transparent" if job.options.theme == "transparent" else PALETTES[theme]["paper"],
        width=f"{job.options.width}px" if job.options.width else "none",
        css=scripts.source("chart.css"),
        script=scripts.source(*scripts.PICTURE_FILES, "standalone.js"),
        pages=_pages_that_fit(job, theme),
    )
