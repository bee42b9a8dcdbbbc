"""From pasted text to a network: following the script, choosing its model, and tracing that."""

import ast
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from stridelens.ops import dialects
from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.graph import Supplied
from stridelens.ops.graph.steps import Network
from stridelens.ops.graph.tensors import Tensor
from stridelens.ops.interpreter import module_paths, objects, statements
from stridelens.ops.interpreter.assumptions import Assumption
from stridelens.ops.interpreter.expressions import value
from stridelens.ops.interpreter.machine import Project
from stridelens.ops.interpreter.values import Class, Function, Object, Unknown
from stridelens.ops.libraries import modules, names, onnx_nodes
from stridelens.ops.libraries.keras.models import declared_shape
from stridelens.ops.libraries.names import Reader
from stridelens.ops.libraries.tracer import InputFound, ModelRan, Run, flowing, is_module, sentences

from . import (
    aclnn_text,
    choosing,
    error_messages,
    keras_configs,
    node_text,
    outside_models,
    pasted_text,
    printed_models,
    projects,
)
from .choosing import Candidate, MissingArguments
from .import_graph import names_a_file
from .parameter_counts import with_parameters
from .pasted_text import Parsed

__all__ = ["Followed", "MissingArguments", "follow", "read_model"]

IN_ORDER = "The text does not say how its layers connect, so they are taken in the order written."
_MAKERS = ("rand", "randn", "zeros", "ones", "empty", "tensor", "arange", "array", "Input")


class NoModel(Error):
    """The text can be read, and holds nothing to trace."""


@dataclass(frozen=True)
class Followed:
    """`order_is_assumed` where the text lists layers and never connects them."""

    network: Network
    tracer: Reader
    parsed: Parsed
    order_is_assumed: bool = False


@dataclass
class _Traced:
    """`steps` is None for all of the graph."""

    result: Any
    steps: set[int] | None = None
    chosen: Candidate | None = None
    others: tuple[str, ...] = ()


def _bare_calls(tracer: Reader, nodes: list[ast.stmt]) -> list[tuple[ast.stmt, ast.expr]]:
    """The calls of a text that is only a list of them, as a translation is."""
    calls: list[tuple[ast.stmt, ast.expr]] = []
    for statement in nodes:
        if not isinstance(statement, ast.Expr):
            return []
        each = statement.value
        calls += [
            (statement, call) for call in (each.elts if isinstance(each, ast.Tuple) else [each])
        ]
    if len(calls) < 2 or not all(isinstance(each, ast.Call) for _, each in calls):
        return []
    called = [n.func for _, call in calls[:20] for n in ast.walk(call) if isinstance(n, ast.Call)]
    if any(choosing.dotted(each).rpartition(".")[2] in _MAKERS for each in called):
        return []
    path = choosing.dotted(called[0])
    return (
        calls
        if path and (dialects.candidates(path) or isinstance(value(tracer, called[0]), Class))
        else []
    )


def _assume_order(tracer: Reader) -> None:
    tracer.assume(IN_ORDER)
    tracer.graph.assumed = "the layers run in the order written"


def _chain(tracer: Reader, calls: list[tuple[ast.stmt, ast.expr]]) -> Any:
    _assume_order(tracer)
    first = x = tracer.new_input()
    for tracer.statement, call in calls:
        tracer.globals["x"] = tracer.previous = x
        found = value(tracer, call)
        if x.shape is None and x is first:
            x.shape = tracer.graph.input_shapes[0] = declared_shape(tracer, found)
        if is_module(found) or (isinstance(found, Unknown) and found.site):
            tracer.node = None
            found = objects.call(tracer, found, [x])
        found = found[0] if isinstance(found, tuple) and found else found
        x = found if isinstance(found, Tensor) else x
    return x


def _follow_script(tracer: Reader, nodes: list[ast.stmt]) -> None:
    tracer.is_scripted = True
    try:
        for statement in nodes:
            statements.block(tracer, [statement])
        onnx_nodes.apply_all(tracer)
    except ModelRan:
        pass
    except Error:
        # Past a failure, a loop on a shape may never end; and training adds nothing.
        if not any(step.fault for step in tracer.graph.steps) and not any(
            r.result for r in tracer.runs
        ):
            raise
        tracer.spent = 0
    last = nodes[-1].value if nodes and isinstance(nodes[-1], ast.Expr | ast.Assign) else None
    if (
        not tracer.modules
        and isinstance(last, ast.Dict)
        and keras_configs.is_config(config := value(tracer, last))
    ):
        tracer.node = last
        keras_configs.layer_of(tracer, config)


