"""A call with its tensors, and the checks that every dialect makes while lowering it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stridelens.ops.base import limits
from stridelens.ops.base.errors import DrawableError, Error, suggestion
from stridelens.ops.base.wording import axis_words, counted, listed
from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.plan import Conv, Plan, Reduction, permuted
from stridelens.ops.geometry.size_rules import Sized

from .signature import Call, Framework, Pairs, is_integer, is_integers, literal


@dataclass(frozen=True)
class Request:
    """`dtypes` are the input's, the weight's and the bias's; the last given stands for the rest."""

    call: Call
    shape: Shape
    weight: Shape | None = None
    dtypes: tuple[str, ...] = ()
    bias: Shape | None = None
    notes: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Any:
        return self.call.args[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.call.args.get(name, default)

    def role_value(self, role: str, default: Any = None) -> Any:
        param = self.call.operator.with_role(role)
        return self[param.name] if param else default

    def group_count(self, channels: int) -> int:
        """For suggesting a weight: a value that the framework would refuse counts as 1."""
        if "Depthwise" in self.name:
            return channels
        groups = self.role_value("groups", 1)
        return groups if is_integer(groups) and groups > 0 else 1

    @property
    def framework(self) -> Framework:
        return self.call.operator.framework

    @property
    def name(self) -> str:
        return self.call.operator.name

    @property
    def rank(self) -> int:
        return self.call.operator.rank or len(self.shape) - 2

    @property
    def dtype(self) -> str:
        return self.dtype_of(0)

    def dtype_of(self, tensor: int, default: str = "float32") -> str:
        return self.dtypes[min(tensor, len(self.dtypes) - 1)] if self.dtypes else default

    def on_axis(self, index: int) -> str:
        return f"on the {axis_words(self.rank)[index].name} axis"

    def quoted(self, name: str) -> str:
        return f"{name}={literal(self[name])[:60]}"

    def refusal(self, cause: str, fix: str, raises: str = "", plan: Plan | None = None) -> Error:
        raises = raises or self.framework.value_error
        verb = "returns" if raises.isupper() else "raises"
        message = f"{cause}, so {self.framework.name} {verb} {raises}. {fix}"
        if plan is None:
            return Error(message, raises)
        error = DrawableError(message, raises)
        # A window that does not fit is drawn as a dropped one.
        axes = tuple(a if a.count > 0 else replace(a, count=0, dropped=1) for a in plan.axes)
        error.plan = replace(plan, axes=axes, refused=True)
        return error

    def wrong_type(self, name: str, wanted: str, example: Any) -> Error:
        cause = f"{self.quoted(name)} is not {wanted}"
        return self.refusal(cause, f"Use {name}={literal(example)}.", self.framework.type_error)

    def integer(self, name: str, raises: str = "") -> int:
        value, least = self[name], self.call.operator.param(name).minimum
        if not is_integer(value):
            raise self.wrong_type(name, "an integer", least or 1)
        if least is not None and value < least:
            raise self.refusal(f"{name}={value} is below {least}", f"Use {name}={least}.", raises)
        return value

    def fill(self, name: str) -> float:
        """A constant to pad with, which must fit in the input's dtype."""
        value = self.get(name)
        if value is not None and not isinstance(value, int | float):
            raise self.wrong_type(name, "a number", 0)
        if not value or "int" not in self.dtype:
            return value or 0
        bounds = np.iinfo(self.dtype)
        if not bounds.min <= value <= bounds.max:
            fix = f"Use a value from {bounds.min} to {bounds.max}."
            raise self.refusal(f"{self.quoted(name)} does not fit in {self.dtype}", fix)
        return int(value)

    def flag(self, name: str) -> bool:
        value = self[name]
        if not isinstance(value, bool):
            raise self.wrong_type(name, "True or False", bool(value))
        return value

    def choice(self, name: str, raises: str = "", any_case: bool = False) -> Any:
        value, choices = self[name], self.call.operator.param(name).choices
        if any_case and isinstance(value, str):
            value = value.lower()
        if isinstance(value, float) or value not in choices:
            fix = f"Use {listed(map(literal, choices), 'or')}."
            hint = suggestion(value, map(str, choices)) if isinstance(value, str) else ""
            raise self.refusal(f"{self.quoted(name)} is not known", fix + hint, raises)
        return value

    def integers(self, name: str, lengths: Sequence[int], scalar: bool = True) -> Shape:
        """A sequence of one of the given lengths; a lone integer fills the last of them."""
        value, least = self[name], self.call.operator.param(name).minimum
        example = self.framework.sequence([max(least or 0, 1)] * lengths[-1])
        if scalar and is_integer(value):
            return (value,) * lengths[-1]
        if isinstance(value, float) and value.is_integer() and scalar:
            raise self.wrong_type(name, "an integer", int(value))
        if not is_integers(value) or (self.framework.tuples_only and isinstance(value, list)):
            kind = f"a {self.framework.sequence.__name__} of integers"
            raise self.wrong_type(name, f"an integer or {kind}" if scalar else kind, example)
        if len(value) not in lengths:
            wanted = listed(map(str, sorted(set(lengths))), "or")
            cause = f"{self.quoted(name)} has {counted(len(value), 'number')} instead of {wanted}"
            raise self.refusal(cause, f"Use {name}={literal(example)}.")
        return tuple(value)

    def per_axis(self, name: str, default: Shape | None = None, lone: bool = False) -> Shape:
        """One value for each axis. `default` stands for None; `lone` lets (3,) mean 3."""
        if default is not None and self[name] in (None, (), []):
            return default
        lengths = (1, self.rank) if lone else (self.rank,)
        values = self.integers(name, lengths, scalar=self.framework.broadcasts)
        values *= self.rank // len(values)
        for index, value in enumerate(values):
            self.at_least(name, value, index)
        return values

    def at_least(self, name: str, value: int, index: int) -> None:
        least = self.call.operator.param(name).minimum
        if least is not None and value < least:
            cause = f"{name}={value} {self.on_axis(index)} is below {least}"
            raise self.refusal(cause, f"Use {name}={least}.")

    def sides(self, name: str, scalar: bool = True) -> Pairs:
        flat = self.integers(name, (2 * self.rank,), scalar)
        pairs = self.call.operator.param(name).order.pairs(flat)
        for index, pair in enumerate(pairs):
            self.at_least(name, min(pair), index)
        return pairs

    def need_dimensions(self, *allowed: int, raises: str = "") -> None:
        if len(self.shape) in allowed:
            return
        size = min(allowed, key=lambda n: abs(n - len(self.shape)))
        example = ((1,) * size + self.shape)[-size:]
        cause = (
            f"{self.name} takes a {listed((f'{n}-D' for n in allowed), 'or')} input, "
            f"and {self.shape} is {len(self.shape)}-D"
        )
        fix = f"Use a shape such as {example}, or an operator of another rank."
        raise self.refusal(cause, fix, raises or self.framework.shape_error)

    def need_cells(self, sizes: Shape) -> None:
        if 0 in sizes:
            cause = f"The input {self.shape} has an empty axis other than the batch"
            raise self.refusal(cause, "Make that size at least 1.", self.framework.shape_error)

    def need_dtype(
        self, allowed: Sequence[str], raises: str = "", default: str = "float32"
    ) -> None:
        dtype = self.dtype_of(0, default)
        if dtype not in allowed:
            fix = f"Use {listed(allowed, 'or')}."
            cause = f"{self.name} is not defined for {dtype} here"
            raise self.refusal(cause, fix, raises or self.framework.type_error)

    def need_equal_dtypes(self, raises: str = "") -> None:
        if len(set(self.dtypes)) > 1:
            cause = f"The tensors mix {listed(dict.fromkeys(self.dtypes))}"
            fix = f"Give them all the dtype {self.dtype}."
            raise self.refusal(cause, fix, raises or self.framework.type_error)

    def weight_shape(self, may_be_empty: int | None = None) -> Shape:
        """The weight of a call that does not itself say what shape that has."""
        if self.weight is None:
            channels = self.shape[-self.rank - 1]
            share = channels // self.group_count(channels) if channels else 0
            kernel = self.role_value("kernel")
            example = (channels, share, *(kernel if is_integers(kernel) else (3,) * self.rank))
            raise Error(f"{self.name} needs the weight's shape. Give one, such as {example}.")
        empty = any(size == 0 and i != may_be_empty for i, size in enumerate(self.weight))
        if len(self.weight) != self.rank + 2 or empty:
            cause = f"The weight {self.weight} is not {self.rank + 2} sizes of at least 1"
            fix = "Give two channel sizes and a kernel size for each axis."
            raise self.refusal(cause, fix, self.framework.shape_error)
        return self.weight

    def need_weight(self, expected: Shape, raises: str = "") -> None:
        if self.weight not in (None, expected):
            cause = f"The weight is {self.weight}, but this layer's is {expected}"
            fix = f"Use {expected}, or leave the weight's shape out."
            raise self.refusal(cause, fix, raises or self.framework.shape_error)

    def need_divisible(self, what: str, channels: int, groups: int, raises: str = "") -> None:
        if channels % groups:
            cause = f"{groups} groups do not divide {what}={channels}"
            fix = f"Use 1 group, or {what}={(channels // groups + 1) * groups}."
            raise self.refusal(cause, fix, raises)

    def convolution(
        self, weight: Shape, channels: int, groups: int, transposed: bool, **options: Any
    ) -> Conv:
        """Check a weight against the input's channels and the bias."""
        raises = self.framework.shape_error
        first, second = permuted(weight, options.get("weight_order"))[:2]
        self.need_divisible("in_channels" if transposed else "out_channels", first, groups, raises)
        expected, filters = (first, second * groups) if transposed else (second * groups, first)
        if channels != expected:
            cause = (
                f"The weight {weight} with {counted(groups, 'group')} expects "
                f"{counted(expected, 'input channel')}, and the input has {channels}"
            )
            fix = f"Give the input {counted(expected, 'channel')}, or change the layer."
            raise self.refusal(cause, fix, raises)
        if self.bias not in (None, (filters,)):
            cause = f"The bias is {self.bias} for {counted(filters, 'output channel')}"
            raise self.refusal(cause, f"Use a bias of shape ({filters},).", raises)
        return Conv(channels, filters, weight, groups, transposed=transposed, **options)

    def need_output_padding_below(self, name: str, axes: Sequence[Axis], values: Shape) -> None:
        for index, (axis, value) in enumerate(zip(axes, values, strict=True)):
            if value >= (bound := max(axis.stride, axis.dilation)):
                cause = (
                    f"{name}={value} {self.on_axis(index)} is below neither "
                    f"the stride ({axis.stride}) nor the dilation ({axis.dilation})"
                )
                raise self.refusal(cause, f"Use {name}={bound - 1}.")

    def plan(self, sized: Sequence[Sized], reduction: Reduction, **options: Any) -> Plan:
        for each in sized:
            limits.KERNEL.check(each.axis.kernel)
            limits.OUTPUT_SIZE.check(each.axis.count)
        axes, steps = tuple(s.axis for s in sized), tuple(s.steps for s in sized)
        options = {"dtype": self.dtype, "steps": steps, "rule": sized[0].rule} | options
        return Plan(self.shape, axes, reduction, **options)

    def fitting(self, plan: Plan, fewest: int = 1, raises: str = "") -> Plan:
        """The plan, if every axis has at least `fewest` windows."""
        for index, axis in enumerate(plan.axes):
            if axis.count >= fewest:
                continue
            raises, where = raises or self.framework.shape_error, self.on_axis(index)
            if plan.transposed:
                cause = f"The crop {where} leaves an output size of {axis.count}"
                fix = f"Crop at least {counted(1 - axis.count, 'cell')} less there."
                raise self.refusal(cause, fix, raises)
            cause = (
                f"A window spans {counted(axis.span, 'cell')} {where}, "
                f"but the padded input has only {axis.padded}"
            )
            fix = f"Use an input size of {axis.length + axis.span - axis.padded} there"
            if axis.padded > 0:
                fix += f", or a kernel size of {(axis.padded - 1) // axis.dilation + 1}"
            raise self.refusal(cause, fix + ".", raises, plan)
        return plan


def axes_of(
    lengths: Shape, kernel: Shape, stride: Shape, dilation: Shape, pads: Pairs | None = None
) -> list[Axis]:
    rows = zip(lengths, kernel, stride, dilation, pads or [(0, 0)] * len(lengths), strict=True)
    return [Axis(n, k, s, d, low, high) for n, k, s, d, (low, high) in rows]


def both_sides(padding: Shape) -> Pairs:
    return [(pad, pad) for pad in padding]
