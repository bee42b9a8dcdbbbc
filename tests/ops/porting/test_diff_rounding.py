"""Real narrow results from PyTorch count as rounding, and small mistakes do not."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import stridelens

pytestmark = pytest.mark.framework

NARROW = {"float16": torch.float16, "bfloat16": torch.bfloat16}
AVERAGE = "F.avg_pool2d(x, 7)"
CONV = "F.conv2d(x, w, b, 1, 1)"
TRANSPOSED = "F.conv_transpose2d(x, w, b, 2, 1)"
MAX = "F.max_pool2d(x, 3, 2, 1)"
CALLS = [
    MAX,
    AVERAGE,
    CONV,
    TRANSPOSED,
    "F.pad(x, (1, 2, 1, 0), value=0.1)",
    "F.adaptive_avg_pool2d(x, (3, 4))",
    "F.adaptive_max_pool2d(x, 3)",
    "F.lp_pool2d(x, 2, 3)",
    "F.interpolate(x, size=(19, 30), mode='bicubic')",
    "F.interpolate(x, scale_factor=2)",
    "F.unfold(x, 3)",
]
SHAPE = (1, 6, 14, 21)


def tensors(call, values="normal"):
    dice = np.random.default_rng(0)
    ramp = np.arange(SHAPE[2])[:, None] * 0.02 + np.arange(SHAPE[3]) * 0.03
    arrays = {
        "x": {
            "normal": dice.normal(size=SHAPE),
            "3 to 4": dice.uniform(3, 4, SHAPE),
            "smooth": 10 + ramp + dice.uniform(0, 0.005, SHAPE),
        }[values]
    }
    if "conv" in call:
        arrays |= {"weight": dice.normal(size=(6, 6, 3, 3)) / 5, "bias": dice.normal(size=6)}
    return {name: torch.tensor(a, dtype=torch.float32) for name, a in arrays.items()}


def cast(given, dtype):
    return {name: a.to(dtype) for name, a in given.items()}


def run(call, given):
    names = {"x": given["x"], "w": given.get("weight"), "b": given.get("bias")}
    return eval(call, names | {"F": functional, "nn": torch.nn})


def printed(y, spec):
    return np.array([float(spec % value) for value in y.ravel().tolist()]).reshape(y.shape)


def is_excused(found):
    return found.same or found.summary.startswith("Only rounding")


def assert_reproduced(found, given, y):
    assert found.calls
    for call in found.calls:
        result = run(call, given)
        given = given | {"x": result(given["x"]) if callable(result) else result}
    torch.testing.assert_close(given["x"], y)


@pytest.mark.parametrize("values", ["normal", "3 to 4"])
@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("call", CALLS)
def test_a_narrow_result_is_the_same_in_its_dtype_and_is_named_in_another(call, name, values):
    given = tensors(call, values)
    narrow = cast(given, NARROW[name])
    y = run(call, narrow)
    assert stridelens.diff(call, y, **narrow).same
    assert stridelens.diff(call, y, **given).same
    for saved in (y.float(), run(call, given).to(y.dtype).float(), printed(y, "%f")):
        found = stridelens.diff(call, saved, **given)
        assert found.summary.startswith("Only rounding")
        assert f" {name}" in found.summary.partition(".")[0]
        assert (found.same, found.calls) == (False, [])


@pytest.mark.parametrize("call", CALLS)
def test_wide_results_are_the_same_even_as_c_prints_them(call):
    given = tensors(call, "3 to 4")
    y = run(call, given)
    for result in (y, run(call, cast(given, torch.float64)), printed(y, "%f"), printed(y, "%g")):
        assert stridelens.diff(call, result, **given).same


@pytest.mark.parametrize(
    ("spec", "words"),
    [("%.4f", "4 decimals"), ("%.2f", "2 decimals"), ("%.3e", "4 significant digits")],
)
@pytest.mark.parametrize("call", [MAX, AVERAGE, CONV])
def test_printing_is_rounding_only_if_it_explains_every_cell(call, spec, words):
    given = tensors(call)
    y = run(call, given)
    found = stridelens.diff(call, printed(y, spec), **given)
    assert found.summary.startswith(f"Only rounding: printing {words}")
    y.view(-1)[y.argmax()] += 0.02
    assert not is_excused(stridelens.diff(call, printed(y, spec), **given))


@pytest.mark.parametrize("call", [MAX, AVERAGE, CONV])
def test_the_input_may_have_been_printed_too(call):
    given = tensors(call)
    y = run(call, given)
    pasted = {name: printed(a, "%.4f").tolist() for name, a in given.items()}
    assert is_excused(stridelens.diff(call, printed(y, "%.4f"), **pasted))
    assert not is_excused(stridelens.diff(call, printed(y * 1.01, "%.4f"), **pasted))


@pytest.mark.parametrize("form", ["float32", "float16", "bfloat16", "%.4f"])
@pytest.mark.parametrize("call", CALLS)
def test_one_percent_too_much_is_never_rounding(call, form):
    given = cast(tensors(call), NARROW.get(form, torch.float32))
    y = run(call, cast(given, torch.float32)) * 1.01
    y = printed(y, form) if "%" in form else y.to(given["x"].dtype)
    found = stridelens.diff(call, y, **given)
    assert not is_excused(found)
    if form == "float32":
        assert found.summary.startswith("Every value is 1.01 times")


@pytest.mark.parametrize("dtype", [torch.float32, *NARROW.values()])
@pytest.mark.parametrize("divisor", [48, 50, 7])
def test_a_wrong_divisor_is_named_in_any_dtype(divisor, dtype):
    given = cast(tensors(AVERAGE, "3 to 4"), dtype)
    y = functional.avg_pool2d(given["x"], 7, divisor_override=divisor)
    found = stridelens.diff("nn.AvgPool2d(7)", y, **given)
    assert found.summary.startswith(f"You divide by {divisor},")
    assert_reproduced(found, given, y)


def test_a_mistake_under_another_rounding_is_named_but_has_no_calls():
    given = tensors(AVERAGE, "3 to 4")
    y = functional.avg_pool2d(given["x"].bfloat16(), 7, divisor_override=48).float()
    found = stridelens.diff(AVERAGE, y, **given)
    assert found.summary.startswith("You divide by 48, not 49.")
    assert "computing in bfloat16" in found.summary
    assert found.calls == []


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_max_pool_that_misses_a_column_of_a_smooth_image(dtype):
    given = cast(tensors(MAX, "smooth"), dtype)
    y = functional.max_pool2d(given["x"], (3, 2), 3)
    found = stridelens.diff("nn.MaxPool2d(3)", y, **given)
    # Where the values only rise, windows that are shifted left have the same maxima.
    assert found.summary.startswith("Your windows are shifted one cell left")
    assert "for this input: you miss the last column of each window." in found.summary
    assert_reproduced(found, given, y)


@pytest.mark.parametrize("dtype", [torch.float32, *NARROW.values()])
@pytest.mark.parametrize("call", [MAX, "F.adaptive_max_pool2d(x, 3)", "F.unfold(x, 3)"])
def test_a_layer_that_only_copies_cannot_be_off_by_the_last_bit(call, dtype):
    given = cast(tensors(call), dtype)
    y = run(call, given)
    y.view(-1)[5] = torch.nextafter(y.view(-1)[5], torch.tensor(9, dtype=dtype))
    assert stridelens.diff(call, y, **given).summary.startswith("No known cause")


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("call", [AVERAGE, CONV, TRANSPOSED, CALLS[8]])
def test_a_small_error_in_one_column_of_a_narrow_result_has_no_cause(call, name):
    given = cast(tensors(call, "3 to 4"), NARROW[name])
    y = run(call, cast(given, torch.float32))
    y[..., -1] *= 1 + 3 * torch.finfo(NARROW[name]).eps
    found = stridelens.diff(call, y.to(NARROW[name]), **given)
    assert found.summary.startswith("No known cause")


def test_large_values_excuse_no_mistake_among_small_ones():
    x = tensors(AVERAGE)["x"]
    x[:, 0] *= 1e-6
    y = functional.avg_pool2d(x, 7)
    y[:, 0] *= 2
    assert "all in channel 0" in stridelens.diff(AVERAGE, y, x=x).summary


def test_an_offset_excuses_no_shift():
    x = 1000 + tensors(AVERAGE)["x"] / 50
    y = functional.avg_pool2d(x[..., 1:], 2, 3)
    found = stridelens.diff("nn.AvgPool2d(2, 3)", y, x=x)
    assert found.summary.startswith("Your windows are shifted one cell right")


def test_a_sum_that_cancels_is_still_the_same():
    given = tensors(CONV)
    given["x"] += 1000
    given["weight"] -= given["weight"].mean((1, 2, 3), keepdim=True)
    assert stridelens.diff(CONV, run(CONV, given), **given).same


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("call", ["F.avg_pool2d(x, 7, 1)", "F.conv2d(x, w)"])
def test_a_narrow_accumulator_cannot_be_told_from_a_small_mistake(call, name):
    given = tensors(call, "3 to 4")
    given.pop("bias", None)
    right, narrow = run(call, given), cast(given, NARROW[name])
    if "conv" in call:
        columns = functional.unfold(narrow["x"], 3)[0]
        terms = narrow["weight"].flatten(1).T[..., None] * columns[:, None]
    else:
        terms = functional.unfold(narrow["x"].transpose(0, 1), 7).transpose(0, 1)
    y = (sum(terms) / (1 if "conv" in call else 49)).reshape(right.shape)
    for found in (stridelens.diff(call, y, **narrow), stridelens.diff(call, y.float(), **given)):
        assert found.summary.startswith("No known cause")
        assert f"adding up in {name}, but a small mistake would look the same" in found.summary


def test_it_says_what_rounding_at_each_step_could_hide():
    given = cast(tensors(TRANSPOSED), torch.bfloat16)
    y = run("F.conv_transpose2d(x, w, None, 2, 1)", given) + given["bias"][:, None, None]
    found = stridelens.diff(TRANSPOSED, y, **given)
    assert found.same
    assert "could hide a mistake of about" in found.summary


@pytest.mark.parametrize("name", ["TF32", "bfloat16"])
def test_narrow_operands_with_a_float32_sum(name):
    def narrowed(a):
        if name == "bfloat16":
            return a.bfloat16().float()
        return ((a.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)

    given = tensors(CONV)
    given["x"] *= 1e5  # beyond float16, which has the precision of TF32
    y = run(CONV, given | {key: narrowed(given[key]) for key in ("x", "weight")})
    found = stridelens.diff(CONV, y, **given)
    assert found.summary.startswith(f"Only rounding: rounding the operands to {name}")


def test_float32_in_place_of_float64():
    given = tensors(CONV)
    found = stridelens.diff(CONV, run(CONV, given).double(), **cast(given, torch.float64))
    assert found.summary.startswith("Only rounding: computing in float32")


@pytest.mark.parametrize("call", [CONV, TRANSPOSED])
def test_a_bias_that_was_not_given(call):
    given = tensors(call)
    y, bias = run(call, given), given.pop("bias")
    found = stridelens.diff(call, y, **given)
    assert "you add a bias that was not given" in found.summary
    assert_reproduced(found, given, y)
    assert "not the one given" in stridelens.diff(call, y, **given, bias=bias + 1).summary
    y[0, 0, 0, 0] += 0.01
    assert stridelens.diff(call, y, **given).summary.startswith("No known cause")


def test_one_value_confirms_no_fitted_number():
    x, weight = torch.arange(9.0).view(1, 1, 3, 3), torch.ones(2, 1, 3, 3)
    found = stridelens.diff("nn.Conv2d(1, 2, 3)", [[[[40]], [[40]]]], x=x, weight=weight)
    assert found.summary.startswith("No known cause")
    assert "No bias was given" in found.summary
