"""Every fix on offer makes the call valid, and the first keeps what the user meant."""

import collections
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stridelens
from stridelens.ops.compute import kernels
from stridelens.ops.compute.formats import DTYPES
from stridelens.ops.layers.layer import Layer
from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.signature import Kind
from tests.support import calls, frameworks, strategies

ODD_VALUES = [0, -1, 2, 5, 300, 2.0, 2.5, "3", "same", "causal", "edge", None, True, ()]
ODD_VALUES += [(2,), (1, 2), [2, 2], (0, 9), (3, 0, 1, 2), (1, 2, 2, 1), ((1, 0), (0, 1)), (-9, -9)]


def rejected(call, shape, **others):
    with pytest.raises(InvalidCall) as caught:
        stridelens.explain(call, shape, **others)
    return caught.value


@st.composite
def invalid_requests(draw):
    request = draw(strategies.starters())
    params = [p for p in request.operator.params if p.kind not in (Kind.TENSOR, Kind.IGNORED)]
    for param in draw(st.lists(st.sampled_from(params), max_size=3)):
        request = request.changed(**{param.name: draw(st.sampled_from(ODD_VALUES))})
    shape = draw(st.just(request.shape) | st.lists(st.integers(0, 6), min_size=1, max_size=6))
    dtypes = draw(st.just(()) | st.lists(st.sampled_from(DTYPES), max_size=2))
    return replace(request, shape=tuple(shape), dtypes=tuple(dtypes))


def assert_named(old, new, words):
    """The words must name each argument that the fix changes, and no other."""
    assert new.shape == old.shape or f"an input of {new.shape}" in words or " after " in words
    if new.operator is not old.operator:
        assert words.startswith(new.name)
        return
    names = [param.name for param in new.operator.params if param.kind is not Kind.TENSOR]
    changed = {name for name in names if repr(new[name]) != repr(old[name])}
    assert set(re.findall(r"(\w+)=", words.partition(" after ")[0])) == changed


@pytest.mark.long
def test_every_offered_fix_makes_the_call_valid():
    seen = collections.Counter()

    @settings(max_examples=3000)
    @given(invalid_requests())
    def check(request):
        try:
            Layer.of(request)
        except InvalidCall as invalid:
            seen[bool(invalid.fixes)] += 1
            for fix in invalid.fixes:
                # Through its text, as a button applies it.
                assert Problem.of(fix.request).layer().request.shape == fix.request.shape
                assert_named(request, fix.request, fix.words(request))
        except stridelens.Error as error:
            assert error.raises is None  # not covered, or past a limit

    check()
    assert seen[True] > max(1000, seen[False])


@pytest.mark.framework
@pytest.mark.parametrize("generator", [calls.torch_pool, calls.torch_pad, calls.torch_conv])
def test_fixes_run_in_pytorch(generator):
    ran = 0
    for case in calls.cases(generator, 500, seed=3):
        try:
            strategies.layer_of(case)
        except InvalidCall as invalid:
            for fix in invalid.fixes:
                request, plan = fix.request, Layer.of(fix.request).plan
                x = np.ones(case["shape"] if fix.before else request.shape, request.dtype)
                x = frameworks.run_torch(fix.before, x) if fix.before else x
                sizes = (plan.weight_shape, (plan.out_channels,)) if plan.filters else ()
                operands = (np.ones(size, request.dtype) for size in sizes)
                y = frameworks.run_torch(str(request.call), np.ascontiguousarray(x), *operands)
                assert kernels.values_of(y).shape == plan.output_shape
                ran += 1
    assert ran > 50


