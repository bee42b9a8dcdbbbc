"""Fields and boxes against the cells that PyTorch's gradient reaches."""

import random

import pytest
import torch

from .broken_models import LENET, UNET
from .helpers import built, find, module, output_in_torch

pytestmark = pytest.mark.framework


def reached(model, shape, dims, input_dims, cell):
    """Positive weights and inputs let no gradient cancel."""
    x = (torch.rand(shape, dtype=torch.float64) + 1).requires_grad_()
    y = model(x)
    index = [dict(zip(dims, cell, strict=True)).get(dim, slice(None)) for dim in range(y.ndim)]
    y[tuple(index)].sum().backward()
    cells = x.grad.nonzero()
    if not len(cells):
        return (range(0),) * len(input_dims)
    return tuple(range(cells[:, dim].min(), cells[:, dim].max() + 1) for dim in input_dims)


def positive(text):
    torch.manual_seed(0)
    model = built(text).double()
    for parameter in model.parameters():
        torch.nn.init.uniform_(parameter, 0.05, 0.1)
    return model


def random_layer(rng):
    k, s, d = rng.randint(1, 4), rng.randint(1, 3), rng.randint(1, 2)
    mode = rng.choice(["reflect", "replicate"])
    return rng.choice(
        [
            f"nn.Conv1d(2, 2, {k}, {s}, {rng.randint(0, 3)}, {d})",
            f"nn.Conv1d(2, 2, {k}, padding=1, padding_mode='{mode}')",
            f"nn.AvgPool1d({k}, {s}, {k // 2}, ceil_mode={rng.random() < 0.5})",
            f"nn.ConvTranspose1d(2, 2, {k}, {s}, {rng.randint(0, 1)}, dilation={d})",
            f"nn.Upsample(scale_factor={rng.choice([2, 4, 0.5])}, mode='linear')",
            f"nn.Upsample(scale_factor={rng.choice([2, 4])})",
            f"nn.ConstantPad1d(({rng.randint(-2, 3)}, {rng.randint(-2, 3)}), 0)",
            "nn.ReLU()",
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_a_chain_of_windows(seed):
    rng = random.Random(seed)
    text = f"model = nn.Sequential({', '.join(random_layer(rng) for _ in range(4))})"
    shape, model = (1, 2, 400), positive(text)
    found = find(text, shape)
    field, last = found.fields[-1], len(found.fields) - 1
    (count,) = field.counts
    central = range(count // 2 - min(count // 4, 12), count // 2 + min(count // 4, 12))
    boxes = {at: reached(model, shape, (2,), (2,), (at,)) for at in (0, 1, count - 1, *central)}
    assert {at: found.box(last, (at,)) for at in boxes} == boxes
    seen = {at: boxes[at][0] for at in central if boxes[at][0]}
    assert field.span == (max(map(len, seen.values()), default=0),)
    ahead = [cells[-1] - int(at * field.jump[0] + 1e-9) for at, cells in seen.items()]
    assert field.ahead == (max([0, *ahead]),)


CONV = "self.a, self.b = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 4, (5, 3), padding=(2, 1))"
FORWARDS = [
    "self.a(x) + self.b(self.a(x))",
    "torch.cat([x, self.b(x)], 1)",
    "self.a(x)[:, :, 2:-1, ::2]",
    "self.a(x)[:, :, 20]",
    "self.b(self.a(x).transpose(2, 3))",
    "self.b(x).permute(0, 2, 3, 1)",
    "F.pixel_shuffle(self.a(x), 2)",
    "F.pixel_unshuffle(self.a(x), 2)",
    "self.a(x) * self.b(x).mean((2, 3), keepdim=True)",
    "self.a(x * F.adaptive_avg_pool2d(x, 1).flatten(1).view(1, 4, 1, 1))",
    "self.a(x).mean(2)",
    "self.a(x).view(1, 2, 2, 40, 36).transpose(1, 2).reshape(1, 4, 40, 36)",
    "self.a(x).chunk(2, 1)[1]",
    "self.b(F.interpolate(F.avg_pool2d(self.a(x), 2), scale_factor=2.0) + x)",
    "F.interpolate(F.avg_pool2d(x, 3), size=x.shape[2:]) + self.a(x)",
    "F.adaptive_avg_pool2d(self.a(x), 7)",
    "self.a(torch.cat([torch.zeros(1, 4, 40, 2), x], 3))",
    "torch.stack([self.a(x), self.b(x)], 1)",
    "F.local_response_norm(self.a(x), 2)",
]


@pytest.mark.parametrize("forward", FORWARDS)
def test_through_other_steps(forward):
    text, shape = module(CONV, f"return {forward}"), (1, 4, 40, 36)
    found, model = find(text, shape), positive(text)
    last = found.network.output
    field = found.fields[last]
    cells = [tuple(min(n - 1, n // 2 + more) for n in field.counts) for more in range(-3, 3)]
    boxes = [reached(model, shape, field.dims, (2, 3), cell) for cell in cells]
    assert [found.box(last, cell) for cell in cells] == boxes
    widest = tuple(max(len(box[axis]) for box in boxes) for axis in (0, 1))
    assert field.span == widest


@pytest.mark.parametrize(
    "forward", ["x.flip(3)", "x.roll(3, 2)", "x.flatten(1)", "torch.cat([x, x], 3)"]
)
def test_a_field_that_is_not_followed_is_not_guessed(forward):
    found = find(module(CONV, f"x = self.a(x)\nreturn {forward}"), (1, 4, 8, 8))
    assert found.fields[0].span == (3, 3)
    assert found.fields[-1] is None
    assert found.box(len(found.fields) - 1, (0, 0)) is None


def test_published_fields():
    vgg = [64, 64, 0, 128, 128, 0, 256, 256, 256, 0, 512, 512, 512, 0, 512, 512, 512, 0]
    layers = (f"nn.LazyConv2d({n}, 3, padding=1)" if n else "nn.MaxPool2d(2)" for n in vgg)
    field = find(f"nn.Sequential({', '.join(layers)})", (1, 3, 224, 224)).fields[-1]
    assert (field.span, field.jump) == ((212, 212), (32, 32))
    alexnet = """nn.Sequential(
        nn.Conv2d(3, 4, 11, 4, 2), nn.MaxPool2d(3, 2), nn.Conv2d(4, 4, 5, padding=2),
        nn.MaxPool2d(3, 2), *[nn.Conv2d(4, 4, 3, padding=1) for _ in range(3)],
        nn.MaxPool2d(3, 2))"""
    assert find(alexnet, (1, 3, 224, 224)).fields[-1].span == (195, 195)


def test_a_linear_layer_depends_on_all_that_was_read():
    found = find(LENET, (1, 3, 35, 35))
    assert (found.fields[-1].span, found.fields[-1].jump) == ((32, 32), (0, 0))
    assert found.box(len(found.fields) - 1, ()) == (range(32), range(32))


def test_a_causal_stack_looks_nowhere_ahead():
    layers = "self.a, self.rnn = nn.Conv1d(1, 2, 3, dilation=4), nn.GRU(2, 2, batch_first=True)"
    text = module(
        layers, "return self.rnn(self.a(F.pad(x.unsqueeze(1), (8, 0))).transpose(1, 2))[0]"
    )
    found = find(text, (2, 50))
    assert output_in_torch(text, (2, 50)) == found.network.output_shape
    assert (found.fields[2].span, found.fields[2].ahead, found.fields[-1].ahead) == (
        (9,),
        (0,),
        (0,),
    )
    assert found.box(4, (20,)) == reached(positive(text), (2, 50), (1,), (1,), (20,))


def test_channels_last():
    text = "keras.Sequential([keras.Input((20, 30, 3)), keras.layers.Conv2D(2, (3, 5), 2)])"
    field = find(text).fields[0]
    assert (field.span, field.dims, field.counts) == ((3, 5), (1, 2), (9, 13))


def test_a_long_input_costs_nothing():
    text = "nn.Sequential(nn.Conv1d(1, 1, 10, 5), nn.ConvTranspose1d(1, 1, 10, 5))"
    field = find(text, (1, 1, 10**9)).fields[-1]
    assert (field.span, field.jump) == ((15,), (1,))


@pytest.mark.parametrize(
    ("layer", "size", "texts"),
    [
        ("nn.MaxPool1d(2)", 125, ["position 124 is never read", "rounds 62.5 down to 62"]),
        ("nn.MaxPool1d(2, 2, 1, ceil_mode=True)", 5, ["window 3 is dropped"]),
        ("nn.Conv1d(1, 1, 1, 2)", 8, ["4 positions are never read"]),
        ("nn.Conv1d(1, 1, 3, 2, 1)", 224, []),
        ("nn.Upsample(scale_factor=1.5)", 5, ["rounds 7.5 down to 7"]),
        ("nn.Upsample(9, mode='linear', align_corners=True)", 5, []),
    ],
)
def test_flags(layer, size, texts):
    assert [flag.text for flag in find(f"nn.Sequential({layer})", (1, 1, size)).flags[0]] == texts


def test_the_pool_that_loses_a_row_is_flagged():
    found = find(UNET, (1, 3, 250, 248))
    flagged = {
        s.name: found.flags[s.index][0].text for s in found.network.steps if found.flags[s.index]
    }
    assert flagged == {"down.1": "row 124 is never read"}


def test_steps_that_read_a_whole_axis_keep_the_jump():
    gate = "x = self.n(x) * F.adaptive_avg_pool2d(x, 1)"
    forward = f"x = F.max_pool2d(x, 2)\nfor _ in range(30):\n    {gate}\nreturn self.a(x)"
    field = find(module(f"{CONV}\nself.n = nn.InstanceNorm2d(4)", forward), (1, 4, 40, 36)).fields[
        -1
    ]
    assert (field.span, field.jump, field.ahead) == ((40, 36), (2, 2), None)


@pytest.mark.parametrize(
    "forward",
    [
        "y = torch.zeros_like(x)\ny[..., :-4] = x[..., 4:]\nreturn self.a(y)",
        "y = x.clone()\ny[..., :-4] = x[..., 4:]\nreturn self.a(y)",
        "y = x.clone()\ny[..., :-4].copy_(x[..., 4:])\nreturn self.a(y)",
        "return self.a(F.pad(x, (2, 0), 'circular'))",
    ],
)
def test_a_shift_or_a_wrap_is_not_called_causal(forward):
    found = find(module("self.a = nn.Conv1d(4, 4, 1)", forward), (1, 4, 16))
    assert found.network.verdict == "fits"
    assert found.fields[-1] is None


@pytest.mark.parametrize(
    "norm",
    ["F.batch_norm(x, torch.ones(4), torch.ones(4))", "nn.SyncBatchNorm(4)(x)"],
)
def test_a_batch_norm_keeps_the_field(norm):
    found = find(module(CONV, f"x = self.a(x)\nreturn self.a({norm})"), (1, 4, 8, 8))
    assert found.fields[-1].span == (5, 5)


@pytest.mark.parametrize(
    "mix", ["F.group_norm(x, 2)", "x * x.mean((2, 3), keepdim=True).sigmoid()"]
)
def test_beside_a_global_field_stands_that_of_the_windows_alone(mix):
    found = find(module(CONV, f"x = self.a(x)\nreturn self.a({mix})"), (1, 4, 16, 16))
    assert (found.fields[-1].span, found.fields[-1].local) == ((16, 16), (5, 5))
    assert "5 × 5 through convolutions and pools alone" in found.summary
