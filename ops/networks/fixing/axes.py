"""Proposals that undo one of the usual mistakes with axes."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.arguments import resized
from stridelens.ops.graph.faults import WrongSize
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.networks import mistakes
from stridelens.ops.networks.edits import Edit
from stridelens.ops.networks.lineage import called
from stridelens.ops.networks.mistake_causes import reordering
from stridelens.ops.networks.mistakes import Mistake

from . import inputs
from .code import Code, argument, call_of, is_plain, operands
from .proposal import Proposal, Strategy, proposed

_INTERPOLATION = {1: "linear", 2: "bilinear", 3: "trilinear"}


def keeping_batch(code: Code, step: Step) -> Iterator[Proposal]:
    """Have a reshape take the batch size from its input."""
    call, x = call_of(step), code.input_of(step)
    if not call:
        return
    sizes = list(
        call.args[0].elts if call.args and isinstance(call.args[0], ast.Tuple) else call.args
    )
    words = f"keep the batch axis at {called(step)}"
    if "start_dim" in step.place.names:
        edit = code.set_argument(step, "start_dim", "1")
    elif not x or not isinstance(call.func, ast.Attribute) or call.func.value is not x:
        edit = None
    elif step.fact and is_plain(x) and len(sizes) == len(step.output_shape or sizes):
        first = code.batch_size(x)
        edit = code.replace(sizes[0], first if len(sizes) > 1 else f"{first}, -1")
    elif len(step.output_shape or ()) <= 2:
        edit = code.replace(call, f"{code.operand(x)}.flatten(1)")
    else:
        edit = code.replace(sizes[0], "-1") if sizes else None
    yield from proposed(Strategy.BATCH, words, edit)


def _applied(
    code: Code, network: Network, step: Step, method: str, layer: str = ""
) -> Iterator[Proposal]:
    """Call a method on a layer's input. For the model's own input, other layers need that too."""
    template, words = f"{{}}.{method}", f"apply {method} before {called(step)}"
    is_first = step.input_shapes[0] == network.input_shape
    if is_first:
        yield from proposed(Strategy.AXES, words, code.at_entry(step, template))
    edit = code.in_front(step, template, "" if is_first else layer)
    yield from proposed(Strategy.AXES, words, edit)


def _reordered(code: Code, network: Network, mistake: mistakes.AxisOrder) -> Iterator[Proposal]:
    step, method = mistake.step, reordering(mistake.order)
    if isinstance(step.fault, WrongSize):
        yield from _applied(code, network, step, method)
    elif nodes := operands(step):
        node = nodes[mistake.number]
        text, site = f"{code.operand(node)}.{method}", step.place.call
        if site and isinstance(site.node, ast.AugAssign) and node is site.node.target:
            edit = code.before(site.statement, f"{code.text(node)} = {text}")
        else:
            edit = code.replace(node, text)
        yield from proposed(Strategy.AXES, f"apply {method} to {code.text(node)[:40]}", edit)


def renamed_for_rank(code: Code, call: ast.Call, rank: int, is_keras: bool) -> Edit | None:
    """Such as Conv3d for Conv2d. A bare name was imported alone, so the new one gets a prefix."""
    if not (named := re.fullmatch(r"(.*)\d([dD](?:Transpose)?)", code.text(call.func))):
        return None
    name = f"{named[1]}{rank}{named[2]}"
    if isinstance(call.func, ast.Name) and code.has_imports:
        home = "keras.layers" if is_keras else code.nn if name[0].isupper() else code.functional
        name = f"{home}.{name}"
    return code.replace(call.func, name)


def _arguments_for_rank(code: Code, step: Step, old: int, new: int) -> Iterator[Edit | None]:
    call = call_of(step)
    given = (
        [*call.args, *(k.value for k in call.keywords if k.arg != "input_shape")] if call else []
    )
    for node in given:
        if isinstance(node, ast.Tuple | ast.List) and len(node.elts) == old:
            sizes = list(map(code.text, node.elts))
            if len(set(sizes)) == 1:
                yield code.replace(node, sizes[0])
            elif new < old:
                yield None
        elif isinstance(node, ast.Constant) and node.value == _INTERPOLATION[old]:
            yield code.replace(node, f'"{_INTERPOLATION[new]}"')


def _at_other_rank(code: Code, network: Network, mistake: mistakes.OtherRank) -> Iterator[Proposal]:
    assert mistake.step.request
    old, new, is_keras = mistake.step.request.rank, mistake.rank, network.framework == "Keras"
    edits: list[Edit | None] = []
    for step in network.steps[mistake.step.index :]:
        if (call := call_of(step)) and re.search(rf"{old}[dD](Transpose)?$", code.text(call.func)):
            edits += [renamed_for_rank(code, call, new, is_keras)]
        elif step.kind != "resize":
            continue
        edits += _arguments_for_rank(code, step, old, new)
    for node in code.nodes:  # a class that is passed on, as in norm_layer=nn.BatchNorm2d
        is_called = getattr(code.parents.get(node), "func", None) is node
        if (
            isinstance(node, ast.Attribute)
            and not is_called
            and re.fullmatch(rf"[A-Z]\w+{old}d", node.attr)
        ):
            edits.append(code.replace(node, f"{code.text(node)[:-2]}{new}d"))
    name = re.sub(r"\d", str(new), mistake.step.request.operator.name.rpartition(".")[2])
    yield from proposed(Strategy.RANK, f"use {name} and the other {new}-D layers", *edits)


def _in_data_format(code: Code, network: Network, data_format: str) -> Iterator[Proposal]:
    edits, axis = [], "1" if data_format == "channels_first" else "-1"
    for step in network.steps:
        if step.window and "data_format" in step.window.args:
            edits.append(code.set_argument(step, "data_format", f'"{data_format}"'))
        elif re.search("BatchNormalization|[cC]oncatenate", step.call):
            edits += [code.set_argument(step, "axis", axis)] * bool(
                axis == "1" or argument(step, "axis")
            )
    words = f'give the layers data_format="{data_format}"'
    yield from proposed(Strategy.AXES, words, *edits)


def _edits(code: Code, network: Network, mistake: Mistake) -> Iterator[Proposal]:
    step = mistake.step
    match mistake:
        case mistakes.FlattenedBatch():
            yield from keeping_batch(code, step)
        case mistakes.NoChannelAxis(dim=dim) if network.framework != "Keras":
            yield from _applied(code, network, step, f"unsqueeze({dim})", "Unflatten(1, (1, -1))")
        case mistakes.ExtraAxis(dim=dim):
            yield from _applied(
                code,
                network,
                step,
                f"squeeze({dim})",
                f"Flatten({dim - 1}, {dim})" if dim > 1 else "Flatten(1, 2)",
            )
        case mistakes.AxisOrder():
            yield from _reordered(code, network, mistake)
        case mistakes.OtherRank():
            yield from _at_other_rank(code, network, mistake)
        case mistakes.DataFormat(data_format=data_format):
            yield from _in_data_format(code, network, data_format)


def _input(network: Network, mistake: Mistake) -> Shape | None:
    """The input that would not have the mistake, if that is in the input."""
    shape = network.input_shape
    if not shape or mistake.step.input_shapes[getattr(mistake, "number", 0)] != shape:
        return None
    match mistake:
        case mistakes.NoChannelAxis(dim=dim):
            return (*shape[:dim], 1, *shape[dim:])
        case mistakes.DeclaredBatch():
            return resized(shape, 1)
        case mistakes.ExtraAxis(dim=dim):
            return resized(shape, dim)
        case mistakes.AxisOrder(order=order) if order[0] == 0:
            return mistakes.permuted(shape, order)
        case mistakes.DataFormat(data_format="channels_first"):
            return (shape[0], *shape[2:], shape[1])
        case mistakes.DataFormat():
            return (shape[0], shape[-1], *shape[1:-1])
    return None


def for_mistake(code: Code | None, network: Network, mistake: Mistake) -> Iterator[Proposal]:
    if code:
        yield from _edits(code, network, mistake)
    if isinstance(mistake, mistakes.NoBatchAxis):
        shape = (1, *(mistake.step.input_shapes[0] or ()))
        words = f"add a batch axis to the input, which makes it {shape}"
        for each in inputs.of_shape(code, network, shape):
            yield replace(each, way=Strategy.BATCH, words=words)
    elif other := _input(network, mistake):
        yield from inputs.of_shape(code, network, other)
