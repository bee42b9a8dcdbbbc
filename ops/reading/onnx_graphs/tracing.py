"""The network of an ONNX model."""

from dataclasses import replace
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.graph import Graph, Supplied
from stridelens.ops.graph.steps import Network
from stridelens.ops.graph.tensors import Tensor
from stridelens.ops.symbolic import sizes as symbolic

from . import costs, nodes, values
from .values import Value


def parsed(content: bytes) -> Any:
    model = onnx.ModelProto()
    try:
        model.ParseFromString(content)
    except DecodeError:
        raise Error("This is not an ONNX model, or it is cut short. Export it again.") from None
    return model


def without_weights(model: Any) -> bytes:
    """The file with only the shapes of its large tensors, which is all that tracing reads."""
    constants = (
        each.t for node in model.graph.node for each in node.attribute if each.HasField("t")
    )
    for tensor in (*model.graph.initializer, *constants):
        if not values.is_small(tuple(tensor.dims)):
            bare = onnx.TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
            tensor.CopyFrom(bare)
    return bytes(model.SerializeToString())


def _shown(sizes: list[int | str]) -> str:
    return f"({', '.join(str(size)[:30] or '?' for size in sizes)})"


def _fixed_sizes(declared: Any) -> dict[int, int]:
    """Those that the file gives as numbers, by dimension."""
    return {dim: n for dim, n in enumerate(values.sizes(declared.type) or ()) if isinstance(n, int)}


def _changed_dims(declared: Any, shape: Shape) -> list[int]:
    """Where the shape departs from a fixed size. A formula does, since it stands for any size."""
    fixed = _fixed_sizes(declared).items()
    return [dim for dim, size in fixed if symbolic.is_symbolic(shape[dim]) or shape[dim] != size]


def _input_shape(notes: list[str], declared: Any, shape: Shape | None) -> Shape:
    sizes, name = values.sizes(declared.type), excerpt(str(declared.name))
    if shape is None:
        if sizes is None or any(isinstance(size, str) for size in sizes[1:]):
            left_open = f"as {_shown(sizes)}" if sizes else "with no shape"
            raise Error(f"The file declares the input {name} {left_open}. Give its whole shape.")
        if sizes and isinstance(sizes[0], str):
            notes.append("The file leaves the batch size open; it is assumed to be 1.")
        return tuple(size if isinstance(size, int) else 1 for size in sizes)
    if sizes is not None and len(sizes) != len(shape):
        raise Error(
            f"The file declares the input {name} as {_shown(sizes)}. Give {len(sizes)} sizes."
        )
    if _changed_dims(declared, symbolic.plain(shape)):
        notes.append(
            f"The file fixes the input at {_shown(sizes or [])}, "
            f"so a runtime rejects {shape} until the model is exported for it."
        )
    return shape


def _inputs(
    graph: Graph, notes: list[str], declared: list[Any], shape: Shape | None
) -> dict[str, Value]:
    """`shape` is the first one's. Another takes the sizes of the axes that it names alike."""
    if not declared:
        raise Error("This ONNX model has no graph with an input. Export it again.")
    first = _input_shape(notes, declared[0], shape)
    symbols = dict(zip(values.sizes(declared[0].type) or (), first, strict=False))
    found = {}
    for each in declared:
        sizes = values.sizes(each.type)
        known = [size if isinstance(size, int) else symbols.get(size or -1) for size in sizes or ()]
        whole = tuple(size for size in known if size is not None)
        own = whole if sizes is not None and len(whole) == len(sizes) else None
        if each is not declared[0]:
            notes.append(f"The input {excerpt(str(each.name))} is {own or 'of no known shape'}.")
        tensor = graph.input(first if each is declared[0] else own)
        found[each.name] = Value(tensor, each.type.tensor_type.elem_type)
    return found


def _inlined(model: Any) -> Any:
    """With the nodes of its own functions in place of their calls."""
    sizes: dict[tuple[str, str], int] = {}
    for _ in range(limits.NESTING.most if model.functions else 0):  # a cycle grows past the limit
        for each in model.functions:
            count = 1 + sum(sizes.get((node.domain, node.op_type), 1) for node in each.node)
            limits.MODEL_STEPS.check(sizes.setdefault((each.domain, each.name), count))
            sizes[each.domain, each.name] = count
    if not sizes:
        return model
    limits.MODEL_STEPS.check(sum(sizes.get((n.domain, n.op_type), 1) for n in model.graph.node))
    try:
        return onnx.inliner.inline_local_functions(model)
    except (RuntimeError, ValueError, onnx.checker.ValidationError):
        return model  # the calls are then unknown steps


def network(model: Any, shape: Shape | None, supplied: Supplied | None = None) -> Network:
    model = _inlined(model)
    limits.MODEL_STEPS.check(len(model.graph.node))
    graph, notes = Graph(supplied), list[str]()
    edges = {each.name: values.stored(each) for each in model.graph.initializer}
    for sparse in model.graph.sparse_initializer:
        edges[sparse.values.name] = Value(Tensor(tuple(sparse.dims)), sparse.values.data_type)
    edges = {name: costs.as_weight(value) for name, value in edges.items()}
    declared = [each for each in model.graph.input if each.name not in edges]
    edges |= _inputs(graph, notes, declared, shape)
    own, *others = graph.input_shapes
    varies_alone = not _changed_dims(declared[0], own or ()) and not symbolic.is_symbolic(others)
    opset = next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), 0)
    if not 0 < opset <= onnx.defs.onnx_opset_version():
        raise Error(
            f"The model names opset {opset}, and the installed onnx knows 1 to "
            f"{onnx.defs.onnx_opset_version()}. Export it for one of those, or update onnx."
        )
    for node in model.graph.node:
        if missing := [name for name in node.input if name and name not in edges]:
            raise Error(
                f"A node reads {excerpt(str(missing[0]))}, which no earlier node makes. "
                "Check the file with onnx.checker."
            )
        outputs = nodes.add(
            graph, node, [edges.get(name) if name else None for name in node.input], opset
        )
        edges.update(zip(node.output, outputs, strict=False))
    results = [edges[each.name].tensor for each in model.graph.output if each.name in edges]
    traced = graph.network(results, notes, "ONNX")
    return replace(traced, fixed_dims=tuple(_fixed_sizes(declared[0])), varies_alone=varies_alone)
