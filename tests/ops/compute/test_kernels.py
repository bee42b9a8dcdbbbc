import json
import tracemalloc
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stridelens
from stridelens.ops.compute import conv, formats, gather, kernels, pad, pool
from stridelens.ops.compute.samples import Tensors
from tests.support import calls, frameworks, strategies


@settings(max_examples=500)
@given(strategies.layers(), st.sampled_from([1, 7, 2**18]), st.sampled_from(["random", "special"]))
def test_fast_kernels_equal_the_tap_table_in_blocks_of_any_size(layer, block, values):
    plan = layer.plan
    tensors = Tensors(plan, "random" if plan.filters else values, "random")
    with (
        mock.patch.object(pool, "_BLOCK_CELLS", block),
        mock.patch.object(pad, "_BLOCK_CELLS", block),
        mock.patch.multiple(conv, _BLOCK_CELLS=block, _FEWEST_SITES=block),
    ):
        result = kernels.run(plan, *tensors.whole())
    if isinstance(result, tuple):
        reads = kernels.run(plan, np.ones_like(tensors.whole_input()))[0] == 1
        in_one_block = kernels.run(plan, *tensors.whole())[1]
        np.testing.assert_array_equal(result[1][reads], in_one_block[reads])
    planes = plan.output_planes(kernels.values_of(result))
    for batch, channel in np.ndindex(planes.shape[:2]) if planes.size else ():
        slow = gather.evaluate(tensors, batch, channel, list(map(np.arange, plan.counts)))
        np.testing.assert_allclose(planes[batch, channel].ravel(), slow.values, 1e-5, 1e-6)


@given(st.integers(0, 10**6))
def test_the_transposed_convolution_is_the_adjoint(seed):
    dice, rng = calls.Dice(seed), np.random.default_rng(seed)
    rank, groups = dice.randint(1, 3), dice.randint(1, 2)
    kernel, stride, dilation, padding = (dice.each(rank, low, 3) for low in (1, 1, 1, 0))
    sizes = tuple(d * (k - 1) + dice.randint(1, 5) for k, d in zip(kernel, dilation, strict=True))
    options = {
        "stride": stride,
        "padding": padding,
        "dilation": dilation,
        "groups": groups,
        "bias": False,
    }
    x, w = (
        rng.standard_normal((2, 2 * groups, *sizes)),
        rng.standard_normal((3 * groups, 2, *kernel)),
    )
    forward = stridelens.explain(
        calls.written(f"nn.Conv{rank}d", 2 * groups, 3 * groups, kernel, **options), x.shape
    )
    y = rng.standard_normal(forward.output_shape)
    module = calls.written(f"nn.ConvTranspose{rank}d", 3 * groups, 2 * groups, kernel, **options)
    backward = stridelens.explain(f"{module}(y, output_size={sizes})", y.shape)
    assert np.vdot(forward.run(x, w), y) == pytest.approx(np.vdot(x, backward.run(y, w)))


@pytest.mark.parametrize(
    ("call", "shape", "weight"),
    [
        ("nn.MaxPool2d(3, 2, 1, return_indices=True)", (1, 1, 3000, 3000), None),
        ("nn.AvgPool2d(3, 1, 1)", (1, 1920, 35, 35), None),
        ("F.conv2d(x, w, padding=1)", (1, 64, 560, 56), (64, 64, 3, 3)),
        ("F.conv2d(x, w, stride=2, padding=3)", (1, 3, 2240, 224), (64, 3, 7, 7)),
        ("F.conv2d(x, w, padding=9000, dilation=9000)", (1, 8, 16, 16), (8, 8, 3, 3)),
        ("F.conv_transpose2d(x, w, stride=2, padding=1)", (1, 128, 320, 32), (128, 64, 4, 4)),
    ],
)
def test_scratch_memory_is_bounded(call, shape, weight):
    tensors = [np.ones(each, np.float32) for each in (shape, weight) if each]
    explained = stridelens.explain(call, shape, weight=weight)
    tracemalloc.start()
    result = explained.run(*tensors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    output = sum(array.nbytes for array in (result if isinstance(result, tuple) else [result]))
    assert peak < 2 * (tensors[0].nbytes + output) + 64 * 2**20


@pytest.mark.parametrize(
    ("tensors", "words"),
    [
        ({"x": np.ones((1, 1, 9))}, "needs a weight"),
        ({"x": np.ones((1, 1, 8)), "weight": np.ones((1, 1, 3))}, "explained for (1, 1, 9)"),
        (
            {"x": np.ones((1, 1, 9)), "weight": np.ones((1, 1, 3), np.float32)},
            "mix float64 and float32",
        ),
        (
            {"x": np.ones((1, 1, 9)), "weight": np.ones((1, 1, 3)), "bias": np.ones(1)},
            "has no bias",
        ),
        ({"x": "text", "weight": np.ones((1, 1, 3))}, "not an array of numbers"),
    ],
)
def test_run_checks_its_tensors(tensors, words):
    with pytest.raises(stridelens.Error) as error:
        stridelens.explain("nn.Conv1d(1, 1, 3, bias=False)", (1, 1, 9)).run(**tensors)
    assert words in str(error.value)


def test_hifloat8_matches_the_en_dtypes_package():
    recorded = json.loads((strategies.RECORDINGS / "hifloat8.json").read_text())
    np.testing.assert_array_equal(
        formats.hifloat8_values(), np.array(recorded["values"], np.float32)
    )
    probes, codes = zip(*recorded["casts"], strict=True)
    assert formats.hifloat8_codes(np.array(probes, np.float32)).tolist() == list(codes)


@pytest.mark.parametrize(
    ("name", "value", "rounded"),
    [
        ("hf32-10", 1 + 2**-11 + 2**-13, 1 + 2**-10),
        ("hf32-11", 1 + 2**-11 + 2**-13, 1 + 2**-11),
        ("hf32-10", 2.0**100, 2.0**100),
        ("hf32-10", -np.inf, -np.inf),
        ("bfloat16", 1.01, float(ml_dtypes.bfloat16(1.01))),
        ("float8_e4m3fn", 300, 288),
    ],
)
def test_rounding(name, value, rounded):
    assert formats.cast(np.array([value], np.float32), name)[0] == rounded


@pytest.mark.framework
@pytest.mark.parametrize("kind", ["Max", "Avg"])
def test_long_windows_and_signed_zeros_are_pytorchs(kind):
    dice, rng = calls.Dice(kind), np.random.default_rng(0)
    for _ in range(150):
        kernel, stride = dice.each(2, 1, 9), dice.each(2, 1, 12)
        call = calls.written(
            f"nn.{kind}Pool2d",
            kernel,
            stride,
            tuple(k // 2 * dice.randint(0, 1) for k in kernel),
            ceil_mode=dice.chance(0.5),
        )
        cells = dice.choice([[0.0, -0.0, -1], np.arange(99)])
        x = rng.choice(cells, (2, *dice.each(2, 9, 60))).astype(np.float32)
        ours, theirs = stridelens.explain(call, x.shape).run(x), frameworks.run_torch(call, x)
        np.testing.assert_allclose(ours, theirs, 1e-6)
        assert kind == "Avg" or np.array_equal(np.signbit(ours), np.signbit(theirs))
