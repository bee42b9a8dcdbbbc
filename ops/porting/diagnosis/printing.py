"""Recognising values that went through text, such as C's `%.4f` or `%g`."""

from dataclasses import dataclass

import numpy as np

from stridelens.ops.base.wording import counted
from stridelens.ops.geometry.axis import Array

from .closeness import sample_of, typical_size

_MOST_DIGITS = 10
# Fewer digits than these are a mistake, such as a cast to int, and not a way of printing.
_FEWEST_DECIMALS, _FEWEST_SIGNIFICANT = 1, 3
_COARSEST = 0.1


@dataclass(frozen=True)
class Printed:
    """`digits` counts decimals, or else significant digits."""

    digits: int
    significant: bool = False

    def __str__(self) -> str:
        return counted(self.digits, "significant digit" if self.significant else "decimal")

    def unit(self, values: Array | float) -> Array:
        """What the last digit of each value is worth."""
        if not self.significant:
            return np.asarray(10.0**-self.digits)
        # The nudge keeps float32's 0.01, which is a little less, in the decade of 0.01.
        decade = np.floor(np.log10(np.abs(values, dtype=float)) + 1e-7)
        return np.asarray(np.nan_to_num(10 ** (decade + 1 - self.digits), posinf=0))

    def holds(self, values: Array) -> bool:
        """The text may have been read back as float32."""
        values = values[np.isfinite(values) & (values != 0)].astype(float)
        unit = self.unit(values)
        nearest = np.round(values / unit) * unit
        as_read = np.abs(nearest - values) <= 1e-14 * np.abs(values)
        return bool((as_read | (nearest.astype(np.float32) == values)).all())


def _fewest_digits(values: Array, significant: bool, typical: float) -> Printed | None:
    sample, finest = sample_of(values), 2 * np.finfo(values.dtype).eps * typical
    ways = (Printed(digits, significant) for digits in range(significant, _MOST_DIGITS + 1))
    shown = (way for way in ways if way.unit(typical) > finest)
    way = next((way for way in shown if way.holds(sample) and way.holds(values)), None)
    fewest = _FEWEST_SIGNIFICANT if significant else _FEWEST_DECIMALS
    return way if way and way.digits >= fewest else None


def ways_of(values: Array) -> list[Printed]:
    """The fewest decimals, and the fewest significant digits, that leave every value as it is."""
    typical = typical_size(values)
    ways = (_fewest_digits(values, significant, typical) for significant in (False, True))
    return [way for way in ways if way and way.unit(typical) / 2 <= _COARSEST * typical]
