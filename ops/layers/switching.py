"""Carrying a request's settings over to another operator or rank, and naming those left behind."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words, by, excerpt, listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import (
    Kind,
    Pairs,
    Param,
    is_integer,
    literal,
)
from stridelens.ops.reading.code.calls import read_call

from . import axis_names, editing, padding, resizing
from .layer import accepted
from .problem import Problem

_SAME = ("same", "SAME", "SAME_UPPER")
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

    `words` name it if it is lost. They are empty where the user left a default. If it cannot be
    kept whole, its `parts` are tried, which are one axis each and have its name as words.
    """

    words: str
    ways: Callable[[Request], Iterable[Request]]
    is_kept: Callable[[Request], bool]
    parts: Sequence["_Setting"] = ()

    def lost(self, request: Request) -> str:
        if not self.words or self.is_kept(request):
            return ""
        axes = [part.words for part in self.parts[::-1] if not part.is_kept(request)]
        if len(axes) in (0, len(self.parts)):
            return self.words
        return f"{self.words} on the {listed(axes)} {'axis' if len(axes) == 1 else 'axes'}"


def _extended(values: Sequence[Any], rank: int, neutral: Any) -> list[tuple[Any, ...]]:
    """Axes are matched from the last. A new one is like its neighbour, or else does nothing."""
    return [(*[new] * (rank - len(values)), *values[-rank:]) for new in (values[0], neutral)]


def _end_alike(first: Sequence[Any] | None, second: Sequence[Any]) -> bool:
    return bool(first) and all(
        a == b for a, b in zip((first or ())[::-1], second[::-1], strict=False)
    )


def _axis_by_axis(
    words: str,
    values: Sequence[Any],
    neutral: Any,
    read: Callable[[Request], Sequence[Any]],
    write: Callable[[Request, tuple[Any, ...]], Iterable[Request]],
) -> _Setting:
    """A setting with a value for each axis. `write` gives the requests that might have some."""

    def part(back: int) -> _Setting:
        def ways(request: Request) -> Iterator[Request]:
            if back <= len(found := list(read(request))):
                found[-back] = values[-back]
                yield from write(request, tuple(found))

        def is_kept(request: Request) -> bool:
            return back <= len(found := read(request)) and found[-back] == values[-back]

        return _Setting(axis_words(len(values))[-back].name, ways, is_kept)

    def ways(request: Request) -> Iterator[Request]:
        for wanted in _extended(values, layout.rank_of(request), neutral):
            yield from write(request, wanted)

    parts = [part(back) for back in range(1, len(values) + 1) if values[-back] != neutral]
    return _Setting(words, ways, lambda new: _end_alike(read(new), values), parts)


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
    def read(request: Request) -> Shape:
        return changes.role_values(request, role) or (neutral,) * layout.rank_of(request)

    def write(request: Request, wanted: Shape) -> list[Request]:
        return [changes.with_role(request, role, wanted)]

    return _axis_by_axis(words, values, neutral, read, write)


def _named_padding(param: Param, name: str) -> _Setting:
    names = _SAME if name in _SAME else (name,)

    def ways(request: Request) -> Iterator[Request]:
        if target := padding.name_param(request):
            yield from (changes.with_arg(request, target, n) for n in names if n in target.choices)

    def is_kept(request: Request) -> bool:
        return bool((target := padding.name_param(request)) and request[target.name] in names)

    return _Setting(f"{param.name}={literal(name)}", ways, is_kept)


def _with_pads(request: Request, pairs: tuple[tuple[int, int], ...]) -> Iterator[Request]:
    param, mode = request.operator.with_role("padding"), padding.name_param(request)
    if every := padding.pairs_param(request):
        yield request.changed(**{every.name: tuple(changes.on_every_dimension(request, pairs))})
    elif param and param.kind is Kind.SIDES:
        yield changes.with_sides(request, param, list(pairs))
        yield changes.with_sides(request, param, [(-low, -high) for low, high in pairs])
    elif all(low == high for low, high in pairs):
        yield changes.with_role(request, "padding", tuple(low for low, _ in pairs))
    if mode:
        yield from (
            changes.with_arg(request, mode, n) for n in (*_SAME, "VALID") if n in mode.choices
        )
    if mode and not param:  # tf.nn takes a pair for every dimension in place of a name
        yield request.changed(**{mode.name: changes.on_every_dimension(request, pairs)})


def _pad_amounts(words: str, pads: Pairs, unless: _Setting | None) -> _Setting:
    def read(request: Request) -> Pairs:
        if unless and unless.is_kept(request):
            return pads
        return padding.amounts(request) or [(0, 0)] * layout.rank_of(request)

    return _axis_by_axis(words, pads, (0, 0), read, _with_pads)


def _padding(request: Request, operator: Operator) -> Iterator[_Setting]:
    """A name that cannot be kept leaves its amounts."""
    mode, named = padding.name_param(request), None
    if mode and request[mode.name] in (*_SAME, "SAME_LOWER", "causal"):
        yield (named := _named_padding(mode, request[mode.name]))
    pads, param = padding.amounts(request), request.operator.with_role("padding")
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


