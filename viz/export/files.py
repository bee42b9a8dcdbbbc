"""A figure as the bytes of a file. The command, the API and the app all get them here."""

import sys
from collections.abc import Sequence
from pathlib import Path

from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import is_standard_output, write_whole
from stridelens.ops.base.wording import excerpt, listed
from stridelens.viz.canvas import installed_fonts, raster, svg

from . import page
from .job import Job

FORMATS = ("svg", "png", "pdf", "gif", "html")
_NEED_A_FONT = ("png", "pdf", "gif")
_FEWEST_FRAMES_WITH_PROGRESS = 4


def format_of(path: Path) -> str:
    if is_standard_output(path):
        return "svg"
    if (name := path.suffix.lower().lstrip(".")) not in FORMATS:
        known = listed((f".{each}" for each in FORMATS), "or")
        raise Error(f"{excerpt(path.name)} has no known extension. Use {known}.")
    return name


def content(job: Job, file_format: str, progress: raster.Progress | None = None) -> bytes:
    if file_format == "html":
        return page.document(job).encode()
    drawings = job.steps() if file_format == "gif" else [job.still.drawing]
    theme, width = job.options.theme, job.options.width
    scale = job.options.scale or (2 if file_format == "png" else 1)
    scale *= width / max(drawing.width for drawing in drawings) if width else 1
    if file_format == "gif":
        return raster.gif(drawings, theme, job.alt, scale, progress)
    if file_format == "png":
        return raster.png(drawings[0], theme, job.alt, scale)
    if file_format == "pdf":
        from stridelens.viz.canvas import pdf  # slow to import

        return pdf.document(drawings[0], theme, job.alt, scale)
    return svg.document(drawings[0], theme, job.alt, scale).encode()


def font_warning(job: Job) -> str:
    """Empty unless the figure has characters that no font here can show."""
    if not (missing := installed_fonts.missing(job.still.drawing)):
        return ""
    return (
        f"No installed font has {excerpt(missing, 12)}, so PNG, GIF and PDF show boxes there. "
        "Install one, such as Noto Sans CJK for Chinese and Japanese, or export SVG or HTML."
    )


def _report(done: int, total: int) -> None:
    if total >= _FEWEST_FRAMES_WITH_PROGRESS:
        if sys.stderr.isatty():
            end = "\n" if done == total else ""
            print(f"\rDrawing {done} of {total}", end=end, file=sys.stderr, flush=True)
        elif done % 10 == 0 or done in (1, total):
            print(f"Drawing {done} of {total}", file=sys.stderr, flush=True)


def save(files: Sequence[tuple[Job, Path]]) -> None:
    """Nothing is written until everything is drawn."""
    wanted = [(job, format_of(path), path) for job, path in files]
    drawn = [(path, content(job, file_format, _report)) for job, file_format, path in wanted]
    for path, each in drawn:
        write_whole(path, each)
    for job, file_format, path in wanted:
        if file_format in _NEED_A_FONT and (warning := font_warning(job)):
            print(f"{path.name}: {warning}", file=sys.stderr)
