"""Colours by role for each theme, and the named styles that pictures are drawn in."""

from dataclasses import dataclass, replace

FONT = "Source Sans, Source Sans Pro, Helvetica Neue, Arial, Liberation Sans, sans-serif"
LEVELS = 8
PILL = 99  # a corner radius that rounds the ends fully
SLANT = 0.55  # how steeply the slices of a volume rise to the right
VALUE_RGB = (42, 127, 200)
_COUNT_RGB = (130, 90, 200)


def level_alpha(level: float) -> float:
    return 0.12 + 0.4 * level / (LEVELS - 1)


# Translucent, so that one ramp serves both themes.
_RAMPS = {
    f"{name}{level}": f"rgba({red},{green},{blue},{level_alpha(level):.2f})"
    for name, (red, green, blue) in (("value", VALUE_RGB), ("count", _COUNT_RGB))
    for level in range(LEVELS)
}
_ROLES = {
    "paper": ("#ffffff", "#171615"),
    "ink": ("#1c2733", "#eef2f6"),
    "muted": ("#5b6673", "#a3adb9"),
    "faint": ("#aab2bc", "#5c6672"),
    "faded": ("#7d8692", "#828c98"),
    "cell": ("#d8e7f6", "#1f3a54"),
    "neutral": ("#ecedef", "#2a2b2e"),
    "window": ("#0b62a4", "#6db8f5"),
    "window-soft": ("rgba(11,98,164,0.8)", "rgba(109,184,245,0.8)"),
    "lattice": ("rgba(90,110,135,0.22)", "rgba(160,175,195,0.2)"),
    "unread": ("#f6f7f9", "#1e1f21"),
    "hairline": ("#cfd5dc", "#3c444f"),
    "window-fill": ("#dceaf5", "#17324a"),
    "dropped": ("#c43e0a", "#ff8a5c"),
    "note": ("#932800", "#ff9d75"),
    "dropped-fill": ("#fbe6dd", "#45241a"),
    # The line is the darkest colour in the light theme and the lightest in the dark one.
    "selected": ("#5c3000", "#ffe08a"),
    "selected-fill": ("rgba(255,218,110,0.5)", "rgba(255,200,80,0.22)"),
    "amber": ("#ffc940", "#ffd05a"),
    "on-amber": ("#1c2733", "#1c2733"),
    "red": ("#f6b3ab", "#8c2f27"),
    "green": ("#aee0b2", "#22662c"),
    "blue": ("#b1c8fa", "#2a4ba0"),
    "card": ("#fffaee", "#22211e"),
    "card-edge": ("#f0d596", "#6b5820"),
    "size": ("#9dc2e6", "#3f729f"),
    "caution": ("#8a5a00", "#ffc53d"),
    "clear": ("rgba(0,0,0,0)", "rgba(0,0,0,0)"),
}
PALETTES = {
    theme: {role: colours[index] for role, colours in _ROLES.items()} | _RAMPS
    for index, theme in enumerate(("light", "dark"))
}


def palette(theme: str) -> dict[str, str]:
    """The transparent theme is the light theme with no paper."""
    return PALETTES["dark" if theme == "dark" else "light"]


@dataclass(frozen=True)
class Style:
    """Text on an `amber` fill is dark in both themes."""

    fill: str = "clear"
    line: str = "clear"
    width: float = 0
    dash: str = "solid"
    radius: float = 0
    slanted: bool = False

    def in_theme(self, theme: str) -> "Style":
        """With real colours in place of roles."""
        colours = palette(theme)
        return replace(self, fill=colours[self.fill], line=colours[self.line])


