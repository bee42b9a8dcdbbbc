"""Each rule and limit of Ascend's pages. These were read, not run on hardware."""

import numpy as np
import pytest

import stridelens
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.layers import layer, precision
from tests.support.calls import written

ATLAS = {"soc": "A2", "dtype": "float16"}
LINE = {"shape": (1, 2, 8), "weight": (2, 2, 3)}
VOLUME = {"shape": (1, 2, 4, 8, 8), "weight": (2, 2, 3, 3, 3)}
DEPTHWISE = {"name": "ConvDepthwise2d", "weight": (4, 1, 3, 3)}
TBC = {"name": "ConvTbc", "shape": (8, 1, 2), "weight": (3, 2, 4), "tensors": "x, w, b"}
QUANT = {"name": "QuantConvolution", **VOLUME, "soc": "A2"}
BACK = {"transposed": True}
BIASED = {"tensors": "x, w, b"}


def explain(
    name="Convolution",
    shape=(1, 2, 8, 8),
    weight=(2, 2, 3, 3),
    dtype=None,
    tensors="x, w",
    **keywords,
):
    return stridelens.explain(
        written(f"aclnn{name}", tensors, **keywords), shape, weight=weight, dtype=dtype
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"shape": (2, 8)},
        {"weight": (2, 2, 3)},
        {"weight": (2, 2, 0, 3)},
        {"weight": (2, 2, 9, 3)},
        {"weight": (2, 3, 3, 3)},
        {"tensors": "x, w, torch.zeros(3)"},
        BACK | {"tensors": "x, w, torch.zeros(2)", "groups": 2},
        {"stride": [1]},
        {"stride": [1, 0]},
        {"stride": 2},
        {"dilation": [1]},
        {"dilation": [0, 1]},
        {"padding": [1, 1, 1]},
        {"padding": [0, -1]},
        LINE | BACK | {"padding": [1, 1]},
        VOLUME | {"padding": [1] * 6},
        BACK | {"stride": [2, 2], "outputPadding": [2, 0]},
        BACK | {"outputPadding": [-1, 0]},
        {"groups": 0},
        {"groups": 2},
        {"groups": 2, "weight": (3, 1, 3, 3)},
        {"cubeMathType": 4},
        {"soc": "310"},
        {"dtype": "float64"},
        {"dtype": "int8"},
        {"dtype": "float8_e4m3fn"},
        {"dtype": "hifloat8, float16"},
        BIASED | {"dtype": "hifloat8, hifloat8, hifloat8"},
        BIASED | BACK | {"dtype": "hifloat8"},
        BIASED | BACK | {"dtype": "float8_e4m3fn"},
        {"dtype": "bfloat16", "cubeMathType": 2},
        BACK | {"shape": (1, 2, 0, 8)},
        {"shape": (1, 2, 0, 8), "padding": [2, 2]},
        {"shape": (1, 0, 8, 8), "weight": (2, 0, 3, 3)},
        VOLUME | BACK | {"padding": [0, 3, 0]},
        VOLUME | BACK | {"dilation": [1, 1, 128]},
        ATLAS | {"dtype": "hifloat8"},
        ATLAS | BACK | {"dtype": "float8_e4m3fn"},
        ATLAS | {"dtype": "float32"},
        ATLAS | {"dtype": "float32", "soc": "A3"},
        ATLAS | {"dtype": "bfloat16", "cubeMathType": 2},
        ATLAS | BIASED | {"dtype": "float16, float16, float32"},
        ATLAS | {"shape": (1, 2, 8, 1_000_001)},
        ATLAS | {"shape": (0, 0, 8, 8), "weight": (2, 0, 3, 3)},
        ATLAS | BACK | {"weight": (2, 2, 256, 3)},
        ATLAS | BACK | LINE | {"weight": (2, 2, 256)},
        ATLAS | BACK | VOLUME | {"weight": (2, 2, 3, 3, 256)},
        ATLAS | {"shape": (1, 2, 4, 600, 8), "weight": (2, 2, 3, 512, 3)},
        DEPTHWISE | {"weight": (3, 1, 3, 3)},
        DEPTHWISE | {"weight": (4, 2, 3, 3)},
        DEPTHWISE | {"kernelSize": [3, 2]},
        DEPTHWISE | {"padding": [1, 1, 1, 1]},
        DEPTHWISE | {"dtype": "float16, float32"},
        TBC | {"tensors": "x, w, None"},
        TBC | {"pad": 256},
        TBC | {"pad": -1},
        QUANT | {"shape": (1, 2, 8, 8), "weight": (2, 2, 3, 3)},
        QUANT | {"dtype": "float16"},
        QUANT | {"groups": 2},
        QUANT | BACK,
        QUANT | {"tensors": "x, w, b, scale, offset"},
        QUANT | {"scale": [1.0]},
        QUANT | {"stride": [1, 64, 1]},
        QUANT | {"padding": [0, 0, 256]},
        QUANT | {"outputDtype": "float32"},
    ],
    ids=str,
)
def test_invalid_parameters(changes):
    with pytest.raises(stridelens.Error) as refusal:
        explain(**changes)
    assert refusal.value.raises == "ACLNN_ERR_PARAM_INVALID"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (LINE | {"padding": [0, 3]}, (1, 2, 9)),
        ({"padding": [0, 1, 2, 3]}, (1, 2, 7, 11)),
        ({"outputPadding": [9, 9]}, (1, 2, 6, 6)),
        (BACK | {"dilation": [2, 2], "outputPadding": [1, 0]}, (1, 2, 13, 12)),
        ({"shape": (0, 2, 8, 8)}, (0, 2, 6, 6)),
        (BACK | {"shape": (0, 2, 8, 8)}, (0, 2, 10, 10)),
        ({"shape": (1, 2, 0, 8), "padding": [1, 1]}, (1, 2, 0, 8)),
        ({"shape": (0, 0, 8, 8), "weight": (2, 0, 3, 3)}, (0, 2, 6, 6)),
        ({"shape": (0, 2, 8, 1_000_001)}, (0, 2, 6, 999_999)),
        (ATLAS | {"shape": (0, 2, 8, 1_000_000)}, (0, 2, 6, 999_998)),
        (ATLAS | BACK | {"weight": (2, 2, 255, 3)}, (1, 2, 262, 10)),
        (ATLAS | {"shape": (1, 2, 3, 511, 3), "weight": (2, 2, 3, 511, 3)}, (1, 2, 1, 1, 1)),
        (ATLAS | {"dtype": "float32", "cubeMathType": 1}, (1, 2, 6, 6)),
        (BIASED | {"dtype": "hifloat8"}, (1, 2, 6, 6)),
        (BACK | {"dtype": "float8_e4m3fn"}, (1, 2, 10, 10)),
        (DEPTHWISE | {"kernelSize": [3, 3]}, (1, 4, 6, 6)),
        (TBC | {"pad": 255}, (516, 1, 4)),
        (QUANT, (1, 2, 2, 6, 6)),
    ],
    ids=str,
)
def test_valid_parameters(changes, expected):
    explained = explain(**changes)
    plan = explained._layer.plan
    assert explained.output_shape == explained.run(*Tensors(plan).whole()).shape == expected
    assert "not run on Ascend hardware" in explained.summary


