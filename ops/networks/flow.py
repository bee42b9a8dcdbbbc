"""Where each dimension of a step's input goes, and which of its cells an output cell reads."""

import math
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import accumulate
from operator import mul
from typing import Any, Literal, NamedTuple

from stridelens.ops.geometry.axis import Axis, Shape
from stridelens.ops.geometry.placed_axes import ResizeAxis
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.graph.rules.rule import axis_of, whole, wholes
from stridelens.ops.graph.steps import Fault, Step, Unclear


class Link(NamedTuple):
    """`dim` is the output's dimension, or None where it has none for this one.

    Along it an output cell reads: the input cell at its own position ("same"), the window of `axis`
    ("window"), every cell ("all"), or every cell up to its own ("earlier"). A "folded" dimension
    has been flattened into `dim` with others, and "unknown" is never guessed at.
    """

    reads: Literal["same", "window", "all", "earlier", "folded", "unknown"]
    dim: int | None = None
    axis: Axis | None = None


Links = Sequence[Link]
UNKNOWN = Link("unknown")


def _in_place(shape: Shape, mixed: Container[int] = ()) -> list[Link]:
    return [Link("all" if dim in mixed else "same", dim) for dim in range(len(shape))]


def _argument(step: Step, *names: str, default: Any = None) -> Any:
    return next((step.args[name] for name in names if step.args.get(name) is not None), default)


def spatial_dims(plan: Plan) -> Shape:
    return tuple(plan.order or range(len(plan.input_shape)))[-plan.rank :]


def _of_plan(plan: Plan) -> Links:
    order = plan.order or tuple(range(len(plan.input_shape)))
    if plan.reduction.columns:
        return [UNKNOWN] * len(order)
    leading = order[: -plan.rank]
    links = {dim: Link("same", at if plan.squeezed else dim) for at, dim in enumerate(leading)}
    if plan.filters:
        links[leading[-1]] = Link("all", leading[-1])
    for dim, axis in zip(spatial_dims(plan), plan.axes, strict=True):
        links[dim] = Link("window", None if plan.squeezed else dim, axis)
    return [links[dim] for dim in range(len(order))]


def _pointwise(step: Step, shape: Shape, out: Shape) -> Links:
    return _in_place(shape)


def _broadcast(step: Step, shape: Shape, out: Shape) -> Links:
    pairs = enumerate(shape, len(out) - len(shape))
    return [Link("same" if size == out[dim] else "all", dim) for dim, size in pairs]


def _last_mixed(step: Step, shape: Shape, out: Shape) -> Links:
    return _in_place(shape, [len(shape) - 1])


def _channels_mixed(step: Step, shape: Shape, out: Shape) -> Links:
    return _in_place(shape, [1])


def _sample_mixed(step: Step, shape: Shape, out: Shape) -> Links:
    return _in_place(shape, range(1, len(shape)))


def _instance_norm(step: Step, shape: Shape, out: Shape) -> Links:
    tracked = step.args.get("track_running_stats")
    return _in_place(shape, () if tracked else range(min(2, len(shape) - 1), len(shape)))


def _layer_norm(step: Step, shape: Shape, out: Shape) -> Links:
    first = len(shape) - len(wholes(step.args["normalized_shape"]))
    return _in_place(shape, range(first, len(shape)))


def _along(step: Step, shape: Shape, out: Shape) -> Links:
    """A softmax reads the whole dimension and a running sum part of it, so neither is claimed."""
    dim = axis_of(_argument(step, "dim", default=1 if len(shape) in (2, 4) else 0), len(shape))
    return [Link("unknown", dim) if link.dim == dim else link for link in _in_place(shape)]


def _glu(step: Step, shape: Shape, out: Shape) -> Links:
    """Also the parts of a split, which differ in the one dimension that was cut."""
    return [Link("same" if n == out[dim] else "unknown", dim) for dim, n in enumerate(shape)]


def _reduce(step: Step, shape: Shape, out: Shape) -> Links:
    named = _argument(step, "dim", "axis")
    gone = range(len(shape)) if named is None else [axis_of(n, len(shape)) for n in wholes(named)]
    if len(out) == len(shape):
        return _in_place(shape, gone)
    kept = [dim for dim in range(len(shape)) if dim not in gone]
    return [Link("all") if d in gone else Link("same", kept.index(d)) for d in range(len(shape))]


def _reshape(step: Step, shape: Shape, out: Shape) -> Links:
    before, after = (list(accumulate(sizes, mul, initial=1)) for sizes in (shape, out))
    links = []
    for dim, size in enumerate(shape):
        holders = [
            at
            for at in range(len(out))
            if before[dim] % after[at] == 0 and after[at + 1] % before[dim + 1] == 0
        ]
        if size == 1:
            links.append(Link("same", dim) if shape[dim:] == out[dim:] else Link("all"))
        elif holders:
            links.append(Link("same" if out[holders[0]] == size else "folded", holders[0]))
        else:
            links.append(UNKNOWN)
    return links


def _order(step: Step, rank: int) -> list[int]:
    """The input's dimension at each place of the output."""
    if "dim0" in step.args:
        first, second = (axis_of(step.args[name], rank) for name in ("dim0", "dim1"))
        return [{first: second, second: first}.get(dim, dim) for dim in range(rank)]
    if step.rule == "permute_samples":
        return [0, *wholes(step.args["dims"])]
    given = step.args.get("order") or [_argument(step, "dims", "perm", "axes")]
    return [axis_of(dim, rank) for dim in wholes(*given)]


