"""Keras 3 layers, as they behave on TensorFlow."""

from . import conv, global_pool, pad, pool, resize
from .framework import KERAS

__all__ = ["KERAS", "OPERATORS"]

OPERATORS = (
    *pool.OPERATORS,
    *global_pool.OPERATORS,
    *conv.OPERATORS,
    *pad.OPERATORS,
    *resize.OPERATORS,
)
