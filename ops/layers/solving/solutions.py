"""The answers to a question in reverse or, where it has none, why not and what comes close."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.request import Request

from . import places, question_marks, ways
from .question_marks import Output
from .search import Search, dims_of_axes
from .trials import Trial, Trials, Wanted
from .ways import Way

_MOST_WAYS = 4
_ASK_WITH_MARKS = "Put a ? in the call for each number that may change."


@dataclass(frozen=True)
class Solutions:
    """Everything is worded by how it differs from `asked`. Only `answers` give what was asked."""

    asked: Request
    verdict: str
    answers: Sequence[Way] = ()
    nearest: Sequence[Way] = ()
    other_ways: Sequence[Way] = ()

    @property
    def ways(self) -> list[Way]:
        return [*self.answers, *self.nearest, *self.other_ways]

    def words(self, way: Way) -> str:
        return way.words(self.asked)

    @property
    def summary(self) -> str:
        sentences = [self.verdict]
        if self.nearest:
            near = (f"{w.layer.plan.output_shape} with {self.words(w)}" for w in self.nearest)
            sentences.append(f"Nearest: {'; '.join(near)}.")
        if self.other_ways:
            sentences.append(f"Instead use {'; or '.join(map(self.words, self.other_ways))}.")
        return " ".join(sentences)


def _text(output: Output) -> str:
    return f"({', '.join('?' if size is None else str(size) for size in output)})"


def _wanted(plan: Plan, output: Output) -> Wanted:
    """The whole shape, or the spatial sizes alone."""
    dims = list(range(len(plan.output_shape)))
    if len(output) != len(dims):
        dims = sorted(dims_of_axes(plan, range(plan.rank), lambda each: each.output_shape))
    if len(output) != len(dims):
        raise Error(
            f"This layer's output has {counted(len(plan.output_shape), 'dimension')}, and "
            f"{_text(output)} has {len(output)}. Give them all, or only the spatial sizes."
        )
    return {dim: size for dim, size in zip(dims, output, strict=True) if size is not None}


def _why_invalid(trial: Trial, asked: Request) -> str:
    cause = f"{trial.error.cause}." if isinstance(trial.error, InvalidCall) else trial.error
    return f"{Fix(trial.request).words(asked)} is invalid. {cause}"


def _cause(search: Search, below: Trial, above: Trial) -> str:
    trials, wanted = search.trials, search.wanted
    assert below.sizes and above.sizes
    for dim in wanted.keys() - search.wanted_of(trials.everything).keys():
        if below.sizes[dim] != wanted[dim]:
            return f"Dimension {dim} of the output is {below.sizes[dim]}, and no ? affects it."
    if (blocked := search.nearest(0, lambda _: True)).has(wanted) and not blocked.accepted:
        return f"The sizes would be right, but {_why_invalid(blocked, trials.template)}"
    if not search.exhaustive:
        return "Several ? share an axis, so not every combination was tried: give one a number."
    alone = (Search(trials, {dim: size}, 1).answers for dim, size in wanted.items())
    if all(alone):
        return "One number serves several axes here, and they need different ones."
    if all(below.sizes[dim] <= size <= above.sizes[dim] for dim, size in wanted.items()):
        return "The size skips over it from one valid value to the next."
    return "No valid value reaches it."


def _unpadded(search: Search, trial: Trial) -> Layer:
    """Padding that is left open is better done in one place."""
    request, padding = trial.request, trial.request.operator.with_role("padding")
    for unknown in search.trials.unknowns:
        if padding and unknown.name == padding.name:
            request = unknown.put(request, unknown.start)
    return Layer.of(request if accepted(request) else trial.request)


def _other_ways(search: Search, below: Trial, above: Trial) -> Iterator[Way]:
    """Two steps come first: they keep every argument that the user wrote."""
    template, wanted = search.trials.template, search.wanted
    first = (
        []
        if below.request.shape != template.shape
        else ways.padded_first(_unpadded(search, below), wanted)
    )
    yield from first or ways.padded_after(Layer.of(above.request), wanted)
    yield from ways.by_one_control(Layer.of(below.request), wanted)


def _without_answers(search: Search, output: Output) -> Solutions:
    below, above = (search.nearest(side, lambda trial: trial.accepted) for side in (-1, 1))
    none = "No whole number for ? gives" if search.exhaustive else "No values were found that give"
    nearest = {trial.sizes: Way(Layer.of(trial.request)) for trial in (below, above)}
    return Solutions(
        search.trials.template,
        f"{none} {_text(output)}. {_cause(search, below, above)}",
        nearest=list(nearest.values()),
        other_ways=list(_other_ways(search, below, above))[:_MOST_WAYS],
    )


def solve(call: object, shape: Any, weight: Any, dtype: Any, output: Any) -> Solutions:
    """For a call or shapes with a ? in them."""
    sizes = question_marks.read_output(output)
    trials = Trials(*question_marks.read(call, shape, weight, dtype, sizes))
    if (anchor := Search(trials, {}, 1).anchor) is None:
        why = _why_invalid(trials[trials.start], trials.template)
        return Solutions(trials.template, f"No ? that was tried makes the call valid: {why}")
    wanted = _wanted(Layer.of(trials[anchor].request).plan, sizes)
    search, most = Search(trials, wanted, limits.ANSWERS.most + 1), limits.ANSWERS.most
    if not search.answers:
        return _without_answers(search, sizes)
    answers = [Way(Layer.of(trial.request)) for trial in search.answers[:most]]
    found = Solutions(trials.template, "", answers)
    simplest = found.words(answers[0])
    if len(search.answers) == 1:
        only = "Only " if search.exhaustive else "One answer was found: "
        return replace(found, verdict=f"{only}{simplest} gives {_text(sizes)}.")
    count = f"{len(answers)}" if search.exhaustive else f"At least {len(answers)}"
    count = f"More than {most}" if len(search.answers) > most else count
    return replace(
        found, verdict=f"{count} answers give {_text(sizes)}. The simplest is {simplest}."
    )


def _reached_from(start: Way, sizes: Output) -> list[Way]:
    wanted = _wanted(start.layer.plan, sizes)
    found = ways.by_one_control(start.layer, wanted)
    # A call in front fixes the layer's input.
    shape = start.layer.request.shape
    return [
        replace(way, before=start.before)
        for way in found
        if not start.before or way.layer.request.shape == shape
    ]


def _reach_from_invalid(invalid: InvalidCall, sizes: Output) -> Solutions:
    asked, found, errors = invalid.request, list[Way](), list[Error]()
    fixed = (Way(Layer.of(fix.request), fix.before) for fix in invalid.fixes)
    for start in (starts := ways.distinct([*ways.made_valid(asked), *fixed])):
        try:
            found += _reached_from(start, sizes)
        except Error as error:  # a fix may change the number of dimensions
            errors.append(error)
    if errors and len(errors) == len(starts):
        raise errors[0]
    own = places.values(asked)

    def changed(way: Way) -> tuple[bool, int, bool]:
        values = places.values(way.layer.request)
        names = {place[0] for place in (*own, *values) if own.get(place) != values.get(place)}
        return bool(way.before), len(names), way.layer.request.shape != asked.shape

    answers = sorted(ways.distinct(found), key=changed)[: limits.ANSWERS.most]
    verdict = f"Each of these is valid and gives {_text(sizes)}."
    if not answers:
        verdict = f"No fix was found that gives {_text(sizes)}. {_ASK_WITH_MARKS}"
    return Solutions(asked, verdict, answers)


def reach(request: Request, output: Any) -> Solutions:
    """For a whole call whose output is to change, or that is invalid and has none."""
    sizes = question_marks.read_output(output)
    try:
        layer = Layer.of(request)
    except InvalidCall as invalid:
        return _reach_from_invalid(invalid, sizes)
    wanted, text = _wanted(layer.plan, sizes), _text(sizes)
    if all(layer.plan.output_shape[dim] == size for dim, size in wanted.items()):
        return Solutions(request, f"The output is {layer.plan.output_shape} already.")
    answers = ways.by_one_control(layer, wanted)
    steps = ways.padded_first(layer, wanted) or ways.padded_after(layer, wanted)
    verdict = f"Each of these gives {text}."
    if not answers:
        verdict = f"No single setting gives {text}. {_ASK_WITH_MARKS}"
    return Solutions(request, verdict, answers, other_ways=steps)
