"""What is different between a layer's result and another, and why."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from stridelens.ops.base.wording import by, capital, number
from stridelens.ops.compute import formats, kernels
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.samples import Given
from stridelens.ops.dialects.torch import TORCH
from stridelens.ops.dialects.unsupported import Unsupported
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan, permuted, reordered
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.operators.signature import Kind, literal
from stridelens.ops.porting.operations import operation_of

from . import closeness, search
from .attempt import Attempt
from .closeness import Tolerance

_NO_CAUSE = "No known cause reproduces your whole tensor."


@dataclass(frozen=True, eq=False)
class Verdict:
    """The result of a diff: whether two outputs agree, and if not, the likely mistake.

    `expected` and `actual` are planes; `actual` is None if its shape cannot be read as such.

    `cause` is empty where none was found. `differing` marks cells among those that both have.
    """

    layer: Layer
    expected: Array
    actual: Array | None
    same: bool
    cause: str = ""
    details: tuple[str, ...] = ()
    reproduce: Callable[[], tuple[str, ...]] = tuple
    differing: Array = field(default_factory=lambda: np.zeros((0, 0, 0), bool))

    @cached_property
    def calls(self) -> tuple[str, ...]:
        """PyTorch's calls for the other result. Finding them costs more than finding the cause."""
        return self.reproduce()

    @property
    def headline(self) -> str:
        if self.cause:
            return f"{capital(self.cause)}."
        return "The results are the same." if self.same else _NO_CAUSE

    @property
    def summary(self) -> str:
        return " ".join([self.headline, *self.details, *self.layer.request.notes])


def _on_planes(plan: Plan, given: Given) -> Attempt:
    rule, weight = plan.reduction, given.weight
    if isinstance(rule, Conv) and weight is not None:
        weight = reordered(weight, rule.weight_order)
        plain = {name: value for name, value in vars(rule).items() if name != "parts"}
        rule = replace(
            Conv(**plain), weight_shape=weight.shape, weight_order=None, bias=given.bias is not None
        )
    x = plan.to_planes(given.x)
    return Attempt(
        replace(plan, input_shape=x.shape, order=None, reduction=rule), x, weight, given.bias
    )


def as_planes(plan: Plan, other: Array) -> Array | None:
    """A result in the caller's layout, perhaps with other spatial sizes, or flat, or squeezed."""
    wanted = plan.output_shape
    squeezed = [tuple(n for n in shape if n != 1) for shape in (other.shape, wanted)]
    flat = other.size == math.prod(wanted) and other.ndim < len(wanted)
    if squeezed[0] == squeezed[1] and other.ndim != len(wanted):
        return plan.output_planes(other.reshape(wanted))
    if other.shape == wanted or (flat and (other.ndim == 1 or other.shape[-1] == wanted[-1])):
        return plan.output_planes(other.reshape(wanted))
    if plan.squeezed or plan.reduction.columns:
        return None
    if other.ndim == plan.rank and plan.batch * plan.out_channels == 1:
        return other[None, None]
    if other.ndim != len(wanted):
        return None
    ordered = reordered(other, plan.order)
    if ordered.shape[: -plan.rank] != permuted(wanted, plan.order)[: -plan.rank]:
        return None
    return ordered.reshape(plan.batch, plan.out_channels, *ordered.shape[-plan.rank :])


def _own_call(layer: Layer) -> tuple[str, ...]:
    return (str(layer.request.call),) if layer.request.framework is TORCH else ()


def _calls(attempt: Attempt, layer: Layer) -> tuple[str, ...]:
    if operation_of(layer.plan):
        with contextlib.suppress(Unsupported):
            return tuple(attempt.calls(layer.request)) or ("F.pad(x, (0, 0))",)
    return _own_call(layer)


def _other_settings(layer: Layer) -> Iterator[tuple[Layer, str]]:
    """The call with one switch or choice changed."""
    for param in layer.request.operator.params:
        values = (False, True) if param.kind is Kind.FLAG else param.choices
        for value in values if param.role != "layout" else ():
            request = layer.request.changed(**{param.name: value})
            if value != layer.request[param.name] and (plan := accepted(request)):
                yield Layer(request, plan), f"you compute it as with {param.name}={literal(value)}"


def _uncovered(found: Verdict, given: Given, tolerance: Tolerance) -> Verdict:
    for layer, clause in _other_settings(found.layer):
        result = layer.plan.output_planes(kernels.values_of(kernels.run(layer.plan, *given)))
        if (
            found.actual is not None
            and result.shape == found.actual.shape
            and tolerance.accepts(result, found.actual)
        ):
            return replace(found, cause=clause, reproduce=partial(_own_call, layer))
    name = found.layer.request.name
    remark = f"Only {name}'s own settings were tried: the search for causes is not covered for it."
    return replace(found, details=(*found.details, remark))


