"""The Sphinx and Markdown extensions, in real builds."""

import base64
import html
import re
import shutil
import subprocess
import sys

import markdown
import pytest

import stridelens
from stridelens.viz.export.options import LAYER_OPTIONS, Options
from stridelens.viz.scene.view import View
from tests.support.serving import ROOT

CALL = "nn.MaxPool2d(3, stride=2)"
MODEL = "nn.Sequential(nn.Conv2d(3, 8, 3), nn.MaxPool2d(2), nn.Flatten())"
REST = f"""Title
=====

.. stridelens:: {CALL}
   :shape: 1, 1, 7, 7
   :window: 1, 2
   :expect: 1x1x3x3
   :caption: Three *by* three
   :name: pool

See :ref:`pool`.

.. stridelens::
   :input: x.csv
   :theme: transparent
   :shade:
   :alt: My own numbers

   pool = nn.MaxPool2d(2)

.. stridelens::
   :model: net.py
   :shape: 1, 3, 8, 8
   :expect: 1, 72
   :theme: light

.. toctree::

   more/myst
"""
MYST = f"""# More

```{{stridelens}} {CALL}
:shape: 1, 1, 7, 7
:window: 1, 2
:expect: 1, 1, 3, 3
:caption: Three by three
```
"""
PAGE = f"""---
title: A page
---

# Title

```stridelens
{CALL}
:shape: 1, 1, 7, 7
:window: 1, 2
:expect: (1, 1, 3, 3)
:caption:
```

!!! note

    ~~~stridelens nn.MaxPool2d(2)
    :input: x.csv
    :theme: dark
    :caption: Mine <b>
    ~~~

````markdown
```stridelens
only an example
```
````
"""


