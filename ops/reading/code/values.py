"""The values that a pasted script can hold, and the little arithmetic allowed on them."""

import ast
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.operators.signature import is_integer, is_integers


@dataclass(frozen=True)
class Unknown:
    """Something that only running the script could tell. `name` is set for a dotted name."""

    name: str = ""


@dataclass(frozen=True)
class Tensor:
    shape: Shape | None = None
    dtype: str | None = None
    values: Any = field(default=None, compare=False)


@dataclass(eq=False)
class Use:
    """A call of one of our operators, and the arguments that its result was applied to."""

    name: str
    args: list[Any]
    keywords: dict[str, Any]
    applied_args: list[Any] = field(default_factory=list)
    applied_keywords: dict[str, Any] = field(default_factory=dict)
    changes: dict[str, Any] = field(default_factory=dict)  # attributes set afterwards


_CONSTANTS = {"true": True, "false": False, "none": None, "null": None, "nullptr": None}
_NUMBERS = {"inf": math.inf, "nan": math.nan}
_ARITHMETIC: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "int": int, "float": float, "bool": bool, "abs": abs, "min": min, "max": max, "len": len,
    "tuple": tuple, "list": list, "ceil": math.ceil, "floor": math.floor, "Size": tuple,
}  # fmt: skip
_FILLERS = {"randn", "rand", "zeros", "ones", "empty", "random", "standard_normal"}
_SHAPE_POSITION = {"full": 0, "normal": -1, "uniform": -1, "randint": -1, "Input": 0}
_WRAPPERS = {"tensor", "Tensor", "array", "asarray", "as_tensor", "from_numpy", "Parameter"}
_CONVERSIONS = {"to", "type", "astype", "cuda", "cpu", "npu", "contiguous", "clone", "detach"}
_CONVERSIONS |= {"requires_grad", "normal", "uniform", "fill", "zero", "eval", "train", "numpy"}
_MOST_BITS = 128


def named(name: str) -> Any:
    """The value of a name that the script never assigned."""
    if name.lower() in _CONSTANTS:
        return _CONSTANTS[name.lower()]
    return _NUMBERS.get(name.lower().rpartition(".")[2], Unknown(name))


def size(value: Any) -> int:
    """How many items a nested value holds. Every sequence is built through `bounded`."""
    return 1 + sum(map(size, value)) if isinstance(value, tuple | list) else 1


def bounded(items: Any) -> Any:
    total, level, depth = 0, [items], 0
    while level:
        level = [item for each in level if isinstance(each, tuple | list) for item in each[:5000]]
        total, depth = total + len(level), depth + 1
        limits.SEQUENCE.check(total)
        limits.NESTING.check(depth)
    return items


