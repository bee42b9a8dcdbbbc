"""From what a browser drew to the bytes of a file."""

import html
import io
import re
from collections.abc import Sequence

from PIL import Image, PngImagePlugin

_FRAME_MS = 550
_LAST_FRAME_MS = 2200


def _svg(drawn: bytes, alt: str) -> bytes:
    """Plotly's ids are random; numbering them makes equal input give equal bytes."""
    text = drawn.decode()
    uids = re.findall(r'id="defs-([0-9a-f]{6})"|class="trace scatter trace([0-9a-f]{6})"', text)
    for index, uid in enumerate(dict.fromkeys(map("".join, uids))):
        text = re.sub(rf"(defs-|clip|trace){uid}", rf"\g<1>n{index}", text)
    opening = text.index(">") + 1
    return (
        f'{text[: opening - 1]} role="img"><title>{html.escape(alt)}</title>{text[opening:]}'
    ).encode()


def _png(drawn: bytes, alt: str) -> bytes:
    info, out = PngImagePlugin.PngInfo(), io.BytesIO()
    info.add_itxt("Description", alt)
    Image.open(io.BytesIO(drawn), formats=["PNG"]).save(out, "PNG", pnginfo=info)
    return out.getvalue()


def _gif(drawn: Sequence[bytes], alt: str) -> bytes:
    images = [Image.open(io.BytesIO(frame), formats=["PNG"]) for frame in drawn]
    size = max(image.width for image in images), max(image.height for image in images)

    def flattened(index: int) -> Image.Image:
        image = Image.open(io.BytesIO(drawn[index]), formats=["PNG"]).convert("RGB")
        page = Image.new("RGB", size, image.getpixel((0, 0)))
        page.paste(image)
        return page

    # One palette for all frames stops flicker and lets each store only what changed.
    sample = Image.new("RGB", (size[0], 3 * size[1]))
    for row, index in enumerate((0, len(drawn) // 2, -1)):
        sample.paste(flattened(index), (0, row * size[1]))
    palette = sample.quantize(255, Image.Quantize.MAXCOVERAGE)
    frames = (
        flattened(i).quantize(palette=palette, dither=Image.Dither.NONE) for i in range(len(drawn))
    )
    durations = [_FRAME_MS] * (len(drawn) - 1) + [_LAST_FRAME_MS]
    out = io.BytesIO()
    next(frames).save(
        out,
        "GIF",
        save_all=True,
        append_images=frames,
        duration=durations,
        loop=0,
        comment=alt.encode(),
    )
    return out.getvalue()


def browser_format(file_format: str) -> str:
    return "png" if file_format == "gif" else file_format


def finish(file_format: str, drawn: Sequence[bytes], alt: str) -> bytes:
    if file_format == "gif":
        return _gif(drawn, alt)
    if file_format == "pdf":
        return drawn[0]
    return (_svg if file_format == "svg" else _png)(drawn[0], alt)