@pytest.mark.parametrize(
    ("changes", "result", "dtype"),
    [
        ({}, 1 + 2**-11 + 2**-13, "float32"),
        ({"cubeMathType": 1}, 1 + 2**-10, "float32"),
        ({"cubeMathType": 3}, 1 + 2**-10, "float32"),
        ({"cubeMathType": 3, "soc": "A2"}, 1 + 2**-11, "float32"),
        ({"cubeMathType": 2}, 1 + 2**-10, "float32"),
        ({"dtype": "float16"}, 1 + 2**-10, "float16"),
        ({"dtype": "bfloat16"}, 1, "bfloat16"),
        ({"dtype": "float16, bfloat16"}, 1 + 2**-10, "float32"),
        ({"dtype": "hifloat8"}, 1, "float32"),
    ],
    ids=str,
)
def test_number_formats(changes, result, dtype):
    x = np.full((1, 1, 1), 1 + 2**-11 + 2**-13, np.float32)
    y = explain(shape=x.shape, weight=x.shape, **changes).run(x, np.ones_like(x))
    assert (float(y[0, 0, 0]), y.dtype.name) == (result, dtype)


def test_quantised_sums_do_not_overflow_and_are_scaled_before_the_bias():
    x, w = np.full((1, 1, 1, 2, 2), 100, np.int8), np.full((2, 1, 1, 2, 2), 100, np.int8)
    explained = explain(
        **QUANT | BIASED | {"shape": x.shape, "weight": w.shape, "scale": [0.01, 0.02]}
    )
    y = explained.run(x, w, np.array([1, 2], np.float32))
    assert (y.ravel().tolist(), y.dtype) == ([401, 802], np.float16)


def test_the_error_against_float64_grows_as_the_format_narrows():
    def largest_error(dtype):
        plan = layer.read("aclnnConvolution(x, w)", (1, 4, 9, 9), (2, 4, 3, 3), dtype).plan
        return precision.rounding(Tensors(plan)).error.max()

    errors = list(map(largest_error, ["float32", "float16", "bfloat16", "hifloat8"]))
    assert 0 < errors[0] < 1e-5 < errors[1] < errors[2] < errors[3]
