"""Keras 3 layers, as they behave on TensorFlow."""

from . import conv, depthwise, global_pool, pad, pool, resize, tf_nn
from .framework import KERAS
from .tf_nn import TENSORFLOW

__all__ = ["KERAS", "OPERATORS", "TENSORFLOW"]

OPERATORS = (
    *pool.OPERATORS,
    *global_pool.OPERATORS,
    *conv.OPERATORS,
    *depthwise.OPERATORS,
    *pad.OPERATORS,
    *resize.OPERATORS,
    *tf_nn.OPERATORS,
)
