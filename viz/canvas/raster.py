"""Drawings as PNG and GIF, through resvg."""

import io
import math
import struct
import zlib
from collections.abc import Callable, Sequence
from functools import cache

import resvg_py

from stridelens.ops.base import limits

from . import fonts, svg
from .drawing import Drawing
from .paint import pixels, printable
from .styles import palette

_FRAME_MS = 550
_LAST_FRAME_MS = 2200
_PNG_HEADER_BYTES = 33

Progress = Callable[[int, int], None]


def rendered(
    drawing: Drawing, theme: str, scale: float, paper: bool = True, installed: bool = True
) -> bytes:
    """A PNG. With `installed`, the machine's fonts stand in for what ours lacks."""
    limits.EXPORT_AREA.check(math.prod(pixels(drawing, scale)))
    return resvg_py.svg_to_bytes(
        svg.document(drawing, theme, scale=scale, font=fonts.FAMILY, paper=paper),
        font_files=[str(fonts.file(bold)) for bold in (False, True)],
        # The machine's own fonts are slow to list, and needed only for a name in another script.
        skip_system_fonts=not installed or all(fonts.covers(text.text) for text in drawing.texts),
    )


def png(drawing: Drawing, theme: str, alt: str, scale: float) -> bytes:
    drawn = rendered(drawing, theme, scale)
    # Adding the chunk here saves decoding and encoding the whole picture again.
    chunk = b"iTXtDescription\0\0\0\0\0" + printable(alt).encode()
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return drawn[:_PNG_HEADER_BYTES] + framed + drawn[_PNG_HEADER_BYTES:]


def gif(
    drawings: Sequence[Drawing], theme: str, alt: str, scale: float, progress: Progress | None
) -> bytes:
    from PIL import Image, PngImagePlugin

    # A GIF's transparency is all or nothing, which would fray the text.
    theme = "dark" if theme == "dark" else "light"
    width, height = map(max, zip(*(pixels(drawing, scale) for drawing in drawings), strict=True))
    limits.GIF_AREA.check(width * height * len(drawings))

    @cache
    def drawn(index: int) -> bytes:
        return rendered(drawings[index], theme, scale)

    def flattened(index: int) -> Image.Image:
        page = Image.new("RGB", (width, height), palette(theme)["paper"])
        page.paste(PngImagePlugin.PngImageFile(io.BytesIO(drawn(index))))
        return page

    # One palette for all frames stops flicker and lets each store only what changed.
    sample = Image.new("RGB", (width, 3 * height))
    for row, index in enumerate((0, len(drawings) // 2, len(drawings) - 1)):
        sample.paste(flattened(index), (0, row * height))
    colours = sample.quantize(255, Image.Quantize.MAXCOVERAGE)
    # Pillow finds only a near entry for a colour, which would tint the paper.
    paper, exact = Image.new("RGB", (1, 1), palette(theme)["paper"]), colours.getpalette() or []
    entry = 3 * paper.quantize(palette=colours, dither=Image.Dither.NONE).tobytes()[0]
    exact[entry : entry + 3] = paper.tobytes()

    def frame(index: int) -> Image.Image:
        if progress:
            progress(index + 1, len(drawings))
        indexed = flattened(index).quantize(palette=colours, dither=Image.Dither.NONE)
        indexed.putpalette(exact)
        return indexed

    frames, out = map(frame, range(len(drawings))), io.BytesIO()
    next(frames).save(
        out,
        "GIF",
        save_all=True,
        append_images=frames,
        duration=[_FRAME_MS] * (len(drawings) - 1) + [_LAST_FRAME_MS],
        loop=0,
        comment=printable(alt).encode(),
    )
    return out.getvalue()
