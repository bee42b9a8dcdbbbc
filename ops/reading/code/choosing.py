"""The models that a text holds, which of them is meant, and the steps that belong to it."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from stridelens.ops import dialects
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import listed
from stridelens.ops.graph.steps import Step
from stridelens.ops.graph.tensors import Tensor
from stridelens.ops.interpreter import objects, scopes
from stridelens.ops.interpreter.values import Class, Function, Object, Unknown
from stridelens.ops.libraries import modules
from stridelens.ops.libraries.keras.layers import LAYER
from stridelens.ops.libraries.keras.models import MODEL, declared_shape
from stridelens.ops.libraries.mindspore.cells import CELL_LIST, is_cell
from stridelens.ops.libraries.names import Reader
from stridelens.ops.libraries.torch.containers import LIST
from stridelens.ops.libraries.torch.module import TORCH_MODULE
from stridelens.ops.libraries.tracer import MODULE, Run, Tracer, flowing, is_module

_TENSOR_NAME = re.compile(r"(x|t|z|inp|input|img|image|tensor|data|feat|feature)s?(_\w+|\d)?", re.I)
_LAYER_NAME = re.compile(r"(nn|layers)\.[A-Z]\w*|Sequential|Dense|Model")


class MissingArguments(Error):
    """The model's class or function, `owner`, has parameters without defaults: `names`."""

    def __init__(self, owner: str, names: list[str], example: str = "") -> None:
        example = example or f"{owner}({', '.join(f'{name}=…' for name in names)})"
        super().__init__(
            f"{owner} has no default for {listed(names)}. "
            f"Add a last line that builds it, such as model = {example}, or give that as the entry."
        )
        self.owner, self.names = owner, names

    def __reduce__(self) -> tuple[Any, ...]:
        return Error, (str(self),)


@dataclass(frozen=True)
class Candidate:
    """`model` is a module that the script built, or a class or a function that would build one."""

    text: str
    model: Any


def dotted(node: ast.expr) -> str:
    """The name as it is written, or nothing."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)])[-200:] if isinstance(node, ast.Name) else ""


def _roots(tracer: Tracer) -> list[Object]:
    """The modules that are no part of another, in the order in which they were built."""
    held = {
        id(part) for each in tracer.modules for _, part in modules.parts(each) if part is not each
    }
    used = variables(tracer).keys() | {id(run.model) for run in tracer.runs}
    held |= (tracer.imported_modules | tracer.inner_modules) - used
    return [each for each in tracer.modules if id(each) not in held]


def variables(tracer: Tracer) -> dict[int, str]:
    return {id(value): name for name, value in reversed(tracer.globals.items()) if name != "self"}


def _names_in(node: ast.AST | None) -> set[str]:
    found = set()
    for each in scopes.within(node) if node else ():
        if type(each) is ast.Name:
            found.add(each.id)
        elif type(each) is ast.Call:
            found.add(dotted(each.func))
    return found


def definitions(tracer: Tracer, kind: type) -> list[Any]:
    return list(
        dict.fromkeys(
            v for v in tracer.globals.values() if isinstance(v, kind) and getattr(v, "node", None)
        )
    )


def _built(tracer: Tracer) -> list[Candidate]:
    names, found, roots = variables(tracer), [], _roots(tracer)
    has_keras_model = any(MODEL in each.cls.mro for each in tracer.modules)
    ran = {id(run.model) for run in tracer.runs}
    for each in roots:
        name = names.get(id(each), "")
        is_part = has_keras_model and MODEL not in each.cls.mro and LAYER in each.cls.mro
        is_loose = each is tracer.globals.get("self") or each.cls in (LIST, CELL_LIST)
        is_whole = name in modules.MODEL_NAMES or (
            modules.is_model(each) and not is_part and not is_loose
        )
        span = each.site.span if each.site else None
        text = " ".join(tracer.source.text[span.start : span.end].split()) if span else ""
        if is_whole and (
            name or id(each) in ran or each.cls.node or len(roots) == 1 or not tracer.runs
        ):
            found.append(
                Candidate(name or (text if 0 < len(text) <= 80 else f"{each.cls.name}(…)"), each)
            )
    return found


def _is_own(tracer: Tracer, definition: Any) -> bool:
    """Whether it stands in the file that is run, and not in one that is imported."""
    path = tracer.source.file_of(definition.node.lineno).path
    return not tracer.project or path == tracer.project.start


def _unbuilt(tracer: Tracer) -> list[Candidate]:
    """The outermost classes that have no instance, then the functions that hold layers."""
    built = [each for each in tracer.modules if id(each) not in tracer.imported_modules]
    used = {id(cls) for each in built for cls in each.cls.mro}
    classes = [each for each in definitions(tracer, Class) if MODULE in each.mro]
    functions = [each for each in definitions(tracer, Function) if not each.was_called]
    if all(id(each) in used for each in classes) and not functions:
        return []
    bodies = {each: _names_in(each.node) - {each.name} for each in (*classes, *functions)}
    inner = {name for each in classes for name in bodies[each]}
    inner |= {name for each in functions if each.name in inner for name in bodies[each]}
    found: list[Any] = [each for each in classes if each.name not in inner] or classes
    layered = {each.name for each in classes}
    for each in functions:
        if any(
            n in layered or _LAYER_NAME.search(n) or dialects.candidates(n) for n in bodies[each]
        ):
            layered.add(each.name)
    inner |= {name for each in functions for name in bodies[each]}
    builders = [
        each
        for each in functions
        if each.name in layered - inner and each.positional[:1] != ("self",)
    ]
    found = [each for each in found if id(each) not in used]
    if any(_is_own(tracer, each) for each in (*classes, *builders)):
        builders, found = ([d for d in each if _is_own(tracer, d)] for each in (builders, found))
    builders = [each for each in builders if not each.required or not (found or built)]
    names = variables(tracer)
    return [Candidate(f"{names.get(id(each), each.name)}()", each) for each in (*builders, *found)]


def _loose_methods(tracer: Reader) -> list[Candidate]:
    """The methods of a class that were pasted without its first line."""
    methods = {
        each.name: each
        for each in definitions(tracer, Function)
        if each.positional[:1] == ("self",)
    }
    if not methods.keys() & {"forward", "construct", "__init__"}:
        return []
    earlier = tracer.globals.get("self")
    held = dict(modules.parts(earlier)) | earlier.attributes if isinstance(earlier, Object) else {}
    held.pop("_modules", None)
    return [Candidate("Model()", Class("Model", (tracer.base,), held | methods, is_open=True))]


def candidates(tracer: Reader) -> list[Candidate]:
    return [*_built(tracer), *_unbuilt(tracer), *_loose_methods(tracer)]


def run_of(tracer: Tracer, model: Any) -> Run | None:
    """The first of its runs that fails, or else the first on the script's own data."""
    runs = [each for each in tracer.runs if each.model is model]
    failing = (
        run for run in runs if any(tracer.graph.steps[n].fault for n in steps_of(tracer, run))
    )
    direct = (run for run in runs if run.is_direct)
    return next(failing, None) or next(direct, None) or next(iter(runs), None)


