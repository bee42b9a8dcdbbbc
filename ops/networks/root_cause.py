"""The root cause of a shape error: the earlier steps that led to it, and a sentence on them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from stridelens.ops.base.wording import Phrase, Stressed, axis_words, by, counted, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.faults import (
    BadReshape,
    Placeholder,
    ShapeMismatch,
    TooSmall,
    WrongOutput,
    WrongSize,
)
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import INPUT, Join

from . import batches, flags, lineage, mistake_causes, mistakes, output_causes
from .failure_facts import (
    flattened,
    lacks_flatten,
    mismatched_dims,
    missing_axes,
)
from .lineage import Branch, Passage, called, name_of, spatial_dims, subject
from .receptive_fields import window_dims

_MOST_LISTED = 4


class Side(NamedTuple):
    """One of two sizes that mismatch, and the step that it comes from, or `INPUT`."""

    step: int
    size: int


@dataclass(frozen=True)
class Cause:
    """Why `step` fails, or deserves a warning.

    `origins` are the steps that caused it, and `path` all that the size in `dim` came through.
    """

    step: int
    sentence: Phrase
    origins: tuple[int, ...] = ()
    path: tuple[int, ...] = ()
    sides: tuple[Side, ...] = ()
    dim: int | None = None


def _indices(passages: Sequence[Passage]) -> tuple[int, ...]:
    return tuple(sorted({passage.step.index for passage in passages}))


def _steps_only(*sources: int | None) -> tuple[int, ...]:
    return tuple(source for source in sources if source is not None and source != INPUT)


def _became(network: Network, changes: Sequence[Passage]) -> str:
    told = [
        f"{each.before} became {each.after} at {called(each.step)}"
        for each in changes[:_MOST_LISTED]
    ]
    if len(changes) > _MOST_LISTED:
        return f"{', '.join(told[:2])}, and so on at {counted(len(changes) - 2, 'more step')}"
    return listed(told)


def _round_trip(network: Network, main: Branch, skip: Branch, uneven: list[Passage]) -> Phrase:
    start, last = main.changes[0], main.changes[-1]
    template = "{lost}, so {start} came back as {size} at {end} and no longer matches {skip}."
    if uneven == [start]:
        template = "{lost}, and came back as {size} at {end}, so it no longer matches {skip}."
    elif uneven == [last]:
        template = "{lost}, so it no longer matches {skip}."
    return Phrase.of(
        template,
        lost=Stressed(_became(network, uneven)),
        start=start.before,
        size=main.size,
        end=called(last.step),
        skip=f"the {skip.size} from {name_of(network, skip.source)}",
    )


def _fate(network: Network, branch: Branch) -> str:
    return _became(network, branch.changes) if branch.changes else f"it stayed {branch.size}"


def _size_mismatch(network: Network, step: Step, mismatch: ShapeMismatch, dim: int) -> Cause:
    fork, main, skip = lineage.parting(network, step, mismatch, dim)
    changes = main.changes + skip.changes
    uneven = [passage for passage in changes if passage.lost]
    if main.returns and uneven and not skip.changes:
        sentence = _round_trip(network, main, skip, uneven)
    elif fork is None:
        sentence = Phrase.of(
            "{size} from {source} does not match {other} from {other_source}.",
            size=Stressed(str(main.size)),
            source=name_of(network, main.source),
            other=Stressed(str(skip.size)),
            other_source=name_of(network, skip.source),
        )
    else:
        sentence = Phrase.of(
            "The branches split after {fork}. On one, {main}; on the other, {skip}.",
            fork=name_of(network, fork),
            main=Stressed(_fate(network, main)),
            skip=Stressed(_fate(network, skip)),
        )
    sides = tuple(Side(b.source, b.size) for b in (main, skip) if b.source is not None)
    path = _indices(main.passages + skip.passages)
    rank = len(step.input_shapes[0] or ())
    return Cause(step.index, sentence, _indices(uneven or changes), path, sides, dim + rank)


def _channel_mismatch(
    network: Network, step: Step, mismatch: ShapeMismatch, dim: int, noun: str
) -> Cause:
    makers = [lineage.maker_of(network, step, number, dim) for number in mismatch.numbers]
    sizes = [(step.input_shapes[number] or ())[dim] for number in mismatch.numbers]
    first, second = (
        Phrase.of("{size} from {source}", size=Stressed(str(n)), source=name_of(network, maker))
        for n, maker in zip(sizes, makers, strict=True)
    )
    sentence = Phrase.of(
        "The branches differ in {noun}: {first}, and {second}.",
        noun=noun,
        first=first,
        second=second,
    )
    sources = (step.inputs[number] for number in mismatch.numbers)
    sides = tuple(Side(s, n) for s, n in zip(sources, sizes, strict=True) if s is not None)
    origins, rank = _steps_only(*makers), len(step.input_shapes[0] or ())
    return Cause(step.index, sentence, origins, origins, sides, dim + rank)


def _of_mismatch(network: Network, step: Step, mismatch: ShapeMismatch) -> Cause:
    if found := missing_axes(step, mismatch):
        short, long = sorted((step.input_shapes[n] or () for n in mismatch.numbers), key=len)
        sentence = Phrase.of(
            "Broadcasting aligns shapes from the end, so {short} meets the {end} of {long}. It "
            "needs {axes} of size 1 after it.",
            short=Stressed(str(short)),
            end=Stressed(str(long[-len(short) :])),
            long=long,
            axes="an axis" if found[1] == 1 else f"{found[1]} axes",
        )
        return Cause(step.index, sentence)
    spatial, others = mismatched_dims(network, step, mismatch)
    sized = [dim for dim in mismatch.dims if dim in spatial]
    rank = len(step.input_shapes[0] or ())
    is_channels = bool(spatial) and -rank not in others
    noun = "channels" if is_channels else f"dimension {rank + (others or (0,))[0]}"
    if not sized:
        return _channel_mismatch(network, step, mismatch, others[0], noun)
    cause = _size_mismatch(network, step, mismatch, sized[0])
    sentences = [cause.sentence]
    if len(sized) < len(spatial):
        words = axis_words(len(spatial))[spatial.index(sized[0])]
        sentences.append(Phrase.of("That is the {axis}.", axis=words.name))
    if others:
        sentences.append(_channel_mismatch(network, step, mismatch, others[0], noun).sentence)
    return replace(cause, sentence=Phrase.joined(" ", sentences))


def _shrinking(network: Network, step: Step, dim: int) -> list[Passage]:
    return [each for each in lineage.passages(network, step, 0, dim) if each.changes][::-1]


def _because_of_input(network: Network, step: Step, dims: Shape) -> str:
    """Empty where something else, such as an adaptive pool, sets the size."""
    spatial = spatial_dims(network, step)
    way = list(lineage.passages(network, step, 0, spatial[0])) if spatial else []
    placed = any(each.link.axis and not each.link.axis.regular for each in way)
    if not way or placed or way[-1].step.inputs[way[-1].number] != INPUT or not dims:
        return ""
    return f", because the input is {by((network.input_shape or ())[dim] for dim in dims)}"


def _of_features(network: Network, step: Step, fault: WrongSize, dims: Shape) -> Cause | None:
    shape = step.input_shapes[0] or ()
    parts = {"name": subject(step), "expected": fault.expected}
    if found := flattened(network, step):
        reshape, factors = found
        sentence = Phrase.of(
            "{name} expects {expected} features but gets {given}{because}.",
            given=Stressed(f"{fault.given} ({by(factors)})"),
            because=_because_of_input(network, reshape, dims),
            **parts,
        )
        path = _indices(_shrinking(network, reshape, -1))
        return Cause(step.index, sentence, (reshape.index,), path, dim=fault.dim)
    if lacks_flatten(network, step):
        sentence = Phrase.of(
            "{name} expects {expected} features but gets {given}: {missing}, so it takes only the "
            "last dimension of {shape}.",
            given=fault.given,
            missing=Stressed("nothing flattens its input"),
            shape=shape,
            **parts,
        )
        return Cause(step.index, sentence, dim=fault.dim)
    return None


def _of_wrong_size(network: Network, step: Step, fault: WrongSize, dims: Shape) -> Cause:
    shape = step.input_shapes[0] or ()
    is_features = fault.param not in ("in_channels", "num_channels", "num_parameters", "channel")
    is_features = is_features and (fault.param != "num_features" or len(shape) == 2)
    is_features = is_features or step.kind == "linear"
    if is_features and (cause := _of_features(network, step, fault, dims)):
        return cause
    maker = lineage.maker_of(network, step, 0, fault.dim)
    given = str(fault.given)
    if (
        maker is not None
        and maker != INPUT
        and isinstance((join := network.steps[maker]).fact, Join)
    ):
        sizes = [each[fault.dim] for each in join.input_shapes if each and len(each) == len(shape)]
        given += f" ({' + '.join(map(str, sizes))})" if 1 < len(sizes) <= 8 else ""
    template = "{name} expects {expected} but gets {given} from {source}."
    if batches.is_unbatched(step):
        template += " {shape} has no batch dimension, so it is read as one unbatched sample."
    sentence = Phrase.of(
        template,
        name=subject(step),
        expected=counted(fault.expected, "feature" if is_features else "channel"),
        given=Stressed(given),
        source=name_of(network, maker),
        shape=shape,
    )
    return Cause(step.index, sentence, _steps_only(maker), _steps_only(maker), dim=fault.dim)


def _advised(network: Network, step: Step, fault: WrongSize, cause: Cause) -> Cause:
    """A model that is not text gets no edit, so the sentence names the argument."""
    if network.source or lacks_flatten(network, step):
        return cause
    template = "{cause} With {param}={size} it would take this input."
    sentence = Phrase.of(template, cause=cause.sentence, param=fault.param, size=fault.given)
    return replace(cause, sentence=sentence)


def _of_placeholder(network: Network, step: Step, fault: Placeholder, dims: Shape) -> Cause:
    shape, maker = step.input_shapes[0] or (), lineage.maker_of(network, step, 0, fault.dim)
    template, size, because = "{name} needs {size}, which is what {source} gives.", fault.given, ""
    factors = shape[1:]
    if step.kind == "reshape":
        template = "{name} needs {size} for each sample of {factors}{because}."
        because = _because_of_input(network, step, dims)
    elif fault.dim == len(shape) - 1 and (found := flattened(network, step)):
        template = "{name} needs {size}: {source} joins {factors}{because}."
        factors, because = found[1], _because_of_input(network, found[0], dims)
    elif lacks_flatten(network, step):
        template = "{name} needs {size} ({factors}), and a flatten before it: it gets {shape}."
        size = math.prod(factors)
    elif maker == INPUT:
        template = "{name} needs {size}, which is dimension {dim} of {shape}."
    sentence = Phrase.of(
        template,
        name=subject(step),
        size=Stressed(f"{fault.param}={size}" if fault.param else f"the size {size}"),
        source=name_of(network, maker),
        factors=by(factors),
        because=because,
        shape=shape,
        dim=fault.dim,
    )
    return Cause(step.index, sentence, _steps_only(maker), _steps_only(maker), dim=fault.dim)


def _of_too_small(network: Network, step: Step, fault: TooSmall) -> Cause:
    dim, spatial = fault.dims[0], window_dims(step)
    size, changes = (step.input_shapes[0] or ())[dim], _shrinking(network, step, dim)
    sizes = [str(each.before) for each in changes] + [str(size)]
    shown = sizes if len(sizes) <= 10 else [*sizes[:4], "…", *sizes[-4:]]
    template = "The {axis} is only {sizes}, and the window of {name} spans {span}."
    if changes:
        template = "The {axis} shrinks {sizes} before {name}, whose window spans {span}."
    sentence = Phrase.of(
        template,
        axis=axis_words(len(spatial))[spatial.index(dim)].name,
        sizes=Stressed(" → ".join(shown)),
        name=called(step),
        span=fault.spans[0],
    )
    return Cause(step.index, sentence, _indices(changes[-1:]), _indices(changes), dim=dim)


def _of_bad_reshape(network: Network, step: Step, fault: BadReshape, dims: Shape) -> Cause:
    shape, wanted = step.input_shapes[0] or (), fault.reshape.wanted
    per_sample = len(shape) > 1 and len(wanted) > 1 and -1 not in wanted[1:]
    if per_sample and math.prod(wanted[1:]) == math.prod(shape[1:]):
        template = "{name} asks for {wanted}, but the batch is {given}."
        asked = Stressed(f"a batch of {wanted[0]}")
        return Cause(
            step.index, Phrase.of(template, name=subject(step), wanted=asked, given=shape[0])
        )
    if not per_sample or wanted[0] not in (-1, shape[0]):
        template = "{name} asks for {wanted}, which the {given} elements of {shape} do not fill."
        given = Stressed(str(math.prod(shape)))
        sentence = Phrase.of(template, name=subject(step), wanted=wanted, given=given, shape=shape)
        return Cause(step.index, sentence)
    maker = lineage.maker_of(network, step, 0, -1)
    sentence = Phrase.of(
        "{name} asks for {wanted} elements per sample but gets {given}{because}.",
        name=subject(step),
        wanted=_product(wanted[1:]),
        given=Stressed(_product(shape[1:])),
        because=_because_of_input(network, step, dims) or f" from {name_of(network, maker)}",
    )
    return Cause(step.index, sentence, _steps_only(maker), _indices(_shrinking(network, step, -1)))


def _product(sizes: Shape) -> str:
    return f"{math.prod(sizes)} ({by(sizes)})" if len(sizes) > 1 else str(math.prod(sizes))


def _as_stated(network: Network, step: Step) -> Cause:
    """A fault that no earlier step is to blame for, told with the shapes that meet it."""
    assert step.fault
    shapes = [str(shape) for shape in step.input_shapes[:_MOST_LISTED] if shape]
    last = network.steps[step.index - 1] if step.index else None
    is_layer = step.operation or step.error
    if step.fault.cause:
        sentence = f"{step.fault.cause.removesuffix('.')}."
        if shapes and is_layer:
            sentence += f" {subject(step)} gets {listed(shapes)}."
        elif last and last.output_shape:
            sentence += f" Just before, {called(last)} gives {last.output_shape}."
    elif shapes and is_layer:
        sentence = f"{subject(step)} cannot take {listed(shapes)}."
    elif last and last.output_shape:
        sentence = f"The model's code raises {step.fault.raises} after {called(last)} gives "
        sentence += f"{last.output_shape}."
    else:
        sentence = f"The model's code raises {step.fault.raises}."
    return Cause(step.index, Phrase([sentence]))


def cause_of(network: Network, step: Step, dims: Shape) -> Cause:
    """`dims` are the spatial dimensions of the model's input."""
    if mistake := mistakes.behind(network, step):
        origins = _steps_only(mistake_causes.origin(network, mistake))
        return Cause(step.index, mistake_causes.sentence(network, step, mistake), origins, origins)
    match fault := step.fault:
        case Placeholder():
            return _of_placeholder(network, step, fault, dims)
        case WrongOutput():
            sentence, origins = output_causes.cause(network, step, fault)
            return Cause(step.index, sentence, origins, origins)
        case ShapeMismatch():
            return _of_mismatch(network, step, fault)
        case WrongSize():
            return _advised(network, step, fault, _of_wrong_size(network, step, fault, dims))
        case TooSmall():
            return _of_too_small(network, step, fault)
        case BadReshape():
            return _of_bad_reshape(network, step, fault, dims)
        case _:
            return _as_stated(network, step)


