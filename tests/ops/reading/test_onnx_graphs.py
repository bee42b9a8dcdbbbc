"""ONNX models, beside the shapes that ONNX Runtime computes."""

import contextlib
import random
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as runtime
import pytest

import stridelens
from stridelens.ops.base.errors import Error
from stridelens.ops.reading.onnx_graphs import tracing

pytestmark = pytest.mark.framework

LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))
UNET = """
    w = ConstantOfShape(size)
    a = Conv<pads = [1, 1, 1, 1]>(x, w)
    b = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a)
    c = Resize(b, , twice)
    y = Concat<axis = 1>(a, c)
"""
FLATTENING = """
    a = Pad<mode = "reflect">(x, sides)
    b = Slice(a, one, huge, minus, two)
    s = Shape<end = 1>(b)
    t = Concat<axis = 0>(s, minus)
    c = Transpose<perm = [0, 2, 3, 1]>(b)
    d = Resize<mode = "cubic">(b, , twice)
    e, f = Split<axis = 0, num_outputs = 2>(d)
    g = ReduceMean<keepdims = 0>(f, two)
    y = Reshape(c, t)
"""
CONSTANTS = """
    int64[4] size = {4, 3, 3, 3}, float[4] twice = {1, 1, 2, 2}, int64[1] minus = {-1},
    int64[8] sides = {0, 0, 1, 2, 0, 0, 0, 1}, int64[1] one = {1}, int64[1] two = {2},
    int64[1] huge = {9223372036854775807}, int64[2] rows = {5, 7}
"""


def model_of(nodes, declared="N, 3, H, W"):
    header = '<ir_version: 9, opset_import: ["" : 18, "mine" : 1]>'
    return onnx.parser.parse_model(
        f"{header} g (float[{declared}] x) => (float[] y) <{CONSTANTS}> {{ {nodes} }}"
    )


def in_runtime(model, shape):
    """The shape of each node's first output, by the node's name."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=n.output[0]) for n in model.graph.node)
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = runtime.InferenceSession(model.SerializeToString(), options)
    outputs = session.run(None, {session.get_inputs()[0].name: np.ones(shape, np.float32)})
    pairs = zip(model.graph.node, outputs, strict=True)
    return {(n.name or n.output[0]).replace("/", "."): y.shape for n, y in pairs}


def check(model, shape):
    traced = tracing.network(model, shape)
    real = in_runtime(model, traced.input_shape)
    assert traced.steps and traced.failure is None
    assert [s.output_shape for s in traced.steps] == [real[s.name] for s in traced.steps]
    return traced


def test_the_light_models_of_the_onnx_package():
    assert len(LIGHT) == 9
    for path in LIGHT:
        model = tracing.parsed(path.read_bytes())
        inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
        shapes = {
            each.name: tuple(dim.dim_value for dim in each.type.tensor_type.shape.dim)
            for each in (*inferred.value_info, *inferred.output)
        }
        expected = {n.name or n.output[0]: shapes[n.output[0]] for n in model.graph.node}
        traced = tracing.network(model, None)
        assert traced.output_shape == shapes[model.graph.output[0].name]
        assert [s.output_shape for s in traced.steps] == [expected[s.name] for s in traced.steps]
        convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
        assert len(convolutions) == sum(s.kind == "conv" and bool(s.plan) for s in traced.steps)


@pytest.mark.parametrize("nodes", [UNET, FLATTENING], ids=["unet", "flattening"])
@pytest.mark.parametrize("shape", [(2, 3, 8, 12), (4, 3, 6, 10)])
def test_open_axes_come_from_the_shape(nodes, shape):
    assert not check(model_of(nodes), shape).notes


@pytest.mark.parametrize(
    ("nodes", "kind"),
    [
        (UNET, "merge"),
        ("y = Reshape(x, rows)", "reshape"),
        ("w = ConstantOfShape(rows) a = Flatten(x) y = Gemm(a, w)", "linear"),
        ("a = Concat<axis = 1>(x, x) w = ConstantOfShape(size) y = Conv(a, w)", "conv"),
    ],
)
def test_what_the_runtime_rejects_fails(nodes, kind):
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        in_runtime(model_of(nodes), (1, 3, 9, 8))
    failure = tracing.network(model_of(nodes), (1, 3, 9, 8)).failure
    assert failure.kind == kind and "Sizes of tensors" not in failure.fault.message


@pytest.mark.parametrize("node", ["a = NonZero(x)", "a = mine.Thing(x)"])
def test_an_unknown_node_is_no_failure_and_can_be_supplied(node):
    model = model_of(f"{node} y = Transpose(a)")
    traced = tracing.network(model, (1, 3, 4, 4))
    assert traced.steps[0].unknown and (traced.output_shape, traced.failure) == (None, None)
    assert tracing.network(model, (1, 3, 4, 4), {"a": (4, 9)}).output_shape == (9, 4)


def test_what_the_file_leaves_open_or_fixes_is_said():
    with pytest.raises(Error, match=r"as \(N, 3, H, W\)"):
        tracing.network(model_of(UNET), None)
    assert "assumed to be 1" in check(model_of(UNET, "N, 3, 8, 8"), None).notes[0]
    assert "fixes the input" in tracing.network(model_of(UNET, "1, 3, 8, 8"), (1, 3, 4, 4)).notes[0]


def test_external_data_is_not_read(tmp_path, monkeypatch):
    model = model_of("y = Tile(x, size)")
    for tensor in model.graph.initializer:
        tensor.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
        )
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    monkeypatch.chdir(tmp_path)
    traced = tracing.network(tracing.parsed((tmp_path / "m.onnx").read_bytes()), (1, 3, 4, 4))
    assert traced.output_shape is None and traced.steps[0].unknown


def test_a_damaged_file_gives_a_network_or_an_error():
    dice, traced = random.Random(0), 0
    for nodes in [UNET, FLATTENING] * 400:
        content = bytearray(model_of(nodes).SerializeToString())
        for _ in range(dice.randint(1, 3)):
            content[dice.randrange(len(content))] = dice.choice(
                [0, 1, 2, 7, 127, dice.randrange(256)]
            )
        with contextlib.suppress(Error):
            traced += bool(tracing.network(tracing.parsed(bytes(content)), (2, 3, 8, 8)))
    assert traced > 50


def test_trace_takes_a_path_or_a_model(tmp_path):
    model = model_of(UNET)
    onnx.save(model, tmp_path / "unet.onnx")
    for given in (model, tmp_path / "unet.onnx"):
        traced = stridelens.trace(given, (1, 3, 8, 8))
        assert traced.output_shape == in_runtime(model, (1, 3, 8, 8))["y"]
    (tmp_path / "text.onnx").write_text("not a model")
    with pytest.raises(Error, match=r"text\.onnx: This is not an ONNX model"):
        stridelens.trace(tmp_path / "text.onnx")


SMALL = """
    float[3] three = {1, 1, 1}, float[2] pair = {1, 1}, float[1] zero = {0}, float half = {0.5},
    float[2, 1, 1] slopes = {1, 1}, uint8 point = {0}, uint8[1, 2, 1, 1] narrow = {1, 1},
    uint8[1, 3, 1, 1] wide = {1, 1, 1}, float top = {6}, int64 columns = {3},
