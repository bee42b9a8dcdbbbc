"""One layer's formulas, for every family of operators, against its plan at many sizes."""

from dataclasses import replace

import pytest

import stridelens
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.layers import editing, formulas
from stridelens.ops.symbolic import printing
from tests.support import calls, mindspore_calls, placed_calls

GENERATORS = (
    *(calls.torch_pool, calls.torch_pad, calls.torch_conv, calls.mindspore_conv),
    *(calls.keras_layer, calls.tensorflow_layer, calls.onnx_node, *placed_calls.GENERATORS),
    *mindspore_calls.GENERATORS,
)


def check(request):
    """How many sizes its formulas were right at."""
    axes, dice, count = formulas.axes_of(request), calls.Dice(str(request.call)), 0
    found = axes.written(formulas.formulas(request) or (), printing.PYTHON)
    for turn in range(24 if found else 0):
        point = {dim: dice.randint(1, (4, 12, 40, 3000)[turn % 4]) for dim in axes.given}
        point = point if turn else axes.given
        try:
            plan = request.operator.lower(replace(request, shape=axes.shape_at(point)))
        except stridelens.Error:
            continue
        named = {axes.names[dim]: size for dim, size in point.items()}
        assert tuple(eval(each, dict(named)) for each in found) == plan.output_shape, request.call
        count += 1
    return count


@pytest.mark.parametrize("generator", GENERATORS)
def test_random_calls(generator):
    counts = []
    for case in calls.cases(generator, 25):
        takes_weight = not case["call"].startswith(("keras", "nn."))
        try:
            weight = case.get("weight") if takes_weight else None
            explained = stridelens.explain(case["call"], case["shape"], weight=weight)
        except stridelens.Error:
            continue
        counts.append(check(explained._layer.request))
    assert sum(map(bool, counts)) >= max(5, 0.8 * len(counts))


def test_the_example_of_every_operator():
    for name, operator in OPERATORS.items():
        assert check(editing.starter(operator, 2)), name


def test_ceil_mode_drops_the_window_that_starts_in_the_padding():
    found = stridelens.explain("nn.MaxPool1d(2, 2, 1, ceil_mode=True)", (1, 1, 5)).formulas
    # PyTorch's own lengths. Rounding up alone would give 2, 2, 3, 3, 4, 4.
    assert [eval(found[2], {"L": n}) for n in range(1, 7)] == [1, 2, 2, 3, 3, 4]
