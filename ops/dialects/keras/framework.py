"""Keras as a framework, and how one of its layers is declared."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.compute.formats import FLOATS, known_dtype
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import params
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.invalid_calls import InvalidCall, quoted
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import (
    Kind,
    Param,
)

RANKS = (1, 2, 3)
_POLICIES = {**{name: name for name in FLOATS}, **{f"mixed_{name}": name for name in FLOATS[2:]}}
_ENDING = (
    Param("dtype", Kind.OTHER, None, "What floats are cast to; None means float32."),
    *params.ignored("name", "trainable", "input_shape", "batch_input_shape", "autocast"),
    replace(params.APPLIED_INPUT, aliases=("x", "inputs")),
)


KERAS = Framework("Keras", type_error="ValueError", keyword_error="ValueError", channels_last=True)


def _cast_first(lower: Callable[[Request], Plan], request: Request) -> Plan:
    """A layer casts any float input to the dtype of its own policy."""
    plan, policy = lower(request), str(request["dtype"] or "float32")
    if request.dtype not in FLOATS:
        return plan
    if (own := _POLICIES.get(known_dtype(policy) or policy)) is None:
        cause = f"{quoted(request, 'dtype')} is not covered for a float input"
        raise InvalidCall(request, cause, None, (Fix(request.changed(dtype=None)),))
    if own == request.dtype:
        return plan
    note = f'The layer casts {request.dtype} to {own} first. dtype="{request.dtype}" would keep it.'
    return replace(plan, dtype=own, notes=(*plan.notes, note))


def layer(
    name: str,
    family: str,
    own: tuple[Param, ...],
    lower: Callable[[Request], Plan],
    rank: int,
    *aliases: str,
    **traits: Any,
) -> Operator:
    """`name` and `aliases` hold a {} where the rank goes."""
    first, *others = (each.format(rank) for each in (name, *aliases))
    signature = (*own, *_ENDING)
    return Operator(
        f"keras.layers.{first}",
        KERAS,
        family,
        signature,
        partial(_cast_first, lower),
        rank,
        tuple(others),
        **traits,
    )
