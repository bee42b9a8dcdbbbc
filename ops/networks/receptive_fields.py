"""Receptive fields: forwards for every step at once, and backwards for one cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from stridelens.ops.geometry.axis import Array, Axis, Shape
from stridelens.ops.geometry.placed_axes import AdaptiveAxis
from stridelens.ops.graph.links import DimLink, Links, same, spatial_dims
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import INPUT
from stridelens.ops.operators import layout

from . import reach
from .reach import Reach

_MOST_TAPS = 2**23


@dataclass(frozen=True)
class ReceptiveField:
    """The part of the model's input that one output cell of a step depends on.

    `span`, `jump` and `ahead` have an entry for each spatial axis of the model's input, and `span`
    is the widest over all output cells. The step's output still lays out the input's `axes`, as its
    `dims`, with `counts` cells; on any other axis the jump is 0. Where a norm or a gate makes the
    receptive field global, `local` is the span through convolutions and pools alone.
    """

    span: Shape
    jump: tuple[int | float, ...]
    ahead: Shape | None
    axes: Shape
    dims: Shape
    counts: Shape
    local: Shape | None = None


class _Track(NamedTuple):
    """One axis of the input, as a later tensor holds it. A `folded` reach is that of all cells."""

    dim: int | None
    reach: Reach
    folded: bool = False


def window_dims(step: Step) -> Shape:
    """The spatial dimensions of a window step's input, even if its call is invalid."""
    if step.plan:
        return () if step.plan.reduction.columns == "input" else spatial_dims(step.plan)
    return layout.dims_of(step.request).spatial if step.request else ()


def input_dims(network: Network) -> Shape:
    """The dimensions of the input over which the first convolution or pool slides."""
    held = {INPUT: {dim: dim for dim in range(len(network.input_shape or ()))}}
    fallback: Shape = ()
    for step in network.steps:
        sources = [each for each in step.sources if held.get(each[1])]
        if not sources:
            continue
        number, source = sources[0]
        found = tuple(sorted(held[source][d] for d in window_dims(step) if d in held[source]))
        if found and step.kind in ("conv", "pool"):
            return found
        fallback = fallback or found
        held[step.index] = {
            link.dim: held[source][dim]
            for dim, link in enumerate(step.links(number))
            if dim in held[source] and link.dim is not None and link.reads not in ("all", "folded")
        }
    return fallback


def _followed(
    track: _Track, links: Links, shape: Shape, out: Shape, length: int, is_local: bool
) -> _Track | None:
    if track.dim is None:
        return track
    link, count = links[track.dim], shape[track.dim]
    if link.reads == "same" or (is_local and link.reads == "statistics"):
        return track._replace(dim=link.dim)
    if link.reads in ("all", "statistics") or (
        isinstance(link.axis, AdaptiveAxis) and link.axis.count == 1
    ):
        seen = reach.of_all(track.reach, count, length)
        if track.folded or link.dim is None:
            return _Track(None, seen)
        return _Track(link.dim, replace(seen, jump=seen.jump * count / out[link.dim]))
    if link.reads == "folded":
        folded = track.folded or not track.reach.fixed
        return _Track(
            link.dim if folded else None, reach.of_all(track.reach, count, length), folded
        )
    if link.reads == "unknown" or track.folded:
        return None
    if not link.axis:
        return _Track(link.dim, reach.of_earlier(track.reach, count))
    seen = reach.through(track.reach, link.axis)
    return _Track(link.dim, reach.of_all(seen, 1, length) if link.dim is None else seen)


def _merged(
    tracks: Sequence[_Track | None], out: Shape, length: int, is_local: bool
) -> _Track | None:
    if is_local:  # a gate depends on everything, and is left out
        tracks = [each for each in tracks if not (each and each.reach.fixed)] or tracks
    known = [track for track in tracks if track]
    dims = {track.dim for track in known} - {None}
    if len(known) < len(tracks) or len(dims) > 1:
        return None
    dim = dims.pop() if dims else None
    known.sort(key=lambda track: track.dim is None)  # the jump is that of one with neighbours
    seen = known[0].reach
    for track in known[1:]:
        seen = reach.joined(seen, track.reach, 1 if dim is None else out[dim], length)
    return _Track(dim, seen, any(track.folded for track in known))


def _tracks_after(
    network: Network, step: Step, held: dict[int, list[_Track]], lengths: Shape, is_local: bool
) -> list[_Track] | None:
    arriving, out = [], step.output_shape or ()
    for number, source in step.sources:
        shape = step.input_shapes[number]
        is_other = number in step.side_inputs or (source == INPUT and shape != network.input_shape)
        if source not in held or shape is None or is_other:
            return None
        links = step.links(number)
        pairs = zip(held[source], lengths, strict=True)
        arriving.append(
            [_followed(track, links, shape, out, length, is_local) for track, length in pairs]
        )
    if not arriving or not out:
        return None
    by_axis = zip(zip(*arriving, strict=True), lengths, strict=True)
    merged = [_merged(tracks, out, length, is_local) for tracks, length in by_axis]
    return None if None in merged else [track for track in merged if track]


