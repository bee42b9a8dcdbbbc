"""MindSpore, as version 2.10 behaves on a CPU."""

from . import adaptive, conv, mint, pad, pool, resize, transposed, transposed_3d
from .framework import MINDSPORE, is_nn_or_ops

__all__ = ["MINDSPORE", "OPERATORS", "is_nn_or_ops"]

OPERATORS = tuple(
    operator
    for kind in (pool, adaptive, conv, transposed, transposed_3d, pad, resize, mint)
    for operator in kind.OPERATORS
)
