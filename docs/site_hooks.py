"""MkDocs hooks. They bring the README, the changelog and the pictures into the site.

Links are written to work in the repository, where those stand one folder above docs/.
"""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
FROM_THE_ROOT = {"index.md": "README.md", "CHANGELOG.md": "CHANGELOG.md"}


def on_files(files, config):
    linked = (p for p in (ROOT / "assets").rglob("*") if p.suffix in (".png", ".gif", ".toml"))
    sources = {name: name for name in (path.relative_to(ROOT).as_posix() for path in linked)}
    for name, source in (sources | FROM_THE_ROOT).items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri in FROM_THE_ROOT:
        return markdown.replace("](docs/", "](")
    return re.sub(r"\]\(\.\./((?:\.\./)*assets/)", r"](\1", markdown)
