"""A network as the rows of its figure, and its answer in words."""

import math
import operator
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stridelens.ops.base.wording import Phrase, Stressed, axis_words, by, counted
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.costs import Cost, total
from stridelens.ops.graph.faults import WrongSize
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import INPUT
from stridelens.ops.layers import formula_text
from stridelens.ops.networks import cost_words
from stridelens.ops.networks.analysis import Analysis
from stridelens.ops.networks.headlines import assumption
from stridelens.ops.networks.lineage import called

from . import folds
from .folds import Fold

State = Literal["plain", "cause", "failure", "unknown", "idle"]
_MOST_ROWS, _MOST_ROWS_AT_A_FAILURE = 24, 16
ASSUMED = " *"
_MOST_SIDES = 4
_LONGEST_QUOTE = 48


@dataclass(frozen=True)
class DiagramRow:
    """One row of a network's figure: a step, or a folded group of steps.

    `step` is what a click opens, unless the row is a `fold` or the `heading` of an open one.
    `size` is along the figure's axis. `sides` are the mismatched sizes, each with its words.
    `cost` is that of all its steps. `formula` is the output in the names of the input's axes.
    """

    name: str
    call: str = ""
    after: str = ""
    output: str = ""
    receptive_field: str = ""
    flag: str = ""
    size: int = 0
    channels: int = 1
    state: State = "plain"
    sides: tuple[tuple[int, str], ...] = ()
    step: int | None = None
    fold: str = ""
    heading: bool = False
    depth: int = 0
    cost: Cost | None = None
    formula: str = ""


@dataclass(frozen=True)
class Diagram:
    """`edges` join rows, and `mismatches` are those of them that bring the sizes that do not fit.

    With `field_exceeds_input`, a row's receptive field is larger than the input.
    """

    rows: tuple[DiagramRow, ...]
    edges: frozenset[tuple[int, int]]
    mismatches: frozenset[tuple[int, int]]
    axis_name: str
    field_exceeds_input: bool


def origins(analysis: Analysis) -> set[int]:
    """The steps to blame for the failure, or else for a warning."""
    causes = [analysis.cause] if analysis.cause else analysis.warnings
    return {index for cause in causes for index in cause.origins if index != INPUT}


def lines(step: Step) -> list[int]:
    """Where the text builds the step's layer, and where it runs it."""
    sites = (step.place.constructor, step.place.call)
    return list(dict.fromkeys(site.line for site in sites if site))


def named(step: Step) -> str:
    site = step.place.constructor or step.place.call
    return f"{called(step)}, {site.where}" if site else called(step)


def heading(network: Network) -> Phrase:
    """What goes in, and what comes of it."""
    if network.failure:
        end: str = Stressed(f"fails at {named(network.failure)}")
    elif network.output_shape is not None:
        end = f"{network.output_shape}{', if the assumptions hold' * bool(assumption(network))}"
    elif unknown := network.unknown:
        end = f"unknown from {named(unknown)}"
    else:
        end = "unknown"
    if network.input_shape is None:
        return Phrase([end]).capitalised()
    return Phrase.of("{start} → {end}", start=network.input_shape, end=end)


def sentence(analysis: Analysis) -> Phrase:
    network = analysis.network
    if cause := analysis.cause or next(iter(analysis.warnings), None):
        return cause.sentence
    if step := network.unknown:
        return Phrase([f"The shape after {called(step)} is not known: {step.unknown}."])
    if network.output_shape is None:
        return analysis.answer
    start = f"If {assumed}, the" if (assumed := assumption(network)) else "The"
    steps = counted(len(network.steps), "step")
    return Phrase([f"{start} shapes fit, in {steps}. {analysis.field_sentence}".rstrip()])


def totals(analysis: Analysis) -> str:
    """What the whole model costs, in one line. Empty where it fails, which matters more."""
    if analysis.network.failure:
        return ""
    said = cost_words.sentence(analysis.costs.model)
    return f"The printed layers have {said}" if said and analysis.network.cost_note else said


def cost_card(row: DiagramRow, model: Cost) -> list[str]:
    """A row's costs, each with its part of the model's. Empty where none is known."""
    lines = cost_words.with_percentages(row.cost, model) if row.cost else []
    name = f"{row.name} → {row.after}" if row.after else row.name
    return [name, *lines] if lines else []


def short_cost(row: DiagramRow) -> str:
    return ", ".join(filter(None, cost_words.cells(row.cost))) if row.cost else ""


