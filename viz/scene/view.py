"""How a problem is looked at, as opposed to what it is."""

from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops.geometry.axis import Shape

WIDTHS = (680, 1300)  # the narrowest and widest that a picture is laid out for
NARROWEST = 280  # a layer's picture also has a layout for a phone
_NARROWEST_COLUMNS = 640
DIRECTIONS = {"forward": "Forward", "backward": "Backward"}
READINGS = {"stamp": "Add input × kernel to the output", "zeros": "Convolve over inserted zeros"}


@dataclass(frozen=True)
class View:
    """None or "" lets the picture choose. Indices out of range are clamped.

    `focus` is the position at the centre of a large tensor's detail, and `slice` the depth
    position shown of a 3-D one. `each_window` gives every window a little grid of its own.
    """

    window: Shape | None = None
    focus: Shape | None = None
    slice: int | None = None
    values: str = ""
    weights: str = ""
    seed: int = 0
    batch: int = 0
    channel: int = 0
    in_channel: int = 0
    shade: bool = False
    reading: str = "stamp"
    direction: str = "forward"
    each_window: bool = False

    def unplaced(self) -> "View":
        """The same view with the window, detail and slice left for the picture to choose."""
        return replace(self, window=None, focus=None, slice=None)


@dataclass(frozen=True)
class Look:
    """What the place that shows a picture asks of it.

    A `still` picture has its selected window drawn in. A `concealed` one shows only the input and,
    with `first_window`, where the windows begin, so that it gives no answer away. `cell` and
    `value_range` fix the size of a cell and the ends of the colour scale. With `lead`, a picture
    that has no page around it starts by saying what the layer does.
    """

    width: int = 1020
    height: int = 620
    numbers: bool = True
    title: str = ""
    lead: bool = False
    still: bool = False
    concealed: bool = False
    first_window: bool = True
    card: bool = True
    legend: bool = True
    pinned: bool = True
    cell: int | None = None
    value_range: tuple[float, float] | None = None

    @property
    def narrow(self) -> bool:
        """Whether there is room for only one column."""
        return self.width < _NARROWEST_COLUMNS

    @property
    def smallest_text(self) -> int:
        return 11 if self.narrow else 9

    @classmethod
    def of_width(cls, width: int, **others: Any) -> "Look":
        """A wider place is taken to be taller too."""
        return cls(width, max(520, round(width * 0.6)), **others)