def has_flow(tracer: Tracer) -> bool:
    return any(step.sources for step in tracer.graph.steps)


def default(tracer: Tracer, found: list[Candidate]) -> Candidate | None:
    """None where the script's own steps, or its loose layers, are all that there is to trace."""
    built = [each for each in found if isinstance(each.model, Object)]
    runs = {each: run for each in built if (run := run_of(tracer, each.model))}
    by_time = sorted(runs, key=lambda each: (runs[each].end, tracer.runs.index(runs[each])))
    failing = [
        each
        for each in by_time
        if any(tracer.graph.steps[n].fault for n in steps_of(tracer, runs[each]))
    ]
    named = [
        each
        for each in built
        if each.text in modules.MODEL_NAMES
        and (each in runs or modules.is_model(each.model) or not has_flow(tracer))
    ]
    later = [
        each
        for each in built
        if modules.is_model(each.model)
        and each not in runs
        and (not has_flow(tracer) or _holds_a_run(tracer, each))
    ]
    for choices in (failing[:1], named, later, by_time):
        if choices:
            return choices[-1]
    others = [each for each in found if each not in built]
    is_layers_only = _roots(tracer) and all(
        isinstance(each.model, Function) and each.model.name != "forward" for each in others
    )
    return others[-1] if others and not has_flow(tracer) and not is_layers_only else None


def _holds_a_run(tracer: Tracer, candidate: Candidate) -> bool:
    """Whether the script only ran a part of it, to measure that."""
    parts = {id(each) for _, each in modules.descendants(tracer, candidate.model)}
    built = {step.place.constructor for step in tracer.graph.steps} - {None}
    if any(id(run.model) not in parts for run in tracer.runs):
        return False
    return any(id(each) in parts and each.site in built for each in tracer.modules)


def build(tracer: Tracer, candidate: Candidate) -> Any:
    """Call a class or a function with its defaults. A function may take the input itself."""
    maker = candidate.model
    function = maker.find("__init__") if isinstance(maker, Class) else maker
    needed = list(getattr(function, "required", ())[isinstance(maker, Class) :])
    given: dict[str, Any] = {name: Unknown(name) for name in needed}
    if maker is function and needed and _TENSOR_NAME.fullmatch(needed[0]) and "_s" not in needed[0]:
        given[needed.pop(0)] = new_input(tracer, None)
    if needed and not tracer.lenient:
        builders = (each for each in definitions(tracer, Function) if not each.required)
        leading = {maker.name} | {
            f.name for f in definitions(tracer, Function) if maker.name in _names_in(f.node)
        }
        example = next(
            (f"{each.name}()" for each in builders if leading & _names_in(each.node)), ""
        )
        raise MissingArguments(maker.name, needed, example)
    tracer.node = None
    return objects.call(tracer, maker, [], given)


