"""The whole of a large tensor, with the place of the detail marked on it."""

import base64
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
from PIL import Image

from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry.axis import Array, Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover, Span
from stridelens.viz.canvas.styles import LEVELS, VALUE_RGB, level_alpha
from stridelens.viz.scene.scene import Scene
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import View
from stridelens.viz.scene.viewport import Track

from .board import plane_tracks
from .cells import box_of, shares

Content = Literal["input", "output", "readers"]
_USUAL_HEIGHT = 84
_PHOTO_HEIGHT = 190
_THINNEST = 26
_WIDE = 3
_TALL_WIDTH = 84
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
    """A map's width and height, and whether a second one fits beside it."""
    *_, rows, columns = 1, *(max(1, axis.extent) for axis in subject.axes)
    tallest = _PHOTO_HEIGHT if _is_photo(subject) else _USUAL_HEIGHT
    paired = columns <= _WIDE * rows or _is_photo(subject)
    scale = min(tallest / rows, (width / 2 - 20 if paired else width - 12) / columns)
    tall = _THINNEST if rows == 1 else max(_THINNEST, rows * scale)
    return max(_THINNEST, columns * scale), tall, paired


def _is_tall(subject: Subject) -> bool:
    *_, rows, columns = 1, *(axis.extent for axis in subject.axes)
    return rows > _WIDE * columns and len(subject.axes) == 2 and not _is_photo(subject)


def footprint(subject: Subject, width: float) -> tuple[float, float]:
    """The room taken left of the detail and above it: a tall tensor's map stands beside it."""
    return (_TALL_WIDTH, 0) if _is_tall(subject) else (0, _CAPTION + _size(subject, width)[1] + 20)


def _sample_grid(lengths: Sequence[int], box: Box, budget: float) -> list[Array]:
    wanted = [min(n, int(size)) for n, size in zip(lengths, (box.height, box.width), strict=True)]
    shrink = min(1, math.sqrt(budget / math.prod(wanted)))
    counts = [max(1, int(count * shrink)) for count in wanted]
    return [
        ((np.arange(c) + 0.5) * n / c).astype(np.int64)
        for n, c in zip(lengths, counts, strict=True)
    ]


def _image(planes: Sequence[Array], photo: bool) -> str:
    """A PNG, as a data URL. A photo keeps its own brightness if that looks like 8-bit pixels."""
    stack = np.stack(planes, axis=-1)
    share = shares(stack, np.ones(stack.shape, bool))
    rgba = np.full((*stack.shape[:2], 4), 255, np.uint8)
    if photo:
        rgba[..., :3] = stack if stack.min() >= 0 and 1 < stack.max() <= 255 else share * 255
    else:
        rgba[..., :3] = VALUE_RGB
        rgba[..., 3] = 255 * (level_alpha(0) + share[..., 0] * level_alpha(LEVELS))
    png = io.BytesIO()
    Image.fromarray(rgba).save(png, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _render(subject: Subject, content: Content, area: Map, depth: int | None) -> str | None:
    """None where too few samples are affordable. `depth` indexes the tensor that is shown."""
    plan, photo = subject.plan, _is_photo(subject) and content != "readers"
    in_colour = photo and (plan.out_channels if content == "output" else plan.in_channels) == 3
    channels = range(3) if in_colour else [None]
    budget: float = _MOST_PHOTO_SAMPLES if photo else _MOST_SAMPLES
    if content == "output":
        taps = max(1, plan.taps_per_output) * len(channels)
        budget = min(budget, (_MOST_PHOTO_TAPS if photo else _MOST_TAPS) / taps)
    if budget < _FEWEST_SAMPLES or 0 in area.lengths:
        return None
    samples = _sample_grid(area.lengths, area.box, budget)
    index = [np.array([depth or 0]), *samples][-len(subject.axes) :]
    planes = [_plane(subject, content, index, channel) for channel in channels]
    found = [plane.reshape(*map(len, samples)) for plane in planes if plane is not None]
    return _image(found, photo) if found else None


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
def _render_sample_input(plan: Plan, view: View, area: Map, depth: int | None) -> str | None:
    return _render(Subject(Tensors(plan, view.values, seed=view.seed), view), "input", area, depth)


def _render_input(subject: Subject, area: Map, depth: int | None) -> str | None:
    """The input alone does not depend on the window, so moving a control finds it cached."""
    plan = replace(
        subject.plan, axes=tuple(map(Axis, subject.plan.lengths)), steps=(), notes=(), rule="other"
    )
    view = replace(subject.view.unplaced(), reading="zeros")
    area = Map(Box.at(0, 0, area.box.width, area.box.height), (1, *plan.lengths)[-2:])
    if subject.tensors.own_input is None:
        return _render_sample_input(plan, view, area, depth)
    return _render(Subject(replace(subject.tensors, plan=plan), view), "input", area, depth)


def _draw_map(canvas: Canvas, scene: Scene, area: Map, of_main_grid: bool) -> bool:
    subject = scene.subject
    depth = scene.slice if of_main_grid or not scene.depth else scene.depth.selected
    if subject.backward and not of_main_grid:
        return False
    if of_main_grid and (subject.view.shade or subject.backward):
        source = _render(subject, "readers", area, depth)
    elif of_main_grid == subject.stamps:
        source = _render(subject, "output", area, depth)
    else:
        if scene.depth and depth is not None and of_main_grid:
            depth = int(scene.depth.axis.locate(np.array([depth]))[0][0])
        source = _render_input(subject, area, depth)
    if source:
        canvas.image(area.box, source)
    return bool(source)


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
    if _is_tall(subject):
        width, tall, paired = _THINNEST + 12, room.height - _CAPTION, False
    names = ("output", "input") if subject.stamps else ("input", "output")
    top = room.top + _CAPTION
    down, across = (track.axis for track in tracks)
    main = Map(Box.at(room.left, top, width, tall), (max(1, down.extent), max(1, across.extent)))
    _draw_map(canvas, scene, main, of_main_grid=True)
    _frame(canvas, main, tracks, lambda track: track.cells)
    caption = f"Whole {names[0]}"
    if not paired and not _is_tall(subject):
        caption = f"Whole {names[0]}; the frame marks the detail below"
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
