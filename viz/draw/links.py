"""The arrow between a window and its cell on the other grid. It keeps off the cells' numbers."""

from stridelens.viz.canvas.canvas import arrowhead
from stridelens.viz.canvas.drawing import Box

_SMALLEST_NUMBERED_CELL = 15
_ABOVE_THE_NUMBERS = 0.17  # of a cell
_CLEARANCE = 3


def lane(box: Box, cell: float, past_rulers: bool = False) -> float:
    """The height at which a line can leave or enter a box of cells.

    It is off the middle, where a dropped window has its cross and a bar its number.
    """
    rows = round(box.height / cell)
    if cell < _SMALLEST_NUMBERED_CELL:
        return box.top + box.height / 3
    between_rows = rows > 2 and not past_rulers
    return box.top + cell * ((rows - 1) // 2 if between_rows else _ABOVE_THE_NUMBERS)


def sideways(source: Box, y0: float, target: Box, y1: float, channel: float) -> str:
    """Level to the upright `channel`, along it, and level into the target."""
    start = source.right if channel > source.right else source.left
    way = 1 if channel < target.left else -1
    stop = (target.left if way > 0 else target.right) - way * _CLEARANCE
    return f"M{start:.1f},{y0:.1f}H{channel:.0f}V{y1:.1f}H{stop:.1f}{arrowhead(stop, y1, way, 0)}"


def upright(source: Box, target: Box, channel: float) -> str:
    """The same turned on its side, for rows of cells that stand one over the other."""
    way = 1 if target.top > source.top else -1
    start, stop = (source.bottom, target.top) if way > 0 else (source.top, target.bottom)
    x0, x1, stop = source.centre[0], target.centre[0], stop - way * _CLEARANCE
    return f"M{x0:.1f},{start:.1f}V{channel:.0f}H{x1:.1f}V{stop:.1f}{arrowhead(x1, stop, 0, way)}"
