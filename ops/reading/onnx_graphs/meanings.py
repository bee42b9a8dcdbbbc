"""ONNX's nodes as our operators and shape rules, which say how cells and sizes flow."""

from collections.abc import Callable, Sequence
from typing import Any

from stridelens.ops.dialects import OPERATORS
from stridelens.ops.dialects.onnx.opsets import Versioned
from stridelens.ops.graph import binding
from stridelens.ops.graph.rules import FUNCTIONS, LAYERS, Rule
from stridelens.ops.graph.steps import Kind, Unclear
from stridelens.ops.graph.tensors import Tensor
from stridelens.ops.operators import signature
from stridelens.ops.operators.request import Call, Operator

from .values import Value

Attributes = dict[str, Any]
Use = tuple[Rule, list[Any], Attributes]


class Node:
    """What a meaning may ask of a node."""

    def __init__(self, inputs: Sequence[Value | None], attributes: Attributes, opset: int) -> None:
        self.inputs, self.attributes, self.opset = inputs, attributes, opset
        self.tensors = [each.tensor for each in inputs if each]

    def given(self, name: str, position: int, default: Any = None) -> Any:
        """An attribute, or the input that took its place in a later opset."""
        value = self.inputs[position] if position < len(self.inputs) else None
        if value is None:
            return self.attributes.get(name, default)
        if value.array is None:
            raise Unclear(f"its {name} cannot be told without running the model")
        return value.numbers


def _in_place(name: str) -> Callable[[Node, Value], Use]:
    return lambda node, _: (FUNCTIONS[name], node.tensors[:1], {})


def _all_inputs(node: Node, _: Value) -> Use:
    names = {1: "relu", 2: "add", 3: "where"}
    return FUNCTIONS[names[len(node.tensors)]], node.tensors, {}


def _linear(node: Node, _: Value) -> Use:
    x, weight = node.tensors[:2]
    if weight.source is not None or len(weight.sizes) != 2 or node.attributes.get("transA"):
        return FUNCTIONS["matmul"], [x, weight], {}
    features = weight.sizes[::-1] if node.attributes.get("transB") else weight.sizes
    return LAYERS["Linear"], [x], dict(zip(("in_features", "out_features"), features, strict=True))


def _batch_norm(node: Node, _: Value) -> Use:
    x, scale = node.tensors[:2]
    name = {2: "1d", 3: "1d", 4: "2d", 5: "3d"}[len(x.sizes)]
    return LAYERS[f"BatchNorm{name}"], [x], {"num_features": scale.sizes[0]}


def _reshape(node: Node, _: Value) -> Use:
    x, wanted = node.tensors[0], node.given("shape", 1)
    if not node.attributes.get("allowzero"):
        wanted = [size or x.sizes[axis] for axis, size in enumerate(wanted)]
    return FUNCTIONS["reshape"], [x, wanted], {}


def _same_cells(node: Node, output: Value) -> Use:
    return FUNCTIONS["reshape"], [node.tensors[0], output.shape], {}


def _transpose(node: Node, _: Value) -> Use:
    x = node.tensors[0]
    return (
        FUNCTIONS["permute"],
        [x, node.attributes.get("perm") or [*range(len(x.sizes))][::-1]],
        {},
    )


def _slice(node: Node, _: Value) -> Use:
    x, starts, ends = node.tensors[0], node.given("starts", 1), node.given("ends", 2)
    axes, steps = (
        node.given("axes", 3, range(len(starts))),
        node.given("steps", 4, [1] * len(starts)),
    )
    index = [slice(None)] * len(x.sizes)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if step < 1:
            raise Unclear("it runs backward")
        index[axis] = slice(*slice(start, end, step).indices(x.sizes[axis]))
    return FUNCTIONS["__getitem__"], [x, tuple(index)], {}


def _reduce(node: Node, _: Value) -> Use:
    keep = bool(node.attributes.get("keepdims", 1))
    return FUNCTIONS["mean"], [node.tensors[0], node.given("axes", 1), keep], {}