@pytest.mark.parametrize(
    ("call", "shape", "first"),
    [
        (
            "nn.Conv1d(1, 1, 3, dilation=4, padding=(8, 0))",
            (1, 1, 20),
            "padding=0 after F.pad(x, (8, 0))",
        ),
        (
            "nn.Conv1d(1, 1, 3, dilation=4, padding='causal')",
            (1, 1, 20),
            "padding=0 after F.pad(x, (8, 0))",
        ),
        (
            "nn.Conv2d(1, 1, 3, padding=((0, 1), (2, 0)))",
            (1, 1, 8, 8),
            "padding=0 after F.pad(x, (2, 0, 0, 1))",
        ),
        ("nn.Conv2d(1, 1, 3, 2, 'same')", (1, 1, 8, 8), "padding=0 after F.pad(x, (0, 1, 0, 1))"),
        ("nn.Conv2d(1, 1, 3, 2, 'same')", (1, 1, 9, 9), "padding=1"),
        ("nn.Conv2d(1, 1, 3, padding='SAME')", (1, 1, 9, 9), "padding=1"),
        (
            "nn.MaxPool1d(2, padding='same')",
            (1, 5),
            'padding=0 after F.pad(x, (0, 1), value=float("-inf"))',
        ),
        ('nn.MaxPool2d("3", stride=2)', (1, 8, 8), "kernel_size=3"),
        ("nn.MaxPool2d((3.0, 2), stride='2')", (1, 8, 8), "kernel_size=(3, 2) and stride=2"),
        ("nn.MaxPool2d(2, (1, 2, 3, 1))", (1, 8, 8), "stride=(2, 3)"),
        ("nn.MaxPool2d(2, ceil_mode='False')", (1, 8, 8), "ceil_mode=False"),
        ("nn.MaxPool2d(2)", (1, 2, 8, 8, 8), "nn.MaxPool3d"),
        ("nn.Conv1d(64, 32, 3)", (1, 128, 64), "the same call after x.permute(0, 2, 1)"),
        ("nn.Conv2d(3, 8, 3)", (1, 32, 32, 3), "the same call after x.permute(0, 3, 1, 2)"),
        ("nn.Conv2d(3, 8, 3)", (1, 1, 32, 32), "in_channels=1"),
        ("nn.Conv2d(1, 1, 3, 1, 1, padding_mode='edge')", (1, 8, 8), 'padding_mode="replicate"'),
        ("F.pad(x, ((0, 1), (2, 3)))", (4, 4), "pad=(2, 3, 0, 1)"),
        ("keras.layers.Conv2D(8, 5)", (1, 3, 32, 32), 'data_format="channels_first"'),
        ("keras.layers.Conv2D(8, 5)", (1, 28, 28), "an input of (1, 28, 28, 1)"),
        ("onnx.MaxPool(kernel_shape=[2, 2], strides=2)", (1, 1, 8, 8), "strides=[2, 2]"),
        ("onnx.MaxPool(kernel_shape=[2], auto_pad='SAME')", (1, 1, 8), 'auto_pad="SAME_UPPER"'),
    ],
)
def test_the_first_fix_keeps_what_was_meant(call, shape, first):
    invalid = rejected(call, shape)
    assert invalid.fixes[0].words(invalid.request) == first


def test_an_average_that_leaves_out_padding_is_not_told_to_pad_first():
    assert "F.pad" not in str(rejected("nn.AvgPool1d(2, 1, 2, count_include_pad=False)", (1, 8)))


@pytest.mark.parametrize(
    "name",
    [
        "mindspore.nn.LPPool2d",
        "paddle.nn.MaxPool2D",
        "flax.linen.Conv",
        "layers.MaxPool4D",
        "tf.nn.conv2",
    ],
)
def test_no_operator_of_another_framework_is_suggested(name):
    with pytest.raises(stridelens.Error) as error:
        stridelens.explain(f"{name}(2)", (1, 1, 8, 8))
    assert not re.search(r"Did you mean (nn|F|aclnn|onnx)", str(error.value))


def test_an_error_can_cross_to_another_process():
    invalid = rejected("nn.MaxPool2d(5)", (1, 6, 3))
    copy = pickle.loads(pickle.dumps(invalid))
    assert (str(copy), copy.raises) == (invalid.args[0], "RuntimeError")
