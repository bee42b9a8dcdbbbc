"""Pictures as tensors. Every one is read from 0 to 255, the right way up."""

import contextlib
import importlib
import io
import re
from typing import Any

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Array

from .data import Data

# By the names of Pillow's plug-ins.
_SIGNATURES = {
    "Png": rb"\x89PNG",
    "Jpeg": rb"\xff\xd8\xff",
    "Gif": rb"GIF8[79]a",
    "Bmp": rb"BM.{13}\0\0\0",
    "Tiff": rb"II[*+]\0|MM\0[*+]",
    "WebP": rb"RIFF.{4}WEBP",
}
_ORIENTATION, _BITS_PER_SAMPLE = 0x112, 0x102
_PNG_DEPTH_AT = 24
# For each EXIF orientation: whether to mirror, and then the quarter turns to the left.
_TURNS = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def image_format(content: bytes) -> str | None:
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, content, re.S)), None)


def _upright(pixels: Array, image: Any) -> Array:
    """Pillow's own way writes the other tags back, and fails on one that a camera got wrong."""
    mirror, turns = 0, 0
    with contextlib.suppress(Exception):  # damaged tags are no reason to reject sound pixels
        mirror, turns = _TURNS[image.getexif()[_ORIENTATION]]
    return np.rot90(pixels[:, ::-1] if mirror else pixels, turns)


def _has_16_bits(image: Any, content: bytes) -> bool:
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(_BITS_PER_SAMPLE, ())
    return image.format == "PNG" and content[_PNG_DEPTH_AT] == 16


def _read(image: Any, content: bytes) -> Data:
    limits.IMAGE_PIXELS.check(image.width * image.height)
    notes = ["Left out the image's transparency."] if image.has_transparency_data else []
    if getattr(image, "is_animated", False):
        notes.append("Read only the first of the image's frames.")
    if _has_16_bits(image, content):
        notes.append("Read the 16-bit image from 0 to 255. Save it as .npy to keep every bit.")
    if image.mode in ("I", "F"):
        raise Error("The image holds signed or 32-bit values, with no set range. Save it as .npy.")
    if image.mode.startswith("I;16"):
        pixels = (np.asarray(image) >> 8).astype(np.uint8)  # as Pillow does for colour
    else:
        pixels = np.asarray(image.convert("L" if image.mode in ("1", "L", "LA") else "RGB"))
    return Data(np.atleast_3d(_upright(pixels, image)), notes=tuple(notes), is_image=True)


def read_image(content: bytes, name: str) -> Data:
    # A plug-in reads only the header, and leaves the limit on pixels to us.
    opener = getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    try:
        return _read(opener(io.BytesIO(content)), content)
    except Error:
        raise
    except Exception as error:  # a decoder may raise anything at a damaged file
        raise Error(f"The image is damaged ({error}). Save it again as PNG or JPEG.") from None
