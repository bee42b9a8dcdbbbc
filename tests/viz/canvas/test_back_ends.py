"""Every back end draws the same picture."""

import ast
import io
import unicodedata
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageFilter

from stridelens.ops.layers import reader
from stridelens.viz.canvas import fonts, pdf, raster, svg
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.chart import Chart
from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Hover
from stridelens.viz.canvas.styles import STYLES
from stridelens.viz.export import files
from stridelens.viz.export.job import Job
from stridelens.viz.export.layer_job import layer_job
from stridelens.viz.web import scripts
from tests.support.serving import FIGURE, ROOT

LAYERS = [
    ("nn.MaxPool2d(3, 3, 1, ceil_mode=True)", "1,1,6,8"),
    ("nn.ConvTranspose2d(1, 1, 3, stride=2)", "1,1,3,3"),
    ("nn.MaxPool2d(13, 15, (2, 4), ceil_mode=True)", "1,144,4090"),
    ("nn.AvgPool3d(2)", "1,1,4,4,4"),
]


def every_style(look):
    canvas = Canvas()
    for index, style in enumerate(STYLES):
        canvas.rect(style, Box.at(index % 10 * 60, index // 10 * 60, 48, 48))
    canvas.path("edge", "M620,10Q700,20 620,90C640,120 700,120 690,160")
    canvas.text(620, 180, look.title, 14, anchor="start", bold=True)
    return Chart(canvas.drawing(10), Hover(), "Every style.")


@pytest.fixture(params=[None, *LAYERS], ids=lambda case: case[0] if case else "every style")
def job(request):
    if request.param:
        return layer_job(reader.read(*request.param), {})
    return Job(every_style, "⌈7 − 2⌉ → ✗")


def softened(image):
    return np.asarray(image.convert("RGB").filter(ImageFilter.GaussianBlur(4)), int)


def test_pdf_and_png_look_alike(job):
    drawing = job.still.drawing
    png = Image.open(io.BytesIO(raster.png(drawing, "dark", "", 1.5)))
    (page,) = pypdfium2.PdfDocument(pdf.document(drawing, "dark", "", 1))
    printed = page.render(scale=2).to_pil().resize(png.size)
    assert softened(png).std() > 5
    assert np.quantile(np.abs(softened(png) - softened(printed)), 0.999) < 40


GEOMETRY = """(root) => {
  const origin = root.getBoundingClientRect();
  const measure = (selector, describe) => [...root.querySelectorAll(selector)].map((node) => {
    const { left, top, right, bottom } = node.getBoundingClientRect();
    const box = [left - origin.left, top - origin.top, right - origin.left, bottom - origin.top];
    return { box, look: describe(node, getComputedStyle(node)) };
  });
  const paint = (colour, opacity) => (colour === "none" || !+opacity ? "" : `${colour} ${opacity}`);
  const outline = (_, css) => {
    const line = paint(css.stroke, css.strokeOpacity);
    return [paint(css.fill, css.fillOpacity), line && [line, css.strokeWidth, css.strokeDasharray]];
  };
  return [
    ...measure("image", () => "image"),
    ...measure(".shapelayer path, svg[role=img] > path", outline),
    ...measure("text", (node, css) => [node.textContent, css.fill, css.fontSize, css.fontWeight]),
  ];
}"""


@pytest.mark.long
def test_the_svg_and_the_picture_on_screen_have_one_geometry(job, new_page, tmp_path):
    # A pinned window is on the overlay, which the drawing lacks, and darkens the text under it.
    job = replace(job, options=replace(job.options, pinned=False))
    chart = job.pages()[0]
    (tmp_path / "screen.html").write_text(
        f"<!doctype html><meta charset='utf-8'><style>{scripts.source('chart.css')}</style><body>"
        f"<script src='{(scripts.plotly_folder() / 'plotly.min.js').as_uri()}'></script>"
        f"<script>{scripts.source(*scripts.PICTURE_FILES, 'plot.js')}</script>",
        "utf-8",
    )
    (tmp_path / "export.html").write_bytes(files.content(job, "html"))
    (tmp_path / "file.svg").write_text(svg.document(chart.drawing, "light"), "utf-8")
    page = new_page((tmp_path / "screen.html").as_uri(), width=1600)
    paint = (
        "(text) => new Picture(document.body, drawWithPlotly(Plotly), {}).paint(JSON.parse(text))"
    )
    page.evaluate(paint, chart.encoded("light"))
    on_screen = page.locator(f"{FIGURE} .stage").evaluate(GEOMETRY)
    page.goto((tmp_path / "export.html").as_uri())
    page.wait_for_selector("[data-painted]")
    exported = page.locator(f"{FIGURE} .stage").evaluate(GEOMETRY)
    page.goto((tmp_path / "file.svg").as_uri())
    in_file = page.locator("svg").evaluate(GEOMETRY)
    drawing = chart.drawing
    assert len(in_file) == len(drawing.images) + len(drawing.outlines) + len(drawing.texts)
    for shown in (on_screen, exported):
        assert [each["look"] for each in in_file] == [each["look"] for each in shown]
        np.testing.assert_allclose(
            [each["box"] for each in in_file], [each["box"] for each in shown], atol=1
        )


def test_an_html_figure_is_small(job):
    assert len(files.content(job, "html")) < 200_000


def test_any_chart_exports_in_every_format():
    job = Job(every_style, "A <title>\0")
    starts = [files.content(job, name)[:4] for name in files.FORMATS]
    assert starts == [b"<svg", b"\x89PNG", b"%PDF", b"GIF8", b"<!do"]


def test_each_sign_comes_out_with_no_font_installed():
    """A text that the font covers is drawn without the machine's fonts."""

    def drawn(sign):
        canvas = Canvas(20, 20)
        canvas.text(10, 10, sign, 16)
        return raster.png(canvas.drawing(0), "light", "", 1)

    signs = " 7−×⌈⌉⌊⌋∞→✓✗"
    assert fonts.covers(signs)
    assert len(set(map(drawn, signs))) == len(signs)


def test_the_font_holds_every_sign_that_we_write():
    writers = [p for name in ("ops", "viz") for p in (ROOT / name).rglob("*.py")]
    signs = {
        sign
        for path in writers
        if not {"reading", "ui"} & set(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for sign in node.value
        if sign.isprintable() and unicodedata.east_asian_width(sign) != "F"  # those are only read
    }
    assert "⌈" in signs
    assert [sign for sign in signs if not fonts.covers(sign)] == [], "add it to docs/make_font.py"
