"""Calls of the dialects' operators, as layers and as functions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stridelens.ops import dialects
from stridelens.ops.base.errors import Error
from stridelens.ops.dialects.keras import KERAS
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.graph import binding
from stridelens.ops.graph.shown import shown_call
from stridelens.ops.graph.steps import Label
from stridelens.ops.graph.tensors import DEFAULT_FLOAT, Tensor, Unknown
from stridelens.ops.graph.windows import kind_of
from stridelens.ops.operators.request import Call, Operator
from stridelens.ops.operators.signature import Kind, is_integer, is_integers

from . import paths
from .run import Run
from .values import ANY_DTYPE, MISSING, Instance, Keywords

_LOWERING_COST = 60
_BINDING_COST = 10


def _misfits(operator: Operator, args: list[Any], keywords: Keywords) -> int:
    """2 if these make no call of the operator, 1 if one is of the wrong type, else 0."""
    try:
        call, _ = binding.bound(operator, binding.matched(operator, args, keywords))
    except Error as error:
        return 2 if error.raises else 0
    for param in operator.params:
        value = call.args[param.name]
        if param.kind is Kind.INTEGER and isinstance(value, tuple | list | str):
            return 1
        if param.kind is Kind.PER_AXIS and isinstance(value, str) and value not in param.choices:
            return 1
    return 0


def likeliest(run: Run, path: str, args: list[Any], keywords: Keywords) -> Operator:
    """`Conv2D` and `MaxPool2D` with no prefix are PyTorch's, unless only Keras fits."""
    operators = paths.operators(path)
    if len(operators) == 1:
        return operators[0]
    exact = [each for each in operators if path in dialects.spellings(each)]
    order = list(dict.fromkeys([*(exact if run.is_keras else []), *operators]))
    run.spend(_BINDING_COST)
    if order[0] in exact and not _misfits(order[0], args, keywords):
        return order[0]
    run.spend(_BINDING_COST * len(order))
    faults = {each: _misfits(each, args, keywords) for each in order}
    # A wrong type is a reason to prefer only the operator that is spelt just so.
    best = min(order, key=lambda each: (faults[each] == 2, each not in exact and faults[each]))
    if faults[best] == 2:
        return (exact or order)[0]
    if exact and exact[0].framework is not best.framework:
        run.graph.note(f"{path} was read as {best.name}. Write {exact[0].name} if you mean that.")
    return best


def _activation_name(value: Any) -> Any:
    """Keras takes a layer or a function where it takes the name of an activation."""
    if isinstance(value, Instance):
        return value.title
    return paths.split(value.path)[1] if isinstance(value, Unknown) and value.path else value


def set_up(
    run: Run, layer: Instance, operator: Operator, args: list[Any], keywords: Keywords
) -> None:
    layer.operation, layer.by_position = operator, len(args)
    layer.library = operator.name.rpartition(".")[2]
    layer.text = shown_call(operator.name, args, keywords)
    try:
        layer.settings = binding.matched(operator, args, keywords)
    except Error as error:
        layer.error = error
    if operator.framework is TORCH and layer.settings.get("dtype") is not None:
        layer.dtype = paths.dtype_among(layer.settings["dtype"]) or ANY_DTYPE
    for param in operator.params:
        if param.role == "bias" and isinstance(layer.settings.get(param.name), Unknown):
            del layer.settings[param.name]
            run.graph.note(
                f"{param.name} is not known, and is left at its default: no shape needs it."
            )
    if operator.framework is KERAS:
        if not isinstance(policy := layer.settings.get("dtype"), str | None):
            layer.settings["dtype"] = paths.dtype_among(policy) or None
        if "activation" in layer.settings:
            activation = layer.settings["activation"]
            layer.settings["activation"] = _activation_name(activation)
            if run.modules and run.modules[-1] is activation:
                run.modules.pop()
        if (
            run.data_format
            and operator.with_role("layout")
            and not layer.settings.get("data_format")
        ):
            layer.settings["data_format"] = run.data_format