def _asked_for(tracer: Reader, entry: str, found: list[Candidate]) -> Candidate:
    if listed_already := next((each for each in found if each.text == entry), None):
        return listed_already
    limits.TEXT.check(len(entry))
    match pasted_text.parse(entry, len(tracer.source.lines) + 1):
        case [ast.Expr(node) as statement]:
            tracer.statement = statement
            if is_module(model := value(tracer, node)) or isinstance(model, Class | Function):
                return Candidate(entry, model)
    choices = f" The text has {listed([each.text for each in found][-8:])}." if found else ""
    raise Error(f"The entry {excerpt(entry)} builds no model of this text.{choices}")


def _of_script(tracer: Reader, start: int = 0) -> _Traced:
    """With no model object, the steps are those behind the first failure or the last step."""
    flow = [step for step in tracer.graph.steps[start:] if step.sources] or tracer.graph.steps
    ends = [step.index for step in flow if step.fault][:1] + [step.index for step in flow[-1:]]
    inputs = {n for n in tracer.graph.behind(*ends[:1]) if n < 0}
    steps = set(ends[:1])
    for step in flow:
        if any(n in inputs or n in steps for n in step.inputs):
            steps.add(step.index)
    last = tracer.graph.steps[max(steps)] if steps else None
    steps = choosing.whole_runs(tracer, tracer.graph.behind(*steps)) | choosing.earlier_faults(
        tracer, None
    )
    return _Traced(last and Tensor(last.output_shape, source=last.index), steps)


def _of_run(tracer: Reader, run: Run, goes_on: bool) -> _Traced:
    steps, result = choosing.steps_of(tracer, run), run.result
    if goes_on and (last := choosing.sequel(tracer, run, steps)) is not None:
        steps |= choosing.whole_runs(tracer, tracer.graph.behind(last))
        result = Tensor(tracer.graph.steps[last].output_shape, source=last)
    return _Traced(result, steps | choosing.earlier_faults(tracer, run.model))


def _of_layers(tracer: Reader, layers: list[Any]) -> _Traced:
    start = len(tracer.graph.steps)
    if len(layers) > 1:
        _assume_order(tracer)
        tracer.order_doubt = "the text does not show what comes before it"
    result = choosing.apply(tracer, layers) if layers else None
    faults = choosing.earlier_faults(tracer, layers[0] if len(layers) == 1 else None)
    return _Traced(result, {*range(start, len(tracer.graph.steps)), *faults})


def _of_candidate(tracer: Reader, chosen: Candidate, goes_on: bool) -> _Traced:
    model, start, count = chosen.model, len(tracer.graph.steps), len(tracer.modules)
    if not isinstance(model, Object):
        try:
            model = choosing.build(tracer, chosen)
        except ModelRan:
            model = None
        if not is_module(model):  # a function that runs layers, or a model, and returns none
            if tracer.runs and tracer.runs[-1].start >= start:
                return _of_run(tracer, tracer.runs[-1], True)
            if len(tracer.graph.steps) > start:
                traced = _of_script(tracer, start)
                return replace(traced, result=model) if flowing(model) else traced
            return _of_layers(
                tracer,
                [m for m in choosing.loose_layers(tracer) if m not in tracer.modules[:count]],
            )
    if run := choosing.run_of(tracer, model):
        return _of_run(tracer, run, goes_on)
    methods = [
        each
        for each in model.cls.attributes.values()
        if isinstance(each, Function) and each.name != "__init__"
    ]
    only_holds = (
        not modules.own_forward(model.cls)
        and not methods
        and model.cls.mro[1:2] == [tracer.base]
        and (model.cls.node or model.cls.is_open)
        and "(layer)" not in model.cls.attributes
    )
    return _of_layers(tracer, choosing.held_by(tracer, model) if only_holds else [model])


def _note_what_is_left_out(tracer: Reader, traced: _Traced, entry: str) -> None:
    for index, _ in tracer.faults:
        step = tracer.graph.steps[index]
        if tracer.shape and not (tracer.project and not step.operation):
            continue  # the script's own tensors need not fit the shape that was given
        if step.fault and step.place.call and index not in (traced.steps or {index}):
            where, raises = step.place.call.where, step.fault.raises
            tracer.assume(f"Outside this model, {where} raises {raises}.")
            break
    for name in modules.MODEL_NAMES if not entry else ():
        if isinstance(tracer.globals.get(name), Unknown):
            tracer.assume(f"What the text assigns to {name} cannot be traced.")


def _note_what_is_unread(tracer: Reader, parsed: Parsed) -> None:
    if parsed.unread and not tracer.lenient:
        where = parsed.source.where(parsed.unread[0].line)
        tracer.assume(f"Text that is not Python was skipped, from {where}.")
    for where in map(parsed.source.where, parsed.realigned[:1]):
        tracer.assume(f"Python would refuse the indent of {where}, which is read as a method.")


