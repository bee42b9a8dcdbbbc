"""Colours by role for each theme, and the named styles that pictures are drawn in."""

import colorsys
from dataclasses import dataclass, replace
from functools import lru_cache

FONT = "Source Sans, Source Sans Pro, Helvetica Neue, Arial, Liberation Sans, sans-serif"
LEVELS = 8
PILL = 99  # a corner radius that rounds the ends fully
VALUE_RGB = (42, 127, 200)
_COUNT_RGB = (130, 90, 200)


def level_alpha(level: float) -> float:
    return 0.12 + 0.48 * level / (LEVELS - 1)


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
    "padding": ("#e3e6ea", "#2c323b"),
    "window": ("#0b62a4", "#6db8f5"),
    "window-soft": ("rgba(11,98,164,0.8)", "rgba(109,184,245,0.8)"),
    "window-faint": ("rgba(11,98,164,0.45)", "rgba(109,184,245,0.45)"),
    "window-other": ("rgba(8,40,80,0.7)", "rgba(215,235,255,0.7)"),
    "lattice": ("rgba(90,110,135,0.22)", "rgba(160,175,195,0.2)"),
    "veil": ("rgba(255,255,255,0.68)", "rgba(23,22,21,0.68)"),
    "hairline": ("#cfd5dc", "#3c444f"),
    "window-fill": ("#dceaf5", "#17324a"),
    "dropped": ("#c43e0a", "#ff8a5c"),
    "dropped-soft": ("rgba(196,62,10,0.38)", "rgba(255,138,92,0.42)"),
    "dropped-fill": ("#fbe6dd", "#45241a"),
    "selected": ("#e09600", "#ffc53d"),
    "selected-fill": ("rgba(255,226,140,0.45)", "rgba(255,197,61,0.2)"),
    "card": ("#fff8e8", "#272315"),
    "card-edge": ("#f0d596", "#6b5820"),
    "returned": ("#0a7f5a", "#4fd6a7"),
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
    fill: str = "clear"
    line: str = "clear"
    width: float = 0
    dash: str = "solid"
    radius: float = 0

    def in_theme(self, theme: str) -> "Style":
        """With real colours in place of roles."""
        colours = palette(theme)
        return replace(self, fill=colours[self.fill], line=colours[self.line])


# Drawn in this order, the first at the bottom.
STYLES = {
    "net-cause": Style("card", "selected", 1.2, radius=7),
    "net-failure": Style("dropped-fill", "dropped", 2, radius=7),
    "net-unknown": Style(line="muted", width=1.2, dash="4px,3px", radius=7),
    "net-size": Style("size", radius=3),
    "net-excess": Style("dropped"),
    "net-idle": Style(line="faint", width=1.4, dash="2px,3px"),
    "net-skip": Style(line="window-faint", width=1.6),
    "net-flow": Style(line="window", width=1.8),
    "net-clash": Style(line="dropped", width=2.4),
    "net-step": Style("window", radius=PILL),
    "net-fold": Style("paper", "window", 1.6, radius=3),
    "net-sign": Style(line="window", width=1.4),
    "net-idle-step": Style("paper", "faint", 1.6, radius=PILL),
    "net-cause-step": Style("selected", "ink", 1),
    "net-failed-step": Style(line="dropped", width=3),
    **{name: Style(name) for name in _RAMPS},
    "unread": Style("value0"),
    "veil": Style("veil"),
    "tick": Style("faint"),
    "padding": Style("padding"),
    "starved": Style("dropped-fill"),
    "starved-slash": Style(line="dropped", width=1.2),
    "lattice": Style(line="lattice", width=0.6),
    "speck": Style("muted", radius=PILL),
    "inserted": Style(line="faint", width=1, radius=PILL),
    "blank": Style(line="hairline", width=0.7),
    "overhang": Style(line="faint", width=1, dash="2px,2px"),
    "cross": Style(line="faint", width=1),
    "rule": Style(line="muted", width=1),
    "hatch": Style(line="dropped-soft", width=1.2),
    "bar": Style("window-fill", "window", 1, radius=PILL),
    "plain-bar": Style("padding", "muted", 1, radius=PILL),
    "dropped-bar": Style("dropped-fill", "dropped", 1.2, "4px,2px", PILL),
    "bar-tap": Style("window", radius=PILL),
    "dropped-tap": Style("dropped", radius=PILL),
    "faint-window": Style(line="window-faint", width=0.9, radius=6),
    "thin-window": Style(line="window-soft", width=1.1, radius=7),
    "other-window": Style(line="window-other", width=1.1, radius=7),
    "window": Style(line="window", width=1.8, radius=5),
    "returned": Style(line="returned", width=2.6, dash="3px,2px"),
    "dropped": Style(line="dropped", width=1.8, dash="6px,3px", radius=5),
    "place": Style("window", "paper", 0.8, radius=PILL),
    "edge": Style(line="ink", width=1.4),
    "card": Style("card", "card-edge", 1, radius=8),
    "backing": Style("paper"),
    "selected-dropped": Style(line="dropped", width=3.6, dash="8px,3px", radius=5),
    "lit": Style("selected-fill", "selected", 1.6, radius=4),
    "selected": Style("selected-fill", "selected", 3.2, radius=5),
    "outline": Style(line="selected", width=3.2, radius=5),
    "selected-bar": Style("selected-fill", "selected", 2, radius=PILL),
    "ring": Style(line="ink", width=1.5, radius=PILL),
    "selected-place": Style("selected", "ink", 1.6, radius=PILL),
}
MARK_STYLES = (
    "backing",
    "selected-dropped",
    "lit",
    "selected",
    "outline",
    "selected-bar",
    "ring",
    "selected-place",
)


@lru_cache(maxsize=1024)
def tap_colour(tap: int) -> str:
    """Golden-angle hues keep neighbouring taps far apart at any kernel size."""
    rgb = colorsys.hls_to_rgb((0.02 + tap * 0.381966) % 1, 0.5, 0.85)
    return "rgba({},{},{},0.5)".format(*(round(255 * channel) for channel in rgb))
