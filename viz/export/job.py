"""One figure to export: a layer, a view and options, and the drawings that it needs."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.layers.layer import Layer
from stridelens.viz.canvas import plotly_figure
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Drawing
from stridelens.viz.canvas.plotly_figure import Json
from stridelens.viz.draw import picture
from stridelens.viz.scene.cards import is_dropped
from stridelens.viz.scene.view import WIDTHS, Look, View
from stridelens.viz.state import link

FORMATS = ("svg", "png", "pdf", "gif", "html")
THEMES = ("light", "dark", "transparent")
_USUAL_WIDTH = 940
_NARROWEST = 200
_MOST_DEPTH_PAGES = 16


@dataclass(frozen=True)
class Options:
    """`width` is in pixels before `scale`; None keeps the figure's own. `frames` caps a GIF."""

    theme: str = "light"
    width: int | None = None
    scale: float | None = None
    numbers: bool = True
    title: bool = True
    frames: int = 48


_OPTION_TYPES: dict[str, tuple[type, ...]] = {
    "theme": (str,),
    "width": (int,),
    "scale": (int, float),
    "numbers": (bool,),
    "title": (bool,),
    "frames": (int,),
}
OPTION_KEYS = (*_OPTION_TYPES, *link.VIEW_KEYS)


def read_options(settings: Mapping[str, Any]) -> tuple[Options, View]:
    given = {key: value for key, value in settings.items() if value is not None}
    for key, value in given.items():
        if key not in OPTION_KEYS:
            hint = suggestion(key, OPTION_KEYS) or f" The options are {listed(OPTION_KEYS)}."
            raise Error(f"{excerpt(key)} is not a figure option.{hint}")
        if key in _OPTION_TYPES and type(value) not in _OPTION_TYPES[key]:
            raise Error(
                f"{key}={excerpt(str(value))} has the wrong type. "
                f"Give {_OPTION_TYPES[key][-1].__name__}."
            )
    options = Options(**{key: value for key, value in given.items() if key in _OPTION_TYPES})
    if options.theme not in THEMES:
        raise Error(f"theme={excerpt(options.theme)} is not known. Use {listed(THEMES, 'or')}.")
    for key, least in (("width", _NARROWEST), ("scale", 0.25), ("frames", 1)):
        if not given.get(key, least) >= least:
            raise Error(f"{key}={given[key]} is too small. Use at least {least}.")
    limits.GIF_FRAMES.check(options.frames)
    limits.EXPORT_PIXELS.check(
        int(min(1e12, (options.width or _USUAL_WIDTH) * (options.scale or 2)))
    )
    return options, link.read_view(given)


@dataclass(frozen=True)
class Frames:
    """The drawings of one file."""

    drawings: tuple[Drawing, ...]
    theme: str
    scale: float

    @property
    def width(self) -> int:
        return max(drawing.width for drawing in self.drawings)

    def figures(self) -> list[Json]:
        return [plotly_figure.figure(drawing, self.theme) for drawing in self.drawings]


@dataclass(frozen=True, eq=False)
class Job:
    layer: Layer
    view: View
    options: Options
    data: Array | None = None
    weight_data: Array | None = None

    @property
    def call(self) -> str:
        return str(self.layer.request.call)

    @property
    def alt(self) -> str:
        return f"{self.call}. {picture.alt_text(self.layer.plan)}"

    def chart(self, view: View | None = None, still: bool = True) -> Chart:
        width = min(max(self.options.width or _USUAL_WIDTH, WIDTHS[0]), WIDTHS[1])
        look = Look.of_width(
            width,
            numbers=self.options.numbers,
            title=self.call if self.options.title else "",
            still=still,
        )
        subject = picture.subject_of(
            self.layer.plan, view or self.view, self.data, self.weight_data
        )
        return replace(picture.draw(subject, look), alt=self.alt)

    def checked(self) -> "Job":
        """The app clamps a window that does not exist; a file must not show another one."""
        subject = picture.subject_of(self.layer.plan, self.view)
        for name in ("batch", "channel", "in_channel"):
            if getattr(self.view, name) not in (0, nearest := getattr(subject, name)):
                raise Error(
                    f"There is no {name} {getattr(self.view, name)} here. Use {name}={nearest}."
                )
        wanted = self.view.window
        if wanted is not None and wanted != (hover := self.chart().hover).selected:
            last = ",".join(str(total - 1) for total in hover.totals)
            raise Error(f"There is no window {wanted} in this figure. Use one up to window={last}.")
        return self

    def _page(self, first: Chart, window: Shape) -> View:
        """The same detail with another window pinned."""
        on_page = first.hover.slice is None or window[:1] == (first.hover.selected or ())[:1]
        shown_slice = first.hover.slice if on_page else None
        return replace(self.view, window=window, focus=first.hover.focus, slice=shown_slice)

    def _other_depths(self, first: Chart) -> list[int]:
        depths = {target["depth"] for target in first.hover.targets if "depth" in target}
        return sorted(depths)[-_MOST_DEPTH_PAGES:]

    def pages(self) -> list[Chart]:
        """For an interactive file: the chosen view, then each other slice and depth on screen."""
        first = self.chart(still=False)
        rest = (first.hover.selected or ())[1:]
        moves = dict.fromkeys(
            (t["depth"], t.get("slice")) for t in first.hover.targets if "depth" in t
        )
        views = (replace(self._page(first, (depth, *rest)), slice=at) for depth, at in moves)
        return [first, *(self.chart(view, still=False) for view in views)]

    def _frame_windows(self, first: Chart) -> list[Shape]:
        """The windows on screen in order, with the dropped ones last."""
        keys = [window["key"] for window in first.hover.windows]
        if depths := self._other_depths(first):
            keys = [(depth, *key[1:]) for depth, key in itertools.product(depths, keys)]
        axes = picture.subject_of(self.layer.plan, self.view).axes
        dropped = [key for key in keys if is_dropped(axes, key)]
        kept = [key for key in keys if not is_dropped(axes, key)]
        ending = dropped[-max(1, self.options.frames // 4, self.options.frames - len(kept)) :]
        return (kept + ending)[-self.options.frames :]

    def frames(self, file_format: str) -> Frames:
        first, theme = self.chart(), self.options.theme
        charts = [first]
        if file_format == "gif":
            charts = [self.chart(self._page(first, key)) for key in self._frame_windows(first)]
            # A GIF's transparency is all or nothing, which would fray the text.
            theme = "dark" if theme == "dark" else "light"
        drawings = tuple(chart.drawing for chart in charts or [first])
        fitted = self.options.width / max(d.width for d in drawings) if self.options.width else 1
        return Frames(
            drawings, theme, fitted * (self.options.scale or (2 if file_format == "png" else 1))
        )
