"""The whole of a large tensor, with the place of the detail marked on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry.axis import Array, Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Span
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import Look, View
from stridelens.viz.scene.viewport import Track

from . import images
from .board import plane_tracks
from .cells import box_of

Content = Literal["input", "output", "readers"]
_USUAL_HEIGHT = 60
_PHOTO_HEIGHT = 150
_HEIGHT_OVER_A_VOLUME = 48
_THINNEST = 26
_WIDE = 3
_TALL_WIDTH = 84
_MOST_SAMPLES = 150_000
_MOST_FRESH_SAMPLES = 20_000  # of what changes with every control
_SAMPLES_ALONG_A_PIXEL = 8
_MOST_TAPS = 250_000
_MOST_PHOTO_TAPS = 2_000_000
_FEWEST_SAMPLES = 600
_CAPTION = 20
_SMALLEST_MARK = 7


@dataclass(frozen=True)
class Map:
    """A picture of all `lengths` cells, as (rows, columns)."""

    box: Box
    lengths: tuple[int, ...]

    def span(self, dim: int, first: int, stop: int) -> Span:
        """Widened to stay visible however many cells share a pixel."""
        origin, size = (self.box.left, self.box.width) if dim else (self.box.top, self.box.height)
        low, high = (origin + size * min(max(p / self.lengths[dim], 0), 1) for p in (first, stop))
        grow = max(0, _SMALLEST_MARK - (high - low)) / 2
        return low - grow, high + grow


def _is_photo(subject: Subject) -> bool:
    return subject.tensors.own_input is not None and len(subject.axes) == 2


def _size(subject: Subject, width: float) -> tuple[float, float, bool]:
    """A map's width and height, and whether the user's own data has its output beside it."""
    *_, rows, columns = 1, *(max(1, axis.extent) for axis in subject.axes)
    tallest = _PHOTO_HEIGHT if _is_photo(subject) else _USUAL_HEIGHT
    tallest = _HEIGHT_OVER_A_VOLUME if len(subject.axes) == 3 else tallest
    paired = subject.tensors.own_input is not None and (
        columns <= _WIDE * rows or _is_photo(subject)
    )
    scale = min(tallest / rows, (width / 2 - 26 if paired else width - 14) / columns)
    tall = 40 if rows == 1 else max(_THINNEST, rows * scale)
    return max(_THINNEST, columns * scale), tall, paired


def _is_tall(subject: Subject, look: Look) -> bool:
    *_, rows, columns = 1, *(axis.extent for axis in subject.axes)
    return (
        rows > _WIDE * columns
        and len(subject.axes) == 2
        and not (_is_photo(subject) or look.narrow)
    )


def footprint(subject: Subject, look: Look, width: float) -> tuple[float, float]:
    """The room taken left of the detail and above it: a tall tensor's map stands beside it."""
    return (
        (_TALL_WIDTH, 0)
        if _is_tall(subject, look)
        else (0, _CAPTION + _size(subject, width)[1] + 20)
    )


def _spread(length: int, count: int) -> Array:
    """Evenly spaced samples would beat against a regular pattern, so each is nudged."""
    nudges = np.random.default_rng(0).random(count) if length > 2 * count else 0.5
    return np.asarray((np.arange(count) + nudges) * length / count, np.int64)


def _sample_grid(lengths: Sequence[int], box: Box, budget: float) -> list[Array]:
    sizes = zip(lengths, (box.height, box.width), strict=True)
    wanted = [min(n, int(size) * _SAMPLES_ALONG_A_PIXEL) for n, size in sizes]
    shrink = min(1, (budget / math.prod(wanted)) ** (1 if 1 in wanted else 0.5))
    return [_spread(n, max(1, int(c * shrink))) for n, c in zip(lengths, wanted, strict=True)]


def _render(subject: Subject, content: Content, area: Map, depth: int) -> str | Array | None:
    """An image, or for a line its samples. None where too few are affordable.

    `depth` indexes the tensor that is shown.
    """
    plan, photo = subject.plan, _is_photo(subject) and content != "readers"
    in_colour = photo and (plan.out_channels if content == "output" else plan.in_channels) == 3
    channels = range(3) if in_colour else [None]
    budget: float = _MOST_SAMPLES if content == "input" and not photo else _MOST_FRESH_SAMPLES
    budget *= 3 if photo else 1
    if content == "output":
        taps = max(1, plan.taps_per_output) * len(channels)
        budget = min(budget, (_MOST_PHOTO_TAPS if photo else _MOST_TAPS) / taps)
    if budget < min(_FEWEST_SAMPLES, math.prod(area.lengths)) or 0 in area.lengths:
        return None
    samples = _sample_grid(area.lengths, area.box, budget)
    index = [np.array([depth]), *samples][-len(subject.axes) :]
    planes = [_plane(subject, content, index, channel) for channel in channels]
    found = [plane.reshape(*map(len, samples)) for plane in planes if plane is not None]
    if not found:
        return None
    if len(subject.axes) == 1:
        return found[0].ravel()
    return images.photograph(found, area.box) if photo else images.shading(found[0], area.box)


