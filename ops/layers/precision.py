"""How far a convolution's number format takes it from the same sums in float64."""

from dataclasses import dataclass, replace

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.compute import formats, kernels
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry.axis import Array

from . import own_data


@dataclass(frozen=True, eq=False)
class Rounding:
    """Both results as planes."""

    emulated: Array
    exact: Array
    format: str

    @property
    def error(self) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.abs(self.emulated - self.exact))

    @property
    def sentence(self) -> str:
        finite = np.isfinite(self.error)
        error, exact = self.error[finite], self.exact[finite]
        relative = np.linalg.norm(error) / (np.linalg.norm(exact) or 1)
        text = (
            f"Against float64, the largest error is {number(error.max(initial=0), 3)} "
            f"and the relative error (2-norm) is {number(float(relative), 3)}."
        )
        if finite.all():
            return text
        return f"{text} {np.sum(~finite)} values are not finite and are left out."


def rounding(tensors: Tensors) -> Rounding:
    """Whole numbers survive most formats, so samples are replaced by fractions."""
    plan, conv = tensors.plan, tensors.plan.reduction
    assert isinstance(conv, Conv)
    own_data.check_download(tensors)
    if not formats.is_integer(plan.dtype):
        tensors = replace(tensors, values="fractions", weights="fractions")
    wide = replace(conv, weight_dtype=None, bias_dtype=None, output_dtype=None, operand_format=None)
    exact = replace(tensors, plan=replace(plan, dtype="float64", reduction=wide))

    def planes(operands: Tensors) -> Array:
        out = kernels.values_of(kernels.run(operands.plan, *operands.whole()))
        return plan.output_planes(out).astype(np.float64)

    narrowest = (conv.operand_format or plan.output_dtype).partition("-")[0]
    return Rounding(planes(tensors), planes(exact), narrowest)
