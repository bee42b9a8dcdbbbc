"""Keras 3 layers, as they behave on TensorFlow."""

from . import conv, pad, pool
from .framework import KERAS

__all__ = ["KERAS", "OPERATORS"]

OPERATORS = (*pool.OPERATORS, *conv.OPERATORS, *pad.OPERATORS)
