"""Parameters that every dialect has, under one name or another."""

from dataclasses import replace
from typing import Any

from .signature import REQUIRED, Kind, Param

INPUT = Param("input", Kind.TENSOR, role="input", aliases=("x", "self"))
APPLIED_INPUT = replace(INPUT, default=True, applied=True)
WEIGHT = Param("weight", Kind.TENSOR, role="weight", aliases=("w",))
BIAS = Param("bias", Kind.TENSOR, None, "Add one number to each output channel.", "bias")
BIAS_FLAG = replace(BIAS, kind=Kind.FLAG, default=True)

KERNEL = Param("kernel_size", Kind.PER_AXIS, REQUIRED, "The size of the kernel.", "kernel", 1)
STRIDE = Param("stride", Kind.PER_AXIS, 1, "The step from one window to the next.", "stride", 1)
PADDING = Param("padding", Kind.PER_AXIS, 0, "Cells added on both sides.", "padding", 0)
DILATION = Param(
    "dilation", Kind.PER_AXIS, 1, "The spacing between kernel elements.", "dilation", 1
)
OUTPUT_PADDING = Param(
    "output_padding",
    Kind.PER_AXIS,
    0,
    "Extra size added to the end of the output.",
    "output_padding",
    0,
)
IN_CHANNELS = Param("in_channels", Kind.INTEGER, REQUIRED, "Input channels.", "in_channels", 1)
OUT_CHANNELS = Param("out_channels", Kind.INTEGER, REQUIRED, "Output channels.", "out_channels", 1)
GROUPS = Param("groups", Kind.INTEGER, 1, "Sets of channels that do not mix.", "groups", 1)
CEIL_MODE = Param("ceil_mode", Kind.FLAG, False, "Round the number of windows up.", "ceil_mode")
COUNT_INCLUDE_PAD = Param(
    "count_include_pad", Kind.FLAG, True, "Count padding in the divisor.", "count_include_pad"
)
RETURN_INDICES = Param("return_indices", Kind.FLAG, False, "Also return the index of each maximum.")


# Spatial sizes at each rank whose output stays legible when it is twice as large.
SMALL_INPUTS = {1: (6,), 2: (3, 4), 3: (2, 3, 3)}


def ignored(*names: str) -> tuple[Param, ...]:
    return tuple(Param(name, Kind.IGNORED, None) for name in names)


def choice(
    name: str, choices: tuple[Any, ...], text: str, role: str = "", explicit: str = ""
) -> Param:
    """The first choice is the default."""
    return Param(name, Kind.CHOICE, choices[0], text, role, choices=choices, explicit=explicit)


def size_wanted(name: str, text: str, default: Any = REQUIRED, **others: Any) -> Param:
    """The output's spatial sizes."""
    return Param(name, Kind.PER_AXIS, default, text, "size", **others)
