"""ONNX's operators, as the specification gives them."""

from . import conv, pad, pool
from .framework import ONNX

__all__ = ["ONNX", "OPERATORS"]

OPERATORS = (*pool.OPERATORS, *conv.OPERATORS, *pad.OPERATORS)
