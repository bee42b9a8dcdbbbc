"""The patterns of einops, such as "b c (h p) w -> b h (c p w)"."""

import math
import re
from typing import Any

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Fault, Unclear
from stridelens.ops.graph.tensors import Tensor

from .rule import EINOPS, declare, whole

_AXIS = re.compile(r"\(([^()]*)\)|([^\s()]+)")
_LONGEST_PATTERN = 400


def _misfit(pattern: str, shape: Shape, why: str) -> Fault:
    return Fault("", f"The pattern “{pattern}” does not fit {shape}: {why}", "EinopsError")


def _groups(side: str) -> list[list[str]]:
    return [(group or name).split() for group, name in _AXIS.findall(side)]


def _size(name: str, sizes: dict[str, int]) -> int:
    return int(name) if name.isdecimal() else sizes[name]


@declare(EINOPS, "rearrange repeat", "reshape")
@declare(EINOPS, "Rearrange", "reshape", "pattern")
def rearrange(tensor: Tensor, pattern: str, **lengths: Any) -> Tensor:
    if not isinstance(pattern, str) or len(pattern) > _LONGEST_PATTERN:
        raise Unclear("its pattern is not known")
    shape, (before, after) = tensor.sizes, pattern.split("->")
    spare = " ".join(f"…{n}" for n in range(len(shape) - len(_groups(before)) + 1))
    given, wanted = (_groups(side.replace("...", spare)) for side in (before, after))
    if len(given) != len(shape):
        raise _misfit(pattern, shape, f"it names {len(given)} dimensions")
    sizes = {name: whole(length) for name, length in lengths.items()}
    for group, size in zip(given, shape, strict=True):
        free = [name for name in group if name not in sizes and not name.isdecimal()]
        known = math.prod(_size(name, sizes) for name in group if name not in free)
        if len(free) > 1:
            raise _misfit(pattern, shape, f"the sizes of {' and '.join(free)} are not given")
        if size % known if free else size != known:
            raise _misfit(pattern, shape, f"{size} does not divide into ({' '.join(group)})")
        sizes |= dict.fromkeys(free, size // known)
    result = tuple(math.prod(_size(name, sizes) for name in group) for group in wanted)
    return Tensor(result, tensor.dtype, None, foreign=tensor.foreign)


@declare(EINOPS, "reduce")
@declare(EINOPS, "Reduce", settings="pattern reduction")
def reduce_by_pattern(tensor: Tensor, pattern: str, reduction: Any, **lengths: Any) -> Tensor:
    return rearrange(tensor, pattern, **lengths)
