"""The controls for a request, derived from its operator's parameters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from stridelens.ops.base.wording import axis_words
from stridelens.ops.compute.formats import DTYPES
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, Pairs, Param, is_integer, is_integers

from . import padding
from .layer import accepted

Change = Callable[[Request, Any], Request]
_NUMBERS = "numbers"
_SIZE_ID, _KERNEL_ID, _FILTERS_ID = "input size", "kernel", "output channels"
_SIDE_IDS = ("before", "after")


@dataclass(frozen=True)
class Field:
    """One editable value of a layer.

    `change` returns the request with this field set to a new value.

    Lesson files name controls by `id`, so an id stays as it is when a label is reworded.
    """

    id: str
    label: str
    kind: Kind
    value: Any
    change: Change
    minimum: int | None = None
    choices: tuple[Any, ...] = ()
    help: str = ""
    optional: bool = False

    @property
    def key(self) -> str:
        return f"{self.kind.name.lower()}{'?' if self.optional else ''} {self.id}"


@dataclass(frozen=True)
class ControlRow:
    """One field for each axis."""

    id: str
    label: str
    help: str
    fields: list[Field]


def _row(
    request: Request,
    row_id: str,
    label: str,
    text: str,
    values: Any,
    least: int | None,
    change: Callable[..., Request],
) -> ControlRow:
    names = axis_words(layout.rank_of(request))[-len(values) :]
    fields = [
        Field(
            f"{row_id} {index}/{len(values)}",
            f"{label} {words.name}",
            Kind.INTEGER,
            value,
            partial(change, index=index),
            least,
        )
        for index, (words, value) in enumerate(zip(names, values, strict=True))
    ]
    return ControlRow(row_id, label, text, fields)


def _set_size(request: Request, value: int, index: int) -> Request:
    return changes.with_size(request, layout.dims_of(request).spatial[index], value)


def _set_kernel(request: Request, value: int, index: int) -> Request:
    kernel = list(changes.role_values(request, "kernel") or ())
    kernel[index] = value
    return changes.with_role(request, "kernel", tuple(kernel))


def _set_per_axis(param: Param, request: Request, value: int, index: int) -> Request:
    return changes.with_per_axis(request, param, index, value)


def _sizes_wanted(request: Request, param: Param) -> Shape:
    """Where the argument is left open, the sizes that come out."""
    rank, value = layout.rank_of(request), request[param.name]
    if plan := accepted(request):
        return plan.counts[-rank:]
    if is_integer(value) or is_integers(value):
        return changes.per_axis(request, param)
    return ((1,) * rank + request.shape)[-rank:]


def _set_size_wanted(param: Param, request: Request, value: int, index: int) -> Request:
    sizes = changes.replaced(_sizes_wanted(request, param), index, value)
    return changes.with_role(request, "size", sizes)


def _lists_pairs(request: Request, param: Param) -> bool:
    return param is padding.pairs_param(request) and padding.listed_pairs(request) is not None


def _sides(request: Request, param: Param) -> Pairs:
    """Under a name such as SAME_UPPER, the amounts that it stands for."""
    if (pairs := padding.listed_pairs(request)) is not None:
        return pairs
    return changes.sides(padding.as_numbers(request), param)


def _set_side(param: Param, side: int, request: Request, value: int, index: int) -> Request:
    pairs = _sides(request, param)
    pairs[index] = (pairs[index][0], value) if side else (value, pairs[index][1])
    if not _lists_pairs(request, param):
        return changes.with_sides(request, param, pairs)
    dim = layout.dims_of(request).spatial[index]
    every = (pairs[index] if at == dim else pair for at, pair in enumerate(request[param.name]))
    return request.changed(**{param.name: tuple(every)})


def rows(request: Request) -> Iterator[ControlRow]:
    sizes = [request.shape[dim] for dim in layout.dims_of(request).spatial]
    if sizes:
        yield _row(
            request, _SIZE_ID, "input size", "Cells on each spatial axis.", sizes, 1, _set_size
        )
    if weight := layout.weight_sizes(request):
        yield _row(
            request, _KERNEL_ID, "kernel", "The weight's spatial sizes.", weight[2:], 1, _set_kernel
        )
    for param in request.operator.params:
        if param.role == "kernel" and request.operator.has_free_weight:
            continue
        if changes.is_two_sided(request, param) or _lists_pairs(request, param):
            for side, values in enumerate(zip(*_sides(request, param), strict=True)):
                label = f"{param.name} {('before', 'after')[side]}"
                yield _row(
                    request,
                    f"{param.name} {_SIDE_IDS[side]}",
                    label,
                    param.help,
                    values,
                    param.minimum,
                    partial(_set_side, param, side),
                )
        elif param.role == "size":
            change = partial(_set_size_wanted, param)
            yield _row(
                request,
                param.name,
                param.name,
                param.help,
                _sizes_wanted(request, param),
                1,
                change,
            )
        elif param.kind is Kind.PER_AXIS and not isinstance(request[param.name], str):
            values = changes.per_axis(request, param)
            yield _row(
                request,
                param.name,
                param.name,
                param.help,
                values,
                param.minimum,
                partial(_set_per_axis, param),
            )


def _set_arg(param: Param, request: Request, value: Any) -> Request:
    if value == (param.explicit or _NUMBERS) and padding.is_named(request):
        return padding.as_numbers(request)
    if param.kind is Kind.FLAG:
        value = param.as_flag(value)
    elif param.kind is Kind.TENSOR:
        value = value or None
    elif value == _NUMBERS or (value is None and param.kind is Kind.NUMBER):
        value = param.default if param.default is None else 0
    return changes.with_arg(request, param, value)


def options(request: Request) -> Iterator[Field]:
    """Fields that are not per axis."""
    for param in request.operator.params:
        value = request[param.name]
        field = Field(
            param.name,
            param.name,
            param.kind,
            value,
            partial(_set_arg, param),
            param.minimum,
            help=param.help,
        )
        if param.kind is Kind.FLAG or (param.role == "bias" and param.default is None):
            yield replace(field, kind=Kind.FLAG, value=bool(value))
        elif param.kind is Kind.CHOICE and len(param.choices) > 1:
            known = value in param.choices
            yield replace(field, value=value if known else None, choices=param.choices)
        elif param.kind is Kind.PER_AXIS and param.choices:
            named = value if value in param.choices else _NUMBERS
            yield replace(field, kind=Kind.CHOICE, value=named, choices=(_NUMBERS, *param.choices))
        elif param.kind is Kind.INTEGER and param.role != "in_channels":
            yield replace(
                field, value=value if is_integer(value) else None, optional=param.default is None
            )
        elif param.kind is Kind.NUMBER:
            yield replace(field, value=value if isinstance(value, int | float) else None)
    if layout.weight_sizes(request):
        yield Field(
            _FILTERS_ID,
            "output channels",
            Kind.INTEGER,
            layout.filters_of(request),
            changes.with_weight,
            1,
        )


def _set_dimension(name: str, request: Request, value: int) -> Request:
    if layout.dims_of(request).batch is None and name == "batch":
        names = ("", *request.names) if request.names else ()
        request = replace(request, shape=(1, *request.shape), names=names)
    return changes.with_size(request, getattr(layout.dims_of(request), name), value)


def _set_dtype(request: Request, value: str) -> Request:
    return replace(request, dtypes=() if value == "default" else tuple(value.split(", ")))


def tensor_fields(request: Request) -> Iterator[Field]:
    dims = layout.dims_of(request)
    if dims.channels is not None:
        batch = 1 if dims.batch is None else request.shape[dims.batch]
        yield Field("batch", "batch", Kind.INTEGER, batch, partial(_set_dimension, "batch"), 0)
        yield Field(
            "channels",
            "channels",
            Kind.INTEGER,
            request.shape[dims.channels],
            partial(_set_dimension, "channels"),
            1,
        )
    current = ", ".join(request.dtypes) or "default"
    yield Field(
        "dtype",
        "dtype",
        Kind.CHOICE,
        current,
        _set_dtype,
        choices=tuple(dict.fromkeys(("default", *DTYPES, current))),
    )
