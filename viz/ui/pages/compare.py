"""The Compare page: who agrees, how the others differ, and the port."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words, capital, listed
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.geometry.size_rules import WorkedStep
from stridelens.ops.layers.layer import accepted
from stridelens.ops.layers.problem import Problem
from stridelens.ops.porting import comparison, size_mistakes
from stridelens.ops.porting.comparison import Group, SystemSurvey
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.ops.reading.shapes import read_shape
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.draw import difference, picture, side_by_side
from stridelens.viz.export.job import Job
from stridelens.viz.export.options import Options
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import NARROWEST, Look
from stridelens.viz.state.home import Part
from stridelens.viz.state.work import ROLES, Work
from stridelens.viz.ui.panels import call_bar, diff_tab, export_menu, fix_buttons, port_tab, sidebar
from stridelens.viz.ui.panels.diff_tab import UserResult
from stridelens.viz.ui.panels.port_tab import Destination
from stridelens.viz.ui.runtime import components, reruns, session
from stridelens.viz.ui.widgets import inputs, markup
from stridelens.viz.ui.widgets.inputs import Tab

# Stored links hold the ids of tabs, so these stay as they are when a label changes.
_VALUES, _MAP, _DIFF, _PORT = "Values", "Where else", "diff", "The fix"


@dataclass
class Inquiry(Part):
    """`got` is the shape that the user's own system gave. The rest choose what a tab shows."""

    got: str = ""
    against: str = ""
    one: str = ""
    another: str = ""
    axis: str = ""
    tab: str = ""


def _verdict(found: SystemSurvey, remarks: Sequence[str]) -> str:
    plan, name = found.plan, found.request.framework.name
    heading = f"{name} rejects this layer" if plan.refused else f"{name} gives {plan.output_shape}"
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
    for title, unmodelled in (("No result", False), ("Not modelled", True)):
        systems = [each for each in found.unable if (each in found.unmodelled) == unmodelled]
        if names := html.escape(", ".join(SYSTEMS[each].name for each in systems)):
            items.append(f"<div><b>– {title}:</b> {names}. The Systems tab says why.</div>")
    asides = [*remarks, *found.notes]
    return markup.answer(heading, asides=asides) + f'<div class="verdict">{"".join(items)}</div>'


def _diagnosis(inquiry: Inquiry, found: SystemSurvey) -> None:
    text = inquiry.got
    inputs.text(
        "I got this shape instead",
        "got",
        text,
        partial(_choose, inquiry, "got"),
        placeholder="The shape that your compiler gave",
        width=340,
    )
    try:
        sentences = (
            size_mistakes.diagnose(found, read_shape(text, "shape that you got"))
            if text.strip()
            else []
        )
        markup.write(markup.notice(" ".join(sentences)) if sentences else "")
    except Error as error:
        markup.write(markup.notice(str(error), "error"))


def _look() -> Look:
    return Look.of_width(components.room(NARROWEST))


def _rulers(found: SystemSurvey) -> None:
    if found.groups:
        chart = side_by_side.rulers_chart(found.groups, _look())
        components.figure("rulers", chart, str(found.request.call))


def _differing_groups(found: SystemSurvey) -> dict[str, Group]:
    """Those with other values, by their first system; the same shape first."""
    groups = [g for g in found.groups if g.difference and g.has_values and not found.plan.refused]
    groups.sort(key=lambda group: group.plan.counts != found.plan.counts)
    return {group.systems[0].id: group for group in groups}


def _subject(work: Work, found: SystemSurvey) -> Subject:
    view = replace(work.view, values=work.view.values or "random")
    return picture.subject_of(found.plan, view, *work.own_arrays(found.plan))


def _values_chart(work: Work, inquiry: Inquiry, found: SystemSurvey, look: Look) -> Chart:
    if not (groups := _differing_groups(found)):
        raise Error("No system has other values to compare with yours.")
    group = groups.get(inquiry.against) or next(iter(groups.values()))
    return side_by_side.values_chart(
        _subject(work, found), group, found.request.framework.name, look
    )


def _values(work: Work, inquiry: Inquiry, found: SystemSurvey) -> None:
    if groups := _differing_groups(found):
        chosen = inquiry.against if inquiry.against in groups else next(iter(groups))
        names = {key: group.names for key, group in groups.items()}
        inputs.select("Against", "against", names, chosen, partial(_choose, inquiry, "against"))
    try:
        chart = _values_chart(work, inquiry, found, _look())
    except Error as error:
        st.caption(str(error))
        return
    components.figure("differences", chart, str(found.request.call))
    markup.write(markup.paragraph(_source(work, _subject(work, found)), "aside"))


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


def _mappable(plan: Plan) -> list[str]:
    return [key for key, system in SYSTEMS.items() if plan.filters or not system.convolutions_only]


def _map_choices(inquiry: Inquiry, plan: Plan) -> tuple[str, str, int]:
    known, usual = _mappable(plan), "tensorflow-same" if plan.filters else "paddle"
    axes = {str(index): index for index in range(plan.rank)}
    return (
        inquiry.one if inquiry.one in known else "torch",
        inquiry.another if inquiry.another in known else usual,
        axes.get(inquiry.axis, plan.rank - 1),
    )


