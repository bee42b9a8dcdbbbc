"""The `stridelens` directive, for reST and MyST. Add "stridelens.sphinx" to `extensions`."""

import hashlib
import os
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from stridelens import ops, viz
from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import write_whole
from stridelens.viz.export import files
from stridelens.viz.export.job import Job

from ._embedded import KEYS, STYLE, Embedded, embed

__all__ = ["setup"]

_logger = logging.getLogger(__name__)
_STYLE_SHEET = "stridelens.css"
_FAILED = "stridelens-failed"
_CAPTION = "stridelens-caption"


class _Figure(SphinxDirective):
    optional_arguments = 1
    final_argument_whitespace = True
    has_content = True
    # Any name passes here, so that a misspelt :expect: fails the build and does not merely warn.
    option_spec = defaultdict(  # noqa: RUF012
        lambda: directives.unchanged, dict.fromkeys(KEYS, directives.unchanged)
    )

    def _find(self, name: str) -> Path:
        relative, absolute = self.env.relfn2path(name)
        self.env.note_dependency(relative)
        return Path(absolute)

    def _image_folder(self) -> str:
        """Sphinx finds an image only by its path from the sources."""
        folder = Path(self.env.doctreedir, "stridelens")
        try:
            return Path(os.path.relpath(folder, self.env.srcdir)).as_posix()
        except ValueError:  # no such path leads to another Windows drive
            return "_stridelens"

    def _image(self, job: Job, alt: str, kind: str, formats: tuple[str, ...]) -> nodes.image:
        """Each builder picks the format that it can show."""
        contents = {name: files.content(job, name) for name in formats}
        stem = f"stridelens-{hashlib.sha256(contents['svg']).hexdigest()[:16]}"
        place = self._image_folder()
        for name, content in contents.items():
            write_whole(Path(self.env.srcdir, place, f"{stem}.{name}").resolve(), content)
        # dark-light stops the PyData theme from dimming it.
        return nodes.image(uri=f"/{place}/{stem}.*", alt=alt, classes=[kind, "dark-light"])

    def _figure(self, embedded: Embedded) -> nodes.figure:
        (kind, job), *for_screens = embedded.jobs.items()
        figure = nodes.figure(classes=["stridelens-figure"])
        figure += self._image(job, embedded.alt, kind, ("svg", "pdf"))
        for kind, job in for_screens:
            figure += addnodes.only("", self._image(job, embedded.alt, kind, ("svg",)), expr="html")
        if embedded.caption:
            words, _ = self.parse_inline(embedded.caption, lineno=self.lineno)
            figure += nodes.caption(embedded.caption, "", *words, classes=[_CAPTION])
        return figure

    def run(self) -> list[nodes.Node]:
        options = {key: text or "" for key, text in self.options.items() if key != "name"}
        lines = [*"".join(self.arguments).splitlines(), *self.content]
        try:
            embedded = embed(options, lines, self._find)
            figure = self._figure(embedded)
        except Error as error:
            _logger.error("stridelens: %s", error, location=self.get_location())
            self.env.note_reread()  # or the next build would pass, with nothing fixed
            return [nodes.comment(classes=[_FAILED])]
        warning = files.font_warning(next(iter(embedded.jobs.values())))
        for note in filter(None, (*embedded.notes, warning)):
            _logger.info("stridelens: %s", note, location=self.get_location())
        self.set_source_info(figure)
        self.add_name(figure)
        return [figure]


class _UndefinedAsText(SphinxTransform):
    """In a caption, |a| and relu_ are text unless the page defines them."""

    default_priority = 215  # after Sphinx has put in |release|, and before docutils complains

    def apply(self, **_: Any) -> None:
        page = self.document
        defined = {
            nodes.substitution_reference: page.substitution_names,
            nodes.reference: page.nameids,
        }
        for caption in page.findall(nodes.caption):
            for kind, names in defined.items() if _CAPTION in caption["classes"] else ():
                for node in list(caption.findall(kind)):
                    if "refname" in node and node["refname"].lower() not in names:
                        node.parent.replace(node, nodes.Text(node.rawsource))


def _code_version() -> int:
    """Sphinx reads every page again when this changes. A clone changes under one version number."""
    folders = (Path(package.__path__[0]) for package in (ops, viz))
    paths = [*Path(__file__).parent.glob("*.py"), *(p for f in folders for p in f.rglob("*.py"))]
    return 1 + zlib.crc32(b"".join(path.read_bytes() for path in sorted(paths)))


def _fail_build(app: Sphinx, page: nodes.document, _name: str) -> None:
    """Here, because pages may be read in other processes."""
    if any(_FAILED in comment["classes"] for comment in page.findall(nodes.comment)):
        app.statuscode = 1


def _write_style(app: Sphinx) -> None:
    if app.builder.format == "html":
        write_whole(Path(app.outdir) / "_static" / _STYLE_SHEET, STYLE.encode())


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("stridelens", _Figure)
    app.add_transform(_UndefinedAsText)
    app.add_css_file(_STYLE_SHEET)
    app.connect("builder-inited", _write_style)
    app.connect("doctree-resolved", _fail_build)
    return {"env_version": _code_version(), "parallel_read_safe": True, "parallel_write_safe": True}
