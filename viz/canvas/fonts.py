"""The font of PNG, GIF and PDF files, shipped so that they need none installed."""

from functools import cache
from importlib import resources
from pathlib import Path

FAMILY = "Stridelens Sans"
_FOLDER = Path(str(resources.files("stridelens.assets"))) / "fonts"
CHARACTERS = _FOLDER / "characters.txt"


def file(bold: bool) -> Path:
    return _FOLDER / f"StridelensSans-{'Bold' if bold else 'Regular'}.ttf"


@cache
def _characters() -> frozenset[str]:
    return frozenset(CHARACTERS.read_text("utf-8"))


def covers(text: str) -> bool:
    return _characters().issuperset(text)
