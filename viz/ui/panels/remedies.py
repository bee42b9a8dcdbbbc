"""What gets a network running or known: fixes, missing arguments and an unknown step's shape."""

import html
from collections.abc import Sequence
from functools import partial

import streamlit as st

from stridelens.ops.graph.steps import Step
from stridelens.ops.networks.answer import unknown_step
from stridelens.ops.networks.findings import Findings
from stridelens.ops.networks.mending.search import Fix
from stridelens.ops.reading.code.models import MissingArguments
from stridelens.ops.reading.shapes import shape_text
from stridelens.viz.state.study import Study
from stridelens.viz.ui.runtime.actions import giving_way
from stridelens.viz.ui.runtime.binding import bound
from stridelens.viz.ui.widgets import markup

_CARDS_ABREAST = 2
_MOST_STEPS_UNASKED = 30


def _diff(fix: Fix) -> str:
    lines = (
        f"<{tag}><i>{number}</i>{sign} {html.escape(text.strip())}</{tag}>"
        for change in fix.changes
        for tag, sign, texts in (("del", "−", change.removed), ("ins", "+", change.added))
        for number, text in enumerate(texts, change.line)
    )
    return f'<div class="diff">{"".join(lines)}</div>' if fix.changes else ""


def _card(study: Study, fix: Fix, number: int) -> None:
    is_edit = bool(fix.changes)
    with st.container(border=True, key=f"{'edit' if is_edit else 'input'}-card-{number}"):
        title = f'<p class="fix-title">{html.escape(fix.title)}</p>'
        markup.write(title, markup.paragraph(fix.summary, "aside"), _diff(fix))
        st.button(
            "Apply" if is_edit else markup.label(f"Use {fix.shape}"),
            key=f"apply-{number}-{study.model.id}",  # a late click must not apply another fix
            type="secondary" if number else "primary",
            on_click=study.apply,
            args=(fix,),
        )


def _foremost(fixes: Sequence[Fix]) -> list[Fix]:
    """The best, then the best for another input, so that both kinds are in view."""
    other = [fix for fix in fixes if fix.shape != fixes[0].shape][:1]
    return [*fixes[:1], *other, *(fix for fix in fixes[1:] if fix not in other)]


def draw_fixes(study: Study, findings: Findings) -> None:
    fixes = list(enumerate(_foremost(giving_way(lambda: findings.fixes))))
    if not fixes:
        markup.write(markup.notice("No small change was found that makes the whole model run."))
        return
    with st.container(horizontal=True, gap="xsmall", key="fix-cards"):
        for number, fix in fixes[:_CARDS_ABREAST]:
            _card(study, fix, number)


def draw_other_fixes(study: Study, findings: Findings) -> None:
    for number, fix in list(enumerate(_foremost(findings.fixes)))[_CARDS_ABREAST:]:
        _card(study, fix, number)


def draw_sizes(study: Study, findings: Findings) -> None:
    """The search takes seconds on a long model, so one that runs waits to be asked."""
    network = findings.network
    if not findings.input_dims or unknown_step(network):
        return
    if network.failure or len(network.steps) <= _MOST_STEPS_UNASKED or study.asks_sizes:
        sizes = giving_way(lambda: findings.sizes)
        markup.write(markup.paragraph(sizes.sentence) if sizes else "")
    else:
        st.button("Which input sizes work?", "ask-sizes", on_click=study.ask_sizes, type="tertiary")


def draw_supply(study: Study, unknown: Step | None) -> None:
    """A box for the first unknown step, and for each whose shape the user gave."""
    shapes = dict(study.model.supplied)
    names = dict.fromkeys([*shapes, *([unknown.name] if unknown else [])])
    arriving = next(iter(unknown.input_shapes), None) if unknown else None
    if not names:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        for name in names:
            st.text_input(
                markup.label(f"Output shape of {f'layer {name}' if name.isdecimal() else name}"),
                placeholder="Type it to go on",
                width=260,
                **bound(f"gives-{name}", shapes.get(name, ""), partial(study.supply, name)),
            )
        if unknown and arriving:
            st.button(
                "Same as its input",
                key=f"same-{study.model.id}",
                on_click=study.supply,
                args=(unknown.name, shape_text(arriving)),
            )


def draw_arguments(study: Study, missing: MissingArguments) -> None:
    keys = {name: f"argument-{missing.owner}-{name}" for name in missing.names}

    def construct() -> None:
        given = {name: st.session_state[key].strip() for name, key in keys.items()}
        if all(given.values()):
            study.construct(missing.owner, given)
        else:
            study.change(remarks=("Give every argument a value, such as 3.",))

    with st.form("arguments", border=False):
        with st.container(horizontal=True, gap="xsmall"):
            for name, key in keys.items():
                st.text_input(markup.label(name), key=key, width=160)
        st.form_submit_button("Build the model", on_click=construct, type="primary")
