"""Shape rules for the layers and functions that are not windows, with their frameworks' checks."""

from . import indexing, keras, layers, merging, pointwise, reshaping, sequences
from .rule import FUNCTIONS, KERAS_FUNCTIONS, KERAS_LAYERS, LAYERS, Rule

__all__ = ["FUNCTIONS", "KERAS_FUNCTIONS", "KERAS_LAYERS", "LAYERS", "Rule"]

# Importing these fills the tables.
_DECLARING = (indexing, keras, layers, merging, pointwise, reshaping, sequences)
