"""A tensor that the user gave."""

import secrets
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stridelens.ops.compute import formats
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import inverse, permuted, reordered

Layout = tuple[Shape, Shape | None]  # a shape, and the order that puts its spatial axes last


@dataclass(frozen=True, eq=False)
class Own:
    """`notes` say where it came from and how it was read. `id` tells two of one shape apart.

    With a `pad`, it is that call's output, for the user's `unpadded` input or else for samples.
    """

    array: Array
    notes: tuple[str, ...] = ()
    pad: str = ""
    unpadded: "Own | None" = None
    id: str = field(default_factory=lambda: secrets.token_hex(3))

    @property
    def nbytes(self) -> int:
        return self.array.nbytes + (self.unpadded.nbytes if self.unpadded else 0)

    @cached_property
    def _extremes(self) -> Array:
        finite = self.array[np.isfinite(self.array)]
        return np.array([finite.min(initial=0), finite.max(initial=0)])

    @cached_property
    def _is_whole(self) -> bool:
        array = self.array
        return array.dtype.kind != "f" or bool(
            (np.isfinite(array) & (array == array.round())).all()
        )

    def is_held_by(self, dtype: str) -> bool:
        """A float may round, but not overflow. An integer must come out the same."""
        stored = formats.cast(self._extremes, dtype)
        if formats.is_integer(dtype):
            return self._is_whole and bool((stored == self._extremes).all())
        return bool(np.isfinite(stored).all())

    def fits(self, shape: Shape | None, dtype: str) -> bool:
        """An overflow is shown, because that is what the framework would do."""
        usable = not formats.is_integer(dtype) or self.is_held_by(dtype)
        return self.array.shape == shape and usable

    def moved(self, old: Layout, new: Layout) -> "Own":
        """In the new layout, if it had the old one and both hold the same planes."""
        if old == new or self.array.shape != old[0]:
            return self
        before, after = ([size for size in permuted(*each) if size != 1] for each in (old, new))
        if before != after or not new[0]:
            return self
        planes = reordered(self.array, old[1]).reshape(permuted(*new))
        return Own(reordered(planes, inverse(new[1])), self.notes)

    def wider_dtypes(self) -> list[str]:
        """Those that hold every value, narrowest first. float32 rounds integers past 2**24."""
        large = np.abs(self._extremes.astype(float)).max() > 2**24
        floats = ["float64"] if large else ["float32", "float64"]
        return ["int64", *floats] if self.is_held_by("int64") else floats
