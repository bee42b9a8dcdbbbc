"""What a resize does, whatever its framework calls the arguments."""

import itertools
from collections.abc import Iterator

import numpy as np

from stridelens.ops.compute.reductions.average import Average
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.placed_axes import AdaptiveAxis, ResizeAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import layout
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, Param, is_integers

_OUTPUTS_COMPARED = 256


def scales(request: Request) -> tuple[float, ...] | None:
    """The scale of each spatial axis, if the call gives scales."""
    given, rank = request.role_value("scale_factor"), layout.rank_of(request)
    if not isinstance(given, tuple | list):
        return None if given is None else (given,) * rank
    if is_integers(axes := request.role_value("axes")):
        by_dim = {axis % len(request.shape): each for axis, each in zip(axes, given, strict=False)}
        return tuple(by_dim.get(dim, 1) for dim in layout.dims_of(request).spatial)
    return tuple(given[-rank:])


def method(plan: Plan | None) -> str:
    """An adaptive average pool is the method "area". Any other layer has none."""
    axis = plan.axes[-1] if plan else None
    if isinstance(axis, ResizeAxis):
        return axis.method
    averages = plan and "size" in plan.arguments and isinstance(plan.reduction, Average)
    return "area" if averages and isinstance(axis, AdaptiveAxis) else ""


def placing_params(request: Request) -> list[Param]:
    """Those that move the sampling points, such as align_corners."""
    return [param for param in params_of(request) if not param.role]


def params_of(request: Request) -> list[Param]:
    """A resize's method, and the choices that move its sampling points."""
    own = request.operator.params if request.operator.with_role("scale_factor") else ()
    return [param for param in own if param.kind is Kind.CHOICE and param.role in ("", "method")]


def with_each_method(request: Request) -> list[Request]:
    param = request.operator.with_role("method")
    return [request.changed(**{param.name: name}) for name in param.choices] if param else []


def with_each_placing(request: Request) -> Iterator[Request]:
    """The fewest changes first. PyTorch's nearest-exact is a placing that is named as a method."""
    params = params_of(request)
    names = [param.name for param in params]
    every = (
        dict(zip(names, v, strict=True)) for v in itertools.product(*(p.choices for p in params))
    )
    for args in sorted(every, key=lambda args: sum(request[n] != args[n] for n in names)):
        yield request.changed(**args)


def _points(axis: ResizeAxis) -> Array:
    """Where outputs take their values: a nearest one on a cell, and a linear one in the input."""
    outputs = np.linspace(0, axis.count - 1, min(axis.count, _OUTPUTS_COMPARED)).astype(int)
    return np.asarray((axis.positions(outputs) * axis.weights(outputs)).sum(axis=1))


def sample_alike(one: Plan, other: Plan) -> bool:
    """Whether two resizes of one size read the same places, on the last axes that both have."""
    return all(
        np.allclose(_points(a), _points(b), rtol=1e-6, atol=1e-4)
        for a, b in zip(one.axes[::-1], other.axes[::-1], strict=False)
        if isinstance(a, ResizeAxis) and isinstance(b, ResizeAxis)
    )
