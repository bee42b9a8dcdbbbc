"""Small multiples: one little grid for each window, the dropped ones included."""

import math
from dataclasses import replace

from stridelens.ops.base.wording import coordinates, counted, listed, number
from stridelens.ops.geometry.axis import Axis, Cell
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Span
from stridelens.viz.scene import parameters
from stridelens.viz.scene import scene as scenes
from stridelens.viz.scene.scene import Scene, Window
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Track, bounds

from . import cells, fitting, notes, volume
from .board import LONE_ROW, plane_tracks
from .cells import Grid, Scale, box_of

_GAP = 12
_LABEL = 20
_LABEL_SIZE = 11
_LARGEST_CELL = 22
_SMALLEST_CELL = 4
_NARROWEST_TILE = 62
_CARD_WIDTH = 280
_MOST_ACROSS = 10
_MOST_IN_A_LINE = 24
_LONGEST_WHOLE = {1: 96, 2: 24}  # cells on an axis, by the axes of a tile
_STYLES: dict[int, str] = {
    Cell.INPUT: "cell",
    Cell.PADDING: "padding",
    Cell.CROPPED: "blank",
}


def applies(subject: Subject) -> bool:
    wanted = subject.view.each_window and subject.plan.reduction.slides and not subject.backward
    return wanted and all(axis.total for axis in subject.axes)


def _cells_for(axis: Axis, windows: range, longest: int) -> range:
    if len(bounds(axis)) <= longest:
        return bounds(axis)
    return range(axis.start(windows[0]), axis.end(windows[-1]) + 1)


def _page(track: Track, most: int, longest: int, room: float | None) -> Track:
    """The most windows around the selected one whose tiles stay legible side by side in `room`."""
    every = range(track.axis.total)
    for count in range(min(most, len(every)), 0, -1):
        # Pages tile the axis from its far end, so that stepping does not shift them.
        stop = every.stop - (every.stop - 1 - track.selected) // count * count
        windows = range(max(0, stop - count), max(stop, count))
        shown = _cells_for(track.axis, windows, longest)
        tile = max(_NARROWEST_TILE, min(len(shown), longest) * _SMALLEST_CELL) + _GAP
        if room is None or (count * tile <= room + _GAP and (len(shown) <= longest or count <= 3)):
            break
    return replace(track, cells=shown, windows=windows)


def scene_of(subject: Subject, look: Look) -> Scene:
    rank = len(subject.axes)
    longest = _LONGEST_WHOLE[min(rank, 2)]
    tracks = fitting.tracks_of(subject, (volume.capacity(look.width), longest, longest)[-rank:])
    if rank == 1:
        tracks = [_page(tracks[0], min(_MOST_IN_A_LINE, subject.most_windows), longest, None)]
    else:
        most = min(_MOST_ACROSS, subject.most_windows)
        rooms = (1.6 * look.height, look.width)
        tracks[-2:] = [
            _page(track, most, longest, room)
            for track, room in zip(tracks[-2:], rooms, strict=True)
        ]
    # No value of the input is shown, so one sample of it will do.
    tracks[-2:] = [replace(track, step=len(track.cells)) for track in tracks[-2:]]
    return scenes.build(subject, tracks)


def _taps(track: Track, scale: Scale, window: int) -> list[Span]:
    axis = track.axis
    if axis.dilation == 1 or scale.cell < _SMALLEST_CELL:
        return [scale.span(axis.start(window), axis.end(window))]
    return [scale.span(cell, cell) for cell in axis.cells_of(window)]


def _draw_tile(canvas: Canvas, scene: Scene, grid: Grid, window: Window) -> None:
    down, across = plane_tracks(scene)
    for box, kind in cells.blocks(grid, down.axis, across.axis):
        kind = Cell.CROPPED if scene.subject.scatters and kind != Cell.INPUT else kind
        if kind in _STYLES:
            canvas.rect(_STYLES[kind], box)
        if kind == Cell.INPUT:
            canvas.rect("rule", box)
        elif kind == Cell.CROPPED:
            canvas.cross("cropped", *box.centre, min(4, box.width / 2, box.height / 2))
    row, column = (0, *window.key)[-2:]
    for rows in _taps(down, grid.y, row):
        for columns in _taps(across, grid.x, column):
            if window.dropped:
                canvas.ghost(box_of(columns, rows))
            else:
                canvas.rect("own-cells", box_of(columns, rows))
    if grid.x.cell >= _SMALLEST_CELL:
        cells.draw_lattice(canvas, grid)


def _labels(scene: Scene, look: Look, width: float) -> list[str]:
    """The fullest that fit."""
    names = [coordinates(window.key[-2:]) for window in scene.windows]
    has_values = look.numbers and scene.side is not None and not scene.subject.in_columns
    values = scene.side.ravel().tolist() if has_values and scene.side is not None else []
    full = [
        f"{name} dropped"
        if window.dropped
        else f"{name}: {number(values[i], 3)}"
        if values
        else name
        for i, (name, window) in enumerate(zip(names, scene.windows, strict=True))
    ]
    fitting_names = (name if text_width(name, _LABEL_SIZE) <= width else "" for name in names)
    return [
        text if text_width(text, _LABEL_SIZE) <= width else name
        for text, name in zip(full, fitting_names, strict=True)
    ]


