"""A model's rule for sizes in a few sentences, which claim nothing that was not checked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from stridelens.ops.base.wording import Stressed, by, counted, listed
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.size_sets import SizeRange, runs_of
from stridelens.ops.symbolic import expressions, printing
from stridelens.ops.symbolic.expressions import Condition, Expr
from stridelens.ops.symbolic.paths import Path
from stridelens.ops.symbolic.regions import Point, Region

from .advice import advised
from .rule import SizeRule

Patterns = dict[int, SizeRange]
_MOST_NAMED = 4
_MOST_CHARACTERS = 120  # of a formula in a sentence


def _some(words: Sequence[str], conjunction: str = "and") -> str:
    more = len(words) - _MOST_NAMED
    return listed([*words[:_MOST_NAMED], f"{more} more"] if more > 1 else words, conjunction)


def _sizes(mask: Array) -> str:
    """The first few sizes of a mask, and how many others it has."""
    sizes = np.flatnonzero(mask)
    runs = np.split(sizes, np.flatnonzero(np.diff(sizes) > 1)[:_MOST_NAMED] + 1)
    words = [word for run in runs[:_MOST_NAMED] for word in runs_of(run.tolist())]
    rest = sum(map(len, runs[_MOST_NAMED:]))
    return listed([*words, counted(rest, "other size")] if rest else words, "or")


def _phrase(sizes: SizeRange, is_plural: bool) -> str:
    """What follows "H must be"."""
    if sizes.least == sizes.most:
        return str(sizes.least)
    span = f"from {sizes.least:,} to {sizes.most:,}" if sizes.most else f"from {sizes.least:,} up"
    if sizes.period == 1:
        return span if sizes.most else f"at least {sizes.least:,}"
    multiple = f"{'multiples' if is_plural else 'a multiple'} of {sizes.period}"
    below = sizes.period - sizes.residues[1] if sizes.residues[1:] else 0
    if sizes.residues == (0,):
        return f"{multiple}, {span}"
    if len(sizes.residues) == 1:
        start = f"{sizes.least:,} plus {multiple}"
        return f"{start}, up to {sizes.most:,}" if sizes.most else start
    if sizes.residues == (0, *range(sizes.period - below, sizes.period)):
        return f"{multiple} or up to {below} less, {span}"
    return f"{multiple} plus {_some(runs_of(sizes.residues), 'or')}, {span}"


def _regions(rule: SizeRule) -> list[tuple[Path, Region]]:
    """The inputs that work with the given batch and channels."""
    kept = ((path, rule.axes.keeping(region, rule.axes.dims)) for path, region in rule.working)
    return [(path, region) for path, region in kept if region]


def _on_axis(rule: SizeRule, dim: int) -> Array:
    """No other size works. Where axes are tied, some of these may not either."""
    return np.asarray(reduce(np.logical_or, (region.masks[dim] for _, region in _regions(rule))))


def patterns(rule: SizeRule) -> Patterns | None:
    """For each axis, sizes that work whatever the others are. None where the axes are tied."""
    if not _regions(rule) or not rule.axes.dims:
        return None
    own = {dim: SizeRange.of(_on_axis(rule, dim)) for dim in rule.axes.dims}
    found = {dim: sizes for dim, sizes in own.items() if sizes}
    if len(found) == len(own) and rule.all_work(found):
        return found
    if not (square := SizeRange.of(rule.squares)) or square.most:
        return None
    # A norm that needs two cells ties the axes at the smallest sizes, and a view into windows
    # ties them by a product.
    larger = {
        dim: replace(each, least=max(each.least, square.least)) for dim, each in found.items()
    }
    guesses = larger, dict.fromkeys(own, square)
    return next((each for each in guesses if len(each) == len(own) and rule.all_work(each)), None)


def _blames(rule: SizeRule, dims: Sequence[int], sizes: SizeRange, around: Point) -> Iterator[str]:
    def at(size: int) -> str:
        return rule.blame(around | dict.fromkeys(dims, size)) if size > 0 else ""

    if sizes.period > 1:
        offsets = [2**power for power in range(sizes.period.bit_length())]
        tried = (sizes.least + 2 * sizes.period + n for n in (*offsets, *(-n for n in offsets)))
        steps = list(dict.fromkeys(filter(None, (at(n) for n in tried if n not in sizes))))
        yield f"That pattern comes from {_some(steps)}." if steps else ""
    smaller = (n for n in range(sizes.least - 1, 0, -1) if n % sizes.period in sizes.residues)
    below, above = at(next(smaller, 0)), at(sizes.most + sizes.period) if sizes.most else ""
    if below and below == above:
        yield f"That comes from {below}."
    else:
        yield f"The least size comes from {below}." if below else ""
        yield f"The largest comes from {above}." if above else ""


def _conditions(rule: SizeRule, found: Patterns, around: Point) -> Iterator[str]:
    is_complete, reach = rule.survey.is_complete, rule.axes.space.reach
    for sizes in dict.fromkeys(found.values()):
        dims = [dim for dim in found if found[dim] == sizes]
        names = listed([rule.axes.names[dim] for dim in dims])
        phrase = _phrase(sizes, len(dims) > 1)
        if sizes == SizeRange():
            yield Stressed(f"{names} can be any size.")
            continue
        others = reduce(np.logical_or, (_on_axis(rule, dim) for dim in dims)) & ~sizes.mask(reach)
        is_needed = is_complete and not others[0 if sizes.most else sizes.least :].any()
        yield Stressed(f"{names} {'must' if is_needed else 'can'} be {phrase}.")
        if is_needed and others.any():
            yield f"The only exceptions are among inputs with a size of {_sizes(others)}."
        elif others.any():
            others &= rule.works(around | {dims[0]: rule.axes.space.sizes})
            yield f"Some inputs with a size of {_sizes(others)} work too." if others.any() else ""
        yield from _blames(rule, dims[:1], sizes, around) if is_complete else ()


def _is_case(tie: Expr, test: Condition) -> bool:
    """Whether the tie is what remains of the test, once cases that cannot be are left out."""
    cases = [set(c.args) if isinstance(c, Expr) and c.op == "or" else {c} for c in (tie, test)]
    return cases[0] <= cases[1]


def _are_tied(rule: SizeRule) -> bool:
    """Whether two inputs work, and fail once they swap their sizes on one axis."""
    given, dims, reach = rule.axes.given, rule.axes.dims, rule.axes.space.reach
    targets = [given, *(given | {dim: n} for dim in dims for n in (1, reach))]
    points = [p for _, region in _regions(rule)[:4] for t in targets if (p := region.nearest(t)[0])]
    columns = {dim: np.array([point[dim] for point in points], int) for dim in dims}
    return any(not rule.works(columns | {dim: columns[dim][:, None]}).all() for dim in dims)


def _tied(rule: SizeRule) -> Iterator[str]:
    """For sizes that follow no pattern on each axis alone."""
    dims = rule.axes.dims
    names = listed([rule.axes.names[dim] for dim in dims])
    if len(dims) == 1:
        yield f"{names} can be {_sizes(rule.squares)}."
        return
    (path, region), *others = _regions(rule)
    checks = (guard for guard in path.guards if guard.kind == "check")
    tests = [*((g.condition, path.found.step_at(g.serial)) for g in checks), *path.found.meant]
    tests = [(tie, step) for test, step in tests for tie in region.ties if _is_case(tie, test)]
    tests.sort(key=lambda each: each[0].op == "==0")  # an equation says more than a bound
    needed = printing.written(tests[-1][0], rule.axes.names) if tests and not others else ""
    if not _are_tied(rule):
        yield f"The sizes of {names} that work follow no simple pattern."
    elif 0 < len(needed) <= _MOST_CHARACTERS:
        yield f"{names} are tied by {tests[-1][1]}, which needs {needed}."
    else:
        yield f"Which sizes work on one of {names} depends on the rest of the shape."
    mask = rule.squares
    if (sizes := SizeRange.of(mask)) and np.array_equal(sizes.mask(len(mask) - 1), mask):
        yield f"If they are equal, they must be {_phrase(sizes, True)}."
    elif mask.any():
        yield f"If they are equal, they can be {_sizes(mask)}."
    else:
        yield "They cannot be equal."


def _advice(rule: SizeRule, found: Patterns | None, nearest: Point) -> Iterator[str]:
    if nearest == rule.axes.given:
        return
    if not found:
        shape = advised(rule) or rule.axes.shape_at(nearest)
        yield f"One size that works is {by([shape[dim] for dim in rule.axes.dims])}."
        return
    for size, sizes in dict.fromkeys((rule.axes.given[dim], each) for dim, each in found.items()):
        start = max(size, sizes.least)
        above = next((n for n in range(start, start + sizes.period) if n in sizes), None)
        end = min(size, sizes.most or size)
        below = next((n for n in range(end, end - sizes.period, -1) if n in sizes), None)
        if above and below and above != size:
            yield f"Pad {size} to {above}, or crop it to {below}."
        elif above != size:
            yield f"Pad {size} to {above}." if above else f"Resize or crop {size} to {below}."


def output_sentence(rule: SizeRule) -> str:
    if (formulas := rule.formulas) is None:
        return ""
    own = [expressions.axis(dim) for dim in rule.axes.dims]
    if [
        size for size in formulas if isinstance(size, Expr) and size.axes & {*rule.axes.dims}
    ] == own:
        return "The output keeps the input's size."
    shape = rule.axes.shape_text(formulas)
    return f"The output is {shape}." if len(shape) <= _MOST_CHARACTERS else ""


def _why_inexact(rule: SizeRule) -> str:
    if lost := rule.survey.lost:
        step = lost[0].found.step_at(lost[1].serial)
        return f"The rule is not exact, because a size cannot be followed as a formula at {step}."
    if any(path.verdict == "unknown" for path in rule.survey.paths):
        return "The rule is not exact, because the shapes are unknown at some sizes."
    return "The rule is not exact, because the traces did not cover every case."


def _trials(rule: SizeRule) -> Iterator[str]:
    for verdict, verbs in (("fits", ("works", "work")), ("fails", ("fails", "fail"))):
        points = [path.point for path in rule.survey.paths if path.verdict == verdict]
        others = rule.axes.given.keys() - set(rule.axes.dims)
        points = [p for p in points if all(p[dim] == rule.axes.given[dim] for dim in others)]
        tried = sorted({tuple(point[dim] for dim in rule.axes.dims) for point in points})
        if tried:
            yield f"Of the sizes tried, {_some(list(map(by, tried)))} {verbs[len(tried) > 1]}."


def statements(rule: SizeRule) -> list[str]:
    """The conditions and the advice are `Stressed`. Empty where the rule has nothing to tell."""
    survey, nearest = rule.survey, rule.nearest(rule.axes.given, rule.axes.dims)
    if not survey.paths or not rule.axes.dims:
        return []
    found = patterns(rule)
    checked = f"That was checked for every size up to {survey.space.reach:,}."
    if not survey.is_complete and not (
        found and nearest and not any(s.most for s in found.values())
    ):
        said = [_why_inexact(rule), *_trials(rule)]
    elif not nearest:
        names = listed([rule.axes.names[dim] for dim in rule.axes.dims])
        is_certain = all(region.nearest(rule.axes.given)[1] for _, region in _regions(rule))
        said = [f"No size of {names} works.", checked]
        said = said if is_certain else [f"No size of {names} was found that works."]
    else:
        told = _conditions(rule, found, nearest) if found else map(Stressed, _tied(rule))
        said = [*told, *map(Stressed, _advice(rule, found, nearest)), output_sentence(rule)]
        said += [checked if survey.is_complete else f"{_why_inexact(rule)} Other sizes may work."]
    if survey.limit:
        step = survey.limit[0].found.step_at(survey.limit[1].serial)
        said += [f"Inputs that are huge enough to pass a limit before {step} were not checked."]
    if set(rule.network.fixed_dims) & set(rule.axes.dims):
        said += ["The file fixes the input's size, so export the model again for another one."]
    if rule.network.framework == "Keras":
        said += ["A Keras model may have to be built again for another size."]
    said += ["This rests on the same assumptions as the trace."] * rule.is_assumed
    return list(dict.fromkeys(filter(None, said)))


def sentences(rule: SizeRule) -> str:
    return " ".join(statements(rule))
