"""From what a user gave, as text or as objects, to a request or a layer."""

from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.operators.request import Request
from stridelens.ops.reading.code.calls import read_call
from stridelens.ops.reading.code.live_layers import read_layer
from stridelens.ops.reading.shapes import read_dtypes, read_shape

from .layer import Layer


def _is_blank(given: Any) -> bool:
    return given is None or (isinstance(given, str) and not given.strip())


def read_request(call: object, shape: Any = None, weight: Any = None, dtype: Any = None) -> Request:
    """What is given outright wins over what the text says."""
    reading = read_call(call) if isinstance(call, str) else read_layer(call)
    shape = reading.shape if _is_blank(shape) else shape
    weight = reading.weight if _is_blank(weight) else weight
    if shape is None:
        example = (1, 1, *(8,) * (reading.call.operator.rank or 2))
        raise Error(f"The input shape is missing. Give one, such as {example}.")
    weighted = reading.call.operator.has_weight
    return Request(
        reading.call,
        read_shape(shape),
        read_shape(weight, "weight shape") if weight is not None and weighted else None,
        read_dtypes(dtype) or reading.dtypes,
        reading.bias,
        reading.notes,
    )


def read(call: object, shape: Any = None, weight: Any = None, dtype: Any = None) -> Layer:
    return Layer.of(read_request(call, shape, weight, dtype))
