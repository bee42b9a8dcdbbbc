"""Which model a text means, where it does not run one itself."""

import ast
import re
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import listed
from stridelens.ops.graph.tensors import INPUT, Tensor, Unknown

from . import applying, modules, paths
from .statements import Statements
from .values import ANY_DTYPE, Class, Function, Instance

_MODEL_NAMES = ("model", "net")
_TENSOR_NAME = re.compile(r"(x|t|z|inp|input|img|image|tensor|data|feat|feature)s?(_\w+|\d)?", re.I)


class MissingArguments(Error):
    """The model's class or function, `owner`, has parameters without defaults: `names`."""

    def __init__(self, owner: str, names: list[str], example: str = "") -> None:
        example = example or f"{owner}({', '.join(f'{name}=…' for name in names)})"
        super().__init__(
            f"{owner} has no default for {listed(names)}. "
            f"Add a last line that builds it, such as model = {example}."
        )
        self.owner, self.names = owner, names

    def __reduce__(self) -> tuple[Any, ...]:
        return Error, (str(self),)


def has_run(run: Statements) -> bool:
    return run.input is not None and any(
        source is not None for step in run.graph.steps for source in step.inputs
    )


def _roots(run: Statements) -> list[Instance]:
    """The modules that are no part of another, in the order in which they were built."""
    held = {id(child) for each in run.modules for _, child in modules.children(each, True)}
    held |= {id(value) for each in run.modules for value in each.settings.values()}
    return [each for each in run.modules if id(each) not in held]


def _is_whole(module: Instance) -> bool:
    return module.cls is not None or module.library in ("Sequential", "TransformerEncoder")


def _built_model(run: Statements) -> Instance | None:
    for name in _MODEL_NAMES:
        if isinstance(named := run.globals.names.get(name), Instance) and named.is_module:
            return named
    wholes = [each for each in _roots(run) if _is_whole(each)]
    return wholes[-1] if wholes else None


def only_probed(run: Statements) -> bool:
    """Whether the script ran a part, to measure it, before it built its model."""
    if not has_run(run) or (model := _built_model(run)) is None:
        return False
    is_later = model in run.modules[run.built_before_input :]
    return is_later and _is_whole(model) and not model.was_applied and not run.is_keras


