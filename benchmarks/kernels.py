"""Our kernels beside PyTorch and ONNX Runtime: one thread, float32, results checked equal."""

import time
import tracemalloc
from functools import partial
from statistics import median

import numpy as np
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import stridelens
from tests.support import onnx_tools

from .common import print_table

ROUNDS = 25
WORK = {
    "max pool k13 s15 p(2,4) ceil": (
        "nn.MaxPool2d(13, 15, (2, 4), ceil_mode=True)",
        (1, 1, 144, 4090),
        0.6,
    ),
    "max pool k3 s2 p1": ("nn.MaxPool2d(3, 2, 1)", (1, 64, 112, 112), 0.7),
    "average pool k3 s1 p1": ("nn.AvgPool2d(3, 1, 1)", (1, 192, 35, 35), 0.7),
    "conv 64→64 k3 p1": ("nn.Conv2d(64, 64, 3, 1, 1, bias=False)", (1, 64, 56, 56), 1.6),
    "conv 3→64 k7 s2 p3": ("nn.Conv2d(3, 64, 7, 2, 3, bias=False)", (1, 3, 224, 224), 1.6),
    "transposed 128→64 k4 s2 p1": (
        "nn.ConvTranspose2d(128, 64, 4, 2, 1, bias=False)",
        (1, 128, 32, 32),
        1.6,
    ),
    "depthwise 64 k3 p1": (
        "nn.Conv2d(64, 64, 3, 1, 1, groups=64, bias=False)",
        (1, 64, 56, 56),
        "",
    ),
    "3-D conv 16→16 k3 p1": ("nn.Conv3d(16, 16, 3, 1, 1, bias=False)", (1, 16, 16, 28, 28), ""),
}


def _runners(call, shape):
    layer = eval(call, {"nn": torch.nn}).requires_grad_(False)
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    weight = layer.weight.numpy() if hasattr(layer, "weight") else None
    (onnx_call,) = stridelens.translate(call, shape, to="onnx")
    session = onnx_tools.session(onnx_tools.model_of(onnx_call, x, weight))
    runners = (
        partial(stridelens.explain(call, shape).run, x, weight),
        partial(layer, torch.from_numpy(x)),
        lambda: session.run(None, {"x": x})[0],
    )
    ours, *peers = (np.asarray(run()) for run in runners)
    for theirs in peers:
        np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4)
    return runners


def milliseconds(runners, rounds):
    times = [[] for _ in runners]
    for _ in range(rounds):
        for run, taken in zip(runners, times, strict=True):
            run()  # each runs with its own data in the cache
            start = time.thread_time()
            run()
            taken.append(1000 * (time.thread_time() - start))
    return list(map(median, times))


def _scratch_megabytes(run):
    """The most held at once, less the output."""
    tracemalloc.start()
    output = run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - output.nbytes) / 2**20


def main():
    torch.set_num_threads(1)
    print(
        "BLAS:",
        *{
            f"{p['internal_api']} {p.get('architecture', '')}"
            for p in threadpool_info()
            if p["user_api"] == "blas"
        },
    )
    rows = []
    with threadpool_limits(1):
        for name, (call, shape, goal) in WORK.items():
            runners = _runners(call, shape)
            ours, pytorch, onnx = milliseconds(runners, ROUNDS)
            larger, *_ = _runners(call, (*shape[:2], 10 * shape[2], *shape[3:]))
            growth = milliseconds([larger], 5)[0] / ours
            times = (f"{taken:.2f}" for taken in (ours, pytorch, onnx))
            scratch = f"{_scratch_megabytes(runners[0]):.1f}, {_scratch_megabytes(larger):.1f}"
            rows.append(
                (
                    name,
                    "×".join(map(str, shape)),
                    *times,
                    f"{ours / pytorch:.2f}",
                    goal,
                    f"{growth:.1f}",
                    scratch,
                )
            )
    header = ("Work", "Input", "Ours, ms", "PyTorch", "ONNX Runtime", "Ratio", "Goal")
    print_table((*header, "Time at 10×", "Scratch MB at 1×, 10×"), *rows)


if __name__ == "__main__":
    main()
