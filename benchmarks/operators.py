"""Placed windows, columns, unpooling and gradients beside PyTorch: one thread, results checked."""

import argparse
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import stridelens

from .common import print_table
from .kernels import milliseconds

ROUNDS, GOAL = 15, 2
FEATURES = (1, 64, 56, 56)
WORK = (
    ("nn.AdaptiveAvgPool2d(1)", (1, 2048, 7, 7)),
    ("nn.AdaptiveAvgPool2d(1)", (32, 2048, 7, 7)),
    ("nn.AdaptiveAvgPool2d(7)", (1, 512, 10, 13)),
    ("nn.AdaptiveAvgPool2d(6)", (1, 256, 64, 64)),
    ("nn.AdaptiveMaxPool2d(1)", FEATURES),
    ("nn.AdaptiveMaxPool2d(6)", (1, 256, 64, 64)),
    ("nn.LPPool2d(2, 3, 2)", FEATURES),
    ("nn.Upsample(scale_factor=2)", FEATURES),
    ("nn.Upsample(scale_factor=2, mode='bilinear')", FEATURES),
    ("nn.Upsample(224, mode='bilinear')", (1, 3, 720, 1280)),
    ("nn.Upsample(scale_factor=2, mode='bicubic')", (1, 3, 224, 224)),
    ("nn.Upsample(scale_factor=2, mode='trilinear')", (1, 16, 16, 28, 28)),
    ("nn.Upsample(scale_factor=2, mode='linear')", (1, 2, 16000)),
    ("nn.Unfold(3, padding=1)", FEATURES),
    ("nn.Unfold(16, stride=16)", (1, 3, 224, 224)),
    ("nn.Fold(56, 3, padding=1)", (1, 576, 3136)),
    ("nn.MaxUnpool2d(2)", FEATURES),
)
BACKWARD_ONLY = (
    ("nn.MaxPool2d(3, 2, 1)", (1, 64, 112, 112)),
    ("nn.AvgPool2d(3, 1, 1)", (1, 192, 35, 35)),
    ("nn.ReflectionPad2d(3)", FEATURES),
    ("nn.Conv2d(64, 64, 3, 1, 1, bias=False)", FEATURES),
    ("nn.ConvTranspose2d(128, 64, 4, 2, 1, bias=False)", (1, 128, 32, 32)),
)


def _ratio(ours, theirs):
    np.testing.assert_allclose(ours(), theirs().detach(), 2e-3, 2e-3)
    mine, peer = milliseconds((ours, theirs), ROUNDS)
    return f"{mine:.2f}", f"{peer:.2f}", f"{mine / peer:.2f}"


def _row(call, shape, forward):
    layer, x = eval(call, {"nn": torch.nn}).requires_grad_(False), torch.randn(shape)
    explained, more = stridelens.explain(call, shape), {}
    if "Unpool" in call:
        larger = torch.randn(explained.output_shape)
        x, indices = torch.nn.functional.max_pool2d(larger, 2, return_indices=True)
        layer, more = partial(layer, indices=indices), {"indices": indices.numpy()}
    weight = layer.weight.numpy() if hasattr(layer, "weight") else None
    leaf = x.clone().requires_grad_()
    y = layer(leaf)
    gradient = torch.randn(y.shape)

    def in_pytorch():
        # Ours starts from x, so where the slopes depend on it both must run forward first.
        output = layer(leaf) if "MaxPool" in call or "LPPool" in call else y
        return torch.autograd.grad(output, leaf, gradient, retain_graph=True)[0]

    run = partial(explained.run, x.numpy(), weight, **more)
    back = partial(explained.backward, gradient.numpy(), x.numpy(), weight, **more)
    there = _ratio(run, partial(layer, x)) if forward else ("",) * 3
    return (f"`{call[3:]}`", "×".join(map(str, shape)), *there, *_ratio(back, in_pytorch))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the calls to time")
    only = parser.parse_args().only
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with threadpool_limits(1):
        every = (*WORK, *BACKWARD_ONLY)
        rows = [_row(*work, forward=work in WORK) for work in every if only in work[0]]
    times = ("PyTorch", "Ratio")
    print_table(("Layer", "Input", "Forward, ms", *times, "Backward, ms", *times), *rows)
    print(f"The goal is a ratio of at most {GOAL}.")


if __name__ == "__main__":
    main()
