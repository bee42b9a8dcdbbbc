"""Mistakes that change only the windows at the edges of the input."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from stridelens.ops.base.wording import FLT_MAX, axis_words, listed, number
from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.compute.reductions.maximum import Max
from stridelens.ops.compute.reductions.padding import Pad
from stridelens.ops.geometry.axis import Array, Axis, PadMode
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.signature import SideOrder
from stridelens.ops.porting.equivalence import has_empty_windows

from .arithmetic import reducing
from .attempt import Attempt, Stage

_MODES: dict[PadMode, str] = {
    "constant": "zeros",
    "replicate": "copies of the edge",
    "reflect": "a reflection",
    "symmetric": "a reflection that repeats the edge",
    "circular": "cells from the other side",
}
_RULES = {
    "padded": "you count the padding",
    "kernel": "you count the whole kernel",
    "input": "you count only input cells",
}


def _reaches_out(axis: Axis) -> bool:
    return axis.low > 0 or axis.end(axis.count - 1) >= axis.length


def _divisors_at_an_edge(plan: Plan, rules: tuple[Average, Average]) -> tuple[int, ...] | None:
    """Each rule's divisor for the first or the last window, wherever they differ."""
    for end in (0, 1):
        corner = [(axis, np.array([end * (axis.count - 1)])) for axis in plan.axes]
        found = tuple(math.prod(int(rule.axis_divisors(*at)[0]) for at in corner) for rule in rules)
        if found[0] != found[1]:
            return found
    return None


def _other_divisors(base: Attempt, own: Average, framework: str) -> Iterator[Attempt]:
    for name in ("padded", "input", "kernel") if isinstance(own.divisor, str) else ():
        other = Average(name)
        if pair := _divisors_at_an_edge(base.plan, (other, own)):
            clause = f"you divide by {pair[0]} at the edge, and {framework} by {pair[1]}"
            yield reducing(base, f"{clause} ({_RULES[name]})", other)


def _other_modes(base: Attempt, own: str) -> Iterator[Attempt]:
    plan = base.plan
    for mode, words in _MODES.items():
        if mode != plan.axes[0].pad_mode and min(min(a.low, a.high) for a in plan.axes) >= 0:
            axes = tuple(
                replace(a, pad_mode=mode, crop_first=False, high=a.high + a.overhang)
                for a in plan.axes
            )
            fill = 0 if plan.reduction.pools else None
            yield base.blaming(
                f"you pad with {words}, not {own}", plan=replace(plan, axes=axes), fill=fill
            )


def _skipping(base: Attempt, dims: tuple[int, ...], first: bool) -> Attempt:
    """The first or the last cell of these axes is cut off, and padding takes its place."""
    plan, cut = base.plan, slice(1, None) if first else slice(-1)
    axes = tuple(
        replace(a, length=a.length - 1, low=a.low + first, high=a.high + (not first))
        if dim in dims
        else a
        for dim, a in enumerate(plan.axes)
    )
    x = base.x[..., *(cut if dim in dims else slice(None) for dim in range(plan.rank))]
    index = ", ".join(("1:" if first else ":-1") if d in dims else ":" for d in range(plan.rank))
    cells = listed(axis_words(plan.rank)[dim].cell for dim in dims)
    clause = (
        f"you skip the input's first {cells}, as with a bounds check of > 0 in place of >= 0"
        if first
        else f"you skip the input's last {cells}, as with a bounds check of < n - 1 in place of < n"
    )
    return base.blaming(
        clause,
        plan=replace(plan, axes=axes, input_shape=x.shape),
        x=x,
        before=(*base.before, f"x[..., {index}]"),
    )


def bounds_checks(base: Attempt) -> Iterator[Attempt]:
    """A test for the padding that is off by one, on one axis or on all."""
    plan = base.plan
    if plan.transposed or plan.axes[0].pad_mode != "constant":
        return
    long = tuple(dim for dim, axis in enumerate(plan.axes) if axis.length > 1)
    for first in (True, False):
        for dims in dict.fromkeys((*((dim,) for dim in long), long)) if long else ():
            yield _skipping(base, dims, first)


def _appended_zeros(base: Attempt) -> Attempt:
    axes = base.plan.axes
    kept = [axis.count - axis.output_padding for axis in axes]
    pairs = [(0, axis.output_padding) for axis in axes]

    def zeroed(y: Array) -> Array:
        return np.pad(y[tuple(map(slice, (None, None, *kept)))], [(0, 0), (0, 0), *pairs])

    index = ", ".join(f":{count}" for count in kept)
    text = f"F.pad(x[..., {index}], {SideOrder.LAST_AXIS_FIRST.written(pairs)})"
    clause = "your output_padding appends zeros, as MindSpore's Conv2dTranspose does"
    return base.blaming(clause, after=(*base.after, Stage(zeroed, text, cellwise=False)))


def mistakes(base: Attempt, framework: str) -> Iterator[Attempt]:
    plan, rule = base.plan, base.plan.reduction
    if plan.transposed and any(axis.output_padding for axis in plan.axes):
        yield _appended_zeros(base)
    if plan.transposed or not any(map(_reaches_out, plan.axes)):
        return
    own = _MODES[plan.axes[0].pad_mode]
    if isinstance(rule, Max):
        own = "−∞"
        yield base.blaming("you pad with 0, not −∞", fill=0)
        if has_empty_windows(plan) and not formats.is_integer(plan.dtype):
            for value in (-FLT_MAX, 0.0):
                text = f'x.nan_to_num(float("nan"), float("inf"), {value})'
                stage = Stage(partial(np.nan_to_num, nan=np.nan, posinf=np.inf, neginf=value), text)
                clause = f"a window that reads no input gives you {number(value)}, not −∞"
                yield base.blaming(clause, after=(*base.after, stage))
    elif isinstance(rule, Average):
        yield from _other_divisors(base, rule, framework)
    elif isinstance(rule, Pad) and rule.value and plan.axes[0].pad_mode == "constant":
        own = number(rule.value)
        yield reducing(base, f"you pad with 0, not {own}", Pad(0))
    yield from _other_modes(base, own)
