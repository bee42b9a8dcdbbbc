"""Which input sizes a model takes: the rule in words, and strips of sizes around the user's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from stridelens.ops.base.wording import Stressed, by, listed
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.layers.formula_text import Formula
from stridelens.ops.networks import named_inputs
from stridelens.ops.networks.analysis import Analysis
from stridelens.ops.networks.rules import words
from stridelens.ops.networks.rules.advice import advised
from stridelens.ops.networks.rules.rule import SizeRule
from stridelens.ops.symbolic.evaluation import Values
from stridelens.ops.symbolic.regions import Point

# "misshapen": the model runs, but a step does what nobody would mean, such as changing the batch.
Outcome = Literal["fits", "misshapen", "fails", "unknown"]
_NEIGHBOURS, _FURTHER = 2, 4  # on each side: every size, and then those worth a look
_TOLD = {
    "fits": "{shape} gives {output}.",
    "misshapen": "{shape} gives {output}, but {step} does not work as meant.",
    "fails": "{shape} fails at {step}.",
    "unknown": "Whether {shape} works is not known until you try it.",
}


@dataclass(frozen=True)
class StripCell:
    """One size of a strip. `gives` has those sizes of the output that change along the strip."""

    size: int
    shape: Shape
    outcome: Outcome
    output: Shape = ()
    step: str = ""
    gives: str = ""

    @property
    def sentence(self) -> str:
        return _TOLD[self.outcome].format_map(vars(self))


@dataclass(frozen=True)
class Strip:
    """`own` is the user's size. `held` names any other axis that is not at the user's size."""

    axes: str
    held: str
    own: int
    cells: tuple[StripCell, ...]


@dataclass(frozen=True)
class SizeReport:
    """`lead` is the condition and the advice, and `details` the rest of the rule."""

    lead: str
    details: str
    strips: tuple[Strip, ...]
    formula: Formula | None
    is_assumed: bool


def _cell(rule: SizeRule, point: Point, size: int) -> StripCell:
    shape, told = rule.axes.shape_at(point), rule.survey.at(point)
    if not told or told[1] == "unknown":
        return StripCell(size, shape, "unknown")
    step = rule.blame(point)
    if told[1] == "fails":
        return StripCell(size, shape, "fails", step=step)
    output = tuple(int(each) for each in map(Values(point), told[0].output or ()))
    return StripCell(size, shape, "misshapen" if step else "fits", output, step)


def _notable(rule: SizeRule, around: Point, dims: Sequence[int]) -> Array:
    """The sizes that work. Of those that give one output, the least stands for all."""
    every = rule.axes.space.sizes
    works = np.flatnonzero(rule.works({**around, **dict.fromkeys(dims, every)}))
    values = Values({**around, **dict.fromkeys(dims, works)})
    changes = np.zeros(len(works), bool)
    for term in rule.formulas or ():
        changes[1:] |= np.diff(np.broadcast_to(values(term), works.shape)) != 0
    if not changes.any():
        return works
    changes[0] = True
    return works[changes]


def _side(own: int, step: int, notable: Array, reach: int) -> list[int]:
    """Going down or up from the user's size."""
    found = [own + step * n for n in range(1, _NEIGHBOURS + 1)]
    further = notable[(notable - found[-1]) * step > 0][::step]
    found += further[:_FURTHER].tolist()
    found += [found[-1] + step * n for n in range(1, _NEIGHBOURS + _FURTHER - len(found) + 1)]
    return [size for size in found if 1 <= size <= reach]


def _with_gives(cells: Sequence[StripCell]) -> Iterator[StripCell]:
    outputs = [each.output for each in cells if each.outcome == "fits"]
    changing = [dim for dim, sizes in enumerate(zip(*outputs, strict=False)) if len({*sizes}) > 1]
    for each in cells:
        sizes = [each.output[dim] for dim in changing] if each.outcome == "fits" else []
        yield replace(each, gives=by(sizes[:1] if len({*sizes}) == 1 else sizes) if sizes else "")


def _strip(rule: SizeRule, around: Point, dims: Sequence[int]) -> Strip:
    axes, notable = rule.axes, _notable(rule, around, dims)
    own = axes.given[dims[0]]
    sizes = [own, *(n for step in (-1, 1) for n in _side(own, step, notable, axes.space.reach))]
    cells = [_cell(rule, around | dict.fromkeys(dims, n), n) for n in sorted(sizes)]
    moved = [dim for dim in around if dim not in dims and around[dim] != axes.given[dim]]
    held = listed([f"{axes.names[dim]} = {around[dim]}" for dim in moved]) if moved else ""
    return Strip(" = ".join(axes.names[dim] for dim in dims), held, own, (*_with_gives(cells),))


def strips(rule: SizeRule) -> tuple[Strip, ...]:
    """One for axes that have one size and one rule, and otherwise one for each."""
    given, dims = rule.axes.given, rule.axes.dims
    patterns = words.patterns(rule) or {}
    if len({(given[dim], patterns.get(dim)) for dim in dims}) == 1:
        return (_strip(rule, given, dims),)
    # While another axis fails, no size of this one would work.
    around = rule.axes.point_of(advised(rule) or ()) or given
    return tuple(_strip(rule, around, [dim]) for dim in dims)


def sizes_of(analysis: Analysis) -> SizeReport | None:
    """None where the rule says nothing to the point."""
    if not analysis.sizes:
        return None
    rule = analysis.rule
    said, formula = words.statements(rule), Formula.of(rule.axes, rule.formulas)
    if named_inputs.formula(analysis):  # the answer has it already
        said, formula = [each for each in said if each != words.output_sentence(rule)], None
    lead = [each for each in said if isinstance(each, Stressed)] or said[:1]
    details = " ".join(each for each in said if each not in lead)
    return SizeReport(" ".join(lead), details, strips(rule), formula, rule.is_assumed)
