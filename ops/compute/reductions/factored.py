"""Keras's depthwise and separable layers, each run as the one convolution that it amounts to."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from stridelens.ops.geometry.axis import Array, Shape

from .convolution import Conv


@dataclass(frozen=True)
class Factored(Conv):
    """`parts` are the shapes of the layer's own weights: the depthwise one, then any pointwise."""

    parts: tuple[Shape, ...] = ()

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.parts)) + self.bias * self.out_channels

    @property
    def separable(self) -> bool:
        return len(self.parts) > 1

    def joined(self, weights: list[Array]) -> Array | None:
        if tuple(each.shape for each in weights) != self.parts:
            return None
        if not self.separable:
            return weights[0].reshape(self.weight_shape)
        depthwise, pointwise = weights
        mixes = pointwise.reshape(*depthwise.shape[-2:], self.out_channels)
        whole: Any = np.einsum("...cm,cmf->...cf", depthwise, mixes)
        return np.asarray(whole)
