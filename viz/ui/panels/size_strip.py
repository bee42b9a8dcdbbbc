"""The rule for a model's input sizes, and strips of sizes that a click tries."""

import html
from collections.abc import Iterator
from typing import Any

from stridelens.ops.networks.analysis import Analysis
from stridelens.viz.scene.network import ASSUMED
from stridelens.viz.scene.sizes import SizeReport, Strip, StripCell
from stridelens.viz.state.study import Model, Study
from stridelens.viz.ui.runtime import components
from stridelens.viz.ui.widgets import markup

from .model_fixes import searched

_OUTDATED = "Your last change is kept. That size was offered before it, so it was not tried."
_ON_A_PHONE = 3  # sizes on each side of the user's
_MARKS = {"fits": "✓", "misshapen": "!", "fails": "✕", "unknown": "?"}


def _key(model: Model, cell: StripCell) -> str:
    """With the model's id, because a click may arrive after an edit."""
    return f"{model.id} {cell.shape}"


def _buttons(model: Model, strip: Strip, is_assumed: bool) -> Iterator[str]:
    sizes = [cell.size for cell in strip.cells]
    for at, cell in enumerate(strip.cells):
        far = " far" * (abs(at - sizes.index(strip.own)) > _ON_A_PHONE)
        if at and cell.size > sizes[at - 1] + 1:
            yield '<span aria-hidden="true">⋯</span>'
        told = cell.sentence
        under = f"{_MARKS[cell.outcome]} {cell.gives}".rstrip()
        if is_assumed and cell.outcome != "unknown":
            under, told = under + ASSUMED, f"If the assumptions hold, {told}"
        # A strip is one stop for Tab, and the arrow keys move along it.
        stop = 'aria-current="true"' if cell.size == strip.own else 'tabindex="-1"'
        yield (
            f'<button class="{cell.outcome}{far}" data-size="{_key(model, cell)}" {stop} '
            f'title="{html.escape(told)}" aria-label="{html.escape(told)}">'
            f"<b>{cell.size}</b>{html.escape(under)}</button>"
        )


def _strip(model: Model, strip: Strip, is_assumed: bool) -> str:
    axes = html.escape(strip.axes)
    gives = "output" if any(cell.gives for cell in strip.cells) else "works?"
    held = f"<p>with {html.escape(strip.held)}</p>" if strip.held else ""
    return (
        f'<div class="size-strip" role="toolbar" aria-label="Try another {axes}">'
        f"<p><b>{axes}</b>{gives}</p>{''.join(_buttons(model, strip, is_assumed))}{held}</div>"
    )


def _listen(study: Study, sizes: SizeReport) -> None:
    model = study.model
    shapes = {_key(model, each): each.shape for strip in sizes.strips for each in strip.cells}

    def tried(key: Any) -> None:
        if study.model == model and str(key) in shapes:
            study.try_shape(shapes[key])
        else:
            study.change(remarks=(_OUTDATED,))

    components.listen("size", tried)


def draw(study: Study, analysis: Analysis) -> None:
    if not analysis.has_rule:
        return
    if not (sizes := searched("sizes", Model.sizes, study, "Working out which sizes work…")):
        return
    _listen(study, sizes)
    copy = f"The output's formula: {markup.copy_buttons(sizes.formula)}" if sizes.formula else ""
    markup.write(
        markup.paragraph(sizes.lead),
        *(_strip(study.model, strip, sizes.is_assumed) for strip in sizes.strips),
        f'<p class="aside">{html.escape(sizes.details)} {copy}</p>',
    )