# Drawn in this order, the first at the bottom.
STYLES = {
    "net-cause": Style("card", "caution", 1.2, radius=7),
    "net-failure": Style("dropped-fill", "dropped", 2, radius=7),
    "net-unknown": Style(line="muted", width=1.2, dash="4px,3px", radius=7),
    "net-size": Style("size", radius=3),
    "net-excess": Style("dropped"),
    "net-idle": Style(line="faint", width=1.4, dash="2px,3px"),
    "net-skip": Style(line="window-soft", width=1.4),
    "net-flow": Style(line="window", width=1.8),
    "net-clash": Style(line="dropped", width=2.4),
    "net-step": Style("window", radius=PILL),
    "net-fold": Style("paper", "window", 1.6, radius=3),
    "net-sign": Style(line="window", width=1.4),
    "net-idle-step": Style("paper", "faint", 1.6, radius=PILL),
    "net-cause-step": Style("amber", "ink", 1),
    "net-failed-step": Style(line="dropped", width=3),
    **{name: Style(name) for name in _RAMPS},
    "cell": Style("cell"),
    "neutral": Style("neutral"),
    "unread": Style("unread"),
    "no-gradient": Style("unread"),
    "padding": Style(line="faint", width=1, dash="3px,2px"),
    **{name: Style(name, "muted", 1, radius=4) for name in ("red", "green", "blue")},
    "channel": Style("window-fill", "window", 1, radius=4),
    "wave": Style("window-soft", "window-soft", 0.8),
    "lattice": Style(line="lattice", width=0.6),
    "inserted": Style(line="faint", width=0.8),
    "blank": Style(line="hairline", width=0.7),
    "cropped": Style(line="faint", width=1),
    "faint": Style(line="faint", width=1),
    "rule": Style(line="muted", width=1),
    "wire": Style(line="faint", width=1),
    "extension": Style(line="faint", width=0.8),
    "dimension": Style(line="ink", width=1.3),
    "bar": Style("window-fill", "window", 1, radius=PILL),
    "dropped-bar": Style("dropped-fill", "dropped", 1.2, "4px,2px", PILL),
    "bar-tap": Style("window", radius=PILL),
    "dropped-tap": Style("dropped", radius=PILL),
    "window": Style(line="window", width=1.4),
    "border": Style(line="ink", width=1.8),
    "own-cells": Style("amber", "selected", 1.6),
    "fine-lattice": Style(line="lattice", width=0.6),
    "output-padding": Style(line="ink", width=1.3, dash="2px,3px"),
    "copy": Style(line="window", width=1.4),
    "copy-start": Style("window", radius=PILL),
    "dropped": Style(line="note", width=1.6, dash="6px,3px", radius=5),
    "dropped-cross": Style(line="note", width=2.2),
    "edge": Style(line="ink", width=1.4),
    "card": Style("card", "card-edge", 1, radius=8),
    "pierced": Style("amber", "selected", 2.2, slanted=True),
    "tint": Style("selected-fill"),
    "lit": Style("selected-fill", "selected", 1.2, radius=4),
    "tap-place": Style(line="selected", width=1.4),
    "read": Style("amber"),
    "tap": Style("amber", "selected", 0.8),
    "lone-tap": Style("amber", "selected", 2.8, radius=2),
    "feeds": Style(line="selected", width=2),
    "dropped-cell": Style(),  # only for the pointer to find
    "under-dashes": Style(line="paper", width=4, radius=5),
    "selected-dropped": Style(line="note", width=3.6, dash="8px,4px", radius=5),
    "selected-dropped-bar": Style(line="note", width=2.4, radius=PILL),
    "own": Style("amber", "selected", 3.6, radius=4),
    "frame": Style(line="selected", width=2, radius=3),
    "outline": Style(line="selected", width=3.6, radius=4),
    "span": Style(line="selected", width=1.4, dash="4px,3px", radius=4),
    "link": Style(line="selected", width=2),
    "selected-bar": Style("amber", "selected", 2.2, radius=PILL),
    "selected-dot": Style("on-amber", radius=PILL),
    "ring": Style(line="ink", width=1.6, radius=PILL),
    "argmax": Style(line="on-amber", width=1.6, radius=PILL),
    "place": Style("window", radius=PILL),
    "selected-place": Style("on-amber", "amber", 1.2, radius=PILL),
    "note": Style(line="note", width=1.6),
    "neighbour": Style(line="selected", width=1.4, radius=4),
    "overlap": Style(line="note", width=1.3),
    "noted": Style(line="note", width=1.6, radius=3),
}
MARK_STYLES = tuple(STYLES)[list(STYLES).index("pierced") :]
ON_AMBER = frozenset(name for name, style in STYLES.items() if style.fill == "amber")
