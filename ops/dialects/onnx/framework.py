"""ONNX as a framework, and how one of its operators is declared."""

from collections.abc import Callable, Mapping
from typing import Any

from stridelens.ops.compute.reductions.padding import Pad
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import params
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import (
    Kind,
    Param,
    literal,
)

from .opsets import check_opset

_SNIPPET_OPSET = 22


def _snippet(request: Request, plan: Plan) -> str:
    call = request.call
    dtype = f"np.{plan.dtype}"
    feeds = {"x": f"np.ones({plan.input_shape}, {dtype})"}
    if plan.filters:
        feeds["w"] = f"np.ones({plan.filters.weight_shape}, {dtype})"
    if plan.filters and plan.filters.bias:
        feeds["b"] = f"np.ones({plan.out_channels}, {dtype})"
    not_attributes = ["opset", "return_indices"]
    if isinstance(plan.reduction, Pad):
        feeds["pads"] = f"np.array({call.args['pads']}, np.int64)"
        feeds["constant_value"] = f"np.array({literal(plan.reduction.value)}, {dtype})"
        if call.args["axes"] is not None:
            feeds["axes"] = f"np.array({call.args['axes']}, np.int64)"
        not_attributes += feeds
    attributes = call.text(without=[*not_attributes, "bias"]).partition("(")[2][:-1]
    outputs = ["y", "indices"] if call.args.get("return_indices") else ["y"]
    node = [literal(call.operator.family), literal(list(feeds)), literal(outputs), attributes]
    lines = [
        "import numpy as np\nimport onnxruntime\nfrom onnx import helper\n",
        "feeds = {",
        *(f'    "{name}": {source},' for name, source in feeds.items()),
        "}",
        f"node = helper.make_node({', '.join(filter(None, node))})",
        "inputs = [",
        "    helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)",
        "    for k, a in feeds.items()",
        "]",
        "outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]",
        'graph = helper.make_graph([node], "layer", inputs, outputs)',
        f'opsets = [helper.make_opsetid("", {call.args["opset"] or _SNIPPET_OPSET})]',
        "model = helper.make_model_gen_version(graph, opset_imports=opsets)",
        "y = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]",
        f"print(y.shape)  # {plan.output_shape}",
    ]
    return "\n".join(lines)


ONNX = Framework(
    "ONNX",
    _snippet,
    type_error="ValidationError",
    keyword_error="ValidationError",
    value_error="InferenceError",
    shape_error="InferenceError",
    sequence=list,
    broadcasts=False,
    positional=False,
    permute="a Transpose with the perm {order}",
)
_ENDING = (
    Param("opset", Kind.INTEGER, None, "The operator set; None means the newest.", minimum=1),
    *params.ignored("name"),
)
FLOAT_OPSETS = {"float32": 1, "float64": 1, "float16": 1, "bfloat16": 22}


def node(
    name: str,
    signature: tuple[Param, ...],
    lower: Callable[[Request], Plan],
    first_opset: int = 1,
    dtypes: Mapping[str, int] = FLOAT_OPSETS,
    **traits: Any,
) -> Operator:
    """`dtypes` maps each dtype to its first opset. Inputs are declared in the node's order."""

    def checked(request: Request) -> Plan:
        check_opset(request, first_opset, dtypes)
        return lower(request)

    signature = (*signature, *_ENDING)
    return Operator(f"onnx.{name}", ONNX, name, signature, checked, functional=True, **traits)
