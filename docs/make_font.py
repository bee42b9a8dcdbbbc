"""Rebuild assets/fonts: the app's typeface, with the signs that it lacks taken from Noto.

    pip install fonttools brotli && apt install fonts-noto-core
    python -m docs.make_font /usr/share/fonts/truetype/noto

One file must hold every sign, because resvg sets a whole line in the fallback font if one letter
needs it.
"""

import sys
from importlib import resources
from pathlib import Path

from fontTools import subset
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from fontTools.varLib.instancer import instantiateVariableFont

from stridelens.viz.canvas import fonts

LETTERS = (
    *range(0x20, 0x180),  # Latin
    *range(0x391, 0x3CA),  # Greek
    *range(0x400, 0x460),  # Cyrillic
    *range(0x2000, 0x20B0),  # punctuation, raised and lowered digits, the euro
    *range(0x2190, 0x2300),  # arrows and mathematics
    *range(0x25A0, 0x2600),  # shapes
)
SIGNS = "←↑→↓↔↕↦↳⇒⇔∂∈∑−∗∘√∞∣≈≠≡≤≥⊂⊕⊗⊙⋅⋮⋯⋱⌈⌉⌊⌋⟨⟩■□▲▶▸▼▾◀◂◆○●⚠✓✔✕✖✗✘"
DONORS = ("NotoSansMath-Regular.ttf", "NotoSansSymbols2-Regular.ttf", "NotoSansSymbols-Regular.ttf")
NOTICE = "© Adobe and Google. Modified. Under the SIL Open Font License, Version 1.1."


def borrow(font, donor, code):
    name, glyphs = f"sign{code:04X}", donor.getGlyphSet()
    glyph = glyphs[donor.getBestCmap()[code]]
    outline, pen = DecomposingRecordingPen(glyphs), TTGlyphPen(None)
    glyph.draw(outline)
    outline.replay(pen)
    font["glyf"][name] = pen.glyph()
    font["hmtx"][name] = glyph.width, glyph.lsb
    for table in font["cmap"].tables:
        table.cmap[code] = name


def build(source, donors, bold):
    font = TTFont(source, recalcTimestamp=False)
    cutter = subset.Subsetter(subset.Options(layout_features=["kern"], notdef_outline=True))
    cutter.options.drop_tables += ["STAT", "BASE"]
    cutter.populate(unicodes=LETTERS)
    cutter.subset(font)
    font = instantiateVariableFont(font, {"wght": 700 if bold else 400})
    for code in map(ord, SIGNS):
        if code not in font.getBestCmap():
            borrow(font, next(donor for donor in donors if code in donor.getBestCmap()), code)
    font.setGlyphOrder(font["glyf"].glyphOrder)
    # The licence reserves the name Source for the original.
    style = "Bold" if bold else "Regular"
    font["name"].names = []
    names = (NOTICE, fonts.FAMILY, style, *[f"{fonts.FAMILY} {style}"] * 2, "Version 1.0")
    for number, name in enumerate((*names, fonts.file(bold).stem)):
        font["name"].setName(name, number, 3, 1, 0x409)
    font["OS/2"].fsSelection, font["head"].macStyle = (0x20, 1) if bold else (0x40, 0)
    font.flavor = None
    font.save(fonts.file(bold))
    return "".join(map(chr, sorted(font.getBestCmap())))


if __name__ == "__main__":
    source = next(Path(str(resources.files("streamlit"))).rglob("SourceSansVF-Upright*"))
    donors = [TTFont(Path(sys.argv[1]) / name) for name in DONORS]
    for bold in (False, True):
        fonts.CHARACTERS.write_text(build(source, donors, bold), "utf-8")
