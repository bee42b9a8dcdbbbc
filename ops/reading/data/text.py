"""From bytes to text."""

import codecs

from stridelens.ops.base.errors import Error

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _encoding(content: bytes) -> str:
    if marked := next((name for mark, name in _MARKS if content.startswith(mark)), None):
        return marked
    if b"\0" in (head := content[:64]):
        return "utf-16-be" if head[::2].count(0) > head[1::2].count(0) else "utf-16-le"
    return "utf-8-sig"


def decoded(content: bytes, otherwise: str | None = None) -> str:
    """Any form of Unicode, with plain line ends. Give `otherwise` where letters do not matter."""
    try:
        text = content.decode(_encoding(content))
    except UnicodeDecodeError as error:
        if otherwise is None:
            line = content.count(b"\n", 0, error.start) + 1
            raise Error(f"Line {line} is not Unicode text. Save it as UTF-8.") from None
        text = content.decode(otherwise, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
