"""Laying out the picture of one layer."""

from dataclasses import replace

from stridelens.ops.base.wording import axis_words
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry.axis import Array, Axis, Shape
from stridelens.ops.geometry.placed_axes import ResizeAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import summary
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene import backward, viewport
from stridelens.viz.scene import scene as scenes
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look, View

from . import board, depth, kernel, notes, overview
from .board import Board
from .cells import Grid
from .depth import Strip
from .marks import Marker
from .overview import Map

_GAP = 36
_LEGEND_HEIGHT = 36
_CONTROLS_HEIGHT = 36
_HEADING_HEIGHT = 40
_SHORTEST_GRID = 250
_SHORTEST_SIDE = 190
_CARD_WIDTH = 400
_LINE_CELL = 44


def subject_of(
    plan: Plan, view: View, x: Array | None = None, weight: Array | None = None
) -> Subject:
    # The edge detector's zeros would look like cells that get no gradient.
    weights = view.weights or ("random" if view.direction == "backward" else "")
    return Subject(Tensors(plan, view.values, weights, view.seed, x, weight), view)


def _side_width(subject: Subject, look: Look) -> float:
    if subject.in_columns:
        return look.width * 0.46
    return min(340, max(250, look.width * 0.32))


def _main_width(subject: Subject, look: Look) -> float:
    stacked = len(subject.axes) == 1 or look.concealed
    return look.width - (0 if stacked else _side_width(subject, look) + _GAP)


def _per_axis(given: Shape | None, rank: int) -> list[int | None]:
    return list(given) if given and len(given) == rank else [None] * rank


def choose_tracks(subject: Subject, look: Look) -> tuple[int, list[viewport.Track]]:
    axes, view = subject.axes, subject.view
    *_, down, across = board.LONE_ROW.axis, *axes
    beside, above = board.gutters(subject)
    width = _main_width(subject, look)
    height = look.height - _HEADING_HEIGHT - above - _LEGEND_HEIGHT - 24
    if len(axes) == 3:
        height -= depth.height(axes[0], width - beside)
    cell, columns, rows = viewport.fit(across, down, width - beside, max(height, _SHORTEST_GRID))
    if columns < len(viewport.bounds(across)) or rows < len(viewport.bounds(down)):
        aside, on_top = overview.footprint(subject, width - beside)
        width, height = width - aside, height - on_top
        cell, columns, rows = viewport.fit(
            across, down, width - beside, max(height, _SHORTEST_GRID)
        )
    capacities = (depth.capacity(width - beside), rows, columns)[-len(axes) :]
    chosen = [
        viewport.track(axis, words, capacity, window, focus, subject.most_windows)
        for axis, words, capacity, window, focus in zip(
            axes,
            axis_words(len(axes)),
            capacities,
            _per_axis(view.window, len(axes)),
            _per_axis(view.focus, len(axes)),
            strict=True,
        )
    ]
    if view.window is None and view.focus is None and not subject.plan.reduction.pools:
        chosen = [_select_telling_window(track, subject.plan) for track in chosen]
    return cell, chosen