def arithmetic(op: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(left, Tensor) or isinstance(right, Tensor):
        tensor, other = (left, right) if isinstance(left, Tensor) else (right, left)
        return replace(tensor, values=None) if isinstance(other, int | float) else Tensor()
    if type(op) not in _ARITHMETIC:
        return Unknown()
    for operand, other in ((left, right), (right, left)):
        if not isinstance(operand, int | float | tuple | list):
            return operand if isinstance(operand, Unknown) else Unknown()
        if isinstance(operand, tuple | list) and isinstance(other, int):
            limits.SEQUENCE.check(size(operand) * other // 2)
        if isinstance(operand, int) and operand.bit_length() > _MOST_BITS:
            limits.SIZE.check(abs(operand))
    if isinstance(op, ast.Pow) and isinstance(right, int | float) and abs(right) > _MOST_BITS:
        limits.SIZE.check(10**30)
    try:
        result = _ARITHMETIC[type(op)](left, right)
    except (ArithmeticError, TypeError, ValueError):
        return Unknown()
    return Unknown() if isinstance(result, complex) else bounded(result)


def _dtype_among(values: list[Any]) -> str | None:
    names = (value.name if isinstance(value, Unknown) else value for value in values)
    return next(filter(None, (known_dtype(name) for name in names if isinstance(name, str))), None)


def _sizes(args: list[Any]) -> Shape | None:
    sizes = args[0] if args and isinstance(args[0], tuple | list) else args
    return tuple(sizes) if sizes and is_integers(sizes) else None


def _nested_shape(value: Any) -> Shape:
    return (
        (len(value), *_nested_shape(value[0])) if isinstance(value, tuple | list) and value else ()
    )


def _made_tensor(name: str, args: list[Any], keywords: dict[str, Any]) -> Tensor | None:
    dtype = _dtype_among([keywords.get("dtype"), *args[1:]])
    by_keyword = keywords.get("size", keywords.get("shape"))
    if name in _FILLERS or name in _SHAPE_POSITION:
        if by_keyword is not None or name in _SHAPE_POSITION:
            args = (
                [by_keyword] if by_keyword is not None else args and [args[_SHAPE_POSITION[name]]]
            )
        shape = _sizes(args)
        return Tensor((1, *shape) if shape and name == "Input" else shape, dtype)
    if name == "arange" and 0 < len(args) <= 3 and all(isinstance(a, int | float) for a in args):
        start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        return Tensor((max(0, math.ceil((stop - start) / step)),), dtype)
    if name in _WRAPPERS and args:
        if isinstance(args[0], Tensor):
            return replace(args[0], dtype=dtype or args[0].dtype)
        sized = name == "Tensor" and is_integers(args)
        return Tensor(tuple(args) if sized else _nested_shape(args[0]), dtype, args[0])
    return None


def _all_integers(value: Any) -> bool:
    return all(map(_all_integers, value)) if isinstance(value, tuple | list) else is_integer(value)


def function(dotted: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    """The result of a call to something that is not a layer."""
    name = dotted.rpartition(".")[2]
    try:
        if name == "dict":
            return keywords
        if name in _FUNCTIONS and all(
            isinstance(a, int | float | str | tuple | list) for a in args
        ):
            return bounded(_FUNCTIONS[name](*args))
        tensor = _made_tensor(name, args, keywords)
    except (ArithmeticError, TypeError, ValueError):
        return Unknown()
    if tensor is None:
        return Unknown()
    whole = name == "randint" or (name in ("arange", "tensor") and _all_integers(args))
    if whole and dotted.startswith("torch") and not tensor.dtype:
        return replace(tensor, dtype="int64")
    return tensor


def _reshaped(shape: Shape | None, wanted: Shape | None) -> Shape | None:
    if wanted is None or -1 not in wanted:
        return wanted
    rest = -math.prod(wanted)
    return (
        tuple(math.prod(shape) // rest if n == -1 else n for n in wanted)
        if shape and rest
        else None
    )


def method(target: Tensor | Use, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    """The result of `x.cuda()`, `x.view(...)` and the like."""
    dtype = known_dtype(name) or _dtype_among([*args, keywords.get("dtype")])
    if name in _CONVERSIONS or known_dtype(name):
        return replace(target, dtype=dtype) if dtype and isinstance(target, Tensor) else target
    if isinstance(target, Use):
        return Unknown()
    shape, sizes = target.shape, _sizes(args)
    if name in ("view", "reshape"):
        return Tensor(_reshaped(shape, sizes), target.dtype)
    if shape is None:
        return Tensor()
    if name == "size":
        return subscript(shape, args[0]) if args else shape
    if name == "unsqueeze" and sizes and -len(shape) - 1 <= sizes[0] <= len(shape) <= 8:
        at = sizes[0] % (len(shape) + 1)
        return Tensor((*shape[:at], 1, *shape[at:]), target.dtype)
    if name == "permute" and sizes and sorted(sizes) == list(range(len(shape))):
        return Tensor(tuple(shape[i] for i in sizes), target.dtype)
    return Tensor()


def subscript(target: Any, index: Any) -> Any:
    if isinstance(target, Tensor):
        return Tensor()
    sequence = isinstance(target, tuple | list) and (is_integer(index) or isinstance(index, slice))
    try:
        return target[index] if sequence or isinstance(target, dict) else Unknown()
    except (LookupError, TypeError, ValueError):
        return Unknown()
