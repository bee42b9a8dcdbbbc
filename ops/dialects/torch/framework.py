"""What PyTorch's operators share."""

from stridelens.ops.operators.request import Framework

RANKS = (1, 2, 3)


TORCH = Framework(
    "PyTorch",
    value_error="RuntimeError",
    shape_error="RuntimeError",
    permute="x.permute{order}",
)
