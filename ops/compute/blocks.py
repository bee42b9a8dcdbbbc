"""Cutting work into blocks that fit in a cache, and walking the taps of a block."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from stridelens.ops.geometry.axis import Axis, Shape, ceil_div

Block = tuple[range, ...]
Slices = tuple[Any, ...]  # NumPy's stubs cannot follow a tuple of slices unpacked into an index


def blocks(shape: Shape, most_cells: int) -> Iterator[Block]:
    """Tile `shape` in row-major order with near-equal blocks of at most `most_cells`."""
    if 0 in shape:
        return iter(())
    cuts = []
    for index, size in enumerate(shape):
        step = max(1, most_cells // math.prod(shape[index + 1 :]))
        step = ceil_div(size, ceil_div(size, step))
        cuts.append([range(first, min(size, first + step)) for first in range(0, size, step)])
    return itertools.product(*cuts)


def slices(block: Block) -> Slices:
    return tuple(slice(part.start, part.stop) for part in block)


def tap_runs(axes: Sequence[Axis], block: Block) -> Iterator[tuple[Slices, Slices, Slices]]:
    """For each tap that lands on the input: the tap, its windows in the block, and their cells."""
    per_axis = [
        [(tap, *run) for tap in range(axis.kernel) if (run := axis.tap_run(tap, windows))]
        for axis, windows in zip(axes, block, strict=True)
    ]
    for runs in itertools.product(*per_axis):
        tap, windows, cells = zip(*runs, strict=True)
        yield tap, windows, cells
