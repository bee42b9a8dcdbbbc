"""The tap-by-tap numbers that pictures show, against the fast kernels."""

import numpy as np
import pytest

import stridelens
from stridelens.ops.compute import gather, gradients, kernels
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry import coverage
from stridelens.ops.layers import backward_summary, reader
from tests.support import placed_calls, strategies

UNPOOLS = [
    {"call": "nn.MaxUnpool2d(2)(x, i, output_size=(7, 8))", "shape": (1, 2, 3, 4)},
    {"call": "nn.MaxUnpool1d(3, 2, 1)", "shape": (2, 9)},
    {"call": "nn.MaxUnpool3d(2, (1, 2, 3))", "shape": (1, 2, 2, 3)},
]


def plans(generator):
    if generator is None:
        return [strategies.layer_of(case).plan for case in UNPOOLS]
    found = (layer.plan for _, layer in strategies.accepted(generator, 60))
    return [plan for plan in found if plan.dtype == "float32" and 0 not in plan.output_shape]


@pytest.mark.parametrize("generator", [*strategies.ALL_GENERATORS, None])
def test_chosen_windows_and_cells_equal_the_whole(generator):
    found = plans(generator)
    assert len(found) >= 3
    for plan in found:
        tensors = Tensors(plan, "random", "random")
        batch, output, channel = plan.batch - 1, plan.out_channels - 1, plan.in_channels - 1
        whole = plan.output_planes(kernels.values_of(kernels.run(plan, *tensors.whole())))
        slow = gather.evaluate(tensors, batch, output, list(map(np.arange, plan.counts)))
        np.testing.assert_allclose(slow.values, whole[batch, output].ravel(), 1e-4, 1e-4)
        whole = plan.to_planes(kernels.backward(plan, tensors.whole_gradient(), *tensors.whole()))
        cells = [range(length // 3, length) for length in plan.lengths]
        part = whole[batch, channel][np.ix_(*cells)]
        received = gradients.received(tensors, batch, channel, cells)
        np.testing.assert_allclose(received.totals, part, 1e-3, 1e-3)
        assert not part[received.starved].any()


@pytest.mark.parametrize(
    "generator", [placed_calls.torch_adaptive, placed_calls.torch_resize, placed_calls.onnx_placed]
)
def test_placed_windows_are_counted_as_by_brute_force(generator):
    axes = {axis for plan in plans(generator) for axis in plan.axes if not axis.regular}
    assert len(axes) > 20
    for axis in axes:
        windows = [set(axis.cells_of(window)) for window in range(axis.count)]
        readers = [sum(cell in window for window in windows) for cell in range(axis.length)]
        assert coverage.readers(axis, np.arange(axis.length)).tolist() == readers
        assert coverage.unread_cells(axis) == readers.count(0)
        assert [len(axis.touching(cell, cell)) for cell in range(axis.length)] == readers
        assert max(map(len, windows)) <= axis.kernel and max(readers) <= axis.overlap


@pytest.mark.parametrize(
    ("call", "shape", "words"),
    [
        ("nn.MaxPool2d(2)", (1, 4, 5), "16 of the 20 input cells get none"),
        ("nn.AvgPool2d(2)", (2, 4, 5), "4 of the 20 input cells of this channel get none"),
        ("nn.Conv1d(1, 1, 3)", (1, 9), "Every input cell gets gradient"),
        ("nn.Upsample(3, mode='linear', align_corners=True)", (1, 1, 5), "2 of the 5"),
        ("nn.MaxPool1d(2)", (1, 10**9), "At least 500,000,000 of the 1,000,000,000"),
    ],
)
def test_the_sentence_counts_the_cells_that_get_none(call, shape, words):
    assert words in str(backward_summary.sentence(Tensors(reader.read(call, shape).plan), 0, 0))


@pytest.mark.parametrize(
    "call",
    [
        "nn.FractionalMaxPool2d(2, 3)",
        "F.interpolate(x, 4, mode='bilinear', antialias=True)",
        "onnx.Resize(scales=[1, 1, 2, 2], mode='cubic')",
        "keras.layers.UpSampling2D(interpolation='lanczos3')",
    ],
)
def test_other_modes_are_not_covered(call):
    with pytest.raises(stridelens.Error, match="not covered") as error:
        stridelens.explain(call, (1, 1, 8, 8))
    assert error.value.raises is None
