"""PyTorch, as version 2.13 behaves on a CPU."""

from . import adaptive, columns, conv, pad, pool, resize, unpool
from .framework import TORCH

__all__ = ["OPERATORS", "TORCH"]

OPERATORS = tuple(
    operator
    for kind in (pool, adaptive, conv, pad, resize, columns, unpool)
    for operator in kind.OPERATORS
)
