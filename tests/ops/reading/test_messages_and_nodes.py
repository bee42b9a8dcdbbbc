"""Pastes that are no code: PyTorch's messages and ONNX's printed nodes, made by the real tools."""

import traceback

import onnx
import pytest
import torch

import stridelens

pytestmark = pytest.mark.framework

nn, ones = torch.nn, torch.ones
MESSAGES = {
    "channels": (lambda: nn.Conv1d(64, 32, 3)(ones(1, 128, 64)), ("128", "64")),
    "groups": (lambda: nn.Conv2d(6, 4, 3, groups=2)(ones(1, 4, 9, 9)), ("4", "6")),
    "transposed": (lambda: nn.ConvTranspose2d(6, 4, 3)(ones(1, 5, 9, 9)), ("5", "6")),
    "kernel": (lambda: nn.Conv2d(1, 1, (3, 7))(ones(1, 1, 9, 5)), ("7", "5")),
    "pool": (lambda: nn.MaxPool2d(2)(ones(1, 512, 1, 3)), ("1 × 3",)),
    "rank": (lambda: nn.Conv2d(1, 1, 1)(ones(28, 29)), ("(28, 29)", "unsqueeze")),
    "linear": (lambda: nn.Linear(18, 10)(ones(4, 72)), ("in_features=72", "18")),
    "cat": (lambda: torch.cat([ones(1, 124), ones(1, 125)]), ("125 → 62 → 124",)),
    "add": (lambda: ones(2, 7) + ones(2, 4), ("7 and 4 in dimension 1",)),
    "view": (lambda: ones(576).view(-1, 400), ("a multiple of 400", "576")),
    "norm": (lambda: nn.BatchNorm2d(8)(ones(2, 5, 3, 3)), ("num_features=5",)),
    "padding": (lambda: nn.MaxPool2d(3, padding=2)(ones(1, 9, 9)), ("at most 1",)),
}


@pytest.mark.parametrize(("run", "facts"), MESSAGES.values(), ids=MESSAGES)
def test_a_message_alone_or_in_its_traceback_is_explained(run, facts):
    with pytest.raises(RuntimeError) as real:
        run()
    frames = traceback.format_exception(real.value)
    whole = "".join(each for each in frames if __file__ not in each)
    for text in (str(real.value), frames[-1], whole):
        with pytest.raises(stridelens.Error) as ours:
            stridelens.explain(text)
        assert ours.value.raises == "RuntimeError"
        assert all(fact in str(ours.value) for fact in facts), ours.value
        traced = stridelens.trace(text)
        assert traced.to_dict()["failure"]["message"] in str(real.value)
        assert "message" in traced.summary and "None" not in traced.summary


def test_code_beside_a_message_is_read_instead():
    said = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x72 and 18x10)"
    for code in ("nn.MaxPool2d(2)", "F.max_pool2d(x, 2)"):
        assert stridelens.explain(f"{code}\n{said}", (1, 1, 8, 8)).output_shape == (1, 1, 4, 4)


PRINTERS = {
    "protobuf": str,
    "in a graph": lambda node: str(onnx.helper.make_graph([node], "g", [], [])),
    "printer": lambda node: onnx.printer.to_text(node),
    "printable": lambda node: onnx.helper.printable_node(node),
}
NODES = [
    ("MaxPool", {"kernel_shape": [3, 2], "strides": [2, 3], "ceil_mode": 1}),
    ("AveragePool", {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_LOWER"}),
    ("Conv", {"pads": [0, 1, 2, 3], "dilations": [2, 1], "group": 1}),
    ("GlobalAveragePool", {}),
]


@pytest.mark.parametrize("printed", PRINTERS.values(), ids=PRINTERS)
@pytest.mark.parametrize(("op_type", "attributes"), NODES)
def test_a_node_reads_the_same_however_it_is_printed(printed, op_type, attributes):
    shapes = {"/a/x.1": (1, 3, 9, 10), **({"w": (4, 3, 3, 3)} if op_type == "Conv" else {})}
    node = onnx.helper.make_node(op_type, list(shapes), ["y"], "/a/b", **attributes)
    types = {name: onnx.helper.make_tensor_type_proto(1, shape) for name, shape in shapes.items()}
    (kind,) = onnx.shape_inference.infer_node_outputs(
        onnx.defs.get_schema(op_type), node, types
    ).values()
    explained = stridelens.explain(printed(node), shapes["/a/x.1"], weight=shapes.get("w"))
    assert list(explained.output_shape) == [dim.dim_value for dim in kind.tensor_type.shape.dim]


def test_a_line_of_torch_onnxs_verbose_output():
    line = (
        "%/pool/MaxPool_output_0 : Float(1, 3, 4, 4, strides=[48, 16, 4, 1], device=cpu) = "
        'onnx::MaxPool[ceil_mode=0, kernel_shape=[2, 2], strides=[2, 2], onnx_name="/pool/MaxPool"]'
        "(%input), scope: Net::/torch.nn.modules.pooling.MaxPool2d::pool"
    )
    assert stridelens.explain(line, (1, 3, 9, 9)).output_shape == (1, 3, 4, 4)
