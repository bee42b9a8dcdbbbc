"""The Compare page: who agrees, how the others differ, and the fix."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words, capital, listed
from stridelens.ops.geometry.size_rules import Step
from stridelens.ops.layers.layer import accepted
from stridelens.ops.layers.problem import Problem
from stridelens.ops.porting import comparison, size_mistakes, translation
from stridelens.ops.porting.comparison import Survey
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.ops.porting.targets import TARGETS
from stridelens.ops.reading.shapes import read_shape
from stridelens.viz.draw import picture, side_by_side
from stridelens.viz.scene.subject import Subject
from stridelens.viz.state.home import Part
from stridelens.viz.state.work import ROLES, Work
from stridelens.viz.ui.panels import call_bar, fix_buttons, sidebar
from stridelens.viz.ui.runtime import components, session
from stridelens.viz.ui.runtime.binding import bound
from stridelens.viz.ui.widgets import inputs, markup
from stridelens.viz.ui.widgets.inputs import Tab


@dataclass
class Inquiry(Part):
    """`got` is the shape that the user's own system gave."""

    got: str = ""
    tab: str = ""


def _verdict(found: Survey, remarks: Sequence[str]) -> str:
    plan, name = found.plan, found.request.framework.name
    heading = f"{name} refuses this layer" if plan.refused else f"{name} gives {plan.output_shape}"
    differing = sum(len(group.systems) for group in found.groups if group.difference)
    heading += (
        f", and {differing} {'system differs' if differing == 1 else 'systems differ'}"
        if differing
        else ", and no system differs"
    )
    items = []
    for group in found.groups:
        if not group.difference:
            lead = "<b>✓ Agree:</b>"
        elif group.plan.counts == plan.counts:
            lead = markup.alert(f"✗ Same shape, but {group.difference}:")
        else:
            lead = markup.alert(f"✗ {group.plan.output_shape}:")
        items.append(f"<div>{lead} {html.escape(group.names)}</div>")
    if found.unable:
        names = ", ".join(SYSTEMS[system].name for system in found.unable)
        items.append(
            f"<div><b>– No result:</b> {html.escape(names)}. The Systems tab says why.</div>"
        )
    return markup.answer(heading, asides=remarks) + f'<div class="verdict">{"".join(items)}</div>'


def _diagnosis(inquiry: Inquiry, found: Survey) -> None:
    text = inquiry.got
    st.text_input(
        "I got this shape instead",
        placeholder="The shape that your compiler gave",
        width=340,
        **bound("got", text, lambda got: inquiry.change(got=got)),
    )
    try:
        sentences = (
            size_mistakes.diagnose(found.plan, read_shape(text, "shape that you got"))
            if text.strip()
            else []
        )
        markup.write(markup.notice(" ".join(sentences)) if sentences else "")
    except Error as error:
        markup.write(markup.notice(str(error), "error"))


def _differing_axes(found: Survey) -> list[int]:
    def placements(index: int) -> set[tuple[int, int]]:
        return {
            (group.plan.axes[index].count, group.plan.axes[index].low) for group in found.groups
        }

    return [index for index in range(found.plan.rank) if len(placements(index)) > 1][::-1] or [
        found.plan.rank - 1
    ]


def _rulers(found: Survey) -> None:
    for index in _differing_axes(found) if found.groups else ():
        chart = side_by_side.rulers_chart(found.groups, index, components.room())
        components.figure(f"rulers-{index}", chart, str(found.request.call))


def _values(work: Work, found: Survey) -> None:
    groups = {g.systems[0].id: g for g in found.groups if g.difference and g.has_values}
    if not groups or found.plan.refused:
        st.caption("No system has other values to set beside yours.")
        return
    alike_first = sorted(groups, key=lambda first: groups[first].plan.counts != found.plan.counts)
    group = groups[
        st.selectbox("Against", alike_first, format_func=lambda first: groups[first].names)
        or alike_first[0]
    ]
    view = replace(work.view, values=work.view.values or "random")
    subject = picture.subject_of(found.plan, view, *work.own_arrays(found.plan))
    chart = side_by_side.values_chart(
        subject, group, found.request.framework.name, components.room()
    )
    if chart is None:
        st.caption("There are no values to show for these sizes.")
        return
    components.figure("differences", chart, str(found.request.call))
    markup.write(markup.paragraph(_source(work, subject), "aside"))


