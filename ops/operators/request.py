"""A framework's operator, a call of it, and that call with its tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.symbolic import sizes as symbolic

from .signature import REQUIRED, Kind, Param, is_integers, literal


@dataclass(frozen=True)
class Framework:
    """`sequence` is the type in which its users write per-axis values.

    With `broadcasts`, one integer stands for the same value on every axis. With
    `tuples_only`, a list is an error, so it must stay a list in the canonical text.
    """

    name: str
    type_error: str = "TypeError"
    keyword_error: str = "TypeError"
    value_error: str = "ValueError"
    shape_error: str = "ValueError"
    sequence: type[tuple[Any, ...]] | type[list[Any]] = tuple
    broadcasts: bool = True
    tuples_only: bool = False
    positional: bool = True
    channels_last: bool = False
    permute: str = "a transpose of x to {order}"
    error_verb: str = "raises"  # the verb for what it does with an error


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """One layer or function of a framework: its parameters, and how it lowers to a plan.

    `rank` is None where the tensors decide it. `time_first` is the (T, B, C) layout. A `depthwise`
    operator has one group for each channel. A `transposed` one always scatters; others may have a
    parameter that makes them. One that `takes_columns` has a table as its input.
    """

    name: str
    framework: Framework
    family: str
    params: tuple[Param, ...]
    lower: Callable[[Request], Plan]
    rank: int | None = None
    aliases: tuple[str, ...] = ()
    functional: bool = False
    time_first: bool = False
    depthwise: bool = False
    transposed: bool = False
    takes_columns: bool = False
    # The arguments and the input shape of a first case at a rank, where the usual ones do not do.
    example: Callable[[int], tuple[dict[str, Any], Shape]] | None = None
    # For an input that the arguments fix: the new request with the input that follows from it.
    follow: Callable[[Request, Request], Request] | None = None

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def _by_name(self) -> dict[str, Param]:
        return {param.name: param for param in self.params}

    @cached_property
    def _by_role(self) -> dict[str, Param]:
        return {param.role: param for param in reversed(self.params)}

    def param(self, name: str) -> Param:
        return self._by_name[name]

    def with_role(self, role: str) -> Param | None:
        return self._by_role.get(role)

    @property
    def has_weight(self) -> bool:
        return bool(self.with_role("weight") or self.with_role("out_channels"))

    @property
    def has_free_weight(self) -> bool:
        """Whether the weight's shape is given beside the call, not by it."""
        return self.functional and self.with_role("weight") is not None

    def __call__(self, **given: Any) -> Call:
        """A call with these arguments, and defaults for the rest."""
        args = {}
        for param in self.params:
            required_tensor = param.kind is Kind.TENSOR and param.default is REQUIRED
            value = given.get(param.name, True if required_tensor else param.default)
            args[param.name] = self._canonical(param, value)
        return Call(self, args)

    def _canonical(self, param: Param, value: Any) -> Any:
        if param.kind is Kind.IGNORED:
            return param.default
        if param.any_case and isinstance(value, str):
            return value.lower()
        if not isinstance(value, tuple | list):
            return value
        if param.keeps_tuple or (self.framework.tuples_only and isinstance(value, list)):
            return value
        uniform = (
            is_integers(value) and len(set(symbolic.terms(value))) == 1 and len(value) == self.rank
        )
        if uniform and param.kind is Kind.PER_AXIS and param.scalar and self.framework.broadcasts:
            return value[0]
        return _converted(value, self.framework.sequence)


def _converted(value: Any, sequence: Callable[[Any], Any]) -> Any:
    if isinstance(value, tuple | list):
        return sequence(_converted(item, sequence) for item in value)
    return value


_TENSOR_NAMES = {"input": "x", "weight": "w", "bias": "b"}


@dataclass(frozen=True)
class Call:
    operator: Operator
    args: Mapping[str, Any]
    typed_by_position: int = field(default=0, compare=False)

    def changed(self, **args: Any) -> Call:
        return self.operator(**{**self.args, **args})

    def text(self, without: Sequence[str] = ()) -> str:
        """Required arguments by position, the rest by name, defaults left out."""
        own: list[str] = []
        applied: list[str] = []
        positional = self.operator.framework.positional
        for param in self.operator.params:
            value = self.args[param.name]
            is_tensor = param.kind is Kind.TENSOR
            if repr(value) == repr(param.default) or param.name in without:
                positional = positional and param.applied
                continue
            source = _TENSOR_NAMES.get(param.role, param.name) if is_tensor and value else None
            source = source or literal(value)
            if param.applied:
                if param.role not in ("input", "weight", "indices"):
                    applied.append(f"{param.name}={source}")
                continue
            positional = positional and (is_tensor or param.default is REQUIRED)
            own.append(source if positional else f"{param.name}={source}")
        tensors = "x, indices" if self.operator.with_role("indices") else "x"
        suffix = f"({tensors}, {', '.join(applied)})" if applied else ""
        return f"{self.operator.name}({', '.join(own)}){suffix}"

    @cached_property
    def _whole_text(self) -> str:
        return self.text()

    def __str__(self) -> str:
        return self._whole_text


@dataclass(frozen=True)
class Request:
    """`dtypes` are the input's, the weight's and the bias's; the last given stands for the rest."""

    call: Call
    shape: Shape
    weight: Shape | None = None
    dtypes: tuple[str, ...] = ()
    bias: Shape | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)
    names: tuple[str, ...] = field(default=(), compare=False)  # the user's, for the input's axes

    def __getitem__(self, name: str) -> Any:
        return self.call.args[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.call.args.get(name, default)

    def role_value(self, role: str, default: Any = None) -> Any:
        param = self.operator.with_role(role)
        return self[param.name] if param else default

    def changed(self, **args: Any) -> Request:
        return replace(self, call=self.call.changed(**args))

    @property
    def operator(self) -> Operator:
        return self.call.operator

    @property
    def framework(self) -> Framework:
        return self.operator.framework

    @property
    def name(self) -> str:
        return self.operator.name

    @property
    def rank(self) -> int:
        return self.operator.rank or len(self.shape) - 2

    @property
    def dtype(self) -> str:
        return self.dtype_of(0)

    def dtype_of(self, tensor: int, default: str = "float32") -> str:
        return self.dtypes[min(tensor, len(self.dtypes) - 1)] if self.dtypes else default