def _permute(step: Step, shape: Shape, out: Shape) -> Links:
    order = _order(step, len(shape))
    return [Link("same", order.index(dim)) for dim in range(len(shape))]


def _taken(size: int, cells: range, dim: int | None) -> Link:
    if dim is not None and len(cells) == size:
        return Link("same", dim)
    return Link("window", dim, Axis(size, stride=cells.step, low=-cells.start, count=len(cells)))


def _getitem(step: Step, shape: Shape, out: Shape) -> Links:
    index = step.args["index"]
    parts = list(index) if isinstance(index, tuple) else [index]
    spare = len(shape) - sum(part is not None and part is not Ellipsis for part in parts)
    dots = next((at for at, part in enumerate(parts) if part is Ellipsis), len(parts))
    parts[dots : dots + 1] = [slice(None)] * spare
    links: list[Link] = []
    dim = 0
    for part in parts:
        if isinstance(part, slice):
            size = shape[len(links)]
            bounds = (None if n is None else whole(n) for n in (part.start, part.stop, part.step))
            links.append(_taken(size, range(size)[slice(*bounds)], dim))
        elif part is not None:
            size = shape[len(links)]
            links.append(_taken(size, range(size)[whole(part) :][:1], None))
        dim += part is None or isinstance(part, slice)
    return links


def _narrow(step: Step, shape: Shape, out: Shape) -> Links:
    links, dim = _in_place(shape), axis_of(step.args["dim"], len(shape))
    links[dim] = _taken(shape[dim], range(shape[dim])[whole(step.args["start"]) :][: out[dim]], dim)
    return links


def _rescaled(step: Step, shape: Shape, out: Shape) -> Links:
    """A pixel shuffle or its inverse."""
    links = _in_place(shape, [len(shape) - 3])
    for dim in (len(shape) - 2, len(shape) - 1):
        size, count = shape[dim], out[dim]
        axis = Axis(size, size // count, size // count, count=count)
        if count > size:
            axis = ResizeAxis.of(size, count, "nearest", size / count)
        links[dim] = Link("window", dim, axis)
    return links


def _recurrent(step: Step, shape: Shape, out: Shape) -> Links:
    if "input_size" not in step.args:
        return [UNKNOWN] * len(shape)
    links = _in_place(shape, [len(shape) - 1])
    time = 1 if len(shape) == 3 and step.args.get("batch_first") else 0
    links[time] = Link("all" if step.args.get("bidirectional") else "earlier", time)
    return links


def _stack(step: Step, shape: Shape, out: Shape) -> Links:
    new = axis_of(_argument(step, "dim", "axis", default=0), len(out))
    return [Link("same", dim + (dim >= new)) for dim in range(len(shape))]


def _unfollowed(step: Step, shape: Shape, out: Shape) -> Links:
    """Sizes can still be traced back through a step that keeps its dimensions."""
    return [Link("unknown", dim if len(shape) == len(out) else None) for dim in range(len(shape))]


_Follower = Callable[[Step, Shape, Shape], Links]
_RULES: dict[_Follower, str] = {
    _pointwise: "pointwise test batch_norm prelu embedding embedding_function",
    _broadcast: "broadcast in_place compare broadcast_three masked_fill expand expand_as",
    _last_mixed: "linear lazy_linear linear_function dense",
    _channels_mixed: "channel_shuffle across_channels",
    _sample_mixed: "group_norm",
    _instance_norm: "instance_norm",
    _layer_norm: "layer_norm",
    _along: "along",
    _glu: "glu split chunk cat",
    _reduce: "reduce spread vector_norm",
    _reshape: """view reshape view_as reshape_as flatten flatten_samples reshape_samples unflatten
        squeeze unsqueeze""",
    _permute: "permute transpose permute_samples",
    _getitem: "getitem",
    _narrow: "narrow",
    _rescaled: "pixel_shuffle pixel_unshuffle",
    _recurrent: "recurrent",
    _stack: "stack",
}
_FOLLOWERS = {rule: follower for follower, rules in _RULES.items() for rule in rules.split()}
_SHAPE_ONLY = ("view_as", "reshape_as", "expand_as")  # these read no cell of their second tensor


def _joined(step: Step, number: int, links: Links, out: Shape) -> Iterator[Link]:
    """Constants joined to a tensor are padding to it."""
    alone = sum(source is not None for source in step.inputs) == 1
    shapes = [shape for shape in step.input_shapes if shape and len(shape) == len(out)]
    for dim, link in enumerate(links):
        if link.reads == "unknown" and alone and len(shapes) == len(step.inputs):
            size, low = shapes[number][dim], sum(shape[dim] for shape in shapes[:number])
            yield Link(
                "window", dim, Axis(size, low=low, high=out[dim] - size - low, count=out[dim])
            )
        else:
            yield link


def links_of(step: Step, number: int) -> Links:
    """One for each dimension of an input of a step that ran."""
    shape, out = step.input_shapes[number] or (), step.output_shape
    if out is None or not math.prod(shape) * math.prod(out):
        return [UNKNOWN] * len(shape)
    if step.plan:
        return _of_plan(step.plan)
    try:
        links = _FOLLOWERS.get(step.rule, _unfollowed)(step, shape, out)
    except (Fault, Unclear, LookupError, ValueError):
        return _unfollowed(step, shape, out)
    return list(_joined(step, number, links, out)) if step.rule == "cat" else links


def sources_of(step: Step) -> list[tuple[int, int]]:
    """The number and the source of each input whose cells come from the model's input."""
    inputs = step.inputs[:1] if step.rule in _SHAPE_ONLY else step.inputs
    return [(number, source) for number, source in enumerate(inputs) if source is not None]