def short_call(step: Step) -> str:
    """Without the module that every layer shares. A merge is told best by the user's own names."""
    site = step.place.call if step.kind == "merge" and not step.place.constructor else None
    if site and (span := site.span) and span.end - span.start <= _LONGEST_QUOTE:
        return " ".join(site.source.text[span.start : span.end].split())
    for prefix in ("nn.", "keras.layers.", "onnx.", "mindspore.nn.", "mindspore."):
        if step.call.startswith(prefix):
            return step.call.removeprefix(prefix)
    return step.call


def _operator(step: Step) -> str:
    name, bracket, _ = step.call.partition("(")
    return (name if bracket and " " not in name else step.name).rpartition(".")[2]


def _contents(fold: Fold, steps: Sequence[Step]) -> str:
    if fold.times > 1:
        unit = fold.parts[0]
        while unit.last - unit.first + 1 > (fold.last - fold.first + 1) // fold.times:
            unit = unit.parts[0]
        return f"{fold.times} × ({_contents(unit, steps)})"
    held = steps[fold.first : fold.last + 1]
    telling = [step for step in held if not step.is_quiet] if fold.parts else held
    tally = Counter(map(_operator, telling or held))
    return ", ".join(f"{count} {name}" if count > 1 else name for name, count in tally.items())


def _features(step: Step) -> tuple[tuple[int, str], ...]:
    """What reaches a Linear, beside what it was built for."""
    if not isinstance(fault := step.fault, WrongSize) or step.kind != "linear":
        return ()
    return (fault.given, f"{fault.given} arrive"), (fault.expected, f"{fault.expected} expected")


class _Rows:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.network = analysis, analysis.network
        self.steps, cause = self.network.steps, analysis.cause
        self.origins = origins(analysis)
        self.sides = cause.sides[:_MOST_SIDES] if cause else ()
        self.stop = self.network.failure or self.network.unknown
        shape = self.network.input_shape or ()
        self.lengths = tuple(shape[dim] for dim in analysis.input_dims)
        plans = (step.plan for step in self.steps if step.plan)
        self.rank = len(self.lengths) or next((plan.rank for plan in plans), 0)
        self.axis = self._axis()

    def _axis(self) -> int:
        """The one with the shape mismatch, or else the input's longest."""
        cause, dims = self.analysis.cause, self.analysis.input_dims
        if cause and cause.sides and cause.dim in dims:
            return dims.index(cause.dim)
        return self.lengths.index(max(self.lengths)) if self.lengths else 0

    def _bar(self, shape: Shape, counts: Shape, place: int) -> tuple[int, int]:
        batch = shape[0] if len(shape) > len(counts) + 1 else 1
        return counts[place], math.prod(shape) // max(1, batch * math.prod(counts))

    def _step_bar(self, step: Step) -> tuple[int, int]:
        """The size and the channels. A step that keeps a shape keeps its bar."""
        while shape := step.output_shape:
            field = self.analysis.fields[step.index]
            if field and self.axis in field.axes:
                return self._bar(shape, field.counts, field.axes.index(self.axis))
            if step.plan and step.plan.rank == self.rank:
                return self._bar(shape, step.plan.counts, self.axis)
            source = step.inputs[0] if step.inputs else None
            if source is None or source == INPUT or step.input_shapes[0] != shape:
                break
            step = self.steps[source]
        return 0, 1

    def input(self) -> DiagramRow:
        shape = self.network.input_shape
        size, channels = (
            self._bar(shape, self.lengths, self.axis) if shape and self.lengths else (0, 1)
        )
        row = DiagramRow("input", output=str(shape or "?"), size=size, channels=channels)
        if not self.analysis.formulas:
            return row
        return replace(row, formula=formula_text.input_text(self.analysis.rule.axes))

    def _side_size(self, index: int) -> int:
        return self.input().size if index == INPUT else self._step_bar(self.steps[index])[0]

    def _name(self, index: int, shown: Sequence[Fold]) -> str:
        return next((fold.name for fold in shown if fold.holds([index])), "the input")

    def _failed(self, row: DiagramRow, failure: Step, shown: Sequence[Fold]) -> DiagramRow:
        sides = tuple((size, f"{size} from {self._name(step, shown)}") for step, size in self.sides)
        sides = sides or _features(failure)
        sizes = dict.fromkeys(str(size) for size, _ in sides)
        output = " ≠ ".join(sizes) if len(sizes) > 1 else "fails"
        # Sizes of another axis, such as channels, get a scale of their own.
        bars = [self._side_size(side.step) for side in self.sides]
        size = max(bars) if bars and bars == [size for size, _ in sides] else 0
        return replace(row, state="failure", sides=sides, size=size, output=f"✕ {output}")

    def _flag(self, fold: Fold) -> str:
        flagged = [i for i in range(fold.first, fold.last + 1) if self.analysis.flags[i]]
        if not flagged:
            return ""
        if fold.parts:
            return f"{counted(len(flagged), 'warning')} inside"
        return self.analysis.flags[flagged[0]][0].text

    def row(self, fold: Fold, shown: Sequence[Fold]) -> DiagramRow:
        lead, last = self.steps[fold.first], self.steps[fold.last]
        if fold.parts:
            row = DiagramRow(fold.name, _contents(fold, self.steps), fold=fold.key)
        else:
            after = ", ".join(map(_operator, self.steps[fold.first + 1 : fold.last + 1]))
            row = DiagramRow(fold.name, short_call(lead), after, step=lead.index)
        if lead.fault:
            return self._failed(row, lead, shown)
        if lead.unknown and not fold.parts:
            return replace(row, state="unknown", output="?", flag="unknown from here")
        if last.output_shape is None:
            return replace(row, state="idle", output="?" if last.reached else "not reached")
        field, (size, channels) = self.analysis.fields[last.index], self._step_bar(last)
        formula, mark = self.analysis.formulas.get(last.name), ASSUMED * bool(last.assumed)
        return replace(
            row,
            output=f"{last.output_shape}{mark}",
            formula=formula + mark if formula else "",
            receptive_field=by(field.span) if field and field.span else "",
            flag=self._flag(fold),
            size=size,
            channels=channels,
            state="cause" if fold.holds(self.origins) else "plain",
        )