def _trace(tracer: Reader, parsed: Parsed, entry: str) -> _Traced:
    if not tracer.project and printed_models.is_printout(parsed.source.text):
        result, title = printed_models.follow(tracer)
        return _Traced(result, chosen=Candidate(title, None))
    if calls := _bare_calls(tracer, parsed.statements):
        return _Traced(_chain(tracer, calls))
    _follow_script(tracer, parsed.statements)
    failing = [step.index for step in tracer.graph.steps if step.fault and step.sources]
    found = choosing.candidates(tracer)
    usual = choosing.default(tracer, found)
    if chosen := _asked_for(tracer, entry, found) if entry else usual:
        if not entry and not isinstance(chosen.model, Object):
            tracer.assume(Assumption.DEFAULTS, chosen.text)
        traced = _of_candidate(tracer, chosen, chosen == usual)
    else:
        traced = (
            _of_script(tracer)
            if choosing.has_flow(tracer)
            else _of_layers(tracer, choosing.loose_layers(tracer))
        )
    if failing and not entry and traced.steps is not None and traced.steps.isdisjoint(failing):
        traced, chosen = _of_script(tracer), None  # it fails where it uses a part of a model
    _note_what_is_left_out(tracer, traced, entry)
    others = dict.fromkeys(each.text for each in found if not chosen or each.text != chosen.text)
    return replace(traced, chosen=chosen, others=tuple(others))


def network_of(tracer: Reader, traced: _Traced) -> Network:
    steps = traced.steps
    runs = [
        run.notes
        for run in tracer.runs
        if steps is None or run.start in steps or run.start == run.end
    ]
    network = tracer.graph.network(traced.result, sentences(tracer.notes, *runs), "PyTorch", steps)
    windows = {step.window.operator.framework.name for step in network.steps if step.window}
    used = {tracer.libraries.get(n) for n in (tracer.libraries if steps is None else steps)}
    framework = "Keras" if "keras" in used else "ONNX" if "ONNX" in windows else "PyTorch"
    if "MindSpore" in windows or "mindspore" in (used if network.input_shape else [tracer.library]):
        framework = "MindSpore"
    if any(names.not_covered(tracer.uncovered) == step.unknown for step in network.steps):
        framework = tracer.uncovered
    entry, model = (traced.chosen.text, traced.chosen.model) if traced.chosen else ("", None)
    network = with_parameters(replace(network, framework=framework), tracer, steps, model)
    kind = model.cls.name if isinstance(model, Object) else ""
    title = f"{entry} ({kind})" if entry.isidentifier() and kind else entry
    title = f"{kind}(…)" if kind and not entry.isidentifier() and len(entry) > 30 else title
    return replace(
        network, source=tracer.source, entry=entry if model else "",
        entries=traced.others, title=title, work=tracer.spent,
    )  # fmt: skip


def _followed(
    parsed: Parsed,
    project: Project | None,
    shape: Shape | None,
    supplied: Any,
    lenient: bool,
    entry: str,
) -> Followed:
    """Reading starts again when it learns what the input is called, or which tensor it is."""
    input_name, target, is_settled = "", 0, False
    while True:
        tracer = Reader(parsed.source, shape, supplied, lenient)
        tracer.target, tracer.project = target, project
        if input_name:
            tracer.globals[input_name] = tracer.new_input()
        try:
            traced = _trace(tracer, parsed, entry)
        except InputFound as found:
            input_name = str(found)
            continue
        sources = (n for index in traced.steps or () for n in tracer.graph.steps[index].inputs)
        first = -1 - max((n for n in sources if n is not None and n < 0), default=-1)
        if shape and first not in (target, *tracer.twin_targets) and not is_settled:
            target, is_settled, entry = first, True, traced.chosen.text if traced.chosen else ""
            continue
        printed_models.note_hidden_flags(tracer)
        _note_what_is_unread(tracer, parsed)
        return Followed(
            network_of(tracer, traced), tracer, parsed, bool(tracer.order_doubt or tracer.previous)
        )


def _bounded(*arguments: Any) -> Followed:
    try:
        return _followed(*arguments)
    except RecursionError:
        raise Error(
            f"The text nests deeper than the limit of {limits.NESTING.most}. "
            "Look for a recursion that never ends, or split a long expression."
        ) from None


