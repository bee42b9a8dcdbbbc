"""From pasted text to one bound call."""

import re
from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops import dialects
from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import counted, excerpt, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.operators.request import Call, Operator
from stridelens.ops.operators.signature import REQUIRED, Kind, Param, is_integer

from . import pasted_text
from .onnx_nodes import as_operator_use
from .script import Script
from .values import Tensor, Unknown, Use

_PRINTED_AVERAGE = re.compile(
    r"(?<![.\w])AvgPool\dd\(kernel_size=[^=]{1,40}, stride=[^=]{1,40}, padding=[^=]{1,40}\)"
)
_PRINT_HIDES_FLAGS = (
    "print() leaves out an average pool's ceil_mode, count_include_pad and divisor_override. "
    "Their defaults are assumed: add any that your layer sets."
)
_MOST_LAYERS_LISTED = 12


@dataclass(frozen=True)
class Reading:
    """A call, with whatever the text says about its tensors."""

    call: Call
    shape: Shape | None = None
    weight: Shape | None = None
    bias: Shape | None = None
    dtypes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def _matched(
    operator: Operator, applied: bool, args: list[Any], keywords: dict[str, Any]
) -> dict[str, Any]:
    framework = operator.framework
    accepted = [param for param in operator.params if param.applied == applied]
    if len(args) > len(accepted):
        names = ", ".join(param.name for param in accepted if param.kind is not Kind.IGNORED)
        raise Error(
            f"{operator.name} takes at most {counted(len(accepted), 'argument')} here ({names}), "
            f"and got {len(args)}. Put the values for several axes in one tuple.",
            framework.type_error,
        )
    matched = {param.name: value for param, value in zip(accepted, args, strict=False)}
    by_name = {name.lower(): p.name for p in accepted for name in (p.name, *p.aliases)}
    for typed, value in keywords.items():
        if typed == "**":
            raise Error("The arguments after ** are not known. Write them out in the call.")
        name = by_name.get(typed.lower())
        if name is None:
            known = [param.name for param in accepted]
            hint = suggestion(typed, known) or f" It takes {listed(known)}."
            raise Error(
                f"{operator.name} has no argument {typed[:40]}.{hint}", framework.keyword_error
            )
        if name in matched:
            raise Error(f"{name} is given twice. Remove one of them.", "TypeError")
        matched[name] = value
    return matched


def _plain(param: Param, value: Any) -> Any:
    """An argument as plain data."""
    if isinstance(value, Tensor) and value.values is not None:
        return _plain(param, value.values)
    if isinstance(value, tuple | list):
        return type(value)(_plain(param, item) for item in value)
    if isinstance(value, Unknown):
        # print(model) drops the quotes around words.
        word = value.name.rpartition(".")[2].lower()
        for choice in param.choices:
            if isinstance(choice, str) and choice.lower() == word:
                return choice
    if isinstance(value, int) and param.kind is not Kind.NUMBER:
        limits.SIZE.check(abs(value))
    if isinstance(value, int) and value.bit_length() > 64:
        limits.SIZE.check(abs(value))
    if value is None or isinstance(value, int | float | str):
        return value
    if param.role == "scale" and isinstance(value, Tensor | Unknown):
        return None
    if isinstance(value, Unknown) and value.name:
        raise Error(
            f"{param.name} uses {value.name[:40]}, whose value is not known. "
            "Write the value, or paste the line that sets it too."
        )
    raise Error(f"{param.name} cannot be worked out without running code. Write its value.")


def _tensor(operator: Operator, param: Param, value: Any) -> Tensor | None:
    if isinstance(value, Tensor | Unknown | Use) or value is True:
        return value if isinstance(value, Tensor) else Tensor()
    if value is None and param.role not in ("input", "weight"):
        return None
    raise Error(
        f"{operator.name} takes a tensor as its {param.name} argument. "
        "Put a name there, or give the later arguments by keyword.",
        operator.framework.type_error,
    )


