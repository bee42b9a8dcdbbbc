"""Differential tests against installed frameworks, on calls that are in no recording."""

import itertools
import re
import warnings

import numpy as np
import onnx
import pytest
import torch

import stridelens
from stridelens.ops.compute import gather, kernels
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.layers import reader
from stridelens.ops.porting.systems import SYSTEMS
from tests.support import calls, frameworks, onnx_tools, record, replay, strategies, systems

pytestmark = pytest.mark.framework


@pytest.mark.parametrize("name", ["torch-pool", "torch-pad", "torch-conv", "onnx"])
def test_fresh_calls(name):
    for case in record.record(name, 600, seed=1):
        replay.check_call(case)


@pytest.mark.parametrize("system", systems.LIVE)
def test_installed_systems(system):
    replay.check_system(system, record.record(f"system-{system}"))


@pytest.mark.parametrize(
    "call",
    [
        *(
            f"nn.MaxPool2d({a})"
            for a in (
                "(2,)",
                "(2, 2, 2)",
                "2, ()",
                "2, 0",
                "2.0",
                "True",
                "2, ceil_mode=1",
                "2, padding='same'",
                "2, padding=None",
                "2, dilatoin=1",
                "",
            )
        ),
        *(
            f"nn.AvgPool2d(2, {a})"
            for a in (
                "divisor_override=0",
                "divisor_override=2.0",
                "count_include_pad=0",
                "dilation=2",
            )
        ),
        *(
            f"nn.Conv2d(2, 2, {a})"
            for a in (
                "(3,)",
                "3, (2,)",
                "3, padding=-1",
                "3, padding=-1, padding_mode='reflect'",
                "0",
                "3, 0",
                "3, None",
                "3, groups=0",
                "3, padding='full'",
                "3, padding_mode='x'",
                "3.0",
            )
        ),
        "nn.Conv2d(3, 2, 3)",
        "nn.Conv2d(2, 3, 3, groups=2)",
        "nn.Conv1d(2, 2, 3)",
        "nn.LazyConv2d(4, 3, 2, groups=2)",
        "nn.LazyConv2d(3, 3, groups=3)",
        "nn.LazyConv1d(4, 3)",
        "nn.LazyConv3d(4, 1)",
        "nn.LazyConvTranspose2d(4, 3, 2, 1, 1)",
        "F.pad(x, (1, 0), value=-1e39)",
        "F.pad(x, (-1, 0), value=-1e39)",
        *(
            f"nn.ConvTranspose2d(2, 2, 3, {a})"
            for a in ("padding='same'", "padding_mode='reflect'", "output_padding=-1")
        ),
        *(
            f"nn.ConvTranspose2d(2, 2, 3, 2)(x, output_size={a})"
            for a in ("(20, 20)", "(11,)", "11", "(1, 2, 11, 12)")
        ),
        *(
            f"F.pad(x, {a})"
            for a in (
                "(1,)",
                "1",
                "()",
                "(1, 1) * 5",
                "(1, 1), 'x'",
                "(-5, 0)",
                "(-6, 3)",
                "(1, 1), value='a'",
                "(1, 1), 'circular'",
            )
        ),
        "nn.CircularPad1d(1)",
        "nn.ZeroPad2d((1, 1))",
    ],
)
def test_odd_arguments_fare_as_in_pytorch(call):
    shape = (1, 2, 5, 5)
    try:
        with warnings.catch_warnings(action="ignore"):
            names = {"nn": torch.nn, "F": torch.nn.functional, "x": torch.zeros(shape)}
            result = eval(call, names)
            expected = tuple((result(names["x"]) if callable(result) else result).shape)
    except Exception as error:
        expected = type(error).__name__
    try:
        actual = stridelens.explain(call, shape).output_shape
    except stridelens.Error as error:
        actual = error.raises
    assert actual == expected


@pytest.mark.parametrize("generator", [calls.torch_pool, calls.torch_conv, calls.torch_pad])
def test_live_layers_and_their_printed_form(generator):
    for case, layer in strategies.accepted(generator, 150):
        if case["call"].startswith("nn.") and "output_size" not in case["call"]:
            module = eval(case["call"], {"nn": torch.nn})
            forms = [module] if "AvgPool" in case["call"] else [module, f"(0): {module}"]
            for form in forms:
                explained = stridelens.explain(form, torch.Size(case["shape"]))
                assert explained.output_shape == layer.plan.output_shape


def test_a_live_layer_brings_its_parameters_and_may_stand_in_a_container():
    layer, x = torch.nn.Conv2d(np.int64(2), 3, 3), torch.randn(1, 2, 8, 8)
    np.testing.assert_allclose(
        stridelens.explain(layer, x.shape).run(x), layer(x).detach(), atol=1e-5
    )
    model = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.AvgPool2d(3, 2, ceil_mode=True))
    assert stridelens.explain(model, x.shape).output_shape == model(x).shape


def _conformance_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    wanted = ("MaxPool", "AveragePool", "Conv", "ConvTranspose", "Pad")
    return [
        c for c in cases if len(c.model.graph.node) == 1 and c.model.graph.node[0].op_type in wanted
    ]


