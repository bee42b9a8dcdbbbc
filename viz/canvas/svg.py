"""A drawing as SVG, with real text."""

import html
from collections.abc import Iterator
from itertools import groupby

from .drawing import Box, Drawing, Outline
from .paint import baseline, dashes, paint, pixels, printable
from .styles import FONT, STYLES, palette

_NAMESPACES = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def _words(text: str) -> str:
    return html.escape(printable(text), quote=False)


def _painted(part: str, colour: str) -> str:
    rgb, opacity = paint(colour)
    if not opacity:
        return f'{part}="none"'
    return f'{part}="{rgb}"' if opacity == 1 else f'{part}="{rgb}" {part}-opacity="{opacity:g}"'


def _placed(box: Box) -> str:
    x, y, width, height = map(_number, (box.left, box.top, box.width, box.height))
    return f'x="{x}" y="{y}" width="{width}" height="{height}"'


def _path(outline: Outline, theme: str) -> str:
    style = STYLES[outline.style].in_theme(theme)
    attributes = [_painted("fill", style.fill)]
    if style.width:
        attributes += [_painted("stroke", style.line), f'stroke-width="{style.width:g}"']
    if pattern := dashes(style.dash):
        attributes.append(f'stroke-dasharray="{" ".join(map(_number, pattern))}"')
    return f'<path {" ".join(attributes)} d="{outline.commands}"/>'


def _texts(drawing: Drawing, theme: str) -> Iterator[str]:
    runs = groupby(drawing.texts, lambda text: (text.size, text.colour, text.anchor, text.bold))
    for (size, colour, anchor, bold), texts in runs:
        weight = ' font-weight="700"' if bold else ""
        fill = _painted("fill", palette(theme)[colour])
        yield f'<g font-size="{size:g}"{weight} text-anchor="{anchor}" {fill}>'
        for text in texts:
            place = f'x="{_number(text.x)}" y="{_number(baseline(text))}"'
            yield f"<text {place}>{_words(text.text)}</text>"
        yield "</g>"


def document(
    drawing: Drawing,
    theme: str,
    alt: str = "",
    scale: float = 1,
    font: str = FONT,
    paper: bool = True,
) -> str:
    """It has no ids and no style sheet, so any number can stand in one page."""
    width, height = pixels(drawing, scale)
    page = Box.at(-drawing.margin, -drawing.margin, drawing.width, drawing.height)
    lines = [
        f'<svg {_NAMESPACES} width="{width}" height="{height}" role="img" font-family="{font}" '
        f'viewBox="{page.left} {page.top} {page.width} {page.height}">',
        f"<title>{_words(alt)}</title>",
    ]
    if paper and theme != "transparent":
        # Larger than the page, whose height was rounded up.
        lines.append(f'<rect {_placed(page.inset(-20))} fill="{palette(theme)["paper"]}"/>')
    lines += (
        f'<image {_placed(box)} preserveAspectRatio="none" xlink:href="{html.escape(source)}"/>'
        for box, source in drawing.images
    )
    lines += (_path(outline, theme) for outline in drawing.outlines)
    return "\n".join([*lines, *_texts(drawing, theme), "</svg>\n"])