def follow(
    text: str,
    shape: Shape | None,
    supplied: Supplied | None = None,
    lenient: bool = False,
    entry: str = "",
) -> Followed:
    """`lenient` leaves an argument that has no default unknown, and does not ask for it."""
    limits.MODEL_TEXT.check(len(text))
    printed_models.refuse_cells(text)
    if printed_models.is_printout(text):
        parsed = Parsed(printed_models.source_of(text))
    else:
        parsed = pasted_text.statements(
            node_text.as_calls(text) or aclnn_text.as_calls(text) or text
        )
    if not lenient and (broken := next((each for each in parsed.unread if each.is_code), None)):
        raise broken.error()
    return _bounded(parsed, None, shape, supplied, lenient, entry.strip())


def _no_model(followed: Followed) -> Error:
    if brackets := [
        each for each in followed.parsed.unread if "(" in each.text or ")" in each.text
    ]:
        return brackets[0].error(followed.parsed.source)
    return NoModel(
        "No model was found. Paste the source of a PyTorch, Keras or MindSpore model, or what "
        "print(model) gives."
    )


def _network(followed: Followed, shape: Shape | None) -> Network:
    network, tracer = followed.network, followed.tracer
    if tracer.uncovered and not any(step.output_shape for step in network.steps):
        tracer.node, x = None, tracer.graph.input(shape or network.input_shape or ())
        y = tracer.unknown_step("model", "…", [x], names.not_covered(tracer.uncovered))
        alone = tracer.graph.network(y, (), tracer.uncovered, [len(tracer.graph.steps) - 1])
        return replace(alone, entry=network.entry, entries=network.entries, title=network.title)
    if not network.steps and not (network.entry and network.input_shape):
        if outside := outside_models.of_library(tracer, shape):
            return outside
        raise _no_model(followed)
    if network.input_shape is None and not network.failure:
        window = next((step.window for step in network.steps if step.window), None)
        channels = window.args.get("in_channels", 3) if window else 3
        sizes = (32,) * ((window and window.operator.rank) or 2)
        example = (1, *sizes, channels) if network.framework == "Keras" else (1, channels, *sizes)
        raise Error(f"The input shape is missing. Give one, such as {example}.")
    return outside_models.with_command(network, tracer)


def _with_gaps(network: Network, tracer: Reader) -> Network:
    """A file that could not be followed matters where the code calls something of it."""
    called = {path.rpartition(".")[0] for path, _ in tracer.unknown_calls}
    gaps = [
        f"{path} was not followed: {why}."
        for path, why in tracer.unfollowed.items()
        if why and module_paths.dotted(path) in called
    ]
    return replace(network, notes=(*network.notes, *gaps[:3]))


def _of_project(
    joined: projects.Joined,
    shape: Shape | None,
    supplied: Supplied | None,
    entry: str,
    start: str | None,
) -> Network:
    """The first of the likely files that gives a model is taken."""
    graph, errors = joined.graph, list[tuple[str, Error]]()
    is_fixed = start and not names_a_file(entry)
    for path, within in [(start, entry)] if start and is_fixed else graph.starts(entry):
        try:
            followed = _bounded(*projects.opened(joined, path), shape, supplied, False, within)
            network = _with_gaps(_network(followed, shape), followed.tracer)
        except Error as error:
            errors.append((path, error))
            continue
        if is_fixed:
            return network
        own = [f"{path}:{each}".strip(":") for each in (network.entry, *network.entries)]
        entries = (*own[1:], *filter(None, graph.others(path)))
        title = f"{network.title or 'the script'} in {path}" if path else network.title
        passed = [f"No model was traced in {first}. {error}" for first, error in errors[:1]]
        notes = (*network.notes, *passed)
        return replace(network, entry=own[0], entries=entries, title=title, notes=notes)
    raise min(errors, key=lambda each: isinstance(each[1], NoModel))[1]


def _of_code(
    text: str, shape: Shape | None, supplied: Supplied | None, entry: str, start: str | None
) -> Network:
    if yolo := outside_models.of_yaml(text, shape):
        return yolo
    if (joined := projects.Joined(text, is_on_disk=start is not None)).files:
        return _of_project(joined, shape, supplied, entry.strip(), start)
    network = _network(follow(text, shape, supplied, entry=entry), shape)
    # The places of a printed node's steps are in the calls that stand for it, not in the text.
    return replace(network, source=None) if node_text.as_calls(text) else network


def read_model(
    text: str,
    shape: Shape | None = None,
    supplied: Supplied | None = None,
    entry: str = "",
    start: str | None = None,
) -> Network:
    """`shape` replaces the text's own input shape. `supplied` are shapes for unknown steps.

    A project that was read from disk has a `start`: the file to run, or "" for the likeliest.
    """
    (limits.MODEL_TEXT if start is None else limits.PROJECT_TEXT).check(len(text))
    of_code = partial(_of_code, supplied=supplied, entry=entry, start=start)
    return error_messages.read(text, shape, of_code) if start is None else of_code(text, shape)
