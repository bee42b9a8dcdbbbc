"""A long text in a link: deflated, then written in URL-safe base64."""

import base64
import zlib

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error

_MOST_BYTES = 4 * limits.MODEL_TEXT.most


def packed(text: str) -> str:
    deflated = zlib.compress(text.encode(errors="replace"), 9)
    return base64.urlsafe_b64encode(deflated).decode().rstrip("=")


def unpacked(code: str) -> str:
    inflater = zlib.decompressobj()
    try:
        content = inflater.decompress(base64.urlsafe_b64decode(code + "=="), _MOST_BYTES)
        if inflater.eof:
            return content.decode()
    except (ValueError, zlib.error):
        pass
    raise Error("The model in this link is cut short or damaged. Copy the whole link again.")
