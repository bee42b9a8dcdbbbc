"""A module whose port(x, weight, bias) does a layer's work in another framework, at any size."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stridelens.ops.base.errors import Error
from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.factored import Factored
from stridelens.ops.dialects.mindspore import MINDSPORE
from stridelens.ops.dialects.onnx import ONNX, tools
from stridelens.ops.dialects.unsupported import Unsupported, need
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan, inverse
from stridelens.ops.geometry.size_sets import EVERY_SIZE
from stridelens.ops.layers.layer import Layer
from stridelens.ops.porting import size_range, translation
from stridelens.ops.porting.operations import Operation, operation_of
from stridelens.ops.porting.targets import Target
from stridelens.ops.porting.translation import Translation

from . import any_size
from .writers import WRITERS, module, with_bias

_WIDTH = 92


@dataclass(frozen=True)
class Body:
    """Statements from x to x in the target's layout, with a function that they may need."""

    found: Translation
    lines: list[str]
    function: str = ""
    condition: str = ""


def _spatial_names(rank: int) -> list[str]:
    return ["L"] if rank == 1 else [*(f"A{i}" for i in range(rank - 3)), *"DHW"[-min(rank, 3) :]]


def _moved(name: str, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """A transpose, with the axis order spelled out."""
    order = tuple(map(names.index, wanted))
    if order == tuple(range(len(order))):
        return []
    return [f"{name} = {name}.transpose{order}  # ({', '.join(names)}) -> ({', '.join(wanted)})"]


def _laid_out(names: Sequence[str], order: Shape | None) -> list[str]:
    """Names in the order of a tensor that `order` would turn into theirs."""
    return [names[index] for index in inverse(order) or range(len(names))]


def _weight_lines(plan: Plan, step: Plan, part: int) -> list[str]:
    assert plan.filters and step.filters
    kernel, conv = [f"k{name}" for name in _spatial_names(plan.rank)], plan.reduction
    names = [*(("in", "out") if plan.transposed else ("out", "in")), *kernel]
    wanted = _laid_out(names, step.filters.weight_order)
    if not isinstance(conv, Factored):
        return [
            "w = np.asarray(weight)",
            *_moved("w", _laid_out(names, plan.filters.weight_order), wanted),
        ]
    given = f"np.asarray(weight[{part}])" if conv.separable else "np.asarray(weight)"
    if not part:
        given += f".reshape{(*plan.kernel, 1, -1)}  # out is channel * depth_multiplier + copy"
    return [f"w = {given}", *_moved("w", [*kernel, "in", "out"], wanted)]


def _takes_bias(layer: Layer) -> bool:
    """A function takes one even if the call as written has none."""
    operator, conv = layer.request.operator, layer.plan.filters
    return bool(conv and (conv.bias or (operator.functional and operator.with_role("bias"))))


def _steps(found: Translation) -> Iterator[str]:
    plan, writer, part = found.source.plan, WRITERS[found.target.framework], 0
    for step in with_bias(found.steps) if _takes_bias(found.source) else found.steps:
        if filters := step.plan.filters:
            yield from _weight_lines(plan, step.plan, part)
            yield f"w = {writer.tensor.format(values='w.copy()', dtype=plan.dtype)}"
            part += 1
            if filters.bias:
                bias = f"np.zeros({filters.out_channels}) if bias is None else bias"
                yield f"b = {writer.tensor.format(values=bias, dtype=plan.dtype)}"
        yield from writer.step(step)
    if found.activation:
        yield f"x = {found.target.activations[found.activation].code}"


def _own_steps(layer: Layer, target: Target) -> list[str]:
    layer = with_bias([layer])[0] if _takes_bias(layer) else layer
    plan, writer, conv = layer.plan, WRITERS[target.framework], layer.plan.filters
    need(not plan.reduction.takes_indices, "it needs indices, which port does not take")
    lines = writer.step(layer)
    if getattr(plan.reduction, "indices", None):
        lines.append("x = x[0]")
    if not conv:
        return lines
    bias = f"np.zeros({conv.out_channels}) if bias is None else bias"
    given = {"w": "weight", **({"b": bias} if conv.bias else {})}
    if isinstance(conv, Factored) and conv.separable:
        del given["w"]
        lines = [line.replace("([w", "([*weight") for line in lines]
    made = (
        f"{name} = {writer.tensor.format(values=v, dtype=plan.dtype)}" for name, v in given.items()
    )
    return [*made, *lines]


def _checked(layer: Layer, target: Target) -> Translation:
    found = translation.in_target(layer, target)
    for step in found.steps if target.framework is ONNX else ():
        try:
            tools.in_runtime(step.plan, tools.NodeSettings.of(step.request))
        except Unsupported as reason:
            raise Unsupported(f"ONNX Runtime rejects the node. {str(reason)[:-1]}") from None
    return found


def _body(layer: Layer, target: Target) -> Body:
    """The short form if that holds at every size, else one that pads by x's own size."""
    plan, short = layer.plan, None
    try:
        short = _checked(layer, target)
    except Unsupported:
        if operation_of(plan) in (None, Operation.PAD, Operation.TRANSPOSED):
            raise
    if short and set(short.sizes) == {EVERY_SIZE}:
        return Body(short, list(_steps(short)))
    try:
        need(size_range.has_one_rule(layer), "it has another rule for short inputs")
        rest = _checked(replace(layer, plan=any_size.unpadded(plan)), target)
    except Unsupported:
        if not short:
            raise
        return Body(short, list(_steps(short)), "", size_range.condition(short.sizes))
    function, lines = any_size.statements(layer, target, list(_steps(rest)))
    return Body(rest, lines, function)


def _guard(body: Body, target: Target) -> list[str]:
    if not body.condition:
        return []
    sizes = body.found.sizes
    first = 1 if target.channels_last else -len(sizes)
    tests = [
        f"x.shape[{first + index}] != {each.most}"
        if each.most
        else f"x.shape[{first + index}] < {each.least} "
        f"or x.shape[{first + index}] % {each.period} not in {each.residues}"
        for index, each in enumerate(sizes)
        if each != EVERY_SIZE
    ]
    message = f"This port holds only where {body.condition}."
    return [f"if {' or '.join(tests)}:", f'    raise ValueError("{message}")']


def _ported(layer: Layer, target: Target) -> tuple[str, list[str], str]:
    """A helper function, the statements of port, and the sizes for which they hold."""
    plan, writer = layer.plan, WRITERS[target.framework]
    need(
        formats.storage(plan.dtype).isbuiltin == 1 and plan.dtype != "hifloat8",
        f"NumPy has no {plan.dtype}",
    )
    tensor = f"x = {writer.tensor.format(values='x.copy()', dtype=plan.dtype)}"
    array = writer.array.format(x="x")
    if translation.is_at_home(layer, target):
        return "", ["x = np.asarray(x)", tensor, *_own_steps(layer, target), f"return {array}"], ""
    body = _body(layer, target)
    ndim = len(body.found.steps[0].plan.input_shape)
    added = ndim - len(plan.input_shape)
    names = ["N", "C", *_spatial_names(ndim - 2)] if ndim > 2 else ["A", "B"][:ndim]
    ours = _laid_out(names, plan.order)
    theirs = [names[0], *names[2:], names[1]] if target.channels_last else names
    lines = [
        "x = np.asarray(x)" + "[None]" * added,
        *_moved("x", ours, theirs),
        *_guard(body, target),
        tensor,
        *body.lines,
        f"y = {array}",
        *_moved("y", theirs, ours),
        "return y" + "[0]" * added,
    ]
    return body.function, lines, body.condition


def _docstring(layer: Layer, target: Target, condition: str) -> str:
    plan, conv = layer.plan, layer.plan.reduction
    pair = isinstance(conv, Factored) and conv.separable
    # MindSpore has results for some inputs that are smaller than a window.
    overhangs = layer.request.framework is MINDSPORE and conv.slides and not plan.transposed
    sizes = "size at which a window fits" if overhangs else "input size"
    sentences = [
        f"Arrays go in and come out in {layer.request.framework.name}'s layouts.",
        "weight is the pair (depthwise, pointwise)." if pair else "",
        f"It holds only where {condition}." if condition else f"It holds at every {sizes}.",
        *(() if translation.is_at_home(layer, target) else translation.caveats(plan, target)),
    ]
    call = str(layer.request.call).replace("\\", "\\\\").replace('"', "'")
    rest = textwrap.fill(" ".join(filter(None, sentences)), _WIDTH)
    return f'"""{call} in {target.name}.\n\n{rest}\n"""'


def _function(name: str, docstring: str, lines: Sequence[str]) -> str:
    inside = textwrap.indent("\n".join([docstring, *lines]), "    ")
    return f"def {name}(x, weight=None, bias=None):\n{inside}"


def code_of(steps: Sequence[Layer], to: str) -> str:
    """Several steps get a function each, which port calls in turn."""
    target, blocks = translation.target_named(to), list[str]()
    names = [f"step_{index}" for index in range(len(steps))] if steps[1:] else ["port"]
    for name, layer in zip(names, steps, strict=True):
        try:
            helper, lines, condition = _ported(layer, target)
            need(not (helper and any(blocks[::2])), "two steps pad by size")
        except Unsupported as reason:
            raise Error(
                f"stridelens has no {target.name} code that gives the same values: {reason}."
            ) from None
        blocks += [helper, _function(name, _docstring(layer, target, condition), lines)]
    if steps[1:]:
        calls = [f"x = {name}(x, weight, bias)" for name in names]
        blocks.append(_function("port", '"""Each step in turn."""', [*calls, "return x"]))
    return module(WRITERS[target.framework], *blocks)
