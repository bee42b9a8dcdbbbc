"""Declaring a shape rule, most often PyTorch's, under MindSpore's names and signatures."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from stridelens.ops.graph.arguments import covered
from stridelens.ops.graph.operation import Operation
from stridelens.ops.graph.shown import shown_operation
from stridelens.ops.graph.steps import Kind
from stridelens.ops.graph.tensors import Tensor, tensors_in
from stridelens.ops.interpreter.signature import Signature
from stridelens.ops.interpreter.values import LIBRARY, Fault, Function, Keywords, Unsupported
from stridelens.ops.libraries.declare import LAYERS, TENSORS, LayerSpec
from stridelens.ops.libraries.tracer import Tracer, flowing

Rule = TypeVar("Rule", bound=Callable[..., Any])
FLOATS = ("float32", "float16")
NUMBERS = (*FLOATS, "float64", "int32", "int64")
ANY_DTYPE = (*NUMBERS, "uint8", "bool")
OVERLOADS: dict[str, list[Operation]] = defaultdict(list)  # by dotted name
_FORM = re.compile(r"\s*([\w.\s]+)\(([^()]*)\)(?:\(([^()]*)\))?")
_NO_EFFECT_ON_SHAPES = ("alpha", "negative_slope", "training", "seed")
_POSITIONAL, _KEYWORD = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY


def _adapted(rule: Callable[..., Any], signature: Signature, dtypes: tuple[str, ...]) -> Any:
    """The rule with these parameters in place of its own. Any further ones keep their default."""
    own = [p for p in inspect.signature(rule).parameters.values() if p.kind is not p.VAR_POSITIONAL]
    annotations = dict(zip(signature.names, (each.annotation for each in own), strict=False))

    def adapted(*args: Any, **keywords: Any) -> Any:
        values = [*args, *keywords.values()]
        for name, value in list(zip(signature.names, values, strict=True))[len(own) :]:
            is_usual = name in _NO_EFFECT_ON_SHAPES or value == signature.defaults[name]
            covered(is_usual, f"its argument {name} cannot be traced")
        for each in (t for t in tensors_in(values) if not t.dtype.startswith("python")):
            covered(each.dtype in ("", *dtypes), f"its result for {each.dtype} is not covered")
            covered(0 not in each.sizes, "its result for an empty tensor is not covered")
        if values and isinstance(values[0], Tensor) and dtypes is FLOATS:
            covered(values[0].rank, "its result for a single number is not covered")
        result = rule(**{each.name: value for each, value in zip(own, values, strict=False)})
        for each in tensors_in(result):
            each.library, each.values = "mindspore", None
        return result

    adapted.__name__ = rule.__name__
    adapted.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(
                name,
                _POSITIONAL if name in signature.positional else _KEYWORD,
                default=signature.defaults.get(name, inspect.Parameter.empty),
                annotation=annotations.get(name, Any),
            )
            for name in signature.names
        ]
    )
    return adapted


def _call(path: str, tracer: Tracer, args: list[Any], keywords: Keywords) -> Any:
    """Methods and `mint` have more overloads than are declared, and a call may fit one."""
    title, overloads = path.replace("mindspore.x.", "x."), OVERLOADS[path]
    for each in overloads:
        with suppress(Fault, Unsupported):
            each.bind(title, args, keywords)
            break
    else:
        if not path.startswith("mindspore.ops."):
            name, call = shown_operation(title, args, keywords)
            reason = "this form of its arguments is not covered"
            return tracer.unknown_step(name, call, flowing(args, keywords), reason)
    return tracer.apply(each, title, args, keywords)


def forms(
    text: str,
    kind: Kind = "other",
    dtypes: tuple[str, ...] = FLOATS,
    build: Callable[..., Any] | None = None,
    **traits: Any,
) -> Callable[[Rule], Rule]:
    """Declare a rule in each form of the `text`, for tensors of these `dtypes`.

    A form is some names with their signature, as in `ops.cat ops.concat(tensors, axis=0)`. A method
    is written `x.name(self, …)`, and a class has two lists, as in `ops.Concat(axis=0)(tensors)`.
    The parameters stand for the rule's own by position, and for a class those of the call come
    first. With `build`, the rule takes the layer's attributes by name instead.
    """

    def register(rule: Rule) -> Rule:
        for names, first, second in (each.groups() for each in _FORM.finditer(text)):
            whole = first if second is None else f"{second}, {first}"
            whole = ", ".join(inspect.signature(rule).parameters) if build else whole
            function = _adapted(rule, Signature.parse(whole), dtypes)
            for name in names.split():
                path, last = f"mindspore.{name}", name.rpartition(".")[2]
                is_method = name.startswith("x.")
                made = Operation(function, kind, library="mindspore", is_method=is_method, **traits)
                if second is not None:
                    inputs = len(Signature.parse(second).names)
                    LAYERS[path] = LayerSpec(last, made, first, build and Operation(build), inputs)
                    continue
                OVERLOADS[path].append(made)
                home, key = (
                    (TENSORS["mindspore"].attributes, last) if is_method else (LIBRARY, path)
                )
                home[key] = Function(last, partial(_call, path), binds=is_method)
        return rule

    return register


def only_read(rule: Rule) -> Any:
    """For a kernel that MindSpore lacks on a CPU: how it fails was never seen."""

    def checked(**arguments: Any) -> Any:
        try:
            return rule(**arguments)
        except Fault as fault:
            said = fault.cause or "its arguments do not fit its input"
            raise Unsupported(f"it seems to fail ({said}), which is not covered") from None

    checked.__name__ = rule.__name__
    checked.__signature__ = inspect.signature(rule)  # type: ignore[attr-defined]
    return checked
