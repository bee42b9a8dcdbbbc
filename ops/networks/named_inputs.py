"""Tracing a model on a shape that names its axes, such as "N, 3, H, W"."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.layers import formula_text
from stridelens.ops.layers.formula_text import Formula
from stridelens.ops.reading.shapes import read_named

from .analysis import Analysis
from .retracing import Retrace
from .rules.advice import advised

# By the number of spatial axes: a second of audio, an image and a volume.
_USUAL_SIZES = {1: 16_000, 2: 224, 3: 64}
_ONLY_NUMBERS = "Where no formula is known to hold at every size, a shape has only its numbers."


def analysed(traced: Callable[[Shape | None], tuple[Network, Retrace]], given: Any) -> Analysis:
    """An axis that has only a name takes the model's own size, or else a usual one that works."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return Analysis(*traced(None))
    shape, names, unsized = read_named(given, lambda count: _USUAL_SIZES.get(count, 32))
    as_stated = None
    if unsized and len(set(names) - {""}) == sum(map(bool, names)):
        with suppress(Error):
            as_stated = traced(None)
    own = as_stated[0].input_shape if as_stated else None
    if own and len(own) == len(shape):
        shape = tuple(own[dim] if dim in unsized else n for dim, n in enumerate(shape))
    found = Analysis(*(as_stated if as_stated and shape == own else traced(shape)), names)
    if unsized and found.needs_fix and (working := advised(found.rule, unsized)):
        return Analysis(*traced(working), names)
    return found


def formula(analysis: Analysis) -> Formula | None:
    """That of the output. None without names, so that no plain trace makes the rule.

    It holds for inputs that work, and so it is no part of the answer for one that fails.
    """
    if not any(analysis.names) or analysis.network.failure:
        return None
    return Formula.of(analysis.rule.axes, analysis.rule.formulas)


def step_formula(analysis: Analysis, step: Step) -> Formula | None:
    if step.output_shape is None or step.name not in analysis.formulas:
        return None
    terms = analysis.rule.step_formulas[step.name]
    return Formula.of(analysis.rule.axes, terms, "Gives {output} when the model gets {input}")


def example(analysis: Analysis) -> str:
    """Which input the numbers are for, and whether a shape has nothing but numbers."""
    if not any(analysis.names) or analysis.network.is_rebuilt:
        return ""
    said = formula_text.example(analysis.rule.axes)
    if any(s.output_shape and s.name not in analysis.formulas for s in analysis.network.steps):
        return f"{said} {_ONLY_NUMBERS}"
    return said