"""
QUANTISED = "q = QuantizeLinear(x, half, point)"
QLINEAR = QUANTISED + " y = QLinearConv(q, half, point, {}, half, point, half, point)"


def small_model(nodes, opset=18, functions=""):
    header = f'<ir_version: 9, opset_import: ["" : {opset}, "mine" : 1]>'
    graph = f"g (float[1, 3, 8, 8] x) => (y) <{SMALL} {CONSTANTS}> {{ {nodes} }}"
    return onnx.parser.parse_model(f"{header} {graph} {functions}")


@pytest.mark.parametrize(
    "nodes",
    [
        QLINEAR.format("narrow"),
        f"{QUANTISED} y = ConvInteger(q, narrow)",
        "y = InstanceNormalization(x, pair, pair)",
        "y = PRelu(x, slopes)",
    ],
)
def test_wrong_channels_fail_as_in_the_runtime(nodes):
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        in_runtime(small_model(nodes), (1, 3, 8, 8))
    assert stridelens.trace(small_model(nodes)).verdict == "fails"


HALVE = '<domain: "mine", opset_import: ["" : 18]> Halve (a) => (b) {\n'
HALVE += "b = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a) }"
BY_SIZE = """
    n = Size(x)  m = Div(n, columns)  f = Cast<to = 1>(m)  r = Pow(f, half)  c = Ceil(r)
    k = Clip(c, half, top)  i = Cast<to = 7>(k)  v = Reshape(i, one)
    t = Concat<axis = 0>(v, minus)  y = Reshape(x, t)
"""


@pytest.mark.parametrize(
    ("nodes", "opset", "field"),
    [
        (QLINEAR.format("wide"), 18, (1, 1)),
        ("y = Pad(x, sides, zero)", 18, (1, 1)),
        ('y = MaxPool<kernel_shape = [2, 2], auto_pad = "">(x)', 18, (2, 2)),
        ("y = mine.Halve(x)", 18, (2, 2)),
        (BY_SIZE, 18, None),
        (
            "a = MaxPool<kernel_shape = [2, 2]>(x) y = InstanceNormalization(a, three, three)",
            18,
            (8, 8),
        ),
        ("a = MaxPool<kernel_shape = [2, 2]>(x) y = Resize(a, twice)", 10, (2, 2)),
    ],
)
def test_what_the_runtime_runs_fits_and_keeps_its_field(nodes, opset, field):
    model = small_model(nodes, opset, HALVE if "Halve" in nodes else "")
    found = stridelens.trace(model)
    assert (found.verdict, found.steps[-1].field) == ("fits", field)
    assert found.output_shape == in_runtime(model, (1, 3, 8, 8))["y"]


def test_a_numbered_node_is_named_after_its_module():
    model = small_model("[node_relu_3] a = Relu(x) [node_add_4] y = Add(a, x)")
    scopes = (["", "block", "block.act", "relu"], ["", "block", "add"])
    classes = (
        ["Net", "Block", "torch.nn.modules.activation.ReLU", "aten.relu"],
        ["Net", "Block", "aten.add"],
    )
    for node, scope, kinds in zip(model.graph.node, scopes, classes, strict=True):
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=repr(scope))
        node.metadata_props.add(key="pkg.torch.onnx.class_hierarchy", value=repr(kinds))
    assert [step.name for step in stridelens.trace(model).steps] == ["block.act", "block.add"]
