"""A drawing as a Plotly figure, in Plotly's own JSON.

Each style is one shape and all text is one trace, because Plotly's cost follows the number of
objects and not their size.
"""

import html
from collections.abc import Sequence
from typing import Any

from .drawing import Drawing, Image, Outline, Text
from .styles import FONT, STYLES, palette

Json = dict[str, Any]
_POSITIONS = {"start": "middle right", "middle": "middle center", "end": "middle left"}


def _shape(outline: Outline, theme: str) -> Json:
    style = STYLES[outline.style].in_theme(theme)
    return {
        "type": "path",
        "path": outline.commands,
        "fillcolor": style.fill,
        "fillrule": "nonzero",
        "line": {"color": style.line, "width": style.width, "dash": style.dash},
        "layer": "below",
    }


def _image(image: Image) -> Json:
    box = image.box
    placed = {"x": box.left, "y": box.top, "sizex": box.width, "sizey": box.height}
    on_axes = {"xref": "x", "yref": "y", "sizing": "stretch", "layer": "below"}
    return {"source": image.source} | placed | on_axes


def _text_trace(texts: Sequence[Text], theme: str) -> Json:
    colours = palette(theme)
    return {
        "type": "scatter",
        "hoverinfo": "skip",
        "cliponaxis": False,
        "mode": "text",
        "x": [text.x for text in texts],
        "y": [text.y for text in texts],
        # Plotly reads markup in text; escaping keeps a user's words plain.
        "text": [html.escape(text.text, quote=False) for text in texts],
        "textposition": [_POSITIONS[text.anchor] for text in texts],
        "textfont": {
            "size": [text.size for text in texts],
            "color": [colours[text.colour] for text in texts],
            "weight": [700 if text.bold else 400 for text in texts],
        },
    }


def figure(drawing: Drawing, theme: str, paper: bool = True) -> Json:
    colours, margin = palette(theme), drawing.margin
    hidden = {"visible": False, "fixedrange": True}
    layout = {
        "width": drawing.width,
        "height": drawing.height,
        "margin": dict.fromkeys("lrtb", 0),
        "xaxis": hidden | {"range": [-margin, drawing.width - margin]},
        "yaxis": hidden | {"range": [drawing.height - margin, -margin]},
        "paper_bgcolor": colours["paper" if paper and theme != "transparent" else "clear"],
        "plot_bgcolor": colours["clear"],
        "font": {"family": FONT},
        "showlegend": False,
        "shapes": [_shape(outline, theme) for outline in drawing.outlines],
        "images": list(map(_image, drawing.images)),
    }
    texts = [_text_trace(drawing.texts, theme)] if drawing.texts else []
    return {"data": texts, "layout": layout}
