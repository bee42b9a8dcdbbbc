"""The figure of a network."""

import itertools

import pytest

import stridelens
from stridelens.cli import main
from stridelens.viz.canvas import fonts
from stridelens.viz.canvas.lettering import text_width
from stridelens.viz.draw import network
from stridelens.viz.learning import catalogue
from stridelens.viz.scene import network as scene
from stridelens.viz.scene.view import Look
from stridelens.viz.state.study import Model

EXAMPLES = catalogue.networks()
UNET, _, RESNET, *_ = EXAMPLES.values()
CONVS = "*[nn.Conv1d(1, 1, 1 + i % 17, padding='same') for i in range(150)]"
DEEP = Model(
    f"""
class Deep(nn.Module):
    def __init__(self):
        super().__init__()
        self.before = nn.Sequential({CONVS})
        self.inner = nn.Sequential(nn.MaxPool1d(2), {CONVS}, nn.Upsample(scale_factor=2))
        self.after = nn.Sequential({CONVS})
    def forward(self, x):
        x = self.before(x)
        return self.after(x + self.inner(x))
""",
    "1, 1, 41",
)
MODELS = EXAMPLES | {"deep": DEEP}


def built(text):
    import torch

    names = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional}
    exec(text if "model =" in text else f"model = {text.strip()}", names)
    return lambda shape: tuple(names["model"].eval()(torch.zeros(shape)).shape)


@pytest.mark.framework
@pytest.mark.parametrize(
    "model",
    [
        *(model for model in EXAMPLES.values() if "mindspore" not in model.text),
        *(step.model for step in catalogue.lessons()["networks"].steps),
    ],
    ids=lambda model: model.shape,
)
def test_examples_and_lessons_end_as_they_do_in_pytorch(model):
    analysis, run = model.outcome(), built(model.text)
    if analysis.network.failure:
        with pytest.raises(RuntimeError) as raised:
            run(analysis.network.input_shape)
        assert str(raised.value) in analysis.quote
    else:
        assert run(analysis.network.input_shape) == analysis.network.output_shape


def test_the_lesson_answers_what_its_figures_show():
    steps = catalogue.lessons()["networks"].steps
    flat, runs, lost, field = (scene.diagram(step.model.outcome()).rows for step in steps)
    assert flat[-2].output == f"(1, {steps[0].answer})"
    assert runs[-1].output == "(1, 10)"
    assert [f"`{row.name}`" for row in lost if row.state == "cause"] == [steps[2].answer]
    assert field[-1].receptive_field == steps[3].answer


def test_a_unet_shows_its_skips_its_cause_and_the_sizes_that_mismatch():
    diagram = scene.diagram(UNET.outcome())
    assert [row.size for row in diagram.rows[:7]] == [250, 250, 125, 125, 62, 62, 124]
    assert [row.state for row in diagram.rows[4:9]] == [
        "cause",
        "plain",
        "plain",
        "failure",
        "idle",
    ]
    assert [size for size, _ in diagram.rows[7].sides] == [124, 125]
    assert {(a, b) for a, b in diagram.edges if b > a + 1} == {(3, 7), (1, 10)}
    assert diagram.mismatches == {(3, 7), (6, 7)}


def test_a_deep_failure_and_its_cause_stay_in_view():
    rows = scene.diagram(DEEP.outcome()).rows
    assert len(rows) <= 18
    assert [row.state for row in rows if row.state in ("cause", "failure")] == ["cause", "failure"]


@pytest.mark.parametrize("name", MODELS)
def test_opening_every_fold_shows_every_step_in_order(name):
    analysis, opened = MODELS[name].outcome(), set()
    while closed := {r.fold for r in scene.diagram(analysis, opened).rows if r.fold} - opened:
        opened |= closed
    steps = [row.step for row in scene.diagram(analysis, opened).rows if row.step is not None]
    assert steps == [row.step for row in scene.diagram(analysis, fold=False).rows[1:]]
    assert {step.index for step in analysis.network.steps if step.window} <= set(steps)


