import html
import re

import pytest

from stridelens.cli import main
from stridelens.viz.export import handout
from stridelens.viz.learning import catalogue
from stridelens.viz.ui.widgets import markup


@pytest.mark.parametrize("name", catalogue.lessons())
def test_only_the_key_has_the_answers(name):
    lesson = catalogue.lessons()[name]
    sheet, key = (handout.document(lesson, answers).decode() for answers in (False, True))
    for page in (sheet, key):
        assert page.count("<svg") == len(lesson.steps)
        assert all(step.prompt in html.unescape(page) for step in lesson.steps)
    revealing = re.compile("The answer is|One way is")
    assert len(revealing.findall(key)) == len(lesson.steps)
    assert not revealing.search(sheet) and ">Output" not in sheet


def test_the_command_takes_a_name_a_file_or_a_round(tmp_path):
    page, own = tmp_path / "page.html", tmp_path / "own.toml"
    own.write_text('title = "<b>Mine"\n[[step]]\ntext = "<script>`x`"')
    for source, words in [
        (["ceil-mode", "--key"], "ceil_mode and the dropped window: answer key"),
        ([str(own)], "&lt;script&gt;<code>x</code>"),
        (["--practice", "same", "--seed", "7"], "Practice: same, quiz 7"),
    ]:
        assert main(["handout", *source, "-o", str(page)]) == 0
        assert words in page.read_text("utf-8") and "<b>" not in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ceilmode", "-o", "a.html"], "Did you mean ceil-mode?"),
        (["--practice", "mix", "-o", "a.html"], "Did you mean mixed?"),
        (["missing.toml", "-o", "a.html"], "missing.toml"),
        (["ceil-mode", "-o", "a.pdf"], "name it FILE.html"),
    ],
)
def test_a_slip_in_the_command_writes_nothing(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["handout", *words]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_blank_line_starts_a_paragraph_on_paper_and_on_screen(tmp_path):
    own, page, text = tmp_path / "own.toml", tmp_path / "page.html", "One\nline.\n \n`Two`.\n"
    own.write_text(f'title = "Mine"\n[[step]]\ntext = """{text}"""')
    assert main(["handout", str(own), "-o", str(page)]) == 0
    for written in (page.read_text("utf-8"), markup.paragraph(text)):
        assert '<p class="">One\nline.</p><p class=""><code>Two</code>.' in written
