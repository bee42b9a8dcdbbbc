"""The figure options. Flags, manifests, the API and the documentation plug-ins all take these."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.compute.samples import INPUTS, WEIGHTS
from stridelens.viz.scene.view import View

THEMES = ("light", "dark", "transparent")
USUAL_WIDTH = 940
_NARROWEST = 200
_LARGEST_CELL = 120
_LONGEST_CAPTION = 2000
_TRUTHS = {"": True, "1": True, "true": True, "0": False, "false": False}


@dataclass(frozen=True)
class Options:
    """`width` is in pixels before `scale`; None keeps the figure's own. `frames` caps a GIF."""

    theme: str = "light"
    width: int | None = None
    scale: float | None = None
    numbers: bool = True
    title: bool = True
    frames: int = 48
    caption: str | None = None
    card: bool = True
    legend: bool = True
    pinned: bool = True
    cell: int | None = None
    value_range: str | None = None

    @property
    def limits(self) -> tuple[float, float] | None:
        """The ends of the colour scale."""
        if self.value_range is None:
            return None
        with contextlib.suppress(ValueError):
            low, high = map(float, self.value_range.replace("−", "-").split(","))
            if -math.inf < low < high < math.inf:
                return low, high
        raise Error(
            f"value_range={excerpt(self.value_range)} cannot be read. "
            "Give the lower number, a comma and the higher one, such as -10,40."
        )


class Option(NamedTuple):
    kind: type
    help: str


FILE_OPTIONS = {
    "theme": Option(str, "light (the default), dark or transparent"),
    "width": Option(int, "in pixels, before --scale"),
    "scale": Option(float, "2 for PNG and 1 for the rest by default"),
    "numbers": Option(bool, "write values in the cells, and the arithmetic on the card"),
    "title": Option(bool, "put the call above the figure, and the answer under it"),
    "frames": Option(int, "the most frames in a GIF (48 by default)"),
    "caption": Option(str, "your own words under the figure, in place of the answer"),
    "card": Option(bool, "show the selected window's card"),
    "legend": Option(bool, "show the legend"),
    "pinned": Option(bool, "mark one window"),
    "cell": Option(int, "the size of a cell in pixels, for figures that share a page"),
    "value_range": Option(str, "the values of the palest and the deepest shade, such as 0,40"),
}
_VIEW_HELP = {
    "window": "the window to select, such as 2,1",
    "focus": "the position at the centre of a large tensor's detail",
    "slice": "the depth position shown of a 3-D tensor",
    "values": f"the sample input: {', '.join(INPUTS)}",
    "weights": f"the sample weights: {', '.join(WEIGHTS)}",
    "seed": "for random samples",
    "batch": "the batch item shown",
    "channel": "the output channel shown",
    "in_channel": "the input channel shown of a convolution",
    "shade": "shade cells by how many windows read them",
    "each_window": "draw one little grid for each window",
    "reading": "of a transposed convolution: stamp (input × kernel) or zeros (inserted zeros)",
    "direction": "forward, or backward for the gradients",
}
# A view reads its own texts, as it does from a link.
LAYER_OPTIONS = FILE_OPTIONS | {
    field.name: Option(bool if field.type is bool else str, _VIEW_HELP.get(field.name, ""))
    for field in fields(View)
}
NETWORK_OPTIONS = {
    name: FILE_OPTIONS[name] for name in ("theme", "width", "scale", "title", "caption", "legend")
} | {"fold": Option(bool, "fold the blocks of a long model")}
ALL_OPTIONS = LAYER_OPTIONS | NETWORK_OPTIONS


def from_text(key: str, text: str) -> Any:
    """An option's value where all is text. A switch that stands alone is on."""
    kind = ALL_OPTIONS[key].kind if key in ALL_OPTIONS else str
    try:
        return _TRUTHS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise Error(f"{key}={excerpt(text)} cannot be read. Give {wanted}.") from None


def _check(key: str, value: Any, known: Sequence[str]) -> None:
    if key not in known:
        hint = suggestion(key, known) or f" The options are {listed(known)}."
        raise Error(f"{excerpt(key)} is not an option of this figure.{hint}")
    if key in FILE_OPTIONS:
        kind = FILE_OPTIONS[key].kind
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise Error(f"{key}={excerpt(str(value))} has the wrong type. Give {kind.__name__}.")


def read_options(settings: Mapping[str, Any], also: Sequence[str] = ()) -> Options:
    """`also` names the settings that the caller reads itself. None stands for the default."""
    given = {key: value for key, value in settings.items() if value is not None}
    for key, value in given.items():
        _check(key, value, [*FILE_OPTIONS, *also])
    options = Options(**{key: value for key, value in given.items() if key in FILE_OPTIONS})
    if options.theme not in THEMES:
        raise Error(f"theme={excerpt(options.theme)} is not known. Use {listed(THEMES, 'or')}.")
    for key, least in (("width", _NARROWEST), ("scale", 0.25), ("frames", 1), ("cell", 6)):
        if not given.get(key, least) >= least:
            raise Error(f"{key}={given[key]} is too small. Use at least {least}.")
    if (options.cell or 0) > _LARGEST_CELL:
        raise Error(f"cell={options.cell} is too large. Use at most {_LARGEST_CELL}.")
    if len(options.caption or "") > _LONGEST_CAPTION:
        raise Error(f"The caption is too long. Use at most {_LONGEST_CAPTION:,} characters.")
    _ = options.limits  # a fault shows now, not when the figure is drawn
    limits.GIF_FRAMES.check(options.frames)
    width, scale = min(options.width or USUAL_WIDTH, 10**12), min(options.scale or 2, 10**12)
    limits.EXPORT_PIXELS.check(int(width * scale))
    return options
