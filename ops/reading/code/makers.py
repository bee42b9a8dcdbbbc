"""Functions that make a tensor, of which only the shape and the dtype are kept."""

import math
from dataclasses import replace
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.tensors import DEFAULT_FLOAT, Tensor, Unknown
from stridelens.ops.operators.signature import is_integer, is_integers

from . import paths, plain
from .run import Run
from .values import Keywords

_FILLERS = ("randn", "rand", "zeros", "ones", "empty", "random", "standard_normal")
_SHAPED = ("full", "normal", "uniform", "randint", "truncated_normal", "random_normal")
_WRAPPERS = (
    *("tensor", "array", "asarray", "as_tensor", "from_numpy", "Parameter", "Variable", "Buffer"),
    *("constant", "convert_to_tensor"),
)
_TYPED = ("Tensor", "FloatTensor", "DoubleTensor", "HalfTensor", "LongTensor", "IntTensor")
_LIKE = ("zeros_like", "ones_like", "empty_like", "rand_like", "randn_like", "full_like")
NAMES = frozenset((*_FILLERS, *_SHAPED, *_WRAPPERS, *_TYPED, *_LIKE, "arange", "linspace", "eye"))


def sizes(given: Any) -> Shape | None:
    if not is_integers(given) or min(given, default=0) < 0:
        return None
    limits.MODEL_DIMENSIONS.check(len(given))
    limits.MODEL_SIZE.check(max(given, default=0))
    return tuple(given)


def _nested_shape(value: Any) -> Shape:
    if not isinstance(value, tuple | list):
        return ()
    return (len(value), *(_nested_shape(value[0]) if value else ()))


def _from_data(run: Run, data: Any, whole_dtype: str) -> Tensor:
    if isinstance(data, Tensor):
        return replace(data)
    found = plain.leaves(run, data)
    if not all(isinstance(each, int | float) for each in found):
        return Tensor()
    dtype = whole_dtype if found and all(map(is_integer, found)) else ""
    return Tensor(sizes(_nested_shape(data)), dtype, values=data)


def _counted(name: str, args: list[Any], keywords: Keywords, whole_dtype: str) -> Tensor:
    if name == "eye":
        return Tensor(sizes((args * 2)[:2]) or None)
    if name == "linspace":
        count = keywords.get("steps", keywords.get("num", args[2] if len(args) > 2 else None))
        return Tensor(sizes([count]))
    args = args + [keywords[key] for key in ("start", "end", "stop") if key in keywords]
    args = [0, *args] if len(args) == 1 else args
    start, stop, step = [*args, keywords.get("step", 1), math.nan, math.nan][:3]
    if not all(isinstance(n, int | float) and math.isfinite(n) for n in (start, stop, step)):
        return Tensor()
    count = min(max(0, (stop - start) / step), 1e30) if step else -1
    return Tensor(sizes([math.ceil(count)]), whole_dtype if is_integers(args) else "")


def _filled(name: str, args: list[Any], keywords: Keywords) -> Shape | None:
    if (named := keywords.get("size", keywords.get("shape"))) is not None:
        return sizes([named] if is_integer(named) else named)
    listed = [each for each in args if isinstance(each, tuple | list)]
    if name in _SHAPED:
        return sizes(listed[0]) if listed else None
    return sizes(listed[0] if listed and listed[0] is args[0] else args) if args else None


def make(run: Run, path: str, args: list[Any], keywords: Keywords) -> Any:
    library, name = paths.split(path)
    is_torch = library == "torch"
    first = args[0] if args else keywords.get("data")
    if name in (*_LIKE, *_WRAPPERS) and isinstance(first, Unknown):
        return Unknown(root=first.root)
    if name in _LIKE:
        made = replace(first, values=None) if isinstance(first, Tensor) else Tensor()
    elif name in _TYPED and not is_integers(args):
        made = _from_data(run, first, "")
    elif name in _WRAPPERS:
        made = _from_data(run, first, "int64" if is_torch else "")
    elif name in ("arange", "linspace", "eye"):
        made = _counted(name, args, keywords, "int64" if is_torch else "")
    else:
        dtype = "int64" if name == "randint" else DEFAULT_FLOAT if name in _FILLERS else ""
        made = Tensor(_filled(name, args, keywords), dtype if is_torch else "")
    if keywords.get("dtype") is not None:
        made.dtype = paths.dtype_among(keywords["dtype"])
    else:
        made.dtype = paths.dtype_among(*args[1:], name if name in _TYPED else "") or made.dtype
    made.foreign = not is_torch and (library in ("numpy", "keras") or made.foreign)
    return made
