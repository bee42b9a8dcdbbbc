"""NumPy's own files, with every size checked before it is believed."""

import io
import lzma
import math
import tokenize
import zipfile
import zlib

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt
from stridelens.ops.compute.formats import known_dtype

from .data import Data

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)


def read_npy(content: bytes) -> Data:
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


def read_npz(content: bytes) -> Data:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = archive.namelist()
            if not names or not all(name.endswith(".npy") for name in names):
                raise Error(
                    "The file is a zip archive, such as .pt or .xlsx. "
                    "Save the tensor as .npy or CSV."
                )
            if len(names) > 1:
                held = excerpt(", ".join(name.removesuffix(".npy") for name in names))
                raise Error(f"The .npz file holds {len(names)} arrays, {held}. Save one alone.")
            limits.FILE_BYTES.check(size := archive.getinfo(names[0]).file_size)
            with archive.open(names[0]) as member:
                return read_npy(member.read(size))
    except Error:
        raise
    except (*_ZIP_FAULTS, ValueError):
        raise Error("The zip archive is damaged. Save the tensor again, as .npy.") from None
