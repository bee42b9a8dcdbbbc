"""Carrying a request's settings over to another operator or rank, and naming those left behind."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import by, excerpt, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import (
    REQUIRED,
    Kind,
    Pairs,
    Param,
    both_sides,
    is_integer,
    is_integers,
    literal,
)
from stridelens.ops.reading.code.calls import read_call
from stridelens.ops.reading.shapes import read_shape

from . import editing
from .layer import accepted
from .problem import Problem

_SAME = ("same", "SAME_UPPER")
_FILL_VALUES = ("value", "constant_value", "constant_values")
_FILL_MODES = ("mode", "padding_mode")
# These differ too much between dialects to be carried as one argument.
_CARRIED_APART = (
    "input",
    "indices",
    "weight",
    "in_channels",
    "out_channels",
    "kernel",
    "padding",
    "pad_mode",
)


@dataclass(frozen=True)
class _Setting:
    """`ways` are the requests that might have it, likeliest first.

    `words` name it if it is lost. They are empty where the user left a default.
    """

    words: str
    ways: Callable[[Request], Iterable[Request]]
    is_kept: Callable[[Request], bool]


def _extended(values: Sequence[Any], rank: int, neutral: Any) -> list[tuple[Any, ...]]:
    """Axes are matched from the last. A new one is like its neighbour, or else does nothing."""
    return [(*[new] * (rank - len(values)), *values[-rank:]) for new in (values[0], neutral)]


def _end_alike(first: Sequence[Any] | None, second: Sequence[Any]) -> bool:
    return bool(first) and all(
        a == b for a, b in zip((first or ())[::-1], second[::-1], strict=False)
    )


def _sizes(request: Request) -> Shape:
    return tuple(request.shape[dim] for dim in layout.dims_of(request).spatial)


def _input_size(sizes: Shape) -> _Setting:
    def ways(request: Request) -> Iterator[Request]:
        dims = layout.dims_of(request).spatial
        for wanted in _extended(sizes, len(dims), _sizes(request)[0])[::-1] if dims else ():
            for dim, size in zip(dims, wanted, strict=True):
                request = changes.with_size(request, dim, size)
            yield request

    return _Setting(f"an input of {by(sizes)}", ways, lambda new: _end_alike(_sizes(new), sizes))


def _dimension(name: str, size: int) -> _Setting:
    def ways(request: Request) -> Iterator[Request]:
        if (dim := getattr(layout.dims_of(request), name)) is not None:
            yield changes.with_size(request, dim, size)

    def is_kept(request: Request) -> bool:
        dim = getattr(layout.dims_of(request), name)
        return dim is not None and request.shape[dim] == size

    words = f"a batch of {size}" if name == "batch" else f"{size} input channels"
    return _Setting(words if size != 1 else "", ways, is_kept)


def _filters_of(request: Request) -> Any:
    free = layout.filters_of(request) if layout.weight_sizes(request) else None
    return request.role_value("out_channels", free)


def _filters(count: int) -> _Setting:
    def ways(request: Request) -> Iterator[Request]:
        param = request.operator.with_role("out_channels")
        yield (
            request.changed(**{param.name: count}) if param else changes.with_weight(request, count)
        )

    words = f"{count} output channels" if count != 1 else ""
    return _Setting(words, ways, lambda new: _filters_of(new) == count)


def _per_axis(words: str, role: str, values: Shape, neutral: int) -> _Setting:
    def ways(request: Request) -> Iterator[Request]:
        for wanted in _extended(values, layout.rank_of(request), neutral):
            yield changes.with_role(request, role, wanted)

    def is_kept(request: Request) -> bool:
        found = changes.role_values(request, role) or (neutral,) * layout.rank_of(request)
        return _end_alike(found, values)

    return _Setting(words, ways, is_kept)


def _mode_param(request: Request) -> Param | None:
    """The parameter that takes a padding by name."""
    return request.operator.with_role("pad_mode") or request.operator.with_role("padding")


def _named_padding(param: Param, name: str) -> _Setting:
    names = _SAME if name in _SAME else (name,)

    def ways(request: Request) -> Iterator[Request]:
        if target := _mode_param(request):
            yield from (changes.with_arg(request, target, n) for n in names if n in target.choices)

    def is_kept(request: Request) -> bool:
        return bool((target := _mode_param(request)) and request[target.name] in names)

    return _Setting(f"{param.name}={literal(name)}", ways, is_kept)


def _every_pad(request: Request) -> Param | None:
    """The parameter of a pad that takes a pair for every dimension, as NumPy's does."""
    free = (p for p in request.operator.params if p.kind is Kind.OTHER and p.default is REQUIRED)
    return next(free, None)