def _output_size(words: str, request: Request, plan: Plan) -> _Setting:
    """As a scale or as a size: the one that the user wrote, or else the one that the target has."""
    counts, scales = plan.counts, resizing.scales(request)
    ratios = [m / n if m % n else m // n for m, n in zip(counts, plan.lengths, strict=True) if n]
    given = {"scale_factor": scales or ratios, "size": counts}

    def role_in(new: Request) -> str:
        roles = list(given)[:: 1 if scales else -1]
        return next(filter(new.operator.with_role, roles), "")

    def ways(new: Request) -> Iterator[Request]:
        if (role := role_in(new)) and given[role]:
            for wanted in _extended(given[role], layout.rank_of(new), 1):
                yield changes.with_role(new, role, wanted)

    def is_kept(new: Request) -> bool:
        if not (role := role_in(new)) or not (found := accepted(new)):
            return False
        if role == "size":
            return new.role_value(role) is not None and _end_alike(found.counts, counts)
        return _end_alike(resizing.scales(new), given[role])

    return _Setting(words, ways, is_kept)


def _resampling(request: Request, plan: Plan) -> Iterator[_Setting]:
    """Frameworks and ranks name these differently, so they are matched by what they do."""

    def same_method(new: Request) -> bool:
        return resizing.method(accepted(new)) == resizing.method(plan)

    def same_size(new: Request) -> bool:
        found = accepted(new)
        return bool(found and same_method(new) and _end_alike(found.counts, plan.counts))

    def same_points(new: Request) -> bool:
        if not (same_size(new) and (found := accepted(new))):
            return not placing  # the method or the size is lost, and is named already
        return resizing.sample_alike(found, plan)

    param = request.operator.with_role("method")
    implied = "" if resizing.method(plan) == "nearest" else f"{resizing.method(plan)} interpolation"
    method = _words(request, param) if param else implied
    placing = [words for p in resizing.placing_params(request) if (words := _words(request, p))]
    yield _Setting(method, resizing.with_each_method, same_method)
    for each in resizing.placing_params(request):
        yield _argument("", each, request[each.name])
    yield _Setting(
        listed(placing or ["the sampling points"]),
        lambda new: filter(same_size, resizing.with_each_placing(new)),
        same_points,
    )


def _words(request: Request, param: Param) -> str:
    value = request[param.name]
    return f"{param.name}={literal(value)}" if value != param.default else ""


def _counterpart(param: Param, operator: Operator) -> Param | None:
    if param.role:
        return operator.with_role(param.role)
    names = _FILL_VALUES if param.name in _FILL_VALUES else (param.name,)
    return next((each for each in operator.params if each.name in names and not each.role), None)


def _argument(words: str, param: Param, value: Any) -> _Setting:
    def wanted(target: Param) -> Any:
        if target.kind is Kind.TENSOR:
            return bool(value) or None
        return target.as_flag(value) if target.kind is Kind.FLAG else value

    def ways(request: Request) -> Iterator[Request]:
        if target := _counterpart(param, request.operator):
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


def _data_format(words: str, channels_first: bool) -> _Setting:
    def ways(request: Request) -> Iterator[Request]:
        if param := request.operator.with_role("layout"):
            for name in param.choices:
                yield _in_layout(request, request.changed(**{param.name: name}))

    return _Setting(words, ways, lambda new: (layout.dims_of(new).channels == 1) == channels_first)


def _in_layout(old: Request, new: Request) -> Request:
    orders = [(d.batch, d.channels, *d.spatial) for d in map(layout.dims_of, (old, new))]
    sizes = {to: old.shape[at] for at, to in zip(*orders, strict=True) if at is not None}
    return replace(new, shape=tuple(sizes[dim] for dim in range(len(sizes))))


def _arguments(request: Request, operator: Operator, has_fill_mode: bool) -> Iterator[_Setting]:
    plan = accepted(request)
    resampling = resizing.params_of(request) if plan else []
    for param in request.operator.params:
        value = request[param.name]
        if param in resampling or (resampling and param.role == "axes"):
            continue
        if param.role in _CARRIED_APART or (has_fill_mode and param.name in _FILL_MODES):
            continue
        if param is padding.pairs_param(request) or (
            param.role == "layout" and not operator.with_role("layout")
        ):
            continue
        words = _words(request, param)
        has_gaps = isinstance(value, tuple | list) and None in value
        if plan and param.role in ("size", "scale_factor") and not plan.axes[0].regular:
            if has_gaps:
                yield _argument("", param, value)
            if value is not None:
                yield _output_size(words, request, plan)
        elif param.kind is Kind.PER_AXIS and param.role and not has_gaps:
            if value is not None or param.role in ("stride", "dilation"):
                yield _per_axis(
                    words, param.role, changes.per_axis(request, param), param.minimum or 0
                )
        elif param.role == "layout":
            yield _data_format(words, layout.dims_of(request).channels == 1)
        elif param.kind is Kind.TENSOR:
            yield _argument(f"the {param.name}" if value else "", param, value)
        elif words or param.role:
            yield _argument(words, param, value)
    resizes = any(each.with_role("scale_factor") for each in (request.operator, operator))
    if plan and resizes and resizing.method(plan):
        yield from _resampling(request, plan)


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
    for part in [part for each in settings if not each.is_kept(fresh) for part in each.parts]:
        fresh = _with(fresh, part, checked=True)
    lost = [words for setting in settings if (words := setting.lost(fresh))]
    fresh = axis_names.carried(request, fresh)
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
            given = replace(start, shape=problem.input_shape())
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
