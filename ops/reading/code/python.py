"""The parts of Python's builtins and standard library that models lean on."""

import ast
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.graph.tensors import Tensor, Unknown

from . import containers, paths, plain
from .run import Run
from .values import (
    MISSING,
    Class,
    Cursor,
    Function,
    Instance,
    Keywords,
    Members,
    Method,
    Partial,
    Stream,
    Super,
)

FUNCTIONS: dict[str, Callable[..., Any]] = {}
_NUMERIC: dict[str, Callable[..., Any]] = {
    "int": int, "float": float, "abs": abs, "divmod": divmod, "ceil": math.ceil,
    "floor": math.floor, "trunc": math.trunc, "sqrt": math.sqrt, "isqrt": math.isqrt,
    "log": math.log, "log2": math.log2, "log10": math.log10, "exp": math.exp, "gcd": math.gcd,
    "sin": math.sin, "cos": math.cos, "chr": chr, "ord": ord,
}  # fmt: skip
_ABSTRACT = {
    int: ("Number", "Integral", "Real"),
    bool: ("int", "Number", "Integral", "Real"),
    float: ("Number", "Real"),
    list: ("List", "Sequence", "Iterable"),
    tuple: ("Tuple", "Sequence", "Iterable"),
    str: ("Sequence", "Iterable"),
    range: ("Sequence", "Iterable"),
    Stream: ("Iterable",),
    Members: ("dict", "Dict", "Mapping", "Iterable"),
    dict: ("Dict", "OrderedDict", "Mapping", "Iterable"),
}
_LAZY = ("reversed", "enumerate", "chain", "pairwise", "repeat", "zip", "map", "filter")
_TYPES = {*paths.TYPE_NAMES, *itertools.chain(*_ABSTRACT.values()), "NoneType"}


class NotKnown(Exception):
    """The function's result cannot be told."""


