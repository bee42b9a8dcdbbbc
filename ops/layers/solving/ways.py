"""Other ways to an output, from a layer that is already whole: one control, or one more step."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from stridelens.ops.base.wording import axis_words, listed
from stridelens.ops.compute.formats import lowest, storage
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import controls, padding
from stridelens.ops.layers.controls import ControlRow, Field
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.operators import changes, layout
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.request import Request
from stridelens.ops.operators.signature import Kind, Pairs, SideOrder, is_integer

from .search import Search, dims_of_axes
from .trials import Trials, Variable, Wanted


@dataclass(frozen=True)
class Way:
    """`before` and `after` are steps to put around the layer, whose input is then `before`'s."""

    layer: Layer
    before: str = ""
    after: str = ""

    def words(self, asked: Request) -> str:
        """What differs from the request that was asked about."""
        request = replace(self.layer.request, shape=asked.shape) if self.before else None
        changes = Fix(request or self.layer.request).words(asked)
        return ", then ".join(filter(None, (self.before, changes, self.after)))


def _has(plan: Plan | None, wanted: Wanted) -> bool:
    return bool(plan and all(plan.output_shape[dim] == size for dim, size in wanted.items()))


def _spatial_dims(plan: Plan) -> set[int]:
    return dims_of_axes(plan, range(plan.rank), lambda each: each.output_shape)


def _in_step(fields: Sequence[Field]) -> Variable:
    def shifted(request: Request, by: int) -> Request:
        for field in fields:
            request = field.change(request, field.value + by)
        return request

    return Variable("", 0, max(Variable.of(field).least - field.value for field in fields), shifted)


def _by_fields(layer: Layer, fields: Sequence[Field], wanted: Wanted) -> Request | None:
    """Where the axes end in one dimension, as unfolding's do, they move in step."""
    request, dims = layer.request, sorted(_spatial_dims(layer.plan))
    unknowns = (
        list(map(Variable.of, fields)) if len(dims) == layer.plan.rank else [_in_step(fields)]
    )
    for unknown, dim in zip(unknowns[::-1], dims[::-1], strict=False):
        if dim in wanted:
            found = Search(Trials(request, [unknown]), {dim: wanted[dim]}, 1).answers
            request = found[0].request if found else request
    return request if _has(accepted(request), wanted) else None


def _with_batch_and_channels(layer: Layer, wanted: Wanted) -> Request:
    request, shape = layer.request, layer.plan.output_shape
    for dim in wanted.keys() - _spatial_dims(layer.plan):
        fields = (*controls.options(request), *controls.tensor_fields(request))
        numbers = (f for f in fields if f.kind is Kind.INTEGER and is_integer(f.value))
        changed = (field.change(request, wanted[dim]) for field in numbers)
        plans = ((each, accepted(each)) for each in changed if shape[dim] != wanted[dim])
        alike = (
            (each, plan) for each, plan in plans if plan and len(plan.output_shape) == len(shape)
        )
        request = next((each for each, plan in alike if _has(plan, {dim: wanted[dim]})), request)
    return request


def _tidied(changed: Request, original: Request) -> Request:
    """A control may write out a default that need not change."""
    for name, value in original.call.args.items():
        if value != changed[name] and accepted(
            undone := changed.changed(**{name: value})
        ) == accepted(changed):
            changed = undone
    return changed


def _switched(request: Request) -> Iterator[Request]:
    """The request with each other value of each flag and choice."""
    for field in controls.options(request):
        values = [not field.value] if field.kind is Kind.FLAG else field.choices
        yield from (field.change(request, value) for value in values if value != field.value)


def _rows(request: Request) -> Iterator[tuple[Request, ControlRow]]:
    """Each row of controls with the request that it moves: the paddings first, the input last.

    A padding that is given by name can be moved only as numbers.
    """
    gentle = {param.name for param in request.operator.params if "padding" in param.role}
    numbered = padding.as_numbers(request)
    numbered = numbered if accepted(numbered) else request
    yield from ((numbered, row) for row in controls.rows(numbered) if row.id.split()[0] in gentle)
    others = [row for row in controls.rows(request) if row.id.split()[0] not in gentle]
    yield from ((request, row) for row in (*others[1:], *others[:1]))


