"""What is different between a layer's result and another, and why."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from stridelens.ops.base.wording import by, capital, number
from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.samples import Given
from stridelens.ops.dialects.unsupported import Unsupported
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan, permuted, reordered
from stridelens.ops.layers.layer import Layer
from stridelens.ops.porting.operations import operation_of

from . import closeness, fitted, rounding, search
from .attempt import Attempt
from .reference import Reference
from .rounding import Fit, Rounding
from .torch_calls import calls_of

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


def _base(layer: Layer, given: Given) -> Attempt:
    """The attempt with no mistake in it."""
    plan, rule, weight = layer.plan, layer.plan.reduction, given.weight
    if not operation_of(plan):
        return Attempt(layer.request, plan, *given)
    if isinstance(rule, Conv) and weight is not None:
        weight = reordered(weight, rule.weight_order)
        plain = {name: value for name, value in vars(rule).items() if name != "parts"}
        rule = replace(
            Conv(**plain), weight_shape=weight.shape, weight_order=None, bias=given.bias is not None
        )
    x = plan.to_planes(given.x)
    on_planes = replace(plan, input_shape=x.shape, order=None, reduction=rule, squeezed=False)
    return Attempt(layer.request, on_planes, x, weight, given.bias)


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


def _calls(attempt: Attempt, last: tuple[str, ...] = ()) -> tuple[str, ...]:
    try:
        return (*calls_of(attempt), *last) or ("F.pad(x, (0, 0))",)
    except Unsupported:
        return ()


def _misshapen(layer: Layer, base: Attempt, expected: Array, other: Array) -> Verdict:
    plan, name = layer.plan, layer.request.framework.name
    detail = f"Your output is {other.shape}, and {name}'s {plan.output_shape}."
    if other.ndim == expected.ndim:
        is_last = plan.order is not None
        moved = other if is_last else np.moveaxis(other, -1, 1)
        if Reference(base).first_to_give(moved, rounding.declared(plan, other)):
            calls = partial(_calls, base, () if is_last else ("x.movedim(1, -1)",))
            cause = (
                f"your values are right, but your channels come {'first' if is_last else 'last'}"
            )
            return Verdict(layer, expected, None, False, cause, (detail,), calls)
    return Verdict(
        layer, expected, None, False, "", (detail, "Its batch size or its channels differ.")
    )


def _same(found: Verdict, base: Attempt) -> Verdict:
    assert found.actual is not None
    gaps = np.abs(found.expected.astype(np.float64) - found.actual.astype(np.float64))
    gap = float(gaps.max(initial=0, where=np.isfinite(gaps)))
    details = (f"They differ by up to {number(gap, 2)}, which is within rounding.",) if gap else ()
    return replace(found, same=True, details=details, reproduce=partial(_calls, base))


def _located(found: Verdict, reference: Reference) -> Verdict:
    plan, expected, actual = found.layer.plan, found.expected, found.actual
    assert actual is not None
    declared = rounding.declared(plan, actual)
    differing = reference.misses(declared[-1], actual)
    if actual.shape == expected.shape:
        differing = differing if differing.any() else reference.misses(declared[0], actual)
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


def _blamed(
    found: Verdict,
    base: Attempt,
    right: Reference,
    hint: Plan | None,
    roundings: list[Rounding],
    own_fit: Fit,
) -> Verdict | None:
    """With a mistake that explains the result better than `own_fit`, the right kernel's, if any."""
    plan, actual = found.layer.plan, found.actual
    assert actual is not None
    planes = found.differing.reshape(*found.differing.shape[:2], -1).any(axis=2)
    plane = tuple(map(int, np.unravel_index(planes.argmax(), planes.shape)))
    screen = search.screen_for(roundings, actual)
    finder = search.Search(right, actual, screen, plane)
    guesses = partial(search.guesses, base, plan, actual, hint, screen)
    tighter = [each for each in roundings if each.fit < own_fit]
    match = finder.best(guesses(), tighter)
    # Where rounding is enough, a fitted number would only soak it up.
    if not match and own_fit is Fit.UNSURE:
        match = finder.best(fitted.mistakes(base, found.expected, actual, screen), tighter)
    if not match:
        return None
    remarks = []
    if not match.rounding.declared:
        remarks.append(f"The rest of the difference is explained by {match.rounding.words}.")
    if rival := finder.rival(guesses(pairs=False), match):
        remarks.append(
            f"Another mistake gives the same values for this input: {rival.attempt.cause}."
        )
    return replace(
        found,
        cause=match.attempt.cause,
        details=(*remarks, *found.details),
        # The calls have no rounding but that of the tensors' dtype.
        reproduce=partial(_calls, match.attempt) if match.rounding.declared else tuple,
    )


def _unexplained(found: Verdict, base: Attempt, unsure: Rounding | None) -> Verdict:
    layer, remarks = found.layer, []
    if unsure:
        remarks.append(
            f"The differences are small enough to come from adding up in {unsure.result}, but a "
            "small mistake would look the same. A wider dtype would tell them apart."
        )
    if layer.plan.filters and layer.plan.filters.bias and base.bias is None:
        remarks.append("No bias was given, so it counts as zero.")
    if not operation_of(layer.plan):
        remarks.append(
            f"Only {layer.request.name}'s own settings were tried: "
            "the search for causes is not covered for it."
        )
    return replace(found, details=(*found.details, *remarks))


# NaN and infinity are values like any other here.
@np.errstate(all="ignore")
def judge(layer: Layer, given: Given, other: Array, hint: Plan | None = None) -> Verdict:
    """`given` has the plan's shapes and dtypes. `other` is in the caller's layout."""
    plan, base, actual = layer.plan, _base(layer, given), as_planes(layer.plan, other)
    reference, declared = Reference(base), rounding.declared(plan, other)
    expected = formats.cast(reference.values(declared[0]), plan.output_dtype)
    if actual is None or not actual.size or not expected.size:
        if other.shape == plan.output_shape:
            return Verdict(layer, expected, actual, True)
        return _misshapen(layer, base, expected, other)
    found = Verdict(layer, expected, actual, False)
    is_equal = np.array_equal(expected, actual)
    if is_equal or reference.first_to_give(actual, (r for r in declared if r.fit is Fit.DECLARED)):
        return _same(found, base)
    roundings = rounding.candidates(plan, actual)
    own = None if reference.is_far_from(actual) else reference.first_to_give(actual, roundings)
    own_fit, located = own.fit if own else Fit.UNSURE, _located(found, reference)
    if blamed := _blamed(located, base, reference, hint, roundings, own_fit):
        return blamed
    if own is None or own_fit is Fit.UNSURE:
        return _unexplained(located, base, own)
    if reference.first_to_give(actual, (r for r in roundings if r.declared and r.fit < Fit.UNSURE)):
        found = _same(found, base)
    else:
        found = replace(located, cause=f"only rounding: {own.words} explains every value")
    if own.is_narrow and own_fit is Fit.STEPS:
        caveat = (
            f"That assumes that intermediate results are rounded to {own.result} too, which "
            f"could hide a mistake of about {number(100 * reference.hidden_error(own), 1)}%. "
            "Run your kernel in float32 to rule one out."
        )
        return replace(found, details=(*found.details, caveat))
    return found
