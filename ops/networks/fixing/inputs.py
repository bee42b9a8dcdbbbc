"""Proposals for another input, and the edit that keeps an input written in the text in step."""

import ast
import math
from collections.abc import Iterator, Sequence

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.faults import Typed, WrongInput, WrongSize
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import INPUT
from stridelens.ops.interpreter.values import Fault
from stridelens.ops.networks import failure_facts, lineage
from stridelens.ops.networks.edits import Edit
from stridelens.ops.operators.changes import replaced
from stridelens.ops.operators.invalid_calls import InvalidCall

from .code import Code, last_name
from .proposal import Proposal, Strategy

_MAKERS = ("randn", "rand", "zeros", "ones", "empty", "Input", "InputLayer")
_KEYWORDS = ("input_shape", "input_size", "batch_input_shape")


def _written_shapes(code: Code) -> Iterator[Sequence[ast.expr]]:
    """Leaves out what a class builds for itself, such as a probe that measures its features."""
    for node in code.nodes:
        if not isinstance(node, ast.Call) or code.class_of(node):
            continue
        makes = last_name(node.func) in _MAKERS
        values = [each.value for each in node.keywords if makes or each.arg in _KEYWORDS]
        if makes:
            yield node.args
            values += node.args[:1]
        yield from (each.elts for each in values if isinstance(each, ast.Tuple | ast.List))


def _edits(code: Code, old: Shape, new: Shape) -> Iterator[Edit]:
    for nodes in _written_shapes(code):
        unwritten = len(old) - len(nodes)
        if not nodes or unwritten not in (0, 1) or old[:unwritten] != new[:unwritten]:
            continue
        pairs = list(zip(nodes, old[unwritten:], strict=True))
        if any(isinstance(n, ast.Constant) and n.value not in (size, None) for n, size in pairs):
            continue
        if len(old) == len(new):
            sizes = zip(pairs, new[unwritten:], strict=True)
            yield from filter(None, (code.replace(n, str(b)) for (n, a), b in sizes if a != b))
        elif (first := code.source.span(nodes[0])) and (last := code.source.span(nodes[-1])):
            yield Edit(first._replace(end=last.end), ", ".join(map(str, new[unwritten:])))


def of_shape(code: Code | None, network: Network, shape: Shape) -> Proposal:
    edits = tuple(_edits(code, network.input_shape or (), shape)) if code else ()
    return Proposal(Strategy.INPUT, f"use an input of {shape}", edits, shape)


def other_layouts(network: Network, step: Step, fault: Fault | None) -> Iterator[Shape]:
    """Inputs with the channels or the dimensions that the first layer asks for."""
    shape = network.input_shape
    if not shape or step.input_shapes[:1] != (shape,):
        return
    if isinstance(fault, WrongSize) and lineage.maker_of(network, step, 0, fault.dim) == INPUT:
        if failure_facts.lacks_flatten(network, step):
            yield (shape[0], math.prod(shape[1:]))
        elif step.request and len(shape) == step.request.rank + 1:
            yield (shape[0], fault.expected, *shape[1:])
        elif fault.dim == 1 and len(shape) > 2 and shape[-1] == fault.expected:
            yield (shape[0], shape[-1], *shape[1:-1])
        else:
            yield replaced(shape, fault.dim, fault.expected)
    elif isinstance(fault, WrongInput) and len(fault.declared) == len(shape):
        yield tuple(wanted or size for wanted, size in zip(fault.declared, shape, strict=True))
    elif isinstance(fault, Typed):
        return
    elif isinstance(step.error, InvalidCall):
        yield from (each.request.shape for each in step.error.candidates if not each.before)
    else:
        yield (1, *shape)
