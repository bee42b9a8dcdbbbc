"""Holding someone's results to the vectors, and saying why each that fails does."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import counted, excerpt
from stridelens.ops.compute import formats
from stridelens.ops.compute.samples import Given
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.layers import reader
from stridelens.ops.layers.layer import Layer
from stridelens.ops.porting.diagnosis.verdict import judge

from .writing import FORMAT

Record = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """`fault` is empty for a vector that passed."""

    number: int
    edge: str
    call: str
    shape: Shape
    fault: str = ""
    cause: str = ""


def _record(line: str) -> Record:
    """An object, a list, or bare numbers as printf writes them."""
    found = json.loads(line) if line[0] in "{[" else re.split(r"[\s,;]+", line.strip(" ,;\t"))
    return found if isinstance(found, dict) else {"output": found}


def _records(text: str, what: str) -> list[Record]:
    records = []
    for number, line in enumerate(text.splitlines(), start=1):
        try:
            records += [_record(line.strip())] if line.strip() else []
        except (ValueError, RecursionError):
            raise Error(
                f"Line {number} of the {what}, {excerpt(line)}, is not JSON. "
                "Write one vector to a line."
            ) from None
    return records


def _numbers(record: Record, key: str, what: str, dtype: str = "float64") -> Array:
    try:
        values = np.array(record[key], object)
        whole = formats.is_integer(dtype) and all(isinstance(each, int) for each in values.flat)
        return values.astype(np.int64 if whole else np.float64)
    except KeyError:
        raise Error(f'{what} has no "{key}". Give the results first, then the vectors.') from None
    except (TypeError, ValueError, OverflowError):
        raise Error(
            f'"{key}" of {what.lower()} holds something other than numbers. Fix that line.'
        ) from None


def _read_vector(vector: Record, what: str) -> tuple[Layer, Given]:
    if vector.get("format") != FORMAT or not isinstance(vector.get("call"), str):
        raise Error(
            f"{what} is not one of format {FORMAT}. Give the results first, then the vectors."
        )
    layer = reader.read(
        vector["call"], vector.get("shape"), vector.get("weight_shape"), vector.get("dtype")
    )
    plan, conv = layer.plan, layer.plan.filters

    def tensor(key: str, shape: Shape, dtype: str | None = None) -> Array:
        values = _numbers(vector, key, what, dtype or plan.dtype)
        if values.size != math.prod(shape):
            raise Error(
                f'"{key}" of {what.lower()} does not fill {shape}. Write the vectors again.'
            )
        return formats.cast(values.reshape(shape), dtype or plan.dtype)

    return layer, Given(
        tensor("input", plan.input_shape),
        tensor("weight", conv.weight_shape, conv.weight_dtype) if conv else None,
        tensor("bias", (conv.out_channels,), conv.bias_dtype)
        if conv and "bias" in vector
        else None,
        tensor("indices", plan.input_shape, "int64") if plan.reduction.takes_indices else None,
    )


def _shaped(result: Record, output: Array, wanted: Shape, what: str) -> Array | None:
    """None where there are other than the wanted numbers, and nothing says in what shape."""
    shape = result.get("output_shape", output.shape if output.ndim > 1 else wanted)
    try:
        return output.reshape(shape)
    except (TypeError, ValueError):
        if "output_shape" in result and tuple(np.ravel(shape)) != wanted:
            raise Error(
                f'"output" of {what.lower()} does not fill its "output_shape". Fix that line.'
            ) from None
        return None


def _index_fault(vector: Record, result: Record, expected: Array, what: str) -> str:
    if "output_indices" not in vector or "output_indices" not in result:
        return ""
    wanted, given = (_numbers(each, "output_indices", what).ravel() for each in (vector, result))
    # The index of a window that reads no input means nothing.
    meaningful = ~(expected.ravel() <= formats.lowest(expected.dtype))
    if wanted.shape != given.shape:
        return (
            f"The values are right, but there are {given.size} indices in place of {wanted.size}."
        )
    wrong = np.count_nonzero((wanted != given) & meaningful)
    if not wrong:
        return ""
    return (
        f"The values are right, but {wrong} of {wanted.size} indices differ. "
        "The argmax is the first of equal values, and the last of NaNs."
    )


def _checked(number: int, vector: Record, result: Record | None) -> Outcome:
    layer, given = _read_vector(vector, f"Vector {number}")
    plan, what = layer.plan, f"Result {number}"
    passed = Outcome(number, str(vector.get("edge", "")), vector["call"], plan.input_shape)
    if result is None:
        return replace(passed, fault="There is no result for it.")
    output = _numbers(result, "output", what, plan.output_dtype)
    if (shaped := _shaped(result, output, plan.output_shape, what)) is None:
        cells = math.prod(plan.output_shape)
        fault = (
            f"You give {counted(output.size, 'number')} in place of the {cells} "
            f"of {plan.output_shape}. "
            'Add "output_shape" to the result to learn why.'
        )
        return replace(passed, fault=fault)
    found = judge(layer, given, shaped)
    if not found.same:
        return replace(passed, fault=found.summary, cause=found.cause)
    return replace(
        passed, fault=_index_fault(vector, result, plan.from_planes(found.expected), what)
    )


def check(results_text: str, vectors_text: str) -> Iterator[Outcome]:
    """Results are matched to vectors by their "id" if all have one, and else in order."""
    vectors, results = _records(vectors_text, "vectors"), _records(results_text, "results")
    if not vectors:
        raise Error("There are no vectors in that file. Write some with stridelens cases.")
    if len(results) > len(vectors):
        raise Error(
            f"There are {len(results)} results for {counted(len(vectors), 'vector')}. "
            "Write one line for each."
        )
    numbers = [
        each["id"] if isinstance(each.get("id"), int) else n for n, each in enumerate(vectors)
    ]
    by_number = dict(zip(numbers, results, strict=False))
    if all(isinstance(result.get("id"), int) for result in results):
        by_number = {result["id"]: result for result in results}
    for number, vector in zip(numbers, vectors, strict=True):
        yield _checked(number, vector, by_number.get(number))