def _heading(scene: Scene) -> tuple[str, str]:
    subject = scene.subject
    kept = math.prod(axis.count for axis in subject.axes)
    dropped = math.prod(axis.total for axis in subject.axes) - kept
    title = counted(kept, "window") + (f", and {dropped} dropped" if dropped else "")
    parts = [f"{scene.depth.selected} in depth"] if scene.depth else []
    parts += [
        f"{track.windows[0]} to {track.windows[-1]}{track.words.direction}"
        for track in scene.tracks[-2:]
        if len(track.windows) < track.axis.total
    ]
    remark = f"{subject.titles[0]}. {subject.titles[1]}."
    if written := [parameters.written(subject, role) for role in parameters.roles(subject)]:
        remark += f" {', '.join(written)}."
    if not all(track.is_whole for track in scene.tracks[-2:]):
        remark += " Each grid is a detail."
    return title, remark + (f" Shown: windows {listed(parts)}." if parts else "")


def _tile_grids(scene: Scene, look: Look, top: float) -> tuple[list[Grid], float]:
    """And the width for a label. A line's tiles stand one under another, with labels beside."""
    down, across = plane_tracks(scene)
    rows, columns = len(down.cells), len(across.cells)
    if down is LONE_ROW:
        label = text_width(f"{across.windows[-1]} dropped", _LABEL_SIZE) + 12
        cell = min(look.cell or _LARGEST_CELL, (look.width - label - 8) / columns)
        tall = max(12, cell)
        scale = Scale(label + 4, cell, across.cells)
        tops = (top + index * (tall + 7) for index in range(len(across.windows)))
        return [Grid(scale, Scale(y, tall, down.cells)) for y in tops], label
    widest = (look.width - 8 + _GAP) / len(across.windows) - _GAP
    if look.card and not look.still and not look.cell:
        # The card must be in sight of the pointer, so it stands beside the tiles if it can.
        narrower = widest - (_CARD_WIDTH + 2 * _GAP) / len(across.windows)
        widest = narrower if narrower >= max(_NARROWEST_TILE, 6 * columns) else widest
    tallest = max((look.height - 90) / len(down.windows) - _GAP - _LABEL, 72)
    cell = min(widest / columns, look.cell or min(tallest / rows, _LARGEST_CELL))
    cell = int(cell) if cell >= _SMALLEST_CELL else cell
    pitch = max(cell * columns, min(widest, 84)) + _GAP
    return [
        Grid(
            Scale(4 + j * pitch, cell, across.cells),
            Scale(top + _LABEL + i * (cell * rows + _LABEL + _GAP - 4), cell, down.cells),
        )
        for i in range(len(down.windows))
        for j in range(len(across.windows))
    ], pitch - 6


def draw(canvas: Canvas, scene: Scene, look: Look) -> tuple[Hover, Box]:
    """Returns the room for the legend too."""
    hover, top, stack = Hover(), canvas.height, None
    top += canvas.heading(0, top, *_heading(scene), look.width) + 4
    down, across = plane_tracks(scene)
    if scene.depth:
        stack = volume.draw_stack(canvas, hover, scene, look, Box(0, top, look.width, 0), [])
        top = stack.bottom + 22
    grids, width = _tile_grids(scene, look, top)
    for window, grid, label in zip(scene.windows, grids, _labels(scene, look, width), strict=True):
        _draw_tile(canvas, scene, grid, window)
        canvas.labelled |= {"dropped"} if label.endswith("dropped") else set()
        x, y = (0, grid.box.centre[1]) if down is LONE_ROW else (grid.box.left, grid.box.top - 12)
        canvas.text(x, y, label, _LABEL_SIZE, "dropped" if window.dropped else "ink", "start")
        marks = [hover.mark("frame", grid.box.inset(-3))]
        if stack and scene.depth:
            reach = (
                (track.axis.start(index), track.axis.end(index))
                for track, index in zip((down, across), window.key[1:], strict=True)
            )
            marks += stack.pierce(hover, scenes.slices_read(scene.depth), *reach)
        hover.windows.append(
            {"key": window.key, "card": window.card, "dropped": window.dropped, "marks": marks}
        )
    cards = [window.card for window in scene.windows]
    left, below = grids[-1].box.left + max(width, grids[-1].box.width) + _GAP, grids[-1].box.bottom
    room = Box.at(0, below + 16, min(look.width, 560), 0)
    if look.width - left >= _CARD_WIDTH:
        room = Box.at(left, top, min(look.width - left, 400), 0)
    hover.card, bottom = notes.card_room(cards, look, room)
    return hover, Box(0, max(below + 4, bottom) + 12, look.width, 0)
