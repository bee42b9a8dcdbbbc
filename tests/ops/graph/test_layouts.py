"""Whether `view` works after a chain of steps, against PyTorch, on seeded chains."""

import random
import re
from collections import Counter

import pytest

import stridelens
from tests.support import networks

pytestmark = pytest.mark.framework

# D is a dimension of a tensor with four.
MOVES = """
x.transpose(D, D) | x.permute(0, 2, 3, 1) | x.permute(0, 3, 1, 2) | x[:, ::2] | x[..., 1:]
x.mean(D, keepdim=True) | x.amax(D, True) | x.sum(D).unsqueeze(D) | x.select(D, 0).unsqueeze(D)
x.relu() | x + x.transpose(2, 3).mean(3, keepdim=True).mean(2, keepdim=True) | 2 * x | x * x.clone()
torch.ones(x.shape) + x | x + torch.ones(x.shape[-1]) | x.sigmoid() * x[:1] | F.gelu(x) | x.float()
x.clone() | x.contiguous() | x.contiguous(memory_format=torch.channels_last) | x.double().float()
torch.zeros_like(x) + x | F.dropout(x, 0.5, False) | x.softmax(D) | F.layer_norm(x, x.shape[-1:])
torch.cat([x, x], D) | torch.stack([x, x], D).flatten(0, 1) | x.chunk(2, D)[0] | x.flip(D)
x.reshape(x.shape[1], x.shape[0], -1, 1) | x.flatten(2).unsqueeze(D) | x @ x.transpose(2, 3)
x.mean(D, keepdim=True).expand_as(x) | x.repeat(1, 2, 1, 1) | x.masked_fill(x > 0, 1) | x.cumsum(D)
nn.Conv2d(x.shape[1], 3, 1)(x) | nn.ConvTranspose2d(x.shape[1], 2, 2)(x) | F.max_pool2d(x, 1)
F.avg_pool2d(x, 1) | F.adaptive_avg_pool2d(x, 2) | F.interpolate(x, scale_factor=2)
F.pad(x, (1, 1)) | nn.BatchNorm2d(x.shape[1]).eval()(x) | nn.GroupNorm(1, x.shape[1])(x + x)
nn.Linear(x.shape[3], 3)(x) | nn.Conv1d(x.shape[2], 3, 1)(x[0])[None] | x.relu_() | x.add_(1)
nn.LSTM(x.shape[3], 3, batch_first=True)(x[0])[0][None]
nn.BatchNorm1d(x.shape[2]).eval()(x[0])[None]
torch.where(x > 0, x, x.mean()) | F.normalize(x) | x[:, [0, 0]]
F.pixel_shuffle(x.repeat(1, 4, 1, 1), 2)
x.max(D, keepdim=True)[0] | x.std(D, keepdim=True) | F.instance_norm(F.pad(x, (1, 0)))
x.roll(1, D)
"""
VIEWS = ("x.view(-1)", "x.view(x.size(0), -1)", "x.view(-1, x.size(3))", "x.view(*x.shape[:2], -1)")


def chain(draw):
    moves = [each.strip() for line in MOVES.strip().split("\n") for each in line.split(" | ")]
    lines = [f"x = {draw.choice(moves[: draw.choice([5, 99])])}" for _ in range(draw.randint(1, 5))]
    body = "; ".join([*lines, f"return {draw.choice(VIEWS)}"])
    body = re.sub(r"\bD\b", lambda _: str(draw.randrange(4)), body)
    return f"class Net(nn.Module):\n  def forward(self, x): {body}\nmodel = Net()"


def outcomes(count, seed=0):
    draw = random.Random(seed)
    for _ in range(count):
        text, shape = chain(draw), tuple(draw.choice([1, 2, 3, 4, 4]) for _ in range(4))
        scope = networks.namespace(text)
        real, _ = networks.run(scope["model"], scope["torch"].ones(shape))
        yield text, shape, real, stridelens.trace(text, shape)


def test_a_view_works_exactly_where_pytorchs_does():
    verdicts = Counter()
    for text, shape, real, found in outcomes(2000):
        verdicts[found.verdict] += 1
        if found.verdict != "unknown":
            expected = None if isinstance(real, Exception) else real
            assert found.output_shape == expected, (text, shape, real)
    assert min(verdicts["fits"], verdicts["fails"]) > 400 > verdicts["unknown"]