def _pads(request: Request) -> Pairs | None:
    plan, every = accepted(request), _every_pad(request)
    listing = request[every.name] if every and plan else ()
    if isinstance(listing, tuple) and [is_integers(p) and len(p) for p in listing] == [2] * len(
        request.shape
    ):
        return [listing[dim] for dim in layout.dims_of(request).spatial]
    if plan and not plan.transposed:
        return [(axis.low, axis.high) for axis in plan.axes]
    if (param := request.operator.with_role("padding")) is None:
        return None
    if changes.is_two_sided(request, param):
        return changes.sides(request, param)
    return both_sides(changes.per_axis(request, param))


def _pad_amounts(words: str, pads: Pairs, unless: _Setting | None) -> _Setting:
    def ways(request: Request) -> Iterator[Request]:
        param = request.operator.with_role("padding")
        for pairs in _extended(pads, layout.rank_of(request), (0, 0)):
            if every := _every_pad(request):
                yield request.changed(**{every.name: ((0, 0), *pairs, (0, 0))})
            elif param and param.kind is Kind.SIDES:
                yield changes.with_sides(request, param, list(pairs))
                yield changes.with_sides(request, param, [(-low, -high) for low, high in pairs])
            elif all(low == high for low, high in pairs):
                yield changes.with_role(request, "padding", tuple(low for low, _ in pairs))
        if (mode := _mode_param(request)) and "same" in mode.choices:
            yield changes.with_arg(request, mode, "same")

    def is_kept(request: Request) -> bool:
        if unless and unless.is_kept(request):
            return True
        return _end_alike(_pads(request) or [(0, 0)] * len(pads), pads)

    return _Setting(words, ways, is_kept)


def _padding(request: Request, operator: Operator) -> Iterator[_Setting]:
    """A name that cannot be kept leaves its amounts."""
    mode, named = _mode_param(request), None
    if mode and request[mode.name] in (*_SAME, "SAME_LOWER", "causal"):
        yield (named := _named_padding(mode, request[mode.name]))
    pads, param = _pads(request), request.operator.with_role("padding")
    padded = any(map(any, pads or ()))
    # A pad of nothing would be a poor first sight of a pad.
    if pads and (padded or operator.with_role("stride")):
        words = f"{param.name}={literal(request[param.name])}" if param else "the padding"
        yield _pad_amounts(words if padded and not named else "", pads, named)


def _fill_mode(name: str) -> _Setting:
    def ways(request: Request) -> Iterator[Request]:
        for param in request.operator.params:
            if param.name in _FILL_MODES:
                yield from (request.changed(**{param.name: choice}) for choice in param.choices)

    def is_kept(request: Request) -> bool:
        return bool((plan := accepted(request)) and plan.axes[-1].pad_mode == name)

    return _Setting(f"{name} padding", ways, is_kept)


def _counterpart(param: Param, operator: Operator) -> Param | None:
    if param.role:
        return operator.with_role(param.role)
    names = _FILL_VALUES if param.name in _FILL_VALUES else (param.name,)
    return next((each for each in operator.params if each.name in names), None)


def _argument(words: str, param: Param, value: Any) -> _Setting:
    def wanted(target: Param) -> Any:
        if target.kind is Kind.TENSOR:
            return bool(value) or None
        return type(target.default)(bool(value)) if target.kind is Kind.FLAG else value

    def ways(request: Request) -> Iterator[Request]:
        if (target := _counterpart(param, request.operator)) is None:
            return
        if target.role == "layout":
            yield _in_layout(request, request.changed(**{target.name: value}))
        else:
            yield changes.with_arg(request, target, wanted(target))

    def is_kept(request: Request) -> bool:
        if param.role == "transposed":
            return layout.is_transposed(request) == bool(value)
        if param.role == "groups":
            return bool(layout.groups_of(request) == value)
        target = _counterpart(param, request.operator)
        # Compared as text, because NaN != NaN.
        return bool(target and repr(request[target.name]) == repr(wanted(target)))

    return _Setting(words, ways, is_kept)


def _in_layout(old: Request, new: Request) -> Request:
    orders = [(d.batch, d.channels, *d.spatial) for d in map(layout.dims_of, (old, new))]
    sizes = {to: old.shape[at] for at, to in zip(*orders, strict=True) if at is not None}
    return replace(new, shape=tuple(sizes[dim] for dim in range(len(sizes))))