def by_one_control(layer: Layer, wanted: Wanted) -> list[Way]:
    """The least change to each control that gives the sizes, the gentlest first."""
    request = _with_batch_and_channels(layer, wanted)
    if _has(accepted(request), wanted):
        return [Way(Layer.of(request))]
    rank = len(layer.plan.output_shape)
    plans = ((each, accepted(each)) for each in _switched(request))
    chosen = (
        r for r, plan in plans if plan and len(plan.output_shape) == rank and _has(plan, wanted)
    )
    moved = (_by_fields(Layer.of(start), row.fields, wanted) for start, row in _rows(request))
    found = (_tidied(each, request) for each in itertools.chain(chosen, filter(None, moved)))
    return distinct(Way(Layer.of(each)) for each in found)


def made_valid(request: Request) -> Iterator[Way]:
    """The valid calls that one control leads to from an invalid one."""
    for start, row in _rows(request):
        trials = Trials(start, list(map(Variable.of, row.fields)))
        if point := Search(trials, {}, 1).anchor:
            yield Way(Layer.of(trials[point].request))
    yield from (Way(Layer.of(each)) for each in filter(accepted, _switched(request)))


def distinct(found: Iterable[Way]) -> list[Way]:
    return list({repr((w.layer.request, w.before, w.after)): w for w in found}.values())


def _in_words(pairs: Pairs, tensor: str) -> str:
    named = zip(pairs, axis_words(len(pairs)), strict=True)
    amounts = listed(f"{pair} on the {words.name} axis" for pair, words in named if any(pair))
    crops = " (a negative pad crops)" if min(map(min, pairs)) < 0 else ""
    return f"{tensor} padded by {amounts}{crops}"


def _padding_call(
    layer: Layer, amounts: Sequence[int], tensor: str, fill: float = 0, mode: str = "constant"
) -> str:
    """In the layer's own framework, with an odd cell at the end. A negative amount crops."""
    request = layer.request
    pairs = [(int(amount / 2), amount - int(amount / 2)) for amount in amounts]
    every = changes.on_every_dimension(request, pairs)
    is_channels_last = len(every) - 1 not in layout.dims_of(request).spatial
    names = ("F.pad", "mindspore.ops.pad", "onnx.Pad", "keras.ops.pad")
    torch, mindspore, onnx, keras = (OPERATORS[name] for name in names)
    if request.framework is torch.framework:
        call = torch(pad=SideOrder.LAST_AXIS_FIRST.written(pairs), value=fill or None)
        copying = Request(call.changed(mode=mode), request.shape)
        call = copying.call if accepted(copying) else call  # it cannot copy more than there is
    elif request.framework is mindspore.framework and min(amounts) >= 0:
        call = mindspore(padding=SideOrder.LAST_AXIS_FIRST.written(pairs), value=fill or None)
    elif request.framework is onnx.framework:
        call = onnx(pads=SideOrder.BEGINS_THEN_ENDS.written(every), constant_value=fill or None)
    elif request.framework is keras.framework and min(amounts) >= 0:
        call = keras(pad_width=tuple(every), constant_values=fill or None)
    elif request.framework is keras.framework and max(amounts) <= 0 and is_channels_last:
        crops = SideOrder.NESTED.written([(-low, -high) for low, high in pairs])
        call = OPERATORS[f"keras.layers.Cropping{len(pairs)}D"](cropping=crops)
    else:
        return _in_words(pairs, tensor)
    return str(call)


def padded_first(layer: Layer, wanted: Wanted) -> list[Way]:
    request, plan = layer.request, layer.plan
    if not (plan.reduction.slides and plan.axes[0].regular):
        return []
    if (resized := _by_fields(layer, next(controls.rows(request)).fields, wanted)) is None:
        return []
    second = Layer.of(resized)
    amounts = [new - old for new, old in zip(second.plan.lengths, plan.lengths, strict=True)]
    fill = max(plan.reduction.fill(plan.dtype), lowest(storage(plan.dtype)))
    before = _padding_call(layer, amounts, "the input", fill, plan.axes[0].pad_mode)
    return [Way(second, before=before)]


def padded_after(layer: Layer, wanted: Wanted) -> list[Way]:
    plan, dims = layer.plan, sorted(_spatial_dims(layer.plan))
    if len(dims) != plan.rank or not _has(plan, {d: n for d, n in wanted.items() if d not in dims}):
        return []
    if not plan.axes[0].regular:  # such a layer can be asked for any size
        return []
    amounts = [wanted.get(dim, count) - count for dim, count in zip(dims, plan.counts, strict=True)]
    return [Way(layer, after=_padding_call(layer, amounts, "the output"))]