def _source(work: Work, subject: Subject) -> str:
    plan = subject.tensors.plan
    operands = [
        f"your own {role}" if work.used(role, plan) is not None else f"a sample {role}"
        for role in (ROLES if plan.filters else ROLES[:1])
    ]
    return f"Batch item {subject.batch}, channel {subject.channel}, from {listed(operands)}."


@lru_cache(maxsize=32)
def _map_cells(problem: Problem, axis: int, first: str, second: str) -> list[comparison.MapCell]:
    return comparison.disagreements(problem.request(), axis, (SYSTEMS[first], SYSTEMS[second]))


def _map(work: Work, found: Survey) -> None:
    plan = found.plan
    names = {
        key: capital(system.name)
        for key, system in SYSTEMS.items()
        if plan.filters or not system.convolutions_only
    }
    defaults = ("torch", "tensorflow-same" if plan.filters else "paddle")
    with st.container(horizontal=True):
        pair = [
            st.selectbox(
                label,
                list(names),
                list(names).index(default),
                names.__getitem__,
                key=f"map-{index}-{bool(plan.filters)}",
            )
            for index, (label, default) in enumerate(
                zip(("One system", "The other"), defaults, strict=True)
            )
        ]
        words = axis_words(plan.rank)
        axis = st.selectbox(
            "Axis",
            range(plan.rank),
            plan.rank - 1,
            lambda index: capital(words[index].name),
            width=140,
        )

    def open_case(message: Any) -> None:
        work.edit(
            lambda request, _: comparison.varied(
                request, axis, int(message["size"]), int(message["stride"])
            ),
            None,
        )

    own = plan.axes[axis]
    cells = _map_cells(work.problem, axis, *pair)
    chart = side_by_side.map_chart(
        cells,
        [SYSTEMS[key] for key in pair],
        (own.length, own.stride * own.input_dilation),
        components.room(),
    )
    components.figure("map", chart, str(found.request.call), open_case)
    markup.write(markup.paragraph(chart.alt, "aside"))


def _fix(work: Work) -> None:
    for key, target in TARGETS.items():
        st.caption(f"In {target.name}")
        try:
            result = translation.translate(work.problem.layer(), key)
            st.code(
                "\n".join([*(f"# {note}" for note in result.notes), *result.calls]),
                "python",
                wrap_lines=True,
            )
        except Error as error:
            markup.write(markup.notice(str(error)))


def _system_rows(found: Survey) -> Iterator[list[Step]]:
    for row in comparison.Comparison(found):
        yield [
            Step("System", capital(SYSTEMS[row.system].name)),
            Step("Version", row.version),
            Step("Evidence", "run" if row.evidence == "run" else "only read"),
            Step(
                "Output",
                str(row.output_shape or "none"),
                alert=bool(row.output_shape) and not row.agrees,
            ),
            Step("Against yours", capital(row.note or "agrees")),
        ]


def _survey(work: Work, inquiry: Inquiry, found: Survey) -> None:
    _diagnosis(inquiry, found)
    # Stored links hold these ids.
    tabs = [
        Tab("", "Windows", lambda: _rulers(found)),
        Tab("Values", "Values", lambda: _values(work, found)),
        Tab("Where else", "Where else", lambda: _map(work, found)),
        Tab("Systems", "Systems", lambda: markup.write(markup.table(list(_system_rows(found))))),
        Tab("The fix", "The fix", lambda: _fix(work)),
    ]
    inputs.draw_tabs(tabs, inquiry.tab, lambda tab: inquiry.change(tab=tab))


def page() -> None:
    work, inquiry = session.load(Work), session.load(Inquiry)
    with st.container(horizontal=True, gap="xsmall"):
        call_bar.draw(work)
    notices = [markup.notice(fault) for fault in work.faults]
    try:
        found = comparison.survey(work.problem.request())
    except Error as error:
        markup.write(
            *notices, markup.answer("Nothing to compare"), markup.notice(str(error), "error")
        )
        fix_buttons.draw(work, error)
        if (request := work.request()) and accepted(request):
            _fix(work)
    else:
        markup.write(*notices, _verdict(found, work.remarks))
        _survey(work, inquiry, found)
    sidebar.draw(work, None)
    session.show(work, inquiry)
