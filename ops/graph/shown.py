"""A call as a step shows it, where no dialect has its own text for it."""

from collections.abc import Mapping, Sequence
from typing import Any

from .tensors import Tensor, Unknown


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
    if isinstance(value, Unknown):
        return value.name[:40] or "?"
    if isinstance(value, int | float | str | None):
        return repr(value[:40] if isinstance(value, str) else value)
    return "..." if value is Ellipsis else "…"


def shown_call(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    named = (f"{key[:40]}={shown(value)}" for key, value in list(keywords.items())[:12])
    return f"{name}({', '.join([*map(shown, args[:12]), *named])})"
