"""Tracing a model's text, beside torchinfo on the built model, and against the model's length."""

import inspect
import itertools
import statistics
import time

import torch
import torchinfo

import stridelens
from tests.support import vision

from .common import print_table

IMAGE = (1, 3, 224, 224)
RUNS = 21
LOOPED = """
class Deep(nn.Module):
    def __init__(self):
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(3, 3, 3, padding=1) for _ in range({}))

    def forward(self, x):
        for conv in self.convs:
            x = F.relu(conv(x))
        return x
"""
SERIALS = itertools.count()


def seconds(*actions):
    """Each one's median, with the runs interleaved so that a busy machine slows all alike."""
    times = [[] for _ in actions]
    for _ in range(RUNS):
        for action, own in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            own.append(time.perf_counter() - start)
    return map(statistics.median, times)


def tracing(text):
    """The text differs each time, so that it is parsed each time."""

    def trace():
        found = stridelens.trace(f"{text}\n# {next(SERIALS)}", IMAGE)
        assert found.output_shape
        return found.summary

    return trace


def listed(pairs):
    return "model = nn.Sequential(\n" + "nn.Conv2d(3, 3, 3, padding=1), nn.ReLU(),\n" * pairs + ")"


def main():
    builder = vision.models().resnet50
    source, model = inspect.getsource(inspect.getmodule(builder)), builder().eval()
    x = torch.zeros(IMAGE)
    ours, theirs = seconds(
        tracing(f"{source}\nmodel = resnet50()"),
        lambda: torchinfo.summary(model, input_data=x, verbose=0),
    )
    print_table(
        ("ResNet-50", "stridelens, from source", "torchinfo, built", "Ratio"),
        ("at 224 × 224", f"{ours * 1e3:.0f} ms", f"{theirs * 1e3:.0f} ms", f"{ours / theirs:.2f}×"),
    )
    rows = []
    for name, write in (("Built in a loop", LOOPED.format), ("Written out", listed)):
        short, long = seconds(tracing(write(250)), tracing(write(2500)))
        rows.append((name, f"{short * 1e3:.0f} ms", f"{long * 1e3:.0f} ms", f"{long / short:.1f}×"))
    print_table(("Model", "500 steps", "5,000 steps", "Ratio"), *rows)


if __name__ == "__main__":
    main()
