"""Random matrices, written as each program writes them, read back the same.

NumPy and pandas write their own. The others follow what their manuals show.
"""

import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stridelens.ops.reading.data.files import read_bytes


def words(matrix):
    return [[f"{value:g}" for value in row] for row in matrix]


def lines(matrix, between, start="", end=""):
    return "\n".join(start + between.join(row) + end for row in words(matrix))


def blocks(matrix, columns):
    for first in range(0, matrix.shape[1], columns):
        yield first + 1, matrix[:, first : first + columns]


def savetxt(matrix, **options):
    np.savetxt(stream := io.StringIO(), matrix, **options)
    return stream.getvalue()


def matlab_display(matrix, scale=1):
    text = ">> A\n\nA =\n\n" + ("   1.0e+03 *\n\n" if scale > 1 else "")
    for first, block in blocks(matrix / scale, 7):
        last = first + block.shape[1] - 1
        if matrix.shape[1] > 7:
            text += (
                f"  Columns {first} through {last}\n\n" if last > first else f"  Column {last}\n\n"
            )
        text += "".join("".join(f"{v:12.5f}" for v in row) + "\n" for row in block) + "\n"
    return text


def r_matrix(matrix):
    text = "> m\n"
    for first, block in blocks(matrix, 8):
        text += " " * 5 + "".join(f"{f'[,{first + j}]':>9}" for j in range(block.shape[1])) + "\n"
        for i, row in enumerate(words(block), 1):
            text += f"{f'[{i},]':>5}" + "".join(f"{word:>9}" for word in row) + "\n"
    return text


def r_vector(vector):
    return "\n".join(f"{f'[{n}]':>5} {lines(part, ' ')}" for n, part in blocks(vector[None], 9))


def c_array(matrix):
    rows = (", ".join(f"{value:.2f}f" for value in row) for row in matrix)
    body = "".join(f"  {{{row}}}, // row {i}\n" for i, row in enumerate(rows))
    return f"static const float a[{len(matrix)}][{matrix.shape[1]}] = {{\n{body}}};"


def frame(matrix, named=True):
    columns = [f"c{j}" for j in range(matrix.shape[1])] if named else None
    return pd.DataFrame(matrix, columns=columns)


MATRIX_STYLES = {
    "NumPy print": lambda m: np.array2string(m, threshold=sys.maxsize),
    "NumPy repr": repr,
    "NumPy savetxt": savetxt,
    "NumPy savetxt with a header": lambda m: savetxt(m, delimiter=",", header="a b", fmt="%.2f"),
    "NumPy scalars": lambda m: repr([list(row) for row in m]),
    "JSON": lambda m: json.dumps(m.tolist(), indent=1),
    "MATLAB on one line": lambda m: "[" + lines(m, " ").replace("\n", "; ") + "]",
    "MATLAB with commas": lambda m: "A = [" + lines(m, ", ", end=";") + "];",
    "MATLAB by lines": lambda m: "A = [" + lines(m, " ") + "]",
    "MATLAB rows alone": lambda m: lines(m, " ", end=";"),
    "MATLAB display": matlab_display,
    "MATLAB display, scaled": lambda m: matlab_display(m, 1000),
    "R matrix": r_matrix,
    "pandas print": lambda m: frame(m).to_string(line_width=80),
    "pandas print, numbered": lambda m: frame(m, named=False).to_string(line_width=80),
    "pandas print, filtered": lambda m: frame(m).rename(index=lambda i: 5 + 3 * i).to_string(),
    "pandas CSV": lambda m: frame(m, named=False).to_csv(),
    "pandas CSV, no index": lambda m: frame(m).to_csv(index=False),
    "pandas CSV, German": lambda m: frame(m).to_csv(index=False, sep=";", decimal=","),
    "pandas TSV": lambda m: frame(m).to_csv(sep="\t"),
    "C array": c_array,
    "C array, flat": lambda m: f"double a[{len(m)}][{m.shape[1]}] = {{{lines(m, ', ', end=',')}}};",
    "C printf": lambda m: "".join("".join(f"{v:9.2f}" for v in row) + "\n" for row in m),
    "C printf with commas": lambda m: lines(m, ", ", end=", "),
}
VECTOR_STYLES = {
    "NumPy print": str,
    "NumPy repr": repr,
    "NumPy scalars": lambda v: repr(list(v)),
    "R print": r_vector,
    "R code": lambda v: f"x <- c({lines(v[None], ', ')})",
    "pandas Series": lambda v: pd.Series(v, name="x").to_string(name=True, dtype=True),
}


def tensors(*sizes):
    shapes = st.tuples(*(st.integers(1, size) for size in sizes))
    numbers = st.integers(0, 3) | st.integers(100, 255) | st.integers(-999, 999)
    whole = arrays(np.int64, shapes, elements=numbers, fill=st.nothing())
    return whole | whole.map(lambda array: array / 4)


@pytest.mark.long
@pytest.mark.parametrize("style", MATRIX_STYLES)
@settings(max_examples=40)
@given(tensors(12, 16))
def test_a_matrix_reads_back(style, matrix):
    found = read_bytes(MATRIX_STYLES[style](matrix).encode()).array
    assert np.atleast_2d(found).tolist() == matrix.tolist()


@pytest.mark.parametrize("style", VECTOR_STYLES)
@settings(max_examples=40)
@given(tensors(60))
def test_a_vector_reads_back(style, vector):
    assert read_bytes(VECTOR_STYLES[style](vector).encode()).array.tolist() == vector.tolist()
