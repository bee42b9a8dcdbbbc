"""Trying proposals by tracing again, and fixing each further failure, until the model runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from stridelens.ops.base.wording import capital, counted, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.faults import BadReshape, ShapeMismatch, TooSmall, WrongSize
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import tensors_in
from stridelens.ops.interpreter.values import Fault
from stridelens.ops.networks import edits, flags, lineage, receptive_fields
from stridelens.ops.networks.retracing import Retracer, fault_at, first_failure, runs
from stridelens.ops.networks.sizes import SizeSearch

from . import inputs, layers, merges, windows
from .code import Code
from .proposal import Proposal, Strategy

_MOST_EDITED = 3  # fixes that change the model
_MOST_MOVES = 24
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
_EXPECTING = ("in_channels", "in_features", "num_features", "num_channels", "input_size", "groups")


@dataclass(frozen=True)
class ModelFix:
    """A change under which the whole model runs.

    `model` is the user's own text, edited, or None where the model is not text. `shape` is the
    input to give it. `diff` is empty where the text stays as it is.
    """

    title: str
    summary: str
    model: str | None = field(repr=False)
    shape: Shape | None
    output_shape: Shape | None = field(repr=False)
    changes: tuple[edits.Change, ...] = field(repr=False)
    diff: str = field(repr=False)


@dataclass(frozen=True)
class _State:
    """The model after some moves. `text` is None while it has not been edited."""

    network: Network
    text: str | None = None
    moves: tuple[Proposal, ...] = ()

    @property
    def ways(self) -> set[Strategy]:
        return {move.way for move in self.moves}

    @property
    def progress(self) -> int:
        """Steps that run, without the kinds that fixes add."""
        step = first_failure(self.network)
        before = self.network.steps[: step.index if step else None]
        return sum(each.kind not in ("pad", "resize", "reshape") for each in before)


def _code_of(network: Network) -> Code | None:
    return Code(network.source) if network.source else None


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
    match fault := fault_at(step):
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
            yield from layers.for_any(code, step)


class _Search:
    def __init__(self, retracer: Retracer) -> None:
        self.retracer = retracer
        self._seen: set[tuple[str | None, Shape | None]] = set()
        self._tries = 0

    def proposals(self, state: _State) -> Iterator[Proposal]:
        network, step = state.network, first_failure(state.network)
        if step is None:
            return
        code, fault = _code_of(network), fault_at(step)
        edited: list[Proposal] = []
        if code:
            failures = dict.fromkeys(filter(None, (step, network.failure)))
            found = (each for failed in failures for each in _edits_for(code, network, failed))
            # Go on as the fix began, so that it stays one idea.
            edited = sorted(islice(found, _PROPOSALS_A_STEP), key=lambda p: p.way not in state.ways)
        yield from (each for each in edited if not each.last_resort)
        has_typed_shape = any(each.is_typed for each in network.steps)
        for shape in () if has_typed_shape else inputs.other_layouts(network, step, fault):
            yield from inputs.of_shape(code, network, shape)
        yield from (each for each in edited if each.last_resort)
        dims = receptive_fields.input_dims(network)
        if (
            dims
            and not has_typed_shape
            and (isinstance(fault, TooSmall) or (state.moves and not code))
        ):
            size_search = SizeSearch(network, self.retracer, dims, state.text)
            yield from inputs.of_shape(
                code, network, size_search.nearest() or size_search.least_not_too_small()
            )

    def after(self, state: _State, move: Proposal) -> _State | None:
        source, text = state.network.source, state.text
        shape = next((each.shape for each in (move, *state.moves[::-1]) if each.shape), None)
        if source and move.edits:
            if (text := edits.applied(source.text, move.edits)) is None:
                return None
            text = Code(source).with_imports(text, [edit.text for edit in move.edits])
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
        repeats = moved.progress == state.progress and move.way in state.ways
        stuck = moved.progress < state.progress or (repeats and first_failure(traced))
        return None if stuck and not runs(traced) else moved

    def _completed(self, state: _State | None) -> _State | None:
        if state is None or runs(state.network):
            return state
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
        return None if unknown and failure and unknown.index == failure.index else done


def _summary(state: _State) -> str:
    told = list(dict.fromkeys(move.words for move in state.moves if not move.shape))
    told = told if len(told) <= 3 else [*told[:2], f"make {counted(len(told) - 2, 'more change')}"]
    given = [move.words for move in state.moves if move.shape][-1:]
    told = given + told if state.moves[0].shape else told + given
    if unknown := state.network.unknown:
        return f"{capital(listed(told))}. That is checked only as far as {lineage.called(unknown)}."
    return f"{capital(listed(told))}. The output is then {state.network.output_shape}."


def _fix(original: Network, state: _State) -> ModelFix:
    old = original.source.text if original.source else ""
    new = old if state.text is None else state.text
    return ModelFix(
        state.moves[0].way.value,
        _summary(state),
        new if original.source else None,
        state.network.input_shape,
        state.network.output_shape,
        edits.changes(old, new),
        edits.diff(old, new),
    )


def _best(found: list[_State], fault: Fault | None) -> list[_State]:
    """A fix that only adds to what another does is left out."""
    kept = [state for state in found if not any(other.ways < state.ways for other in found)]
    if isinstance(fault, WrongSize):
        kept.sort(key=lambda state: len(state.moves))
    elif isinstance(fault, ShapeMismatch):
        kept.sort(key=lambda state: len(state.ways))
    return kept[:_MOST_EDITED]


def fixes_for(network: Network, retracer: Retracer, nearest: Shape | None) -> list[ModelFix]:
    """Best first. `nearest` is an input of another size on which the model runs as it is."""
    assert network.failure
    start, search = _State(network), _Search(retracer)
    found: dict[Strategy, _State] = {}
    for move in inputs.of_shape(_code_of(network), network, nearest) if nearest else ():
        if state := search.starting_with(start, move):
            found[Strategy.INPUT] = state
            break
    for move in search.proposals(start):
        needless = move.way in found or (move.last_resort and found)
        if not needless and (state := search.starting_with(start, move)):
            found[move.way] = state
    fault = network.failure.fault
    resized = [found.pop(Strategy.INPUT)] if Strategy.INPUT in found else []
    edited = _best(list(found.values()), fault)
    ordered = resized + edited if isinstance(fault, TooSmall) else edited + resized
    return [_fix(network, state) for state in ordered]