def test_onnx_conformance_cases():
    cases = _conformance_cases()
    assert len(cases) >= 71
    for case in cases:
        (node,), ((inputs, outputs),) = case.model.graph.node, case.data_sets
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        attributes = {k: v.decode() if isinstance(v, bytes) else v for k, v in attributes.items()}
        x, *others = inputs
        if node.op_type == "Pad":
            given = [
                role
                for role, name in zip(
                    ("pads", "constant_value", "axes"), node.input[1:], strict=False
                )
                if name
            ]
            attributes |= {role: value.tolist() for role, value in zip(given, others, strict=True)}
            others = []
        call = calls.written(
            "helper.make_node", repr(node.op_type), ["x"], list(node.output), **attributes
        )
        result = stridelens.explain(call, x.shape, weight=others[0].shape if others else None).run(
            x, *others
        )
        for actual, expected in zip(result if len(outputs) > 1 else [result], outputs, strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case.name
            np.testing.assert_allclose(actual, expected, case.rtol, 1e-6, err_msg=case.name)


@pytest.mark.parametrize("value", [-1e9, 65504, 65505, 7e4, float("-inf")])
def test_a_pad_value_must_fit_in_float16(value):
    call = f"F.pad(x, (1, 0), value=float('{value}'))"
    case = {"call": call, "shape": (1, 2), "dtype": "float16"}
    replay.check_call(
        case | record.outcome(lambda: frameworks.run_torch(call, **calls.tensors(case)))
    )


def test_the_opset_warning_names_the_shape_that_onnx_declares():
    call = "onnx.MaxPool(kernel_shape=[13, 13], strides=[15, 15], pads=[2, 4, 2, 4], ceil_mode=1)"
    x = np.zeros((1, 1, 144, 4090), np.float32)
    declared = onnx_tools.inferred_shape(call, x, opset=21)
    assert f"declares {declared}" in stridelens.explain(f"{call[:-1]}, opset=21)", x.shape).summary
    assert stridelens.explain(call, x.shape).output_shape == onnx_tools.inferred_shape(call, x)


@pytest.mark.parametrize("transposed", [False, True])
def test_ascend_two_sided_padding_is_the_documented_rule(transposed):
    rng = np.random.default_rng(0)
    x, w = (
        rng.standard_normal((1, 2, 6, 7), np.float32),
        rng.standard_normal((2, 2, 3, 3), np.float32),
    )
    call = f"aclnnConvolution(x, w, None, [2, 2], [0, 1, 2, 1], [1, 1], {transposed})"
    steps = (
        ["F.conv_transpose2d(x, w, stride=2)", "F.pad(x, (-2, -1, 0, -1))"]
        if transposed
        else ["F.pad(x, (2, 1, 0, 1))", "F.conv2d(x, w, stride=2)"]
    )
    expected = frameworks.run_torch(steps[1], frameworks.run_torch(steps[0], x, w), w)
    np.testing.assert_allclose(
        stridelens.explain(call, x.shape, weight=w.shape).run(x, w), expected, atol=1e-5
    )


def test_ascend_tbc_is_pytorchs_conv_tbc():
    x, w, b = torch.randn(9, 2, 3), torch.randn(4, 3, 5), torch.randn(5)
    ours = stridelens.explain("aclnnConvTbc(x, w, b, 2)", x.shape, weight=w.shape).run(x, w, b)
    np.testing.assert_allclose(ours, torch.conv_tbc(x, w, b, 2), atol=1e-5)


@pytest.mark.parametrize("mode", ["zeros", "reflect", "replicate", "circular"])
def test_the_pad_in_the_note_on_same_gives_the_layers_values(mode):
    call = f"nn.Conv2d(1, 1, (4, 3), padding='same', padding_mode='{mode}', bias=False)"
    x, w = (np.random.default_rng(0).normal(size=(1, 1, *size)) for size in ((6, 7), (4, 3)))
    pad = re.search(r"F\.pad\(.*\)(?=, last)", stridelens.explain(call, x.shape).summary)[0]
    np.testing.assert_allclose(
        frameworks.run_torch(f"F.conv2d({pad}, w)", x, w), frameworks.run_torch(call, x, w)
    )


@pytest.mark.parametrize("kind", ["AveragePool(", "AveragePool(count_include_pad=1, ", "MaxPool("])
def test_dilated_same_pools_are_the_runtimes_whole_and_window_by_window(kind):
    compared, cut = 0, 0
    for size, kernel, stride, dilation, side, ceil_mode in itertools.product(
        (3, 4, 10, 15), (2, 3), (2, 3, 5), (2, 3), ("UPPER", "LOWER"), (0, 1)
    ):
        call = (
            f"onnx.{kind}kernel_shape=[2, {kernel}], strides=[1, {stride}], "
            f"dilations=[1, {dilation}], auto_pad='SAME_{side}', ceil_mode={ceil_mode})"
        )
        layer = reader.read(call, (1, 1, 3, size))
        x = Tensors(layer.plan, "random").whole_input()
        row = next(r for r in stridelens.compare(call, x.shape) if r.system == "onnxruntime")
        try:
            real = onnx_tools.run(call, x)
        except Exception:
            assert row.output_shape is None or 0 in row.output_shape, call
            continue
        assert row.output_shape == real.shape, call
        if not real.size:
            continue
        plan = SYSTEMS["onnxruntime"].apply(layer.plan, layer.request)
        windows = gather.evaluate(Tensors(plan, "random"), 0, 0, list(map(np.arange, plan.counts)))
        for ours in (kernels.run(plan, x), windows.values.reshape(real.shape)):
            np.testing.assert_allclose(ours, real, 1e-5, 1e-5, err_msg=call)
        if row.agrees:
            np.testing.assert_allclose(onnx_tools.specified(call, x), real, 1e-5, 1e-5)
        compared, cut = compared + 1, cut + ("cut short" in row.note)
    assert compared > 100 and bool(cut) == kind.startswith("Average")
