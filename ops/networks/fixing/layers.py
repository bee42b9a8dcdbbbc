"""Proposals for one layer that does not suit its input."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import replace

from stridelens.ops.base.wording import by, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.faults import BadReshape, NotContiguous, Placeholder, TooSmall, WrongSize
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import INPUT
from stridelens.ops.interpreter.signature import UnknownKeyword
from stridelens.ops.interpreter.source import Span
from stridelens.ops.networks import batches, failure_facts, lineage
from stridelens.ops.networks.edits import Edit
from stridelens.ops.networks.lineage import called
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.signature import Kind, literal

from . import axes, definitions, placeholders
from .code import Code, argument, call_of, is_plain, sizes_call_of
from .proposal import Proposal, Strategy, proposed

_OUTPUTS = ("out_features", "out_channels", "units", "filters")


def renumbered(
    code: Code, way: Strategy, step: Step, param: str, old: int, factors: Shape
) -> Iterator[Proposal]:
    """Set a size wherever its value is written. A product stays a product."""
    size, node = math.prod(factors), argument(step, param)
    for place in definitions.of(code, node) if node else ():
        if definitions.could_be(place, old):
            text = " * ".join(map(str, factors)) if isinstance(place, ast.BinOp) else str(size)
            words = f"give {called(step)} {param}={size}"
            yield from proposed(way, words, code.replace(place, text), only=(step.name, param))


def producing(
    code: Code, network: Network, step: Step, number: int, dim: int, factors: Shape
) -> Iterator[Proposal]:
    """Have the layer that set a size give another."""
    source = lineage.maker_of(network, step, number, dim)
    if source is None or source == INPUT:
        return
    maker, old = network.steps[source], (step.input_shapes[number] or ())[dim]
    settings = maker.window.args if maker.window else maker.args
    for param in _OUTPUTS:
        if settings.get(param) == old:
            yield from renumbered(code, Strategy.PRODUCE, maker, param, old, factors)


def _pooled_first(code: Code, step: Step, features: int) -> Iterator[Proposal]:
    """An adaptive pool before the step that flattens, if some square size gives these features."""
    shape = step.input_shapes[0] or ()
    if not 1 <= (rank := len(shape) - 2) <= 3 or not shape[1] or features < 1:
        return
    side = round((features / shape[1]) ** (1 / rank))
    if shape[1] * side**rank == features and side <= min(shape[2:]):
        call = f"{code.functional}.adaptive_avg_pool{rank}d({{}}, {side})"
        edit = code.in_front(step, call, f"AdaptiveAvgPool{rank}d({side})")
        yield from proposed(
            Strategy.POOL, f"pool to {by([side] * rank)} before {called(step)}", edit
        )


def _lazy(code: Code, step: Step) -> Iterator[Proposal]:
    call = call_of(step)
    if not call or not isinstance(call.func, ast.Attribute) or len(call.args) < 2:
        return
    name = f"Lazy{call.func.attr}"
    rest = ", ".join([*map(code.text, call.args[1:]), *map(ast.unparse, call.keywords)])
    if step.args.keys() >= {"in_features", "out_features"} and not code.is_mindspore:
        edit = code.replace(call, f"{code.text(call.func.value)}.{name}({rest})")
        yield from proposed(Strategy.LAZY, f"make {called(step)} a {name}", edit, last_resort=True)


def _flattened_first(code: Code, network: Network, step: Step) -> Iterator[Proposal]:
    if failure_facts.lacks_flatten(network, step):
        edit = code.in_front(step, "{}.flatten(1)", "Flatten()")
        yield from proposed(Strategy.FLATTEN, f"flatten the input of {called(step)}", edit)


def for_placeholder(
    code: Code, network: Network, step: Step, fault: Placeholder
) -> Iterator[Proposal]:
    yield from (reshaped := list(_flattened_first(code, network, step)))
    node, words = (
        placeholders.open_sample_size(code, step),
        f"give {called(step)} the size {fault.given}",
    )
    if fault.param:
        node = placeholders.open_size(code, argument(step, fault.param))
        words = f"give {called(step)} {fault.param}={fault.given}"
    edit = code.replace(node, str(fault.given))
    yield from proposed(Strategy.FILL, words, edit, last_resort=bool(reshaped))
    yield from _lazy(code, step)


def for_wrong_size(
    code: Code, network: Network, step: Step, fault: WrongSize
) -> Iterator[Proposal]:
    shape = step.input_shapes[0] or ()
    yield from (reshaped := list(_flattened_first(code, network, step)))
    found = failure_facts.flattened(network, step) if fault.dim == len(shape) - 1 else None
    factors = found[1] if found else (fault.given,)
    for each in renumbered(code, Strategy.EXPECT, step, fault.param, fault.expected, factors):
        # What a convolution takes for the channels of one sample may well be a batch.
        is_batch = batches.is_unbatched(step) and shape == network.input_shape
        yield replace(each, last_resort=bool(reshaped) or is_batch)
    if found:
        yield from _pooled_first(code, found[0], fault.expected)
    yield from producing(code, network, step, 0, fault.dim, (fault.expected,))
    yield from _lazy(code, step)


def _with_sizes(
    code: Code, step: Step, skipped: int, first: int, texts: list[str]
) -> Iterator[Proposal]:
    """Write some of a reshape's sizes anew. The first `skipped` of them are not in the call."""
    call = sizes_call_of(step)
    nodes = list(call.args) if call else []
    if nodes and isinstance(nodes[-1], ast.Tuple | ast.List):
        nodes = list(nodes[-1].elts)
    if first >= skipped and len(places := nodes[first - skipped :][: len(texts)]) == len(texts):
        sizes = (dict(zip(places, texts, strict=True)).get(n) or code.text(n) for n in nodes)
        words = f"give {called(step)} the shape ({', '.join(sizes)})"
        yield from proposed(Strategy.RESHAPE, words, *map(code.replace, places, texts))


