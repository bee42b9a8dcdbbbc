"""Shape rules for the layers and functions that are not windows, with their frameworks' checks."""

from . import einops, indexing, keras, layers, merging, pointwise, reshaping, sampling, sequences
from .rule import EINOPS, FUNCTIONS, KERAS_FUNCTIONS, KERAS_LAYERS, LAYERS, TRANSFORMS, Rule

__all__ = ["EINOPS", "FUNCTIONS", "KERAS_FUNCTIONS", "KERAS_LAYERS", "LAYERS", "TRANSFORMS", "Rule"]

# Importing these fills the tables.
_DECLARING = (einops, indexing, keras, layers, merging, pointwise, reshaping, sampling, sequences)
