"""The usual mistakes with axes, recognised from the failure that they lead to.

A framework reports them as a wrong number, and changing that number hides them. So the cause and
the fixes look for one of these first.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.faults import (
    BadReshape,
    ShapeMismatch,
    TooSmall,
    Typed,
    WrongInput,
    WrongSize,
)
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import INPUT

from . import batches, flags, lineage
from .failure_facts import joined_dim, missing_axes

_COLOURS = (1, 3)  # how many channels an image usually has
_MOST_COLOURS = 4


@dataclass(frozen=True)
class Mistake:
    """`step` is where it is made, or else where it first shows."""

    step: Step


@dataclass(frozen=True)
class NoBatchAxis(Mistake):
    """The model's input is one sample."""


@dataclass(frozen=True)
class DeclaredBatch(Mistake):
    """A Keras input's shape, which leaves out the batch, starts with the number of samples."""


@dataclass(frozen=True)
class NoChannelAxis(Mistake):
    """The step's input needs an axis of size 1 at `dim`."""

    dim: int


@dataclass(frozen=True)
class ExtraAxis(Mistake):
    """The step's input has a needless axis of size 1 at `dim`."""

    dim: int


@dataclass(frozen=True)
class FlattenedBatch(Mistake):
    """The step makes one vector of all samples."""


@dataclass(frozen=True)
class AxisOrder(Mistake):
    """The step's input with this `number` fits once its axes are in this `order`."""

    number: int
    order: Shape


@dataclass(frozen=True)
class DataFormat(Mistake):
    """The input is laid out as `data_format`, and the Keras layers read it the other way."""

    data_format: str


@dataclass(frozen=True)
class OtherRank(Mistake):
    """The data has `rank` spatial axes, and the layers are for another number."""

    rank: int


def permuted(shape: Shape, order: Shape) -> Shape:
    return tuple(shape[dim] for dim in order)


def channels_first(rank: int) -> Shape:
    """The order that moves the last axis to just after the batch."""
    return (0, rank - 1, *range(1, rank - 1))


def channels_last(rank: int) -> Shape:
    return (0, *range(2, rank), 1)


def _swap(rank: int, first: int, second: int) -> Shape:
    return tuple({first: second, second: first}.get(dim, dim) for dim in range(rank))


def _of_torch_rank(network: Network, step: Step) -> Iterator[Mistake]:
    """A convolution whose input does not have a batch, channels and its own spatial axes."""
    request, shape = step.request, step.input_shapes[0] or ()
    if not request or step.kind != "conv" or len(shape) == request.rank + 2:
        return
    channels = request.weight[1] if request.weight else request.get("in_channels")
    is_input = shape == network.input_shape
    if len(shape) == request.rank + 3:
        for dim in range(1, len(shape)):
            if shape[dim] == 1 and (*shape[:dim], *shape[dim + 1 :])[1] == channels:
                yield ExtraAxis(step, dim)
    needs_batch = network.framework == "MindSpore" and not isinstance(step.fault, Typed)
    if batches.is_unbatched(step) and not isinstance(step.fault, WrongSize) and not needs_batch:
        return
    is_one_image = is_input and batches.is_unbatched(step) and request.rank == 2
    if is_one_image and shape[-1] == channels:
        yield NoBatchAxis(step)
    if 3 <= len(shape) <= 5 and shape[1] == channels:
        yield OtherRank(step, len(shape) - 2)
    if is_one_image and shape[0] in _COLOURS:
        yield NoBatchAxis(step)
    if batches.is_unbatched(step) and channels == 1:
        yield NoChannelAxis(step, 1)
    if len(shape) == 5 and channels in (shape[2], shape[-1]):
        yield OtherRank(step, 3)


def _of_lone_sample(network: Network, step: Step) -> Iterator[Mistake]:
    """A convolution takes one sample, but what follows takes its channels for samples."""
    first = batches.first_convolution(network)
    if not first or not batches.is_unbatched(first) or first.fault:
        return
    trunk = list(lineage.trunk(network, step))
    if first.input_shapes[0] != network.input_shape or first not in trunk:
        return
    shape = step.input_shapes[0] or ()
    maker = lineage.maker_of(network, step, 0, 0) if shape else None
    leads_with_channels = maker is not None and maker != INPUT
    leads_with_channels = leads_with_channels and network.steps[maker or 0].kind == "conv"
    match step.fault:
        case WrongSize(dim=dim):
            is_misread = dim > 0
        case BadReshape(reshape=asked):
            is_misread = asked.wanted[0] == shape[0]
        case fault:  # such as a norm that takes only batches
            is_misread = not isinstance(fault, Typed) and "num_features" in step.args
    # What was meant to join channels has joined rows.
    joins = (each for each in (step, *trunk) if each.kind == "merge" and each.args.get("dim") == 1)
    if (leads_with_channels and is_misread) or any(joins):
        yield NoBatchAxis(first)


