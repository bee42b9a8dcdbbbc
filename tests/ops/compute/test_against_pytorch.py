"""Values and gradients of every kind of operator, beside real PyTorch on the same calls."""

import io
import itertools
import re
import warnings

import numpy as np
import pytest
import torch

import stridelens
from stridelens.ops.compute import kernels
from tests.support import calls, placed_calls

pytestmark = pytest.mark.framework

GENERATORS = (*placed_calls.TORCH, calls.torch_pool, calls.torch_pad, calls.torch_conv)


def in_pytorch(call, x, weight=None, bias=None):
    """The output, its indices if any, a gradient for the output, and the input's."""
    x, w, b = (None if t is None else torch.tensor(t) for t in (x, weight, bias))
    names = {"nn": torch.nn, "F": torch.nn.functional, "x": x.requires_grad_(), "w": w, "b": b}
    module, applied, arguments = call.partition(")(")
    with warnings.catch_warnings(action="ignore"):
        result = eval(module + applied[:1], names)
        if isinstance(result, torch.nn.Module):
            if w is not None:
                result.weight.data, result.bias.data = w, b
            result = eval(f"layer({arguments or 'x)'}", names | {"layer": result})
    y, *indices = result if isinstance(result, tuple) else (result,)
    gradient = (torch.arange(y.numel()) * 7 % 11 - 4).reshape(y.shape).to(y.dtype)
    return y, indices, gradient, x


def check(case):
    """Returns whether there were values to compare."""
    tensors, call = calls.tensors(case), case["call"]
    try:
        y, indices, gradient, x = in_pytorch(call, **tensors)
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        with pytest.raises(stridelens.Error) as raised:
            stridelens.explain(call, case["shape"], weight=case.get("weight"))
        assert raised.value.raises == type(error).__name__, case
        return False
    if not y.numel():
        return False  # PyTorch's own kernels disagree on these, and give no gradient
    explained = stridelens.explain(call, case["shape"], weight=case.get("weight"))
    ours = kernels.named(explained.run(**tensors))
    np.testing.assert_allclose(
        ours["values"], y.detach(), 1e-4, 1e-4, err_msg=str(case), strict=True
    )
    for theirs in indices:
        np.testing.assert_array_equal(ours["indices"], theirs, str(case))
    if "kernels disagree" in explained.summary:
        return True
    y.backward(gradient)
    found = explained.backward(gradient, tensors["x"], tensors.get("weight"))
    np.testing.assert_allclose(found, x.grad, 1e-4, 1e-4, err_msg=str(case), strict=True)
    return True


def is_defined(case):
    """PyTorch gives no meaning to a circular pad that crops, or to the index of an empty max."""
    crops_a_circle = "ircular" in case["call"] and "-1" in case["call"]
    may_miss = (
        "return_indices" in case["call"]
        and "dilation" in case["call"]
        and min(case["shape"][-3:]) < 3
    )
    return not (crops_a_circle or may_miss or "dtype" in case)


@pytest.mark.parametrize("generator", GENERATORS)
def test_values_errors_and_gradients(generator):
    cases = filter(is_defined, calls.cases(generator, 500, seed=11))
    assert sum(map(check, cases)) > 60


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("nn.AdaptiveAvgPool2d((7, 45))", (2, 9, 70, 100)),
        ("nn.AdaptiveMaxPool2d((7, 45), return_indices=True)", (2, 9, 70, 100)),
        ("nn.AdaptiveAvgPool1d(3)", (1, 1, 200_000)),
        ("nn.AvgPool2d(3, 2, 1)", (2, 9, 70, 100)),
        ("nn.ReflectionPad2d(40)", (1, 2, 50, 70)),
        ("nn.Upsample(scale_factor=1.7, mode='bicubic')", (1, 9, 70, 100)),
        ("nn.Upsample((41, 333), mode='bilinear', align_corners=True)", (1, 9, 70, 100)),
        ("nn.Upsample((82, 333))", (1, 9, 2, 1001)),
        ("nn.Unfold(16, stride=16)", (1, 3, 70, 100)),
        ("nn.Fold((70, 100), 16, stride=16)", (1, 512, 24)),
    ],
)
def test_sizes_that_take_the_quick_paths(call, shape):
    assert check({"call": call, "shape": shape})


