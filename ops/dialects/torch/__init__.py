"""PyTorch, as version 2.13 behaves on a CPU."""

from . import conv, pad, pool
from .framework import TORCH

__all__ = ["OPERATORS", "TORCH"]

OPERATORS = (*pool.OPERATORS, *conv.OPERATORS, *pad.OPERATORS)