def build(tool, *arguments, cwd=ROOT):
    command = [sys.executable, "-m", tool, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout + done.stderr


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def sphinx(folder, *options, rest=REST, myst=MYST, builder="html", more_conf="", cwd=ROOT):
    conf = 'project = "x"\nextensions = ["stridelens.sphinx", "myst_parser"]'
    files = {
        "conf.py": f"{conf}\n{more_conf}",
        "index.rst": rest,
        "more/myst.md": myst,
        "x.csv": "1,2,3\n4,77,6",
    }
    files["net.py"] = f"model = {MODEL}"
    if not (folder / "source").exists():
        write(folder / "source", files)
    return build("sphinx", "-b", builder, *options, folder / "source", folder / "out", cwd=cwd)


def mkdocs(folder, page=PAGE):
    extensions = "[admonition, pymdownx.superfences, stridelens.markdown]"
    config = f"site_name: x\nmarkdown_extensions: {extensions}"
    write(folder, {"mkdocs.yml": config, "docs/a/b.md": page, "docs/a/x.csv": "1,2,3\n4,77,6"})
    return build("mkdocs", "build", "--strict", "-f", folder / "mkdocs.yml")


def images(page):
    tags = re.findall(r"<img [^>]*stridelens-[^>]*>", page)
    return [{k: html.unescape(v) for k, v in re.findall(r'(\w+)="([^"]*)"', tag)} for tag in tags]


def inlined(image):
    return base64.b64decode(image["src"].partition(",")[2])


@pytest.fixture
def saved(tmp_path):
    for theme in ("light", "dark"):
        stridelens.explain(CALL, "1,1,7,7").save(
            tmp_path / f"{theme}.svg", window="1,2", theme=theme, caption=""
        )
    return [(tmp_path / f"{theme}.svg").read_bytes() for theme in ("light", "dark")]


@pytest.mark.long
def test_sphinx_gives_the_commands_figure_in_light_and_dark(tmp_path, saved, new_page):
    status, log = sphinx(tmp_path, "-W")
    assert status == 0, log
    for name in ("more/myst.html", "index.html"):
        path = tmp_path / "out" / name
        found = images(path.read_text("utf-8"))
        assert [(path.parent / image["src"]).read_bytes() for image in found[:2]] == saved
        assert "The output is (1, 1, 3, 3)" in found[0]["alt"]
    assert found[2]["alt"] == "My own numbers" and "(1, 72)" in found[3]["alt"]
    assert b">77<" in (path.parent / found[2]["src"]).read_bytes()
    page = new_page(path.as_uri())
    assert page.inner_text("figcaption em") == "by"
    shown = "[...document.images].map((image) => image.checkVisibility() && image.naturalWidth > 0)"
    assert page.evaluate(shown) == [True, False, True, True]
    page.evaluate("document.body.dataset.theme = 'dark'")
    assert page.evaluate(shown) == [False, True, True, True]


def one_figure(caption="Mine"):
    page = (
        f"Title\n=====\n\n.. stridelens:: {CALL}\n   :shape: 1, 1, 7, 7\n   :caption: {caption}\n"
    )
    return {"rest": page, "myst": "---\norphan: true\n---\n# More\n"}


def first_image(folder):
    found = images((folder / "out/index.html").read_text("utf-8"))
    return (folder / "out" / found[0]["src"]).read_bytes()


def test_what_a_page_does_not_define_is_text_in_a_sphinx_caption(tmp_path):
    pages = one_figure("|a| after relu_ in |release| by |Us|, see Title_")
    pages["rest"] += "\n.. |Us| replace:: our team\n"
    status, log = sphinx(tmp_path, "-W", more_conf='release = "7.1"', **pages)
    assert status == 0, log
    assert "|a| after relu_ in 7.1 by our team, see <a" in (tmp_path / "out/index.html").read_text(
        "utf-8"
    )


@pytest.mark.long
def test_sphinx_draws_again_after_an_upgrade_and_only_then(tmp_path):
    clone = tmp_path / "clone"
    for name in ("stridelens", "ops", "viz", "assets"):
        shutil.copytree(ROOT / name, clone / name)
    assert sphinx(tmp_path, cwd=clone, **one_figure())[0] == 0
    assert "0 added, 0 changed" in sphinx(tmp_path, cwd=clone)[1]
    with (clone / "viz/export/files.py").open("a") as file:
        file.write("old = content\ncontent = lambda *given: old(*given) + b'<!-- new -->'\n")
    assert sphinx(tmp_path, cwd=clone)[0] == 0
    assert first_image(tmp_path).endswith(b"<!-- new -->")


def test_sphinx_builds_where_no_path_leads_from_the_sources_to_the_build(tmp_path):
    """As between two Windows drives, for which Windows' own relpath stands in."""
    conf = (
        "import ntpath, types, stridelens.sphinx\n"
        "apart = types.SimpleNamespace(relpath=lambda *_: ntpath.relpath('C:/out', 'D:/source'))\n"
        "stridelens.sphinx.os = types.SimpleNamespace(path=apart)"
    )
    status, log = sphinx(tmp_path, "-W", more_conf=conf, **one_figure())
    assert status == 0, log
    assert b"<svg" in first_image(tmp_path)


def test_sphinx_gives_latex_one_pdf_for_each_figure(tmp_path):
    status, log = sphinx(tmp_path, "-W", builder="latex")
    assert status == 0, log
    names = re.findall(r"includegraphics\{\{(.*?)\}(\.\w+)", (tmp_path / "out/x.tex").read_text())
    assert [(tmp_path / "out" / "".join(name)).read_bytes()[:4] for name in names] == [b"%PDF"] * 4


@pytest.mark.long
def test_sphinx_fails_at_each_page_and_line_until_it_is_fixed(tmp_path):
    faults = {"rest": REST.replace("1x1x3x3", "1x1x4x4"), "myst": MYST.replace("expect", "expct")}
    for _ in range(2):
        status, log = sphinx(tmp_path, "-j", "2", **faults)
        assert status == 1
        assert re.search(r"index.rst:4: .*expects the output \(1, 1, 4, 4\).*\(1, 1, 3, 3\)", log)
        assert re.search(r"myst.md:3: .*Did you mean expect", log)


def test_mkdocs_gives_the_commands_figure_in_light_and_dark(tmp_path, saved):
    status, log = mkdocs(tmp_path)
    assert status == 0, log
    light, dark, mine = images(page := (tmp_path / "site/a/b/index.html").read_text("utf-8"))
    assert [inlined(light), inlined(dark)] == saved
    assert "The output is (1, 1, 3, 3)" in light["alt"] and b">77<" in inlined(mine)
    assert re.search(r'admonition-title">Note</p>\s*<figure.*Mine &lt;b&gt;', page)
    assert "only an example" in page


def test_mkdocs_fails_at_the_page_and_line(tmp_path):
    status, log = mkdocs(tmp_path, PAGE.replace("3, 3)", "4, 4)"))
    assert status == 1 and "Traceback" not in log
    assert "a/b.md, line 7: The page expects the output (1, 1, 4, 4)" in log


def converted(*lines):
    text = "\n".join(["Before", "", "```stridelens", *lines])
    return markdown.markdown(text, extensions=["stridelens.markdown"])


@pytest.mark.parametrize(
    ("model", "option"), [(MODEL, ":fold: false"), ("nn.Sequential(nn.MaxPool2d(2))", ":model:")]
)
def test_a_model_in_the_block_is_drawn_as_a_network(model, option, tmp_path):
    light, _ = images(converted(model, ":shape: 1,3,8,8", option, "```"))
    stridelens.trace(model, "1,3,8,8").save(tmp_path / "a.svg")
    assert inlined(light) == (tmp_path / "a.svg").read_bytes()


def test_every_figure_option_is_taken():
    usual = vars(Options()) | vars(View())
    written = {key: usual[key] for key in LAYER_OPTIONS if usual[key] not in (None, "")}
    written |= {"theme": "dark", "width": 400, "scale": 1.5, "window": "0,0", "values": "ramp"}
    options = (f":{key.replace('_', '-')}: {text}" for key, text in written.items())
    (image,) = images(converted(CALL, ":shape: 1,7,7", *options, "```"))
    assert b'width="600"' in inlined(image)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([CALL, ":shape: 1,7,7"], "not closed"),
        ([":shape: 1,7,7", "```"], "Give one call"),
        ([CALL, ":shape: 1,2,2", "```"], "PyTorch raises"),
        ([CALL, ":shape: 1,7,7", ":expect:", "```"], "expected shape"),
        ([CALL, ":shape: 1,7,7", "expect = 1,4,4", "```"], "Write :expect: first"),
        ([CALL, ":shape: 1,7,7", ":shape: 1,8,8", "```"], "given twice"),
        ([CALL, ":shape: 1,7,7", ":width: wide", "```"], "Give a whole number"),
        ([MODEL, ":shape: 1,3,8,8", ":expect: 1,73", "```"], "expects the output .1, 73"),
        ([MODEL, ":shape: 1,4,8,8", ":expect: 1,72", "```"], "fails at layer 0"),
        ([MODEL, ":shape: 1,3,8,8", ":window: 0,0", "```"], "not an option of this figure"),
        ([MODEL, ":model: net.py", "```"], "Give the model once"),
        ([CALL, ":input: nowhere.csv", "```"], "cannot be read"),
    ],
)
def test_plain_markdown_names_the_line_of_a_fault(lines, words):
    with pytest.raises(stridelens.Error, match=f"^line 3: .*{words}"):
        converted(*lines)