def _bind(operator: Operator, use: Use) -> Reading:
    matched = _matched(operator, False, use.args, use.keywords)
    if not operator.functional:
        matched |= _matched(operator, True, use.applied_args, use.applied_keywords)
    matched |= {
        name: value for name, value in use.changes.items() if name not in ("weight", "bias")
    }
    args: dict[str, Any] = {}
    tensors: dict[str, Tensor] = {}
    for param in operator.params:
        if param.name not in matched:
            if param.default is REQUIRED and param.kind is not Kind.TENSOR:
                message = f"{operator.name} needs {param.name}. Add it to the call."
                raise Error(message, operator.framework.type_error)
        elif param.kind is Kind.TENSOR:
            tensor = _tensor(operator, param, matched[param.name])
            args[param.name], tensors[param.role] = tensor and True, tensor or Tensor()
        elif param.kind is not Kind.IGNORED:
            args[param.name] = _plain(param, matched[param.name])
    x, weight, bias = (tensors.get(role, Tensor()) for role in ("input", "weight", "bias"))
    shape, sample = x.shape, matched.get("input_shape")
    if isinstance(batched := matched.get("batch_input_shape"), tuple | list):
        sample = batched[1:]
    if shape is None and isinstance(sample, tuple | list) and all(map(is_integer, sample)):
        shape = (1, *sample)
    dtypes = (x.dtype or "float32", *([weight.dtype or "float32"] if weight.shape else []))
    call = replace(operator(**args), typed_by_position=len(use.args))
    return Reading(call, shape, weight.shape, bias.shape, dtypes if x.dtype or weight.dtype else ())


def _bind_likeliest(use: Use, mentions_keras: bool) -> Reading:
    """`Conv2D` and `MaxPool2D` with no prefix are PyTorch's, unless only Keras fits."""
    operators = dialects.candidates(use.name)
    exact = [operator for operator in operators if use.name in dialects.spellings(operator)]
    errors = {}
    for operator in dict.fromkeys(exact * mentions_keras + operators):
        try:
            reading = _bind(operator, use)
        except Error as error:
            errors[operator] = error
            continue
        if exact and exact[0].framework is not operator.framework:
            note = (
                f"{use.name} was read as {operator.name}. Write {exact[0].name} if you mean that."
            )
            return replace(reading, notes=(note,))
        return reading
    raise errors[(exact or operators)[0]]


def several_layers(calls: list[str]) -> Error:
    rest = len(calls) - _MOST_LAYERS_LISTED
    shown = "; ".join(calls[:_MOST_LAYERS_LISTED]) + (f"; and {rest} more" if rest > 0 else "")
    return Error(f"There are {len(calls)} layers: {shown}. Keep one of them.")


def _only_use(uses: list[Use], mentions_keras: bool) -> Use:
    """A layer that stands twice, as when a prompt echoes it, is one layer."""
    distinct: dict[str, Use] = {}
    for use in uses:
        try:
            reading = _bind_likeliest(use, mentions_keras)
        except Error:
            distinct.setdefault(f"{use.name}(…)", use)
            continue
        known = distinct.setdefault(str(reading.call), use)
        if known is not use and reading.shape:
            distinct[f"{reading.call} on {reading.shape}"] = use
    if len(distinct) > 1:
        raise several_layers(list(distinct))
    return uses[0]


def _lone_input(script: Script, use: Use, reading: Reading) -> Tensor | None:
    """The script's only tensor, for a module that the script never applies itself."""
    tensors = [v for v in script.variables.values() if isinstance(v, Tensor) and v.shape]
    applied = reading.call.operator.functional or use.applied_args or use.applied_keywords
    return tensors[0] if len(tensors) == 1 and not applied else None


def _no_layer(text: str, parsed: pasted_text.Parsed, other_calls: list[str]) -> Error:
    for line, problem in parsed.unread:
        if "(" in line or ")" in line:
            return Error(
                f"{excerpt(line)} cannot be read: {problem}. Check its brackets and commas."
            )
    words = other_calls or re.findall(r"^[\w.]+$", pasted_text.plain(text).strip())
    if not other_calls and words and dialects.candidates(words[0]):
        return Error(f"{words[0]} has no arguments. Add them in brackets.")
    return dialects.unknown_operator(words[:20])


def read_call(text: str) -> Reading:
    parsed = pasted_text.statements(text)
    try:
        script = Script(parsed.statements)
    except RecursionError:
        raise Error(f"The text nests deeper than the limit of {limits.NESTING.most}.") from None
    every_use = [as_operator_use(use, script) for use in script.uses]
    uses = [use for use in every_use if dialects.candidates(use.name)]
    if not uses:
        raise _no_layer(text, parsed, [use.name for use in every_use] + script.other_calls)
    mentions_keras = bool(re.search(r"keras|tensorflow|model\.add\(", text))
    use = _only_use(uses, mentions_keras)
    reading = _bind_likeliest(use, mentions_keras)
    if reading.shape is None and (x := _lone_input(script, use, reading)):
        reading = replace(reading, shape=x.shape, dtypes=(x.dtype,) if x.dtype else ())
    if _PRINTED_AVERAGE.search(text):
        reading = replace(reading, notes=(*reading.notes, _PRINT_HIDES_FLAGS))
    return reading