def loose_layers(tracer: Tracer) -> list[Any]:
    """The layers that the text builds and never connects, in the order written."""
    names, holder = variables(tracer), tracer.globals.get("self")
    loose: list[Any] = [*_roots(tracer), *tracer.unknown_layers]
    if any(id(each) in names for each in loose):  # a bare one beside these is a prompt's echo
        loose = [
            each
            for each in loose
            if id(each) in names
            or not each.site
            or "." in dotted(getattr(each.site.node, "func", each.site.node))
        ]
    tracer.names.update({id(each): names[id(each)] for each in loose if id(each) in names})
    loose = [
        part
        for each in loose
        for part in (
            held_by(tracer, each)
            if each is holder or getattr(each, "cls", None) in (LIST, CELL_LIST)
            else [each]
        )
    ]
    return sorted(dict.fromkeys(loose), key=lambda each: each.site.line if each.site else 0)


def held_by(tracer: Tracer, holder: Object) -> list[Any]:
    prefix = tracer.names.get(id(holder), "")
    tracer.names.update(
        {id(each): name for name, each in modules.descendants(tracer, holder, prefix)}
    )
    return [part for _, part in modules.parts(holder)]


def new_input(tracer: Tracer, first: Any) -> Tensor:
    """The script's only tensor is the input of a model that the script never applies."""
    lone = [each for each in tracer.globals.values() if isinstance(each, Tensor) and each.shape]
    shape, dtype = declared_shape(tracer, first), ""
    if not shape and len(lone) == 1:
        # Nor does the script say how the two are made to agree in dtype.
        shape, dtype, tracer.checks_dtypes = lone[0].shape, lone[0].dtype, False
    tracer.target = len(tracer.graph.input_shapes)
    shape = shape or next(filter(None, tracer.graph.input_shapes[:1]), None)
    if is_module(first) and (is_cell(first) or TORCH_MODULE in first.cls.mro):
        return tracer.new_input(shape, dtype, "mindspore" if is_cell(first) else "torch")
    return tracer.new_input(shape, dtype)


def apply(tracer: Tracer, layers: list[Any]) -> Any:
    """Run what the text itself never runs, in eval mode."""
    x: Any = new_input(tracer, layers[0])
    tracer.is_scripted = False
    for layer in layers:
        forward = modules.own_forward(layer.cls) if is_module(layer) else None
        if names := forward.required[2:] if forward else ():
            made = "ops.randn(…)" if is_cell(layer) else "torch.randn(…)"
            tracer.assume(
                f"The model also takes {listed(names)}, of which nothing is known. To give every "
                f"input, add a last line such as model({made}, {made})."
            )
        tracer.node = None
        others = {name: tracer.graph.input(None) for name in names}
        x = objects.call(tracer, layer, [x[0] if isinstance(x, tuple) and x else x], others)
    return x


def steps_of(tracer: Tracer, run: Run) -> set[int]:
    """Those of a run, and all that its input came through."""
    own = [*range(run.start, run.end), *(each.source for each in flowing(run.result))]
    # The statement that calls a model may fail on what it gets, as `out, aux = model(x)` does.
    calls = ((n, tracer.graph.steps[n].place.call) for n, _ in tracer.faults if n >= run.end)
    own += [n for n, call in calls if call and run.site and call.statement is run.site.statement]
    return whole_runs(tracer, tracer.graph.behind(*own))


def whole_runs(tracer: Tracer, sources: set[int]) -> set[int]:
    spans = (range(run.start, run.end) for run in tracer.runs)
    return {n for n in sources if n >= 0}.union(
        *(span for span in spans if not sources.isdisjoint(span))
    )


def _belongs_to_model(step: Step, run: Run) -> bool:
    """After a script has run its model, it may go on to losses and scores."""
    joins = step.kind == "merge" and len(step.sources) > 1 and None not in step.input_shapes
    same_line = step.place.call and run.site and step.place.call.statement is run.site.statement
    is_layer = step.window or step.error or (step.place.constructor and step.operation)
    return bool(
        is_layer or joins or (step.operation and (step.fault or (same_line and step.output_shape)))
    )


def sequel(tracer: Tracer, run: Run, steps: set[int]) -> int | None:
    """The last step by which the script itself goes on from a model's output, if it does."""
    reached, last = set(steps), None
    others = {n for r in tracer.runs if r.model is not run.model for n in range(r.start, r.end)}
    for step in tracer.graph.steps[run.end :] if run.end > run.start else ():
        if not reached.isdisjoint(step.inputs) and step.index not in others:
            reached.add(step.index)
            last = step.index if _belongs_to_model(step, run) else last
    return last


def earlier_faults(tracer: Tracer, model: Any) -> set[int]:
    """What the script would raise in building this model, or before it has run any."""
    held = modules.descendants(tracer, model) if tracer.faults and is_module(model) else []
    parts = {id(each) for _, each in held}
    first = min((run.start for run in tracer.runs), default=len(tracer.graph.steps))
    files = {tracer.source.file_of(each.site.line).path for _, each in held if each.site}

    def is_near(step: Step) -> bool:
        """A project's other files may raise for want of data, which says nothing of the model."""
        path = tracer.source.file_of(step.place.line or 0).path
        return not (held and tracer.project) or path in (tracer.project.start, *files)

    return {
        n
        for n, built in tracer.faults
        if (
            id(built) in parts
            if is_module(built) and parts
            else n < first and is_near(tracer.graph.steps[n])
        )
    }
