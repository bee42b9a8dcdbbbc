"""The left edge of a network's figure: a sign for each row, joined by lines and arcs."""

from collections.abc import Sequence

from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.scene.network import Diagram, DiagramRow

Edge = tuple[int, int]
_FIRST_BULGE, _LANE = 18, 11


def arcs(diagram: Diagram) -> list[Edge]:
    """The edges that pass a step, shortest first."""
    rows = diagram.rows
    passing = ((a, b) for a, b in diagram.edges if not all(row.heading for row in rows[a + 1 : b]))
    return sorted(passing, key=lambda edge: (edge[1] - edge[0], edge))


def _lanes(diagram: Diagram) -> dict[Edge, int]:
    """Each arc lies outside the shorter ones that it meets."""
    lanes, taken = {}, [0] * len(diagram.rows)
    for a, b in arcs(diagram):
        lanes[a, b] = lane = max(taken[a:b])
        taken[a:b] = [lane + 1] * (b - a)
    return lanes


def width(diagram: Diagram, narrow: bool) -> float:
    """The room left of the signs."""
    lanes = _lanes(diagram).values()
    return min(_FIRST_BULGE + _LANE * max(lanes) + 2, 34 if narrow else 80) if lanes else 8


def _sign(canvas: Canvas, row: DiagramRow, x: float, y: float) -> None:
    def square(half: float) -> Box:
        return Box(x - half, y - half, x + half, y + half)

    if row.fold:
        canvas.rect("net-fold", square(6.5))
        canvas.line("net-sign", x - 3.5, y, x + 3.5, y)
        if not row.heading:
            canvas.line("net-sign", x, y - 3.5, x, y + 3.5)
    elif row.state == "failure":
        canvas.line("net-failed-step", x - 6, y - 6, x + 6, y + 6)
        canvas.line("net-failed-step", x - 6, y + 6, x + 6, y - 6)
    elif row.state == "cause":
        canvas.path("net-cause-step", f"M{x},{y - 7}L{x + 7},{y}L{x},{y + 7}L{x - 7},{y}Z")
    else:
        canvas.rect("net-step" if row.state == "plain" else "net-idle-step", square(4.5))


def draw(canvas: Canvas, diagram: Diagram, x: float, heights: Sequence[float]) -> None:
    lanes = _lanes(diagram)
    first = min(_FIRST_BULGE, x / 2) if any(lanes.values()) else _FIRST_BULGE
    lane_width = (x - 2 - first) / max(1, *lanes.values(), 0)
    for edge in sorted(diagram.edges):
        top, bottom = (heights[end] for end in edge)
        style = "net-skip" if edge in lanes else "net-flow"
        if edge in diagram.mismatches:
            style = "net-clash"
        elif diagram.rows[edge[1]].state == "idle":
            style = "net-idle"
        if edge in lanes:
            pull = x - (first + lanes[edge] * lane_width) * 4 / 3  # a cubic goes 3/4 of the way
            curve = f"C{pull:.1f},{top:g} {pull:.1f},{bottom:g} {x:g},{bottom:g}"
            canvas.path(style, f"M{x:g},{top:g}{curve}")
        else:
            canvas.line(style, x, top, x, bottom)
    for row, y in zip(diagram.rows, heights, strict=True):
        _sign(canvas, row, x, y)
