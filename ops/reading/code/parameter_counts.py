"""Which of a text's models and layers the total of parameters covers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from stridelens.ops.graph.costs import CostItem, ParameterCount, total, unseen
from stridelens.ops.graph.steps import Network
from stridelens.ops.interpreter.values import Object
from stridelens.ops.libraries.keras import weights
from stridelens.ops.libraries.keras.layers import LAYER
from stridelens.ops.libraries.torch import parameters
from stridelens.ops.libraries.tracer import Tracer

from .printed_models import is_printout

_FREEZES = re.compile(r"\.requires_grad(\s*=[^=]|_\()")
_HIDDEN_COSTS = (
    "The costs cover the printed layers: print() shows no bare nn.Parameter, no tied weights and "
    "no product in forward()."
)


def _of_printout(network: Network, lines: Sequence[str]) -> Network:
    if any(step.assumed for step in network.steps):
        network = replace(network, cost_note=_HIDDEN_COSTS)
    has_attention = any("MultiheadAttention(" in line for line in lines)
    for step in network.steps:
        if has_attention and step.module.endswith("out_proj"):  # all that print() shows of it
            step.costs += (CostItem(None, None, None),)
        elif step.place.line and "Parametrized" in lines[step.place.line - 1]:
            step.costs += (CostItem(None),)
    return network


def _count(models: list[Object], loose: list[CostItem], invalid: Collection[int]) -> ParameterCount:
    """`loose` are the items of the steps outside these models."""
    items = list(loose)
    try:
        for model in models:
            is_keras = LAYER in model.cls.mro
            items += weights.held_by(model) if is_keras else parameters.held_by(model, invalid)
    except parameters.Uncountable as name:
        return ParameterCount(None, f"the text does not show all that {name} holds")
    number = total(unseen(items, set())).parameters
    return ParameterCount(number, "the size of a weight is not known" * (number is None))


def with_parameters(
    network: Network, tracer: Tracer, steps: Collection[int] | None, chosen: Any
) -> Network:
    """`steps` are its places in the tracer's graph. `chosen` is its model, or what built that."""
    if not tracer.source.statements and is_printout(tracer.source.text):
        return _of_printout(network, tracer.source.parsed)
    if network.framework == "MindSpore" and _FREEZES.search(tracer.source.text):
        reason = "the text sets requires_grad, and only trainable parameters count"
        return replace(network, count_parameters=partial(ParameterCount, None, reason))
    if network.failure and not network.failure.inputs:  # the model cannot even be built
        return network
    kept = range(len(tracer.graph.steps)) if steps is None else steps
    runs = [run for run in tracer.runs if run.start < run.end and run.start in kept]
    models = [run.model for run in runs]
    models += [each for each in tracer.modules if each is chosen or each.cls is chosen][-1:]
    if not models:
        return network
    # Keras tracks every layer that a model calls, and PyTorch only those that are registered.
    spans = (range(run.start, run.end) for run in runs if LAYER not in run.model.cls.mro)
    outside = set(kept).difference(*spans)
    loose = [item for index in outside for item in tracer.graph.steps[index].costs]
    return replace(network, count_parameters=partial(_count, models, loose, tracer.invalid))
