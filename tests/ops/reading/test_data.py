"""Reading a user's own tensors."""

import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import stridelens
from stridelens.ops.layers import own_data
from stridelens.ops.layers.problem import Problem
from stridelens.ops.reading.data.files import Data, read_bytes, read_text

TABLE = [[1.5, -2, 3], [4, 5.25, 6]]
PLAIN = "1.5,-2,3\n4,5.25,6\n"


@pytest.mark.parametrize(
    ("content", "note"),
    [
        *(
            (PLAIN.encode(name), "")
            for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
        (PLAIN.replace("\n", "\r\n").encode(), ""),
        (PLAIN.replace("\n", "\r").encode(), ""),
        (b"1.5\t-2\t3\t\n4\t5.25\t6\t\n", "empty columns"),
        (b" 1.5  -2  3\n 4  5.25  6", ""),
        (b'"1.5", "-2", "3"\n"4", "5.25", "6"', ""),
        (b"1,5;-2;3\n4;5,25;6\n", "decimal marks"),
        (b'"1,5",-2,3\n4,"5,25",6\n', "decimal marks"),
        (b"sep=;\n1,5;-2;3\n4;5,25;6\n", "comment line"),
        (b"a,b,c\n" + PLAIN.encode(), "line 1 as a title or header"),
        (b"Run 7, gr\xf6\xdfe\n\na,b,c\n" + PLAIN.encode(), "lines 1 and 3"),
        (b",0,1,2\n0,1.5,-2,3\n1,4,5.25,6\n", "first column as an index"),
        (b",a,b,c\n7,1.5,-2,3\n9,4,5.25,6\n", "first column as an index"),
        (b"0,1,2\n1.5,-2.0,3.0\n4.0,5.25,6.0\n", "header"),
        (b"     0     1  2\n0  1.5 -2.00  3\n1  4.0  5.25  6", "index"),
        (b"shape: [2, 3]\n" + PLAIN.encode(), "title"),
        (b"Tensor(shape=[2, 3], value=\n[[1.5, -2, 3],\n [4, 5.25, 6]])", ""),
        (b"top,1.5,-2,3\nbottom,4,5.25,6", "index"),
        (b"\n1.5,-2,3\n,,\n4,5.25,6\n\n", "2 empty rows"),
        (b"[[ 1.5  -2.    3.  ]\n [ 4.    5.25  6.  ]]", ""),
        (
            b">>> x\ntensor([[ 1.5000, -2.0000,  3.0000],\n        [ 4.0000,  5.2500, "
            b" 6.0000]], device='cuda:0')",
            "",
        ),
        ("x = np.array([[1.5, −2, 3e0], [4, 5.25, 6]])".encode(), ""),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content, note):
    data = read_bytes(content)
    assert data.array.tolist() == TABLE
    assert note in " ".join(data.notes)


def test_a_first_row_that_could_be_a_header_is_kept_and_pointed_out():
    data = read_text("0,1,2\n3,4,5")
    assert data.array.shape == (2, 3)
    assert "read as data" in data.notes[0]


def _image(mode, size, kind="PNG"):
    stream = io.BytesIO()
    Image.new(mode, size, 1).save(stream, kind)
    return stream.getvalue()


def _npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def _npy_claiming(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"1,2,3\n4,5\n7,8,9", "Line 2 has 2 values"),
        (b"1,2,3\n4", "Line 2 has 1 value"),
        (b"1,2,3\n4,,6", "Line 2, column 2 is empty"),
        (b",2,3\n4,5,6", "Line 1, column 1 is empty"),
        (b"1,2,3\n4,five,6", "Line 2, column 2 holds “five”"),
        (b"1\t1,234\n2\t5,678", "decimal comma or a thousands"),
        (b"0 1 ... 9\n0 1 ... 9", "Line 1 was shortened"),
        (b"[[1, 2],\n [3, ..., 4]]", "Line 2 was shortened"),
        (b"[[1, 2],\n [3]]", "line 2 holds 1 item"),
        (b"[[1, 2], 3]", "mixes numbers and brackets"),
        (b"[[1, 2],\n [3, 4", "still open"),
        (b"[1, 2]\n[3, 4]", "second tensor"),
        (b"", "no numbers"),
        (b"a,b,c\n1,2,\n3,4,", "column “c” is empty"),
        (b"1,2\n#REF!,4\n5,6", "Line 2, column 1 holds “#REF!”"),
        (b"\x80\x04K\x01.", "pickle"),
        (_npy(np.array([{}], object)), "pickled objects"),
        (_npy(np.ones(9))[:-8], "ends before"),
        (_npy_claiming((10**6, 10**6)), "limit on cells in a .npy"),
        (_image("1", (5000, 5000)), "limit on pixels"),
        (_image("RGB", (9, 9))[:50], "damaged"),
        (b"1," * 2**21, "limit on bytes in a text table"),
        (bytes(33 * 2**20), "limit on bytes in a file"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_fault_is_named_with_its_place(content, words):
    with pytest.raises(stridelens.Error) as error:
        read_bytes(content)
    assert words in str(error.value)


@pytest.mark.parametrize(
    "array", [np.arange(6).reshape(2, 3), np.asfortranarray(TABLE), np.array(TABLE, ">f4")]
)
def test_npy_keeps_values_and_dtype(array):
    data = read_bytes(_npy(array))
    assert (data.array.tolist(), data.dtype) == (array.tolist(), array.dtype.name)


@pytest.mark.parametrize(
    ("call", "given", "expected"),
    [
        ("nn.MaxPool2d(2)", (4, 6), "1, 1, 4, 6"),
        ("nn.MaxPool2d(2)", (3, 4, 6), "1, 3, 4, 6"),
        ("nn.MaxPool2d(2)", (2, 3, 4, 6), "2, 3, 4, 6"),
        ("nn.MaxPool1d(2)", (6, 1), "1, 1, 6"),
        ("nn.MaxPool1d(2)", (3, 6), "1, 3, 6"),
        ("F.pad(x, (1, 1), 'reflect')", (4, 6), "1, 4, 6"),
        ("layers.MaxPool2D()", (4, 6), "1, 4, 6, 1"),
        ("onnx.MaxPool(kernel_shape=[2, 2])", (4, 6), "1, 1, 4, 6"),
        ("F.pad(x, (1, 1, 1, 1), 'reflect')", (4, 6), "1, 1, 4, 6"),
    ],
)
def test_batch_and_channel_axes_are_added(call, given, expected):
    assert own_data.adopt(Problem(call), Data(np.zeros(given)))[0].shape == expected


@pytest.mark.parametrize(
    ("call", "content", "expected"),
    [
        ("nn.MaxPool2d(2)", _image("RGBA", (6, 4)), "1, 3, 4, 6"),
        ("nn.Conv2d(1, 1, 3)", _image("RGB", (6, 4), "JPEG"), "1, 1, 4, 6"),
        ("nn.Conv2d(3, 1, 3)", _image("L", (6, 4)), "1, 3, 4, 6"),
        ("layers.MaxPool2D()", _image("P", (6, 4)), "1, 4, 6, 3"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_an_image_takes_the_layers_layout_and_channels(call, content, expected):
    assert own_data.adopt(Problem(call), read_bytes(content))[0].shape == expected


def test_data_is_not_bent_to_another_shape():
    with pytest.raises(stridelens.Error, match="The data has the shape"):
        own_data.adopt(Problem("nn.MaxPool2d(2)", "1,1,6,4"), Data(np.zeros((4, 6))))


def test_data_is_not_bent_to_an_integer_dtype():
    with pytest.raises(stridelens.Error, match="does not fit in uint8"):
        own_data.adopt(Problem("nn.MaxPool2d(1)", dtype="uint8"), read_text("1,400"))


def test_downloads_read_back():
    array = np.array(TABLE, np.float32) / 3
    for content in (own_data.npy_bytes(array), own_data.csv_text(array).encode()):
        np.testing.assert_array_equal(read_bytes(content).array.astype(np.float32), array)


@settings(max_examples=3000)
@given(
    st.text("0123,;.\t\n\n []-e\"'#an|").map(str.encode)
    | st.text().map(str.encode)
    | st.builds(
        bytes.__add__,
        st.sampled_from([b"", b"\x93NUMPY\x01\x00", _image("L", (3, 3))[:30], b"\xff\xd8\xff"]),
        st.binary(),
    )
)
def test_arbitrary_bytes_give_an_array_or_an_error(content):
    with contextlib.suppress(stridelens.Error):
        assert read_bytes(content).array.size
