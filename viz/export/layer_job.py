"""The figure of one layer, which steps through its windows."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import coordinates
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.layers.layer import Layer
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Drawing
from stridelens.viz.draw import picture
from stridelens.viz.scene.cards import is_dropped
from stridelens.viz.scene.view import NARROWEST, Look, View
from stridelens.viz.state import link

from .job import Job
from .options import Options, read_options

_MOST_DEPTH_PAGES = 16

Arrays = tuple[Array | None, ...]  # the user's own input, weight and bias


def _draw(layer: Layer, view: View, arrays: Arrays, look: Look) -> Chart:
    chart = picture.draw(picture.subject_of(layer.plan, view, *arrays), look)
    return replace(chart, alt=f"{layer.request.call}. {chart.alt}")


@dataclass(frozen=True, eq=False, kw_only=True)
class LayerJob(Job):
    narrowest = NARROWEST

    layer: Layer
    view: View
    arrays: Arrays

    @classmethod
    def of(cls, layer: Layer, view: View, options: Options, *arrays: Array | None) -> "LayerJob":
        draw, title = partial(_draw, layer, view, arrays), str(layer.request.call)
        return cls(draw, title, options, layer=layer, view=view, arrays=arrays)

    @property
    def answer(self) -> str:
        return str(picture.subject_of(self.layer.plan, self.view, *self.arrays).sentence)

    def _covered(self, keys: Sequence[Shape]) -> str:
        """Which windows a file steps through, unless that is all of them."""
        subject = picture.subject_of(self.layer.plan, self.view)
        kept = sorted({key for key in keys if not is_dropped(subject.axes, key)})
        total = math.prod(axis.count for axis in subject.axes)
        if not kept or len(kept) == total:
            return ""
        return (
            f"This file covers {len(kept):,} of the {total:,} windows, "
            f"between {coordinates(kept[0])} and {coordinates(kept[-1])}."
        )

    def _pinned(self, first: Chart, window: Shape) -> View:
        """The same detail with another window selected."""
        on_page = first.hover.slice is None or window[:1] == (first.hover.selected or ())[:1]
        shown_slice = first.hover.slice if on_page else None
        return replace(self.view, window=window, focus=first.hover.focus, slice=shown_slice)

    def pages(self, reach: float = math.inf) -> list[Chart]:
        """The chosen view, then each other slice and depth on screen."""
        first = self.draw(look := self.look(still=False))
        opening, *rest = first.hover.selected or (0,)
        moves = dict.fromkeys(
            (target["depth"], target.get("slice"))
            for target in first.hover.targets
            if "depth" in target and abs(target["depth"] - opening) <= reach
        )
        views = (replace(self._pinned(first, (depth, *rest)), slice=at) for depth, at in moves)
        pages = [first, *(_draw(self.layer, view, self.arrays, look) for view in views)]
        note = self._covered([window["key"] for page in pages for window in page.hover.windows])
        return [self.finished(page, note) for page in pages]

    def _stepped_windows(self) -> list[Shape]:
        """The windows on screen in order, with the dropped ones last."""
        hover, most = self.still.hover, self.options.frames
        keys = [window["key"] for window in hover.windows]
        if depths := sorted({target["depth"] for target in hover.targets if "depth" in target}):
            pairs = itertools.product(depths[-_MOST_DEPTH_PAGES:], keys)
            keys = [(depth, *key[1:]) for depth, key in pairs]
        axes = picture.subject_of(self.layer.plan, self.view).axes
        dropped = [key for key in keys if is_dropped(axes, key)]
        kept = [key for key in keys if not is_dropped(axes, key)]
        return (kept + dropped[-max(1, most // 4, most - len(kept)) :])[-most:]

    def steps(self) -> list[Drawing]:
        keys, look = self._stepped_windows(), replace(self.look(still=True), pinned=True)
        charts = (_draw(self.layer, self._pinned(self.still, k), self.arrays, look) for k in keys)
        note = self._covered(keys)
        return [self.finished(chart, note).drawing for chart in charts] or super().steps()


def layer_job(
    layer: Layer,
    settings: Mapping[str, Any],
    data: Array | None = None,
    weight: Array | None = None,
) -> LayerJob:
    """The app clamps a window that does not exist; a file must not show another one."""
    options = read_options(settings, also=link.VIEW_KEYS)
    job = LayerJob.of(layer, view := link.read_view(settings), options, data, weight)
    subject = picture.subject_of(layer.plan, view)
    for name in ("batch", "channel", "in_channel"):
        if getattr(view, name) not in (0, nearest := getattr(subject, name)):
            raise Error(f"There is no {name} {getattr(view, name)} here. Use {name}={nearest}.")
    if view.window is not None and view.window != job.still.hover.selected:
        last = ",".join(str(total - 1) for total in job.still.hover.totals)
        raise Error(
            f"There is no window {view.window} in this figure. Use one up to window={last}."
        )
    return job
