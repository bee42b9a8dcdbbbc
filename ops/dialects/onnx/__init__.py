"""ONNX's operators, as the specification gives them."""

from . import conv, global_pool, pad, pool, resize
from .framework import ONNX

__all__ = ["ONNX", "OPERATORS"]

OPERATORS = (
    *pool.OPERATORS,
    *global_pool.OPERATORS,
    *conv.OPERATORS,
    *pad.OPERATORS,
    *resize.OPERATORS,
)
