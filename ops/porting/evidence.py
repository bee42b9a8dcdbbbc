"""Kinds of layer, so that "run" is claimed only for a kind that a system was run on."""

from enum import Flag, auto

from stridelens.ops.geometry.plan import Plan

from .operations import Operation


class Trait(Flag):
    ONE_AXIS = auto()
    TWO_AXES = auto()
    THREE_AXES = auto()
    DILATION = auto()
    UNEVEN_PADS = auto()
    STRIDE_LARGER_THAN_WINDOW = auto()
    WINDOW_LARGER_THAN_INPUT = auto()
    GROUPS = auto()
    OUTPUT_PADDING = auto()
    FIXED_DIVISOR = auto()
    COPIED_PADDING = auto()
    OTHER_DTYPE = auto()
    MORE_AXES = auto()


Runs = dict[Operation, Trait]

_RANKS = {1: Trait.ONE_AXIS, 2: Trait.TWO_AXES, 3: Trait.THREE_AXES}
_WINDOW = Trait.DILATION | Trait.UNEVEN_PADS | Trait.STRIDE_LARGER_THAN_WINDOW
_ANY = Trait.ONE_AXIS | Trait.TWO_AXES | Trait.THREE_AXES | _WINDOW
_ASKED: Runs = {
    Operation.MAX: _ANY | Trait.WINDOW_LARGER_THAN_INPUT,
    Operation.AVERAGE: _ANY | Trait.WINDOW_LARGER_THAN_INPUT | Trait.FIXED_DIVISOR,
    Operation.CONVOLUTION: _ANY | Trait.WINDOW_LARGER_THAN_INPUT | Trait.GROUPS,
    Operation.TRANSPOSED: _ANY | Trait.GROUPS | Trait.OUTPUT_PADDING,
}


def runs(**without: Trait | None) -> Runs:
    """What the tests ask a system, less what its API cannot be asked. None stands for all of it."""
    lacking = {Operation[name.upper()]: traits for name, traits in without.items()}
    return {
        operation: traits & ~less
        for operation, traits in _ASKED.items()
        if (less := lacking.get(operation, Trait(0))) is not None
    }


def traits_of(plan: Plan) -> Trait:
    axes = [axis.as_stated() if plan.transposed else axis for axis in plan.axes]
    present = {
        Trait.DILATION: any(axis.dilation > 1 for axis in axes),
        Trait.UNEVEN_PADS: any(axis.low != axis.high for axis in axes),
        Trait.STRIDE_LARGER_THAN_WINDOW: any(axis.stride > axis.span for axis in axes),
        Trait.WINDOW_LARGER_THAN_INPUT: any(axis.span > axis.padded for axis in plan.axes),
        Trait.GROUPS: plan.filters is not None and plan.filters.groups > 1,
        Trait.OUTPUT_PADDING: any(axis.output_padding for axis in axes),
        Trait.FIXED_DIVISOR: isinstance(getattr(plan.reduction, "divisor", None), int),
        Trait.COPIED_PADDING: any(axis.pad_mode != "constant" for axis in axes),
        Trait.OTHER_DTYPE: plan.dtype != "float32",
    }
    found = _RANKS.get(plan.rank, Trait.MORE_AXES)
    for trait, has in present.items():
        if has:
            found |= trait
    return found