@pytest.mark.parametrize("shape", [(1, 1, 4), (1, 1, 2, 4), (1, 1, 200, 4), (1, 1, 2, 2, 4)])
@pytest.mark.parametrize("scale", [1.2, 2.2])
def test_nearest_says_where_pytorch_disagrees_with_itself(shape, scale):
    call, x = (
        f"nn.Upsample(scale_factor={scale})",
        np.random.default_rng(0).random(shape, "float32"),
    )
    explained = stridelens.explain(call, shape)
    np.testing.assert_array_equal(explained.run(x), in_pytorch(call, x)[0].detach())
    assert "kernels disagree" in explained.summary


def test_bicubic_to_the_same_size_says_so_too():
    assert check({"call": "nn.Upsample(scale_factor=1.2, mode='bicubic')", "shape": (1, 1, 4, 4)})


def test_one_infinity_affects_only_the_outputs_that_read_it():
    x = np.ones((1, 8, 40, 40), np.float32)
    x[0, 0, 20, 20] = np.inf
    for call in ("nn.AdaptiveAvgPool2d(7)", "nn.Upsample(scale_factor=2, mode='bilinear')"):
        np.testing.assert_allclose(
            stridelens.explain(call, x.shape).run(x), in_pytorch(call, x)[0].detach(), 1e-6
        )


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_unpooling_undoes_the_pool_at_every_size_that_it_may_have_had(rank):
    dice, functional = calls.Dice(rank), torch.nn.functional
    for _ in range(60):
        kernel, stride = dice.each(rank, 1, 3), dice.each(rank, 1, 3)
        window, sizes = (
            (kernel, stride, tuple(dice.randint(0, k // 2) for k in kernel)),
            dice.each(rank, 3, 7),
        )
        x = torch.randn(*dice.leading(2), *sizes)
        y, indices = getattr(functional, f"max_pool{rank}d")(x, *window, return_indices=True)
        theirs = getattr(functional, f"max_unpool{rank}d")(
            y.requires_grad_(), indices, *window, sizes
        )
        call = calls.written(f"nn.MaxUnpool{rank}d", *window) + f"(y, idx, output_size={sizes})"
        explained = stridelens.explain(stridelens.explain(call, y.shape).call, y.shape)
        np.testing.assert_array_equal(explained.run(y, indices=indices), theirs.detach())
        theirs.backward(x)
        np.testing.assert_array_equal(explained.backward(x, y, indices=indices), y.grad)


def test_an_index_outside_the_output_is_rejected_as_in_pytorch():
    y, indices = torch.ones(1, 2), torch.tensor([[0, 4]])
    with pytest.raises(RuntimeError):
        torch.nn.MaxUnpool1d(2)(y, indices)
    with pytest.raises(stridelens.Error, match="index 4 lies outside") as raised:
        stridelens.explain("nn.MaxUnpool1d(2)", y.shape).run(y, indices=indices)
    assert raised.value.raises == "RuntimeError"


@pytest.mark.parametrize(
    "activation", ["relu", "relu6", "elu", "sigmoid", "silu", "softplus", "tanh", "leaky_relu"]
)
def test_a_keras_activation_is_part_of_the_gradient(activation):
    torch.manual_seed(0)
    x, w, b = torch.randn(1, 9, 2, requires_grad=True), 2 * torch.randn(3, 2, 4), torch.randn(4)
    sums = torch.nn.functional.conv1d(x.transpose(1, 2), w.permute(2, 1, 0), b).transpose(1, 2)
    y = getattr(torch.nn.functional, activation)(sums, *[0.2] * (activation == "leaky_relu"))
    y.backward(gradient := torch.randn(y.shape))
    explained = stridelens.explain(f"keras.layers.Conv1D(4, 3, activation='{activation}')", x.shape)
    np.testing.assert_allclose(explained.backward(gradient, x, w, bias=b), x.grad, 1e-4, 1e-5)


def test_what_is_said_of_a_plain_pool_and_of_onnx_export_is_true():
    told = set()
    for length, size in itertools.product(range(1, 12), range(2, 5)):
        x, layer = torch.randn(1, 1, length), torch.nn.AdaptiveMaxPool1d(size)
        summary = stridelens.explain(f"nn.{layer}", x.shape).summary
        try:
            with warnings.catch_warnings(action="ignore"):
                torch.onnx.export(layer, (x,), io.BytesIO(), dynamo=False)
            exports = True
        except torch.onnx.errors.OnnxExporterError:
            exports = False
        assert exports == ("ONNX export" not in summary)
        if plain := re.search(r"it equals (nn\.\S+\(.*?\))\.", summary):
            assert torch.equal(eval(plain[1], {"nn": torch.nn})(x), layer(x))
        told.add((exports, bool(plain)))
    assert told == {(True, True), (False, True), (False, False)}
