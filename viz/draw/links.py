"""The arrow between a window and its cell on the other grid. It keeps off the cells' numbers."""

from stridelens.viz.canvas.canvas import arrowhead
from stridelens.viz.canvas.drawing import Box

from .cells import Grid

Route = list[tuple[float, float]]
_SMALLEST_NUMBERED_CELL = 15
_SMALLEST_ROOMY_CELL = 36
_OFF_THE_NUMBER = 0.17  # of a cell, from its edge
_CLEARANCE = 3
_DETOUR = 15
_UNDER_THE_NUMBER = 0.27


def lane(box: Box, cell: float) -> float:
    """The height at which a line leaves or enters a window: between two rows, if it has two.

    It is off the middle, where a dropped window has its cross.
    """
    if cell < _SMALLEST_NUMBERED_CELL:
        return box.top + box.height / 3
    rows = round(box.height / cell)
    return box.top + cell * (max(1, (rows - 1) // 2) if rows > 1 else _OFF_THE_NUMBER)


def level(box: Box, y: float, channel: float) -> Route:
    """From a box to the upright `channel` beside it."""
    return [
        (box.right + _CLEARANCE if channel > box.right else box.left - _CLEARANCE, y),
        (channel, y),
    ]


def out_of(cell: Box, grid: Grid, channel: float, indices_below: bool) -> Route:
    """From a cell of the small grid to the `channel`, by the way that crosses the least."""
    whole, (x, y) = grid.box, cell.centre
    top, bottom = cell.top < whole.top + 1, cell.bottom > whole.bottom - 1
    if channel > whole.right and cell.right > whole.right - 1:
        return level(cell, y, channel)
    if top and indices_below:
        return [
            (x, cell.top - _CLEARANCE),
            (x, whole.top - _DETOUR),
            (channel, whole.top - _DETOUR),
        ]
    if channel < whole.left and cell.left < whole.left + 1:
        return level(cell, lane(cell, grid.y.cell), channel)
    if bottom and not indices_below:
        y = whole.bottom + _DETOUR
        return [(x, cell.bottom + _CLEARANCE), (x, y), (channel, y)]
    if grid.y.cell < _SMALLEST_ROOMY_CELL:
        return level(cell, cell.top, channel)
    # Under the numbers of the row above.
    y = cell.top - min(_DETOUR, grid.y.cell * _UNDER_THE_NUMBER)
    return [(x, cell.top - 2), (x, y), (channel, y)]


def upright(box: Box, channel: float) -> Route:
    """From a box to the level `channel` above or below it."""
    x, y = box.centre
    return [(x, box.bottom + _CLEARANCE if channel > y else box.top - _CLEARANCE), (x, channel)]


def arrow(source: Route, target: Route) -> str:
    """Both routes end on one channel, which joins them. Two lone points give a straight arrow."""
    points = [*source, *target[::-1]]
    (x0, y0), (x1, y1) = points[-2:]
    line = "M" + "L".join(f"{x:.0f},{y:.0f}" for x, y in points)
    return line + arrowhead(round(x1), round(y1), x1 - x0, y1 - y0)