def _plane(
    subject: Subject, content: Content, index: list[Array], channel: int | None
) -> Array | None:
    if content == "readers":
        return subject.readers(index).astype(float)
    if content == "input":
        return subject.inputs(index, channel).values
    result = subject.outputs(index, channel)
    return result.values if result else None


@lru_cache(maxsize=128)
def _render_samples(
    plan: Plan, view: View, content: Content, area: Map, depth: int
) -> str | Array | None:
    subject = Subject(Tensors(plan, view.values, view.weights, view.seed), view)
    return _render(subject, content, area, depth)


def _rendered(subject: Subject, content: Content, area: Map, depth: int) -> str | Array | None:
    """Cached unless the data is the user's. The input alone does not depend on the window."""
    plan, view, tensors = subject.plan, subject.view.unplaced(), subject.tensors
    area = Map(Box.at(0, 0, area.box.width, area.box.height), area.lengths)
    if content == "input":
        plain = tuple(map(Axis, plan.lengths))
        plan = replace(plan, axes=plain, steps=(), notes=(), rule="other")
        view, area = replace(view, reading="zeros"), replace(area, lengths=(1, *plan.lengths)[-2:])
    if all(own is None for own in (tensors.own_input, tensors.own_weight, tensors.own_bias)):
        return _render_samples(plan, view, content, area, depth)
    return _render(Subject(replace(tensors, plan=plan), view), content, area, depth)


def _draw_map(canvas: Canvas, scene: Scene, area: Map, of_main_grid: bool) -> bool:
    subject, depth = scene.subject, 0
    if subject.backward and not of_main_grid:
        return False
    content: Content = "output" if of_main_grid == subject.scatters else "input"
    if of_main_grid and (subject.view.shade or subject.backward):
        content = "readers"
    if scene.depth:
        depth = (scene.slice or 0) if of_main_grid else scene.depth.selected
        if of_main_grid and content == "input":
            depth = int(scene.depth.axis.locate(np.array([depth]))[0][0])
    found = _rendered(subject, content, area, depth)
    if isinstance(found, str):
        canvas.image(area.box, found)
    elif found is not None:
        images.draw_wave(canvas, found, area.box)
    return found is not None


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


def draw_overview(canvas: Canvas, hover: Hover, scene: Scene, look: Look, room: Box) -> list[Map]:
    """The map of the main grid, then that of the other one if it is drawn."""
    subject, tracks = scene.subject, plane_tracks(scene)
    width, tall, paired = _size(subject, room.width)
    if _is_tall(subject, look):
        width, tall, paired = _THINNEST + 12, room.height - _CAPTION, False
    names = ("output", "input") if subject.scatters else ("input", "output")
    top = room.top + _CAPTION
    down, across = (track.axis for track in tracks)
    main = Map(
        Box.at(room.left + 2, top, width, tall), (max(1, down.extent), max(1, across.extent))
    )
    _draw_map(canvas, scene, main, of_main_grid=True)
    _frame(canvas, main, tracks, lambda track: track.cells)
    caption = f"Whole {names[0]}"
    if not paired and not _is_tall(subject, look):
        caption = f"Whole {names[0]}. The frame marks the part that is drawn below."
    canvas.text(room.left, room.top + 7, caption, 12, "muted", "start")
    card = [f"The whole {names[0]}", "Click to move the detail there."]
    hover.target(main.box.inset(-4), map={"box": main.box, "lengths": main.lengths}, card=card)
    side = Map(
        Box.at(room.left + max(width, 70) + 30, top, width, tall), (down.count, across.count)
    )
    if not paired or subject.in_columns or not _draw_map(canvas, scene, side, of_main_grid=False):
        return [main]
    _frame(canvas, side, tracks, lambda track: track.windows)
    canvas.text(side.box.left, room.top + 7, f"Whole {names[1]}", 12, "muted", "start")
    hover.target(
        side.box,
        map={"box": side.box, "lengths": main.lengths},
        card=[f"The whole {names[1]}", card[1]],
    )
    return [main, side]
