"""Layers and containers of the libraries: building them, looking into them and naming them."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

from stridelens.ops.graph.rules import KERAS_LAYERS, LAYERS, Rule
from stridelens.ops.graph.shown import shown, shown_call
from stridelens.ops.graph.tensors import Tensor, Unknown
from stridelens.ops.operators.request import Operator
from stridelens.ops.operators.signature import is_integers

from . import containers, hooks, paths, plain, python, tensor_calls, windows
from .run import Run
from .values import ANY_DTYPE, MISSING, Class, Function, Instance, Keywords, Method, Partial, Stream

_LISTS = ("Sequential", "ModuleList", "ParameterList")
_DICTIONARIES = ("ModuleDict", "ParameterDict")
_STACKS = ("TransformerEncoder", "TransformerDecoder")
# These hold what they are given, and `applying` knows what each does with it.
_WRAPPERS = {
    "Model": "inputs outputs",
    "Lambda": "function",
    "TimeDistributed": "layer",
    "Bidirectional": "layer merge_mode",
}
_RETURNING_SELF = (
    *("to", "cuda", "cpu", "npu", "half", "float", "double", "bfloat16", "type", "eval", "train"),
    *("apply", "requires_grad_", "share_memory", "to_empty"),
)
_METHODS = (
    *_RETURNING_SELF,
    *("forward", "call", "__call__", "__init__", "predict", "_conv_forward", "add_module"),
    *("register_module", "register_buffer", "register_parameter", "children", "named_children"),
    *("modules", "named_modules", "parameters", "named_parameters", "load_state_dict"),
    *("state_dict", "zero_grad", "flatten_parameters", "reset_parameters", "build", "compile"),
    *("summary", "fit", "__setattr__", "set_submodule", *hooks.METHODS),
)
_CONTAINER_METHODS = (
    *("append", "add", "extend", "insert", "pop", "update"),
    *("items", "keys", "values"),
)


def is_layer(value: Any) -> bool:
    """A module, or the result of a call that may well have built one."""
    if isinstance(value, Unknown):
        return value.site is not None
    return isinstance(value, Instance) and value.is_module


def returns_self(method_name: str) -> bool:
    return method_name in _RETURNING_SELF


def _rule_of(run: Run, path: str) -> Rule | None:
    library, name = paths.split(path)
    tables = {
        "torch": [LAYERS],
        "keras": [KERAS_LAYERS],
        "bare": [KERAS_LAYERS, LAYERS] if run.is_keras else [LAYERS, KERAS_LAYERS],
    }.get(library, [])
    if name[:1].isupper() and (found := paths.add_on_rule(path)):
        return found
    if library == "torch" and name in ("DropPath", "StochasticDepth"):
        name = "Dropout"
    return next((table[name] for table in tables if name in table), None)


def is_library_class(run: Run, path: str) -> bool:
    library, name = paths.split(path)
    if any(not each.functional for each in paths.operators(path)) or _rule_of(run, path):
        return True
    known = (*_LISTS, *_DICTIONARIES, *_STACKS, *(_WRAPPERS if run.is_keras else ()))
    return library in ("torch", "keras", "bare") and name in known


def _key(name: Any) -> str:
    return name if isinstance(name, str) else shown(name)


def add_child(run: Run, container: Instance, child: Any, name: str | None = None) -> None:
    assert container.children is not None
    run.spend(1)
    unsure = run.is_unsure_of(container.children)
    key = str(len(container.children)) if name is None else name
    container.children[key] = Unknown(site=run.site()) if unsure else child


def _fill(run: Run, container: Instance, given: Any) -> None:
    named = isinstance(given, dict) or container.library in _DICTIONARIES
    if named and (entries := containers.entries(run, given)) is not None:
        for name, child in entries.items():
            add_child(run, container, child, _key(name))
    elif not named and (items := run.items(given)) is not None:
        for child in list(items):
            add_child(run, container, child)
    else:
        add_child(run, container, Unknown(site=run.site()))
        run.spoil(container)


def _set_up_container(run: Run, module: Instance, args: list[Any], keywords: Keywords) -> None:
    module.children = run.made({})
    given = [*args, *(keywords[key] for key in ("modules", "layers") if key in keywords)]
    if "**" in keywords:
        _fill(run, module, Unknown())
    elif module.library in _STACKS:
        layer = given[0] if given else keywords.get("encoder_layer", keywords.get("decoder_layer"))
        count = given[1] if len(given) > 1 else keywords.get("num_layers")
        copies = run.items(python.call(run, "range", [count], {}))
        _fill(run, module, copies and [python.deepcopy(run, layer) for _ in copies])
    elif given and (module.library != "Sequential" or isinstance(given[0], dict | list | tuple)):
        _fill(run, module, () if given[0] is None else given[0])
    else:
        _fill(run, module, given)


def _need_modules(run: Run, args: list[Any]) -> None:
    for each in args:
        if isinstance(each, list | tuple):
            words = f"{type(each).__name__} is not a Module subclass"
            run.fail(words, "TypeError", "nn.Sequential takes its layers one by one: write *layers")
        elif isinstance(each, Class) or (isinstance(each, Unknown) and paths.is_class(each)):
            cause = f"{each.name} is a class where a layer is needed: write {each.name}()"
            run.fail("is not a Module subclass", "TypeError", cause)


def set_up(run: Run, module: Instance, path: str, args: list[Any], keywords: Keywords) -> None:
    """What the constructor of a library class does, on its own or under a subclass."""
    name = paths.split(path)[1]
    module.library = name
    if paths.operators(path):
        windows.set_up(run, module, windows.likeliest(run, path, args, keywords), args, keywords)
    elif rule := _rule_of(run, path):
        is_keras = rule is KERAS_LAYERS.get(name)
        module.operation, title = rule, f"keras.layers.{name}" if is_keras else f"nn.{name}"
        module.settings = dict(zip(rule.settings, args, strict=False)) | keywords
        module.text = shown_call(title if name in LAYERS or is_keras else name, args, keywords)
        if is_keras and run.data_format and "data_format" not in keywords:
            module.settings["data_format"] = run.data_format
    elif name in _WRAPPERS:
        module.settings = dict(zip(_WRAPPERS[name].split(), args, strict=False)) | keywords
    else:
        if name == "Sequential" and paths.split(path)[0] == "torch":
            _need_modules(run, args)
        _set_up_container(run, module, args, keywords)


def build(run: Run, path: str, args: list[Any], keywords: Keywords) -> Instance:
    module = Instance(run.site())
    set_up(run, module, path, args, keywords)
    run.modules.append(module)
    return module


def _weight(module: Instance) -> Any:
    if isinstance(module.operation, Operator):
        return windows.weight_of(module, module.operation)
    sizes = [module.settings.get(name) for name in ("out_features", "in_features")]
    if module.library == "Embedding":
        sizes = [module.settings.get(name) for name in ("num_embeddings", "embedding_dim")]
    return Tensor(tuple(sizes) if is_integers(sizes) else None)


def attribute(module: Instance, name: str) -> Any:
    """What a module has from its library class."""
    if module.children is not None and name in module.children:
        return module.children[name]
    if name in _METHODS or (module.children is not None and name in _CONTAINER_METHODS):
        return Method(module, name)
    if module.children is not None and name == "layers":
        return list(module.children.values())
    if module.operation is None:
        return module.settings.get(name, MISSING)
    if name == "weight":
        return module.attributes.setdefault(name, _weight(module))
    if name == "bias":
        size = module.settings.get("out_channels", module.settings.get("out_features"))
        has_bias = module.settings.get(name, True) is not False
        return Tensor((size,) if isinstance(size, int) else None) if has_bias else None
    if isinstance(module.operation, Operator):
        found = windows.setting(module, module.operation, name)
        return Unknown(name) if found is MISSING else found
    return module.settings.get(name, Unknown(name))


def set_attribute(run: Run, module: Instance, name: str, value: Any) -> None:
    operation = module.operation
    if module.children is not None and (name in module.children or is_layer(value)):
        add_child(run, module, value, name)
    elif isinstance(operation, Operator) and name == "bias":
        run.store(module.settings, name, value is not None)
    elif (
        isinstance(operation, Operator) and windows.setting(module, operation, name) is not MISSING
    ):
        run.store(module.settings, name, value)
    elif isinstance(operation, Rule) and name in operation.settings:
        if module.library.endswith("Linear") and name.endswith("features"):
            return  # a Linear computes with its weight, whatever these say
        run.store(module.settings, name, value)
    else:
        run.store(module.attributes, name, value)
        if name == "weight" and module.library == "Linear" and isinstance(value, Tensor):
            sizes = value.shape if value.shape and len(value.shape) == 2 else (Unknown(),) * 2
            module.settings |= dict(zip(("out_features", "in_features"), sizes, strict=True))


def children(module: Instance, plain_containers: bool = False) -> Iterator[tuple[str, Any]]:
    """With `plain_containers`, also layers in a list, which PyTorch would not register."""
    for name, value in (*module.attributes.items(), *(module.children or {}).items()):
        if is_layer(value):
            yield name, value
        elif plain_containers and isinstance(value, tuple | list | dict):
            pairs = value.items() if isinstance(value, dict) else enumerate(value)
            yield from ((f"{name}.{_key(k)}", each) for k, each in pairs if is_layer(each))


def _each_once(pairs: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
    found: dict[int, tuple[str, Any]] = {}
    for name, each in pairs:
        found.setdefault(id(each), (name, each))
    return list(found.values())


def descendants(
    run: Run, module: Instance, prefix: str = "", plain_containers: bool = False
) -> list[tuple[str, Any]]:
    """The module and all within it, each once, under its first name."""
    found: dict[int, tuple[str, Any]] = {}
    pending: list[tuple[str, Any]] = [(prefix, module)]
    while pending:
        path, each = pending.pop()
        if id(each) not in found and isinstance(
            found.setdefault(id(each), (path, each))[1], Instance
        ):
            within = children(each, plain_containers)
            inner = [(f"{path}.{name}".lstrip(".")[-200:], child) for name, child in within]
            run.spend(1 + len(inner) + len(each.attributes) // 8)
            pending += inner[::-1]
    return list(found.values())


def name_all(run: Run, root: Instance, prefix: str) -> None:
    for path, each in descendants(run, root, prefix, plain_containers=True):
        each.name = path


def subscript(run: Run, container: Instance, index: Any) -> Any:
    assert container.children is not None
    if container.library in _DICTIONARIES:
        return plain.subscript(run, container.children, index)
    if (
        container.library == "ModuleList"
        and type(index) is int
        and str(index) in container.children
    ):
        return container.children[str(index)]
    run.spend(len(container.children) // 64)
    found = plain.subscript(run, list(container.children.values()), index)
    if not isinstance(found, list):
        return found
    part = Instance(container.site, library=container.library, name=container.name, children={})
    _fill(run, part, found)
    return part


def set_item(run: Run, container: Instance, index: Any, value: Any) -> None:
    keys = list(container.children or ())
    run.spend(len(keys) // 64)
    key = index if container.library in _DICTIONARIES else plain.subscript(run, keys, index)
    if isinstance(key, str):
        add_child(run, container, value, key)
    else:
        run.spoil(container)


def items(container: Instance) -> list[Any]:
    assert container.children is not None
    is_dictionary = container.library in _DICTIONARIES
    return list(container.children if is_dictionary else container.children.values())


def _popped(run: Run, container: Instance, index: Any) -> Any:
    assert container.children is not None
    if container.library in _DICTIONARIES and isinstance(index, str):
        return container.children.pop(index, Unknown())
    listed = items(container)
    if not isinstance(index, int) or not -len(listed) <= index < len(listed):
        run.spoil(container)
        return Unknown()
    child = listed.pop(index)
    container.children.clear()
    _fill(run, container, listed)
    return child


def _container_method(run: Run, container: Instance, name: str, args: list[Any]) -> Any:
    assert container.children is not None
    match name, args:
        case "items" | "keys" | "values", []:
            return containers.method(run, container.children, name, [], {})
        case "append" | "add", [child]:
            add_child(run, container, child)
        case "extend" | "update", [more]:
            _fill(run, container, more)
        case "insert", [int() as index, child] if not run.is_unsure_of(container.children):
            listed = items(container)
            listed.insert(index, child)
            container.children.clear()
            _fill(run, container, listed)
        case "pop", [] | [_] if not run.is_unsure_of(container.children):
            return _popped(run, container, args[0] if args else -1)
        case _:
            run.spoil(container)
    return container


def method(run: Run, module: Instance, name: str, args: list[Any], keywords: Keywords) -> Any:
    """Any method of a library class but those that run the module."""
    if name in _RETURNING_SELF:
        if (dtype := tensor_calls.new_dtype(name, args, keywords)) is not None:
            for _, each in descendants(run, module, plain_containers=True):
                if isinstance(each, Instance):
                    each.dtype = dtype if dtype and not run.branches else ANY_DTYPE
        if name == "apply" and args and isinstance(args[0], Function | Method | Partial):
            for _, each in descendants(run, module)[::-1]:
                if isinstance(each, Instance):
                    run.call(args[0], [each], {})
        if name in ("train", "eval") and not (run.building or run.applying):  # not of a part
            run.training = name == "train" and [*args, *keywords.values(), True][0] is True
        return module
    if name in hooks.METHODS:
        return hooks.method(run, module, name, args, keywords)
    if name.startswith("register_") or name in ("add_module", "__setattr__", "set_submodule"):
        given = [*args, *(value for key, value in keywords.items() if key != "persistent")]
        if len(given) > 1 and isinstance(given[0], str):
            *path, last = given[0].split(".")
            run.spend(len(path))
            run.set_attribute(reduce(run.attribute, path, module), last, given[1])
        elif module.children is not None:
            add_child(run, module, given[-1] if given else None, f"?{len(module.children)}")
        return None
    if name.endswith(("children", "modules")):
        is_deep = name.endswith("modules")
        pairs = descendants(run, module) if is_deep else _each_once(children(module))
        run.allow(len(module.attributes) + len(pairs))
        return Stream(pairs if name.startswith("named") else (each for _, each in pairs))
    if name == "build" and (args or keywords):
        module.settings["batch_input_shape"] = [*args, *keywords.values()][0]
    if module.children is not None and name in _CONTAINER_METHODS:
        return _container_method(run, module, name, args)
    return Unknown()
