"""The figure options. Flags, manifests, the API and the documentation plug-ins all take these."""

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


class Option(NamedTuple):
    kind: type
    help: str


FILE_OPTIONS = {
    "theme": Option(str, "light (the default), dark or transparent"),
    "width": Option(int, "in pixels, before --scale"),
    "scale": Option(float, "2 for PNG and 1 for the rest by default"),
    "numbers": Option(bool, "write values in the cells"),
    "title": Option(bool, "put the call above the figure"),
    "frames": Option(int, "the most frames in a GIF (48 by default)"),
}
_VIEW_HELP = {
    "window": "the window to pin, such as 2,1",
    "focus": "the position at the centre of a large tensor's detail",
    "slice": "the depth position shown of a 3-D tensor",
    "values": f"the sample input: {', '.join(INPUTS)}",
    "weights": f"the sample weights: {', '.join(WEIGHTS)}",
    "seed": "for random samples",
    "batch": "the batch item shown",
    "channel": "the output channel shown",
    "in_channel": "the input channel shown of a convolution",
    "shade": "shade cells by how many windows read them",
    "reading": "of a transposed convolution: stamp or zeros",
    "direction": "forward, or backward for the gradients",
}
# A view reads its own texts, as it does from a link.
LAYER_OPTIONS = FILE_OPTIONS | {
    field.name: Option(bool if field.type is bool else str, _VIEW_HELP.get(field.name, ""))
    for field in fields(View)
}


def from_text(key: str, text: str) -> Any:
    """An option's value where all is text. A switch that stands alone is on."""
    kind = LAYER_OPTIONS[key].kind if key in LAYER_OPTIONS else str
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
    for key, least in (("width", _NARROWEST), ("scale", 0.25), ("frames", 1)):
        if not given.get(key, least) >= least:
            raise Error(f"{key}={given[key]} is too small. Use at least {least}.")
    limits.GIF_FRAMES.check(options.frames)
    width, scale = min(options.width or USUAL_WIDTH, 10**12), min(options.scale or 2, 10**12)
    limits.EXPORT_PIXELS.check(int(width * scale))
    return options
