"""A call as a step shows it, where no dialect has its own text for it."""

from collections.abc import Mapping, Sequence
from typing import Any

from stridelens.ops.interpreter.values import Class, Function, Object, Symbol, Unknown

from .tensors import Tensor


def shown(value: Any, depth: int = 3) -> str:
    """An argument as a step's call shows it."""
    if isinstance(value, slice):
        parts = [value.start, value.stop, *([] if value.step is None else [value.step])]
        return ":".join("" if part is None else shown(part, 0) for part in parts)
    if isinstance(value, tuple | list) and depth:
        items = ", ".join(
            [*(shown(item, depth - 1) for item in value[:8]), *["…"][: len(value) > 8]]
        )
        return (
            f"[{items}]"
            if isinstance(value, list)
            else f"({items}{',' if len(value) == 1 else ''})"
        )
    if isinstance(value, Tensor):
        return "x"
    if isinstance(value, Unknown | Class | Function):
        return value.name[:40] or "?"
    if isinstance(value, Symbol | Object):
        return value.path if isinstance(value, Symbol) else f"{value.cls.name[:40]}(…)"
    if isinstance(value, int | float | str | None):
        return repr(value[:40] if isinstance(value, str) else value)
    return "..." if value is Ellipsis else "…"


def shown_call(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    named = (f"{key[:40]}={shown(value)}" for key, value in list(keywords.items())[:12])
    return f"{name}({', '.join([*map(shown, args[:12]), *named])})"


_SIGNS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "matmul": "@", "and": "&", "or": "|", "xor": "^", "eq": "==", "ne": "!=", "lt": "<", "le": "<=",
    "gt": ">", "ge": ">=",
}  # fmt: skip
_USUAL_NAMES = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}


def shown_operation(
    title: str, args: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[str, str]:
    """A step's name and its call. An operator is shown by its sign."""
    last = title.rpartition(".")[2]
    name = last.strip("_")
    if last in ("__getitem__", "__setitem__") and len(args) > 1:
        parts = args[1] if isinstance(args[1], tuple) else args[1:2]
        call = f"x[{', '.join(map(shown, parts[:16]))}]"
        return ("slice", call) if name == "getitem" else ("assign", f"{call} = y")
    plain = name if name in _SIGNS else name[1:]
    if last.startswith("__") and plain in _SIGNS and len(args) == 2:
        other, sign = "y" if isinstance(args[1], Tensor) else shown(args[1]), _SIGNS[plain]
        forms = {plain: f"x {sign} {other}", f"i{plain}": f"x {sign}= {other}"}
        return _USUAL_NAMES.get(plain, plain), forms.get(name, f"{other} {sign} x")
    return name, shown_call(title, args[title.startswith("x.") :], keywords)