def _map_chart(work: Work, inquiry: Inquiry, found: SystemSurvey, look: Look) -> Chart:
    one, another, axis = _map_choices(inquiry, found.plan)
    own, cells = found.plan.axes[axis], _map_cells(work.problem, axis, one, another)
    pair = [SYSTEMS[one], SYSTEMS[another]]
    return side_by_side.map_chart(cells, pair, (own.length, own.stride * own.input_dilation), look)


def _map(work: Work, inquiry: Inquiry, found: SystemSurvey) -> None:
    plan, words = found.plan, axis_words(found.plan.rank)
    one, another, axis = _map_choices(inquiry, plan)
    systems = {key: capital(SYSTEMS[key].name) for key in _mappable(plan)}
    axes = {index: capital(words[index].name) for index in range(plan.rank)}
    with st.container(horizontal=True):
        for label, name, system in (("One system", "one", one), ("The other", "another", another)):
            inputs.select(label, f"map-{name}", systems, system, partial(_choose, inquiry, name))
        inputs.select("Axis", "map-axis", axes, axis, partial(_choose, inquiry, "axis"), width=140)

    def open_case(message: Any) -> None:
        size, stride = int(message["size"]), int(message["stride"])
        work.edit(lambda request, _: comparison.varied(request, axis, size, stride), None)

    chart = _map_chart(work, inquiry, found, _look())
    components.figure("map", chart, str(found.request.call), open_case)
    markup.write(markup.paragraph(chart.alt, "aside"))


def _choose(inquiry: Inquiry, name: str, value: object) -> None:
    inquiry.change(**{name: str(value)})


def _system_rows(found: SystemSurvey) -> Iterator[list[WorkedStep]]:
    for row in comparison.Comparison(found):
        yield [
            WorkedStep("System", capital(SYSTEMS[row.system].name)),
            WorkedStep("Version", row.version),
            WorkedStep("Evidence", "run" if row.evidence == "run" else "only read"),
            WorkedStep(
                "Output",
                str(row.output_shape or "none"),
                alert=bool(row.output_shape) and not row.agrees,
            ),
            WorkedStep("Compared with yours", capital(row.note or "agrees")),
        ]


def _job(options: Options, work: Work, inquiry: Inquiry, yours: UserResult) -> Job:
    """The picture of the tab that is open. Where that has none, the windows."""
    request = work.problem.request()
    if yours.is_given and (inquiry.tab == _DIFF or not comparison.covers(request)):
        draw = partial(difference.draw, diff_tab.verdict(work, yours))
        return Job(draw, str(request.call), options)
    found = comparison.survey(request)
    if chart := {_VALUES: _values_chart, _MAP: _map_chart}.get(inquiry.tab):
        return Job(partial(chart, work, inquiry, found), str(request.call), options)
    if not found.groups:
        raise Error("No system has a result, so there is nothing to draw.")
    return Job(partial(side_by_side.rulers_chart, found.groups), str(request.call), options)


def _survey_tabs(work: Work, inquiry: Inquiry, found: SystemSurvey) -> list[Tab]:
    return [
        Tab("", "Windows", lambda: _rulers(found)),
        Tab(_VALUES, "Values", lambda: _values(work, inquiry, found)),
        Tab(_MAP, "Other sizes", lambda: _map(work, inquiry, found)),
        Tab("Systems", "Systems", lambda: markup.write(markup.table(list(_system_rows(found))))),
    ]


def _comparison(work: Work, inquiry: Inquiry, yours: UserResult, destination: Destination) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        call_bar.draw(work)
        request = work.request()
        pictured = request and (comparison.covers(request) or yours.is_given)
        export_menu.draw(_job if pictured else None, (work, inquiry, yours), "compare")
    notices = [markup.notice(fault) for fault in work.faults]
    tabs = [
        Tab(_DIFF, "Your result", lambda: diff_tab.draw(work, yours)),
        Tab(_PORT, "Port", lambda: port_tab.draw(work, destination)),
    ]
    try:
        found = comparison.survey(work.problem.request())
    except Error as error:
        is_valid = request is not None and accepted(request) is not None
        heading = "No systems to compare" if is_valid else "Nothing to compare"
        markup.write(
            *notices, markup.answer(heading), markup.notice(str(error), "" if is_valid else "error")
        )
        fix_buttons.draw(work, error)
        tabs = tabs if is_valid else []
    else:
        markup.write(*notices, _verdict(found, work.remarks))
        _diagnosis(inquiry, found)
        tabs = [*_survey_tabs(work, inquiry, found), *tabs]
    if tabs:
        inputs.draw_tabs(tabs, inquiry.tab, lambda tab: inquiry.change(tab=tab))


def page() -> None:
    session.load(
        UserResult, Work, Inquiry, Destination
    )  # where both have data, the work's mark stays
    work, inquiry = session.current(Work), session.current(Inquiry)
    yours, destination = session.current(UserResult), session.current(Destination)
    reruns.panel("comparison", partial(_comparison, work, inquiry, yours, destination))
    sidebar.draw(work)