def _arguments(request: Request, operator: Operator, has_fill_mode: bool) -> Iterator[_Setting]:
    for param in request.operator.params:
        value = request[param.name]
        if param.role in _CARRIED_APART or (has_fill_mode and param.name in _FILL_MODES):
            continue
        if param is _every_pad(request) or (
            param.role == "layout" and not operator.with_role("layout")
        ):
            continue
        words = f"{param.name}={literal(value)}" if value != param.default else ""
        has_gaps = isinstance(value, tuple | list) and None in value
        if param.kind is Kind.PER_AXIS and param.role and not has_gaps:
            if value is not None or param.role in ("stride", "dilation"):
                yield _per_axis(
                    words, param.role, changes.per_axis(request, param), param.minimum or 0
                )
        elif param.kind is Kind.TENSOR:
            yield _argument(f"the {param.name}" if value else "", param, value)
        elif words or param.role:
            yield _argument(words, param, value)


def _settings(request: Request, operator: Operator) -> Iterator[_Setting]:
    """In an order in which each is likely to be valid after those before it."""
    dims, plan = layout.dims_of(request), accepted(request)
    if request.operator.transposed and (flag := operator.with_role("transposed")):
        yield _argument("", flag, True)
    if sizes := _sizes(request):
        yield _input_size(sizes)
    for name in ("channels", "batch"):
        if (dim := getattr(dims, name)) is not None:
            yield _dimension(name, request.shape[dim])
    if is_integer(filters := _filters_of(request)):
        yield _filters(filters)
    if kernel := changes.role_values(request, "kernel"):
        yield _per_axis(f"a kernel of {by(kernel)}", "kernel", kernel, 1)
    fill = plan.axes[-1].pad_mode if plan else "constant"
    yield from _arguments(request, operator, fill != "constant")
    yield from _padding(request, operator)
    if fill != "constant":
        yield _fill_mode(fill)
    if dtypes := request.dtypes:
        yield _Setting(
            f"the dtype {', '.join(dtypes)}",
            lambda new: [replace(new, dtypes=dtypes)],
            lambda new: new.dtypes == dtypes,
        )


def _with(request: Request, setting: _Setting, checked: bool) -> Request:
    if setting.is_kept(request):
        return request
    ways = (way for way in setting.ways(request) if not checked or accepted(way))
    return next(filter(setting.is_kept, ways), request)


def switched(request: Request, operator: Operator, rank: int) -> tuple[Request, list[str]]:
    """A valid case of another operator or rank, and a note on any settings that it lacks."""
    settings = list(_settings(request, operator))
    fresh = whole = editing.starter(operator, rank)
    # Some are valid only together, as a wide kernel and its padding are.
    for setting in settings:
        whole = _with(whole, setting, checked=False)
    fresh = whole if accepted(whole) else fresh
    for setting in settings * 2:
        fresh = _with(fresh, setting, checked=True)
    lost = [setting.words for setting in settings if setting.words and not setting.is_kept(fresh)]
    return fresh, [f"Not carried over to {operator.name}: {listed(lost)}."] if lost else []


def named(problem: Problem) -> tuple[Operator, int] | None:
    """The call's operator and rank, even where the shapes cannot be read."""
    with contextlib.suppress(Error):
        request = problem.request()
        return request.operator, layout.rank_of(request)
    with contextlib.suppress(Error):
        call = read_call(problem.call).call
        kernel = Request(call, ()).role_value("kernel")
        rank = min(max(len(kernel), 1), 3) if isinstance(kernel, list | tuple) else 2
        return call.operator, call.operator.rank or rank
    return None


def salvaged(problem: Problem, operator: Operator, rank: int) -> tuple[Request, list[str]]:
    """The request, with a first case's texts in place of any that cannot be read, and a note."""
    with contextlib.suppress(Error):
        return problem.request(), []
    if (found := named(problem)) is None:
        start = editing.starter(operator, rank)
        with contextlib.suppress(Error):
            given = replace(start, shape=read_shape(problem.shape))
            start = _with(start, _input_size(_sizes(given)), checked=False)
            start = _with(start, _dimension("channels", layout.channels_of(given)), checked=False)
            if (dim := layout.dims_of(given).batch) is not None:
                start = _with(start, _dimension("batch", given.shape[dim]), checked=False)
        return start, [f"The call {excerpt(problem.call)} could not be read, so it was replaced."]
    start = editing.starter(*found)
    suited = editing.with_shape_like(replace(start, call=read_call(problem.call).call), start)
    larger = (_input_size(tuple(n * 2**i for n in _sizes(suited))) for i in range(12))
    suited = next(filter(accepted, (_with(suited, size, checked=False) for size in larger)), suited)
    spare = Problem.of(suited)
    fixed, notes = replace(spare, call=problem.call), []
    for name in ("shape", "weight", "dtype"):
        text = getattr(problem, name)
        try:
            (tried := replace(fixed, **{name: text or getattr(spare, name)})).request()
            fixed = tried
        except Error:
            notes.append(f"The {name} {excerpt(text)} could not be read, so it was replaced.")
    return fixed.request(), notes
