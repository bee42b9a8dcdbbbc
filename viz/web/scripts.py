"""The browser code, assembled from the files beside this one."""

from functools import cache
from importlib import resources
from pathlib import Path

PICTURE_FILES = ("dom.js", "pointer.js", "overlay.js", "motion.js", "card.js", "chart.js")


@cache
def source(*names: str | Path) -> str:
    return "\n".join((Path(__file__).parent / name).read_text("utf-8") for name in names)


def plotly_folder() -> Path:
    """Where the plotly package keeps plotly.min.js."""
    return Path(str(resources.files("plotly"))) / "package_data"
