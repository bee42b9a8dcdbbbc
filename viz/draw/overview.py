"""The whole of a large tensor, with the place of the detail marked on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...ops.axis import Array, Axis
from ..canvas import Box, Canvas
from ..chart import Hover, Span
from ..scene import Scene, Subject
from ..styles import LEVELS, VALUE_RGB, level_alpha
from ..tracks import Track
from .board import plane_tracks
from .cells import box_of, shares

_USUAL_HEIGHT = 84
_PHOTO_HEIGHT = 190
_THINNEST = 26
_WIDE = 3
_MOST_SAMPLES = 12_000
_MOST_PHOTO_SAMPLES = 40_000
_MOST_TAPS = 250_000
_MOST_PHOTO_TAPS = 2_000_000
_FEWEST_SAMPLES = 600
_CAPTION = 20
_SMALLEST_MARK = 5


@dataclass(frozen=True)
class Map:
    """A picture of all `lengths` cells, as (rows, columns)."""

    box: Box
    lengths: tuple[int, int]

    def span(self, dim: int, first: int, stop: int) -> Span:
        """Widened to stay visible however many cells share a pixel."""
        origin, size = (self.box.left, self.box.width) if dim else (self.box.top, self.box.height)
        low, high = (origin + size * min(max(p / self.lengths[dim], 0), 1) for p in (first, stop))
        grow = max(0, _SMALLEST_MARK - (high - low)) / 2
        return low - grow, high + grow


def _is_photo(subject: Subject) -> bool:
    return subject.tensors.own_input is not None and len(subject.axes) == 2


def _size(subject: Subject, width: float) -> tuple[float, float, bool]:
    """A map's width and height, and whether a second one fits beside it."""
    *_, rows, columns = 1, *(max(1, axis.extent) for axis in subject.axes)
    tallest = _PHOTO_HEIGHT if _is_photo(subject) else _USUAL_HEIGHT
    paired = columns <= _WIDE * rows or _is_photo(subject)
    scale = min(tallest / rows, (width / 2 - 20 if paired else width - 12) / columns)
    tall = _THINNEST if rows == 1 else max(_THINNEST, rows * scale)
    return max(_THINNEST, columns * scale), tall, paired


def height(subject: Subject, width: float) -> float:
    return _CAPTION + _size(subject, width)[1] + 20


def _sample_grid(lengths: Sequence[int], box: Box, budget: float) -> list[Array]:
    wanted = [min(n, int(size)) for n, size in zip(lengths, (box.height, box.width), strict=True)]
    shrink = min(1, math.sqrt(budget / math.prod(wanted)))
    counts = [max(1, int(count * shrink)) for count in wanted]
    return [
        ((np.arange(c) + 0.5) * n / c).astype(np.int64)
        for n, c in zip(lengths, counts, strict=True)
    ]


def _pixels(planes: Sequence[Array], photo: bool, rescale: bool) -> Array:
    stack = np.stack(planes, axis=-1)
    share = shares(stack, np.ones(stack.shape, bool))
    rgba = np.full((*stack.shape[:2], 4), 255, np.uint8)
    if photo:
        as_is = not rescale and stack.min() >= 0 and 1 < stack.max() <= 255
        rgba[..., :3] = stack if as_is else share * 255
    else:
        rgba[..., :3] = VALUE_RGB
        rgba[..., 3] = 255 * (level_alpha(0) + share[..., 0] * level_alpha(LEVELS))
    return rgba