def _of_batch_change(network: Network, step: Step) -> Cause:
    shape, out = step.input_shapes[0] or (), step.output_shape or ()
    sentence = Phrase.of(
        "{name} runs, but {change}: a sample has {cells} elements, and it asks for {wanted}. "
        "Give the batch size first, as in x.view({batch}, -1).",
        batch="x.shape[0]" if network.framework == "MindSpore" else "x.size(0)",
        name=subject(step),
        change=Stressed(f"turns the batch of {shape[0]} into {out[0]}"),
        cells=_product(shape[1:]),
        wanted=_product(out[1:]),
    )
    return Cause(step.index, sentence, (step.index,), dim=0)


def _of_misplacing(step: Step, pool: Step) -> Cause:
    assert step.plan and pool.plan
    sentence = Phrase.of(
        "{name} gives {size}, but its indices are for the {wanted} that {pool} took. PyTorch puts "
        "values in the wrong cells, or raises where an index is too large. Pass output_size.",
        name=subject(step),
        size=Stressed(by(step.plan.counts)),
        wanted=by(pool.plan.lengths),
        pool=called(pool),
    )
    return Cause(step.index, sentence, (step.index,))


def warnings(network: Network) -> Iterator[Cause]:
    """Steps whose shapes pass, but which cannot be what was meant."""
    for step in network.steps:
        if flags.changes_batch(network, step):
            if not batches.flattens_batch(network, step):
                yield _of_batch_change(network, step)
            elif not network.failure or not mistakes.behind(network, network.failure):
                sentence = mistake_causes.of_flattened_batch(step)
                yield Cause(step.index, sentence, (step.index,), dim=0)
        elif pool := flags.other_pool(network, step):
            yield _of_misplacing(step, pool)