def _unfolded(
    shown: Sequence[Fold], opened: Collection[str], depth: int = 0
) -> Iterator[tuple[Fold, int, bool]]:
    """Each fold with its depth, and whether it stands open above its parts."""
    for fold in shown:
        is_open = bool(fold.parts) and fold.key in opened
        yield fold, depth, is_open
        if is_open:
            yield from _unfolded(fold.parts, opened, depth + 1)


def diagram(analysis: Analysis, opened: Collection[str] = (), fold: bool = True) -> Diagram:
    """`opened` holds the keys of the folds that the user has opened."""
    maker, steps = _Rows(analysis), analysis.network.steps
    failure = analysis.network.failure
    marked = maker.origins | ({maker.stop.index} if maker.stop else set())
    most = _MOST_ROWS_AT_A_FAILURE if failure else _MOST_ROWS
    sources = [side.step for side in maker.sides]
    top = folds.folded(steps, marked, sources, most if fold else len(steps))
    placed = list(_unfolded(top, opened))
    shown = [each for each, _, is_open in placed if not is_open]
    rows, row_of = [maker.input()], {INPUT: 0}
    for each, depth, is_open in placed:
        if is_open:
            row = DiagramRow(each.name, _contents(each, steps), fold=each.key, heading=True)
        else:
            row_of |= dict.fromkeys(range(each.first, each.last + 1), len(rows))
            row = maker.row(each, shown)
        cost = total(analysis.costs.steps[each.first : each.last + 1])
        rows.append(replace(row, depth=depth, cost=cost))
    edges = {
        (row_of[i], row_of[step.index]) for step in steps for i in step.inputs if i is not None
    }
    mismatches = (
        {(row_of[source], row_of[failure.index]) for source in sources} if failure else set()
    )
    name = axis_words(maker.rank)[maker.axis].name if maker.rank else ""
    between = frozenset(edge for edge in edges if edge[0] != edge[1])
    spans = (field.span for each in shown if (field := analysis.fields[each.last]))
    field_exceeds_input = any(any(map(operator.gt, span, maker.lengths)) for span in spans)
    return Diagram(tuple(rows), between, between & mismatches, name, field_exceeds_input)


def concealed(shown: Diagram) -> Diagram:
    """The steps and the input alone, which give no answer away."""
    rows = (DiagramRow(row.name, row.call, row.after) for row in shown.rows[1:])
    return replace(
        shown, rows=(shown.rows[0], *rows), mismatches=frozenset(), field_exceeds_input=False
    )
