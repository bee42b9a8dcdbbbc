"""Proposals that change how earlier windows size their outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from stridelens.ops.base.wording import counted, listed
from stridelens.ops.dialects.keras import KERAS
from stridelens.ops.geometry.axis import Axis, Shape, ceil_div
from stridelens.ops.graph.steps import Network, Place, Step
from stridelens.ops.networks.lineage import Passage, called
from stridelens.ops.operators.changes import role_values
from stridelens.ops.operators.invalid_calls import InvalidCall
from stridelens.ops.operators.signature import literal

from .code import Code, argument, call_of, is_plain
from .proposal import Proposal, Strategy, proposed


def named(steps: Sequence[Step]) -> str:
    names = list(dict.fromkeys(map(called, steps)))
    return listed(names if len(names) <= 3 else [*names[:2], counted(len(names) - 2, "more layer")])


def _per_axis(values: Shape) -> str:
    return literal(values[0] if len(set(values)) == 1 else values)


def _axes(step: Step) -> Sequence[Axis]:
    plan = step.plan or (step.error.plan if isinstance(step.error, InvalidCall) else None)
    slides = plan and step.kind in ("conv", "pool") and all(axis.regular for axis in plan.axes)
    return plan.axes if plan and slides else ()


def _keeping(step: Step) -> dict[str, str]:
    """The arguments under which a step scales its input by its stride and no more."""
    if not (axes := _axes(step)) or not step.window or "padding" not in step.window.args:
        return {}
    if step.window.operator.framework is KERAS:
        return {"padding": '"same"'}
    if "pad_mode" in step.window.args:
        padded = (name for name in ("padding", "output_padding") if step.window.args.get(name))
        return {"pad_mode": '"same"'} | dict.fromkeys(padded, "0")
    if axes[0].transposed:
        pads = tuple(max(0, ceil_div(axis.span - axis.input_dilation, 2)) for axis in axes)
        back = tuple(2 * n + a.input_dilation - a.span for n, a in zip(pads, axes, strict=True))
        return {"padding": _per_axis(pads), "output_padding": _per_axis(back)}
    if (
        step.kind == "conv"
        and {a.stride for a in axes} == {1}
        and any(a.span % 2 == 0 for a in axes)
    ):
        return {"padding": '"same"'}
    return {"padding": _per_axis(tuple(max(0, a.span - a.stride + 1) // 2 for a in axes))}


def padded(code: Code, network: Network, steps: Sequence[Step]) -> Iterator[Proposal]:
    by_call: dict[object, dict[str, str]] = {}
    for step in filter(_keeping, network.steps):
        # One line may build layers of several kernel sizes.
        own = _keeping(step)
        if by_call.setdefault(call_of(step), own) != own and "pad_mode" not in own:
            by_call[call_of(step)] = {"padding": '"same"'}
    wanted = [
        (step, name, text)
        for step in filter(_keeping, steps)
        for name, text in by_call[call_of(step)].items()
        if step.window and text != literal(step.window.args.get(name))
    ]
    if wanted:
        layers = named([step for step, _, _ in wanted])
        first, *others = dict.fromkeys(f"{name}={text}" for _, name, text in wanted)
        words = f"set the padding of {layers}" if others else f"give {layers} {first}"
        yield from proposed(Strategy.PAD, words, *(code.set_argument(*each) for each in wanted))


def padded_to(code: Code, way: Sequence[Passage], missing: Sequence[int]) -> Iterator[Proposal]:
    """Make up for these cells on each axis with the padding of the last convolution."""
    step = next((each.step for each in reversed(way) if each.step.window), None)
    if (
        not (step and step.window and step.kind == "conv")
        or step.window.operator.framework is KERAS
    ):
        return
    if len(axes := _axes(step)) != len(missing):
        return
    old = step.window.args.get("padding")
    pads: Sequence[Any] = old if isinstance(old, tuple | list) else [old] * len(axes)
    if len(pads) != len(axes) or not all(isinstance(each, int) for each in pads):
        return
    # Each cell of padding counts on both sides. A transposed convolution crops by its padding.
    new = tuple(
        pad + (-more // 2 if axis.transposed else ceil_div(more * axis.stride, 2))
        for pad, more, axis in zip(pads, missing, axes, strict=True)
    )
    if all(0 <= pad <= axis.span // 2 for pad, axis in zip(new, axes, strict=True)):
        edit = code.set_argument(step, "padding", _per_axis(new))
        yield from proposed(Strategy.PAD, f"give {called(step)} padding={_per_axis(new)}", edit)


def same_as_numbers(code: Code, step: Step) -> Iterator[Proposal]:
    """PyTorch rejects padding="same" beside a stride."""
    if (request := step.request) and request.get("padding") == "same":
        kernel, dilation = (role_values(request, role) or () for role in ("kernel", "dilation"))
        text = _per_axis(tuple((k - 1) * d // 2 for k, d in zip(kernel, dilation, strict=False)))
        edit = code.set_argument(step, "padding", text)
        yield from proposed(Strategy.PAD, f"give {called(step)} padding={text}", edit)


def strided_by_kernel(code: Code, network: Network, failure: Step) -> Iterator[Proposal]:
    """MindSpore's pools have a stride of 1 unless they are given one, where PyTorch's shrink."""
    pools, edits = [], []
    for step in network.steps[: failure.index] if code.is_mindspore else ():
        param = step.window and step.kind == "pool" and step.window.operator.with_role("stride")
        if param and param.default == 1 and not argument(step, param.name):
            pools.append(step)
            edits.append(code.set_argument(step, param.name, written(code, step, "kernel", step)))
    if pools:
        words = f"give {named(pools)} a stride equal to the kernel size, as the default is 1"
        for each in proposed(Strategy.POOL_STRIDE, words, *dict.fromkeys(edits)):
            yield replace(each, stands_alone=True)


def rounded_up(code: Code, steps: Sequence[Step]) -> Iterator[Proposal]:
    for step in steps:
        # A printed average pool does not show this argument.
        hidden = code.is_printed(step) and not argument(step, "ceil_mode")
        if step.window and step.window.args.get("ceil_mode") is False and not hidden:
            edit = code.set_argument(step, "ceil_mode", "True")
            yield from proposed(Strategy.ROUND_UP, f"give {called(step)} ceil_mode=True", edit)


def output_padding(code: Code, step: Step, missing: Shape) -> Iterator[Proposal]:
    """Output padding that makes up for these cells on each axis."""
    axes = _axes(step)
    if len(axes) == len(missing) and axes[0].transposed:
        cells = tuple(axis.output_padding + more for axis, more in zip(axes, missing, strict=True))
        if all(0 <= n < axis.input_dilation for n, axis in zip(cells, axes, strict=True)):
            words = f"give {called(step)} output_padding={_per_axis(cells)}"
            edit = code.set_argument(step, "output_padding", _per_axis(cells))
            yield from proposed(Strategy.ARGUMENTS, words, edit)


def unpooled(code: Code, step: Step, pool: Step) -> Iterator[Proposal]:
    """The size is kept in a variable, so that the edit holds for any input."""
    x, site, name = code.input_of(pool), pool.place.call, code.fresh_name("size")
    if not (x and site and pool.plan):
        return
    kept = code.fresh_name("features")
    edits = [] if is_plain(x) else code.hoist(site, x, kept)
    size = f"{kept if edits else code.operand(x)}.shape[-{pool.plan.rank}:]"
    # A layer takes it where it is called, and not where it is built.
    applied = replace(step, place=Place(step.place.call)) if step.place.constructor else step
    edits += [code.before(site.statement, f"{name} = {size}")]
    edits += [code.set_argument(applied, "output_size", name)]
    words = f"give {called(step)} the size that {called(pool)} took, as output_size"
    yield from proposed(Strategy.ARGUMENTS, words, *edits)


def written(code: Code, step: Step, role: str, beside: Step) -> str:
    """A step's argument, as an expression that means the same where `beside` is built."""
    assert step.window
    param = step.window.operator.with_role(role)
    if param is None:
        return ""
    node, other = argument(step, param.name), call_of(beside)
    if node and other and code.function_of(node) is code.function_of(other):
        return code.text(node)
    value = step.window.args[param.name]
    return written(code, step, "kernel", beside) if value is None else literal(value)


def strided_like(code: Code, step: Step, model: Step) -> Iterator[Proposal]:
    if step.window and (param := step.window.operator.with_role("stride")):
        text = written(code, model, "stride", step)
        edit = code.set_argument(step, param.name, text)
        yield from proposed(Strategy.STRIDE, f"give {called(step)} {param.name}={text}", edit)
