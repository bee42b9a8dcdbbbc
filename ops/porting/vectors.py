"""Test vectors for someone else's compiler: the smallest cases of each edge."""

import itertools
import json
import math
from collections.abc import Callable, Iterator
from typing import Any

from stridelens.ops import dialects
from stridelens.ops.compute import kernels
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Array, Axis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import editing
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind

FORMAT = 1
_CASES_OF_EACH_EDGE = 3
_RANGES = {
    "kernel": (1, 2, 3, 4),
    "stride": (1, 2, 3),
    "padding": (0, 1, 2),
    "dilation": (1, 2, 3),
    "output_padding": (0, 1),
}
_SIZES = range(1, 6)
_VARIED_OPTIONS = ("ceil_mode", "count_include_pad", "pad_mode", "transposed")


def _pads_only(plan: Plan) -> bool:
    return not plan.reduction.slides


EDGES: dict[str, Callable[[Plan, Axis], object]] = {
    "plain": lambda plan, axis: axis.count > 1 and (axis.kernel > 1 or _pads_only(plan)),
    "dropped-window": lambda _, axis: axis.dropped and not axis.high,
    "dropped-window-in-padding": lambda _, axis: axis.dropped and axis.high,
    "overhang": lambda _, axis: axis.overhang and axis.count > 1,
    "overhang-after-padding": lambda _, axis: axis.overhang and axis.high and axis.count > 1,
    "window-with-no-input": lambda plan, axis: (
        not _pads_only(plan) and coverage.empty_windows(axis)
    ),
    "unread-tail": lambda _, axis: axis.kernel > 1 and axis.end(axis.count - 1) < axis.extent - 1,
    "uneven-same": lambda plan, axis: (
        plan.rule == "same" and axis.low != axis.high and axis.length > 1
    ),
    "uneven-crop": lambda plan, axis: plan.transposed and axis.low != axis.high and axis.length > 1,
    "uneven-pads": lambda plan, axis: _pads_only(plan) and 0 < axis.low != axis.high >= 0,
    "crop": lambda plan, axis: _pads_only(plan) and min(axis.low, axis.high) < 0,
    "copied-padding": lambda _, axis: (
        axis.pad_mode != "constant" and axis.low > 0 and axis.length > 2
    ),
}


def find_operator(name: str) -> Operator:
    found = dialects.candidates(name.strip()) or dialects.candidates(f"{name.strip()}2d")
    if not found:
        raise dialects.unknown_operator([name])
    return found[0]


def _option_settings(operator: Operator) -> Iterator[dict[str, Any]]:
    settings = {}
    for param in operator.params:
        if param.role in _VARIED_OPTIONS or (param.name == "mode" and param.choices):
            settings[param.name] = param.choices or tuple(map(type(param.default), (0, 1)))
        elif param.kind is Kind.PER_AXIS and param.choices:
            settings[param.name] = (param.default, "same")
    for values in itertools.product(*settings.values()):
        yield dict(zip(settings, values, strict=True))


def _with_uneven_pads(request: Request) -> Iterator[Request]:
    """Pads that differ by side and by axis catch an argument read in the wrong order."""
    yield request
    param = request.operator.with_role("padding")
    if param and not changes.role_values(request, "kernel"):
        pairs = changes.sides(request, param)
        yield changes.with_sides(
            request, param, [(low + 1, i) for i, (low, _) in enumerate(pairs[::-1])][::-1]
        )
        yield changes.with_sides(request, param, [(low, -1) for low, _ in pairs])


def _small_requests(operator: Operator) -> Iterator[Request]:
    """Every small setting, the same on all axes, in order of size."""
    start = editing.starter(operator, 2)
    rank, spatial = layout.rank_of(start), layout.dims_of(start).spatial
    roles = [role for role in _RANGES if changes.role_values(start, role)]
    settings = itertools.product(_SIZES, *(_RANGES[role] for role in roles))
    for size, *values in sorted(settings, key=sum):
        request = start
        for dim in spatial:
            request = changes.with_size(request, dim, size)
        for role, value in zip(roles, values, strict=True):
            request = changes.with_role(request, role, (value,) * rank)
        for changed, options in itertools.product(
            _with_uneven_pads(request), _option_settings(operator)
        ):
            for name, value in options.items():
                if value != operator.param(name).default:
                    changed = changes.with_arg(changed, operator.param(name), value)
            yield changed


def json_values(array: Array) -> Any:
    """Nested lists in which NaN and the infinities are strings, because JSON lacks them."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        return value if math.isfinite(value) else str(value)

    return plain(array.tolist())


def _vector(edge: str, layer: Layer, seed: int) -> dict[str, Any]:
    plan = layer.plan
    x, weight, bias, _ = Tensors(plan, "random", "random", seed).whole()
    result = kernels.values_of(kernels.run(plan, x, weight, bias))
    vector = {
        "format": FORMAT,
        "edge": edge,
        "call": str(layer.request.call),
        "dtype": plan.dtype,
        "shape": plan.input_shape,
        "input": json_values(x.ravel()),
        "output_shape": plan.output_shape,
        "output": json_values(result.ravel()),
        "dropped": [axis.dropped for axis in plan.axes],
    }
    if weight is not None:
        vector |= {"weight_shape": weight.shape, "weight": json_values(weight.ravel())}
    return vector | ({} if bias is None else {"bias": json_values(bias)})


def lines(operator: Operator, seed: int = 0) -> Iterator[str]:
    found: dict[str, dict[Any, Layer]] = {edge: {} for edge in EDGES}
    for request in _small_requests(operator):
        if (plan := accepted(request)) is None:
            continue
        layer, axis = Layer(request, plan), plan.axes[-1]
        # Few runtimes take a pool whose padding is as large as its kernel.
        if plan.reduction.pools and max(axis.low, axis.high) >= axis.kernel:
            continue
        if 0 in plan.counts or (axis.kernel == 1 and axis.dilation > 1):
            continue
        for edge, shows in EDGES.items():
            if len(found[edge]) < _CASES_OF_EACH_EDGE and shows(plan, axis):
                found[edge].setdefault((plan.axes, plan.reduction), layer)
    for edge, layers in found.items():
        yield from (json.dumps(_vector(edge, layer, seed)) for layer in layers.values())
