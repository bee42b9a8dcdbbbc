"""Deciding how much of a layer is on screen, and at what size."""

import math
from dataclasses import dataclass, replace

from stridelens.ops.base.wording import axis_words
from stridelens.ops.geometry.axis import Shape, ceil_div
from stridelens.viz.scene import point, viewport
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look
from stridelens.viz.scene.viewport import Fit, Track, bounds

from . import board, overview, volume
from .annotations import Annotations

GAP = 40
SLICE_GAP = 16
_TITLE_BESIDE = 150
_AROUND_THE_GRID = 44  # a heading and its remark
MARGIN = 16  # right of a grid, for the arrow that leaves it
_SHORTEST_GRID = 250
_SHORTEST_SLICE = 190
_MOST_SLICES = 4
_SMALLEST_SLICE_CELL = 21
_SAMPLES = {1: 2000, 2: 140}  # on each axis that is drawn to scale
_SCATTERED_SAMPLES = {1: 400, 2: 40}


@dataclass(frozen=True)
class Fitted:
    """`slices` is how many of a volume's stand side by side. `stacked` has one column."""

    cell: float
    tracks: list[Track]
    stacked: bool
    slices: int
    around: Annotations


def side_width(subject: Subject, look: Look) -> float:
    if subject.in_columns:
        columns = math.prod(min(axis.total, subject.most_windows) for axis in subject.axes)
        return min(look.width * 0.46, max(300, 42 * columns + 30))
    return min(360, max(250, look.width * 0.35))


def title_beside(subject: Subject, look: Look) -> float:
    """An arrow runs between the two rows of a 1-D layer, so the lower has no title above it."""
    return _TITLE_BESIDE if len(subject.axes) == 1 and not (look.narrow or look.concealed) else 0


def main_width(subject: Subject, look: Look, stacked: bool) -> float:
    return look.width - (0 if stacked else side_width(subject, look) + GAP)


def _is_stacked(subject: Subject, look: Look) -> bool:
    across = subject.axes[-1]
    if look.narrow or look.concealed or len(subject.axes) == 1:
        return True
    if not look.cell:
        return False
    columns = math.prod(a.total for a in subject.axes) if subject.in_columns else across.total
    main = len(bounds(across)) * look.cell + board.gutters(subject)[0]
    if main > look.width:
        return False  # it is a detail either way
    too_wide = columns * look.cell + 24 > side_width(subject, look)
    return too_wide or main > main_width(subject, look, stacked=False)


def _zoom(subject: Subject) -> float:
    """Some cells hold more than a number: sampling points, or the terms of an overlap."""
    across = subject.axes[-1]
    if subject.resizes and across.count > across.length:
        return 2
    overlaps = (
        subject.adds_up and len(subject.axes) == 2 and any(a.overlap > 1 for a in subject.axes)
    )
    return 1.4 if overlaps else 1


def _fit(subject: Subject, look: Look, width: float, height: float) -> Fit:
    *_, down, across = board.LONE_ROW.axis, *subject.axes
    if look.cell:
        rows = max(height * (2 if len(bounds(down)) * look.cell < 2 * height else 1), look.cell)
        return Fit(look.cell, max(1, int(width // look.cell)), int(rows // look.cell))
    plain = subject.plan.reduction.slides and not (subject.in_columns or subject.backward)
    return viewport.fit(across, down, width, height, plain and not look.concealed, _zoom(subject))


def _is_whole(subject: Subject, fit: Fit) -> bool:
    *_, down, across = board.LONE_ROW.axis, *subject.axes
    return fit.columns >= len(bounds(across)) and fit.rows >= len(bounds(down))


def _fit_slices(subject: Subject, look: Look, width: float, height: float) -> tuple[Fit, int]:
    """As many of a window's slices as leave the cells legible."""
    alone = _fit(subject, look, width, height)
    # Padding shows the slice that it copies from too.
    read = subject.axes[0].kernel if subject.plan.reduction.slides else 2
    most = 1 if look.concealed or len(subject.axes) < 3 else min(read, _MOST_SLICES)
    for slices in range(most, 1, -1):
        fit = _fit(subject, look, (width + SLICE_GAP) / slices - SLICE_GAP, height)
        legible = fit.cell >= min(alone.cell, _SMALLEST_SLICE_CELL) >= viewport.SMALLEST_CELL
        if legible and _is_whole(subject, fit) == _is_whole(subject, alone):
            return fit, slices
    return alone, 1


def per_axis(given: Shape | None, rank: int) -> list[int | None]:
    return list(given) if given and len(given) == rank else [None] * rank


def _choose(subject: Subject, look: Look, around: Annotations) -> Fitted:
    axes, stacked = subject.axes, _is_stacked(subject, look)
    beside, above = board.gutters(subject)
    is_indented = subject.scatters or subject.pads or subject.resizes
    beside += sum(around.beside) + is_indented * title_beside(subject, look)
    width = max(60, main_width(subject, look, stacked) - beside - (MARGIN if stacked else 4))
    height = look.height - above - around.usual_height - _AROUND_THE_GRID
    shortest = _SHORTEST_SLICE if len(axes) == 3 else _SHORTEST_GRID
    height -= volume.height(axes[0], width) + board.SLICE_NAME if len(axes) == 3 else 0
    fit, slices = _fit_slices(subject, look, width, max(height, shortest))
    if not _is_whole(subject, fit) or subject.is_colour_picture:
        aside, on_top = overview.footprint(subject, look, width + beside)
        fit, slices = _fit_slices(subject, look, width - aside, max(height - on_top, shortest))
    capacities = (volume.capacity(width), fit.rows, fit.columns)[-len(axes) :]
    tracks = tracks_of(subject, capacities)
    if fit.cell < viewport.SMALLEST_CELL:
        samples = (_SCATTERED_SAMPLES if subject.scatters else _SAMPLES)[min(2, len(axes))]
        tracks[-2:] = [replace(t, step=ceil_div(len(t.cells), samples)) for t in tracks[-2:]]
    found = None if look.concealed else point.find(subject, tracks)
    if found and found.without_values and not look.numbers:
        found = replace(found, text=found.without_values)
    opening = point.telling_window(subject, tracks, found)
    opened = [replace(t, selected=index) for t, index in zip(tracks, opening, strict=True)]
    if subject.view.window is None and subject.view.focus is None:
        tracks = opened
    return Fitted(fit.cell, tracks, stacked, slices, Annotations(subject, look, opened, found))


def choose(subject: Subject, look: Look) -> Fitted:
    """The marks' room depends on what is shown, so it is estimated, and corrected if too small."""
    fitted = _choose(subject, look, estimate := Annotations.estimated(subject, look))
    if sum(fitted.around.beside) > sum(estimate.beside):
        return _choose(subject, look, fitted.around)
    return fitted


def tracks_of(subject: Subject, capacities: Shape) -> list[Track]:
    view, rank = subject.view, len(subject.axes)
    chosen = [
        viewport.track(axis, words, capacity, window, focus, subject.most_windows)
        for axis, words, capacity, window, focus in zip(
            subject.axes,
            axis_words(rank),
            capacities,
            per_axis(view.window, rank),
            per_axis(view.focus, rank),
            strict=True,
        )
    ]
    return [replace(track, dim=index - rank) for index, track in enumerate(chosen)]