def test_repeats_fold_to_one_row():
    text = "nn.Sequential(*[m for _ in range(30) for m in (nn.Conv1d(1, 1, 1), nn.AvgPool1d(1))])"
    _, row = scene.diagram(Model(text, "1, 1, 8").outcome()).rows
    assert row.call == "30 × (Conv1d, AvgPool1d)"


def _extent(text):
    width = text_width(text.text, text.size, text.bold)
    left = text.x - {"start": 0, "middle": width / 2, "end": width}[text.anchor]
    return left, left + width


@pytest.mark.parametrize("width", [340, 680, 1300])
@pytest.mark.parametrize("name", MODELS)
def test_no_text_overlaps_or_leaves_the_figure(name, width):
    drawing = network.draw(MODELS[name].outcome(), Look(width, title="A title", still=True)).drawing
    assert drawing.width <= width + 1
    assert all(fonts.covers(text.text) and text.size >= 11 for text in drawing.texts)
    for a, b in itertools.combinations(drawing.texts, 2):
        (a0, a1), (b0, b1) = _extent(a), _extent(b)
        assert abs(a.y - b.y) >= 13 or a1 <= b0 or b1 <= a0, (a, b)


def test_a_concealed_figure_gives_no_size_away():
    chart = network.draw(UNET.outcome(), Look(concealed=True))
    assert "124" not in " ".join([chart.alt, *(text.text for text in chart.drawing.texts)])


def test_a_trace_saves_its_figure_folded_or_whole(tmp_path):
    trace = stridelens.trace(RESNET.text, RESNET.shape)
    for fold in (True, False):
        trace.save(path := tmp_path / "net.svg", fold=fold, theme="dark")
        assert ("stage4.1.a" in path.read_text("utf-8")) is not fold
    assert "(1, 1000)" in trace.figure().layout.meta["alt"]
    with pytest.raises(stridelens.Error, match="not an option"):
        trace.figure(window=(0, 0))


def test_the_command_saves_the_figure_of_a_failure(tmp_path, capsys):
    (model := tmp_path / "unet.py").write_text(UNET.text)
    figure = tmp_path / "unet.svg"
    assert main(["trace", str(model), "--shape", UNET.shape, "-o", str(figure), "--no-fold"]) == 1
    assert "124 ≠ 125" in figure.read_text("utf-8")
    assert "fails at cat" in capsys.readouterr().out


def test_the_sentence_names_a_block_as_its_row_does():
    unet = next(iter(catalogue.networks().values())).outcome()
    assert str(scene.sentence(unet)).endswith("the 125 from enc2.")
    assert "enc2" in [row.name for row in scene.diagram(unet).rows]


@pytest.mark.parametrize(("size", "is_told"), [(4, True), (5, False)])
def test_the_legend_explains_a_field_that_is_larger_than_the_input(size, is_told):
    model = "nn.Sequential(nn.Conv1d(1, 1, 5, padding=2), nn.AdaptiveAvgPool1d(1))"
    chart = network.draw(Model(model, f"1,1,{size}").outcome(), Look())
    assert ("includes padding" in " ".join(text.text for text in chart.drawing.texts)) == is_told


def test_the_rows_costs_add_up_and_only_the_page_shows_them():
    analysis = RESNET.outcome()
    rows = scene.diagram(analysis).rows[1:]
    fold = next(row for row in rows if row.fold)
    assert tuple(map(sum, zip(*(row.cost for row in rows), strict=True))) == analysis.costs.model
    assert scene.totals(analysis).startswith("11.7 M parameters, 1.81 G multiply-adds")
    assert scene.totals(UNET.outcome()) == ""
    page = network.draw(analysis, Look(), [fold.fold])
    card = next(each["card"] for each in page.hover.targets if each["move"] == {"fold": fold.fold})
    assert card[:2] == [fold.name, "147,968 parameters (1% of all)"]
    assert "147,968 params" in repr(page.drawing)
    exported = network.draw(analysis, Look(), [fold.fold], clickable=False)
    assert "params" not in repr(exported.drawing)
    assert not exported.hover.targets
