"""A tensor from the bytes of a file or a paste."""

import codecs
import io
import math
import tokenize
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.geometry.axis import Array
from stridelens.ops.reading.code.pasted_text import plain

from .printouts import is_printout, read_printout
from .tables import read_table

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_READ = {
    b"PK\x03\x04": "a zip archive (.npz, .pt or .xlsx)",
    b"\x80": "a pickle, which could run code",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "compressed",
    b"GIF8": "a GIF",
}


@dataclass(frozen=True, eq=False)
class Data:
    """An image is (height, width, channels). `dtype` is None where the source names none."""

    array: Array
    dtype: str | None = None
    notes: tuple[str, ...] = ()
    is_image: bool = False


def _read_npy(content: bytes) -> Data:
    stream, npy = io.BytesIO(content), np.lib.format
    try:
        version = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError):
        raise Error("The .npy header is damaged. Save the array again with numpy.save.") from None
    if dtype.kind not in "biuf" or not known_dtype(dtype.name):
        what = (
            "pickled objects, which could run code" if dtype.hasobject else f"{dtype.name} values"
        )
        raise Error(f"The .npy file holds {what}. Save an array of real numbers.")
    limits.DIMENSIONS.check(len(shape))
    if not shape or min(shape) < 1:
        raise Error(
            f"The .npy file has the shape {shape}. "
            "Save an array with at least one axis and one cell."
        )
    limits.FILE_CELLS.check(cells := math.prod(shape))
    if len(content) - stream.tell() < cells * dtype.itemsize:
        raise Error(
            f"The .npy file ends before the {cells:,} values that its header promises. "
            "Save it again."
        )
    array = np.frombuffer(content, dtype, cells, stream.tell()).reshape(
        shape, order="F" if fortran else "C"
    )
    return Data(array.astype(dtype.newbyteorder("="), order="C", copy=False), dtype.name)


def _read_image(content: bytes) -> Data:
    from PIL import Image, ImageOps, JpegImagePlugin, PngImagePlugin

    # These read only the header, and leave the limit on pixels to us.
    opener = (
        PngImagePlugin.PngImageFile
        if content.startswith(b"\x89")
        else JpegImagePlugin.JpegImageFile
    )
    try:
        image: Image.Image = opener(io.BytesIO(content))
        limits.IMAGE_PIXELS.check(image.width * image.height)
        image = ImageOps.exif_transpose(image)
        notes = ("Left out the image's transparency.",) * image.has_transparency_data
        if not image.mode.startswith("I"):
            image = image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
        return Data(np.atleast_3d(np.asarray(image)), notes=notes, is_image=True)
    except Error:
        raise
    except (OSError, SyntaxError, ValueError) as error:
        raise Error(f"The image is damaged ({error}). Save it again as PNG or JPEG.") from None


def decoded(content: bytes) -> str:
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), None)
    if encoding is None and b"\0" in content[:64]:
        encoding = (
            "utf-16-be" if content[:64:2].count(0) > content[1:64:2].count(0) else "utf-16-le"
        )
    try:
        return content.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError:
        # Only titles and headers can hold other letters, and those are skipped.
        return content.decode(encoding or "cp1252", errors="replace")


def read_text(text: str) -> Data:
    limits.TABLE_BYTES.check(len(text))
    text = "\n".join(
        plain(text).replace("∞", "inf").replace("\x1a", "").replace("```", "").splitlines()
    )
    if is_printout(text):
        return Data(*read_printout(text))
    array, notes = read_table(text)
    return Data(array, notes=tuple(notes))


def read_bytes(content: bytes) -> Data:
    """The content decides the format, whatever the file is called."""
    limits.FILE_BYTES.check(len(content))
    if content.startswith(b"\x93NUMPY"):
        return _read_npy(content)
    if content.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        return _read_image(content)
    for mark, what in _NOT_READ.items():
        if content.startswith(mark):
            raise Error(
                f"The file is {what}. Save the tensor as .npy or CSV, or the picture as PNG."
            )
    limits.TABLE_BYTES.check(len(content))
    return read_text(decoded(content))
