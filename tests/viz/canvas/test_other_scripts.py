"""Chinese and Japanese text wraps, and prints from a font of the machine."""

import io

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import stridelens
from stridelens.viz.canvas import installed_fonts, pdf, raster
from stridelens.viz.canvas.canvas import Canvas
from stridelens.viz.canvas.lettering import text_width, wrap

CHINESE = (
    "向上取整（ceil_mode=True）会多出一个窗口，但它从右侧的填充开始，所以 PyTorch 把它丢弃了。"
)
JAPANESE = "そのウィンドウは「右側のパディング」から始まるため、ルールによって捨てられます。"
IN_NO_FONT = "\U0010fffd"


def drawing_of(text, anchor="start"):
    canvas = Canvas(240, 40)
    canvas.text(120, 20, text, 16, anchor=anchor)
    return canvas.drawing(0)


@pytest.fixture
def needs_chinese_font():
    if installed_fonts.missing(drawing_of("窗口")):
        pytest.skip("no Chinese font is installed")


@pytest.mark.parametrize("text", [CHINESE, JAPANESE])
def test_lines_fit_and_punctuation_stays_with_its_text(text):
    for width in range(180, 500, 7):
        lines = wrap(text, width, 14)
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert max(text_width(line, 14) for line in lines) <= width
        assert not any(line[0] in "，。、）」ー" or line[-1] in "（「" for line in lines)
        assert "PyTorch" not in text or any("PyTorch" in line for line in lines)


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("anchor", ["start", "middle", "end"])
def test_a_pdf_shows_what_a_png_does(anchor, theme, needs_chinese_font):
    def grey(image):
        return np.asarray(image.convert("L").resize((240, 40)), float).ravel()

    def png(text):
        return grey(Image.open(io.BytesIO(raster.png(drawing_of(text, anchor), theme, "", 3))))

    (page,) = pypdfium2.PdfDocument(pdf.document(drawing_of("窗口 3 丢弃", anchor), theme, "", 1))
    printed = grey(page.render(scale=4).to_pil())
    assert np.corrcoef(printed, png("窗口 3 丢弃"))[0, 1] > 0.95
    assert np.corrcoef(printed, png("填充 3 开始"))[0, 1] < 0.9


def test_only_what_no_font_has_is_missing(needs_chinese_font):
    assert installed_fonts.missing(drawing_of(f"a 窗\u3000{IN_NO_FONT}ウ")) == IN_NO_FONT


@pytest.mark.parametrize(
    ("name", "is_told"), [("a.png", True), ("a.pdf", True), ("a.svg", False), ("a.html", False)]
)
def test_a_file_with_boxes_is_written_with_a_message(name, is_told, tmp_path, capsys):
    stridelens.explain("nn.MaxPool1d(2)", "1,1,4").save(tmp_path / name, caption=IN_NO_FONT)
    assert (tmp_path / name).exists()
    assert ("No installed font has" in capsys.readouterr().err) == is_told
