"""Which input channels feed which output channel."""

import itertools
from dataclasses import dataclass

from stridelens.ops.base.wording import counted
from stridelens.ops.geometry.reduction import Filters
from stridelens.viz.canvas.canvas import Canvas, text_width
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.scene.subject import Subject

from .headings import COLOURS

HEIGHT = 113
_SLOTS = 8
_MOST_GROUPS = 4
_SIZE = 11
_CHIP = 17
_LABELS = 24
_GROUP_GAP = 8
_BETWEEN_ROWS = 26


def _some(items: range, most: int, chosen: int) -> list[int | None]:
    """The first ones and the last, with the chosen one among them. None stands for a gap."""
    if len(items) <= most:
        return list(items)
    kept = [*items[: most - 2], items[-1]] if most > 2 else [items[0]]
    if chosen in items and chosen not in kept:
        kept[-1] = chosen
    found: list[int | None] = []
    for before, item in itertools.pairwise([items[0] - 1, *kept]):
        found += [item] if item == before + 1 else [None, item]
    return found if kept[-1] == items[-1] else [*found, None]


@dataclass(frozen=True)
class Wiring:
    """For each group shown, some of its input channels and some of its output channels."""

    conv: Filters
    groups: list[tuple[list[int | None], list[int | None]]]

    @classmethod
    def of(cls, subject: Subject) -> "Wiring | None":
        """None where there is only one channel on each side."""
        conv = subject.plan.filters
        if (
            not conv
            or subject.excuse
            or not conv.out_channels
            or max(conv.in_channels, conv.out_channels) == 1
        ):
            return None
        sizes = (conv.in_channels // conv.groups, conv.out_channels // conv.groups)
        most = _SLOTS if sizes == (1, 1) else _MOST_GROUPS
        shown = _some(range(conv.groups), most, subject.channel // sizes[1])
        each = _SLOTS // len(shown) if len(shown) > 1 else _SLOTS - 1

        def members(group: int | None, size: int, chosen: int) -> list[int | None]:
            if group is None:
                return [None]
            return _some(range(group * size, (group + 1) * size), each, chosen)

        groups = [
            (members(g, sizes[0], subject.in_channel), members(g, sizes[1], subject.channel))
            for g in shown
        ]
        return cls(conv, groups)

    @property
    def width(self) -> float:
        groups = sum(max(map(_row_width, group)) + _GROUP_GAP for group in self.groups)
        return max(text_width(_remark(self.conv), 12), _LABELS + groups - _GROUP_GAP)


def _slot_width(channel: int | None) -> float:
    return 12 if channel is None else max(_CHIP, text_width(str(channel), _SIZE) + 5) + 3


def _row_width(row: list[int | None]) -> float:
    return sum(map(_slot_width, row))


def _place(canvas: Canvas, row: list[int | None], middle: float, top: float) -> dict[int, Box]:
    left, chips = middle - _row_width(row) / 2, {}
    for channel in row:
        box = Box.at(left, top, _slot_width(channel) - 3, _CHIP)
        if channel is None:
            canvas.text(*box.centre, "…", _SIZE, "muted")
        else:
            chips[channel] = box
            canvas.text(*box.centre, str(channel), _SIZE)
        left = box.right + 3
    return chips


def _remark(conv: Filters) -> str:
    reads = conv.in_channels // conv.groups
    if conv.groups == 1:
        return f"Each output reads all {reads}" if reads > 1 else "Each output reads the one input"
    if reads == 1:
        return f"Depthwise: {counted(conv.groups, 'group')}"
    return f"{conv.groups} groups of {reads} inputs"


def draw_channels(
    canvas: Canvas, hover: Hover, subject: Subject, wiring: Wiring, room: Box
) -> float:
    """Returns the bottom."""
    top = room.top + canvas.heading(
        room.left, room.top, "Channels", _remark(wiring.conv), room.width
    )
    lower = top + _CHIP + _BETWEEN_ROWS
    for name, y in (("in", top), ("out", lower)):
        canvas.text(room.left, y + _CHIP / 2, name, _SIZE, "muted", "start")
    left = room.left + _LABELS
    for group in wiring.groups:
        width = max(map(_row_width, group))
        inputs = _place(canvas, group[0], left + width / 2, top)
        outputs = _place(canvas, group[1], left + width / 2, lower)
        _draw_group(canvas, hover, subject, inputs, outputs)
        left += width + _GROUP_GAP
    return lower + _CHIP


def _draw_group(
    canvas: Canvas, hover: Hover, subject: Subject, inputs: dict[int, Box], outputs: dict[int, Box]
) -> None:
    for start, (target, end) in itertools.product(inputs.values(), outputs.items()):
        style = "feeds" if target == subject.channel else "wire"
        canvas.line(style, start.centre[0], start.bottom, end.centre[0], end.top)
    reader = subject.channel if subject.channel in outputs else next(iter(outputs), 0)
    for channel, box in inputs.items():
        canvas.rect(COLOURS[channel] if subject.is_colour_picture else "channel", box)
        if channel == subject.in_channel:
            canvas.rect("edge", box.inset(-0.5))
        card = [f"Input channel {channel}", "Click to show it."]
        hover.target(box, card=card, channels={"channel": reader, "in_channel": channel})
    for channel, box in outputs.items():
        canvas.rect("lone-tap" if channel == subject.channel else "channel", box)
        read = subject.plan.channels_read(channel)
        sources = f"channels {read[0]} to {read[-1]}" if len(read) > 1 else f"channel {read.start}"
        card = [f"Output channel {channel}", f"It reads input {sources}.", "Click to show it."]
        hover.target(box, card=card, channels={"channel": channel})