def _of_keras(network: Network, step: Step) -> Iterator[Mistake]:
    shape, given = step.input_shapes[0] or (), network.input_shape or ()
    if isinstance(fault := step.fault, WrongInput):
        sizes = zip(fault.declared[1:], shape, strict=False)
        if len(fault.declared) == len(shape) + 1 and all(n in (None, m) for n, m in sizes):
            yield NoBatchAxis(step)
        return
    if "return_sequences" in step.args and shape == given and len(shape) in (2, 4):
        yield NoChannelAxis(step, 2) if len(shape) == 2 else DeclaredBatch(step)
    first = next((each for each in network.steps if each.request), None)
    if not first or not first.request or first.input_shapes[0] != given:
        return
    is_last, rank = first.request.get("data_format") != "channels_first", first.request.rank
    if first is step and len(given) == rank + 1:
        yield NoChannelAxis(step, len(given) if is_last else 1)
    elif first is step and len(given) == rank + 3:
        # A data set has more samples than a sample has rows.
        is_data_set = given[1] == 1 or given[1] > max(given[2:]) or rank == 3
        yield DeclaredBatch(step) if is_data_set else OtherRank(step, rank + 1)
    elif isinstance(fault, TooSmall) and len(given) > 3:
        colours, *lengths = given[1:] if is_last else given[:0:-1]
        if colours <= _MOST_COLOURS < min(lengths):
            yield DataFormat(first, "channels_first" if is_last else "channels_last")


def _set_by_layer(network: Network, step: Step, number: int, dim: int) -> bool:
    """Whether a size is a layer's number of channels or features, and no length."""
    maker = lineage.maker_of(network, step, number, dim)
    if maker is None or maker == INPUT:
        return False
    way = lineage.passages(network, step, number, dim)
    return not any(each.link.axis for each in way) and network.steps[maker].kind != "reshape"


def _of_wrong_size(network: Network, step: Step, fault: WrongSize) -> Iterator[Mistake]:
    """The size that is expected may stand in another dimension."""
    shape = step.input_shapes[0] or ()
    for earlier in lineage.trunk(network, step):
        if batches.flattens_batch(network, earlier) and flags.changes_batch(network, earlier):
            yield FlattenedBatch(earlier)
        if not earlier.is_quiet:
            break
    if not fault.dim or _set_by_layer(network, step, 0, fault.dim):
        return
    if len(shape) == 3 and shape[3 - fault.dim] == fault.expected:
        yield AxisOrder(step, 0, (0, 2, 1))
    elif fault.dim == 1 and len(shape) > 3 and shape[-1] == fault.expected:
        yield AxisOrder(step, 0, channels_first(len(shape)))
    elif fault.dim == 1 and len(shape) == 5 and shape[2] == fault.expected:
        yield AxisOrder(step, 0, _swap(5, 1, 2))  # frames come before channels


def _axis_history(network: Network, step: Step, number: int, dim: int) -> set[tuple[int, int]]:
    """Each earlier tensor that an axis came through, with its dimension there."""
    places = [(step.inputs[number], dim % len(step.input_shapes[number] or ()))]
    places += [
        (p.step.inputs[p.number], p.dim) for p in lineage.passages(network, step, number, dim)
    ]
    return {(source, at) for source, at in places if source is not None}


def _of_mismatch(network: Network, step: Step, fault: ShapeMismatch) -> Iterator[Mistake]:
    """Two tensors may fit together once the axes of one are in another order."""
    if missing_axes(step, fault):
        return
    for dim in fault.dims:
        if not set.isdisjoint(*(_axis_history(network, step, n, dim) for n in fault.numbers)):
            return  # it is one and the same axis, at two sizes
    joined = joined_dim(step) if fault.is_join else None
    ranks = {len(step.input_shapes[number] or ()) for number in fault.numbers}
    if len(ranks) > 1 or (rank := ranks.pop()) < 3 or not isinstance(joined, int | None):
        return
    dims = [dim for dim in range(1, rank) if joined is None or dim != joined % rank]
    orders = (channels_first(rank), channels_last(rank), _swap(rank, rank - 2, rank - 1))
    # The tensor that was computed last is the likelier to lack a transpose.
    computed = [(source, n) for n in fault.numbers if (source := step.inputs[n]) is not None]
    for _, number in sorted(computed, reverse=True):
        other = fault.numbers[fault.numbers[0] == number]
        shape, wanted = (step.input_shapes[n] or () for n in (number, other))
        for order in orders if -rank not in fault.dims else ():
            if all(shape[order[dim]] == wanted[dim] > 1 for dim in dims):
                yield AxisOrder(step, number, order)


def _of_product(step: Step) -> Iterator[Mistake]:
    first, second = (each or () for each in step.input_shapes)
    if min(len(first), len(second)) > 1 and first[-1] != second[-2]:
        if first[-1] == second[-1]:
            yield AxisOrder(step, 1, _swap(len(second), len(second) - 2, len(second) - 1))
        elif first[-2] == second[-2] and len(first) > 2:
            yield AxisOrder(step, 0, _swap(len(first), len(first) - 2, len(first) - 1))


def _candidates(network: Network, step: Step) -> Iterator[Mistake]:
    if network.framework == "Keras":
        yield from _of_keras(network, step)
        return
    yield from _of_torch_rank(network, step)
    yield from _of_lone_sample(network, step)
    match fault := step.fault:
        case WrongSize():
            yield from _of_wrong_size(network, step, fault)
        case ShapeMismatch():
            yield from _of_mismatch(network, step, fault)
        case _ if step.kind == "linear" and len(step.inputs) == 2 and not step.place.constructor:
            yield from _of_product(step)


def behind(network: Network, step: Step) -> Mistake | None:
    """The likeliest mistake that makes this step fail, if its shapes point to one."""
    if not step.fault or not step.input_shapes or not all(step.input_shapes):
        return None
    return next(_candidates(network, step), None)
