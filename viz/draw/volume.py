"""A 3-D tensor as a stack of slices, front to back, with the selected window passing through."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.wording import capital, number
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Axis, Cell
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Mark
from stridelens.viz.canvas.styles import SLANT
from stridelens.viz.scene.parameters import Choices
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track, bounds, run_around

from . import cells, dimensions, rulers
from .cells import Grid, Scale, box_of
from .rulers import Ruler

_PITCHES = (36, 68)
_SIDE_PITCHES = (34, 58)
_CAPTION = 20
_DEPTH_WORD = 36
_FACE = 0.72  # a slice's share of the pitch
_TALLNESS = 1.3
_FINEST_LATTICE = 2.5
_STYLES: dict[int, str] = {
    Cell.INPUT: "cell",
    Cell.INSERTED: "blank",
    Cell.PADDING: "padding",
    Cell.CROPPED: "blank",
    Cell.OVERHANG: "",
}


@dataclass(frozen=True)
class Stack:
    """Slices side by side along `depth`, each seen from its left edge."""

    depth: Scale
    rows: range
    columns: range
    top: float

    @property
    def bottom(self) -> float:
        return self.top + _height(self.depth.cell)

    def sheet(self, position: int) -> Grid:
        """In the coordinates that `Canvas.slanted` takes."""
        width = self.depth.cell * _FACE
        left = self.depth.edge(position + 0.5) - width / 2
        return Grid(
            Scale(left, width / len(self.columns), self.columns),
            Scale(self.top + SLANT * (left + width), _TALLNESS * width / len(self.rows), self.rows),
        )

    def place(self, position: int) -> Box:
        return Box(self.depth.edge(position), self.top, self.depth.edge(position + 1), self.bottom)

    def part(self, position: int, rows: tuple[int, int], columns: tuple[int, int]) -> Box:
        sheet = self.sheet(position)
        return box_of(sheet.x.span(*columns), sheet.y.span(*rows))

    def pierce(
        self, hover: Hover, slices: list[int], rows: tuple[int, int], columns: tuple[int, int]
    ) -> list[Mark]:
        """The same rows and columns of some slices."""
        return [hover.mark("pierced", self.part(position, rows, columns)) for position in slices]


def capacity(width: float) -> int:
    return max(1, int(width // _PITCHES[0]))


def _height(pitch: float) -> float:
    return pitch * _FACE * (_TALLNESS + SLANT)


def _pitch(slices: int, width: float) -> float:
    return min(_PITCHES[1], width // slices)


def height(axis: Axis, width: float) -> float:
    pitch = _pitch(min(len(bounds(axis)), capacity(width)), width)
    return rulers.thickness(axis, upright=False) + _height(pitch) + 34


def _draw_lattice(canvas: Canvas, sheet: Grid) -> None:
    left, top, right, bottom = sheet.box
    if min(sheet.x.cell, sheet.y.cell) < _FINEST_LATTICE:
        return
    for x in map(sheet.x.edge, sheet.x.cells[1:]):
        canvas.line("lattice", x, top - SLANT * x, x, bottom - SLANT * x)
    for y in map(sheet.y.edge, sheet.y.cells[1:]):
        canvas.line("lattice", left, y - SLANT * left, right, y - SLANT * right)


def _draw_sheet(canvas: Canvas, scene: Scene, look: Look, sheet: Grid, position: int) -> None:
    depth, down, across = (track.axis for track in scene.tracks)
    kind = int(depth.locate(np.array([position]))[1][0])
    shows_outcome = not look.concealed and not scene.subject.plan.refused
    unread = (
        shows_outcome
        and not scene.subject.plan.transposed
        and depth.pad_mode == "constant"
        and not coverage.readers(depth, np.array([position]))[0]
    )
    for box, own in cells.blocks(sheet, down, across):
        own = max(own, kind)
        own = Cell.CROPPED if scene.subject.scatters and own != Cell.INPUT else own
        if style := "unread" if unread and own == Cell.INPUT else _STYLES[own]:
            canvas.slanted(style, box)
        # Around a detail, a border would pass for the input's edge.
        if own == Cell.INPUT and all(track.is_whole for track in scene.tracks[1:]):
            canvas.slanted("border", box)
    _draw_lattice(canvas, sheet)
    dropped = shows_outcome and depth.dropped and position >= depth.start(depth.count)
    canvas.slanted("dropped" if dropped else "faint", sheet.box)


def _reader_of(depth: Track, position: int) -> int:
    """The window to select with a slice: the present one if it reads the slice."""
    readers = [window for window in depth.windows if position in depth.axis.cells_of(window)]
    return depth.selected if depth.selected in readers or not readers else readers[-1]


def _draw_index(canvas: Canvas, stack: Stack, position: int, shown: bool, colour: str) -> None:
    x, y = stack.depth.edge(position + 0.5), stack.bottom + 6
    canvas.text(x, y, number(position), cells.INDEX_SIZE, "ink" if shown else colour, bold=shown)


def _draw_indices(
    canvas: Canvas, stack: Stack, shown: list[int], alert_from: float = float("inf")
) -> None:
    """The slices that are drawn in full below have theirs in bold."""
    crowded = cells.index_width(stack.depth.cells) + 6 > stack.depth.cell
    for position in shown[:1] if crowded else stack.depth.cells:
        colour = "dropped" if position >= alert_from else "muted"
        _draw_index(canvas, stack, position, position in shown, colour)


def draw_stack(
    canvas: Canvas,
    hover: Hover,
    scene: Scene,
    look: Look,
    room: Box,
    shown: list[int],
    marks: Sequence[Choices] = (),
) -> Stack:
    """The volume that the windows slide through, under the ruler and the marks of its depth."""
    depth, down, across = scene.tracks
    scale = Scale(room.left, _pitch(len(depth.cells), room.width - _DEPTH_WORD), depth.cells)
    slides, span = scene.subject.plan.reduction.slides, (room.left - _CAPTION, room.right)
    rows = dimensions.in_rows(scale, marks, span)
    top = room.top + dimensions.ROW * len(rows)
    base = top + slides * rulers.thickness(depth.axis, upright=False)
    ruler = Ruler(
        depth,
        scale,
        base,
        noun="from slice" if scene.subject.scatters else f"depth {rulers.noun(scene.subject)}",
    )
    sheets = Grid(scale, Scale(base + 6, _height(scale.cell), range(1)))
    dimensions.Band(canvas, hover, sheets, span, top, -1, ruler).draw(rows)
    if slides:
        ruler.draw(canvas, depth.windows[:1] if look.concealed else depth.windows)
        if look.pinned and depth.windows and not look.concealed:
            canvas.rect("selected-bar", ruler.bar(depth.selected))
        for window in depth.windows:
            hover.target(ruler.bar(window), depth=window)
    stack = Stack(scale, down.cells, across.cells, ruler.base + 6)
    for position in depth.cells:
        _draw_sheet(canvas, scene, look, stack.sheet(position), position)
        card = [f"Slice {number(position)}", "Click to show it."]
        hover.target(
            stack.place(position), slice=position, depth=_reader_of(depth, position), card=card
        )
    _draw_indices(canvas, stack, shown)
    canvas.text(scale.end + 4, stack.bottom + 6, "depth", cells.INDEX_SIZE, "muted", "start")
    return stack


def draw_side_stack(canvas: Canvas, hover: Hover, scene: Scene, room: Box) -> Stack:
    """The volume with a cell for each window."""
    depth, down, across = scene.tracks
    name = "input" if scene.subject.scatters else "output"
    slices = run_around(depth.selected, int(room.width // _SIDE_PITCHES[0]), depth.windows)
    scale = Scale(room.left, min(_SIDE_PITCHES[1], room.width // len(slices)), slices)
    stack = Stack(scale, down.windows, across.windows, room.top)
    for window in slices:
        sheet = stack.sheet(window)
        if depth.is_dropped(window):
            canvas.slanted("dropped", sheet.box)
        else:
            kept = stack.part(window, (0, down.axis.count - 1), (0, across.axis.count - 1))
            canvas.slanted("cell", kept)
            canvas.slanted("rule", kept)
            _draw_lattice(canvas, sheet)
        card = [capital(f"{name} slice {window}"), "Click to show it."]
        hover.target(stack.place(window), depth=window, card=card)
    _draw_indices(canvas, stack, [depth.selected], depth.axis.count)
    return stack