def _function(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register


def _listed(run: Run, value: Any) -> list[Any]:
    if (items := run.items(value)) is None:
        raise NotKnown
    run.allow(len(items))
    return list(items)


def _number(value: Any) -> Any:
    value = value.number if isinstance(value, Tensor) else value
    if not isinstance(value, int | float | str) or (isinstance(value, str) and len(value) > 100):
        raise NotKnown
    return value


def truth(run: Run, value: Any) -> bool | None:
    if isinstance(value, Unknown):
        return True if paths.is_definite(value) else None
    if isinstance(value, Tensor):
        return None
    if isinstance(value, Instance) and value.children is not None:
        return bool(value.children)
    return bool(value)


def _numeric(function: Callable[..., Any], run: Run, *args: Any) -> Any:
    return plain.bounded(function(*map(_number, args)))


FUNCTIONS |= {name: partial(_numeric, function) for name, function in _NUMERIC.items()}
FUNCTIONS |= {
    "bool": lambda run, value=False: Unknown() if (t := truth(run, value)) is None else t,
    "str": lambda run, value="": plain.formatted(run, value),
    "repr": lambda run, value: plain.formatted(run, value, as_repr=True),
    "list": lambda run, items=(): run.made(_listed(run, items)),
    "tuple": lambda run, items=(): tuple(_listed(run, items)),
    "reversed": lambda run, items: _listed(run, items)[::-1],
    "enumerate": lambda run, items, start=0: list(enumerate(_listed(run, items), start)),
    "chain": lambda run, *each: [item for items in each for item in _listed(run, items)],
    "pairwise": lambda run, items: list(itertools.pairwise(_listed(run, items))),
    "repeat": lambda run, item, times: plain.arithmetic(run, ast.Mult(), [item], times),
    "pow": lambda run, base, power: plain.arithmetic(run, ast.Pow(), base, power),
    "mul": lambda run, left, right: plain.arithmetic(run, ast.Mult(), left, right),
    "slice": lambda run, *parts: slice(*parts),
    "iter": lambda run, items: Cursor(iter(_listed(run, items))),
    "partial": lambda run, callee, /, *args, **keywords: Partial(callee, list(args), keywords),
    "cast": lambda run, _, value: value,
    "tqdm": lambda run, items, *_, **__: items,
    "print": lambda run, *_, **__: None,
    "setattr": lambda run, owner, name, value: run.set_attribute(owner, _name(name), value),
    "delattr": lambda run, owner, name: run.remove_attribute(owner, _name(name)),
    "vars": lambda run, owner: _getattr(run, owner, "__dict__"),
}


def _name(name: Any) -> str:
    if not isinstance(name, str):
        raise NotKnown
    return name


@_function("round")
def _round(run: Run, value: Any, digits: Any = None) -> Any:
    if digits is not None and abs(_number(digits)) > 30:
        raise NotKnown
    return plain.bounded(round(_number(value), digits))


@_function("range")
def _range(run: Run, *bounds: Any) -> Any:
    found = range(*map(_number, bounds))
    if found[10**18 :]:
        run.allow(10**30)
    return found


@_function("len")
def _len(run: Run, value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.shape[0] if value.shape else Unknown()
    if isinstance(value, Instance) and value.children is not None:
        return len(value.children)
    return len(value if isinstance(value, (*plain.CONTAINERS, str, range)) else _listed(run, value))


@_function("dict", "OrderedDict")
def _dict(run: Run, given: Any = (), /, **keywords: Any) -> Any:
    found = containers.entries(run, given)
    return Unknown() if found is None else run.made(found | keywords)


@_function("zip")
def _zip(run: Run, *each: Any, strict: Any = False) -> Any:
    return list(zip(*(_listed(run, items) for items in each), strict=False))


@_function("map")
def _map(run: Run, function: Any, *each: Any) -> Any:
    return [run.call(function, list(args), {}) for args in _zip(run, *each)]


def _truths(run: Run, values: Sequence[Any]) -> list[bool | None]:
    if None in (truths := [truth(run, value) for value in values]):
        raise NotKnown
    return truths


FUNCTIONS["any"] = lambda run, items: any(_truths(run, _listed(run, items)))
FUNCTIONS["all"] = lambda run, items: all(_truths(run, _listed(run, items)))


@_function("filter")
def _filter(run: Run, function: Any, items: Any) -> Any:
    found = _listed(run, items)
    verdicts = found if function is None else _map(run, function, found)
    return list(itertools.compress(found, _truths(run, verdicts)))


@_function("sorted")
def _sorted(run: Run, items: Any, key: Any = None, reverse: Any = False) -> Any:
    found = _listed(run, items)
    keys = found if key is None else _map(run, key, found)
    if not plain.is_data(run, [keys, reverse]):
        raise NotKnown
    order = sorted(range(len(found)), key=keys.__getitem__, reverse=reverse)
    return run.made([found[index] for index in order])


FUNCTIONS["min"] = lambda run, *a, key=None: _sorted(run, a if len(a) > 1 else a[0], key)[0]
FUNCTIONS["max"] = lambda run, *a, key=None: _sorted(run, a if len(a) > 1 else a[0], key, True)[0]


@_function("reduce")
def _reduce(run: Run, function: Any, items: Any, *start: Any) -> Any:
    result, *rest = *start, *_listed(run, items)
    for item in rest:
        result = run.call(function, [result, item], {})
    return result


@_function("prod")
def _prod(run: Run, items: Any) -> Any:
    found = items.values if isinstance(items, Tensor) else items
    return _reduce(run, Unknown(path="operator.mul"), found, 1)


@_function("sum")
def _sum(run: Run, items: Any, start: Any = 0) -> Any:
    return _reduce(run, Unknown(path="operator.add"), items, start)


@_function("next")
def _next(run: Run, cursor: Any, *default: Any) -> Any:
    """A stream is no cursor, so what is left of it is not known."""
    if isinstance(cursor, Stream):
        return next(iter(_listed(run, cursor)), *default or [Unknown()])
    return next(cursor.items, *default or [Unknown()]) if isinstance(cursor, Cursor) else Unknown()


@_function("getattr")
def _getattr(run: Run, owner: Any, name: Any, *default: Any) -> Any:
    found = run.attribute(owner, _name(name))
    return (*default, Unknown(name))[0] if found is MISSING else found


@_function("hasattr")
def _hasattr(run: Run, owner: Any, name: Any) -> Any:
    if isinstance(owner, (*plain.SCALARS, *plain.CONTAINERS)):
        return name in dir(type(owner))
    found = run.attribute(owner, _name(name))
    unsure = isinstance(found, Unknown) and not paths.is_definite(found)
    return Unknown() if unsure else found is not MISSING


@_function("callable")
def _callable(run: Run, value: Any) -> Any:
    if isinstance(value, Unknown | Instance):
        return (
            True if isinstance(value, Instance) and value.is_module else truth(run, value) or value
        )
    return isinstance(value, Function | Class | Method | Partial)


@_function("type")
def type_of(run: Run, value: Any) -> Any:
    if isinstance(value, Instance):
        return value.cls or paths.outside(f"torch.nn.{value.library}")
    if isinstance(value, (*plain.SCALARS, *plain.CONTAINERS)):
        return paths.outside(type(value).__name__)
    if isinstance(value, Partial):
        return paths.outside("functools.partial")
    if isinstance(value, Class) or (isinstance(value, Unknown) and paths.is_class(value)):
        return paths.outside("type")
    return paths.outside("torch.Tensor") if isinstance(value, Tensor) else Unknown()


def _is_a(value: Any, kind: Any) -> bool:
    if isinstance(value, Unknown) and not paths.is_definite(value):
        raise NotKnown
    if isinstance(kind, Class):
        return isinstance(value, Instance) and value.cls is not None and kind in value.cls.lineage
    name = paths.split(kind.path)[1]
    if name not in _TYPES and not paths.is_definite(kind):
        raise NotKnown
    if isinstance(value, Instance):
        return name == value.library or (value.is_module and name in ("Module", "Layer"))
    if isinstance(value, Tensor | Partial):
        return name == ("Tensor" if isinstance(value, Tensor) else "partial")
    if name == "type":
        return isinstance(value, Class) or (isinstance(value, Unknown) and paths.is_class(value))
    return name == type(value).__name__ or name in _ABSTRACT.get(type(value), ())


@_function("isinstance")
def _isinstance(run: Run, value: Any, kinds: Any) -> Any:
    return any(_is_a(value, kind) for kind in plain.leaves(run, kinds))


@_function("issubclass")
def _issubclass(run: Run, cls: Any, kinds: Any) -> Any:
    if isinstance(cls, Unknown) and paths.is_class(cls):
        return _isinstance(run, Instance(None, library=paths.split(cls.path)[1]), kinds)
    if isinstance(cls, Class) and all(isinstance(k, Class) for k in plain.leaves(run, kinds)):
        return _isinstance(run, Instance(None, cls), kinds)
    return Unknown()


@_function("super")
def _super(run: Run, *given: Any) -> Any:
    function = run.frame.function
    after, instance = given or (function and function.owner, run.frame.receiver)
    if isinstance(after, Class) and isinstance(instance, Instance):
        return Super(instance, after)
    return Unknown()


@_function("deepcopy")
def deepcopy(run: Run, value: Any) -> Any:
    run.spend(2)
    if isinstance(value, tuple | list):
        return type(value)(deepcopy(run, item) for item in value)
    if isinstance(value, dict):
        return {key: deepcopy(run, item) for key, item in value.items()}
    if not isinstance(value, Instance):
        return replace(value) if isinstance(value, Tensor) else value
    parts = deepcopy(run, (value.attributes, value.children))
    own = {"settings": dict(value.settings), "hooks": deepcopy(run, value.hooks)}
    return replace(value, attributes=parts[0], children=parts[1], name=None, **own)


@_function("copy")
def _copy(run: Run, value: Any) -> Any:
    if isinstance(value, Instance):
        run.allow(len(value.attributes))
        return replace(value, attributes=dict(value.attributes))
    return (
        containers.method(run, value, "copy", [], {}) if isinstance(value, list | dict) else value
    )


@_function("SimpleNamespace", "Namespace")
def _namespace(run: Run, /, **attributes: Any) -> Any:
    return Instance(run.site(), attributes=attributes)


@_function("namedtuple")
def _namedtuple(run: Run, name: Any, fields: Any) -> Any:
    names = fields.replace(",", " ").split() if isinstance(fields, str) else _listed(run, fields)
    made = Class(_name(name), bases=("NamedTuple",), fields=tuple(map(_name, names)))
    made.lineage.append(made)
    return made


@_function("field")
def _field(run: Run, default: Any = MISSING, default_factory: Any = None, **_: Any) -> Any:
    if default_factory is not None:
        return run.call(default_factory, [], {})
    return Unknown() if default is MISSING else default


@_function("ArgumentParser")
def _argument_parser(run: Run, *_: Any, **__: Any) -> Any:
    """Its options take their defaults."""
    options = Instance(run.site())
    methods = {name: Partial(Unknown(path=f"argparse.{name}"), [options], {}) for name in _PARSER}
    return Instance(run.site(), attributes=methods)


_PARSER = ("add_argument", "parse_args")


@_function("add_argument")
def _add_argument(run: Run, options: Instance, *flags: str, **settings: Any) -> None:
    long = next((flag for flag in flags if flag.startswith("--")), flags[0])
    name = settings.get("dest") or long.lstrip("-").replace("-", "_")
    switched = {"store_true": False, "store_false": True}.get(_name(settings.get("action", "")))
    default = settings.get("default", Unknown(name) if switched is None else switched)
    if isinstance(default, str) and "type" in settings:
        default = run.call(settings["type"], [default], {})
    options.attributes[_name(name)] = default


@_function("parse_args")
def _parse_args(run: Run, options: Instance, given: Any = None, args: Any = None) -> Any:
    if given or args:
        raise NotKnown
    run.graph.note("The command-line options are taken at their defaults.")
    return options


def call(run: Run, name: str, args: list[Any], keywords: Keywords) -> Any:
    if "**" in keywords:
        return Unknown()
    try:
        result = FUNCTIONS[name](run, *args, **keywords)
        return Stream(result) if name in _LAZY and isinstance(result, list) else result
    except (NotKnown, AttributeError, *plain.FAULTS) as error:
        plain.let_limits_through(error)
        return Unknown()
