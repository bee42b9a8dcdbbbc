"""Keras as a framework, and how one of its layers is declared."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import params
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import (
    Param,
)

RANKS = (1, 2, 3)
_ENDING = (
    *params.ignored("name", "dtype", "trainable", "input_shape", "batch_input_shape"),
    replace(params.APPLIED_INPUT, aliases=("x", "inputs")),
)


def _snippet(request: Request, plan: Plan) -> str:
    call = request.call
    return (
        "import keras\n\n"
        f'x = keras.ops.ones({plan.input_shape}, "{plan.dtype}")\n'
        f"y = {call}{'' if call.operator.functional else '(x)'}\n"
        f"print(y.shape)  # {plan.output_shape}"
    )


KERAS = Framework(
    "Keras", _snippet, type_error="ValueError", keyword_error="ValueError", channels_last=True
)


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
        f"keras.layers.{first}", KERAS, family, signature, lower, rank, tuple(others), **traits
    )
