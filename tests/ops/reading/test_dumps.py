"""A tensor as a C program dumps it reads like a clean file."""

import numpy as np
import pytest

from stridelens.cli import main
from stridelens.ops.base.errors import Error
from stridelens.ops.compute import formats
from stridelens.ops.reading.data.files import Expected, read_bytes

VALUES = [0.5, -1.25, 3.0, 0.0, 8.0, -0.75, 2.0]


def printed(form, separator, per_line=1):
    words = [form.format(value, i=index) for index, value in enumerate(VALUES)]
    rows = (words[first : first + per_line] for first in range(0, len(words), per_line))
    return "".join(separator.join(row) + separator + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        printed("{:f}", ""),
        printed("{:e}", " ", 4),
        printed("{:8.3f}", ", ", 3),
        printed("{:f}f", ",", 4).join(["const float y[] = {\n", "};\n"]),
        printed("y[{i}] = {:g}", ""),
        printed("{i}: {:g}", ""),
        "\n".join(map(float.hex, VALUES)),
    ],
)
@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
def test_printf_in_any_layout(text, encoding):
    content = text.replace("\n", "\r\n").encode(encoding)
    assert read_bytes(content, Expected(7, "float32")).array.ravel().tolist() == VALUES


@pytest.mark.parametrize(
    ("written", "layers"),
    [*((name, name) for name in formats.FLOATS), ("float64", "float32"), ("float16", "float32")],
)
def test_fwrite_of_any_float(written, layers):
    data = read_bytes(formats.cast(np.array(VALUES), written).tobytes(), Expected(7, layers))
    assert data.array.astype(float).tolist() == VALUES and written in data.notes[0]


def test_a_dump_of_another_size_and_a_faulty_text_stay_errors():
    with pytest.raises(Error):
        read_bytes(np.arange(9, dtype="float32").tobytes(), Expected(7, "float32"))
    with pytest.raises(Error, match="oops"):
        read_bytes(b"1,2\n3,oops\n5,6\n\n", Expected(4, "float32"))


def test_the_command_takes_every_tensor_as_raw_bytes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    arrays = {"x": [1, 2, 3, 4, 5, 6], "w": [1, 10, 100, 1000], "b": [0.5], "y": [5421.5, 6532.5]}
    for name, values in arrays.items():
        np.array(values, "float32").tofile(f"{name}.bin")
    files = ["--input", "x.bin", "--weight", "w.bin", "--bias", "b.bin"]
    assert main(["diff", "nn.Conv1d(2, 1, 2)", "y.bin", "--shape", "1,2,3", *files]) == 0
    assert "the same" in capsys.readouterr().out