def _plain(jump: Fraction) -> int | float:
    return int(jump) if jump.denominator == 1 else float(jump)


def _field(tracks: Sequence[_Track], out: Shape) -> ReceptiveField | None:
    if any(track.folded for track in tracks):
        return None
    laid_out = {axis: track.dim for axis, track in enumerate(tracks) if track.dim is not None}
    sliding = not any(track.reach.fixed for track in tracks)
    return ReceptiveField(
        tuple(track.reach.span for track in tracks),
        tuple(0 if track.dim is None else _plain(track.reach.jump) for track in tracks),
        tuple(track.reach.ahead for track in tracks) if sliding else None,
        tuple(laid_out),
        tuple(laid_out.values()),
        tuple(out[dim] for dim in laid_out.values()),
    )


def _passed_on(step: Step) -> int:
    """The step whose field this one keeps, as an activation does; negative if there is none."""
    if len(step.sources) != 1 or step.side_inputs or not step.output_shape:
        return INPUT
    number, source = step.sources[0]
    is_alike = step.input_shapes[number] == step.output_shape
    return source if is_alike and step.links(number) is same(len(step.output_shape)) else INPUT


def _fields(network: Network, dims: Shape, is_local: bool) -> list[ReceptiveField | None]:
    found: list[ReceptiveField | None] = [None] * len(network.steps)
    if not dims or not network.input_shape:
        return found
    lengths = tuple(network.input_shape[dim] for dim in dims)
    held = {INPUT: [_Track(dim, reach.START) for dim in dims]}
    for step in network.steps:
        if (source := _passed_on(step)) in held and source >= 0:
            held[step.index], found[step.index] = held[source], found[source]
            continue
        try:
            tracks = _tracks_after(network, step, held, lengths, is_local)
        except reach.TooLarge:
            continue
        if tracks and step.output_shape:
            held[step.index], found[step.index] = tracks, _field(tracks, step.output_shape)
    return found


def fields_of(network: Network, dims: Shape) -> list[ReceptiveField | None]:
    """One for each step, over these dimensions of the input; None where it cannot be known."""
    found = _fields(network, dims, is_local=False)
    if not any(each and each.ahead is None and max(each.counts, default=0) > 1 for each in found):
        return found
    return [
        replace(whole, local=own.span)
        if whole and own and whole.ahead is None and own.ahead
        else whole
        for whole, own in zip(found, _fields(network, dims, is_local=True), strict=True)
    ]


# The cells wanted along some dimensions of a tensor. Along the others, all are wanted.
_Wanted = dict[int, Array]


def _read_by(axis: Axis, windows: Array | None) -> Array:
    if (axis.count if windows is None else len(windows)) * axis.kernel > _MOST_TAPS:
        raise reach.TooLarge
    windows = np.arange(axis.count) if windows is None else windows
    positions, weights = axis.positions(windows), axis.weights(windows)
    cells = axis.locate(positions if weights is None else positions[weights != 0])[0]
    return np.unique(cells[cells >= 0])


def _behind(link: DimLink, wanted: _Wanted) -> Array | None:
    cells = None if link.dim is None else wanted.get(link.dim)
    if link.axis:
        return _read_by(link.axis, cells)
    if link.reads == "earlier" and cells is not None:
        return np.arange(cells[-1] + 1)
    return cells if link.reads == "same" else None


def _walk_back(network: Network, index: int, cell: _Wanted) -> _Wanted | None:
    """What is wanted of the input; None where the cell reads nothing but padding."""
    wanted = {index: cell}
    for step in network.steps[index::-1]:
        if (here := wanted.pop(step.index, None)) is None:
            continue
        for number, source in step.sources:
            behind = (_behind(link, here) for link in step.links(number))
            cells = {dim: each for dim, each in enumerate(behind) if each is not None}
            if not all(map(len, cells.values())):
                continue
            if (also := wanted.get(source)) is not None:
                cells = {dim: np.union1d(cells[dim], also[dim]) for dim in cells if dim in also}
            wanted[source] = cells
    return wanted.get(INPUT)


def box(
    network: Network, dims: Shape, index: int, cell: dict[int, int]
) -> tuple[range, ...] | None:
    """The least box of the input that holds all that a cell, given by dimension, reads."""
    assert network.input_shape
    try:
        read = _walk_back(network, index, {dim: np.array([at]) for dim, at in cell.items()})
    except reach.TooLarge:
        return None
    if read is None:
        return (range(0),) * len(dims)
    return tuple(
        range(read[dim][0], read[dim][-1] + 1) if dim in read else range(network.input_shape[dim])
        for dim in dims
    )
