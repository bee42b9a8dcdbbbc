"""A drawing as a one-page vector PDF, with its font embedded."""

import base64
import io
import re
import threading
from functools import cache
from typing import Any

from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from . import fonts, installed_fonts
from .drawing import Box, Drawing, Outline, Text
from .paint import SHARE_BEFORE_ANCHOR, baseline, dashes, paint, printable
from .styles import STYLES, palette

_POINTS_PER_PIXEL = 0.75
_one_at_a_time = threading.Lock()  # ReportLab's fonts are shared, and keep a place in their file


@cache
def _font(bold: bool) -> str:
    path = fonts.file(bold)
    pdfmetrics.registerFont(ttfonts.TTFont(path.stem, str(path)))
    return path.stem


def _traced(path: Any, commands: str) -> Any:
    """The absolute commands that Plotly also draws."""
    x = y = 0.0
    for letter, rest in re.findall(r"([A-Za-df-z])([^A-Za-df-z]*)", commands):
        match letter, [float(word) for word in rest.replace(",", " ").split()]:
            case "M", [x, y]:
                path.moveTo(x, y)
            case "L", [x, y]:
                path.lineTo(x, y)
            case "H", [x]:
                path.lineTo(x, y)
            case "V", [y]:
                path.lineTo(x, y)
            case "C", [a, b, c, d, x, y]:
                path.curveTo(a, b, c, d, x, y)
            case "Q", [a, b, c, d]:
                near, far = ((x + 2 * a) / 3, (y + 2 * b) / 3), ((c + 2 * a) / 3, (d + 2 * b) / 3)
                path.curveTo(*near, *far, x := c, y := d)
            case "Z", []:
                path.close()
            case _:
                raise NotImplementedError(f"the path command {letter}{rest}")
    return path


def _fill_with(page: Canvas, colour: str) -> None:
    page.setFillColor(*paint(colour))


def _draw_outline(page: Canvas, outline: Outline, theme: str) -> None:
    style = STYLES[outline.style].in_theme(theme)
    path = _traced(page.beginPath(), outline.commands)
    # Apart, because PDF draws a translucent line over its own fill as if the fill were not there.
    if paint(style.fill).opacity:
        _fill_with(page, style.fill)
        page.drawPath(path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)
    if style.width:
        page.setStrokeColor(*paint(style.line))
        page.setLineWidth(style.width)
        page.setDash(dashes(style.dash))
        page.drawPath(path, stroke=1, fill=0)


def _draw_image(page: Canvas, box: Box, image: object) -> None:
    page.saveState()
    page.setFillAlpha(1)
    page.transform(1, 0, 0, -1, box.left, box.bottom)
    page.drawImage(ImageReader(image), 0, 0, box.width, box.height, mask="auto")
    page.restoreState()


def _write(page: Canvas, text: Text, theme: str) -> None:
    words, font = " ".join(printable(text.text).split()), _font(text.bold)
    if not fonts.covers(words):
        _draw_image(page, *installed_fonts.printed(text, theme))
        return
    left = text.x - SHARE_BEFORE_ANCHOR[text.anchor] * page.stringWidth(words, font, text.size)
    _fill_with(page, palette(theme)[text.colour])
    line = page.beginText()
    line.setFont(font, text.size)
    line.setTextTransform(1, 0, 0, -1, left, baseline(text))
    line.textOut(words)
    page.drawText(line)


def _draw(page: Canvas, drawing: Drawing, theme: str) -> None:
    if theme != "transparent":
        _fill_with(page, palette(theme)["paper"])
        page.rect(-drawing.margin, -drawing.margin, drawing.width, drawing.height, stroke=0, fill=1)
    for box, source in drawing.images:
        _draw_image(page, box, io.BytesIO(base64.b64decode(source.partition(",")[2])))
    for outline in drawing.outlines:
        _draw_outline(page, outline, theme)
    for text in drawing.texts:
        _write(page, text, theme)


def document(drawing: Drawing, theme: str, alt: str, scale: float) -> bytes:
    """It holds no date, so the same drawing gives the same bytes."""
    unit, out = scale * _POINTS_PER_PIXEL, io.BytesIO()
    width, height, margin = (unit * n for n in (drawing.width, drawing.height, drawing.margin))
    with _one_at_a_time:
        page = Canvas(out, (width, height), invariant=True, initialFontName=_font(False))
        page.setTitle(printable(alt))
        page.setCreator("stridelens")
        page.transform(unit, 0, 0, -unit, margin, height - margin)
        page.setMiterLimit(4)  # as in SVG
        _draw(page, drawing, theme)
        page.save()
    return out.getvalue()