def _names_in(run: Statements, node: ast.AST | None) -> set[str]:
    parts = list(ast.walk(node)) if node else []
    run.spend(len(parts) // 8)
    names = {each.id for each in parts if isinstance(each, ast.Name)}
    return names | {paths.dotted(each.func) for each in parts if isinstance(each, ast.Call)}


def _outermost_class(run: Statements) -> Class | None:
    classes = [each for each in run.classes if run.is_module_class(each)]
    if len(classes) == 1:
        return classes[0]
    used: set[str] = set()
    for each in classes:
        used |= _names_in(run, each.node) - {each.name}
    for function in run.functions:
        if function.name in used:
            used |= _names_in(run, function.node)
    outermost = [each for each in classes if each.name not in used] or classes
    return outermost[-1] if outermost else None


def _builder_of(run: Statements, cls: Class) -> str:
    """A function of the text's that needs no arguments and leads to this class."""
    leading = {cls.name}
    for function in run.functions:
        if leading & _names_in(run, function.node):
            if not function.required():
                return f"{function.name}()"
            leading.add(function.name)
    return ""


def _build_class(run: Statements, cls: Class, lenient: bool) -> None:
    constructor = cls.find("__init__")
    needed = constructor.required(1) if isinstance(constructor, Function) else []
    if needed and not lenient:
        raise MissingArguments(cls.name, needed, _builder_of(run, cls))
    run.graph.note(f"The text builds no model, so {cls.name}() is taken, with its defaults.")
    run.globals.names["model"] = run.call(cls, [], {name: Unknown(name) for name in needed})


def _loose_methods(run: Statements) -> Class | None:
    """The methods of a class that were pasted without its first line."""
    methods = {each.name: each for each in run.functions if each.positional[:1] == ["self"]}
    if "forward" not in methods and "__init__" not in methods:
        return None
    cls = Class("Model", attributes=dict(methods), bases=("nn.Module",))
    cls.lineage.append(cls)
    if isinstance(earlier := run.globals.names.get("self"), Instance):
        cls.attributes |= earlier.attributes
    return cls


def _call_function(run: Statements, lenient: bool) -> None:
    """The last function that holds layers and that no other one uses."""
    bodies = {each: _names_in(run, each.node) for each in run.functions if not each.was_called}
    used = {name for each, names in bodies.items() for name in names if name != each.name}
    layered: set[str] = set()
    for function, names in bodies.items():
        if any(
            n in layered or paths.operators(n) or modules.is_library_class(run, n) for n in names
        ):
            layered.add(function.name)
    found = [each for each in bodies if each.name in layered and each.name not in used]
    if not found:
        return
    function, needed = found[-1], found[-1].required()
    given: dict[str, Any] = {name: Unknown(name) for name in needed}
    if needed and _TENSOR_NAME.fullmatch(needed[0]) and "_s" not in needed[0]:
        given[needed.pop(0)] = run.new_input()
    if needed and not lenient:
        raise MissingArguments(function.name, needed)
    run.graph.note(f"The text builds no model, so {function.name}() is taken, with its defaults.")
    run.call(function, [], given)


def build(run: Statements, lenient: bool) -> None:
    """Build the outermost class, or call a function, if the text has built no model."""
    if _built_model(run) or run.graph.failure:
        return
    run.node = None
    if cls := _outermost_class(run) or _loose_methods(run):
        _build_class(run, cls, lenient)
    elif not run.modules or any(each.name == "forward" for each in run.functions):
        _call_function(run, lenient)


def call_the_rest(run: Statements) -> None:
    """Every function and method that nothing has called, on arguments that are not known."""

    def call(callee: Any, function: Any, skipped: int) -> Any:
        needed = function.required(skipped) if isinstance(function, Function) else []
        return run.call(callee, [], {name: Unknown(name) for name in needed})

    for cls in list(run.classes):
        instance = call(cls, cls.find("__init__"), 1)
        for name, method in list(cls.attributes.items()):
            if isinstance(method, Function) and not method.was_called:
                call(run.attribute(instance, name), method, method.decorator != "staticmethod")
    for function in list(run.functions):
        if not function.was_called:
            call(function, function, 0)


def layers_to_apply(run: Statements) -> list[Any]:
    """The model, or else the loose layers."""
    if model := _built_model(run):
        others = [each.name or each.title for each in _roots(run) if _is_whole(each)]
        if len(others) > 1 and model.name not in _MODEL_NAMES:
            run.graph.note(
                f"Of {listed(others[-8:])}, the last is traced. For another, name it model."
            )
        if applying.forward_of(model) or model.library not in ("Module", "ModuleList"):
            return [model]
        return [child for _, child in modules.children(model)]
    loose: list[Any] = [*_roots(run), *run.unknown_layers]
    if any(each.name for each in loose):  # a bare one beside these is a prompt's echo
        loose = [each for each in loose if each.name or each.site is None or not _is_echo(each)]
    loose.sort(key=lambda each: each.site.line if each.site else 0)
    return [
        layer
        for each in loose
        for layer in (
            modules.items(each) if getattr(each, "library", "") == "ModuleList" else [each]
        )
    ]


def _is_echo(layer: Any) -> bool:
    node = layer.site.node
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name)


def new_input(run: Statements, first: Any) -> Tensor:
    """The script's only tensor is the input of a model that the script never applies."""
    lone = [each for each in run.globals.names.values() if isinstance(each, Tensor) and each.shape]
    if shape := applying.declared_shape(first):
        return run.new_input(shape)
    if len(lone) != 1:
        return run.new_input()
    for module in run.modules:  # nor does it say how the two are made to agree in dtype
        module.dtype = module.dtype or ANY_DTYPE
    return run.new_input(lone[0].shape, lone[0].dtype)


def _further_inputs(run: Statements, layer: Any) -> dict[str, Tensor]:
    forward = applying.forward_of(layer) if isinstance(layer, Instance) else None
    names = forward.required(2) if forward else []
    if names:
        run.graph.note(
            f"The model also takes {listed(names)}, of which nothing is known. To give every "
            "input, add a last line such as model(torch.randn(…), torch.randn(…))."
        )
    return {name: Tensor(source=INPUT) for name in names}


def apply(run: Statements, layers: list[Any]) -> Any:
    if not layers:
        return None
    x: Any = run.input or new_input(run, layers[0])
    for layer in layers:
        run.node = None
        x = run.call(
            layer, [x[0] if isinstance(x, tuple) and x else x], _further_inputs(run, layer)
        )
    return x
