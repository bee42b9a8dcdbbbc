"""The `stridelens` fenced block, for Python-Markdown and MkDocs. Add stridelens.markdown."""

import base64
import html
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor

from stridelens.ops.base.errors import Error
from stridelens.viz.export import files

from ._embedded import STYLE, Embedded, embed

__all__ = ["makeExtension"]

_logger = logging.getLogger("mkdocs.extensions.stridelens")  # MkDocs shows only its own children
_FENCE = re.compile(r"(?P<margin>[ >]*)(?P<marks>`{3,}|~{3,})(?P<info>[^`]*)")
_OURS = re.compile(r"\s*(?:stridelens|\{stridelens\})(?:\s+(?P<call>.*))?")
_BEFORE_OTHER_FENCES = 28


def _fences(lines: list[str]) -> Iterator[tuple[int, int, re.Match[str]]]:
    """The first and last line of each outermost fence. One left open ends past the page."""
    start, opening = 0, None
    for number, line in enumerate(lines):
        if not (fence := _FENCE.fullmatch(line)):
            continue
        if opening is None:
            start, opening = number, fence
        elif fence["marks"].startswith(opening["marks"]) and not fence["info"].strip():
            yield start, number, opening
            opening = None
    if opening:
        yield start, len(lines), opening


def _html(embedded: Embedded, with_style: bool) -> str:
    """The pictures are part of the page, so there are no files to place or to go stale."""
    parts = [f"<style>{STYLE}</style>"] if with_style else []
    for kind, job in embedded.jobs.items():
        source = f"data:image/svg+xml;base64,{base64.b64encode(files.content(job, 'svg')).decode()}"
        parts.append(f'<img class="{kind}" alt="{html.escape(embedded.alt)}" src="{source}">')
    if embedded.caption:
        parts.append(f"<figcaption>{html.escape(embedded.caption)}</figcaption>")
    return f'<figure class="stridelens-figure">{"".join(parts)}</figure>'


class _Figures(Preprocessor):
    def _page(self) -> Any:
        """Under MkDocs, the file being converted. Its step that rewrites links knows it."""
        steps = self.md.treeprocessors
        return getattr(steps["relpath"], "file", None) if "relpath" in steps else None

    def _find(self, name: str) -> Path:
        page = self._page()
        return Path(page.abs_src_path).parent / name if page and page.abs_src_path else Path(name)

    def _place(self, block: list[str], line: int) -> str:
        if not (page := self._page()):
            return f"line {line}"
        # MkDocs has cut the front matter off, so look for the block in the file.
        source = re.sub(r"(?m)^ +$", "", page.content_string.expandtabs(self.md.tab_length))
        before, found, _ = source.partition("\n".join(block).rstrip())
        line = before.count("\n") + 1 if found else line
        return f"{page.src_uri}, line {line}"

    def _embedded(self, block: list[str], line: int, code: list[str] | None) -> Embedded:
        try:
            if code is None:
                raise Error("The block is not closed. End it with the marks that it begins with.")
            embedded = embed({}, code, self._find)
        except Error as error:
            message = f"{self._place(block, line)}: {error}"
            if self._page():
                from mkdocs.exceptions import PluginError

                raise PluginError(message) from None  # which MkDocs shows with no traceback
            raise Error(message, error.raises) from None
        for note in embedded.notes:
            _logger.info("%s: %s", self._place(block, line), note)
        return embedded

    def run(self, lines: list[str]) -> list[str]:
        done: list[str] = []
        rest = 0
        for start, end, fence in _fences(lines):
            if ours := _OURS.fullmatch(fence["info"]):
                margin = fence["margin"]
                inside = (line.removeprefix(margin) for line in lines[start + 1 : end])
                code = [ours["call"] or "", *inside] if end < len(lines) else None
                embedded = self._embedded(lines[start : end + 1], start + 1, code)
                figure = self.md.htmlStash.store(_html(embedded, with_style=not done))
                done += [*lines[rest:start], margin.rstrip(), margin + figure, margin.rstrip()]
                rest = end + 1
        return done + lines[rest:]


class _Extension(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(_Figures(md), "stridelens", _BEFORE_OTHER_FENCES)


def makeExtension(**settings: Any) -> Extension:
    return _Extension(**settings)
