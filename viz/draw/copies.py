"""For padding that copies the input: an arrow from each copied row or column to its copy."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from stridelens.ops.geometry.axis import Axis
from stridelens.viz.canvas.canvas import Canvas, arrowhead
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.scene.viewport import Track

from .cells import Grid, Scale

_MOST_ARROWS = 10
_FIRST_LANE = 16
_LANE = 7


@lru_cache(maxsize=64)
def _arrows(axis: Axis) -> list[tuple[int, int, int]]:
    """Each one's source, its padded cell and its lane. Arrows that overlap have other lanes."""
    low, high = max(0, axis.low), max(0, axis.high)
    if axis.pad_mode == "constant" or low + high > _MOST_ARROWS:
        return []
    padded = [*range(-low, 0), *range(axis.length, axis.length + high)]
    pairs = zip(axis.locate(np.array(padded, int))[0].tolist(), padded, strict=True)
    found: list[tuple[int, int, int]] = []
    for pair in sorted(pairs, key=lambda pair: abs(pair[0] - pair[1])):
        met = (lane for *ends, lane in found if min(ends) <= max(pair) and min(pair) <= max(ends))
        found += [(*pair, max(met, default=-1) + 1)] if pair[0] >= 0 else []
    return found


def depth(axis: Axis) -> float:
    """The room that the arrows take beside the grid."""
    return max((_FIRST_LANE + _LANE * lane + 6 for *_, lane in _arrows(axis)), default=0)


def draw_between(canvas: Canvas, track: Track, above: Grid, below: Grid) -> None:
    """In 1-D, straight from each copied cell of a pad's input to its copy in the output."""
    for source, cell, _ in _arrows(track.axis):
        if source in track.cells and (output := cell + track.axis.low) in track.windows:
            x0, y0 = above.x.edge(source + 0.5), above.y.end + 3
            x1, y1 = below.x.edge(output + 0.5), below.y.origin - 3
            canvas.line("copy", x0, y0, x1, y1)
            canvas.path("copy", arrowhead(x1, y1, x1 - x0, y1 - y0))


def draw_on_output(canvas: Canvas, tracks: tuple[Track, Track], grid: Grid, gap: float) -> None:
    """Below and right of a pad's output, where a row or column can be compared with its copy."""
    for track, scale, edge in zip(
        tracks, (grid.y, grid.x), (grid.x.end, grid.y.end + gap), strict=True
    ):
        cells = range(scale.cells.start - track.axis.low, scale.cells.stop - track.axis.low)
        draw(canvas, replace(track, cells=cells), replace(scale, cells=cells), edge + 2, 1)


def draw(canvas: Canvas, track: Track, scale: Scale, edge: float, way: int) -> None:
    """They run outside the grid's `edge`, where they cross no number."""
    upright = track.dim == -2

    def at(along: float, out: float) -> tuple[float, float]:
        return (edge + way * out, along) if upright else (along, edge + way * out)

    for source, cell, lane in _arrows(track.axis):
        if source not in track.cells or cell not in track.cells:
            continue
        start, stop = scale.edge(source + 0.5), scale.edge(cell + 0.5)
        out, turn = _FIRST_LANE + _LANE * lane, np.sign(stop - start) * min(10, scale.cell / 2)
        corners = (
            *(at(start, 2), at(start, out), at(start + turn, out)),
            *(at(stop - turn, out), at(stop, out), at(stop, 8), at(stop, 2)),
        )
        canvas.rect("copy-start", Box(*at(start, 2), *at(start, 2)).inset(-2.2))
        path = "M{}Q{} {}L{}Q{} {}L{}".format(*(f"{x:.1f},{y:.1f}" for x, y in corners))
        canvas.path("copy", path + arrowhead(*at(stop, 2), -way * upright, -way * (not upright)))
        canvas.reach(*at(stop, out + 2))
