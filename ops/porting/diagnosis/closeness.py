"""Rough measures of two tensors: whether they are near each other, and where they differ."""

from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.wording import axis_words, coordinates, listed, number
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan, inverse, permuted

_MOST_SAMPLED = 4096
_MOSTLY = 0.9


def thinned(values: Array) -> Array:
    """Evenly spaced values, from the same places in any two tensors of one size."""
    return values.ravel()[:: max(1, values.size // _MOST_SAMPLED) | 1].astype(np.float64)


def sample_of(values: Array) -> Array:
    """Some of the values that are finite and not zero."""
    sample = thinned(values)
    return np.asarray(sample[np.isfinite(sample) & (sample != 0)])


def typical_size(values: Array) -> float:
    """The median, because one huge value must not excuse errors in all the others."""
    sizes = np.abs(sample_of(values))
    return float(np.median(sizes)) if sizes.size else 0


def common_cells(one: Array, other: Array) -> tuple[slice, ...]:
    return tuple(slice(min(pair)) for pair in zip(one.shape, other.shape, strict=True))


@dataclass(frozen=True)
class Screen:
    """A quick and generous test, as in `numpy.isclose`. It rules guesses out, and never in."""

    rtol: float
    atol: float

    def _rejects(self, expected: Array, actual: Array) -> bool:
        one, other = (
            np.asarray(a, np.result_type(a.dtype, np.float32)) for a in (expected, actual)
        )
        # Strictly less, so that an infinite gap is never within an infinite tolerance.
        near = np.abs(one - other) < self.rtol * np.abs(one) + self.atol
        return bool(((one != other) & ~near & ~(np.isnan(one) & np.isnan(other))).any())

    def passes(self, expected: Array, actual: Array) -> bool:
        # One plane rules out most wrong guesses.
        return not any(self._rejects(expected[p], actual[p]) for p in (np.s_[:1, :1], ...))

    def passes_cell(self, expected: float, actual: float, terms: float) -> bool:
        gap = abs(expected - actual)
        return not gap > self.rtol * max(abs(expected), terms) + self.atol + (not self.rtol)


def _edge_windows(plan: Plan, index: int) -> Array:
    """The outermost outputs, and all that reach beyond the input."""
    axis = plan.axes[index]
    windows = np.arange(axis.count)
    edge = (windows == 0) | (windows == axis.count - 1)
    if not axis.regular:
        return np.asarray(edge)
    starts = windows * axis.stride - axis.low
    return np.asarray(edge | (starts < 0) | (starts + axis.span > axis.extent))


def _spatial_pattern(plan: Plan, cells: Array) -> str:
    """`cells` says of each position whether it differs in any plane."""
    edges = np.zeros(cells.shape, bool)
    for index, words in enumerate(axis_words(plan.rank)):
        lines = np.flatnonzero(cells.any(axis=tuple(i for i in range(plan.rank) if i != index)))
        if len(lines) == 1 < cells.shape[index]:
            end = {0: "the first", cells.shape[index] - 1: "the last"}.get(int(lines[0]))
            return f"in {end} {words.cell}" if end else f"in {words.cell} {lines[0]}"
        edges |= _edge_windows(plan, index).reshape(-1, *(1,) * (plan.rank - 1 - index))
    return "at the edges" if not edges.all() and not (cells & ~edges).any() else ""


def _plane_pattern(differing: Array, dim: int, noun: str) -> str:
    hit = np.flatnonzero(differing.any(axis=tuple(i for i in range(differing.ndim) if i != dim)))
    if len(hit) == differing.shape[dim]:
        return ""
    if len(hit) == 1:
        return f"in {noun} {hit[0]}"
    if len(hit) == hit[-1] - hit[0] + 1:
        return f"in {noun}s {hit[0]} to {hit[-1]}"
    return f"in {len(hit)} of {differing.shape[dim]} {noun}s"


def worst_cell(expected: Array, actual: Array, differing: Array) -> Shape:
    with np.errstate(all="ignore"):
        gaps = np.abs(expected.astype(np.float64) - actual.astype(np.float64))
    flat = np.argmax(np.where(differing, gaps, -1))  # a NaN wins
    return tuple(map(int, np.unravel_index(flat, gaps.shape)))


def _as_given(plan: Plan, cell: Shape) -> Shape:
    """A cell of the planes, in the caller's layout."""
    flat = np.ravel_multi_index(cell, (plan.batch, plan.out_channels, *plan.counts))
    order = None if plan.squeezed else plan.order
    index = np.unravel_index(flat, permuted(plan.output_shape, order))
    return permuted(tuple(map(int, index)), inverse(order))


def whereabouts(plan: Plan, expected: Array, actual: Array, differing: Array) -> str:
    """Two sentences on planes of the plan's own size, some of whose cells differ."""
    count = int(np.count_nonzero(differing))
    patterns = (
        _plane_pattern(differing, 0, "batch item"),
        _plane_pattern(differing, 1, "channel"),
        _spatial_pattern(plan, np.asarray(differing.any(axis=(0, 1)))),
    )
    where = "everywhere" if count >= _MOSTLY * differing.size else "with no pattern"
    if any(patterns):
        where = f"all {listed(filter(None, patterns))}"
    cell = worst_cell(expected, actual, differing)
    verb = "differs" if count == 1 else "differ"
    return (
        f"{count:,} of {differing.size:,} cells {verb}, {where}. The largest difference is at "
        f"{coordinates(_as_given(plan, cell))}: {number(float(actual[cell]), 6)} in place of "
        f"{number(float(expected[cell]), 6)}."
    )
