"""A size that the user left open, as in `nn.Linear(?, 10)`, and the number that belongs there."""

import ast
import math
import re
from dataclasses import replace

from stridelens.ops.graph.faults import Placeholder
from stridelens.ops.graph.steps import Kind, Network, Step

from . import definitions
from .code import Code, argument, call_of

_OF_LAST_AXIS = ("in_features", "input_size", "normalized_shape", "embed_dim", "d_model")
_OF_CHANNELS = ("in_channels", "num_features", "num_channels")


def open_size(code: Code, node: ast.expr | None) -> ast.expr | None:
    """The ?, the dots, the None or the words that this argument stands for, if it does."""
    if node is None:
        return None
    origin = definitions.origin(code, node)
    if isinstance(origin, ast.Constant):
        return origin if origin.value in (None, ...) or isinstance(origin.value, str) else None
    return origin if isinstance(origin, ast.Name) and not code.text(origin).strip("?") else None


def open_sample_size(code: Code, step: Step) -> ast.expr | None:
    """The second of two sizes, as in `x.view(-1, ?)`."""
    call = call_of(step)
    is_reshape = call and getattr(call.func, "attr", "") in ("view", "reshape")
    return open_size(code, call.args[1]) if call and is_reshape and len(call.args) == 2 else None


def _fault(code: Code, step: Step) -> tuple[Placeholder, Kind] | None:
    shape = step.input_shapes[0] if step.input_shapes else None
    if not shape:
        return None
    if open_sample_size(code, step):
        return Placeholder("", 1, math.prod(shape[1:]), raises="TypeError"), "reshape"
    for param in (each for each in step.place.names if each in _OF_LAST_AXIS + _OF_CHANNELS):
        if not (node := open_size(code, argument(step, param))):
            continue
        is_linear = param == "in_features" or ".Dense(" in step.call
        dim = len(shape) - 1 if param in _OF_LAST_AXIS or is_linear else 1
        if param == "in_channels" and (rank := re.search(r"(\d)[dD]\(", step.call)):
            dim = len(shape) - int(rank[1]) - 1
        if dim in (0, 1, len(shape) - 1) and 0 <= dim < len(shape):
            raises = "TypeError" if isinstance(node, ast.Constant) else "SyntaxError"
            kind = "linear" if is_linear else step.kind
            return Placeholder(param, dim, shape[dim], raises=raises), kind
    return None


def checked(network: Network) -> Network:
    """The first layer with such a size fails, with the number that it needs."""
    stop = next((step for step in network.steps if step.unknown or step.fault), None)
    if not (stop and network.source and (found := _fault(Code(network.source), stop))):
        return network
    fault, kind = found
    failure = replace(stop, kind=kind, fault=fault, unknown="", error=None, request=None)
    unreached = (
        replace(
            step, output_shapes=(), plan=None, request=None, fault=None, unknown="", reached=False
        )
        for step in network.steps[stop.index + 1 :]
    )
    steps = (*network.steps[: stop.index], failure, *unreached)
    return replace(network, steps=steps, failure=failure, output_shape=None, outputs={})
