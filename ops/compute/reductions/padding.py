"""Padding and cropping: windows of one cell."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stridelens.ops.base.wording import axis_words, listed, number
from stridelens.ops.compute import formats, pad, weighted
from stridelens.ops.geometry.axis import Array, Axis, Cell
from stridelens.ops.geometry.reduction import Operands, Reduction, Result, Taps, Windows

_COPIES = {
    "reflect": "mirror the input without repeating its edge",
    "symmetric": "mirror the input, edge included",
    "replicate": "repeat the input's edge",
    "circular": "wrap around from the other side",
}


@dataclass(frozen=True)
class Pad(Reduction):
    """`sides` names the argument behind each axis's low and high pad."""

    value: float = 0
    sides: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    slides = False

    def run(self, operands: Operands) -> Result:
        return pad.pad(operands.x, operands.axes, self.value)

    def reduce(self, taps: Taps) -> Windows:
        return Windows(taps, taps.values[0, :, 0])

    def backward(self, operands: Operands, gradient: Array) -> Array:
        return weighted.scatter(gradient, operands.axes)

    def slopes(self, result: Windows) -> Array:
        return np.ones(result.taps.values.shape)

    def meaning(self, axes: Sequence[Axis]) -> str:
        if not any(axis.low or axis.high for axis in axes):
            return "padding of 0: the input is unchanged"
        if all(axis.low <= 0 and axis.high <= 0 for axis in axes):
            return "cropping: the input loses its edges"
        return f"{axes[0].pad_mode} padding: the new cells {self._content(axes)}"

    def _content(self, axes: Sequence[Axis]) -> str:
        return _COPIES.get(axes[0].pad_mode, f"hold {number(self.value)}")

    def gradient_rule(self) -> str:
        return "each output that copies an input cell passes its gradient to that cell"

    def arithmetic(self, result: Windows, channel: int) -> list[list[str]]:
        taps, cards = result.taps, []
        chosen = zip(taps.axes, taps.windows, strict=True)
        sources = (axis.locate(part - axis.low)[0].tolist() for axis, part in chosen)
        for source, kind, value in zip(
            itertools.product(*sources), taps.kinds[:, 0], result.values.tolist(), strict=True
        ):
            if min(source) < 0:
                cards.append([f"constant = {number(value)}", "Padding: it copies no cell."])
                continue
            how = "An input cell, unchanged."
            if kind == Cell.PADDING:
                how = f"It is copied there by {taps.axes[0].pad_mode} padding."
            cards.append([f"input[{', '.join(map(str, source))}] = {number(value)}", how])
        return cards

    def fill(self, dtype: str) -> float:
        return float(formats.cast(np.array([self.value]), dtype)[0])

    def size_reason(self, axes: Sequence[Axis]) -> str:
        gains: list[str] = []
        losses: list[str] = []
        for axis, words in zip(axes, axis_words(len(axes)), strict=True):
            for amount, side in ((axis.low, words.low_side), (axis.high, words.high_side)):
                if amount:
                    (gains if amount > 0 else losses).append(
                        f"{words.counted(abs(amount))} at the {side}"
                    )
        if not gains:
            return f"the input loses {listed(losses)}" if losses else "the input is unchanged"
        lost = f", and loses {listed(losses)}" if losses else ""
        return f"the input gains {listed(gains)}{lost}; the new cells {self._content(axes)}"

    @property
    def side_names(self) -> tuple[tuple[str, str], ...]:
        return self.sides