def _select_telling_window(track: viewport.Track, plan: Plan) -> viewport.Track:
    """Padding is best seen in a corner, and other windows where all their taps count."""
    if not track.kept or not track.is_whole:
        return track
    if not plan.reduction.slides:
        return replace(track, selected=track.kept[0] if track.axis.low > 0 else track.kept[-1])
    if isinstance(track.axis, ResizeAxis):
        mixing = (
            window for window in track.kept if track.axis.end(window) > track.axis.start(window)
        )
        return replace(track, selected=next(mixing, track.kept[len(track.kept) // 2]))
    inside = (window for window in track.kept if track.axis.start(window) >= 0)
    return replace(track, selected=next(inside, track.kept[0]))


def _without_outcome(plan: Plan, first_window: bool) -> Plan:
    """The same input with at most its first window."""
    if plan.transposed or plan.rule not in ("floor", "ceil") or not first_window:
        # Here the padding or the window is itself the answer.
        return replace(plan, axes=tuple(Axis(length) for length in plan.lengths))
    return replace(
        plan, axes=tuple(replace(a, count=min(1, a.count), dropped=0) for a in plan.axes)
    )


def _concealed(subject: Subject, look: Look) -> Chart:
    plan = _without_outcome(subject.plan, look.first_window)
    if not plan.reduction.slides:
        plan = replace(plan, reduction=Max())  # a pad would name its sides
    view = replace(
        subject.view, window=(0,) * plan.rank, shade=False, reading="zeros", direction="forward"
    )
    subject = Subject(replace(subject.tensors, plan=plan), view)
    canvas, hover = Canvas(), Hover()
    cell, chosen = choose_tracks(subject, look)
    scene, top = scenes.build(subject, chosen), 0.0
    if scene.depth:
        top = depth.draw_slices(canvas, Hover(), scene, look, Box.at(0, 0, look.width, 0)).bottom
    drawn = board.draw_board(canvas, scene, look, 0, top, cell)
    room = Box.at(drawn.grid.box.left, drawn.bottom + 12, look.width, 0)
    notes.draw_legend(canvas, room, ("value3", "input"), (), {"bar": "first window"})
    return Chart(canvas.drawing(margin=4), hover, f"The input, of shape {plan.input_shape}.")


def _draw_legend(canvas: Canvas, scene: Scene, room: Box) -> None:
    subject, plan = scene.subject, scene.subject.plan
    first = ("value3", "gradient" if subject.backward else "output" if subject.stamps else "input")
    if subject.view.shade:
        first = ("count4", "stronger is more often")
    last = [("selected", "selected")]
    if plan.reduction.singled_out and not plan.refused:
        last.append(("ring", plan.reduction.singled_out))
    words = {"bar": "stamp"} if subject.stamps else {}
    if subject.resizes:
        words["bar"] = "output cell, to scale"
    if all(axis.span == axis.kernel for axis in subject.axes):
        words["bar-tap"] = ""
    if 0 in plan.counts:
        words["hatch"] = "window that does not fit"
    notes.draw_legend(canvas, room, first, last, words)


def alt_text(subject: Subject) -> str:
    plan = subject.plan
    if plan.refused:
        return f"Windows over an input of shape {plan.input_shape}, for a call that is refused."
    if subject.backward:
        return f"The gradient of an input of shape {plan.input_shape}. {subject.sentence}"
    return f"Windows over an input of shape {plan.input_shape}. {summary.summary(plan)}"


class _Layout:
    """Places the parts of one scene on a canvas, top to bottom."""

    def __init__(self, scene: Scene, look: Look, cell: int) -> None:
        self.scene, self.look, self.cell = scene, look, cell
        self.canvas, self.hover = Canvas(), Hover()
        self.top = notes.title_height(look.title, look.width)
        self.strip: Strip | None = None
        self.maps: list[Map] = []

    def _navigation(self, left: float) -> tuple[float, float]:
        """Depth slices and the overview. Returns the corner that is left for the main grid."""
        scene, subject, top = self.scene, self.scene.subject, self.top
        beside, above = board.gutters(subject)
        room = Box.at(left + beside, top, _main_width(subject, self.look) - beside, 0)
        if scene.depth:
            self.strip = depth.draw_slices(self.canvas, self.hover, scene, self.look, room)
            top = self.strip.bottom
        if all(track.is_whole for track in scene.tracks[-2:]):
            return left, top
        aside, on_top = overview.footprint(subject, room.width)
        detail = _HEADING_HEIGHT + above + self.cell * len(board.plane_tracks(scene)[0].cells)
        area = Box.at(left if aside else room.left, top, room.width, detail)
        self.maps = overview.draw_overview(self.canvas, self.hover, scene, area)
        return left + aside, top + on_top

    def _main(self, left: float, top: float) -> Board:
        return board.draw_board(self.canvas, self.scene, self.look, left, top, self.cell)

    def _side(self, room: Box, cell: float) -> Grid:
        return board.draw_side(self.canvas, self.scene, self.look, room, cell)

    def _kernel(self, left: float, top: float, main: Board) -> Box:
        room = Box.at(left, top, _side_width(self.scene.subject, self.look), 0)
        return kernel.draw_kernel(
            self.canvas, self.hover, self.scene, self.look, room, main.grid, self.strip
        )

    def _card(self, left: float, top: float, width: float) -> Box:
        cards = [window.card for window in self.scene.windows] + (self.scene.cell_cards or [])
        return notes.card_box(cards, left, top, width)

    def in_rows(self) -> tuple[Board, Grid, Box]:
        """1-D: the input over the output, then the kernel beside the card."""

        def side_at(top: float) -> Grid:
            return self._side(Box.at(0, top, self.look.width, 200), max(self.cell, _LINE_CELL))

        left, top = self._navigation(0)
        if self.scene.subject.stamps:
            side = side_at(top)
            main = self._main(left, side.box.bottom + 20)
            top = main.bottom + 16
        else:
            main = self._main(left, top)
            side = side_at(main.bottom + 16)
            top = side.box.bottom + 24
        taken = self._kernel(0, top, main)
        left = taken.right + _GAP * bool(taken.width)
        return main, side, self._card(left, top, min(_CARD_WIDTH, self.look.width - left))

    def in_columns(self) -> tuple[Board, Grid, Box]:
        """The input on the left. For stamps that is the small grid, so the columns swap."""
        stamps, width = self.scene.subject.stamps, _side_width(self.scene.subject, self.look)
        main = self._main(*self._navigation(width + _GAP if stamps else 0))
        left = 0 if stamps else self.canvas.width + _GAP
        top = self._kernel(left, self.top, main).bottom
        if self.scene.depth:
            top = depth.draw_output_slices(
                self.canvas, self.hover, self.scene, Box.at(left, top, width, 0)
            )
        below = self._card(left, 0, width).height + _CONTROLS_HEIGHT + _LEGEND_HEIGHT + 16
        bottom = max(self.top + self.look.height - below, top + _SHORTEST_SIDE)
        side = self._side(Box(left, top, left + width, bottom), max(self.cell + 8, 36))
        return main, side, self._card(left, side.box.bottom + 16, width)


def draw(subject: Subject, look: Look) -> Chart:
    if look.concealed:
        return _concealed(subject, look)
    cell, chosen = choose_tracks(subject, look)
    scene = scenes.build(subject, chosen)
    if subject.backward:
        scene = backward.with_gradients(scene)
    layout = _Layout(scene, look, cell)
    main, side, card = layout.in_rows() if len(chosen) == 1 else layout.in_columns()
    canvas, hover = layout.canvas, layout.hover

    marker = Marker(hover, scene, main, side, layout.strip, layout.maps)
    marker.add_windows()
    marker.add_weights()
    marker.add_cells()
    hover.card, hover.selected, hover.slice = card, scene.selected, scene.slice
    hover.focus = tuple(track.centre for track in chosen)
    hover.totals = tuple(track.axis.total for track in chosen)
    hover.counts = tuple(track.axis.count for track in chosen)
    for window in hover.windows:
        if look.still and window["key"] == scene.selected:
            hover.draw(canvas, window)
            notes.draw_card(canvas, window["card"], card)

    canvas.reach(card.right, max(main.bottom, card.bottom + (not look.still) * _CONTROLS_HEIGHT))
    notes.draw_title(canvas, look.title, look.width)
    _draw_legend(canvas, scene, Box(0, canvas.height + 10, max(canvas.width, 480), 0))
    return Chart(canvas.drawing(margin=12 if look.still else 4), hover, alt_text(subject))