def _misshapen(
    layer: Layer, expected: Array, other: Array, tolerance: Tolerance, base: Attempt
) -> Verdict:
    plan, name = layer.plan, layer.request.framework.name
    detail = f"Your output is {other.shape}, and {name}'s {plan.output_shape}."
    if other.ndim == expected.ndim:
        is_last = plan.order is not None
        moved = other if is_last else np.moveaxis(other, -1, 1)
        if moved.shape == expected.shape and tolerance.accepts(expected, moved):
            calls = (*_calls(base, layer), *(() if is_last else ("x.movedim(1, -1)",)))
            cause = (
                f"your values are right, but your channels come {'first' if is_last else 'last'}"
            )
            return Verdict(layer, expected, None, False, cause, (detail,), lambda: calls)
    return Verdict(
        layer, expected, None, False, "", (detail, "Its batch size or its channels differ.")
    )


def _gap(expected: Array, actual: Array) -> str:
    with np.errstate(invalid="ignore"):
        gaps = np.abs(expected.astype(np.float64) - actual.astype(np.float64))
    return number(float(gaps[np.isfinite(gaps)].max(initial=0)), 2)


def _common(expected: Array, actual: Array) -> tuple[slice, ...]:
    return tuple(slice(min(pair)) for pair in zip(expected.shape, actual.shape, strict=True))


def _located(found: Verdict, tolerance: Tolerance) -> Verdict:
    plan, expected, actual = found.layer.plan, found.expected, found.actual
    assert actual is not None
    both = _common(expected, actual)
    differing = tolerance.differing(expected[both], actual[both])
    if actual.shape == expected.shape:
        where = closeness.whereabouts(plan, expected, actual, differing)
        return replace(found, differing=differing, details=(where,))
    count = np.count_nonzero(differing)
    cells = (
        f"{count:,} of the {differing.size:,} cells that both have differ"
        if count
        else "the cells that both have are equal"
    )
    name = found.layer.request.framework.name
    detail = (
        f"Your output has {by(actual.shape[2:])} cells and {name}'s {by(plan.counts)}; {cells}."
    )
    return replace(found, differing=differing, details=(detail,))


def judge(layer: Layer, given: Given, other: Array, hint: Plan | None = None) -> Verdict:
    """`given` has the plan's shapes and dtypes. `other` is in the caller's layout."""
    plan = layer.plan
    expected = plan.output_planes(kernels.values_of(kernels.run(plan, *given)))
    formats_used = (
        plan.output_dtype,
        other.dtype.name if not formats.is_integer(other.dtype.name) else plan.output_dtype,
    )
    strict = max((Tolerance.of(name, expected) for name in formats_used), key=lambda t: t.rtol)
    if formats.is_integer(plan.output_dtype):
        strict = Tolerance(0, 0)
    base, actual = (
        _on_planes(plan, given) if operation_of(plan) else Attempt(plan, given.x),
        as_planes(plan, other),
    )
    if actual is None or not actual.size or not expected.size:
        if other.shape == plan.output_shape:
            return Verdict(layer, expected, actual, True)
        return _misshapen(layer, expected, other, strict, base)
    alike = actual.shape == expected.shape
    if alike and strict.accepts(expected, actual):
        exact = not ((expected != actual) & (expected == expected)).any()
        details = (
            () if exact else (f"They differ only by rounding, by up to {_gap(expected, actual)}.",)
        )
        return Verdict(layer, expected, actual, True, "", details, partial(_calls, base, layer))
    found = _located(Verdict(layer, expected, actual, False), strict)
    narrower = [
        (name, tolerance)
        for name in closeness.NARROW_FORMATS
        if strict.rtol and (tolerance := Tolerance.of(name, expected)).rtol > strict.rtol
    ]
    loose = narrower[-1][1] if narrower else strict
    match, planes = None, found.differing.reshape(*found.differing.shape[:2], -1).any(axis=2)
    plane = tuple(map(int, np.unravel_index(planes.argmax(), planes.shape)))
    if operation_of(plan):
        match = search.find(
            base, plan, actual, layer.request.framework.name, hint, (strict, loose), plane
        )
    rounded = next(
        (name for name, each in narrower if alike and each.accepts(expected, actual)), None
    )
    if rounded and (match is None or match[1]):
        cause = f"only rounding: your values agree to about the precision of {rounded}"
        return replace(found, cause=cause, reproduce=partial(_calls, base, layer))
    if match:
        cause = ", and ".join(match[0].clauses) + (", apart from some rounding" if match[1] else "")
        return replace(found, cause=cause, reproduce=partial(_calls, match[0], layer))
    return found if operation_of(plan) else _uncovered(found, given, strict)
