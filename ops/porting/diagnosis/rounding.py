"""The ways in which a right kernel may have rounded, given the values that it wrote."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from stridelens.ops.compute import formats
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan

from . import printing
from .closeness import sample_of, typical_size
from .printing import Printed

# The largest relative error of one rounding.
UNIT_ROUNDOFF = {
    "float64": 2.0**-53,
    "float32": 2.0**-24,
    "float16": 2.0**-11,
    "bfloat16": 2.0**-8,
    "float8_e4m3fn": 2.0**-4,
    "hifloat8": 2.0**-4,
}
# The formats that sums are kept in, with room for algorithms such as Winograd's.
WIDE_RTOL = {"float64": 1e-11, "float32": 2e-5}
TF32 = "hf32-10"


class Fit(IntEnum):
    """How much an explanation leaves to chance. The lowest that covers every cell wins."""

    DECLARED = 0  # the result is rounded once, to the dtype that the tensors have
    ONCE = 1  # it is rounded once, to another format or in print
    STEPS = 2  # so are a few results on the way, as in the frameworks' own kernels
    UNSURE = 3  # so is every partial sum, which leaves room for a small mistake too


@dataclass(frozen=True)
class Rounding:
    """The input and the weight are rounded to `operands`, and the output to `result`.

    It is `declared` if the tensors' dtypes lead one to expect it.
    """

    result: str
    operands: str | None = None
    fit: Fit = Fit.DECLARED
    declared: bool = True
    printed: Printed | None = None

    @property
    def is_narrow(self) -> bool:
        return self.result not in WIDE_RTOL

    @property
    def words(self) -> str:
        """What was done, as the subject of a sentence."""
        if self.operands and self.operands != self.result:
            done = f"rounding the operands to {'TF32' if self.operands == TF32 else self.operands}"
        elif self.operands:
            done = f"computing in {self.result}"
        elif self.printed and not self.is_narrow:
            return f"printing {self.printed}"
        else:
            done = f"rounding the output to {self.result}"
        return f"{done} and printing {self.printed}" if self.printed else done


def _declared_format(plan: Plan, actual: Array) -> str:
    """The narrowest that the layer's result passes through."""
    inner = plan.reduction.operand_format if isinstance(plan.reduction, Conv) else None
    names = (plan.output_dtype, actual.dtype.name, inner if inner == "float16" else "")
    return max((name for name in names if name in UNIT_ROUNDOFF), key=UNIT_ROUNDOFF.__getitem__)


def _is_stored_in(name: str, values: Array, printed: Printed | None) -> bool:
    """Whether the format has each of these values, or one that prints as it."""

    def holds(part: Array) -> bool:
        part = part.astype(float)
        room = printed.unit(part) / 2 + 2.0**-23 * np.abs(part) if printed else 0
        return not (np.abs(formats.cast(part, name).astype(float) - part) > room).any()

    return holds(sample_of(values)) and holds(values)


def declared(plan: Plan, actual: Array) -> list[Rounding]:
    """What counts as the same result, the tightest first."""
    if formats.is_integer(plan.output_dtype):
        return [Rounding(plan.output_dtype)]
    own = _declared_format(plan, actual)
    is_narrower = own != plan.output_dtype and not formats.is_integer(plan.dtype)
    operands = (None, own) if is_narrower else (None,)
    return [Rounding(own, each, fit) for fit in (Fit.DECLARED, Fit.STEPS) for each in operands]


def _in_format(name: str, actual: Array, printed: Printed | None) -> list[Rounding]:
    if not _is_stored_in(name, actual, printed):
        return []
    typical = typical_size(actual)
    # Print that is coarser than the format hides whether the format was used at all.
    shows = not printed or printed.unit(typical) < UNIT_ROUNDOFF[name] * typical
    ways = [(name, Fit.ONCE), (None, Fit.ONCE), *([(name, Fit.STEPS)] if shows else [])]
    return [Rounding(name, *way, False, printed) for way in (*ways, (name, Fit.UNSURE))]


def candidates(plan: Plan, actual: Array) -> list[Rounding]:
    """Every rounding that could have written `actual`, the tightest first."""
    found = declared(plan, actual)
    if formats.is_integer(plan.output_dtype):
        return found
    own = found[0]
    narrower = [
        name
        for name in ("bfloat16", "float16", "float32")
        if UNIT_ROUNDOFF[name] > UNIT_ROUNDOFF[own.result]
    ]
    found.append(replace(found[-1], fit=Fit.UNSURE))
    for name in narrower:
        found += _in_format(name, actual, None)
    if plan.filters and not own.is_narrow:
        mixed = ("float16", "bfloat16", TF32)
        found += [Rounding("float32", name, Fit.ONCE, False) for name in mixed]
    for printed in printing.ways_of(actual) if actual.dtype.name in WIDE_RTOL else ():
        typical = typical_size(actual)
        rtol = WIDE_RTOL.get(own.result, UNIT_ROUNDOFF[own.result])
        is_fine = bool(printed.unit(typical) / 2 <= rtol * typical)
        for fit in (Fit.ONCE, Fit.STEPS):
            found.append(Rounding(own.result, None, fit, is_fine, printed))
        for name in narrower:
            found += _in_format(name, actual, printed)
    return sorted(found, key=lambda each: each.fit)
