"""Number formats, including those that NumPy lacks."""

import math
from functools import cache
from typing import Any

import numpy as np

from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.wording import excerpt
from stridelens.ops.geometry.axis import Array

FLOATS = ("float32", "float64", "float16", "bfloat16")
INTEGERS = ("int64", "int32", "int16", "int8", "uint8")
DTYPES = (*FLOATS, *INTEGERS, "uint16", "uint32", "uint64", "bool", "float8_e4m3fn", "hifloat8")

_ALIASES = {
    "float": "float32", "fp32": "float32", "double": "float64", "fp64": "float64",
    "half": "float16", "fp16": "float16", "bf16": "bfloat16", "long": "int64", "int": "int32",
    "short": "int16", "e4m3": "float8_e4m3fn", "hif8": "hifloat8",
}  # fmt: skip
_HF32_MANTISSA_BITS = {"hf32-10": 10, "hf32-11": 11}
_HIFLOAT8_EXPONENT_BITS = (("11", 4), ("10", 3), ("01", 2), ("001", 1), ("0001", 0))
_HIFLOAT8_INFINITY = 0x6F


def known_dtype(text: str) -> str | None:
    """Our name for `torch.half`, `ACL_FLOAT16`, `fp16` and the like."""
    name = text.strip().lower().rpartition(".")[2].removeprefix("acl_")
    name = _ALIASES.get(name, name)
    return name if name in DTYPES else None


def dtype_name(text: str) -> str:
    if name := known_dtype(text):
        return name
    hint = suggestion(text, DTYPES) or f" Use one of {', '.join(DTYPES)}."
    raise Error(f"{excerpt(text)} is not a known dtype.{hint}")


@cache
def storage(name: str) -> np.dtype[Any]:
    """HiFloat8 and HF32 have no NumPy type: float32 holds each of their values exactly."""
    if name in ("bfloat16", "float8_e4m3fn"):
        import ml_dtypes  # takes longer than all the rest of a command

        kind: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(kind)
    return np.dtype(np.float32 if name == "hifloat8" else name)


def is_integer(name: str) -> bool:
    return "int" in name or name == "bool"


def lowest(dtype: np.dtype[np.generic]) -> float:
    return int(np.iinfo(dtype.name).min) if dtype.kind in "iu" else -math.inf


@cache
def accumulator(name: str) -> np.dtype[Any]:
    """The type in which sums of this format are kept."""
    if is_integer(name):
        return np.dtype(np.int64)
    return np.dtype(np.float64 if name == "float64" else np.float32)


def cast(values: Array, name: str) -> Array:
    """Round to a format, returned in that format's storage type."""
    if name in FLOATS and values.dtype == storage(name):
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        if name == "hifloat8":
            return np.asarray(hifloat8_values()[hifloat8_codes(values)])
        if name in _HF32_MANTISSA_BITS:
            return _round_mantissa(values.astype(np.float32), _HF32_MANTISSA_BITS[name])
        return values.astype(storage(name), copy=False)


def converted(values: Array, name: str) -> Array:
    """Like `cast`, for a user's data: a float may round, but an integer must come out the same."""
    result = cast(values, name)
    if result is not values and is_integer(name) and (wrong := result != values).any():
        raise Error(f"The value {values[wrong][0]} does not fit in {name}. Use a float dtype.")
    return result


def _round_mantissa(values: Array, bits: int) -> Array:
    """Nearest, ties away from zero. The sources disagree on ties, so this is a choice."""
    shift = 23 - bits
    rounded = (values.view(np.uint32) + np.uint32(1 << (shift - 1))) >> shift << shift
    return np.where(np.isfinite(values), rounded.view(np.float32), values)


def _hifloat8_magnitude(code: int) -> float:
    bits = f"{code:07b}"
    for prefix, width in _HIFLOAT8_EXPONENT_BITS:
        if bits.startswith(prefix):
            field, mantissa = bits[len(prefix) :][:width], bits[len(prefix) + width :]
            exponent = int("1" + field[1:], 2) * (-1 if field[0] == "1" else 1) if width else 0
            return math.ldexp(1 + int(mantissa, 2) / 2 ** len(mantissa), exponent)
    return math.ldexp(1, code - 23) if code else 0.0


@cache
def hifloat8_values() -> Array:
    """The value of each of the 256 codes."""
    positive = np.array([_hifloat8_magnitude(code) for code in range(128)], np.float32)
    positive[_HIFLOAT8_INFINITY] = np.inf
    table = np.concatenate([positive, -positive])
    table[0x80] = np.nan
    return table


@cache
def _hifloat8_ladder() -> tuple[Array, Array]:
    # The infinity code keeps its nominal 49152 here, which puts overflow at 40960.
    magnitudes = np.array([_hifloat8_magnitude(code) for code in range(128)])
    codes = np.argsort(magnitudes).astype(np.uint8)
    return codes, (magnitudes[codes[:-1]] + magnitudes[codes[1:]]) / 2


def hifloat8_codes(values: Array) -> Array:
    """The nearest code, with ties away from zero."""
    ascending, midpoints = _hifloat8_ladder()
    exact = values.astype(np.float64)
    codes = ascending[np.searchsorted(midpoints, np.abs(exact), side="right")]
    codes = np.where((exact < 0) & (codes != 0), codes | 0x80, codes)
    return np.where(np.isnan(exact), 0x80, codes).astype(np.uint8)
