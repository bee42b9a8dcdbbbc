"""What MindSpore's operators share: pad_mode, and reading an argument for each axis."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import INTEGERS
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, changes, params, tensors
from stridelens.ops.operators.invalid_calls import InvalidCall, invalid_call, quoted
from stridelens.ops.operators.request import Framework, Operator, Request
from stridelens.ops.operators.signature import Kind, Pairs, Param, both_sides, is_integers

RANKS = (1, 2, 3)
FLOATS = ("float32", "float16", "float64")
MINDSPORE = Framework("MindSpore", tuples_only=True, permute="x.permute{order}")
INPUT = replace(params.INPUT, aliases=("x", "input_x"))
_SIDES = {2: "top, bottom, left, right", 3: "head, tail, top, bottom, left, right"}


def operator(
    name: str,
    family: str,
    signature: Sequence[Param],
    lower: Callable[[Request], Plan],
    rank: int | None = None,
    **traits: Any,
) -> Operator:
    """A name in lower case is a function. Anything else is constructed, and then applied to x."""
    is_function = name.rpartition(".")[2].islower()
    whole = (INPUT, *signature) if is_function else (params.APPLIED_INPUT, *signature)
    return Operator(
        f"mindspore.{name}", MINDSPORE, family, whole, lower, rank, functional=is_function, **traits
    )


def is_cell(request: Request) -> bool:
    return request.name.startswith("mindspore.nn.")


def is_nn_or_ops(each: Operator) -> bool:
    """These have MindSpore's own rules, where mint has PyTorch's."""
    return each.name.startswith(("mindspore.nn.", "mindspore.ops."))


def pad_mode(*choices: str, any_case: bool = False) -> Param:
    text = '"same" pads for ⌈n / stride⌉ windows, and "valid" adds nothing.'
    explicit = "pad" if "pad" in choices else ""
    return replace(
        params.choice("pad_mode", choices, text, "pad_mode", explicit), any_case=any_case
    )


def sides(name: str, rank: int, verb: str = "Added") -> Param:
    return Param(name, Kind.SIDES, 0, f"{verb}: {_SIDES[rank]}.", "padding", 0)


def strict(*signature: Param) -> tuple[Param, ...]:
    """For an operator that reads 3 and a tuple of threes differently."""
    return tuple(replace(param, keeps_tuple=param.kind is Kind.PER_AXIS) for param in signature)


def data_format(rank: int) -> Param:
    return Param("data_format", Kind.OTHER, "NCHW" if rank == 2 else "NCDHW", "Channels first.")


def need_channels_first(request: Request) -> None:
    if (given := request.get("data_format")) == "NHWC" and request.rank == 2:
        raise Error('data_format="NHWC" is not covered: MindSpore has it only on a GPU. Use NCHW.')
    if given is not None and given != (usual := request.operator.param("data_format").default):
        cause = f"{quoted(request, 'data_format')} is not {usual}"
        raise invalid_call(request, cause, request.changed(data_format=usual))


def need_dtype(request: Request, allowed: Sequence[str], uncovered: Sequence[str] = ()) -> None:
    """A CPU has kernels for those `allowed`, and may have for those `uncovered`."""
    if request.dtype in uncovered or request.dtype not in (*FLOATS, *INTEGERS):
        raise Error(f"{request.name} on {request.dtype} is not covered. Use float32.")
    tensors.need_dtype(request, allowed)


def need_cells(request: Request) -> None:
    """Each of MindSpore's kernels does something else with an empty tensor."""
    try:
        tensors.need_cells(request, request.shape)
    except InvalidCall as invalid:
        cause = f"{request.name} on the empty input {request.shape} is not covered"
        raise replace(invalid, cause=cause, raises=None) from None


@contextmanager
def raising(name: str) -> Iterator[None]:
    """The exception that MindSpore has for every error of this block."""
    try:
        yield
    except InvalidCall as invalid:
        raise replace(invalid, raises=name) from None


def with_tuples(request: Request, *names: str) -> Request:
    """For the few arguments that may be lists."""
    lists = {name: tuple(request[name]) for name in names if isinstance(request[name], list)}
    return request.changed(**lists) if lists else request


def name_of(request: Request, role: str) -> str:
    param = request.operator.with_role(role)
    assert param
    return param.name


def per_axis(request: Request, role: str, lone: bool = False) -> Shape:
    """With `lone`, (3,) means 3. Without it, a 1-D operator takes no tuple at all."""
    name = name_of(request, role)
    if request.rank == 1 and not lone:
        return (arguments.integer(request, name),)
    try:
        return arguments.per_axis(request, name, lone=lone)
    except InvalidCall as invalid:
        raise replace(invalid, other_rank=None) from None


def need_no_four(request: Request, role: str) -> None:
    """Some 2-D primitives also take a number for the batch and the channels."""
    if is_integers(given := request.role_value(role)) and len(given) == 4:
        name = quoted(request, name_of(request, role))
        raise Error(f"{name} is not covered. Give one number each for the height and the width.")


def pads(request: Request, lone: bool = False) -> Pairs:
    """The numbers, which count only under pad_mode="pad"."""
    if not (param := request.operator.with_role("padding")):
        return [(0, 0)] * request.rank
    if param.kind is not Kind.SIDES:
        pairs = both_sides(per_axis(request, "padding", lone))
    elif is_integers(given := request[param.name]) and len(given) == request.rank:
        cause = f"{quoted(request, param.name)} has one number for each axis, and not two"
        meant = changes.with_sides(request, param, both_sides(given))
        is_list = isinstance(given, list)
        raise invalid_call(request, cause, meant, raises="TypeError" if is_list else "")
    else:
        pairs = arguments.sides(request, param.name)
    if any(map(any, pairs)):
        need_pad_mode(request, param.name)
    return pairs


def need_pad_mode(request: Request, name: str) -> None:
    """For an argument that is set, and means something only under pad_mode="pad"."""
    if (mode := request.get("pad_mode", "pad").lower()) != "pad":
        cause = f'{quoted(request, name)} needs pad_mode="pad", and pad_mode is "{mode}"'
        unset = request.changed(**{name: request.operator.param(name).default})
        raise invalid_call(request, cause, request.changed(pad_mode="pad"), unset)
