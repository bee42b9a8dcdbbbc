"""`diff` on 64 × 56 × 56, as a multiple of one `run`: python -m benchmarks.diff"""

import timeit

import numpy as np

import stridelens

SHAPE = (1, 64, 56, 56)
GOAL = 50
# A layer, and a call with a mistake in it.
LAYERS = (
    (
        "nn.MaxPool2d(3, 2, 1)",
        "onnx.MaxPool(kernel_shape=[3, 3], strides=[2, 2], pads=[0, 0, 1, 1])",
    ),
    ("nn.AvgPool2d(3, 1, 1, count_include_pad=False)", "nn.AvgPool2d(3, 1, 1)"),
    ("nn.Conv2d(64, 64, 3, padding=1)", "nn.Conv2d(64, 64, 3, padding=1, padding_mode='circular')"),
    (
        "nn.ConvTranspose2d(64, 64, 3, 2, 1, 1)",
        "onnx.ConvTranspose(strides=[2, 2], auto_pad='SAME_UPPER')",
    ),
)


def fastest(work):
    return min(timeit.repeat(work, number=1, repeat=7))


def measure(call, mistaken):
    dice = np.random.default_rng(0)
    x = dice.standard_normal(SHAPE, np.float32)
    weight = dice.standard_normal((64, 64, 3, 3), np.float32) if "Conv" in call else None
    layer = stridelens.explain(call, SHAPE)
    right = layer.run(x, weight)
    one_cell_off = right.copy()
    one_cell_off.flat[-1] += 100
    outputs = {
        "right": right,
        "a known cause": stridelens.explain(
            mistaken, SHAPE, weight=getattr(weight, "shape", None)
        ).run(x, weight),
        "one cell off": one_cell_off,
        "noise": dice.standard_normal(right.shape, np.float32),
    }
    run = fastest(lambda: layer.run(x, weight))
    print(f"{call}: one run takes {1000 * run:.2f} ms")
    for name, y in outputs.items():
        ratio = fastest(lambda y=y: stridelens.diff(call, y, x=x, weight=weight)) / run
        print(f"  {name:<14} {ratio:5.1f}×  (goal: at most {GOAL}×)")


if __name__ == "__main__":
    for pair in LAYERS:
        measure(*pair)