def setting(layer: Instance, operator: Operator, name: str) -> Any:
    """An attribute of a layer, in the form in which PyTorch keeps it."""
    param = next((each for each in operator.params if each.name == name), None)
    if param is None or param.applied or layer.error:
        return MISSING
    value = layer.settings.get(name, param.default)
    if value is None and param.role == "stride":
        return layer.settings.get("kernel_size")
    expands = operator.has_weight and param.kind is Kind.PER_AXIS and is_integer(value)
    return (value,) * (operator.rank or 1) if expands else value


def weight_of(layer: Instance, operator: Operator) -> Tensor:
    kernel, inputs, outputs, groups = (
        setting(layer, operator, name)
        for name in ("kernel_size", "in_channels", "out_channels", "groups")
    )
    if not (is_integers(kernel) and is_integers([inputs, outputs, groups]) and groups > 0):
        return Tensor()
    first, second = (inputs, outputs) if operator.transposed else (outputs, inputs)
    return Tensor((first, second // groups, *kernel))


def sizes_of_weight(operator: Operator, weight: tuple[int, ...], groups: int) -> Keywords:
    """A convolution computes with the weight that it holds, whatever it was built with."""
    first, second, *kernel = weight
    channels = (first, second * groups) if operator.transposed else (second * groups, first)
    return {"in_channels": channels[0], "out_channels": channels[1], "kernel_size": tuple(kernel)}


def _with_own_weight(layer: Instance, operator: Operator) -> tuple[Keywords, Tensor | None]:
    settings, weight = layer.settings, layer.attributes.get("weight")
    if operator.framework is not TORCH or not operator.has_weight:
        return settings, None
    shape = weight.shape if isinstance(weight, Tensor) else None
    groups = settings.get("groups", 1)
    replaced = shape and len(shape) > 2 and shape != weight_of(layer, operator).shape
    if shape and replaced and is_integer(groups) and "in_channels" in settings:
        settings = settings | sizes_of_weight(operator, shape, groups)
    if weight is not None and not layer.dtype:
        return settings, Tensor(dtype=weight.dtype if isinstance(weight, Tensor) else "")
    return settings, Tensor(dtype="" if layer.dtype == ANY_DTYPE else layer.dtype or DEFAULT_FLOAT)


def _add(run: Run, label: Label, call: Call, x: Tensor, others: Mapping[str, Tensor | None]) -> Any:
    known = len(run.graph.plans)
    if "autocast" in run.other_calls and x.dtype:
        x = replace(x, dtype="")
    result = run.graph.window(label, call, x, *map(others.get, ("weight", "bias", "indices")))
    run.spend(
        _BINDING_COST if len(run.graph.plans) == known and not run.graph.doubt else _LOWERING_COST
    )
    return result


def _entered(run: Run, value: Any) -> Tensor:
    if not isinstance(value, Tensor) and run.latest is not None:
        return run.latest
    (x,) = run.entering([value if isinstance(value, Tensor | Unknown) else Unknown()])
    return x if isinstance(x, Tensor) else Tensor()


def apply_layer(run: Run, layer: Instance, name: str, args: list[Any], keywords: Keywords) -> Any:
    operator = layer.operation
    assert isinstance(operator, Operator)
    names = tuple(param.name for param in operator.params if not param.applied)
    label = run.layer_label(name, layer.site, names)
    x = _entered(run, args[0] if args else next(iter(keywords.values()), None))
    settings, weight = _with_own_weight(layer, operator)
    try:
        if layer.error:
            raise layer.error
        given = settings | binding.matched(operator, args, keywords, applied=True)
        call, tensors = binding.bound(operator, given, layer.by_position)
    except Error as error:
        return run.graph.rejected(label, layer.text, kind_of(operator), x, error)
    return _add(run, label, call, x, {"weight": weight} | tensors)


def apply_function(run: Run, operator: Operator, args: list[Any], keywords: Keywords) -> Any:
    names = tuple(param.name for param in operator.params)
    label = run.label(operator.name.rpartition(".")[2], names)
    param, x = operator.with_role("input"), None
    try:
        given = binding.matched(operator, args, keywords)
        x = _entered(run, given.get(param.name if param else ""))
        call, tensors = binding.bound(operator, given, len(args))
    except Error as error:
        x = x or _entered(run, args[0] if args else None)
        text = shown_call(operator.name, args, keywords)
        return run.graph.rejected(label, text, kind_of(operator), x, error)
    return _add(run, label, call, x, tensors)
