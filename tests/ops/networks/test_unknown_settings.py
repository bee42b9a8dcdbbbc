"""A setting that changes no shape may come from somewhere that the text does not show."""

import pytest
import torch

import stridelens

from .helpers import module

pytestmark = pytest.mark.framework

SHAPE = (2, 8, 8, 8)
# Each has a value for `u` with which PyTorch runs it.
CASES = {
    "nn.Dropout(u)(x)": 0.1,
    "nn.Dropout2d(u)(x)": 0.1,
    "F.dropout(x, u, self.training)": 0.1,
    "nn.GELU(u)(x)": "tanh",
    "nn.Hardtanh(-u, u)(x)": 3,
    "nn.BatchNorm2d(8, affine=u)(x)": False,
    "nn.InstanceNorm2d(8, affine=u)(x)": True,
    "nn.GroupNorm(2, 8, affine=u)(x)": False,
    "nn.LayerNorm(8, elementwise_affine=u)(x)": False,
    "nn.Linear(8, 3, bias=u)(x)": False,
    "nn.LSTM(8, 4, 2, dropout=u)(x[0])[0]": 0.1,
    "nn.RNN(8, 4, nonlinearity=u)(x[0])[0]": "relu",
    "nn.TransformerEncoderLayer(8, 2, activation=u)(x[0])": "gelu",
    "F.scaled_dot_product_attention(x, x, x, dropout_p=u)": 0.1,
    "nn.Embedding(9, 4, padding_idx=u)(x.long())": 0,
    "nn.Embedding(u, 4, padding_idx=1)(x.long())": 100,
    "F.normalize(x, p=u)": 1,
    "x.norm(u, dim=1)": 1,
    "x.std(1, unbiased=u)": False,
    "x.tril(u)": 1,
    "torch.add(x, x, alpha=u)": 2,
    "x.masked_fill(x > 0, u)": -1e9,
}


def traced(code):
    return stridelens.trace(f"from config import u\n{module('pass', f'return {code}')}", SHAPE)


@pytest.mark.parametrize("code", CASES)
def test_the_shape_is_pytorchs(code):
    names = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "self": torch.nn.Module()}
    real = eval(code, names | {"x": torch.ones(SHAPE), "u": CASES[code]})
    assert traced(code).output_shape == tuple(real.shape)


@pytest.mark.parametrize(
    ("code", "name"), [("nn.Dropout(u)(x)", "p"), ("nn.BatchNorm2d(8, affine=u)(x)", "affine")]
)
def test_the_summary_says_that_a_default_stands_in(code, name):
    assert f"the value of {name} is not known" in traced(code).summary


@pytest.mark.parametrize(
    "code", ["x.clamp(min=u)", "nn.Embedding(9, u)(x.long())", "x @ nn.Embedding(u, 8).weight.T"]
)
def test_one_that_could_change_a_shape_leaves_it_unknown(code):
    assert traced(code).verdict == "unknown"