def _draw_map(canvas: Canvas, scene: Scene, area: Map, of_output: bool) -> bool:
    subject, plan = scene.subject, scene.subject.plan
    photo = _is_photo(subject)
    shaded = subject.view.shade and of_output == subject.stamps
    colour = photo and not shaded and (plan.out_channels if of_output else plan.in_channels) == 3
    channels = range(3) if colour else [None]
    budget: float = _MOST_PHOTO_SAMPLES if photo else _MOST_SAMPLES
    if of_output and not shaded:
        taps = max(1, plan.taps_per_output) * len(channels)
        budget = min(budget, (_MOST_PHOTO_TAPS if photo else _MOST_TAPS) / taps)
    if budget < _FEWEST_SAMPLES or 0 in area.lengths:
        return False
    samples = _sample_grid(area.lengths, area.box, budget)
    index = samples[-len(scene.tracks) :]
    if scene.depth:
        on_main_grid = of_output == subject.stamps
        index = [np.array([scene.slice if on_main_grid else scene.depth.selected]), *samples]
    if not of_output:
        index = _on_real_cells(index, plan.axes[-len(index) :], scene)
    planes = [_plane(subject, index, channel, of_output, shaded) for channel in channels]
    shape = tuple(map(len, samples))
    found = [plane.reshape(shape) for plane in planes if plane is not None]
    if found:
        canvas.image(area.box, _pixels(found, photo, rescale=shaded))
    return bool(found)


def _on_real_cells(index: list[Array], axes: Sequence[Axis], scene: Scene) -> list[Array]:
    """Input positions for samples, skipping inserted zeros."""
    if scene.subject.stamps:
        return [part * axis.input_dilation for part, axis in zip(index, axes, strict=True)]
    return [part - part % axis.input_dilation for part, axis in zip(index, axes, strict=True)]


def _plane(
    subject: Subject, index: list[Array], channel: int | None, of_output: bool, shaded: bool
) -> Array | None:
    if shaded:
        return subject.readers(index).astype(float)
    if not of_output:
        return subject.inputs(index, channel).values
    result = subject.outputs(index, channel)
    return result.values if result else None


def _frame(
    canvas: Canvas, area: Map, tracks: Sequence[Track], shown: Callable[[Track], range]
) -> None:
    canvas.rect("rule", area.box)
    down, across = (area.span(dim, shown(t).start, shown(t).stop) for dim, t in enumerate(tracks))
    canvas.rect("edge", box_of(across, down).inset(-2))
    left, top, right, bottom = area.box
    if tracks[1].axis.dropped:
        canvas.ghost(Box(right + 4, top, right + 11, bottom))
    if tracks[0].axis.dropped:
        canvas.ghost(Box(left, bottom + 4, right, bottom + 11))


def draw_overview(canvas: Canvas, hover: Hover, scene: Scene, room: Box) -> list[Map]:
    """The map of the main grid, then that of the other one if it is drawn."""
    subject, tracks = scene.subject, plane_tracks(scene)
    width, tall, paired = _size(subject, room.width)
    names = ("output", "input") if subject.stamps else ("input", "output")
    top = room.top + _CAPTION
    down, across = (track.axis for track in tracks)
    main = Map(Box.at(room.left, top, width, tall), (max(1, down.extent), max(1, across.extent)))
    _draw_map(canvas, scene, main, of_output=subject.stamps)
    _frame(canvas, main, tracks, lambda track: track.cells)
    caption = f"Whole {names[0]}" + (not paired) * "; the frame marks the detail below"
    canvas.text(room.left, room.top + 7, caption, 12, "muted", "start")
    card = [f"The whole {names[0]}", "Click to move the detail there."]
    hover.target(main.box.inset(-4), map={"box": main.box, "lengths": main.lengths}, card=card)
    side = Map(
        Box.at(room.left + max(width, 70) + 30, top, width, tall), (down.count, across.count)
    )
    if not paired or not _draw_map(canvas, scene, side, of_output=not subject.stamps):
        return [main]
    _frame(canvas, side, tracks, lambda track: track.windows)
    canvas.text(side.box.left, room.top + 7, f"Whole {names[1]}", 12, "muted", "start")
    hover.target(
        side.box,
        map={"box": side.box, "lengths": main.lengths},
        card=[f"The whole {names[1]}", card[1]],
    )
    return [main, side]
