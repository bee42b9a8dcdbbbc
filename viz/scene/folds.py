"""Folding a network's steps into few enough rows to read at once.

Steps fold by the module that names them, by the skips that enclose them, and by repetition.
"""

import string
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from stridelens.ops.graph.steps import Step

_MOST_PARTS = 40  # what one click may open
_LONGEST_PERIOD = 12
_FEWEST_FOR_BLOCKS = 20
_DEEPEST_NAME = 8


@dataclass(frozen=True)
class Fold:
    """The steps from `first` to `last`. Folds of one `pattern` differ only in their channels.

    With no `parts`, it is one step and those after it that leave its shape alone.
    """

    first: int
    last: int
    name: str
    pattern: int
    parts: tuple["Fold", ...] = ()
    times: int = 1

    @property
    def key(self) -> str:
        return f"{self.first}-{self.last}"

    def holds(self, indices: Collection[int]) -> bool:
        return any(self.first <= index <= self.last for index in indices)

    def leaves(self) -> Iterator["Fold"]:
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()


def _span_name(first: str, last: str) -> str:
    """layer1.1 and layer1.3 give “layer1.1 … 3”."""
    first, last = first.partition(" … ")[0], last.rpartition(" … ")[2]
    stem = first.rstrip(string.digits)
    is_numbered = "." in stem and stem == last.rstrip(string.digits)
    tail = last.removeprefix(stem if is_numbered else f"{first.rpartition('.')[0]}.")
    return first if first == last else f"{first} … {tail}"


def _joined(parts: Sequence[Fold], name: str = "", times: int = 1) -> Fold:
    if len(parts) == 1:
        return parts[0]
    name = name or _span_name(parts[0].name, parts[-1].name)
    pattern = hash(tuple(part.pattern for part in parts))
    return Fold(parts[0].first, parts[-1].last, name, pattern, _bounded(parts), times)


def _bounded(parts: Sequence[Fold]) -> tuple[Fold, ...]:
    if len(parts) <= _MOST_PARTS:
        return tuple(parts)
    size = _MOST_PARTS // 2
    return _bounded([_joined(parts[at : at + size]) for at in range(0, len(parts), size)])


def _pattern(step: Step) -> object:
    geometry = step.plan and (step.plan.kernel, step.plan.lengths, step.plan.counts)
    operator = step.window.operator.name if step.window else step.operation
    # Branches side by side are no repeat.
    return operator, geometry, step.reached, step.index - 1 in step.inputs


def _last_readers(steps: Sequence[Step]) -> dict[int, int]:
    return {source: step.index for step in steps for source in step.inputs if source is not None}


def _leaf_name(run: Sequence[Step], steps: Sequence[Step]) -> str:
    """A run that is the whole of a module goes by that module's name."""
    module, first, last = run[0].name.rpartition(".")[0], run[0].index, run[-1].index
    around = steps[max(first - 1, 0) : last + 2]
    inside = [step for step in around if step.name.startswith(f"{module}.")]
    return module if len(run) > 1 and inside == list(run) else run[0].name


def _leaves(steps: Sequence[Step], marked: Collection[int]) -> list[Fold]:
    readers, runs = _last_readers(steps), list[list[Step]]()
    for step in steps:
        before = step.index - 1
        follows = runs and step.inputs == (before,) and readers[before] == step.index
        if follows and step.is_quiet and step.index not in marked and not steps[before].fault:
            runs[-1].append(step)
        else:
            runs.append([step])
    return [
        Fold(run[0].index, run[-1].index, _leaf_name(run, steps), hash(tuple(map(_pattern, run))))
        for run in runs
    ]


def _skipped(steps: Sequence[Step]) -> list[int]:
    """For each step, how many earlier tensors are still waiting for a later one."""
    changes = [0] * (len(steps) + 1)
    for source, reader in _last_readers(steps).items():
        changes[source + 1] += 1
        changes[reader] -= 1
    return list(accumulate(changes))


