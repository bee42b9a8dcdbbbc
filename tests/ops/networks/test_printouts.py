"""What `print(model)` gives, and torchvision's own source files."""

import inspect

import pytest

import stridelens
from stridelens.viz.draw import network
from stridelens.viz.scene.view import Look
from stridelens.viz.state.study import Model
from tests.support import networks, vision

IMAGE = (1, 3, 224, 224)


def ran(name, shape):
    import torch

    builder = getattr(vision.models(), name)
    with torch.device("meta"):
        model = builder(
            **({"init_weights": False} if name in ("googlenet", "inception_v3") else {})
        )
        return model, *networks.run(model, torch.ones(shape))


@pytest.mark.framework
@pytest.mark.parametrize(
    "name",
    [
        *("alexnet", "vgg16_bn", "resnet50", "resnext50_32x4d", "squeezenet1_1", "densenet121"),
        *("googlenet", "inception_v3", "shufflenet_v2_x1_0", "mnasnet0_75"),
    ],
)
def test_a_torchvision_file_pasted_whole_has_pytorchs_shapes(name):
    shape = (1, 3, 299, 299) if name == "inception_v3" else IMAGE
    _, outcome, layers = ran(name, shape)
    source = inspect.getsource(inspect.getmodule(getattr(vision.models(), name)))
    assert outcome == (1, 1000)
    networks.assert_same(f"{source}\nmodel = {name}()", shape, outcome, layers)


@pytest.mark.framework
@pytest.mark.parametrize("name", ["alexnet", "vgg11", "resnet18", "resnet50"])
def test_a_printed_model_is_traced_with_what_it_cannot_show_said(name):
    model, outcome, _ = ran(name, IMAGE)
    found = stridelens.trace(f">>> print(model)\n{model}", IMAGE)
    assert found.output_shape == outcome
    assert "A printout cannot show forward()" in found.summary
    assert "A flatten is assumed" in found.summary


@pytest.mark.framework
def test_a_shape_that_is_given_for_a_printed_classifier_ends_the_trace():
    model, outcome, _ = ran("mobilenet_v2", IMAGE)
    found = Model(str(model), "1,3,224,224", (("classifier.1", "1,1000"),)).outcome()
    assert found.network.output_shape == outcome
    assert network.draw(found, Look(), ()).alt


@pytest.mark.framework
def test_a_printed_sequential_hides_nothing_and_may_fail():
    text = """model = nn.Sequential(
        nn.utils.parametrizations.weight_norm(nn.Conv2d(3, 8, 4, padding="same")),
        nn.Sequential(nn.GroupNorm(2, 8), nn.Upsample(scale_factor=1.5), nn.ZeroPad2d(1)),
        nn.LazyConv2d(8, 3), nn.PixelShuffle(2), nn.LPPool2d(2, 2), nn.Flatten(2),
        nn.LayerNorm(144), nn.Unflatten(2, (12, 12)), nn.AdaptiveMaxPool2d((None, 3)),
        nn.Linear(3, 5), nn.Softmax(-1),
    )"""
    for side in (8, 10):
        scope = networks.namespace(text)
        printed = str(scope["model"])
        outcome, _ = networks.run(scope["model"], scope["torch"].ones(1, 3, side, side))
        found = networks.assert_same(printed, (1, 3, side, side), outcome)
        assert (found.failure is None, "printout" in found.summary) == (side == 8, False)


def test_under_a_hidden_forward_a_mismatch_is_unknown_and_no_failure():
    printed = """Net(
      (convs): ModuleList(
        (0-2): 3 x Conv2d(3, 3, kernel_size=(3, 3),
    stride=(1, 1))
      )
      (fc): Linear(in_features=12, out_features=10, bias=True)
    )"""
    found = stridelens.trace(printed, (1, 3, 10, 10))
    assert [step.name for step in found.steps] == ["convs.0", "convs.1", "convs.2", "fc"]
    assert found.steps[2].output_shape == (1, 3, 4, 4)
    assert (found.output_shape, found.failure) == (None, None)
    assert "hides what forward() does" in found.summary


@pytest.mark.framework
@pytest.mark.parametrize("name", ["mobilenet_v3_small", "efficientnet_b0"])
def test_a_printed_gate_scales_its_input_and_every_shape_is_marked_as_assumed(name):
    model, outcome, layers = ran(name, IMAGE)
    found = stridelens.trace(str(model), IMAGE)
    ours = {step.name: step.output_shape for step in found.steps}
    convolutions = [
        pair for pair in layers if "Conv" in type(model.get_submodule(pair[0])).__name__
    ]
    assert len(convolutions) > 40
    assert all(ours[path] == shape for path, shape in convolutions)
    assert (found.output_shape, found.verdict) == (outcome, "unknown")
    assert all(step.assumed for step in found.steps)
    assert found.summary.startswith("If forward() runs the layers as printed")
    assert "Eval mode" not in found.summary


def test_the_figure_of_a_printout_carries_its_assumptions(tmp_path):
    printed = "Net(\n  (conv): Conv2d(3, 4, kernel_size=(3, 3))\n  (act): ReLU()\n)"
    stridelens.trace(printed, (1, 3, 8, 8)).save(path := tmp_path / "net.svg")
    assert "hold if forward() runs" in path.read_text()
