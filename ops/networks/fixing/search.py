"""Trying proposals by tracing again, and fixing each further failure, until the model runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from stridelens.ops.base.wording import capital, counted, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.faults import (
    BadReshape,
    BroadcastNote,
    Placeholder,
    ShapeMismatch,
    TargetMismatch,
    TooSmall,
    WrongOutput,
    WrongSize,
    WrongTargetDtype,
)
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import tensors_in
from stridelens.ops.interpreter.assumptions import Assumption
from stridelens.ops.interpreter.values import Fault
from stridelens.ops.networks import (
    batches,
    edits,
    flags,
    lineage,
    mistakes,
    outputs,
    receptive_fields,
)
from stridelens.ops.networks.retracing import Retrace, Retracer, fault_at, first_failure, runs
from stridelens.ops.networks.rules.advice import advised
from stridelens.ops.networks.rules.rule import SizeRule
from stridelens.ops.reading.code import projects
from stridelens.ops.symbolic.axes import Axes

from . import axes, batch_check, inputs, layers, merges, results, targets, windows, wrappers
from .code import Code
from .proposal import Proposal, Strategy

_MOST_EDITED = 3  # fixes that change the model
_MOST_MOVES = 24
_MOST_FILLED = 8  # sizes that a summary lists, as they are the answer
_MOST_UNTIED = 6  # reshapes that are made to follow the batch size
_TRIES_A_START = 60
_PROPOSALS_A_STEP = 30
_OF_ONE_LAYER = (
    Strategy.EXPECT,
    Strategy.PRODUCE,
    Strategy.ARGUMENTS,
    Strategy.ROUND_UP,
    Strategy.STRIDE,
)
# Arguments that only say what a layer's input is, so that they may change along with it.
_EXPECTING = (
    *("in_channels", "in_features", "num_features", "num_channels", "input_size"),
    *("groups", "group"),
)


@dataclass(frozen=True)
class ModelFix:
    """A change under which the whole model runs.

    `model` is the user's own text, edited, or None where the model is not text. `shape` is the
    input to give it. `diff` is empty where the text stays as it is. For a project, `files` has the
    new text of each file that is edited, by its path. A wrapper around a model that is not text
    has its code, ready to copy, as its `diff` and as the one of its `changes`.
    """

    title: str
    summary: str
    model: str | None = field(repr=False)
    shape: Shape | None
    output_shape: Shape | None = field(repr=False)
    changes: tuple[edits.Change, ...] = field(repr=False)
    diff: str = field(repr=False)
    files: dict[str, str] = field(repr=False, default_factory=dict, hash=False)


@dataclass(frozen=True)
class _State:
    """The model after some moves. `text` is None while it has not been edited.

    `tie` is a step, none of the fix's doing, that works for one batch size only.
    """

    network: Network
    text: str | None = None
    moves: tuple[Proposal, ...] = ()
    tie: Step | None = None

    @property
    def ways(self) -> set[Strategy]:
        return {move.way for move in self.moves}

    @property
    def outcome(self) -> tuple[str | None, Shape | None]:
        return self.text, self.network.input_shape

    @property
    def progress(self) -> int:
        """Steps that run, without the kinds that fixes add."""
        step = first_failure(self.network)
        before = self.network.steps[: step.index if step else None]
        return sum(each.kind not in ("pad", "resize", "reshape") for each in before)


def _code_of(network: Network) -> Code | None:
    source = network.source
    return Code(source, first_failure(network), network.framework) if source else None


def _settings(network: Network) -> dict[tuple[str, str], Any]:
    return {
        (step.name, name): repr(value)
        for step in network.steps
        if step.place.constructor
        for name, value in (step.window.args if step.window else step.args).items()
        if not any(tensors_in(value))
    }


def _changed(old: Network, new: Network) -> set[tuple[str, str]]:
    """The layers and the parameters that an edit has changed."""
    before = _settings(old)
    return {key for key, value in _settings(new).items() if before.get(key, value) != value}


def _keeps_the_rest(changed: set[tuple[str, str]], new: Network, only: tuple[str, str]) -> bool:
    """Whether an edit of a number that others may share did what it was meant to, and no harm."""
    others = {name for name, _ in changed} - {only[0]}
    if only not in changed or (new.failure and new.failure.name in others):
        return False
    return all(key == only or key[1] in _EXPECTING for key in changed)


def _edits_for(code: Code, network: Network, step: Step) -> Iterator[Proposal]:
    if pool := flags.other_pool(network, step):
        yield from windows.unpooled(code, step, pool)
        return
    if batches.flattens_batch(network, step):
        yield from axes.keeping_batch(code, step)
        return
    if isinstance(fault := fault_at(step), ShapeMismatch | WrongSize | BadReshape | WrongOutput):
        yield from windows.strided_by_kernel(code, network, step)
    match fault:
        case Placeholder():
            yield from layers.for_placeholder(code, network, step, fault)
        case WrongTargetDtype():
            yield from targets.for_dtype(code, step, fault)
        case WrongOutput():
            if isinstance(fault, TargetMismatch):
                yield from targets.for_mismatch(code, network, step, fault)
            if not outputs.target_form(step, fault):
                yield from results.for_wrong_output(code, network, step, fault)
        case ShapeMismatch():
            yield from merges.for_mismatch(code, network, step, fault)
        case WrongSize():
            yield from layers.for_wrong_size(code, network, step, fault)
        case BadReshape():
            yield from layers.for_bad_reshape(code, network, step, fault)
        case TooSmall():
            way = lineage.passages(network, step, 0, fault.dims[0])
            losing = [each.step for each in way if each.lost > 0]
            yield from windows.padded(code, network, [*reversed(losing), step])
            yield from windows.rounded_up(code, [step])
            yield from layers.as_the_dialect_would(code, step)
        case _:
            yield from windows.same_as_numbers(code, step)
            yield from layers.for_any(code, network, step)


def _is_stuck(before: _State, after: _State) -> bool:
    move = after.moves[-1]
    if runs(after.network):
        return False
    # The layer after a new flatten needs another size, and each filled-in size leaves one fewer.
    if move.way is Strategy.FILL or (move.way is Strategy.FLATTEN and move.way not in before.ways):
        return False
    repeats = after.progress == before.progress and move.way in before.ways
    is_repeated = repeats and first_failure(after.network) is not None
    return move.stands_alone or after.progress < before.progress or is_repeated


class _Search:
    def __init__(self, original: Network, retrace: Retrace) -> None:
        self.original, self.retracer = original, Retracer(retrace, original)
        self._retrace = retrace
        self._checks = Retracer(retrace, original)  # so that a long search leaves none undone
        self._seen: set[tuple[str | None, Shape | None]] = set()
        self._tries = 0

    def proposals(self, state: _State) -> Iterator[Proposal]:
        network, step = state.network, first_failure(state.network)
        if step is None:
            return
        code, fault = _code_of(network), fault_at(step)
        edited: list[Proposal] = []
        has_typed_shape = any(each.is_typed for each in network.steps)
        if mistake := mistakes.behind(network, step):
            undoing = axes.for_mistake(code, network, mistake)
            yield from (each for each in undoing if not (each.shape and has_typed_shape))
        if code and not isinstance(mistake, mistakes.NoBatchAxis | mistakes.FlattenedBatch):
            is_alone = batches.flattens_batch(network, step)
            failures = dict.fromkeys(filter(None, (step, None if is_alone else network.failure)))
            found = (each for failed in failures for each in _edits_for(code, network, failed))
            # Go on as the fix began, so that it stays one idea.
            edited = sorted(islice(found, _PROPOSALS_A_STEP), key=lambda p: p.way not in state.ways)
        if mistake:  # any other change would only hide it
            yield from (replace(each, last_resort=True) for each in edited)
            return
        yield from (each for each in edited if not each.last_resort)
        shapes = inputs.other_layouts(network, step, fault)
        if isinstance(fault, WrongOutput):
            shapes = iter(()) if state.moves else results.other_inputs(network, step, fault)
        for shape in () if has_typed_shape else shapes:
            for each in inputs.of_shape(code, network, shape):
                yield replace(each, stands_alone=isinstance(fault, WrongOutput))
        yield from (each for each in edited if each.last_resort)
        dims = receptive_fields.input_dims(network)
        if (
            dims
            and not has_typed_shape
            and (isinstance(fault, TooSmall) or (state.moves and not code))
        ):
            varying = Axes.of(network.input_shape or (), dims)
            rule = SizeRule(network, self._retrace, varying, state.text, self.retracer)
            if other := advised(rule) or rule.past_the_windows():
                yield from inputs.of_shape(code, network, other)

    def after(self, state: _State, move: Proposal) -> _State | None:
        source, text = state.network.source, state.text
        shape = next((each.shape for each in (move, *state.moves[::-1]) if each.shape), None)
        if source and move.edits and (code := _code_of(state.network)):
            imports = code.imports_for(move.edits)
            if (text := edits.applied(source.text, [*move.edits, *imports])) is None:
                return None
            if text == source.text and not move.shape:
                return None
        if (text, shape) in self._seen:
            return None
        self._seen.add((text, shape))
        self._tries += 1
        if not (traced := self.retracer.run(text, shape)):
            return None
        changed = _changed(state.network, traced)
        if move.keeps_layers and changed:
            return None
        if move.only and not _keeps_the_rest(changed, traced, move.only):
            return None
        if (others := len({name for name, _ in changed}) - 1) > 0 and move.way in _OF_ONE_LAYER:
            move = replace(
                move, words=f"{move.words} (which changes {counted(others, 'other layer')} too)"
            )
        moved = _State(traced, text, (*state.moves, move))
        return None if _is_stuck(state, moved) else moved

    def _at_any_batch(self, state: _State) -> _State | None:
        """A fix must not build the batch size in. Where the model itself does, it is freed too."""
        first = tie = batch_check.tie(state.network, state.text, self._checks)
        freed: _State | None = state
        for _ in range(_MOST_UNTIED):
            if not freed or not runs(freed.network):
                break
            if not tie:
                return freed
            code = _code_of(freed.network)
            move = (
                next(axes.keeping_batch(code, tie.reshape), None) if code and tie.reshape else None
            )
            freed = self.after(freed, move) if move else None
            if freed and runs(freed.network):
                tie = batch_check.tie(freed.network, freed.text, self._checks)
        assert first
        is_own = any(
            (e.name, e.call) == (first.step.name, first.step.call) for e in self.original.steps
        )
        return replace(state, tie=first.step) if is_own else None

    def _only_hides(self, network: Network) -> bool:
        """Whether a loss that failed is now merely broadcast, or no longer checked."""
        failure, notes = self.original.failure, set(network.notes) - set(self.original.notes)
        is_hidden = any(isinstance(n, BroadcastNote) or n == Assumption.LOSS.value for n in notes)
        return is_hidden and bool(failure and isinstance(failure.fault, TargetMismatch))

    def _completed(self, state: _State | None) -> _State | None:
        if state is None or (runs(state.network) and self._only_hides(state.network)):
            return None
        if runs(state.network):
            return self._at_any_batch(state)
        for move in self.proposals(state) if len(state.moves) < _MOST_MOVES else ():
            if self._tries >= _TRIES_A_START or self.retracer.spent:
                break
            if done := self._completed(self.after(state, move)):
                return done
        return None

    def starting_with(self, start: _State, move: Proposal) -> _State | None:
        self._tries, self._seen = 0, {(None, None), (None, start.network.input_shape)}
        done, failure = self._completed(self.after(start, move)), start.network.failure
        unknown = done and done.network.unknown
        # Losing track of the shape at the failing step fixes nothing.
        if unknown and failure and unknown.index == failure.index:
            return None
        # Nor is code offered that could not be checked: the framework may have no such call.
        site, old = (
            unknown and (unknown.place.constructor or unknown.place.call),
            start.network.source,
        )
        is_new = site and site.span and old and site.source.text[slice(*site.span)] not in old.text
        return None if is_new else done


def _summary(state: _State) -> str:
    told = list(dict.fromkeys(move.words for move in state.moves if not move.shape))
    most = _MOST_FILLED if state.moves[0].way is Strategy.FILL else 3
    told = (
        told if len(told) <= most else [*told[:2], f"make {counted(len(told) - 2, 'more change')}"]
    )
    given = [move.words for move in state.moves if move.shape][-1:]
    told = given + told if state.moves[0].shape else told + given
    if unknown := state.network.unknown:
        return f"{capital(listed(told))}. That is checked only as far as {lineage.called(unknown)}."
    summary = f"{capital(listed(told))}. The output is then {state.network.output_shape}."
    first = batches.first_convolution(state.network)
    if state.tie and not (first and batches.is_unbatched(first)):
        return f"{summary} As before, {lineage.called(state.tie)} works for this batch size only."
    return summary


def _edit(
    original: Network,
    title: str,
    summary: str,
    text: str | None,
    shape: Shape | None,
    output: Shape | None,
) -> ModelFix:
    old = original.source.text if original.source else ""
    new = old if text is None else text
    return ModelFix(
        title,
        summary,
        new if original.source else None,
        shape,
        output,
        edits.changes(old, new),
        edits.diff(old, new),
        {path: text for path, (_, text) in projects.changed(old, new).items()},
    )


def _fix(original: Network, state: _State) -> ModelFix:
    shapes = state.network.input_shape, state.network.output_shape
    return _edit(original, state.moves[0].way.value, _summary(state), state.text, *shapes)


def _wrapping(original: Network, wrapper: wrappers.Wrapper) -> ModelFix:
    title, summary, text, output = wrapper
    if original.source:
        return _edit(original, title, summary, text, original.input_shape, output)
    added = edits.Change(1, (), tuple(text.splitlines()))
    return ModelFix(title, summary, None, original.input_shape, output, (added,), text)


def _best(found: list[_State], fault: Fault | None) -> list[_State]:
    """A fix that only adds to what another does is left out."""
    kept = [state for state in found if not any(other.ways < state.ways for other in found)]
    if isinstance(fault, WrongSize | WrongOutput):
        kept.sort(key=lambda state: len(state.moves))
    elif isinstance(fault, ShapeMismatch):
        kept.sort(key=lambda state: len(state.ways))
    return kept[:_MOST_EDITED]


def fixes_for(network: Network, retrace: Retrace, rule: SizeRule | None) -> list[ModelFix]:
    """Best first. `rule` is given where another size of input may be the answer."""
    nearest = advised(rule) if rule else None
    step = first_failure(network)
    assert step
    start, search = _State(network), _Search(network, retrace)
    fault, is_mistake = fault_at(step), mistakes.behind(network, step) is not None
    found: dict[Strategy, _State] = {}
    for move in inputs.of_shape(_code_of(network), network, nearest) if nearest else ():
        if state := search.starting_with(start, move):
            found[Strategy.INPUT] = state
            break
    for move in search.proposals(start):
        # Another input is no answer to someone who needs this output from this input.
        enough = found.keys() - {Strategy.INPUT} if isinstance(fault, WrongOutput) else found
        needless = move.way in found or (move.last_resort and enough)
        state = None if needless else search.starting_with(start, move)
        if state and all(state.outcome != other.outcome for other in found.values()):
            found[move.way] = state
    resized = [found.pop(Strategy.INPUT)] if Strategy.INPUT in found else []
    edited = _best(list(found.values()), None if is_mistake else fault)
    # A pool or a resize at the end covers up that the model was built for another input size.
    covers_up = isinstance(fault, WrongOutput) and all(
        state.moves[0].way in (Strategy.POOL, Strategy.RESIZE) for state in edited
    )
    input_first = covers_up or (isinstance(fault, TooSmall) and not is_mistake)
    ordered = resized + edited if input_first else edited + resized
    wrapper = wrappers.wrapper_for(network, retrace, rule) if rule else None
    # It comes last, since it leaves the cause in place.
    return [
        *(_fix(network, state) for state in ordered),
        *([_wrapping(network, wrapper)] if wrapper else []),
    ]
