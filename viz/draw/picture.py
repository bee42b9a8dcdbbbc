"""The picture of one layer."""

from dataclasses import replace

import numpy as np

from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry.axis import Array, Axis, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import summary
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene import backward, cards, viewport
from stridelens.viz.scene import scene as scenes
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look, View

from . import cell_spots, each_window, fitting, headings, legend, notes
from .layout import Layout
from .marks import Marker


def subject_of(plan: Plan, view: View, *own: Array | None) -> Subject:
    """`own` are the user's input, weight and bias, as far as they are given."""
    return Subject(Tensors(plan, view.values, view.weights, view.seed, *own), view)


def _without_outcome(plan: Plan, first_window: bool) -> Plan:
    """The same input with at most its first window."""
    if plan.transposed or plan.rule not in ("floor", "ceil") or not first_window:
        # Here the padding or the window is itself the answer.
        return replace(plan, axes=tuple(Axis(length) for length in plan.lengths))
    return replace(
        plan, axes=tuple(replace(a, count=min(1, a.count), dropped=0) for a in plan.axes)
    )


def _concealed(canvas: Canvas, subject: Subject, look: Look) -> None:
    plan = _without_outcome(subject.plan, look.first_window)
    if not plan.reduction.slides:
        plan = replace(plan, reduction=Max())  # a pad would name its sides
    view = replace(
        subject.view, window=(0,) * plan.rank, shade=False, reading="zeros", direction="forward"
    )
    subject = Subject(replace(subject.tensors, plan=plan), view)
    fitted = fitting.choose(subject, look)
    layout = Layout(canvas, [scenes.build(subject, fitted.tracks)], look, fitted)
    bottom = layout.main(Box.at(0, 0, look.width, 0))
    room = Box.at(0, bottom + 12, look.width, 0)
    legend.draw(canvas, room, {}, {"bar": "first window"})


def _draw_legend(canvas: Canvas, scene: Scene, look: Look, room: Box) -> None:
    subject, plan, first, renamed = scene.subject, scene.subject.plan, {}, {}
    rings = not (look.still and (not look.pinned or cards.is_dropped(subject.axes, scene.selected)))
    if subject.view.each_window:
        first["own-cells"] = "this window's cells"
    elif rings and plan.reduction.singled_out and not plan.refused:
        first["ring"] = plan.reduction.singled_out
    if subject.resizes:
        renamed["bar"] = (
            "one bar for each output row or column" if plan.rank > 1 else "one bar for each output"
        )
    if subject.blends:
        renamed["unread"] = "given no weight"
    if plan.reduction.takes_indices:
        renamed["unread"] = "no value goes here"
    if 0 in plan.counts:
        renamed["dropped"] = "window that does not fit"
    legend.draw(canvas, room, first, renamed)


def alt_text(subject: Subject) -> str:
    plan = subject.plan
    if plan.refused:
        return (
            f"Windows over an input of shape {plan.input_shape}, for a call that raises an error."
        )
    if subject.backward:
        return f"The gradient of an input of shape {plan.input_shape}. {subject.sentence}"
    answer = summary.summary(plan)
    if plan.transposed and not subject.scatters:
        answer = " ".join([f"The output is {plan.output_shape}. {subject.sentence}", *plan.notes])
    return f"Windows over an input of shape {plan.input_shape}. {answer}"


def _slices_shown(scene: Scene, most: int) -> list[Scene]:
    """The chosen slice, among as many of the selected window's others as fit."""
    read = scenes.slices_read(scene.depth) if scene.depth else []
    if scene.depth and scene.subject.pads:
        copied = scene.depth.axis.locate(np.array(read, int))[0].tolist()
        read = sorted({*read, *(at for at in copied if at >= 0 and at in scene.depth.cells)})
    if scene.slice not in read:
        return [scene]
    chosen = viewport.run_around(read.index(scene.slice), most, range(len(read)))
    return [scenes.at_slice(scene, read[index]) for index in chosen]


def _finished(scene: Scene, look: Look) -> Scene:
    scene = backward.with_gradients(scene) if scene.subject.backward else scene
    return scene if look.numbers else scenes.without_arithmetic(scene)


def _one_in_front(canvas: Canvas, subject: Subject, look: Look) -> tuple[Scene, Hover, Box]:
    fitted = fitting.choose(subject, look)
    scene = scenes.build(subject, fitted.tracks, fitted.around.point)
    shown = [_finished(each, look) for each in _slices_shown(scene, fitted.slices)]
    layout = Layout(canvas, shown, look, fitted)
    if fitted.stacked:
        layout.in_rows()
    else:
        layout.in_columns()
    hover = layout.hover
    Marker(layout).add_windows()
    if not scene.to_scale:
        hover.grids = [cell_spots.of(board, look.numbers) for board in layout.boards]
    hover.card = layout.working.card
    return scene, hover, layout.legend


def draw(subject: Subject, look: Look) -> Chart:
    margin = 12 if look.still else 4
    canvas = notes.blank(look)
    look = replace(look, width=look.width - 2 * margin)
    if look.concealed:
        _concealed(canvas, subject, look)
        alt = f"The input, of shape {subject.plan.input_shape}."
        return Chart(canvas.drawing(margin), Hover(), alt)
    if not each_window.applies(subject):
        subject = replace(subject, view=replace(subject.view, each_window=False))
    # The words on top are written last, or their width would count as the first column's.
    lead = headings.meaning(subject) if look.lead else ""
    top = notes.title_height(look.title, look.width)
    canvas.reach(0, top + notes.lead_height(lead, look.width))
    look = replace(look, height=look.height - notes.lead_height(lead, look.width))
    if subject.view.each_window:
        scene = _finished(each_window.scene_of(subject, look), look)
        hover, spare = each_window.draw(canvas, scene, look)
    else:
        scene, hover, spare = _one_in_front(canvas, subject, look)
    hover.selected, hover.slice = scene.selected, scene.slice
    hover.focus = tuple(track.centre for track in scene.tracks)
    hover.totals = tuple(track.axis.total for track in scene.tracks)
    hover.counts = tuple(track.axis.count for track in scene.tracks)
    hover.pinned = look.pinned
    for window in hover.windows if look.still and look.pinned else ():
        if window["key"] == scene.selected:
            hover.draw(canvas, window)
            if hover.card:
                notes.draw_card(canvas, window["card"], hover.card)
    if hover.card:
        canvas.reach(hover.card.right, hover.card.bottom)
    notes.draw_title(canvas, look.title, look.width)
    notes.draw_lead(canvas, lead, top, look.width)
    if look.legend:
        _draw_legend(canvas, scene, look, spare)
    return Chart(canvas.drawing(margin), hover, alt_text(subject))


def encoded(subject: Subject, look: Look, theme: str, painted: str) -> tuple[str, Shape | None]:
    """The chart as the browser gets it, and the window that is selected in it."""
    chart = draw(subject, look)
    return chart.encoded(theme, painted), chart.hover.selected