def _with_axis(name: str, default: int) -> Callable[[Node, Value], Use]:
    return lambda node, _: (
        FUNCTIONS[name],
        [node.tensors[0], node.attributes.get("axis", default)],
        {},
    )


def _blocks(name: str) -> Callable[[Node, Value], Use]:
    return lambda node, _: (FUNCTIONS[name], [node.tensors[0], node.attributes["blocksize"]], {})


def _layer_norm(node: Node, _: Value) -> Use:
    x = node.tensors[0]
    return FUNCTIONS["layer_norm"], [x, x.sizes[node.attributes.get("axis", -1) :]], {}


_MEANINGS: dict[str, Callable[[Node, Value], Use]] = {
    """Relu LeakyRelu PRelu Elu Selu Celu Gelu Mish Sigmoid HardSigmoid HardSwish Swish Softplus
    Softsign Tanh Clip Dropout Identity Cast Abs Neg Exp Log Sqrt Reciprocal Erf Floor Ceil Round
    Sign Sin Cos Not QuantizeLinear DequantizeLinear""": _in_place("relu"),
    "LRN": _in_place("local_response_norm"),
    "Add Sub Mul Div Pow Mod Sum Mean Min Max Where Equal Less Greater And Or": _all_inputs,
    "Concat": lambda node, _: (FUNCTIONS["cat"], [node.tensors, node.attributes["axis"]], {}),
    "Gemm MatMul": _linear,
    "BatchNormalization": _batch_norm,
    "LayerNormalization RMSNormalization": _layer_norm,
    "Reshape": _reshape,
    "Flatten Squeeze Unsqueeze": _same_cells,
    "Transpose": _transpose,
    "Slice": _slice,
    "ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2": _reduce,
    "Softmax LogSoftmax": _with_axis("softmax", -1),
    "DepthToSpace": _blocks("pixel_shuffle"),
    "SpaceToDepth": _blocks("pixel_unshuffle"),
}
_BY_TYPE = {name: meaning for names, meaning in _MEANINGS.items() for name in names.split()}
KINDS: dict[str, Kind] = {
    **dict.fromkeys(("ConvInteger", "QLinearConv", "DeformConv"), "conv"),
    **dict.fromkeys(("Resize", "Upsample", "MaxUnpool"), "resize"),
    **dict.fromkeys(("Sum", "Mean", "Min", "Max"), "merge"),
    **dict.fromkeys(("Split", "Gather", "Expand", "Tile", "Slice"), "reshape"),
    **dict.fromkeys(("Gemm", "MatMul", "MatMulInteger", "QLinearMatMul"), "linear"),
}


def rule_use(op_type: str, node: Node, output: Value) -> Use | None:
    """`output` is what ONNX infers."""
    if op_type not in _BY_TYPE or (op_type == "Gemm" and node.tensors[1].source is not None):
        return None
    try:
        return _BY_TYPE[op_type](node, output)
    except (Unclear, LookupError, TypeError, ValueError):
        return None


def operator_of(op_type: str) -> Operator | None:
    return OPERATORS.get(f"onnx.{op_type}")


def window_call(operator: Operator, node: Node, outputs: int) -> tuple[Call, dict[str, Tensor]]:
    """Raises Unclear, or Error as for a call that was typed."""
    given = dict(node.attributes, opset=node.opset)
    if operator.family == "Pad" and "value" in given:
        given["constant_value"] = given.pop("value")
    if operator.family == "MaxPool" and outputs == 2:
        given["return_indices"] = 1
    taken = [
        param
        for param in operator.params
        if param.kind is signature.Kind.TENSOR
        or (isinstance(param, Versioned) and node.opset >= (param.input_since or node.opset + 1))
    ]
    for position, (param, value) in enumerate(zip(taken, node.inputs, strict=False)):
        if value and param.kind is signature.Kind.TENSOR:
            given[param.name] = value.tensor
        elif value and value.shape != (0,):
            given[param.name] = node.given(param.name, position)
    return binding.bound(operator, binding.matched(operator, (), given))
