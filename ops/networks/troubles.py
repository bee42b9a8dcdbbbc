"""What kind of trouble a failed step is in, as numbers. Causes, sizes and fixes start from this."""

import math
from dataclasses import dataclass

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.rules.rule import wholes
from stridelens.ops.graph.steps import Fault, Step, Unclear
from stridelens.ops.operators import layout
from stridelens.ops.operators.refusals import Refusal
from stridelens.ops.operators.signature import is_integer


@dataclass(frozen=True)
class Clash:
    """Two of a merge's inputs, by their `numbers`, differ in `dims`, which count from the end."""

    numbers: tuple[int, int]
    dims: Shape


@dataclass(frozen=True)
class Mismatch:
    """A layer's `param` says how large `dim` of its input is, and it is not."""

    param: str
    dim: int
    expected: int
    given: int


@dataclass(frozen=True)
class TooSmall:
    """The window does not fit on these `dims` of its input."""

    dims: Shape
    spans: Shape


@dataclass(frozen=True)
class Misfit:
    """A reshape to a shape with another number of cells."""

    wanted: Shape


Trouble = Clash | Mismatch | TooSmall | Misfit | None

# The dimension that each of these arguments gives the size of.
_SIZE_OF = {
    "in_features": -1,
    "input_size": -1,
    "normalized_shape": -1,
    "embed_dim": -1,
    "d_model": -1,
    "num_features": 1,
    "num_channels": 1,
    "num_parameters": 1,
}
_RESHAPES = ("view", "reshape", "reshape_samples", "unflatten")


def _clash(step: Step) -> Clash | None:
    first, *others = (shape or () for shape in step.input_shapes)
    exact = step.rule in ("cat", "stack")
    default = 0 if "tensors" in step.args else -1
    joined = step.args.get("axis", step.args.get("dim", default)) if step.rule == "cat" else None
    for number, shape in enumerate(others, 1):
        if (exact and len(shape) != len(first)) or not first:
            return None
        free = joined % len(first) - len(first) if is_integer(joined) else None
        dims = tuple(
            dim
            for dim in range(-min(len(first), len(shape)), 0)
            if first[dim] != shape[dim] and dim != free
            if exact or 1 not in (first[dim], shape[dim])
        )
        if dims:
            return Clash((0, number), dims)
    return None


def _of_window(step: Step, refused: Refusal) -> Trouble:
    request, plan = refused.request, refused.plan
    dims = layout.dims_of(request)
    if plan and len(dims.spatial) == plan.rank:
        short = {d: a.span for d, a in zip(dims.spatial, plan.axes, strict=True) if a.count < 1}
        return TooSmall(tuple(short), tuple(short.values())) if short else None
    if empty := tuple(dim for dim in dims.spatial if request.shape[dim] == 0):
        return TooSmall(empty, (1,) * len(empty))
    param = request.operator.with_role("in_channels")
    if param and dims.channels is not None and len(request.shape) - request.rank in (1, 2):
        expected, given = request[param.name], request.shape[dims.channels]
        if is_integer(expected) and expected != given:
            return Mismatch(param.name, dims.channels, expected, given)
    return None


def _misfit(step: Step, shape: Shape) -> Misfit | None:
    names = ("sizes", "size", "shape", "target_shape", "unflattened_size")
    given = next((step.args[name] for name in names if step.args.get(name)), ())
    try:
        wanted = wholes(*given)
    except (Fault, Unclear, TypeError):
        return None
    if step.rule == "reshape_samples":
        wanted = (shape[0], *wanted)
    elif step.rule == "unflatten" and is_integer(dim := step.args["dim"]):
        wanted = (*shape[:dim], *wanted, *shape[dim:][1:])
    cells, room = math.prod(shape), abs(math.prod(wanted))
    if not room or min(wanted, default=0) < -1 or wanted.count(-1) > 1:
        return None
    return Misfit(wanted) if (cells % room if -1 in wanted else cells != room) else None


def trouble_of(step: Step) -> Trouble:
    """None where the step's own fault is all there is to say."""
    if not step.input_shapes or not (shape := step.input_shapes[0]):
        return None
    if isinstance(step.error, Refusal):
        return _of_window(step, step.error)
    if step.kind == "merge":
        return _clash(step)
    if step.rule in _RESHAPES:
        # One that ran is in trouble only for changing the batch.
        return Misfit((-1, *step.output_shape[1:])) if step.output_shape else _misfit(step, shape)
    for param, dim in _SIZE_OF.items():
        expected = step.args.get(param)
        if isinstance(expected, tuple | list) and len(expected) == 1:
            (expected,) = expected
        if is_integer(expected) and dim < len(shape) and shape[dim] != expected:
            return Mismatch(param, dim % len(shape), expected, shape[dim])
    return None
