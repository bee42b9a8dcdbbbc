"""A figure as one HTML file that keeps hover and play, and needs no network."""

import base64
import html
import json
import zlib
from dataclasses import replace

from stridelens.viz.canvas.chart import Chart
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
_NO_NETWORK = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
)


def _phone_pages(job: Job) -> list[Chart]:
    """Shrunk to a phone, the usual layout's text could not be read."""
    if job.narrowest > _PHONE_WIDTH or job.look(still=False).narrow:
        return []
    return replace(job, options=replace(job.options, width=_PHONE_WIDTH)).pages()


def _packed(job: Job, theme: str) -> str:
    """Compressed, and in base64, which cannot close the script element that holds it."""
    layouts = [
        [page.payload(theme, job.title, as_svg=True) for page in pages]
        for pages in (job.pages(), _phone_pages(job))
    ]
    return base64.b64encode(
        zlib.compress(json.dumps(layouts, separators=(",", ":")).encode())
    ).decode()


def document(job: Job) -> str:
    theme = "dark" if job.options.theme == "dark" else "light"
    return _PAGE.format(
        policy=_NO_NETWORK,
        title=html.escape(job.title),
        paper="transparent" if job.options.theme == "transparent" else PALETTES[theme]["paper"],
        width=f"{job.options.width}px" if job.options.width else "none",
        css=scripts.source("chart.css"),
        script=scripts.source(*scripts.PICTURE_FILES, "standalone.js"),
        pages=_packed(job, theme),
    )