def _blocks(folds: Sequence[Fold], skipped: Sequence[int]) -> list[Fold]:
    """Where names give no blocks, one runs from a fork to its merge."""
    floor = min(skipped[fold.last] for fold in folds)
    blocks, run = [], []
    for fold in folds:
        run.append(fold)
        if skipped[fold.last] == floor:
            blocks.append(_joined(run))
            run = []
    return [*blocks, *run] if len(blocks) > _FEWEST_FOR_BLOCKS // 4 else list(folds)


def _repeats(folds: Sequence[Fold]) -> list[Fold]:
    patterns, found, at = [fold.pattern for fold in folds], [], 0

    def times(period: int) -> int:
        unit, count = patterns[at : at + period], 1
        while patterns[at + count * period : at + (count + 1) * period] == unit:
            count += 1
        return count

    while at < len(folds):
        counts = {period: times(period) for period in range(1, _LONGEST_PERIOD + 1)}
        period = max(counts, key=lambda each: each * (counts[each] - 1))
        end = at + period * counts[period]
        units = [_joined(folds[start : start + period]) for start in range(at, end, period)]
        found.append(_joined(units, times=len(units)))
        at = end
    return found


def _by_name(leaves: Sequence[Fold], depth: int, skipped: Sequence[int]) -> list[Fold]:
    def module(leaf: Fold) -> str:
        path = leaf.name.replace("/", ".").split(".")
        return ".".join(path[:depth]) if depth < min(len(path), _DEEPEST_NAME) else ""

    folds: list[Fold] = []
    for name, group in groupby(leaves, module):
        members = list(group)
        folds += [_joined(_by_name(members, depth + 1, skipped), name)] if name else members
    if sum(not fold.parts for fold in folds) >= _FEWEST_FOR_BLOCKS:
        folds = _blocks(folds, skipped)
    return _repeats(folds)


def _opened(folds: Sequence[Fold], chosen: Collection[Fold]) -> list[Fold]:
    ids = set(map(id, chosen))
    return [each for fold in folds for each in (fold.parts if id(fold) in ids else [fold])]


def _with_gaps(folds: list[Fold], kept: Collection[int], most: int) -> list[Fold]:
    """Fold the middles of the longest stretches that hold nothing of interest."""
    runs = [list(run) for _, run in groupby(folds, lambda fold: fold.holds(kept))]
    dull = [run for run in runs if not run[0].holds(kept)]
    for run in sorted(dull, key=lambda run: (run[0].first > max(kept), len(run)), reverse=True):
        excess = min(sum(map(len, runs)) - most, len(run) - 3)
        if excess > 0:
            run[1 : excess + 2] = [_joined(run[1 : excess + 2])]
    return [fold for run in runs for fold in run]


def folded(
    steps: Sequence[Step], marked: Collection[int], sources: Collection[int], most: int
) -> list[Fold]:
    """About `most` folds. A `marked` step leads one of its own, and each of `sources` ends one."""
    leaves = _leaves(steps, marked)
    if len(leaves) <= most:
        return leaves

    def must_open(fold: Fold) -> bool:
        is_bulk = fold.times == 1 and fold.last - fold.first > 0.6 * len(steps)
        return is_bulk or fold.holds(marked) or any(fold.first <= i < fold.last for i in sources)

    folds = list(_bounded(_by_name(leaves, 1, _skipped(steps))))
    while chosen := [fold for fold in folds if fold.parts and must_open(fold)]:
        folds = _opened(folds, chosen)
    # A whole level opens or none of it, so that like blocks look alike.
    while chosen := [fold for fold in folds if fold.parts and fold.times == 1]:
        if len(wider := _opened(folds, chosen)) > most:
            sample = _opened(folds, chosen[:1])  # it shows what the others hold
            folds = sample if len(sample) <= most else folds
            break
        folds = wider
    return _with_gaps(folds, [*marked, *sources], most) if marked else folds