def for_bad_reshape(
    code: Code, network: Network, step: Step, fault: BadReshape
) -> Iterator[Proposal]:
    shape, (wanted, implied) = step.input_shapes[0] or (), fault.reshape
    if len(shape) < 2 or len(wanted) < 2:
        return
    sample, asked, x = math.prod(shape[1:]), math.prod(wanted[1:]), code.input_of(step)
    batch = code.batch_size(x) if x and is_plain(x) else ""
    if wanted[0] not in (-1, shape[0]) and (asked < 0 or asked == sample):
        yield from _with_sizes(
            code, step, implied, 0, [batch or ("-1" if asked > 0 else str(shape[0]))]
        )
    elif len(wanted) == 2:
        if batch and not implied:
            yield from _with_sizes(code, step, implied, 0, [batch, "-1"])
        else:
            yield from _with_sizes(code, step, implied, 1, [str(sample)])
        yield from _pooled_first(code, step, asked)
    elif asked > 0:
        if len(shape) == 2:
            yield from producing(code, network, step, 0, -1, wanted[1:])
        channels = len(wanted) - 1 if network.framework == "Keras" else 1
        rest = asked // wanted[channels]
        if sample % rest == 0:
            yield from _with_sizes(code, step, implied, channels, [str(sample // rest)])


def _at_rank(code: Code, network: Network, step: Step) -> Iterator[Proposal]:
    """Such as BatchNorm1d for BatchNorm2d."""
    call, shape = call_of(step), step.input_shapes[0] if step.input_shapes else None
    if not call or not shape or not (named := re.fullmatch(r"(.*)\d([dD])", code.text(call.func))):
        return
    rank = max(1, len(shape) - 2)
    name = f"{named[1]}{rank}{named[2]}"
    if name != named[0]:
        edit = axes.renamed_for_rank(code, call, rank, network.framework == "Keras")
        is_conv = step.kind == "conv"  # its input more often lacks a dimension
        yield from proposed(
            Strategy.ARGUMENTS, f"make {called(step)} a {name}", edit, last_resort=is_conv
        )


def _whole_division(code: Code, step: Step) -> Iterator[Proposal]:
    call = call_of(step)
    given = [*call.args, *(each.value for each in call.keywords)] if call else []
    edits = [
        code.replace(place, re.sub(r"(?<!/)/(?!/)", "//", code.text(place)))
        for node in given
        for place in definitions.of(code, node)
        if any(isinstance(each, ast.Div) for each in ast.walk(place))
    ]
    yield from proposed(Strategy.ARGUMENTS, f"divide with // for {called(step)}", *edits)


def as_the_dialect_would(code: Code, step: Step) -> Iterator[Proposal]:
    """The changes of arguments that would fix the layer if it stood alone."""
    if not isinstance(invalid := step.error, InvalidCall):
        return
    old = invalid.request
    for candidate in invalid.candidates:
        new = candidate.request
        if candidate.before or (new.operator, new.shape) != (old.operator, old.shape):
            continue
        changed = {
            param.name: literal(new[param.name])
            for param in new.operator.params
            if param.kind is not Kind.TENSOR and new[param.name] != old[param.name]
        }
        if changed:
            words = (
                f"give {called(step)} {listed(f'{name}={text}' for name, text in changed.items())}"
            )
            edits = (code.set_argument(step, name, text) for name, text in changed.items())
            # A pool or a kernel that is cut down to one cell no longer does its job.
            idle = isinstance(step.fault, TooSmall) and (
                step.kind == "pool" or "1" in changed.values()
            )
            yield from proposed(Strategy.ARGUMENTS, words, *edits, last_resort=idle)


def _for_sequences(code: Code, network: Network, step: Step) -> Iterator[Proposal]:
    """A recurrent layer may take the batch for the time steps, or get no sequence at all."""
    if step.args.get("batch_first") is False and len(step.inputs) > 1:
        edit = code.set_argument(step, "batch_first", "True")
        yield from proposed(Strategy.AXES, f"give {called(step)} batch_first=True", edit)
    before = next((each for each in lineage.trunk(network, step) if not each.is_quiet), None)
    if before and not before.args.get("return_sequences", True):
        edit = code.set_argument(before, "return_sequences", "True")
        yield from proposed(
            Strategy.ARGUMENTS, f"give {called(before)} return_sequences=True", edit
        )


def for_any(code: Code, network: Network, step: Step) -> Iterator[Proposal]:
    call, fault = call_of(step), step.fault
    if isinstance(fault, NotContiguous):
        edit = code.in_front(step, "{}.contiguous()")
        yield from proposed(Strategy.RESHAPE, f"call contiguous() before {called(step)}", edit)
    if isinstance(fault, UnknownKeyword) and fault.meant and call:
        spans = (code.source.span(each) for each in call.keywords if each.arg == fault.keyword)
        names = (Span(span.start, span.start + len(fault.keyword)) for span in spans if span)
        words = f"write {fault.meant} for {fault.keyword}"
        yield from proposed(Strategy.ARGUMENTS, words, *(Edit(span, fault.meant) for span in names))
    if step.fault and step.fault.raises == "TypeError":
        yield from _whole_division(code, step)
    yield from _for_sequences(code, network, step)
    yield from _at_rank(code, network, step)
    yield from as_the_dialect_would(code, step)
