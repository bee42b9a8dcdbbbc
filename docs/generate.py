"""Rewrite the parts of the docs that come from the code: python -m docs.generate"""

import argparse
import contextlib
import io
import re
import textwrap
from pathlib import Path

import stridelens
from stridelens.cli import main
from stridelens.ops.base import limits
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.dialects.mindspore import MINDSPORE, is_nn_or_ops
from stridelens.ops.operators.signature import REQUIRED, Kind, literal
from stridelens.ops.porting.evidence import runs
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.viz.export.manifest import read_manifest
from stridelens.viz.learning.catalogue import ASSETS, networks
from tests.support import serving

DOCS = Path(__file__).parent
TUTORIAL_MODEL = DOCS / "tutorials" / "net.py"
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(*rows):
    header, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def _signature(operator):
    def written(param):
        bare = param.default is REQUIRED or (param.kind is Kind.TENSOR and param.default)
        return param.name if bare else f"{param.name}={literal(param.default)}"

    shown = (p for p in operator.params if p.kind is not Kind.IGNORED and not p.applied)
    return f"{operator.name}({', '.join(map(written, shown))})"


def operators():
    others = (op for op in OPERATORS.values() if op.framework is not MINDSPORE)
    return _signatures(
        op for op in others if op.rank in (None, 2) or not re.search(r"\d[dD]", op.name)
    )


def mindspore_operators():
    """All ranks, since their arguments differ. mint has PyTorch's."""
    return _signatures(filter(is_nn_or_ops, OPERATORS.values())).replace("mindspore.", "")


def _signatures(shown):
    return "```python\n" + "\n".join(map(_signature, shown)) + "\n```\n"


def systems():
    def words(traits):
        return " or ".join(trait.name.lower().replace("_", " ") for trait in traits)

    def evidence(system):
        unrun = {
            operation: traits & ~system.ran.get(operation, traits)
            for operation, traits in runs().items()
        }
        gaps = [f"{each.value} with {words(traits)}" for each, traits in unrun.items() if traits]
        return ("run" + (f", except {'; '.join(gaps)}" if gaps else "")) if system.ran else "read"

    rows = ((f"`{s.id}`", s.version, s.rule, evidence(s)) for s in SYSTEMS.values())
    return _table(("System", "Version", "Rule", "Evidence"), *rows)


def limit_table():
    found = (each for each in vars(limits).values() if isinstance(each, limits.Limit))
    return _table(("Limit on", "At most"), *((each.what, f"{each.most:,}") for each in found))


def gallery():
    return "\n".join(
        f"`{job.title}`\n\n![{job.answer}](../assets/gallery/{path.name})\n"
        for job, path in read_manifest(ASSETS / "figures.toml")
    )


def tutorial_model():
    return f"```python\n{TUTORIAL_MODEL.read_text('utf-8')}```\n"


def tutorial_trace():
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main(["trace", str(TUTORIAL_MODEL), "--shape", "1,1,36,36"])
    lines = (textwrap.fill(line, 90) for line in printed.getvalue().splitlines())
    return "```text\n" + "\n".join(lines) + "\n```\n"


def refreshed(text):
    parts = (
        operators,
        mindspore_operators,
        systems,
        limit_table,
        gallery,
        tutorial_model,
        tutorial_trace,
    )
    makers = {maker.__name__: maker for maker in parts}
    return _GENERATED.sub(lambda match: match[1] + makers[match[2]]() + match[3], text)


def screenshot():
    with serving.app() as server, serving.chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(server.url())
        for part in ("[data-painted]", ".plain-table", ".stNumberInput", ".stCheckbox"):
            page.wait_for_selector(part)
        page.wait_for_load_state("networkidle")
        page.screenshot(path=ASSETS / "screenshot.png")
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto(server.url("learn", lesson="ceil-mode", step=2, present=1))
        page.wait_for_selector("[data-painted]")
        page.wait_for_load_state("networkidle")
        page.keyboard.press("ArrowRight")
        page.locator(serving.FIGURE, has_text="dropped").wait_for()
        page.screenshot(
            path=ASSETS / "lesson.png", clip={"x": 0, "y": 0, "width": 1280, "height": 510}
        )


def network_figure():
    model = next(iter(networks().values()))
    stridelens.trace(model.text, model.shape).save(ASSETS / "network.png", width=860, scale=1.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", action="store_true", help="retake the pictures too")
    if parser.parse_args().screenshot:
        screenshot()
        network_figure()
    for page in DOCS.rglob("*.md"):
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
