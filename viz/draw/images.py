"""Values that are too many for cells, as an image or as a wave."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from stridelens.ops.geometry.axis import Array
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.styles import LEVELS, VALUE_RGB, level_alpha

from .cells import shares

_TINT_PIXELS = 8  # for each cell, so that a viewer's smoothing leaves it square
_SHADES = 16  # more would not show, and would triple an overview's bytes
_TINT_OPACITY = 125


def _data_url(rgba: Array, effort: int = 1) -> str:
    png = io.BytesIO()
    Image.fromarray(rgba).save(png, "PNG", compress_level=effort)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _averaged(values: Array, most: Sequence[float]) -> Array:
    """Shrunk by averaging: picking cells would turn fine detail into stripes."""
    for dim, limit in enumerate(most):
        if (length := values.shape[dim]) > limit >= 1:
            edges = np.linspace(0, length, int(limit) + 1).astype(int)
            sizes = np.diff(edges).reshape(-1, *(1,) * (values.ndim - dim - 1))
            values = np.add.reduceat(values, edges[:-1], dim) / sizes
    return values


def _pixels(stack: Array) -> Array:
    """A photograph keeps its own brightness if that looks like 8-bit pixels."""
    if stack.min() >= 0 and 1 < stack.max() <= 255:
        return stack
    return shares(stack, np.ones(stack.shape, bool)) * 255


def photograph(planes: Sequence[Array], box: Box) -> str:
    pixels = _averaged(_pixels(np.stack(planes, axis=-1)), (2 * box.height, 2 * box.width))
    rgba = np.full((*pixels.shape[:2], 4), 255, np.uint8)
    rgba[..., :3] = pixels
    return _data_url(rgba)


def tint(planes: Sequence[Array], among: Array) -> str:
    """The colours of a picture's cells, pale enough to write on."""
    stack = np.where(among[..., None], np.stack(planes, axis=-1), 0)
    rgba = np.zeros((*among.shape, 4), np.uint8)
    rgba[..., :3] = np.nan_to_num(stack * (255 if stack.max() <= 1 else 1)).clip(0, 255)
    rgba[..., 3] = among * _TINT_OPACITY
    return _data_url(rgba.repeat(_TINT_PIXELS, 0).repeat(_TINT_PIXELS, 1))


def shading(values: Array, box: Box, limits: tuple[float, float] | None = None) -> str:
    share = _averaged(shares(values, np.ones(values.shape, bool), limits), (box.height, box.width))
    rgba = np.empty((*share.shape, 4), np.uint8)
    rgba[..., :3] = VALUE_RGB
    share = np.rint(share * _SHADES) / _SHADES
    rgba[..., 3] = 255 * (level_alpha(0) + share * level_alpha(LEVELS))
    return _data_url(rgba, effort=6)


def draw_wave(canvas: Canvas, values: Array, box: Box) -> None:
    """The band from the least to the greatest value under every other pixel."""
    share = shares(values, np.ones(values.shape, bool))
    columns = max(1, min(len(share), int(box.width / 2)))
    firsts = np.linspace(0, len(share), columns, endpoint=False).astype(int)
    xs = np.linspace(box.left, box.right, columns).round(1).tolist()
    upper, lower = (
        (box.bottom - 3 - (box.height - 6) * end.reduceat(share, firsts)).round(1).tolist()
        for end in (np.maximum, np.minimum)
    )
    points = zip([*xs, *xs[::-1]], [*upper, *lower[::-1]], strict=True)
    canvas.path("wave", "M" + "L".join(f"{x},{y}" for x, y in points) + "Z")
